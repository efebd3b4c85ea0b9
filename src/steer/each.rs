//! One job over many files, as in a migration: a card for each file, or for each batch of files.

use std::path::Path;
use std::process::Command;

use globset::GlobBuilder;
use rustc_hash::FxHashSet;

use super::{Adder, Draft};
use crate::board::{Board, local};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::model::{Back, Card, Project, Want};
use crate::protocol::{Code, paths, sections, text};

/// The header tag that the cards of one job share. It holds a hash of the title that they were made from.
const TAG: &str = "EACH";
const MAX_CARDS: usize = 5_000;
const PLACEHOLDER: &str = "{}";

pub struct Each<'a> {
    /// `{}` in its title, summary, criteria or command stands for a card's files.
    pub template: &'a Draft,
    pub files: &'a [String],
    pub batch: usize,
}

impl Each<'_> {
    /// Drafts for the files that no earlier card of this job has, whether that card is open or done.
    pub async fn drafts(&self, board: &dyn Board, project: &Project, adder: &Adder<'_>) -> Result<Vec<Draft>> {
        if Code::in_title(&self.template.title).is_some() {
            return Err(Error::usage("several cards can't share one code").hint("Leave the code out of the title."));
        }
        let job = &text::sha256(self.template.title.trim())[..6];
        let earlier = adder.cards().iter().filter(|card| card.header().and_then(|header| header.tag(TAG)) == Some(job));
        // A list may leave out the sections of a Done card.
        let want = |card: &Card| Want { project: project.id.clone(), card: card.id.clone(), back: Back::Nothing };
        let (brief, whole): (Vec<&Card>, Vec<&Card>) = earlier.partition(|card| card.body().is_empty());
        let reads = board.fetch(&[], &brief.into_iter().map(want).collect::<Vec<_>>()).await.reads;
        let read = reads.into_iter().collect::<Result<Vec<_>>>()?;
        let earlier = whole.into_iter().chain(read.iter().flatten());
        let covered: FxHashSet<String> =
            earlier.flat_map(|card| sections::predicted_files(card.description())).collect();

        let left: Vec<&str> = self.files.iter().filter(|file| !covered.contains(*file)).map(String::as_str).collect();
        let batches = left.chunks(self.batch.max(1));
        if batches.len() > MAX_CARDS {
            let error = Error::usage(format!("that makes {} cards, over the limit of {MAX_CARDS}", batches.len()));
            return Err(error.hint("Narrow the glob, or put several files on a card with --batch N."));
        }
        batches.map(|files| self.draft(job, files)).collect()
    }

    fn draft(&self, job: &str, files: &[&str]) -> Result<Draft> {
        let mut draft = self.template.clone();
        let label = text::shorten(&text::list(files, 2), 120).into_owned();
        draft.title = match draft.title.contains(PLACEHOLDER) {
            true => draft.title.replace(PLACEHOLDER, &label),
            false => format!("{}: {label}", draft.title),
        };
        let names = files.iter().map(|file| format!("`{file}`")).collect::<Vec<_>>().join(", ");
        for words in draft.criteria.iter_mut().chain([&mut draft.summary]) {
            *words = words.replace(PLACEHOLDER, &names);
        }
        let paths =
            files.iter().map(|file| if file.starts_with('-') { format!("./{file}") } else { (*file).to_owned() });
        let arguments = shlex::try_join(paths.collect::<Vec<_>>().iter().map(String::as_str)).map_err(Error::failed)?;
        draft.verify = draft.verify.map(|command| command.replace(PLACEHOLDER, &arguments));
        draft.header.rest = format!("[{TAG}:{job}] {}", draft.header.rest).trim_end().to_owned();
        draft.files.extend(files.iter().map(|file| spelling(file)).collect::<Result<Vec<_>>>()?);
        Ok(draft)
    }
}

/// The path in a form that reads back from a card as itself.
fn spelling(file: &str) -> Result<String> {
    let reads_back = |path: &String| {
        sections::predicted_files(&Draft { files: vec![path.clone()], ..Draft::default() }.description()) == [file]
    };
    [file.to_owned(), format!("./{file}")].into_iter().filter(|path| !paths::escapes(path)).find(reads_back).ok_or_else(
        || {
            Error::usage(format!("the file name {file:?} can't be written on a card"))
                .hint("Rename it, or narrow the glob.")
        },
    )
}

/// The project's files that match `glob` or lie in a folder that does, sorted, from the root of its repository.
pub fn matching_files(config: &Config, project: &Project, glob: &str) -> Result<Vec<String>> {
    let (repo, board) = (config.project(&project.name).repo, local::folder(config));
    let pattern = glob.trim().trim_start_matches("./").trim_end_matches('/');
    let matcher = GlobBuilder::new(pattern).literal_separator(true).build().map_err(Error::usage)?.compile_matcher();
    let mut files = match known_to_git(&repo) {
        Some(files) => files,
        None => walk(&repo, "").map_err(|cause| Error::io("list", &repo, cause))?,
    };
    // Only a plain name takes in all that lies under it, or `src/*` would reach into every folder.
    files.retain(|file| matcher.is_match(file) || Path::new(file).starts_with(pattern));
    files.retain(|file| Some(repo.join(file)).is_some_and(|path| path.is_file() && !path.starts_with(&board)));
    files.sort_unstable();
    files.dedup();
    if files.is_empty() {
        let error = Error::usage(format!("no file in {} matches `{glob}`", repo.display()));
        return Err(error.hint(
            "The glob starts at that folder, `**/` stands for any depth, and git's ignored files are left out.",
        ));
    }
    Ok(files)
}

/// `None` outside a repository.
fn known_to_git(repo: &Path) -> Option<Vec<String>> {
    let list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    let output = Command::new("git").args(list).current_dir(repo).output().ok().filter(|ran| ran.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).split_terminator('\0').map(str::to_owned).collect())
}

fn walk(root: &Path, folder: &str) -> std::io::Result<Vec<String>> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(root.join(folder))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        match entry.file_type()?.is_dir() {
            _ if name.starts_with('.') => {}
            true => files.extend(walk(root, &format!("{folder}{name}/"))?),
            false => files.push(format!("{folder}{name}")),
        }
    }
    Ok(files)
}
