//! `sweepboard sweep`

use std::fmt::Write;
use std::path::{Path, PathBuf};

use crate::cli::{Context, Exit};
use crate::error::{Error, Result};
use crate::model::{Action, Snapshot};
use crate::protocol::{text, time};
use crate::sweep::{self, Look, Options, Report};

/// More actions than this are counted and not listed. `--json` has them all.
const LISTED: usize = 200;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Print the plan and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print only when something changed or failed
    #[arg(long, short)]
    quiet: bool,
    /// Store the board's text and comments in FILE first, for a bug report
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// With --dry-run: plan for a board that --save stored
    #[arg(long, value_name = "FILE", requires = "dry_run", conflicts_with = "save")]
    from: Option<PathBuf>,
}

pub async fn run(args: Args, context: &Context) -> Exit {
    if context.project.is_some() && !args.quiet {
        context.warn("a sweep covers every project, since they share the slots, so --project has no effect");
    }
    let report = match &args.from {
        Some(file) => Look::replay(&*context.config()?, saved(file)?).report(),
        None => {
            let (config, board) = context.open(sweep::AUTHOR)?;
            if let Some(file) = &args.save {
                let json = serde_json::to_vec(&sweep::look(&config, &*board).await?.snapshot).map_err(Error::failed)?;
                std::fs::write(file, json).map_err(|cause| Error::io("write", file, cause))?;
            }
            crate::worker::sweep(&config, &*board, Options { dry_run: args.dry_run, catch_signals: true }).await?
        }
    };
    if !args.quiet || !report.is_idle() {
        context.show(&report, || words(&report));
        report.warnings.iter().for_each(|warning| context.warn(warning));
        report.errors.iter().for_each(|error| context.complain(error));
    }
    Ok(report.exit_code())
}

fn saved(file: &Path) -> Result<Snapshot> {
    let failed = |cause: &dyn std::fmt::Display| {
        Error::usage(format!("cannot read {}: {cause}", file.display()))
            .hint("Give a file that `sweepboard sweep --save FILE` wrote.")
    };
    serde_json::from_slice(&std::fs::read(file).map_err(|cause| failed(&cause))?).map_err(|cause| failed(&cause))
}

pub fn words(report: &Report) -> String {
    if report.skipped {
        return text::printable(&report.notes.join("\n")).into_owned();
    }
    let title = match (report.dry_run, report.left.is_empty()) {
        (true, _) => "SDLC Sweep Dry Run (nothing was written)",
        (false, true) => "SDLC Sweep Complete",
        (false, false) => "SDLC Sweep Cut Short",
    };
    let mut words = format!(
        "{title} — {}\nProjects scanned: {}\nTasks transitioned: {}\nTasks dispatched: {}\nTasks in feedback loop: {}\n\
         Spec drift detected: {}\nDead workers reassigned: {}\n",
        time::print(report.time),
        report.projects,
        report.transitioned,
        report.dispatched,
        report.feedback_loops,
        if report.spec_drift { "yes" } else { "no" },
        report.reassigned,
    );
    let mut list = |heading: &str, actions: &[Action]| {
        if !actions.is_empty() {
            let _ = writeln!(words, "\n{heading}");
        }
        for action in actions.iter().take(LISTED) {
            let project = if report.projects > 1 { format!("{} ", action.project) } else { String::new() };
            let _ = writeln!(words, "  {project}{action}");
        }
        if actions.len() > LISTED {
            let _ = writeln!(words, "  and {} more", actions.len() - LISTED);
        }
    };
    list(if report.dry_run { "Would do:" } else { "Done:" }, &report.actions);
    list("Not done, and left for the next sweep:", &report.left);
    text::printable(&format!("{words}\n{}", report.notes.join("\n"))).into_owned()
}
