//! What is remembered of a project between calls: its columns and its automation.

use std::sync::Arc;

use super::GitHub;
use super::nodes::{Column, Field, Workflow};
use crate::board::hosted;
use crate::board::http::locked;
use crate::config::BoardConfig;
use crate::error::{Error, Result};
use crate::protocol::{Stage, text};

#[derive(Debug, Clone)]
pub(super) struct Layout {
    pub id: String,
    pub name: String,
    pub marked: bool,
    pub field: Field,
    /// Those that are on, and move or close issues.
    pub workflows: Vec<Workflow>,
    /// The repository that new issues go in.
    pub repository: String,
}

impl Layout {
    pub fn columns(&self, board: &BoardConfig, wanted: impl Fn(Stage) -> bool) -> Vec<&Column> {
        self.field.options.iter().filter(|column| wanted(board.stage_of(&column.name))).collect()
    }

    /// A column that the config names for `stage` comes before one that is only called by the stage's name.
    pub fn column(&self, board: &BoardConfig, stage: Stage) -> Result<&Column> {
        let (columns, name) =
            (self.columns(board, |each| each == stage && each != Stage::Aside), board.column_for(stage));
        let named = columns.iter().find(|column| column.name.trim().eq_ignore_ascii_case(name.trim()));
        named.or(columns.first()).copied().ok_or_else(|| hosted::no_column(&self.name, stage))
    }

    pub fn missing(&self, board: &BoardConfig) -> Vec<Stage> {
        Stage::COLUMNS.into_iter().filter(|&stage| self.column(board, stage).is_err()).collect()
    }
}

impl GitHub {
    pub(super) fn known_layout(&self, project: &str) -> Option<Arc<Layout>> {
        locked(&self.layouts).get(project).cloned()
    }

    pub(super) fn remember(&self, layout: Layout) -> Arc<Layout> {
        let layout = Arc::new(layout);
        locked(&self.layouts).insert(layout.id.clone(), layout.clone());
        layout
    }

    /// The id may come from another process, in which case the projects are found first.
    pub(super) async fn layout(&self, project: &str) -> Result<Arc<Layout>> {
        if self.known_layout(project).is_none() {
            self.survey(None).await?;
        }
        self.known_layout(project).ok_or_else(|| {
            Error::failed(format!("{} has no project \"{}\" to sweep", self.owner, text::inert(project, 100)))
                .hint("Run `sweepboard doctor` to see which projects there are.")
        })
    }
}
