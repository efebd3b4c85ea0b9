//! A spec: its text, its hash, its requirements, and which of those no card covers.

use std::path::Path;
use std::sync::LazyLock;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};
use regex::Regex;
use rustc_hash::FxHashSet;

use super::plan::Planned;
use super::read::start_of;
use super::shape;
use crate::config::ProjectConfig;
use crate::error::{Error, Result};
use crate::protocol::text;
use crate::sweep::{MAX_SPEC, spec_bytes, spec_hashes};

/// `REQ-1`, `FR2.3` or `R7`, at the start of an item, a paragraph, a row or a heading.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[\s|\[(]*((?:REQ|NFR|FR|US|AC|R)-?[0-9]+(?:\.[0-9]+)*|[A-Z]{2,6}-[0-9]+[:\]])")
        .expect("a valid pattern")
});
static BULLET: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^([ \t]*)[•◦▪–][ \t]+").expect("a valid pattern"));
/// Headings over things that nobody is to build.
const ASIDES: [&str; 9] = [
    "non-goal",
    "non goal",
    "out of scope",
    "not in scope",
    "background",
    "reference",
    "question",
    "future",
    "contents",
];

#[derive(Debug, Clone)]
pub struct Spec {
    /// From the repository's root where it lies inside. Empty for words given on the command line.
    pub path: String,
    pub text: String,
    /// It is not UTF-8, so some of its characters are lost.
    pub(super) is_garbled: bool,
    /// The first is the one to store.
    pub(super) hashes: Vec<String>,
}

pub(super) struct Requirement {
    /// The spec's own label, or one made from the words, which holds for as long as they do.
    pub id: String,
    pub text: String,
}

impl Spec {
    fn new(path: String, bytes: &[u8]) -> Self {
        let (text, _, is_garbled) = encoding_rs::UTF_8.decode(bytes);
        Self { path, text: text::unix_lines(&text).into_owned(), is_garbled, hashes: spec_hashes(bytes) }
    }

    pub fn from_words(words: &str) -> Self {
        Self::new(String::new(), words.as_bytes())
    }

    /// The project's own spec, as the sweep reads it.
    pub async fn of_project(project: &ProjectConfig, fetch: bool) -> Result<Option<Self>> {
        Ok(spec_bytes(project, fetch).await?.map(|bytes| Self::new(project.spec.display().to_string(), &bytes)))
    }

    /// The spec in `file`, which may be the project's own.
    pub async fn open(project: &ProjectConfig, file: &Path, fetch: bool) -> Result<Self> {
        let real = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default();
        let file = real(file);
        if file == real(&project.repo.join(&project.spec))
            && let Some(spec) = Self::of_project(project, fetch).await?
        {
            return Ok(spec);
        }
        let bytes = start_of(&file, MAX_SPEC)?;
        if bytes.len() > MAX_SPEC {
            return Err(Error::usage(Error::io("read", &file, "it is over the limit of 32 MB")));
        }
        Ok(Self::new(file.strip_prefix(real(&project.repo)).unwrap_or(&file).display().to_string(), &bytes))
    }

    pub(super) fn hash(&self) -> &str {
        &self.hashes[0]
    }

    /// `hash` may be only the start of one.
    pub(super) fn has_hash(&self, hash: &str) -> bool {
        self.hashes.iter().any(|own| own.starts_with(hash))
    }

