//! From what an agent printed, and how its process ended, to an outcome.

use serde_json::Value;

use super::process::{End, Finished};
use super::transcript::{Transcript, Trouble};
use super::{Outcome, Reply, Secrets, Unavailable, Why, answer};
use crate::config::Agent;
use crate::protocol::{Time, text};

/// A try that ended with a bad answer.
pub struct Miss {
    pub fault: String,
    pub said: String,
}

pub fn unavailable<T>(why: Why, reset: Option<Time>, detail: String) -> Outcome<T> {
    Outcome::Unavailable(Unavailable { why, until: why.until(reset, chrono::Utc::now()), detail })
}

/// What a try that ended by itself comes to.
pub fn judge<T: Reply>(transcript: &Transcript, finished: &Finished, secrets: &Secrets) -> Result<Outcome<T>, Miss> {
    let shown = |words: &str, max| text::excerpt(secrets.mask(&text::printable(words)).trim(), max).into_owned();
    if let End::NotStarted(cause) = &finished.end {
        return Ok(unavailable(Why::MissingProgram, None, cause.clone()));
    }
    if finished.passed() && transcript.finished() {
        let answer = transcript.answer().and_then(|mut value| {
            mask_strings(&mut value, secrets);
            answer::checked(value)
        });
        let miss = |fault: String| Miss { fault: shown(&fault, 1000), said: shown(transcript.said(), 8000) };
        return answer.map(Outcome::Answered).map_err(miss);
    }
    let last_words = shown(transcript.complaint().unwrap_or(&finished.output), 2000);
    Ok(match transcript.trouble(&finished.end) {
        Some(Trouble::Overflow) => Outcome::Overflow,
        Some(Trouble::OverBudget) => Outcome::OverBudget,
        Some(Trouble::Unavailable(why)) => unavailable(why, transcript.reset(chrono::Utc::now()), last_words),
        None => {
            let early = if finished.passed() { " before it had finished" } else { "" };
            Outcome::Crashed(format!("the agent {}{early}\n{last_words}", finished.end).trim_end().to_owned())
        }
    })
}

/// What a try comes to that we ended: because it `stalled` in this way, or else for its cost.
pub fn judge_ended<T: Reply>(
    agent: &Agent,
    transcript: &Transcript,
    stalled: Option<String>,
    secrets: &Secrets,
) -> Outcome<T> {
    // An answer that came with the last dollar is paid for, and so is one whose CLI then hung.
    if stalled.is_none() || agent.preset.is_some() {
        let as_if_finished = Finished { end: End::Exited(0), output: String::new() };
        if let Ok(answered @ Outcome::Answered(_)) = judge(transcript, &as_if_finished, secrets) {
            return answered;
        }
    }
    match (stalled, transcript.waiting_for()) {
        (None, _) => Outcome::OverBudget,
        (Some(how), Some(why)) => unavailable(why, transcript.reset(chrono::Utc::now()), how),
        (Some(how), None) => Outcome::Stalled(how),
    }
}

fn mask_strings(value: &mut Value, secrets: &Secrets) {
    match value {
        Value::String(text) => *text = secrets.mask(&text::printable(&text::unix_lines(text))).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_strings(item, secrets)),
        Value::Object(fields) => fields.values_mut().for_each(|field| mask_strings(field, secrets)),
        _ => {}
    }
}
