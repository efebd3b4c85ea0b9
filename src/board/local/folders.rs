//! A project's folders, the stages that they stand for, and the names of the files in them.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::config::BoardConfig;
use crate::error::{Error, Result};
use crate::protocol::Stage;
use crate::spread::spread;

/// How deep folders may nest in a project, as `7-done/2026/june` does.
const MAX_DEPTH: usize = 4;
/// A folder whose own size is above this, at about a thousand names, is worth a thread.
const LARGE: u64 = 32 << 10;
/// File times are this coarse at worst, so a folder changed more lately may change again and keep its time.
const TICK: Duration = Duration::from_secs(2);

#[derive(Debug, Clone)]
pub struct ProjectDir<'a> {
    pub config: &'a BoardConfig,
    pub path: PathBuf,
    /// The path as people are shown it.
    pub shown: String,
}

#[derive(Debug)]
pub struct Folder {
    /// From the project's folder, whose own is empty.
    pub name: String,
    pub stage: Stage,
    /// Sorted. Empty for a stage that was not asked for.
    pub files: Vec<String>,
    changed: SystemTime,
}

impl Folder {
    pub fn is_done(&self) -> bool {
        self.stage == Stage::Done
    }
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { [folder, "/", name].concat() }
}

/// The folder and the file name.
pub fn split(id: &str) -> (&str, &str) {
    id.rsplit_once('/').unwrap_or(("", id))
}

/// Whether `name` is one visible name, and so can't lead out of its folder.
pub fn is_plain(name: &str) -> bool {
    let plain = matches!(Path::new(name).components().next(), Some(Component::Normal(_)));
    plain && !name.starts_with('.') && !name.contains(|c: char| c == '/' || c.is_control())
}

/// Editors' swap, lock and backup files have another ending, or start with one of these marks.
fn is_card(name: &str) -> bool {
    let ends_in = |ending: &str| {
        name.len()
            .checked_sub(ending.len())
            .and_then(|at| name.get(at..))
            .is_some_and(|end| end.eq_ignore_ascii_case(ending))
    };
    !name.starts_with(['.', '~']) && (ends_in(".md") || ends_in(".markdown"))
}

/// The names of the cards and of the visible folders in `path`, sorted.
pub fn entries(path: &Path) -> io::Result<(Vec<String>, Vec<String>)> {
    let (mut files, mut folders) = (Vec::new(), Vec::new());
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let name = entry.file_name().into_string().unwrap_or_else(|name| name.to_string_lossy().into_owned());
        let kind = entry.file_type()?;
        if is_card(&name) && (kind.is_file() || kind.is_symlink()) {
            files.push(name);
        } else if is_plain(&name) && (kind.is_dir() || (kind.is_symlink() && entry.path().is_dir())) {
            folders.push(name);
        }
    }
    files.sort_unstable();
    folders.sort_unstable();
    Ok((files, folders))
}

