//! The command line: thin fronts, a file per command.

mod context;
mod forecast;
mod look;
mod plan;
mod serve;
mod steer;
mod usage;
mod watch;
mod work;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

pub use context::Context;

use crate::error::{Error, Result};

/// Turns a kanban board into the state machine for a team of coding agents.
#[derive(Debug, Parser)]
#[command(name = "sweepboard", version, after_help = EXIT_CODES)]
pub struct Cli {
    /// The config file [default: sweepboard.toml, here or in a parent folder]
    #[arg(long, global = true, value_name = "FILE", help_heading = "Global options")]
    config: Option<PathBuf>,
    /// Only this project, where there are several
    #[arg(long, global = true, value_name = "NAME", help_heading = "Global options")]
    project: Option<String>,
    /// Print JSON
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

const EXIT_CODES: &str =
    "Exit codes: 0 done or skipped, 1 something failed, 2 bad usage or config, 3 stuck or unhealthy.";

#[derive(Debug, Subcommand)]
enum Command {
    #[command(flatten)]
    Steer(steer::Command),
    #[command(flatten)]
    Look(look::Command),
    Serve(serve::Args),
    /// Estimate when the board will be done and what it will cost
    Forecast(forecast::Args),
    #[command(flatten)]
    Work(work::Command),
    #[command(flatten)]
    Plan(plan::Command),
    #[command(flatten)]
    Watch(watch::Command),
}

/// What a command that ran to its end gives: its exit code.
pub type Exit = Result<u8>;

pub fn main() -> ExitCode {
    let Cli { config, project, json, command } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(mistake) => return usage::tell(mistake).into(),
    };
    let context = Context::new(config, project, json);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::failed);
    let exit = runtime.and_then(|runtime| runtime.block_on(command.run(&context)));
    let exit = exit.and_then(|code| context.all_was_printed().map(|()| code));
    exit.unwrap_or_else(|error| context.fail(&error)).into()
}

impl Command {
    async fn run(self, context: &Context) -> Exit {
        match self {
            Self::Steer(command) => command.run(context).await,
            Self::Look(command) => command.run(context).await,
            Self::Serve(args) => args.run(context).await,
            Self::Forecast(args) => forecast::run(args, context).await,
            Self::Work(command) => command.run(context).await,
            Self::Plan(command) => command.run(context).await,
            Self::Watch(command) => command.run(context).await,
        }
    }
}
