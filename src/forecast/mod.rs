//! When the board will be done and what it will cost, from running the real planner forward many times.

mod habits;
mod queues;
mod simulate;
mod start;
mod window;

use std::collections::BTreeMap;

use chrono::TimeDelta;
use serde::Serialize;

pub use habits::{Basis, ENOUGH_RUNS, Habits};
pub use simulate::{Future, Played, simulate};
pub use start::Start;
pub use window::Fate;

use crate::config::{Config, Land, SlotConfig, Slots, Span};
use crate::error::{Error, Result};
use crate::planner::{Reason, Unmet};
use crate::protocol::{Money, Time};
use crate::spread::{CORES, spread};

const FEWEST_SAMPLES: usize = 4;
const MOST_SAMPLES: usize = 200;
/// The [`Future::effort`] of all samples together: a few seconds of work.
const EFFORT: usize = 400_000;

#[derive(Debug, Clone, Default)]
pub struct Question {
    /// The projects to report on. The others are simulated too, since they share the slots and the budget.
    pub projects: Vec<usize>,
    /// In place of the configured number.
    pub slots: Option<usize>,
    /// The time between sweeps. Zero is a sweep after each verdict.
    pub every: Span,
    /// Default: as many as fit in a moment.
    pub samples: Option<usize>,
    pub seed: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Spread<T> {
    pub median: T,
    pub p90: T,
}

#[derive(Debug, Clone, Serialize)]
pub struct Estimate {
    pub slots: usize,
    /// From now until the last card that needs no person is done.
    pub hours: Spread<f64>,
    pub finish: Spread<Time>,
    /// Dollars still to be spent.
    pub cost: Spread<Money>,
    /// For how long `limits.daily_cost` keeps cards from starting.
    pub budget_wait_hours: Spread<f64>,
    /// How often a card stops for a person on the way. The answers are taken to come at once.
    pub stops: Spread<u32>,
}

/// A card that only a person can get going.
#[derive(Debug, Clone, Serialize)]
pub struct Obstacle {
    pub code: String,
    pub title: String,
    pub reason: &'static str,
    pub why: String,
    pub advice: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct Forecast {
    /// How many cards can finish with no person's help.
    pub cards: usize,
    #[serde(flatten)]
    pub estimate: Estimate,
    /// Where other slots were asked about: the same for the configured ones.
    pub configured: Option<Estimate>,
    pub spent: Money,
    pub critical_path: Vec<String>,
    /// The work on that path, which no number of slots shortens.
    pub critical_path_hours: f64,
    pub needs_person: Vec<Obstacle>,
    /// The cards that wait on those.
    pub behind_them: Vec<String>,
    pub stages: Vec<Basis>,
    pub assumed: Vec<String>,
    pub samples: usize,
    pub seed: u64,
}

/// What is kept of one future.
struct Sample {
    seconds: i64,
    cost: Money,
    budget_wait: i64,
    stops: u32,
}

/// The futures of one config.
#[derive(Default)]
struct Samples {
    all: Vec<Sample>,
    /// Every future finishes the same cards, so one will do to name the others.
    first: Option<Future>,
    /// For each card, over all futures.
    work: Vec<f64>,
    effort: usize,
}

pub fn forecast(start: &Start, config: &Config, habits: &Habits, question: &Question) -> Result<Forecast> {
    let asked = question.slots.filter(|&slots| slots != config.slots.len());
    let asked = asked.map(|slots| with_slots(config, slots)).transpose()?;
    let main = asked.as_ref().unwrap_or(config);
    let samples = Samples::of(start, main, habits, question);
    let count = samples.all.len();
    let as_many = Question { samples: Some(count), ..question.clone() };
    let configured = asked.as_ref().map(|_| Samples::of(start, config, habits, &as_many).estimate(start, config));
    let estimate = samples.estimate(start, main);

    let first = samples.first.unwrap_or_default();
    let counts = |card: usize| first.fates[card].done && question.projects.contains(&start.place(card).project);
    let work = samples.work.iter().enumerate().map(|(card, sum)| if counts(card) { sum / count as f64 } else { 0.0 });
    let work: Vec<f64> = work.collect();
    let path = start.critical_path(&work);
    let (needs_person, behind_them) = obstacles(start, &first, main, &question.projects);
    Ok(Forecast {
        cards: (0..work.len()).filter(|&card| counts(card)).count(),
        estimate,
        configured,
        spent: question.projects.iter().map(|&project| start.spent[project]).sum(),
        critical_path_hours: hours(path.iter().map(|&card| work[card]).sum::<f64>() as i64),
        critical_path: path.into_iter().map(|card| start.snapshot.card(start.place(card)).label()).collect(),
        needs_person,
        behind_them,
        stages: habits.basis(),
        assumed: assumptions(start, config, question),
        samples: count,
        seed: question.seed,
    })
}

/// The config with its first `count` slots, and plain ones to make up the number.
fn with_slots(config: &Config, count: usize) -> Result<Config> {
    let numbered = Slots::numbered(count + config.slots.len());
    let spare = numbered.keys().filter(|slot| !config.slots.contains_key(slot));
    let own = config.slots.iter().map(|(slot, table)| (slot.to_string(), table.clone()));
    let tables = own.chain(spare.map(|slot| (slot.to_string(), SlotConfig::default())));
    let mut config = config.clone();
    config.slots = tables.take(count).collect::<BTreeMap<_, _>>().try_into().map_err(Error::usage)?;
    Ok(config)
}

impl Samples {
    fn of(start: &Start, config: &Config, habits: &Habits, question: &Question) -> Self {
        let mut random = fastrand::Rng::with_seed(question.seed);
        let mut samples = Self { work: vec![0.0; start.open.len()], ..Self::default() };
        let mut take = |samples: &mut Self, count: usize| {
            let seeds: Vec<u64> = (0..count).map(|_| random.u64(..)).collect();

            let future = |&seed: &u64| simulate(start, config, habits, question.every, seed);
            spread(&seeds, *CORES, future, |future| samples.add(start, future, &question.projects));
        };
        take(&mut samples, question.samples.unwrap_or(FEWEST_SAMPLES));
        if question.samples.is_none() {
            let affordable = EFFORT * FEWEST_SAMPLES / samples.effort.max(1);
            take(&mut samples, affordable.clamp(FEWEST_SAMPLES, MOST_SAMPLES) - FEWEST_SAMPLES);
        }
        samples
    }

