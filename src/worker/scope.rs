//! Audits the files that a build really changed against those that its card may change.

use std::path::Path;

use super::git::Repo;
use crate::agent::prompt;
use crate::board;
use crate::config::{Config, Preset, ProjectConfig};
use crate::model::Card;
use crate::protocol::{paths, sections, text};

/// This many stray files are critical.
const TOO_MANY: usize = 3;
const MOST_SHOWN: usize = 20;

/// The default for `project.shared_files`.
pub const LOCKFILES: &[&str] = &[
    "**/Cargo.lock",
    "**/package-lock.json",
    "**/pnpm-lock.yaml",
    "**/yarn.lock",
    "**/bun.lock",
    "**/go.sum",
    "**/poetry.lock",
    "**/uv.lock",
    "**/Pipfile.lock",
    "**/Gemfile.lock",
    "**/composer.lock",
];

/// Patterns are relative to the project's folder, and paths to the top of the repository.
#[derive(Debug, Default)]
pub struct Scope {
    prefix: String,
    /// From the top of the repository.
    protected: Vec<String>,
    predicted: Vec<String>,
    shared: Vec<String>,
    own_domain: Vec<String>,
    other_domains: Vec<String>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Audit {
    pub protected: Vec<String>,
    /// In another domain's paths.
    pub foreign: Vec<String>,
    pub stray: Vec<String>,
    /// Changed, though the agent didn't say so.
    pub unclaimed: Vec<String>,
    /// Named by the agent, and not changed.
    pub untouched: Vec<String>,
}

impl Scope {
    pub fn of(card: &Card, config: &Config, project: &ProjectConfig, repo: &Repo) -> Self {
        let board = board::folder(config);
        let mut guarded = vec![config.file.clone(), project.repo.join(&project.spec), prompt::folder(project)];
        // These CLIs may run the hooks in a folder's own settings, with which a builder could steer its reviewer.
        let presets = config.agents.values().filter_map(|agent| agent.preset).filter(|&it| it != Preset::Claude);
        guarded.extend(presets.map(|it| repo.git.folder().join(&repo.prefix).join(format!(".{}", it.name()))));
        let domain = card.header().and_then(|header| header.tag("DOMAIN"));
        let owned = |own: bool| {
            let chosen =
                config.domains.iter().filter(|(name, _)| domain.map(|d| d.eq_ignore_ascii_case(name)) == Some(own));
            chosen.flat_map(|(_, domain)| domain.paths.clone()).collect()
        };
        Self {
            prefix: repo.prefix.clone(),
            protected: guarded.iter().chain(&board).flat_map(|path| within(repo.git.folder(), path)).collect(),
            predicted: sections::predicted_files(card.description()),
            shared: project.shared_files.clone().unwrap_or_else(|| LOCKFILES.iter().map(|&s| s.to_owned()).collect()),
            own_domain: owned(true),
            other_domains: owned(false),
        }
    }

    /// The length of the longest pattern that covers `path`, so that the closer of two owners wins.
    fn cover(&self, patterns: &[String], path: &str) -> Option<usize> {
        let path = path.strip_prefix(&self.prefix)?;
        patterns.iter().filter(|pattern| paths::covers(pattern, path)).map(String::len).max()
    }

