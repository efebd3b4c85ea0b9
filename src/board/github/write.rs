//! Writes, as aliased mutations. They run in order, but are no transaction: each succeeds or fails alone.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant, SystemTime};

use super::GitHub;
use super::api::{PAUSE, Problem};
use super::operation::Operation;
use crate::board::http::{Failure, locked};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Card, Edit, Write, Written};

/// GitHub has cut requests off a little above this. It is halved whenever that happens, or a request times out.
pub(super) const MUTATIONS: usize = 20;
/// A header edit sends the whole description, so it must not outwait the read that gave the rest.
const FRESH_FOR: Duration = Duration::from_secs(10);
/// How often writes are put off, each time for longer, because pacing would hold them past [`FRESH_FOR`].
const MOST_DELAYS: u32 = 12;
const THREAD_FULL: &str = "commenting is disabled";

/// One write on its way.
pub(super) struct Job<'a> {
    pub project: &'a str,
    pub edit: &'a Edit,
    pub card: Cow<'a, Card>,
    /// When `card` was read. The caller's read counts as made just before the call.
    pub read: Instant,
    pub tries: u32,
    pub state: State,
}

pub(super) enum State {
    Due,
    /// It may or may not have been made.
    Doubtful(Error),
    Ended(Result<Written>),
}

impl Job<'_> {
    fn rests_on_a_read(&self) -> bool {
        matches!(self.edit, Edit::Header(_) | Edit::Move(_))
    }
}

impl GitHub {
    /// A comment on a Status card that is full goes to the card that takes over, as do all later writes.
    pub(super) async fn write_all(&self, writes: &[Write<'_>], by: Option<SystemTime>) -> Vec<Result<Written>> {
        let posts_status = |write: &Write| {
            matches!(write.edit, Edit::Comment(_))
                && write.card.is_status()
                && by.is_none_or(|by| SystemTime::now() <= by)
        };
        for write in writes {
            if posts_status(write) && locked(&self.crowded).contains(write.card.key()) {
                // If this fails there may still be room, and the next comment tries again.
                let _ = self.hand_over(write.project, write.card).await;
            }
        }
        let mut results = self.write_now(writes, by).await;
        for (write, result) in writes.iter().zip(&mut results) {
            let Some(error) = result.as_ref().err().filter(|error| error.message.to_lowercase().contains(THREAD_FULL))
            else {
                continue;
            };
            *result = if !posts_status(write) {
                Err(error.clone().hint("Copy the card to a new issue, and remove this one from the project."))
            } else if let Err(error) = self.hand_over(write.project, write.card).await {
                Err(error)
            } else {
                self.write_now(std::slice::from_ref(write), by).await.remove(0)
            };
        }
        results
    }

    pub(super) async fn write_now(&self, writes: &[Write<'_>], by: Option<SystemTime>) -> Vec<Result<Written>> {
        let (mut jobs, read) = (Vec::new(), Instant::now());
        for Write { project, card, edit } in writes {
            let card = locked(&self.successors).get(&card.id).cloned().map_or(Cow::Borrowed(*card), Cow::Owned);
            let state = self.layout(project).await.map_or_else(|error| State::Ended(Err(error)), |_| State::Due);
            jobs.push(Job { project, edit, card, read, tries: 0, state });
        }
        let outcome = self.work_off(&mut jobs, by).await;
        let result = |job: Job| match job.state {
            State::Ended(result) => result,
            State::Doubtful(error) => Err(error),
            State::Due => outcome.clone().and(Err(Error::failed("the write was not sent"))),
        };
        jobs.into_iter().map(result).collect()
    }

    /// Stops at a failure that the jobs left would meet too.
    async fn work_off(&self, jobs: &mut [Job<'_>], by: Option<SystemTime>) -> Result<()> {
        let (mut most, mut delays) = (self.most_mutations.load(Ordering::Relaxed), 0);
        loop {
            let old = |job: &Job| job.rests_on_a_read() && (delays > 0 || job.read.elapsed() > FRESH_FOR / 2);
            self.refresh(jobs, most, old).await?;
            let (operation, aliases) = self.batch(jobs, most);
            if aliases.is_empty() {
                return Ok(());
            }
            let resting = aliases.iter().any(|&(at, _)| jobs[at].rests_on_a_read());
            let soon = Some(SystemTime::now() + FRESH_FOR / 2).filter(|&soon| resting && by.is_none_or(|by| soon < by));
            let sent = Instant::now();
            let answer = match self.api.write(&operation, soon.or(by)).await {
                Err(Failure::Refused(error))
                    if error.kind == ErrorKind::Limited
                        && self.api.http.is_holding()
                        && soon.is_some()
                        && delays < MOST_DELAYS =>
                {
                    self.api.http.back_off(delays, by).await?;
                    delays += 1;
                    continue;
                }
                Err(Failure::Refused(error)) => return Err(error),
                answer => answer.map_err(Error::from),
            };
            delays = 0;
            let (mut overloaded, mut limited) = (false, Ok(()));
            for (at, alias) in aliases {
                let job = &mut jobs[at];
                job.tries += 1;
                job.state = answer
                    .as_ref()
                    .map_or_else(|error| State::Doubtful(error.clone()), |answer| self.judge(job, answer, &alias));
                overloaded |=
                    answer.as_ref().is_ok_and(|answer| answer.problem(&alias).is_some_and(Problem::is_overload));
                match &job.state {
                    State::Doubtful(_) if by.is_none_or(|by| SystemTime::now() + PAUSE < by) => {}
                    State::Doubtful(error) | State::Ended(Err(error)) if error.kind == ErrorKind::Limited => {
                        limited = Err(error.clone())
                    }
                    _ => {}
                }
            }
            if overloaded {
                most = most.min(operation.size()).div_ceil(2);
                self.most_mutations.fetch_min(most, Ordering::Relaxed);
            } else if answer.is_err() {
                most = most.div_ceil(2);
            }
            limited?;
            self.settle(jobs, sent).await?;
        }
    }

    /// One request's worth of the jobs that are due, and each one's alias in it.
    fn batch(&self, jobs: &mut [Job<'_>], most: usize) -> (Operation, Vec<(usize, String)>) {
        let (mut operation, mut aliases) = (Operation::mutation("Write"), Vec::new());
        let mut described: HashMap<String, &str> = HashMap::new();
        for (at, job) in jobs.iter_mut().enumerate() {
            if matches!(job.state, State::Due) {
                if operation.size() + 1 + usize::from(job.needs_undoing()) > most && !aliases.is_empty() {
                    break;
                }
                match self.mutate(&mut operation, job, described.get(job.card.key()).copied()) {
                    Ok(alias) => aliases.push((at, alias)),
                    Err(error) => job.state = State::Ended(Err(error)),
                }
            }
            if let (Edit::Describe(description), State::Due | State::Ended(Ok(_))) = (job.edit, &job.state) {
                described.insert(job.card.key().to_owned(), description);
            }
        }
        (operation, aliases)
    }
}
