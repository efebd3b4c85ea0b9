//! From what a person typed to the project or card that they mean.

use super::census::Census;
use crate::board::Board;
use crate::config::{same_project, unmarked};
use crate::error::{Error, Result};
use crate::model::{Card, Project, Scope};
use crate::protocol::{Code, text};

/// A card and its project. Its thread may not have been read.
#[derive(Debug, Clone)]
pub struct Found {
    pub project: Project,
    pub card: Card,
}

fn names<'a>(projects: impl IntoIterator<Item = &'a Project>) -> String {
    text::list(projects.into_iter().map(|project| &project.name), 20)
}

/// The project called `wanted`, or with no name all of them. Never empty.
pub async fn projects(board: &dyn Board, wanted: Option<&str>) -> Result<Vec<Project>> {
    let found = board.projects().await?;
    let names: Vec<&str> = found.projects.iter().map(|project| project.name.as_str()).collect();
    let passed_over = found.passed_over.iter().find(|name| wanted.is_none_or(|wanted| same_project(name, wanted)));
    match (pick(&names, wanted), passed_over) {
        (Ok(picked), _) if !picked.is_empty() => Ok(picked.into_iter().map(|at| found.projects[at].clone()).collect()),
        (_, Some(name)) => Err(Error::usage(format!("the config has an agent, and doesn't name the project `{name}`"))
            .hint(format!("Add [projects.{name:?}] to the config."))),
        (picked, None) => Err(picked.err().unwrap_or_else(no_project)),
    }
}

fn no_project() -> Error {
    Error::usage("the board has no project").hint("Run `sweepboard init NAME` to make one.")
}

/// Which of these projects' names `wanted` means. With no name, all of them.
pub fn pick(names: &[&str], wanted: Option<&str>) -> Result<Vec<usize>> {
    let Some(wanted) = wanted else { return Ok((0..names.len()).collect()) };
    // A name typed in full tells apart two projects that differ only in case or in `[SDLC]`.
    let is_meant = |name: &str| if names.contains(&wanted) { name == wanted } else { same_project(name, wanted) };
    let picked: Vec<usize> = (0..names.len()).filter(|&at| is_meant(names[at])).collect();
    if !picked.is_empty() {
        return Ok(picked);
    }
    let error = Error::usage(format!("there is no project `{wanted}`"));
    Err(match text::closest(unmarked(wanted), names.iter().map(|name| unmarked(name))) {
        Some(name) => error.hint(format!("Did you mean `{name}`?")),
        None if names.is_empty() => no_project(),
        None => error.hint(format!("The projects are {}.", text::list(names, 20))),
    })
}

/// The project called `wanted`, or the only one.
pub async fn project(board: &dyn Board, wanted: Option<&str>) -> Result<Project> {
    match <[Project; 1]>::try_from(projects(board, wanted).await?) {
        Ok([project]) => readable(&project).map(|()| project),
        Err(several) => Err(Error::usage(format!("there are several projects: {}", names(&several)))
            .hint("Pick one with --project NAME.")),
    }
}

pub(super) fn readable(project: &Project) -> Result<()> {
    project.fault.as_ref().map_or(Ok(()), |fault| Err(Error::failed(fault)))
}

/// The one card that `name` means, in the project called `wanted` or else in any. `name` is a code, or `STATUS`.
pub async fn find(board: &dyn Board, wanted: Option<&str>, name: &str) -> Result<Found> {
    if name.trim().eq_ignore_ascii_case("status") {
        let project = project(board, wanted).await?;
        let missing = || Error::failed(format!("{} has no Status card", project.name));
        let card = project.status().cloned().ok_or_else(|| missing().hint("Run `sweepboard sweep` to make it."))?;
        return Ok(Found { project, card });
    }
    let projects = projects(board, wanted).await?;
    let Ok(code) = name.parse::<Code>() else {
        return Err(not_found(board, &projects, name).await);
    };
    let mut found = Vec::new();
    for project in projects.iter().filter(|project| project.fault.is_none()) {
        let cards = with_code(board, project, code).await?;
        found.extend(cards.into_iter().map(|card| Found { project: project.clone(), card }));
    }
    match <[Found; 1]>::try_from(found) {
        Ok([found]) => Ok(found),
        Err(none) if none.is_empty() => {
            projects.iter().try_for_each(readable)?;
            Err(not_found(board, &projects, name).await)
        }
        Err(several) => Err(ambiguous(code, &several)),
    }
}

/// The project's open cards with this code, or with none, its Done ones.
pub(super) async fn with_code(board: &dyn Board, project: &Project, code: Code) -> Result<Vec<Card>> {
    if let Some(census) = Census::of(project)
        && let Some(cards) = census.find(board, &project.id, code).await?
    {
        return Ok(cards);
    }
    board.find(&project.id, code).await
}

fn ambiguous(code: Code, found: &[Found]) -> Error {
    if found.iter().any(|each| each.project.id != found[0].project.id) {
        let error =
            Error::usage(format!("{code} is in several projects: {}", names(found.iter().map(|each| &each.project))));
        return error.hint("Pick one with --project NAME.");
    }
    let places = found.iter().map(|each| each.card.url.as_deref().unwrap_or(each.card.title()));
    Error::failed(format!("{} cards have the code {code}: {}", found.len(), text::list(places, 5)))
        .hint("Give each a code of its own, in its title.")
}

async fn not_found(board: &dyn Board, projects: &[Project], name: &str) -> Error {
    // Only open cards are suggested, since listing Done can take many requests.
    let lists: Vec<_> = projects.iter().map(|project| (project.id.as_str(), Scope::Open)).collect();
    let cards = board.fetch(&lists, &[]).await.lists.into_iter().flatten().flatten();
    let typed = name.parse::<Code>().ok().map(Code::usual);
    let spelt = typed.map_or_else(|| name.to_uppercase(), |code| code.to_string());
    let distance = |code: Code| match name.parse() == Ok(code.number()) {
        true => 0,
        false => strsim::damerau_levenshtein(&spelt, &code.to_string()),
    };
    let mut near: Vec<_> = cards.filter_map(|card| card.code()).map(|code| (distance(code), code)).collect();
    near.sort_unstable();
    near.dedup();
    let least = near.first().map_or(0, |&(distance, _)| distance.min(2));
    let meant: Vec<String> =
        near.iter().take(3).filter(|each| each.0 == least).map(|each| each.1.to_string()).collect();
    let error = match typed {
        Some(_) => Error::failed(format!("there is no card {} in {}", name.to_uppercase(), names(projects))),
        None => Error::usage(format!("`{name}` is neither a card code, such as APP-001, nor STATUS")),
    };
    match meant.as_slice() {
        [] => error.hint("`sweepboard status` lists the cards."),
        meant => error.hint(format!("Did you mean {}?", meant.join(" or "))),
    }
}
