//! Listing a project's columns in few calls.
//!
//! Asana lists a project in board order, so where the open cards are few, one page holds all the columns before Done.
//! Otherwise each column is a list of its own. Leaving out completed tasks would not do: a card can be ticked off in
//! any column, and one that is dragged out of Done stays so.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use rustc_hash::FxHashSet;

use super::api::{PAGE, Page, get, tasks_in};
use super::records::Task;
use super::{Asana, Layout};
use crate::board::http::locked;
use crate::error::Result;
use crate::protocol::Stage;

/// The tasks of some columns, by gid.
pub type Columns = BTreeMap<String, Result<Vec<Task>>>;

impl Layout {
    /// The place of the task's column, from the left.
    fn rank(&self, task: &Task) -> Option<usize> {
        let section = task.home(&self.project.gid)?.section.as_ref()?;
        self.sections.iter().position(|(gid, _)| *gid == section.gid)
    }

    /// How many columns from the left the first page of the project's tasks holds in full.
    fn columns_in(&self, page: &Page<Task>) -> usize {
        let ranks: Option<Vec<usize>> = page.items.iter().map(|task| self.rank(task)).collect();
        match ranks {
            Some(_) if page.next.is_none() => self.sections.len(),
            Some(ranks) if ranks.is_sorted() => ranks.last().copied().unwrap_or(0),
            _ => 0,
        }
    }

    /// Takes in the first page of the tasks that are not ticked off. Gives whether it holds all of Needs Human's.
    pub fn glance(&self, page: &Page<Task>) -> bool {
        let held = self.columns_in(page);
        let open = |task: &&Task| self.rank(task).is_some_and(|rank| self.sections[rank].1 != Stage::Done);
        let beyond = || self.sections[held..].iter().map(|&(_, stage)| stage);
        let open: FxHashSet<String> = page.items.iter().filter(open).map(|task| task.gid.clone()).collect();
        let is_few = open.len() < PAGE && beyond().all(|stage| stage == Stage::Done);
        *locked(&self.few_open) = is_few.then_some(open);
        beyond().all(|stage| stage != Stage::NeedsHuman)
    }

    fn note_listed(&self, section: &str, tasks: &[Task]) {
        locked(&self.last_listed).insert(section.to_owned(), tasks.iter().map(|task| task.gid.clone()).collect());
    }
}

impl Asana {
    pub(super) async fn unticked(&self, project: &str) -> Result<Page<Task>> {
        let list = get(format!("/projects/{project}/tasks"), &[("completed_since", "now")]);
        Ok(self.api.page(&list, PAGE, None).await?)
    }

    pub(super) async fn column(&self, layout: &Layout, section: &str) -> Result<Vec<Task>> {
        let tasks = self.api.all::<Task>(&tasks_in(section)).await?;
        layout.note_listed(section, &tasks);
        Ok(tasks)
    }

    pub(super) async fn columns(&self, layout: &Layout, sections: Vec<&str>) -> Columns {
        let mut columns = Columns::new();
        if sections.len() > 1 && locked(&layout.few_open).is_some() {
            match self.first_columns(layout).await {
                Ok(first) => columns.extend(first.into_iter().map(|(section, tasks)| (section, Ok(tasks)))),
                Err(error) => return sections.into_iter().map(|gid| (gid.to_owned(), Err(error.clone()))).collect(),
            }
        }
        let rest: Vec<&str> = sections.into_iter().filter(|&section| !columns.contains_key(section)).collect();
        let lists = join_all(rest.iter().map(|section| self.column(layout, section)).collect::<Vec<_>>()).await;
        columns.extend(rest.into_iter().map(str::to_owned).zip(lists));
        columns
    }

    /// The columns that one page of the project holds in full.
    async fn first_columns(&self, layout: &Layout) -> Result<Vec<(String, Vec<Task>)>> {
        let page = self.api.page(&get(format!("/projects/{}/tasks", layout.project.gid), &[]), PAGE, None).await?;
        let held = layout.columns_in(&page);
        // A page that stops short of the end is believed only if it has every task that was seen open.
        let listed: FxHashSet<&String> = page.items.iter().map(|task| &task.gid).collect();
        let has_all = |open: &FxHashSet<String>| page.next.is_none() || open.iter().all(|gid| listed.contains(gid));
        let mut few_open = locked(&layout.few_open);
        if held == 0 || !few_open.as_ref().is_some_and(has_all) {
            *few_open = None;
            return Ok(Vec::new());
        }
        let mut columns: Vec<_> = layout.sections[..held].iter().map(|(gid, _)| (gid.clone(), Vec::new())).collect();
        for task in page.items {
            if let Some((_, tasks)) = layout.rank(&task).and_then(|rank| columns.get_mut(rank)) {
                tasks.push(task);
            }
        }
        columns.iter().for_each(|(section, tasks)| layout.note_listed(section, tasks));
        Ok(columns)
    }
}
