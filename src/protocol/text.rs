//! Making other people's text safe to copy: bounded, and unable to act as a tag, a mention or a terminal code.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use sha2::{Digest, Sha256};

/// The most that one comment of ours holds, in bytes. Escaped for any service, it is still under their limits.
pub const MAX_COMMENT: usize = 12_000;

pub(super) fn floor(text: &str, mut at: usize) -> usize {
    while !text.is_char_boundary(at) {
        at -= 1;
    }
    at
}

/// The start of `text`, in at most `max` bytes.
pub fn shorten(text: &str, max: usize) -> Cow<'_, str> {
    if text.len() <= max {
        return text.into();
    }
    let cut = if max < '…'.len_utf8() { "" } else { "…" };
    format!("{}{cut}", &text[..floor(text, max - cut.len())]).into()
}

/// The start and the end of `text`, in at most `max` bytes. A log tells most in its last lines.
pub fn excerpt(text: &str, max: usize) -> Cow<'_, str> {
    const GAP: &str = "\n[… cut …]\n";
    if text.len() <= max || max < 4 * GAP.len() {
        return shorten(text, max);
    }
    let room = max - GAP.len() - 3;
    let (head, tail) = (floor(text, room / 3), floor(text, text.len() - (room - room / 3)));
    format!("{}{GAP}{}", &text[..head], &text[tail..]).into()
}

/// Drops terminal escapes and control characters, keeping line breaks and tabs.
pub fn printable(text: &str) -> Cow<'_, str> {
    let unsafe_char = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(unsafe_char) {
        return text.into();
    }
    anstream::adapter::strip_str(text).to_string().replace(unsafe_char, "").into()
}

/// `text` as a code block of at most about `max` bytes, where no tag counts and no mention notifies.
pub fn quote(text: &str, max: usize) -> String {
    // Breaking up long runs keeps the fence short whatever the text holds.
    let text = printable(text.trim_matches('\n').trim_end()).replace("````", "``` `");
    let text = excerpt(&text, max);
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{text}\n{fence}")
}

/// The text of a comment of ours without its fences.
pub fn unquote(text: &str) -> String {
    let fence = |line: &&str| line.starts_with("```") && matches!(line.trim_start_matches('`'), "" | "text");
    text.lines().filter(|line| !fence(line)).collect::<Vec<_>>().join("\n")
}

/// `text` as a short phrase for a header, a tag or the dashboard, with no markup, mention or link left in it.
pub fn inert(text: &str, max: usize) -> String {
    let start = &text[..floor(text, text.len().min(max * 8))];
    let words = printable(start).split_whitespace().collect::<Vec<_>>().join(" ").replace("://", ": ");
    let plain: String = words
        .chars()
        .map(|c| match c {
            '[' | '<' => '(',
            ']' | '>' => ')',
            '`' | '"' => '\'',
            '@' => '＠',
            '#' => '＃',
            '\\' => '/',
            other => other,
        })
        .collect();
    shorten(&plain, max).into_owned()
}

/// Bytes of a file as text with `\n` line ends, honouring a byte order mark. `None` if they are not text.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    (!malformed).then(|| unix_lines(&text).into_owned())
}

/// As [`str::lines`], which is several times slower on long lines.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
    ends.filter_map(move |end| {
        let line = text
            .get(std::mem::replace(&mut start, end + 1)..end)
            .filter(|line| end < text.len() || !line.is_empty())?;
        Some(line.strip_suffix('\r').unwrap_or(line))
    })
}

pub fn has(text: &str, byte: u8) -> bool {
    memchr::memchr(byte, text.as_bytes()).is_some()
}

pub fn unix_lines(text: &str) -> Cow<'_, str> {
    if has(text, b'\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() }
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// `a, b, c and 7 more`
pub fn list<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// `1 card`, `2 cards`
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The known word that `word` is most likely a slip for.
pub fn closest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    // Comparing with a very long word takes very long.
    let near = known
        .into_iter()
        .filter(|each| word.len() <= 4 * each.len() + 12)
        .map(|each| (strsim::damerau_levenshtein(&word, &each.to_lowercase()), each));
    near.filter(|(distance, each)| *distance <= (each.len() / 4).clamp(1, 3)).min().map(|(_, each)| each)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::scan;

    #[test]
    fn shortening_never_splits_a_character_or_passes_the_limit() {
        let text = "aé🎉日".repeat(40);
        for max in 0..text.len() + 2 {
            assert!(shorten(&text, max).len() <= max);
            assert!(excerpt(&text, max).len() <= max);
        }
        assert_eq!(shorten("🎉🎉🎉", 8), "🎉…");
    }

    #[test]
    fn quoted_text_holds_no_tag_whatever_fences_it_has() {
        for text in ["[HOLD]", "```\n[HOLD]", "`````````\n[HOLD]\n~~~\n[CANCEL]", "x\r```\r[HOLD]"] {
            assert_eq!(scan::tags(&format!("Said:\n{}", quote(text, 100))), [], "{text}");
        }
    }

    #[test]
    fn lines_are_those_of_the_standard_library() {
        for text in ["", "\n", "a", "a\n", "a\r\n\r\nb", "\n\né\n\n"] {
            assert!(lines(text).eq(text.lines()), "{text:?}");
        }
    }

    #[test]
    fn inert_text_mentions_nobody() {
        assert_eq!(inert("[HOLD] @ann\n#12 \u{1b}[31mred", 80), "(HOLD) ＠ann ＃12 red");
    }
}
