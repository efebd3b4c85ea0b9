//! Where the title, the description and the comments stand in a card's file.

use std::borrow::Cow;
use std::ops::Range;

use super::lines::{Fence, Line, lines, trimmed};
use super::thread::{self, Piece};
use crate::protocol::sections::Section;
use crate::protocol::{Code, Header, text};

const COMMENTS: &str = "## Comments";
/// The same heading to Markdown. To us it counts even in a fence, so it can follow a description that leaves one open.
const SEALED: &str = "## Comments ##";
/// How far down the title or the end of the front matter may be.
const MAX_LINES_ABOVE: usize = 100;

#[derive(Debug)]
pub struct Page<'a> {
    pub text: &'a str,
    /// The words of the title.
    pub title: Option<Range<usize>>,
    /// Any description that stands above the title.
    pub above: Range<usize>,
    /// The description. When empty, it is where one would go.
    pub below: Range<usize>,
    /// The Comments heading.
    pub heading: Option<Line<'a>>,
    /// Where the comments start.
    pub thread: usize,
}

impl<'a> Page<'a> {
    pub fn parse(text: &'a str) -> Self {
        let top = front_matter(text).unwrap_or(0);
        let (title, above, body) = match title(text, top) {
            Some((words, whole)) => (Some(words), top..whole.start, whole.end),
            None => (None, top..top, top),
        };
        let (heading, end, thread) = match survey(text, body) {
            Survey::Heading(line) => (Some(line), line.start, line.next),
            Survey::Stamp(at) => (None, at, at),
            Survey::LastSection(from) => {
                let at = trailing_tag(text, body, from).unwrap_or(text.len());
                (None, at, at)
            }
        };
        Self { text, title, above: trimmed(text, above), below: trimmed(text, body..end), heading, thread }
    }

    /// Only the start of the file, where that is enough to tell the title and the header.
    pub fn parse_head(text: &'a str) -> Self {
        let mut filled = lines(text, 0..text.len()).filter(|line| !line.is_blank());
        match (filled.next(), filled.next()) {
            (Some(title), Some(header)) if title.text.starts_with("# [") && Header::is_line(header.text) => {
                let (words, end) = (title.start + 2..title.start + title.text.trim_end().len(), header.end());
                let (above, below) = (0..0, header.start..end);
                Self { text: &text[..end], title: Some(words), above, below, heading: None, thread: end }
            }
            _ => Self::parse(text),
        }
    }

    pub fn title(&self) -> Option<&'a str> {
        self.title.clone().map(|words| &self.text[words])
    }

    pub fn pieces(&self) -> Vec<Piece<'a>> {
        thread::pieces(self.text, self.thread)
    }

    /// With `\n` line ends, and with any sections that stand among `pieces`.
    pub fn description(&self, pieces: &[Piece]) -> Cow<'a, str> {
        let parts = [self.above.clone(), self.below.clone()].into_iter().chain(thread::sections(pieces));
        let parts = parts.filter(|part| !part.is_empty()).map(|part| text::unix_lines(&self.text[part]));
        let joined = parts.reduce(|whole, part| format!("{whole}\n\n{part}").into()).unwrap_or_default();
        if text::has(&joined, b'\\') {
            map_lookalikes(&joined, |line| line.replacen('\\', "", 1)).into()
        } else {
            joined
        }
    }

    /// The Comments heading to put after `description`, unless the one that is there will do.
    pub fn heading_after(&self, description: &str) -> Option<&'static str> {
        let mut fence = Fence::default();
        for line in lines(description, 0..description.len()) {
            fence.covers(line.text);
        }
        if fence.is_open() { Some(SEALED) } else { self.heading.is_none().then_some(COMMENTS) }
    }

    pub fn header(&self) -> Option<Line<'a>> {
        let description = self.description(&[]);
        let header = description[Header::locate(&description)?].trim();
        let mut all = lines(self.text, self.above.start..self.below.end);
        all.find(|line| line.text.trim() == header)
    }
}

/// `description` as it is saved: a backslash keeps a line from being taken for the Comments heading.
pub fn escape(description: &str) -> String {
    map_lookalikes(description, |line| format!("\\{line}"))
}

fn map_lookalikes(description: &str, change: impl Fn(&str) -> String) -> String {
    let each = description.split('\n').map(|line| {
        let bare = Line { text: line.trim_start_matches('\\'), start: 0, next: 0 };
        if is_comments(&bare) { change(line).into() } else { Cow::from(line) }
    });
    each.collect::<Vec<_>>().join("\n")
}

fn is_comments(line: &Line) -> bool {
    line.heading().is_some_and(|(level, words)| level == 2 && names_comments(words))
}

