//! Listing and reading cards.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::{join, join_all};
use rustc_hash::{FxHashMap, FxHashSet};

use super::api::{Answer, unless_gone};
use super::columns::Columns;
use super::is_gid;
use super::records::{Task, completion};
use super::rich::RichText;
use super::threads::Feed;
use super::{Asana, Layout};
use crate::board::http::locked;
use crate::board::{Fetched, hosted};
use crate::error::{Error, Result};
use crate::model::{Back, Blocker, Card, CardText, Scope, Want};
use crate::protocol::Stage;

/// One list of a column replaces reads of its cards when at least one card in this many is wanted.
const WORTH_LISTING: usize = 10;

impl Asana {
    pub(super) async fn fetch_all(&self, lists: &[(&str, Scope)], reads: &[Want]) -> Fetched {
        let layouts = hosted::layouts(lists, reads, |project| self.layout(project)).await;
        let feeds = join_all(reads.iter().map(|want| self.wanted_feed(want)).collect::<Vec<_>>());
        let (feeds, (columns, tasks)) = join(feeds, self.tasks_for(&layouts, lists, reads)).await;
        let ending = feeds.into_iter().zip(&tasks).map(|(feed, task)| async move {
            let modified = task.as_ref().ok()?.as_ref()?.modified_at;
            Some(match feed? {
                Ok(feed) => self.end_feed(feed, Some(modified)).await,
                Err(fault) => Err(fault),
            })
        });
        let feeds = join_all(ending.collect::<Vec<_>>()).await;

        let mut fetched = Fetched::default();
        for &(project, scope) in lists {
            fetched.lists.push(match &layouts[project] {
                Ok(layout) => self.listed_cards(layout, scope, &columns).await,
                Err(error) => Err(error.clone()),
            });
        }
        for ((want, task), feed) in reads.iter().zip(tasks).zip(feeds) {
            fetched.reads.push(match (&layouts[&*want.project], task) {
                (Ok(layout), Ok(Some(task))) => self.read_card(layout, &task, feed).await,
                (Ok(_), Ok(None)) => Ok(None),
                (Err(error), _) => Err(error.clone()),
                (_, Err(error)) => Err(error),
            });
        }
        fetched
    }

    async fn wanted_feed(&self, want: &Want) -> Option<Answer<Feed>> {
        if want.back == Back::Nothing || !is_gid(&want.card) {
            None
        } else {
            let with_history = !locked(&self.statuses).contains(&want.card);
            Some(self.begin_feed(&want.card, want.back, with_history).await)
        }
    }

    /// The columns of `lists`, and the task for each of `reads`. Asana's lists don't lag, so a task that one of them
    /// shows needs no call of its own.
    async fn tasks_for(
        &self,
        layouts: &HashMap<&str, Result<Arc<Layout>>>,
        lists: &[(&str, Scope)],
        reads: &[Want],
    ) -> (Columns, Vec<Result<Option<Task>>>) {
        let mut listing = Vec::new();
        let mut expected = FxHashSet::default();
        for (&project, layout) in layouts {
            let Ok(layout) = layout else { continue };
            let scopes: Vec<Scope> = lists.iter().filter(|list| list.0 == project).map(|list| list.1).collect();
            let wanted: Vec<&str> =
                reads.iter().filter(|want| want.project == project).map(|want| &*want.card).collect();
            if scopes.iter().any(|&scope| scope != Scope::Done) {
                expected.extend(&wanted);
            }
            let (last_listed, mut sections) = (locked(&layout.last_listed), Vec::new());
            for (section, stage) in &layout.sections {
                let held = last_listed.get(section);
                let here: Vec<&str> =
                    wanted.iter().copied().filter(|gid| held.is_some_and(|held| held.contains(*gid))).collect();
                let worth_it = here.len() > 1 && held.is_some_and(|held| held.len() <= here.len() * WORTH_LISTING);
                if worth_it || scopes.iter().any(|&scope| scope.covers(*stage)) {
                    sections.push(section.as_str());
                    expected.extend(here);
                }
            }
            listing.push(self.columns(layout, sections));
        }
        let alone: Vec<&str> = reads.iter().map(|want| &*want.card).filter(|gid| !expected.contains(gid)).collect();
        let (read, columns) = join(self.api.tasks::<Task>(&alone, None), join_all(listing)).await;
        let columns: Columns = columns.into_iter().flatten().collect();

        let mut tasks: FxHashMap<&str, Answer<Option<Task>>> = alone.into_iter().zip(read).collect();
        for task in columns.values().flatten().flatten() {
            tasks.extend(expected.take(&*task.gid).map(|gid| (gid, Ok(Some(task.clone())))));
        }
        let elsewhere: Vec<&str> = expected.into_iter().collect();
        let read = self.api.tasks(&elsewhere, None).await;
        tasks.extend(elsewhere.into_iter().zip(read));
        let tasks = reads.iter().map(|want| tasks[&*want.card].clone().map_err(Error::from)).collect();
        (columns, tasks)
    }

