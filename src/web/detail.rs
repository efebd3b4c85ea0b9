//! `GET api/card`: one card with its thread, and why it is where it is.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use serde::{Deserialize, Serialize};

use super::asks::{self, Ask};
use super::markdown::{self, Piece};
use super::sight::Sight;
use super::{Watch, apart};
use crate::board::http::for_a_person;
use crate::error::Result;
use crate::model::{Back, Card, Comment};
use crate::protocol::notice::RETRY_HEADING;
use crate::protocol::{Stage, TagKind, scan, text};

#[derive(Deserialize)]
pub struct Which {
    card: String,
}

#[derive(Serialize)]
pub struct Detail {
    title: String,
    /// As it is written, without the header.
    body: String,
    prose: Vec<Piece>,
    /// Goes back with an edit, which is refused if the text has changed since.
    version: String,
    /// The card on its own service, or else the file that holds it.
    link: Option<String>,
    path: Option<String>,
    /// The untrusted person who wrote the text.
    stranger: Option<String>,
    advice: String,
    ask: Option<Ask>,
    comments: Vec<Said>,
    /// Older comments were left out.
    partial: bool,
}

#[derive(Serialize)]
struct Said {
    author: String,
    time: Option<i64>,
    trusted: bool,
    tags: Vec<String>,
    prose: Vec<Piece>,
    /// It tells why the card was tried again.
    retry: bool,
}

pub fn version(card: &Card) -> String {
    text::sha256(format!("{}\n{}", card.title(), card.body()))
}

pub async fn get(State(watch): State<Arc<Watch>>, Query(which): Query<Which>) -> Result<Json<Detail>> {
    apart(async move || for_a_person(detail(&*watch.sight().await?, &which.card)).await).await.map(Json)
}

async fn detail(sight: &Sight, key: &str) -> Result<Detail> {
    let entry = sight.entry(key)?;
    let is_whole = |card: &Card| card.thread.as_ref().is_some_and(|thread| thread.from.is_none());
    // A Status card may hold thousands of comments, and a Done card may have been listed without its text.
    let card = match entry.card.is_status() || is_whole(entry.card) && entry.card.column != Stage::Done {
        true => entry.card.clone(),
        false => sight.read(&sight.found(&entry), Back::Whole).await?,
    };
    let body = if card.is_status() { sight.look.view.projects[entry.project].dashboard.clone() } else { card.body() };
    let link = card.url.clone().filter(|url| markdown::is_web(url));
    Ok(Detail {
        title: card.name().to_owned(),
        prose: markdown::pieces(&body),
        body,
        version: version(&card),
        path: card.url.clone().filter(|_| link.is_none()),
        link,
        stranger: card.stranger.clone(),
        advice: entry.standing.map(|standing| standing.reason.advice()).unwrap_or_default(),
        ask: asks::of_card(&entry),
        comments: card.comments().iter().map(Said::of).collect(),
        partial: !is_whole(&card),
    })
}

impl Said {
    fn of(comment: &Comment) -> Self {
        let tags = comment.tags();
        let is_retry = tags.iter().any(|tag| matches!(tag.kind, TagKind::Retry | TagKind::Reassigned));
        Self {
            author: comment.author.clone(),
            // Text typed into a file has no time of its own.
            time: comment.typed.is_none().then(|| comment.edited.unwrap_or(comment.created).timestamp()),
            trusted: comment.trusted,
            prose: markdown::pieces(&if tags.is_empty() { comment.body.clone() } else { scan::prose(&comment.body) }),
            tags: tags.iter().map(ToString::to_string).collect(),
            retry: is_retry || comment.trusted && comment.body.starts_with(RETRY_HEADING),
        }
    }
}
