//! Checking the open cards of a board as if they were a plan.

use super::difference::{is_cancelled, is_marked};
use super::findings::Findings;
use super::plan::{COVERS, Planned};
use super::{Spec, check, coverage};
use crate::board::Board;
use crate::config::Config;
use crate::error::Result;
use crate::model::{Card, Project, Scope};
use crate::planner::{Severity, Standing, Unmet, links};
use crate::protocol::sections::{self, Section};
use crate::protocol::{Header, Stage, text};
use crate::spread::{CORES, spread};
use crate::sweep::{self, Look};

const CARDS_PER_JOB: usize = 256;

/// The findings for each of `projects`, and how many cards were checked. Nothing is written.
pub async fn check_board(config: &Config, board: &dyn Board, projects: &[Project]) -> Result<(usize, Findings)> {
    let look = sweep::look(config, board).await?;
    let (mut count, mut all) = (0, Findings::default());
    for project in projects {
        let mut findings = Findings::default();
        match look.snapshot.projects.iter().position(|loaded| loaded.project.id == project.id) {
            Some(at) => count += check_project(config, board, &look, at, &mut findings).await?,
            None => findings.fault("", "the project is not set up. Run `sweepboard init`."),
        }
        for finding in findings.faults.iter_mut().chain(&mut findings.warnings).filter(|_| projects.len() > 1) {
            let name = text::inert(&project.name, 60);
            finding.card = Some(finding.card.as_ref().map_or(name.clone(), |card| format!("{name}, {card}")));
        }
        all.faults.append(&mut findings.faults);
        all.warnings.append(&mut findings.warnings);
    }
    Ok((count, all))
}

async fn check_project(
    config: &Config,
    board: &dyn Board,
    look: &Look,
    at: usize,
    found: &mut Findings,
) -> Result<usize> {
    let loaded = &look.snapshot.projects[at];
    let is_open = |standing: &&Standing| {
        let card = look.snapshot.card(standing.place);
        standing.place.project == at && card.fault.is_none() && card.column != Stage::Done
    };
    let open: Vec<&Standing> = look.view.cards.iter().filter(is_open).collect();
    let card = |standing: &Standing| look.snapshot.card(standing.place);
    let read = |some: &&[&Standing]| some.iter().map(|standing| planned(card(standing))).collect::<Vec<_>>();
    let mut cards = Vec::with_capacity(open.len());
    spread(&open.chunks(CARDS_PER_JOB).collect::<Vec<_>>(), *CORES, read, |some| cards.extend(some));
    for (planned, standing) in cards.iter_mut().zip(&open) {
        check_state(planned, card(standing), standing, found);
    }
    check::ids(&cards, |_| false, found);
    let has_cycle = check::cards(config, &cards, &links::graph(&open), found);
    // The sweep knows of unreadable cards, drift, and cycles that pass through other projects.
    let problems =
        look.view.problems.iter().filter(|it| it.project == loaded.project.name && it.severity > Severity::Warning);
    for problem in problems.filter(|problem| !(has_cycle && problem.text.starts_with("dependency cycle"))) {
        found.fault("", &problem.text);
    }
    if let Ok(Some(spec)) = Spec::of_project(&config.project(&loaded.project.name), false).await
        && loaded.project.fault.is_none()
        && !spec.uncovered(cards.iter()).is_empty()
        && !coverage::is_out_of_reach(board, look.view.projects[at].completed, found)
    {
        let listed = if loaded.done_listed { Vec::new() } else { board.list(&loaded.project.id, Scope::Done).await? };
        let counts = |card: &&Card| card.column == Stage::Done && card.code().is_some() && !is_cancelled(card);
        let done: Vec<&Card> = loaded.cards.iter().chain(&listed).filter(counts).collect();
        if let Some(done) = coverage::read_done(board, &loaded.project.id, &done).await {
            coverage::check(&spec, cards.iter().chain(&done), found);
        }
    }
    Ok(cards.len())
}

/// What can be wrong only on a board. `planned` gains the dependencies that are on none.
fn check_state(planned: &mut Planned, card: &Card, standing: &Standing, findings: &mut Findings) {
    if let Some(fault) = card.header_fault() {
        findings.fault(&planned.id, format!("its header can't be read: {fault}"));
    }
    if is_marked(card) {
        findings.warn(&planned.id, "it is marked for revalidation, and gets no slot. Run `sweepboard plan`.");
    }
    for need in &standing.needs {
        match (&need.state, need.code) {
            (Unmet::Unknown, Some(code)) => planned.depends_on.push(code.usual().to_string()),
            (Unmet::Cancelled | Unmet::Doubled, _) => {
                findings.fault(&planned.id, format!("it waits for ever on {need}"))
            }
            _ => {}
        }
    }
}

/// The card as a plan would have it, less its dependencies.
pub(super) fn planned(card: &Card) -> Planned {
    let description = card.description();
    let tag = |name| card.header().and_then(|header| header.tag(name)).unwrap_or_default().to_owned();
    let criteria = sections::text(description, Section::AcceptanceCriteria).unwrap_or_default();
    let says_something = |line: &&str| line.split("[x]").any(|part| part.contains(char::is_alphanumeric));
    let summary = sections::text(description, Section::Summary).unwrap_or_default();
    let covers = summary.lines().filter_map(|line| line.trim_start_matches(['>', ' ']).strip_prefix(COVERS));
    Planned {
        id: card.code().map_or_else(|| card.label(), |code| code.usual().to_string()),
        title: card.name().to_owned(),
        kind: card.header().map(Header::kind),
        acceptance: criteria.lines().filter(says_something).map(str::to_owned).collect(),
        verify: sections::verification_command(description).unwrap_or_default(),
        files: sections::predicted_files(description),
        covers: covers.flat_map(|ids| ids.split(',')).map(|id| id.trim().to_owned()).collect(),
        summary,
        domain: tag("DOMAIN").to_lowercase(),
        agent: tag("AGENT"),
        repo: tag("REPO"),
        ..Planned::default()
    }
}
