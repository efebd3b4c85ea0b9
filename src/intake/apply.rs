//! Putting a plan on the board. It may die after any write: applying again finishes the job, and doubles nothing.

use rustc_hash::{FxHashMap, FxHashSet};

use super::difference::{Action, Step, is_marked};
use super::findings::Findings;
use super::plan::Plan;
use super::site::{Review, Site};
use super::status::Status;
use crate::board::Board;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Back, Card, Edit, Loaded, Project};
use crate::protocol::{Cause, Code, Header, Kind, Stage, TagKind, tag};
use crate::steer::{self, Adder, Draft, Found};
use crate::sweep::{self, Exclusive};

const ATTEMPTS: usize = 5;

/// What applying tells its caller as it goes.
pub enum Progress<'a> {
    /// Once, before anything is made.
    Reviewed(&'a Review),
    Made(&'a Step),
}

/// Reviews the plan against the board and, if it is sound, applies it. `findings` are those from reading it.
///
/// Both happen under the sweep's lock, so no other machine can make the same cards. A plan that outlasts the lock takes
/// it again, and goes on from what the board then shows.
pub async fn apply(site: &Site<'_>, plan: &Plan, findings: Findings, mut tell: impl FnMut(Progress)) -> Result<Review> {
    let (board, project) = site.board.ok_or_else(|| Error::failed("there is no board to apply the plan to"))?;
    // Even taking the lock writes on the board.
    if !findings.is_sound() || !site.may_be_sound(plan).await {
        let review = site.among(&site.list().await?).review(plan, findings).await;
        tell(Progress::Reviewed(&review));
        return Ok(review);
    }
    let mut work = Work { site, plan, hands: Hands { board, project }, findings, first: None, made: Vec::new(), tell };
    let patience = site.config.limits.lock_timeout.duration() * 2;
    // A claim that is left open would keep other machines from sweeping until it expires.
    let mut signal = std::pin::pin!(sweep::interrupted());
    let interrupted = || again(Error::failed("applying was interrupted"));
    loop {
        let (lock, projects) = tokio::select! {
            taken = Exclusive::take(site.config, board, patience) => taken?,
            _ = &mut signal, if board.is_hosted() => return Err(interrupted()),
        };
        let outcome = tokio::select! {
            outcome = work.turn(&lock, &projects) => outcome,
            _ = &mut signal, if board.is_hosted() => Err(interrupted()),
        };
        lock.release().await;
        if let Some(review) = outcome? {
            return Ok(review);
        }
    }
}

struct Work<'a, F> {
    site: &'a Site<'a>,
    plan: &'a Plan,
    hands: Hands<'a>,
    findings: Findings,
    /// What the first review found.
    first: Option<Findings>,
    made: Vec<Step>,
    tell: F,
}

impl<F: FnMut(Progress)> Work<'_, F> {
    /// `None` if the lock ran out with steps left.
    async fn turn(&mut self, lock: &Exclusive<'_>, projects: &[Loaded]) -> Result<Option<Review>> {
        let Hands { board, project } = self.hands;
        let status = Status { board, project: &project.id, id: &claimed(projects, project)?.status.id };
        let mut adder = Adder::begin(board, self.site.config, project).await?;
        let review = self.site.among(adder.cards()).review(self.plan, self.findings.clone()).await;
        if self.first.is_none() {
            (self.tell)(Progress::Reviewed(&review));
            if !review.findings.is_sound() {
                return Ok(Some(review));
            }
        } else if let Some(fault) = review.findings.faults.first() {
            return Err(Error::new(ErrorKind::Stuck, format!("the board changed while the plan was applied: {fault}")));
        }
        self.first.get_or_insert(review.findings);
        tell_status(self.site, &status, self.plan, &review.steps).await.map_err(again)?;
        let is_whole = self.make(lock, &mut adder, review.steps).await.map_err(again)?;
        let findings = self.first.clone().filter(|_| is_whole);
        Ok(findings.map(|findings| Review { findings, steps: std::mem::take(&mut self.made) }))
    }

    /// Cards are written in dependency order, so none can start before all that it waits for exist. Returns whether
    /// all were.
    async fn make(&mut self, lock: &Exclusive<'_>, adder: &mut Adder<'_>, steps: Vec<Step>) -> Result<bool> {
        let (plan, mut codes) = (self.plan, FxHashMap::<&str, Code>::default());
        let earlier: FxHashSet<Code> = self.made.iter().filter_map(|step| step.code).collect();
        for mut step in steps {
            let code = step.code.map_or_else(|| adder.reserve(), Ok)?;
            let planned = step.planned.map(|at| &plan.cards[at]);
            codes.extend(planned.map(|card| (card.id.as_str(), code)));
            if step.code.is_some() && earlier.contains(&code) {
                continue;
            } else if lock.has_expired() && self.made.len() == earlier.len() {
                let cause = "the lock ran out before a card could be made, so limits.lock_timeout may be too short";
                return Err(Error::failed(cause));
            } else if lock.has_expired() {
                return Ok(false);
            }
            let draft = planned.filter(|_| step.action != Action::Exists).map(|card| {
                let needed =
                    card.depends_on.iter().filter_map(|id| codes.get(id.as_str()).copied().or(id.parse().ok()));
                card.draft(&plan.name, code, needed.collect())
            });
            match (step.existing.map(|at| &adder.cards()[at]), &draft, step.action) {
                (None, Some(draft), _) => drop(adder.add(draft).await?),
                (Some(card), Some(draft), _) => self.hands.update(card, draft).await?,
                (Some(card), _, Action::Keep) => self.hands.unmark(card, "").await?,
                (Some(card), _, Action::Cancel) => self.hands.cancel(card).await?,
                (Some(card), ..) => self.hands.finish(card).await?,
                (None, None, _) => {}
            }
            step.code = Some(code);
            (self.tell)(Progress::Made(&step));
            self.made.push(step);
        }
        Ok(true)
    }
}

