//! Finding the tags in a comment, and the near misses that deserve an answer.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag as Block};

use super::text::closest;
use super::{Money, Tag, TagKind};

/// Longer brackets are prose.
const MAX_TAG: usize = 2_000;
/// How far into a comment a tag counts: four times what a service stores. Parsing Markdown can take a hundred times
/// the text's size in memory.
const MAX_SCANNED: usize = 256 << 10;

fn scanned(body: &str) -> &str {
    let start = &body[..super::text::floor(body, body.len().min(MAX_SCANNED))];
    // Half a line could read as another tag.
    if start.len() < body.len() { start.rsplit_once('\n').map_or(start, |(lines, _)| lines) } else { body }
}

/// Something that looks meant as a tag and doesn't count.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Slip {
    pub wrote: String,
    pub meant: TagKind,
}

/// The tags that count: those that open a line, outside quotes and code.
pub fn tags(body: &str) -> Vec<Tag> {
    let mut tags = Vec::new();
    for_each_line(body, |line, _| {
        opening_run(line, &mut tags);
    });
    tags
}

/// The comment without the tags that count.
pub fn prose(body: &str) -> String {
    let mut prose = String::new();
    let mut copied = 0;
    for_each_line(body, |line, at| {
        let mut tags = Vec::new();
        let rest = opening_run(line, &mut tags);
        if !tags.is_empty() {
            prose.push_str(&body[copied..at]);
            copied = at + line.len() - rest.trim_start_matches([':', '*', ' ', '-', '—']).len();
        }
    });
    (prose + &body[copied..]).trim().to_owned()
}

/// Whether `line`, standing alone, opens with a tag that counts.
pub fn opens_with_tag(line: &str) -> bool {
    let mut tags = Vec::new();
    opening_run(line, &mut tags);
    tags.iter().any(|tag| tag.kind != TagKind::Cost)
}

/// The first misspelt tag, or person's command in mid-sentence.
pub fn slip(body: &str) -> Option<Slip> {
    bracket_slip(body).or_else(|| slash_slip(body))
}

/// A line that opens with a misspelt command, such as `/hodl`.
fn slash_slip(body: &str) -> Option<Slip> {
    let mut slip = None;
    for_each_line(body, |line, _| {
        let word = strip_opener(line).strip_prefix('/').and_then(|rest| rest.split([' ', ':', '\t']).next());
        let word = word.filter(|word| word.chars().all(char::is_alphabetic) && TagKind::from_slash(word).is_none());
        if let Some(word) = word.filter(|_| slip.is_none()) {
            let commands = TagKind::ALL.iter().filter(|kind| kind.is_command()).map(|kind| kind.word());
            let meant = closest(word, commands.chain(["pause", "stop"])).and_then(TagKind::from_slash);
            slip = meant.map(|meant| Slip { wrote: format!("/{word}"), meant });
        }
    });
    slip.filter(|slip| tags(body).iter().all(|tag| tag.kind != slip.meant))
}

fn bracket_slip(body: &str) -> Option<Slip> {
    let body = scanned(body);
    if !body.contains('[') {
        return None;
    }
    let masks = masks(body);
    let counted: Vec<TagKind> = tags(body).iter().map(|tag| tag.kind).collect();
    body.match_indices('[').take(200).find_map(|(at, _)| {
        let line = &body[body[..at].rfind('\n').map_or(0, |end| end + 1)..at];
        if masks.iter().any(|mask| mask.range.contains(&at) && (mask.on_purpose || line.trim_start().starts_with('>')))
        {
            return None;
        }
        let (inner, _) = bracket(&body[at..])?;
        let opens = strip_opener(line).is_empty() || line.trim_end().ends_with(']');
        let meant = match parse(inner) {
            Some(tag) if tag.kind == TagKind::Cost => {
                return (opens && tag.text.parse::<Money>().is_err())
                    .then(|| Slip { wrote: inner.into(), meant: tag.kind });
            }
            Some(tag) => Some(tag.kind).filter(|kind| kind.is_command()),
            None if opens => misspelt(inner),
            None => None,
        };
        meant.filter(|kind| !counted.contains(kind)).map(|meant| Slip { wrote: inner.into(), meant })
    })
}

fn misspelt(inner: &str) -> Option<TagKind> {
    let inner = inner.trim();
    let known = || TagKind::ALL.iter().filter(|kind| kind.is_workers() || kind.is_command()).map(|kind| kind.word());
    let first = inner.split_whitespace().next()?;
    let whole = inner.split_whitespace().take(3).collect::<Vec<_>>().join(":").replace("::", ":");
    let guess = match first.to_ascii_uppercase().as_str() {
        "PAUSE" | "SYSTEM:PAUSE" => Some("SYSTEM:PAUSING"),
        "STOP" => Some("SYSTEM:STOP"),
        "REVIEW:FAIL" => Some("REVIEW:REJECT"),
        "TEST:FAIL" => Some("TEST:REJECT"),
        _ => closest(&whole, known()).or_else(|| closest(first, known())),
    };
    TagKind::from_word(guess?)
}

