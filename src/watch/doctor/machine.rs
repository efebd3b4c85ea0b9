//! Checks of what must happen here with nobody watching.

use std::os::unix::fs::PermissionsExt;

use super::{Exam, Finding};
use crate::alerts::{self, Alert, Channel, Kind, Venue};
use crate::error::Result;
use crate::protocol::{Time, text, time};
use crate::watch::Places;
use crate::watch::schedule::{Schedule, Scheduler, ends_at_logout};

pub(super) async fn config(exam: &Exam) -> Vec<Finding> {
    let mut findings = vec![Finding::ok(exam.config.file.display())];
    let is_shared =
        |file: &std::path::PathBuf| file.metadata().is_ok_and(|file| file.permissions().mode() & 0o077 != 0);
    if let Some(file) = Places::of(&exam.config.file).ok().map(|places| places.env_file()).filter(is_shared) {
        let file = file.display();
        findings.push(Finding::warning(format!("others can read {file}"), format!("Run `chmod 600 {file}`.")));
    }
    findings
}

pub(super) async fn alerts(exam: &Exam) -> Vec<Finding> {
    let (config, channels) = (&*exam.config, Channel::configured(&exam.config));
    let mut findings = Vec::new();
    if channels.iter().all(|&channel| channel == Channel::People && !config.board.kind.is_hosted()) {
        let fix = "Add a webhook or a command under [notify].";
        findings.push(Finding::warning("nobody is told when a card needs a person or the sweeps stop", fix));
    }
    let ours = exam.projects().flat_map(|loaded| loaded.status.comments()).find(|comment| comment.own);
    if let Some(own) = ours.filter(|own| config.notify.names().any(|name| name.eq_ignore_ascii_case(&own.author))) {
        let text = format!("the token is {}'s, and nobody is notified of their own comments", own.author);
        findings.push(Finding::warning(text, "Use a bot account's token, or add a webhook."));
    }
    let venue = exam.board.iter().zip(exam.projects()).map(|(board, loaded)| Venue::status(&**board, loaded)).next();
    let project = exam.projects().next().map(|loaded| loaded.project.name.as_str());
    let test = Alert::new(Kind::Test, chrono::Utc::now(), project, "this is a test from `sweepboard doctor`");
    for channel in channels {
        let untried = || format!("{} is set; --alert tries it", channel.name());
        let result = match channel {
            _ if exam.options.alert => {
                channel.deliver(config, &test, venue).await.map(|()| format!("{} took a test", channel.name()))
            }
            Channel::Webhook => alerts::webhook_address(config).map(|_| untried()),
            _ => Ok(untried()),
        };
        findings.push(Finding::of(result, "Check [notify] in the config."));
    }
    findings
}

pub(super) async fn schedule(exam: &Exam) -> Vec<Finding> {
    vec![scheduled(exam).unwrap_or_else(|error| Finding::of(Err(error), "Run `sweepboard cron --install`."))]
}

fn scheduled(exam: &Exam) -> Result<Finding> {
    let Some((scheduler, every)) = exam.schedule.clone()? else {
        let fix = "Run `sweepboard cron --install`, unless something else starts the sweeps.";
        return Ok(Finding::warning("none is installed for this config and account", fix));
    };
    let (schedule, again) =
        (Schedule::new(&exam.config.file)?, format!("Run `sweepboard cron --install --scheduler {scheduler}`"));
    let Some(every) = every else {
        let text = format!("the {scheduler} entries were edited, or name another copy of this program");
        return Ok(Finding::warning(text, format!("{again}, unless that is meant.")));
    };
    if !schedule.is_live(scheduler) {
        let fix = if scheduler == Scheduler::Crontab { "Start the cron daemon".to_owned() } else { again };
        return Ok(Finding::failed(format!("the {scheduler} entries are there, but nothing runs them"), fix + "."));
    }
    if scheduler == Scheduler::Systemd && ends_at_logout() {
        return Ok(Finding::warning("the timers stop when you log out", "Run `loginctl enable-linger`."));
    }
    let summaries = exam.look.iter().flat_map(|look| &look.view.projects);
    let last: Option<Time> = summaries.filter_map(|project| project.last_sweep).max();
    let (age, log) = (last.map(|last| chrono::Utc::now() - last), schedule.places.log());
    let how = format!("{scheduler} sweeps every {}", text::count(every.0 as usize, "minute"));
    Ok(match age {
        None => Finding::ok(format!("{how}; none has run yet")),
        Some(age) if age <= every.max_age().delta() => {
            Finding::ok(format!("{how}; the last was {} ago", time::span(age)))
        }
        Some(age) => Finding::warning(
            format!("{how}, but the last was {} ago", time::span(age)),
            format!("Unless it was just installed, read {}.", log.display()),
        ),
    })
}
