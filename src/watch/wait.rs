//! Waiting until a card or a project is done, or needs a person.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::board::Board;
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Card, Loaded, Place};
use crate::planner::{Reason, Standing, Unmet};
use crate::protocol::facts::Facts;
use crate::protocol::{Code, Stage, Time, text};
use crate::steer;
use crate::sweep::{self, Look};

/// Between reads of a hosted board's Status cards. Its other cards are read only after a sweep, or at every tenth read.
const HOSTED_PAUSE: Duration = Duration::from_secs(60);
const READS_PER_LOOK: u32 = 10;
const LOCAL_PAUSE: Duration = Duration::from_millis(250);
/// So many failed reads in a row end the wait.
const MAX_FAILURES: u32 = 10;

pub struct Goal {
    /// By id.
    pub projects: Vec<String>,
    /// With none, every card of those projects.
    pub card: Option<Code>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    Cancelled,
    NeedsHuman,
    TimedOut,
}

#[derive(Debug, Serialize)]
pub struct Ending {
    pub outcome: Outcome,
    pub text: String,
}

/// Looks at least once, however short the timeout.
pub async fn wait(config: &Config, board: &dyn Board, goal: &Goal, timeout: Option<Duration>) -> Result<Ending> {
    let (started, mut failures) = (Instant::now(), 0);
    let mut last = String::new();
    loop {
        let looking = Instant::now();
        let looked = async {
            let look = sweep::look(config, board).await?;
            Ok::<_, Error>((judge(board, &look, goal).await?, look))
        };
        let mut seen = None;
        match looked.await {
            Ok((Ending { outcome: Outcome::TimedOut, text }, look)) => {
                (last, failures) = (text, 0);
                seen = Some(look.view.projects.iter().filter_map(|project| project.last_sweep).max());
            }
            Ok((ending, _)) => return Ok(ending),
            // An outage that comes later may pass.
            Err(error) if last.is_empty() || error.kind == ErrorKind::Usage || failures == MAX_FAILURES => {
                return Err(error);
            }
            Err(_) => failures += 1,
        }
        let left = timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(started.elapsed()));
        if left.is_zero() {
            return Ok(Ending { outcome: Outcome::TimedOut, text: format!("Time ran out. {last}") });
        }
        // Once time is up there is one last look.
        let _ = tokio::time::timeout(left, pause(board, looking.elapsed(), seen)).await;
    }
}

/// Until another look is worth its cost. `seen` is the newest sweep that the last look showed, if that look worked.
async fn pause(board: &dyn Board, look_took: Duration, seen: Option<Option<Time>>) {
    if !board.is_hosted() {
        return tokio::time::sleep(LOCAL_PAUSE.max(look_took * 10)).await;
    }
    for _ in 0..READS_PER_LOOK {
        tokio::time::sleep(HOSTED_PAUSE.max(look_took * 10)).await;
        let Ok(found) = board.projects().await else { return };
        let statuses = found.projects.iter().filter_map(|project| project.status());
        if seen != Some(statuses.filter_map(|status| Facts::parse(status.description()).last_sweep).max()) {
            return;
        }
    }
}

/// How the wait would end if time ran out now.
async fn judge(board: &dyn Board, look: &Look, goal: &Goal) -> Result<Ending> {
    let place = |id: &String| look.snapshot.projects.iter().position(|loaded| loaded.project.id == *id);
    let projects: Option<Vec<usize>> = goal.projects.iter().map(place).collect();
    let projects = projects.ok_or_else(|| Error::failed("the project is gone from the board"))?;
    let all_read = || projects.iter().try_for_each(|&at| readable(&look.snapshot.projects[at]));
    let Some(code) = goal.card else { return all_read().map(|()| of_projects(look, &projects)) };
    let mut found: Vec<Ending> = projects.iter().flat_map(|&at| of_card(look, at, code)).collect();
    if found.len() == 1 {
        return Ok(found.remove(0));
    }
    all_read()?;
    // This words the error for a code that no card has, or that several have.
    let only = projects.first().filter(|_| projects.len() == 1).map(|&at| &*look.snapshot.projects[at].project.name);
    let card = steer::find(board, only, &code.to_string()).await?.card;
    Ok(at_rest(code, card.column, card.is_cancelled()))
}

