//! The lock among sweeps on one machine. The system frees it when its holder dies.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::time::SystemTime;

use crate::board::Board;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::protocol::{Time, text};

/// This machine's name in claims. Two accounts don't share the file lock, so they count as two machines.
pub fn host(config: &Config) -> String {
    let own =
        || format!("{}.{}", rustix::system::uname().nodename().to_string_lossy(), rustix::process::geteuid().as_raw());
    text::inert(&config.board.host.clone().unwrap_or_else(own), 80)
}

/// Held until dropped.
pub struct Held(File);

impl Drop for Held {
    /// Closing is not enough while a child that was just forked still shares the file.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// The lock, or since when another sweep has held it.
pub fn lock(config: &Config, board: &dyn Board) -> Result<Result<Option<Held>, Time>> {
    let Some(path) = path(config, board)? else { return Ok(Ok(None)) };
    let failed =
        |cause: std::io::Error| Error::io("lock", &path, cause).hint("Check that this account may write there.");
    let file = File::options().create(true).append(true).open(&path).map_err(failed)?;
    match file.try_lock() {
        Ok(()) => {
            // Only its owner may set a file's time, and the time is only for a message.
            let _ = file.set_modified(SystemTime::now());
            Ok(Ok(Some(Held(file))))
        }
        Err(TryLockError::WouldBlock) => {
            Ok(Err(file.metadata().and_then(|lock| lock.modified()).map_err(failed)?.into()))
        }
        Err(TryLockError::Error(cause)) => Err(failed(cause)),
    }
}

/// `None` for a board with no folder: loading it says what is wrong.
fn path(config: &Config, board: &dyn Board) -> Result<Option<PathBuf>> {
    let settings = &config.board;
    if let Some(folder) = crate::board::folder(config) {
        return Ok((!board.is_hosted() && folder.is_dir()).then(|| folder.join(".sweep.lock")));
    }
    // Not `TMPDIR`, which differs between cron and a terminal.
    let account = rustix::process::geteuid().as_raw();
    let folder = PathBuf::from(format!("/tmp/sweepboard-{account}"));
    let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder).and_then(|()| folder.symlink_metadata());
    if made.map_err(|cause| Error::io("make", &folder, cause))?.uid() != account {
        return Err(Error::failed(format!("{} belongs to another account", folder.display())).hint("Remove it."));
    }
    let name = format!("{:?} {:?} {:?} {}", settings.api_url, settings.workspace, settings.owner, host(config));
    Ok(Some(folder.join(format!("{}.lock", &text::sha256(name.to_lowercase())[..16]))))
}
