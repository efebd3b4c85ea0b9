//! One card.

use serde::{Deserialize, Serialize};

use super::{Comment, Edit, Thread};
use crate::protocol::{Code, Header, STATUS_TITLE, Stage, Time, sections};

/// A card's title and description, with what every sweep reads from them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "(String, String)", into = "(String, String)")]
pub struct CardText {
    title: String,
    description: String,
    code: Option<Code>,
    header: Option<Header>,
    header_fault: Option<String>,
    depends: Vec<Code>,
}

impl CardText {
    /// `description` is plain text or Markdown, with `\n` line ends.
    pub fn new(title: impl Into<String>, description: impl Into<String>) -> Self {
        let (title, description) = (title.into(), description.into());
        let (header, header_fault) = Header::locate(&description).map(|line| Header::parse(&description[line])).unzip();
        let code = Code::in_title(&title).map(|(code, _)| code);
        let depends = sections::dependencies(&description);
        Self { title, description, code, header, header_fault: header_fault.flatten(), depends }
    }
}

impl From<(String, String)> for CardText {
    fn from((title, description): (String, String)) -> Self {
        Self::new(title, description)
    }
}

impl From<CardText> for (String, String) {
    fn from(text: CardText) -> Self {
        (text.title, text.description)
    }
}

/// The service's own tick or closed state, which is separate from the column.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Completion {
    #[default]
    Open,
    Completed,
    /// Closed as not planned. Only GitHub tells this from completed.
    Cancelled,
}

/// One of the service's own "blocked by" links.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Blocker {
    /// The blocker's [`Card::key`].
    pub key: String,
    /// Title and state decide when the blocker is not among the cards loaded.
    pub title: String,
    pub state: Completion,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Card {
    /// The adapter's handle for this card in this project. Short, and with no spaces on a hosted board.
    pub id: String,
    /// Where it differs from `id`: what names the task or issue itself, in every project. See [`Card::key`].
    pub key: Option<String>,
    pub text: CardText,
    /// Whatever the adapter needs to patch the description and lose nothing, such as GitHub's own line ends.
    pub raw: Option<String>,
    pub column: Stage,
    /// The column's own name, for a card that is set aside.
    pub column_name: Option<String>,
    /// `None` on a board with no such state, where the column says it all.
    pub completion: Option<Completion>,
    pub archived: bool,
    pub created: Time,
    /// No earlier than the newest comment or edit.
    pub modified: Time,
    /// The untrusted person who wrote or edited the title or description.
    pub stranger: Option<String>,
    /// When such a person last edited either, header included. Some boards show it only along with the thread.
    pub stranger_edited: Option<Time>,
    /// Such a person is known to be the last who wrote the description, so no sweep has checked the header since.
    pub stranger_wrote_last: bool,
    /// The service's automation put the card in its column.
    pub moved_by_automation: bool,
    pub blocked_by: Vec<Blocker>,
    /// A link, or the file's path.
    pub url: Option<String>,
    /// `None` until read.
    pub thread: Option<Thread>,
    /// Why the card can't be read whole or written, naming the place and the next step. It is never rewritten.
    pub fault: Option<String>,
    /// It only stands in for a card, as a draft does. So its fault lasts, and is no failure of the sweep's.
    pub placeholder: bool,
}

impl Card {
    pub fn key(&self) -> &str {
        self.key.as_deref().unwrap_or(&self.id)
    }

    pub fn title(&self) -> &str {
        &self.text.title
    }

    /// The title without its code.
    pub fn name(&self) -> &str {
        Code::in_title(self.title()).map_or(self.title(), |(_, name)| name)
    }

    pub fn description(&self) -> &str {
        &self.text.description
    }

    /// The description without its header line.
    pub fn body(&self) -> String {
        Header::patch(self.description(), "").trim().to_owned()
    }

    pub fn code(&self) -> Option<Code> {
        self.text.code
    }

