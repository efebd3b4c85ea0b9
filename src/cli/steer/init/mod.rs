//! `init`

mod settings;

use std::fmt::{self, Display};
use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use self::settings::{Settings, quoted};
use super::{Context, Exit, user};
use crate::board::{self, Board};
use crate::config::{Config, FILE_NAME, same_project};
use crate::error::{Error, Result};
use crate::model::Project;
use crate::protocol::text::printable;
use crate::steer;

const STATUS_STEP: &str = "create the Status card";

/// Write a config, and create a project with its columns and Status card
///
/// It adds only what is missing, and never overwrites a config, so it is safe to run again.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The project's name [default: that of the config's folder]
    name: Option<String>,
    #[command(flatten)]
    settings: Settings,
    /// Add to an existing hosted project without asking
    #[arg(short, long)]
    yes: bool,
}

#[derive(Serialize)]
struct Report {
    config: PathBuf,
    project: String,
    url: Option<String>,
    steps: Vec<String>,
    /// The global options that the next commands need.
    #[serde(skip)]
    options: String,
}

impl Args {
    pub async fn run(self, context: &Context) -> Exit {
        let here = std::env::current_dir().map_err(|cause| Error::io("read", Path::new("."), cause))?;
        let file = here.join(context.config_file.as_deref().unwrap_or(Path::new(FILE_NAME)));
        let is_new = !file.exists() && (context.config_file.is_some() || !has_config_above(&here));
        let fresh = |name: &str| Config::parse(&self.settings.render(name)?, file.clone()).map(Arc::new);
        let given = self.name.as_deref().or(context.project.as_deref()).map(str::trim);
        let mut config = if is_new { fresh(given.unwrap_or(&folder_name(&file)))? } else { context.config()? };
        self.settings.check_against(&config)?;

        let mut board = board::open(&config, &user())?;
        let known = existing(&*board, &config).await?;
        let name = choose(given, &config, &known);
        if is_new && board.is_hosted() && !config.named_projects().any(|named| named == name) {
            config = fresh(&name)?;
            board = board::open(&config, &user())?;
        }
        if board.is_hosted() && !config.wants_project(&name) {
            let error = Error::usage(format!("{} doesn't name the project `{name}`", config.file.display()));
            return Err(error.hint(format!("Add [projects.{}] to it, and run this again.", quoted(&name))));
        }
        let (existed, mut planned) = board.setup(&name, true).await?;
        let has_status = known.iter().any(|project| project.name == name && project.status().is_some());
        planned.extend((!has_status).then(|| STATUS_STEP.to_owned()));
        if board.is_hosted() && existed && !planned.is_empty() && !self.yes {
            confirm(&name, &planned)?;
        }

        let mut steps = Vec::new();
        if is_new {
            write_new(&file, &self.settings.render(&name)?).map_err(|cause| Error::io("write", &file, cause))?;
            steps.push(format!("write {}", file.strip_prefix(&here).unwrap_or(&file).display()));
        }
        steps.extend(board.setup(&name, false).await?.1);
        if is_new || known.is_empty() {
            steps.extend(ignore_board(&config)?);
        }
        let project = steer::project(&*board, Some(&name)).await?;
        steer::ensure_status(&*board, &config, &project).await?;
        steps.extend(project.status().is_none().then(|| STATUS_STEP.to_owned()));
        project.notes.iter().for_each(|note| context.warn(note));

        let options = options(context, (board.projects().await?.projects.len() > 1).then_some(&name));
        let report = Report { config: config.file.clone(), project: project.name, url: project.url, steps, options };
        context.show(&report, || &report);
        Ok(0)
    }
}

/// A config outside the repository that we are in belongs to some other work.
fn has_config_above(here: &Path) -> bool {
    let nearest = here.ancestors().find(|folder| folder.join(FILE_NAME).is_file() || folder.join(".git").is_dir());
    nearest.is_some_and(|folder| folder.join(FILE_NAME).is_file())
}

fn folder_name(file: &Path) -> String {
    let folder = file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    Some(folder.trim_start_matches('.').trim()).filter(|name| !name.is_empty()).unwrap_or("main").to_owned()
}

async fn existing(board: &dyn Board, config: &Config) -> Result<Vec<Project>> {
    let no_folder = board::folder(config).is_some_and(|folder| !folder.exists());
    Ok(if no_folder { Vec::new() } else { board.projects().await?.projects })
}

/// The project's name as the board spells it. With none given, a project that is there comes before a new one.
fn choose(given: Option<&str>, config: &Config, known: &[Project]) -> String {
    let (folder, names) = (folder_name(&config.file), || known.iter().map(|project| project.name.as_str()));
    let on_board =
        |name: &str| names().find(|each| *each == name).or_else(|| names().find(|each| same_project(each, name)));
    let configured = config.named_projects().next().or(names().next());
    let name = given.or(on_board(&folder)).or(configured).unwrap_or(&folder);
    on_board(name).unwrap_or(name).to_owned()
}

fn confirm(name: &str, steps: &[String]) -> Result<()> {
    let plan = format!("`{name}` exists, and init would:\n  - {}", steps.join("\n  - "));
    if !io::stdin().is_terminal() {
        return Err(Error::usage(format!("the project {plan}")).hint("Nothing was changed. Pass --yes to go ahead."));
    }
    eprint!("The project {}\nGo ahead? [y/N] ", printable(&plan));
    let answer = io::stdin().lines().next().and_then(io::Result::ok).unwrap_or_default();
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Error::failed("nothing was changed")),
    }
}

fn write_new(file: &Path, text: &str) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(file)?.write_all(text.as_bytes())
}

/// The board's own `.gitignore` holds on every branch, unlike a line in the repository's.
fn ignore_board(config: &Config) -> Result<Option<String>> {
    let Some(folder) = board::folder(config) else { return Ok(None) };
    let file = folder.join(".gitignore");
    if file.exists() || config.root().starts_with(&folder) {
        return Ok(None);
    }
    let rule = "# A stash or a switch of branch would rewind the board.\n*\n";
    write_new(&file, rule).map_err(|cause| Error::io("write", &file, cause))?;
    Ok(Some("have git ignore the board".to_owned()))
}

fn options(context: &Context, project: Option<&String>) -> String {
    let file = context.config_file.as_ref().map(|file| ("--config", file.to_string_lossy().into_owned()));
    let options = file.into_iter().chain(project.map(|name| ("--project", name.clone())));
    options.map(|(option, value)| format!(" {option} {}", shlex::try_quote(&value).unwrap_or_default())).collect()
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (good, bold) = (Context::GOOD, Context::BOLD);
        self.steps.iter().try_for_each(|step| writeln!(f, "{good}✓{good:#} {}", printable(step)))?;
        let state = if self.steps.is_empty() { "was set up already" } else { "is ready" };
        let place = self.url.as_ref().map(|url| format!(" at {url}")).unwrap_or_default();
        writeln!(f, "{bold}{}{bold:#} {state}{}\n\nNext:", printable(&self.project), printable(&place))?;
        let next = ["add \"Your first task\"", "sweep", "status"];
        next.iter().try_for_each(|command| writeln!(f, "  sweepboard {command}{}", printable(&self.options)))
    }
}
