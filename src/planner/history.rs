//! Done cards are history: their codes and totals, from a listing or from the Status card.

use chrono::TimeDelta;

use super::table::Table;
use super::task::Task;
use crate::model::{Card, Loaded};
use crate::protocol::facts::{Facts, History};
use crate::protocol::{Stage, Time};

const RECOUNT_AFTER: TimeDelta = TimeDelta::hours(1);
pub(super) const RETRIED_KEPT: usize = 10;
const LATEST_KEPT: usize = 11;

/// Before anything is done with a card that has left Done, the history that counts it is dropped. Else, if the card
/// came back and the sweep then died, the open cards would add up and the history would be wrong.
pub(super) fn forget_if_reopened(table: &mut Table) {
    for at in 0..table.projects.len() {
        let project = &table.projects[at];
        let left_done =
            |task: &Task| task.was.stage == Stage::Done && task.was.pending.is_none() && task.column != Stage::Done;
        if project.stored.history.is_some()
            && table.tasks_of(at).iter().any(|task| left_done(task) && task.card.fault.is_none())
        {
            table.store(at, &Facts { history: None, ..project.stored.clone() });
        }
    }
}

/// In Done, with nothing left to do about it.
pub(super) fn is_at_rest(card: &Card) -> bool {
    let settled = card.header().is_none_or(|header| header.stage == Stage::Done && header.pending.is_none());
    card.column == Stage::Done
        && card.fault.is_none()
        && card.code().is_some()
        && (settled || card.header_fault().is_some())
}

/// The same for the same cards, in any order and in every release: a sum of FNV-1a hashes.
pub(super) fn digest<'a>(cards: impl Iterator<Item = &'a Card>) -> u32 {
    let hash = |card: &Card| {
        card.id.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
    };
    cards.map(|card| hash(card).wrapping_mul(hash(card) >> 15 | 1)).fold(0, u32::wrapping_add)
}

/// The project's Done cards, or `None` if the column must be listed to know them.
pub(super) fn of(loaded: &Loaded, stored: &Facts, now: Time) -> Option<History> {
    let mut done = if loaded.done_listed {
        History { counted: now, ..History::default() }
    } else {
        // Only a card that has left the open columns, or come back to them, makes the history wrong.
        let old = || loaded.cards.iter().filter(|card| stored.listed.is_none_or(|listed| card.created < listed));
        let adds_up = |history: &History| [digest(loaded.cards.iter()), digest(old())].contains(&history.open);
        stored.history.clone().filter(|history| now - history.counted < RECOUNT_AFTER && adds_up(history))?
    };
    for (card, code) in
        loaded.cards.iter().filter(|card| is_at_rest(card)).filter_map(|card| Some((card, card.code()?)))
    {
        let cancelled = card.is_cancelled();
        if cancelled { &mut done.cancelled } else { &mut done.completed }.0.push(code);
        // Checking a stranger's header would take the card's whole thread at every count.
        let Some(header) = card.header().filter(|_| !card.stranger_wrote_last) else { continue };
        done.cost += header.cost;
        done.retries = done.retries.saturating_add(header.retry);
        done.retried.extend((header.retry > 0).then_some((code, header.retry)));
        done.latest.extend(header.since.filter(|_| !cancelled));
    }
    done.retried.sort_unstable_by_key(|&(code, retries)| (std::cmp::Reverse(retries), code));
    done.retried.truncate(RETRIED_KEPT);
    done.latest.sort_unstable();
    done.latest.drain(..done.latest.len().saturating_sub(LATEST_KEPT));
    Some(done)
}
