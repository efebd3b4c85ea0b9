//! From a spec, a question or a plan file to checked cards.
//!
//! A [`Plan`] comes from a file ([`read`]), from the planning agent ([`Request`]) or from a [template](modes).
//! [`Site::review`] checks it and compares it with the board, and [`apply`] makes the cards. The sweep does the rest.

mod apply;
mod ask;
mod check;
mod clashes;
mod coverage;
mod difference;
mod domains;
mod fields;
mod findings;
mod handoff;
mod live;
pub mod modes;
mod outline;
mod plan;
mod read;
mod shape;
mod shell;
mod site;
mod spec;
mod status;

pub use apply::{Progress, apply};
pub use ask::{Drafted, Request};
pub use difference::{Action, Step};
pub use domains::choose as choose_domains;
pub use findings::{Finding, Findings};
pub use live::check_board;
pub use outline::Outline;
pub use plan::{Plan, Planned};
pub use read::{holds_plan, parse, read};
pub use shape::add_checkpoints;
pub use site::{Review, Site};
pub use spec::Spec;
