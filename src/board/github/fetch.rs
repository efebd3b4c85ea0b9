//! Lists and reads, several to a request.

use std::collections::HashSet;

use super::GitHub;
use super::api::Answer;
use super::list::{Walk, keep_in_step};
use super::nodes::{Item, Page, Sighting};
use super::operation::Operation;
use crate::board::http::locked;
use crate::board::{Fetched, hosted};
use crate::error::{Error, Result};
use crate::model::{Back, Card, Scope, Want};

/// The most that one request asks for. GitHub gives it ten seconds, so each is halved after a timeout.
const PAGE: usize = 100;
const PAGES: usize = 8;
const READS: usize = 60;
/// Most lists are short. So where many begin together, they share a request, with first pages no smaller than this.
const LEAST_PAGE: usize = 16;

/// One read by id. `None` until it is answered.
struct Read<'a> {
    want: &'a Want,
    id: String,
    item: Option<Result<Option<Item>>>,
}

impl GitHub {
    pub(super) async fn fetch_all(&self, lists: &[(&str, Scope)], wants: &[Want]) -> Fetched {
        let layouts = hosted::layouts(lists, wants, |project| self.layout(project)).await;
        let mut walks: Vec<Walk> = Vec::new();
        for &(project, scope) in lists {
            let Ok(layout) = &layouts[project] else { continue };
            for &part in self.parts(layout, scope) {
                if !walks.iter().any(|walk| (walk.project, walk.part) == (project, part)) {
                    walks.push(Walk::new(project, part, layout));
                }
            }
        }
        let unknown = |want: &Want| layouts[want.project.as_str()].clone().err().map(Err);
        let mut reads: Vec<_> = wants.iter().map(|want| Read { item: unknown(want), ..self.read_of(want) }).collect();
        let changed = self.gather(&mut walks, &mut reads).await;
        let mut fetched = Fetched { lists: Vec::new(), reads: self.finish_reads(reads).await };
        for (at, &(project, scope)) in lists.iter().enumerate() {
            let items = layouts[project].clone().and_then(|layout| {
                let needed = |walk: &&Walk| walk.project == project && self.parts(&layout, scope).contains(&walk.part);
                walks.iter().filter(needed).try_for_each(|walk| walk.outcome.clone().unwrap_or(Ok(())))?;
                // Any walk may have met a card of this scope. It is kept for a later list only if one could hold it.
                let shared = lists[at + 1..]
                    .iter()
                    .any(|later| later.0 == project && (later.1 == Scope::Done) == (scope == Scope::Done));
                let wanted = |item: &Item| scope.covers(self.stage(&item.place));
                let mut items = Vec::new();
                for walk in walks.iter_mut().filter(|walk| walk.project == project) {
                    items.extend(walk.items.iter().filter(|item| shared && wanted(item)).cloned());
                    items.extend(walk.items.extract_if(.., |item| !shared && wanted(item)));
                }
                Ok(items)
            });
            let list =
                async { self.finish_list(project, scope, items?, changed.as_ref().map_err(Error::clone)?).await };
            fetched.lists.push(list.await);
        }
        fetched
    }

    /// Status cards too, and with no threads.
    pub(super) async fn walk_whole(&self, mut walk: Walk<'_>) -> Result<Vec<Item>> {
        self.gather(std::slice::from_mut(&mut walk), &mut []).await?;
        walk.outcome.unwrap_or(Ok(())).map(|()| walk.items)
    }

    pub(super) async fn read_all(&self, wants: &[Want]) -> Vec<Result<Option<Card>>> {
        let mut reads: Vec<_> = wants.iter().map(|want| self.read_of(want)).collect();
        // With no walks, any failure is in the reads' own results.
        let _ = self.gather(&mut [], &mut reads).await;
        self.finish_reads(reads).await
    }

    /// The cards of one project that are still there.
    pub(super) async fn read_cards(&self, project: &str, ids: Vec<String>, back: Back) -> Result<Vec<Card>> {
        let wants: Vec<_> = ids.into_iter().map(|card| Want { project: project.to_owned(), card, back }).collect();
        self.read_all(&wants).await.into_iter().filter_map(Result::transpose).collect()
    }

