//! Set-up, gates and verification commands: running them, and telling whose fault a failure is.

use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use super::git::{Repo, Worktree, short};
use super::home::{Home, Lock, append_to};
use super::landing::newest_target;
use super::scope::LOCKFILES;
use super::stopped;
use crate::agent::process::{End, Job};
use crate::agent::{Cancel, Secrets};
use crate::config::{Config, Gates};
use crate::error::{Error, ErrorKind, Result};
use crate::protocol::{paths, text};
use crate::spread::CORES;

/// With the lockfiles, the default for `worktree.setup_inputs`.
const MANIFESTS: &[&str] =
    &["**/package.json", "**/Cargo.toml", "**/go.mod", "**/pyproject.toml", "**/requirements*.txt", "**/Gemfile"];
const TELLING_LINES: usize = 5;

static TELLING: LazyLock<Regex> = LazyLock::new(|| {
    let signs =
        r"(?i)error(s|\[\w+\])?\b|\bfail(s|ed|ure)?\b|panicked|assert|exception|\bnot ok\b|not found|\bexpected\b";
    Regex::new(signs).expect("a built-in pattern is valid")
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Setup,
    Lint,
    Test,
    Coverage,
    /// The card's own, which may well fail without the card.
    Verification,
}

#[derive(Debug, Clone)]
pub struct Check {
    pub kind: Kind,
    pub command: String,
}

impl Check {
    pub fn new(kind: Kind, command: Option<&String>) -> Option<Self> {
        command.map(|command| Self { kind, command: command.clone() })
    }

    /// Those that are configured.
    pub fn gates(gates: &Gates) -> Vec<Self> {
        let all = [(Kind::Lint, &gates.lint), (Kind::Test, &gates.test), (Kind::Coverage, &gates.coverage)];
        all.into_iter().filter_map(|(kind, command)| Self::new(kind, command.as_ref())).collect()
    }

    pub fn name(&self) -> &'static str {
        match self.kind {
            Kind::Setup => "set-up command",
            Kind::Lint => "lint gate",
            Kind::Test => "test gate",
            Kind::Coverage => "coverage gate",
            Kind::Verification => "verification command",
        }
    }
}

#[derive(Debug)]
pub struct Failure {
    pub check: Check,
    end: End,
    output: String,
}

impl Failure {
    /// The lines that say most about what went wrong.
    fn gist(&self) -> String {
        let lines = || self.output.lines().map(str::trim).filter(|line| !line.is_empty());
        let is_passing = |line: &str| line.ends_with(" ok") || line.starts_with("ok ");
        let mut gist: Vec<_> = lines().filter(|l| TELLING.is_match(l) && !is_passing(l)).take(TELLING_LINES).collect();
        if gist.is_empty() {
            gist = lines().rev().take(TELLING_LINES).collect();
            gist.reverse();
        }
        let ending = format!("the {} {}", self.check.name(), self.end);
        if gist.is_empty() || self.end == End::TimedOut {
            gist.insert(0, &ending);
        }
        gist.iter().map(|line| text::shorten(line, 300)).collect::<Vec<_>>().join("\n")
    }

    pub fn prose(&self) -> String {
        let whole = text::quote(&format!("$ {}\n{}", self.check.command, self.output), 6000);
        format!(
            "{}\nThe {} {} when run a second time too:\n{whole}",
            text::quote(&self.gist(), 1600),
            self.check.name(),
            self.end
        )
    }

    /// As an error that is no card's fault. `place` says what was checked.
    pub fn blame(&self, place: &str) -> Error {
        let Check { command, .. } = &self.check;
        Error::new(
            ErrorKind::Stuck,
            format!("the {} fails on {place}\n$ {command}\n{}", self.check.name(), self.gist()),
        )
    }
}

pub struct Checker<'a> {
    pub config: &'a Config,
    pub secrets: Secrets,
    pub log: PathBuf,
    pub cancel: Cancel,
}

