//! Reads LLVM 22's IR text, and builds its functions with the public [builder](dagmir_dag::Builder).
//!
//! ```
//! use dagmir_importer::IrFile;
//! use dagmir_mir::machine::{Machine, Subtarget};
//!
//! let file = IrFile::split("define i64 @twice(i64 %x) {
//!   %sum = add i64 %x, %x
//!   ret i64 %sum
//! }")?;
//! let graph = file.function(0, &Subtarget::new(Machine::portable(), "", "")?)?;
//! assert!(graph.freeze()?.to_string().contains("i64 = G_ADD"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! There is no syntax tree. [`IrFile::split`] reads what lies outside the functions, and each of
//! those goes from its text to its graph in one pass, on any thread.

mod attributes;
mod constant;
mod data;
mod debug;
mod file;
mod function;
mod globals;
mod lexer;
mod metadata;
mod parser;
mod reach;
mod statements;
mod types;

pub use file::IrFile;

type Result<T> = std::result::Result<T, dagmir_mir::text::ParseError>;
