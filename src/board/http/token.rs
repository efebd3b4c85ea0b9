//! Where a hosted board's token comes from.

use std::fmt;
use std::process::Stdio;
use std::time::Duration;

use crate::config::{BoardKind, Config};
use crate::error::{Error, Result};
use crate::protocol::text;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);

/// A secret that never prints.
#[derive(Clone, PartialEq, Eq)]
pub struct Token(String);

impl Token {
    pub fn expose(&self) -> &str {
        &self.0
    }

    fn new(bytes: &[u8], source: &str, kind: BoardKind) -> Result<Self> {
        let decoded = text::decode(bytes).unwrap_or_default();
        let fault = match decoded.trim() {
            "" => "is empty",
            token if token.bytes().all(|byte| byte.is_ascii_graphic()) => return Ok(Self(token.to_owned())),
            _ => "holds more than a token",
        };
        Err(Error::usage(format!("{source} {fault}")).hint(format!("It must give only {}.", token_needed(kind))))
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(hidden)")
    }
}

/// The environment variables that may hold a board's token, first choice first.
pub fn token_variables(kind: BoardKind) -> &'static [&'static str] {
    kind.hosted().map_or(&[], |hosted| hosted.token_variables)
}

/// What kind of token a board needs, as a phrase.
pub fn token_needed(kind: BoardKind) -> &'static str {
    kind.hosted().map_or("no token", |hosted| hosted.token_needed)
}

/// The configured board's token, or `None` for a local board. A source that the config names comes before the
/// environment, which may hold a token meant for something else.
pub fn token(config: &Config) -> Result<Option<Token>> {
    let kind = config.board.kind;
    let variables = token_variables(kind);
    let Some(first) = variables.first() else { return Ok(None) };
    let set = |name| Some((name, std::env::var(name).ok().filter(|value| !value.trim().is_empty())?));
    let found = if let Some(file) = &config.board.token_file {
        let path = config.path(file);
        let source = format!("board.token_file ({})", path.display());
        let bytes = std::fs::read(&path).map_err(|cause| {
            Error::usage(format!("cannot read {source}: {cause}")).hint(format!("Put {} in it.", token_needed(kind)))
        })?;
        Token::new(&bytes, &source, kind)
    } else if let [program, args @ ..] = config.board.token_command.as_slice() {
        let source = format!("board.token_command ({program})");
        let printed = output(config, program, args).map_err(|cause| {
            Error::usage(format!("{source} {cause}")).hint(format!("It must print {}.", token_needed(kind)))
        })?;
        Token::new(&printed, &format!("the output of {source}"), kind)
    } else if let Some((name, value)) = variables.iter().copied().find_map(set) {
        Token::new(value.as_bytes(), name, kind)
    } else {
        Err(Error::usage(format!("there is no token for the board: {first} is not set")).hint(format!(
            "Set {first} to {}. Under cron, name board.token_file or board.token_command in the config.",
            token_needed(kind)
        )))
    };
    found.map(Some)
}

/// Runs the token command. It gets a runtime and a thread of its own, since callers may or may not be on one.
fn output(config: &Config, program: &str, args: &[String]) -> Result<Vec<u8>, String> {
    let mut command = tokio::process::Command::new(program);
    command.args(args).current_dir(config.path(".")).stdin(Stdio::null()).kill_on_drop(true);
    let run = move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async { tokio::time::timeout(COMMAND_TIMEOUT, command.output()).await? })
    };
    let ran = std::thread::spawn(run).join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    match ran.map_err(|cause: std::io::Error| format!("could not be run: {cause}"))? {
        output if output.status.success() => Ok(output.stdout),
        output => {
            Err(format!("failed ({}): {}", output.status, text::inert(&String::from_utf8_lossy(&output.stderr), 200)))
        }
    }
}
