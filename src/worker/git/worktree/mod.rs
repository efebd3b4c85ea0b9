//! A worktree that one process at a time uses, and that loses no work however that process ends.

mod save;
mod submodules;

use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use submodules::Stranded;

use super::files::{self, remove_file};
use super::{Git, Repo, Sha};
use crate::agent::{Cancel, Secrets};
use crate::error::{Error, Result};
use crate::worker::home::{CardName, Lock};

/// What the files in the worktree are. It is written down before they change, for whoever finds them after a crash.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
enum Holds {
    /// What a gate, a reviewer or a trial merge left. It may be thrown away.
    Scratch,
    /// A builder's edits on top of this commit.
    Draft(Sha),
    /// This commit of the card's branch, and anything that a person has done to it since.
    Branch(Sha),
    /// The note is lost, so nothing may be thrown away.
    #[default]
    Unknown,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Note {
    holds: Holds,
    /// Paths that were copied in or made by set-up, and are never committed.
    private: Vec<String>,
    /// The commit on which set-up last succeeded.
    set_up: Option<Sha>,
    #[serde(default)]
    submodules: submodules::Baseline,
}

/// A trial merge or revert.
pub struct Merged {
    /// With conflict markers in it, if there are conflicts.
    pub tree: String,
    pub conflicts: Vec<String>,
}

#[derive(Debug)]
pub struct Worktree {
    pub repo: Repo,
    /// What the last save found.
    pub stranded: Option<Stranded>,
    git: Git,
    folder: PathBuf,
    branch: Option<String>,
    note: Note,
    lock: Lock,
}

impl Worktree {
    /// The card's own. Waits for an earlier run to let go of it, and commits whatever that run left.
    pub async fn of_card(repo: &Repo, card: &CardName, copy: &[String], cancel: &Cancel) -> Result<Self> {
        let mut worktree = Self::open(repo, Self::place(repo, Some(card)), Some(card.branch()), copy, cancel).await?;
        worktree.save("Save work that was left in the worktree").await?;
        Ok(worktree)
    }

    /// The one for the target and for merges onto it. No agent works here, so no ignored file can make a gate pass.
    pub async fn of_target(repo: &Repo, copy: &[String], cancel: &Cancel) -> Result<Self> {
        Self::open(repo, Self::place(repo, None), None, copy, cancel).await
    }

    fn place(repo: &Repo, card: Option<&CardName>) -> PathBuf {
        repo.worktrees.join(card.map_or("_target".to_owned(), CardName::to_string))
    }

    /// Whether the card, or with none the target, has a worktree on this machine that no run is using.
    pub fn is_idle(repo: &Repo, card: Option<&CardName>) -> bool {
        let place = Self::place(repo, card);
        place.exists() && !Lock::is_held(&place.with_extension("lock"))
    }

    /// Returns whether there was such a worktree.
    pub async fn remove_idle(repo: &Repo, card: Option<&CardName>) -> Result<bool> {
        if !Self::is_idle(repo, card) {
            return Ok(false);
        }
        let worktree =
            Self::open(repo, Self::place(repo, card), card.map(CardName::branch), &[], &Cancel::new()).await?;
        worktree.remove().await.map(|()| true)
    }

    async fn open(
        repo: &Repo,
        folder: PathBuf,
        branch: Option<String>,
        copy: &[String],
        cancel: &Cancel,
    ) -> Result<Self> {
        let lock = Lock::take_any(&[folder.with_extension("lock")], cancel).await?;
        let note =
            std::fs::read(folder.with_extension("json")).ok().and_then(|note| serde_json::from_slice(&note).ok());
        let git = repo.git.confined_to(&folder);
        let folder = folder.join(&repo.prefix).components().collect();
        let note = note.unwrap_or_default();
        let mut worktree = Self { repo: repo.clone(), stranded: None, git, folder, branch, note, lock };
        if !worktree.mend().await? {
            worktree.create().await?;
        }
        worktree.copy_in(copy).await?;
        Ok(worktree)
    }

    /// Clears what a killed git left in the way. Returns whether this is a working worktree of our repository.
    async fn mend(&self) -> Result<bool> {
        let places = self.git.run(&["rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir"]).await;
        let Some((own, common)) = places.as_deref().ok().and_then(|places| places.split_once('\n')) else {
            return Ok(false);
        };
        if Path::new(common) != self.repo.common {
            return Ok(false);
        }
        for lock in ["index.lock", "HEAD.lock"] {
            remove_file(&Path::new(own).join(lock))?;
        }
        Ok(true)
    }

