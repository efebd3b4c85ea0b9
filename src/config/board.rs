//! `[board]`

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;

use reqwest::Url;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Config, Span};
pub use crate::board::BoardKind;
use crate::protocol::Stage;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BoardConfig {
    /// Where the board is.
    pub kind: BoardKind,
    /// The folder of a local board. Default: `board`.
    pub path: Option<PathBuf>,
    /// Asana: the workspace's gid.
    pub workspace: Option<String>,
    /// Asana: the gid of the team that a new project belongs to. Default: the token's user's only team.
    pub team: Option<String>,
    /// GitHub: the user or organisation that owns the projects.
    pub owner: Option<String>,
    /// GitHub: the repository that holds the issues, as `name` or `owner/name`.
    pub repository: Option<String>,
    /// Asana's API root or GitHub's GraphQL endpoint. Plain http only to loopback.
    pub api_url: Option<String>,
    /// A file that holds the token, in place of `ASANA_TOKEN` or `GITHUB_TOKEN`.
    pub token_file: Option<PathBuf>,
    /// A command that prints the token, such as `["gh", "auth", "token"]`.
    pub token_command: Vec<String>,
    /// The most calls in any one minute. The default is the service's free tier.
    pub requests_per_minute: Option<u32>,
    /// The least time between writing requests. Default: 1s on GitHub, else 0s.
    pub write_interval: Option<Span>,
    /// Replaces the list of people whose tags and text count: logins on GitHub, email addresses or gids on Asana.
    pub trusted: Option<Vec<String>>,
    /// A team's own column names, such as `build = "In progress"`.
    #[schemars(with = "BTreeMap<String, String>")]
    pub columns: BTreeMap<Stage, String>,
    /// This machine's name in lock claims. Fix it on throw-away runners.
    pub host: Option<String>,
}

impl BoardConfig {
    /// The value of a key that some kinds of board need or take, unless it is blank.
    pub fn setting(&self, key: &str) -> Option<&str> {
        let value = match key {
            "workspace" => &self.workspace,
            "team" => &self.team,
            "owner" => &self.owner,
            "repository" => &self.repository,
            "api_url" => &self.api_url,
            _ => &None,
        };
        value.as_deref().map(str::trim).filter(|value| !value.is_empty())
    }

    /// The stage that a column stands for.
    pub fn stage_of(&self, column: &str) -> Stage {
        let own = self.columns.iter().find(|(_, name)| name.trim().to_lowercase() == column.trim().to_lowercase());
        own.map(|(&stage, _)| stage).or_else(|| Stage::from_column(column)).unwrap_or(Stage::Aside)
    }

    /// What a new column for `stage` is called.
    pub fn column_for(&self, stage: Stage) -> String {
        self.columns.get(&stage).cloned().unwrap_or_else(|| stage.column_name())
    }
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// An address that a secret may be sent to. The error follows the key's name, and doesn't repeat the address.
pub fn secure_url(url: &str) -> Result<Url, String> {
    let url = Url::parse(url.trim()).map_err(|cause| format!("is not a URL: {cause}"))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("must not hold a user name or password".to_owned());
    }
    match url.scheme() {
        "https" => Ok(url),
        "http" if is_loopback(&url) => Ok(url),
        _ => Err("must start with https://, since plain http is allowed only to this machine".to_owned()),
    }
}

pub(super) fn check(config: &Config) -> Result<(), String> {
    let board = &config.board;
    if let Some(url) = &board.api_url {
        secure_url(url).map_err(|cause| format!("board.api_url {cause}"))?;
    }
    if board.requests_per_minute == Some(0) {
        return Err("board.requests_per_minute must be at least 1".to_owned());
    }
    if board.token_file.is_some() && !board.token_command.is_empty() {
        return Err("board.token_file and board.token_command are both set: keep one".to_owned());
    }
    if board.path.as_ref().is_some_and(|path| path.as_os_str().is_empty()) {
        return Err("board.path is empty; give it a folder, or leave it out".to_owned());
    }
    if let Some((stage, name)) = board.columns.iter().find(|(stage, name)| board.stage_of(name) < **stage) {
        return Err(format!("board.columns gives \"{name}\" to both {} and {stage}", board.stage_of(name)));
    }
    let kind = board.kind.about();
    match kind.needs.iter().find(|key| board.setting(key).is_none()) {
        Some(key) => Err(format!("board.{key} is missing, and a board of kind \"{}\" needs it", board.kind.word())),
        None => (kind.check)(board),
    }
}
