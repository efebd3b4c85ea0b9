//! Removing the worktrees, branches and logs that cards no longer need, and never any unmerged work.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use serde::Serialize;

use super::git::{Repo, Worktree};
use super::home::{CardName, Home, age};
use super::landing::Record;
use crate::agent::Cancel;
use crate::board::Board;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::model::{Card, Project, Scope};
use crate::protocol::Stage;

const LOGS_LAST: Duration = Duration::from_secs(30 * 86_400);

#[derive(Debug, Default, Serialize)]
pub struct Cleaned {
    /// Cards whose worktree was removed.
    pub worktrees: Vec<CardName>,
    /// Branches that were removed, since all their work has landed.
    pub branches: Vec<String>,
    /// Branches that were kept, since they hold work that has not landed.
    pub unmerged: Vec<String>,
    /// Cards whose logs were removed.
    pub logs: Vec<CardName>,
    pub errors: Vec<String>,
}

pub async fn clean(config: &Config, board: &dyn Board, projects: &[Project]) -> Result<Cleaned> {
    let mut cleaned = Cleaned::default();
    for project in projects {
        let listed = board.list(&project.id, Scope::Open).await?;
        let name = |card: &Card| Some((CardName::new(&project.name, card.code()?), card.column));
        let open: BTreeMap<CardName, Stage> = listed.iter().filter_map(name).collect();
        for name in std::iter::once(None).chain(config.repos.keys().map(|name| Some(name.as_str()))) {
            let repo = Repo::open(config, &config.project(&project.name), name).await?;
            repo.fetch().await?;
            let branches =
                repo.git.run(&["for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/sweepboard/"]).await?;
            let mut cards = cards_under(&repo.worktrees, &project.name);
            cards.extend(branches.lines().filter_map(|branch| CardName::parse(&project.name, branch)));
            for card in cards.iter().filter(|card| !open.get(card).is_some_and(|column| column.is_active())) {
                if let Err(error) = cleaned.card(&repo, card, open.contains_key(card)).await {
                    cleaned.errors.push(format!("{card}: {}", error.with_hint()));
                }
            }
            Worktree::remove_idle(&repo, None).await?;
        }
        let home = Home::of(config)?;
        for card in cards_under(&home.all_logs(), &project.name).into_iter().filter(|card| !open.contains_key(card)) {
            let folder = home.logs(&card);
            if age(&folder).is_some_and(|age| age > LOGS_LAST) {
                std::fs::remove_dir_all(&folder).map_err(|cause| Error::io("remove", &folder, cause))?;
                cleaned.logs.push(card);
            }
        }
    }
    Ok(cleaned)
}

/// The project's cards that have a folder two levels under `top`.
fn cards_under(top: &Path, project: &str) -> BTreeSet<CardName> {
    let inside = |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let folders = inside(top).flat_map(|folder| inside(&folder).collect::<Vec<_>>());
    folders.filter_map(|folder| CardName::parse(project, folder.strip_prefix(top).ok()?.to_str()?)).collect()
}

impl Cleaned {
    /// A card that is still open keeps its worktree along with its work, since a person may be busy in it.
    async fn card(&mut self, repo: &Repo, card: &CardName, is_open: bool) -> Result<()> {
        let branch = card.branch();
        let mut stranded = None;
        if Worktree::is_idle(repo, Some(card)) {
            // Opening it commits what is in it.
            stranded = Worktree::of_card(repo, card, &[], &Cancel::new()).await?.stranded;
        }
        let tip = repo.local_tip(&branch).await?;
        let unmerged = match &tip {
            Some(tip) => !is_merged(repo, card, tip).await?,
            None => false,
        };
        let stays = is_open && (unmerged || stranded.is_some());
        self.unmerged.extend(stranded.map(|stranded| stranded.branch));
        if !stays && Worktree::remove_idle(repo, Some(card)).await? {
            self.worktrees.push(card.clone());
        }
        if unmerged {
            self.unmerged.push(branch);
        } else if let Some(tip) = tip {
            repo.drop_branch(&branch, &tip).await?;
            self.branches.extend(repo.local_tip(&branch).await?.is_none().then_some(branch));
        }
        Ok(())
    }
}

async fn is_merged(repo: &Repo, card: &CardName, tip: &str) -> Result<bool> {
    let target = repo.target_tip().await?;
    let record = Record::find(repo, card, &format!("{tip}..{target}")).await?;
    if matches!(record, Some(Record::Landed { source, .. }) if source == tip) || repo.git.contains(&target, tip).await?
    {
        return Ok(true);
    }
    // It may have been squashed by a person, or by a pull request.
    let merged = Worktree::of_target(repo, &[], &Cancel::new()).await?.merge(&target, tip).await?;
    Ok(merged.conflicts.is_empty() && merged.tree == repo.git.tree_of(&target).await?)
}

/// For a card whose pull request was merged with `head` as its last commit.
pub(super) async fn after_merge(config: &Config, project: &str, card: &Card, head: &str) -> Result<()> {
    let Some(name) = card.code().map(|code| CardName::new(project, code)) else { return Ok(()) };
    let repo = Repo::of_card(config, &config.project(project), card).await?;
    repo.fetch().await?;
    Worktree::remove_idle(&repo, Some(&name)).await?;
    repo.drop_branch(&name.branch(), head).await
}
