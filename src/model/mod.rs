//! A board as every adapter presents it, and the writes that every adapter takes.

mod card;
mod change;
mod comment;
mod edit;
mod project;
mod snapshot;

pub use card::{Blocker, Card, CardText, Completion, NewCard};
pub use change::{Action, Change, Deed};
pub use comment::{Comment, Thread};
pub use edit::{Back, Edit, Want, Write, Written};
pub use project::{Colour, Discovery, Project, Scope};
pub use snapshot::{Loaded, Place, Snapshot, Spec, Touches};
