//! How a target calls C and is called by it.

#[doc(no_inline)]
pub use dagmir_core::{CType, Parameter};
#[doc(no_inline)]
pub use dagmir_lower::{
    Call, Callee, Convention, FloatStack, Place, Places, SaveArea, Sequences, StackAddress, Taken,
    ThreadLocal, VaList, carrier,
};
