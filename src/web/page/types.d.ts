// The JSON that src/web sends. Times are in seconds since 1970, and a number that names a card is its place in `cards`.

interface Board {
  hosted: boolean;
  daily_cost: number;
  projects: Project[];
  slots: Seat[];
  asks: Ask[];
  pending: number;
  critical: number[];
  cards: Row[];
}

interface Project {
  name: string;
  status: string | null;
  stamp: number;
  colour: string;
  completed: number;
  total: number;
  retries: number;
  cost: number;
  spent_today: number;
  paused: boolean;
  last_sweep: number | null;
  critical: number[];
}

interface Seat {
  slot: string;
  life: number | null;
  card: number | null;
  agent: string | null;
}

interface Row {
  key: string;
  project: number;
  code: string | null;
  title: string;
  column: string;
  reason: string;
  created: number;
  stamp: number;
  since?: number;
  why?: string;
  slot?: string;
  retry?: number;
  cost?: number;
  priority?: string;
  needs?: number[];
  wave?: number;
}

interface Ask {
  project: number | null;
  card: string | null;
  stop: string;
  title: string;
  why: string;
  advice: string;
  minor: boolean;
  question: boolean;
  read_first: boolean;
  answers: { label: string; comment: string }[];
}

type Piece = { text: string } | { open: keyof HTMLElementTagNameMap } | { link: string } | "close";

interface Detail {
  title: string;
  body: string;
  prose: Piece[];
  version: string;
  link: string | null;
  path: string | null;
  stranger: string | null;
  advice: string;
  ask: Ask | null;
  comments: Said[];
  partial: boolean;
}

interface Said {
  author: string;
  time: number | null;
  trusted: boolean;
  tags: string[];
  prose: Piece[];
  retry: boolean;
}

interface Tail {
  runs: number[];
  run: number | null;
  text: string;
  start: number;
  end: number;
}

type Child = Node | string | false | null | undefined;
type Attributes = Record<string, string | number | boolean | null | undefined | ((event: never) => unknown)>;