fn names_comments(words: &str) -> bool {
    words.trim_end_matches([':', '#', ' ']).eq_ignore_ascii_case("comments")
}

/// The end of the `---` block that note-taking apps put first.
fn front_matter(text: &str) -> Option<usize> {
    let mut all = lines(text, 0..text.len()).take(MAX_LINES_ABOVE);
    let is_rule = |line: &Line| line.text.trim_end() == "---";
    all.next().filter(is_rule)?;
    all.next().filter(|line| line.text.starts_with(char::is_alphabetic) && line.text.contains(':'))?;
    all.find(is_rule).map(|line| line.next)
}

/// The title's words, and its whole lines. It comes first, unless it has a code to know it by.
fn title(text: &str, top: usize) -> Option<(Range<usize>, Range<usize>)> {
    let mut all = lines(text, top..text.len()).skip_while(Line::is_blank).take(MAX_LINES_ABOVE).peekable();
    let first = all.next()?;
    let found = |line: Line, words: &str, next: usize| {
        let end = line.start + line.text.trim_end().len();
        Some((end - words.len()..end, line.start..next))
    };
    let has_code = |words: &str| Code::in_title(words).is_some();
    let is_section = |words: &str| Section::from_word(words).is_some() || names_comments(words);
    let underline =
        all.peek().filter(|line| line.text.starts_with("==") && line.text.trim_matches(['=', ' ']).is_empty());
    match (first.heading(), first.text.trim(), underline) {
        (Some((1, words)), ..) if !words.is_empty() && !is_section(words) => found(first, words, first.next),
        (Some((_, words)), ..) => found(first, words, first.next).filter(|_| has_code(words)),
        (None, words, Some(underline)) => found(first, words, underline.next),
        (None, words, None) if words.starts_with(['[', '*']) && has_code(words) => found(first, words, first.next),
        _ => {
            let mut fence = Fence::default();
            let mut unfenced = std::iter::once(first).chain(all).filter(|line| !fence.covers(line.text));
            let (line, (level, words)) = unfenced.find_map(|line| Some((line, line.heading()?)))?;
            found(line, words, line.next).filter(|_| level == 1 && has_code(words))
        }
    }
}

/// What shows where the comments start.
enum Survey<'a> {
    Heading(Line<'a>),
    /// A comment in our own form, with no Comments heading above it.
    Stamp(usize),
    /// Nothing does, and the last section starts here.
    LastSection(usize),
}

fn survey(text: &str, body: usize) -> Survey<'_> {
    let mut fence = Fence::default();
    let (mut fenced_heading, mut stamp, mut last_section) = (None, None, body);
    for line in lines(text, body..text.len()) {
        let fenced = fence.covers(line.text);
        if !matches!(line.text.trim_ascii_start().as_bytes(), [b'#', ..] | [b'*', b'*', ..]) {
            continue;
        }
        match line.heading() {
            Some((2, words)) if names_comments(words) => match fenced && line.text != SEALED {
                true => fenced_heading = Some(line),
                false => return Survey::Heading(line),
            },
            _ if fenced || stamp.is_some() => {}
            Some((3, _)) if thread::stamped(text, &line).is_some() => stamp = Some(line.start),
            None if !line.text.trim_end_matches([' ', ':']).ends_with("**") => {}
            _ if !thread::is_order(&line) => last_section = line.next,
            _ => {}
        }
    }
    // A fence left open must not hide the thread.
    let heading = fenced_heading.filter(|_| fence.is_unbalanced()).map(Survey::Heading);
    let stamp = stamp.map(|at| Survey::Stamp(trailing_tag(&text[..at], body, last_section).unwrap_or(at)));
    heading.or(stamp).unwrap_or(Survey::LastSection(last_section))
}

/// The first tag in the last section, which is where a person types one in a file with no Comments heading.
fn trailing_tag(text: &str, body: usize, last_section: usize) -> Option<usize> {
    let is_header = |line: &Line| {
        let start = text::unix_lines(&text[trimmed(text, body..line.end())]);
        Header::locate(&start).is_some_and(|header| header.end == start.len())
    };
    let mut fence = Fence::default();
    let (mut any_text, mut gap) = (false, false);
    let found = lines(text, last_section..text.len()).find(|line| {
        // In a list, `- [TEST:PASS] is posted` is the card's own text.
        let placed = !thread::is_item(line) || (any_text && gap && !line.text.contains('/'));
        (any_text, gap) = (any_text || !line.is_blank(), line.is_blank());
        !fence.covers(line.text) && placed && thread::is_order(line) && !is_header(line)
    });
    found.map(|line| line.start)
}
