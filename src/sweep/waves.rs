//! Carrying out the planner's waves: read what it asks for, read again what is about to be written, and write.

use std::collections::{BTreeMap, BTreeSet};

use super::lock::Deadline;
use super::{files, load, now};
use crate::board::Board;
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Back, Card, Change, Comment, Edit, Place, Snapshot, Touches, Want, Write, Written};
use crate::planner::{self, View};

/// Cards in one wave on a hosted board, so that each is written soon after it was read.
const HOSTED_WAVE: usize = 20;

pub struct Waves<'a> {
    config: &'a Config,
    board: &'a dyn Board,
    pub snapshot: Snapshot,
    /// When writing must stop. With none, this is a dry run, and changes are made only to the snapshot.
    deadline: Option<Deadline>,
    /// In a dry run: the changed cards as the board has them.
    pub before: BTreeMap<Place, Card>,
    pub errors: Vec<String>,
    /// Cards read since the last write.
    fresh: BTreeSet<Place>,
    /// Our comments that no read has shown yet.
    unseen: BTreeMap<Place, Vec<Comment>>,
    touches: Touches,
    /// Projects whose facts would tell of a comment that was not posted.
    unsaved: BTreeSet<usize>,
}

impl<'a> Waves<'a> {
    pub fn new(config: &'a Config, board: &'a dyn Board, snapshot: Snapshot, deadline: Option<Deadline>) -> Self {
        let (before, errors, fresh, unseen, touches, unsaved) = Default::default();
        Self { config, board, snapshot, deadline, before, errors, fresh, unseen, touches, unsaved }
    }

    /// Goes on until the planner has nothing left. Fails only when further calls are pointless.
    pub async fn settle(&mut self) -> Result<View> {
        loop {
            let mut plan = planner::plan(&self.snapshot, self.config, now(self.board));
            if let Some(view) = plan.view {
                return Ok(view);
            } else if !plan.recount.is_empty() {
                load::list_done(self.board, &mut self.snapshot, &plan.recount).await;
                self.fresh.clear();
                continue;
            }
            let must_ask_again = !plan.wants.is_empty();
            if self.deadline.is_some() {
                plan.changes.truncate(if self.snapshot.hosted { HOSTED_WAVE } else { usize::MAX });
                let wanted: BTreeSet<Place> = plan.wants.iter().map(|&(place, _)| place).collect();
                let stale =
                    |place: &Place| place.card.is_some() && !self.fresh.contains(place) && !wanted.contains(place);
                plan.wants.extend(
                    plan.changes.iter().map(|change| change.place).filter(stale).map(|place| (place, Back::Newest)),
                );
            }
            if self.read(&plan.wants).await? || must_ask_again {
                continue;
            }
            match self.deadline {
                Some(deadline) => {
                    for (project, patterns) in plan.learnings {
                        let project = self.config.project(&self.snapshot.projects[project].project.name);
                        let learnt = files::learn(&project, &patterns, self.config.limits.learnings_lines);
                        self.errors.extend(learnt.err().map(|error| error.with_hint()));
                    }
                    self.write(plan.changes, deadline).await?;
                }
                None => plan.changes.into_iter().for_each(|change| self.pretend(change)),
            }
        }
    }

    fn pretend(&mut self, change: Change) {
        self.before.entry(change.place).or_insert_with(|| self.snapshot.card(change.place).clone());
        self.touches.count(&mut self.snapshot, change.place);
        self.snapshot.apply(change, now(self.board));
    }

    /// Returns whether anything that the planner sees is different.
    async fn read(&mut self, wants: &[(Place, Back)]) -> Result<bool> {
        let want = |&(place, back): &(Place, Back)| Want {
            project: self.snapshot.projects[place.project].project.id.clone(),
            card: self.snapshot.card(place).id.clone(),
            back,
        };
        let reads: Vec<Want> = wants.iter().map(want).collect();
        let reads = if reads.is_empty() { Vec::new() } else { self.board.fetch(&[], &reads).await.reads };
        let mut differs = false;
        for (&(place, _), read) in wants.iter().zip(reads) {
            differs |= match read {
                Ok(card) => self.take_in(place, card),
                Err(error) if error.kind == ErrorKind::Limited => return Err(error),
                Err(error) => {
                    self.snapshot.give_up(place, &error.with_hint());
                    true
                }
            };
            self.fresh.insert(place);
            self.touches.count(&mut self.snapshot, place);
        }
        // So many reads take long enough for the first to grow old.
        if self.snapshot.hosted && wants.len() > 3 * HOSTED_WAVE {
            self.fresh.clear();
        }
        Ok(differs)
    }

