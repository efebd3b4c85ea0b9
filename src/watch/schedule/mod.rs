//! The schedule: a sweep and, apart from it, a watchdog. Every scheduler runs the same two commands, which
//! [`run`] gives their environment and their log.

mod crontab;
pub mod env;
mod run;
mod units;

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde::Serialize;

pub use run::{own_command, run};

use super::{Places, health};
use crate::config::Span;
use crate::error::{Error, Result};
use crate::protocol::text;

/// Minutes between sweeps. Cron keeps an even pace only where they divide an hour.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Every(pub u32);

impl Every {
    pub const USUAL: Self = Self(15);

    pub fn all() -> impl Iterator<Item = Self> {
        (1..=60).filter(|minutes| 60 % minutes == 0).map(Self)
    }

    /// How old the last sweep may be before the watchdog speaks.
    pub fn max_age(self) -> Span {
        Span::minutes(2 * u64::from(self.0)).max(health::MAX_AGE)
    }
}

impl fmt::Display for Every {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}m", self.0)
    }
}

impl std::str::FromStr for Every {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let span: Span = text.trim().parse::<u16>().map_or_else(|_| text.parse(), |n| Ok(Span::minutes(n.into())))?;
        let found = Self::all().find(|every| Span::minutes(every.0.into()) == span);
        found.ok_or_else(|| format!("it must divide an hour: one of {}", text::list(Self::all(), 12)))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Scheduler {
    Crontab,
    Systemd,
    Launchd,
}

/// A file that a scheduler reads, or with no path some lines of the crontab.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Entry {
    pub path: Option<PathBuf>,
    pub text: String,
}

struct Job {
    name: &'static str,
    /// It runs at this minute of each hour, and then every `every`.
    first: u32,
    every: Every,
    words: Vec<String>,
}

pub struct Schedule {
    pub places: Places,
    /// What each job's command starts with.
    start: Vec<String>,
}

impl Schedule {
    pub fn new(config_file: &Path) -> Result<Self> {
        let places = Places::of(config_file)?;
        // So that the entries are the same however the path was written.
        let folder = config_file.parent().and_then(|folder| folder.canonicalize().ok());
        let file =
            folder.zip(config_file.file_name()).map_or(config_file.to_owned(), |(folder, name)| folder.join(name));
        let (program, file, env_file) = (word(&program()?)?, word(&file)?, word(&places.env_file())?);
        let start = [&program, "--config", &file, "cron", "--env-file", &env_file, "--"].map(str::to_owned).into();
        Ok(Self { places, start })
    }

    fn jobs(&self, every: Every) -> [Job; 2] {
        let words = |own: &str| self.start.iter().cloned().chain(own.split(' ').map(str::to_owned)).collect();
        let watch = format!("health --quiet --max-age {}", every.max_age());
        [
            Job { name: "sweep", first: 0, every, words: words("sweep --quiet") },
            // Between two sweeps, so that they don't compete for the allowance.
            Job { name: "health", first: 7, every: Every::USUAL, words: words(&watch) },
        ]
    }

    pub fn entries(&self, scheduler: Scheduler, every: Every) -> Vec<Entry> {
        let jobs = self.jobs(every);
        match scheduler {
            Scheduler::Crontab => vec![crontab::entry(&self.places, &jobs)],
            Scheduler::Systemd => jobs.iter().flat_map(|job| units::systemd(&self.places, job)).collect(),
            Scheduler::Launchd => jobs.iter().map(|job| units::launchd(&self.places, job)).collect(),
        }
    }

    /// What the scheduler holds for this config now.
    pub fn installed(&self, scheduler: Scheduler) -> Result<Vec<Entry>> {
        if scheduler == Scheduler::Crontab {
            return crontab::installed(&self.places);
        }
        let read = |entry: Entry| Some(Entry { text: std::fs::read_to_string(entry.path.as_ref()?).ok()?, ..entry });
        Ok(self.entries(scheduler, Every::USUAL).into_iter().filter_map(read).collect())
    }

