//! Telling people: by a mention on the board, a webhook or a command.
//!
//! An alert is about a state that the board shows, such as a parked card. Once a channel has taken it, a
//! [mark](Channel::mark) says so in the Status card's facts for as long as that state lasts. So an alert that failed, or
//! whose sweep died first, is still owed, and one that was taken is not.

mod command;
mod owed;
mod sender;
mod webhook;

use std::time::Duration;

use serde::Serialize;

pub use owed::send_owed;
pub use sender::Sender;
pub use webhook::address as webhook_address;

use crate::board::Board;
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Card, Edit, Loaded, Spec};
use crate::protocol::{Time, text};

/// The longest that one alert may take on one channel.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    NeedsHuman,
    SpecDrift,
    BudgetSpent,
    Paused,
    Finished,
    Stale,
    Stuck,
    Unreachable,
    Recovered,
    Test,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Alert {
    pub kind: Kind,
    pub time: Time,
    pub project: Option<String>,
    /// The card's code, and its title.
    pub card: Option<String>,
    pub title: Option<String>,
    pub url: Option<String>,
    /// One line, which may hold anyone's words.
    pub text: String,
    /// The same for as long as the state that it tells of lasts.
    #[serde(skip)]
    pub key: String,
}

/// The key of a project's spec drift, which both the sweep and the watchdog may see first.
pub fn drift_key(loaded: &Loaded) -> String {
    let hash = if let Spec::Hashes(hashes) = &loaded.spec { hashes.first() } else { None };
    format!("drift {}", hash.map_or("", String::as_str))
}

impl Alert {
    /// Its text is its key.
    pub fn new(kind: Kind, time: Time, project: Option<&str>, text: &str) -> Self {
        let (project, text) = (project.map(str::to_owned), text::printable(text).replace('\n', " "));
        Self { kind, time, project, card: None, title: None, url: None, key: text.clone(), text }
    }

    #[must_use]
    pub fn keyed(self, key: impl Into<String>) -> Self {
        Self { key: key.into(), ..self }
    }

    /// `shop: APP-001 (Add login form) needs a person: on hold`
    pub fn line(&self) -> String {
        let project = self.project.as_ref().map(|project| format!("{project}:"));
        let title = self.title.as_ref().map(|title| format!("({})", text::shorten(title, 120)));
        let parts = [project.as_ref(), self.card.as_ref(), title.as_ref(), Some(&self.text)];
        text::printable(&parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join(" ")).into_owned()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    Webhook,
    Command,
    People,
    /// What `health --quiet` prints, which cron mails.
    Mail,
}

/// Where an alert's mention is posted, and its link leads.
#[derive(Clone, Copy)]
pub struct Venue<'a> {
    pub board: &'a dyn Board,
    /// The project's id.
    pub project: &'a str,
    pub card: &'a Card,
}

impl<'a> Venue<'a> {
    pub fn status(board: &'a dyn Board, loaded: &'a Loaded) -> Self {
        Self { board, project: &loaded.project.id, card: &loaded.status }
    }
}

impl Channel {
    pub fn configured(config: &Config) -> Vec<Self> {
        let notify = &config.notify;
        let all = [
            (Self::Webhook, notify.has_webhook()),
            (Self::Command, notify.command.is_some()),
            (Self::People, !notify.people.is_empty()),
        ];
        all.into_iter().filter_map(|(channel, on)| on.then_some(channel)).collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Webhook => "notify.webhook",
            Self::Command => "notify.command",
            Self::People => "notify.people",
            Self::Mail => "mail",
        }
    }

    fn letter(self) -> char {
        match self {
            Self::Webhook => 'w',
            Self::Command => 'c',
            Self::People => 'p',
            Self::Mail => 'm',
        }
    }

    /// Says that this channel has taken the alert with this key.
    pub fn mark(self, key: &str) -> String {
        format!("{}{}", self.letter(), &text::sha256(key)[..8])
    }

    pub fn made(self, mark: &str) -> bool {
        mark.starts_with(self.letter())
    }

    /// There is no `venue` where the board doesn't answer. An error of kind `Limited` means that the channel took too
    /// long, so that more alerts would only wait too.
    pub async fn deliver(self, config: &Config, alert: &Alert, venue: Option<Venue<'_>>) -> Result<()> {
        self.deliver_within(PATIENCE, config, alert, venue).await
    }

    async fn deliver_within(
        self,
        patience: Duration,
        config: &Config,
        alert: &Alert,
        venue: Option<Venue<'_>>,
    ) -> Result<()> {
        let alert = &Alert { url: venue.and_then(|venue| venue.card.url.clone()), ..alert.clone() };
        let send = async {
            match self {
                Self::Webhook => webhook::post(config, alert).await,
                Self::Command => command::run(config, alert).await,
                Self::People => mention(config, alert, venue).await,
                Self::Mail => Ok(()),
            }
        };
        let late = || Error::new(ErrorKind::Limited, format!("no answer in {} s", patience.as_secs()));
        let sent = tokio::time::timeout(patience, send).await.unwrap_or_else(|_| Err(late()));
        sent.map_err(|error| Error { message: format!("{}: {}", self.name(), error.message), ..error })
    }
}

async fn mention(config: &Config, alert: &Alert, venue: Option<Venue<'_>>) -> Result<()> {
    let Some(Venue { board, project, card }) = venue.filter(|venue| !venue.card.id.is_empty()) else {
        let error = Error::failed("there is no Status card within reach to post on");
        return Err(error.hint("Add notify.webhook or notify.command to hear of that too."));
    };
    let body = format!("{}\n{}", config.notify.mention(), text::quote(&alert.line(), 2000));
    board.edit(project, card, Edit::Comment(body)).await.map(drop)
}
