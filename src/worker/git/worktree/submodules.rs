//! Work inside submodules, which a commit of the repository around them does not hold.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Worktree;
use crate::error::{Error, Result};
use crate::protocol::text;
use crate::worker::git::{Git, Sha, files, short};

/// The mode of a gitlink: the entry that names a submodule's commit.
const GITLINK: &str = "160000";

/// How the submodules were when the worktree was handed over, so that what set-up or a gate left is not taken for work.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Baseline {
    links: BTreeMap<String, Sha>,
    heads: BTreeMap<String, Sha>,
    stamps: BTreeSet<String>,
}

/// Edits inside submodules. They can't land, so they are kept on a branch of their own. That is never pushed: a
/// submodule may be private where the repository around it is public.
#[derive(Debug, Clone)]
pub struct Stranded {
    /// Its one commit holds just the changed files, and names the deleted ones.
    pub branch: String,
    pub submodules: Vec<String>,
}

/// All paths are from the top of the worktree.
struct Submodule {
    path: String,
    link: Sha,
    /// `None` if it is not checked out.
    head: Option<Sha>,
    /// Its head is a commit that exists only here.
    unpushed: bool,
    /// The files that differ from its newest commit that others have.
    changed: Vec<PathBuf>,
}

impl Worktree {
    /// Every submodule, outer ones first.
    async fn submodules(&self) -> Result<Vec<Submodule>> {
        let (mut found, mut parents) = (Vec::new(), vec![String::new()]);
        while let Some(parent) = parents.pop() {
            let git = self.git.confined_to(self.top().join(&parent));
            for entry in git.list(&["ls-files", "-z", "--stage"]).await? {
                // One whose folder is gone has been removed, which a commit can say.
                let Some((link, name)) = gitlink(&entry).filter(|(_, name)| git.folder().join(name).is_dir()) else {
                    continue;
                };
                let submodule = self.inspect(format!("{parent}{name}"), link.to_owned()).await?;
                parents.extend(submodule.head.is_some().then(|| format!("{}/", submodule.path)));
                found.push(submodule);
            }
        }
        Ok(found)
    }

    async fn inspect(&self, path: String, link: Sha) -> Result<Submodule> {
        let git = self.git.confined_to(self.top().join(&path));
        let (mut head, mut unpushed, mut names) = (None, false, vec![PathBuf::new()]);
        if git.folder().join(".git").exists() {
            head = git.commit_at("HEAD").await.unwrap_or_default();
        }
        if let Some(head) = &head {
            let shared = self.newest_shared(&git, &path, head).await?;
            unpushed = shared.as_ref() != Some(head);
            names = self.untracked(&git, &path).await?;
            let diff = ["diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=all"];
            names.extend(match &shared {
                Some(shared) => git.paths(&[&diff[..], &[shared, "--"]].concat()).await?,
                None => git.paths(&["ls-files", "-z"]).await?,
            });
        }
        let changed = names.iter().flat_map(|name| files::under(self.top(), &Path::new(&path).join(name))).collect();
        Ok(Submodule { path, link, head, unpushed, changed })
    }

    /// A submodule's new files, less those that the project ignores, such as the `__pycache__` that a test run leaves.
    async fn untracked(&self, git: &Git, path: &str) -> Result<Vec<PathBuf>> {
        let mut names = git.paths(&["ls-files", "-z", "--others", "--exclude-standard"]).await?;
        if !names.is_empty() {
            let asked: String = names.iter().map(|name| format!("{path}/{}\0", name.display())).collect();
            let asked = format!("{path}\0{asked}");
            let check = ["check-ignore", "-z", "--no-index", "--stdin"];
            let ignored = self.git.ask_with(&check, asked.as_bytes()).await?.unwrap_or_default();
            let ignored: BTreeSet<&Path> = ignored.split('\0').map(Path::new).collect();
            // A rule that covers the whole submodule, such as `vendor/`, says nothing about its files.
            if !ignored.contains(Path::new(path)) {
                names.retain(|name| !ignored.contains(&*Path::new(path).join(name)));
            }
        }
        Ok(names)
    }

    /// The newest commit behind `head` that the submodule's remote has, or that we were handed.
    async fn newest_shared(&self, git: &Git, path: &str, head: &str) -> Result<Option<Sha>> {
        let Baseline { links, heads, .. } = &self.note.submodules;
        let mut args = vec!["rev-list", "--boundary", "--ignore-missing", head, "--not", "--remotes"];
        args.extend(links.get(path).into_iter().chain(heads.get(path)).map(String::as_str));
        let own = git.run(&args).await?;
        let boundary = own.lines().find_map(|line| line.strip_prefix('-'));
        Ok(if own.is_empty() { Some(head) } else { boundary }.map(str::to_owned))
    }

    pub async fn submodule_paths(&self) -> Result<Vec<String>> {
        let entries = self.git.list(&["ls-files", "-z", "--stage"]).await?;
        Ok(entries.iter().filter_map(|entry| Some(gitlink(entry)?.1.to_owned())).collect())
    }

