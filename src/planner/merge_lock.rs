//! The merge lock: one card at a time lands in each repository.

use std::collections::BTreeMap;

use super::order;
use super::table::{Repo, Table};
use super::task::Task;
use super::thread::Said;
use crate::model::Deed;
use crate::protocol::{Cause, Stage, TagKind, Waiting};

/// Who holds each repository's lock.
pub(super) fn holders(table: &Table) -> BTreeMap<Repo, String> {
    let mut holders = BTreeMap::new();
    for (at, project) in table.projects.iter().enumerate() {
        let Some(merging) = project.facts.merging else { continue };
        let card = table.tasks_of(at).iter().find(|task| task.code().is_some() && task.code() == merging.card);
        let holder = merging.card.map_or("an outside worker".to_owned(), |card| card.to_string());
        holders.insert(card.and_then(|task| table.repo(task)).unwrap_or(project.repo), holder);
    }
    let holds = |task: &&Task| {
        let broke_main = task.header().parked.as_ref().is_some_and(|parked| parked.cause == Cause::RevertFailed);
        broke_main || (task.stage() == Stage::Integrate && task.slot().is_some())
    };
    holders.extend(table.tasks.iter().filter(holds).filter_map(|task| Some((table.repo(task)?, task.card.label()))));
    holders
}

/// Moves the best card that has passed Test on to Integrate, where the lock is free and no other card is next.
pub(super) fn hand_on(table: &mut Table) {
    let may_go = |task: &Task| !task.closed && !task.header().revalidate && !table.dependencies().is_doubled(task);
    let mut waiting: Vec<usize> =
        (0..table.tasks.len()).filter(|&at| awaits(&table.tasks[at]) && may_go(&table.tasks[at])).collect();
    if waiting.is_empty() {
        return;
    }
    let mut taken = holders(table);
    let is_next = |task: &&Task| {
        let project = table.project_of(task);
        let could_start = project.facts.pause.is_none() && !project.drifted;
        task.stage() == Stage::Integrate
            && task.header().waiting.is_none()
            && task.card.fault.is_none()
            && !task.header().revalidate
            && could_start
    };
    taken.extend(table.tasks.iter().filter(is_next).filter_map(|task| Some((table.repo(task)?, String::new()))));
    order::sort_tasks(table, &mut waiting);
    for at in waiting {
        if table.repo(&table.tasks[at]).is_some_and(|repo| taken.insert(repo, String::new()).is_none()) {
            let task = &mut table.tasks[at];
            task.did(Deed::Moved { from: Stage::Test, to: Stage::Integrate }, "moved to Integrate");
            task.send(Stage::Integrate);
        }
    }
}

/// The card has passed Test. A stranger who can edit the header could forge that mark, but not the verdict.
pub(super) fn awaits(task: &Task) -> bool {
    if task.stage() != Stage::Test || task.header().waiting != Some(Waiting::MergeLock) {
        return false;
    }
    let newest = || {
        Said::all(task.card.comments().iter().rev())
            .find(|said| said.is_retry_context() || said.any(|kind| kind.family() == "TEST"))
    };
    task.card.stranger.is_none()
        || newest().is_some_and(|said| said.has(TagKind::TestPass) || said.has(TagKind::TestSkip))
}
