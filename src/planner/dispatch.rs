//! Dispatch: free slots go to active cards, latest stage first, and then to the Backlog cards that unblock the most.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::dependencies::Unmet;
use super::reason::Reason;
use super::slots::{self, Slots};
use super::table::{Repo, Table};
use super::task::Task;
use super::{budget, merge_lock, order};
use crate::model::{Back, Completion, Deed, Edit};
use crate::protocol::marks::Pending;
use crate::protocol::{Cause, Header, Kind, Money, Slot, Stage, Waiting, paths, sections};

/// With no slot free, at most this many ready cards have their files looked at, only to give the better reason.
const EXPLAINED: usize = 200;

struct Dispatch<'a> {
    slots: Slots<'a>,
    locks: BTreeMap<Repo, String>,
    /// For each repository: the predicted files of its active cards.
    claimed: BTreeMap<Repo, Vec<(String, String)>>,
    spent: Money,
    half_board: bool,
}

pub(super) fn assign(table: &mut Table) {
    // A code may be unknown only because Done was not listed.
    let unknown = table.dependencies().needs.iter().flatten().any(|need| need.state == Unmet::Unknown);
    let unlisted = |&at: &usize| unknown && table.projects[at].is_whole() && !table.projects[at].loaded.done_listed;
    table.plan.recount = (0..table.projects.len()).filter(unlisted).collect();
    if !table.plan.recount.is_empty() {
        return;
    }
    let half_board = table.projects.iter().any(|project| !project.is_whole());
    let (slots, locks, spent) = (Slots::new(table), merge_lock::holders(table), budget::used(table));
    let mut dispatch = Dispatch { slots, locks, claimed: BTreeMap::new(), spent, half_board };
    let (mut active, mut silent, mut ready) = (Vec::new(), Vec::new(), Vec::new());
    for at in 0..table.tasks.len() {
        let reason = dispatch.obstacle(table, at);
        match &reason {
            None if table.tasks[at].column == Stage::Backlog => ready.push(at),
            None => active.push(at),
            Some(Reason::Silent(_)) if dispatch.halt(table, &table.tasks[at]).is_none() => silent.push(at),
            Some(_) => {}
        }
        table.tasks[at].reason = reason.or(Some(Reason::NoSlot));
        if table.tasks[at].column.is_active() {
            dispatch.claim_files(table, &table.tasks[at]);
        }
    }
    for group in [&mut active, &mut silent] {
        order::sort_tasks(table, group);
        group.sort_by_key(|&at| Reverse(table.tasks[at].column));
    }
    active.iter().for_each(|&at| dispatch.serve(table, at, table.tasks[at].column));
    // Moving a run frees a slot, so it has a wave to itself, and a sweep cut short gives out the same slots.
    if let Some((at, slot)) = silent.into_iter().find_map(|at| Some((at, dispatch.new_home(table, &table.tasks[at])?)))
    {
        if active.iter().all(|&served| table.tasks[served].slot().is_none()) {
            let stage = table.tasks[at].column;
            start(&mut table.tasks[at], stage, slot);
        }
        return;
    }
    if !dispatch.slots.free.is_empty() {
        order::sort_tasks(table, &mut ready);
    }
    for (nth, at) in ready.into_iter().enumerate() {
        if table.tasks[at].header().kind() == Kind::Checkpoint {
            reach_checkpoint(table, at);
        } else if !dispatch.slots.free.is_empty() || nth < EXPLAINED {
            dispatch.admit(table, at);
        }
    }
}

/// A checkpoint waits in Needs Human once its dependencies are done, and goes to Done when it is resumed.
fn reach_checkpoint(table: &mut Table, at: usize) {
    let task = &mut table.tasks[at];
    if task.card.thread.is_none() {
        return table.plan.wants.push((task.place, Back::Newest));
    }
    task.park(Cause::Checkpoint, "");
    task.edit().parked.iter_mut().for_each(|parked| parked.stage = Stage::Done);
}

fn files(task: &Task) -> Vec<String> {
    if task.header().kind() == Kind::Code { sections::predicted_files(task.card.description()) } else { Vec::new() }
}

impl<'a> Dispatch<'a> {
    /// Why the card wants no slot, or may have none however many are free.
    fn obstacle(&self, table: &Table, at: usize) -> Option<Reason> {
        let task = &table.tasks[at];
        let (header, needs) = (task.header(), &table.dependencies().needs[at]);

        Some(match (task.column, task.slot()) {
            _ if task.card.fault.is_some() => Reason::Fault(task.card.fault.clone()?),
            (Stage::Done, _) => Reason::Done,
            (Stage::Aside, _) => Reason::Aside(task.card.column_name.clone().filter(|_| !task.card.archived)),
            (Stage::NeedsHuman, _) => Reason::Parked(header.parked.clone()),
            (_, Some(slot)) if task.is_started() => Reason::Running { slot, stalled: task.news().run.stalled },
            (_, Some(slot)) if slots::is_silent(table, task) => Reason::Silent(slot),
            (_, Some(slot)) => Reason::Assigned(slot),
            _ if table.dependencies().is_doubled(task) => Reason::Doubled,
            _ if header.waiting == Some(Waiting::PullRequest) && task.column == Stage::Integrate => Reason::PullRequest,
            (Stage::Backlog, _) if !needs.is_empty() => Reason::Waiting(needs.clone()),
            (Stage::Backlog, _) if task.card.completion == Some(Completion::Completed) => Reason::TickedOff,
            (Stage::Test, _) if merge_lock::awaits(task) && !header.revalidate => {
                Reason::MergeLock(table.repo(task).and_then(|repo| self.locks.get(&repo).cloned()))
            }
            _ => return self.halt(table, task),
        })
    }

