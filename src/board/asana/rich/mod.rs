//! Asana's rich text, read as Markdown and patched in place.

mod markdown;
mod tree;

use std::ops::Range;

use quick_xml::escape::partial_escape;

use self::markdown::{Markdown, Piece};
use self::tree::{Node, parse};
use crate::protocol::Header;

/// A description or comment, with `\n` line ends.
pub struct RichText {
    html: String,
    body: Node,
    markdown: Markdown,
}

impl RichText {
    pub fn parse(html: &str) -> Result<Self, String> {
        let html = match html.trim() {
            "" | "<body/>" | "<body />" => "<body></body>".to_owned(),
            html => crate::protocol::text::unix_lines(html).into_owned(),
        };
        let body = parse(&html)?;
        let mut markdown = Markdown::default();
        markdown.children(&body);
        Ok(Self { html, body, markdown })
    }

    pub fn markdown(&self) -> &str {
        &self.markdown.text
    }

    /// It has no formatting, apart from the links that Asana makes by itself.
    pub fn is_plain(&self) -> bool {
        self.body.children.iter().all(|node| node.tag.is_empty() || node.tag == "a")
    }

    /// The HTML with `line` as its header. Only the part of the line that differs is touched, so that a person's
    /// links and emphasis in the rest of it stay.
    pub fn with_header(&self, line: &str) -> String {
        let (html, text) = (&self.html, self.markdown());
        let Some(old) = Header::locate(text) else {
            let (open, rest) = html
                .split_at(self.body.children.first().map_or(html.len() - "</body>".len(), |first| first.html.start));
            return [open, &partial_escape(line), if text.is_empty() { "" } else { "\n\n" }, rest].concat();
        };
        let pieces = self.markdown.pieces.iter().filter(|piece| old.contains(&piece.text.start));
        let pieces: Vec<&Piece> = pieces.collect();
        // Where the line holds marks that stand for no HTML of their own, all of it is replaced.
        let all_mapped = pieces.iter().map(|piece| piece.text.len()).sum::<usize>() == old.len();
        let (head, tail) = if all_mapped { unchanged_ends(&text[old.clone()], line) } else { (0, 0) };
        let mut changed = old.start + head..old.end - tail;
        let mut cuts = Vec::new();
        for piece in pieces {
            let overlap = piece.text.start.max(changed.start)..piece.text.end.min(changed.end);
            if overlap.is_empty() {
            } else if piece.verbatim {
                let start = piece.html.start + overlap.start - piece.text.start;
                cuts.push(start..start + overlap.len());
            } else {
                changed = changed.start.min(piece.text.start)..changed.end.max(piece.text.end);
                cuts.push(piece.html.clone());
            }
        }
        let new = partial_escape(&line[changed.start - old.start..line.len() - (old.end - changed.end)]);
        let texts = std::iter::once(&*new).chain(std::iter::repeat(""));
        self.splice(cuts.into_iter().zip(texts))
    }

    /// The HTML with a link in place of each image, or `None` if it has no image.
    pub fn with_images_linked(&self) -> Option<String> {
        let mut links = Vec::new();
        self.body.descendants(&mut |node| {
            if node.tag == "img" {
                let address = quick_xml::escape::escape(&node.value);
                links.push((node.html.clone(), format!("<a href=\"{address}\">{address}</a>")));
            }
        });
        (!links.is_empty()).then(|| self.splice(links.iter().map(|(image, link)| (image.clone(), link.as_str()))))
    }

    fn splice<'a>(&self, changes: impl Iterator<Item = (Range<usize>, &'a str)>) -> String {
        let (mut html, mut copied) = (String::new(), 0);
        for (cut, text) in changes {
            html.extend([&self.html[copied..cut.start.max(copied)], text]);
            copied = cut.end;
        }
        html + &self.html[copied..]
    }
}

