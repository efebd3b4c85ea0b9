//! `check`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::{AUTHOR, Context, Exit, exit, words};
use crate::config::{Config, FILE_NAME};
use crate::error::Result;
use crate::intake::{self, Findings, Site};
use crate::protocol::text;
use crate::{board, steer};

/// Check a plan file, or the board, and list every fault
///
/// Exits with 3 if there is a fault. Warnings alone exit with 0. Nothing is written, and no agent is asked.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A plan file, a team DAG handoff, or a PRD that holds one [default: the board's open cards]
    file: Option<PathBuf>,
}

#[derive(Serialize)]
struct Checked<'a> {
    ok: bool,
    cards: usize,
    #[serde(flatten)]
    findings: &'a Findings,
}

impl Args {
    pub async fn run(self, context: &Context) -> Exit {
        let (cards, findings) = match &self.file {
            Some(file) => check_file(context, file).await?,
            None => {
                let (config, board) = context.open(AUTHOR)?;
                let projects = steer::projects(&*board, context.project.as_deref()).await?;
                intake::check_board(&config, &*board, &projects).await?
            }
        };
        let subject = self.file.map_or("The board".to_owned(), |file| file.display().to_string());
        context.show(&Checked { ok: findings.is_sound(), cards, findings: &findings }, || {
            let state = if findings.is_sound() { "is sound" } else { "is not sound" };
            let counts = [(cards, "card"), (findings.faults.len(), "fault"), (findings.warnings.len(), "warning")];
            let counts = counts.map(|(number, noun)| text::count(number, noun)).join(", ");
            format!("{}{} {state}: {counts}.", words::findings(&findings), text::printable(&subject))
        });
        exit(&findings)
    }
}

/// The board is read only if the plan names cards on it.
async fn check_file(context: &Context, file: &Path) -> Result<(usize, Findings)> {
    let config = config_or_default(context)?;
    let (plan, findings) = intake::read(&config, file)?;
    let Some(plan) = plan else { return Ok((0, findings)) };
    let review = if plan.refers_to_board() && config.file.exists() {
        let board = board::open(&config, AUTHOR)?;
        let project = steer::project(&*board, context.project.as_deref()).await?;
        let site = Site::on(&config, &*board, &project, false).await?;
        site.among(&site.list().await?).review(&plan, findings).await
    } else {
        let only = config.named_projects().next().filter(|_| config.named_projects().count() == 1);
        let project = context.project.as_deref().or(only).unwrap_or_default();
        Site::offline(&config, project).await?.review(&plan, findings).await
    };
    Ok((plan.cards.len(), review.findings))
}

/// A file can be checked where there is no config, as in CI.
fn config_or_default(context: &Context) -> Result<Arc<Config>> {
    let here = std::env::current_dir().unwrap_or_default();
    context.config().or_else(|error| {
        let has_one = context.config_file.is_some() || here.ancestors().any(|folder| folder.join(FILE_NAME).exists());
        if has_one { Err(error) } else { Config::parse("", here.join(FILE_NAME)).map(Arc::new) }
    })
}
