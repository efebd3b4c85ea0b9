//! Git, as workers use it. Nothing here writes to the user's working tree, and nothing pushes by force.

mod command;
mod files;
mod leaks;
mod replica;
mod repo;
mod worktree;

pub use command::Git;
pub use leaks::REMOVED;
pub use replica::Replica;
pub use repo::{LANDED, Repo};
pub use worktree::{Stranded, Worktree};

/// A commit's full id.
pub type Sha = String;

pub fn short(commit: &str) -> &str {
    commit.get(..10).unwrap_or(commit)
}