/// How many bytes two lines share at their start and at their end. At least one character of `old` is left between.
fn unchanged_ends(old: &str, new: &str) -> (usize, usize) {
    fn shared(old: impl Iterator<Item = char>, new: impl Iterator<Item = char>) -> usize {
        old.zip(new).take_while(|(old, new)| old == new).map(|(same, _)| same.len_utf8()).sum()
    }
    let but_last = &old[..old.char_indices().last().map_or(0, |(at, _)| at)];
    let head = shared(but_last.chars(), new.chars());
    let mut rest = old[head..].chars();
    rest.next();
    (head, shared(rest.rev(), new[head..].chars().rev()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{TagKind, scan, sections};

    fn read(inner: &str) -> RichText {
        RichText::parse(&format!("<body>{inner}</body>")).unwrap()
    }

    #[test]
    fn plain_text_comes_back_as_it_was() {
        let text = "[SLOT:--]\n\n## A & b <c>\n- `x`\n\n```sh\n  y\n```\n";
        assert_eq!(read(&partial_escape(text)).markdown(), text);
        assert_eq!(RichText::parse("").unwrap().with_header("H"), "<body>H</body>");
    }

    #[test]
    fn headings_lists_code_and_quotes_stay_recognisable() {
        let rich = read(
            "<h2>Dependencies</h2><ul><li><a href=\"https://app.asana.com/0/1/2\">[APP-1] Login</a></li>\
             <li><s>APP-2</s><ol><li>APP-<em>3</em></li></ol></li></ul><strong>Notes</strong>\nAPP-4\
             <blockquote>a\nb</blockquote><h1>Predicted Files</h1><code>a b.rs</code>\n\
             <a href=\"http://main.rs\">main.rs</a><pre>x\n  y</pre>",
        );
        let expected = "## Dependencies\n- [[APP-1] Login](https://app.asana.com/0/1/2)\n- ~~APP-2~~\n  1. APP-3\n\
            **Notes**\nAPP-4\n> a\n> b\n\n# Predicted Files\n`a b.rs`\nmain.rs\n```text\nx\n  y\n```\n";
        assert_eq!(rich.markdown(), expected);
        assert_eq!(sections::dependencies(expected), ["APP-1".parse().unwrap(), "APP-3".parse().unwrap()]);
    }

    #[test]
    fn tags_count_only_outside_quotes_and_code() {
        for hidden in [
            "<blockquote>x\n\n[CANCEL]</blockquote>",
            "<blockquote><ul><li>[CANCEL]</li></ul><pre>[CANCEL]</pre></blockquote>",
            "<ul><li><blockquote>[CANCEL]</blockquote></li></ul>",
            "<pre>```\n[CANCEL]</pre>",
            "<code>x\n[CANCEL]\n</code>\n",
            "<s>[CANCEL]</s>\n",
            "<a href=\"https://app.asana.com/0/1/2\">[CANCEL] a task's name</a>\n",
        ] {
            let rich = read(&format!("{hidden}[HO<strong>LD]</strong>"));
            assert_eq!(scan::tags(rich.markdown()), [TagKind::Hold.tag()], "{}", rich.markdown());
        }
    }

    #[test]
    fn a_header_edit_keeps_the_formatting_around_it() {
        let rich = read("<em>[SLOT:--] [STAGE:<u>Backlog</u>] ask <a href=\"u\">Ann</a></em>\n<h1>A &amp; b</h1>");
        assert_eq!(
            rich.with_header("[SLOT:T2] [STAGE:Build] [PARKED:<x>] ask [Ann](u)"),
            "<body><em>[SLOT:T2] [STAGE:Build] [PARKED:&lt;x&gt;<u></u>] ask <a href=\"u\">Ann</a></em>\n\
             <h1>A &amp; b</h1></body>"
        );
        assert_eq!(read("<h1>Summary</h1>").with_header("[SLOT:--]"), "<body>[SLOT:--]\n\n<h1>Summary</h1></body>");
    }

    #[test]
    fn any_formatting_of_the_header_can_be_patched() {
        let mut random = fastrand::Rng::with_seed(7);
        let lines = ["[SLOT:--] [STAGE:Backlog] é&", "[SLOT:--] [STAGE:Backlog]", "[SLOT:T2] [STAGE:Build] [RUN:1] é&"];
        for _ in 0..2_000 {
            let (old, new) = (lines[random.usize(..3)], lines[random.usize(..3)]);
            let mut cuts = [0; 2].map(|_| old.char_indices().nth(random.usize(..30)).map_or(old.len(), |(at, _)| at));
            cuts.sort_unstable();
            let [a, b, c] = [&old[..cuts[0]], &old[cuts[0]..cuts[1]], &old[cuts[1]..]].map(partial_escape);
            let tag = ["strong", "em", "code", "s"][random.usize(..4)];
            let before = read(&format!("{a}<{tag}>{b}</{tag}>{c}\n<ul><li>kept</li></ul>"));
            let html = before.with_header(new);
            let expected = Header::patch(before.markdown(), new);
            assert_eq!(RichText::parse(&html).unwrap().markdown(), expected, "{html}");
            assert!(html.ends_with("\n<ul><li>kept</li></ul></body>"), "{html}");
        }
    }

    #[test]
    fn broken_or_endlessly_nested_markup_is_refused() {
        for html in ["<body><em></body>", "<body>", "text", &format!("<body>{}", "<em>".repeat(100_000))] {
            assert!(RichText::parse(html).is_err());
        }
    }
}
