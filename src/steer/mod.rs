//! What a person does on the board, for the CLI and the web board alike. It all works on any kind of board.

mod add;
mod caution;
mod census;
mod draft;
mod each;
mod edit;
mod find;
mod status;

pub use add::{Adder, MAX_TITLE};
pub use caution::caution;
pub use draft::Draft;
pub use each::{Each, matching_files};
pub use edit::{column, comment, move_to, rewrite};
pub use find::{Found, find, pick, project, projects};
pub use status::{ensure_status, ensure_statuses, signal};
