//! Finding secrets in commits, and making commits that lack them.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, MatchKind};

use super::{Repo, Sha};
use crate::agent::Secrets;
use crate::error::{Error, Result};

/// Stands in a file where a secret was. It travels with the work, so every machine knows that the file needs mending.
pub const REMOVED: &str = "SECRET-REMOVED-BY-SWEEPBOARD";

/// The git objects that hold a secret: files, folder listings and commit messages.
pub struct Leaks {
    secrets: AhoCorasick,
    objects: BTreeSet<Sha>,
    /// In words that hold no secret.
    pub places: BTreeSet<String>,
}

struct Object<'a> {
    id: String,
    /// Empty for a commit, and for the top folder.
    path: &'a [u8],
    /// Of a commit, just the message. Its author and parents would be the same in any commit made in its place.
    content: &'a [u8],
}

impl Repo {
    /// Searches all that `tip` adds to the target and the base, in every commit.
    pub async fn leaks(&self, secrets: &Secrets, tip: &str) -> Result<Option<Leaks>> {
        let known: Vec<&str> = secrets.never_committed().collect();
        if known.is_empty() {
            return Ok(None);
        }
        let [target, base] = [self.target(), &self.base].map(|branch| self.full_name(branch));
        let list = ["rev-list", "--objects", tip, "--ignore-missing", "--not", &target, &base, "--"];
        let listed = self.git.pipe(&list, b"").await?;
        let format = "--batch=%(objectname) %(objecttype) %(objectsize) %(rest)";
        let batch = self.git.pipe(&["cat-file", format], &listed).await?;
        let any = AhoCorasick::new(&known).map_err(Error::failed)?;
        let found = objects(&batch).flat_map(|object| any.find_overlapping_iter(object.content));
        let mut new = Vec::new();
        for secret in found.map(|found| known[found.pattern()]).collect::<BTreeSet<_>>() {
            if !self.already_holds(secret, tip).await? {
                new.push(secret);
            }
        }
        if new.is_empty() {
            return Ok(None);
        }

        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(new).map_err(Error::failed)?;
        let mut leaks = Leaks { secrets: finder, objects: BTreeSet::new(), places: BTreeSet::new() };
        for Object { id, path, content } in objects(&batch) {
            if leaks.secrets.is_match(content) {
                let place = String::from_utf8_lossy(&leaks.remove_from(path)).into_owned();
                leaks.places.insert(if place.is_empty() { "a commit message or a file's name".into() } else { place });
                leaks.objects.insert(id);
            }
        }
        Ok(Some(leaks).filter(|leaks| !leaks.objects.is_empty()))
    }

    /// Whether a file or a file's name has `value` on the target or the base, now or when `tip` left them. Such a value
    /// is no secret, which is also how a person clears a false alarm.
    async fn already_holds(&self, value: &str, tip: &str) -> Result<bool> {
        let mut commits = BTreeSet::from([self.target_tip().await?, self.base_tip().await?]);
        for commit in commits.clone() {
            commits.extend(self.git.ask(&["merge-base", tip, &commit]).await?);
        }
        for commit in &commits {
            let names = self.git.run(&["ls-tree", "-r", "-z", "--name-only", commit]).await?;
            // On stdin, since anyone can see a program's arguments.
            let grep = ["grep", "-qF", "-f", "-", commit, "--"];
            if names.contains(value) || self.git.ask_with(&grep, value.as_bytes()).await?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `tip` if it is safe to push. Otherwise one commit in place of all that the remote's `branch` lacks, with
    /// [`REMOVED`] for each secret.
    pub async fn without_secrets(&self, secrets: &Secrets, tip: &str, branch: &str) -> Result<Sha> {
        let Some(leaks) = self.leaks(secrets, tip).await? else { return Ok(tip.to_owned()) };
        let mut forks = Vec::new();
        let settled = [self.target_tip().await?, self.base_tip().await?];
        for shared in self.remote_tip(branch).await?.into_iter().chain(settled) {
            forks.extend(self.git.ask(&["merge-base", tip, &shared]).await?);
        }
        let mut parents = String::new();
        if !forks.is_empty() {
            let newest = ["merge-base", "--independent"].into_iter().chain(forks.iter().map(String::as_str));
            parents = self.git.run(&newest.collect::<Vec<_>>()).await?;
        }
        let parents: Vec<&str> = parents.lines().collect();

        let tree = self.tree_without(&leaks, tip).await?;
        let unpushed = [&["rev-list", "--objects", "--no-object-names", tip, "--not"], &parents[..]].concat();
        let adds_none = self.git.run(&unpushed).await?.lines().all(|id| !leaks.objects.contains(id));
        if adds_none && tree == self.git.tree_of(tip).await? {
            return Ok(tip.to_owned());
        }
        let message = self.git.run(&["log", "-1", "--format=%B", tip, "--"]).await?;
        self.git.commit(&tree, &parents, &String::from_utf8_lossy(&leaks.remove_from(message.as_bytes()))).await
    }

    async fn tree_without(&self, leaks: &Leaks, tip: &str) -> Result<String> {
        let mut entries = Vec::new();
        for entry in self.git.pipe(&["ls-tree", "-r", "-z", tip], b"").await?.split_inclusive(|&byte| byte == 0) {
            let (facts, path) = entry.split_at(memchr::memchr(b'\t', entry).unwrap_or_default());
            let mut facts = String::from_utf8_lossy(facts).into_owned();
            if let Some((mode_and_type, id)) = facts.rsplit_once(' ').filter(|(_, id)| leaks.objects.contains(*id)) {
                let content = leaks.remove_from(&self.git.pipe(&["cat-file", "blob", id], b"").await?);
                let id = self.git.pipe(&["hash-object", "-w", "--stdin"], &content).await?;
                facts = format!("{mode_and_type} {}", String::from_utf8_lossy(&id).trim());
            }
            entries.extend(facts.bytes().chain(leaks.remove_from(path)));
        }
        let (git, _index) = self.git.with_empty_index()?;
        git.pipe(&["update-index", "-z", "--index-info"], &entries).await?;
        git.run(&["write-tree"]).await
    }
}

impl Leaks {
    fn remove_from(&self, bytes: &[u8]) -> Vec<u8> {
        self.secrets.replace_all_bytes(bytes, &vec![REMOVED; self.secrets.patterns_len()])
    }
}

/// Reads what `git cat-file --batch` prints: for each object a line of id, type, size and path, then its content.
fn objects(mut batch: &[u8]) -> impl Iterator<Item = Object<'_>> {
    std::iter::from_fn(move || {
        let (line, rest) = batch.split_at(memchr::memchr(b'\n', batch)?);
        let mut fields = line.splitn(4, |&byte| byte == b' ');
        let id = String::from_utf8_lossy(fields.next()?).into_owned();
        let is_commit = fields.next()? == b"commit";
        let size: usize = str::from_utf8(fields.next()?).ok()?.parse().ok()?;
        let mut content = rest.get(1..=size).unwrap_or_default();
        if is_commit {
            content = &content[memchr::memmem::find(content, b"\n\n").unwrap_or(size)..];
        }
        batch = rest.get(size + 2..)?;
        Some(Object { id, path: fields.next().unwrap_or_default(), content })
    })
}
