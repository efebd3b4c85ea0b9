//! `notify.command`

use super::{Alert, webhook};
use crate::agent::Secrets;
use crate::agent::process::Job;
use crate::config::{AlertCommand, Config};
use crate::error::{Error, Result};
use crate::protocol::text;

pub(super) async fn run(config: &Config, alert: &Alert) -> Result<()> {
    // The alert may be that the token is missing.
    let mut secrets = Secrets::of(config).unwrap_or_else(|_| Secrets::from_env());
    webhook::address(config).into_iter().for_each(|url| secrets.add(url.as_str()));
    let job = match &config.notify.command {
        Some(AlertCommand::Shell(line)) => Job::shell(line, config.root(), &secrets),
        Some(AlertCommand::Argv(words)) if !words.is_empty() => {
            let program = if words[0].contains('/') { config.path(&words[0]) } else { words[0].clone().into() };
            Job::argv(program, words[1..].to_vec(), config.root(), &secrets)
        }
        _ => return Ok(()),
    };
    let json = serde_json::to_string(alert).map_err(Error::failed)? + "\n";
    let finished = Job { stdin: &json, ..job }.run().await?;
    if finished.passed() {
        return Ok(());
    }
    let said = finished.output.trim().lines().last().map(|line| format!(": {}", text::shorten(line, 200)));
    Err(Error::failed(format!("it {}{}", finished.end, said.unwrap_or_default()))
        .hint("Try it with `sweepboard doctor --alert`."))
}