    async fn listed_cards(&self, layout: &Layout, scope: Scope, columns: &Columns) -> Result<Vec<Card>> {
        let (mut cards, mut seen) = (Vec::new(), FxHashSet::default());
        for section in layout.sections_of(|stage| scope.covers(stage)) {
            // A card that is dragged while the columns are read can be in two of them.
            for task in columns[section].as_ref().map_err(Error::clone)? {
                let card = self.card(layout, task).await?.filter(|card| scope.covers(card.column) && !card.is_status());
                cards.extend(card.filter(|_| seen.insert(&task.gid)));
            }
        }
        let listed: Vec<&Task> = columns.values().flatten().flatten().collect();
        self.look_up_blockers(layout, &mut cards, &listed).await?;
        Ok(cards)
    }

    async fn read_card(&self, layout: &Layout, task: &Task, feed: Option<Answer<Feed>>) -> Result<Option<Card>> {
        let Some(mut card) = self.card(layout, task).await? else { return Ok(None) };
        if let Some(feed) = feed {
            let Some(feed) = unless_gone(feed)? else { return Ok(None) };
            self.take_in_history(layout, &feed.history, &mut card).await?;
            let thread = self.thread(layout, feed).await?;
            card.modified = thread.comments.last().map_or(card.modified, |newest| newest.created.max(card.modified));
            card.thread = Some(thread);
        }
        self.recall_blockers(layout, &mut card).await?;
        Ok(Some(card))
    }

    /// `None` if the task is not in this project. Its blockers have only their keys as yet.
    pub(super) async fn card(&self, layout: &Layout, task: &Task) -> Result<Option<Card>> {
        let Some(card) = self.unvetted(&layout.project.gid, task) else { return Ok(None) };
        if card.is_status() {
            locked(&self.statuses).insert(card.id.clone());
        }
        Ok(Some(Card { stranger: self.stranger(layout, task.created_by.as_ref()).await?, ..card }))
    }

    /// The card, before anyone has asked who wrote it.
    pub(super) fn unvetted(&self, project: &str, task: &Task) -> Option<Card> {
        let section = task.home(project)?.section.as_ref();
        let column = section.map_or(Stage::Aside, |section| self.config.board.stage_of(&section.name));
        let rich = RichText::parse(&task.html_notes);
        let blocker = |gid: &String| Blocker { key: gid.clone(), ..Blocker::default() };
        Some(Card {
            id: task.gid.clone(),
            text: CardText::new(&task.name, rich.as_ref().map_or("", RichText::markdown)),
            column,
            column_name: section.filter(|_| column == Stage::Aside).map(|section| section.name.clone()),
            completion: Some(completion(task.completed)),
            created: task.created_at,
            modified: task.modified_at,
            blocked_by: task.dependencies.iter().flatten().map(|task| blocker(&task.gid)).collect(),
            url: task.permalink_url.clone(),
            fault: rich.err().map(|cause| {
                format!("the description of Asana task {} can't be read: {cause}. Retype it in Asana.", task.gid)
            }),
            ..Card::default()
        })
    }
}