    /// The code, or failing that the start of the title, for messages.
    pub fn label(&self) -> String {
        match self.code() {
            Some(code) => code.to_string(),
            None if self.is_status() => "STATUS".to_owned(),
            None if self.title().is_empty() => crate::protocol::text::inert(&self.id, 120),
            None => format!("\"{}\"", crate::protocol::text::inert(self.title(), 60)),
        }
    }

    /// As much of the header as can be read.
    pub fn header(&self) -> Option<&Header> {
        self.text.header.as_ref()
    }

    pub fn header_fault(&self) -> Option<&str> {
        self.text.header_fault.as_deref()
    }

    pub fn header_line(&self) -> Option<&str> {
        Header::locate(self.description()).map(|line| self.description()[line].trim())
    }

    /// The codes in the Dependencies section.
    pub fn depends(&self) -> &[Code] {
        &self.text.depends
    }

    /// The comments read so far, oldest first.
    pub fn comments(&self) -> &[Comment] {
        self.thread.as_ref().map_or(&[], |thread| &thread.comments)
    }

    /// By its header, or closed as not planned.
    pub fn is_cancelled(&self) -> bool {
        self.completion == Some(Completion::Cancelled) || self.header().is_some_and(|header| header.cancelled)
    }

    pub fn is_status(&self) -> bool {
        let marked =
            || self.description().trim_start().get(..8).is_some_and(|mark| mark.eq_ignore_ascii_case("[STATUS]"));
        self.code().is_none() && (self.title().trim().eq_ignore_ascii_case(STATUS_TITLE) || marked())
    }

    /// Whether two reads of a card would lead to the same plan.
    pub fn plans_like(&self, other: &Self) -> bool {
        let state = |card: &Self| (card.column, card.completion, card.archived, card.moved_by_automation);
        let same_links = self.blocked_by == other.blocked_by
            && (&self.stranger, self.stranger_edited) == (&other.stranger, other.stranger_edited)
            && self.fault == other.fault;
        state(self) == state(other) && same_links && self.text == other.text && self.thread == other.thread
    }

    /// Keeps what an earlier, longer read showed: older comments, and any untrusted edit from among them.
    pub fn continue_from(&mut self, earlier: &Self) {
        let (Some(thread), Some(longer)) = (&mut self.thread, &earlier.thread) else { return };
        if thread.from.is_some() && self.stranger_edited.is_none() && earlier.stranger_edited.is_some() {
            (self.stranger, self.stranger_edited) = (earlier.stranger.clone(), earlier.stranger_edited);
        }
        thread.continue_from(longer);
    }

    /// Makes this copy show a write of ours. `posted` is the board's own record of a new or edited comment.
    pub fn apply(&mut self, edit: &Edit, posted: Option<Comment>, now: Time) {
        let (title, description) = (self.title(), self.description());
        match edit {
            Edit::Header(line) => {
                (self.text, self.stranger_wrote_last) = (CardText::new(title, Header::patch(description, line)), false);
            }
            Edit::Title(title) => self.text = CardText::new(title, description),
            Edit::Describe(description) => self.text = CardText::new(title, description),
            Edit::Move(column) => (self.column, self.column_name, self.moved_by_automation) = (*column, None, false),
            Edit::Complete(completion) => self.completion = self.completion.and(Some(*completion)),
            Edit::Comment(body) => {
                let ours =
                    || Comment { body: body.clone(), created: now, trusted: true, own: true, ..Comment::default() };
                if let Some(thread) = &mut self.thread {
                    thread.comments.push(posted.unwrap_or_else(ours));
                }
            }
            Edit::EditComment { id, body } => {
                for comment in self.thread.iter_mut().flat_map(|thread| &mut thread.comments).filter(|c| c.id == *id) {
                    (comment.body, comment.edited) = (body.clone(), Some(now));
                }
            }
            Edit::DeleteComment(id) => {
                self.thread.iter_mut().for_each(|thread| thread.comments.retain(|c| c.id != *id))
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct NewCard {
    pub title: String,
    pub description: String,
    pub column: Stage,
}
