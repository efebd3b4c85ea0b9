//! `sweepboard wait`

use crate::cli::{Context, Exit};
use crate::config::Span;
use crate::protocol::{Code, text};
use crate::watch::wait::{self, Goal, Outcome};
use crate::{steer, sweep};

/// What `timeout` exits with.
const TIMED_OUT: u8 = 124;

/// Block until a card or project is done, or needs a person
///
/// It exits 0 when done, 3 when a person is needed, 1 when the card was cancelled and 124 when time ran out. It only
/// watches: the schedule or `run` must do the sweeping.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The card, such as APP-001 [default: every card]
    code: Option<Code>,
    /// Exit 124 after this long; 0s looks once [default: never]
    #[arg(long, value_name = "TIME")]
    timeout: Option<Span>,
}

impl Args {
    pub async fn run(self, context: &Context) -> Exit {
        let (config, board) = context.open(sweep::AUTHOR)?;
        let projects = steer::projects(&*board, context.project.as_deref()).await?;
        let goal = Goal { projects: projects.into_iter().map(|project| project.id).collect(), card: self.code };
        let ending = wait::wait(&config, &*board, &goal, self.timeout.map(Span::duration)).await?;
        context.show(&ending, || text::printable(&ending.text));
        Ok(match ending.outcome {
            Outcome::Done => 0,
            Outcome::Cancelled => 1,
            Outcome::NeedsHuman => 3,
            Outcome::TimedOut => TIMED_OUT,
        })
    }
}
