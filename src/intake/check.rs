//! The checks that a plan file and a live board share. All faults are found in one go.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::clashes;
use super::domains::{self, Owners};
use super::fields::label;
use super::findings::{Findings, choices};
use super::plan::{self, Planned};
use super::shell::Shell;
use crate::config::Config;
use crate::planner::graph::Graph;
use crate::protocol::sections::Section;
use crate::protocol::{Kind, paths, text};
use crate::steer::MAX_TITLE;

const MANY_FILES: usize = 5;
const MAX_NAME: usize = 80;
/// In bytes. With its headings and codes, a description must fit every board.
const MAX_TEXT: usize = 50_000;
/// Suggestions cost a pass over all ids, so only the first few unknown ones get them.
const SUGGESTIONS: usize = 10;

/// Whether `name` can stand in a `[PLAN:name/id]` tag.
pub(super) fn is_name(name: &str) -> bool {
    (1..=MAX_NAME).contains(&name.len()) && name.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c))
}

/// What a card needs before it can be made. One that is on a board is past these.
pub(super) fn form(cards: &[Planned], findings: &mut Findings) {
    for (at, card) in cards.iter().enumerate() {
        let mut fault = |words: String| findings.fault(&label(&card.id, at), words);
        if card.id.is_empty() {
            fault("it has no id".to_owned());
        } else if !is_name(&card.id) {
            fault(format!("an id is up to {MAX_NAME} letters, digits and `-_.:`"));
        }
        match text::printable(&card.title).trim().chars().count() {
            0 => fault("it has no title (in a handoff, `subject`)".to_owned()),
            1..=MAX_TITLE => {}
            _ => fault(format!("the title is over the limit of {MAX_TITLE} characters. Move details to the summary.")),
        }
        let prose = [&card.summary, &card.input_state, &card.output_state, &card.verify, &card.complexity];
        let lists = [&card.acceptance, &card.files, &card.research, &card.covers].into_iter().flatten();
        if prose.into_iter().chain(lists).map(|words| words.len() + 8).sum::<usize>() > MAX_TEXT {
            fault(format!("its text is over the limit of {MAX_TEXT} bytes. Split the card."));
        }
        for path in
            card.files.iter().filter(|path| path.is_empty() || path.contains(|c: char| c == '`' || c.is_control()))
        {
            fault(format!("{path:?} is no path"));
        }
    }
}

/// The checks of each card, and of the order that `graph` gives them. Returns whether there is a cycle.
pub(super) fn cards(config: &Config, cards: &[Planned], graph: &Graph, found: &mut Findings) -> bool {
    let cycles = graph.cycles();
    for cycle in &cycles {
        found.fault("", format!("dependency cycle among {}. Remove one of those dependencies.", names(cards, cycle)));
    }
    let (mut shell, owners) = (Shell::default(), LazyCell::new(|| Owners::new(&config.domains)));
    for (at, card) in cards.iter().enumerate() {
        let label = label(&card.id, at);
        content(&label, card, &mut shell, found);
        team(config, &label, card, found);
        if !card.domain.is_empty() && card.kind() == Kind::Code {
            trespass(&owners, &label, card, found);
        }
    }
    sections(cards, found);
    if cycles.is_empty() {
        order(config, cards, graph, found);
    }
    !cycles.is_empty()
}

fn names(cards: &[Planned], places: &[usize]) -> String {
    text::list(places.iter().map(|&at| super::fields::label(&cards[at].id, at)), 12)
}

/// `is_outside` says whether a dependency that is none of `cards` exists elsewhere.
pub(super) fn ids(cards: &[Planned], is_outside: impl Fn(&str) -> bool, findings: &mut Findings) {
    let (index, mut doubled, mut unknown) = (plan::index(cards), FxHashSet::default(), 0);
    for (at, card) in cards.iter().enumerate() {
        if !card.id.is_empty() && index[card.id.as_str()] != at && doubled.insert(&card.id) {
            findings.fault(&card.id, "duplicate id: more than one card has it. Give each its own.");
        }
        for id in card.depends_on.iter().filter(|id| !index.contains_key(id.as_str()) && !is_outside(id)) {
            unknown += 1;
            let others =
                cards.iter().map(|other| other.id.as_str()).filter(|other| *other != card.id && is_name(other));
            let meant = (unknown <= SUGGESTIONS && is_name(id)).then(|| text::closest(id, others)).flatten();
            let next = meant.map_or("Correct it, or add that card.".to_owned(), |id| format!("Did you mean `{id}`?"));
            findings.fault(&label(&card.id, at), format!("unknown dependency `{id}`. {next}"));
        }
    }
}

