//! The Status card, and the commands that people post on it.

use super::add::take_turn;
use super::find::readable;
use crate::board::Board;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::model::{Card, Edit, NewCard, Project};
use crate::protocol::{STATUS_TITLE, Stage, Tag, tag};

/// The project's Status card, made if it has none.
pub async fn ensure_status(board: &dyn Board, config: &Config, project: &Project) -> Result<Card> {
    readable(project)?;
    if let Some(card) = project.status() {
        return Ok(card.clone());
    }
    let _turn = take_turn(config).await?;
    let fresh = board.projects().await?.projects.into_iter().find(|each| each.id == project.id);
    if let Some(card) = fresh.as_ref().and_then(Project::status) {
        return Ok(card.clone());
    }
    let card = NewCard { title: STATUS_TITLE.into(), description: "[STATUS]".into(), column: Stage::NeedsHuman };
    board.create(&project.id, &card).await
}

/// Posts `tag` on each project's Status card. One that fails doesn't keep it from the others.
pub async fn signal(board: &dyn Board, config: &Config, projects: &[Project], tag: &Tag) -> Vec<Result<()>> {
    let mut results = Vec::new();
    for project in projects {
        let post = async {
            let card = ensure_status(board, config, project).await?;
            board.edit(&project.id, &card, Edit::Comment(tag::comment([tag.clone()], ""))).await.map(drop)
        };
        let missed = |error: Error| Error { message: format!("{} did not get {tag}: {error}", project.name), ..error };
        results.push(post.await.map_err(missed));
    }
    results
}
