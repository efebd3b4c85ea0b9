//! Which of a spec's requirements no card covers, in a plan or on the board.

use super::Spec;
use super::findings::Findings;
use super::live::planned;
use super::plan::Planned;
use crate::board::Board;
use crate::model::{Back, Card, Want};
use crate::protocol::text;

/// On a hosted board, where each read costs a request.
const MAX_DONE_READ: usize = 300;

/// Whether there are too many Done cards to read, which is then said.
pub(super) fn is_out_of_reach(board: &dyn Board, done: usize, findings: &mut Findings) -> bool {
    let is_so = board.is_hosted() && done > MAX_DONE_READ;
    if is_so {
        findings.warn("", format!("the spec's coverage is not checked, since over {MAX_DONE_READ} cards are done"));
    }
    is_so
}

/// A list may give only the head of a Done card, so they are read again. `None` if one can't be.
pub(super) async fn read_done(board: &dyn Board, project: &str, done: &[&Card]) -> Option<Vec<Planned>> {
    let want = |card: &&Card| Want { project: project.to_owned(), card: card.id.clone(), back: Back::Nothing };
    let wants: Vec<Want> = done.iter().map(want).collect();
    let reads = board.fetch(&[], &wants).await.reads.into_iter().filter_map(Result::transpose);
    reads.map(|card| card.ok().as_ref().map(planned)).collect()
}

pub(super) fn check<'a>(spec: &Spec, cards: impl Iterator<Item = &'a Planned>, findings: &mut Findings) {
    for requirement in spec.uncovered(cards) {
        let words = text::shorten(&requirement.text, 100);
        findings.warn("", format!("no card covers the spec's requirement {}: \"{words}\"", requirement.id));
    }
}