    /// What keeps a card that is otherwise ready from any new run.
    fn halt(&self, table: &Table, task: &Task) -> Option<Reason> {
        let (project, header) = (table.project_of(task), task.header());
        let unknown_agent = |name: &&str| !table.config.agents.is_empty() && table.config.agent_named(name).is_none();
        let reasons = [
            self.half_board.then_some(Reason::HalfBoard),
            project.facts.pause.is_some().then_some(Reason::Paused),
            project.drifted.then_some(Reason::Drift),
            header.revalidate.then_some(Reason::Marked),
            header.tag("AGENT").filter(unknown_agent).map(|name| Reason::unconfigured("agents", name)),
            header.tag("REPO").filter(|_| table.repo(task).is_none()).map(|name| Reason::unconfigured("repos", name)),
        ];
        reasons.into_iter().flatten().next()
    }

    fn claim_files(&mut self, table: &Table, task: &Task) {
        if let Some(repo) = table.repo(task) {
            self.claimed.entry(repo).or_default().extend(files(task).into_iter().map(|path| (path, task.card.label())));
        }
    }

    fn overlap(&self, table: &Table, task: &Task) -> Option<Reason> {
        let claimed = self.claimed.get(&table.repo(task)?).filter(|claimed| !claimed.is_empty())?;
        files(task).iter().find_map(|file| {
            let card = claimed.iter().filter(|(path, _)| paths::overlap(path, file)).map(|(_, card)| card).min()?;
            Some(Reason::Overlap { card: card.clone(), path: crate::protocol::text::inert(file, 120) })
        })
    }

    fn find_slot(&self, table: &Table, task: &Task, stage: Stage) -> Result<Slot, Reason> {
        let lock = table.repo(task).filter(|_| stage == Stage::Integrate).and_then(|repo| self.locks.get(&repo));
        if let Some(holder) = lock {
            return Err(Reason::MergeLock(Some(holder.clone())));
        }
        let cap = table.config.limits.daily_cost;
        if self.spent >= cap {
            return Err(Reason::Budget(cap));
        }
        self.slots.share_allows(table, task, stage)?;
        self.slots.pick(table, task, stage, |_| true)
    }

    /// Gives the card a run in `stage`, or a reason.
    fn serve(&mut self, table: &mut Table<'a>, at: usize, stage: Stage) {
        let task = &table.tasks[at];
        match self.find_slot(table, task, stage) {
            Ok(slot) => {
                self.slots.take(table, task, stage, slot);
                self.spent += task.profile.estimate(stage);
                self.locks.extend(
                    table.repo(task).filter(|_| stage == Stage::Integrate).map(|repo| (repo, task.card.label())),
                );
                start(&mut table.tasks[at], stage, slot);
            }
            Err(reason) => {
                table.over_budget |= matches!(reason, Reason::Budget(_));
                table.tasks[at].reason = Some(reason);
            }
        }
    }

    /// A run that never started moves to a free slot whose worker has shown life since the assignment.
    fn new_home(&self, table: &Table, task: &Task) -> Option<Slot> {
        let life = self.slots.free.first().map(|_| slots::life(table))?;
        let alive = |slot: Slot| life.get(&slot).is_some_and(|&time| Some(time) >= task.header().since);
        self.slots.pick(table, task, task.column, alive).ok()
    }

    fn admit(&mut self, table: &mut Table<'a>, at: usize) {
        let task = &table.tasks[at];
        if let Some(reason) = self.overlap(table, task) {
            return table.tasks[at].reason = Some(reason);
        }
        let researches = task.header().kind() == Kind::Report || sections::triggers_research(task.card.description());
        let stage = if researches { Stage::Research } else { Stage::Build };
        self.serve(table, at, stage);
        let task = &mut table.tasks[at];
        if task.header().slot.is_none() || task.stage() != stage {
            return;
        }
        if task.card.thread.is_none() {
            table.plan.wants.push((task.place, Back::Newest));
        }
        // These can share a wave: if only the move fails, the card looks dragged back, and simply waits again.
        let marked =
            Header { pending: Some(Pending { from: Stage::Backlog, notices: Vec::new() }), ..task.header().clone() };
        task.write(vec![Edit::Header(marked.to_string()), Edit::Move(stage), Edit::Header(task.header().to_string())]);
        self.claim_files(table, &table.tasks[at]);
    }
}

fn start(task: &mut Task, stage: Stage, slot: Slot) {
    task.catch_up();
    let now = task.now;
    let header = task.edit();
    (header.stage, header.slot, header.run, header.since, header.waiting) =
        (stage, Some(slot), header.run + 1, Some(now), None);
    let run = header.run;
    task.did(Deed::Dispatched { stage, slot, run }, format!("{stage} on {slot}"));
    task.reason = Some(Reason::Assigned(slot));
}
