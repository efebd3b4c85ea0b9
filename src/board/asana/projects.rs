//! Finding the projects, their columns and their Status cards.

use std::sync::{Arc, Mutex};

use futures_util::future::{join, join_all, try_join, try_join_all};
use rustc_hash::{FxHashMap, FxHashSet};
use tokio::sync::OnceCell;

use super::Asana;
use super::api::{Fault, get, unless_gone};
use super::is_gid;
use super::records::{Named, ProjectRecord, Update};
use super::trust::People;
use crate::board::http::locked;
use crate::board::same_name;
use crate::config::{is_marked, same_project};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Back, Blocker, Card, Colour, Discovery, Project};
use crate::protocol::{Stage, text};

pub const COLOURS: [(Colour, &str); 3] =
    [(Colour::Green, "on_track"), (Colour::Yellow, "at_risk"), (Colour::Red, "off_track")];

/// What is known of a project. Each discovery starts it afresh.
pub struct Layout {
    pub project: ProjectRecord,
    /// Each column's gid and stage, left to right.
    pub sections: Vec<(String, Stage)>,
    pub people: OnceCell<People>,
    /// The tasks that each column held, as a guide to where they can be read in bulk.
    pub last_listed: Mutex<FxHashMap<String, FxHashSet<String>>>,
    pub blockers: Mutex<FxHashMap<String, Blocker>>,
}

impl Layout {
    pub fn sections_of(&self, wanted: impl Fn(Stage) -> bool) -> Vec<&str> {
        self.sections.iter().filter(|&&(_, stage)| wanted(stage)).map(|(gid, _)| gid.as_str()).collect()
    }

    pub fn section(&self, stage: Stage) -> Result<&str> {
        self.sections_of(|each| each == stage).first().copied().ok_or_else(|| {
            Error::failed(format!("project \"{}\" has no {stage} column", text::printable(&self.project.name)))
                .hint("Run `sweepboard init` to add it, or name your own in [board.columns].")
        })
    }
}

impl Asana {
    /// The workspace's projects that are not archived, oldest first.
    pub(super) async fn all_projects(&self) -> Result<Vec<ProjectRecord>> {
        let list = get(format!("/workspaces/{}/projects", self.workspace), &[("archived", "false")]);
        let mut projects = self.api.all::<ProjectRecord>(&list).await.map_err(|fault| match fault {
            Fault::Status(400 | 403 | 404, error) => Error::usage(error)
                .hint("Check board.workspace. The token must be a personal access token of one of its members."),
            fault => fault.into(),
        })?;
        projects.sort_by(|a, b| (a.created_at, &a.gid).cmp(&(b.created_at, &b.gid)));
        Ok(projects)
    }

    pub(super) async fn sections(&self, project: &str) -> Result<Vec<Named>> {
        Ok(self.api.all(&get(format!("/projects/{project}/sections"), &[])).await?)
    }

    pub(super) async fn layout(&self, project: &str) -> Result<Arc<Layout>> {
        let known = locked(&self.layouts).get(project).cloned();
        match known {
            Some(layout) => Ok(layout),
            None if is_gid(project) => {
                self.lay_out(self.api.one(&get(format!("/projects/{project}"), &[])).await?).await
            }
            None => Err(Error::failed(format!("Asana has no project \"{}\"", text::inert(project, 100)))),
        }
    }

    async fn lay_out(&self, project: ProjectRecord) -> Result<Arc<Layout>> {
        let sections = self.sections(&project.gid).await?;
        let layout = Arc::new(Layout {
            sections: sections.into_iter().map(|each| (each.gid, self.config.board.stage_of(&each.name))).collect(),
            project,
            people: OnceCell::new(),
            last_listed: Mutex::default(),
            blockers: Mutex::default(),
        });
        locked(&self.layouts).insert(layout.project.gid.clone(), layout.clone());
        Ok(layout)
    }

