//! `sweepboard.toml`, validated. Everything has a default, so an empty file is a local board in `board/`.

mod agents;
mod board;
mod launcher;
mod limits;
mod load;
mod misread;
mod notify;
mod project;
mod slots;
mod span;
mod teams;
mod work;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

pub use agents::*;
pub use board::*;
pub use launcher::*;
pub use limits::*;
pub use load::FILE_NAME;
pub use notify::*;
pub use project::*;
pub use slots::*;
pub use span::Span;
pub use teams::*;
pub use work::*;

use crate::protocol::{PROJECT_MARK, Stage};

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The config file, as an absolute path.
    #[serde(skip)]
    pub file: PathBuf,
    pub board: BoardConfig,
    /// Settings for every project.
    project: ProjectTable,
    /// Names a project, and overrides its settings.
    projects: BTreeMap<String, ProjectTable>,
    pub limits: Limits,
    pub gates: Gates,
    pub worktree: Worktree,
    pub review: Review,
    /// With none, the sweep only assigns, and outside workers post the tags.
    pub agents: BTreeMap<String, Agent>,
    /// The agent for a stage, such as `review = "careful"`.
    #[schemars(with = "BTreeMap<String, String>")]
    pub stages: BTreeMap<Stage, String>,
    /// Naming any slot replaces the default four. `[slots."T2..T17"]` names sixteen.
    pub slots: Slots,
    pub launchers: BTreeMap<String, Launcher>,
    pub notify: Notify,
    /// Parts of the project, each with its own paths, agent and prompt. A key given here replaces the shipped one.
    #[schemars(with = "BTreeMap<String, DomainTable>")]
    pub domains: Domains,
    /// Other repositories, for `[REPO:name]`.
    pub repos: BTreeMap<String, Repo>,
}

/// Whether two project names are the same, whatever their case and with or without `[SDLC]`.
pub fn same_project(a: &str, b: &str) -> bool {
    unmarked(a).to_lowercase() == unmarked(b).to_lowercase()
}

/// Whether a project's name starts with `[SDLC]`.
pub fn is_marked(name: &str) -> bool {
    unmarked(name).len() != name.trim().len()
}

/// A project's name without `[SDLC]`.
pub fn unmarked(name: &str) -> &str {
    let split = name.trim().split_at_checked(PROJECT_MARK.len());
    split.filter(|(mark, _)| mark.eq_ignore_ascii_case(PROJECT_MARK)).map_or(name, |(_, rest)| rest).trim()
}

impl Config {
    /// The folder that relative paths start at.
    pub fn root(&self) -> &Path {
        self.file.parent().unwrap_or(Path::new(""))
    }

    /// A path from the config, made absolute. It may start with `~/`.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        let in_home = path.as_ref().strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        in_home.unwrap_or_else(|| self.root().join(path)).components().collect()
    }

    /// The names under `[projects]`.
    pub fn named_projects(&self) -> impl Iterator<Item = &str> {
        self.projects.keys().map(String::as_str)
    }

    /// The config's spelling of an agent's name, given in any letter case.
    pub fn agent_named(&self, name: &str) -> Option<&str> {
        self.agents.keys().find(|known| known.eq_ignore_ascii_case(name)).map(String::as_str)
    }

    /// Whether a project of a hosted board is swept. Anyone can make a project, so a config that runs agents must
    /// name it in full.
    pub fn wants_project(&self, name: &str) -> bool {
        let named = self.named_projects().any(|named| named.trim().to_lowercase() == name.trim().to_lowercase());
        named || (is_marked(name) && self.agents.is_empty())
    }
}
