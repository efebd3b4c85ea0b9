//! A repository's branches: the base, the landing target, and each card's.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Git, Sha};
use crate::config::{Config, Gates, Land, ProjectConfig};
use crate::error::{Error, ErrorKind, Result};
use crate::model::Card;
use crate::protocol::text;
use crate::worker::home::{Home, Lock};

pub const LANDED: &str = "sweepboard/landed";
/// This file in `.git` names a base that had to be guessed, so that it stays whatever is checked out or added later.
const FIRST_BASE: &str = "sweepboard-base";
const NETWORK_PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];

#[derive(Debug, Clone)]
pub struct Repo {
    /// Runs at the top of the user's checkout.
    pub git: Git,
    /// Where the project lies in the repository: empty, or a folder with its closing slash.
    pub prefix: String,
    pub common: PathBuf,
    pub worktrees: PathBuf,
    pub gates: Gates,
    pub land: Land,
    pub base: String,
    /// Neither the config nor a usual name gave the base, so the next look might find another.
    pub base_is_guess: bool,
    /// Set where the base and the target are the remote's.
    pub remote: Option<String>,
    /// Card branches live on the remote too, for workers on other machines.
    pub shared: bool,
}

impl Repo {
    pub async fn of_card(config: &Config, project: &ProjectConfig, card: &Card) -> Result<Self> {
        let repo = Self::open(config, project, card.header().and_then(|header| header.tag("REPO"))).await?;
        if repo.base_is_guess {
            let path = repo.common.join(FIRST_BASE);
            std::fs::write(&path, &repo.base).map_err(|cause| Error::io("write", &path, cause))?;
        }
        Ok(repo)
    }

    /// The project's repository, or the one with this name under `[repos]`.
    pub async fn open(config: &Config, project: &ProjectConfig, name: Option<&str>) -> Result<Self> {
        // One card's slip is no reason to pause the project, as a fault in the config is.
        let other = name.map(|name| {
            let found = config.repos.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
            let unknown = || Error::failed(format!("the config has no repository called {}", text::inert(name, 60)));
            found
                .map(|(_, repo)| repo)
                .ok_or_else(|| unknown().hint("Add it under [repos], or correct the card's REPO tag."))
        });
        let other = other.transpose()?;
        let folder = other.map_or_else(|| project.repo.clone(), |repo| config.path(&repo.path));
        let asked = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--show-prefix"];
        let no_repository = |cause: Error| match cause.hint {
            Some(_) => cause,
            None => Error::usage(cause).hint("Workers need a git repository with a commit. Set project.repo to one."),
        };
        let places = Git::at(folder).run(&asked).await.map_err(no_repository)?;
        let mut places = places.lines().map(str::to_owned);
        let [top, common, prefix] = std::array::from_fn(|_| places.next().unwrap_or_default());

        let git = Git::at(&top).with_identity().await?;
        let hosted = config.board.kind.is_hosted();
        let wanted = hosted || project.land != Land::Branch;
        let has_remote = wanted && git.succeeds(&["remote", "get-url", &project.remote]).await?;
        if !has_remote && project.land != Land::Branch {
            return Err(Error::usage(format!("{top} has no remote called {}, so nothing can land", project.remote))
                .hint("Add the remote, or set project.land = \"branch\"."));
        }
        let mut repo = Self {
            git,
            prefix,
            common: common.into(),
            worktrees: Home::of(config)?.worktrees(Path::new(&top)),
            gates: other.and_then(|repo| repo.gates.clone()).unwrap_or_else(|| config.gates.clone()),
            land: project.land,
            base: String::new(),
            base_is_guess: false,
            remote: has_remote.then(|| project.remote.clone()),
            shared: has_remote && hosted,
        };
        repo.base = match other.map_or(&project.base, |repo| &repo.base) {
            Some(base) => base.clone(),
            None => repo.default_branch(&project.remote).await?.ok_or_else(|| {
                let table = name.map_or("project".to_owned(), |name| format!("repos.{}", text::inert(name, 60)));
                Error::usage(format!("{top} has no main or master, and nothing says which branch cards start from"))
                    .hint(format!("Name it under [{table}] in the config, as in base = \"develop\"."))
            })?,
        };
        Ok(repo)
    }

