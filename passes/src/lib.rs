//! The machine passes around register allocation.
//!
//! [`expand_pseudos`] replaces what allocation cannot take, with the help of a target's
//! [`Pseudos`]. `docs/pseudos.md` lists what the built-in targets expand.

mod cursor;
mod error;
mod pseudos;
mod select;

pub use cursor::Cursor;
pub use error::{Unexpanded, UnexpandedKind};
pub use pseudos::{NoPseudos, Pseudos, expand_pseudos, refuse_pseudos};
pub use select::Select;
