//! `POST api/act`: what a person does, through the same code as the commands of the same names.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};

use super::sight::Sight;
use super::{Watch, apart, asks, detail};
use crate::board::http::for_a_person;
use crate::error::{Error, ErrorKind, Result};
use crate::model::Back;
use crate::protocol::{Priority, TagKind, scan, text};
use crate::steer::{self, Adder, Draft, Found};
use crate::{board, sweep, worker};

#[derive(Deserialize)]
#[serde(tag = "act", rename_all = "lowercase", deny_unknown_fields)]
pub enum Act {
    Add(New),
    Comment { card: String, text: String },
    Answer(Reply),
    Move { card: String, to: String },
    Edit(Rewrite),
    Pause { project: Option<String> },
    Stop { project: Option<String> },
    Resume { project: Option<String> },
    Sweep,
    Refresh,
}

/// A card's form. The lists have an item on each line.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct New {
    project: Option<String>,
    title: String,
    body: String,
    criteria: String,
    verify: String,
    files: String,
    depends: String,
    priority: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rewrite {
    card: String,
    /// The [version](detail::version) that was edited.
    version: String,
    title: String,
    body: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reply {
    card: String,
    /// The [stop](asks::stop) that the page showed.
    stop: String,
    text: String,
}

#[derive(Serialize)]
pub struct Outcome {
    message: String,
}

pub async fn post(State(watch): State<Arc<Watch>>, Json(act): Json<Act>) -> Result<Json<Outcome>> {
    apart(async move || perform(&watch, act).await).await.map(|message| Json(Outcome { message }))
}

async fn perform(watch: &Watch, act: Act) -> Result<String> {
    match act {
        Act::Add(new) => add(watch, &new).await,
        Act::Comment { card, text } => on(watch, &card, async |sight, found| comment(sight, found, &text).await).await,
        Act::Answer(reply) => on(watch, &reply.card, async |sight, found| answer(sight, found, &reply).await).await,
        Act::Move { card, to } => on(watch, &card, async |sight, found| move_to(sight, found, &to).await).await,
        Act::Edit(edit) => on(watch, &edit.card, async |sight, found| rewrite(sight, found, &edit).await).await,
        Act::Pause { project } => signal(watch, project.as_deref(), TagKind::SystemPausing).await,
        Act::Stop { project } => signal(watch, project.as_deref(), TagKind::SystemStop).await,
        Act::Resume { project } => signal(watch, project.as_deref(), TagKind::SystemResume).await,
        Act::Sweep => sweep(watch).await,
        Act::Refresh => {
            watch.expire().await;
            Ok(String::new())
        }
    }
}

/// Writes to one card, and shows how that left it: a write that failed may have been made in part.
async fn on(watch: &Watch, key: &str, write: impl AsyncFnOnce(&Sight, &Found) -> Result<String>) -> Result<String> {
    let sight = watch.sight().await?;
    let found = sight.found(&sight.entry(key)?);
    let written = for_a_person(write(&sight, &found)).await;
    watch.amend(&found).await;
    written
}

async fn comment(sight: &Sight, found: &Found, words: &str) -> Result<String> {
    steer::comment(&*sight.board, found, words).await?;
    let (label, tags) = (found.card.label(), scan::tags(words));
    Ok(match steer::caution(&found.card, words) {
        Some(caution) => format!("Commented on {label}. {caution}"),
        None if tags.is_empty() => format!("Commented on {label}."),
        None => format!("Posted {} on {label}.", text::list(tags, 4)),
    })
}

/// A comment that is meant for the stop that the page showed. On a later stop it would approve what nobody has seen.
async fn answer(sight: &Sight, found: &Found, reply: &Reply) -> Result<String> {
    if asks::stop(&sight.read(found, Back::Nothing).await?) != reply.stop {
        let error = Error::new(ErrorKind::Stale, format!("{} has changed since it was shown", found.card.label()));
        return Err(error.hint("Nothing was posted. Look at it again."));
    }
    comment(sight, found, &reply.text).await
}

async fn move_to(sight: &Sight, found: &Found, column: &str) -> Result<String> {
    let to = steer::column(&sight.config, column)?;
    steer::move_to(&*sight.board, found, to).await?;
    Ok(format!("Moved {} to {to}.", found.card.label()))
}

async fn rewrite(sight: &Sight, found: &Found, edit: &Rewrite) -> Result<String> {
    let label = found.card.label();
    if found.card.is_status() {
        return Err(Error::usage("the sweep writes the Status card's text").hint("Comment on it instead."));
    }
    let card = sight.read(found, Back::Nothing).await?;
    if detail::version(&card) != edit.version {
        let error = Error::new(ErrorKind::Stale, format!("{label} was changed by someone else while you edited it"));
        return Err(error.hint("Nothing was saved. Copy your text, and open the card again."));
    }
    // A body that is not written keeps any formatting that only its service has.
    let body = Some(edit.body.as_str()).filter(|body| body.trim() != card.body());
    steer::rewrite(&*sight.board, found, Some(&edit.title), body).await?;
    Ok(format!("Saved {label}."))
}

async fn add(watch: &Watch, new: &New) -> Result<String> {
    let (draft, (config, board)) = (new.draft()?, watch.source().await?);
    let project = steer::project(&*board, new.project.as_deref()).await?;
    let card = Adder::for_one(&*board, &config, &project, &draft).await?.add(&draft).await?;
    let message = format!("Added {} to Backlog.", card.label());
    watch.amend(&Found { project, card }).await;
    Ok(message)
}

impl New {
    fn draft(&self) -> Result<Draft> {
        let lines = |text: &str| text.lines().map(|line| line.trim().to_owned()).collect::<Vec<_>>();
        let codes = self.depends.split([',', ' ']).filter(|code| !code.is_empty());
        let priority = self.priority.as_deref().map(str::parse::<Priority>).transpose().map_err(Error::usage)?;
        let mut draft = Draft::described(&self.body);
        draft.header.priority = priority.unwrap_or(draft.header.priority);
        Ok(Draft {
            title: self.title.clone(),
            criteria: lines(&self.criteria),
            verify: Some(self.verify.clone()),
            files: lines(&self.files),
            depends: codes.map(str::parse).collect::<Result<_, _>>().map_err(Error::usage)?,
            ..draft
        })
    }
}

async fn signal(watch: &Watch, project: Option<&str>, kind: TagKind) -> Result<String> {
    let (config, board) = watch.source().await?;
    let projects = for_a_person(steer::projects(&*board, project)).await?;
    let results = for_a_person(steer::signal(&*board, &config, &projects, &kind.tag())).await;
    for project in &projects {
        match project.status() {
            Some(card) => watch.amend(&Found { project: project.clone(), card: card.clone() }).await,
            None => watch.expire().await,
        }
    }
    let missed: Vec<String> = results.into_iter().filter_map(Result::err).map(|error| error.with_hint()).collect();
    if !missed.is_empty() {
        return Err(Error::failed(missed.join(" ")));
    }
    Ok(format!("Posted {} in {}.", kind.tag(), text::list(projects.iter().map(|project| &project.name), 5)))
}

async fn sweep(watch: &Watch) -> Result<String> {
    let (config, board) = watch.source().await?;
    // A hosted board is kept for its pacing. A local one must sign as the sweep.
    let board = if board.is_hosted() { board } else { board::open(&config, sweep::AUTHOR)? };
    let report = worker::sweep(&config, &*board, sweep::Options::default()).await;
    watch.expire().await;
    let report = report?;
    let changes = text::count(report.actions.len(), "change");
    match (report.skipped, report.errors.as_slice()) {
        (true, _) => Ok(report.notes.join(" ")),
        (false, []) => Ok(format!("The sweep made {changes}.")),
        (false, errors) => Err(Error::failed(format!("the sweep made {changes}, but: {}", text::list(errors, 3)))),
    }
}
