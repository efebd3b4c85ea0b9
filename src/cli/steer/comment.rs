//! `comment`

use serde::Serialize;

use super::{About, Context, Exit, text_of, user};
use crate::error::Error;
use crate::protocol::{scan, text};
use crate::steer;

/// Comment on a card, with words or with a command such as /hold
///
/// The next sweep acts on any command or tag that opens a line.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The card, such as APP-001, or STATUS
    code: String,
    /// The comment; - reads it from standard input
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// Who signs it, on a local board [default: your user name]
    #[arg(long = "as", value_name = "NAME")]
    author: Option<String>,
}

#[derive(Serialize)]
struct Posted<'a> {
    #[serde(flatten)]
    card: About<'a>,
    id: Option<String>,
    tags: Vec<String>,
    warning: Option<String>,
}

impl Args {
    pub async fn run(self, context: &Context) -> Exit {
        let (_, board) = context.open(&self.author.clone().unwrap_or_else(user))?;
        if self.author.is_some() && board.is_hosted() {
            return Err(
                Error::usage("on a hosted board, the token's owner signs every comment").hint("Leave out --as.")
            );
        }
        let words = text_of(&self.text)?;
        let found = steer::find(&*board, context.project.as_deref(), &self.code).await?;
        let id = steer::comment(&*board, &found, &words).await?.map(|comment| comment.id);
        let tags = scan::tags(&words).iter().map(ToString::to_string).collect();
        let warning = steer::caution(&found.card, &words);
        let posted = Posted { card: About::new(&found.project, &found.card), id, tags, warning };
        context.show(&posted, || match posted.tags.join(" ").as_str() {
            "" => format!("Commented on {}.", found.card.label()),
            tags => format!("Commented on {}: {}", found.card.label(), text::printable(tags)),
        });
        posted.warning.iter().for_each(|warning| context.warn(warning));
        Ok(0)
    }
}
