//! Making projects, columns, cards and status updates.

use serde_json::json;

use super::api::{Answer, get, post, put, tasks_in};
use super::projects::COLOURS;
use super::records::{Named, ProjectRecord, Task, Update, Workspace};
use super::{Asana, outgoing};
use crate::board::http::locked;
use crate::board::{hosted, same_name};
use crate::error::{Error, Result};
use crate::model::{Card, Colour, Edit, NewCard, Thread, Write};
use crate::protocol::{Stage, text};

/// The column that Asana gives every new project.
const UNTITLED: &str = "Untitled section";

impl Asana {
    pub(super) async fn create_card(&self, project: &str, new: &NewCard) -> Result<Card> {
        let layout = self.layout(project).await?;
        let (section, name) = (layout.section(new.column)?, outgoing::title(&new.title));
        let fields = json!({
            "name": name,
            "notes": outgoing::description(&new.description)?,
            "projects": [project],
            "memberships": [{ "project": project, "section": section }],
        });
        let (me, after) = (self.me().await?, self.api.just_now());
        let look = || async {
            let ours = |task: &Task| task.created_at > after && task.created_by.as_ref().is_some_and(|by| by.gid == me);
            let mut tasks = self.column(&layout, section).await?;
            if let Some((first, _)) = layout.sections.first().filter(|(first, _)| first != section) {
                tasks.extend(self.column(&layout, first).await?);
            }
            Ok(tasks.into_iter().find(|task| ours(task) && outgoing::same(&name, &task.name)))
        };
        let task = self.api.make(&post("/tasks", fields, None), look).await?;
        self.api.http.clock.stamped(task.created_at);
        let card = self.card(&layout, &task).await?;
        let mut card =
            card.ok_or_else(|| Error::failed(format!("Asana made task {} outside the project", task.gid)))?;
        card.thread = Some(Thread::default());
        // Asana's description marks `memberships` read-only while it describes this use, so the column is checked.
        if card.column != new.column {
            let edit = Edit::Move(new.column);
            self.write_all(&[Write { project, card: &card, edit: edit.clone() }], None).await.remove(0)?;
            card.apply(&edit, None, task.created_at);
        }
        Ok(card)
    }

    pub(super) async fn create_update(&self, project: &str, colour: Colour, title: &str, text: &str) -> Result<()> {
        let status = COLOURS.into_iter().find(|each| each.0 == colour).map(|each| each.1);
        let (title, after) = (outgoing::title(title), self.api.just_now());
        let fields =
            json!({ "parent": project, "status_type": status, "title": title, "text": outgoing::fitted(text) });
        let look = || async {
            let newest = self.api.page::<Update>(&get("/status_updates", &[("parent", project)]), 10, None).await?;
            let same = |update: &Update| Some(&*update.status_type) == status && update.title.as_ref() == Some(&title);
            Ok(newest
                .items
                .into_iter()
                .max_by_key(|update| update.created_at)
                .filter(|it| it.created_at > after && same(it)))
        };
        self.api.make(&post("/status_updates", fields, None), look).await?;
        Ok(())
    }

    pub(super) async fn set_up(&self, name: &str, dry: bool) -> Result<(bool, Vec<String>)> {
        let found = self.project_named(name).await?;
        let existed = found.is_some();
        let mut steps = Vec::from_iter((!existed).then(|| hosted::creating(name)));
        let project = match found {
            None if dry => self.team().await.map(|_| None)?,
            None => Some(self.create_project(name).await?),
            found => found,
        };
        let sections = match &project {
            Some(project) => self.sections(&project.gid).await?,
            None => Vec::new(),
        };
        let mut spare = self.spare(&sections).await?;
        let mut left = None;
        for stage in Stage::COLUMNS {
            if let Some(section) = sections.iter().find(|section| self.config.board.stage_of(&section.name) == stage) {
                left = Some(section.gid.clone());
                continue;
            }
            let column = self.config.board.column_for(stage);
            steps.push(hosted::adding(&self.config, stage));
            if let Some(project) = project.as_ref().filter(|_| !dry) {
                left = Some(self.create_column(&project.gid, &column, spare.take(), left).await?.gid);
                locked(&self.layouts).remove(&project.gid);
            }
        }
        Ok((existed, steps))
    }

    /// The one column of a project that nobody has used yet.
    async fn spare<'a>(&self, sections: &'a [Named]) -> Result<Option<&'a Named>> {
        match sections {
            [only] if only.name == UNTITLED => {
                let tasks = self.api.page::<Named>(&tasks_in(&only.gid), 1, None).await?;
                Ok(tasks.items.is_empty().then_some(only))
            }
            _ => Ok(None),
        }
    }

    async fn project_named(&self, name: &str) -> Answer<Option<ProjectRecord>> {
        Ok(self.all_projects().await?.into_iter().find(|project| same_name(&project.name, name)))
    }

    async fn create_project(&self, name: &str) -> Result<ProjectRecord> {
        let mut fields = json!({ "name": name, "workspace": self.workspace, "default_view": "board" });
        if let Some(team) = self.team().await? {
            fields["team"] = team.into();
        }
        Ok(self.api.make(&post("/projects", fields, None), || self.project_named(name)).await?)
    }

    /// In an organisation, a project needs a team. A user who has only one needn't name it.
    async fn team(&self) -> Result<Option<String>> {
        if let Some(team) = &self.config.board.team {
            return Ok(Some(team.trim().to_owned()));
        }
        let workspace: Workspace = self.api.one(&get(format!("/workspaces/{}", self.workspace), &[])).await?;
        if workspace.is_organization != Some(true) {
            return Ok(None);
        }
        let mut teams = self.api.all::<Named>(&get("/users/me/teams", &[("organization", &self.workspace)])).await?;
        if teams.len() > 1 {
            let teams = text::list(teams.iter().map(|team| format!("{} ({})", team.gid, team.name)), 20);
            return Err(Error::usage("a new project in this organisation needs a team")
                .hint(format!("Pass --team to init, or set board.team, with one of {teams}.")));
        }
        Ok(teams.pop().map(|team| team.gid))
    }

    /// Renames `spare`, or else adds a column to the right of `left`.
    async fn create_column(
        &self,
        project: &str,
        name: &str,
        spare: Option<&Named>,
        left: Option<String>,
    ) -> Result<Named> {
        let mut fields = json!({ "name": name });
        if let Some(left) = left {
            fields["insert_after"] = left.into();
        }
        let request = match spare {
            Some(spare) => put(format!("/sections/{}", spare.gid), fields, None),
            None => post(format!("/projects/{project}/sections"), fields, None),
        };
        let look =
            || async { Ok(self.sections(project).await?.into_iter().find(|section| same_name(&section.name, name))) };
        Ok(self.api.make(&request, look).await?)
    }
}