    pub(super) async fn discover(&self) -> Result<Discovery> {
        let (all, _) = try_join(self.all_projects(), self.me()).await?;
        let mut passed_over = Vec::new();
        let mut wanted: Vec<(ProjectRecord, Vec<String>)> = Vec::new();
        for record in all {
            let named = self.config.named_projects().any(|name| same_name(name, &record.name));
            // Anyone can make a project, so a later namesake gains nothing from the config's naming the first.
            if let Some((_, notes)) = wanted.iter_mut().find(|(first, _)| named && same_name(&first.name, &record.name))
            {
                notes.push(format!("a newer project with the same name ({}) is left alone", record.gid));
            } else if self.config.wants_project(&record.name) {
                wanted.push((record, Vec::new()));
            } else if is_marked(&record.name) {
                passed_over.push(record.name);
            }
        }
        let projects: Vec<_> = wanted.into_iter().map(|(record, notes)| self.project(record, notes)).collect();
        let mut projects = join_all(projects).await.into_iter().collect::<Result<Vec<_>>>()?;
        for name in self.config.named_projects() {
            if !projects.iter().any(|project| same_project(&project.name, name)) {
                let fault = format!(
                    "workspace {} has no project named \"{name}\" that the token's user can see. Check the name under \
                     [projects], which must be given in full, or run `sweepboard init` to make it.",
                    self.workspace
                );
                let (id, name) = (name.to_owned(), name.to_owned());
                projects.push(Project { id, marked: is_marked(&name), name, fault: Some(fault), ..Project::default() });
            }
        }
        Ok(Discovery { projects, passed_over })
    }

    /// A project that can't be read gets a fault, unless the cause would stop the others too.
    async fn project(&self, record: ProjectRecord, notes: Vec<String>) -> Result<Project> {
        let mut project = Project {
            id: record.gid.clone(),
            name: record.name.clone(),
            marked: is_marked(&record.name),
            url: record.permalink_url.clone(),
            notes,
            ..Project::default()
        };
        let (layout, colour) = join(self.lay_out(record.clone()), self.colour(&record)).await;
        let read = async {
            let layout = layout?;
            project.colour = colour?;
            project.missing_columns =
                Stage::COLUMNS.into_iter().filter(|&stage| layout.section(stage).is_err()).collect();
            project.statuses = self.statuses(&layout).await?;
            Ok::<_, Error>(())
        };
        match read.await {
            Err(error) if error.kind != ErrorKind::Failed => return Err(error),
            read => project.fault = read.err().map(|error| error.with_hint()),
        }
        Ok(project)
    }

    async fn colour(&self, project: &ProjectRecord) -> Result<Option<Colour>> {
        let Some(update) = &project.current_status_update else { return Ok(None) };
        let update = unless_gone(self.api.one::<Update>(&get(format!("/status_updates/{}", update.gid), &[])).await)?;
        Ok(update
            .and_then(|update| COLOURS.into_iter().find(|&(_, word)| word == update.status_type))
            .map(|each| each.0))
    }

    async fn statuses(&self, layout: &Layout) -> Result<Vec<Card>> {
        let mut statuses = self.statuses_in(layout, layout.sections_of(|stage| stage == Stage::NeedsHuman)).await?;
        if statuses.iter().all(|card| card.stranger.is_some()) {
            statuses.extend(self.statuses_in(layout, layout.sections_of(|stage| stage != Stage::NeedsHuman)).await?);
        }
        let feeds: Vec<_> = statuses.iter().map(|card| self.feed(&card.id, Back::Newest)).collect();
        let feeds = try_join_all(feeds).await?;
        for (card, feed) in statuses.iter_mut().zip(feeds) {
            card.thread = Some(self.thread(layout, feed).await?);
        }
        Ok(statuses)
    }

    async fn statuses_in(&self, layout: &Layout, sections: Vec<&str>) -> Result<Vec<Card>> {
        let columns: Vec<_> = sections.into_iter().map(|section| self.column(layout, section)).collect();
        let mut statuses = Vec::new();
        for task in try_join_all(columns).await?.into_iter().flatten() {
            if self.unvetted(&layout.project.gid, &task).is_some_and(|card| card.is_status()) {
                statuses.extend(self.card(layout, &task).await?.map(|card| Card { blocked_by: Vec::new(), ..card }));
            }
        }
        Ok(statuses)
    }
}
