//! Which card goes first: by priority, then by how many Backlog cards wait on it, then by code.

use std::cmp::Reverse;

use super::graph::Graph;
use super::table::Table;
use crate::protocol::{Code, Priority, Stage};

/// Sorts `cards`, which are numbered as in `graph`. `about` gives any card's column, priority and code.
pub fn sort(graph: &Graph, cards: &mut [usize], about: impl Fn(usize) -> (Stage, Priority, Option<Code>)) {
    let waiting = graph.waiting_on(cards, |card| about(card).0 == Stage::Backlog);
    let key = |(&card, waiting): (&usize, usize)| {
        let (_, priority, code) = about(card);
        (priority, Reverse(waiting), code, card)
    };
    let mut keys: Vec<_> = cards.iter().zip(waiting).map(key).collect();
    keys.sort_unstable();
    cards.iter_mut().zip(keys).for_each(|(card, (.., next))| *card = next);
}

pub(super) fn sort_tasks(table: &Table, tasks: &mut [usize]) {
    let about = |at: usize| (table.tasks[at].column, table.tasks[at].header().priority, table.tasks[at].code());
    if tasks.len() > 1 {
        sort(&table.dependencies().graph, tasks, about);
    }
}
