//! Asana's records, with only the fields that are asked for.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::outgoing;
use crate::model::{Blocker, Completion};
use crate::protocol::Time;

pub trait Record: DeserializeOwned + Send {
    /// The `opt_fields` that fill it.
    const FIELDS: &str;

    fn gid(&self) -> &str;
}

macro_rules! record {
    ($name:ident, $fields:literal) => {
        impl Record for $name {
            const FIELDS: &str = $fields;

            fn gid(&self) -> &str {
                &self.gid
            }
        }
    };
}

/// A user, team or section.
#[derive(Debug, Clone, Deserialize)]
pub struct Named {
    pub gid: String,
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub resource_type: String,
}
record!(Named, "name");

#[derive(Debug, Deserialize)]
pub struct Workspace {
    pub gid: String,
    pub is_organization: Option<bool>,
}
record!(Workspace, "is_organization");

#[derive(Debug, Clone, Deserialize)]
pub struct ProjectRecord {
    pub gid: String,
    pub name: String,
    pub created_at: Time,
    pub permalink_url: Option<String>,
    pub current_status_update: Option<Named>,
    pub default_access_level: Option<String>,
}
record!(ProjectRecord, "name,created_at,permalink_url,current_status_update,default_access_level");

#[derive(Debug, Deserialize)]
pub struct Membership {
    pub gid: String,
    pub member: Option<Named>,
    pub access_level: Option<String>,
}
// This list takes no `opt_fields`.
record!(Membership, "");

#[derive(Debug, Deserialize)]
pub struct Update {
    pub gid: String,
    pub status_type: String,
    pub title: Option<String>,
    pub created_at: Time,
}
record!(Update, "status_type,title,created_at");

#[derive(Debug, Clone, Deserialize)]
pub struct Home {
    project: Option<Named>,
    pub section: Option<Named>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Task {
    pub gid: String,
    pub name: String,
    pub html_notes: String,
    pub completed: bool,
    pub created_at: Time,
    pub modified_at: Time,
    pub created_by: Option<Named>,
    pub permalink_url: Option<String>,
    memberships: Vec<Home>,
    pub dependencies: Option<Vec<Named>>,
}
record!(
    Task,
    "name,html_notes,completed,created_at,modified_at,created_by,permalink_url,\
     memberships.project,memberships.section.name,dependencies"
);

impl Task {
    /// A task can sit in several projects, in no set order.
    pub fn home(&self, project: &str) -> Option<&Home> {
        self.memberships.iter().find(|home| home.project.as_ref().is_some_and(|own| own.gid == project))
    }
}

/// As much of a task as those that wait on it need.
#[derive(Debug, Deserialize)]
pub struct Outline {
    pub gid: String,
    pub name: String,
    pub completed: bool,
}
record!(Outline, "name,completed");

impl From<&Task> for Outline {
    fn from(task: &Task) -> Self {
        Self { gid: task.gid.clone(), name: task.name.clone(), completed: task.completed }
    }
}

impl From<Outline> for Blocker {
    fn from(task: Outline) -> Self {
        Self { key: task.gid, title: task.name, state: completion(task.completed) }
    }
}

pub fn completion(completed: bool) -> Completion {
    if completed { Completion::Completed } else { Completion::Open }
}

/// A comment, or an entry of a task's history.
#[derive(Debug, Deserialize)]
pub struct Story {
    pub gid: String,
    pub created_at: Time,
    pub created_by: Option<Named>,
    resource_subtype: String,
    pub text: Option<String>,
    pub html_text: Option<String>,
}
record!(Story, "created_at,created_by.name,resource_subtype,text,html_text");

impl Story {
    pub const COMMENT: &str = "comment_added";

    pub fn is_comment(&self) -> bool {
        self.resource_subtype == Self::COMMENT
    }

    /// It records a change of the title or description.
    pub fn is_edit(&self) -> bool {
        matches!(self.resource_subtype.as_str(), "name_changed" | "notes_changed")
    }

    /// The column that it records a move to in this project, from `moved this task from "A" to "B" in Project`.
    pub fn moved_to(&self, project: &str) -> Option<&str> {
        let text = self.text.as_deref().filter(|_| self.resource_subtype == "section_changed")?;
        text.strip_suffix(project)?.strip_suffix(" in ")?.rsplit('"').nth(1)
    }

    pub fn is_by(&self, user: &str) -> bool {
        self.created_by.as_ref().is_some_and(|author| author.gid == user)
    }

    pub fn says(&self, text: &str) -> bool {
        self.text.as_deref().is_some_and(|stored| outgoing::same(text, stored))
    }
}
