//! `sweepboard status`

use serde::Serialize;

use super::Seen;
use crate::cli::{Context, Exit};
use crate::model::{Action, Colour, Place};
use crate::planner::{Problem, Reason, Severity, Summary};
use crate::protocol::{Stage, Time, text, time};
use crate::sweep::{Coming, Look, Outlook, Why};

/// How many cards of a waiting column are shown without `--all`.
const SHOWN: usize = 10;
const TITLE_BYTES: usize = 44;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// List every open card, not only the first few of each column
    #[arg(long)]
    all: bool,
}

#[derive(Serialize)]
struct Project<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    cards: Vec<Outlook<'a>>,
}

#[derive(Serialize)]
struct Status<'a> {
    projects: Vec<Project<'a>>,
    /// What the next sweep will do.
    next: Vec<&'a Action>,
    problems: Vec<&'a Problem>,
    warnings: &'a [String],
}

pub fn run(args: &Args, context: &Context, Seen { look, picked, .. }: &Seen) -> Exit {
    let is_picked = |name: &str| picked.iter().any(|&at| look.view.projects[at].name == name);
    let coming = Coming::new(&look.next);
    let status = Status {
        projects: picked.iter().map(|&at| project(look, &coming, at)).collect(),
        next: look.next.iter().filter(|action| is_picked(&action.project)).collect(),
        problems: look.view.problems.iter().filter(|problem| is_picked(&problem.project)).collect(),
        warnings: &look.warnings,
    };
    context.show(&status, || words(&status, look.time, if args.all { usize::MAX } else { SHOWN }));
    look.warnings.iter().for_each(|warning| context.warn(warning));
    for problem in &status.problems {
        let say = if problem.severity == Severity::Warning { Context::warn } else { Context::complain };
        say(context, &format!("{}: {}", problem.project, problem.text));
    }
    Ok(picked.iter().any(|&at| look.snapshot.projects[at].project.fault.is_some()).into())
}

fn project<'a>(look: &'a Look, coming: &Coming<'a>, project: usize) -> Project<'a> {
    let (summary, listed) = (&look.view.projects[project], &look.snapshot.projects[project].cards);
    let open = listed.iter().enumerate().filter(|(_, card)| card.column != Stage::Done || card.fault.is_some());
    let outlooks = open.map(|(at, card)| {
        Outlook::of(card, look.view.standing(Place { project, card: Some(at) }), coming.to(&summary.name, card))
    });
    let mut cards: Vec<Outlook> = outlooks.collect();
    cards.sort_by_cached_key(|card| (card.column, matches!(card.why, Why::Stands(Reason::Waiting(_))), card.code));
    Project { summary, cards }
}

fn words(status: &Status, now: Time, most: usize) -> String {
    let project = |project: &Project| format!("{}\n{}", headline(project.summary, now), columns(project, most));
    let mut parts: Vec<String> = status.projects.iter().map(project).collect();
    if !status.next.is_empty() {
        let changes = text::count(status.next.len(), "change");
        parts.push(format!("The next sweep has {changes} to make: see `sweepboard sweep --dry-run`."));
    }
    parts.join("\n")
}

fn headline(summary: &Summary, now: Time) -> String {
    let Summary { completed, total, cost, retries, .. } = summary;
    let (bold, name) = (Context::BOLD, text::printable(&summary.name));
    let (style, colour) = match summary.colour {
        Colour::Green => (Context::GOOD, "green"),
        Colour::Yellow => (Context::WARN, "yellow"),
        Colour::Red => (Context::BAD, "red"),
    };
    let swept = summary.last_sweep.map_or("never swept".into(), |last| format!("swept {} ago", time::span(now - last)));
    let paused = if summary.paused { ", PAUSED" } else { "" };
    format!(
        "{bold}{name}{bold:#}  {style}{colour}{style:#}  \
         {completed}/{total} done, {cost} spent, retries: {retries}, {swept}{paused}"
    )
}

fn columns(project: &Project, most: usize) -> String {
    if project.summary.total == 0 && project.cards.is_empty() {
        return "\nThere are no cards yet. Add one with `sweepboard add \"TITLE\"`.\n".to_owned();
    }
    let columns = || {
        let columns = project.cards.chunk_by(|a, b| a.column == b.column);
        columns
            .map(|cards| cards.split_at(if cards[0].column.is_active() { cards.len() } else { cards.len().min(most) }))
    };
    let widest = |cell: fn(&Outlook) -> String| {
        columns().flat_map(|(shown, _)| shown).map(|card| cell(card).chars().count()).max().unwrap_or(0)
    };
    let (labels, titles, bold, dim) = (widest(label), widest(title), Context::BOLD, Context::DIM);
    let mut words = String::new();
    for (shown, rest) in columns() {
        let column = shown[0].column;
        let style = if column == Stage::NeedsHuman { Context::WARN } else { dim };
        words += &format!("\n{bold}{column}{bold:#} ({})\n", shown.len() + rest.len());
        for card in shown {
            let retry = if card.retry > 0 { format!(", retry {}", card.retry) } else { String::new() };
            let why = text::printable(&format!("{}{retry}", card.why)).into_owned();
            words += &format!("  {:labels$}  {:titles$}  {style}{why}{style:#}\n", label(card), title(card));
        }
        if !rest.is_empty() {
            words += &format!("  {dim}and {} more (--all){dim:#}\n", rest.len());
        }
    }
    words
}

fn label(card: &Outlook) -> String {
    card.code.map_or("(no code)".to_owned(), |code| code.to_string())
}

fn title(card: &Outlook) -> String {
    text::shorten(&text::printable(card.title).replace(['\n', '\t'], " "), TITLE_BYTES).into_owned()
}
