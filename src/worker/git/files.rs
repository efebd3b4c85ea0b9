//! Files in and around a working tree.

use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::Git;
use crate::agent::Secrets;
use crate::error::{Error, Result};
use crate::worker::home::make_parent;

pub fn temporary_folder() -> Result<TempDir> {
    tempfile::tempdir().map_err(|cause| Error::io("write in", &std::env::temp_dir(), cause))
}

/// `path`, or if it is a folder, each file in it that is not git's own. All are from `top`, and no link is followed.
pub fn under(top: &Path, path: &Path) -> Vec<PathBuf> {
    // A closing slash would have a link followed.
    let path: PathBuf = path.components().collect();
    if !top.join(&path).symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return vec![path];
    }
    let names = top.join(&path).read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.filter(|name| name != ".git").flat_map(|name| under(top, &path.join(name))).collect()
}

/// Differs whenever the file does.
pub fn stamp(top: &Path, path: &Path) -> String {
    let file = top.join(path).symlink_metadata().ok();
    format!("{} {:?}", path.display(), file.map(|file| (file.len(), file.modified().ok())))
}

pub fn remove_file(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => Err(Error::io("remove", path, cause)),
        _ => Ok(()),
    }
}

/// Copies a file or a folder. Links inside a folder stay links.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let failed = |cause| Error::io("copy", from, cause);
    let kind = from.symlink_metadata().map_err(failed)?.file_type();
    if kind.is_dir() {
        let mut entries = from.read_dir().map_err(failed)?;
        return entries.try_for_each(|entry| {
            let name = entry.map_err(failed)?.file_name();
            copy(&from.join(&name), &to.join(&name))
        });
    }
    // Removed first, so that nothing is written through a link that an agent left.
    make_parent(to).and(remove_file(to))?;
    if kind.is_symlink() {
        std::os::unix::fs::symlink(from.read_link().map_err(failed)?, to).map_err(failed)
    } else if kind.is_file() {
        std::fs::copy(from, to).map(drop).map_err(failed)
    } else {
        Ok(())
    }
}

/// The untracked files and folders that `worktree.copy` names, from the top of the checkout.
pub async fn to_copy(checkout: &Git, prefix: &str, patterns: &[String]) -> Result<Vec<String>> {
    if patterns.is_empty() {
        return Ok(Vec::new());
    }
    let patterns: Vec<String> = patterns.iter().map(|pattern| format!("{prefix}{pattern}")).collect();
    let mut args = vec!["ls-files", "-z", "--others", "--directory", "--"];
    args.extend(patterns.iter().map(String::as_str));
    checkout.list(&args).await
}

/// [`copy`], except that if `from` is a link, what it leads to is copied.
pub fn copy_through_link(from: &Path, to: &Path) -> Result<()> {
    let from: PathBuf = from.components().collect();
    copy(&from.canonicalize().unwrap_or(from), to)
}

/// Whether it is a file such as `.env`.
pub fn is_env(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().contains("env")) && path.is_file()
}

/// Takes the board's token out of a copied file.
pub fn withhold_token(file: &Path, secrets: &Secrets) -> Result<()> {
    let Ok(text) = std::fs::read_to_string(file) else { return Ok(()) };
    let masked = secrets.mask_board_tokens(&text);
    if masked == text || file.is_symlink() {
        return Ok(());
    }
    // Replaced and not written to, since it may be read-only or share its content with the user's own.
    let write = || {
        let mut new = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
        new.write_all(masked.as_bytes())?;
        new.persist(file).map_err(std::io::Error::from)
    };
    write().map(drop).map_err(|cause| Error::io("write", file, cause))
}
