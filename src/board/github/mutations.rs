//! The mutations for each kind of edit, and what their answers mean.

use serde_json::json;

use super::api::Answer;
use super::cards::with_header;
use super::nodes::Note;
use super::operation::Operation;
use super::write::{Job, State};
use super::{GitHub, MAX_BODY, MAX_TITLE, fit};
use crate::board::hosted::stale;
use crate::board::http::locked;
use crate::error::{Error, Result};
use crate::model::{Comment, Completion, Edit, Written};
use crate::protocol::text;

/// The least that a mutation can be asked to give.
const NOTHING: &str = "clientMutationId";
const REMEMBERED_COMMENTS: usize = 100;

/// A description is never cut, since some of it may be a person's.
pub(super) fn whole<'a>(description: &'a str, title: &str) -> Result<&'a str> {
    if description.chars().nth(MAX_BODY).is_none() {
        return Ok(description);
    }
    let message =
        format!("the description of \"{}\" would pass GitHub's limit of 65,536 characters", text::inert(title, 60));
    Err(Error::failed(message).hint("Shorten it."))
}

impl Job<'_> {
    /// An archived item can't be moved, and a closed issue may not take a new reason. Each needs a mutation more.
    pub fn needs_undoing(&self) -> bool {
        match (self.edit, self.card.completion) {
            (Edit::Move(_), _) => self.card.archived,
            (Edit::Complete(wanted), Some(now)) => ![*wanted, now].contains(&Completion::Open) && *wanted != now,
            _ => false,
        }
    }
}

impl GitHub {
    /// Adds the job's mutations, and gives the alias of the last. `described` is the description that an earlier
    /// write of the same call has left.
    pub(super) fn mutate(&self, operation: &mut Operation, job: &Job, described: Option<&str>) -> Result<String> {
        let card = &*job.card;
        let unwritable = || Error::failed(format!("{} is not an issue that the token can write to", card.label()));
        let issue = card.key.as_deref().ok_or_else(unwritable)?;
        let describe =
            |body: &str| Ok::<_, Error>(("updateIssue", json!({ "id": issue, "body": whole(body, card.title())? })));
        let (mutation, input) = match job.edit {
            Edit::Header(line) => {
                describe(&with_header(card, described.or(card.raw.as_deref()).unwrap_or(card.description()), line))?
            }
            Edit::Describe(body) => describe(body)?,
            Edit::Title(title) => ("updateIssue", json!({ "id": issue, "title": fit(title, MAX_TITLE) })),
            Edit::Move(stage) => {
                let layout = self.known_layout(job.project).ok_or_else(unwritable)?;
                let value = json!({ "singleSelectOptionId": layout.column(&self.config.board, *stage)?.id });
                let mut input = json!({ "projectId": job.project, "itemId": card.id });
                if job.needs_undoing() {
                    operation.change("unarchiveProjectV2Item", input.clone(), NOTHING);
                }
                (input["fieldId"], input["value"]) = (layout.field.id.clone().into(), value);
                ("updateProjectV2ItemFieldValue", input)
            }
            Edit::Complete(Completion::Open) => ("reopenIssue", json!({ "issueId": issue })),
            Edit::Complete(completion) => {
                if job.needs_undoing() {
                    operation.change("reopenIssue", json!({ "issueId": issue }), NOTHING);
                }
                let reason = if *completion == Completion::Cancelled { "NOT_PLANNED" } else { "COMPLETED" };
                ("closeIssue", json!({ "issueId": issue, "stateReason": reason }))
            }
            Edit::Comment(body) => ("addComment", json!({ "subjectId": issue, "body": fit(body, MAX_BODY) })),
            Edit::EditComment { id, body } => ("updateIssueComment", json!({ "id": id, "body": fit(body, MAX_BODY) })),
            Edit::DeleteComment(id) => ("deleteIssueComment", json!({ "id": id })),
        };
        let result = match job.edit {
            Edit::Comment(_) => "commentEdge { node { ...Note } }",
            Edit::EditComment { .. } => "issueComment { ...Note }",
            _ => NOTHING,
        };
        Ok(operation.change(mutation, input, result))
    }

    pub(super) fn judge(&self, job: &Job, answer: &Answer, alias: &str) -> State {
        let Some(problem) = answer.problem(alias) else {
            return self
                .written(job.edit, answer, alias)
                .map_or_else(State::Doubtful, |written| State::Ended(Ok(written)));
        };
        match job.edit {
            Edit::DeleteComment(_) if problem.is_missing() => State::Ended(Ok(Written::default())),
            // The limit for a minute passes with a wait. The one for an hour is then met again.
            _ if problem.is_rate_limit() && job.tries == 1 => {
                self.api.slow_down();
                State::Doubtful(problem.error())
            }
            _ if problem.is_rate_limit() => State::Ended(Err(problem.error())),
            // Closing a closed issue may be an error, and a workflow may have closed it.
            Edit::Complete(_) if job.tries == 1 => State::Doubtful(problem.error()),
            _ if problem.is_passing() || !answer.is_null(alias) => State::Doubtful(problem.error()),
            Edit::Move(_) if problem.says("archived") => State::Ended(Err(stale(&job.card))),
            _ => State::Ended(Err(problem.error())),
        }
    }

    fn written(&self, edit: &Edit, answer: &Answer, alias: &str) -> Result<Written> {
        let comment = |path: &str| answer.get::<Note>(&format!("{alias}/{path}")).map(|note| self.comment(note));
        let comment = match edit {
            _ if answer.is_null(alias) => return Err(Error::failed("GitHub gave no result for a write")),
            Edit::Comment(_) => comment("commentEdge/node").inspect(|comment| self.note_posted(comment))?,
            Edit::EditComment { .. } => comment("issueComment")?,
            _ => return Ok(Written::default()),
        };
        // An edit that changes nothing keeps its old time, so this only ever puts the clock forward.
        let clock = &self.api.http.clock;
        if let Some(time) = comment.edited.filter(|&time| clock.now() < Some(time)) {
            clock.stamped(time);
        }
        Ok(Written { comment: Some(comment) })
    }

    pub(super) fn note_posted(&self, comment: &Comment) {
        self.api.http.clock.stamped(comment.created);
        let mut posted = locked(&self.posted);
        posted.push_front(comment.id.clone());
        posted.truncate(REMEMBERED_COMMENTS);
    }
}
