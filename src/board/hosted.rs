//! What the hosted adapters have in common above the HTTP layer.

use std::collections::HashMap;

use super::same_name;
use crate::config::{Config, is_marked, same_project};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Card, Discovery, Project, Scope, Want};
use crate::protocol::{Stage, text};

/// The projects to sweep, each with the service's own record of it.
pub struct Chosen<T> {
    pub projects: Vec<(Project, T)>,
    pub rest: Rest,
}

/// What a discovery says besides the projects that were found.
pub struct Rest(Discovery);

impl<T> Chosen<T> {
    /// `found` is oldest first, with only ids, names and links. `owner` is who has them, for messages.
    pub fn among(found: impl Iterator<Item = (Project, T)>, config: &Config, owner: &str) -> Self {
        let (mut projects, mut rest) = (Vec::<(Project, T)>::new(), Discovery::default());
        for (project, record) in found {
            let name = &project.name;
            let named = config.named_projects().any(|named| same_name(named, name));
            // Anyone can make a project, so a later namesake gains nothing from the config's naming the first.
            if let Some((first, _)) = projects.iter_mut().find(|(first, _)| named && same_name(&first.name, name)) {
                let place = project.url.unwrap_or(project.id);
                first.notes.push(format!("a newer project with the same name ({place}) is left alone"));
            } else if config.wants_project(name) {
                projects.push((Project { marked: is_marked(name), ..project }, record));
            } else if is_marked(name) {
                rest.passed_over.push(project.name);
            }
        }
        for name in config.named_projects() {
            if !projects.iter().any(|(project, _)| same_project(&project.name, name)) {
                let fault = Some(format!(
                    "{owner} has no open project named \"{name}\" that the token can see. Check the name under \
                     [projects], which must be given in full, or run `sweepboard init` to make it."
                ));
                let (id, name) = (name.to_owned(), name.to_owned());
                rest.projects.push(Project { id, marked: is_marked(&name), name, fault, ..Project::default() });
            }
        }
        Self { projects, rest: Rest(rest) }
    }
}

impl Rest {
    pub fn after(self, mut projects: Vec<Project>) -> Discovery {
        projects.extend(self.0.projects);
        Discovery { projects, ..self.0 }
    }
}

/// The layout of each project that a fetch names.
pub async fn layouts<'a, T, F: Future<Output = Result<T>>>(
    lists: &[(&'a str, Scope)],
    reads: &'a [Want],
    layout: impl Fn(&'a str) -> F,
) -> HashMap<&'a str, Result<T>> {
    let projects: Vec<&str> = lists.iter().map(|list| list.0).chain(reads.iter().map(|want| &*want.project)).collect();
    let mut layouts = HashMap::new();
    for project in projects {
        if !layouts.contains_key(project) {
            layouts.insert(project, layout(project).await);
        }
    }
    layouts
}

/// The steps that a set-up reports.
pub fn creating(project: &str) -> String {
    format!("create the project \"{project}\"")
}

pub fn adding(config: &Config, stage: Stage) -> String {
    format!("add the column \"{}\"", config.board.column_for(stage))
}

pub fn no_column(project: &str, stage: Stage) -> Error {
    Error::failed(format!("project \"{}\" has no {stage} column", text::printable(project)))
        .hint("Run `sweepboard init` to add it, or name your own in [board.columns].")
}

pub fn stale(card: &Card) -> Error {
    Error::new(ErrorKind::Stale, format!("{} changed after it was read", card.label()))
}

/// For a write that failed with `cause`, where a look could not tell what became of it.
pub fn unsure(cause: &Error, kind: ErrorKind) -> Error {
    Error::new(kind, format!("{cause}, and it is not known whether the change was made"))
        .hint("Look at the board before repeating it. A sweep does so by itself.")
}
