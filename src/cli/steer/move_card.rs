//! `move`

use serde_json::json;

use super::{Context, Exit, user};
use crate::steer;

/// Move a card to another column, as a drag does
///
/// The next sweep frees its slot, and goes on from there.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The card, such as APP-001
    code: String,
    /// needs-human, backlog, research, build, review, test, integrate or done
    column: String,
}

impl Args {
    pub async fn run(self, context: &Context) -> Exit {
        let (config, board) = context.open(&user())?;
        let to = steer::column(&config, &self.column)?;
        let found = steer::find(&*board, context.project.as_deref(), &self.code).await?;
        steer::move_to(&*board, &found, to).await?;
        let (card, from) = (&found.card, found.card.column);
        context.show(&json!({ "project": found.project.name, "code": card.code(), "from": from, "to": to }), || {
            match from == to {
                true => format!("{} is already in {to}.", card.label()),
                false => format!("Moved {} from {from} to {to}.", card.label()),
            }
        });
        Ok(0)
    }
}
