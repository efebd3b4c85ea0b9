//! Reading what an agent prints. Any text is taken, in linear time and bounded space. Lines that are not JSON, unknown
//! events and unknown fields are skipped.

mod events;
mod price;
mod story;
mod tally;
mod trouble;

use serde_json::Value;

pub use trouble::Trouble;

use super::process::{End, Tail};
use super::{Why, last_object};
use crate::config::{Agent, Preset, Prices};
use crate::protocol::{Money, Time, text};
use price::Tokens;
use tally::Tally;

/// The answer must lie within this many bytes of the end of what the agent says.
pub const MAX_ANSWER: usize = 4 << 20;
const MAX_COMPLAINT: usize = 4000;
/// `EX_TEMPFAIL`: how a `command` agent says that it can't work now.
const TRY_LATER: i32 = 75;

#[derive(Debug)]
pub struct Transcript {
    preset: Option<Preset>,
    prices: Option<Prices>,
    model: String,
    /// A preset's last message, or all of a command's stdout.
    said: Tail,
    stderr: Tail,
    structured: Option<Value>,
    /// A preset's closing event said that all went well.
    succeeded: bool,
    /// A preset showed something that its model said or did.
    replied: bool,
    dollars: Option<Money>,
    tokens: Tokens,
    /// Stands in for `tokens` until they are reported.
    tally: Tally,
    message: Message,
    /// The CLI's own words on what went wrong, never the model's or a tool's.
    complaint: String,
    trouble: Option<Trouble>,
    reset: Option<Time>,
    failures: Vec<String>,
    story: story::Story,
}

/// Claude Code's newest message, whose tokens it repeats with each part of it.
#[derive(Debug, Default)]
struct Message {
    id: String,
    tokens: Tokens,
    bytes: u64,
}

impl Transcript {
    pub fn new(agent: &Agent) -> Self {
        Self {
            preset: agent.preset,
            prices: agent.prices,
            model: agent.model.clone().unwrap_or_default(),
            said: Tail::new(MAX_ANSWER),
            stderr: Tail::new(MAX_COMPLAINT),
            structured: None,
            succeeded: false,
            replied: false,
            dollars: None,
            tokens: Tokens::default(),
            tally: Tally::default(),
            message: Message::default(),
            complaint: String::new(),
            trouble: None,
            reset: None,
            failures: Vec::new(),
            story: story::Story::default(),
        }
    }

    /// The prompt is paid for too, so an estimate of the cost needs it.
    #[must_use]
    pub fn prompted(self, prompt: &str) -> Self {
        Self { tally: Tally::new(prompt), ..self }
    }

    /// Takes a line of stdout.
    pub fn out(&mut self, line: &str) {
        let line = line.trim_start_matches('\u{feff}');
        let event = line.trim_start().starts_with('{').then(|| serde_json::from_str::<Value>(line).ok()).flatten();
        if let Some(preset) = self.preset {
            self.story.tell(preset, event.as_ref(), line);
        }
        match (self.preset, event) {
            (Some(Preset::Claude), Some(event)) => self.claude(&event),
            (Some(Preset::Codex), Some(event)) => self.codex(&event),
            (Some(Preset::Gemini), Some(event)) => self.gemini(&event),
            (Some(_), None) => {}
            (None, event) => {
                self.said.push(&text::printable(line));
                self.said.push("\n");
                self.dollars = self.dollars.max(event.as_ref().and_then(cost_in));
                self.notice_failure(line);
            }
        }
    }

    /// Takes a line of stderr.
    pub fn err(&mut self, line: &str) {
        self.stderr.push(line);
        self.stderr.push("\n");
        if self.preset.is_some() {
            self.story.aside(line);
        }
        self.notice_failure(line);
    }

    fn notice_failure(&mut self, line: &str) {
        if trouble::is_failure(line) {
            self.failures.push(line.to_owned());
        }
    }

    fn complain(&mut self, words: &str) {
        self.complaint = words.to_owned();
    }

