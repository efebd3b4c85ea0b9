//! `[gates]`, `[worktree]` and `[review]`

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Config, Span};
use crate::protocol::paths;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gates {
    /// A shell command that ends Build.
    pub lint: Option<String>,
    /// A shell command that is the Test stage.
    pub test: Option<String>,
    /// A shell command that ends Review.
    pub coverage: Option<String>,
    /// A gate, verification command or set-up that takes longer has failed.
    pub timeout: Span,
    /// How many of them run at once on one machine. Default: half its cores, and at least 2.
    pub concurrency: Option<usize>,
}

impl Gates {
    /// Those that are configured.
    pub fn commands(&self) -> Vec<String> {
        [&self.lint, &self.test, &self.coverage].into_iter().flatten().cloned().collect()
    }
}

impl Default for Gates {
    fn default() -> Self {
        Self { lint: None, test: None, coverage: None, timeout: Span::minutes(30), concurrency: None }
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Worktree {
    /// The folder for worktrees and logs. Default: one of its own under `~/.local/state/sweepboard`.
    pub root: Option<PathBuf>,
    /// A shell command that prepares a new worktree, such as `npm ci`. What it makes is never committed.
    pub setup: Option<String>,
    /// Set-up runs again when one of these files changes. Default: the usual manifests and lockfiles. Submodules always count.
    pub setup_inputs: Option<Vec<String>>,
    /// Untracked files and folders to copy from your checkout, such as `.env`. They are never committed.
    pub copy: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Review {
    /// One more reviewer for each, such as `"security"`. All of them must pass.
    pub lenses: Vec<String>,
}

pub(super) fn check(config: &Config) -> Result<(), String> {
    for gates in config.repos.values().filter_map(|repo| repo.gates.as_ref()).chain([&config.gates]) {
        if gates.timeout == Span::default() || gates.concurrency == Some(0) {
            return Err("gates.timeout and gates.concurrency must be above zero".to_owned());
        }
        // An empty command succeeds, and would pass for a check.
        let commands = [("lint", &gates.lint), ("test", &gates.test), ("coverage", &gates.coverage)];
        if let Some((key, _)) = commands.iter().find(|(_, command)| command.as_deref().map(str::trim) == Some("")) {
            return Err(format!("gates.{key} is empty; give it a command, or leave it out"));
        }
    }
    if config.review.lenses.iter().any(|lens| lens.trim().is_empty()) {
        return Err("review.lenses has an empty name".to_owned());
    }
    match config.worktree.copy.iter().find(|path| path.trim().is_empty() || paths::escapes(path)) {
        Some(path) => Err(format!("worktree.copy names `{path}`, which is no path inside the repository")),
        None => Ok(()),
    }
}
