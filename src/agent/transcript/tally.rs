//! A running estimate of tokens, for the CLIs that count them only at the end.
//!
//! Each use of a tool takes one request, which reads the whole conversation so far from the cache and adds to it.

use super::price::Tokens;

const BYTES_PER_TOKEN: u64 = 4;
/// The CLI's own instructions and tools.
const PREAMBLE: u64 = 10_000;
/// Thinking is paid for and not shown.
const THINKING: u64 = 500;
/// What a tool gave is not always shown either.
const LEAST_RESULT: u64 = 1500;
/// The CLIs cut a long result before the model sees it, and shorten a long conversation.
const MOST_RESULT: u64 = 10_000;
const MOST_CONTEXT: u64 = 400_000;

#[derive(Debug, Default)]
pub struct Tally {
    pub tokens: Tokens,
    /// What the model has read before.
    context: u64,
    /// What it will read next.
    unread: u64,
}

impl Tally {
    pub fn new(prompt: &str) -> Self {
        Self { unread: PREAMBLE + tokens_in(prompt), ..Self::default() }
    }

    /// The model asked for a tool, in these words.
    pub fn call(&mut self, words: &str) {
        let (input, output) = (std::mem::take(&mut self.unread), THINKING + tokens_in(words));
        self.tokens = self.tokens + Tokens { input, cached: self.context, output };
        self.context = (self.context + input + output).min(MOST_CONTEXT);
    }

    pub fn result(&mut self, words: &str) {
        self.unread += tokens_in(words).clamp(LEAST_RESULT, MOST_RESULT);
    }
}

fn tokens_in(text: &str) -> u64 {
    text.len() as u64 / BYTES_PER_TOKEN
}
