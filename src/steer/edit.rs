//! Commenting on a card, moving it and rewriting it.

use super::Found;
use super::add::check_name;
use super::draft::one_line;
use super::find::with_code;
use crate::board::Board;
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Back, Card, Comment, Edit};
use crate::protocol::{Code, Header, Stage, text};

/// In bytes: under what every service takes in one comment.
const MAX_COMMENT: usize = 60_000;
const ATTEMPTS: usize = 5;

/// Posts a person's own words, so their tags count. Gives the board's record of the comment.
pub async fn comment(board: &dyn Board, found: &Found, words: &str) -> Result<Option<Comment>> {
    let words = text::unix_lines(words);
    let words = words.trim_start_matches('\n').trim_end();
    if words.is_empty() {
        return Err(Error::usage("the comment is empty").hint("Give some text, or a tag such as [HOLD]."));
    }
    if words.len() > MAX_COMMENT {
        let error = Error::usage(format!("the comment is over the limit of {MAX_COMMENT} bytes"));
        return Err(error.hint("Shorten it, or post it in parts."));
    }
    Ok(board.edit(&found.project.id, &found.card, Edit::Comment(words.to_owned())).await?.comment)
}

/// The stage that a person means by `name`: a column's name in any spelling, or its number.
pub fn column(config: &Config, name: &str) -> Result<Stage> {
    let numbered = name.trim().parse().ok().and_then(|number: usize| Stage::COLUMNS.get(number).copied());
    let keys = Stage::COLUMNS.map(Stage::key);
    numbered.or(Some(config.board.stage_of(name))).filter(|&stage| stage != Stage::Aside).ok_or_else(|| {
        Error::usage(format!("there is no column `{name}`")).hint(
            match text::closest(name, keys.iter().map(String::as_str)) {
                Some(meant) => format!("Did you mean `{meant}`?"),
                None => format!("The columns are {}.", keys.join(", ")),
            },
        )
    })
}

/// Only moves the card, as a drag does: the next sweep sets its header to match.
pub async fn move_to(board: &dyn Board, found: &Found, stage: Stage) -> Result<()> {
    insist(board, found, |card| (card.column != stage).then_some(Edit::Move(stage))).await
}

/// Gives the card a new title, a new body or both. Its header line stays, and so does its code unless the title has one.
pub async fn rewrite(board: &dyn Board, found: &Found, title: Option<&str>, body: Option<&str>) -> Result<()> {
    if let Some(title) = title.map(one_line) {
        let (own, name) = Code::in_title(&title).map_or((None, title.as_str()), |(code, name)| (Some(code), name));
        check_name(name)?;
        if let Some(code) = own.filter(|&code| Some(code) != found.card.code())
            && let Some(taken) = with_code(board, &found.project, code).await?.first()
        {
            let error = Error::usage(format!("that code is taken, by \"{}\"", taken.title()));
            return Err(error.hint("Leave the code out of the title to keep the card's own."));
        }
        let title = own.or(found.card.code()).map_or(name.to_owned(), |code| format!("[{code}] {name}"));
        let is_new = |card: &Card| card.name() != name || own.is_some_and(|code| card.code() != Some(code));
        insist(board, found, |card| is_new(card).then(|| Edit::Title(title.clone()))).await?;
    }
    let Some(body) = body.map(text::unix_lines) else { return Ok(()) };
    insist(board, found, |card| {
        // A header that came back with the body is an old copy of the card's own.
        let has_header = Header::locate(&body).is_some_and(|line| Header::is_line(&body[line]));
        let description = match card.header_line() {
            Some(line) if has_header => Header::patch(body.trim(), line),
            Some(line) => format!("{line}\n\n{}", body.trim()).trim_end().to_owned(),
            None => body.trim().to_owned(),
        };
        (description != card.description()).then_some(Edit::Describe(description))
    })
    .await
}

/// Makes the edit that the card calls for as it is now, and again if a sweep gets in between. People win.
async fn insist(board: &dyn Board, found: &Found, edit: impl Fn(&Card) -> Option<Edit>) -> Result<()> {
    let (project, mut attempt) = (&found.project.id, 0);
    loop {
        let gone = || Error::failed(format!("{} is no longer on the board", found.card.label()));
        let card = board.read(project, &found.card.id, Back::Nothing).await?.ok_or_else(gone)?;
        // On a board of files, a namesake may have taken the card's place.
        if card.code() != found.card.code() && card.id != found.card.id {
            return Err(gone());
        }
        let Some(edit) = edit(&card) else { return Ok(()) };
        attempt += 1;
        match board.edit(project, &card, edit).await {
            Err(error) if error.kind == ErrorKind::Stale && attempt < ATTEMPTS => {}
            written => return written.map(drop),
        }
    }
}
