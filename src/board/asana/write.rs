//! Changing cards. Asana has no compare-and-swap, so a task is read again just before its header or column changes.

use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::api::{Answer, BATCH, Fault, TRIES, get, post, put, unless_gone};
use super::is_gid;
use super::records::{Story, Task};
use super::rich::RichText;
use super::{Asana, Layout, outgoing};
use crate::board::hosted::{stale, unsure};
use crate::board::http::{Method, Request};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Card, Completion, Edit, Write, Written};
use crate::protocol::{Header, Time, text};

/// A read is repeated rather than have a write that rests on it wait longer than this for its turn.
const FRESH_FOR: Duration = Duration::from_secs(5);

fn rests_on_a_read(edit: &Edit) -> bool {
    matches!(edit, Edit::Header(_) | Edit::Move(_))
}

impl Asana {
    /// Cards are taken a batch at a time in the order given, so that the first writes are made even if time runs out.
    pub(super) async fn write_all(&self, writes: &[Write<'_>], by: Option<SystemTime>) -> Vec<Result<Written>> {
        let (mut cards, mut places): (Vec<Vec<usize>>, _) = (Vec::new(), FxHashMap::default());
        for (index, write) in writes.iter().enumerate() {
            let place = *places.entry(&write.card.id).or_insert(cards.len());
            cards.resize_with(cards.len().max(place + 1), Vec::new);
            cards[place].push(index);
        }
        let batches: Vec<_> = cards.chunks(BATCH).map(|cards| self.write_batch(writes, cards, by)).collect();
        let mut results: Vec<_> = stream::iter(batches).buffered(2).concat().await;
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// `cards` holds, for each card, the places of its writes.
    async fn write_batch(
        &self,
        writes: &[Write<'_>],
        cards: &[Vec<usize>],
        by: Option<SystemTime>,
    ) -> Vec<(usize, Result<Written>)> {
        let firsts = cards.iter().map(|places| &writes[places[0]]);
        let gids: Vec<&str> =
            firsts.filter(|write| rests_on_a_read(&write.edit)).map(|write| &*write.card.id).collect();
        let tasks = self.api.tasks::<Task>(&gids, by).await;
        let mut tasks: FxHashMap<_, _> = gids.into_iter().zip(tasks).collect();
        let mut running = Vec::new();
        for places in cards {
            let card = writes[places[0]].card;
            let read = tasks.remove(&*card.id).and_then(Result::ok).flatten().map(|task| (task, SystemTime::now()));
            let mut writer = Writer { asana: self, by, read, made: Vec::new(), modified: card.modified };
            running.push(async move {
                let mut results = Vec::new();
                for &place in places {
                    results.push((place, writer.write(&writes[place]).await));
                }
                results
            });
        }
        join_all(running).await.into_iter().flatten().collect()
    }
}

/// Makes the writes to one task, in order.
struct Writer<'a> {
    asana: &'a Asana,
    by: Option<SystemTime>,
    /// The task as Asana last showed it, and when.
    read: Option<(Task, SystemTime)>,
    made: Vec<&'a Write<'a>>,
    /// The time of the newest change that is accounted for.
    modified: Time,
}

impl<'a> Writer<'a> {
    async fn write(&mut self, write: &'a Write<'a>) -> Result<Written> {
        let layout = self.asana.layout(write.project).await?;
        if !is_gid(&write.card.id) {
            return Err(gone(write.card));
        }
        let written = self.change(&layout, write).await;
        self.made.extend(written.is_ok().then_some(write));
        written.map_err(|fault| match (fault, &write.edit) {
            (Fault::Status(404, _), Edit::EditComment { .. }) => {
                Error::new(ErrorKind::Stale, format!("the comment on {} has been deleted", write.card.label()))
            }
            (Fault::Status(404, _), edit) if !matches!(edit, Edit::Move(_)) => gone(write.card),
            (fault, _) => fault.into(),
        })
    }

    /// Sends a change. When the outcome is unknown, it looks for the change before repeating it.
    async fn change(&mut self, layout: &Layout, write: &Write<'_>) -> Answer<Written> {
        let mut tried = 0;
        loop {
            tried += 1;
            let mut by = self.by;
            if rests_on_a_read(&write.edit) {
                let stale_at = self.check(write).await? + FRESH_FOR;
                by = if tried < TRIES { Some(by.map_or(stale_at, |by| by.min(stale_at))) } else { by };
            }
            match self.send(layout, write, by).await {
                Err(Fault::Other(error)) if error.kind == ErrorKind::Limited && by != self.by => self.read = None,
                Err(Fault::Unknown(error)) => {
                    self.read = None;
                    self.asana.api.http.back_off(tried - 1, self.by).await?;
                    if self.shows(write).await.map_err(|_| unsure(&error, ErrorKind::Failed))? {
                        return Ok(Written::default());
                    } else if tried >= TRIES {
                        return Err(error.into());
                    }
                }
                answer => return answer,
            }
        }
    }

    async fn task(&mut self, card: &Card) -> Answer<&(Task, SystemTime)> {
        let read = match self.read.take().filter(|(_, at)| at.elapsed().is_ok_and(|age| age < FRESH_FOR)) {
            Some(read) => read,
            None => (self.asana.api.task(&card.id, self.by).await?.ok_or_else(|| gone(card))?, SystemTime::now()),
        };
        Ok(self.read.insert(read))
    }

    async fn current(&mut self, write: &Write<'_>) -> Answer<(Card, SystemTime)> {
        let asana = self.asana;
        let (task, at) = self.task(write.card).await?;
        Ok((asana.unvetted(write.project, task).ok_or_else(|| gone(write.card))?, *at))
    }

    /// Fails if anyone else has changed the header or the column. Gives the time of the read that shows it.
    async fn check(&mut self, write: &Write<'_>) -> Answer<SystemTime> {
        let mut expected = write.card.clone();
        for made in self.made.iter().filter(|made| made.project == write.project || !matches!(made.edit, Edit::Move(_)))
        {
            expected.apply(&made.edit, None, self.modified);
        }
        let (card, at) = self.current(write).await?;
        if let Some(fault) = card.fault {
            return Err(Error::failed(fault).into());
        }
        if (card.column, card.header(), card.header_fault())
            != (expected.column, expected.header(), expected.header_fault())
        {
            return Err(stale(&card).into());
        }
        Ok(at)
    }

    async fn send(&mut self, layout: &Layout, write: &Write<'_>, by: Option<SystemTime>) -> Answer<Written> {
        let (api, card) = (&self.asana.api, write.card);
        let sent = match &write.edit {
            Edit::Header(line) => self.header(card, line, by).await,
            Edit::Title(title) => self.update(card, json!({ "name": outgoing::title(title) }), by).await,
            Edit::Describe(text) => self.update(card, json!({ "notes": notes(card, text)? }), by).await,
            Edit::Complete(state) => self.update(card, json!({ "completed": *state != Completion::Open }), by).await,
            Edit::Move(stage) => {
                self.read = None;
                let path = format!("/sections/{}/addTask", layout.section(*stage)?);
                api.act(&post(path, json!({ "task": card.id }), by)).await
            }
            Edit::Comment(body) => {
                let comment = self.asana.post_comment(layout, card, body, self.modified, by).await?;
                self.modified = self.modified.max(comment.created);
                return Ok(Written { comment: Some(comment) });
            }
            Edit::EditComment { id, body } => {
                api.act(&put(story(id)?, json!({ "text": outgoing::fitted(body) }), by)).await
            }
            Edit::DeleteComment(id) => {
                unless_gone(api.act(&Request::write(Method::DELETE, story(id)?, None, by)).await).map(drop)
            }
        };
        sent.map(|()| Written::default())
    }

    async fn update(&mut self, card: &Card, fields: Value, by: Option<SystemTime>) -> Answer<()> {
        let task: Task = self.asana.api.one(&put(format!("/tasks/{}", card.id), fields, by)).await?;
        self.modified = self.modified.max(task.modified_at);
        self.read = Some((task, SystemTime::now()));
        Ok(())
    }

    /// Writing plain `notes` would drop all formatting, so the line is patched into the HTML that was just checked.
    async fn header(&mut self, card: &Card, line: &str, by: Option<SystemTime>) -> Answer<()> {
        let rich = |html: &str| RichText::parse(html).map_err(Error::failed);
        let (task, _) = self.read.take().ok_or_else(|| gone(card))?;
        let html = outgoing::html(rich(&task.html_notes)?.with_header(&text::printable(line)))?;
        let answer = self.update(card, json!({ "html_notes": html }), by).await;
        match (&answer, rich(&html)?.with_images_linked()) {
            // Where Asana won't take an image back, the file stays attached and the text links to it.
            (Err(Fault::Status(400, _)), Some(linked)) => self.update(card, json!({ "html_notes": linked }), by).await,
            _ => answer,
        }
    }

    /// Whether the board shows this change.
    async fn shows(&mut self, write: &Write<'_>) -> Answer<bool> {
        if let Edit::EditComment { id, .. } | Edit::DeleteComment(id) = &write.edit {
            let stored = unless_gone(self.asana.api.one::<Story>(&get(story(id)?, &[])).await)?;
            return Ok(match &write.edit {
                Edit::EditComment { body, .. } => stored.is_some_and(|story| story.says(&outgoing::fitted(body))),
                _ => stored.is_none(),
            });
        }
        let (card, _) = self.current(write).await?;
        Ok(match &write.edit {
            Edit::Header(line) => {
                let (header, fault) = Header::parse(line);
                (card.header(), card.header_fault()) == (Some(&header), fault.as_deref())
            }
            Edit::Title(title) => outgoing::same(&outgoing::title(title), card.title()),
            Edit::Describe(text) => outgoing::same(&notes(write.card, text)?, card.description()),
            Edit::Move(stage) => card.column == *stage,
            Edit::Complete(state) => (card.completion == Some(Completion::Open)) == (*state == Completion::Open),
            Edit::Comment(_) | Edit::EditComment { .. } | Edit::DeleteComment(_) => false,
        })
    }
}

/// The dashboard loses only its oldest news by being cut.
fn notes(card: &Card, text: &str) -> Result<String> {
    if card.is_status() { Ok(outgoing::fitted(text)) } else { outgoing::description(text) }
}

fn story(id: &str) -> Result<String> {
    is_gid(id).then(|| format!("/stories/{id}")).ok_or_else(|| Error::failed("that is not the id of an Asana comment"))
}

fn gone(card: &Card) -> Error {
    Error::new(ErrorKind::Stale, format!("{} is no longer in the project", card.label()))
}