    fn read_of<'a>(&self, want: &'a Want) -> Read<'a> {
        let id = locked(&self.successors).get(&want.card).map_or(&want.card, |successor| &successor.id).clone();
        Read { want, id, item: None }
    }

    /// Sends requests until every walk has ended and every read is answered. Gives the issues that changed last,
    /// which ride along with the first page.
    async fn gather(&self, walks: &mut [Walk<'_>], reads: &mut [Read<'_>]) -> Result<Vec<Sighting>> {
        let mut changed = walks.is_empty().then(|| Ok(Vec::new()));
        let (mut tries, mut halvings) = (0, 0);
        loop {
            let mut due_reads: Vec<_> = reads.iter_mut().filter(|read| read.item.is_none()).collect();
            let mut due_walks: Vec<_> = walks.iter_mut().filter(|walk| walk.outcome.is_none()).collect();
            if due_reads.is_empty() && due_walks.is_empty() {
                return changed.unwrap_or(Ok(Vec::new()));
            }
            // No list may begin before the last read is sent.
            let size = share_request(&mut due_walks, halvings);
            if due_reads.len() > READS >> halvings {
                due_walks.clear();
            }
            due_reads.truncate(READS >> halvings);
            let mut operation = Operation::query("Fetch");
            let read_paths = self.select_reads(&mut operation, &due_reads);
            let pages: Vec<_> = due_walks.iter().map(|walk| self.select_page(&mut operation, walk, size)).collect();
            let changes = (changed.is_none() && !pages.is_empty())
                .then(|| self.repository.select_changed(&mut operation, 50, None));
            let answer = match self.api.try_read(&operation, &mut tries).await {
                Ok(Some(answer)) => answer,
                Ok(None) => {
                    halvings = halvings.max(tries);
                    continue;
                }
                // What was not asked yet would fare no better.
                Err(error) => {
                    reads
                        .iter_mut()
                        .filter(|read| read.item.is_none())
                        .for_each(|read| read.item = Some(Err(error.clone())));
                    walks
                        .iter_mut()
                        .filter(|walk| walk.outcome.is_none())
                        .for_each(|walk| walk.outcome = Some(Err(error.clone())));
                    return changed.unwrap_or(Err(error));
                }
            };
            for (read, path) in due_reads.into_iter().zip(read_paths) {
                read.item = Some(item_at(&answer, &path, &read.want.project));
            }
            for (walk, alias) in due_walks.into_iter().zip(pages) {
                walk.outcome = self.advance(walk, &answer, &alias).map(|ended| ended.then_some(())).transpose();
            }
            keep_in_step(walks);
            changed = changed.or(changes.map(|path| Ok(answer.partial::<Page<Sighting>>(&path)?.entries().collect())));
        }
    }

    /// Gives the path of each one's answer.
    fn select_reads(&self, operation: &mut Operation, reads: &[&mut Read]) -> Vec<String> {
        let mut paths = vec![String::new(); reads.len()];
        for thread in [false, true] {
            let group: Vec<_> =
                (0..reads.len()).filter(|&at| (reads[at].want.back != Back::Nothing) == thread).collect();
            if !group.is_empty() {
                let ids = operation.variable("[ID!]!", group.iter().map(|&at| &*reads[at].id).collect::<Vec<_>>());
                let card = self.features().card(true, thread);
                let alias = operation.select(format!("nodes(ids: {ids}) {{ ... on ProjectV2Item {{ {card} }} }}"));
                group.into_iter().enumerate().for_each(|(index, at)| paths[at] = format!("{alias}/{index}"));
            }
        }
        paths
    }

    async fn finish_reads(&self, reads: Vec<Read<'_>>) -> Vec<Result<Option<Card>>> {
        let wants: Vec<_> = reads.iter().map(|read| read.want).collect();
        let mut items: Vec<_> = reads.into_iter().map(|read| read.item.unwrap_or(Ok(None))).collect();
        self.read_back(items.iter_mut().zip(wants.iter().map(|want| want.back)).collect()).await;
        let vetted = self.vet_items(&items.iter().flatten().flatten().collect::<Vec<_>>()).await;
        let card = |item: Result<Option<Item>>| Ok(vetted.clone().and(item)?.and_then(|item| self.card(item)));
        let mut cards: Vec<Result<Option<Card>>> = items.into_iter().map(card).collect();
        let found = wants
            .iter()
            .zip(&mut cards)
            .filter_map(|(want, card)| Some((&*want.project, card.as_mut().ok()?.as_mut()?)));
        if let Err(error) = self.trace_moves(found.collect()).await {
            return cards.into_iter().map(|_| Err(error.clone())).collect();
        }
        for (want, read) in wants.into_iter().zip(&mut cards) {
            if let Ok(Some(card)) = read
                && let Err(error) = self.join_threads(card, want.back).await
            {
                *read = Err(error);
            }
        }
        cards
    }

    /// Makes cards of the items, and reads by id those that the project's index has yet to show.
    async fn finish_list(
        &self,
        project: &str,
        scope: Scope,
        items: Vec<Item>,
        changed: &[Sighting],
    ) -> Result<Vec<Card>> {
        let mut listed = HashSet::new();
        let items: Vec<_> = items.into_iter().filter(|item| listed.insert(item.place.id.clone())).collect();
        // An older server leaves archived items out of the list, so that only their issues show them.
        let blind = scope == Scope::Done && !self.features().archived_items;
        let every = if blind { self.repository.newest(&self.api, |_| true).await? } else { Vec::new() };
        let places = changed.iter().chain(&every).filter_map(|issue| issue.place(project));
        let missed = places.filter(|place| scope.covers(self.stage(place)) && listed.insert(place.id.clone()));
        let missed = self.read_cards(project, missed.map(|place| place.id.clone()).collect(), Back::Nothing).await?;
        self.vet_items(&items.iter().collect::<Vec<_>>()).await?;
        let mut cards: Vec<_> = items.into_iter().filter_map(|item| self.card(item)).collect();
        if scope != Scope::Done {
            self.trace_moves(cards.iter_mut().map(|card| (project, card)).collect()).await?;
        }
        cards.extend(missed.into_iter().filter(|card| scope.covers(card.column)));
        cards.retain(|card| !card.is_status());
        Ok(cards)
    }
}

/// Keeps the walks that the next request has room for, and gives the size of their pages.
fn share_request(due: &mut Vec<&mut Walk>, halvings: u32) -> usize {
    let (page, pages) = (PAGE >> halvings, PAGES >> halvings);
    if halvings > 0 || due.iter().filter(|walk| !walk.has_begun()).count() <= pages {
        due.truncate(pages);
        return page;
    }
    due.retain(|walk| !walk.has_begun());
    due.truncate(page * pages / LEAST_PAGE);
    page * pages / due.len()
}

fn item_at(answer: &Answer, path: &str, project: &str) -> Result<Option<Item>> {
    // A node of another type has no id here, since only an item's fields were asked for.
    if answer.is_gone(path) || (answer.is_null(&format!("{path}/id")) && answer.problem(path).is_none()) {
        return Ok(None);
    }
    Ok(Some(answer.get::<Item>(path)?).filter(|item| item.place.project.id == project))
}