    fn take_in(&mut self, place: Place, card: Option<Card>) -> bool {
        let old = self.snapshot.card_mut(place);
        let mut card = card.unwrap_or_else(|| load::gone(old));
        card.continue_from(old);
        let unseen = self.unseen.entry(place).or_default();
        unseen.retain(|ours| card.comments().iter().all(|comment| comment.id != ours.id));
        let without_id = unseen.iter().map(|ours| Comment { id: String::new(), ..ours.clone() });
        card.thread.iter_mut().zip([without_id]).for_each(|(thread, ours)| thread.comments.extend(ours));
        if let Some(real) = self.before.get_mut(&place) {
            // A dry run has changed this card, and keeps its changes.
            let pretended = old.comments().iter().filter(|comment| comment.id.is_empty() && comment.typed.is_none());
            let mut thread = card.thread.clone().unwrap_or_default();
            thread.comments.extend(pretended.cloned());
            (old.thread, real.thread) = (Some(thread), card.thread);
            return true;
        }
        let differs = !card.plans_like(old);
        *old = card;
        differs
    }

    pub fn write_of(&self, change: &Change) -> Write<'_> {
        self.writes_of(change).swap_remove(0)
    }

    fn writes_of(&self, change: &Change) -> Vec<Write<'_>> {
        let (project, card) =
            (&self.snapshot.projects[change.place.project].project.id, self.snapshot.card(change.place));
        change.edits.iter().map(|edit| Write { project, card, edit: edit.clone() }).collect()
    }

    async fn write(&mut self, changes: Vec<Change>, deadline: Deadline) -> Result<()> {
        let writes: Vec<Write> = changes.iter().flat_map(|change| self.writes_of(change)).collect();
        let mut results = self.board.write(&writes, Some(deadline.by_this_machine(self.board))).await.into_iter();
        self.fresh.clear();
        let (mut limit, mut failed, mut again) = (None, Vec::new(), BTreeSet::new());
        for Change { place, edits, actions } in changes {
            let (mut failure, mut begun) = (None, false);
            for (edit, result) in edits.iter().zip(results.by_ref()) {
                match result {
                    Ok(written) => {
                        begun |= matches!(edit, Edit::Header(_));
                        self.snapshot.edit(place, edit, now(self.board));
                        self.unseen
                            .entry(place)
                            .or_default()
                            .extend(written.comment.filter(|_| matches!(edit, Edit::Comment(_))));
                    }
                    Err(error) => failure = failure.or(Some(error)),
                }
            }
            self.touches.count(&mut self.snapshot, place);
            match failure {
                None => self.snapshot.actions.extend(actions),
                Some(error) if error.kind == ErrorKind::Limited => {
                    // The header commits a change, and the next sweep only finishes it.
                    self.snapshot.actions.extend(actions.into_iter().filter(|_| begun));
                    limit = Some(error);
                }
                Some(error) if place.card.is_none() => {
                    self.errors.push(format!("cannot comment on the Status card: {}", error.with_hint()));
                    self.unsaved.insert(place.project);
                    self.snapshot.apply(Change { place, edits, actions: Vec::new() }, now(self.board));
                    continue;
                }
                Some(error) => failed.push((place, error)),
            }
            // Facts are stored with a bookmark, which can pass only comments that a read has shown.
            again.extend(place.card.is_none().then_some(place).filter(|_| !self.unsaved.contains(&place.project)));
        }
        if let Some(error) = limit {
            return Err(error);
        }
        // A write that failed may have been made all the same, and may have taken a slot.
        again.extend(failed.iter().map(|&(place, _)| place));
        self.read(&again.into_iter().map(|place| (place, Back::Newest)).collect::<Vec<_>>()).await?;
        for (place, error) in failed.into_iter().filter(|(_, error)| error.kind != ErrorKind::Stale) {
            if self.snapshot.card(place).fault.is_some() {
                let card = self.snapshot.card(place).label();
                self.snapshot.projects[place.project].project.fault =
                    Some(format!("{card} can't be written or read: {}", error.with_hint()));
            }
            self.snapshot.give_up(place, &error.with_hint());
        }
        Ok(())
    }

    /// Posts a status update for each project whose colour has changed.
    pub async fn post_updates(&mut self, view: &View) {
        let title = format!("SDLC Sweep - {}", now(self.board).date_naive());
        for (loaded, summary) in self.snapshot.projects.iter().zip(&view.projects) {
            let in_time = self.deadline.is_some_and(|deadline| !deadline.has_passed(self.board));
            if in_time && loaded.project.fault.is_none() && loaded.project.colour != Some(summary.colour) {
                let posted =
                    self.board.post_update(&loaded.project.id, summary.colour, &title, &summary.dashboard).await;
                self.errors
                    .extend(posted.err().map(|error| format!("cannot post the status update: {}", error.with_hint())));
            }
        }
    }

    pub fn dashboards(&self, view: &mut View) -> Vec<Change> {
        std::mem::take(&mut view.dashboards)
            .into_iter()
            .filter(|change| !self.unsaved.contains(&change.place.project))
            .collect()
    }

    /// Takes in the results of writing the dashboards.
    pub fn record(&mut self, dashboards: Vec<Change>, written: Vec<Result<Written>>) {
        let mut written = written.into_iter();
        for change in dashboards {
            match written.next().unwrap_or_else(|| Err(Error::failed("the lock's time ran out"))) {
                Ok(_) => self.snapshot.actions.extend(change.actions),
                Err(error) => self.errors.push(format!("cannot write the dashboard: {}", error.with_hint())),
            }
        }
    }
}
