//! The JSON events of each maker's CLI.

use serde_json::Value;

use super::price::Tokens;
use super::{Transcript, Trouble};
use crate::agent::Why;
use crate::protocol::{Money, Time};

pub fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn claude_trouble(event: &Value) -> Option<Trouble> {
    match word(&event["error"]) {
        "rate_limit" | "billing_error" => Some(Trouble::Unavailable(Why::Quota)),
        "authentication_failed" => Some(Trouble::Unavailable(Why::Login)),
        "server_error" => Some(Trouble::Unavailable(Why::Outage)),
        _ => None,
    }
}

impl Transcript {
    pub(super) fn claude(&mut self, event: &Value) {
        match word(&event["type"]) {
            "system" if event["subtype"] == "init" => self.model = word(&event["model"]).to_owned(),
            "system" if event["subtype"] == "api_retry" => {
                self.trouble = claude_trouble(event).or(Some(Trouble::Unavailable(Why::Outage)));
                self.failures.push(format!("a request failed: {}", word(&event["error"])));
            }
            "assistant" => self.claude_message(event),
            "user" => {
                let failed = items(&event["message"]["content"]).filter(|part| part["is_error"] == true);
                let words = |content: &Value| content.as_str().map_or_else(|| content.to_string(), str::to_owned);
                self.failures.extend(failed.map(|part| words(&part["content"])));
            }
            "rate_limit_event" => {
                let limit = &event["rate_limit_info"];
                let reset = limit["resetsAt"].as_i64().and_then(|seconds| Time::from_timestamp(seconds, 0));
                self.reset = reset.filter(|_| limit["status"] == "rejected");
            }
            "result" => self.claude_result(event),
            _ => {}
        }
    }

    fn claude_message(&mut self, event: &Value) {
        let (id, usage) = (word(&event["message"]["id"]), &event["message"]["usage"]);
        if id != self.message.id {
            self.tokens = self.tokens + std::mem::take(&mut self.message).tokens;
            self.message.id = id.to_owned();
        }
        // Writing to the cache costs a quarter more than plain input.
        let written = count(&usage["cache_creation_input_tokens"]).saturating_mul(5) / 4;
        let input = count(&usage["input_tokens"]).saturating_add(written);
        // The output count dates from the start of the message, so its length is the better guide. A message with no
        // input is the CLI's own.
        self.message.bytes += if input > 0 { event["message"]["content"].to_string().len() as u64 } else { 0 };
        let output = count(&usage["output_tokens"]).max(self.message.bytes / 4);
        self.message.tokens = Tokens { input, cached: count(&usage["cache_read_input_tokens"]), output };
        self.trouble = claude_trouble(event);
        self.replied |= event["error"].is_null();
    }

    fn claude_result(&mut self, event: &Value) {
        self.dollars = event["total_cost_usd"].as_f64().and_then(Money::from_dollars);
        let subtype = word(&event["subtype"]);
        // Failing to fit the schema is a bad answer, not a crash.
        self.succeeded =
            (subtype == "success" && event["is_error"] != true) || subtype == "error_max_structured_output_retries";
        self.structured = Some(&event["structured_output"]).filter(|answer| answer.is_object()).cloned();
        self.said.clear();
        self.said.push(word(&event["result"]));
        if self.succeeded {
            return;
        }
        let words: Vec<&str> = items(&event["errors"]).chain([&event["result"]]).map(word).collect();
        self.complain(words.join("\n").trim());
        self.trouble = match subtype {
            "error_max_budget_usd" => Some(Trouble::OverBudget),
            "error_max_turns" => Some(Trouble::Overflow),
            _ => self.trouble.or(Trouble::in_status(count(&event["api_error_status"]))),
        };
    }

    pub(super) fn codex(&mut self, event: &Value) {
        let (item, usage) = (&event["item"], &event["usage"]);
        if item.is_object() && item["type"] != "error" {
            // It got through after all.
            self.complaint.clear();
            self.replied = true;
        }
        let is_tool = item.is_object() && !["agent_message", "reasoning", "error"].contains(&word(&item["type"]));
        if is_tool && event["type"] == "item.completed" {
            self.tally.call(word(&item["command"]));
            self.tally.result(word(&item["aggregated_output"]));
        }
        match (word(&event["type"]), word(&item["type"])) {
            ("item.completed", "agent_message") => {
                self.said.clear();
                self.said.push(word(&item["text"]));
            }
            ("item.completed", "command_execution") if item["status"] == "failed" => {
                self.failures.push(format!("{}\n{}", word(&item["command"]), word(&item["aggregated_output"])));
            }
            ("turn.completed", _) => {
                self.succeeded = true;
                self.count_totals(&usage["input_tokens"], &usage["cached_input_tokens"], &usage["output_tokens"]);
            }
            ("turn.failed", _) => {
                self.succeeded = false;
                self.complain(word(&event["error"]["message"]));
            }
            ("error", _) => {
                self.complain(word(&event["message"]));
                self.failures.push(self.complaint.clone());
            }
            _ => {}
        }
    }

    pub(super) fn gemini(&mut self, event: &Value) {
        let (error, stats) = (&event["error"], &event["stats"]);
        self.replied |= event["role"] == "assistant" || event["type"] == "tool_use";
        match word(&event["type"]) {
            "init" => self.model = word(&event["model"]).to_owned(),
            // The user's message is our prompt, which must never be read as the answer.
            "message" if event["role"] == "assistant" => self.said.push(word(&event["content"])),
            "tool_use" => {
                self.tally.call(&format!("{}{}", self.said.get(), event["parameters"]));
                self.said.clear();
            }
            "tool_result" => {
                self.tally.result(word(&event["output"]));
                self.failures.extend((event["status"] == "error").then(|| word(&error["message"]).to_owned()));
            }
            "error" => self.complain(word(&event["message"])),
            "result" => {
                self.succeeded = event["status"] == "success";
                // Thinking is paid for as output, but shows only in the total.
                let beyond_input = count(&stats["total_tokens"]).saturating_sub(count(&stats["input_tokens"]));
                let output = beyond_input.max(count(&stats["output_tokens"]));
                self.count_totals(&stats["input_tokens"], &stats["cached"], &output.into());
                if error.is_object() {
                    self.complain(&format!("{}: {}", word(&error["type"]), word(&error["message"])));
                }
            }
            _ => {}
        }
    }

    /// Totals for the whole run, in which `cached` is part of `input`.
    fn count_totals(&mut self, input: &Value, cached: &Value, output: &Value) {
        let (cached, output) = (count(cached), count(output));
        self.tokens = Tokens { input: count(input).saturating_sub(cached), cached, output };
    }
}
