//! The machine passes around register allocation.
//!
//! Before it, [`share_slots`] and [`estimate_probabilities`] note what later passes need, and
//! [`expand_pseudos`] replaces what allocation cannot take. After it come [`lay_out_blocks`], a
//! [`FrameBuilder`] and [`expand_late_pseudos`], which leave only what an encoder takes.
//!
//! A target takes part through [`Pseudos`], [`Branches`], [`Frames`] and [`LatePseudos`].
//! `docs/pseudos.md` and `docs/frames.md` say what the built-in ones do.

mod cursor;
mod editor;
mod error;
mod frame;
mod frequency;
mod late_pseudos;
mod layout;
mod liveness;
mod peephole;
mod probability;
mod pseudos;
mod select;
mod slots;
mod template;

pub use cursor::Cursor;
pub use editor::Editor;
pub use error::{FrameError, Unexpanded, UnexpandedKind};
pub use frame::{Frame, FrameBuilder, FramePointer, Frames, SaveArea, StackAbi, StackCursor};
pub use frequency::block_frequencies;
pub use late_pseudos::{LatePseudos, expand_late_pseudos};
pub use layout::{Branches, NoBranches, lay_out_blocks};
pub use peephole::{drop_repeated_compare, instrs_before};
pub use probability::estimate_probabilities;
pub use pseudos::{NoPseudos, Pseudos, expand_pseudos, expand_pseudos_in_place, refuse_pseudos};
pub use select::Select;
pub use slots::share_slots;
pub use template::Template;
