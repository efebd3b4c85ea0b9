//! The board that every simulation starts from.

use chrono::SubsecRound;

use super::simulate::Future;
use crate::config::Config;
use crate::model::{Card, CardText, Edit, Place, Snapshot, Spec, Thread};
use crate::planner::graph::Graph;
use crate::planner::{self, Reason, Standing, View, links};
use crate::protocol::facts::Facts;
use crate::protocol::sections::{self, Section};
use crate::protocol::{Cause, Code, Header, Money, Stage, Time};

const PREFIX: &str = "SIM";

/// A card that is not done.
pub(super) struct Open {
    pub place: Place,
    /// Only what the planner reads. Its code is its place in the order of dispatch.
    pub card: Card,
    /// How many of its dependencies are not done.
    pub needs: usize,
    /// No worker can move it, and it is in no other card's way.
    pub inert: bool,
    /// For how many seconds its run has been going.
    pub elapsed: i64,
}

pub struct Start {
    pub time: Time,
    /// The whole board after a sweep, with nothing holding up a project as a whole.
    pub snapshot: Snapshot,
    /// What was taken to be settled, in words.
    pub assumed: Vec<String>,
    /// In the order of dispatch.
    pub(super) open: Vec<Open>,
    pub(super) graph: Graph,
    /// The cost so far of each project.
    pub(super) spent: Vec<Money>,
}

impl Start {
    /// `snapshot` must have every Done card.
    pub fn new(mut snapshot: Snapshot, config: &Config, now: Time) -> Self {
        let time = now.trunc_subsecs(0);
        snapshot.hosted = false;
        let swept = planner::settle(&mut snapshot, config, time);
        let assumed = lift_halts(&mut snapshot, &swept, time);
        let View { cards: mut standings, projects, .. } = planner::settle(&mut snapshot, config, time);
        standings.retain(|standing| standing.reason != Reason::Done);
        let standings = in_dispatch_order(&snapshot, standings);
        let open = |(at, standing): (usize, &Standing)| {
            let card = snapshot.card(standing.place);
            let since = card.header().and_then(|header| header.since);
            let since = since.filter(|_| matches!(standing.reason, Reason::Running { .. }));
            let inert = match &standing.reason {
                Reason::Parked(parked) => parked.as_ref().is_none_or(|parked| parked.cause != Cause::RevertFailed),
                reason => matches!(reason, Reason::Aside(_) | Reason::Fault(_) | Reason::Doubled | Reason::TickedOff),
            };
            let elapsed = since.map_or(0, |since| (time - since).num_seconds().max(0));
            Open { place: standing.place, card: stripped(card, at), needs: standing.needs.len(), inert, elapsed }
        };
        let (open, graph) = (standings.iter().enumerate().map(open).collect(), links::graph(&standings));
        Self { time, snapshot, assumed, open, graph, spent: projects.iter().map(|project| project.cost).collect() }
    }

    /// Where a simulation's card is on the board.
    pub fn place(&self, card: usize) -> Place {
        self.open[card].place
    }

    /// The chain of dependencies with the most seconds of work, given those of each card.
    pub fn critical_path(&self, seconds: &[f64]) -> Vec<usize> {
        self.graph.critical_path(|card| seconds[card]).into_iter().filter(|&card| seconds[card] > 0.0).collect()
    }

    /// What the planner says of the cards that are left when `future` ends.
    pub(super) fn left_by(&self, future: &Future, config: &Config) -> Vec<Standing> {
        let mut board = self.snapshot.clone();
        let done = Header { stage: Stage::Done, ..Header::default() };
        let finished = future.fates.iter().enumerate().filter(|(_, fate)| fate.done).map(|(card, _)| (card, &done));
        for (card, header) in finished.chain(future.stranded.iter().map(|(card, header)| (*card, header))) {
            let card = board.card_mut(self.place(card));
            card.apply(&Edit::Header(header.to_string()), None, self.time);
            (card.column, card.thread) = (header.stage, Some(Thread::default()));
        }
        planner::settle(&mut board, config, self.time).cards
    }
}

/// A forecast of a paused project would only say "never", so this one goes on as if it had been answered.
fn lift_halts(snapshot: &mut Snapshot, view: &View, now: Time) -> Vec<String> {
    let mut assumed = Vec::new();
    for (loaded, summary) in snapshot.projects.iter_mut().zip(&view.projects) {
        let name = &summary.name;
        assumed.extend(summary.paused.then(|| format!("{name}, which is paused, is resumed now")));
        assumed.extend(summary.spec_drift.then(|| format!("the changed spec of {name} is accepted now")));
        let Facts { spend, share, waits, .. } = Facts::parse(loaded.status.description());
        let text = CardText::new("", Facts { spend, share, waits, ..Facts::default() }.describe(""));
        loaded.status = Card { text, thread: Some(Thread::default()), ..Card::default() };
        loaded.spec = Spec::Missing;
    }
    for standing in &view.cards {
        let card = snapshot.card_mut(standing.place);
        // Whose text needs approval has been decided, on threads that a simulation doesn't have.
        card.stranger = None;
        let Some(mut header) = card.header().cloned() else { continue };
        header.revalidate &= !view.projects[standing.place.project].spec_drift;
        header.waiting = header.waiting.filter(|_| standing.reason != Reason::PullRequest);
        if card.header() != Some(&header) {
            card.apply(&Edit::Header(header.to_string()), None, now);
        }
    }
    assumed
}

/// All that wait on a card stay in Backlog until it is done, so its place in the planner's order never changes.
fn in_dispatch_order(snapshot: &Snapshot, standings: Vec<Standing>) -> Vec<Standing> {
    let about = |at: usize| {
        let card = snapshot.card(standings[at].place);
        (card.column, card.header().map(|header| header.priority).unwrap_or_default(), card.code())
    };
    let mut order: Vec<usize> = (0..standings.len()).collect();
    planner::order::sort(&links::graph(&standings), &mut order, about);
    order.into_iter().map(|at| standings[at].clone()).collect()
}

fn stripped(card: &Card, at: usize) -> Card {
    let mut description = card.header_line().unwrap_or_default().to_owned();
    for section in [Section::PredictedFiles, Section::ResearchTriggers] {
        description.extend(sections::text(card.description(), section).map(|text| format!("\n## {section}\n{text}")));
    }
    let text = CardText::new(format!("[{PREFIX}-{}]", at + 1), description);
    Card { text, column: card.column, thread: Some(Thread::default()), ..Card::default() }
}

/// The index that a stripped card's code stands for.
pub(super) fn index_of(code: Code) -> Option<usize> {
    (code.number() as usize).checked_sub(1).filter(|_| code.prefix() == PREFIX)
}
