//! A dependency graph over cards numbered from zero. Nothing here recurses, so a chain may be of any length.

use std::collections::BTreeSet;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

pub struct Graph {
    /// Each edge leads from a card to one that waits on it.
    edges: DiGraph<(), ()>,
    /// Each card alone, or the cards of a cycle together; dependencies come first.
    groups: Vec<Vec<NodeIndex>>,
    group_of: Vec<usize>,
    /// The cards that depend on themselves.
    loops: BTreeSet<usize>,
}

impl Graph {
    /// Each edge is `(card, its dependency)`.
    pub fn new(cards: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let edges = edges.into_iter();
        let (mut graph, mut loops) = (DiGraph::with_capacity(cards, edges.size_hint().0), BTreeSet::new());
        (0..cards).for_each(|_| _ = graph.add_node(()));
        for (card, dependency) in edges {
            graph.add_edge(NodeIndex::new(dependency), NodeIndex::new(card), ());
            loops.extend((card == dependency).then_some(card));
        }
        let mut groups = kosaraju_scc(&graph);
        groups.reverse();
        let mut group_of = vec![0; cards];
        for (at, group) in groups.iter().enumerate() {
            group.iter().for_each(|card| group_of[card.index()] = at);
        }
        Self { edges: graph, groups, group_of, loops }
    }

    /// The cards that wait directly on `card`.
    pub fn dependents(&self, card: usize) -> impl Iterator<Item = usize> {
        self.edges.neighbors(NodeIndex::new(card)).map(NodeIndex::index)
    }

    /// Every card, after all that it depends on outside its own cycle.
    pub fn order(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.groups.iter().flatten().map(|card| card.index())
    }

    /// The cards of each cycle, in ascending order.
    pub fn cycles(&self) -> Vec<Vec<usize>> {
        let cyclic = self.groups.iter().filter(|group| group.len() > 1 || self.loops.contains(&group[0].index()));
        let mut cycles: Vec<Vec<usize>> = cyclic.map(|group| group.iter().map(|card| card.index()).collect()).collect();
        cycles.iter_mut().for_each(|cycle| cycle.sort_unstable());
        cycles.sort_unstable();
        cycles
    }

    /// For each card, the weight of the heaviest chain that must finish before it, and that chain's last card.
    fn chains(&self, weight: impl Fn(usize) -> f64) -> Vec<(f64, Option<usize>)> {
        let mut before = vec![(0.0, None); self.group_of.len()];
        for card in self.order() {
            let through = before[card].0 + weight(card);
            for next in self.dependents(card).filter(|&next| self.group_of[next] != self.group_of[card]) {
                if through > before[next].0 {
                    before[next] = (through, Some(card));
                }
            }
        }
        before
    }

    /// For each card, its wave: 0 if it waits on nothing, else one more than its latest dependency's.
    pub fn waves(&self) -> Vec<usize> {
        self.chains(|_| 1.0).into_iter().map(|(before, _)| before as usize).collect()
    }

    /// The heaviest chain, first card first.
    pub fn critical_path(&self, weight: impl Fn(usize) -> f64) -> Vec<usize> {
        let chains = self.chains(&weight);
        let end =
            (0..chains.len()).rev().max_by(|&a, &b| (chains[a].0 + weight(a)).total_cmp(&(chains[b].0 + weight(b))));
        let mut path: Vec<usize> = std::iter::successors(end, |&card| chains[card].1).collect();
        path.reverse();
        path
    }

    /// For each of `cards`, how many distinct other cards that pass `counts` wait on it, directly or through others.
    ///
    /// Sixty-four cards share one walk, each with a bit of its own.
    pub fn waiting_on(&self, cards: &[usize], counts: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut totals = vec![0; cards.len()];
        let awaited: Vec<usize> = (0..cards.len()).filter(|&at| self.dependents(cards[at]).next().is_some()).collect();
        if awaited.is_empty() {
            return totals;
        }
        let counts: Vec<bool> = (0..self.group_of.len()).map(counts).collect();
        let mut reached = vec![0_u64; self.groups.len()];
        for batch in awaited.chunks(64) {
            batch.iter().enumerate().for_each(|(bit, &at)| reached[self.group_of[cards[at]]] |= 1 << bit);
            let mut sums = BitSums::default();
            for group in 0..self.groups.len() {
                let bits = std::mem::take(&mut reached[group]);
                for card in if bits == 0 { &[][..] } else { &self.groups[group] }.iter().map(|card| card.index()) {
                    sums.add(if counts[card] { bits } else { 0 });
                    self.dependents(card)
                        .map(|next| self.group_of[next])
                        .filter(|&next| next != group)
                        .for_each(|next| reached[next] |= bits);
                }
            }
            batch.iter().enumerate().for_each(|(bit, &at)| totals[at] = sums.get(bit) - usize::from(counts[cards[at]]));
        }
        totals
    }
}

/// Sixty-four counters, stored as one word for each binary digit.
#[derive(Default)]
struct BitSums([u64; 32]);

impl BitSums {
    /// Adds one to each counter whose bit is set.
    fn add(&mut self, mut carry: u64) {
        for digit in &mut self.0 {
            if carry == 0 {
                break;
            }
            (*digit, carry) = (*digit ^ carry, *digit & carry);
        }
    }

    fn get(&self, bit: usize) -> usize {
        self.0.iter().rev().fold(0, |sum, digit| sum * 2 + (digit >> bit & 1) as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waiting_cards_are_counted_as_a_plain_search_counts_them() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..20 {
            let edges: Vec<_> = (0..random.usize(..300)).map(|_| (random.usize(..150), random.usize(..150))).collect();
            let (graph, counts) = (Graph::new(150, edges), |card: usize| !card.is_multiple_of(3));
            let search = |card: usize| {
                let walk = petgraph::visit::Dfs::new(&graph.edges, NodeIndex::new(card));
                petgraph::visit::Walker::iter(walk, &graph.edges)
                    .filter(|to| to.index() != card && counts(to.index()))
                    .count()
            };
            let cards: Vec<usize> = (0..150).collect();
            assert_eq!(graph.waiting_on(&cards, counts), cards.iter().map(|&card| search(card)).collect::<Vec<_>>());
        }
    }

    #[test]
    fn waves_cycles_and_the_critical_path() {
        let graph = Graph::new(7, [(1, 0), (2, 1), (2, 3), (4, 5), (5, 4), (6, 6)]);
        assert_eq!(graph.waves(), [0, 1, 2, 0, 0, 0, 0]);
        assert_eq!(graph.cycles(), [vec![4, 5], vec![6]]);
        assert_eq!(graph.critical_path(|_| 1.0), [0, 1, 2]);
        assert_eq!(graph.critical_path(|card| if card == 3 { 5.0 } else { 1.0 }), [3, 2]);
    }
}