    /// `None` if it could be one of several.
    async fn default_branch(&mut self, remote: &str) -> Result<Option<String>> {
        let theirs = format!("refs/remotes/{remote}/");
        let head = self.git.ask(&["symbolic-ref", "--quiet", &format!("{theirs}HEAD")]).await?;
        for name in head.iter().filter_map(|head| head.strip_prefix(&theirs)).chain(["main", "master"]) {
            if self.tip(name).await?.is_some() {
                return Ok(Some(name.to_owned()));
            }
        }
        if let Ok(name) = std::fs::read_to_string(self.common.join(FIRST_BASE))
            && self.tip(&name).await?.is_some()
        {
            return Ok(Some(name));
        }
        self.base_is_guess = true;
        self.guess_base().await
    }

    /// The remote's default branch, or the one that is checked out, or the only one.
    async fn guess_base(&self) -> Result<Option<String>> {
        let listed = match &self.remote {
            Some(remote) => self.git.run(&["ls-remote", "--symref", remote, "HEAD", "refs/heads/*"]).await?,
            None => self.git.run(&["for-each-ref", "--format=%(refname)", "refs/heads"]).await?,
        };
        let branch = |line: &str| Some(line.split_once("refs/heads/")?.1.split('\t').next()?.to_owned());
        let remotes_head = listed.lines().find(|line| line.starts_with("ref: ")).and_then(branch);
        let names: Vec<_> = listed.lines().filter_map(branch).filter(|name| !name.starts_with("sweepboard/")).collect();
        let current = self.git.ask(&["symbolic-ref", "--quiet", "HEAD"]).await?.as_deref().and_then(branch);
        let only = match &names[..] {
            // With no commit yet, any name leads to the message that asks for one.
            [] => Some("main".to_owned()),
            [only] => Some(only.clone()),
            _ => None,
        };
        Ok(remotes_head.or(current.filter(|current| names.contains(current))).or(only))
    }

    /// Git fails at once where two commands change worktrees or fetch together, so ours take turns.
    pub async fn turn(&self) -> Result<Lock> {
        Lock::take(&self.common.join("sweepboard-turn")).await
    }

    async fn over_network(&self, args: &[&str]) -> Result<String> {
        let _turn = self.turn().await?;
        self.git.run(args).await
    }

    pub async fn fetch(&self) -> Result<()> {
        let Some(remote) = &self.remote else { return Ok(()) };
        let [ours, base] = ["sweepboard/*", &self.base].map(|b| format!("+refs/heads/{b}:refs/remotes/{remote}/{b}"));
        let args = ["fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", remote, &ours, &base];
        for pause in NETWORK_PAUSES {
            if self.over_network(&args).await.is_ok() {
                return Ok(());
            }
            tokio::time::sleep(pause).await;
        }
        self.over_network(&args).await.map(drop)
    }

    /// Returns false if the remote's branch has commits that `commit` lacks.
    pub async fn push(&self, commit: &str, branch: &str) -> Result<bool> {
        let Some(remote) = &self.remote else { return Ok(true) };
        let args = ["push", "--quiet", "--no-follow-tags", remote, &format!("{commit}:refs/heads/{branch}")];
        let mut pauses = NETWORK_PAUSES.into_iter();
        loop {
            let Err(failure) = self.over_network(&args).await else { return Ok(true) };
            // The remote knows best what happened: the push may even have arrived.
            self.fetch().await?;
            match self.remote_tip(branch).await? {
                Some(theirs) if self.git.contains(&theirs, commit).await? => return Ok(true),
                Some(theirs) if !self.git.contains(commit, &theirs).await? => return Ok(false),
                // The remote can be reached and still refuses, as it would for every card.
                _ => tokio::time::sleep(pauses.next().ok_or_else(|| refused(&failure, branch))?).await,
            }
        }
    }

    pub async fn local_tip(&self, branch: &str) -> Result<Option<Sha>> {
        self.git.commit_at(&format!("refs/heads/{branch}")).await
    }

    /// As last fetched.
    pub async fn remote_tip(&self, branch: &str) -> Result<Option<Sha>> {
        let Some(remote) = &self.remote else { return Ok(None) };
        self.git.commit_at(&format!("refs/remotes/{remote}/{branch}")).await
    }