struct Mask {
    range: Range<usize>,
    /// Fences and code spans are meant. An indent, or a line that trails a quote, may be an accident.
    on_purpose: bool,
}

fn masks(body: &str) -> Vec<Mask> {
    if !body.contains(['`', '>', '~', '\t', '<']) && !body.contains("    ") {
        return Vec::new();
    }
    let hidden =
        |html: &str| ["<!--", "<pre", "<code", "<blockquote"].iter().any(|start| html.trim_start().starts_with(start));
    let mask = |(event, range): (Event, Range<usize>)| {
        let on_purpose = match event {
            Event::Start(Block::CodeBlock(kind)) => kind.is_fenced(),
            Event::Start(Block::BlockQuote(_)) => false,
            Event::Start(Block::HtmlBlock) | Event::InlineHtml(_) if hidden(&body[range.clone()]) => true,
            Event::Code(_) => true,
            _ => return None,
        };
        Some(Mask { range, on_purpose })
    };
    Parser::new(body).into_offset_iter().filter_map(mask).collect()
}

/// Visits each line that could open with a tag and is outside quotes and code, with its offset.
fn for_each_line<'a>(body: &'a str, mut visit: impl FnMut(&'a str, usize)) {
    let body = scanned(body);
    let mut found: Option<std::iter::Peekable<std::vec::IntoIter<Mask>>> = None;
    let mut at = 0;
    for line in body.split_inclusive('\n') {
        let opened = strip_opener(line);
        if opened.starts_with(['[', '/', 'C', 'c']) {
            let start = at + line.len() - opened.len();
            // Nothing comes before the first character, so it needs no Markdown parse.
            let masked = start > 0 && {
                let masks = found.get_or_insert_with(|| masks(body).into_iter().peekable());
                while masks.next_if(|mask| mask.range.end <= start).is_some() {}
                masks.peek().is_some_and(|mask| mask.range.contains(&start))
            };
            if !masked {
                visit(line.trim_end(), at);
            }
        }
        at += line.len();
    }
}

/// Skips the spaces, bullet, number, heading mark or bold that may come before a tag.
pub(super) fn strip_opener(line: &str) -> &str {
    let mark = |c: char| c.is_whitespace() || matches!(c, '*' | '_' | '-' | '+' | '•' | '#' | '\u{feff}' | '\u{200b}');
    let line = line.trim_start_matches(mark);
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    match after_number.strip_prefix(['.', ')']) {
        Some(rest) if after_number.len() < line.len() && rest.starts_with(' ') => rest.trim_start_matches(mark),
        _ => line,
    }
}

/// Splits `[inner]rest`. A Markdown link is no bracket, and a `]` inside double quotes closes nothing.
fn bracket(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('[')?;
    let line = || text.bytes().take(MAX_TAG).take_while(|&byte| byte != b'\n');
    let mut quoted = false;
    let outside_quotes = line().position(|byte| {
        quoted ^= byte == b'"';
        byte == b']' && !quoted
    });
    let end = outside_quotes.or_else(|| line().position(|byte| byte == b']'))?;
    let rest = &text[end + 1..];
    let link =
        rest.strip_prefix('(').is_some_and(|target| target.starts_with(['/', '#', '.']) || target.starts_with("http"));
    (!link).then_some((&text[..end], rest))
}

/// Reads the tags that open `line`, and returns the rest of it.
fn opening_run<'a>(line: &'a str, tags: &mut Vec<Tag>) -> &'a str {
    let mut rest = strip_opener(line);
    if let Some(command) = rest.strip_prefix('/') {
        let (word, after) = command.split_once([' ', ':', '\t']).unwrap_or((command, ""));
        let Some(kind) = TagKind::from_slash(word.trim_end_matches(['.', '!', ',', '*'])) else { return line };
        let valued = matches!(kind, TagKind::Priority | TagKind::Slots);
        tags.push(kind.with(if valued { after.trim() } else { "" }));
        return if valued { "" } else { after };
    }
    if let Some(amount) = cost_line(rest) {
        tags.push(TagKind::Cost.with(amount));
        return "";
    }
    while let Some((inner, after)) = bracket(rest) {
        match parse(inner) {
            Some(tag) => tags.push(tag),
            // A checkbox lists something to do; it doesn't do it.
            None if inner.trim().len() <= 1 => break,
            None => {}
        }
        rest = after.trim_start_matches(|c: char| c.is_whitespace() || "*_,+".contains(c));
    }
    rest
}

/// `Cost: ~$0.42`
fn cost_line(line: &str) -> Option<Money> {
    let (label, value) = line.split_at_checked(4)?;
    let value =
        value.trim_start_matches(['*', ' ']).strip_prefix(':').filter(|_| label.eq_ignore_ascii_case("cost"))?;
    let (_, amount) =
        value.trim_start_matches(['*', ' ', '~', '≈', '\\']).split_once('$').filter(|(lead, _)| lead.is_empty())?;
    amount.split_whitespace().next()?.trim_end_matches(['*', '.', ',', ';']).parse().ok()
}

