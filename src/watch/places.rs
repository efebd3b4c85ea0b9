//! What the schedule and the watchdog keep on this machine, for one config.

use std::fs::DirBuilder;
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::protocol::text;

/// Apart from the worktrees and from any repository, since the env file holds secrets.
#[derive(Debug, Clone)]
pub struct Places {
    pub home: PathBuf,
    /// Tells this config's entries from all others in a scheduler.
    pub name: String,
}

impl Places {
    pub fn of(config_file: &Path) -> Result<Self> {
        let homeless = || Error::usage("this user has no home folder").hint("Set HOME.");
        let file = config_file.canonicalize().unwrap_or_else(|_| config_file.to_owned());
        let name = format!("sweepboard-{}", &text::sha256(file.as_os_str().as_encoded_bytes())[..8]);
        Ok(Self { home: std::env::home_dir().ok_or_else(homeless)?, name })
    }

    pub fn env_file(&self) -> PathBuf {
        self.home.join(format!(".config/sweepboard/{}.env", self.name))
    }

    pub fn log(&self) -> PathBuf {
        self.home.join(format!(".local/state/sweepboard/{}.log", self.name))
    }

    /// The watchdog's marks that the board could not take.
    pub fn told(&self) -> PathBuf {
        self.log().with_extension("told")
    }
}

pub(super) fn make_parent(path: &Path) -> std::io::Result<&Path> {
    let folder = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map(|()| folder)
}

/// Replaces the file at once, with one that only its owner can read.
pub(super) fn write_private(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(make_parent(path)?)?;
        file.write_all(text.as_bytes())?;
        file.persist(path).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(|cause| Error::io("write", path, cause).hint("Check that this account may write there."))
}
