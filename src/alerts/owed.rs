//! The alerts that a sweep owes people. It sends them under its lock, and its last write stores the marks.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use super::{Alert, Channel, Kind, Sender, Venue, drift_key};
use crate::board::Board;
use crate::config::Config;
use crate::model::{Action, Card, Change, Deed, Edit, Loaded, Place, Snapshot};
use crate::protocol::facts::Facts;
use crate::protocol::{Cause, Stage, Time, notice, text};

/// Of one project's cards that are owed an alert, those past this many share one.
const MOST_CARDS: usize = 20;
/// Only the cards parked last are alerted, so that their marks fit in the Status card's description.
const MOST_PARKED: usize = 300;

/// A state that people must hear of.
struct Event {
    alert: Alert,
    /// The card that it is about.
    place: Place,
}

/// Sends what each channel has not yet taken, and puts the marks into `dashboards`. Gives a warning for each channel
/// that failed. `left` is how long the lock still lasts.
pub async fn send_owed(
    config: &Config,
    board: &dyn Board,
    snapshot: &Snapshot,
    dashboards: &mut [Change],
    now: Time,
    left: Duration,
) -> Vec<String> {
    let mut senders: Vec<Sender> =
        Channel::configured(config).into_iter().map(|channel| Sender::new(channel, left)).collect();
    if senders.is_empty() {
        return Vec::new();
    }
    for Change { place, edits, .. } in dashboards {
        let [Edit::Describe(description)] = edits.as_mut_slice() else { continue };
        let (loaded, mut facts) = (&snapshot.projects[place.project], Facts::parse(description));
        let mut events = of_project(config, loaded, place.project, &facts, now);
        events.extend(of_cards(loaded, place.project, now));
        let before = facts.told.take().unwrap_or_else(|| presumed(config, snapshot, place.project, &events, now));
        // Another machine may have a channel that this one lacks.
        let is_foreign = |mark: &&String| senders.iter().all(|sender| !sender.channel.made(mark));
        let mut told: BTreeSet<String> = before.iter().filter(is_foreign).cloned().collect();
        for sender in &mut senders {
            let channel = sender.channel;
            let mark = |event: &Event| channel.mark(&event.alert.key);
            let is_told = |event: &&Event| before.contains(&mark(event)) || facts.warned.contains(&mark(event));
            let (known, owed): (Vec<&Event>, Vec<&Event>) = events.iter().partition(is_told);
            told.extend(known.into_iter().map(mark));
            for (event, covered) in bounded(&owed) {
                let venue = Venue { board, project: &loaded.project.id, card: snapshot.card(event.place) };
                if sender.send(config, &event.alert, Some(venue)).await {
                    told.extend(covered.iter().copied().map(mark));
                }
            }
        }
        facts.told = Some(told);
        *description = facts.restate(description);
    }
    senders.iter().filter_map(Sender::warning).collect()
}

fn of_project(config: &Config, loaded: &Loaded, at: usize, facts: &Facts, now: Time) -> Vec<Event> {
    let name = &loaded.project.name;
    let alert = |kind, text: &str| Alert::new(kind, now, Some(name), text);
    let mut alerts = Vec::new();
    if facts.announced.is_some() {
        let text = format!("{} has changed, so no run starts", config.project(name).spec.display());
        alerts.push(alert(Kind::SpecDrift, &text).keyed(drift_key(loaded)));
    }
    // A pause with no reason is a person's own.
    if let Some(pause) = facts.pause.as_ref().filter(|pause| !pause.why.is_empty()) {
        let key = format!("paused after {:?}", facts.resumed.map(|time| time.timestamp()));
        alerts.push(alert(Kind::Paused, &format!("paused: {}", pause.why)).keyed(key));
    }
    // All projects share the budget.
    if let Some(spend) = facts.spend.filter(|spend| spend.told && at == 0) {
        let text = notice::budget_spent(config.limits.daily_cost);
        alerts.push(alert(Kind::BudgetSpent, &text).keyed(format!("budget {}", spend.day)));
    }
    if facts.finished {
        alerts.push(alert(Kind::Finished, "every card is done"));
    }
    alerts.into_iter().map(|alert| Event { alert, place: Place { project: at, card: None } }).collect()
}

/// The cards that a sweep has parked, the latest first.
fn of_cards(loaded: &Loaded, at: usize, now: Time) -> Vec<Event> {
    let event = |(nth, card): (usize, &Card)| {
        let header = card.header().filter(|_| card.column == Stage::NeedsHuman)?;
        let parked = header.parked.as_ref().filter(|parked| parked.cause != Cause::Dragged)?;
        let text = format!("needs a person: {}", parked.why());
        let alert = Alert {
            card: Some(card.label()),
            title: card.code().map(|_| card.name().to_owned()),
            key: format!("{} {} {:?}", card.label(), header.run, header.since.map(|time| time.timestamp())),
            ..Alert::new(Kind::NeedsHuman, now, Some(&loaded.project.name), &text)
        };
        Some(((Reverse(header.since), card.code()), Event { alert, place: Place { project: at, card: Some(nth) } }))
    };
    let mut parked: Vec<_> = loaded.cards.iter().enumerate().filter_map(event).collect();
    parked.sort_by_key(|(order, _)| *order);
    parked.into_iter().take(MOST_PARKED).map(|(_, event)| event).collect()
}

/// The marks of a board that has none stored: whatever its last sweep had seen is old news.
fn presumed(config: &Config, snapshot: &Snapshot, at: usize, events: &[Event], now: Time) -> BTreeSet<String> {
    let loaded = &snapshot.projects[at];
    let stored = Facts::parse(loaded.status.description());
    // Times drop fractions of a second, so a card parked just now can seem as old as the last sweep.
    let parks = |action: &&Action| matches!(action.deed, Deed::Parked { .. }) && action.project == loaded.project.name;
    let just_parked: BTreeSet<&String> = snapshot.actions.iter().filter(parks).map(|action| &action.card).collect();
    let is_old_card = |event: &&Event| {
        let since = snapshot.card(event.place).header().and_then(|header| header.since);
        since <= stored.last_sweep && event.alert.card.as_ref().is_some_and(|card| !just_parked.contains(card))
    };
    let of_project = of_project(config, loaded, at, &stored, now);
    let old = events.iter().filter(is_old_card).chain(&of_project);
    let marks = |event: &Event| {
        Channel::configured(config).into_iter().map(|channel| channel.mark(&event.alert.key)).collect::<Vec<_>>()
    };
    old.flat_map(marks).collect()
}

/// What to send, with the events that each covers. A board that is swept for the first time may park hundreds of cards.
fn bounded<'a>(owed: &'a [&'a Event]) -> Vec<(Event, &'a [&'a Event])> {
    let of_project = owed.iter().take_while(|event| event.place.card.is_none()).count();
    let (single, rest) = owed.split_at(owed.len().min(of_project + MOST_CARDS));
    let alone = |one: &'a [&'a Event]| (Event { alert: one[0].alert.clone(), place: one[0].place }, one);
    let mut sends: Vec<_> = single.chunks(1).map(alone).collect();
    if let Some(Event { alert, place }) = rest.first() {
        let cards = text::list(rest.iter().flat_map(|event| &event.alert.card), 50);
        let text = format!("a person is also needed for {cards}");
        let alert = Alert::new(Kind::NeedsHuman, alert.time, alert.project.as_deref(), &text);
        sends.push((Event { alert, place: Place { card: None, ..*place } }, rest));
    }
    sends
}
