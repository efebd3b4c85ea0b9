//! Asana's HTML as a tree, in which each node knows its place in the source.

use std::ops::Range;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

const MAX_DEPTH: usize = 64;

pub struct Node {
    /// Empty for text.
    pub tag: String,
    /// The text itself, or where a link or image points.
    pub value: String,
    pub children: Vec<Node>,
    pub html: Range<usize>,
}

impl Node {
    fn element(start: &BytesStart, html: Range<usize>) -> Self {
        let tag = String::from_utf8_lossy(start.name().as_ref()).into_owned();
        let attribute = |name: &str| Some(start.try_get_attribute(name).ok()??.unescape_value().ok()?.into_owned());
        // An image's own address expires within minutes.
        let attachment = || Some(format!("{ATTACHMENT}{}", attribute("data-asana-gid").filter(|_| tag == "img")?));
        let value = attachment().or_else(|| attribute("href")).or_else(|| attribute("src")).unwrap_or_default();
        Self { tag, value, children: Vec::new(), html }
    }

    fn text(value: &str, html: Range<usize>) -> Self {
        Self { tag: String::new(), value: value.to_owned(), children: Vec::new(), html }
    }

    pub fn plain(&self) -> String {
        if self.tag.is_empty() { self.value.clone() } else { self.children.iter().map(Self::plain).collect() }
    }

    pub fn descendants<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        for child in &self.children {
            visit(child);
            child.descendants(visit);
        }
    }
}

const ATTACHMENT: &str = "https://app.asana.com/app/asana/-/get_asset?asset_id=";

pub fn parse(html: &str) -> Result<Node, String> {
    let mut reader = Reader::from_str(html);
    let mut open: Vec<Node> = Vec::new();
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event().map_err(|cause| cause.to_string())?;
        let span = start..reader.buffer_position() as usize;
        let node = match event {
            Event::Start(_) if open.len() == MAX_DEPTH => return Err(format!("it nests over {MAX_DEPTH} deep")),
            Event::Start(tag) => {
                open.push(Node::element(&tag, span));
                continue;
            }
            Event::End(_) => {
                let node = open.pop().ok_or("a tag is closed twice")?;
                Node { html: node.html.start..span.end, ..node }
            }
            Event::Empty(tag) => Node::element(&tag, span),
            Event::Text(_) => Node::text(&html[span.clone()], span),
            Event::CData(data) => Node::text(&String::from_utf8_lossy(&data), span),
            Event::GeneralRef(_) => match &html[span.clone()] {
                "&nbsp;" => Node::text(" ", span),
                entity => Node::text(&unescape(entity).unwrap_or(entity.into()), span),
            },
            Event::Eof => return Err("it is not one whole <body>".to_owned()),
            _ => continue,
        };
        match open.last_mut() {
            Some(parent) => parent.children.push(node),
            None if node.tag == "body" => return Ok(node),
            None => {}
        }
    }
}
