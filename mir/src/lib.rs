//! Machines, machine functions and their text.

pub mod machine;
pub mod text;
mod types;

pub use types::Type;
