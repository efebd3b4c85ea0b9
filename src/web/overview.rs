//! `GET api/board`: the whole board in brief. Nothing in it depends on the time of asking, so its ETag holds.

use std::hash::BuildHasher;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use chrono::{TimeDelta, Utc};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;

use super::asks::{self, Ask};
use super::sight::{Entry, Key, Sight};
use super::{Watch, apart};
use crate::error::{Error, Result};
use crate::model::{Card, Colour, Deed};
use crate::planner::graph::Graph;
use crate::planner::{Reason, Standing, links};
use crate::protocol::{Code, Money, Priority, Slot, Stage, Time};
use crate::sweep::{self, Coming, Outlook, Why};

/// The overview, ready to send.
#[derive(Clone)]
pub struct Sheet {
    json: Bytes,
    etag: String,
    read: Time,
    /// How far the board's clock is ahead of this machine's.
    ahead: TimeDelta,
}

impl Sheet {
    pub fn of(sight: &Sight) -> Result<Self> {
        let json = serde_json::to_vec(&Overview::of(sight)).map_err(Error::failed)?;
        let etag = format!("\"{:x}\"", FxBuildHasher.hash_one(&json));
        let ahead = sweep::now(&*sight.board) - Utc::now();
        Ok(Self { json: json.into(), etag, read: sight.look.time, ahead })
    }
}

pub async fn get(State(watch): State<Arc<Watch>>, asked: HeaderMap) -> Result<Response> {
    let sheet = apart(async move || watch.sheet().await).await?;
    let unchanged = asked.get(header::IF_NONE_MATCH).is_some_and(|known| *known == sheet.etag);
    let headers = [
        ("etag", sheet.etag),
        ("board-time", (Utc::now() + sheet.ahead).timestamp().to_string()),
        ("board-read", sheet.read.timestamp().to_string()),
    ];
    Ok(match unchanged {
        true => (StatusCode::NOT_MODIFIED, headers).into_response(),
        false => (headers, [(header::CONTENT_TYPE, "application/json")], sheet.json).into_response(),
    })
}

/// Times are in seconds since 1970, and cards are named by their place in `cards`.
#[derive(Serialize)]
struct Overview<'a> {
    hosted: bool,
    daily_cost: Money,
    projects: Vec<Project<'a>>,
    slots: Vec<Seat<'a>>,
    asks: Vec<Ask>,
    /// How many changes the next sweep has to make.
    pending: usize,
    critical: Vec<usize>,
    cards: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Project<'a> {
    name: &'a str,
    /// The Status card's key.
    status: Option<Key<'a>>,
    stamp: u32,
    colour: Colour,
    completed: usize,
    total: usize,
    retries: u32,
    cost: Money,
    spent_today: Money,
    paused: bool,
    last_sweep: Option<i64>,
    critical: Vec<usize>,
}

#[derive(Serialize)]
struct Seat<'a> {
    slot: Slot,
    /// When its worker last showed life.
    life: Option<i64>,
    card: Option<usize>,
    agent: Option<&'a str>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Serialize)]
struct Row<'a> {
    key: Key<'a>,
    project: usize,
    code: Option<Code>,
    title: &'a str,
    column: Stage,
    /// A [`Reason::key`], `next_sweep` or `cancelled`.
    reason: &'static str,
    created: i64,
    stamp: u32,
    #[serde(skip_serializing_if = "is_default")]
    since: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<Why<'a>>,
    #[serde(skip_serializing_if = "is_default")]
    slot: Option<Slot>,
    #[serde(skip_serializing_if = "is_default")]
    retry: u32,
    #[serde(skip_serializing_if = "is_default")]
    cost: Money,
    #[serde(skip_serializing_if = "is_default")]
    priority: Option<&'static str>,
    /// The open cards that it waits on.
    #[serde(skip_serializing_if = "is_default")]
    needs: Vec<usize>,
    #[serde(skip_serializing_if = "is_default")]
    wave: usize,
}

