//! What every command has: the global options, the config, the board and a way to print.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::board::{self, Board};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::protocol::text;

#[derive(Debug)]
pub struct Context {
    pub config_file: Option<PathBuf>,
    pub project: Option<String>,
    pub json: bool,
    /// Why some output was lost, as on a full disk. The work goes on, and the exit code tells.
    unprinted: OnceLock<io::Error>,
}

impl Context {
    pub const BAD: Style = AnsiColor::Red.on_default().bold();
    pub const WARN: Style = AnsiColor::Yellow.on_default();
    pub const GOOD: Style = AnsiColor::Green.on_default();
    pub const BOLD: Style = Style::new().bold();
    pub const DIM: Style = Style::new().dimmed();

    pub(super) fn new(config_file: Option<PathBuf>, project: Option<String>, json: bool) -> Self {
        Self { config_file, project, json, unprinted: OnceLock::new() }
    }

    pub fn config(&self) -> Result<Arc<Config>> {
        Config::load(self.config_file.as_deref()).map(Arc::new)
    }

    /// The config and its board, with comments signed by `author`.
    pub fn open(&self, author: &str) -> Result<(Arc<Config>, Arc<dyn Board>)> {
        let config = self.config()?;
        Ok((config.clone(), board::open(&config, author)?))
    }

    /// Prints `value` with `--json`, and else `words`.
    pub fn show<T: Display>(&self, value: &impl Serialize, words: impl FnOnce() -> T) {
        if self.json {
            self.say(serde_json::to_string_pretty(value).unwrap_or_default());
        } else {
            self.say(words());
        }
    }

    /// Prints a line, in colour only on a terminal. Board text in it must have been made [`text::printable`].
    pub fn say(&self, line: impl Display) {
        let written = writeln!(anstream::stdout(), "{}", line.to_string().trim_end());
        // A closed pipe means that the reader has seen enough.
        if let Some(cause) = written.err().filter(|cause| cause.kind() != io::ErrorKind::BrokenPipe) {
            let _ = self.unprinted.set(cause);
        }
    }

    pub(super) fn all_was_printed(&self) -> Result<()> {
        self.unprinted.get().map_or(Ok(()), |cause| {
            Err(Error::failed(format!("cannot write the output: {cause}")).hint("The command's other work was done."))
        })
    }

    pub fn warn(&self, line: &str) {
        let _ = writeln!(anstream::stderr(), "{0}warning:{0:#} {1}", Self::WARN, text::printable(line));
    }

    pub fn complain(&self, words: &str) {
        let _ = writeln!(anstream::stderr(), "{0}error:{0:#} {1}", Self::BAD, text::printable(words));
    }

    /// Prints the error, and gives its exit code.
    pub fn fail(&self, error: &Error) -> u8 {
        if self.json {
            self.say(serde_json::json!({ "error": error.message, "hint": error.hint }));
        }
        let hint = error.hint.as_ref().map(|hint| format!("\n  {hint}")).unwrap_or_default();
        self.complain(&format!("{}{hint}", error.message));
        error.exit_code()
    }
}