impl ProjectDir<'_> {
    pub fn fail(&self, verb: &str, id: &str, cause: impl std::fmt::Display) -> Error {
        Error::io(verb, Path::new(&join(&self.shown, id)), cause)
    }

    /// A folder inside Done is an archive. One inside another column sets its cards aside.
    pub fn stage_of(&self, folder: &str) -> Stage {
        match folder.split_once('/') {
            None if folder.is_empty() => Stage::Aside,
            None => self.config.stage_of(folder),
            Some((column, _)) if self.config.stage_of(column) == Stage::Done => Stage::Done,
            Some(_) => Stage::Aside,
        }
    }

    pub fn columns(&self) -> Result<Vec<String>> {
        entries(&self.path).map(|(_, folders)| folders).map_err(|cause| self.fail("list", "", cause))
    }

    /// The folder for `stage`, however it is spelt, and whether it exists.
    pub fn column(&self, stage: Stage, columns: &[String]) -> (String, bool) {
        match columns.iter().find(|name| self.stage_of(name) == stage) {
            Some(name) => (name.clone(), true),
            None => {
                let own = self.config.columns.get(&stage).filter(|name| is_plain(name)).cloned();
                (own.unwrap_or_else(|| format!("{}-{}", stage as usize, stage.key())), false)
            }
        }
    }

    /// The folder for `stage`, made if need be.
    pub fn make_column(&self, stage: Stage) -> Result<String> {
        if stage == Stage::Aside {
            return Err(Error::usage("Aside is no column").hint("Move the card's file to a folder of your own."));
        }
        let (name, exists) = self.column(stage, &self.columns()?);
        match if exists { Ok(()) } else { fs::create_dir(self.path.join(&name)) } {
            Err(cause) if cause.kind() != ErrorKind::AlreadyExists => Err(self.fail("make", &name, cause)),
            _ => Ok(name),
        }
    }

    /// The files of the wanted stages as they were at one moment, or `None` if someone moved one meanwhile.
    pub fn snapshot(&self, wanted: impl Fn(Stage) -> bool + Sync) -> Result<Option<Vec<Folder>>> {
        let changed = |name: &str| self.path.join(name).metadata().and_then(|folder| folder.modified());
        let recently = SystemTime::now() - TICK;
        let look = |name: &String| changed(name).and_then(|at| Ok((at, self.look(name, &wanted)?)));
        let (mut folders, mut level) = (Vec::new(), vec![String::new()]);
        while !level.is_empty() {
            let is_large = |name: &&String| self.path.join(name).metadata().is_ok_and(|folder| folder.len() > LARGE);
            let mut looks = Vec::new();
            spread(&level, level.iter().filter(is_large).count(), look, |look| looks.push(look));
            for (name, look) in std::mem::take(&mut level).into_iter().zip(looks) {
                let (changed, (mut files, inner)) = match look {
                    Ok(listed) => listed,
                    Err(cause) if cause.kind() == ErrorKind::NotFound && !name.is_empty() => return Ok(None),
                    Err(cause) => return Err(self.fail("list", &name, cause)),
                };
                // A link is followed to a column, but no further, since it may lead in a circle.
                let deeper =
                    |inner: &String| inner.split('/').count() <= MAX_DEPTH && !self.path.join(inner).is_symlink();
                level.extend(
                    inner.iter().map(|inner| join(&name, inner)).filter(|inner| name.is_empty() || deeper(inner)),
                );
                let stage = self.stage_of(&name);
                files.retain(|_| wanted(stage));
                folders.push(Folder { name, stage, files, changed });
            }
        }
        folders.sort_by(|a, b| a.name.split('/').cmp(b.name.split('/')));
        let still = |folder: &Folder| {
            let same_files = || entries(&self.path.join(&folder.name)).is_ok_and(|(files, _)| files == folder.files);
            changed(&folder.name).is_ok_and(|at| at == folder.changed)
                && (folder.changed < recently || !wanted(folder.stage) || same_files())
        };
        Ok(folders.iter().all(still).then_some(folders))
    }

    /// A column that isn't wanted is still looked into if it may hold folders that set cards aside.
    fn look(&self, name: &str, wanted: &impl Fn(Stage) -> bool) -> io::Result<(Vec<String>, Vec<String>)> {
        let stage = self.stage_of(name);
        let needed = name.is_empty() || wanted(stage) || (stage != Stage::Done && wanted(Stage::Aside));
        if needed { entries(&self.path.join(name)) } else { Ok(Default::default()) }
    }

    /// Whether the missing file `id` is back in a moment. Some editors save by renaming it away and writing it anew.
    pub fn reappears(&self, id: &str) -> bool {
        let changed = self.path.join(split(id).0).metadata().and_then(|folder| folder.modified());
        let is_back = |_| {
            std::thread::sleep(Duration::from_millis(10));
            self.path.join(id).exists()
        };
        changed.is_ok_and(|at| at + TICK > SystemTime::now()) && (0..5).any(is_back)
    }

    /// Where the file `id` may have been dragged to: those of its name in other folders, last moved first.
    pub fn namesakes(&self, id: &str) -> Result<Vec<String>> {
        let mut found: Vec<_> = (self.columns()?.iter().map(String::as_str).chain([""]))
            .map(|folder| join(folder, split(id).1))
            .filter_map(|other| Some((self.path.join(&other).symlink_metadata().ok()?, other)))
            .collect();
        found.sort_by_key(|(file, _)| std::cmp::Reverse((file.ctime(), file.ctime_nsec())));
        Ok(found.into_iter().map(|(_, other)| other).collect())
    }
}

/// Whether `id` could name a card inside a project.
pub fn is_id(id: &str) -> bool {
    let (folder, name) = split(id);
    is_card(name) && !id.starts_with('/') && (folder.is_empty() || folder.split('/').all(is_plain))
}