impl<'a> Row<'a> {
    fn of(sight: &Sight, entry: &Entry<'a>, coming: &Coming<'a>) -> Self {
        let (card, header) = (entry.card, entry.card.header());
        let coming = coming.to(&sight.project(entry.project).name, card);
        let Outlook { code, title, column, slot, retry, cost, reason, why } = Outlook::of(card, entry.standing, coming);
        // The Done column and its badge say these already.
        let (reason, why) = match why {
            Why::Cancelled => ("cancelled", None),
            Why::Stands(Reason::Done) => (reason, None),
            _ => (reason, Some(why)),
        };
        Self {
            key: entry.key,
            project: entry.project,
            code,
            title,
            column,
            reason,
            created: card.created.timestamp(),
            stamp: stamp(card),
            since: header.filter(|header| header.stage == column).and_then(|header| seconds(header.since)),
            why,
            slot,
            retry,
            cost,
            priority: header.map(|header| header.priority).filter(|&it| it != Priority::Normal).map(Priority::word),
            needs: Vec::new(),
            wave: 0,
        }
    }
}

/// The dependencies among the open cards.
struct Open {
    graph: Graph,
    /// The row of each card of the graph.
    rows: Vec<usize>,
}

impl Open {
    /// Fills in each row's `needs` and `wave`.
    fn link(entries: &[Entry], cards: &mut [Row]) -> Self {
        let open = entries.iter().enumerate().filter_map(|(row, entry)| Some((row, entry.standing?)));
        let (rows, standings): (Vec<usize>, Vec<&Standing>) = open.unzip();
        let edges = links::edges(&standings);
        edges.iter().for_each(|&(card, need)| cards[rows[card]].needs.push(rows[need]));
        let graph = Graph::new(rows.len(), edges);
        rows.iter().zip(graph.waves()).for_each(|(&row, wave)| cards[row].wave = wave);
        Self { graph, rows }
    }

    /// The longest chain of the rows that count.
    fn critical(&self, counts: impl Fn(usize) -> bool) -> Vec<usize> {
        let path = self.graph.critical_path(|card| f64::from(counts(self.rows[card])));
        path.into_iter().map(|card| self.rows[card]).filter(|&row| counts(row)).collect()
    }
}

/// Changes with the card's text and thread, so that a page that has it open reads it again.
fn stamp(card: &Card) -> u32 {
    let comments: Vec<&str> = card.comments().iter().map(|comment| comment.body.as_str()).collect();
    FxBuildHasher.hash_one((card.description(), card.modified, comments)) as u32
}

fn seconds(time: Option<Time>) -> Option<i64> {
    time.map(|time| time.timestamp())
}

impl<'a> Overview<'a> {
    fn of(sight: &'a Sight) -> Self {
        let (look, entries) = (&sight.look, sight.entries());
        let coming = Coming::new(&look.next);
        let mut cards: Vec<Row> = entries.iter().map(|entry| Row::of(sight, entry, &coming)).collect();
        let open = Open::link(&entries, &mut cards);
        let projects = look.view.projects.iter().zip(&look.snapshot.projects).enumerate();
        let projects = projects.map(|(at, (summary, loaded))| Project {
            name: &summary.name,
            status: sight.status(at).map(|status| status.key),
            stamp: stamp(&loaded.status),
            colour: summary.colour,
            completed: summary.completed,
            total: summary.total,
            retries: summary.retries,
            cost: summary.cost,
            spent_today: summary.spent_today,
            paused: summary.paused,
            last_sweep: seconds(summary.last_sweep),
            critical: open.critical(|row| entries[row].project == at),
        });
        let seated: FxHashMap<Slot, usize> =
            cards.iter().enumerate().rev().filter_map(|(at, row)| Some((row.slot?, at))).collect();
        let seat = |&slot: &Slot| {
            let run = look.runs.iter().find(|run| run.slot == slot);
            let card = seated.get(&slot).copied();
            let life = run.map_or(look.view.life.get(&slot).copied(), |run| run.last_life);
            Seat { slot, life: seconds(life), card, agent: run.and_then(|run| run.agent.as_deref()) }
        };
        Self {
            hosted: look.snapshot.hosted,
            daily_cost: sight.config.limits.daily_cost,
            projects: projects.collect(),
            slots: sight.config.slots.keys().map(seat).collect(),
            asks: asks::of(sight, &entries),
            pending: look.next.iter().filter(|action| action.deed != Deed::Tidied).count(),
            critical: open.critical(|_| true),
            cards,
        }
    }
}
