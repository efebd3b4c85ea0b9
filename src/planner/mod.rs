//! The rules. Given a snapshot, the config and the time, the planner says what to read or write next. It does no I/O.
//!
//! A plan is one wave of writes. The sweep makes them and asks again, until the plan is empty. A move takes three
//! waves: the header with a pending mark, which commits it; the comments and the move itself; the header without the
//! mark. So finishing the work of a sweep that died is the same code as finishing our own.

mod agent;
mod budget;
mod commands;
mod cost;
mod dashboard;
mod dead;
mod dependencies;
mod dispatch;
mod drift;
pub mod graph;
mod hints;
mod history;
pub mod links;
mod memory;
mod merge_lock;
mod moves;
mod odd;
pub mod order;
mod orders;
mod pause;
mod reason;
mod retrospective;
mod retry;
mod run;
mod slots;
mod status;
mod table;
mod task;
pub mod thread;
mod trust;
mod unfinished;
mod verdicts;
mod view;

pub use agent::agent_for;
pub use dependencies::{Need, Needs, Unmet};
pub use reason::Reason;
pub use run::{Assignment, assignment, awaits_sweep};
pub use view::{Problem, Run, Severity, Standing, Summary, View};

use crate::config::Config;
use crate::model::{Back, Change, Place, Snapshot, Touches};
use crate::protocol::Time;
use crate::protocol::learnings::Pattern;
use table::Table;

#[derive(Debug, Default)]
pub struct Plan {
    /// Projects whose Done column must be listed before anything is written.
    pub recount: Vec<usize>,
    /// Threads that must be read before anything is written.
    pub wants: Vec<(Place, Back)>,
    /// The most useful first.
    pub changes: Vec<Change>,
    /// Patterns for each project's `LEARNINGS.md`, to be written before `changes`.
    pub learnings: Vec<(usize, Vec<Pattern>)>,
    /// Once nothing is left to read or change: how the board stands, and its dashboards.
    pub view: Option<View>,
}

pub fn plan(snapshot: &Snapshot, config: &Config, now: Time) -> Plan {
    steps(Table::new(snapshot, config, now), view::of)
}

/// The same plan, but its view has only the cards: a simulation has no use for dashboards.
pub fn plan_cards(snapshot: &Snapshot, config: &Config, now: Time) -> Plan {
    steps(Table::new(snapshot, config, now), view::of_cards)
}

/// The steps of a sweep, in order. Each is named after the file that holds its rules.
fn steps(mut table: Table, view: fn(&mut Table) -> View) -> Plan {
    history::forget_if_reopened(&mut table);
    drift::check(&mut table);
    slots::keep_life(&mut table);
    // These change the facts that all else is decided on.
    if !table.plan.recount.is_empty() || !table.plan.changes.is_empty() {
        return table.plan;
    }
    unfinished::roll_forward(&mut table);
    hints::answer(&mut table);
    trust::park_strangers_text(&mut table);
    odd::mend(&mut table);
    moves::follow(&mut table);
    commands::obey(&mut table);
    verdicts::apply(&mut table);
    dead::reassign(&mut table);
    pause::withdraw(&mut table);
    slots::untangle(&mut table);
    budget::enforce(&mut table);
    cost::enforce(&mut table);
    drift::mark(&mut table);
    merge_lock::hand_on(&mut table);
    pause::after_failures(&mut table);
    // A slot, a file or a dependency counts as free only once the board shows it so.
    if table.has_urgent_work() {
        return table.into_plan();
    }
    dispatch::assign(&mut table);
    pause::say_drained(&mut table);
    if !table.has_work() {
        retrospective::hold(&mut table);
    }
    if !table.has_work() {
        table.plan.view = Some(view(&mut table));
    }
    table.into_plan()
}

/// Carries out every wave on `snapshot` itself, for a board that is all in memory: a simulation or a saved board.
/// A thread that was never read counts as empty. The dashboards are written too.
pub fn settle(snapshot: &mut Snapshot, config: &Config, now: Time) -> View {
    let mut touches = Touches::default();
    loop {
        let plan = plan(snapshot, config, now);
        if let Some(view) = plan.view {
            view.dashboards.iter().for_each(|change| snapshot.apply(change.clone(), now));
            return view;
        }
        plan.recount.iter().for_each(|&project| snapshot.projects[project].done_listed = true);
        plan.wants.iter().for_each(|&(place, _)| snapshot.card_mut(place).thread.get_or_insert_default().from = None);
        for change in plan.changes.into_iter().filter(|_| plan.wants.is_empty()) {
            touches.count(snapshot, change.place);
            snapshot.apply(change, now);
        }
    }
}
