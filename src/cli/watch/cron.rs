//! `sweepboard cron`

use std::path::PathBuf;

use serde_json::json;

use crate::cli::{Context, Exit};
use crate::config::Config;
use crate::error::Result;
use crate::protocol::text;
use crate::watch::Places;
use crate::watch::schedule::{self, Entry, Every, Schedule, Scheduler, env};

/// Print, install or remove the schedule: a sweep, and a watchdog that runs `health`
///
/// With no option it prints the entries and changes nothing.
#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("stores").args(["install", "write_env"]))]
pub struct Args {
    /// Write the env file, and install or replace this config's entries
    #[arg(long, group = "action")]
    install: bool,
    /// Remove this config's entries
    #[arg(long, group = "action", alias = "uninstall")]
    remove: bool,
    /// Only write the env file, for entries that you install yourself
    #[arg(long, group = "action")]
    write_env: bool,
    /// What runs them [default: the one in use, or else launchd on macOS and crontab elsewhere]
    #[arg(long, value_name = "NAME")]
    scheduler: Option<Scheduler>,
    /// Time between sweeps, which must divide an hour [default: as installed, or else 15m]
    #[arg(long, value_name = "TIME")]
    every: Option<Every>,
    /// Also store this variable in the env file; may be repeated
    #[arg(long, value_name = "NAME", requires = "stores")]
    keep: Vec<String>,
    /// The env file for COMMAND [default: the one that --install writes]
    #[arg(long, value_name = "FILE", requires = "command")]
    env_file: Option<PathBuf>,
    /// Run this command of ours now as the schedule does, as in `sweepboard cron -- sweep`
    #[arg(last = true, group = "action")]
    command: Vec<String>,
}

impl Args {
    pub fn run(self, context: &Context) -> Exit {
        if !self.command.is_empty() {
            return self.run_command(context);
        } else if self.remove {
            return self.remove(&Schedule::new(&config_file(context)?)?, context).map(|()| 0);
        }
        let config = context.config()?;
        let schedule = Schedule::new(&config.file)?;
        if self.write_env {
            let stored = self.store(&config, &schedule)?;
            context.show(&json!({ "env_file": schedule.places.env_file() }), || stored);
        } else {
            self.print_or_install(&config, &schedule, context)?;
        }
        Ok(0)
    }

    fn run_command(&self, context: &Context) -> Exit {
        let file = config_file(context)?;
        let env_file = self.env_file.clone().map_or_else(|| Places::of(&file).map(|places| places.env_file()), Ok)?;
        let (code, said) = schedule::run(&file, &env_file, &self.command)?;
        // Cron mails whatever is printed, so the work of a quiet sweep goes to the log alone.
        if !said.is_empty() && (code != 0 || !self.command.iter().any(|word| word == "--quiet")) {
            context.say(said);
        }
        Ok(code)
    }

    /// Writes the env file, and says so.
    fn store(&self, config: &Config, schedule: &Schedule) -> Result<String> {
        let file = schedule.places.env_file();
        env::write(&file, &env::capture(config, &self.keep)?)?;
        Ok(format!("Environment: {}\n  It holds {}.", file.display(), text::list(env::read(&file)?.keys(), 60)))
    }

    fn print_or_install(&self, config: &Config, schedule: &Schedule, context: &Context) -> Result<()> {
        let found = schedule.find().ok().flatten();
        let scheduler = self.scheduler.or(found.map(|(scheduler, _)| scheduler)).unwrap_or(Scheduler::USUAL);
        let every = self.every.or(found.and_then(|(_, every)| every)).unwrap_or(Every::USUAL);
        let (entries, places) = (schedule.entries(scheduler, every), &schedule.places);
        let words = if self.install {
            let stored = self.store(config, schedule)?;
            schedule.install(scheduler, every)?;
            if let Some((earlier, _)) = found.filter(|(earlier, _)| *earlier != scheduler) {
                schedule.remove(earlier)?;
            }
            let linger = "To keep it running when you are logged out, run `loginctl enable-linger`.\n";
            format!(
                "Installed for {scheduler}: a sweep every {}, and a watchdog.\n{stored}\nLog: {}\n{}Check it with `sweepboard doctor`.",
                text::count(every.0 as usize, "minute"),
                places.log().display(),
                if scheduler == Scheduler::Systemd { linger } else { "" },
            )
        } else {
            let heading = |entry: &Entry| entry.path.as_ref().map(|path| format!("# {}\n", path.display()));
            let shown: Vec<_> = entries.iter().map(|entry| heading(entry).unwrap_or_default() + &entry.text).collect();
            shown.join("\n")
                + "# To install this, add --install. To paste it yourself, run `sweepboard cron --write-env` too."
        };
        let facts = json!({
            "scheduler": scheduler, "minutes": every, "installed": self.install, "entries": entries,
            "env_file": places.env_file(), "log": places.log(),
        });
        context.show(&facts, || words);
        Ok(())
    }

    fn remove(&self, schedule: &Schedule, context: &Context) -> Result<()> {
        let mut removed = Vec::new();
        for scheduler in Scheduler::ALL.into_iter().filter(|&each| self.scheduler.is_none_or(|only| only == each)) {
            removed.extend(schedule.remove(scheduler)?.then_some(scheduler));
        }
        let file = Some(schedule.places.env_file()).filter(|file| file.exists());
        context.show(&json!({ "removed": removed, "env_file": file }), || {
            let kept = file.as_ref().map(|file| format!("\n{} is kept, and may hold secrets.", file.display()));
            let done = match removed.as_slice() {
                [] => "This config has no schedule to remove.".to_owned(),
                all => format!(
                    "Removed the {} entries. Running workers go on; `sweepboard stop` ends them.",
                    text::list(all, 3)
                ),
            };
            done + &kept.unwrap_or_default()
        });
        Ok(())
    }
}

/// A config that is named is not read, so that one which is broken or gone can still be logged and unscheduled.
fn config_file(context: &Context) -> Result<PathBuf> {
    match context.config_file.as_deref().and_then(|file| std::path::absolute(file).ok()) {
        Some(file) => Ok(file),
        None => Ok(context.config()?.file.clone()),
    }
}
