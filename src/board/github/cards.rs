//! From GitHub's items and comments to cards.

use chrono::TimeDelta;

use super::GitHub;
use super::nodes::{Content, Issue, Item, Note, Page, Place};
use crate::board::http::locked;
use crate::error::Result;
use crate::model::{Blocker, Card, CardText, Comment, Completion, Thread};
use crate::protocol::{Header, Stage, Time, text, time};

/// GitHub shows only the last editor of a text. So when we patch a header after someone untrusted, we leave their
/// name and the time at the end of that line, in a comment that doesn't render. They can't change it without being
/// last again.
const EDITOR_MARK: (&str, &str) = (" <!-- edited by ", " -->");
/// A Status card is replaced with room to spare under GitHub's 2,500 comments, so that people can always post.
const CROWDED: usize = 2_400;

/// The description without its [`EDITOR_MARK`], and the name and any time in that.
fn unmark(body: &str) -> Option<(String, &str, Option<Time>)> {
    let line = Header::locate(body)?;
    let (header, rest) = body[line.clone()].split_once(EDITOR_MARK.0)?;
    let (mark, tail) = rest.split_once(EDITOR_MARK.1)?;
    let (editor, at) = mark.split_once(" at ").map_or((mark, None), |(editor, at)| (editor, time::parse(at)));
    Some(([&body[..line.start], header, tail, &body[line.end..]].concat(), editor, at))
}

/// `body`, which is the card's as GitHub holds it, with a new header line.
pub(super) fn with_header(card: &Card, body: &str, line: &str) -> String {
    match card.stranger.as_ref().zip(card.stranger_edited).filter(|_| Header::is_line(line)) {
        Some((editor, at)) => {
            Header::patch(body, &[line, EDITOR_MARK.0, editor, " at ", &time::print(at), EDITOR_MARK.1].concat())
        }
        None => Header::patch(body, line),
    }
}

impl Issue {
    /// Who is known to have edited the description and when, newest first.
    fn editors(&self) -> impl Iterator<Item = (String, Time)> + use<> {
        // Times drop fractions of a second. An edit that nothing of ours has followed counts as late in its second.
        let last = self.by.last_edited_at.unwrap_or(self.updated_at) + TimeDelta::milliseconds(999);
        let marked = unmark(&self.body)
            .map(|(_, editor, at)| (text::inert(editor, 60).replace("(bot)", "[bot]"), at.unwrap_or(self.created_at)));
        self.by.editor().map(|editor| (editor, last)).into_iter().chain(marked)
    }

    fn writers(&self) -> impl Iterator<Item = String> + use<> {
        [self.by.author()].into_iter().chain(self.editors().map(|(editor, _)| editor))
    }
}

impl GitHub {
    /// Learns who among the writers of `items` is trusted, so that they can be made into cards.
    pub(super) async fn vet_items(&self, items: &[&Item]) -> Result<()> {
        let writers = items.iter().filter_map(|item| item.issue()).flat_map(|issue| {
            let notes = issue.comments.iter().flat_map(|page| page.nodes.iter().flatten());
            issue.writers().chain(notes.flat_map(|note| note.by.writers()))
        });
        self.vet(writers.collect()).await
    }

    /// An archived card can't be moved and isn't shown, so outside Done it is set aside.
    pub(super) fn stage(&self, place: &Place) -> Stage {
        let stage = place.column().map_or(Stage::Aside, |name| self.config.board.stage_of(name));
        if place.is_archived && stage != Stage::Done { Stage::Aside } else { stage }
    }

