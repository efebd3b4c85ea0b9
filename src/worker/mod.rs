//! Takes a card from its assignment to landed code. The agent only edits and answers; the worker commits, runs the
//! gates, posts the tags and keeps time. It never moves a card.
//!
//! [`Worker::work`] does one run. [`sweep`] starts a detached worker for each run that needs one, [`Worker::serve`]
//! takes every run on one slot, and [`crew::run`] does so for all slots in one process.

mod claim;
pub mod clean;
pub mod crew;
mod cycle;
mod event;
pub(crate) mod gates;
pub(crate) mod git;
mod home;
mod killed;
mod landing;
pub mod launch;
mod meter;
mod pulls;
pub mod revert;
mod run;
mod scope;
mod serve;
mod stages;
mod verdict;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

pub use cycle::sweep;
pub use event::{Ending, Event, What};
pub use git::{Git, LANDED, Replica};
pub use home::{CardName, Home};
pub use landing::to_merge;

use crate::agent::{Cancel, Secrets};
use crate::board::{self, Board};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::model::Card;
use crate::planner::Run;
use crate::protocol::{Slot, Tag, TagKind, Time, text};

/// How often to use the board. A hosted one has an allowance that all workers share.
#[derive(Debug, Clone, Copy)]
pub struct Pace {
    /// Between looks at a running card, or for a new run.
    pub look: Duration,
    heartbeat: Duration,
    /// Between the sweeps of a process that is waiting.
    sweep: Duration,
    /// Between its looks at pull requests.
    pulls: Duration,
    /// Before reading a claim back.
    lag: Duration,
    /// The first pause before trying again.
    retry: Duration,
}

impl Pace {
    pub fn of(config: &Config, board: &dyn Board) -> Self {
        let millis = if board.is_hosted() { [20_000, 150_000, 60_000, 500, 1000] } else { [250, 15_000, 2000, 0, 10] };
        // Several must fit into the time after which a worker is thought dead.
        let most = config.limits.heartbeat_timeout.duration() / 4;
        let [look, heartbeat, sweep, lag, retry] = millis.map(|millis| Duration::from_millis(millis).min(most));
        Self { look: look.min(most / 2), heartbeat, sweep, pulls: most.min(Duration::from_secs(30)), lag, retry }
    }
}

/// Works on one slot.
#[derive(Clone)]
pub struct Worker {
    config: Arc<Config>,
    /// Signs its comments with the slot's name, where the board lets it.
    board: Arc<dyn Board>,
    /// The same board, for sweeps.
    sweeper: Arc<dyn Board>,
    slot: Slot,
    /// Tells its claims from those of any other process.
    id: String,
    home: Home,
    pace: Pace,
    secrets: Secrets,
    /// When it last looked at pull requests.
    polled: Cell<Option<Instant>>,
    /// Cancel it to end the agent, save the work and give the run back.
    pub shutdown: Cancel,
    pub listener: Rc<dyn Fn(Event)>,
    /// Whether its sweeps start workers for other slots.
    pub launches: bool,
}

impl Worker {
    pub fn new(config: &Arc<Config>, board: &Arc<dyn Board>, slot: Slot) -> Result<Self> {
        needs_an_agent(config)?;
        let host =
            config.board.host.clone().unwrap_or_else(|| rustix::system::uname().nodename().to_string_lossy().into());
        let host: String = host.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(24).collect();
        let worker = Self {
            config: config.clone(),
            board: board.clone(),
            sweeper: board.clone(),
            slot,
            id: format!("{host}-{}-{:04x}", std::process::id(), fastrand::u16(..)),
            home: Home::of(config)?,
            pace: Pace::of(config, &**board),
            secrets: Secrets::of(config)?,
            polled: Cell::default(),
            shutdown: Cancel::new(),
            listener: Rc::new(drop),
            launches: true,
        };
        worker.on(slot)
    }

    /// The same worker on another slot.
    fn on(&self, slot: Slot) -> Result<Self> {
        if !self.config.slots.contains_key(&slot) {
            let slots = text::list(self.config.slots.keys(), 20);
            return Err(Error::usage(format!("there is no slot {slot}")).hint(format!("The slots are {slots}.")));
        }
        let board = if self.board.is_hosted() { self.board.clone() } else { board::open(&self.config, slot.name())? };
        Ok(Self { board, slot, ..self.clone() })
    }

    fn now(&self) -> Time {
        crate::sweep::now(&*self.board)
    }

    fn tell(&self, run: &Run, what: What) {
        (self.listener)(Event { code: run.code, stage: run.stage, slot: run.slot, run: run.run, what });
    }

    /// Lets a sweep on this machine see that the worker is not just coming out of sleep.
    fn show_awake(&self) {
        let _ = home::append_to(&self.home.busy(self.slot)).map(|file| file.set_modified(SystemTime::now()));
    }

    async fn status_of(&self, project: &str) -> Result<Option<Card>> {
        let projects = self.board.projects().await?.projects;
        Ok(projects.iter().find(|each| each.id == project).and_then(|project| project.status().cloned()))
    }
}

fn needs_an_agent(config: &Config) -> Result<()> {
    if config.agents.is_empty() {
        return Err(Error::usage(format!("{} names no agent, so a worker has nobody to ask", config.file.display()))
            .hint("Add [agents.default] with preset = \"claude\", \"codex\" or \"gemini\", or with a command."));
    }
    Ok(())
}

/// What work that was told to stop ends with.
fn stopped() -> Error {
    Error::failed("the run was stopped")
}

/// The tags of each comment on `card` that has one of `kinds`, newest first.
fn posted<'a>(card: &'a Card, kinds: &'a [TagKind]) -> impl Iterator<Item = Vec<Tag>> + 'a {
    let all = card.comments().iter().rev().map(|comment| comment.tags());
    all.filter(|tags| tags.iter().any(|tag| kinds.contains(&tag.kind)))
}

/// The commit that a comment names. It goes into git commands, so it is nothing but an id.
fn commit_in(tags: &[Tag]) -> Option<git::Sha> {
    let named = tags.iter().find(|tag| tag.kind == TagKind::Commit)?.text.trim();
    (named.len() >= 7 && named.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| named.to_ascii_lowercase())
}
