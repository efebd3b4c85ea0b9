//! The part of a simulated board that the planner is shown.
//!
//! A sweep takes time in proportion to the board, and a simulation sweeps several times for each card. So the planner
//! sees only the active cards, and is offered ready Backlog cards, in its own order, while it has a free slot.

use std::collections::BTreeSet;

use chrono::{NaiveTime, TimeDelta};

use super::queues::Queues;
use super::start::{Start, index_of};
use crate::config::{Config, Span};
use crate::model::{Card, CardText, Comment, Loaded, Snapshot, Thread};
use crate::planner::{self, Assignment, Reason, Standing};
use crate::protocol::facts::{Facts, Spend};
use crate::protocol::{Cause, Header, Money, Stage, TagKind, Time};

/// A project takes the planner about as long as this many cards.
const PROJECT_EFFORT: usize = 3;

/// What has become of a card.
#[derive(Debug, Clone, Copy, Default)]
pub struct Fate {
    pub done: bool,
    /// Seconds from the start until the sweep that moved it to Done.
    pub ended: i64,
    /// Since the start.
    pub cost: Money,
    /// How often it stopped for a person, who answered at once.
    pub stops: u32,
}

/// Why the last sweep gave some card no slot.
#[derive(Default)]
pub(super) struct Refusals {
    pub budget: bool,
    /// When waiting alone will change that.
    pub until: Option<Time>,
    no_slot: bool,
    full_projects: BTreeSet<usize>,
}

pub(super) struct Window<'a> {
    start: &'a Start,
    config: Config,
    /// The first project, and any other with a card in sight. The first keeps the daily budget for all, and its first
    /// card is a Done one that bears the cost of every card that it doesn't show.
    board: Snapshot,
    /// Where each of the board's projects is at the start.
    in_sight: Vec<usize>,
    /// For each project: what the planner is shown of it, while it has no card in sight.
    out_of_sight: Vec<Option<Loaded>>,
    /// The first project's.
    facts: Facts,
    unshown_cost: Money,
    /// For each card, the dependencies that are not done yet.
    needs: Vec<usize>,
    ready: BTreeSet<usize>,
    queues: Queues,
    pub fates: Vec<Fate>,
    pub refusals: Refusals,
    /// The cards that the planner has been shown, over all sweeps.
    pub effort: usize,
    posted: u64,
}

fn cost(card: &Card) -> Money {
    card.header().map_or(Money::ZERO, |header| header.cost)
}

/// Of the simulated cards in sight.
fn cost_of(projects: &[Loaded]) -> Money {
    projects.iter().flat_map(|loaded| &loaded.cards).filter(|card| index(card).is_some()).map(cost).sum()
}

fn index(card: &Card) -> Option<usize> {
    index_of(card.code()?)
}

fn status(facts: &Facts) -> Card {
    Card { text: CardText::new("", facts.describe("")), thread: Some(Thread::default()), ..Card::default() }
}

impl<'a> Window<'a> {
    pub fn new(start: &'a Start, config: &Config) -> Self {
        let mut config = config.clone();
        // Neither changes what is dispatched while people answer at once.
        (config.limits.retrospective_every, config.limits.max_parked_in_a_row) = (u32::MAX, u32::MAX);
        // Simulated workers post nothing but their verdicts, even when they are lost.
        config.limits.heartbeat_timeout = Span::minutes(u32::MAX.into());
        let projects = &start.snapshot.projects;
        let all: Vec<Facts> = projects.iter().map(|loaded| Facts::parse(loaded.status.description())).collect();
        let emptied = |(loaded, facts): (&Loaded, &Facts)| {
            let status = status(&Facts { share: facts.share, ..Facts::default() });
            Some(Loaded { project: loaded.project.clone(), status, done_listed: true, ..Loaded::default() })
        };
        let mut out_of_sight: Vec<_> = projects.iter().zip(&all).map(emptied).collect();
        let mut first = out_of_sight.first_mut().and_then(Option::take).unwrap_or_default();
        first.cards.push(Card { column: Stage::Done, ..Card::default() });
        let mut waits: Vec<_> = all.iter().flat_map(|facts| facts.waits.clone()).collect();
        waits.sort_by_key(|&(_, until)| until);
        let share = all.first().and_then(|facts| facts.share);
        let mut window = Self {
            start,
            config,
            board: Snapshot { projects: vec![Loaded { done_listed: true, ..first }], ..Snapshot::default() },
            in_sight: vec![0],
            out_of_sight,
            facts: Facts { share, waits: waits.into_iter().collect(), ..Facts::default() },
            unshown_cost: start.spent.iter().copied().sum(),
            needs: start.open.iter().map(|open| open.needs).collect(),
            ready: BTreeSet::new(),
            queues: Queues::default(),
            fates: vec![Fate::default(); start.open.len()],
            refusals: Refusals::default(),
            effort: 0,
            posted: 0,
        };
        window.open_day(start.time, all.iter().filter_map(|facts| Some(facts.spend?.spent)).sum());
        for (card, open) in start.open.iter().enumerate().filter(|(_, open)| !open.inert) {
            match open.card.column {
                Stage::Backlog => window.ready.extend((open.needs == 0).then_some(card)),
                _ => window.show(card),
            }
        }
        window
    }