    /// `claimed` is the agent's own list of files, or empty if it gave none.
    pub fn audit(&self, changed: &[String], claimed: &[String]) -> Audit {
        let mut audit = Audit::default();
        let compare_claims = !self.predicted.is_empty() && !claimed.is_empty();
        for path in changed {
            let predicted = self.cover(&self.predicted, path).is_some();
            let foreign = self.cover(&self.other_domains, path) > self.cover(&self.own_domain, path);
            let guards = |guarded: &String| Path::new(&path.to_lowercase()).starts_with(guarded.to_lowercase());
            let faults = if self.protected.iter().any(guards) {
                &mut audit.protected
            } else if self.cover(&self.shared, path).is_some() {
                continue;
            } else if foreign && !predicted {
                &mut audit.foreign
            } else if !predicted && !self.predicted.is_empty() {
                &mut audit.stray
            } else if compare_claims && self.cover(claimed, path).is_none() {
                &mut audit.unclaimed
            } else {
                continue;
            };
            faults.push(path.clone());
        }
        let untouched = |claim: &&String| changed.iter().all(|p| self.cover(std::slice::from_ref(claim), p).is_none());
        audit.untouched = claimed.iter().filter(|_| compare_claims).filter(untouched).cloned().collect();
        audit
    }
}

/// `path` from the top of the repository: as it is named, and also where it leads if it is a link.
fn within(top: &Path, path: &Path) -> Vec<String> {
    let named = path.parent().and_then(|folder| Some(folder.canonicalize().ok()?.join(path.file_name()?)));
    let forms = [Some(path.to_owned()), named, path.canonicalize().ok()];
    let inside = forms.iter().flatten().filter_map(|form| form.strip_prefix(top).ok()?.to_str());
    inside.filter(|path| !path.is_empty()).map(str::to_owned).collect()
}

impl Audit {
    pub fn is_clean(&self) -> bool {
        *self == Self::default()
    }

    pub fn is_critical(&self) -> bool {
        !self.protected.is_empty() || !self.foreign.is_empty() || self.stray.len() >= TOO_MANY
    }

    /// A line for each kind of fault, the gravest first.
    pub fn lines(&self) -> Vec<String> {
        let kinds = [
            ("Changed the board, config, prompts or spec", &self.protected),
            ("Changed another domain's files", &self.foreign),
            ("Changed files outside the card's scope", &self.stray),
            ("Changed files that the agent did not mention", &self.unclaimed),
            ("The agent named files that did not change", &self.untouched),
        ];
        let found = kinds.into_iter().filter(|(_, paths)| !paths.is_empty());
        found.map(|(kind, paths)| format!("{kind}: {}", text::list(paths, MOST_SHOWN))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        text.split_whitespace().map(str::to_owned).collect()
    }

    fn scope(predicted: &str) -> Scope {
        let (protected, shared) = (words("board SPEC.md"), words("**/Cargo.lock SPEC.md"));
        Scope { protected, shared, predicted: words(predicted), ..Scope::default() }
    }

    #[test]
    fn two_stray_files_warn_and_three_are_critical() {
        let two = scope("src/").audit(&words("src/a.rs Cargo.lock x y"), &[]);
        assert_eq!((&two.stray, two.is_critical()), (&words("x y"), false));
        assert!(scope("src/").audit(&words("x y z"), &[]).is_critical());
    }

    #[test]
    fn nothing_exempts_a_protected_path() {
        let audit = scope("board/ SPEC.md boards").audit(&words("Board/x.md SPEC.md boards"), &[]);
        assert_eq!(audit, Audit { protected: words("Board/x.md SPEC.md"), ..Audit::default() });
    }

    #[test]
    fn a_card_that_predicts_nothing_may_change_anything_else() {
        assert!(scope("").audit(&words("w x y z"), &words("other")).is_clean());
    }

    #[test]
    fn the_agents_own_list_is_checked_both_ways() {
        let audit = scope("a b c").audit(&words("a b"), &words("./a c"));
        assert_eq!(audit, Audit { unclaimed: words("b"), untouched: words("c"), ..Audit::default() });
    }

    #[test]
    fn the_closer_domain_owns_a_path() {
        let scope = Scope { own_domain: words("src/"), other_domains: words("src/db/ web/"), ..scope("") };
        assert_eq!(scope.audit(&words("src/a src/db/b web/c notes"), &[]).foreign, words("src/db/b web/c"));
    }

    #[test]
    fn a_project_in_a_subfolder_predicts_from_there() {
        let scope = Scope { prefix: "app/".into(), ..scope("src/") };
        assert_eq!(scope.audit(&words("app/src/a src/a"), &[]).stray, words("src/a"));
    }
}
