//! What applying a plan would change on the board.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::findings::Findings;
use super::plan::{self, Plan, Planned};
use super::shape::WAVE;
use crate::model::Card;
use crate::planner::graph::Graph;
use crate::protocol::{Code, Stage, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Add,
    /// Rewrite a marked card, and clear its mark.
    Update,
    /// Clear a card's mark, and leave the rest.
    Keep,
    Cancel,
    /// The card was made before, and is left as it is.
    Exists,
}

#[derive(Debug, Clone, Serialize)]
pub struct Step {
    pub action: Action,
    /// Its id in the plan.
    pub id: Option<String>,
    /// A new card has none until it is made.
    pub code: Option<Code>,
    pub title: String,
    #[serde(skip)]
    pub(super) planned: Option<usize>,
    #[serde(skip)]
    pub(super) existing: Option<usize>,
}

/// A project's cards, as one plan sees them.
pub(super) struct Existing<'a> {
    pub cards: &'a [Card],
    codes: FxHashMap<Code, usize>,
    /// By id, the cards that a plan of this name made: their places and fingerprints.
    made: FxHashMap<&'a str, (usize, &'a str)>,
}

pub(super) fn is_open(card: &Card) -> bool {
    card.column != Stage::Done && card.code().is_some()
}

/// The spec changed after the card was written.
pub(super) fn is_marked(card: &Card) -> bool {
    is_open(card) && card.header().is_some_and(|header| header.revalidate)
}

pub(super) fn is_cancelled(card: &Card) -> bool {
    card.is_cancelled() && card.column == Stage::Done
}

impl<'a> Existing<'a> {
    pub fn new(cards: &'a [Card], plan: &str) -> Self {
        let made = |(at, card): (usize, &'a Card)| {
            let node = card.header()?.tag("PLAN")?.strip_prefix(plan)?.strip_prefix('/')?;
            let (id, fingerprint) = node.split_once(' ').unwrap_or((node, ""));
            card.code().map(|_| (id, (at, fingerprint)))
        };
        let codes = cards.iter().enumerate().filter_map(|(at, card)| Some((card.code()?, at))).collect();
        Self { cards, codes, made: cards.iter().enumerate().filter_map(made).collect() }
    }

    fn place(&self, code: &str) -> Option<usize> {
        self.codes.get(&code.parse().ok()?).copied()
    }