    /// Notes the cost so far on the first Status card, as the day before's last dashboard would have.
    fn open_day(&mut self, now: Time, spent: Money) {
        let total = self.unshown_cost + cost_of(&self.board.projects);
        self.facts.spend = Some(Spend { day: now.date_naive(), spent, total, told: false });
        self.board.projects[0].status = status(&self.facts);
    }

    /// The cards in sight, with their indexes.
    fn shown(&self) -> impl Iterator<Item = (usize, &Card)> {
        self.board.cards().filter_map(|(_, card)| Some((index(card)?, card)))
    }

    pub fn runs(&self) -> impl Iterator<Item = (usize, Assignment)> {
        self.shown().filter_map(|(at, card)| Some((at, planner::assignment(card)?)))
    }

    fn free_slots(&self) -> usize {
        let held = self.shown().filter_map(|(_, card)| card.header()?.slot);
        self.config.slots.len() - held.filter(|slot| self.config.slots.contains_key(slot)).count()
    }

    /// The cards that have started and not finished.
    pub fn stranded(&self) -> Vec<(usize, Header)> {
        self.shown().filter_map(|(at, card)| Some((at, card.header()?.clone()))).collect()
    }

    /// The comment stays only until the planner has acted on it.
    pub fn post(&mut self, at: usize, body: String, now: Time) {
        let mut cards = self.board.projects.iter_mut().flat_map(|loaded| &mut loaded.cards);
        let Some(card) = cards.find(|card| index(card) == Some(at)) else { return };
        // A bookmark counts the comments within its second, and those are gone.
        let read = card.header().and_then(|header| header.read.as_ref().map(|mark| mark.time + TimeDelta::seconds(1)));
        self.posted += 1;
        let (id, created) = (self.posted.to_string(), read.unwrap_or(now).max(now));
        let comment = Comment { id, body, created, trusted: true, ..Comment::default() };
        card.thread.get_or_insert_default().comments = vec![comment];
    }

    pub fn sweep(&mut self, now: Time) {
        self.refusals = Refusals::default();
        if self.facts.spend.is_some_and(|spend| spend.day != now.date_naive()) {
            self.open_day(now, Money::ZERO);
        }
        let stopped = self.settle(now);
        if !stopped.is_empty() {
            for card in stopped {
                self.fates[card].stops += 1;
                self.post(card, TagKind::Resume.tag().to_string(), now);
            }
            self.settle(now);
        }
        let (mut next, mut hand) = (0, Vec::new());
        while !self.refusals.budget && !self.refusals.no_slot {
            let free = self.free_slots();
            let has_room = |card: &usize| !self.refusals.full_projects.contains(&self.start.place(*card).project);
            // Where cards are refused, the hands double.
            let size = free.max(hand.len() * 2);
            hand = self.ready.range(next..).copied().filter(has_room).take(size).collect();
            // The answer to a card may bring up the next in its queue, which comes before the rest of the hand.
            hand.truncate(hand.iter().position(|&card| self.queues.is_leading(card)).map_or(size, |at| at + 1));
            let Some(last) = hand.last().filter(|_| free > 0) else { return };
            next = last + 1;
            hand.iter().for_each(|&card| self.show(card));
            self.settle(now);
        }
    }

    fn show(&mut self, card: usize) {
        let open = &self.start.open[card];
        self.ready.remove(&card);
        self.unshown_cost = self.unshown_cost - cost(&open.card);
        if let Some(loaded) = self.out_of_sight[open.place.project].take() {
            self.in_sight.push(open.place.project);
            self.board.projects.push(loaded);
        }
        let mut projects = self.board.projects.iter_mut().zip(&self.in_sight);
        if let Some((loaded, _)) = projects.find(|&(_, &project)| project == open.place.project) {
            loaded.cards.push(open.card.clone());
        }
    }

