//! Ready cards whose files are taken.
//!
//! Cards that the planner refused for the same path will be refused together again. So when the path is free only the
//! first of them is offered, and the next only once that one has had another answer.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

/// A path, with the project and the `REPO` tag that say whose it is.
pub(super) type Taken = (usize, Option<String>, String);

#[derive(Default)]
pub(super) struct Queues {
    numbers: FxHashMap<Taken, usize>,
    waiting: FxHashMap<usize, BTreeSet<usize>>,
    /// The queues that each active card holds up.
    behind: FxHashMap<usize, BTreeSet<usize>>,
    /// The queue that each card on offer was taken from.
    leads: FxHashMap<usize, usize>,
}

impl Queues {
    /// Has `card` wait until `holder` is done. Gives any card to offer in its place.
    pub fn hold(&mut self, card: usize, path: Taken, holder: usize) -> Option<usize> {
        let unused = self.numbers.len();
        let queue = *self.numbers.entry(path).or_insert(unused);
        self.waiting.entry(queue).or_default().insert(card);
        self.behind.entry(holder).or_default().insert(queue);
        let other = self.leads.remove(&card).filter(|&led| led != queue)?;
        self.offer(other)
    }

    /// The card to offer now that `card` has had an answer other than an overlap.
    pub fn after(&mut self, card: usize) -> Option<usize> {
        let queue = self.leads.remove(&card)?;
        self.offer(queue)
    }

    /// The cards to offer now that `holder` is done.
    pub fn release(&mut self, holder: usize) -> Vec<usize> {
        self.behind.remove(&holder).into_iter().flatten().filter_map(|queue| self.offer(queue)).collect()
    }

    /// Whether others wait for the answer that `card` gets.
    pub fn is_leading(&self, card: usize) -> bool {
        self.leads.get(&card).is_some_and(|queue| !self.waiting[queue].is_empty())
    }

    fn offer(&mut self, queue: usize) -> Option<usize> {
        let card = self.waiting.get_mut(&queue)?.pop_first()?;
        self.leads.insert(card, queue);
        Some(card)
    }
}
