//! The Done cards of a hosted board, which a look seldom lists. They are listed rarely, and in between each card that
//! leaves the open columns is read by itself.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use super::pace;
use crate::board::Board;
use crate::config::Config;
use crate::model::{Back, Card, Loaded, Scope, Snapshot, Want};
use crate::protocol::Stage;

/// More cards than this, gone at once, wait for the next listing.
const MOST_FOLLOWED: usize = 20;

/// By project id.
#[derive(Clone, Default)]
pub struct Done(HashMap<String, Listing>);

#[derive(Clone)]
struct Listing {
    cards: Arc<Vec<Card>>,
    due: Instant,
    fault: Option<String>,
}

impl Done {
    /// The project's Done cards, unless the look listed them itself.
    pub fn of(&self, loaded: &Loaded) -> &[Card] {
        self.0.get(&loaded.project.id).filter(|_| !loaded.done_listed).map_or(&[], |listing| &listing.cards)
    }

    /// Those [of](Self::of) the project that `loaded` lacks, each with its position there.
    pub fn beside(&self, loaded: &Loaded) -> impl Iterator<Item = (usize, &Card)> {
        let done = self.of(loaded);
        let known: HashSet<&str> = loaded.cards.iter().filter(|_| !done.is_empty()).map(|card| &*card.id).collect();
        done.iter().enumerate().filter(move |(_, card)| !known.contains(&*card.id))
    }

    pub fn fault(&self, loaded: &Loaded) -> Option<&str> {
        self.0.get(&loaded.project.id)?.fault.as_deref()
    }

    /// Catches up with `now`. Gives the calls that it made beside its listings, which have a share of their own.
    pub async fn follow(&mut self, config: &Config, board: &dyn Board, before: &Snapshot, now: &Snapshot) -> usize {
        let mut calls = 0;
        for loaded in now.projects.iter().filter(|loaded| now.hosted && loaded.project.fault.is_none()) {
            let id = &loaded.project.id;
            let listed = match self.0.get_mut(id) {
                _ if loaded.done_listed => Ok(loaded.cards.iter().filter(|card| is_done(card)).cloned().collect()),
                Some(listing) if Instant::now() < listing.due => {
                    let earlier = before.projects.iter().filter(|earlier| earlier.project.id == *id);
                    calls += listing.follow(board, earlier.flat_map(|earlier| &earlier.cards), loaded).await;
                    continue;
                }
                _ => board.list(id, Scope::Done).await,
            };
            let (cards, fault) = match listed {
                Ok(cards) => (Arc::new(cards), None),
                Err(error) => (self.0.remove(id).map(|old| old.cards).unwrap_or_default(), Some(error.with_hint())),
            };
            let due = Instant::now() + pace::after_listing(config, now.projects.len(), &cards);
            self.0.insert(id.clone(), Listing { cards, due, fault });
        }
        calls
    }
}

fn is_done(card: &Card) -> bool {
    card.column == Stage::Done
}

impl Listing {
    async fn follow(&mut self, board: &dyn Board, before: impl Iterator<Item = &Card>, now: &Loaded) -> usize {
        let listed: HashSet<&str> = self.cards.iter().chain(&now.cards).map(|card| card.id.as_str()).collect();
        let want = |card: &Card| Want { project: now.project.id.clone(), card: card.id.clone(), back: Back::Nothing };
        let gone: Vec<Want> =
            before.filter(|card| !listed.contains(card.id.as_str())).take(MOST_FOLLOWED).map(want).collect();
        if !gone.is_empty() {
            let reads = board.fetch(&[], &gone).await.reads;
            Arc::make_mut(&mut self.cards).extend(reads.into_iter().flatten().flatten().filter(is_done));
        }
        gone.len() * pace::READ_CALLS
    }
}
