//! The env file, which is the whole environment of a scheduled command: `NAME=value` on each line, quoted as in `sh`.

use std::collections::BTreeMap;
use std::path::Path;

use crate::board::http::token_variables;
use crate::config::{Config, Preset, is_variable};
use crate::error::{Error, Result};
use crate::protocol::text;
use crate::watch::places::write_private;

pub type Variables = BTreeMap<String, String>;

/// Who the user is, where the usual toolchains are, and how to reach the network. `SSH_AUTH_SOCK` is left out, since
/// it changes at each login.
const USUAL: &str = "PATH HOME USER LOGNAME SHELL LANG LC_ALL TZ XDG_CONFIG_HOME XDG_RUNTIME_DIR \
    CARGO_HOME RUSTUP_HOME GOPATH GOROOT JAVA_HOME NVM_DIR PYENV_ROOT VIRTUAL_ENV GIT_SSH_COMMAND \
    HTTPS_PROXY HTTP_PROXY NO_PROXY https_proxy http_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS";
const HEADING: &str = "# The whole environment of scheduled sweeps, and of their workers. It may hold secrets.\n";

fn of_preset(preset: Preset) -> &'static str {
    match preset {
        Preset::Claude => {
            "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CONFIG_DIR"
        }
        Preset::Codex => "OPENAI_API_KEY OPENAI_BASE_URL CODEX_API_KEY CODEX_HOME",
        Preset::Gemini => "GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_CLOUD_PROJECT GOOGLE_APPLICATION_CREDENTIALS",
    }
}

/// The variables of this process that the config needs, and those named in `more`.
pub fn capture(config: &Config, more: &[String]) -> Result<Variables> {
    let value =
        |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty() && !value.contains(['\n', '\r']));
    if let Some(name) = more.iter().find(|name| !is_variable(name) || value(name).is_none()) {
        let name = name.split('=').next().unwrap_or_default();
        return Err(Error::usage(format!("--keep {name}: no such variable is set, or it is more than one line"))
            .hint("Export it first, and give its name alone."));
    }
    let board = &config.board;
    let tokens =
        token_variables(board.kind).iter().filter(|_| board.token_file.is_none() && board.token_command.is_empty());
    let presets = config.agents.values().filter_map(|agent| agent.preset).map(of_preset);
    let usual = presets.chain([USUAL]).flat_map(str::split_whitespace).chain(tokens.copied());
    let names = usual.map(str::to_owned).chain(more.iter().chain(&config.notify.webhook_env).cloned());
    Ok(names.filter_map(|name| value(&name).map(|value| (name, value))).collect())
}

/// `word` as `sh` reads it.
pub(super) fn quote(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-:".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// A line's name, and its value as it is written.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
    Some((name.trim(), value.trim())).filter(|(name, _)| is_variable(name))
}

/// A file that is not there is empty.
fn text_of(file: &Path) -> Result<String> {
    match std::fs::read(file) {
        Ok(bytes) => {
            text::decode(&bytes).ok_or_else(|| Error::io("read", file, "it is not UTF-8").hint("Save it as that."))
        }
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
        Err(cause) => Err(Error::io("read", file, cause)),
    }
}

pub fn read(file: &Path) -> Result<Variables> {
    let mut variables = Variables::new();
    for (at, line) in text_of(file)?.lines().enumerate() {
        if line.trim().is_empty() || line.trim_start().starts_with('#') {
            continue;
        }
        // The line is not repeated, since it may hold a secret.
        let wrong = |what: &str| {
            Error::usage(format!("{}:{}: {what}", file.display(), at + 1))
                .hint("Write NAME='value', with the value in full.")
        };
        let (name, written) = assignment(line).ok_or_else(|| wrong("this is no variable"))?;
        if written.contains('$') && !written.starts_with('\'') {
            return Err(wrong("`$` is not expanded here"));
        }
        let words = shlex::split(written).filter(|words| words.len() <= 1);
        variables.insert(name.to_owned(), words.ok_or_else(|| wrong("the value is not quoted whole"))?.concat());
    }
    Ok(variables)
}

/// Sets `variables` in the file, and keeps its other lines.
pub fn write(file: &Path, variables: &Variables) -> Result<()> {
    let old = Some(text_of(file)?).filter(|old| !old.is_empty()).unwrap_or_else(|| HEADING.to_owned());
    let kept = old.lines().filter(|line| assignment(line).is_none_or(|(name, _)| !variables.contains_key(name)));
    let set = variables.iter().map(|(name, value)| format!("{name}={}\n", quote(value)));
    write_private(file, &kept.map(|line| format!("{line}\n")).chain(set).collect::<String>())
}
