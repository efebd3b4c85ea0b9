//! `sweepboard graph`

use std::fmt::{self, Display, Write};

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::Seen;
use crate::cli::{Context, Exit};
use crate::model::Card;
use crate::planner::{Need, links};
use crate::protocol::{Code, Stage, text};

const NEEDS_SHOWN: usize = 12;
const CHAIN_SHOWN: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Mermaid,
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// What to print
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The same as `--format mermaid`
    #[arg(long)]
    mermaid: bool,
}

#[derive(Serialize)]
struct Drawing<'a> {
    /// The cards that are not done.
    cards: Vec<Node<'a>>,
    critical_path: Vec<String>,
    cycles: Vec<Vec<String>>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(into = "NodeJson<'a>")]
struct Node<'a> {
    card: &'a Card,
    /// Its dependencies that are not done.
    needs: &'a [Need],
    /// 1 if it waits on no open card, else one more than its latest dependency's.
    wave: usize,
}

impl Node<'_> {
    /// Every dependency, done or not: those in its text, then its service's own links.
    fn depends_on(self) -> impl Iterator<Item = Code> {
        let written = self.card.depends();
        let linked = self.needs.iter().filter_map(|need| need.code).filter(|code| written.binary_search(code).is_err());
        written.iter().copied().chain(linked)
    }

    fn done(self) -> impl Iterator<Item = Code> {
        let mut unmet: Vec<Code> = self.needs.iter().filter_map(|need| need.code).collect();
        unmet.sort_unstable();
        // Both lists are in order, so one pass over them tells the difference.
        let mut unmet = unmet.into_iter().peekable();
        self.card.depends().iter().copied().filter(move |code| {
            while unmet.next_if(|earlier| earlier < code).is_some() {}
            unmet.peek() != Some(code)
        })
    }
}

#[derive(Serialize)]
struct NodeJson<'a> {
    code: String,
    title: &'a str,
    column: Stage,
    wave: usize,
    depends_on: Vec<Code>,
    waits_on: Vec<String>,
    done: Vec<Code>,
}

impl<'a> From<Node<'a>> for NodeJson<'a> {
    fn from(node: Node<'a>) -> Self {
        Self {
            code: node.card.label(),
            title: node.card.name(),
            column: node.card.column,
            wave: node.wave,
            depends_on: node.depends_on().collect(),
            waits_on: node.needs.iter().map(ToString::to_string).collect(),
            done: node.done().collect(),
        }
    }
}

pub fn run(args: &Args, context: &Context, Seen { look, picked, .. }: &Seen) -> Exit {
    let mut open: Vec<_> = look.view.cards.iter().filter(|standing| picked.contains(&standing.place.project)).collect();
    open.sort_by_key(|standing| look.snapshot.card(standing.place).code());
    let graph = links::graph(&open);
    let nodes = open.iter().zip(graph.waves()).map(|(standing, earlier_waves)| Node {
        card: look.snapshot.card(standing.place),
        needs: &standing.needs,
        wave: earlier_waves + 1,
    });
    let cards: Vec<Node> = nodes.collect();
    let labels = |chain: Vec<usize>| chain.into_iter().map(|at| cards[at].card.label()).collect();
    let critical_path = labels(graph.critical_path(|_| 1.0));
    let cycles = graph.cycles().into_iter().map(labels).collect();
    let drawing = Drawing { cards, critical_path, cycles };
    let draw = if args.mermaid || args.format == Format::Mermaid { mermaid } else { words };
    context.show(&drawing, || draw(&drawing));
    Ok(0)
}

enum Dependency<'a> {
    Unmet(&'a Need),
    Done(Code),
}

impl Display for Dependency<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unmet(need) => need.fmt(f),
            Self::Done(code) => write!(f, "{code} (done)"),
        }
    }
}

fn words(drawing: &Drawing) -> String {
    if drawing.cards.is_empty() {
        return "There are no open cards.".to_owned();
    }
    let mut cards = drawing.cards.clone();
    cards.sort_by_key(|node| node.wave);
    let mut words = String::new();
    for wave in cards.chunk_by(|a, b| a.wave == b.wave) {
        let _ = writeln!(words, "Wave {}", wave[0].wave);
        for node @ Node { card, needs, .. } in wave {
            let after = needs.iter().map(Dependency::Unmet).chain(node.done().map(Dependency::Done));
            let after = text::list(after, NEEDS_SHOWN);
            let arrow = if after.is_empty() { "" } else { "  <- " };
            let _ = writeln!(words, "  {} {} [{}]{arrow}{after}", card.label(), card.name(), card.column);
        }
    }
    let path = &drawing.critical_path;
    let chain = text::list(path, CHAIN_SHOWN).replace(", ", " -> ");
    let _ = writeln!(words, "\nCritical path ({}): {chain}", text::count(path.len(), "card"));
    words.extend(drawing.cycles.iter().map(|cycle| format!("Cycle: {}\n", text::list(cycle, CHAIN_SHOWN))));
    text::printable(&words).into_owned()
}

fn mermaid(drawing: &Drawing) -> String {
    let id = |code: Code| format!("{}_{}", code.prefix().replace('-', "_"), code.number());
    let coded = || drawing.cards.iter().filter_map(|node| Some((node, node.card.code()?)));
    let mut drawn: FxHashSet<Code> = coded().map(|(_, code)| code).collect();
    let mut lines = vec!["graph TD".to_owned()];
    for (node, code) in coded() {
        let (to, title) = (id(code), escaped(&text::shorten(node.card.name(), 60)));
        lines.push(format!("  {to}[\"{code} {title} ({})\"]", node.card.column));
        for dependency in node.depends_on() {
            let from = id(dependency);
            lines.extend(drawn.insert(dependency).then(|| format!("  {from}([\"{dependency}\"])")));
            lines.push(format!("  {from} --> {to}"));
        }
    }
    lines.join("\n")
}

/// Entities keep a title from being read as Mermaid or as HTML.
fn escaped(title: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " -.,:".contains(c);
    title.chars().map(|c| if is_plain(c) { c.to_string() } else { format!("#{};", c as u32) }).collect()
}