impl Checker<'_> {
    /// Masks the values in the `.env` files that were copied into `worktree`.
    pub fn learn_secrets(&mut self, worktree: &Worktree) {
        for bytes in worktree.env_files().flat_map(std::fs::read) {
            self.secrets.add_env_file(&bytes);
        }
    }

    /// Adds a line of our own to the run's log. A log that can't be written is reported by the next command.
    pub fn note(&self, line: &str) {
        let line = text::printable(&self.secrets.mask(line)).into_owned();
        let _ = append_to(&self.log).map(|mut log| writeln!(log, "── {line}"));
    }

    pub async fn target_worktree(&self, repo: &Repo) -> Result<Worktree> {
        let worktree = Worktree::of_target(repo, &self.config.worktree.copy, &self.cancel).await?;
        worktree.withhold_token(&self.secrets).map(|()| worktree)
    }

    /// Checks a card's `commit`. It is an error, and no failure of the card, if the target fails the same gate.
    pub async fn judge(&self, worktree: &mut Worktree, commit: &str, checks: &[Check]) -> Result<Option<Failure>> {
        let Some(failure) = self.first_failure(worktree, commit, checks).await? else { return Ok(None) };
        if failure.check.kind == Kind::Verification {
            return Ok(Some(failure));
        }
        let repo = &worktree.repo.clone();
        if worktree.is_targets() {
            self.blame_target(worktree, &repo.target_tip().await?, &failure.check).await?;
            return Ok(Some(failure));
        }
        let target = newest_target(repo, self).await?;
        self.blame_target(&mut self.target_worktree(repo).await?, &target, &failure.check).await?;
        if repo.git.contains(commit, &target).await? {
            return Ok(Some(failure));
        }
        // The fault may be one that the card started with, and that the target has since mended.
        let merged = worktree.merge(&target, commit).await?;
        if !merged.conflicts.is_empty() {
            return Ok(Some(failure));
        }
        self.note(&format!("Trying again with the newest {} merged in", repo.target()));
        let trial = repo.git.commit(&merged.tree, &[&target, commit], "A trial merge").await?;
        self.first_failure(worktree, &trial, checks).await
    }

    /// An error if `check` fails on `target` itself.
    async fn blame_target(&self, clean: &mut Worktree, target: &str, check: &Check) -> Result<()> {
        let (name, base) = (clean.repo.target().to_owned(), clean.repo.base.clone());
        self.note(&format!("Trying the {} on {name}, without this card", check.name()));
        let again = Some(check.clone()).filter(|check| check.kind != Kind::Setup);
        let Some(failure) = self.first_failure(clean, target, again.as_slice()).await? else { return Ok(()) };
        let error = failure.blame(&format!("{name} ({}) too, without this card's work", short(target)));
        Err(error.hint(format!("Fix it on {base}, or correct the command in the config.")))
    }

    /// Sets `commit` up if need be, and runs `checks` on it until one fails. What they leave in the worktree is scratch.
    pub async fn first_failure(
        &self,
        worktree: &mut Worktree,
        commit: &str,
        checks: &[Check],
    ) -> Result<Option<Failure>> {
        if let Some(setup) = Check::new(Kind::Setup, self.config.worktree.setup.as_ref())
            && self.needs_setup(worktree, commit).await?
        {
            if let Some(failure) = self.run(worktree, commit, &setup).await? {
                return Ok(Some(failure));
            }
            worktree.was_set_up(commit).await?;
        }
        for check in checks {
            if let Some(failure) = self.run(worktree, commit, check).await? {
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }

    async fn needs_setup(&self, worktree: &Worktree, commit: &str) -> Result<bool> {
        let Some(last) = worktree.set_up_on() else { return Ok(true) };
        let Ok(changed) = worktree.repo.git.changed(&[last, commit]).await else { return Ok(true) };
        let mut inputs: Vec<String> = match &self.config.worktree.setup_inputs {
            Some(own) => own.iter().map(|input| format!("{}{input}", worktree.repo.prefix)).collect(),
            None => MANIFESTS.iter().chain(LOCKFILES).map(|&input| input.to_owned()).collect(),
        };
        // Set-up is what checks submodules out, so it must follow them.
        inputs.extend(worktree.submodule_paths().await?.into_iter().chain([".gitmodules".to_owned()]));
        Ok(changed.iter().any(|path| inputs.iter().any(|input| paths::covers(input, path))))
    }

    /// A check that fails is run once more, and alone: it may be flaky, or share a port or a database with another.
    /// Each try starts from `commit`, since a check that mends files, as formatters and snapshot tests do, would else
    /// pass on code that is not the code that lands.
    async fn run(&self, worktree: &mut Worktree, commit: &str, check: &Check) -> Result<Option<Failure>> {
        let mut failure: Option<Failure> = None;
        for _ in 0..2 {
            // One that hangs would hold up every other.
            let alone = failure.as_ref().is_some_and(|first| first.end != End::TimedOut);
            let _turn = self.turn(alone).await?;
            worktree.scratch(commit).await?;
            self.note(&format!("Running the {}: {}", check.name(), check.command));
            let job = Job::shell(&check.command, worktree.folder(), &self.secrets);
            let (timeout, lock) = (Some(worktree.repo.gates.timeout.duration()), Some(worktree.lock()));
            let finished =
                Job { log: Some(&self.log), timeout, lock, cancel: self.cancel.clone(), ..job }.run().await?;
            if finished.end == End::Cancelled {
                return Err(stopped());
            } else if finished.passed() {
                return Ok(None);
            }
            self.note(&format!("The {} {}", check.name(), finished.end));
            failure = Some(Failure { check: check.clone(), end: finished.end, output: finished.output });
        }
        Ok(failure)
    }

    /// There is a lock for each check that may run at once on this machine. Takes one, or to be `alone`, all.
    async fn turn(&self, alone: bool) -> Result<Vec<Lock>> {
        let half_the_cores = || (*CORES / 2).max(2);
        let count = self.config.gates.concurrency.unwrap_or_else(half_the_cores).min(self.config.slots.len());
        let home = Home::of(self.config)?;
        let places: Vec<PathBuf> = (0..count).map(|place| home.lock(format_args!("gate-{place}"))).collect();
        let mut taken = Vec::new();
        // Always in the same order, so that no two wait for each other.
        for choices in places.chunks(if alone { 1 } else { count.max(1) }) {
            taken.push(Lock::take_any(choices, &self.cancel).await?);
        }
        Ok(taken)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gist(end: End, output: &str) -> String {
        Failure { check: Check { kind: Kind::Test, command: "t".into() }, end, output: output.into() }.gist()
    }

    #[test]
    fn the_gist_is_the_errors_or_else_the_end() {
        let output = "Compiling a\ntest error_page ... ok\ntest sum ... FAILED\n  error[E1]: bad\nbye";
        assert_eq!(gist(End::Exited(1), output), "test sum ... FAILED\nerror[E1]: bad");
        assert_eq!(gist(End::Exited(1), "1\n2\n3\n4\n5\n6\n"), "2\n3\n4\n5\n6");
        assert_eq!(gist(End::Exited(3), ""), "the test gate exited with 3");
        assert_eq!(gist(End::TimedOut, "waiting"), "the test gate ran out of time\nwaiting");
    }
}
