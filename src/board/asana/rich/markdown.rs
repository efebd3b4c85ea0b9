//! Writing the tree as Markdown, with a map back to the HTML.

use std::ops::Range;

use super::tree::Node;
use crate::protocol::Header;

/// A stretch of the Markdown, and the HTML that it came from.
pub struct Piece {
    pub text: Range<usize>,
    pub html: Range<usize>,
    /// The two are the same byte for byte, so it can be cut anywhere.
    pub verbatim: bool,
}

#[derive(Default)]
pub struct Markdown {
    pub text: String,
    pub pieces: Vec<Piece>,
    /// What each line starts with, inside quotes and lists.
    margin: String,
    /// The current line holds more than its margin and bullet.
    begun: bool,
    /// A block has just ended its line, so a line break after it adds none.
    after_block: bool,
    /// The mark around each line of a code span or struck text.
    wrap: String,
    literal: bool,
}

impl Markdown {
    fn mark(&mut self, mark: &str) {
        if self.text.is_empty() || self.text.ends_with('\n') {
            self.text.push_str(&self.margin);
        }
        self.text.push_str(mark);
        self.after_block = false;
    }

    fn break_line(&mut self) {
        self.mark("\n");
        self.begun = false;
    }

    fn end_line(&mut self) {
        if self.begun {
            self.break_line();
        }
    }

    fn words(&mut self, node: &Node) {
        let verbatim = node.value.len() == node.html.len();
        let mut at = node.html.start;
        for line in node.value.split_inclusive('\n') {
            let words = line.trim_end_matches('\n');
            if !words.is_empty() {
                self.mark("");
                let (start, html) = (self.text.len(), if verbatim { at..at + words.len() } else { node.html.clone() });
                self.text.push_str(words);
                self.pieces.push(Piece { text: start..self.text.len(), html, verbatim });
                self.begun = true;
            }
            if words.len() < line.len() && !std::mem::take(&mut self.after_block) {
                let wrap = self.wrap.clone();
                self.mark(&wrap);
                self.break_line();
                self.text.push_str(&if wrap.is_empty() { wrap } else { format!("{}{wrap}", self.margin) });
            }
            at += line.len();
        }
    }

    pub fn children(&mut self, node: &Node) {
        for (index, child) in node.children.iter().enumerate() {
            let ends_line =
                node.children.get(index + 1).is_none_or(|next| next.value.starts_with('\n') || is_block(next));
            self.node(child, ends_line);
        }
    }

    /// Inline formatting that shows in the Markdown. Within one line, it is kept or replaced whole.
    fn marked(&mut self, node: &Node, open: &str, close: &str) {
        self.mark("");
        let (start, earlier) = (self.text.len(), self.pieces.len());
        self.text.push_str(open);
        let outer = std::mem::replace(&mut self.wrap, if open == close { open.to_owned() } else { String::new() });
        self.children(node);
        self.wrap = outer;
        self.mark(close);
        self.begun = true;
        if !self.text[start..].contains('\n') {
            self.pieces.truncate(earlier);
            self.pieces.push(Piece { text: start..self.text.len(), html: node.html.clone(), verbatim: false });
        }
    }

    /// Lines of their own: `first` opens the first one, and `margin` the others.
    fn block(&mut self, node: &Node, first: &str, margin: &str) {
        self.end_line();
        self.mark(first);
        self.margin.push_str(margin);
        self.children(node);
        self.margin.truncate(self.margin.len() - margin.len());
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.break_line();
        }
        self.after_block = true;
    }

    fn node(&mut self, node: &Node, ends_line: bool) {
        let ticks = |least: usize| {
            let longest = node.plain().split(|c| c != '`').map(str::len).max().unwrap_or(0);
            "`".repeat(least.max(longest + 1))
        };
        match node.tag.as_str() {
            "" => self.words(node),
            _ if self.literal => self.children(node),
            "h1" | "h2" | "h3" | "h4" if Header::is_line(&node.plain()) => self.block(node, "", ""),
            "h1" => self.block(node, "# ", ""),
            "h2" => self.block(node, "## ", ""),
            "h3" | "h4" => self.block(node, "### ", ""),
            "hr" => self.block(node, "***", ""),
            "p" | "tr" => self.block(node, "", ""),
            "br" => self.break_line(),
            "ul" | "ol" => {
                let bullet = if node.tag == "ol" { "1. " } else { "- " };
                for item in node.children.iter().filter(|item| !item.tag.is_empty()) {
                    self.block(item, if item.tag == "li" { bullet } else { "" }, &"   "[..bullet.len()]);
                }
            }
            "td" | "th" => {
                self.mark(if self.begun { " | " } else { "" });
                self.children(node);
            }
            "blockquote" => {
                self.block(node, "> ", "> ");
                // With no empty line, Markdown would take the next line for part of the quote.
                self.break_line();
                self.after_block = true;
            }
            "pre" => {
                let fence = ticks(3);
                self.end_line();
                self.mark(&format!("{fence}text\n"));
                self.literal = true;
                self.children(node);
                self.literal = false;
                self.end_line();
                self.mark(&format!("{fence}\n"));
                self.after_block = true;
            }
            "code" => self.marked(node, &ticks(1), &ticks(1)),
            "s" => self.marked(node, "~~", "~~"),
            "img" => self.marked(node, "![", &format!("]({})", node.value)),
            // Asana links anything that looks like an address, even a file's name.
            "a" if node.children.is_empty() || !is_own_address(node) => {
                self.marked(node, "[", &format!("]({})", node.value));
            }
            // A bold line is a heading. Other bold is left out, since it may split a tag.
            "strong" if !self.begun && ends_line && could_be_heading(&node.plain()) => {
                self.marked(node, "**", "**");
            }
            _ => self.children(node),
        }
    }
}

/// Tags and paths are not, and stars around a path would read as a glob.
fn could_be_heading(words: &str) -> bool {
    !words.contains(['[', '\n']) && (words.contains(' ') || !words.contains(['/', '.']))
}

fn is_block(node: &Node) -> bool {
    ["ul", "ol", "pre", "blockquote", "table"].contains(&node.tag.as_str())
}

fn is_own_address(link: &Node) -> bool {
    let (words, address) = (link.plain(), link.value.trim_end_matches('/'));
    let scheme = address.strip_suffix(words.trim_end_matches('/'));
    scheme.is_some_and(|scheme| ["", "http://", "https://", "mailto:"].contains(&scheme))
}
