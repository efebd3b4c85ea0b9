//! A throw-away copy of the user's folder, for a program that must read it and not change it.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Git, files};
use crate::agent::Secrets;
use crate::config::Config;
use crate::error::{Error, Result};

/// Deleted when dropped.
pub struct Replica {
    _top: TempDir,
    pub folder: PathBuf,
}

impl Replica {
    /// Where the agent called `name` may look at `folder`. `None` for a preset, which is given no tool that writes.
    pub async fn for_agent(config: &Config, name: &str, folder: &Path, secrets: &Secrets) -> Result<Option<Self>> {
        if config.agents.get(name).is_some_and(|agent| agent.preset.is_some()) {
            return Ok(None);
        }
        let top = files::temporary_folder()?;
        let place = top.path().join("project");
        let (source, prefix, paths, private) =
            match Git::at(folder).run(&["rev-parse", "--show-toplevel", "--show-prefix"]).await {
                Ok(places) => {
                    let (source, prefix) = places.split_once('\n').unwrap_or((&places, ""));
                    let git = Git::at(source);
                    let private = files::to_copy(&git, prefix, &config.worktree.copy).await?;
                    (PathBuf::from(source), prefix.to_owned(), clone(&git, &place).await?, private)
                }
                Err(_) => (folder.to_owned(), String::new(), vec![PathBuf::new()], Vec::new()),
            };
        // Uncommitted edits count, since the spec is often one.
        for file in paths.iter().flat_map(|path| files::under(&source, path)) {
            if source.join(&file).symlink_metadata().is_ok() {
                files::copy(&source.join(&file), &place.join(&file))?;
            }
        }
        // The agent may need these to start, as it does in a card's worktree.
        for path in private {
            let copy = place.join(&path);
            files::copy_through_link(&source.join(&path), &copy)?;
            if files::is_env(&copy) {
                files::withhold_token(&copy, secrets)?;
            }
        }
        let folder = place.join(prefix);
        std::fs::create_dir_all(&folder).map_err(|cause| Error::io("make", &folder, cause))?;
        Ok(Some(Self { _top: top, folder }))
    }
}

/// Gives `place` the history of `source`, with no way to push back. Lists the files that git does not ignore.
async fn clone(source: &Git, place: &Path) -> Result<Vec<PathBuf>> {
    let to = place.to_string_lossy();
    source.run(&["clone", "--quiet", "--shared", "--no-checkout", "--origin=origin", ".", &to]).await?;
    let clone = source.confined_to(place);
    clone.run(&["remote", "remove", "origin"]).await?;
    clone.run(&["reset", "--quiet"]).await?;
    source.paths(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).await
}
