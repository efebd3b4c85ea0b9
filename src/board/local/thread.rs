//! The comments in a card's file: ours, with a stamp and a quoted body, and those that people type among them.

use std::fmt::{self, Display};
use std::ops::Range;

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use super::lines::{Fence, Line, lines};
use crate::model::Comment;
use crate::protocol::sections::Section;
use crate::protocol::{Time, scan, text, time};

/// The author of text typed with no heading.
pub const SOMEONE: &str = "person";
const TOMBSTONE: (&str, &str) = ("<!-- deleted: ", " -->");

/// `2027-01-02T10:00:00Z T2`, with ` (2)` for that author's second comment in that second. The number is written
/// down so that deleting one comment never renames another.
#[derive(Debug, Clone, Copy)]
pub struct Stamp<'a> {
    pub time: Time,
    pub author: &'a str,
    pub nth: u32,
}

impl<'a> Stamp<'a> {
    fn parse(words: &'a str) -> Option<Self> {
        if !words.starts_with(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let word_end = |from: usize| words[from..].find(' ').map_or(words.len(), |at| from + at);
        let date = word_end(0);
        let clock = (date < words.len() && !words[..date].contains(':')).then(|| word_end(date + 1));
        let (time, end) = clock.into_iter().chain([date]).find_map(|end| Some((time::parse(&words[..end])?, end)))?;
        let rest = words[end..].trim();
        let numbered = rest.strip_suffix(')').and_then(|rest| rest.rsplit_once('('));
        let numbered = numbered.and_then(|(author, nth)| Some((author.trim_end(), nth.parse().ok()?)));
        let (author, nth) = numbered.unwrap_or((rest, 1));
        Some(Self { time: to_second(time), author: if author.is_empty() { SOMEONE } else { author }, nth })
    }

    /// The stamp for a comment that follows `pieces`. It is never older than they are.
    pub fn after(pieces: &[Piece], author: &'a str, now: Time) -> Self {
        let stamps = || pieces.iter().filter_map(Piece::stamp);
        let time = stamps().map(|stamp| stamp.time).fold(to_second(now), Time::max);
        let taken = stamps().filter(|stamp| (stamp.time, stamp.author) == (time, author)).map(|stamp| stamp.nth);
        Self { time, author, nth: taken.max().unwrap_or(0).saturating_add(1) }
    }

    pub fn id(&self) -> String {
        format!("{}-{}-{}", self.time.timestamp(), self.author, self.nth)
    }

    pub fn comment(&self, body: String) -> Comment {
        let (id, author) = (self.id(), self.author.to_owned());
        Comment { id, author, trusted: true, own: true, created: self.time, body, ..Comment::default() }
    }

    /// What stays of a deleted comment when typed text follows it, since that text's key rests on the stamp.
    pub fn tombstone(&self) -> String {
        format!("{}{self}{}", TOMBSTONE.0, TOMBSTONE.1)
    }
}

impl Display for Stamp<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", time::print(self.time), self.author)?;
        if self.nth > 1 { write!(f, " ({})", self.nth) } else { Ok(()) }
    }
}

pub fn to_second(time: Time) -> Time {
    Time::from_timestamp(time.timestamp(), 0).unwrap_or(time)
}

/// A stretch of the file under the Comments heading. No range includes its last line end.
#[derive(Debug, Clone)]
pub enum Piece<'a> {
    Ours {
        stamp: Stamp<'a>,
        start: usize,
        quote: Range<usize>,
    },
    Deleted(Stamp<'a>),
    Typed {
        author: &'a str,
        body: Range<usize>,
    },
    /// One of the card's own sections, added at the end of the file. It belongs to the description.
    Section(Range<usize>),
}

impl<'a> Piece<'a> {
    pub fn stamp(&self) -> Option<&Stamp<'a>> {
        match self {
            Self::Ours { stamp, .. } | Self::Deleted(stamp) => Some(stamp),
            Self::Typed { .. } | Self::Section(_) => None,
        }
    }
}

/// Whether the line opens with a worker's tag or a person's command, unlike a header or a dashboard.
pub fn is_order(line: &Line) -> bool {
    let orders = || scan::tags(line.text).iter().any(|tag| tag.kind.is_workers() || tag.kind.is_command());
    memchr::memchr2(b'[', b'/', line.text.as_bytes()).is_some() && orders()
}

/// Whether the line is an item of a list.
pub fn is_item(line: &Line) -> bool {
    let marked = line.text.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
    marked.strip_prefix(['-', '*', '+', '•', '.', ')']).is_some_and(|rest| rest.starts_with([' ', '\t']))
}

/// If `line` heads a comment of ours: its stamp, and its quoted lines.
pub fn stamped<'a>(text: &'a str, line: &Line<'a>) -> Option<(Stamp<'a>, Range<usize>)> {
    let stamp = Stamp::parse(line.heading().filter(|&(level, _)| level == 3)?.1)?;
    let below = lines(text, line.next..text.len()).skip_while(Line::is_blank);
    let mut quote = below.take_while(|line| line.quoted().is_some());
    let first = quote.next()?;
    Some((stamp, first.start..quote.last().unwrap_or(first).end()))
}

