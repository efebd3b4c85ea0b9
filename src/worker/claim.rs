//! A worker's hold on one run: the claim, its heartbeat, and watching the board for reasons to stop.
//!
//! The claim is one comment, which is then edited as the heartbeat. The oldest claim on a run wins.
//!
//! ```text
//! [BUILD:STARTED] [RUN:2] [WORKER:laptop-4711-9c2e] [HEARTBEAT 2027-01-02T10:00:00Z] [COST:~$0.18]
//! ```

use std::cell::{Cell, OnceCell, RefCell};
use std::time::Duration;

use rustc_hash::FxHashSet;

use super::home::CardName;
use super::meter::Meter;
use super::{What, Worker, stopped};
use crate::agent::Cancel;
use crate::agent::process::Clock;
use crate::error::{Error, Result};
use crate::model::{Back, Card, Comment, Edit, Want};
use crate::planner::{self, Assignment, Run};
use crate::protocol::{Money, Stage, Tag, TagKind, Time, tag, time};

/// How often to read the thread back before giving up on a claim that doesn't show.
const READ_BACKS: u32 = 6;
/// How many sweeps in a row may fail to decide on a stopping tag before the worker stops by itself.
const MOST_UNDECIDED: u32 = 2;

/// Why a run ends with no verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// The card was held, dragged, stopped or given to another slot.
    Withdrawn,
    /// An older claim came to light.
    Outbid,
    CutOff,
    /// It has lasted for `limits.max_run_time`. A sweep would end it too, but none may come.
    Overdue,
    /// A stopping tag is waiting, and no sweep could be made to decide on it.
    Asked,
    /// This process was told to end.
    Shutdown,
}

pub struct Claim<'a> {
    pub worker: &'a Worker,
    pub run: &'a Run,
    pub meter: Meter,
    /// Cancelled when the run must end.
    pub stop: Cancel,
    why: OnceCell<Stop>,
    /// Cancelled when the stage must start again, with a person's new instruction.
    attempt: RefCell<Cancel>,
    status: Option<Card>,
    card: RefCell<Card>,
    /// When the last heartbeat was written, and whether it showed a stall.
    beat: Cell<(Time, bool)>,
    /// Time awake since then.
    silence: Cell<Duration>,
    /// Ids of the instructions that the stage knows, and of each `[SYSTEM:STOP]` that a sweep has seen.
    heeded: RefCell<FxHashSet<String>>,
    undecided: Cell<u32>,
}

impl<'a> Claim<'a> {
    /// `None` if the run is no longer there to take, or if another worker was first.
    pub async fn take(worker: &'a Worker, run: &'a Run) -> Result<Option<Self>> {
        let card = worker.board.read(&run.project, &run.card, Back::Whole).await?;
        let Some(card) = card.filter(|card| holds(card, run) && claims(card, run).next().is_none()) else {
            return Ok(None);
        };
        let claim = Self {
            worker,
            run,
            meter: Meter::new(worker.config.project(&run.project_name).profile.estimate(run.stage)),
            stop: worker.shutdown.child_token(),
            why: OnceCell::new(),
            attempt: RefCell::default(),
            status: worker.status_of(&run.project).await?,
            card: RefCell::new(card),
            beat: Cell::new((worker.now(), false)),
            silence: Cell::default(),
            heeded: RefCell::default(),
            undecided: Cell::default(),
        };
        Ok(claim.contest().await?.then_some(claim))
    }

    /// Posts the claim and reads it back. Once it shows, so does any older one.
    async fn contest(&self) -> Result<bool> {
        // A write that reports failure may have been made all the same.
        let written = self.edit(Edit::Comment(self.heartbeat())).await;
        for attempt in 0..READ_BACKS {
            tokio::time::sleep(self.worker.pace.lag * (1 << attempt)).await;
            let Ok((card, _)) = self.read().await else { continue };
            let Some(card) = card.filter(|card| holds(card, self.run)) else { return Ok(false) };
            let Some(own) = self.own(&card) else { continue };
            if !self.is_outbid(&card) {
                return Ok(true);
            }
            return self.edit(Edit::DeleteComment(own.id.clone())).await.map(|()| false);
        }
        written.and(Err(Error::failed(format!("the claim on {} does not show on the board", self.run.code))))
    }

