//! Text from an untrusted person reaches no agent until a trusted one has approved it.

use super::run::stage_of;
use super::table::Table;
use super::task::Task;
use super::thread::Said;
use crate::model::{Back, Card};
use crate::protocol::{Cause, Money, Stage, TagKind, text};

/// Covers all that an agent would be shown, and nothing that a sweep rewrites.
pub(super) fn text_hash(card: &Card) -> String {
    let own_tags = card.header().map_or("", |header| &header.rest);
    let body = card.body();
    let lines =
        [card.title(), own_tags].into_iter().chain(body.lines()).map(str::trim_end).filter(|line| !line.is_empty());
    text::sha256(lines.collect::<Vec<_>>().join("\n"))[..32].to_owned()
}

/// A worker has spoken since the newest warning, which shows that a person let the card go on.
pub(super) fn has_run_since_warning(card: &Card) -> bool {
    let mut since = Said::all(card.comments().iter().rev()).take_while(|said| !said.has(TagKind::Text));
    since.any(|said| said.any(TagKind::is_started))
}

/// The newest warning names this text, and no untrusted person has edited the card since, even in its header.
fn is_as_warned(card: &Card) -> bool {
    Said::all(card.comments().iter().rev()).find(|said| said.has(TagKind::Text)).is_some_and(|warning| {
        warning.get(TagKind::Text).is_some_and(|tag| tag.text == text_hash(card))
            && card.stranger_edited.is_none_or(|edited| edited <= warning.comment.created)
    })
}

/// A card outside Needs Human that is as its newest warning found it was dragged or resumed by a trusted person.
pub(super) fn park_strangers_text(table: &mut Table) {
    let mut wants = Vec::new();
    table.each(|task, _| {
        let card = task.card;
        // A waiting card's thread is read when it changes, and again before it starts.
        let (Some(stranger), Some(thread)) = (&card.stranger, &card.thread) else { return };
        let goes_on = task.column.is_active() || task.column == Stage::Backlog;
        let let_go_by_automation = goes_on && card.moved_by_automation && !has_run_since_warning(card);
        if is_as_warned(card) && !let_go_by_automation {
            return;
        }
        if thread.from.is_some() {
            wants.push((task.place, Back::Whole));
            task.closed = true;
        } else if goes_on {
            task.send(task.column);
            task.edit().allowed = None;
            task.park(Cause::Untrusted, stranger);
            recount(task);
            task.closed = true;
        } else if card.header().is_some() {
            recount(task);
        }
    });
    table.plan.wants.extend(wants);
}

/// Takes the retries and the cost from the whole thread, where a stranger can't forge them.
fn recount(task: &mut Task) {
    let (mut retry, mut costs, mut running) = (0, Vec::<Money>::new(), None);
    for said in Said::all(task.card.comments()) {
        if said.is_notice() {
            retry = retry.max(said.get(TagKind::Retry).and_then(|tag| tag.text.parse().ok()).unwrap_or(0));
            let ends_run =
                |kind| matches!(kind, TagKind::Retry | TagKind::Reassigned | TagKind::Parked | TagKind::Text);
            running = running.filter(|_| !said.any(ends_run));
            continue;
        }
        let reported = said.get(TagKind::Cost).and_then(|tag| tag.text.parse().ok());
        let stage = said.tags.iter().find_map(|tag| stage_of(tag.kind)).or(running);
        // A run that names no stage matters only if it reports its cost.
        let stage = stage.or(reported.and(Some(Stage::Build)));
        if let Some(stage) = stage.filter(|_| stage != running || said.any(TagKind::is_started)) {
            costs.push(task.profile.estimate(stage));
            running = Some(stage);
        }
        if let Some((cost, reported)) = costs.last_mut().zip(reported) {
            *cost = reported;
        }
    }
    let header = task.tidy();
    (header.retry, header.cost) = (retry, costs.into_iter().sum());
}
