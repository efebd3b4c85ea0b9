//! Noticing at once that a worker on this machine was killed.
//!
//! A worker notes its run beside its slot's lock. A note with no lock held means that the process is gone. The sweep
//! then says so in a tag, and the planner decides as ever. If the note is lost, the heartbeat timeout still holds.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::home::{Home, Lock};
use crate::board::Board;
use crate::config::Config;
use crate::error::Result;
use crate::model::{Back, Edit};
use crate::planner::{self, Assignment, Run};
use crate::protocol::{Slot, Stage, TagKind, tag};

#[derive(Serialize, Deserialize)]
struct Note {
    project: String,
    card: String,
    stage: Stage,
    run: u32,
}

fn path(home: &Home, slot: Slot) -> PathBuf {
    home.lock(format_args!("{slot}-run"))
}

/// For a worker that holds its slot's lock and has won its claim.
pub fn note(home: &Home, run: &Run) {
    let note = Note { project: run.project.clone(), card: run.card.clone(), stage: run.stage, run: run.run };
    let _ = std::fs::write(path(home, run.slot), serde_json::json!(note).to_string());
}

pub fn forget(home: &Home, slot: Slot) {
    let _ = std::fs::remove_file(path(home, slot));
}

/// Ends the run of each worker that is gone. One that can't be posted now is tried again by the next sweep.
pub async fn report(config: &Config, board: &dyn Board, home: &Home) {
    for &slot in config.slots.keys().filter(|&&slot| path(home, slot).exists()) {
        let Ok(Some(_idle)) = Lock::try_take(&home.busy(slot)) else { continue };
        let note = std::fs::read(path(home, slot)).ok().and_then(|note| serde_json::from_slice(&note).ok());
        if let Some(note) = note
            && post(board, slot, note).await.is_err()
        {
            continue;
        }
        forget(home, slot);
    }
}

async fn post(board: &dyn Board, slot: Slot, Note { project, card, stage, run }: Note) -> Result<()> {
    let Some(card) = board.read(&project, &card, Back::Whole).await? else { return Ok(()) };
    // It may have died just after its verdict, which then stands.
    if planner::assignment(&card) != Some(Assignment { slot, stage, run }) || planner::awaits_sweep(&card) {
        return Ok(());
    }
    let tags = [TagKind::ContextOverflow.tag(), TagKind::Run.with(run)];
    let comment = tag::comment(tags, &format!("The worker on {slot} ended without a verdict."));
    board.edit(&project, &card, Edit::Comment(comment)).await.map(drop)
}
