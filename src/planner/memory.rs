//! The facts that a sweep leaves on the Status card for the next one.

use std::collections::BTreeMap;

use chrono::SubsecRound;

use super::history::{digest, is_at_rest};
use super::table::Table;
use super::{budget, retry};
use crate::model::{Action, Deed};
use crate::protocol::facts::{Codes, Facts, History};
use crate::protocol::{Slot, Stage, Time, notice};

const VERDICTS_KEPT: usize = 20;
/// A history longer than this would crowd the description, so Done is listed instead.
const MAX_HISTORY: usize = 20_000;
const MAX_OTHERS: usize = 5_000;
const MAX_ACTIVE: usize = 300;

pub(super) fn facts(table: &Table, at: usize, life: &BTreeMap<Slot, Time>) -> Facts {
    let (project, tasks) = (&table.projects[at], table.tasks_of(at));
    let mut facts = project.facts.clone();
    facts.last_sweep = Some(table.now);
    facts.counted.0 = facts.counted.0.min(project.done.completed.0.len());
    facts.finished = tasks.iter().all(|task| task.column == Stage::Aside) && !project.done.completed.0.is_empty();
    let mut spend = budget::spend(table, at);
    spend.told |= table.over_budget;
    facts.spend = Some(spend);
    // Slots are shared, so one Status card is enough.
    facts.alive = if at == 0 { life.clone() } else { BTreeMap::new() };

    let of_project = table.snapshot.actions.iter().filter(|action| action.project == project.name());
    facts.verdicts.extend(of_project.filter_map(|action| match action.deed {
        Deed::Passed { .. } => Some('.'),
        Deed::Retried { tag, .. } if tag.is_workers() => retry::failure(tag)?.0.chars().next(),
        _ => None,
    }));
    facts.verdicts =
        facts.verdicts.chars().skip(facts.verdicts.chars().count().saturating_sub(VERDICTS_KEPT)).collect();

    // A card that could not be read or written gets its turn at the next sweep.
    let faulty = || tasks.iter().filter(|task| task.card.fault.is_some());
    facts.mark = facts
        .mark
        .filter(|&mark| faulty().any(|task| task.card.header().is_some_and(|header| header.revalidate != mark)));
    facts.replanning &= tasks.iter().any(|task| task.header().revalidate);
    if table.snapshot.hosted {
        let unread = tasks.iter().filter(|task| project.has_yet_to_read(task)).map(|task| task.card.modified);
        // GitHub's times drop fractions of a second.
        facts.listed = Some(unread.fold(table.snapshot.listed.trunc_subsecs(0), Time::min));
        facts.active = tasks
            .iter()
            .filter(|task| task.column.is_active())
            .take(MAX_ACTIVE)
            .map(|task| task.card.id.clone())
            .collect();
        facts.active.sort_unstable();
        let open = project
            .loaded
            .cards
            .iter()
            .filter(|card| !is_at_rest(card) && (card.column != Stage::Done || card.code().is_some()));
        let others = Codes(open.clone().filter_map(|card| card.code()).collect());
        let others =
            (others.to_string().len() <= MAX_OTHERS).then_some((table.snapshot.listed.trunc_subsecs(0), others));
        let history = History { open: digest(open), others, ..project.done.clone() };
        facts.history = (history.completed.to_string().len() + history.cancelled.to_string().len() <= MAX_HISTORY)
            .then_some(history);
    }
    facts
}

/// What storing `facts` makes known, each once.
pub(super) fn news(table: &Table, at: usize, facts: &Facts) -> Vec<Action> {
    let project = &table.projects[at];
    let stored = &project.stored;
    let mut news = Vec::new();
    match (&stored.pause, &facts.pause) {
        (None, Some(pause)) if pause.why.is_empty() => {
            news.push((Deed::Paused { automatic: false }, "paused".to_owned()))
        }
        (None, Some(pause)) => news.push((Deed::Paused { automatic: true }, format!("paused: {}", pause.why))),
        (Some(_), None) => news.push((Deed::Resumed, "resumed".to_owned())),
        _ => {}
    }
    if at == 0 && table.over_budget && !budget::spend(table, at).told {
        news.push((Deed::BudgetSpent, notice::budget_spent(table.config.limits.daily_cost)));
    }
    if facts.finished && !stored.finished {
        news.push((Deed::Finished, "every card is done".to_owned()));
    }
    news.into_iter().map(|(deed, text)| project.action(deed, text)).collect()
}
