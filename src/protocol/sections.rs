//! The Markdown sections of a card, as people and rich-text editors write them.
//!
//! This is a line scanner and not a Markdown parse: it runs on every open card of every sweep, and a description
//! that came from a rich-text editor is not Markdown.

use super::Code;
use super::scan::strip_opener;

words! {
    Section {
        Summary = "Summary",
        InputState = "Input State",
        OutputState = "Output State",
        AcceptanceCriteria = "Acceptance Criteria",
        VerificationCommand = "Verification Command",
        PredictedFiles = "Predicted Files",
        Dependencies = "Dependencies",
        ResearchTriggers = "Research Triggers",
        Complexity = "Complexity",
    }
}

enum Line<'a> {
    /// A section's heading, and any text after its colon.
    Known(Section, &'a str),
    /// Another heading or bold line, with its name.
    Other(&'a str),
    Text,
}

fn named(name: &str) -> Option<Section> {
    let name = name.split('(').next().unwrap_or(name).trim_matches(|c: char| !c.is_alphabetic());
    Section::from_word(name).or_else(|| name.eq_ignore_ascii_case("depends on").then_some(Section::Dependencies))
}

fn classify(line: &str) -> Line<'_> {
    let line = line.trim();
    let hashes = line.starts_with('#') && !line.trim_start_matches('#').starts_with(|c: char| c.is_ascii_digit());
    let bold = line.starts_with("**") || line.starts_with("__");
    if !hashes && !bold && !line.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return Line::Text;
    }
    let plain = line.trim_matches(['#', '*', '_', ' ']);
    let (name, inline) = plain.split_once(':').unwrap_or((plain, ""));
    let inline = inline.trim_start_matches(['*', '_', ' ']);
    match (name.len() < 60).then(|| named(name)).flatten() {
        Some(section) => Line::Known(section, inline),
        None if hashes || (bold && line.trim_end_matches(':').ends_with(['*', '_'])) => Line::Other(plain),
        None => Line::Text,
    }
}

/// A heading inside a section that belongs to it, such as `**APP-001**` or `### Create`.
fn continues(section: Section, name: &str) -> bool {
    match section {
        Section::Dependencies => Code::leading(name.trim_start_matches(['[', '`'])).is_some(),
        Section::PredictedFiles => {
            let first = name.split([' ', ':']).next().unwrap_or(name).to_ascii_lowercase();
            name.contains(['/', '.']) || FILE_NOTES.contains(&first.as_str())
        }
        _ => false,
    }
}

/// After a space, these open a note on the path before them.
const NOTE_MARKS: [&str; 5] = ["(", "- ", "— ", "– ", "# "];
const FILE_NOTES: [&str; 12] =
    ["create", "modify", "delete", "new", "edit", "update", "add", "remove", "change", "tests", "files", "modified"];

/// Visits each line of a section, and says whether it is in a code block. Returns whether the section exists.
fn for_each_line<'a>(description: &'a str, wanted: Section, mut visit: impl FnMut(&'a str, bool)) -> bool {
    let (mut inside, mut found) = (false, false);
    let mut fence: Option<&str> = None;
    // Outside the section, only a fence or a line that opens with its first letter can matter.
    let initial = wanted.word().as_bytes()[0];
    let may_matter = |line: &str| {
        let first = line.bytes().find(|byte| byte.is_ascii_alphabetic() || b"`~".contains(byte));
        first.is_some_and(|first| !first.is_ascii_alphabetic() || first.eq_ignore_ascii_case(&initial))
    };
    for line in super::text::lines(description) {
        if !inside && !may_matter(line) {
            continue;
        }
        let trimmed = line.trim_start();
        let marks = &trimmed[..trimmed.len() - trimmed.trim_start_matches(['`', '~']).len()];
        match fence {
            Some(open) if marks.starts_with(open) => fence = None,
            Some(_) if inside => visit(line, true),
            Some(_) => {}
            None if marks.len() >= 3 && !trimmed[marks.len()..].contains('`') => fence = Some(marks),
            None => match classify(line) {
                // Under its own heading, "Depends on: APP-001" is one more line of the section.
                Line::Known(section, inline) => {
                    inside = section == wanted;
                    found |= inside;
                    if inside && !inline.is_empty() {
                        visit(inline, false);
                    }
                }
                Line::Other(name) if !continues(wanted, name) => inside = false,
                _ if inside && !trimmed.trim_end().bytes().all(|byte| b"-=".contains(&byte)) => visit(line, false),
                _ => {}
            },
        }
    }
    found
}

/// The lines of a section, without blank lines or code fences.
pub fn text(description: &str, section: Section) -> Option<String> {
    let mut lines = Vec::new();
    for_each_line(description, section, |line, _| lines.push(line)).then(|| lines.join("\n"))
}

/// A line without its bullet and checkbox, and whether the box is ticked.
fn item(line: &str) -> (&str, Option<bool>) {
    let line = strip_opener(line).trim_end();
    if line.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return (line, None);
    }
    let boxes = [("[ ]", false), ("[]", false), ("☐", false), ("[x]", true), ("[X]", true), ("☑", true), ("✅", true)];
    let ticked = boxes.iter().find_map(|&(mark, ticked)| Some((line.strip_prefix(mark)?.trim_start(), Some(ticked))));
    ticked.unwrap_or((line, None))
}

