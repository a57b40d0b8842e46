//! Loads machine code into the running process.
//!
//! A `Jit` links each module that it is given with the user's symbols, the modules before it and the
//! process's libraries. Loading runs none of a module's code, so only calling it is `unsafe`.
//!
//! It is offered on Linux with glibc. Elsewhere, this crate has only its [`Error`].

mod error;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod linux;

pub use error::Error;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use linux::*;
