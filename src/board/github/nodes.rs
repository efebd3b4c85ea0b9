//! The shapes of GitHub's answers to the fragments in [`super::operation`].

use serde::Deserialize;

use crate::model::Completion;
use crate::protocol::Time;

/// One page of a connection. Any entry can be null.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Page<T> {
    #[serde(default)]
    pub total_count: usize,
    #[serde(default)]
    page_info: PageInfo,
    #[serde(default = "Vec::new")]
    pub nodes: Vec<Option<T>>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct PageInfo {
    #[serde(rename = "hasNextPage", alias = "hasPreviousPage")]
    more: bool,
    #[serde(rename = "endCursor", alias = "startCursor")]
    cursor: Option<String>,
}

impl<T> Page<T> {
    /// The cursor that goes on in the direction asked, if there is more.
    pub fn next(&self) -> Option<String> {
        self.page_info.cursor.clone().filter(|_| self.page_info.more)
    }

    pub fn entries(self) -> impl DoubleEndedIterator<Item = T> {
        self.nodes.into_iter().flatten()
    }
}

#[derive(Debug, Clone, Deserialize)]
pub(super) struct Node {
    pub id: String,
}

#[derive(Debug, Clone, Deserialize)]
pub(super) struct Actor {
    #[serde(rename = "__typename")]
    kind: String,
    login: String,
}

/// How GitHub shows a deleted account.
pub(super) const GHOST: &str = "ghost";

/// An app is `name[bot]` everywhere, so that it is never taken for the user called `name`.
pub(super) fn login(actor: Option<&Actor>) -> String {
    match actor {
        None => GHOST.to_owned(),
        Some(actor) if actor.kind == "Bot" && !is_app(&actor.login) => format!("{}[bot]", actor.login),
        Some(actor) => actor.login.clone(),
    }
}

pub(super) fn is_app(login: &str) -> bool {
    login.ends_with("[bot]")
}

/// Who wrote a text, and who changed it last.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Byline {
    author: Option<Actor>,
    editor: Option<Actor>,
    pub last_edited_at: Option<Time>,
}

impl Byline {
    pub fn author(&self) -> String {
        login(self.author.as_ref())
    }

    pub fn editor(&self) -> Option<String> {
        (self.editor.is_some() || self.last_edited_at.is_some()).then(|| login(self.editor.as_ref()))
    }

    pub fn writers(&self) -> impl Iterator<Item = String> + use<> {
        [Some(self.author()), self.editor()].into_iter().flatten()
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Note {
    pub id: String,
    pub body: String,
    pub created_at: Time,
    pub viewer_did_author: bool,
    #[serde(flatten)]
    pub by: Byline,
}

/// Where an issue stands in one project.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Place {
    pub id: String,
    pub is_archived: bool,
    pub created_at: Time,
    pub project: Node,
    column: Option<ColumnValue>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ColumnValue {
    name: Option<String>,
    updated_at: Option<Time>,
}

impl Place {
    pub fn column(&self) -> Option<&str> {
        self.column.as_ref()?.name.as_deref()
    }

    pub fn moved(&self) -> Option<Time> {
        self.column.as_ref()?.updated_at
    }
}

#[derive(Debug, Clone, Deserialize)]
pub(super) struct Item {
    #[serde(flatten)]
    pub place: Place,
    /// `None` where the token can't see it.
    pub content: Option<Content>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(tag = "__typename")]
pub(super) enum Content {
    Issue(Box<Issue>),
    DraftIssue {
        title: String,
    },
    #[serde(other)]
    PullRequest,
}

impl Item {
    pub fn issue(&self) -> Option<&Issue> {
        match &self.content {
            Some(Content::Issue(issue)) => Some(issue),
            _ => None,
        }
    }

    pub fn issue_mut(&mut self) -> Option<&mut Issue> {
        match &mut self.content {
            Some(Content::Issue(issue)) => Some(issue),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Issue {
    #[serde(flatten)]
    pub summary: Summary,
    pub body: String,
    pub url: String,
    pub created_at: Time,
    pub updated_at: Time,
    pub closed_at: Option<Time>,
    #[serde(flatten)]
    pub by: Byline,
    pub blocked_by: Option<Page<Summary>>,
    pub comments: Option<Page<Note>>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Summary {
    pub id: String,
    pub title: String,
    state: String,
    state_reason: Option<String>,
}

impl Summary {
    pub fn completion(&self) -> Completion {
        match (self.state.as_str(), self.state_reason.as_deref()) {
            ("OPEN", _) => Completion::Open,
            (_, Some("NOT_PLANNED" | "DUPLICATE")) => Completion::Cancelled,
            _ => Completion::Completed,
        }
    }
}

/// An issue as its repository lists it. Unlike a project's list of items, this is current.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Sighting {
    #[serde(flatten)]
    pub summary: Summary,
    pub created_at: Time,
    pub updated_at: Time,
    pub viewer_did_author: bool,
    project_items: Option<Page<Place>>,
}

impl Sighting {
    pub fn is_in_no_project(&self) -> bool {
        self.project_items.as_ref().is_some_and(|page| page.nodes.is_empty())
    }

    pub fn place(&self, project: &str) -> Option<&Place> {
        self.project_items.as_ref()?.nodes.iter().flatten().find(|place| place.project.id == project)
    }
}

/// The Status field. It is empty where a project has none, or one of another type.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct Field {
    pub id: String,
    pub options: Vec<Column>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub(super) struct Column {
    pub id: String,
    pub name: String,
    pub color: String,
    pub description: String,
}

#[derive(Debug, Clone, Deserialize)]
pub(super) struct Workflow {
    pub id: String,
    pub name: String,
    pub enabled: bool,
}
