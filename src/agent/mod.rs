//! Asking an agent: its prompt, its process and its answer.
//!
//! [`Brief`] makes the prompt, and [`Ask`] takes it to an agent and comes back with an [`Outcome`]. Both the agent and
//! the worker's own commands run as a [`process::Job`].

mod answer;
mod ask;
mod judge;
mod outcome;
mod presets;
pub mod process;
mod program;
pub mod prompt;
mod secrets;
mod stall;
pub mod transcript;

pub use answer::{Answer, Reply, Verdict, last_object};
pub use ask::{Ask, Changes, Live, Role};
pub use outcome::{Asked, Outcome, Unavailable, Why};
pub use program::locate;
pub use prompt::Brief;
pub use secrets::Secrets;
pub use tokio_util::sync::CancellationToken as Cancel;