fn says_none(item: &str) -> bool {
    let item = item.trim_start_matches(['(', '`']);
    let opens_with = |word: &str| match item.trim_start().split_at_checked(word.len()) {
        // `none.rs` is a file.
        Some((first, rest)) if first.eq_ignore_ascii_case(word) => {
            !rest.chars().take_while(|c| !c.is_whitespace()).any(char::is_alphanumeric)
        }
        _ => false,
    };
    item.is_empty() || ["none", "n/a", "nothing"].into_iter().any(opens_with)
}

/// Each line's first code and any joined to it, not those in the reason after it.
pub fn dependencies(description: &str) -> Vec<Code> {
    let mut codes = Vec::new();
    for_each_line(description, Section::Dependencies, |line, _| {
        let (line, _) = item(line);
        if line.is_ascii() {
            codes_in(line, &mut codes);
        } else {
            codes_in(&line.replace(['\u{2010}', '\u{2011}'], "-"), &mut codes);
        }
    });
    codes.sort_unstable();
    codes.dedup();
    codes
}

fn codes_in(line: &str, codes: &mut Vec<Code>) {
    if says_none(line) || line.starts_with("<!--") {
        return;
    }
    let (mut rest, mut any) = (line, false);
    while let Some(next) = rest.chars().next() {
        let past = |closer: &str, from: usize| rest[from..].split_once(closer).map_or("", |(_, after)| after);
        rest = if let Some((code, after)) = Code::leading(rest) {
            codes.push(code);
            any = true;
            after
        } else if next == '(' {
            past(")", 1)
        } else if rest.starts_with("~~") {
            past("~~", 2)
        } else if rest.starts_with("http://") || rest.starts_with("https://") {
            past(" ", 0)
        } else if next.is_alphanumeric() {
            let (word, after) = rest.split_at(rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len()));
            if any && !["and", "plus", "then"].iter().any(|joiner| joiner.eq_ignore_ascii_case(word)) {
                // The words of a link's text belong to its code: `[APP-1 Login](url), [APP-2 Cart](url)`.
                match rest.split_once("](").filter(|(text, _)| !text.contains('[')) {
                    Some((_, target)) => target.split_once(')').map_or("", |(_, after)| after),
                    None => return,
                }
            } else {
                after
            }
        } else if any && (":—–".contains(next) || rest.starts_with("- ")) {
            return;
        } else {
            &rest[next.len_utf8()..]
        };
    }
}

/// Paths, folders and globs, relative to the repository.
pub fn predicted_files(description: &str) -> Vec<String> {
    let mut files = Vec::new();
    for_each_line(description, Section::PredictedFiles, |line, _| {
        // Not `item`, which would take the stars of `**/*.rs` for bold.
        let line = line.trim();
        if line.starts_with('#') && !line.contains(['/', '.']) {
            return;
        }
        let line = line.strip_prefix(['-', '*', '+', '•']).filter(|rest| rest.starts_with([' ', '\t'])).unwrap_or(line);
        let line = if line.trim_start().starts_with(['*', '_']) { line.trim() } else { item(line).0 };
        if !says_none(line) && !line.starts_with('(') && !line.starts_with("<!--") {
            paths_in(line, &mut files);
        }
    });
    files.sort_unstable();
    files.dedup();
    files
}

fn paths_in(line: &str, files: &mut Vec<String>) {
    let mut push = |path: &str| {
        let path = path.trim().replace('\\', "/");
        files.extend(Some(path.trim_start_matches("./").to_owned()).filter(|path| !path.is_empty()));
    };
    let pathlike = |word: &str| word.trim_end_matches('.').contains(['/', '\\', '.', '*']);
    let note = line.match_indices(' ').find(|&(at, _)| NOTE_MARKS.iter().any(|mark| line[at + 1..].starts_with(mark)));
    let unnoted = note.map_or(line, |(at, _)| &line[..at]);
    if unnoted.contains('`') {
        let spans = line.split('`').skip(1).step_by(2).enumerate();
        return spans.filter(|&(nth, span)| nth == 0 || pathlike(span)).for_each(|(_, span)| push(span));
    }
    let mut depth = 0;
    let words = unnoted.split(|c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c.is_whitespace() || (depth == 0 && (c == ',' || c == ';'))
    });
    let words: Vec<&str> = words.map(bare_path).filter(|word| !word.is_empty()).collect();
    let is_note = |word: &str| FILE_NOTES.iter().any(|note| note.eq_ignore_ascii_case(word));
    let labelled = unnoted.contains([':', '*']);
    let named: Vec<&str> =
        words.iter().copied().filter(|word| !(is_note(word) && (labelled || words.len() > 1))).collect();
    // Alone on its line, or in a comma list, a bare word such as `Makefile` is a path too.
    let listed = named.len() <= unnoted.matches(',').count() + 1;
    named.into_iter().filter(|word| listed || pathlike(word)).for_each(push);
}

