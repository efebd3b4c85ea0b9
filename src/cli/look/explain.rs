//! `sweepboard explain`

use serde::Serialize;

use super::Seen;
use crate::cli::{Context, Exit};
use crate::model::{Card, Place};
use crate::planner::{Need, Reason, Unmet};
use crate::protocol::{Code, Stage, text};
use crate::steer;
use crate::sweep::{Look, Outlook};

const NEEDS_SHOWN: usize = 20;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The card, such as APP-001, or STATUS
    code: String,
}

#[derive(Serialize)]
struct Explanation<'a> {
    /// Its reason is for after `next`.
    #[serde(flatten)]
    card: Outlook<'a>,
    /// What the next sweep will do to it.
    next: Vec<&'a str>,
    /// Each unmet dependency, with its own reason.
    waits_on: Vec<String>,
    advice: String,
}

pub async fn run(args: &Args, context: &Context, Seen { board, look, picked, .. }: &Seen) -> Exit {
    if args.code.trim().eq_ignore_ascii_case("STATUS") {
        let projects: Vec<_> = picked.iter().map(|&at| &look.view.projects[at]).collect();
        let words = projects.iter().map(|project| format!("{}\n{}", project.name, project.dashboard));
        context.show(&projects, || text::printable(&words.collect::<Vec<_>>().join("\n\n")).into_owned());
        return Ok(0);
    }
    let elsewhere;
    let (place, card) = match args.code.parse().ok().and_then(|code| listed(look, picked, code)) {
        Some(place) => (Some(place), look.snapshot.card(place)),
        // It is in a Done column that was not listed, or this says why it can't be found.
        None => {
            elsewhere = steer::find(&**board, context.project.as_deref(), &args.code).await?;
            (None, &elsewhere.card)
        }
    };
    let explanation = explain(look, place, card);
    context.show(&explanation, || words(&explanation, card));
    Ok(0)
}

/// The card with this code, if just one project has it. Of twins, the first is told that it has one.
fn listed(look: &Look, picked: &[usize], code: Code) -> Option<Place> {
    let holders = look.snapshot.cards().filter(|(_, card)| card.code() == Some(code));
    let mut places = holders.map(|(place, _)| place).filter(|place| picked.contains(&place.project));
    places.next().filter(|first| places.all(|other| other.project == first.project))
}

fn explain<'a>(look: &'a Look, place: Option<Place>, card: &'a Card) -> Explanation<'a> {
    let standing = place.and_then(|place| look.view.standing(place));
    let (project, label) = (place.map(|place| &look.view.projects[place.project].name), card.label());
    let next = look.next.iter().filter(|action| Some(&action.project) == project && action.card == label);
    let needs = standing.iter().filter(|_| card.column == Stage::Backlog).flat_map(|standing| &standing.needs);
    Explanation {
        card: Outlook::of(card, standing, None),
        next: next.map(|action| action.text.as_str()).collect(),
        waits_on: needs.map(|need| with_reason(look, need)).collect(),
        advice: standing.map_or(&Reason::Done, |standing| &standing.reason).advice(),
    }
}

fn with_reason(look: &Look, need: &Need) -> String {
    let Unmet::Open(place) = need.state else { return need.to_string() };
    look.view.standing(place).map_or(need.to_string(), |other| format!("{need}: {}", other.reason))
}

fn words(explanation: &Explanation, card: &Card) -> String {
    let Explanation { card: Outlook { column, retry, cost, why, .. }, next, waits_on, advice } = explanation;
    let mut lines = vec![format!("Column:  {column} (retries: {retry}, cost: {cost})")];
    if next.is_empty() {
        lines.push(format!("Why:     {why}"));
    } else {
        lines.push(format!("Next:    the next sweep acts on it: {}", next.join("; ")));
        lines.push(format!("Then:    {why}"));
    }
    lines.extend(waits_on.iter().take(NEEDS_SHOWN).map(|need| format!("           {need}")));
    if waits_on.len() > NEEDS_SHOWN {
        lines.push(format!("           and {} more", waits_on.len() - NEEDS_SHOWN));
    }
    lines.push(format!("To do:   {advice}"));
    format!("{0}{1}{0:#}\n{2}", Context::BOLD, text::printable(card.title()), text::printable(&lines.join("\n")))
}
