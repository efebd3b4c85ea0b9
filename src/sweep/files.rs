//! The two files of a project that a sweep touches: it reads the spec, and adds to `LEARNINGS.md`.

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use crate::config::ProjectConfig;
use crate::error::{Error, Result};
use crate::model::Spec;
use crate::protocol::learnings::{self, Pattern};
use crate::protocol::text;

pub const MAX_SPEC: usize = 32 << 20;
const GIT_TIMEOUT: Duration = Duration::from_secs(60);

/// The spec's hashes. Only with `fetch` is a `spec_ref` fetched first, since that writes to the repository.
pub async fn spec(project: &ProjectConfig, fetch: bool) -> Spec {
    match spec_bytes(project, fetch).await {
        Ok(Some(bytes)) => Spec::Hashes(spec_hashes(&bytes)),
        Ok(None) => Spec::Missing,
        Err(error) => Spec::Unreadable(error.message),
    }
}

/// The first is the one to store. The others are what a plain `sha256sum` may have given for the same text.
pub fn spec_hashes(bytes: &[u8]) -> Vec<String> {
    let text = text::decode(bytes);
    let forms = text.iter().flat_map(|text| [text::sha256(text), text::sha256(text.replace('\n', "\r\n"))]);
    forms.chain([text::sha256(bytes)]).collect()
}

pub async fn spec_bytes(project: &ProjectConfig, fetch: bool) -> Result<Option<Vec<u8>>> {
    let path = project.repo.join(&project.spec);
    let Some(name) = &project.spec_ref else {
        return match path.metadata() {
            Ok(file) if file.len() > MAX_SPEC as u64 => Err(Error::io("read", &path, "it is over the limit of 32 MB")),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            _ => std::fs::read(&path).map(Some).map_err(|cause| Error::io("read", &path, cause)),
        };
    };
    let remotes = String::from_utf8_lossy(&git(&project.repo, &["remote"]).await?).into_owned();
    let named = remotes.lines().find_map(|remote| Some((remote, name.strip_prefix(remote)?.strip_prefix('/')?)));
    let source = named
        .or_else(|| remotes.lines().find(|remote| *remote == project.remote).map(|remote| (remote, name.as_str())));
    let copy = format!("refs/sweepboard/spec/{}", &text::sha256(name)[..12]);
    let commit = match source {
        Some((remote, branch)) if fetch => {
            git(
                &project.repo,
                &["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", remote, &format!("+{branch}:{copy}")],
            )
            .await?;
            &copy
        }
        Some(_) if git(&project.repo, &["rev-parse", "--verify", &copy]).await.is_ok() => &copy,
        _ => name,
    };
    let file = project.spec.to_string_lossy();
    let blob = git(&project.repo, &["cat-file", "blob", &format!("{commit}:./{file}")]).await;
    if blob.is_err() && git(&project.repo, &["ls-tree", commit, "--", &file]).await?.is_empty() {
        return Ok(None);
    }
    blob.map(Some)
}

async fn git(repo: &Path, args: &[&str]) -> Result<Vec<u8>> {
    let mut git = tokio::process::Command::new("git");
    git.arg("-C").arg(repo).args(args).env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null()).kill_on_drop(true);
    let failed = |cause: &dyn std::fmt::Display| {
        Error::failed(format!("cannot read the spec from project.spec_ref: git {}: {cause}", args[0]))
    };
    let output = tokio::time::timeout(GIT_TIMEOUT, git.output())
        .await
        .map_err(|cause| failed(&cause))?
        .map_err(|cause| failed(&cause))?;
    // A remote's address may hold a token, and this text reaches the dashboard.
    let said = String::from_utf8_lossy(&output.stderr);
    let said = said
        .lines()
        .next()
        .unwrap_or_default()
        .split(' ')
        .filter(|word| !word.contains("://"))
        .collect::<Vec<_>>()
        .join(" ");
    if output.status.success() { Ok(output.stdout) } else { Err(failed(&said)) }
}

pub fn learn(project: &ProjectConfig, patterns: &[Pattern], max_lines: usize) -> Result<()> {
    let path = project.repo.join("LEARNINGS.md");
    let path = path.canonicalize().unwrap_or(path);
    let failed =
        |cause: std::io::Error| Error::io("update", &path, cause).hint("The patterns are on the Status card too.");
    let old = match std::fs::read_to_string(&path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => String::new(),
        read => read.map_err(failed)?,
    };
    let mode = path.metadata().map_or(std::os::unix::fs::PermissionsExt::from_mode(0o644), |file| file.permissions());
    let mut new = tempfile::Builder::new()
        .permissions(mode)
        .tempfile_in(path.parent().unwrap_or(&project.repo))
        .map_err(failed)?;
    new.write_all(learnings::merge(&old, patterns, max_lines).as_bytes())
        .and_then(|()| new.as_file().sync_data())
        .map_err(failed)?;
    new.persist(&path).map(drop).map_err(|refused| failed(refused.error))
}
