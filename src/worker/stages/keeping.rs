//! Keeping a card's work: on its branch, with no secret in it, and where other machines can get it.

use super::{Halt, Work};
use crate::error::Result;
use crate::model::Comment;
use crate::protocol::{TagKind, text};
use crate::worker::git::{REMOVED, Sha, Stranded, short};
use crate::worker::verdict::Verdict;

impl Work<'_> {
    /// Puts the card's branch at the newest work, from this machine or another, and gives its tip.
    pub(super) async fn gather(&self) -> Result<Option<Sha>> {
        if let Some(theirs) = self.repo.remote_tip(&self.branch).await? {
            match self.repo.local_tip(&self.branch).await? {
                Some(ours) if self.repo.git.contains(&ours, &theirs).await? => {
                    return self.safe_tip(&self.branch).await;
                }
                Some(ours) if !self.repo.git.contains(&theirs, &ours).await? => drop(self.set_aside(&ours).await?),
                _ => {}
            }
            self.repo.set_branch(&self.branch, &theirs).await?;
        }
        self.safe_tip(&self.branch).await
    }

    /// The tip of `branch`, once any secret is out of it. Nothing else may be pushed or landed.
    async fn safe_tip(&self, branch: &str) -> Result<Option<Sha>> {
        let Some(tip) = self.repo.local_tip(branch).await? else { return Ok(None) };
        if self.searched.borrow().contains(&tip) {
            return Ok(Some(tip));
        }
        let safe = self.repo.without_secrets(&self.checker.secrets, &tip, &self.branch).await?;
        if safe != tip {
            self.checker.note(&format!("Took a secret out of {branch}, which was at {}", short(&tip)));
            self.repo.set_branch(branch, &safe).await?;
        }
        self.searched.borrow_mut().push(safe.clone());
        Ok(Some(safe))
    }

    /// Keeps a commit that can't stay on the card's branch on a branch of its own, and names that.
    pub(super) async fn set_aside(&self, commit: &str) -> Result<String> {
        let aside = format!("{}-saved-{}", self.branch, short(commit));
        self.repo.set_branch(&aside, commit).await?;
        if let Some(tip) = self.safe_tip(&aside).await?.filter(|_| self.repo.shared) {
            self.repo.push(&tip, &aside).await?;
        }
        Ok(aside)
    }

    /// Commits and shares a finished build, and gives the branch's tip.
    pub(super) async fn commit(&mut self, start: Sha, summary: &str) -> Result<Sha> {
        self.worktree.save(&format!("{}\n\n{}", self.subject(), text::shorten(summary, 4000))).await?;
        let tip = self.safe_tip(&self.branch).await?.unwrap_or(start);
        if !self.repo.shared || self.repo.push(&tip, &self.branch).await? {
            return Ok(tip);
        }
        // An earlier run saved its work late, from another machine. That stays in the history, and this work stands.
        let (git, theirs) = (&self.repo.git, self.repo.remote_tip(&self.branch).await?.unwrap_or_default());
        let joined =
            git.commit(&git.tree_of(&tip).await?, &[&tip, &theirs], "Replace work that was saved late").await?;
        self.repo.set_branch(&self.branch, &joined).await?;
        Ok(joined)
    }

    /// Commits and shares whatever the stage left, however it ended. Gives the branch's tip if that holds any work.
    pub async fn keep(&mut self) -> Result<Option<Sha>> {
        let message = format!("{}\n\nUnfinished work, saved when run {} ended.", self.subject(), self.claim.run.run);
        self.worktree.save(&message).await?;

        let Some(tip) = self.safe_tip(&self.branch).await? else { return Ok(None) };
        // A person may have the branch checked out elsewhere, and then the worktree just stays off it.
        let _ = self.worktree.rest().await;
        if self.repo.git.contains(&self.repo.target_tip().await?, &tip).await? {
            return Ok(None);
        }
        let unshared = self.repo.shared && self.repo.remote_tip(&self.branch).await?.as_ref() != Some(&tip);
        if unshared && !self.repo.push(&tip, &self.branch).await? {
            self.set_aside(&tip).await?;
        }
        Ok(Some(tip))
    }

    /// Why `tip` may not go on, if a secret was taken out of it and nobody has mended the place.
    pub(super) async fn secret_left(&self, range: &str, tip: &str) -> Result<Option<String>> {
        let mut files = self.files_with(REMOVED, range, tip).await?;
        let added = self.repo.git.changed(&["--diff-filter=A", range]).await?;
        files.extend(added.into_iter().filter(|path| path.contains(REMOVED)));
        let fault = format!(
            "A secret was written into {}. It now reads {REMOVED}: take that out, and read the value from the \
             environment. If it is no secret, a person can allow it by committing it on {}.",
            text::list(&files, 20),
            self.repo.base
        );
        Ok((!files.is_empty()).then(|| text::quote(&fault, 2000)))
    }

    /// The files in which `range`, which ends at `tip`, has added a line that matches `pattern`.
    pub(super) async fn files_with(&self, pattern: &str, range: &str, tip: &str) -> Result<Vec<String>> {
        let git = &self.repo.git;
        let mut marked = Vec::new();
        for path in git.changed(&["--text", "-G", pattern, range]).await? {
            if git.ask(&["--literal-pathspecs", "grep", "-qE", pattern, tip, "--", &path]).await?.is_some() {
                marked.push(path);
            }
        }
        Ok(marked)
    }

    /// Stops the card for edits inside submodules. A person who resumes it lets it go on without those very edits.
    pub(super) fn stop_for_submodules(&mut self) -> Result<(), Halt> {
        let Some(Stranded { branch, submodules }) = &self.worktree.stranded else { return Ok(()) };
        let is_this_stop = |comment: &Comment| {
            comment.body.contains(branch) && comment.tags().iter().any(|tag| tag.kind == TagKind::BuildBlocked)
        };
        if self.card.comments().iter().any(is_this_stop) {
            return Ok(self.worktree.put_stranded_aside()?);
        }
        let why = format!("Edits inside a submodule can't land from here: {}", text::list(submodules, 10));
        let prose = format!(
            "{}\nOn the worker's machine, the edited files are kept on `{branch}` and in the worktree:\n{}\nCommit and push them from the \
             submodule there, then resume the card. If you only resume it, it goes on without them.",
            text::quote(&why, 2000),
            text::quote(&self.worktree.folder().to_string_lossy(), 2000),
        );
        Err(Verdict::stop(TagKind::BuildBlocked, &why, prose).into())
    }
}
