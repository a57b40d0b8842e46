//! Machine code: from a function's final MIR to its bytes, and from those to an object file.
//!
//! A target's [`Encoder`] writes one instruction at a time, mostly from its table of [`Encodings`].
//! The [`Assembler`] makes [`Code`] of a function, which depends on no other and on no file format.
//! [`Elf`] puts that together with a module's data, as a file or as an [`Image`] that a
//! [`Layout`] links into memory.

#[cfg(feature = "assembler")]
mod assembler;
#[cfg(feature = "assembler")]
mod dwarf;
#[cfg(feature = "assembler")]
mod elf;
pub mod encodings;
mod error;
#[cfg(feature = "assembler")]
mod link;

#[cfg(feature = "assembler")]
pub use {
    assembler::*,
    dwarf::{Debugging, Move},
    elf::{Elf, Header, Image},
    link::*,
    object::{Architecture, elf as abi},
};

pub use encodings::{Encodings, Word, compile};
pub use error::{Error, Refusal};
