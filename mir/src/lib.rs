//! What a machine is, the functions that run on it, and their text in LLVM 22's MIR.
//!
//! [`machine`] describes registers, classes and opcodes. A [`Function`] holds blocks of
//! instructions for one such machine. [`text`] reads and writes both, [`verify()`] checks a
//! function, and [`diff()`] compares two.

pub mod diagnostic;
mod diff;
mod effects;
mod flow;
mod function;
pub mod machine;
mod module;
mod saved_flags;
pub mod text;
mod verify;

#[doc(no_inline)]
pub use dagmir_core::{Constant, FloatPredicate, Globals, IntPredicate, Locality, Type};
pub use diff::{Diff, Difference, diff, diff_functions};
pub use effects::{Effects, RegSet, Role};
pub use flow::{Cfg, Dominators, Loops, Predecessors};
pub use function::*;
pub use module::Module;
pub use saved_flags::{FlagsMisuse, SavedFlags};
pub use text::MirFile;
pub use verify::{Fault, FaultKind, Faults, fits_descriptor, verify};

/// Makes an error's `Debug` form its message, which is what `unwrap` and a failing `main` print.
#[macro_export]
macro_rules! debug_as_display {
    ($error:ty) => {
        impl ::std::fmt::Debug for $error {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                ::std::fmt::Display::fmt(self, f)
            }
        }
    };
}
