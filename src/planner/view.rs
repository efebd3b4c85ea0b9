//! How the board stands once a sweep has nothing left to change.

use std::collections::BTreeMap;

use serde::Serialize;

use super::dependencies::{Needs, Unmet};
use super::reason::Reason;
use super::table::Table;
use super::{agent_for, budget, dashboard, slots};
use crate::model::{Change, Colour, Place};
use crate::protocol::{Code, Money, Slot, Stage, Time, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warning,
    Error,
    /// A cycle or unanswered drift.
    Stuck,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Problem {
    pub project: String,
    pub severity: Severity,
    /// The place, the cause and the next step.
    pub text: String,
}

/// One card that is not at rest in Done.
#[derive(Debug, Clone)]
pub struct Standing {
    pub place: Place,
    pub reason: Reason,
    /// Its dependencies that are not done.
    pub needs: Needs,
}

/// A card that holds a slot.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Run {
    #[serde(skip)]
    pub place: Place,
    /// The project's id and name.
    pub project: String,
    pub project_name: String,
    /// The card's id.
    pub card: String,
    pub code: Code,
    pub stage: Stage,
    pub slot: Slot,
    pub run: u32,
    pub since: Option<Time>,
    pub started: bool,
    pub last_life: Option<Time>,
    /// `None` leaves the run to an outside worker.
    pub agent: Option<String>,
    /// What it may spend before the card's cap or the day's is passed.
    pub budget: Money,
}

/// One project's totals and dashboard.
#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    pub name: String,
    pub colour: Colour,
    pub completed: usize,
    pub cancelled: usize,
    /// Every card but the cancelled ones.
    pub total: usize,
    pub retries: u32,
    pub cost: Money,
    pub spent_today: Money,
    pub paused: bool,
    pub spec_drift: bool,
    pub last_sweep: Option<Time>,
    pub dashboard: String,
}

#[derive(Debug, Clone, Default)]
pub struct View {
    /// In the order of their places.
    pub cards: Vec<Standing>,
    pub runs: Vec<Run>,
    /// In the order of the snapshot's projects.
    pub projects: Vec<Summary>,
    pub problems: Vec<Problem>,
    /// When each slot's worker last showed life.
    pub life: BTreeMap<Slot, Time>,
    /// The last writes of a sweep: each Status card's description.
    pub dashboards: Vec<Change>,
}

impl View {
    pub fn standing(&self, place: Place) -> Option<&Standing> {
        self.cards.binary_search_by_key(&place, |card| card.place).ok().map(|at| &self.cards[at])
    }

    pub fn is_stuck(&self) -> bool {
        self.problems.iter().any(|problem| problem.severity == Severity::Stuck)
    }
}

pub(super) fn of(table: &mut Table) -> View {
    report_cycles(table);
    (0..table.projects.len()).for_each(|at| report_faults(table, at));
    let life = slots::life(table);
    let (projects, dashboards): (Vec<_>, Vec<_>) =
        (0..table.projects.len()).map(|at| dashboard::of(table, at, &life)).unzip();
    let (runs, cards) = (runs(table), standings(table));
    let problems = std::mem::take(&mut table.problems);
    View { cards, runs, projects, problems, life, dashboards: dashboards.into_iter().flatten().collect() }
}

pub(super) fn of_cards(table: &mut Table) -> View {
    View { cards: standings(table), ..View::default() }
}

fn standings(table: &mut Table) -> Vec<Standing> {
    let needs = table.take_needs();
    let cards = table.tasks.iter_mut().zip(needs);
    cards.filter_map(|(task, needs)| Some(Standing { place: task.place, reason: task.reason.take()?, needs })).collect()
}

fn runs(table: &Table) -> Vec<Run> {
    let left_today = table.config.limits.daily_cost - budget::used(table);
    let run = |task: &super::task::Task| {
        let (header, project, slot) =
            (task.header(), table.project_of(task), task.slot().filter(|_| task.card.fault.is_none())?);
        let left = project.config.max_cost + header.allowed.unwrap_or_default().cost - header.cost;
        Some(Run {
            place: task.place,
            project: project.loaded.project.id.clone(),
            project_name: project.name().to_owned(),
            card: task.card.id.clone(),
            code: task.code()?,
            stage: header.stage,
            slot,
            run: header.run,
            since: header.since,
            started: task.is_started(),
            last_life: task.news().run.life.map(|(_, last)| last),
            agent: agent_for(table.config, header, header.stage, slot).map(str::to_owned),
            budget: left.min(left_today + budget::in_flight(task)),
        })
    };
    let mut runs: Vec<Run> = table.tasks.iter().filter_map(run).collect();
    runs.sort_by_key(|run| run.slot);
    runs
}

fn report_cycles(table: &mut Table) {
    for mut cycle in table.dependencies().graph.cycles() {
        cycle.sort_by_key(|&at| table.tasks[at].code());
        let cards = text::list(cycle.iter().map(|&at| table.tasks[at].card.label()), 25);
        let mut projects: Vec<usize> = cycle.iter().map(|&at| table.tasks[at].place.project).collect();
        projects.sort_unstable();
        projects.dedup();
        for project in projects {
            table.report(
                project,
                Severity::Stuck,
                format!("dependency cycle among {cards}. Remove one of those dependencies."),
            );
        }
        for at in cycle {
            table.tasks[at]
                .reason
                .iter_mut()
                .filter(|reason| matches!(reason, Reason::Waiting(_)))
                .for_each(|reason| *reason = Reason::Cycle(cards.clone()));
        }
    }
}

fn report_faults(table: &mut Table, at: usize) {
    let project = &table.projects[at].loaded.project;
    let mut found: Vec<(Severity, String)> =
        project.notes.iter().map(|note| (Severity::Warning, note.clone())).collect();
    found.extend(
        project
            .fault
            .iter()
            .map(|fault| (Severity::Error, format!("not listed whole, so no slot is assigned: {fault}"))),
    );
    if !project.missing_columns.is_empty() {
        let columns = text::list(&project.missing_columns, 8);
        found.push((
            Severity::Warning,
            format!("there is no column for {columns}. Run `sweepboard init` to add what is missing."),
        ));
    }
    let tasks = table.tasks_of(at).iter().zip(&table.dependencies().needs[table.range_of(at)]);
    let mut unknown = Vec::new();
    for (task, needs) in tasks {
        let severity = if task.card.placeholder { Severity::Warning } else { Severity::Error };
        found.extend(task.card.fault.iter().map(|fault| (severity, format!("{}: {fault}", task.card.label()))));
        let missing = needs.iter().filter(|need| need.state == Unmet::Unknown && task.column == Stage::Backlog);
        unknown.extend(missing.filter_map(|need| Some(format!("{} (needed by {})", need.code?, task.card.label()))));
    }
    if !unknown.is_empty() && table.projects.iter().all(|project| project.is_whole()) {
        found.push((
            Severity::Warning,
            format!("unknown dependency: {}. Correct the code, or add that card.", text::list(unknown, 10)),
        ));
    }
    let doubled = table.dependencies().doubled(at);
    if !doubled.is_empty() {
        found.push((
            Severity::Warning,
            format!("duplicate code: two cards share {}. Give one of them another code.", text::list(doubled, 10)),
        ));
    }
    found.into_iter().for_each(|(severity, text)| table.report(at, severity, text));
}
