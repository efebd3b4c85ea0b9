//! The dependencies among some open cards, each numbered by its position in the list given.

use std::borrow::Borrow;

use rustc_hash::FxHashMap;

use super::graph::Graph;
use super::{Standing, Unmet};
use crate::model::Place;

/// Each `(card, its dependency)`. A dependency that is not among `cards` is left out.
pub fn edges(cards: &[impl Borrow<Standing>]) -> Vec<(usize, usize)> {
    let cards = || cards.iter().map(Borrow::<Standing>::borrow).enumerate();
    let index: FxHashMap<Place, usize> = cards().map(|(at, card)| (card.place, at)).collect();
    let needs = cards().flat_map(|(at, card)| card.needs.iter().map(move |need| (at, need)));
    let edges = needs.filter_map(|(at, need)| match need.state {
        Unmet::Open(place) => Some((at, *index.get(&place)?)),
        _ => None,
    });
    edges.collect()
}

pub fn graph(cards: &[impl Borrow<Standing>]) -> Graph {
    Graph::new(cards.len(), edges(cards))
}
