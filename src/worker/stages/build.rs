//! Build: the agent edits, and the worker commits, audits and checks.

use super::{Ended, Work, commit_in, posted};
use crate::agent::{Answer, Brief, Role};
use crate::error::Result;
use crate::model::Comment;
use crate::protocol::{Tag, TagKind, scan, text};
use crate::worker::gates::{Check, Kind};
use crate::worker::git::Sha;
use crate::worker::landing::newest_target;
use crate::worker::scope::{Audit, Scope};
use crate::worker::verdict::{Verdict, words};

/// The markers that our own merge writes. `=======` alone may be a heading's underline.
const CONFLICT_MARKER: &str = "^(<<<<<<< HEAD|>>>>>>> [0-9a-f]{40,64})[[:space:]]*$";
/// After this many failures of one diff, another try with it would only cost money.
const SAME_FAILURES: usize = 2;
const FAILURES: [TagKind; 5] =
    [TagKind::LintFail, TagKind::ReviewReject, TagKind::CovFail, TagKind::TestReject, TagKind::IntegrateFail];
const OBJECTIONS: [TagKind; 2] = [TagKind::Steer, TagKind::Rework];

impl Work<'_> {
    pub(super) async fn build(&mut self) -> Ended {
        let start = self.starting_point().await?;
        // If it was the card's own earlier work that broke set-up, the builder is the one to mend it.
        self.checker.judge(&mut self.worktree, &start, &[]).await?;
        let notes = self.build_notes(&start).await?;
        self.worktree.draft(&start).await?;
        let answer = self.ask(Brief { notes: &notes, ..self.brief(Role::Build) }).await.and_then(Self::passing)?;
        let tip = self.commit(start, &answer.summary).await?;
        self.stop_for_submodules()?;
        Ok(self.check(&tip, &answer).await?.on(&tip))
    }

    /// The target, or the card's earlier work with the target merged in and any conflicts left marked.
    async fn starting_point(&mut self) -> Result<Sha> {
        let target = newest_target(&self.repo, &self.checker).await?;
        let Some(tip) = self.tip.clone() else { return Ok(target) };
        if self.repo.git.contains(&tip, &target).await? {
            return Ok(tip);
        } else if self.repo.git.contains(&target, &tip).await? {
            return Ok(target);
        }
        let merged = self.worktree.merge(&tip, &target).await?;
        let message = format!("Merge {} into {}", self.repo.target(), self.branch);
        self.repo.git.commit(&merged.tree, &[&tip, &target], &message).await
    }

    /// What the builder should know of the files that it starts with.
    async fn build_notes(&self, start: &str) -> Result<Vec<String>> {
        let range = self.repo.own_work(start).await?;
        let earlier = self.repo.git.changed(&[&range]).await?;
        let conflicts =
            if earlier.is_empty() { Vec::new() } else { self.files_with(CONFLICT_MARKER, &range, start).await? };
        let notes = [
            ("An earlier run left work in these files", earlier),
            ("Work that has landed since conflicts with this card's. Resolve the conflict markers in", conflicts),
        ];
        let needed = notes.into_iter().filter(|(_, files)| !files.is_empty());
        Ok(needed.map(|(note, files)| format!("{note}: {}", text::list(files, 100))).collect())
    }

    async fn check(&mut self, tip: &str, answer: &Answer) -> Result<Verdict> {
        let said = text::quote(&words(answer), 3000);
        let failed = |why: &str| Verdict::new(&[TagKind::LintFail], format!("{why}\nThe builder said:\n{said}"));
        let range = self.repo.own_work(tip).await?;
        if self.failed_before(&range).await? {
            let why = "The builder left the same diff after it had failed twice.";
            return Ok(Verdict::stop(TagKind::BuildBlocked, why, format!("{why} It said:\n{said}")));
        }
        let changed = self.repo.git.changed(&[&range]).await?;
        if changed.is_empty() {
            return Ok(failed("The diff is empty: the builder changed no file."));
        }
        if let Some(fault) = self.secret_left(&range, tip).await? {
            return Ok(failed(&fault));
        }
        let audit = Scope::of(&self.card, self.config, &self.project, &self.repo).audit(&changed, &answer.files);
        if let Some(stop) = self.out_of_scope(&audit, &range).await? {
            return Ok(stop);
        }
        let marked = self.files_with(CONFLICT_MARKER, &range, tip).await?;
        if !marked.is_empty() {
            return Ok(failed(&text::quote(&format!("Conflict markers remain in {}", text::list(&marked, 20)), 2000)));
        }

        let lint = Check::new(Kind::Lint, self.repo.gates.lint.as_ref());
        let linted = if lint.is_some() { TagKind::LintPass } else { TagKind::LintSkip };
        let checks: Vec<Check> = lint.into_iter().chain(self.verification()).collect();
        let verdict = match self.checker.judge(&mut self.worktree, tip, &checks).await? {
            Some(failure) => failed(&failure.prose()),
            None => Verdict::new(&[TagKind::BuildComplete, linted], &said).and(&format!(
                "Changed {} on `{}`.",
                text::count(changed.len(), "file"),
                self.branch
            )),
        };
        let warning = text::quote(&audit.lines().join("\n"), 2000);
        Ok(if audit.is_clean() { verdict } else { verdict.with(TagKind::ScopeWarning.tag()).and(&warning) })
    }

    /// A person who resumes a card that was stopped for its scope accepts those faults and no others, unless they have
    /// also said what to change.
    async fn out_of_scope(&self, audit: &Audit, range: &str) -> Result<Option<Verdict>> {
        if !audit.is_critical() {
            return Ok(None);
        }
        let mut faults = format!("{:?}{:?}", audit.foreign, audit.stray);
        for path in &audit.protected {
            faults += &self.repo.git.diff(&["--full-index", range, "--", &format!(":(literal){path}")]).await?;
        }
        let heading = format!("Scope audit {}:", &text::sha256(faults)[..12]);
        let is_this_stop = |comment: &Comment| {
            comment.tags().iter().any(|tag| tag.kind == TagKind::ScopeCritical)
                && scan::prose(&comment.body).trim_start().starts_with(&heading)
        };
        let objects = |comment: &Comment| comment.tags().iter().any(|tag| OBJECTIONS.contains(&tag.kind));
        if self.card.comments().iter().rev().take_while(|comment| !objects(comment)).any(is_this_stop) {
            return Ok(None);
        }
        let lines = audit.lines().join("\n");
        let prose = format!(
            "{heading}\n{}\nThe work is on `{}`. Resume the card to accept these changes. To have them undone, first say so with \
             `[STEER]`.",
            text::quote(&lines, 6000),
            self.branch
        );
        Ok(Some(Verdict::stop(TagKind::ScopeCritical, &lines, prose)))
    }

    /// Whether the newest failures, since a person last stepped in, were all of the very diff in `range`.
    async fn failed_before(&self, range: &str) -> Result<bool> {
        let endings = [&FAILURES[..], &[TagKind::BuildBlocked, TagKind::Parked]].concat();
        let is_failure = |tags: &Vec<Tag>| tags.iter().any(|tag| FAILURES.contains(&tag.kind));
        let mut failures: Vec<_> = posted(&self.card, &endings).take_while(is_failure).collect();
        // Two machines may both have posted what became of a pull request.
        failures.dedup_by(|a, b| a == b && a.iter().any(|tag| tag.kind == TagKind::Run));
        let commits: Vec<Sha> = failures.iter().take(SAME_FAILURES).filter_map(|tags| commit_in(tags)).collect();
        if commits.len() < SAME_FAILURES {
            return Ok(false);
        }
        let diff = async |range: &str| self.repo.git.diff(&["--raw", "--no-abbrev", range]).await;
        let now = diff(range).await?;
        for commit in commits {
            if diff(&self.repo.own_work(&commit).await?).await.ok().as_ref() != Some(&now) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
