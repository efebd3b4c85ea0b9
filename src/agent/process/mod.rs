//! Running an agent, a gate or a set-up command, so that nothing of it is left behind and no secret gets out.

mod clock;
mod output;
mod watchdog;

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};

pub use clock::Clock;
pub use output::{MAX_LINE, MAX_LOG};
pub(super) use output::{Output, Tail};

use super::{Cancel, Secrets};
use crate::error::{Error, Result};
use watchdog::Watchdog;

/// How long to wait for the pipes to close once the tree is gone, since a stranger may hold them.
const LAST_WORDS: Duration = Duration::from_secs(1);
/// Set when a git hook starts the sweep. They would turn any child's git on the user's own checkout.
pub const CALLERS_GIT: [&str; 5] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

/// A line of output, without its line end.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub stream: Stream,
    /// Masked, and with no terminal codes.
    pub text: &'a str,
    pub(super) raw: &'a str,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum End {
    Exited(i32),
    /// By a signal that was not ours.
    Killed(i32),
    TimedOut,
    Cancelled,
    /// The program is missing or can't be run, for this reason.
    NotStarted(String),
}

/// Reads after a subject: "the gate *exited with 1*".
impl std::fmt::Display for End {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with {code}"),
            Self::Killed(signal) => write!(f, "was killed by signal {signal}"),
            Self::TimedOut => f.write_str("ran out of time"),
            Self::Cancelled => f.write_str("was cancelled"),
            Self::NotStarted(cause) => write!(f, "could not start: {cause}"),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Finished {
    pub end: End,
    /// Stdout and stderr together, masked: the first 16 kB and the last 48 kB.
    pub output: String,
}

impl Finished {
    pub fn passed(&self) -> bool {
        self.end == End::Exited(0)
    }
}

/// A command to run. Start from [`Job::argv`] or [`Job::shell`], and set the other fields as needed.
pub struct Job<'a> {
    pub program: OsString,
    pub args: Vec<String>,
    pub dir: &'a Path,
    pub secrets: &'a Secrets,
    pub stdin: &'a str,
    /// Added to this process's environment. Board tokens are then taken out.
    pub env: Vec<(String, String)>,
    /// Output is added to this file, which is made if need be.
    pub log: Option<&'a Path>,
    /// A locked file, which stays locked until the whole tree is gone, even if this process is killed.
    pub lock: Option<&'a File>,
    /// Counts only time awake.
    pub timeout: Option<Duration>,
    pub cancel: Cancel,
    /// Set whenever anything is printed, even part of a line.
    pub heard: Option<&'a AtomicBool>,
}

impl<'a> Job<'a> {
    pub fn argv(program: impl Into<OsString>, args: Vec<String>, dir: &'a Path, secrets: &'a Secrets) -> Self {
        let (program, env, cancel) = (program.into(), Vec::new(), Cancel::new());
        Self { program, args, dir, secrets, stdin: "", env, log: None, lock: None, timeout: None, cancel, heard: None }
    }

    pub fn shell(line: &str, dir: &'a Path, secrets: &'a Secrets) -> Self {
        Self::argv("/bin/sh", vec!["-c".to_owned(), line.to_owned()], dir, secrets)
    }

    /// Returns when the whole process tree is gone. Dropping the future ends the tree too. An error means that the
    /// folder or the log is unusable, or that no `sh` could be started.
    pub async fn run(self) -> Result<Finished> {
        self.stream(|_| ()).await
    }

    /// [`Job::run`], showing each line to `on_line` as it comes.
    pub async fn stream(self, on_line: impl FnMut(Line)) -> Result<Finished> {
        let finished = |end, output| Ok(Finished { end, output });
        if self.cancel.is_cancelled() {
            return finished(End::Cancelled, String::new());
        }
        std::fs::metadata(self.dir).map_err(|cause| Error::io("work in", self.dir, cause))?;
        let mut output = Output::open(self.log, self.secrets, on_line)?;
        let mut watchdog = Watchdog::start(self.lock).map_err(|cause| Error::io("run", Path::new("/bin/sh"), cause))?;
        let mut child = match watchdog.spawn(&mut self.command()).await {
            Ok(child) => child,
            Err(cause) => {
                return finished(End::NotStarted(format!("{}: {cause}", self.program.display())), String::new());
            }
        };

        let (stdin, pipes) = (child.stdin.take(), child.stdout.take().zip(child.stderr.take()));
        let write = async {
            if let Some(mut stdin) = stdin {
                // A program need not read its input.
                let _ = stdin.write_all(self.stdin.as_bytes()).await;
            }
        };
        let closed = Cancel::new();
        let read = async {
            if let Some((out, err)) = pipes {
                self.read(out, err, &mut output).await;
            }
            closed.cancel();
        };
        let talk = async {
            tokio::join!(write, read);
            std::future::pending().await
        };
        let supervise = async {
            let end = self.wait(&mut child).await;
            watchdog.end_tree().await;
            let _ = child.start_kill();
            let _ = tokio::time::timeout(LAST_WORDS, async { tokio::join!(child.wait(), closed.cancelled()) }).await;
            end
        };
        let end = tokio::select! {
            biased;
            never = talk => never,
            end = supervise => end,
        };
        finished(end, output.finish())
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).current_dir(self.dir).env_clear();
        // Claude Code refuses to start where this says that it is inside another of its kind.
        let inherited = std::env::vars_os().filter(|(name, _)| name != "CLAUDECODE");
        let inherited = inherited.filter(|(name, _)| CALLERS_GIT.iter().all(|callers| name != callers));
        let all = inherited.chain(self.env.iter().map(|(name, value)| (name.into(), value.into())));
        command.envs(all.filter(|(name, value)| !self.secrets.withholds(name, value))).env("PWD", self.dir);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    async fn wait(&self, child: &mut Child) -> End {
        let expiry = async {
            let Some(timeout) = self.timeout else { return std::future::pending().await };
            let mut clock = Clock::start();
            while clock.tick().await < timeout {}
        };
        tokio::select! {
            biased;
            status = child.wait() => {
                let (code, signal) = status.map_or((None, None), |status| (status.code(), status.signal()));
                code.map_or(End::Killed(signal.unwrap_or_default()), End::Exited)
            }
            () = self.cancel.cancelled() => End::Cancelled,
            () = expiry => End::TimedOut,
        }
    }

    async fn read(&self, mut out: ChildStdout, mut err: ChildStderr, output: &mut Output<'_, impl FnMut(Line)>) {
        let (mut from_out, mut from_err, mut open) = (vec![0; 1 << 16], vec![0; 1 << 16], [true; 2]);
        loop {
            let (stream, bytes) = tokio::select! {
                count = out.read(&mut from_out), if open[0] => (Stream::Out, &from_out[..count.unwrap_or(0)]),
                count = err.read(&mut from_err), if open[1] => (Stream::Err, &from_err[..count.unwrap_or(0)]),
                else => return,
            };
            open[stream as usize] = !bytes.is_empty();
            output.take(stream, bytes);
            self.heard.inspect(|heard| heard.store(true, Ordering::Relaxed));
            // A flood of output must not keep the clock and the worker's heartbeat from their turn.
            tokio::task::yield_now().await;
        }
    }
}
