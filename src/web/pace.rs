//! How long the web board rests between reads. An open page takes a tenth of a hosted board's allowance, or of one
//! core on a local board.

use std::time::Duration;

use crate::config::Config;
use crate::model::{Card, Snapshot};

/// The tenth is split between looks and listings of Done.
const LOOKS_SHARE: f64 = 0.08;
const DONE_SHARE: f64 = 0.02;

/// A card and its comments.
pub(super) const READ_CALLS: usize = 2;

/// A high estimate of the calls, or GitHub's points, that it took to load `snapshot`.
pub fn calls_of(config: &Config, snapshot: &Snapshot) -> usize {
    let Some(hosted) = config.board.kind.hosted() else { return 0 };
    let threads = snapshot.cards().filter(|(_, card)| card.thread.is_some()).count();
    hosted.tariff.project * snapshot.projects.len().max(1)
        + calls_to_list(config, snapshot.cards().count())
        + threads.div_ceil(hosted.tariff.threads_a_unit)
}

fn calls_to_list(config: &Config, cards: usize) -> usize {
    config.board.kind.hosted().map_or(0, |hosted| 1 + cards / hosted.tariff.cards_a_unit)
}

pub(super) fn after_look(config: &Config, calls: usize, took: Duration) -> Duration {
    if config.board.kind.is_hosted() {
        time_for(config, calls, LOOKS_SHARE).max(Duration::from_secs(20))
    } else {
        (took * 9).max(Duration::from_millis(900))
    }
}

pub(super) fn after_listing(config: &Config, projects: usize, done: &[Card]) -> Duration {
    time_for(config, calls_to_list(config, done.len()) * projects, DONE_SHARE).max(Duration::from_secs(900))
}

/// How long `share` of the allowance takes to pay for `calls`.
fn time_for(config: &Config, calls: usize, share: f64) -> Duration {
    let Some(hosted) = config.board.kind.hosted() else { return Duration::ZERO };
    Duration::from_secs_f64(3600.0 * calls as f64 / (share * hosted.allowed_an_hour(&config.board) as f64))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::BoardKind;

    #[test]
    fn the_rest_grows_with_what_a_look_cost() {
        let rest = |kind, calls, took| {
            let mut config = Config::default();
            config.board.kind = kind;
            after_look(&config, calls, Duration::from_millis(took)).as_millis()
        };
        assert_eq!([rest(BoardKind::Local, 0, 2), rest(BoardKind::Local, 0, 500)], [900, 4_500]);
        assert_eq!([rest(BoardKind::Asana, 1, 0), rest(BoardKind::Asana, 120, 0)], [20_000, 600_000]);
        assert_eq!(rest(BoardKind::Github, 75, 0), 750_000);
    }
}
