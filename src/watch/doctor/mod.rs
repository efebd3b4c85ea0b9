//! Checking a set-up before it is left alone. No check starts an agent, so none spends money.

pub mod allowance;
mod board;
pub mod capacity;
mod machine;
mod work;

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use serde::Serialize;

use self::allowance::Load;
use super::schedule::{Every, Schedule, Scheduler};
use crate::board::Board;
use crate::config::{Config, same_project};
use crate::error::{Error, Result};
use crate::model::Loaded;
use crate::protocol::Stage;
use crate::sweep::{self, Look};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Skipped,
    Warning,
    Failed,
}

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub status: Status,
    pub text: String,
    /// Every warning and failure has one.
    pub fix: Option<String>,
}

impl Finding {
    fn new(status: Status, text: impl ToString, fix: Option<String>) -> Self {
        Self { check: "", status, text: text.to_string(), fix }
    }

    fn ok(text: impl ToString) -> Self {
        Self::new(Status::Ok, text, None)
    }

    fn skipped(why: &str) -> Self {
        Self::new(Status::Skipped, why, None)
    }

    fn warning(text: impl ToString, fix: impl ToString) -> Self {
        Self::new(Status::Warning, text, Some(fix.to_string()))
    }

    fn failed(text: impl ToString, fix: impl ToString) -> Self {
        Self::new(Status::Failed, text, Some(fix.to_string()))
    }

    /// `fix` is for an error that brings none of its own.
    fn of(result: Result<String>, fix: &str) -> Self {
        result.map_or_else(|error| Self::failed(&error, error.hint.as_deref().unwrap_or(fix)), Self::ok)
    }

    /// For the one failure that keeps every check from running.
    pub fn bad_config(error: Error) -> Self {
        Self { check: "config", ..Self::of(Err(error), "Edit the file and try again.") }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub project: Option<String>,
    pub skip_gates: bool,
    /// Send a test alert on each channel.
    pub alert: bool,
}

/// What the checks share.
struct Exam {
    config: Arc<Config>,
    options: Options,
    board: Result<Arc<dyn Board>>,
    look: Result<Look>,
    schedule: Result<Option<(Scheduler, Option<Every>)>>,
}

impl Exam {
    fn is_picked(&self, project: &str) -> bool {
        self.options.project.as_ref().is_none_or(|wanted| same_project(wanted, project))
    }

    /// What the board must bear, if it could be read.
    fn load(&self) -> Option<Load> {
        let snapshot = &self.look.as_ref().ok()?.snapshot;
        Some(Load {
            projects: snapshot.projects.len(),
            open_cards: snapshot.cards().filter(|(_, card)| card.column != Stage::Done).count(),
            slots: self.config.slots.len(),
            every: self.schedule.iter().flatten().find_map(|(_, every)| *every).unwrap_or(Every::USUAL),
        })
    }

    /// Those that could be read.
    fn projects(&self) -> impl Iterator<Item = &Loaded> {
        let all = self.look.iter().flat_map(|look| &look.snapshot.projects);
        all.filter(|loaded| loaded.project.fault.is_none() && self.is_picked(&loaded.project.name))
    }
}

type Check = for<'a> fn(&'a Exam) -> LocalBoxFuture<'a, Vec<Finding>>;

const CHECKS: &[(&str, Check)] = &[
    ("config", |exam| machine::config(exam).boxed_local()),
    ("board", |exam| board::reach(exam).boxed_local()),
    ("writing", |exam| board::writing(exam).boxed_local()),
    ("columns", |exam| board::columns(exam).boxed_local()),
    ("agents", |exam| work::agents(exam).boxed_local()),
    ("git", |exam| work::git(exam).boxed_local()),
    ("gates", |exam| work::gates(exam).boxed_local()),
    ("alerts", |exam| machine::alerts(exam).boxed_local()),
    ("schedule", |exam| machine::schedule(exam).boxed_local()),
    ("allowance", |exam| board::allowance(exam).boxed_local()),
    ("capacity", |exam| capacity::check(exam).boxed_local()),
];

/// Runs every check in this process's environment, and shows each finding to `tell` as it comes.
pub async fn examine(config: Arc<Config>, options: Options, mut tell: impl FnMut(&Finding)) -> Vec<Finding> {
    let board = crate::board::open(&config, sweep::AUTHOR);
    let look = async { sweep::look(&config, &*board.clone()?).await }.await;
    let schedule = Schedule::new(&config.file).and_then(|schedule| schedule.find());
    let exam = Exam { config, options, board, look, schedule };
    let mut findings = Vec::new();
    for (check, run) in CHECKS {
        findings.extend(run(&exam).await.into_iter().map(|found| Finding { check, ..found }).inspect(&mut tell));
    }
    findings
}