fn content(label: &str, card: &Planned, shell: &mut Shell, findings: &mut Findings) {
    if card.acceptance.is_empty() && card.kind() != Kind::Checkpoint {
        findings.fault(label, "no acceptance criteria. Say how a reviewer can tell that it is done.");
    }
    if let Some(cause) = Some(&card.verify).filter(|command| !command.is_empty()).and_then(|it| shell.fault(it)) {
        findings.fault(label, format!("the verification command doesn't parse: {cause}"));
    }
    // Each choice in a glob's braces is a path of its own.
    let escapes = |path: &&String| paths::escapes(path) || path.split(['{', ',', '}', '/']).any(|part| part == "..");
    for path in card.files.iter().filter(escapes) {
        findings.fault(label, format!("`{path}` is outside the repository. Give paths from its root."));
    }
    if card.files.len() > MANY_FILES && card.kind() == Kind::Code {
        let count = card.files.len();
        findings.warn(label, format!("it predicts {count} files, more than {MANY_FILES}. Smaller cards fail less."));
    }
}

fn team(config: &Config, label: &str, card: &Planned, findings: &mut Findings) {
    fn known<'a>(what: &str, name: &str, all: impl Iterator<Item = &'a String> + Clone) -> Option<String> {
        let is_known = name.is_empty() || all.clone().any(|known| known.eq_ignore_ascii_case(name));
        (!is_known).then(|| format!("there is no {what} `{name}`. {}", choices(name, all.map(String::as_str))))
    }
    let faults = [
        known("domain", &card.domain, config.domains.keys()),
        known("repository", &card.repo, config.repos.keys()),
        // With no agents here, outside workers may know the name.
        known("agent", &card.agent, config.agents.keys()).filter(|_| !config.agents.is_empty()),
    ];
    faults.into_iter().flatten().for_each(|fault| findings.fault(label, fault));
}

fn trespass(owners: &Owners, label: &str, card: &Planned, findings: &mut Findings) {
    for path in &card.files {
        if let Some(owner) = owners.of(path).filter(|&owner| owner != card.domain) {
            let cause = format!("it is a {} card, and `{path}` belongs to {owner}", card.domain);
            findings.warn(label, format!("{cause}. Move that work to a card of its own."));
        }
    }
}

fn sections(cards: &[Planned], findings: &mut Findings) {
    for section in [Section::Summary, Section::VerificationCommand, Section::PredictedFiles] {
        let lacks = |card: &Planned| match section {
            Section::Summary => card.summary.trim().is_empty() && card.kind() != Kind::Checkpoint,
            Section::VerificationCommand => card.verify.is_empty() && card.kind() == Kind::Code,
            _ => card.files.is_empty() && card.kind() == Kind::Code,
        };
        let lacking: Vec<usize> = (0..cards.len()).filter(|&at| lacks(&cards[at])).collect();
        if !lacking.is_empty() {
            findings.warn("", format!("no {section} section on {}", names(cards, &lacking)));
        }
    }
}

fn order(config: &Config, cards: &[Planned], graph: &Graph, findings: &mut Findings) {
    let (clashes, complete) = clashes::find(cards, graph);
    for clashes::Clash { cards: places, patterns: [a, b] } in clashes {
        let path = if a == b { format!("`{a}`") } else { format!("`{a}` and `{b}`, which overlap") };
        let cause = format!("{} may run together and write {path}", names(cards, &places));
        findings.warn("", format!("{cause}. The sweep runs them in turn; a dependency would fix the order."));
    }
    if !complete {
        findings.warn("", "too many patterns overlap to compare them all. Predict narrower paths.");
    }
    for (at, upstream) in domains::unanchored(config, cards, graph) {
        let cause = format!("{} builds on {upstream}, but it waits for no {upstream} card", cards[at].domain);
        findings.warn(&cards[at].id, format!("{cause}. Add those that it needs to its dependencies."));
    }
}
