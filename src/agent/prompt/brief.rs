//! Gathering what an agent needs to know of a card.

use std::path::Path;

use serde_json::{Value, json};

use super::{BUILT_IN, data, diff, files, fill, overrides};
use crate::agent::Role;
use crate::config::{Config, Gates, ProjectConfig};
use crate::error::{Error, Result};
use crate::model::{Card, Comment};
use crate::protocol::{Kind, TagKind, scan, text};

// The most that each part takes, in bytes.
const CARD: usize = 256 << 10;
const DIFF: usize = 256 << 10;
const COMMENT: usize = 16 << 10;
const CONVERSATION: usize = 48 << 10;
const DEPENDENCIES: usize = 48 << 10;
const LEARNINGS: usize = 8 << 10;
const FILE: usize = 24 << 10;
const FILES: usize = 96 << 10;
const MOST_DEPENDENCIES: usize = 50;

/// With the spec, the context of a project that names none.
const USUAL_CONTEXT: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "CONTRIBUTING.md"];

/// What a prompt is made from. Start from [`Brief::new`], and set the other fields as needed.
#[derive(Clone, Copy)]
pub struct Brief<'a> {
    pub config: &'a Config,
    pub project: &'a ProjectConfig,
    pub role: Role,
    /// With its whole thread.
    pub card: &'a Card,
    /// The card's worktree.
    pub dir: &'a Path,
    /// The user's checkout, which holds `LEARNINGS.md` and the context files. Default: the project's.
    pub repo: &'a Path,
    /// Those of the card's repository. Default: the config's.
    pub gates: &'a Gates,
    /// With their threads.
    pub dependencies: &'a [Card],
    pub status: Option<&'a Card>,
    /// For review: the change to judge. Any size will do.
    pub diff: &'a str,
    /// For review: one of `review.lenses`.
    pub lens: Option<&'a str>,
    /// What the worker itself has to tell, such as a merge conflict to resolve or saved work to go on from.
    pub notes: &'a [String],
}

impl<'a> Brief<'a> {
    pub fn new(config: &'a Config, project: &'a ProjectConfig, role: Role, card: &'a Card, dir: &'a Path) -> Self {
        let repo = &project.repo;
        Self {
            config,
            project,
            role,
            card,
            dir,
            repo,
            gates: &config.gates,
            dependencies: &[],
            status: None,
            diff: "",
            lens: None,
            notes: &[],
        }
    }

    /// An error means that the project's own template is broken.
    pub fn prompt(&self) -> Result<String> {
        let is_report = self.card.header().is_some_and(|header| header.kind() == Kind::Report);
        let name = if self.role == Role::Research && is_report { "report" } else { self.role.key() };
        fill(Some(overrides(self.project)?), &format!("{name}.md"), None, self.values()?)
    }

    fn values(&self) -> Result<Value> {
        let card = self.card;
        let reviewing = self.role == Role::Review;
        let shown = |kind| newest(card, kind).map(|comment| data(&words(comment), COMMENT));
        Ok(json!({
            "code": card.label(),
            "card": data(&format!("{}\n\n{}", card.title(), card.description()), CARD),
            "research": shown(TagKind::ResearchComplete),
            // A retry context retells the builder's summary, so a reviewer gets the last review in its place.
            "retry": shown(TagKind::Retry).filter(|_| !reviewing),
            "last_review": shown(TagKind::ReviewReject).filter(|_| reviewing),
            "conversation": self.conversation(),
            "dependencies": self.results(),
            "learnings": self.learnings(),
            "files": self.context(),
            "domain": self.domain(),
            "gates": self.gates.commands(),
            "notes": self.notes.iter().take(8).map(|note| data(note, COMMENT)).collect::<Vec<_>>(),
            "diff": data(&diff::fit(self.diff, DIFF), DIFF + 1024),
            "diff_is_cut": self.diff.len() > DIFF,
            "lens": self.lens.map(|lens| self.lens_text(lens)).transpose()?,
        }))
    }

