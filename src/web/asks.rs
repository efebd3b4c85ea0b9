//! What needs a person, and the answers that a button can give.

use serde::Serialize;

use super::sight::{Entry, Sight};
use crate::model::Card;
use crate::planner::{Reason, Severity};
use crate::protocol::facts::Facts;
use crate::protocol::marks::Parked;
use crate::protocol::{Cause, Stage, TagKind, text};

#[derive(Default, Serialize)]
pub struct Ask {
    /// `None` is the whole board.
    project: Option<usize>,
    /// The key of the card that answers are posted on.
    card: Option<String>,
    /// The [`stop`] that is asked about. It comes back with the answer.
    stop: String,
    title: String,
    why: String,
    advice: String,
    /// Work goes on without an answer.
    minor: bool,
    /// A reply in words is the answer.
    question: bool,
    /// To answer is to vouch for something, so the card must be opened first.
    read_first: bool,
    answers: Vec<Answer>,
}

#[derive(Serialize)]
struct Answer {
    label: &'static str,
    comment: String,
}

fn answer(label: &'static str, kind: TagKind) -> Answer {
    Answer { label, comment: kind.tag().to_string() }
}

/// A digest of what an answer on `card` would approve: where and why it stopped, and its text.
pub fn stop(card: &Card) -> String {
    let approved = if card.is_status() {
        let facts = Facts::parse(card.description());
        format!("{:?}", (facts.announced, facts.pause.map(|pause| pause.why)))
    } else {
        let header = card.header().map(|header| (header.since, &header.parked, &header.rest));
        format!("{:?}", (card.column, header, card.title(), card.body()))
    };
    text::sha256(approved)[..32].to_owned()
}

/// Projects come before their cards, and warnings last.
pub fn of(sight: &Sight, entries: &[Entry]) -> Vec<Ask> {
    let warning = |why: &String| Ask { title: "Warning".into(), why: why.clone(), minor: true, ..Ask::default() };
    let mut asks: Vec<Ask> = (0..sight.look.view.projects.len()).flat_map(|at| of_project(sight, at)).collect();
    asks.extend(entries.iter().filter_map(of_card));
    asks.extend(sight.look.warnings.iter().map(warning));
    asks.sort_by_key(|ask| ask.minor);
    asks
}

fn of_project(sight: &Sight, at: usize) -> Vec<Ask> {
    let (summary, loaded) = (&sight.look.view.projects[at], &sight.look.snapshot.projects[at]);
    let ask = |why: &str| Ask { project: Some(at), title: summary.name.clone(), why: why.into(), ..Ask::default() };
    let problems = sight.look.view.problems.iter().filter(|problem| problem.project == summary.name);
    let mut asks: Vec<Ask> =
        problems.map(|problem| Ask { minor: problem.severity == Severity::Warning, ..ask(&problem.text) }).collect();
    let unlisted = |fault| Ask { minor: true, ..ask(&format!("the Done column may be out of date: {fault}")) };
    asks.extend(sight.done.fault(loaded).map(unlisted));

    let facts = Facts::parse(loaded.status.description());
    let key = sight.status(at).map(|status| status.key.to_string());
    let on_status = |why: &str, answers| Ask { card: key.clone(), stop: stop(&loaded.status), answers, ..ask(why) };
    // An answer counts only after the sweep has announced the change.
    if summary.spec_drift && facts.announced.is_some() {
        let answers =
            vec![answer("Continue", TagKind::SpecContinue), answer("Hold for a new plan", TagKind::SpecRedecompose)];
        asks.insert(0, on_status("the spec has changed. Do the open cards still stand?", answers));
    }
    if let Some(pause) = facts.pause.filter(|pause| summary.paused && !pause.why.is_empty()) {
        asks.insert(0, on_status(&format!("paused: {}", pause.why), vec![answer("Resume", TagKind::SystemResume)]));
    }
    asks
}

pub fn of_card(entry: &Entry) -> Option<Ask> {
    let reason = &entry.standing?.reason;
    let ask = || Ask {
        project: Some(entry.project),
        card: Some(entry.key.to_string()),
        stop: stop(entry.card),
        title: entry.card.title().to_owned(),
        why: reason.to_string(),
        advice: reason.advice(),
        ..Ask::default()
    };
    match reason {
        Reason::Parked(parked) if entry.card.column == Stage::NeedsHuman => Some(with_answers(ask(), parked.as_ref())),
        Reason::Running { stalled: true, .. } => Some(Ask { answers: vec![answer("Hold", TagKind::Hold)], ..ask() }),
        Reason::Silent(_) | Reason::TickedOff | Reason::PullRequest | Reason::Unconfigured(_) => Some(ask()),
        _ => None,
    }
}

fn with_answers(ask: Ask, parked: Option<&Parked>) -> Ask {
    let cause = parked.map_or(Cause::Dragged, |parked| parked.cause);
    let go_on = match cause {
        Cause::Question => return Ask { question: true, ..ask },
        Cause::Approval => "Let it land",
        Cause::Untrusted => "Approve this text",
        Cause::Cost | Cause::Retries | Cause::Lost => "Try again",
        _ => "Resume",
    };
    let read_first = matches!(cause, Cause::Untrusted | Cause::Security | Cause::RevertFailed);
    Ask { read_first, answers: vec![answer(go_on, TagKind::Resume), answer("Cancel card", TagKind::Cancel)], ..ask }
}
