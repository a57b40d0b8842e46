//! Gives a function its target's way to call, return, jump and take addresses.
//!
//! Until [`lower`] has run, those are [`Abi`](dagmir_dag::Abi) nodes, which mean the same on every
//! target. A [`Convention`] says where arguments and results travel, and its [`Sequences`] are the
//! instructions for each step.

mod call;
mod convention;
mod expand;
mod sequences;

pub use convention::{Convention, Place, Taken};
pub use expand::lower;
pub use sequences::{Call, Callee, Sequences, StackAddress};
