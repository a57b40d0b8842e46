//! What a program is made of before it has a target.

mod signature;
mod types;

pub use signature::{CType, Signature};
pub use types::Type;
