//! Finding the projects, their columns and their Status cards.

use std::sync::{Arc, Mutex};

use futures_util::future::{join_all, join3, try_join, try_join_all};
use rustc_hash::{FxHashMap, FxHashSet};
use tokio::sync::OnceCell;

use super::Asana;
use super::api::{Fault, Page, get, unless_gone};
use super::is_gid;
use super::records::{Named, ProjectRecord, Task, Update};
use super::trust::People;
use crate::board::hosted::{self, Chosen};
use crate::board::http::locked;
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
    /// The open tasks that discovery saw, if they are few enough for one page.
    pub few_open: Mutex<Option<FxHashSet<String>>>,
    pub blockers: Mutex<FxHashMap<String, Blocker>>,
}

impl Layout {
    pub fn sections_of(&self, wanted: impl Fn(Stage) -> bool) -> Vec<&str> {
        self.sections.iter().filter(|&&(_, stage)| wanted(stage)).map(|(gid, _)| gid.as_str()).collect()
    }

    pub fn section(&self, stage: Stage) -> Result<&str> {
        self.sections_of(|each| each == stage)
            .first()
            .copied()
            .ok_or_else(|| hosted::no_column(&self.project.name, stage))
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
            few_open: Mutex::default(),
            blockers: Mutex::default(),
        });
        locked(&self.layouts).insert(layout.project.gid.clone(), layout.clone());
        Ok(layout)
    }

    pub(super) async fn discover(&self) -> Result<Discovery> {
        let (all, _) = try_join(self.all_projects(), self.me()).await?;
        let named = |record: ProjectRecord| {
            let (id, name, url) = (record.gid.clone(), record.name.clone(), record.permalink_url.clone());
            (Project { id, name, url, ..Project::default() }, record)
        };
        let chosen = Chosen::among(all.into_iter().map(named), &self.config, &format!("workspace {}", self.workspace));
        let reads: Vec<_> =
            chosen.projects.into_iter().map(|(project, record)| self.project(project, record)).collect();
        Ok(chosen.rest.after(join_all(reads).await.into_iter().collect::<Result<_>>()?))
    }

    /// A project that can't be read gets a fault, unless the cause would stop the others too.
    async fn project(&self, mut project: Project, record: ProjectRecord) -> Result<Project> {
        let (layout, colour, unticked) =
            join3(self.lay_out(record.clone()), self.colour(&record), self.unticked(&record.gid)).await;
        let read = async {
            let layout = layout?;
            project.colour = colour?;
            project.missing_columns =
                Stage::COLUMNS.into_iter().filter(|&stage| layout.section(stage).is_err()).collect();
            project.statuses = self.statuses(&layout, unticked?).await?;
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

    /// `unticked` is the first page of the tasks that are not ticked off, which as a rule has the Status card.
    async fn statuses(&self, layout: &Layout, unticked: Page<Task>) -> Result<Vec<Card>> {
        let is_enough = layout.glance(&unticked);
        let mut statuses = self.statuses_among(layout, unticked.items).await?;
        statuses.retain(|card| is_enough && card.column == Stage::NeedsHuman);
        let is_lacking = |statuses: &[Card]| statuses.iter().all(|card| card.stranger.is_some());
        if is_lacking(&statuses) {
            statuses = self.statuses_in(layout, layout.sections_of(|stage| stage == Stage::NeedsHuman)).await?;
        }
        if is_lacking(&statuses) {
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
        let mut columns = self.columns(layout, sections.clone()).await;
        let columns = sections.into_iter().filter_map(|section| columns.remove(section));
        self.statuses_among(layout, columns.collect::<Result<Vec<_>>>()?.concat()).await
    }

    async fn statuses_among(&self, layout: &Layout, tasks: Vec<Task>) -> Result<Vec<Card>> {
        let mut statuses = Vec::new();
        for task in tasks {
            if self.unvetted(&layout.project.gid, &task).is_some_and(|card| card.is_status()) {
                statuses.extend(self.card(layout, &task).await?.map(|card| Card { blocked_by: Vec::new(), ..card }));
            }
        }
        Ok(statuses)
    }
}
