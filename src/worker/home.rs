//! What workers keep on this machine, outside the user's checkout: worktrees, logs and locks.

use std::fmt;
use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::agent::Cancel;
use crate::config::{Config, unmarked};
use crate::error::{Error, Result};
use crate::protocol::{Code, Slot, text};

/// Names a card in branches, folders and commits, as `shop/APP-001`. Two projects may use one code.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct CardName(String);

impl CardName {
    pub fn new(project: &str, code: Code) -> Self {
        let folder = match slug(unmarked(project)) {
            // Git can't have both a branch `sweepboard/landed` and a folder of that name.
            taken if taken == "landed" => "landed-project".to_owned(),
            folder => folder,
        };
        Self(format!("{folder}/{}", code.usual()))
    }

    /// The card that a branch or folder called `path` belongs to, if it is one of this project's.
    pub fn parse(project: &str, path: &str) -> Option<Self> {
        let name = Self::new(project, path.split_once('/')?.1.parse().ok()?);
        (name.0 == path).then_some(name)
    }

    pub fn branch(&self) -> String {
        format!("sweepboard/{self}")
    }
}

impl fmt::Display for CardName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn slug(name: &str) -> String {
    let words: Vec<&str> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let slug: String = words.join("-").to_lowercase().chars().take(40).collect();
    if slug.is_empty() { text::sha256(name)[..8].to_owned() } else { slug }
}

/// A folder name that people can recognise and that no other path shares.
fn folder_for(path: &Path, named_after: &Path) -> String {
    let name = slug(&named_after.file_name().unwrap_or_default().to_string_lossy());
    format!("{name}-{}", &text::sha256(path.as_os_str().as_encoded_bytes())[..8])
}

#[derive(Debug, Clone)]
pub struct Home(PathBuf);

impl Home {
    /// `XDG_STATE_HOME` is not read, because cron and a terminal would disagree about it.
    pub fn of(config: &Config) -> Result<Self> {
        if let Some(root) = &config.worktree.root {
            return Ok(Self(config.path(root)));
        }
        let homeless = || Error::usage("this user has no home folder").hint("Set worktree.root in the config.");
        let state = std::env::home_dir().ok_or_else(homeless)?.join(".local/state/sweepboard");
        let file = config.file.canonicalize().unwrap_or_else(|_| config.file.clone());
        Ok(Self(state.join(folder_for(&file, file.parent().unwrap_or(&file)))))
    }

    /// Holds the worktrees of the repository at `top`.
    pub fn worktrees(&self, top: &Path) -> PathBuf {
        self.0.join("worktrees").join(folder_for(top, top))
    }

    pub fn all_logs(&self) -> PathBuf {
        self.0.join("logs")
    }

    pub fn logs(&self, card: &CardName) -> PathBuf {
        self.all_logs().join(&card.0)
    }

    pub fn log(&self, card: &CardName, run: u32) -> PathBuf {
        self.logs(card).join(format!("{run}.log"))
    }

    /// The numbers of the card's runs that have a log here, in order.
    pub fn logged_runs(&self, card: &CardName) -> Vec<u32> {
        let files = self.logs(card).read_dir().into_iter().flatten().flatten();
        let mut runs: Vec<u32> =
            files.filter_map(|file| file.file_name().to_str()?.strip_suffix(".log")?.parse().ok()).collect();
        runs.sort_unstable();
        runs
    }

    /// Locked while a run on `slot` lasts, and touched at each of its heartbeats.
    pub fn busy(&self, slot: Slot) -> PathBuf {
        self.lock(format_args!("{slot}-busy"))
    }

    /// Locked by a process that takes every run on `slot`, so that the sweep need not start one.
    pub fn served(&self, slot: Slot) -> PathBuf {
        self.lock(format_args!("{slot}-served"))
    }

    pub fn lock(&self, name: impl fmt::Display) -> PathBuf {
        self.0.join("locks").join(name.to_string())
    }
}

/// Makes the folder that `path` lies in. Only its owner may enter, since logs and copied files can hold secrets.
pub fn make_parent(path: &Path) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(|cause| Error::io("make", folder, cause))
}

/// How long ago the file was last changed.
pub fn age(path: &Path) -> Option<Duration> {
    path.metadata().and_then(|file| file.modified()).ok()?.elapsed().ok()
}

pub fn append_to(path: &Path) -> Result<File> {
    make_parent(path)?;
    File::options().create(true).append(true).open(path).map_err(|cause| Error::io("open", path, cause))
}

/// An OS lock on a file. It ends with the process, however that ends.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    const POLL: Duration = Duration::from_millis(10);

    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        let file = append_to(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(Error::io("lock", path, cause)),
        }
    }

    pub async fn take(path: &Path) -> Result<Self> {
        Self::take_any(&[path.to_owned()], &Cancel::new()).await
    }

    /// Waits for whichever is free first.
    pub async fn take_any(paths: &[PathBuf], cancel: &Cancel) -> Result<Self> {
        while !cancel.is_cancelled() {
            if let Some(lock) = paths.iter().find_map(|path| Self::try_take(path).transpose()) {
                return lock;
            }
            tokio::time::sleep(Self::POLL).await;
        }
        Err(super::stopped())
    }

    /// Takes it unless it stays held. [`Lock::is_held`] holds it for an instant, so one try would not do.
    pub async fn take_if_free(path: &Path) -> Result<Option<Self>> {
        tokio::time::timeout(10 * Self::POLL, Self::take(path)).await.ok().transpose()
    }

    pub fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub fn file(&self) -> &File {
        &self.0
    }

    /// A child process that is given this file holds the lock for as long as it lives.
    pub fn into_file(self) -> File {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_has_one_branch_however_its_code_and_project_are_written() {
        let branch = |project, code: &str| CardName::new(project, code.parse().unwrap()).branch();
        assert_eq!(branch("[SDLC] Web shop", "APP-1"), "sweepboard/web-shop/APP-001");
        assert_eq!(branch("../web..shop", "APP-001"), "sweepboard/web-shop/APP-001");
        assert_eq!(branch("Landed", "APP-1"), "sweepboard/landed-project/APP-001");
    }
}