    async fn create(&mut self) -> Result<()> {
        let folder = self.top().to_owned();
        if folder.exists() {
            // Git has lost track of it, but the files may be someone's work.
            self.move_out(&folder)?;
        }
        self.note = Note::default();
        self.now_holds(Holds::Scratch)?;
        let (start, place) = (self.repo.target_tip().await?, folder.to_string_lossy());
        let _turn = self.repo.turn().await?;
        // `--force` takes over the name of a worktree whose folder was deleted.
        let add = ["worktree", "add", "--quiet", "--force", "--detach", "--no-checkout", &place, &start];
        self.repo.git.run(&add).await.map(drop)
    }

    /// Puts what is in the way beside the worktree, where a person can still find it.
    fn move_out(&self, path: &Path) -> Result<()> {
        let kept = self.top().with_extension(format!("kept-{:08x}", fastrand::u32(..)));
        std::fs::rename(path, kept).map_err(|cause| Error::io("move", path, cause))
    }

    async fn copy_in(&mut self, patterns: &[String]) -> Result<()> {
        if patterns.is_empty() {
            return Ok(());
        }
        let paths = files::to_copy(&self.repo.git, &self.repo.prefix, patterns).await?;
        self.keep_private(&paths)?;
        let pairs: Vec<_> = paths.iter().map(|p| (self.repo.git.folder().join(p), self.top().join(p))).collect();
        // A file is copied afresh for each run, so that a corrected `.env` arrives. A folder may be huge.
        let work = move || {
            pairs.iter().filter(|(_, to)| !to.is_dir()).try_for_each(|(from, to)| files::copy_through_link(from, to))
        };
        tokio::task::spawn_blocking(work).await.map_err(Error::failed)?
    }

    pub fn is_targets(&self) -> bool {
        self.branch.is_none()
    }

    fn top(&self) -> &Path {
        self.git.folder()
    }

    /// Where agents and gates run.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whoever has this open keeps other runs out of the worktree.
    pub fn lock(&self) -> &File {
        self.lock.file()
    }

    fn write_note(&self) -> Result<()> {
        let (path, draft) = (self.top().with_extension("json"), self.top().with_extension("tmp"));
        let written = std::fs::write(&draft, serde_json::to_vec(&self.note).map_err(Error::failed)?);
        written.and_then(|()| std::fs::rename(&draft, &path)).map_err(|cause| Error::io("write", &path, cause))
    }

    fn now_holds(&mut self, holds: Holds) -> Result<()> {
        self.note.holds = holds;
        self.write_note()
    }

    fn keep_private(&mut self, paths: &[String]) -> Result<()> {
        self.note.private.extend(paths.iter().map(|path| path.trim_end_matches('/').to_owned()));
        self.note.private.sort();
        self.note.private.dedup();
        self.write_note()
    }

    /// A git command, told to ignore the private paths.
    async fn sparing_private(&self, args: &[&str]) -> Result<Vec<u8>> {
        let escaped = |c: char| if c == '/' { c.to_string() } else { format!("\\{c}") };
        let exclude = |path: &String| format!("--exclude=/{}", path.chars().map(escaped).collect::<String>());
        let excludes: Vec<String> = self.note.private.iter().map(exclude).collect();
        self.git.pipe(&args.iter().copied().chain(excludes.iter().map(String::as_str)).collect::<Vec<_>>(), b"").await
    }

    pub fn set_up_on(&self) -> Option<&str> {
        self.note.set_up.as_deref()
    }

    /// Records that set-up succeeded on `commit`, and that whatever it made is private.
    pub async fn was_set_up(&mut self, commit: &str) -> Result<()> {
        let made = ["ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory"];
        self.note.set_up = Some(commit.to_owned());
        self.keep_private(&self.git.list(&made).await?)
    }

