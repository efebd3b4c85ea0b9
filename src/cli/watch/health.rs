//! `sweepboard health`

use crate::board;
use crate::cli::{Context, Exit};
use crate::config::Span;
use crate::protocol::{text, time};
use crate::sweep::AUTHOR;
use crate::watch::health::{Health, MAX_AGE, Vitals};
use crate::watch::{Warned, warn};

/// Exit 3 and alert if the sweeps have stopped, or the board is stuck or can't be read
///
/// Each problem is alerted once, however often and wherever this runs.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// How old the last sweep may be
    #[arg(long, value_name = "TIME", default_value_t = MAX_AGE)]
    max_age: Span,
    /// Print Prometheus's text format
    #[arg(long, conflicts_with_all = ["json", "quiet"])]
    prometheus: bool,
    /// Print only what is new, so that cron mails each problem once
    #[arg(long, short)]
    quiet: bool,
    /// Only look, and tell nobody
    #[arg(long, conflicts_with = "quiet")]
    no_alert: bool,
}

impl Args {
    pub async fn run(self, context: &Context) -> Exit {
        let config = context.config()?;
        let board = board::open(&config, AUTHOR);
        let health = match &board {
            Ok(board) => Health::check(&config, &**board, context.project.as_deref(), self.max_age).await,
            Err(error) => Health::unreachable(error),
        };
        let warned = match self.no_alert {
            true => Ok(Warned::default()),
            false => warn(&health, &config, board.as_deref().ok(), self.quiet).await,
        };
        let warned = warned.unwrap_or_else(|error| Warned { is_news: true, failures: vec![error] });
        if self.prometheus {
            context.say(health.prometheus());
        } else if !self.quiet || warned.is_news {
            context.show(&health, || words(&health));
        }
        // Under --quiet, a channel that stays broken must not be mailed about each time either.
        for failure in warned.failures.iter().filter(|_| !self.quiet || warned.is_news) {
            context.warn(&failure.with_hint());
        }
        Ok(if health.healthy { 0 } else { 3 })
    }
}

fn words(health: &Health) -> String {
    let well = |vitals: &Vitals| {
        let age = time::span(health.time - vitals.last_sweep.unwrap_or(health.time));
        let paused = if vitals.paused { ", and is paused" } else { "" };
        format!("{0}Healthy:{0:#} {1} was swept {age} ago{paused}.\n", Context::GOOD, text::printable(&vitals.name))
    };
    match health.problems.as_slice() {
        [] => health.projects.iter().map(well).collect(),
        problems => {
            problems.iter().map(|each| format!("{0}Unhealthy:{0:#} {1}\n", Context::BAD, each.line())).collect()
        }
    }
}