    fn add(&mut self, start: &Start, future: Future, projects: &[usize]) {
        let is_picked = |&(card, _): &(usize, &Fate)| projects.contains(&start.place(card).project);
        let fates: Vec<&Fate> = future.fates.iter().enumerate().filter(is_picked).map(|(_, fate)| fate).collect();
        let seconds = fates.iter().map(|fate| fate.ended).max().unwrap_or(0);
        self.all.push(Sample {
            seconds,
            cost: fates.iter().map(|fate| fate.cost).sum(),
            budget_wait: future.budget_waits.iter().map(|wait| (wait.end.min(seconds) - wait.start).max(0)).sum(),
            stops: fates.iter().map(|fate| fate.stops).sum(),
        });
        self.work.iter_mut().zip(future.work()).for_each(|(sum, seconds)| *sum += seconds);
        self.effort += future.effort;
        self.first.get_or_insert(future);
    }

    /// By nearest rank.
    fn spread<T: Ord + Copy + Default>(&self, figure: impl Fn(&Sample) -> T) -> Spread<T> {
        let mut figures: Vec<T> = self.all.iter().map(figure).collect();
        figures.sort_unstable();
        let rank = |percent: usize| (figures.len() * percent).div_ceil(100).saturating_sub(1);
        Spread { median: 50, p90: 90 }.map(|percent| figures.get(rank(percent)).copied().unwrap_or_default())
    }

    fn estimate(&self, start: &Start, config: &Config) -> Estimate {
        let seconds = self.spread(|sample| sample.seconds);
        Estimate {
            slots: config.slots.len(),
            hours: seconds.map(hours),
            finish: seconds.map(|seconds| start.time + TimeDelta::seconds(seconds)),
            cost: self.spread(|sample| sample.cost),
            budget_wait_hours: self.spread(|sample| sample.budget_wait).map(hours),
            stops: self.spread(|sample| sample.stops),
        }
    }
}

impl<T> Spread<T> {
    pub fn map<U>(self, change: impl Fn(T) -> U) -> Spread<U> {
        Spread { median: change(self.median), p90: change(self.p90) }
    }
}

/// To four places, which tells seconds apart.
fn hours(seconds: i64) -> f64 {
    (seconds as f64 / 0.36).round() / 10_000.0
}

/// The cards that need a person, and those that only wait on other cards.
fn obstacles(start: &Start, future: &Future, config: &Config, projects: &[usize]) -> (Vec<Obstacle>, Vec<String>) {
    let mut left = start.left_by(future, config);
    left.retain(|standing| projects.contains(&standing.place.project));
    left.sort_by_key(|standing| start.snapshot.card(standing.place).code());
    let (mut obstacles, mut behind) = (Vec::new(), Vec::new());
    for standing in left {
        let card = start.snapshot.card(standing.place);
        let is_ours = |state: &Unmet| matches!(state, Unmet::Open(place) if projects.contains(&place.project));
        match &standing.reason {
            Reason::Waiting(needs) if needs.iter().all(|need| is_ours(&need.state)) => behind.push(card.label()),
            Reason::Overlap { .. } => behind.push(card.label()),
            reason => obstacles.push(Obstacle {
                code: card.label(),
                title: card.name().to_owned(),
                reason: reason.key(),
                why: reason.to_string(),
                advice: reason.advice(),
            }),
        }
    }
    (obstacles, behind)
}

fn assumptions(start: &Start, config: &Config, question: &Question) -> Vec<String> {
    let sweeps = if question.every == Span::default() {
        "a sweep follows each verdict".to_owned()
    } else {
        format!("a sweep runs every {}", question.every)
    };
    let pulls = start.snapshot.projects.iter().any(|loaded| config.project(&loaded.project.name).land == Land::Pr);
    let pulls = pulls.then(|| "pull requests are merged as soon as they are opened".to_owned());
    [sweeps].into_iter().chain(pulls).chain(start.assumed.iter().cloned()).collect()
}
