//! The options of `init` that go into a new config.

use crate::board::http::token_variables;
use crate::config::{BoardKind, Config};
use crate::error::{Error, Result};

#[derive(Debug, clap::Args)]
pub struct Settings {
    /// Where the board lives [default: local]
    #[arg(long)]
    kind: Option<BoardKind>,
    /// Asana: the workspace's gid
    #[arg(long, value_name = "GID")]
    workspace: Option<String>,
    /// Asana: the gid of the team that a new project belongs to
    #[arg(long, value_name = "GID")]
    team: Option<String>,
    /// GitHub: the user or organisation that owns the project
    #[arg(long, value_name = "LOGIN")]
    owner: Option<String>,
    /// GitHub: the repository that holds the issues, as name or owner/name
    #[arg(long, value_name = "NAME")]
    repository: Option<String>,
    /// Asana's API root or GitHub's GraphQL endpoint, if not the usual one
    #[arg(long, value_name = "URL")]
    api_url: Option<String>,
}

fn option(key: &str) -> String {
    format!("--{}", key.replace('_', "-"))
}

fn uses(kind: BoardKind, key: &str) -> bool {
    kind.about().needs.contains(&key) || kind.about().takes.contains(&key)
}

pub fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

impl Settings {
    /// The keys under `[board]` that were given.
    fn given(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let all = [
            ("workspace", &self.workspace),
            ("team", &self.team),
            ("owner", &self.owner),
            ("repository", &self.repository),
            ("api_url", &self.api_url),
        ];
        all.into_iter()
            .filter_map(|(key, value)| Some((key, value.as_deref()?.trim())))
            .filter(|(_, value)| !value.is_empty())
    }

    /// The text of a new config. A hosted project is named in it, so that it is swept whatever it is called.
    pub fn render(&self, project: &str) -> Result<String> {
        let kind = self.kind.unwrap_or_default();
        if let Some((key, _)) = self.given().find(|(key, _)| !uses(kind, key)) {
            let other = BoardKind::ALL.iter().find(|&&other| uses(other, key)).unwrap_or(&kind);
            let error = Error::usage(format!("{} has no use on a board of kind {}", option(key), kind.word()));
            return Err(error.hint(format!("Add --kind {}, or leave it out.", other.word())));
        }
        if let Some(key) = kind.about().needs.iter().find(|&&needed| self.given().all(|(key, _)| key != needed)) {
            let error = Error::usage(format!("a board of kind {} needs {}", kind.word(), option(key)));
            return Err(error.hint("See `sweepboard init --help`."));
        }
        let mut board = vec![format!("kind = {}", quoted(&kind.word()))];
        board.extend(self.given().map(|(key, value)| format!("{key} = {}", quoted(value))));
        let (last, project) = match token_variables(kind).first() {
            Some(variable) => {
                (format!("# The token comes from {variable}."), format!("[projects.{}]", quoted(project)))
            }
            None => ("path = \"board\"".to_owned(), "[project]".to_owned()),
        };
        board.push(last);
        let lines = include_str!("template.toml").lines().map(|line| match line {
            "{board}" => board.join("\n") + "\n",
            "{project}" => format!("{project}\n"),
            line => format!("{line}\n"),
        });
        Ok(lines.collect())
    }

    /// A config is never overwritten, so an option that contradicts it can't be honoured.
    pub fn check_against(&self, config: &Config) -> Result<()> {
        let kind = self.kind.filter(|&kind| kind != config.board.kind).map(|_| "--kind".to_owned());
        let differs = self.given().find(|&(key, value)| config.board.setting(key) != Some(value));
        match kind.or(differs.map(|(key, _)| option(key))) {
            None => Ok(()),
            Some(option) => Err(Error::usage(format!("{} exists, and disagrees with {option}", config.file.display()))
                .hint("Edit that file, or make another with --config FILE.")),
        }
    }
}
