//! The sweep, and the commands that show what it sees.

mod explain;
mod graph;
mod status;
pub(super) mod sweep;

use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::{Context, Exit};
use crate::board::Board;
use crate::config::Config;
use crate::error::Result;
use crate::steer;
use crate::sweep::Look;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Run one sweep: act on tags and drags, fill the slots, write the dashboard
    Sweep(sweep::Args),
    /// Show the board at a glance
    Status(status::Args),
    /// Say why a card is where it is, and what you can do about it
    Explain(explain::Args),
    /// Show the dependencies, as text or Mermaid
    Graph(graph::Args),
}

impl Command {
    pub async fn run(self, context: &Context) -> Exit {
        // The process is about to end, and freeing a large board takes a twentieth of reading it.
        let seen = async || Seen::now(context).await.map(ManuallyDrop::new);
        match self {
            Self::Sweep(args) => sweep::run(args, context).await,
            Self::Status(args) => status::run(&args, context, &*seen().await?),
            Self::Explain(args) => explain::run(&args, context, &*seen().await?).await,
            Self::Graph(args) => graph::run(&args, context, &*seen().await?),
        }
    }
}

/// The board as the next sweep sees it.
pub(super) struct Seen {
    pub config: Arc<Config>,
    pub board: Arc<dyn Board>,
    pub look: Look,
    /// The projects that `--project` picks.
    pub picked: Vec<usize>,
}

impl Seen {
    pub async fn now(context: &Context) -> Result<Self> {
        let (config, board) = context.open(crate::sweep::AUTHOR)?;
        let look = crate::sweep::look(&config, &*board).await?;
        let names: Vec<&str> = look.snapshot.projects.iter().map(|loaded| loaded.project.name.as_str()).collect();
        let picked = steer::pick(&names, context.project.as_deref())
            // These say why a project was left out.
            .inspect_err(|_| look.warnings.iter().for_each(|warning| context.warn(warning)))?;
        Ok(Self { config, board, look, picked })
    }
}
