//! `sweepboard doctor`

use std::os::unix::process::CommandExt;

use crate::cli::{Context, Exit};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::protocol::text;
use crate::watch::doctor::{self, Finding, Options, Status};
use crate::watch::schedule::{self, Schedule, env};

/// Check the set-up as scheduled sweeps see it, and say what to fix
///
/// It starts no agent, so it spends no money. It exits 1 if a check fails.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Check in this shell's environment instead
    #[arg(long)]
    here: bool,
    /// Don't run the set-up command and the gates
    #[arg(long)]
    skip_gates: bool,
    /// Send a test alert on each channel under `notify`
    #[arg(long)]
    alert: bool,
}

impl Args {
    pub async fn run(self, context: &Context) -> Exit {
        let tell = |finding: &Finding| {
            if !context.json {
                context.say(line(finding));
            }
        };
        let (findings, code) = match context.config() {
            Ok(config) if !self.here => return Err(self.start_again(&config, context)?),
            Ok(config) => {
                let options =
                    Options { project: context.project.clone(), skip_gates: self.skip_gates, alert: self.alert };
                (doctor::examine(config, options, tell).await, 1)
            }
            Err(error) => (Some(Finding::bad_config(error)).into_iter().inspect(tell).collect(), 2),
        };
        let count = |status| findings.iter().filter(|finding| finding.status == status).count();
        let (failed, warned) = (count(Status::Failed), count(Status::Warning));
        let summary = || format!("\n{}, {}.", text::count(failed, "failure"), text::count(warned, "warning"));
        context.show(&serde_json::json!({ "ok": failed == 0, "checks": findings }), summary);
        Ok(if failed == 0 { 0 } else { code })
    }

    /// Replaces this process with one that has the schedule's environment. It returns only with why it couldn't.
    fn start_again(&self, config: &Config, context: &Context) -> Result<Error> {
        let schedule = Schedule::new(&config.file)?;
        let file = schedule.places.env_file();
        let (variables, source) = if file.exists() {
            (env::read(&file)?, format!("the environment in {}", file.display()))
        } else if schedule.find().is_ok_and(|found| found.is_some()) {
            (env::Variables::new(), format!("a bare environment, since {} is missing", file.display()))
        } else {
            (env::capture(config, &[])?, "the environment that `sweepboard cron --install` would store".to_owned())
        };
        if !context.json {
            context.say(format_args!("Checking with {source}."));
        }
        let flags = [("--json", context.json), ("--skip-gates", self.skip_gates), ("--alert", self.alert)];
        let mut command = schedule::own_command(&config.file, &variables)?;
        command.args(["doctor", "--here"]).args(flags.into_iter().filter_map(|(flag, on)| on.then_some(flag)));
        command.args(context.project.as_ref().map(|name| format!("--project={name}"))).current_dir("/");
        Ok(Error::failed(format!("cannot start the checks: {}", command.exec())))
    }
}

fn line(Finding { check, status, text, fix }: &Finding) -> String {
    let (word, style) = match status {
        Status::Ok => ("ok", Context::GOOD),
        Status::Skipped => ("skip", Context::DIM),
        Status::Warning => ("warn", Context::WARN),
        Status::Failed => ("FAIL", Context::BAD),
    };
    let words = fix.as_ref().map_or(text.clone(), |fix| format!("{text}\nFix: {fix}"));
    format!("{style}{word:<4}{style:#}  {check:<9}  {}", text::printable(&words).replace('\n', &format!("\n{:17}", "")))
}
