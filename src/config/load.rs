//! Finding, reading and checking the config file.

use std::path::{Path, PathBuf};

use super::{Config, misread};
use crate::error::{Error, Result};
use crate::protocol::text;

pub const FILE_NAME: &str = "sweepboard.toml";
const MAX_BYTES: u64 = 1 << 20;

impl Config {
    /// Reads `file`, or else the config here or in a parent folder.
    pub fn load(file: Option<&Path>) -> Result<Self> {
        let file = match file {
            Some(file) => std::path::absolute(file).map_err(|cause| Error::usage(format!("--config: {cause}")))?,
            None => find()?,
        };
        let unreadable =
            |cause: &dyn std::fmt::Display| Error::usage(format!("cannot read {}: {cause}", file.display()));
        let missing = |cause| unreadable(&cause).hint("Check the path, or run `sweepboard init` to make a config.");
        if std::fs::metadata(&file).map_err(missing)?.len() > MAX_BYTES {
            return Err(unreadable(&"it is over the limit of 1 MB").hint("Check that this is the config file."));
        }
        let text = text::decode(&std::fs::read(&file).map_err(missing)?);
        Self::parse(&text.ok_or_else(|| unreadable(&"it is not UTF-8").hint("Save it as UTF-8."))?, file.clone())
    }

    pub fn parse(text: &str, file: PathBuf) -> Result<Self> {
        let config = in_any_case(text).map_err(|cause| misread::explain(&file, text, &cause))?;
        let config = Self { file: file.clone(), ..config };
        let checks = [
            super::board::check,
            super::project::check,
            super::limits::check,
            super::slots::check,
            super::agents::check,
            super::work::check,
            super::launcher::check,
            super::notify::check,
            super::teams::check,
        ];
        let invalid = |cause| Error::usage(format!("{}: {cause}", file.display())).hint("Edit the file and try again.");
        checks.iter().try_for_each(|check| check(&config)).map_err(invalid)?;
        if (config.board.workspace.is_some() || config.board.owner.is_some()) && !names_kind(text) {
            return Err(invalid("[board] has the keys of a hosted board, but board.kind is missing".to_owned()));
        }
        Ok(config)
    }
}

/// Left out, the kind is `local`, and a hosted board's keys would be passed over in silence.
fn names_kind(text: &str) -> bool {
    text.parse::<toml::Table>().is_ok_and(|file| file.get("board").and_then(|board| board.get("kind")).is_some())
}

/// Every choice is in lower case, so `kind = "GitHub"` is read again as that.
fn in_any_case(text: &str) -> Result<Config, toml::de::Error> {
    let mut text = text.to_owned();
    loop {
        let cause: toml::de::Error = match toml::from_str(&text) {
            Ok(config) => return Ok(config),
            Err(cause) => cause,
        };
        let choice = cause.span().filter(|_| cause.message().starts_with("unknown variant"));
        match choice.and_then(|span| text.get_mut(span)) {
            Some(word) if word.starts_with(['"', '\'']) && word.bytes().any(|byte| byte.is_ascii_uppercase()) => {
                word.make_ascii_lowercase();
            }
            _ => return Err(cause),
        }
    }
}

fn find() -> Result<PathBuf> {
    let here = std::env::current_dir().map_err(|cause| Error::io("read", Path::new("."), cause))?;
    // A worktree has a copy of the config but not of the board, so the main checkout's comes first.
    let folders = here.ancestors().flat_map(|folder| in_main_checkout(folder).into_iter().chain([folder.to_owned()]));
    folders.map(|folder| folder.join(FILE_NAME)).find(|file| file.is_file()).ok_or_else(|| {
        Error::usage(format!("there is no {FILE_NAME} in {} or above it", here.display()))
            .hint("Run `sweepboard init` to make one, or pass --config FILE.")
    })
}

/// For a folder in a git worktree, the same folder in the main checkout.
fn in_main_checkout(folder: &Path) -> Option<PathBuf> {
    let top = folder.ancestors().find(|top| top.join(".git").exists())?;
    let link = std::fs::read_to_string(top.join(".git")).ok()?;
    let own = top.join(link.strip_prefix("gitdir:")?.trim());
    let common = own.join(std::fs::read_to_string(own.join("commondir")).ok()?.trim());
    Some(common.canonicalize().ok()?.parent()?.join(folder.strip_prefix(top).ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(text: &str) -> String {
        Config::parse(text, "/x/sweepboard.toml".into()).unwrap_err().with_hint()
    }

    #[test]
    fn a_choice_has_any_letter_case() {
        let config =
            Config::parse("[board]\nkind = 'LOCAL'\n[project]\nprofile = \"Opus\"", "/x/c.toml".into()).unwrap();
        assert_eq!(config.project("shop").max_cost.plain(), "$20");
        assert!(fault("[board]\nkind = \"Jira\"").contains(":2: unknown variant `jira`"));
    }

    #[test]
    fn any_path_may_start_at_the_home_folder() {
        let config = Config::parse("", "/x/c.toml".into()).unwrap();
        assert_eq!(config.path("~/work"), std::env::home_dir().unwrap().join("work"));
        assert_eq!(config.path("./~work"), Path::new("/x/~work"));
    }

    #[test]
    fn a_board_that_would_be_mistaken_for_another_is_refused() {
        assert!(fault("[board]\nowner = 'acme'\nrepository = 'shop'").contains("board.kind is missing"));
        assert!(fault("[board]\npath = ''").contains("board.path is empty"));
        assert!(fault("[board.columns]\nbuild = 'Doing'\ntest = 'doing'").contains("to both Build and Test"));
        assert!(Config::parse("[board]\nkind = 'local'\nowner = 'acme'", "/x/c.toml".into()).is_ok());
    }

    #[test]
    fn slots_come_in_ranges_and_never_alone() {
        let config = Config::parse("[slots.\"T2..T13\"]\n[slots.gpu]", "/x/c.toml".into()).unwrap();
        assert_eq!(text::list(config.slots.keys(), 3), "GPU, T2, T3 and 10 more");
        assert!(fault("[slots.T2]").contains("at least two slots"));
    }

    #[test]
    fn a_named_project_overrides_the_rest() {
        let text = "[project]\nprofile = \"opus\"\nspec = \"a.md\"\n[projects.\"[SDLC] Shop\"]\nspec = \"b.md\"";
        let config = Config::parse(text, "/x/c.toml".into()).unwrap();
        let shop = config.project("[sdlc] shop");
        assert_eq!((shop.spec.to_str(), shop.max_cost.plain().as_str()), (Some("b.md"), "$20"));
        assert_eq!(config.project("other").spec.to_str(), Some("a.md"));
    }
}