/// Splits the text from `from` on.
pub fn pieces(text: &str, from: usize) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut fence = Fence::default();
    let mut highest = FxHashMap::<(Time, &str), u32>::default();
    let mut newest = Time::MIN_UTC;
    let mut rest = lines(text, from..text.len());
    while let Some(line) = rest.next() {
        let tombstone = || Stamp::parse(line.text.trim().strip_prefix(TOMBSTONE.0)?.strip_suffix(TOMBSTONE.1)?);
        // A fence left open must not hide our later comments, but an old one pasted into a fence is only text.
        let ours = stamped(text, &line).filter(|(stamp, quote)| {
            let closes = || lines(text, quote.end..text.len()).nth(1).is_some_and(|next| fence.is_closed_by(next.text));
            !fence.is_open() || (stamp.time >= newest && !closes())
        });
        let (quote, stamp) = ours.map_or_else(|| (None, tombstone()), |(stamp, quote)| (Some(quote), Some(stamp)));
        let Some(mut stamp) = stamp else {
            if !line.is_blank() {
                add_typed(text, &mut pieces, line, fence.covers(line.text));
            }
            continue;
        };
        let taken = highest.entry((stamp.time, stamp.author)).or_default();
        stamp.nth = stamp.nth.max(taken.saturating_add(1));
        (*taken, newest, fence) = (stamp.nth, newest.max(stamp.time), Fence::default());
        pieces.push(quote.map_or(Piece::Deleted(stamp), |quote| {
            rest = lines(text, quote.end..text.len());
            Piece::Ours { stamp, start: line.start, quote }
        }));
    }
    pieces
}

fn add_typed<'a>(text: &'a str, pieces: &mut Vec<Piece<'a>>, line: Line<'a>, fenced: bool) {
    let whole = line.start..line.end();
    let tagged = !fenced && !line.is_indented() && scan::opens_with_tag(line.text);
    let heading = line.heading().filter(|_| !fenced && !tagged);
    let is_section =
        |words: &str| Section::from_word(words.trim_end_matches(':')).is_some_and(|s| s > Section::Summary);
    let only_heading = |body: &Range<usize>| {
        lines(text, body.clone()).all(|line| line.heading().is_some() && !scan::opens_with_tag(line.text))
    };
    match (heading, pieces.last_mut()) {
        (Some((..=2, words)), _) if is_section(words) => pieces.push(Piece::Section(whole)),
        (Some((3, words)), _) => {
            let name = Some(words).filter(|words| !words.is_empty() && !words.contains(' '));
            pieces.push(match Stamp::parse(words).map(|stamp| stamp.author).or(name) {
                Some(author) => Piece::Typed { author, body: line.next..line.next },
                None => Piece::Typed { author: SOMEONE, body: whole },
            });
        }
        (_, Some(Piece::Section(section))) if !tagged || is_item(&line) => section.end = whole.end,
        (_, Some(Piece::Typed { body, .. })) if body.start == body.end => *body = whole,
        (_, Some(Piece::Typed { body, .. })) if !tagged || only_heading(body) => body.end = whole.end,
        _ => pieces.push(Piece::Typed { author: SOMEONE, body: whole }),
    }
}

pub fn sections(pieces: &[Piece]) -> impl DoubleEndedIterator<Item = Range<usize>> {
    pieces.iter().filter_map(|piece| if let Piece::Section(range) = piece { Some(range.clone()) } else { None })
}

/// In the order of the file. Typed text takes the time of the next stamp, or else the time when the file was `saved`.
pub fn comments(text: &str, pieces: &[Piece], saved: impl FnOnce() -> Time) -> Vec<Comment> {
    let mut comments: Vec<Comment> = Vec::with_capacity(pieces.len());
    let (mut anchor, mut newest, mut dated) = (None, Time::UNIX_EPOCH, 0);
    let mut repeats = FxHashMap::<&str, u32>::default();
    for piece in pieces {
        match piece {
            Piece::Ours { stamp, quote, .. } => {
                let mut body = String::with_capacity(quote.len());
                lines(text, quote.clone()).filter_map(|line| line.quoted()).for_each(|line| body.extend([line, "\n"]));
                body.pop();
                comments.push(stamp.comment(body));
            }
            Piece::Typed { author, body } if !body.is_empty() => {
                let mut all = lines(text, body.clone()).filter(|line| !line.is_blank());
                let first = all.find(|line| line.heading().is_none() || scan::opens_with_tag(line.text));
                let first = first.map_or("", |line| line.text.trim());
                let nth = repeats.entry(first).and_modify(|nth| *nth += 1).or_insert(1);
                comments.push(typed(author, &text[body.clone()], key(anchor, first, *nth)));
            }
            Piece::Typed { .. } | Piece::Deleted(_) | Piece::Section(_) => {}
        }
        if let Some(stamp) = piece.stamp() {
            newest = newest.max(stamp.time);
            comments[dated..].iter_mut().for_each(|comment| comment.created = newest);
            (anchor, dated, repeats) = (Some(stamp), comments.len(), FxHashMap::default());
        }
    }
    if dated < comments.len() {
        let saved = newest.max(to_second(saved()));
        comments[dated..].iter_mut().for_each(|comment| comment.created = saved);
    }
    comments
}

fn typed(author: &str, body: &str, key: u32) -> Comment {
    let (id, body) = (format!("typed-{key:06x}"), text::unix_lines(body.trim_end()).into_owned());
    Comment { id, author: author.to_owned(), trusted: true, body, typed: Some(key), ..Comment::default() }
}

/// Keys are kept in headers, so this must never change.
fn key(anchor: Option<&Stamp>, first_line: &str, nth: u32) -> u32 {
    let hash = Sha256::digest(format!("{}\n{first_line}\n{nth}", anchor.map(Stamp::id).unwrap_or_default()));
    u32::from_be_bytes([0, hash[0], hash[1], hash[2]])
}
