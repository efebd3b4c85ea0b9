//! Test and Integrate, which need no agent.

use super::{Ended, Halt, Work, commit_in, posted};
use crate::board::github::pulls::NewPull;
use crate::config::Land;
use crate::error::{Error, Result};
use crate::protocol::sections::{self, Section};
use crate::protocol::{TagKind, text};
use crate::worker::gates::{Check, Kind};
use crate::worker::git::{Sha, short};
use crate::worker::landing::{self, Record, newest_target};
use crate::worker::pulls;
use crate::worker::verdict::Verdict;

impl Work<'_> {
    pub(super) async fn test(&mut self) -> Ended {
        let tip = self.reviewed(TagKind::TestReject).await?;
        let verdict = match Check::new(Kind::Test, self.repo.gates.test.as_ref()) {
            None => Verdict::new(&[TagKind::TestSkip], "There is no test gate."),
            Some(gate) => match self.checker.judge(&mut self.worktree, &tip, &[gate]).await? {
                None => Verdict::new(&[TagKind::TestPass], "The test gate passed."),
                Some(failure) => Verdict::new(&[TagKind::TestReject], failure.prose()),
            },
        };
        Ok(verdict.on(&tip))
    }

    pub(super) async fn integrate(&mut self) -> Ended {
        for _ in 0..landing::TRIES {
            let target = newest_target(&self.repo, &self.checker).await?;
            if let Some(commit) = self.landed_already(&target).await? {
                return Ok(self.landed(&commit, "An earlier run had already landed this"));
            }
            let tip = self.reviewed(TagKind::IntegrateFail).await?;
            let Some(commit) = self.candidate(&target, &tip).await? else {
                return Ok(self.landed(&target, "All of this was already there"));
            };
            self.claim.confirm().await?;
            if self.repo.land == Land::Pr {
                return Ok(self.open_pull_request(&tip).await?.on(&tip));
            } else if self.repo.advance_target(&commit).await? {
                return Ok(self.landed(&commit, "Landed"));
            }
        }
        Err(landing::keeps_moving(&self.repo).into())
    }

    /// The card's tip, unless a review passed another commit. A card that a person dragged past Review has none.
    async fn reviewed(&self, failure: TagKind) -> Result<Sha, Halt> {
        let tip = self.built(failure).await?;
        let review = posted(&self.card, &[TagKind::ReviewPass, TagKind::ReviewPassWithNotes]).next();
        match review.and_then(|tags| commit_in(&tags)).filter(|seen| !tip.starts_with(seen)) {
            None => Ok(tip),
            Some(seen) => {
                let prose = format!("The review saw {}, and the branch is now at {}.", short(&seen), short(&tip));
                Err(Verdict::new(&[TagKind::ReviewStale], prose).on(&tip).into())
            }
        }
    }

    /// The commit of a worker that died between landing and saying so.
    async fn landed_already(&self, target: &str) -> Result<Option<Sha>> {
        let commits = self.tip.as_ref().map_or(target.to_owned(), |tip| format!("{tip}..{target}"));
        Ok(match Record::find(&self.repo, &self.name, &commits).await? {
            Some(Record::Landed { commit, source }) if self.tip.as_ref().is_none_or(|tip| *tip == source) => {
                Some(commit)
            }
            _ => None,
        })
    }

    /// The card as one commit on `target` that has passed every check. `None` if it would change nothing.
    async fn candidate(&self, target: &str, tip: &str) -> Result<Option<Sha>, Halt> {
        let failed = |prose: String| Halt::from(Verdict::new(&[TagKind::IntegrateFail], prose).on(tip));
        let mut worktree = self.checker.target_worktree(&self.repo).await?;
        let merged = worktree.merge(target, tip).await?;
        if !merged.conflicts.is_empty() {
            let conflict =
                format!("Merge conflict with {} in {}", self.repo.target(), text::list(&merged.conflicts, 20));
            return Err(failed(format!("{}\nThe next build starts from this merge.", text::quote(&conflict, 2000))));
        } else if merged.tree == self.repo.git.tree_of(target).await? {
            return Ok(None);
        }
        let checks: Vec<Check> = Check::gates(&self.repo.gates).into_iter().chain(self.verification()).collect();
        // A person who sent the card back to Build did not approve it, even if the builder then changed nothing.
        let approved =
            posted(&self.card, &[TagKind::NeedsApproval, TagKind::BuildComplete]).next().is_some_and(|tags| {
                tags.iter().any(|tag| tag.kind == TagKind::NeedsApproval) && commit_in(&tags).as_deref() == Some(tip)
            });
        if checks.is_empty() && !approved {
            let prose = format!(
                "Nothing has verified this work: there is no gate, and the card has no verification command. Look at \
                 `{}`, then resume the card to let it land.",
                self.branch
            );
            return Err(Verdict::new(&[TagKind::NeedsApproval], prose).on(tip).into());
        }

        let summary = sections::text(self.card.description(), Section::Summary).unwrap_or_default();
        let parts = [
            self.subject(),
            text::shorten(&self.mask(&summary), 2000).into_owned(),
            Record::landing_trailer(&self.name, tip),
        ];
        let message = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n");
        let commit = self.repo.git.commit(&merged.tree, &[target], &message).await?;
        let unfetchable = worktree.unfetchable(target, &commit).await?;
        if !unfetchable.is_empty() {
            let why = format!("A submodule's new commit can't be fetched: {}", text::list(unfetchable, 10));
            let prose =
                format!("{}\nPush it to the submodule's remote, then resume the card.", text::quote(&why, 2000));
            return Err(Verdict::stop(TagKind::BuildBlocked, &why, prose).on(tip).into());
        }
        match self.checker.judge(&mut worktree, &commit, &checks).await? {
            Some(failure) => {
                Err(failed(format!("{}\nThis was on the merge with {}.", failure.prose(), self.repo.target())))
            }
            None => Ok(Some(commit)),
        }
    }

    async fn open_pull_request(&self, tip: &str) -> Result<Verdict> {
        // Merging a pull request may land all of its commits, and those that others have pushed can't be rewritten.
        if let Some(leaks) = self.repo.leaks(&self.checker.secrets, tip).await? {
            let why = format!("A commit that is already pushed holds a secret, in {}", text::list(leaks.places, 10));
            let next = format!("Revoke it, delete `{}` on the remote, then resume the card.", self.branch);
            return Ok(Verdict::stop(TagKind::SecurityCritical, &why, text::quote(&why, 2000)).and(&next));
        }
        if !self.repo.push(tip, &self.branch).await? {
            return Err(Error::failed(format!("{} got new commits while the gates ran", self.branch)));
        }
        let card = text::quote(&self.mask(&self.card.body()), 20_000);
        let body = format!("Built, reviewed and tested for this card:\n\n{card}");
        let (branch, base) = (&self.branch, &self.repo.base);
        let new = NewPull { branch, commit: tip, base, title: &self.subject(), body: &body };
        let url = pulls::open(&self.claim.worker.config, &self.repo, new).await?.url;
        Ok(Verdict::new(&[], format!("Waiting for {url}")).with(TagKind::IntegrateWaiting.with(&url)))
    }

    fn landed(&self, commit: &str, how: &str) -> Verdict {
        let prose = format!("{how} on `{}` as {}.", self.repo.target(), short(commit));
        Verdict::new(&[TagKind::IntegratePass], prose).on(commit)
    }
}
