//! Looking before writing: when a write's outcome is unknown, and when the read that it rests on has grown old.

use std::borrow::Cow;
use std::time::Instant;

use chrono::TimeDelta;

use super::api::TRIES;
use super::write::{Job, State};
use super::{GitHub, MAX_BODY, MAX_TITLE, fit, same_text};
use crate::board::hosted::{stale, unsure};
use crate::board::http::locked;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Back, Card, Completion, Edit, Want, Written};
use crate::protocol::Time;

/// How often a comment is looked for, with longer waits between, where it may only be slow to show.
const LOOKS: u32 = 3;

/// Fresh reads of some jobs' cards, by item id.
struct Fresh(Vec<(String, Result<Option<Card>>)>);

impl Fresh {
    fn of(&self, job: &Job) -> Option<&Result<Option<Card>>> {
        self.0.iter().find(|(id, _)| *id == job.card.id).map(|(_, read)| read)
    }

    fn card(&self, job: &Job) -> Option<&Card> {
        self.of(job)?.as_ref().ok()?.as_ref()
    }

    /// Fails if no card could be read, since the writes that are left would fare no better.
    fn reached(self) -> Result<()> {
        self.0.into_iter().map(|(_, read)| read.map(drop)).reduce(Result::or).unwrap_or(Ok(()))
    }
}

impl Job<'_> {
    fn doubt(&self) -> Option<&Error> {
        if let State::Doubtful(error) = &self.state { Some(error) } else { None }
    }

    fn was_made_on(&self, card: &Card) -> bool {
        matches!(self.state, State::Ended(Ok(_))) && self.card.key() == card.key()
    }

    /// A comment that may have been posted, as one that a rate limit refused was not.
    fn is_lost_comment(&self) -> bool {
        matches!(self.edit, Edit::Comment(_)) && self.doubt().is_some_and(|error| error.kind != ErrorKind::Limited)
    }
}

impl GitHub {
    /// A time by the board's clock that is surely before `moment`. Its times drop fractions of a second.
    pub(super) fn before(&self, moment: Instant) -> Option<Time> {
        Some(self.api.http.clock.now()? - moment.elapsed() - TimeDelta::seconds(2))
    }

