//! Checks of the board.

use rustix::fs::Access;

use super::allowance::{self, Load, Use};
use super::{Exam, Finding};
use crate::board::Board;
use crate::board::http::token_needed;
use crate::config::same_project;
use crate::error::{Error, Result};
use crate::model::{Edit, Loaded};
use crate::planner::Severity;
use crate::protocol::{Stage, TagKind, tag, text};
use crate::watch::schedule::Every;

/// The token works, every project can be read, and the planner finds nothing wrong.
pub(super) async fn reach(exam: &Exam) -> Vec<Finding> {
    let look = match (&exam.board, &exam.look) {
        (_, Ok(look)) => look,
        (Err(error), _) if error.message.ends_with("is not set") => {
            let needed = token_needed(exam.config.board.kind);
            let fix = format!("Set it to {needed}, then run `sweepboard cron --install`, which stores it for sweeps.");
            return vec![Finding::failed(error, fix)];
        }
        (_, Err(error)) => {
            return vec![Finding::of(Err(error.clone()), "Check [board] in the config, and the network.")];
        }
    };
    let read = |loaded: &Loaded| {
        let open = loaded.cards.iter().filter(|card| card.column != Stage::Done).count();
        Finding::ok(format!("{} has {}", loaded.project.name, text::count(open, "open card")))
    };
    let mut findings: Vec<Finding> = exam.projects().map(read).collect();
    for problem in look.view.problems.iter().filter(|problem| exam.is_picked(&problem.project)) {
        // The planner says the cause and then the next step.
        let (cause, fix) = problem.text.rsplit_once(". ").unwrap_or((&problem.text, "See `sweepboard status`."));
        let found = if problem.severity == Severity::Warning { Finding::warning } else { Finding::failed };
        if cause.starts_with("the token can't") {
            let fix = format!("Use {}.", token_needed(exam.config.board.kind));
            findings.push(Finding::failed(format!("{}: {cause}", problem.project), fix));
            continue;
        }
        findings.extend(
            (!cause.starts_with("there is no column")).then(|| found(format!("{}: {cause}", problem.project), fix)),
        );
    }
    for warning in &look.warnings {
        let (cause, fix) = warning.rsplit_once(". ").unwrap_or((warning, "See `sweepboard status`."));
        findings.push(if look.snapshot.projects.is_empty() {
            Finding::failed(cause, fix)
        } else {
            Finding::warning(cause, fix)
        });
    }
    let is_there = |name: &str| look.snapshot.projects.iter().any(|loaded| same_project(&loaded.project.name, name));
    let named = exam.config.named_projects().chain(exam.options.project.as_deref());
    findings.extend(named.filter(|name| exam.is_picked(name) && !is_there(name)).map(|name| {
        Finding::failed(format!("there is no project {name}"), "Correct the name, or make it with `sweepboard init`.")
    }));
    findings
}

/// A token's scopes show only in use, so a comment is posted and deleted.
pub(super) async fn writing(exam: &Exam) -> Vec<Finding> {
    let (Ok(board), Some(_)) = (&exam.board, exam.projects().next()) else { return Vec::new() };
    let settings = &exam.config.board;
    if let Some(folder) = crate::board::folder(&exam.config) {
        let writable =
            rustix::fs::access(&folder, Access::WRITE_OK).map_err(|cause| Error::io("write to", &folder, cause));
        let writable = writable.map(|()| format!("{} can be written", folder.display()));
        return vec![Finding::of(writable, "Let this account write there.")];
    }
    let mut findings = Vec::new();
    for loaded in exam.projects() {
        findings.push(match loaded.status.id.as_str() {
            "" => Finding::warning(
                format!("{} has no Status card to try it on", loaded.project.name),
                "Run `sweepboard init`.",
            ),
            _ => Finding::of(touch(&**board, loaded).await, &format!("Use {}.", token_needed(settings.kind))),
        });
    }
    findings
}

async fn touch(board: &dyn Board, Loaded { project, status, .. }: &Loaded) -> Result<String> {
    let trial = tag::comment([TagKind::Hint.tag()], "`sweepboard doctor` is trying the token, and deletes this.");
    if let Some(posted) = board.edit(&project.id, status, Edit::Comment(trial)).await?.comment {
        board.edit(&project.id, status, Edit::DeleteComment(posted.id)).await?;
    }
    Ok(format!("the token can write in {}", project.name))
}

pub(super) async fn columns(exam: &Exam) -> Vec<Finding> {
    let check = |Loaded { project, .. }: &Loaded| match project.missing_columns.as_slice() {
        [] => Finding::ok(format!("{} has all eight", project.name)),
        missing => Finding::failed(
            format!("{} has no column for {}", project.name, text::list(missing, 8)),
            "Run `sweepboard init` to add them, or name your own under [board.columns].",
        ),
    };
    exam.projects().map(check).collect()
}

pub(super) async fn allowance(exam: &Exam) -> Vec<Finding> {
    let Some(load @ Load { every, .. }) = exam.load() else { return Vec::new() };
    // Workers need the other half of the allowance.
    let is_light = |each: &Use| each.used * 2 <= each.allowed;
    let lighter =
        Every::all().find(|&every| allowance::hourly(&exam.config, Load { every, ..load }).iter().all(is_light));
    let fix = lighter.map_or("Use fewer slots or projects with this token.".to_owned(), |every| {
        format!("Sweep less often: `sweepboard cron --install --every {every}`.")
    });
    let check = |each: Use| {
        let text = format!("sweeps every {every} use up to {} of {} {} an hour", each.used, each.allowed, each.what);
        match each {
            _ if is_light(&each) => Finding::ok(text),
            _ if each.used <= each.allowed => Finding::warning(text + ", which leaves little for workers", &fix),
            _ => Finding::failed(text, &fix),
        }
    };
    allowance::hourly(&exam.config, load).into_iter().map(check).collect()
}
