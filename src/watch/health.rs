//! The watchdog: are sweeps still coming, and can the work go on?

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use crate::alerts::{Alert, Kind, drift_key};
use crate::board::Board;
use crate::config::{Config, Span, same_project};
use crate::error::Error;
use crate::model::Loaded;
use crate::planner::Severity;
use crate::protocol::{Money, Stage, TagKind, Time, time};
use crate::sweep::{self, Look};

pub const MAX_AGE: Span = Span::minutes(30);
const OUTAGE: &str = "outage";

#[derive(Debug, Serialize)]
pub struct Health {
    pub healthy: bool,
    pub time: Time,
    pub problems: Vec<Alert>,
    pub projects: Vec<Vitals>,
    /// The same projects, with their Status cards alone.
    #[serde(skip)]
    pub(super) seen: Vec<Loaded>,
}

#[derive(Debug, Serialize)]
pub struct Vitals {
    pub name: String,
    pub last_sweep: Option<Time>,
    pub paused: bool,
    pub stuck: bool,
    /// The open cards in each column.
    pub open: BTreeMap<Stage, usize>,
    pub completed: usize,
    pub retries: u32,
    pub cost: Money,
    pub spent_today: Money,
}

impl Health {
    pub fn unreachable(error: &Error) -> Self {
        let time = chrono::Utc::now();
        let text = format!("the board can't be read: {}", error.with_hint());
        // Its wording changes while an outage lasts.
        let problem = Alert::new(Kind::Unreachable, time, None, &text).keyed(OUTAGE);
        Self { healthy: false, time, problems: vec![problem], projects: Vec::new(), seen: Vec::new() }
    }

    /// Of the project called `wanted`, or of all. It reads the open cards once, and writes nothing.
    pub async fn check(config: &Config, board: &dyn Board, wanted: Option<&str>, max_age: Span) -> Self {
        let look = match sweep::look(config, board).await {
            Ok(look) => look,
            Err(error) => return Self::unreachable(&error),
        };
        let is_picked = |at: &usize| wanted.is_none_or(|wanted| same_project(wanted, &look.view.projects[*at].name));
        let picked: Vec<usize> = (0..look.view.projects.len()).filter(is_picked).collect();
        if picked.is_empty() {
            let missing =
                wanted.map_or("it has no project to sweep".into(), |name| format!("it has no project {name}"));
            return Self::unreachable(&Error::failed(missing).hint("Run `sweepboard doctor`."));
        }
        let problems: Vec<Alert> = picked.iter().flat_map(|&at| problems(&look, at, max_age)).collect();
        let projects = picked.iter().map(|&at| vitals(&look, at)).collect();
        let status = |Loaded { project, status, .. }: &Loaded| Loaded {
            project: project.clone(),
            status: status.clone(),
            ..Loaded::default()
        };
        let seen = picked.iter().map(|&at| status(&look.snapshot.projects[at])).collect();
        Self { healthy: problems.is_empty(), time: look.time, problems, projects, seen }
    }

    /// In Prometheus's text format.
    pub fn prometheus(&self) -> String {
        type Reading = fn(&Vitals) -> Option<f64>;
        let gauges: [(&str, &str, Reading); 7] = [
            ("last_sweep_timestamp_seconds", "When the last sweep was.", |p| Some(p.last_sweep?.timestamp() as f64)),
            ("stuck", "Whether there is a cycle or unanswered drift.", |p| Some(p.stuck.into())),
            ("paused", "Whether the project is paused.", |p| Some(p.paused.into())),
            ("completed_cards", "Cards completed.", |p| Some(p.completed as f64)),
            ("retries", "Retries of all cards.", |p| Some(p.retries.into())),
            ("cost_dollars", "What all cards have cost.", |p| Some(p.cost.dollars())),
            ("spent_today_dollars", "Spent since midnight UTC.", |p| Some(p.spent_today.dollars())),
        ];
        let head =
            |name: &str, help: &str| format!("# HELP sweepboard_{name} {help}\n# TYPE sweepboard_{name} gauge\n");
        let label = |vitals: &Vitals| vitals.name.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let mut text = head("healthy", "Whether sweeps are coming and nothing is stuck.");
        let _ = writeln!(text, "sweepboard_healthy {}", u8::from(self.healthy));
        for (name, help, read) in gauges {
            text += &head(name, help);
            for (vitals, value) in self.projects.iter().filter_map(|vitals| Some((vitals, read(vitals)?))) {
                let _ = writeln!(text, "sweepboard_{name}{{project=\"{}\"}} {value}", label(vitals));
            }
        }
        text += &head("open_cards", "Cards in each column but Done.");
        for vitals in &self.projects {
            for (column, cards) in &vitals.open {
                let (project, column) = (label(vitals), column.key());
                let _ = writeln!(text, "sweepboard_open_cards{{project=\"{project}\",column=\"{column}\"}} {cards}");
            }
        }
        text
    }
}

/// The key of the alert that no sweep has come after this one.
pub(super) fn stale_key(last_sweep: Option<Time>) -> String {
    format!("stale {}", last_sweep.map(time::print).unwrap_or_default())
}

fn stuck<'a>(look: &'a Look, name: &'a str) -> impl Iterator<Item = &'a str> {
    let problems = look.view.problems.iter();
    problems.filter(move |each| each.project == name && each.severity == Severity::Stuck).map(|each| each.text.as_str())
}

fn problems(look: &Look, at: usize, max_age: Span) -> Vec<Alert> {
    let (summary, loaded) = (&look.view.projects[at], &look.snapshot.projects[at]);
    let alert = |kind, text: &str| Alert::new(kind, look.time, Some(&summary.name), text);
    if let Some(fault) = &loaded.project.fault {
        return vec![alert(Kind::Unreachable, &format!("the project can't be read: {fault}")).keyed(OUTAGE)];
    }
    let stale = match summary.last_sweep {
        None => Some("no sweep has run yet. Run `sweepboard doctor`.".to_owned()),
        Some(last) => (look.time - last > max_age.delta())
            .then(|| format!("no sweep has run since {}. Run `sweepboard doctor`.", time::print(last))),
    };
    let stale = stale.map(|text| alert(Kind::Stale, &text).keyed(stale_key(summary.last_sweep)));
    let stuck = stuck(look, &summary.name).map(|text| {
        let is_drift = summary.spec_drift && text.contains(TagKind::SpecContinue.word());
        alert(Kind::Stuck, text).keyed(if is_drift { drift_key(loaded) } else { text.to_owned() })
    });
    stale.into_iter().chain(stuck).collect()
}

fn vitals(look: &Look, at: usize) -> Vitals {
    let (summary, cards) = (&look.view.projects[at], &look.snapshot.projects[at].cards);
    let count = |column| (column, cards.iter().filter(|card| card.column == column && card.code().is_some()).count());
    Vitals {
        name: summary.name.clone(),
        last_sweep: summary.last_sweep,
        paused: summary.paused,
        stuck: stuck(look, &summary.name).next().is_some(),
        open: Stage::COLUMNS.into_iter().filter(|&column| column != Stage::Done).map(count).collect(),
        completed: summary.completed,
        retries: summary.retries,
        cost: summary.cost,
        spent_today: summary.spent_today,
    }
}
