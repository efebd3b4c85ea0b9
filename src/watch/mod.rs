//! Leaving it alone: what has happened, and whether all is well.

pub mod doctor;
pub mod health;
pub mod history;
mod places;
pub mod report;
pub mod schedule;
pub mod wait;
mod warn;

pub use places::Places;
pub use warn::{Warned, warn};
