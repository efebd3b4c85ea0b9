//! `sweepboard report`

use std::path::PathBuf;

use crate::cli::{Context, Exit};
use crate::error::Error;
use crate::watch::history;
use crate::watch::report::Summary;
use crate::{board, steer, sweep};

/// Summarise a project in Markdown: what landed or failed, its cost and its time
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Read every Done card's thread [default: the latest 50, or 2,000 on a local board]
    #[arg(long)]
    all: bool,
    /// Write the Markdown to FILE
    #[arg(long, short, value_name = "FILE", conflicts_with = "json")]
    out: Option<PathBuf>,
}

impl Args {
    pub async fn run(self, context: &Context) -> Exit {
        let (_, board) = context.open(sweep::AUTHOR)?;
        let project = steer::project(&*board, context.project.as_deref()).await?;
        let cards = board::all_cards(&*board, &project.id).await?;
        let depth = if self.all { usize::MAX } else { history::usual_depth(&*board) };
        let past = history::of_cards(&*board, &project.id, cards, depth).await?;
        let summary = Summary::new(&project.name, sweep::now(&*board), past);
        match &self.out {
            Some(file) => std::fs::write(file, summary.to_string()).map_err(|cause| Error::io("write", file, cause))?,
            None => context.show(&summary, || &summary),
        }
        Ok(0)
    }
}
