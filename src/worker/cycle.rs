//! A sweep with what workers add to it: news of killed workers and pull requests before, and launches after.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::home::{Home, Lock, age};
use super::{Pace, killed, launch, pulls};
use crate::board::Board;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::protocol::text;
use crate::sweep::{self, Options, Report};

/// How long a sweep waits for a worker that is coming out of sleep.
const WAKING: Duration = Duration::from_secs(3);

/// What to add to a sweep.
#[derive(Debug, Clone, Copy)]
pub(super) struct Extras {
    pub poll: bool,
    pub launch: bool,
}

/// Sweeps, posts what has become of waiting pull requests, and starts a worker for each run that needs one.
pub async fn sweep(config: &Arc<Config>, board: &dyn Board, options: Options) -> Result<Report> {
    let acts = !options.dry_run;
    let mut report = cycle(config, board, options, Extras { poll: acts, launch: acts }).await?;
    if config.agents.is_empty() && !report.skipped {
        report.notes.push("The config names no agent, so slots are left to outside workers.".to_owned());
    }
    Ok(report)
}

pub(super) async fn cycle(config: &Arc<Config>, board: &dyn Board, options: Options, extras: Extras) -> Result<Report> {
    if let Some(home) = Home::of(config).ok().filter(|_| !config.agents.is_empty()) {
        let_sleepers_wake(config, &home, Pace::of(config, board)).await;
        if !options.dry_run {
            killed::report(config, board, &home).await;
        }
    }
    let mut report = sweep::sweep(config, board, options).await?;
    if report.skipped || config.agents.is_empty() {
        return Ok(report);
    }
    if extras.poll && !report.pull_requests.is_empty() {
        let (decided, faults) = pulls::poll(config, board, &report.pull_requests).await;
        if decided {
            report = joined(report, sweep::sweep(config, board, options).await?);
        }
        report.errors.extend(faults.iter().map(Error::with_hint));
    }
    if extras.launch {
        launch::tend(config, board, &mut report).await;
    }
    let outside: Vec<_> = report.runs.iter().filter(|run| run.agent.is_none()).map(|run| run.slot).collect();
    if !outside.is_empty() {
        report.notes.push(format!("Left to outside workers: {}.", text::list(outside, 8)));
    }
    Ok(report)
}

/// Two sweeps in a row, as one.
fn joined(mut first: Report, second: Report) -> Report {
    if second.skipped {
        return first;
    }
    first.actions.extend(second.actions);
    first.errors.retain(|error| !second.errors.contains(error));
    first.errors.extend(second.errors);
    first.warnings.retain(|warning| !second.warnings.contains(warning));
    first.warnings.extend(second.warnings);
    Report {
        warnings: first.warnings,
        transitioned: first.transitioned + second.transitioned,
        dispatched: first.dispatched + second.dispatched,
        feedback_loops: first.feedback_loops + second.feedback_loops,
        reassigned: first.reassigned + second.reassigned,
        actions: first.actions,
        errors: first.errors,
        ..second
    }
}

/// After a laptop's sleep, cron may wake before the workers. One that is alive here gets a moment to show it.
async fn let_sleepers_wake(config: &Config, home: &Home, pace: Pace) {
    let is_overdue =
        |&slot| age(&home.busy(slot)).is_some_and(|age| age > pace.heartbeat * 3) && Lock::is_held(&home.busy(slot));
    let started = Instant::now();
    while config.slots.keys().any(is_overdue) && started.elapsed() < WAKING + pace.look {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