    pub fn name(&self) -> CardName {
        CardName::new(&self.run.project_name, self.run.code)
    }

    pub fn title(&self) -> String {
        self.card.borrow().name().to_owned()
    }

    pub fn why_stopped(&self) -> Option<Stop> {
        self.stop.is_cancelled().then(|| self.why.get().copied().unwrap_or(Stop::Shutdown))
    }

    fn end(&self, why: Stop) {
        self.why.get_or_init(|| why);
        self.stop.cancel();
    }

    /// Starts a try at the stage, which knows the instructions on `card`.
    pub fn begin_attempt(&self, card: &Card) -> Cancel {
        self.heeded.borrow_mut().extend(with_tag(card, TagKind::Steer).map(|comment| comment.id.clone()));
        self.attempt.replace(self.stop.child_token());
        self.attempt.borrow().clone()
    }

    pub fn status(&self) -> Option<&Card> {
        self.status.as_ref()
    }

    fn own<'c>(&self, card: &'c Card) -> Option<&'c Comment> {
        let mine = TagKind::Worker.with(&self.worker.id);
        claims(card, self.run).find(|claim| claim.tags().contains(&mine))
    }

    fn is_outbid(&self, card: &Card) -> bool {
        claims(card, self.run).next().map(|oldest| &oldest.id) != self.own(card).map(|own| &own.id)
    }

    fn heartbeat(&self) -> String {
        let cost = if self.run.stage < Stage::Test { self.meter.running() } else { Some(Money::ZERO) };
        let tags = [
            TagKind::started(self.run.stage).map(TagKind::tag),
            Some(TagKind::Run.with(self.run.run)),
            Some(TagKind::Worker.with(&self.worker.id)),
            Some(TagKind::Heartbeat.with(time::print(self.worker.now()))),
            cost.map(|cost| TagKind::Cost.with(cost)),
            self.meter.stalled().then(|| TagKind::Stalled.tag()),
        ];
        tag::comment(tags.into_iter().flatten(), "")
    }

    async fn edit(&self, edit: Edit) -> Result<()> {
        let card = self.card.borrow().clone();
        self.worker.board.edit(&self.run.project, &card, edit).await.map(drop)
    }

    /// The card, back to the start of the run, and the Status card.
    async fn read(&self) -> Result<(Option<Card>, Option<Card>)> {
        let back = self.card.borrow().header().and_then(|header| header.since).map_or(Back::Newest, Back::To);
        let want = |card: &str, back| Want { project: self.run.project.clone(), card: card.to_owned(), back };
        let status = self.status.iter().map(|status| want(&status.id, Back::Newest));
        let wants: Vec<Want> = [want(&self.run.card, back)].into_iter().chain(status).collect();
        let mut reads = self.worker.board.fetch(&[], &wants).await.reads.into_iter();
        let card = reads.next().transpose()?.flatten();
        if let Some(card) = &card {
            // A file that is being saved, or that a person broke, says nothing about the run.
            card.fault.as_ref().map_or(Ok(()), |fault| Err(Error::failed(fault)))?;
            if holds(card, self.run) {
                self.card.replace(card.clone());
            }
        }
        Ok((card, reads.next().and_then(Result::ok).flatten()))
    }

    /// Reads the board, and acts on what it shows.
    pub async fn look(&self) -> Result<()> {
        let (card, status) = self.read().await?;
        let Some(card) = card.filter(|card| holds(card, self.run)) else {
            self.end(Stop::Withdrawn);
            return Ok(());
        };
        if self.is_outbid(&card) {
            self.end(Stop::Outbid);
            return Ok(());
        }
        self.keep_alive(&card).await?;
        let is_new = |comment: &&Comment| !self.heeded.borrow().contains(&comment.id);
        if self.run.stage < Stage::Test && with_tag(&card, TagKind::Steer).any(|steer| is_new(&steer)) {
            self.attempt.borrow().cancel();
        }
        let stop = status.as_ref().and_then(system_stop).filter(is_new).map(|stop| stop.id.clone());
        if stop.is_none() && !planner::awaits_sweep(&card) {
            self.undecided.set(0);
        } else if self.undecided.replace(self.undecided.get() + 1) >= MOST_UNDECIDED {
            self.end(Stop::Asked);
        } else {
            if self.worker.sweep_soon().await {
                self.heeded.borrow_mut().extend(stop);
            }
            return Box::pin(self.look()).await;
        }
        Ok(())
    }

    /// For the moment before something that can't be taken back.
    pub async fn confirm(&self) -> Result<()> {
        self.look().await?;
        if self.stop.is_cancelled() { Err(stopped()) } else { Ok(()) }
    }

    /// Goes by the board's clock, so that a laptop that wakes shows life at once.
    async fn keep_alive(&self, card: &Card) -> Result<()> {
        let ((last, shown), now, stalled) = (self.beat.get(), self.worker.now(), self.meter.stalled());
        if shown == stalled && (now - last).to_std().is_ok_and(|age| age < self.worker.pace.heartbeat) {
            return Ok(());
        }
        let body = self.heartbeat();
        self.edit(match self.own(card) {
            Some(own) => Edit::EditComment { id: own.id.clone(), body },
            None => Edit::Comment(body),
        })
        .await?;
        self.beat.set((now, stalled));
        self.silence.set(Duration::ZERO);
        self.worker.show_awake();
        if stalled && !shown {
            self.worker.tell(self.run, What::Stalled);
        }
        Ok(())
    }

    /// Keeps looking until `done`, and ends the run if it lasts too long or no heartbeat gets through.
    pub async fn watch(&self, done: &Cancel) {
        let looking = async {
            while done.run_until_cancelled(tokio::time::sleep(self.worker.pace.look)).await.is_some() {
                // A failure shows as silence.
                let _ = self.look().await;
            }
        };
        let limits = &self.worker.config.limits;
        let expiry = async {
            let (mut clock, mut before) = (Clock::start(), Duration::ZERO);
            while self.silence.get() < limits.heartbeat_timeout.duration() {
                let now = clock.tick().await;
                if now > limits.max_run_time.duration() {
                    return Stop::Overdue;
                }
                self.silence.set(self.silence.get() + now - std::mem::replace(&mut before, now));
            }
            Stop::CutOff
        };
        tokio::select! {
            () = looking => {}
            why = expiry => self.end(why),
        }
    }

    /// Posts on the card exactly once, trying for as long as the run could still be ours.
    pub async fn post(&self, body: &str) -> Result<()> {
        let (patience, mut pause) = (self.worker.config.limits.heartbeat_timeout.duration(), self.worker.pace.retry);
        let mut written = self.edit(Edit::Comment(body.to_owned())).await;
        while written.is_err() && pause < patience && !self.worker.shutdown.is_cancelled() {
            tokio::time::sleep(pause).await;
            pause *= 2;
            let shows = |card: &Card| card.comments().iter().any(|comment| comment.body.trim() == body.trim());
            written = match self.read().await {
                Ok((Some(card), _)) if !shows(&card) => self.edit(Edit::Comment(body.to_owned())).await,
                read => read.map(drop),
            };
        }
        written
    }
}

