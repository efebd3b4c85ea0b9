//! The user's own programs for starting, listing and ending workers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use async_trait::async_trait;
use tokio::process::Command;

use super::engine::{Engine, State};
use super::name::Name;
use crate::agent::Secrets;
use crate::config::{Config, Launcher, Span, fill_blanks};
use crate::error::{Error, Result};
use crate::planner::Run;
use crate::protocol::text;
use crate::worker::home::{Home, Lock, age};

const TIMEOUT: Duration = Duration::from_secs(30);
const WAIT: Span = Span::seconds(5);
/// Leads the exit code in a receipt. The shell writes it, since the command may outlive the sweep.
const EXITED: &str = "sweepboard-launch-exited ";
/// How much of a failed command's output is shown.
const MOST_SHOWN: usize = 400;

pub struct Commands<'a> {
    config: &'a Config,
    launcher: &'a Launcher,
    /// Holds a file for each launch, with what its command printed, locked while that runs. They only keep a sweep
    /// from asking again for a worker that is slow to start: if they are lost, the claim on the card still decides.
    receipts: PathBuf,
}

impl<'a> Commands<'a> {
    pub fn open(config: &'a Config, launcher: &'a Launcher) -> Result<Self> {
        let receipts = Home::of(config)?.lock("launches");
        // A worker that has not claimed its run by now never will.
        let is_old = |age| age > config.limits.heartbeat_timeout.duration();
        for receipt in receipts.read_dir().into_iter().flatten().flatten() {
            if age(&receipt.path()).is_some_and(is_old) && !Lock::is_held(&receipt.path()) {
                let _ = std::fs::remove_file(receipt.path());
            }
        }
        Ok(Self { config, launcher, receipts })
    }

    async fn ask(&self, words: &[String], values: &[(&str, String)]) -> Result<String> {
        let mut words = words.iter().map(|word| fill_blanks(word, values));
        let Some(program) = words.next() else { return Ok(String::new()) };
        output(Command::new(program).args(words).current_dir(self.config.root()), &Secrets::from_env()).await
    }

    /// Whether the launch's command has succeeded. A failure is told once, and the next sweep tries again.
    fn has_succeeded(&self, receipt: &Path) -> Result<bool> {
        let printed = std::fs::read(receipt).unwrap_or_default();
        let printed = String::from_utf8_lossy(&printed);
        let Some((said, rest)) = printed.rsplit_once(EXITED) else { return Ok(false) };
        let code = rest.lines().next().unwrap_or_default();
        if code == "0" {
            return Ok(true);
        }
        std::fs::remove_file(receipt).map_err(|cause| Error::io("remove", receipt, cause))?;
        let failure =
            failure(&self.launcher.command[0], &format!("exit status: {code}"), said, &Secrets::of(self.config)?);
        Err(failure.hint("A later sweep tries again."))
    }

    fn words_for(&self, name: &Name, run: &Run) -> Vec<String> {
        let args = super::arguments(self.launcher, run);
        // No value has a character that a shell would read, so the command may hand them to one.
        let values = [
            ("args", args.join(" ")),
            ("name", name.to_string()),
            ("slot", run.slot.to_string()),
            ("card", run.code.to_string()),
            ("run", run.run.to_string()),
            ("stage", run.stage.key().to_owned()),
        ];
        let words = |word: &String| if word == "{args}" { args.clone() } else { vec![fill_blanks(word, &values)] };
        self.launcher.command.iter().flat_map(words).collect()
    }
}

#[async_trait]
impl Engine for Commands<'_> {
    async fn list(&self) -> Result<BTreeMap<Name, State>> {
        let listing = self.ask(&self.launcher.list, &[]).await?;
        Ok(Name::all_in(&listing).map(|name| (name, State::Alive)).collect())
    }

    async fn start(&self, name: &Name, run: &Run) -> Result<bool> {
        let receipt = self.receipts.join(name.to_string());
        let Some(file) = Lock::try_take(&receipt)?.map(Lock::into_file) else { return Ok(false) };
        if self.has_succeeded(&receipt)? {
            return Ok(false);
        }
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!(r#""$@" >&2; echo "{EXITED}$?" >&2"#), "sh"]).args(self.words_for(name, run));
        // In a group of its own, it outlives a Ctrl-C that was meant for the sweep.
        shell.current_dir(self.config.root()).process_group(0).stdin(Stdio::null()).stdout(Stdio::null()).stderr(file);
        let mut child = shell.spawn().map_err(|cause| Error::io("run", Path::new("/bin/sh"), cause))?;
        // One that goes on may be the worker itself, in the foreground.
        let _ = tokio::time::timeout(self.launcher.wait.unwrap_or(WAIT).duration(), child.wait()).await;
        self.has_succeeded(&receipt).map(|_| true)
    }

    fn can_end(&self) -> bool {
        !self.launcher.end.is_empty()
    }

    async fn end(&self, name: &Name) -> Result<()> {
        self.ask(&self.launcher.end, &[("name", name.to_string())]).await.map(drop)
    }
}

/// What a quick command prints.
pub async fn output(command: &mut Command, secrets: &Secrets) -> Result<String> {
    let program = command.as_std().get_program().to_string_lossy().into_owned();
    match tokio::time::timeout(TIMEOUT, command.stdin(Stdio::null()).kill_on_drop(true).output()).await {
        Ok(Ok(ran)) if ran.status.success() => Ok(String::from_utf8_lossy(&ran.stdout).into_owned()),
        Ok(Ok(ran)) => Err(failure(&program, &ran.status.to_string(), &String::from_utf8_lossy(&ran.stderr), secrets)),
        Ok(Err(cause)) => Err(Error::io("run", Path::new(&program), cause)),
        Err(_) => Err(Error::failed(format!("{program} did not finish in {} seconds", TIMEOUT.as_secs()))),
    }
}

fn failure(program: &str, status: &str, said: &str, secrets: &Secrets) -> Error {
    let said = secrets.mask(said).split_whitespace().collect::<Vec<_>>().join(" ");
    let said = if said.is_empty() { "it printed nothing".into() } else { text::excerpt(&said, MOST_SHOWN) };
    Error::failed(format!("{program} failed ({status}): {said}"))
}
