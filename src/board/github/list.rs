//! Walking a project's items, a page at a time.
//!
//! The list is an index that lags behind new items and moves. So a filter only narrows what is sent, and each item's
//! own column says where it belongs.

use super::GitHub;
use super::api::Answer;
use super::layout::Layout;
use super::nodes::{Field, Item, Page};
use super::operation::Operation;
use crate::error::{Error, Result};
use crate::model::Scope;
use crate::protocol::{Stage, text};

/// How often a walk starts again because the list changed under it.
const MOST_RESTARTS: u32 = 3;

/// What one walk lists. Backlog, which is long, is walked beside the other open columns and not after them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Backlog,
    OtherOpen,
    Active,
    Done,
    Everything,
}

#[derive(Debug)]
pub(super) struct Walk<'a> {
    pub project: &'a str,
    pub part: Part,
    pub items: Vec<Item>,
    /// `Some` once it has ended.
    pub outcome: Option<Result<()>>,
    /// The columns that its filter was written from.
    field: Field,
    cursor: Option<String>,
    total: usize,
    restarts: u32,
}

impl<'a> Walk<'a> {
    pub fn new(project: &'a str, part: Part, layout: &Layout) -> Self {
        let field = layout.field.clone();
        Self { project, part, field, items: Vec::new(), outcome: None, cursor: None, total: 0, restarts: 0 }
    }

    pub fn has_begun(&self) -> bool {
        self.cursor.is_some()
    }

    fn restart(&mut self, restarts: u32) {
        (self.items, self.outcome, self.cursor, self.total, self.restarts) = (Vec::new(), None, None, 0, restarts);
    }
}

/// A card that has left one part of the open columns may have gone to the other, so they start again together.
pub(super) fn keep_in_step(walks: &mut [Walk]) {
    let open =
        |walk: &Walk| matches!(walk.part, Part::Backlog | Part::OtherOpen) && !matches!(walk.outcome, Some(Err(_)));
    let again = walks.iter().filter(|walk| open(walk) && walk.restarts > 0);
    for (project, restarts) in again.map(|walk| (walk.project, walk.restarts)).collect::<Vec<_>>() {
        let behind = walks.iter_mut().filter(|walk| open(walk) && walk.project == project && walk.restarts < restarts);
        behind.for_each(|walk| walk.restart(restarts));
    }
}

impl GitHub {
    pub(super) fn parts(&self, layout: &Layout, scope: Scope) -> &'static [Part] {
        match scope {
            _ if !self.can_filter(&layout.field) => &[Part::Everything],
            Scope::Active => &[Part::Active],
            Scope::Open => &[Part::Backlog, Part::OtherOpen],
            Scope::Done => &[Part::Done],
        }
    }

    /// The filter syntax has no known way to quote these.
    fn can_filter(&self, field: &Field) -> bool {
        let ours = field.options.iter().filter(|column| self.config.board.stage_of(&column.name) != Stage::Aside);
        self.features().filters && !ours.into_iter().any(|column| column.name.contains(['"', '\\', '*']))
    }

    fn filter(&self, walk: &Walk) -> String {
        let names = |wanted: fn(Stage) -> bool| {
            let columns =
                walk.field.options.iter().filter(move |column| wanted(self.config.board.stage_of(&column.name)));
            columns.map(|column| format!("\"{}\"", column.name))
        };
        let any_of = |wanted| match names(wanted).collect::<Vec<_>>().join(",").as_str() {
            // With no such column there is nothing to list, but a page still shows whether one has been added.
            "" => "status:\"no such column\"".to_owned(),
            names => format!("status:{names}"),
        };
        match walk.part {
            _ if !self.can_filter(&walk.field) => String::new(),
            Part::Everything => String::new(),
            Part::Backlog => any_of(|stage| stage == Stage::Backlog),
            Part::Active => any_of(Stage::is_active),
            Part::Done => any_of(|stage| stage == Stage::Done),
            Part::OtherOpen => {
                let others = names(|stage| matches!(stage, Stage::Backlog | Stage::Done));
                others.map(|name| format!("-status:{name}")).collect::<Vec<_>>().join(" ")
            }
        }
    }

    pub(super) fn select_page(&self, operation: &mut Operation, walk: &Walk, size: usize) -> String {
        let features = self.features();
        let (after, selecting) =
            (operation.variable("String", walk.cursor.clone()), features.selecting(operation, &self.filter(walk)));
        let card = features.card(walk.part != Part::Done, false);
        let fields = format!(
            "...Columns items(first: {size}, after: {after}{selecting}) {{ \
             totalCount pageInfo {{ hasNextPage endCursor }} nodes {{ {card} }} }}"
        );
        operation.node(walk.project, "ProjectV2", &fields)
    }

    /// Gives whether that page was the last.
    pub(super) fn advance(&self, walk: &mut Walk, answer: &Answer, alias: &str) -> Result<bool> {
        let page: Page<Item> = answer.get(&format!("{alias}/items"))?;
        let field = answer.get::<Option<Field>>(&format!("{alias}/field"))?.unwrap_or_default();
        let (filter, layout) = (self.filter(walk), self.known_layout(walk.project));
        let name = layout.as_ref().map(|layout| text::printable(&layout.name).into_owned()).unwrap_or_default();
        if let Some(layout) = layout.filter(|layout| layout.field != field) {
            self.remember(Layout { field: field.clone(), ..(*layout).clone() });
        }
        walk.field = field;
        // A filter on a renamed column finds nothing, and a card that leaves an earlier page can push another past us.
        if filter != self.filter(walk) || page.total_count < walk.total {
            walk.restart(walk.restarts + 1);
            if walk.restarts > MOST_RESTARTS {
                return Err(
                    Error::failed(format!("project \"{name}\" kept changing while it was listed")).hint("Try again.")
                );
            }
            return Ok(false);
        }
        (walk.cursor, walk.total) = (page.next(), page.total_count);
        walk.items.extend(page.entries());
        Ok(walk.cursor.is_none())
    }
}
