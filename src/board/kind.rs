//! What the rest of the program knows of a kind of board without opening one.

use std::path::PathBuf;
use std::sync::Arc;

use super::Board;
use super::http::Service;
use crate::config::{BoardConfig, Config};
use crate::error::Result;

/// The second argument signs comments where the board doesn't know who is writing.
type Open = fn(&Arc<Config>, &str) -> Result<Arc<dyn Board>>;

/// Each folder under `src/board` gives one, as `KIND`.
pub struct Kind {
    pub open: Open,
    /// The keys under `[board]` that it can't do without. `init` asks for them.
    pub needs: &'static [&'static str],
    /// The other keys that `init` takes for it.
    pub takes: &'static [&'static str],
    /// Checks the values under `[board]`. The error names the key.
    pub check: fn(&BoardConfig) -> Result<(), String>,
    /// Whether a name in `notify.people` can be mentioned.
    pub is_person: fn(&str) -> bool,
    /// What such names are, to follow "but".
    pub people: &'static str,
    pub place: Place,
}

pub enum Place {
    /// In this folder of this machine.
    Folder(fn(&Config) -> PathBuf),
    Hosted(&'static Hosted),
}

pub struct Hosted {
    pub service: Service,
    /// The environment variables that may hold the token, first choice first.
    pub token_variables: &'static [&'static str],
    /// What kind of token it needs, as a phrase.
    pub token_needed: &'static str,
    pub tariff: Tariff,
}

/// What the service allows, and high estimates of what it charges. `doctor` and the web board budget with these.
pub struct Tariff {
    /// What it counts, such as "calls".
    pub unit: &'static str,
    /// A limit on those that holds beside [`Service::requests_per_minute`].
    pub an_hour: Option<usize>,
    pub writes_an_hour: Option<usize>,
    /// How to get more, as a sentence with no full stop.
    pub remedy: &'static str,
    /// Finding and loading a project that is empty.
    pub project: usize,
    pub cards_a_unit: usize,
    pub threads_a_unit: usize,
    /// A worker reading its card and the Status card.
    pub look: usize,
    /// A worker's claim and verdict, and the writes of the sweep after it.
    pub stage: usize,
}

impl Hosted {
    /// How many of the tariff's units may be spent in an hour.
    pub fn allowed_an_hour(&self, board: &BoardConfig) -> usize {
        let paced = 60 * board.requests_per_minute.unwrap_or(self.service.requests_per_minute) as usize;
        self.tariff.an_hour.map_or(paced, |most| most.min(paced))
    }
}

/// Makes `BoardKind`, whose values are the names in lower case.
macro_rules! register {
    ($($(#[$attribute:meta])* $name:ident => $folder:ident,)+) => {
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema, clap::ValueEnum)]
        #[serde(rename_all = "lowercase")]
        #[value(rename_all = "lower")]
        pub enum BoardKind {
            $($(#[$attribute])* $name,)+
        }

        impl BoardKind {
            pub const ALL: &[Self] = &[$(Self::$name),+];

            pub fn about(self) -> &'static Kind {
                match self {
                    $(Self::$name => &$folder::KIND,)+
                }
            }
        }
    };
}
pub(super) use register;

impl super::BoardKind {
    /// As `board.kind` has it.
    pub fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn hosted(self) -> Option<&'static Hosted> {
        match self.about().place {
            Place::Hosted(hosted) => Some(hosted),
            Place::Folder(_) => None,
        }
    }

    pub fn is_hosted(self) -> bool {
        self.hosted().is_some()
    }
}

/// The folder that holds the config's board, unless it is hosted.
pub fn folder(config: &Config) -> Option<PathBuf> {
    match config.board.kind.about().place {
        Place::Folder(folder) => Some(folder(config)),
        Place::Hosted(_) => None,
    }
}

/// Whether `name` has only letters, digits and `signs`.
pub(super) fn is_made_of(name: &str, signs: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || signs.contains(c))
}
