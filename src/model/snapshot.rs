//! Everything that the planner may know.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Action, Card, Change, Edit, Project};
use crate::protocol::Time;

/// A card that is read or written this often in one sweep is being fought over.
const MAX_TOUCHES: u32 = 60;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Spec {
    #[default]
    Missing,
    /// Why not, naming the file.
    Unreadable(String),
    /// The hash with `\n` line ends, then those of the same text with other line ends.
    Hashes(Vec<String>),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Loaded {
    /// With a `fault` if it could not be listed whole.
    pub project: Project,
    pub status: Card,
    /// Every card outside Done, and those in Done that are known.
    pub cards: Vec<Card>,
    /// Without this, the Status card's history stands for the Done cards that are not here.
    pub done_listed: bool,
    pub spec: Spec,
}

/// Where a card is in a snapshot.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub project: usize,
    /// `None` is the Status card.
    pub card: Option<usize>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub projects: Vec<Loaded>,
    /// Reads cost requests, so Done is kept in brief on the Status card.
    pub hosted: bool,
    /// By the board's clock, just before the cards were listed.
    pub listed: Time,
    /// What this sweep has done so far.
    #[serde(skip)]
    pub actions: Vec<Action>,
    /// The cards whose header this sweep has written, and those that it has moved since.
    #[serde(skip)]
    pub written: BTreeSet<Place>,
    #[serde(skip)]
    pub moved: BTreeSet<Place>,
}

impl Snapshot {
    pub fn card(&self, place: Place) -> &Card {
        let loaded = &self.projects[place.project];
        place.card.map_or(&loaded.status, |at| &loaded.cards[at])
    }

    pub fn card_mut(&mut self, place: Place) -> &mut Card {
        let loaded = &mut self.projects[place.project];
        place.card.map_or(&mut loaded.status, |at| &mut loaded.cards[at])
    }

    /// Every card but the Status cards.
    pub fn cards(&self) -> impl Iterator<Item = (Place, &Card)> {
        self.projects.iter().enumerate().flat_map(|(project, loaded)| {
            loaded.cards.iter().enumerate().map(move |(at, card)| (Place { project, card: Some(at) }, card))
        })
    }

    /// Takes in one write of ours. A comment has no id until a read shows it, so no bookmark can pass over
    /// other comments that a lagging board has yet to show.
    pub fn edit(&mut self, place: Place, edit: &Edit, now: Time) {
        self.card_mut(place).apply(edit, None, now);
        match edit {
            Edit::Header(_) => drop((self.written.insert(place), self.moved.remove(&place))),
            Edit::Move(_) => drop(self.moved.insert(place)),
            _ => {}
        }
    }

    /// Leaves the card alone for the rest of this sweep.
    pub fn give_up(&mut self, place: Place, why: &str) {
        match place.card {
            Some(_) => self.card_mut(place).fault = Some(why.to_owned()),
            None => self.projects[place.project].project.fault = Some(format!("its Status card: {why}")),
        }
    }

    /// Takes in a whole change, as if the board had.
    pub fn apply(&mut self, change: Change, now: Time) {
        change.edits.iter().for_each(|edit| self.edit(change.place, edit, now));
        self.actions.extend(change.actions);
    }
}

/// How often one sweep has read or written each card, so that none can keep it going for ever.
#[derive(Debug, Default)]
pub struct Touches(BTreeMap<Place, u32>);

impl Touches {
    pub fn count(&mut self, snapshot: &mut Snapshot, place: Place) {
        let touches = self.0.entry(place).or_default();
        *touches += 1;
        if *touches > MAX_TOUCHES {
            snapshot.give_up(place, "it keeps changing. Check for a rule or a program that edits it.");
        }
    }
}
