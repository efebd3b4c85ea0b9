//! A running estimate of tokens, for the CLIs that count them only at the end.
//!
//! Each use of a tool takes one request, which reads the whole conversation so far from the cache and adds to it.
//! The estimate leans high by a fixed amount, which protects a small budget and hardly touches a large one.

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
/// The cache may miss, so this many of the tokens that are read again are priced in full.
const CACHE_MISSES: u64 = 200_000;

#[derive(Debug, Default)]
pub struct Tally {
    /// Of the requests that have been answered.
    tokens: Tokens,
    /// What the model has read before.
    context: u64,
    /// What it will read next.
    unread: u64,
}

impl Tally {
    pub fn new(prompt: &str) -> Self {
        Self { unread: PREAMBLE + tokens_in(prompt), ..Self::default() }
    }

    /// None until the model has used a tool. From then on a further request is always under way, and counts too.
    pub fn tokens(&self) -> Tokens {
        if self.context == 0 {
            return Tokens::default();
        }
        let all = self.tokens + Tokens { input: self.unread, cached: self.context, output: THINKING };
        let missed = all.cached.min(CACHE_MISSES);
        Tokens { input: all.input + missed, cached: all.cached - missed, ..all }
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