pub fn holds(card: &Card, run: &Run) -> bool {
    planner::assignment(card) == Some(Assignment { slot: run.slot, stage: run.stage, run: run.run })
}

/// Oldest first.
fn claims<'c>(card: &'c Card, run: &Run) -> impl Iterator<Item = &'c Comment> {
    let number = TagKind::Run.with(run.run);
    let is_claim = move |tags: Vec<Tag>| tags.contains(&number) && tags.iter().any(|tag| tag.kind.is_started());
    card.comments().iter().filter(move |comment| is_claim(comment.tags()))
}

fn with_tag(card: &Card, kind: TagKind) -> impl Iterator<Item = &Comment> {
    card.comments().iter().filter(move |comment| comment.tags().iter().any(|tag| tag.kind == kind))
}

/// A `[SYSTEM:STOP]` that nobody has taken back.
fn system_stop(status: &Card) -> Option<&Comment> {
    let newest = status.comments().iter().rev().find_map(|comment| {
        let orders = [TagKind::SystemStop, TagKind::SystemResume];
        Some((comment, comment.tags().into_iter().rfind(|tag| orders.contains(&tag.kind))?.kind))
    });
    newest.filter(|(_, kind)| *kind == TagKind::SystemStop).map(|(comment, _)| comment)
}