    /// Reads the cards of the jobs that are `old` again.
    pub(super) async fn refresh(&self, jobs: &mut [Job<'_>], most: usize, old: impl Fn(&Job) -> bool) -> Result<()> {
        let due = jobs.iter().filter(|job| matches!(job.state, State::Due)).take(most);
        let wants = wants(due.filter(|job| old(job)), Back::Nothing);
        let fresh = self.reread(wants).await;
        renew(jobs, &fresh);
        fresh.reached()
    }

    /// Leaves no job doubtful: each has ended, or is due again on a fresh read. A 5xx can follow writes that were made.
    pub(super) async fn settle(&self, jobs: &mut [Job<'_>], sent: Instant) -> Result<()> {
        let doubtful: Vec<usize> = (0..jobs.len()).filter(|&at| jobs[at].doubt().is_some()).collect();
        let Some(tries) = doubtful.iter().map(|&at| jobs[at].tries).max() else { return Ok(()) };
        // Those that a later write to the same card has overtaken can't be repeated in order.
        let overtaken = |&at: &usize| jobs[at + 1..].iter().any(|later| later.was_made_on(&jobs[at].card));
        let overtaken: Vec<usize> = doubtful.iter().copied().filter(overtaken).collect();
        let mut looks = 0;
        let fresh = loop {
            self.api.http.back_off(looks.max(tries - 1), None).await?;
            let back = self.before(sent).map_or(Back::Newest, Back::To);
            let fresh = self.reread(wants(doubtful.iter().map(|&at| &jobs[at]), back)).await;
            for job in jobs.iter_mut().filter(|job| job.doubt().is_some()) {
                if let Some(written) = fresh.card(job).and_then(|card| self.shown(job, card, sent)) {
                    job.state = State::Ended(Ok(written));
                }
            }
            looks += 1;
            let may_lag =
                |job: &Job| job.is_lost_comment() && fresh.card(job).is_some_and(|card| self.touched(card, sent));
            if looks == LOOKS || !jobs.iter().any(may_lag) {
                break fresh;
            }
        };
        for at in doubtful {
            let (job, overtaken) = (&jobs[at], overtaken.contains(&at));
            let Some(error) = job.doubt() else { continue };
            let replaced =
                jobs[at + 1..].iter().any(|later| later.was_made_on(&job.card) && replaces(later.edit, job.edit));
            jobs[at].state = match fresh.of(job) {
                _ if replaced && !overtaken => State::Ended(Ok(Written::default())),
                Some(Err(cause)) => State::Ended(Err(unsure(error, cause.kind))),
                Some(Ok(Some(card))) if self.hides_comment(jobs, job, card, sent) => {
                    State::Ended(Err(unsure(error, error.kind)))
                }
                _ if overtaken || job.tries >= TRIES => State::Ended(Err(error.clone())),
                _ => State::Due,
            };
        }
        renew(jobs, &fresh);
        fresh.reached()
    }

    async fn reread(&self, wants: Vec<Want>) -> Fresh {
        let cards = self.read_all(&wants).await;
        Fresh(wants.into_iter().map(|want| want.card).zip(cards).collect())
    }

    fn touched(&self, card: &Card, sent: Instant) -> bool {
        self.before(sent).is_none_or(|time| card.modified >= time)
    }

    /// The issue was touched, and nothing that can be seen explains it. So the comment may be there, and slow to show.
    fn hides_comment(&self, jobs: &[Job], job: &Job, fresh: &Card, sent: Instant) -> bool {
        let old = &*job.card;
        job.is_lost_comment()
            && self.touched(fresh, sent)
            && fresh.modified > old.modified
            && !jobs.iter().any(|other| other.was_made_on(old))
            && fresh.comments().iter().all(|comment| comment.edited.unwrap_or(comment.created) < fresh.modified)
            && (&fresh.text, fresh.column, fresh.completion) == (&old.text, old.column, old.completion)
    }

    /// What was written, if `fresh` shows the job's edit. A deletion does no harm twice, so it is not looked for.
    fn shown(&self, job: &Job, fresh: &Card, sent: Instant) -> Option<Written> {
        let saying = |body: &str| {
            let body = fit(body, MAX_BODY).into_owned();
            fresh.comments().iter().filter(move |each| same_text(&each.body, &body))
        };
        let shows = match job.edit {
            Edit::Header(line) => fresh.header_line() == Some(line.trim()),
            Edit::Title(title) => same_text(fresh.title(), &fit(title, MAX_TITLE)),
            Edit::Describe(description) => same_text(fresh.description(), description),
            Edit::Move(stage) => fresh.column == *stage,
            Edit::Complete(completion) => fresh.completion == Some(*completion),
            Edit::DeleteComment(_) => false,
            Edit::EditComment { id, body } => {
                return Some(Written { comment: Some(saying(body).find(|each| each.id == *id)?.clone()) });
            }
            Edit::Comment(body) => {
                let read_before = |id: &String| job.card.comments().iter().any(|each| each.id == *id);
                let known = |id: &String| read_before(id) || locked(&self.posted).contains(id);
                let since = self.before(sent).unwrap_or(job.card.modified - TimeDelta::seconds(1));
                let comment = saying(body).find(|each| each.own && each.created >= since && !known(&each.id))?;
                self.note_posted(comment);
                return Some(Written { comment: Some(comment.clone()) });
            }
        };
        shows.then(Written::default)
    }
}

fn wants<'a>(jobs: impl Iterator<Item = &'a Job<'a>>, back: Back) -> Vec<Want> {
    let mut wants: Vec<_> =
        jobs.map(|job| Want { project: job.project.to_owned(), card: job.card.id.clone(), back }).collect();
    wants.sort_by(|a, b| a.card.cmp(&b.card));
    wants.dedup();
    wants
}

/// Puts each job that is due on its card's fresh read, unless someone has changed what it would overwrite.
fn renew(jobs: &mut [Job], fresh: &Fresh) {
    for at in 0..jobs.len() {
        let (earlier, [job, ..]) = jobs.split_at_mut(at) else { break };
        match fresh.of(job).filter(|_| matches!(job.state, State::Due)) {
            Some(Ok(Some(card))) if !conflicts(earlier, job, card) => {
                (job.card, job.read) = (Cow::Owned(card.clone()), Instant::now());
            }
            Some(Ok(_)) => job.state = State::Ended(Err(stale(&job.card))),
            Some(Err(error)) => job.state = State::Ended(Err(error.clone())),
            None => {}
        }
    }
}

fn conflicts(earlier: &[Job], job: &Job, fresh: &Card) -> bool {
    let mut expected = job.card.clone().into_owned();
    for made in earlier.iter().filter(|made| made.was_made_on(fresh)) {
        if made.card.id == fresh.id || !matches!(made.edit, Edit::Move(_)) {
            expected.apply(made.edit, None, fresh.modified);
        }
    }
    match job.edit {
        Edit::Header(_) | Edit::Move(_) => {
            (fresh.column, fresh.header_line()) != (expected.column, expected.header_line())
        }
        Edit::Describe(_) => !same_text(fresh.description(), expected.description()),
        Edit::Title(_) => fresh.title() != expected.title(),
        Edit::Complete(_) => fresh.completion == Some(Completion::Cancelled) && fresh.completion != expected.completion,
        Edit::Comment(_) | Edit::EditComment { .. } | Edit::DeleteComment(_) => false,
    }
}

/// Whether `later` leaves no trace of `earlier`.
fn replaces(later: &Edit, earlier: &Edit) -> bool {
    match (later, earlier) {
        (Edit::EditComment { id, .. } | Edit::DeleteComment(id), Edit::EditComment { id: edited, .. }) => id == edited,
        (Edit::Comment(_) | Edit::DeleteComment(_), _) => false,
        (Edit::Describe(_), Edit::Header(_)) | (Edit::Header(_), Edit::Describe(_)) => true,
        _ => std::mem::discriminant(later) == std::mem::discriminant(earlier),
    }
}