fn parse(inner: &str) -> Option<Tag> {
    fn word(text: &str) -> (&str, &str) {
        let text = text.trim_start_matches([' ', '*', '\u{a0}']);
        text.split_at(text.bytes().take_while(|&byte| byte.is_ascii_alphabetic() || byte == b'_').count())
    }
    let tag = |kind: TagKind, rest: &str| Tag {
        kind,
        text: rest.trim_matches(|c: char| c.is_whitespace() || c == ':' || c == '*').to_owned(),
    };
    let (first, rest) = word(inner);
    let after_colon = rest.trim_start().strip_prefix(':');
    if let Some((second, rest)) = after_colon.map(word) {
        let pair = |kind: &&TagKind| match kind.word().split_at_checked(first.len()) {
            Some((a, b)) => {
                a.eq_ignore_ascii_case(first) && b.strip_prefix(':').is_some_and(|b| b.eq_ignore_ascii_case(second))
            }
            None => false,
        };
        if let Some(&kind) = TagKind::ALL.iter().find(pair) {
            return Some(tag(kind, rest));
        }
    }
    let kind = TagKind::from_word(first)?;
    let found = tag(kind, rest);
    // `[Cancel button] is broken` must not cancel the card, nor `[HOLD-12]` hold it.
    let deliberate = found.text.is_empty()
        || after_colon.is_some()
        || (rest.starts_with(' ') && (first == kind.word() || rest.contains('=') || !kind.is_command()));
    deliberate.then_some(found)
}

#[cfg(test)]
mod tests {
    use super::*;
    use TagKind::*;

    fn kinds(body: &str) -> Vec<TagKind> {
        tags(body).iter().map(|tag| tag.kind).collect()
    }

    #[test]
    fn a_tag_counts_when_it_opens_a_line() {
        for body in
            ["[HOLD]", "x\n[hold] why", "  [ Hold ]", "**[HOLD]**", "- [HOLD]", "1. [HOLD]", "/hold", "## [HOLD]"]
        {
            assert_eq!(kinds(body), [Hold], "{body}");
        }
        assert_eq!(kinds("[build : complete] **[LINT:PASS]** [OTHER] [RUN:2]"), [BuildComplete, LintPass, Run]);
    }

    #[test]
    fn a_tag_never_counts_in_a_quote_code_or_a_sentence() {
        let bodies = [
            "> [HOLD]",
            "`[HOLD]`",
            "```\n[HOLD]\n```",
            "~~~\n[HOLD]",
            "a `b\n[HOLD]` c",
            "do [HOLD]",
            "x\n\n    [HOLD]",
        ];
        for body in
            bodies.into_iter().chain(["[Cancel button] broke", "[HOLD](https://x.test)", "- [ ] [HOLD]", "/holder"])
        {
            assert_eq!(kinds(body), [], "{body}");
        }
    }

    #[test]
    fn only_the_start_of_a_huge_comment_is_scanned() {
        let body = |log: usize| format!("[LINT:FAIL]\n{}\n/holder\n[HOLD]", "x".repeat(log));
        assert_eq!(kinds(&body(MAX_SCANNED - 100)), [LintFail, Hold]);
        for log in MAX_SCANNED - 20..MAX_SCANNED + 2 {
            assert_eq!((kinds(&body(log)), slip(&body(log))), (vec![LintFail], None));
        }
        assert!(prose(&body(MAX_SCANNED)).ends_with("[HOLD]"));
    }

    #[test]
    fn tags_carry_text() {
        assert_eq!(tags(r#"[BUILD:BLOCKED reason="no a[0] key"] x"#)[0].reason(), "no a[0] key");
        assert_eq!(tags("[MERGE_LOCK:T5:APP-003]"), [MergeLock.with("T5:APP-003")]);
        assert_eq!(tags("/priority high"), [Priority.with("high")]);
        assert_eq!(tags("Done.\n**Cost:** ~$0.42 (est)"), [Cost.with("~$0.42")]);
        assert_eq!(prose("[REWORK] [RUN:1] too slow\nreally"), "too slow\nreally");
    }

    #[test]
    fn slips_are_told_from_prose() {
        let meant = |body| slip(body).map(|slip| slip.meant);
        assert_eq!(meant("[REVIEW:PAS]"), Some(ReviewPass));
        assert_eq!(meant("please [HOLD] this"), Some(Hold));
        assert_eq!(meant("> old\n[HOLD]"), Some(Hold));
        assert_eq!(meant("[BUILD:COMPLETE] [LINT PASS]"), Some(LintPass));
        assert_eq!([meant("/hodl"), meant("Wait.\n/puase now")], [Some(Hold), Some(SystemPausing)]);
        assert_eq!([meant("/hold"), meant("/usr/bin is full"), meant("> /hodl"), meant("/hodl\n/hold")], [None; 4]);
        for body in ["use `[HOLD]`", "> [HOLD]", "[HOLD]", "[APP-001] is next", "I will post [REVIEW:PASS]", "[x] done"]
        {
            assert_eq!(meant(body), None, "{body}");
        }
    }
}
