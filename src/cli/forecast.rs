//! `sweepboard forecast`

use chrono::TimeDelta;
use rustc_hash::FxHashSet;

use super::look::Seen;
use super::{Context, Exit};
use crate::board::Board;
use crate::config::{Config, Span};
use crate::error::{Error, Result};
use crate::forecast::{self, Basis, ENOUGH_RUNS, Estimate, Forecast, Habits, Question, Spread, Start};
use crate::model::Snapshot;
use crate::protocol::{Money, Stage, text, time};
use crate::sweep::Look;
use crate::watch::history::{self, PastRun};

/// Outside workers don't sweep, so they wait for the usual schedule.
const SCHEDULE: Span = Span::minutes(15);
const OBSTACLES_SHOWN: usize = 10;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Forecast for this many slots, and compare with the configured ones
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..=1024))]
    slots: Option<u16>,
    /// The time between sweeps; 0s is a sweep after each verdict [default: 0s, or 15m if the config has no agent]
    #[arg(long, value_name = "TIME")]
    every: Option<Span>,
    /// How many futures to simulate [default: 200, and fewer on a big board]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=10_000))]
    samples: Option<u16>,
    /// The same seed gives the same simulations
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

pub async fn run(args: Args, context: &Context) -> Exit {
    let Seen { config, board, look: Look { time, mut snapshot, .. }, picked: projects } = Seen::now(context).await?;
    let runs = read_past(&*board, &mut snapshot, &projects).await?;
    let question = Question {
        projects,
        slots: args.slots.map(usize::from),
        every: args.every.unwrap_or(if config.agents.is_empty() { SCHEDULE } else { Span::default() }),
        samples: args.samples.map(usize::from),
        seed: args.seed,
    };
    let (start, habits) = (Start::new(snapshot, &config, time), Habits::learn(&runs, &config.limits));
    let forecast = forecast::forecast(&start, &config, &habits, &question)?;
    context.show(&forecast, || text::printable(&words(&forecast, &config)).into_owned());
    Ok(0)
}

/// Adds every Done card to `snapshot`, and gives the past runs of the `picked` projects.
async fn read_past(board: &dyn Board, snapshot: &mut Snapshot, picked: &[usize]) -> Result<Vec<PastRun>> {
    let mut runs = Vec::new();
    for (at, loaded) in snapshot.projects.iter_mut().enumerate() {
        if let Some(fault) = &loaded.project.fault {
            return Err(Error::failed(format!("cannot list {}: {fault}", loaded.project.name))
                .hint("Projects share the slots, so a forecast needs all of them."));
        }
        let is_picked = picked.contains(&at);
        let depth = if is_picked { history::usual_depth(board) } else { 0 };
        let known: FxHashSet<String> = loaded.cards.iter().map(|card| card.id.clone()).collect();
        for past in history::read(board, loaded, depth).await? {
            runs.extend(past.runs.filter(|_| is_picked).unwrap_or_default());
            if past.card.column == Stage::Done && !known.contains(&past.card.id) {
                loaded.cards.push(past.card);
            }
        }
        loaded.done_listed = true;
    }
    Ok(runs)
}