    /// The failed commands and error lines since the last call.
    pub fn take_failures(&mut self) -> Vec<String> {
        std::mem::take(&mut self.failures)
    }

    /// What a preset has done since the last call, in words for its log. It may end in mid-line.
    pub fn take_story(&mut self) -> String {
        self.story.take()
    }

    /// Call it once the output is complete: a command's answer may run over several lines, and carry its cost.
    pub fn close(&mut self) {
        if self.preset.is_none() {
            self.dollars = self.dollars.max(self.answer().ok().as_ref().and_then(cost_in));
        }
    }

    /// The cost so far, where it is known or can be estimated. Only a `command` agent is believed when it says zero.
    pub fn cost(&self) -> Option<Money> {
        let Some(preset) = self.preset else { return self.dollars };
        let prices = self.prices.unwrap_or_else(|| price::guess(preset, &self.model));
        let best_first =
            [self.dollars, (self.tokens + self.message.tokens).cost(prices), self.tally.tokens().cost(prices)];
        best_first.into_iter().flatten().find(|&cost| cost > Money::ZERO)
    }

    /// Whether its events show that the model never replied. What a `command` did can't be told.
    pub fn shows_no_work(&self) -> bool {
        self.preset.is_some() && !self.replied && self.cost().is_none()
    }

    /// Whether the agent came to its proper end, as far as its output shows.
    pub fn finished(&self) -> bool {
        self.preset.is_none() || self.succeeded
    }

    pub fn said(&self) -> &str {
        self.said.get()
    }

    /// The answer, not yet checked.
    pub fn answer(&self) -> Result<Value, String> {
        self.structured.clone().map_or_else(|| last_object(self.said()), Ok)
    }

    /// What the agent's program said had gone wrong.
    pub fn complaint(&self) -> Option<&str> {
        [&self.complaint, self.stderr.get()].into_iter().find(|words| !words.trim().is_empty())
    }

    /// For a run that failed: the cause, where it is one that the card is not to blame for.
    pub fn trouble(&self, end: &End) -> Option<Trouble> {
        let by_code = match (self.preset, end) {
            (Some(Preset::Gemini), End::Exited(41)) => Some(Trouble::Unavailable(Why::Login)),
            (Some(Preset::Gemini), End::Exited(53)) => Some(Trouble::Overflow),
            // It exits with the HTTP status, of which an exit code keeps the low byte.
            (Some(Preset::Gemini), &End::Exited(code @ 144..)) => Trouble::in_status(256 + code as u64),
            // From `env` or a wrapper script: the real program, or its interpreter, is not on PATH.
            (_, End::Exited(126 | 127)) if self.said().is_empty() => Some(Trouble::Unavailable(Why::MissingProgram)),
            (None, End::Exited(TRY_LATER)) => Some(Trouble::Unavailable(Why::Outage)),
            _ => None,
        };
        self.trouble.or_else(|| self.last_words().find_map(Trouble::in_words)).or(by_code)
    }

    /// For a run that stalled: whether the CLI was all the while trying to reach its service.
    pub fn waiting_for(&self) -> Option<Why> {
        match self.trouble.or_else(|| Trouble::in_words(&self.complaint)) {
            Some(Trouble::Unavailable(why)) => Some(why),
            _ => None,
        }
    }

    /// When the agent said that its quota comes back.
    pub fn reset(&self, now: Time) -> Option<Time> {
        self.reset.or_else(|| self.last_words().find_map(|words| trouble::reset(words, now)))
    }

    /// A command's earlier lines are about its work, which may well mention a rate limit or a login.
    fn last_words(&self) -> impl Iterator<Item = &str> {
        let last_line = |text| str::trim_end(text).rsplit('\n').next().unwrap_or_default();
        let words = match self.preset {
            Some(_) => [self.complaint().unwrap_or_default(), ""],
            None => [last_line(self.stderr.get()), last_line(self.said())],
        };
        words.into_iter()
    }
}

fn cost_in(object: &Value) -> Option<Money> {
    object["cost"].as_f64().and_then(Money::from_dollars)
}