/// A word without bold, link syntax or closing punctuation.
fn bare_path(word: &str) -> &str {
    let word = word.strip_prefix('[').and_then(|link| link.split_once("](")).map_or(word, |(text, _)| text);
    let bold = word.strip_prefix("**").and_then(|word| word.trim_end_matches(':').strip_suffix("**"));
    let word = bold.filter(|inner| !inner.starts_with('/')).unwrap_or(word).trim_matches(['"', '\'', ':']);
    word.strip_suffix('.').filter(|word| word.ends_with(char::is_alphanumeric)).unwrap_or(word)
}

/// A ticked box or any plain statement triggers research.
pub fn triggers_research(description: &str) -> bool {
    let mut triggered = false;
    for_each_line(description, Section::ResearchTriggers, |line, _| {
        let (text, ticked) = item(line);
        let remark = text.starts_with('(') || text.starts_with("<!--");
        triggered |= !says_none(text) && ticked.unwrap_or(!remark);
    });
    triggered
}

/// The shell command that proves the card: its code block, else its code spans, else its text.
pub fn verification_command(description: &str) -> Option<String> {
    let (mut fenced, mut spans, mut plain) = (Vec::new(), Vec::new(), Vec::new());
    for_each_line(description, Section::VerificationCommand, |line, in_code| {
        let (text, _) = item(line);
        if in_code {
            fenced.push(line.strip_prefix("$ ").unwrap_or(line));
        } else if says_none(text) || text.starts_with('(') || text.starts_with("<!--") {
        } else if let Some(span) = text.split('`').find(|part| !part.is_empty() && text.contains(&format!("`{part}`")))
        {
            spans.push(span);
        } else {
            plain.push(text.strip_prefix("$ ").unwrap_or(text));
        }
    });
    let command = [fenced, spans, plain].into_iter().find(|lines| !lines.is_empty())?.join("\n");
    Some(command.trim().to_owned()).filter(|command| !says_none(command))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn depends(lines: &str) -> String {
        crate::protocol::text::list(dependencies(&format!("## Dependencies\n{lines}\n## Notes\nX-9")), 99)
    }

    fn files(lines: &str) -> String {
        predicted_files(&format!("**Predicted Files**\n{lines}\n\n## Notes\nx.rs")).join(" ")
    }

    #[test]
    fn dependencies_are_read_as_people_write_them() {
        for lines in [
            "- A-1\n- A-2",
            "- [ ] A-1\n* [x] a-2",
            "**A-1**\n**A-2** (the cart)",
            "[A-1](https://x.test/B-7), [A-2 Cart](https://x.test)",
            "[A-1 Login](u) and [A-2](u)",
            "A-1, A-2: needs UTF-8 from A-3",
            "Depends on A-1 (see B-4) & `A-2` because of A-3",
            "1. [A-1] Login, unlike A-7\n2. A-2 — A-5 was dropped\n~~A-3~~",
        ] {
            assert_eq!(depends(lines), "A-1, A-2", "{lines}");
        }
        assert_eq!(depends("None (A-3 was dropped)"), "");
    }

    #[test]
    fn a_heading_has_any_level_or_is_bold_or_plain() {
        for heading in
            ["# dependencies", "#### Dependencies:", "**Dependencies:**", "Dependencies", "Dependencies\n---"]
        {
            assert_eq!(dependencies(&format!("{heading}\n- A-1")).len(), 1, "{heading}");
        }
        assert_eq!(dependencies("**Dependencies:** A-1, A-2").len(), 2);
        assert_eq!(dependencies("```\n## Dependencies\n- A-1\n```"), []);
    }

    #[test]
    fn predicted_files_lose_their_notes() {
        assert_eq!(files("- `src/a.rs` (create)\n- ./src/b.rs (modify `main`)\n- docs/"), "docs/ src/a.rs src/b.rs");
        assert_eq!(files("- **/*.{ts,js}\n* **src/a.rs**\n- Makefile"), "**/*.{ts,js} Makefile src/a.rs");
        assert_eq!(files("**Create:**\n- a.rs, b.rs\n### Modify\n- Modify: c.rs - the parser"), "a.rs b.rs c.rs");
        assert_eq!(files("None.\n- none.rs"), "none.rs");
    }

    #[test]
    fn only_a_ticked_box_or_a_statement_triggers_research() {
        let triggers = |lines| triggers_research(&format!("## Research Triggers\n{lines}"));
        assert!(triggers("- [x] New library") && triggers("Which API version?"));
        assert!(!triggers("- [ ] New library\nNone.\n(tick any that apply)\n- [x] None"));
    }

    #[test]
    fn the_verification_command_is_its_code() {
        let command = |lines| verification_command(&format!("## Verification Command\n{lines}"));
        for lines in ["Run:\n```sh\nmake test\n```", "`make test`", "Run `make test` twice", "$ make test"] {
            assert_eq!(command(lines).as_deref(), Some("make test"), "{lines}");
        }
        assert_eq!(command("None"), None);
    }
}
