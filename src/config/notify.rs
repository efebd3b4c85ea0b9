//! `[notify]`

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Config, secure_url};
use crate::protocol::{TagKind, text};

/// Who is told when a card needs a person, or the work stops.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    /// Mentioned in a comment: logins on GitHub, email addresses or gids on Asana.
    pub people: Vec<String>,
    /// An address that takes Slack's JSON. It is a secret, so prefer one of the next two.
    pub webhook: Option<String>,
    /// The environment variable that holds that address.
    pub webhook_env: Option<String>,
    /// A file that holds that address.
    pub webhook_file: Option<PathBuf>,
    /// A shell command, or a program and its arguments. It gets each alert as JSON on stdin.
    pub command: Option<AlertCommand>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a shell command, or a list of a program and its arguments")]
pub enum AlertCommand {
    Shell(String),
    Argv(Vec<String>),
}

impl Notify {
    pub fn has_webhook(&self) -> bool {
        self.webhook.is_some() || self.webhook_env.is_some() || self.webhook_file.is_some()
    }

    /// `people`, each without an `@` in front.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.people.iter().map(|name| name.trim().trim_start_matches('@'))
    }

    /// The first line of a comment that mentions them.
    pub fn mention(&self) -> String {
        self.names().fold(TagKind::Alert.tag().to_string(), |line, name| format!("{line} @{name}"))
    }
}

/// Whether `name` can name an environment variable.
pub fn is_variable(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub(super) fn check(config: &Config) -> Result<(), String> {
    let notify = &config.notify;
    let kind = config.board.kind.about();
    if let Some(name) = notify.names().find(|name| !(kind.is_person)(name)) {
        return Err(format!("notify.people has \"{}\", but {}", text::printable(name), kind.people));
    }
    let sources = [notify.webhook.is_some(), notify.webhook_env.is_some(), notify.webhook_file.is_some()];
    if sources.into_iter().filter(|&given| given).count() > 1 {
        return Err("notify has more than one of webhook, webhook_env and webhook_file: keep one".to_owned());
    }
    if let Some(url) = &notify.webhook {
        secure_url(url).map_err(|cause| format!("notify.webhook {cause}"))?;
    }
    if notify.webhook_env.as_deref().is_some_and(|name| !is_variable(name)) {
        return Err("notify.webhook_env must be the name of a variable, and not the address itself".to_owned());
    }
    let program = notify.command.as_ref().map(|command| match command {
        AlertCommand::Shell(line) => line.as_str(),
        AlertCommand::Argv(words) => words.first().map_or("", String::as_str),
    });
    match program.map(str::trim) {
        Some("") => Err("notify.command is empty; give it a command, or leave it out".to_owned()),
        _ => Ok(()),
    }
}
