//! What a run is called on an engine.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use crate::config::Config;
use crate::planner::Run;
use crate::protocol::{Code, text};

static NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"sweepboard-([a-z][a-z0-9-]{0,23})-([0-9]{1,10})-([0-9a-f]{8})([0-9a-f]{4})(?-u:\b)")
        .expect("a built-in pattern is valid")
});

/// As in `sweepboard-app-001-3-5f2c81d09a7e`: the card, the run, and hashes that tell projects and long codes apart.
/// It is a DNS label, and means nothing to a shell.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    card: String,
    pub run: u32,
    project_hash: String,
    code_hash: String,
}

fn project_hash(config: &Config, project: &str) -> String {
    // A hosted project's id is unique, but a local one's is only its folder's name.
    let board = if config.board.kind.is_hosted() { "".into() } else { config.file.to_string_lossy() };
    text::sha256(format!("{board}\n{project}"))[..8].to_owned()
}

impl Name {
    /// `project` is the project's id.
    pub fn new(config: &Config, project: &str, code: Code, run: u32) -> Self {
        let code = format!("{}-{:03}", code.prefix(), code.number());
        Self {
            card: code.chars().take(24).map(|c| if c == '_' { '-' } else { c.to_ascii_lowercase() }).collect(),
            run,
            project_hash: project_hash(config, project),
            code_hash: text::sha256(code)[..4].to_owned(),
        }
    }

    pub fn of(config: &Config, run: &Run) -> Self {
        Self::new(config, &run.project, run.code, run.run)
    }

    /// Every name in an engine's own listing.
    pub fn all_in(listing: &str) -> impl Iterator<Item = Self> {
        NAME.captures_iter(listing).filter_map(|found| {
            let [card, run, project_hash, code_hash] = found.extract().1.map(str::to_owned);
            Some(Self { card, run: run.parse().ok()?, project_hash, code_hash })
        })
    }

    pub fn is_in(&self, config: &Config, project: &str) -> bool {
        self.project_hash == project_hash(config, project)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sweepboard-{}-{}-{}{}", self.card, self.run, self.project_hash, self.code_hash)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn name(project: &str, code: &str, run: u32) -> Name {
        Name::new(&Config::default(), project, code.parse().unwrap(), run)
    }

    #[test]
    fn each_run_has_one_name_that_fits_a_dns_label_and_is_found_in_a_listing() {
        assert_eq!(name("7", "app-1", 3), name("7", "APP-001", 3));
        let long = "A".repeat(24);
        let names = [
            name("7", "APP-1", 3),
            name("8", "APP-1", 3),
            name("7", "APP-1", 4),
            name("7", "A_B-1", 1),
            name("7", "A-B-1", 1),
            name("7", &format!("{long}-999999998"), u32::MAX),
            name("7", &format!("{long}-999999999"), u32::MAX),
        ];
        assert_eq!(names.iter().map(Name::to_string).collect::<BTreeSet<_>>().len(), names.len());
        for name in names {
            assert!(name.to_string().len() <= 63 && !name.to_string().contains('_'), "{name}");
            let listing =
                format!("  {name}.service loaded\nsweepboard-worker/dispatch-{name}-1767520800-0a1b2c3d running");
            assert_eq!(Name::all_in(&listing).collect::<Vec<_>>(), [name.clone(), name]);
        }
    }
}
