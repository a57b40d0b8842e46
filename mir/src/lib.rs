//! What a machine is, the functions that run on it, and their text in LLVM 22's MIR.
//!
//! [`machine`] describes registers, classes and opcodes. A [`Function`] holds blocks of
//! instructions for one such machine. [`text`] reads and writes both.

mod effects;
mod function;
pub mod machine;
mod module;
pub mod text;
mod types;

pub use effects::{Effects, RegSet, Role};
pub use function::*;
pub use module::Module;
pub use text::MirFile;
pub use types::Type;
