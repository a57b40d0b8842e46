//! What a machine is, the functions that run on it, and their text in LLVM 22's MIR.
//!
//! [`machine`] describes registers, classes and opcodes. A [`Function`] holds blocks of
//! instructions for one such machine. [`text`] reads and writes both, [`verify()`] checks a
//! function, and [`diff()`] compares two.

mod diff;
mod effects;
mod flow;
mod function;
pub mod machine;
mod module;
pub mod text;
mod types;
mod verify;

pub use diff::{Diff, Difference, diff, diff_functions};
pub use effects::{Effects, RegSet, Role};
pub use flow::{Cfg, Dominators, Loops};
pub use function::*;
pub use module::Module;
pub use text::MirFile;
pub use types::Type;
pub use verify::{Fault, FaultKind, Faults, verify};
