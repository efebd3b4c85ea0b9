//! Commands that do what a person does on the board.

mod add;
mod comment;
mod init;
mod move_card;
mod show;
mod signal;

use std::io::Read;

use serde::Serialize;

use super::{Context, Exit};
use crate::board::http::for_a_person;
use crate::error::{Error, Result};
use crate::model::{Card, Project};
use crate::protocol::{Code, Stage, TagKind, text};

const MAX_STDIN: u64 = 1 << 20;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    Init(Box<init::Args>),
    Add(Box<add::Args>),
    Show(show::Args),
    Comment(comment::Args),
    Move(move_card::Args),
    /// Let running stages finish, and start no more
    Pause,
    /// End running agents, keeping their work, and start no more
    Stop,
    /// Go on after a pause or a stop
    ///
    /// To resume one parked card, comment /resume on it.
    Resume,
}

impl Command {
    pub async fn run(self, context: &Context) -> Exit {
        match self {
            Self::Init(args) => args.run(context).await,
            Self::Add(args) => args.run(context).await,
            // These are cheap, and must get through even when sweeps have run the allowance low.
            Self::Show(args) => for_a_person(args.run(context)).await,
            Self::Comment(args) => for_a_person(args.run(context)).await,
            Self::Move(args) => for_a_person(args.run(context)).await,
            Self::Pause => for_a_person(signal::run(context, TagKind::SystemPausing)).await,
            Self::Stop => for_a_person(signal::run(context, TagKind::SystemStop)).await,
            Self::Resume => for_a_person(signal::run(context, TagKind::SystemResume)).await,
        }
    }
}

/// Who signs comments on a local board.
pub(super) fn user() -> String {
    ["USER", "LOGNAME"].into_iter().find_map(|name| std::env::var(name).ok()).unwrap_or_default()
}

/// An argument's text, or standard input if it is `-`.
fn text_of(argument: &str) -> Result<String> {
    if argument != "-" {
        return Ok(argument.to_owned());
    }
    let mut bytes = Vec::new();
    let read = std::io::stdin().take(MAX_STDIN + 1).read_to_end(&mut bytes);
    if read.map_err(|cause| Error::failed(format!("cannot read standard input: {cause}")))? as u64 > MAX_STDIN {
        return Err(Error::usage("standard input is over the limit of 1 MB").hint("Shorten the text."));
    }
    text::decode(&bytes).ok_or_else(|| Error::usage("standard input is not UTF-8 text").hint("Convert it to UTF-8."))
}

/// What every command's JSON says about a card.
#[derive(Serialize)]
struct About<'a> {
    project: &'a str,
    code: Option<Code>,
    title: &'a str,
    column: Stage,
    url: Option<&'a str>,
}

impl<'a> About<'a> {
    fn new(project: &'a Project, card: &'a Card) -> Self {
        let (code, title, url) = (card.code(), card.title(), card.url.as_deref());
        Self { project: &project.name, code, title, column: card.column, url }
    }
}
