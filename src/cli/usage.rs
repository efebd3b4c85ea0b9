//! Tips for the command lines that newcomers most often get wrong.

use clap::CommandFactory;
use clap::error::{ContextKind, ContextValue, ErrorKind};

use super::Cli;
use crate::protocol::Code;

/// Prints the help, the version or the mistake, and gives the exit code.
pub fn tell(mut mistake: clap::Error) -> u8 {
    // Parsed again as far as it goes, to learn the command and whether JSON is wanted.
    let command = Cli::command().ignore_errors(true).try_get_matches().ok();
    let tip = command.as_ref().and_then(|matches| tip(&mistake, matches.subcommand_name()?));
    if let Some(tip) = &tip {
        mistake.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    if mistake.use_stderr() && std::env::args_os().any(|argument| argument == "--json") {
        let told = mistake.to_string();
        let cause = told.split("\n\n").next().unwrap_or_default().trim_start_matches("error:");
        let error = cause.split_whitespace().collect::<Vec<_>>().join(" ");
        let json = serde_json::json!({ "error": error, "hint": tip.as_deref().unwrap_or("See --help.") });
        super::Context::new(None, None, true).say(json);
    }
    // A closed pipe means that the reader has seen enough.
    let _ = mistake.print();
    if mistake.use_stderr() { 2 } else { 0 }
}

fn tip(mistake: &clap::Error, command: &str) -> Option<String> {
    let extra = mistake.get(ContextKind::InvalidArg).filter(|_| mistake.kind() == ErrorKind::UnknownArgument)?;
    let extra = Some(extra.to_string()).filter(|extra| !extra.starts_with('-'))?;
    Some(match (command, extra.parse::<Code>()) {
        ("pause" | "stop", Ok(code)) => format!("for one card, use `sweepboard comment {code} /hold`"),
        ("resume", Ok(code)) => format!("for one card, use `sweepboard comment {code} /resume`"),
        ("status", Ok(code)) => format!("for one card, use `sweepboard explain {code}` or `sweepboard show {code}`"),
        ("run", Ok(code)) => format!("to start one card now, use `sweepboard move {code} build` first"),
        ("add", _) => "put text of several words in quotes, and join paths or codes with commas".to_owned(),
        ("comment" | "plan" | "init" | "move", _) => "put text of several words in quotes".to_owned(),
        _ => return None,
    })
}
