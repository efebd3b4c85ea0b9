//! Whether the slots, all busy, would outrun the board's allowance or the rate at which cards can land.

use std::collections::BTreeSet;
use std::time::Duration;

use super::allowance::{self, Load};
use super::{Exam, Finding};
use crate::board::Board;
use crate::config::{BoardKind, Config};
use crate::forecast::{Basis, Habits};
use crate::protocol::Stage;
use crate::watch::history;
use crate::worker::Pace;

/// The share of a limit above which to warn.
const NEAR: f64 = 0.8;
/// Enough finished cards to tell how long stages take, and few enough to cost little of the allowance.
const CARDS_READ: usize = 20;
/// A claim, a verdict, and now and then a retry's context or a new machine's lock.
const COMMENTS_A_STAGE: f64 = 3.0;
const HEARTBEATS_AN_HOUR: f64 = 24.0;

/// What a worker's requests are charged: calls on Asana, and points on GitHub.
#[derive(Debug, Clone, Copy)]
pub struct Prices {
    /// Reading its card and the Status card.
    pub look: usize,
    /// Its whole life: finding its run, the claim, the verdict and the sweep after it.
    pub stage: usize,
}

impl Prices {
    pub fn of(kind: BoardKind, load: Load) -> Self {
        let Some(tariff) = kind.hosted().map(|hosted| &hosted.tariff) else { return Self { look: 0, stage: 0 } };
        // The board is loaded twice, and each time every running card is read.
        let load = load.projects * 10 + load.open_cards.div_ceil(100) + load.slots.div_ceil(tariff.threads_a_unit);
        Self { look: tariff.look, stage: tariff.stage + 2 * load }
    }
}

/// What one card takes, with its retries.
struct Effort {
    stages: f64,
    hours: f64,
    /// Those for which it holds the merge lock.
    landing_hours: f64,
}

impl Effort {
    fn of(stages: &[Basis]) -> Self {
        let (mut effort, mut runs) = (Self { stages: 0.0, hours: 0.0, landing_hours: 0.0 }, 1.0);
        // A failure sends a card back to Build, so each stage runs once for every try at those after it.
        for basis in stages.iter().rev().filter(|basis| basis.stage != Stage::Research) {
            runs /= (1.0 - basis.failure_rate).max(0.5);
            // The sweep between two stages takes a few seconds too.
            let hours = runs * (basis.minutes + 0.1) / 60.0;
            effort.stages += runs;
            effort.hours += hours;
            if basis.stage == Stage::Integrate {
                effort.landing_hours = hours;
            }
        }
        effort
    }
}

struct Setup<'a> {
    config: &'a Config,
    load: Load,
    repositories: usize,
    look: Duration,
    effort: Effort,
}

/// An hour's demand on one limit.
struct Demand {
    wanted: f64,
    limit: f64,
    what: String,
    remedy: &'static str,
}

impl Demand {
    fn is_near(&self) -> bool {
        self.wanted > NEAR * self.limit
    }
}

impl Setup<'_> {
    fn demands(&self, slots: usize) -> Vec<Demand> {
        let (load, busy) = (Load { slots, ..self.load }, slots as f64);
        let (cards, prices) = (busy / self.effort.hours, Prices::of(self.config.board.kind, load));
        let landing = Demand {
            wanted: cards,
            limit: self.repositories as f64 / self.effort.landing_hours,
            what: "landings".to_owned(),
            remedy: "Cards land one at a time in each repository, so make the gates quicker",
        };
        let stages = cards * self.effort.stages;
        let looks = busy * (3600.0 / self.look.as_secs_f64() + HEARTBEATS_AN_HOUR);
        let requests = allowance::hourly(self.config, load).into_iter().map(|sweeps| {
            let (wanted, what) = match sweeps.what {
                "writes" => (stages * COMMENTS_A_STAGE, "comments"),
                what => (sweeps.used as f64 + looks * prices.look as f64 + stages * prices.stage as f64, what),
            };
            let remedy = self.config.board.kind.hosted().map_or("", |hosted| hosted.tariff.remedy);
            Demand { wanted, limit: sweeps.allowed as f64, what: format!("API {what}"), remedy }
        });
        requests.chain([landing]).collect()
    }

    fn findings(&self) -> Vec<Finding> {
        let slots = self.load.slots;
        let fit = (2..slots).rev().find(|&fewer| !self.demands(fewer).iter().any(Demand::is_near));
        let fewer = fit.map(|fit| format!(", or use at most {fit} slots")).unwrap_or_default();
        let judge = |demand: Demand| {
            let Demand { wanted, limit, what, remedy } = &demand;
            let text = format!("{slots} busy slots need about {wanted:.0} of {limit:.0} {what} an hour");
            if demand.is_near() { Finding::warning(text, format!("{remedy}{fewer}.")) } else { Finding::ok(text) }
        };
        self.demands(slots).into_iter().map(judge).collect()
    }
}

/// From the board's own history, or where that is short or can't be read, from the forecast's defaults.
async fn habits(exam: &Exam, board: &dyn Board) -> Habits {
    let mut runs = Vec::new();
    for loaded in exam.projects() {
        let past = history::read(board, loaded, CARDS_READ).await.unwrap_or_default();
        runs.extend(past.into_iter().filter_map(|card| card.runs).flatten());
    }
    Habits::learn(&runs, &exam.config.limits)
}

pub(super) async fn check(exam: &Exam) -> Vec<Finding> {
    let config = &*exam.config;
    // What outside workers ask of the board is not known.
    let load = exam.load().filter(|_| !config.agents.is_empty());
    let (Ok(board), Ok(look), Some(load)) = (&exam.board, &exam.look, load) else { return Vec::new() };
    let projects = &look.snapshot.projects;
    let repositories: BTreeSet<_> = projects.iter().map(|loaded| config.project(&loaded.project.name).repo).collect();
    let effort = Effort::of(&habits(exam, &**board).await.basis());
    let repositories = repositories.len().max(1) + config.repos.len();
    Setup { config, load, repositories, look: Pace::of(config, &**board).look, effort }.findings()
}
