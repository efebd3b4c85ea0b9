//! A card before it is on the board, and its description in the form of `conventions/card-template.md`.

use crate::protocol::sections::Section;
use crate::protocol::{Code, Header, text};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Draft {
    /// With no code, the card gets the next free one.
    pub title: String,
    /// Set its `priority`, and put tags such as `[AGENT:name]` in its `rest`.
    pub header: Header,
    /// Markdown. It may bring sections of its own.
    pub summary: String,
    pub input_state: String,
    pub output_state: String,
    pub criteria: Vec<String>,
    pub verify: Option<String>,
    pub files: Vec<String>,
    pub depends: Vec<Code>,
    /// Questions to research before the build.
    pub research: Vec<String>,
    pub complexity: String,
}

impl Draft {
    /// With `words` as its summary. Of a header in them, as in the card template, only what people set is kept.
    pub fn described(words: &str) -> Self {
        let words = text::unix_lines(words);
        let Some(line) = Header::locate(&words) else { return Self { summary: words.into(), ..Self::default() } };
        let Header { priority, rest, .. } = Header::parse(&words[line]).0;
        let header = Header { priority, rest, ..Header::default() };
        Self { header, summary: Header::patch(&words, ""), ..Self::default() }
    }

    /// The header, and each section that has something in it.
    pub fn description(&self) -> String {
        let sections = [
            (Section::Summary, prose(&self.summary)),
            (Section::InputState, prose(&self.input_state)),
            (Section::OutputState, prose(&self.output_state)),
            (Section::AcceptanceCriteria, items(&self.criteria, "- [ ] ", "")),
            (Section::VerificationCommand, self.verify.as_deref().map(script).unwrap_or_default()),
            (Section::PredictedFiles, items(&self.files, "- `", "`")),
            (Section::Dependencies, items(&self.depends, "- ", "")),
            (Section::ResearchTriggers, items(&self.research, "- [x] ", "")),
            (Section::Complexity, prose(&self.complexity)),
        ];
        let filled = sections.into_iter().filter(|(_, words)| !words.is_empty()).map(|(section, words)| {
            let has_own_heading = section == Section::Summary && words.starts_with("## ");
            if has_own_heading { words } else { format!("## {section}\n{words}") }
        });
        [self.header.to_string()].into_iter().chain(filled).collect::<Vec<_>>().join("\n\n")
    }
}

pub(super) fn one_line(words: &str) -> String {
    text::printable(&text::unix_lines(words)).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A fence left open is closed, or it would swallow the sections below.
fn prose(words: &str) -> String {
    let words = text::unix_lines(words.trim());
    let open = words.lines().map(str::trim_start).fold(None, |open: Option<&str>, line| {
        let (marks, rest) = line.split_at(line.len() - line.trim_start_matches(['`', '~']).len());
        match open {
            Some(open) => Some(open).filter(|open| !marks.starts_with(open)),
            None => Some(marks).filter(|marks| marks.len() >= 3 && !rest.contains('`')),
        }
    });
    open.map_or_else(|| words.to_string(), |marks| format!("{words}\n{marks}"))
}

fn items(items: &[impl ToString], before: &str, after: &str) -> String {
    let lines = items.iter().map(|item| item.to_string().trim().replace(['\n', '\r'], " "));
    lines.filter(|item| !item.is_empty()).map(|item| format!("{before}{item}{after}")).collect::<Vec<_>>().join("\n")
}

fn script(command: &str) -> String {
    let command = text::unix_lines(command.trim());
    let fence = "`".repeat(command.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    if command.is_empty() { String::new() } else { format!("{fence}sh\n{command}\n{fence}") }
}
