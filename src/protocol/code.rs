//! Card codes such as `APP-001`, which compare by prefix and number.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

pub const MAX_PREFIX: usize = 24;
const MAX_DIGITS: usize = 9;

/// Inline and `Copy`, because a sweep handles one per card and per dependency.
#[derive(Clone, Copy)]
pub struct Code {
    prefix: [u8; MAX_PREFIX],
    number: u32,
    /// How many digits it was written with; no part of its identity.
    width: u8,
}

impl Code {
    /// A code written with at least three digits, if the prefix is a valid one.
    pub fn new(prefix: &str, number: u32) -> Option<Self> {
        format!("{prefix}-{number:03}").parse().ok()
    }

    pub fn prefix(&self) -> &str {
        let len = self.prefix.iter().position(|&byte| byte == 0).unwrap_or(MAX_PREFIX);
        std::str::from_utf8(&self.prefix[..len]).unwrap_or_default()
    }

    pub fn number(&self) -> u32 {
        self.number
    }

    #[must_use]
    pub fn with_number(self, number: u32) -> Self {
        Self { number, ..self }
    }

    /// One spelling for `APP-1` and `APP-001`: that of [`Code::new`].
    #[must_use]
    pub fn usual(self) -> Self {
        Self { width: 3, ..self }
    }

    /// The code that `text` starts with, and the text after it.
    pub fn leading(text: &str) -> Option<(Self, &str)> {
        let bytes = text.as_bytes();
        if !bytes.first()?.is_ascii_alphabetic() {
            return None;
        }
        let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
        let mut word = &bytes[..bytes.iter().take_while(is_in_word).count()];
        while let [rest @ .., b'-' | b'_'] = word {
            word = rest;
        }
        let width = word.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        let (prefix, digits) = word.split_at(word.len() - width);
        let prefix =
            prefix.strip_suffix(b"-").filter(|prefix| prefix.len() <= MAX_PREFIX && !prefix.ends_with(b"-"))?;
        if width > MAX_DIGITS {
            return None;
        }
        let number = digits.iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0'));
        let mut code = Self { prefix: [0; MAX_PREFIX], number, width: width as u8 };
        code.prefix.iter_mut().zip(prefix).for_each(|(upper, byte)| *upper = byte.to_ascii_uppercase());
        Some((code, &text[word.len()..]))
    }

    /// Splits `[APP-001] Name` or `APP-001: Name` into code and name.
    pub fn in_title(title: &str) -> Option<(Self, &str)> {
        let title = title.trim_start_matches(|c: char| c.is_whitespace() || c == '*');
        let (inner, closer) = title.strip_prefix('[').map_or((title, ':'), |inner| (inner.trim_start(), ']'));
        let (code, rest) = Self::leading(inner)?;
        let rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '*');
        let name = if rest.is_empty() { rest } else { rest.strip_prefix(closer)? };
        Some((code, name.trim_start_matches(['*', ':']).trim()))
    }

    /// The commonest prefix among a project's codes, or with none, one made from its name.
    pub fn usual_prefix(codes: impl Iterator<Item = Self>, project: &str) -> String {
        let mut counts = std::collections::BTreeMap::new();
        codes.for_each(|code| *counts.entry(code.with_number(0)).or_insert(0_usize) += 1);
        let commonest = counts.into_iter().rev().max_by_key(|&(_, count)| count);
        commonest.map_or_else(|| Self::prefix_for(project), |(code, _)| code.prefix().to_owned())
    }

    /// A prefix made from a project's name: `[SDLC] Web shop` gives `WEB`.
    pub fn prefix_for(name: &str) -> String {
        let name = name.to_ascii_uppercase().replace(super::PROJECT_MARK, "");
        let mut words = name.split(|c: char| !c.is_ascii_alphanumeric());
        let word = words.find(|word| word.starts_with(|c: char| c.is_ascii_alphabetic())).unwrap_or("CARD");
        word.chars().take(8).collect()
    }
}

impl PartialEq for Code {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number && self.prefix == other.prefix
    }
}

impl Eq for Code {}

impl Hash for Code {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(&self.prefix);
        state.write_u32(self.number);
    }
}

impl Ord for Code {
    fn cmp(&self, other: &Self) -> Ordering {
        // Nearly all share a prefix, and equality is much the cheaper test.
        if self.prefix == other.prefix { self.number.cmp(&other.number) } else { self.prefix.cmp(&other.prefix) }
    }
}

impl PartialOrd for Code {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let code = format_args!("{}-{:02$}", self.prefix(), self.number, usize::from(self.width));
        if f.width().is_some() { f.pad(&code.to_string()) } else { f.write_fmt(code) }
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Code {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match Self::leading(text.trim_matches(['[', ']', ' '])) {
            Some((code, "")) => Ok(code),
            _ => Err(format!("`{text}` is not a card code such as APP-001")),
        }
    }
}

serde_as_text!(Code);

#[cfg(test)]
mod tests {
    use super::*;

    fn code(text: &str) -> Code {
        text.parse().unwrap()
    }

    #[test]
    fn codes_compare_by_prefix_and_number() {
        assert_eq!(code("app-1"), code("APP-001"));
        assert!(code("APP-2") < code("APP-10"));
        assert_eq!(code("my-app-007").to_string(), "MY-APP-007");
    }

    #[test]
    fn titles_carry_a_code_in_brackets_or_before_a_colon() {
        for title in ["[APP-001] Add --- 🎉", "APP-001: Add --- 🎉", " **[ app-1 ]** Add --- 🎉"] {
            assert_eq!(Code::in_title(title), Some((code("APP-1"), "Add --- 🎉")), "{title}");
        }
        for title in
            ["UTF-8 support", "Fix APP-001", "[WIP] x", "[APP-1234567890] x", "[APP--1] x", "[APP-] x", "[APP-1a] x"]
        {
            assert_eq!(Code::in_title(title), None, "{title}");
        }
    }
}