    /// The scheduler that has entries for this config, and their interval unless they are not as we would write them.
    pub fn find(&self) -> Result<Option<(Scheduler, Option<Every>)>> {
        for scheduler in Scheduler::ALL {
            let installed = self.installed(scheduler)?;
            if !installed.is_empty() {
                return Ok(Some((scheduler, Every::all().find(|&every| self.entries(scheduler, every) == installed))));
            }
        }
        Ok(None)
    }

    pub fn install(&self, scheduler: Scheduler, every: Every) -> Result<()> {
        let entries = self.entries(scheduler, every);
        match scheduler {
            Scheduler::Crontab => crontab::replace(&self.places, &entries[0].text),
            _ => units::install(scheduler, &entries),
        }
    }

    /// Returns whether there was anything to remove.
    pub fn remove(&self, scheduler: Scheduler) -> Result<bool> {
        let entries = self.installed(scheduler)?;
        match scheduler {
            _ if entries.is_empty() => Ok(false),
            Scheduler::Crontab => crontab::replace(&self.places, "").map(|()| true),
            _ => units::remove(scheduler, &entries).map(|()| true),
        }
    }

    /// Whether the scheduler is running what is installed.
    pub fn is_live(&self, scheduler: Scheduler) -> bool {
        match scheduler {
            // Only `pgrep`'s own "none" is a no.
            Scheduler::Crontab => !ask("pgrep", &["-x", "crond?"], b"").is_ok_and(|out| out.status.code() == Some(1)),
            _ => units::is_live(scheduler, &self.entries(scheduler, Every::USUAL)),
        }
    }
}

/// Whether systemd ends this account's timers when it logs out.
pub fn ends_at_logout() -> bool {
    let account = rustix::process::getuid().as_raw().to_string();
    ask("loginctl", &["show-user", &account, "--property=Linger"], b"")
        .is_ok_and(|out| out.stdout.starts_with(b"Linger=no"))
}

impl Scheduler {
    pub const ALL: [Self; 3] = [Self::Systemd, Self::Launchd, Self::Crontab];
    pub const USUAL: Self = if cfg!(target_os = "macos") { Self::Launchd } else { Self::Crontab };
}

impl fmt::Display for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["crontab", "systemd", "launchd"][*self as usize])
    }
}

/// This program, by its place on `PATH` if it has one: a package manager's link outlasts an upgrade.
fn program() -> Result<PathBuf> {
    let lost = |cause| Error::failed(format!("cannot tell where this program is: {cause}"));
    let own = std::env::current_exe().and_then(|own| own.canonicalize()).map_err(lost)?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut links = std::env::split_paths(&path).map(|folder| folder.join("sweepboard"));
    Ok(links.find(|link| link.is_absolute() && link.canonicalize().is_ok_and(|to| to == own)).unwrap_or(own))
}

/// A path that every scheduler can be given.
fn word(path: &Path) -> Result<String> {
    let usable = path.to_str().filter(|path| !path.contains(|c: char| c.is_control() || c == '\\'));
    usable.map(str::to_owned).ok_or_else(|| {
        Error::usage(format!("a schedule can't name {path:?}"))
            .hint("Use a path that is UTF-8, with no backslash or control character.")
    })
}

/// Runs a scheduler's own program.
fn ask(program: &str, args: &[&str], input: &[u8]) -> std::io::Result<Output> {
    let mut command = Command::new(program);
    command.args(args).env("LC_ALL", "C").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn()?;
    // A program that refuses need not read its input, and its exit code says so.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input));
    child.wait_with_output()
}

/// [`ask`], where anything but success is an error.
fn tell(program: &str, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
    checked(program, args, ask(program, args, input))
}

fn checked(program: &str, args: &[&str], ran: std::io::Result<Output>) -> Result<Vec<u8>> {
    let cause = match ran {
        Ok(output) if output.status.success() => return Ok(output.stdout),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(cause) => cause.to_string(),
    };
    Err(Error::failed(format!("`{program} {}` failed: {cause}", args.join(" ")))
        .hint(format!("Check that `{program}` works for this account, or pick another with --scheduler.")))
}
