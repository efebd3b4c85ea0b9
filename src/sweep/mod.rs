//! One sweep: lock, load, plan and write until nothing is left, dashboard, unlock. It decides nothing itself.

mod exclusive;
mod files;
mod load;
mod lock;
mod machine;
mod outlook;
mod report;
mod waves;

use std::collections::BTreeMap;

use tokio::signal::unix::{SignalKind, signal};

pub use crate::planner::Run;
pub use exclusive::Exclusive;
pub use files::{MAX_SPEC, spec_bytes, spec_hashes};
pub use outlook::{Coming, Outlook, Why};
pub use report::{Report, Waiter};

use crate::alerts;
use crate::board::Board;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::model::{Action, Place, Snapshot};
use crate::planner::{self, View};
use crate::protocol::Time;
use lock::{Lock, Turn};
use waves::Waves;

/// Signs our comments on a local board.
pub const AUTHOR: &str = "sweepboard";

#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    /// Say what would be done, and write nothing at all.
    pub dry_run: bool,
    /// Unlock and return on SIGINT or SIGTERM. For a process that has no handlers of its own.
    pub catch_signals: bool,
}

/// The board's time, or this machine's until the board has shown its own.
pub fn now(board: &dyn Board) -> Time {
    board.now().unwrap_or_else(chrono::Utc::now)
}

pub async fn sweep(config: &Config, board: &dyn Board, options: Options) -> Result<Report> {
    if options.dry_run {
        return Ok(look(config, board).await?.report());
    }
    let _machine = match machine::lock(config, board)? {
        Ok(held) => held,
        Err(since) => return Ok(Report::skipped(now(board), &lock::running(since, "on this machine"))),
    };
    let mut lock = Lock::new(config, board);
    let outcome = tokio::select! {
        biased;
        error = interrupted(), if options.catch_signals => Err(error),
        outcome = locked(config, board, &mut lock) => outcome,
    };
    let failures = lock.release(Vec::new()).await.1;
    outcome.map(|report| report.with_errors(failures))
}

/// Ends at SIGINT or SIGTERM, which from its first poll no longer end the process.
pub async fn interrupted() -> Error {
    match (signal(SignalKind::interrupt()), signal(SignalKind::terminate())) {
        (Ok(mut interrupt), Ok(mut terminate)) => {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        }
        _ => std::future::pending().await,
    }
    Error::failed("the sweep was interrupted").hint("The next one finishes whatever it began.")
}

async fn locked(config: &Config, board: &dyn Board, lock: &mut Lock<'_>) -> Result<Report> {
    let (snapshot, mut warnings) = match lock.take().await? {
        Turn::Ours(snapshot, warnings) => (snapshot, warnings),
        Turn::Theirs(why) => return Ok(Report::skipped(now(board), &why)),
    };
    let mut waves = Waves::new(config, board, snapshot, Some(lock.deadline));
    let mut report = match waves.settle().await {
        Ok(mut view) => {
            waves.post_updates(&view).await;
            let mut dashboards = waves.dashboards(&mut view);
            let left = lock.deadline.left(board);
            warnings.extend(alerts::send_owed(config, board, &waves.snapshot, &mut dashboards, now(board), left).await);
            let (written, failures) =
                lock.release(dashboards.iter().map(|change| waves.write_of(change)).collect()).await;
            waves.record(dashboards, written);
            Report::new(now(board), &waves.snapshot, &view).with_errors(failures)
        }
        Err(error) => Report::cut_short(config, now(board), &waves.snapshot, &error),
    };
    report.warnings.extend(warnings);
    // Freeing a large board takes a twentieth of its sweep, and nobody need wait for that.
    if waves.snapshot.cards().nth(2000).is_some() {
        let _ = std::thread::Builder::new().spawn(move || drop(waves.snapshot));
    }
    Ok(report.with_errors(waves.errors))
}

/// Those of a planned board's runs that `snapshot` has already.
fn shown_runs(snapshot: &Snapshot, view: &View) -> Vec<Run> {
    let is_shown = |run: &&Run| {
        let (card, held) =
            (snapshot.card(run.place), planner::Assignment { slot: run.slot, stage: run.stage, run: run.run });
        planner::assignment(card) == Some(held)
    };
    view.runs.iter().filter(is_shown).cloned().collect()
}

/// The board as it is, and what the next sweep would make of it.
#[derive(Debug)]
pub struct Look {
    pub time: Time,
    /// As it is now, with every thread that the planner asked for.
    pub snapshot: Snapshot,
    /// As it will stand after `next`.
    pub view: View,
    /// What the next sweep will do.
    pub next: Vec<Action>,
    /// The runs that the board shows now, and that the next sweep will leave alone.
    pub runs: Vec<Run>,
    pub warnings: Vec<String>,
}

/// Reads the board and plans a sweep, with no lock and no write.
pub async fn look(config: &Config, board: &dyn Board) -> Result<Look> {
    let load::Found { projects, mut warnings, .. } = load::discover(config, board, false).await?;
    warnings.extend(lock::Claims::of(&projects, config, board).warnings());
    let mut waves = Waves::new(config, board, load::load(config, board, projects, false).await, None);
    let view = waves.settle().await?;
    let before = waves.before;
    Ok(Look::new(now(board), waves.snapshot, view, before, warnings))
}

impl Look {
    fn new(
        time: Time,
        mut snapshot: Snapshot,
        view: View,
        before: BTreeMap<Place, crate::model::Card>,
        warnings: Vec<String>,
    ) -> Self {
        let mut next = std::mem::take(&mut snapshot.actions);
        next.extend(view.dashboards.iter().flat_map(|change| change.actions.clone()));
        next.retain(Action::is_reported);
        before.into_iter().for_each(|(place, card)| *snapshot.card_mut(place) = card);
        (snapshot.written, snapshot.moved) = Default::default();
        let runs = shown_runs(&snapshot, &view);
        Self { time, snapshot, view, next, runs, warnings }
    }

    /// Replays a saved board, offline, at the time when it was loaded.
    pub fn replay(config: &Config, snapshot: Snapshot) -> Self {
        let mut after = snapshot.clone();
        let mut view = planner::settle(&mut after, config, snapshot.listed);
        view.dashboards.clear();
        Self::new(snapshot.listed, Snapshot { actions: after.actions, ..snapshot }, view, BTreeMap::new(), Vec::new())
    }

    /// The report of a dry run.
    pub fn report(&self) -> Report {
        let mut report = Report { dry_run: true, ..Report::new(self.time, &self.snapshot, &self.view) }
            .with_actions(self.next.clone());
        report.warnings.extend(self.warnings.clone());
        report
    }
}