    /// Checks out exactly `commit`, on no branch. Whatever happens to the files from here on is thrown away.
    pub async fn scratch(&mut self, commit: &str) -> Result<()> {
        self.now_holds(Holds::Scratch)?;
        self.git.run(&["checkout", "--quiet", "--force", "--detach", commit]).await?;
        // Forced twice, it also removes a repository that a test made.
        self.sparing_private(&["clean", "--quiet", "--force", "--force", "-d"]).await.map(drop)
    }

    async fn attach(&mut self, commit: &str, holds: Holds) -> Result<()> {
        let Some(branch) = self.branch.clone() else { return Ok(()) };
        self.scratch(commit).await?;
        if let Some(other) = self.repo.checkout_of(&branch).await?.filter(|other| other.exists()) {
            return Err(Error::failed(format!("{branch} is checked out in {}", other.display()))
                .hint("Switch to another branch there."));
        }
        self.point(&branch, commit).await?;
        self.note.submodules = self.baseline().await?;
        self.now_holds(holds)
    }

    async fn point(&self, branch: &str, commit: &str) -> Result<()> {
        self.repo.set_branch(branch, commit).await?;
        self.git.run(&["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")]).await.map(drop)
    }

    /// Puts the card's branch at `commit`, for a builder to edit.
    pub async fn draft(&mut self, commit: &str) -> Result<()> {
        self.attach(commit, Holds::Draft(commit.to_owned())).await
    }

    /// Once its work is saved, leaves the worktree on the card's branch, where a person can look at it and work on it.
    pub async fn rest(&mut self) -> Result<()> {
        let Some(branch) = self.branch.clone() else { return Ok(()) };
        match (self.repo.local_tip(&branch).await?, &self.note.holds) {
            (Some(tip), Holds::Branch(left)) if tip == *left => Ok(()),
            (Some(tip), Holds::Branch(_) | Holds::Scratch) => self.attach(&tip, Holds::Branch(tip.clone())).await,
            _ => Ok(()),
        }
    }

    /// Differs whenever the files do.
    pub async fn fingerprint(&self) -> String {
        let status = ["--no-optional-locks", "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"];
        let stamped = |entry: &String| files::stamp(self.top(), Path::new(entry.get(3..).unwrap_or_default()));
        self.git.list(&status).await.unwrap_or_default().iter().map(stamped).collect()
    }

    /// The files such as `.env` that were copied in, or made by set-up.
    pub fn env_files(&self) -> impl Iterator<Item = PathBuf> {
        self.note.private.iter().map(|path| self.top().join(path)).filter(|path| files::is_env(path))
    }

    /// Takes the board's token out of those files.
    pub fn withhold_token(&self, secrets: &Secrets) -> Result<()> {
        self.env_files().try_for_each(|file| files::withhold_token(&file, secrets))
    }

    pub async fn merge(&mut self, onto: &str, commit: &str) -> Result<Merged> {
        self.attempt(onto, &["merge", "--quiet", "--no-commit", "--no-ff", "--no-verify-signatures", commit]).await
    }

    pub async fn revert(&mut self, onto: &str, commit: &str) -> Result<Merged> {
        self.attempt(onto, &["revert", "--no-commit", "--mainline=1", commit]).await
    }

    async fn attempt(&mut self, onto: &str, command: &[&str]) -> Result<Merged> {
        self.scratch(onto).await?;
        let mut conflicts = Vec::new();
        if let Err(failure) = self.git.run(command).await {
            conflicts = self.git.changed(&["--diff-filter=U"]).await?;
            if conflicts.is_empty() {
                return Err(failure);
            }
            self.git.run(&["add", "--update"]).await?;
        }
        Ok(Merged { tree: self.git.run(&["write-tree"]).await?, conflicts })
    }

    /// Deletes the worktree, having committed anything in it. The branch stays.
    pub async fn remove(mut self) -> Result<()> {
        self.save("Save work that was left in the worktree").await?;
        self.now_holds(Holds::Scratch)?;
        // This can take long, so it is not left to git, which others would have to wait for.
        let top = self.top().to_owned();
        let removed = tokio::task::spawn_blocking(move || std::fs::remove_dir_all(top)).await.map_err(Error::failed)?;
        removed.map_err(|cause| Error::io("remove", self.top(), cause))?;
        let _turn = self.repo.turn().await?;
        self.repo.git.run(&["worktree", "remove", "--force", &self.top().to_string_lossy()]).await?;
        remove_file(&self.top().with_extension("json"))
    }
}