    async fn tip(&self, branch: &str) -> Result<Option<Sha>> {
        self.git.commit_at(&self.full_name(branch)).await
    }

    /// The ref that counts for the base or the target: the remote's, where there is one.
    pub(super) fn full_name(&self, branch: &str) -> String {
        match &self.remote {
            Some(remote) => format!("refs/remotes/{remote}/{branch}"),
            None => format!("refs/heads/{branch}"),
        }
    }

    pub async fn base_tip(&self) -> Result<Sha> {
        self.tip(&self.base).await?.ok_or_else(|| {
            Error::usage(format!("{} has no commit on a branch called {}", self.git.folder().display(), self.base))
                .hint("Make a first commit, or set project.base.")
        })
    }

    /// The branch that cards land on.
    pub fn target(&self) -> &str {
        if self.land == Land::Branch { LANDED } else { &self.base }
    }

    /// Before the first landing, that is the base.
    pub async fn target_tip(&self) -> Result<Sha> {
        match self.tip(self.target()).await? {
            Some(tip) => Ok(tip),
            None => self.base_tip().await,
        }
    }

    /// Moves the target forward to `commit`. Returns false if it has meanwhile moved somewhere else.
    pub async fn advance_target(&self, commit: &str) -> Result<bool> {
        if self.remote.is_some() {
            return self.push(commit, self.target()).await;
        }
        if let Some(checkout) = self.checkout_of(LANDED).await? {
            let place = checkout.display();
            return Err(Error::usage(format!("{LANDED} is checked out in {place}, so it can't be moved"))
                .hint("Run `git switch --detach` there, or switch to another branch."));
        }
        let _turn = self.turn().await?;
        let old = self.local_tip(LANDED).await?.unwrap_or_default();
        let forward = old.is_empty() || self.git.contains(commit, &old).await?;
        if forward {
            self.git.run(&["update-ref", &format!("refs/heads/{LANDED}"), commit, &old]).await?;
        }
        Ok(forward)
    }

    /// The working tree that has `branch` checked out.
    pub async fn checkout_of(&self, branch: &str) -> Result<Option<PathBuf>> {
        let _turn = self.turn().await?;
        let list = self.git.run(&["worktree", "list", "--porcelain"]).await?;
        let wanted = format!("branch refs/heads/{branch}");
        let entry = list.split("\n\n").find(|entry| entry.lines().any(|line| line == wanted));
        Ok(entry.and_then(|entry| entry.lines().next()?.strip_prefix("worktree ")).map(PathBuf::from))
    }

    pub async fn set_branch(&self, branch: &str, commit: &str) -> Result<()> {
        self.git.run(&["update-ref", &format!("refs/heads/{branch}"), commit]).await.map(drop)
    }

    /// Deletes a card's branch, here and on the remote, wherever it still holds no more than `landed`.
    pub async fn drop_branch(&self, branch: &str, landed: &str) -> Result<()> {
        if let Some(ours) = self.local_tip(branch).await?
            && self.git.contains(landed, &ours).await?
            && self.checkout_of(branch).await?.is_none()
        {
            let _turn = self.turn().await?;
            self.git.run(&["update-ref", "-d", &format!("refs/heads/{branch}"), &ours]).await?;
        }
        if let Some((remote, theirs)) = self.remote.as_ref().zip(self.remote_tip(branch).await?)
            && self.git.contains(landed, &theirs).await?
        {
            // The lease makes the deletion depend on the branch being where we saw it.
            let lease = format!("--force-with-lease=refs/heads/{branch}:{theirs}");
            self.over_network(&["push", "--quiet", &lease, remote, &format!(":refs/heads/{branch}")]).await?;
        }
        Ok(())
    }

    /// The range whose diff is what `tip` adds to the target.
    pub async fn own_work(&self, tip: &str) -> Result<String> {
        Ok(format!("{}...{tip}", self.target_tip().await?))
    }
}

fn refused(failure: &Error, branch: &str) -> Error {
    Error::new(ErrorKind::Stuck, failure).hint(format!("Let this machine push to {branch}, or change project.land."))
}