    /// `None` for an item that is no work of ours, such as a pull request.
    pub(super) fn card(&self, item: Item) -> Option<Card> {
        let Item { place, content } = item;
        let (column, layout) = (self.stage(&place), self.known_layout(&place.project.id)?);
        let column_name = if place.is_archived { Some("Archived") } else { place.column() };
        let mut card = Card {
            column,
            column_name: column_name.filter(|_| column == Stage::Aside).map(str::to_owned),
            archived: place.is_archived,
            created: place.created_at,
            modified: place.created_at,
            id: place.id.clone(),
            ..Card::default()
        };
        let live = !matches!(column, Stage::Done | Stage::Aside);
        match content {
            Some(Content::Issue(issue)) => {
                card.moved_by_automation = column == Stage::Done && layout.moved_on_closing(&place, &issue);
                return Some(self.with_issue(card, *issue));
            }
            Some(Content::PullRequest) => return None,
            Some(Content::DraftIssue { title }) => {
                card.text = CardText::new(title, "");
                let fault =
                    "it is a draft, which can't hold comments. Open it on the board and choose Convert to issue.";
                card.fault = live.then(|| fault.to_owned());
            }
            None => {
                let fault =
                    "the token can't see this item. Give it access to the item's repository, or remove the item.";
                card.fault = Some(fault.to_owned());
            }
        }
        // Nothing can be written to these, so one is shown only where it may be meant as work.
        let meant = card.code().is_some() || layout.marked || (column.is_active() && card.title().is_empty());
        // A hidden item in an active column may hold a slot.
        card.placeholder = !(column.is_active() && card.title().is_empty());
        (live && meant && !card.is_status()).then_some(card)
    }

    fn with_issue(&self, card: Card, issue: Issue) -> Card {
        let (editor, stranger_edited) = issue.editors().find(|(editor, _)| !self.trusts(editor)).unzip();
        let stranger = editor.or(Some(issue.by.author()).filter(|author| !self.trusts(author)));
        let stranger_wrote_last = !self.trusts(&issue.by.editor().unwrap_or_else(|| issue.by.author()));
        let unmarked = unmark(&issue.body).map(|(body, ..)| body);
        let description = text::unix_lines(unmarked.as_deref().unwrap_or(&issue.body)).into_owned();
        if issue.comments.as_ref().is_some_and(|page| page.total_count >= CROWDED) {
            locked(&self.crowded).insert(issue.summary.id.clone());
        }
        let thread = issue.comments.map(|page| self.thread(page));
        // Editing a comment may leave the issue's own time as it was.
        let times = thread.iter().flat_map(|thread| &thread.comments).map(|each| each.edited.unwrap_or(each.created));
        let blockers = issue.blocked_by.into_iter().flat_map(|page| page.nodes).map(|blocker| match blocker {
            Some(blocker) => Blocker { state: blocker.completion(), key: blocker.id, title: blocker.title },
            None => Blocker {
                key: "hidden".into(),
                title: "an issue that the token can't see".into(),
                state: Completion::Open,
            },
        });
        Card {
            completion: Some(issue.summary.completion()),
            key: Some(issue.summary.id),
            raw: Some(issue.body).filter(|body| *body != description),
            text: CardText::new(issue.summary.title, description),
            created: issue.created_at,
            modified: times.fold(issue.updated_at, Ord::max),
            stranger,
            stranger_edited,
            stranger_wrote_last,
            blocked_by: blockers.collect(),
            url: Some(issue.url),
            thread,
            ..card
        }
    }

    pub(super) fn thread(&self, page: Page<Note>) -> Thread {
        let whole = page.next().is_none();
        let comments = page.entries().map(|note| self.comment(note)).collect();
        if whole { Thread::whole(comments) } else { Thread::newest(comments) }
    }

    pub(super) fn comment(&self, note: Note) -> Comment {
        let author = note.by.author();
        Comment {
            trusted: (note.viewer_did_author || self.trusts(&author))
                && note.by.editor().is_none_or(|editor| editor == author || self.trusts(&editor)),
            own: note.viewer_did_author,
            created: note.created_at,
            edited: note.by.last_edited_at,
            body: text::unix_lines(&note.body).into_owned(),
            id: note.id,
            author,
            typed: None,
        }
    }
}
