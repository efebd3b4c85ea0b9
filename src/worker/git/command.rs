//! Running the `git` program.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::{Sha, files};
use crate::agent::process::CALLERS_GIT;
use crate::error::{Error, Result};
use crate::protocol::text;

const TIMEOUT: Duration = Duration::from_secs(600);
const TRIES: u32 = 6;
/// What git says when another git, such as the user's editor, is in the way for a moment.
const BUSY: [&str; 2] = [".lock': File exists", "/commondir"];
const SETTINGS: [&str; 6] = [
    "submodule.recurse=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "log.showSignature=false",
];

#[derive(Debug, Clone)]
pub struct Git {
    folder: PathBuf,
    /// Never look for a repository above the folder.
    confined: bool,
    /// Git knows nobody to commit as.
    nameless: bool,
    /// Used in place of the repository's own.
    index: Option<PathBuf>,
}

impl Git {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), confined: false, nameless: false, index: None }
    }

    /// Commits as the user, or as `sweepboard` where git knows no user.
    pub async fn with_identity(self) -> Result<Self> {
        let known = self.succeeds(&["-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT"]).await?;
        Ok(Self { nameless: !known, ..self })
    }

    /// For a worktree. If an agent deletes its `.git`, commands fail and don't reach some repository above it.
    pub fn confined_to(&self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), confined: true, nameless: self.nameless, index: None }
    }

    /// For building a tree without touching a checkout. The index lasts as long as the folder that comes with it.
    pub fn with_empty_index(&self) -> Result<(Self, TempDir)> {
        let folder = files::temporary_folder()?;
        Ok((Self { index: Some(folder.path().join("index")), ..self.clone() }, folder))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.arg("-C").arg(&self.folder).args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        // The gates are the checks. Only a push keeps its hook, which is how Git LFS uploads.
        if args.first() != Some(&"push") {
            command.args(["-c", "core.hooksPath=/dev/null"]);
        }
        if self.nameless {
            command.args(["-c", "user.name=sweepboard", "-c", "user.email=sweepboard@localhost"]);
        }
        if let Some(above) = self.folder.parent().filter(|_| self.confined) {
            command.env("GIT_CEILING_DIRECTORIES", above);
        }
        for name in CALLERS_GIT {
            command.env_remove(name);
        }
        command.envs(self.index.iter().map(|index| ("GIT_INDEX_FILE", index)));
        command.args(args).env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
        // In a group of its own, so that Ctrl-C doesn't end the git that is saving the work.
        command.process_group(0).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    async fn once(&self, args: &[&str], input: &[u8]) -> Result<Output> {
        let unstarted =
            |cause| Error::usage(format!("cannot run git: {cause}")).hint("Install git, or put it on PATH.");
        let mut child = self.command(args).spawn().map_err(unstarted)?;
        let stdin = child.stdin.take();
        let feed = async move {
            if let Some(mut stdin) = stdin {
                // A git that stops reading says why in its exit status.
                let _ = stdin.write_all(input).await;
            }
        };
        match tokio::time::timeout(TIMEOUT, async { tokio::join!(feed, child.wait_with_output()).1 }).await {
            Ok(output) => output.map_err(|cause| self.failure(args, &cause.to_string())),
            Err(_) => Err(self.failure(args, "it did not finish in 10 minutes")),
        }
    }

    async fn output(&self, args: &[&str], input: &[u8]) -> Result<Output> {
        for attempt in 1..TRIES {
            let output = self.once(args, input).await?;
            if output.status.success() || !BUSY.iter().any(|sign| complaint(&output).contains(sign)) {
                return Ok(output);
            }
            tokio::time::sleep(Duration::from_millis(25 << attempt)).await;
        }
        self.once(args, input).await
    }

    fn failure(&self, args: &[&str], cause: &str) -> Error {
        let verb = args.first().unwrap_or(&"");
        Error::failed(format!("git {verb} failed in {}: {}", self.folder.display(), text::excerpt(cause.trim(), 1500)))
    }

    /// What the command prints, given `input`.
    pub async fn pipe(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let output = self.output(args, input).await?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(args, &complaint(&output))) }
    }

    pub async fn run(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.pipe(args, b"").await?).trim_end_matches('\n').to_owned())
    }

    /// For a command given `-z`.
    pub async fn list(&self, args: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(args).await?.split('\0').filter(|item| !item.is_empty()).map(str::to_owned).collect())
    }

    /// The same, for names that may not be text.
    pub async fn paths(&self, args: &[&str]) -> Result<Vec<PathBuf>> {
        let printed = self.pipe(args, b"").await?;
        let names = printed.split(|&byte| byte == 0).filter(|name| !name.is_empty());
        Ok(names.map(|name| OsStr::from_bytes(name).into()).collect())
    }

    pub async fn succeeds(&self, args: &[&str]) -> Result<bool> {
        Ok(self.output(args, b"").await?.status.success())
    }

    /// For a command whose exit code 1 means "no" or "none".
    pub async fn ask(&self, args: &[&str]) -> Result<Option<String>> {
        self.ask_with(args, b"").await
    }

    pub async fn ask_with(&self, args: &[&str], input: &[u8]) -> Result<Option<String>> {
        let output = self.output(args, input).await?;
        match output.status.code() {
            Some(0) => Ok(Some(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())),
            Some(1) => Ok(None),
            _ => Err(self.failure(args, &complaint(&output))),
        }
    }

    pub async fn commit_at(&self, name: &str) -> Result<Option<Sha>> {
        self.ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")]).await
    }

    pub async fn tree_of(&self, commit: &str) -> Result<String> {
        self.run(&["rev-parse", &format!("{commit}^{{tree}}")]).await
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub async fn contains(&self, tip: &str, commit: &str) -> Result<bool> {
        Ok(tip == commit || self.ask(&["merge-base", "--is-ancestor", commit, tip]).await?.is_some())
    }

    /// Makes a commit that no branch points at yet.
    pub async fn commit(&self, tree: &str, parents: &[&str], message: &str) -> Result<Sha> {
        let args: Vec<&str> = ["commit-tree", tree].into_iter().chain(parents.iter().flat_map(|p| ["-p", p])).collect();
        let printed = self.pipe(&args, format!("{}\n", text::printable(message.trim())).as_bytes()).await?;
        Ok(String::from_utf8_lossy(&printed).trim().to_owned())
    }

    /// `git diff`, as it is whatever the user's settings.
    pub async fn diff(&self, args: &[&str]) -> Result<String> {
        let plain = ["diff", "--no-color", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"];
        self.run(&[&plain, args].concat()).await
    }

    /// The paths in a diff. A renamed file counts under both names.
    pub async fn changed(&self, args: &[&str]) -> Result<Vec<String>> {
        let names = self.diff(&[&["--name-only", "--no-renames", "-z"], args].concat()).await?;
        Ok(names.split_terminator('\0').map(str::to_owned).collect())
    }
}

fn complaint(output: &Output) -> String {
    String::from_utf8_lossy(if output.stderr.is_empty() { &output.stdout } else { &output.stderr }).into_owned()
}
