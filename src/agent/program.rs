//! Finding an agent's program.

use std::path::{Path, PathBuf};

use rustix::fs::Access;

use crate::config::{Agent, Config};
use crate::error::{Error, Result};
use crate::protocol::text;

pub(super) fn named<'a>(config: &'a Config, name: &str) -> Result<&'a Agent> {
    config.agents.get(name).ok_or_else(|| {
        Error::usage(format!("there is no [agents.{}] in {}", text::inert(name, 60), config.file.display()))
            .hint("Add it, with a `preset` or a `command`.")
    })
}

/// The program of the agent called `name`, if it is there and can be run. Starts nothing, so it spends nothing.
pub fn locate(config: &Config, name: &str) -> Result<PathBuf> {
    let agent = named(config, name)?;
    let given = agent.command.first().or(agent.program.as_ref()).map(String::as_str);
    let program = given.or(agent.preset.map(|preset| preset.name())).unwrap_or_default();
    let runs = |path: &PathBuf| path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok();
    let key = if agent.preset.is_some() { "program" } else { "command" };
    if program.contains('/') {
        let path = config.path(program);
        let fault = if path.exists() { "is not an executable file" } else { "does not exist" };
        let error = Error::failed(format!("{} {fault}", path.display()));
        let hint = format!("Check `{key}` under [agents.{name}], and the file's permissions.");
        return Some(path).filter(runs).ok_or_else(|| error.hint(hint));
    }
    let search = agent.env.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH"));
    let search = search.unwrap_or_else(|| "/usr/bin:/bin".into());
    // A relative entry would find a program in the card's worktree, which an agent wrote.
    let folders = std::env::split_paths(&search).filter(|folder| Path::is_absolute(folder));
    folders.map(|folder| folder.join(program)).find(runs).ok_or_else(|| {
        let mut hint = format!("Install it, or give its full path as `{key}` under [agents.{name}].");
        if program.contains(' ') {
            hint = "Give the program and each argument as separate strings.".to_owned();
        }
        Error::failed(format!("`{program}` is not on PATH")).hint(hint)
    })
}
