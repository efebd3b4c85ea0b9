//! Research and Review, whose agents read and change nothing.

use super::{Ended, Halt, Work};
use crate::agent::{self, Answer, Brief, Role};
use crate::protocol::{self, TagKind, text};
use crate::worker::gates::{Check, Kind};
use crate::worker::landing::newest_target;
use crate::worker::verdict::{Verdict, words};

impl Work<'_> {
    pub(super) async fn research(&mut self) -> Ended {
        let target = newest_target(&self.repo, &self.checker).await?;
        let is_report = self.kind() == protocol::Kind::Report;
        let commit = self.tip.clone().filter(|_| !is_report).unwrap_or(target);
        self.checker.judge(&mut self.worktree, &commit, &[]).await?;
        let answer = self.ask_reader(Role::Research, &commit, "", None).await.and_then(Self::passing)?;
        Ok(Verdict::new(&[TagKind::ResearchComplete], "").quoting(&words(&answer)))
    }

    pub(super) async fn review(&mut self) -> Ended {
        let tip = self.built(TagKind::ReviewReject).await?;
        let diff = self.repo.git.diff(&["--find-renames", &self.repo.own_work(&tip).await?]).await?;
        if diff.is_empty() {
            return Ok(
                Verdict::new(&[TagKind::ReviewReject], "The diff is empty: there is nothing to review.").on(&tip)
            );
        }
        if let Some(failure) = self.checker.judge(&mut self.worktree, &tip, &[]).await? {
            return Ok(Verdict::new(&[TagKind::ReviewReject], failure.prose()).on(&tip));
        }

        let lenses = &self.config.review.lenses;
        let (mut objections, mut approvals, mut has_notes) = (Vec::new(), Vec::new(), false);
        for lens in std::iter::once(None).chain(lenses.iter().map(|lens| Some(lens.as_str()))) {
            let answer = self.ask_reader(Role::Review, &tip, &diff, lens).await?;
            let heading = lens.map(|lens| format!("Review for {}:\n", text::inert(lens, 80))).unwrap_or_default();
            let said = format!("{heading}{}", text::quote(&words(&answer), 7000 / (lenses.len() + 1)));
            if answer.verdict == agent::Verdict::Reject {
                objections.push(said);
            } else {
                has_notes |= !Self::passing(answer)?.findings.is_empty();
                approvals.push(said);
            }
        }
        if !objections.is_empty() {
            return Ok(Verdict::new(&[TagKind::ReviewReject], objections.join("\n")).on(&tip));
        }

        let passed = if has_notes { TagKind::ReviewPassWithNotes } else { TagKind::ReviewPass };
        let verdict = match Check::new(Kind::Coverage, self.repo.gates.coverage.as_ref()) {
            None => Verdict::new(&[passed, TagKind::CovSkip], ""),
            Some(coverage) => match self.checker.judge(&mut self.worktree, &tip, &[coverage]).await? {
                None => Verdict::new(&[passed, TagKind::CovPass], ""),
                Some(failure) => return Ok(Verdict::new(&[TagKind::CovFail], failure.prose()).on(&tip)),
            },
        };
        Ok(verdict.and(&approvals.join("\n")).on(&tip))
    }

    /// Asks on a throw-away checkout of `commit`, and puts the card's branch back if the agent went and moved it.
    async fn ask_reader(&mut self, role: Role, commit: &str, diff: &str, lens: Option<&str>) -> Result<Answer, Halt> {
        self.worktree.scratch(commit).await?;
        let answer = self.ask(Brief { diff, lens, ..self.brief(role) }).await;
        let now = self.repo.local_tip(&self.branch).await?;
        if let Some(tip) = self.tip.as_ref().filter(|&tip| Some(tip) != now.as_ref()) {
            if let Some(moved) = now {
                let aside = self.set_aside(&moved).await?;
                self.remarks
                    .push(format!("The branch moved while it was being read. That is undone, and kept on `{aside}`."));
            }
            self.repo.set_branch(&self.branch, tip).await?;
        }
        answer
    }
}