fn again(error: Error) -> Error {
    Error::new(error.kind, error.with_hint()).hint("Apply the plan again to finish. No card is made twice.")
}

/// The project, if the lock covers it.
fn claimed<'a>(projects: &'a [Loaded], project: &Project) -> Result<&'a Loaded> {
    let missing = || Error::failed(format!("{} is not set up", project.name)).hint("Run `sweepboard init`.");
    let loaded = projects.iter().find(|loaded| loaded.project.id == project.id).ok_or_else(missing)?;
    loaded.project.fault.as_ref().map_or(Ok(loaded), |fault| Err(Error::failed(fault)))
}

/// This comes first, so that no sweep marks the new cards or gives them too many slots.
async fn tell_status(site: &Site<'_>, status: &Status<'_>, plan: &Plan, steps: &[Step]) -> Result<()> {
    let has = |action| steps.iter().any(|step| step.action == action);
    if let Some(spec) = &site.spec {
        let revises = has(Action::Update) || has(Action::Keep) || has(Action::Cancel);
        status.store(spec, revises || site.is_from_spec(plan)).await?;
    }
    // Once a card of the plan exists, the share is people's to change.
    if (plan.slots.is_some() || plan.reserve_slot) && !has(Action::Exists) {
        status.share(plan.slots.unwrap_or(site.config.slots.len()), plan.reserve_slot).await?;
    }
    Ok(())
}

/// `line` without the tags whose keys, in upper case, are `unwanted`.
pub(super) fn without_tags(line: &str, unwanted: impl Fn(&str) -> bool) -> String {
    let is_unwanted = |piece: &&str| {
        let inner = piece.trim().strip_prefix('[').unwrap_or_default();
        unwanted(&inner.split([':', ']']).next().unwrap_or_default().trim().to_ascii_uppercase())
    };
    line.split_inclusive(']').filter(|piece| !is_unwanted(piece)).collect::<String>().trim().to_owned()
}

#[derive(Clone, Copy)]
struct Hands<'a> {
    board: &'a dyn Board,
    project: &'a Project,
}

impl Hands<'_> {
    /// The card as it is now, unless a person has finished, unmarked or removed it since.
    async fn still_marked(&self, card: &Card, back: Back) -> Result<Option<Card>> {
        Ok(self.board.read(&self.project.id, &card.id, back).await?.filter(is_marked))
    }

    /// A card whose making was cut short is in no column.
    async fn finish(&self, card: &Card) -> Result<()> {
        if card.column == Stage::Aside && card.column_name.is_none() {
            self.board.edit(&self.project.id, card, Edit::Move(Stage::Backlog)).await?;
        }
        Ok(())
    }

    /// The mark goes last: while it stays, the card gets no slot, and the next attempt starts over.
    async fn update(&self, card: &Card, draft: &Draft) -> Result<()> {
        let Some(card) = self.still_marked(card, Back::Nothing).await? else { return Ok(()) };
        let body = Header::patch(&draft.description(), "");
        let differs = !body.split_whitespace().eq(card.body().split_whitespace());
        let was_reached = card.header().is_some_and(|header| {
            header.kind() != Kind::Code && header.parked.as_ref().is_some_and(|parked| parked.cause != Cause::Hold)
        });
        let found = Found { project: self.project.clone(), card };
        // Work on the old text must not land as it is, and only in Backlog does a card wait for new dependencies.
        if differs && (found.card.column.is_active() || was_reached) {
            steer::move_to(self.board, &found, Stage::Backlog).await?;
        }
        steer::rewrite(self.board, &found, Some(&draft.title), differs.then_some(&body)).await?;
        self.unmark(&found.card, &draft.header.rest).await
    }

    /// `tags` replace those of the same keys. The rest of the header stays.
    async fn unmark(&self, card: &Card, tags: &str) -> Result<()> {
        let mut attempt = 0;
        while let Some(card) = self.still_marked(card, Back::Nothing).await? {
            let header = card.header().cloned().unwrap_or_default();
            let is_replaced = |key: &str| tags.contains(&format!("[{key}:")) || (key == "KIND" && !tags.is_empty());
            let rest = format!("{tags} {}", without_tags(&header.rest, is_replaced)).trim().to_owned();
            let line = Header { revalidate: false, rest, ..header }.to_string();
            attempt += 1;
            match self.board.edit(&self.project.id, &card, Edit::Header(line)).await {
                Err(error) if error.kind == ErrorKind::Stale && attempt < ATTEMPTS => {}
                written => return written.map(drop),
            }
        }
        Ok(())
    }

    async fn cancel(&self, card: &Card) -> Result<()> {
        let Some(card) = self.still_marked(card, Back::Newest).await? else { return Ok(()) };
        let comment = tag::comment([TagKind::Cancel.tag()], "The plan for the changed spec has no use for this card.");
        if card.comments().last().is_none_or(|last| last.body.trim() != comment) {
            self.board.edit(&self.project.id, &card, Edit::Comment(comment)).await?;
        }
        Ok(())
    }
}
