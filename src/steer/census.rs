//! Which codes a large hosted project has, without listing it.
//!
//! The Status card keeps every code that the last sweep saw. The cards that have changed since make up the rest, and
//! so a search, which may lag or miss, is never relied on to show that a code is free or has only one card.

use crate::board::{Board, Title};
use crate::error::Result;
use crate::model::{Back, Card, Project, Want};
use crate::protocol::facts::Facts;
use crate::protocol::{Code, Time};

/// Up to this many cards, listing them costs no more.
const FEW: usize = 200;
/// A search may span projects. With more cards of one code than this, listing is cheaper than reading them.
const MOST_NAMESAKES: usize = 10;

pub(super) struct Census {
    open: Vec<Code>,
    done: Vec<Code>,
    /// When the open cards were listed.
    listed: Time,
    /// Any card that it lacks has changed since.
    since: Time,
}

fn code_of(title: &Title) -> Option<Code> {
    Code::in_title(&title.text).map(|(code, _)| code)
}

impl Census {
    pub fn of(project: &Project) -> Option<Self> {
        let history = Facts::parse(project.status()?.description()).history?;
        let (listed, open) = history.others?;
        let done = [history.completed.0, history.cancelled.0].concat();
        Some(Self { open: open.0, done, listed, since: listed.min(history.counted) })
    }

    pub fn codes(&self) -> impl Iterator<Item = Code> {
        self.open.iter().chain(&self.done).copied()
    }

    /// The cards with this code, or `None` where only a listing can tell.
    pub async fn find(&self, board: &dyn Board, project: &str, code: Code) -> Result<Option<Vec<Card>>> {
        let known: Vec<Code> = self.codes().filter(|&each| each == code).collect();
        let to_list = if self.done.contains(&code) { self.open.len() + self.done.len() } else { self.open.len() };
        if to_list <= FEW || known.len() > 1 {
            return Ok(None);
        }
        // Equal codes can differ in their leading zeros, and a search goes by the letters.
        let spelt = known.first().copied().unwrap_or(code.usual());
        let Some(searched) = board.search(project, spelt, self.since).await? else { return Ok(None) };
        // Else the card that the sweep saw may be another than the one that has just been given its code.
        if !known.is_empty() && !searched.hits.iter().any(|hit| code_of(hit) == Some(code)) {
            return Ok(None);
        }
        let titles = searched.hits.into_iter().chain(searched.changed).filter(|title| code_of(title) == Some(code));
        let mut wants: Vec<Want> =
            titles.map(|title| Want { project: project.to_owned(), card: title.card, back: Back::Nothing }).collect();
        wants.sort_by(|a, b| a.card.cmp(&b.card));
        wants.dedup();
        if wants.len() > MOST_NAMESAKES {
            return Ok(None);
        }
        let reads = board.fetch(&[], &wants).await.reads;
        let mut cards: Vec<Card> = reads.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
        cards.retain(|card| card.code() == Some(code));
        let is_sure = match cards.as_slice() {
            [] => known.is_empty(),
            // A newer card is not the one that the sweep saw.
            [card] => known.is_empty() || card.created < self.listed,
            _ => false,
        };
        Ok(is_sure.then_some(cards))
    }

    /// Every code in use, or `None` where only a listing can tell. `next` is the one that seems to be free.
    pub async fn in_use(&self, board: &dyn Board, project: &str, next: Code) -> Result<Option<Vec<Code>>> {
        if self.codes().count() <= FEW {
            return Ok(None);
        }
        let Some(searched) = board.search(project, next, self.since).await? else { return Ok(None) };
        let codes: Vec<Code> = self.codes().chain(searched.changed.iter().filter_map(code_of)).collect();
        // An old card can join a project without changing.
        let is_short = !codes.contains(&next) && searched.hits.iter().any(|hit| code_of(hit) == Some(next));
        Ok((!is_short).then_some(codes))
    }
}