fn words(forecast: &Forecast, config: &Config) -> String {
    if forecast.cards == 0 {
        let none = if forecast.needs_person.is_empty() { "There are no open cards." } else { "No card can finish." };
        return [vec![none.to_owned()], obstacles(forecast)].concat().join("\n");
    }
    let mut lines =
        vec![format!("{} can finish. Spent so far: {}.", text::count(forecast.cards, "card"), rounded(forecast.spent))];
    lines.push(format!("\n{:<12}{:<32}90th percentile", "", "Median"));
    lines.extend(forecast.configured.iter().chain([&forecast.estimate]).flat_map(rows));
    lines.extend(forecast.configured.as_ref().map(|configured| change(configured, &forecast.estimate)));
    lines.push(format!(
        "\nCritical path ({}, {} of work): {}",
        text::count(forecast.critical_path.len(), "card"),
        span(forecast.critical_path_hours),
        text::list(&forecast.critical_path, 12).replace(", ", " -> ")
    ));
    let Estimate { budget_wait_hours: wait, stops, .. } = forecast.estimate;
    if wait.median > 0.0 {
        let cap = config.limits.daily_cost.plain();
        lines.push(format!("Work waits for {} of that time, since limits.daily_cost is {cap}.", span(wait.median)));
    }
    if stops.p90 > 0 {
        let Spread { median, p90 } = stops;
        lines.push(format!(
            "Stops for a person on the way: {median}, or {p90} with bad luck. Add the time to answer them."
        ));
    }
    lines.extend(obstacles(forecast));
    lines.push(format!("\n{:<12}{:<10}{:<9}From", "Stage", "A run", "Fails"));
    lines.extend(forecast.stages.iter().map(basis));
    let (samples, seed) = (text::count(forecast.samples, "simulation"), forecast.seed);
    lines.push(format!("\n{samples} with seed {seed}, in which {}.", forecast.assumed.join("; ")));
    lines.join("\n")
}

fn span(hours: f64) -> String {
    match hours {
        ..48.0 => time::span(TimeDelta::seconds((hours * 3600.0).round() as i64)),
        _ => format!("{:.1}d", hours / 24.0),
    }
}

fn rounded(cost: Money) -> Money {
    Money::cents((cost.dollars() * 100.0).round() as u64)
}

fn rows(estimate: &Estimate) -> [String; 2] {
    let row = |name: &str, cells: Spread<String>| format!("{name:<12}{:<32}{}", cells.median, cells.p90);
    let (spans, times) = (estimate.hours.map(span), estimate.finish.map(|time| time.format("%Y-%m-%d %H:%M UTC")));
    let cells = Spread { median: (spans.median, times.median), p90: (spans.p90, times.p90) };
    [
        row(&text::count(estimate.slots, "slot"), cells.map(|(span, time)| format!("{span} ({time})"))),
        row("", estimate.cost.map(|cost| format!("{} more", rounded(cost)))),
    ]
}

fn change(before: &Estimate, after: &Estimate) -> String {
    let (slots, gain) = (after.slots, before.hours.median - after.hours.median);
    match gain / before.hours.median {
        0.01.. => format!("\nWith {slots} slots it ends {} sooner.", span(gain)),
        ..-0.01 => format!("\nWith {slots} slots it ends {} later.", span(-gain)),
        _ => format!("\nWith {slots} slots it ends at about the same time."),
    }
}

fn obstacles(forecast: &Forecast) -> Vec<String> {
    let (own, behind) = (&forecast.needs_person, &forecast.behind_them);
    if own.is_empty() && behind.is_empty() {
        return Vec::new();
    }
    let left_out = text::count(own.len() + behind.len(), "card");
    let mut lines = vec![format!("\nLeft out: {left_out} that can't finish without a person")];
    let (shown, rest) = own.split_at(own.len().min(OBSTACLES_SHOWN));
    for card in shown {
        lines.push(format!("  {}: {}. {}", card.code, card.why.trim_end_matches('.'), card.advice));
    }
    lines.extend((!rest.is_empty()).then(|| format!("  Also: {}", text::list(rest.iter().map(|card| &card.code), 10))));
    lines.extend((!behind.is_empty()).then(|| format!("  Waiting on those: {}", text::list(behind, 10))));
    lines
}

fn basis(basis: &Basis) -> String {
    let from = match basis.runs {
        0 => format!("the defaults, until it has {ENOUGH_RUNS} runs"),
        runs => format!("{runs} past runs"),
    };
    let (takes, fails) = (span(basis.minutes / 60.0), format!("{:.0}%", basis.failure_rate * 100.0));
    format!("{:<12}{takes:<10}{fails:<9}{from}", basis.stage)
}