    /// Questions, and all that people said, oldest first. When there is too much the newest are kept, and plain comments
    /// have room of their own, so that chat never crowds out an instruction.
    fn conversation(&self) -> Vec<Value> {
        let entry = |comment: &'a Comment| {
            let tags = comment.tags();
            let has = |kind| tags.iter().any(|tag| tag.kind == kind);
            let by_worker = comment.author.parse().is_ok_and(|slot| self.config.slots.contains_key(&slot));
            // A line such as `Cost: $5` reads as a tag, whoever writes it.
            let by_person = !by_worker && tags.iter().all(|tag| tag.kind.is_command() || tag.kind == TagKind::Cost);
            let kind = match () {
                () if has(TagKind::Steer) => "instruction",
                () if has(TagKind::Rework) => "rework",
                () if has(TagKind::NeedsClarification) => "question",
                () if by_person && comment.trusted && !scan::prose(&comment.body).is_empty() => "comment",
                () => return None,
            };
            Some((kind, comment))
        };
        let (mut room, mut kept) = ([CONVERSATION / 2; 2], Vec::new());
        for (kind, comment) in self.card.comments().iter().rev().filter_map(entry) {
            let room = &mut room[usize::from(kind == "comment")];
            if *room > 0 {
                let text = data(&words(comment), COMMENT);
                *room = room.saturating_sub(text.len());
                kept.push(json!({"kind": kind, "text": text}));
            }
        }
        kept.reverse();
        kept
    }

    fn results(&self) -> Vec<String> {
        let cards = &self.dependencies[..self.dependencies.len().min(MOST_DEPENDENCIES)];
        let result = |card: &Card| {
            let result = newest(card, TagKind::BuildComplete).or_else(|| newest(card, TagKind::ResearchComplete));
            // A stranger's title is shown to no agent but the one whose card a person approved.
            let title = if card.stranger.is_none() { card.title() } else { "" };
            let text = format!("{title}\n{}", result.map(words).unwrap_or_default());
            data(&text, COMMENT.min(DEPENDENCIES / cards.len()))
        };
        cards.iter().map(result).collect()
    }

    fn learnings(&self) -> Vec<String> {
        let file = self.file("LEARNINGS.md", LEARNINGS);
        let posted = self.status.and_then(|status| newest(status, TagKind::Retrospective)).map(words);
        file.into_iter().chain(posted).map(|text| data(&text, LEARNINGS + 100)).collect()
    }

    fn context(&self) -> Vec<Value> {
        let usual = || USUAL_CONTEXT.map(str::to_owned).into_iter().chain([self.project.spec.display().to_string()]);
        let (mut room, mut seen, mut shown) = (FILES, Vec::new(), Vec::new());
        for path in self.project.context.clone().unwrap_or_else(|| usual().collect()) {
            // With no room left, a file is still named, and the agent can open it.
            if let Some(text) = self.file(&path, FILE.min(room)).filter(|text| room == 0 || !seen.contains(text)) {
                room = room.saturating_sub(text.len());
                shown.push(json!({"path": path, "text": data(&text, FILE + 100)}));
                seen.push(text);
            }
        }
        shown
    }

    /// From the user's checkout, or else from the worktree. An agent wrote the worktree, so a reviewer takes no
    /// guidance from it, and a link out of it is not followed.
    fn file(&self, path: &str, max: usize) -> Option<String> {
        files::start(&self.repo.join(path), max).or_else(|| {
            let (file, top) = (self.dir.join(path).canonicalize().ok()?, self.dir.canonicalize().ok()?);
            (self.role != Role::Review && file.starts_with(top)).then(|| files::start(&file, max))?
        })
    }

    fn domain(&self) -> Option<&str> {
        let name = self.card.header()?.tag("DOMAIN")?.trim();
        self.config.domains.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?.1.prompt.as_deref()
    }

    /// A lens is the name of a template under `lenses/`, or else says in its own words what to look at.
    fn lens_text(&self, lens: &str) -> Result<String> {
        if lens.trim().is_empty() {
            return Err(Error::usage("review.lenses has an empty entry").hint("Name a lens, such as \"security\"."));
        }
        let (folder, name) = (overrides(self.project)?, format!("lenses/{}.md", lens.trim().to_lowercase()));
        if folder.join(&name).is_file() || BUILT_IN.iter().any(|(known, _)| *known == name) {
            return fill(Some(folder), &name, None, json!({"code": self.card.label()}));
        }
        Ok(format!("Look only at this: {lens}\n"))
    }
}

fn newest(card: &Card, kind: TagKind) -> Option<&Comment> {
    card.comments().iter().rev().find(|comment| comment.tags().iter().any(|tag| tag.kind == kind))
}

/// A comment as it reads. Its tags stay, since they may carry text.
fn words(comment: &Comment) -> String {
    text::printable(&comment.body).into_owned()
}
