//! `land = "pr"`: opening a card's pull request, and turning what becomes of it into a verdict.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::git::{Repo, short};
use super::home::{Home, Lock};
use super::verdict::Verdict;
use super::{clean, commit_in, posted};
use crate::agent::Secrets;
use crate::board::Board;
use crate::board::github::pulls::{NewPull, Pull, PullState, Pulls};
use crate::config::{BoardKind, Config};
use crate::error::{Error, Result};
use crate::model::{Back, Card, Edit, Want};
use crate::protocol::{TagKind, Waiting, tag, text};
use crate::sweep::Waiter;

pub async fn open(config: &Arc<Config>, repo: &Repo, new: NewPull<'_>) -> Result<Pull> {
    let remote = repo.remote.as_deref().unwrap_or_default();
    let url = repo.git.run(&["config", "--get", &format!("remote.{remote}.url")]).await?;
    let board = &config.board;
    let of_board = board.repository.as_ref().filter(|_| board.kind == BoardKind::Github).map(|name| {
        if name.contains('/') { name.clone() } else { format!("{}/{name}", board.owner.as_deref().unwrap_or_default()) }
    });
    let unknown = || {
        Error::usage(format!("the remote {remote} is not a GitHub repository, so no pull request can be opened"))
            .hint("Change project.remote or project.land.")
    };
    Pulls::new(config, &repository_in(&url).or(of_board).ok_or_else(unknown)?)?.open(new).await
}

/// `owner/name`, from an https or ssh address.
fn repository_in(url: &str) -> Option<String> {
    let path = match url.split_once("://") {
        Some(("file", _)) => return None,
        Some((_, rest)) => rest.split_once('/')?.1,
        None => url.split_once(':')?.1,
    };
    let mut parts = path.trim_end_matches('/').trim_end_matches(".git").rsplit('/');
    let (name, owner) = (parts.next()?, parts.next()?);
    Some(format!("{owner}/{name}"))
}

/// The repository and number of the pull request that `card` waits for, unless its fate is already posted.
fn awaited(card: &Card) -> Option<(String, u64)> {
    let run = TagKind::Run.with(card.header().filter(|header| header.waiting == Some(Waiting::PullRequest))?.run);
    let endings = [TagKind::IntegrateWaiting, TagKind::IntegratePass, TagKind::IntegrateFail, TagKind::BuildBlocked];
    let newest = posted(card, &endings).find(|tags| tags.iter().all(|tag| tag.kind != TagKind::Run || *tag == run))?;
    let url = &newest.iter().find(|tag| tag.kind == TagKind::IntegrateWaiting)?.text;
    let (repository, number) = url.trim().rsplit_once("/pull/")?;
    Some((repository_in(repository)?, number.parse().ok()?))
}

fn fate(pull: &Pull) -> Option<Verdict> {
    let url = &pull.url;
    let checks = pull.failed_checks.iter().map(|check| format!("The check {} failed: {}", check.name, check.text));
    let reviews = pull.changes_requested.iter().map(|ask| format!("{} asks for changes: {}", ask.reviewer, ask.text));
    let objections = checks.chain(reviews).collect::<Vec<_>>().join("\n");
    Some(match &pull.state {
        PullState::Merged(commit) => {
            Verdict::new(&[TagKind::IntegratePass], format!("{url} was merged as {}.", short(commit))).on(commit)
        }
        PullState::Closed => {
            let prose = format!("{url} was closed. Resume the card to open another, or cancel it.");
            Verdict::stop(TagKind::BuildBlocked, "its pull request was closed without merging", prose)
        }
        PullState::Open if objections.is_empty() => return None,
        PullState::Open => {
            let prose = format!("{}\nThis was on {url}", text::quote(&objections, 8000));
            Verdict::new(&[TagKind::IntegrateFail], prose).on(&pull.head)
        }
    })
}

/// Posts a verdict on each waiting card whose pull request has come to something. Gives whether any had, and faults.
pub async fn poll(config: &Arc<Config>, board: &dyn Board, waiting: &[Waiter]) -> (bool, Vec<Error>) {
    let (mut faults, mut by_repository) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    let want = |card: &Waiter| Want { project: card.project.clone(), card: card.card.clone(), back: Back::Whole };
    for (waiter, read) in
        waiting.iter().zip(board.fetch(&[], &waiting.iter().map(want).collect::<Vec<_>>()).await.reads)
    {
        match read.map(|card| card.as_ref().and_then(awaited)) {
            Ok(Some((repository, number))) => by_repository.entry(repository).or_default().push((waiter, number)),
            Ok(None) => {}
            Err(fault) => faults.push(fault),
        }
    }
    let mut decided = false;
    for (repository, cards) in by_repository {
        let numbers: Vec<u64> = cards.iter().map(|&(_, number)| number).collect();
        let pulls = match Pulls::new(config, &repository) {
            Ok(pulls) => pulls.read(&numbers).await,
            Err(fault) => vec![Err(fault)],
        };
        for ((waiter, _), pull) in cards.into_iter().zip(pulls) {
            match async { tell(config, board, waiter, &pull?).await }.await {
                Ok(told) => decided |= told,
                Err(fault) => faults.push(Error { message: format!("{}: {fault}", waiter.code), ..fault }),
            }
        }
    }
    (decided, faults)
}

async fn tell(config: &Config, board: &dyn Board, waiter: &Waiter, pull: &Pull) -> Result<bool> {
    let Some(verdict) = fate(pull) else { return Ok(false) };
    // Another sweep, here or on another machine, may have been quicker.
    let _turn = Lock::take(&Home::of(config)?.lock("pulls")).await?;
    let card = board.read(&waiter.project, &waiter.card, Back::Whole).await?;
    let Some(card) = card.filter(|card| awaited(card).is_some() && is_current(card, pull)) else { return Ok(false) };
    // Two machines can still both get here. With the run's number, the second verdict counts for nothing.
    let run = card.header().map(|header| TagKind::Run.with(header.run));
    let prose = Secrets::from_env().mask(&verdict.prose).into_owned();
    board
        .edit(&waiter.project, &card, Edit::Comment(tag::comment(verdict.tags.into_iter().chain(run), &prose)))
        .await?;
    if matches!(pull.state, PullState::Merged(_)) {
        // `clean` gets whatever this misses.
        let _ = clean::after_merge(config, &waiter.project_name, &card, &pull.head).await;
    }
    Ok(true)
}

/// Just after a push, GitHub may still show the commit whose failure has already been a retry.
fn is_current(card: &Card, pull: &Pull) -> bool {
    let named =
        |kind| posted(card, &[kind]).next().and_then(|tags| commit_in(&tags)).is_some_and(|commit| commit == pull.head);
    pull.state != PullState::Open || named(TagKind::IntegrateWaiting) || !named(TagKind::IntegrateFail)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_is_read_from_any_form_of_address_but_a_path() {
        for url in ["https://github.com/acme/shop.git", "git@github.com:acme/shop", "ssh://git@ghe:22/acme/shop.git/"] {
            assert_eq!(repository_in(url).as_deref(), Some("acme/shop"), "{url}");
        }
        assert_eq!([repository_in("/srv/acme/shop.git"), repository_in("file:///acme/shop")], [None, None]);
    }
}