fn readable(Loaded { project, .. }: &Loaded) -> Result<()> {
    project.fault.as_ref().map_or(Ok(()), |fault| Err(Error::failed(format!("{}: {fault}", project.name))))
}

fn of_projects(look: &Look, projects: &[usize]) -> Ending {
    let counts = |it: &&Standing| projects.contains(&it.place.project) && !matches!(it.reason, Reason::Aside(_));
    let open = || look.view.cards.iter().filter(counts);
    // The view is of the board after the next sweep, which may not have come yet.
    let cards = projects.iter().flat_map(|&at| &look.snapshot.projects[at].cards);
    let left = cards.filter(|card| card.code().is_some() && card.column < Stage::Done).count();
    match open().find_map(|standing| needs_a_person(look, standing)) {
        Some(ending) => ending,
        None if left == 0 && open().all(|standing| standing.reason == Reason::Done) => {
            Ending { outcome: Outcome::Done, text: "Every card is done.".into() }
        }
        None => Ending { outcome: Outcome::TimedOut, text: format!("Not done: {}.", text::count(left, "card")) },
    }
}

/// An ending for each of a project's cards that has the code.
fn of_card(look: &Look, project: usize, code: Code) -> Vec<Ending> {
    let loaded = &look.snapshot.projects[project];
    let ending = |(at, card): (usize, &Card)| {
        let code = card.code().filter(|&own| own == code)?;
        Some(match look.view.standing(Place { project, card: Some(at) }).filter(|it| it.reason != Reason::Done) {
            Some(standing) => {
                let text = format!("{code} is in {}: {}.", card.column, standing.reason);
                held_up(look, standing).unwrap_or(Ending { outcome: Outcome::TimedOut, text })
            }
            None => at_rest(code, card.column, card.is_cancelled()),
        })
    };
    let mut endings: Vec<Ending> = loaded.cards.iter().enumerate().filter_map(ending).collect();
    // Where the planner did not have Done listed, it found the Status card's history of it to be current.
    if endings.is_empty() && !loaded.done_listed && loaded.project.fault.is_none() {
        let done = Facts::parse(loaded.status.description()).history.unwrap_or_default();
        for (codes, cancelled) in [(done.completed, false), (done.cancelled, true)] {
            endings.extend(
                codes.0.iter().filter(|&&own| own == code).map(|own| at_rest(own.usual(), Stage::Done, cancelled)),
            );
        }
    }
    endings
}

/// For a card that nothing holds up.
fn at_rest(code: Code, column: Stage, cancelled: bool) -> Ending {
    let (outcome, how) = match (column, cancelled) {
        (Stage::Done, false) => (Outcome::Done, "is done"),
        (Stage::Done, true) => (Outcome::Cancelled, "was cancelled"),
        _ => (Outcome::TimedOut, "waits for the next sweep"),
    };
    Ending { outcome, text: format!("{code} {how}.") }
}

/// Whether the card needs a person, or waits on one that does.
fn held_up(look: &Look, standing: &Standing) -> Option<Ending> {
    let (mut queue, mut seen) = (vec![standing], BTreeSet::new());
    while let Some(standing) = queue.pop() {
        if let Some(ending) = needs_a_person(look, standing) {
            return Some(ending);
        }
        let Reason::Waiting(needs) = &standing.reason else { continue };
        queue.extend(needs.iter().filter_map(|need| match need.state {
            Unmet::Open(place) if seen.insert(place) => look.view.standing(place),
            _ => None,
        }));
    }
    None
}

fn needs_a_person(look: &Look, Standing { place, reason, .. }: &Standing) -> Option<Ending> {
    use Reason::*;
    let card = look.snapshot.card(*place);
    let needed = match reason {
        Parked(_) => card.column == Stage::NeedsHuman,
        Waiting(needs) => needs.iter().any(|need| !matches!(need.state, Unmet::Open(_) | Unmet::Outside(_))),
        Aside(_) | Paused | Drift => true,
        Overlap { .. } => false,
        other => other.is_blocked(),
    };
    let text = || format!("{} needs a person: {reason}. {}", card.label(), reason.advice());
    needed.then(|| Ending { outcome: Outcome::NeedsHuman, text: text() })
}