    /// The labelled statements if there are any, else the outermost list items, else the second-level headings.
    pub(super) fn requirements(&self) -> Vec<Requirement> {
        let (mut labelled, mut items, mut headings) = (Vec::new(), Vec::new(), Vec::new());
        let (mut words, mut depth, mut aside, mut in_code) = (String::new(), 0, None::<HeadingLevel>, false);
        let mut line_start = 0;
        // Text from a web page or a word processor has its own spaces and bullets, which make no list in Markdown.
        let markdown = text::printable(&self.text).replace('\u{a0}', " ");
        for event in Parser::new(&BULLET.replace_all(&markdown, "$1- ")) {
            match &event {
                Event::Text(more) | Event::Code(more) if !in_code => words.push_str(more),
                Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => in_code = !in_code,
                Event::Start(Tag::Item) => depth += 1,
                _ => {}
            }
            let ends_block = matches!(event, Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item));
            if ends_block || matches!(event, Event::SoftBreak | Event::HardBreak | Event::Start(Tag::List(_))) {
                labelled.extend(Requirement::labelled(&words[line_start..]).filter(|_| aside.is_none()));
                words.push(' ');
                line_start = words.len();
            }
            match event {
                Event::End(TagEnd::Heading(level)) if depth == 0 => {
                    let is_aside =
                        level > HeadingLevel::H1 && ASIDES.iter().any(|mark| words.to_lowercase().contains(mark));
                    aside = aside.filter(|&outer| level > outer).or(is_aside.then_some(level));
                    headings
                        .extend(Requirement::plain(&words).filter(|_| level == HeadingLevel::H2 && aside.is_none()));
                }
                Event::End(TagEnd::Item) => {
                    depth -= 1;
                    items.extend((depth == 0 && aside.is_none()).then(|| Requirement::plain(&words)).flatten());
                }
                _ => {}
            }
            if ends_block && depth == 0 {
                (words, line_start) = (String::new(), 0);
            }
        }
        let mut found = [labelled, items, headings].into_iter().find(|found| !found.is_empty()).unwrap_or_default();
        let mut seen = FxHashSet::default();
        found.retain(|requirement| seen.insert(requirement.id.clone()));
        found
    }

    /// A card covers the requirements that it names. Cards with no `covers` also cover those that they have two thirds
    /// of the longer words of.
    pub(super) fn uncovered<'a>(&self, cards: impl Iterator<Item = &'a Planned>) -> Vec<Requirement> {
        let mut open = self.requirements();
        let (mut named, mut stems) = (FxHashSet::default(), FxHashSet::default());
        for card in cards.filter(|card| !open.is_empty() && !shape::is_acceptance(card)) {
            named.extend(card.covers.iter().map(|id| id.to_lowercase()));
            for words in [&card.title, &card.summary].into_iter().chain(&card.acceptance) {
                let tokens = words.split(|c: char| !c.is_alphanumeric() && !"-.".contains(c));
                let labels = tokens.filter(|token| token.contains(|c: char| c.is_ascii_digit()));
                named.extend(labels.map(|label| label.trim_end_matches('.').to_lowercase()));
                if card.covers.is_empty() {
                    stems.extend(stems_of(words));
                }
            }
        }
        open.retain(|Requirement { id, text }| {
            let (all, met) =
                stems_of(text).fold((0, 0), |(all, met), stem| (all + 1, met + usize::from(stems.contains(&stem))));
            !named.contains(&id.to_lowercase()) && (met == 0 || 3 * met < 2 * all)
        });
        open
    }
}

/// The first four letters of each word that has so many, so that "carts" meets "cart".
fn stems_of(words: &str) -> impl Iterator<Item = String> {
    let long = words.split(|c: char| !c.is_alphabetic()).filter(|word| word.chars().nth(3).is_some());
    long.map(|word| word.chars().take(4).flat_map(char::to_lowercase).collect())
}

impl Requirement {
    fn labelled(line: &str) -> Option<Self> {
        let label = LABEL.captures(line)?.get(1)?;
        let rest = Some(&line[label.end()..]).filter(|rest| !rest.starts_with(char::is_alphanumeric))?;
        let text = rest.trim_matches(|c: char| c.is_whitespace() || ":.|])-–—".contains(c)).to_owned();
        Some(Self { id: label.as_str().trim_end_matches([':', ']']).to_owned(), text })
    }

    fn plain(words: &str) -> Option<Self> {
        let text = words.trim_start_matches("[ ]").split_whitespace().collect::<Vec<_>>().join(" ");
        (!text.is_empty()).then(|| Self { id: format!("R-{}", &text::sha256(&text)[..5]), text })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn requirements(markdown: &str) -> Vec<String> {
        let shown = |each: Requirement| if each.id.starts_with("R-") { each.text } else { each.id };
        Spec::from_words(markdown).requirements().into_iter().map(shown).collect()
    }

    #[test]
    fn requirements_are_labels_or_else_items_or_else_headings() {
        let labelled =
            "- **REQ-1**: Log in\n  - FR2.1 By mail\n- UTF-8 is fine\n\n| R3 | Pay |\n| R4 | Ship |\n\n### CART-7: Add";
        assert_eq!(requirements(labelled), ["REQ-1", "FR2.1", "R3", "R4", "CART-7"]);
        let listed = "## Cart\n1. Add an\n   item\n   - by `id`\n2. Pay\n## Non-goals\n### Later\n- Ship\n## More\n- Log\n```\n- no\n```";
        assert_eq!(requirements(listed), ["Add an item by id", "Pay", "Log"]);
        assert_eq!(requirements("# Shop\n## Background\nx\n## Cart\ny"), ["Cart"]);
        assert_eq!(requirements("-\u{a0}Add\u{a0}one\n•\tPay\n\u{1b}[1m- Log\u{1b}[0m"), ["Add one", "Pay", "Log"]);
    }
}