    /// Runs the planner, and puts away the cards that are not active. Gives those that stopped for a person.
    fn settle(&mut self, now: Time) -> Vec<usize> {
        self.effort += self.board.projects.iter().map(|loaded| PROJECT_EFFORT + loaded.cards.len()).sum::<usize>();
        let mut stopped = Vec::new();
        for standing in self.plan(now) {
            let card = self.board.card(standing.place);
            let Some(at) = index(card) else { continue };
            let (is_waiting, project) = (card.column == Stage::Backlog, self.start.place(at).project);
            match &standing.reason {
                Reason::Parked(Some(parked)) if !matches!(parked.cause, Cause::Checkpoint | Cause::RevertFailed) => {
                    stopped.push(at)
                }
                Reason::Overlap { card: holder, path } => {
                    let repo = card.header().and_then(|header| header.tag("REPO")).map(str::to_owned);
                    let holder = holder.parse().ok().and_then(index_of);
                    self.ready
                        .extend(holder.and_then(|holder| self.queues.hold(at, (project, repo, path.clone()), holder)));
                }
                Reason::Share(_) if is_waiting => drop(self.refusals.full_projects.insert(project)),
                Reason::NoSlot if is_waiting => self.refusals.no_slot = true,
                Reason::Budget(cap) => {
                    let midnight = now.date_naive().succ_opt().map(|day| day.and_time(NaiveTime::MIN).and_utc());
                    self.refusals.budget = true;
                    self.refusals.wait_until(midnight.filter(|_| *cap > Money::ZERO));
                }
                Reason::AgentAway { until, .. } => self.refusals.wait_until(*until),
                _ => {}
            }
            self.ready.extend((is_waiting && !standing.reason.is_blocked()).then_some(at));
            self.ready.extend(self.queues.after(at));
            self.board.card_mut(standing.place).thread = Some(Thread::default());
        }
        self.put_away(now);
        stopped
    }

    fn plan(&mut self, now: Time) -> Vec<Standing> {
        loop {
            let elsewhere = self.unshown_cost + cost_of(&self.board.projects[1..]);
            let rest = &mut self.board.projects[0].cards[0];
            if rest.header().is_none_or(|header| header.cost != elsewhere) {
                let header = Header { stage: Stage::Done, cost: elsewhere, ..Header::default() };
                rest.text = CardText::new("[REST-1]", header.to_string());
            }
            let plan = planner::plan_cards(&self.board, &self.config, now);
            if let Some(view) = plan.view {
                (self.board.actions, self.board.written, self.board.moved) = Default::default();
                return view.cards;
            }
            // Every thread is whole and Done is listed, so the planner asks for nothing but writes.
            plan.changes.into_iter().for_each(|change| self.board.apply(change, now));
        }
    }

    fn put_away(&mut self, now: Time) {
        let is_checkpoint = |card: &Card| {
            card.header().and_then(|header| header.parked.as_ref()).is_some_and(|why| why.cause == Cause::Checkpoint)
        };
        let leaves = |card: &mut Card| {
            (matches!(card.column, Stage::Backlog | Stage::Done) || is_checkpoint(card)) && index(card).is_some()
        };
        let gone: Vec<Card> =
            self.board.projects.iter_mut().flat_map(|loaded| loaded.cards.extract_if(.., leaves)).collect();
        for card in gone {
            self.unshown_cost += cost(&card);
            if let Some(at) = index(&card).filter(|_| card.column == Stage::Done) {
                self.finish(at, cost(&card), now);
            }
        }
        while let Some(idle) = self.board.projects.iter().position(|loaded| loaded.cards.is_empty()) {
            self.out_of_sight[self.in_sight.remove(idle)] = Some(self.board.projects.remove(idle));
        }
    }

    fn finish(&mut self, card: usize, total: Money, now: Time) {
        let fate = &mut self.fates[card];
        (fate.done, fate.ended) = (true, (now - self.start.time).num_seconds());
        fate.cost = total - cost(&self.start.open[card].card);
        self.ready.extend(self.queues.release(card));
        for next in self.start.graph.dependents(card) {
            let open = &self.start.open[next];
            self.needs[next] -= 1;
            let is_ready = self.needs[next] == 0 && open.card.column == Stage::Backlog && !open.inert;
            self.ready.extend(is_ready.then_some(next));
        }
    }
}

impl Refusals {
    fn wait_until(&mut self, time: Option<Time>) {
        self.until = self.until.into_iter().chain(time).min();
    }
}
