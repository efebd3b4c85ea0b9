//! `add`

use std::num::NonZeroUsize;

use serde::Serialize;

use super::{About, Context, Exit, text_of, user};
use crate::board::Board;
use crate::error::{Error, Result};
use crate::model::{Card, Project};
use crate::protocol::{Code, Kind, Priority, text};
use crate::steer::{self, Adder, Draft, Each};

/// Add a card to Backlog, with the next free code
#[derive(Debug, clap::Args)]
pub struct Args {
    /// What the card is for, in a few words
    title: String,
    /// The details, in Markdown; - reads them from standard input
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    /// Cards that must be done first, such as APP-001,APP-002
    #[arg(long, value_name = "CODES", value_delimiter = ',')]
    depends: Vec<Code>,
    /// Paths, folders or globs that the work will change, such as src/cart.rs,docs/
    #[arg(long, value_name = "PATHS")]
    files: Vec<String>,
    /// A shell command that succeeds once the work is done
    #[arg(long, value_name = "COMMAND")]
    verify: Option<String>,
    /// An acceptance criterion; may be repeated
    #[arg(long, value_name = "TEXT")]
    accept: Vec<String>,
    /// A question to research before the build; may be repeated
    #[arg(long, value_name = "TEXT")]
    research: Vec<String>,
    /// high, normal or low
    #[arg(long, value_name = "LEVEL")]
    priority: Option<Priority>,
    /// code, report (an answer, with nothing to merge) or checkpoint (waits for a person)
    #[arg(long, value_name = "KIND")]
    kind: Option<Kind>,
    /// Make a card for each file that matches; {} in the title stands for it
    ///
    /// Quote the glob, which starts at the repository's root. {} works in the description, criteria and command too.
    /// Running it again adds only what is missing.
    #[arg(long, value_name = "GLOB")]
    each: Option<String>,
    /// With --each: how many files go on one card [default: 1]
    #[arg(long, value_name = "N", requires = "each")]
    batch: Option<NonZeroUsize>,
}

#[derive(Serialize)]
struct Batch<'a> {
    added: Vec<About<'a>>,
    matched_files: usize,
}

impl Args {
    pub async fn run(self, context: &Context) -> Exit {
        let draft = self.draft()?;
        let (config, board) = context.open(&user())?;
        let project = steer::project(&*board, context.project.as_deref()).await?;
        let files = self.each.as_deref().map(|glob| steer::matching_files(&config, &project, glob)).transpose()?;
        let mut adder = match files {
            Some(_) => Adder::begin(&*board, &config, &project).await?,
            None => Adder::for_one(&*board, &config, &project, &draft).await?,
        };
        for &code in draft.depends.iter().filter(|&&code| !adder.is_taken(code)) {
            if steer::find(&*board, None, &code.to_string()).await.is_err() {
                context.warn(&format!("no card has the code {code} yet, so what depends on it will wait"));
            }
        }
        if let Some(files) = &files {
            let each = Each { template: &draft, files, batch: self.batch.map_or(1, usize::from) };
            return add_each(context, &*board, &project, adder, &each).await;
        }
        let card = adder.add(&draft).await?;
        context.show(&About::new(&project, &card), || added(&card));
        Ok(0)
    }

    fn draft(&self) -> Result<Draft> {
        let mut draft = Draft::described(&text_of(self.description.as_deref().unwrap_or_default())?);
        draft.header.priority = self.priority.unwrap_or(draft.header.priority);
        if let Some(kind) = self.kind {
            draft.header.rest = format!("[KIND:{kind}] {}", draft.header.rest).trim_end().to_owned();
        }
        Ok(Draft {
            title: self.title.clone(),
            criteria: self.accept.clone(),
            verify: self.verify.clone(),
            files: self.files.iter().flat_map(|list| split_paths(list)).collect(),
            depends: self.depends.clone(),
            research: self.research.clone(),
            ..draft
        })
    }
}

/// Splits at commas, but not those in a glob's braces.
fn split_paths(list: &str) -> impl Iterator<Item = String> {
    let mut depth = 0;
    let parts = list.split(move |c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    });
    parts.map(|path| path.trim().to_owned())
}

fn added(card: &Card) -> String {
    let place = card.url.as_ref().map(|url| format!(" ({url})")).unwrap_or_default();
    text::printable(&format!("Added {}{place}", card.title())).into_owned()
}

async fn add_each(
    context: &Context,
    board: &dyn Board,
    project: &Project,
    mut adder: Adder<'_>,
    each: &Each<'_>,
) -> Exit {
    let (drafts, mut cards) = (each.drafts(board, project, &adder).await?, Vec::new());
    for draft in &drafts {
        let card = adder.add(draft).await.map_err(|error| match cards.len() {
            0 => error,
            done => Error::new(error.kind, error.with_hint())
                .hint(format!("{done} of {} were added. Run this again to add the rest.", drafts.len())),
        })?;
        if !context.json {
            context.say(added(&card));
        }
        cards.push(card);
    }
    let batch =
        Batch { added: cards.iter().map(|card| About::new(project, card)).collect(), matched_files: each.files.len() };
    let files = text::count(each.files.len(), "matching file");
    context.show(&batch, || match cards.len() {
        0 => format!("Nothing to add: there are cards for the {files} already."),
        new => format!("Added {} for {files}.", text::count(new, "card")),
    });
    Ok(0)
}
