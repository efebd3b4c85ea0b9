//! Lengths of time, written `90s`, `10m` or `2h`.

use std::time::Duration;

use chrono::TimeDelta;
use serde::de::{self, Deserialize, Deserializer};

const LONGEST: Duration = Duration::from_secs(366 * 86_400);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, schemars::JsonSchema)]
#[schemars(with = "String")]
pub struct Span(Duration);

impl Span {
    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub const fn minutes(minutes: u64) -> Self {
        Self::seconds(minutes * 60)
    }

    pub fn duration(self) -> Duration {
        self.0
    }

    pub fn delta(self) -> TimeDelta {
        TimeDelta::from_std(self.0).unwrap_or_default()
    }
}

impl std::str::FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match humantime::parse_duration(&text.trim().to_lowercase()) {
            Ok(span) if span <= LONGEST => Ok(Self(span)),
            Ok(_) => Err(format!("`{text}` is longer than a year")),
            Err(_) => Err(format!("`{text}` is not a length of time such as \"90s\", \"10m\" or \"2h\"")),
        }
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bare = |_| de::Error::custom("a length of time needs a unit and quotes, such as \"10m\"");
        String::deserialize(deserializer).map_err(bare)?.parse().map_err(de::Error::custom)
    }
}

impl serde::Serialize for Span {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl std::fmt::Display for Span {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}