    pub fn card(&self, code: &str) -> Option<&'a Card> {
        self.place(code).map(|at| &self.cards[at])
    }

    /// The card that this plan made for `id`.
    pub fn made(&self, id: &str) -> Option<&'a Card> {
        self.made.get(id).map(|&(at, _)| &self.cards[at])
    }

    /// The plan's cards in the order in which they can be made, then the other cards that it keeps or cancels.
    pub fn steps(&self, plan: &Plan, graph: &Graph, findings: &mut Findings) -> Vec<Step> {
        let order = plan::order(&graph.waves());
        let mut steps: Vec<Step> = order.into_iter().map(|at| self.step(at, &plan.cards[at], findings)).collect();
        let mut settled = FxHashSet::default();
        let mut settle = |at: usize, findings: &mut Findings| {
            if !settled.insert(at) {
                findings.fault(&self.cards[at].label(), "the plan names it twice. Rewrite, keep or cancel it once.");
            }
        };
        steps.iter().filter_map(|step| step.existing).for_each(|at| settle(at, findings));
        for (action, codes) in [(Action::Keep, &plan.keep), (Action::Cancel, &plan.cancel)] {
            for code in codes {
                let Some(at) = self.place(code) else {
                    findings.fault(code, "there is no such card in the project to keep or cancel");
                    continue;
                };
                settle(at, findings);
                if is_marked(&self.cards[at]) {
                    steps.push(self.other(action, at));
                } else if action == Action::Cancel && is_open(&self.cards[at]) {
                    findings.fault(code, "only a card marked for revalidation can be cancelled by a plan");
                }
            }
        }
        let mut left: Vec<usize> = self.made.values().map(|made| made.0).filter(|at| !settled.contains(at)).collect();
        left.sort_by_key(|&at| self.cards[at].code());
        // A marked card that its own plan no longer has is no longer wanted.
        let dropped = left.iter().filter(|&&at| is_marked(&self.cards[at]));
        steps.extend(dropped.map(|&at| self.other(Action::Cancel, at)));
        self.check_waits(plan, &steps, findings);
        if steps.iter().any(|step| step.action == Action::Update) && graph.cycles().is_empty() {
            self.check_cycles(plan, &steps, findings);
        }
        self.check_checkpoints(plan, &steps, findings);
        steps
    }

    fn step(&self, at: usize, card: &Planned, findings: &mut Findings) -> Step {
        let made = self.made.get(card.id.as_str()).copied();
        let existing = made.map(|made| made.0).or(self.place(&card.id).filter(|&at| is_marked(&self.cards[at])));
        let action = match existing.map(|at| &self.cards[at]) {
            None => Action::Add,
            Some(old) if is_marked(old) => Action::Update,
            Some(old) => {
                if made.is_some_and(|(_, fingerprint)| fingerprint != card.fingerprint()) {
                    let cause = format!("a plan of this name gave that id to another card, \"{}\"", old.title());
                    findings.fault(&card.id, format!("{cause}. Change the id, or the plan's name."));
                }
                Action::Exists
            }
        };
        let code = existing.and_then(|at| self.cards[at].code());
        Step { action, id: Some(card.id.clone()), code, title: card.title.clone(), planned: Some(at), existing }
    }

    fn other(&self, action: Action, at: usize) -> Step {
        let card = &self.cards[at];
        Step { action, id: None, code: card.code(), title: card.name().to_owned(), planned: None, existing: Some(at) }
    }

    /// A cancelled card satisfies no dependency.
    fn check_waits(&self, plan: &Plan, steps: &[Step], findings: &mut Findings) {
        let dying = codes_with(Action::Cancel, steps);
        let cancelled = self.cards.iter().filter(|card| is_cancelled(card)).filter_map(Card::code);
        let dead: FxHashSet<Code> = cancelled.chain(dying.iter().copied()).collect();
        if dead.is_empty() {
            return;
        }
        let mut stranded = |card: &str, code: Code| {
            let cause = format!("it would wait for ever on {code}, which is cancelled");
            findings.fault(card, format!("{cause}. Change its dependencies."));
        };
        let code_of = code_of(steps);
        for card in written(plan, steps) {
            let needed = card.depends_on.iter().filter_map(|id| code_of(id));
            needed.filter(|code| dead.contains(code)).for_each(|code| stranded(&card.id, code));
        }
        for card in self.staying(steps) {
            card.depends().iter().filter(|code| dying.contains(code)).for_each(|&code| stranded(&card.label(), code));
        }
    }

    /// A rewritten card's dependencies must close no cycle with the board's.
    fn check_cycles(&self, plan: &Plan, steps: &[Step], findings: &mut Findings) {
        let label = |code: &Code| self.codes.get(code).map(|&at| self.cards[at].label());
        let code_of = code_of(steps);
        let name = |id: &String| code_of(id).as_ref().and_then(label).unwrap_or_else(|| id.clone());
        let node = |id, depends_on| Planned { id, depends_on, ..Planned::default() };
        let new = written(plan, steps).map(|card| node(name(&card.id), card.depends_on.iter().map(name).collect()));
        let old = self.staying(steps).map(|card| node(card.label(), card.depends().iter().filter_map(label).collect()));
        let after: Vec<Planned> = new.chain(old).collect();
        for cycle in plan::graph(&after).cycles() {
            let cards = text::list(cycle.iter().map(|&at| &after[at].id), 12);
            findings.fault("", format!("with the board's cards, there would be a dependency cycle among {cards}"));
        }
    }

    /// The open cards that the steps neither rewrite nor cancel.
    fn staying(&self, steps: &[Step]) -> impl Iterator<Item = &'a Card> {
        let changed = &codes_with(Action::Cancel, steps) | &codes_with(Action::Update, steps);
        self.cards.iter().filter(move |card| is_open(card) && card.code().is_some_and(|code| !changed.contains(&code)))
    }

    /// Waves hold only if all of a plan's cards are made with the same ones.
    fn check_checkpoints(&self, plan: &Plan, steps: &[Step], findings: &mut Findings) {
        let has = |action| steps.iter().any(|step| step.action == action);
        if !has(Action::Add) || has(Action::Update) {
            return;
        }
        let ids = plan::index(&plan.cards);
        let is_lost = |(id, &(at, _)): (&&str, &(usize, &str))| {
            id.starts_with(WAVE) && is_open(&self.cards[at]) && !is_marked(&self.cards[at]) && !ids.contains_key(id)
        };
        let slips = |step: &Step| {
            let (Some(planned), Some(existing), Action::Exists) = (step.planned, step.existing, step.action) else {
                return false;
            };
            let old = &self.cards[existing];
            let holds =
                |id: &String| self.made(id).and_then(Card::code).is_some_and(|code| old.depends().contains(&code));
            is_open(old) && plan.cards[planned].depends_on.iter().any(|id| id.starts_with(WAVE) && !holds(id))
        };
        if has(Action::Exists) && (self.made.iter().any(is_lost) || steps.iter().any(slips)) {
            let cause = "part of this plan is on the board with other waves, so cards could slip past a checkpoint";
            findings.fault("", format!("{cause}. Apply it with the same --wave-size as before."));
        }
    }
}

fn codes_with(action: Action, steps: &[Step]) -> FxHashSet<Code> {
    steps.iter().filter(|step| step.action == action).filter_map(|step| step.code).collect()
}

/// The plan's cards that the steps add or rewrite.
fn written<'a>(plan: &'a Plan, steps: &[Step]) -> impl Iterator<Item = &'a Planned> {
    let written = steps.iter().filter(|step| matches!(step.action, Action::Add | Action::Update));
    written.filter_map(|step| plan.cards.get(step.planned?))
}

/// Finds the code that a dependency stands for. A card that is yet to be made has none.
fn code_of(steps: &[Step]) -> impl Fn(&str) -> Option<Code> {
    let known: FxHashMap<&str, _> = steps.iter().filter_map(|step| Some((step.id.as_deref()?, step.code))).collect();
    move |id| known.get(id).copied().unwrap_or_else(|| id.parse().ok())
}
