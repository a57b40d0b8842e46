//! How a target calls C and is called by it.

#[doc(no_inline)]
pub use dagmir_core::CType;
#[doc(no_inline)]
pub use dagmir_lower::{Call, Callee, Convention, Place, Sequences, StackAddress, Taken};
