//! A worker in a process of its own: for one run, or for every run on its slot.

use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::claim::holds;
use super::home::Lock;
use super::{Worker, cycle};
use crate::error::{Error, Result};
use crate::model::{Back, Card, Edit, Project, Scope};
use crate::planner::{self, Run};
use crate::protocol::{Code, TagKind, tag, time};
use crate::sweep::{self, Report};

/// How many sweeps may leave a verdict unread before it is left to a later one.
const SWEEPS_TO_READ: u32 = 4;
/// How often to try for the sweep's lock, with a pause that doubles, when a card may have to stop.
const URGENT_TRIES: u32 = 6;
const URGENT_PAUSE: Duration = Duration::from_millis(50);

/// What a worker that takes every run on its slot remembers. Nothing is lost with it.
#[derive(Default)]
struct Shift {
    projects: Vec<Project>,
    swept: Option<Instant>,
    /// The runs on the slot that were there at the last look.
    seen: FxHashSet<(String, u32)>,
    shown: Option<Instant>,
    /// The Status card and the id of the heartbeat on it, by project.
    signs: FxHashMap<String, (Card, String)>,
}

impl Worker {
    /// Does the run that waits on this slot, if it is the one named. Returns false if there was none to take.
    pub async fn once(&self, code: Option<Code>, number: Option<u32>) -> Result<bool> {
        let named =
            |run: &Run| code.is_none_or(|code| code == run.code) && number.is_none_or(|number| number == run.run);
        let runs = sweep::look(&self.config, &*self.sweeper).await?.runs;
        let Some(run) = runs.into_iter().find(|run| run.slot == self.slot && !run.started && named(run)) else {
            return Ok(false);
        };
        if run.agent.is_none() {
            return Err(Error::usage(format!("no agent serves {} on {}", run.code, run.slot))
                .hint("Give the slot an `agent` and take away `outside`, or add [agents.default]."));
        }
        self.work(&run, self.settle(&run)).await
    }

    pub(super) async fn sweep(&self) -> Result<Report> {
        let poll = self.polled.get().is_none_or(|at| at.elapsed() > self.pace.pulls);
        if poll {
            self.polled.set(Some(Instant::now()));
        }
        let extras = cycle::Extras { poll, launch: self.launches && !self.shutdown.is_cancelled() };
        cycle::cycle(&self.config, &*self.sweeper, sweep::Options::default(), extras).await
    }

    /// Sweeps until the run is off the card. A sweep that was already under way may have missed its verdict.
    async fn settle(&self, run: &Run) -> Result<()> {
        let (mut pause, mut sweeps, started) = (self.pace.retry, 0, Instant::now());
        let longest = self.config.limits.lock_timeout.duration() + self.pace.sweep;
        loop {
            let swept = self.sweep().await;
            let skipped = swept.as_ref().is_ok_and(|report| report.skipped);
            sweeps += u32::from(!skipped);
            // Where sweeps are free, ours must run too: the one that read the verdict may not start workers.
            if !skipped || self.board.is_hosted() {
                let card = self.board.read(&run.project, &run.card, Back::Nothing).await;
                let is_settled = |card: &Card| !holds(card, run) && card.header().is_none_or(|h| h.pending.is_none());
                if card.is_ok_and(|card| card.as_ref().is_none_or(is_settled)) {
                    return Ok(());
                }
            }
            if sweeps >= SWEEPS_TO_READ || started.elapsed() > longest || self.shutdown.is_cancelled() {
                return swept.map(drop);
            }
            tokio::time::sleep(pause.mul_f64(0.5 + fastrand::f64())).await;
            pause = (pause * 2).min(self.pace.look);
        }
    }

    /// Returns whether a sweep of ours ran within a few seconds.
    pub(super) async fn sweep_soon(&self) -> bool {
        for attempt in 0..URGENT_TRIES {
            match self.sweep().await {
                Ok(report) if report.skipped => tokio::time::sleep(URGENT_PAUSE * (1 << attempt)).await,
                swept => return swept.is_ok(),
            }
        }
        false
    }

    /// Takes every run on the slot until shut down. A passing fault goes to `warn`, and the worker goes on.
    pub async fn serve(&self, warn: impl Fn(&Error)) -> Result<()> {
        let _served = Lock::take_if_free(&self.home.served(self.slot)).await?.ok_or_else(|| {
            Error::failed(format!("another process on this machine is taking the runs on {}", self.slot))
                .hint("Stop it, or pick another slot.")
        })?;
        let mut shift = Shift { projects: crate::steer::projects(&*self.board, None).await?, ..Shift::default() };
        while !self.shutdown.is_cancelled() {
            let pause = match self.turn(&mut shift).await {
                Ok(true) => continue,
                Ok(false) => self.pace.look,
                Err(error) => {
                    warn(&error);
                    shift.seen.clear();
                    self.pace.sweep
                }
            };
            self.shutdown.run_until_cancelled(tokio::time::sleep(pause)).await;
        }
        for (project, (status, id)) in shift.signs {
            // One that stays only grows old.
            let _ = self.board.edit(&project, &status, Edit::DeleteComment(id)).await;
        }
        Ok(())
    }

    /// Returns whether it did a run.
    async fn turn(&self, shift: &mut Shift) -> Result<bool> {
        // Rarely, since every idle worker does it: enough to notice new cards and dead workers with no cron.
        if shift.swept.is_none_or(|at| at.elapsed() > self.pace.sweep * 5) {
            shift.swept = Some(Instant::now());
            shift.seen.clear();
            self.sweep().await?;
        }
        let lists: Vec<_> = shift.projects.iter().map(|project| (project.id.as_str(), Scope::Active)).collect();
        let cards = self.board.fetch(&lists, &[]).await.lists.into_iter().flatten().flatten();
        let ours =
            |card: Card| planner::assignment(&card).filter(|it| it.slot == self.slot).map(|it| (card.id, it.run));
        let before = std::mem::replace(&mut shift.seen, cards.filter_map(ours).collect());
        if !shift.seen.is_subset(&before) && self.once(None, None).await? {
            return Ok(true);
        }
        if shift.shown.is_none_or(|at| at.elapsed() > self.pace.heartbeat) {
            shift.shown = Some(Instant::now());
            self.show_idle(shift).await?;
        }
        Ok(false)
    }

    /// Keeps one heartbeat for the slot among the newest comments of each Status card.
    async fn show_idle(&self, shift: &mut Shift) -> Result<()> {
        shift.projects = self.board.projects().await?.projects;
        let slot = TagKind::Slot.with(self.slot);
        for (project, status) in shift.projects.iter().filter_map(|project| Some((&project.id, project.status()?))) {
            let body = tag::comment([TagKind::Heartbeat.with(time::print(self.now())), slot.clone()], "");
            let mut newest = status.comments().iter().rev().take(20);
            let mut id = newest.find(|comment| comment.own && comment.tags().contains(&slot)).map(|own| own.id.clone());
            if let Some(id) = id.clone() {
                self.board.edit(project, status, Edit::EditComment { id, body }).await?;
            } else {
                if let Some((_, buried)) = shift.signs.remove(project) {
                    let _ = self.board.edit(project, status, Edit::DeleteComment(buried)).await;
                }
                id = self.board.edit(project, status, Edit::Comment(body)).await?.comment.map(|posted| posted.id);
            }
            shift.signs.extend(id.map(|id| (project.clone(), (status.clone(), id))));
        }
        Ok(())
    }
}
