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
    match project.status() {
        Some(card) => Ok(card.clone()),
        None => ensure_statuses(board, config, &[&project.id]).await?.remove(0),
    }
}

/// A Status card for each of these projects, which had none. Another process may have made some since.
pub async fn ensure_statuses(board: &dyn Board, config: &Config, projects: &[&str]) -> Result<Vec<Result<Card>>> {
    let _turn = take_turn(config).await?;
    let fresh = board.projects().await?.projects;
    let new = NewCard { title: STATUS_TITLE.into(), description: "[STATUS]".into(), column: Stage::NeedsHuman };
    let mut cards = Vec::new();
    for &project in projects {
        cards.push(match fresh.iter().find(|each| each.id == project).and_then(Project::status) {
            Some(card) => Ok(card.clone()),
            None => board.create(project, &new).await,
        });
    }
    Ok(cards)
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
