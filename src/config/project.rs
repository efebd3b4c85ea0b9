//! `[project]` and `[projects."NAME"]`

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Config, same_project};
use crate::protocol::{Code, Money, Stage};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    #[default]
    Sonnet,
    Opus,
}

impl Profile {
    /// What a run costs if it reports nothing.
    pub fn estimate(self, stage: Stage) -> Money {
        let cents = match self {
            Self::Sonnet => [10, 40, 10, 5, 3],
            Self::Opus => [100, 300, 50, 100, 25],
        };
        Stage::ACTIVE.iter().position(|&each| each == stage).map_or(Money::ZERO, |at| Money::cents(cents[at]))
    }

    /// A card's cost above which to warn, and to stop.
    fn caps(self) -> (Money, Money) {
        match self {
            Self::Sonnet => (Money::cents(300), Money::cents(1000)),
            Self::Opus => (Money::cents(800), Money::cents(2000)),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Land {
    /// Onto `sweepboard/landed`.
    #[default]
    Branch,
    /// Onto the remote's base.
    Push,
    /// Through a GitHub pull request.
    Pr,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ProjectTable {
    /// The git repository. Default: the config's folder.
    repo: Option<PathBuf>,
    /// The spec, from the repository's root. Default: `SPEC.md`.
    spec: Option<PathBuf>,
    /// Read the spec from this git ref, freshly fetched, such as `origin/main`.
    spec_ref: Option<String>,
    /// Cost estimates and caps. Default: `sonnet`.
    profile: Option<Profile>,
    /// The branch that cards start from. Default: the remote's default branch, `main`, `master`, or what was checked out
    /// for the first card.
    base: Option<String>,
    /// Where finished work goes. Default: `branch`.
    land: Option<Land>,
    /// The git remote that workers share. Default: `origin`.
    remote: Option<String>,
    /// For new codes. Default: that of the project's cards, or else its name.
    prefix: Option<String>,
    /// Paths that any card may change, such as generated files. Default: the usual lockfiles.
    shared_files: Option<Vec<String>>,
    /// Files that every prompt carries. Default: `AGENTS.md`, `CLAUDE.md`, `CONTRIBUTING.md` and the spec.
    context: Option<Vec<String>>,
    /// A folder of prompt templates that replace the built-in ones. Default: `.sweepboard/prompts`.
    prompts: Option<PathBuf>,
}

/// One project's settings, with defaults filled in and paths made absolute.
#[derive(Debug, Clone)]
pub struct ProjectConfig {
    pub repo: PathBuf,
    /// As written: from the repository's root.
    pub spec: PathBuf,
    pub spec_ref: Option<String>,
    pub profile: Profile,
    pub warn_cost: Money,
    pub max_cost: Money,
    pub base: Option<String>,
    pub land: Land,
    pub remote: String,
    pub prefix: Option<String>,
    pub shared_files: Option<Vec<String>>,
    pub context: Option<Vec<String>>,
    pub prompts: Option<PathBuf>,
}

impl Config {
    pub fn project(&self, name: &str) -> ProjectConfig {
        let own = self.projects.iter().find(|(named, _)| same_project(named, name)).map(|(_, table)| table);
        macro_rules! setting {
            ($key:ident) => {
                own.and_then(|table| table.$key.clone()).or_else(|| self.project.$key.clone())
            };
        }
        let profile = setting!(profile).unwrap_or_default();
        ProjectConfig {
            repo: self.path(setting!(repo).unwrap_or_default()),
            spec: setting!(spec).unwrap_or_else(|| "SPEC.md".into()),
            spec_ref: setting!(spec_ref),
            profile,
            warn_cost: self.limits.warn_cost.unwrap_or(profile.caps().0),
            max_cost: self.limits.max_cost.unwrap_or(profile.caps().1),
            base: setting!(base),
            land: setting!(land).unwrap_or_default(),
            remote: setting!(remote).unwrap_or_else(|| "origin".into()),
            prefix: setting!(prefix),
            shared_files: setting!(shared_files),
            context: setting!(context),
            prompts: setting!(prompts).map(|path| self.path(path)),
        }
    }
}

pub(super) fn check(config: &Config) -> Result<(), String> {
    for table in config.projects.values().chain([&config.project]) {
        if let Some(prefix) = table.prefix.as_ref().filter(|prefix| Code::new(prefix, 1).is_none()) {
            return Err(format!("project.prefix `{prefix}` can't start a code; use letters and digits, such as APP"));
        }
        let names = [&table.spec_ref, &table.base, &table.remote];
        if let Some(name) = names.into_iter().flatten().find(|name| name.starts_with('-') || name.is_empty()) {
            return Err(format!("`{name}` under [project] is no git ref or remote"));
        }
    }
    Ok(())
}