    pub(super) async fn baseline(&self) -> Result<Baseline> {
        let mut baseline = Baseline::default();
        for Submodule { path, link, head, changed, .. } in self.submodules().await? {
            baseline.stamps.extend(changed.iter().map(|file| files::stamp(self.top(), file)));
            baseline.heads.extend(head.map(|head| (path.clone(), head)));
            baseline.links.insert(path, link);
        }
        Ok(baseline)
    }

    /// Keeps any new work in submodules. Gives those whose gitlinks must stay as they were: nobody has moved them, or
    /// nobody else could fetch the commit.
    pub(super) async fn save_submodules(&mut self, branch: &str) -> Result<Vec<String>> {
        let (mut pinned, mut edited, mut work) = (Vec::new(), Vec::new(), BTreeSet::new());
        let baseline = &self.note.submodules;
        for Submodule { path, head, unpushed, mut changed, .. } in self.submodules().await? {
            if head.is_some() && !baseline.links.contains_key(&path) && self.is_undeclared(&path).await? {
                // `git add` took some tool's repository for a submodule. Its files count like any others.
                self.git.run(&["update-index", "--force-remove", "--", &path]).await?;
                continue;
            }
            if unpushed || (head.is_some() && head.as_ref() == baseline.heads.get(&path)) {
                pinned.push(path.clone());
            }
            changed.retain(|file| !baseline.stamps.contains(&files::stamp(self.top(), file)));
            edited.extend((!changed.is_empty()).then_some(path));
            work.extend(changed);
        }
        self.stranded = None;
        if !work.is_empty() {
            self.stranded = Some(Stranded { branch: self.keep_apart(branch, &work).await?, submodules: edited });
        }
        Ok(pinned)
    }

    /// Whether the worktree's own index has `path` as a gitlink that `.gitmodules` does not name.
    async fn is_undeclared(&self, path: &str) -> Result<bool> {
        let named = ["config", "--file=.gitmodules", "--fixed-value", "--get-regexp", r"\.path$", path];
        Ok(!self.git.succeeds(&named).await? && self.submodule_paths().await?.iter().any(|own| own == path))
    }

    /// Names the branch. The same work always gets the same one.
    async fn keep_apart(&self, branch: &str, work: &BTreeSet<PathBuf>) -> Result<String> {
        let exists = |file: &&PathBuf| self.top().join(file).symlink_metadata().is_ok();
        let (present, deleted): (Vec<_>, Vec<_>) = work.iter().partition(exists);
        let names: Vec<_> = present.iter().map(|file| [file.as_os_str().as_bytes(), b"\0"].concat()).collect();
        let (git, _index) = self.git.with_empty_index()?;
        git.pipe(&["update-index", "--add", "-z", "--stdin"], &names.concat()).await?;
        let tree = git.run(&["write-tree"]).await?;

        let deleted: String = deleted.iter().map(|file| format!("Deleted: {}\n", file.display())).collect();
        let kept = format!("{branch}-submodules-{}", short(&text::sha256(format!("{tree}{deleted}"))));
        if self.repo.local_tip(&kept).await?.is_none() {
            let commit = git.commit(&tree, &[], &format!("Keep edits made inside submodules\n\n{deleted}")).await?;
            self.repo.set_branch(&kept, &commit).await?;
        }
        Ok(kept)
    }

    /// Moves the edited submodules out of the worktree, so that no gate passes thanks to what won't land.
    pub fn put_stranded_aside(&mut self) -> Result<()> {
        for path in self.stranded.take().into_iter().flat_map(|stranded| stranded.submodules) {
            let folder = self.top().join(path);
            // An inner one has gone with the one around it.
            if folder.exists() {
                self.move_out(&folder)?;
                std::fs::create_dir(&folder).map_err(|cause| Error::io("make", &folder, cause))?;
            }
            self.note.set_up = None;
        }
        self.write_note()
    }

    /// The submodules that `commit` moves from where `onto` has them, to a commit that can't be fetched.
    pub async fn unfetchable(&mut self, onto: &str, commit: &str) -> Result<Vec<String>> {
        let changes = self.git.list(&["diff-tree", "-r", "-z", "--ignore-submodules=none", onto, commit]).await?;
        let mut missing = Vec::new();
        for change in changes.chunks_exact(2).filter(|change| change[0].split(' ').nth(1) == Some(GITLINK)) {
            let (path, folder) = (&change[1], self.top().join(&change[1]));
            self.scratch(commit).await?;
            let was_checked_out = folder.join(".git").exists();
            let update = ["--literal-pathspecs", "submodule", "update", "--init", "--checkout", "--force", "--", path];
            if !self.git.succeeds(&update).await? {
                missing.push(path.clone());
            }
            if !was_checked_out {
                let emptied = std::fs::remove_dir_all(&folder).and_then(|()| std::fs::create_dir(&folder));
                emptied.map_err(|cause| Error::io("empty", &folder, cause))?;
            }
        }
        Ok(missing)
    }
}

/// The commit and the path, if this entry of `git ls-files --stage` is a gitlink.
fn gitlink(entry: &str) -> Option<(&str, &str)> {
    let (facts, path) = entry.strip_prefix(GITLINK)?.split_once('\t')?;
    Some((facts.split_whitespace().next()?, path))
}
