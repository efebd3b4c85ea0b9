//! A card in brief, as `status`, `explain` and the web board all tell it.

use std::fmt;

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::model::{Action, Card, Deed};
use crate::planner::{Reason, Standing};
use crate::protocol::{Code, Money, Slot, Stage};

#[derive(Serialize)]
pub struct Outlook<'a> {
    pub code: Option<Code>,
    pub title: &'a str,
    pub column: Stage,
    pub slot: Option<Slot>,
    pub retry: u32,
    pub cost: Money,
    /// A [`Reason::key`], or `next_sweep`.
    pub reason: &'static str,
    pub why: Why<'a>,
}

/// Put into words only when it is shown, since most of a large board never is.
#[derive(Clone, Copy)]
pub enum Why<'a> {
    Coming(&'a Action),
    Stands(&'a Reason),
    Cancelled,
}

impl<'a> Outlook<'a> {
    /// A card's standing is for after the next sweep, so what is `coming` is told in its place.
    pub fn of(card: &'a Card, standing: Option<&'a Standing>, coming: Option<&'a Action>) -> Self {
        let stands = standing.map_or(&Reason::Done, |standing| &standing.reason);
        let (reason, why) = match (coming, stands) {
            (Some(action), _) => ("next_sweep", Why::Coming(action)),
            (None, Reason::Done) if card.is_cancelled() => (stands.key(), Why::Cancelled),
            (None, _) => (stands.key(), Why::Stands(stands)),
        };
        let header = card.header();
        // After a drag the header still tells of the column that the card left.
        let working = header.filter(|header| header.stage == card.column && card.column.is_active());
        Self {
            code: card.code(),
            title: card.name(),
            column: card.column,
            slot: working.and_then(|header| header.slot),
            retry: header.map_or(0, |header| header.retry),
            cost: header.map_or(Money::ZERO, |header| header.cost),
            reason,
            why,
        }
    }
}

impl fmt::Display for Why<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Coming(action) => write!(f, "next sweep: {}", action.text),
            Self::Stands(reason) => reason.fmt(f),
            Self::Cancelled => f.write_str("cancelled"),
        }
    }
}

impl Serialize for Why<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The first thing that the next sweep will do to each card, apart from tidying its header.
pub struct Coming<'a>(FxHashMap<(&'a str, &'a str), &'a Action>);

impl<'a> Coming<'a> {
    pub fn new(next: &'a [Action]) -> Self {
        let last_first = next.iter().rev().filter(|action| action.deed != Deed::Tidied);
        Self(last_first.map(|action| ((action.project.as_str(), action.card.as_str()), action)).collect())
    }

    pub fn to(&self, project: &str, card: &Card) -> Option<&'a Action> {
        // On a board at rest, no label need be made.
        if self.0.is_empty() { None } else { self.0.get(&(project, &card.label())).copied() }
    }
}
