//! Why a comment may not do what its author expects.

use crate::model::Card;
use crate::protocol::{TagKind, scan, text};

pub fn caution(card: &Card, words: &str) -> Option<String> {
    if let Some(slip) = scan::slip(words) {
        let example = if slip.meant == TagKind::Cost { slip.meant.with("~$0.42") } else { slip.meant.tag() };
        let wrote = text::shorten(&slip.wrote, 80);
        return Some(format!("`{wrote}` does not count as a tag here. If you meant {example}, open a line with it."));
    }
    let misplaced = scan::tags(words).into_iter().find(|tag| tag.kind.is_system_command() && !card.is_status())?;
    Some(format!("{misplaced} counts only on the Status card. Use `sweepboard comment STATUS`."))
}
