//! Turning the files in a worktree into a commit.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::{Holds, Worktree};
use crate::error::Result;

impl Worktree {
    /// Git skips a folder with a repository of its own, such as scaffolding tools make. So its `.git` is moved out of
    /// the worktree, and its files count like any others.
    async fn new_files(&self) -> Result<Vec<u8>> {
        loop {
            let new = self.sparing_private(&["ls-files", "-z", "--others", "--exclude-standard"]).await?;
            let Some(folder) = new.split(|&byte| byte == 0).find(|path| path.ends_with(b"/")) else { return Ok(new) };
            self.move_out(&self.top().join(OsStr::from_bytes(folder)).join(".git"))?;
        }
    }

    /// The files as they are, as a tree in which private and `pinned` paths are as they are in `parent`.
    async fn snapshot(&self, parent: &str, pinned: &[String]) -> Result<String> {
        self.git.run(&["add", "--update"]).await?;
        let new = self.new_files().await?;
        if !new.is_empty() {
            self.git.pipe(&["update-index", "--add", "--replace", "-z", "--stdin"], &new).await?;
        }
        let untouched = [&self.note.private, pinned].concat();
        if !untouched.is_empty() {
            let args = ["--literal-pathspecs", "reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul", parent];
            self.git.pipe(&args, untouched.join("\0").as_bytes()).await?;
        }
        self.git.run(&["write-tree"]).await
    }

    /// Whether `commit` is checked out, with nothing changed. That is the usual case, and one call tells it.
    async fn is_just(&self, commit: &str) -> Result<bool> {
        let status = ["--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=normal"];
        let status = self.git.run(&[&status[..], &["--ignore-submodules=none"]].concat()).await?;
        Ok(status.starts_with(&format!("# branch.oid {commit}")) && status.lines().all(|line| line.starts_with('#')))
    }

    /// Commits the files to the card's branch, unless they are scratch. Any commits that a builder made itself become
    /// this one, so it can neither rewrite history nor add a private file.
    pub async fn save(&mut self, message: &str) -> Result<()> {
        let Some(branch) = self.branch.clone().filter(|_| self.note.holds != Holds::Scratch) else { return Ok(()) };
        if matches!(self.note.holds, Holds::Draft(_)) {
            self.mend().await?;
        }
        let pinned = self.save_submodules(&branch).await?;
        let (parent, unchanged) = match self.note.holds.clone() {
            Holds::Branch(left) if self.is_just(&left).await? => return Ok(()),
            Holds::Draft(start) => (start.clone(), start),
            Holds::Branch(left) => (self.repo.local_tip(&branch).await?.unwrap_or_else(|| left.clone()), left),
            Holds::Unknown | Holds::Scratch => {
                let head = self.git.run(&["rev-parse", "HEAD"]).await?;
                (self.repo.local_tip(&branch).await?.unwrap_or_else(|| head.clone()), head)
            }
        };
        let tree = self.snapshot(&parent, &pinned).await?;
        let is_new = tree != self.git.tree_of(&unchanged).await?
            && (parent == unchanged || tree != self.git.tree_of(&parent).await?);
        if is_new || matches!(self.note.holds, Holds::Draft(_)) {
            let tip = if is_new { self.git.commit(&tree, &[&parent], message).await? } else { parent };
            self.point(&branch, &tip).await?;
            self.now_holds(Holds::Branch(tip))?;
        }
        Ok(())
    }
}
