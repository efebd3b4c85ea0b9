//! From tokens to dollars.

use crate::config::{Preset, Prices};
use crate::protocol::Money;

#[derive(Debug, Clone, Copy, Default)]
pub struct Tokens {
    /// Not counting `cached`.
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

impl std::ops::Add for Tokens {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        Self {
            input: self.input.saturating_add(more.input),
            cached: self.cached.saturating_add(more.cached),
            output: self.output.saturating_add(more.output),
        }
    }
}

impl Tokens {
    pub fn cost(self, prices: Prices) -> Option<Money> {
        let (input, output) = (prices.input.dollars(), prices.output.dollars());
        let cached = prices.cached.map_or(input / 10.0, Money::dollars);
        Money::from_dollars(
            (self.input as f64 * input + self.cached as f64 * cached + self.output as f64 * output) / 1e6,
        )
    }
}

/// Round figures for a family of models, in cents a million, and no maker's price list. An unknown model is taken for a large one.
pub fn guess(preset: Preset, model: &str) -> Prices {
    let is = |family: &str| model.split(|c: char| !c.is_alphabetic()).any(|word| word.eq_ignore_ascii_case(family));
    let (input, output) = match preset {
        Preset::Claude if is("haiku") => (100, 500),
        Preset::Claude if is("sonnet") => (300, 1500),
        Preset::Claude => (500, 2500),
        Preset::Codex if is("mini") || is("nano") => (100, 500),
        Preset::Codex => (500, 3000),
        Preset::Gemini if is("flash") => (150, 900),
        Preset::Gemini => (400, 1800),
    };
    Prices { input: Money::cents(input), output: Money::cents(output), cached: None }
}
