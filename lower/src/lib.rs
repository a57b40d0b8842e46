//! Turns a function that means the same on every target into one that a target's rules can select.
//!
//! [`lower`] replaces the [`Abi`](dagmir_dag::Abi) nodes and legalises the generic ones. A
//! [`Convention`] says where arguments and results travel, and its [`Sequences`] are the
//! instructions for each step. Which operations a target has follows from its rules.

mod abi;
mod call;
mod convention;
mod driver;
mod legalize;
mod memory;
mod passing;
mod protector;
mod record;
mod sequences;
mod stack;
mod switch;
mod variadic;

pub use convention::{Convention, Place, Places, Taken, carrier};
pub use driver::{CallFrames, HasRule, lower};
pub use record::{Classified, Passing, Role, classify};
pub use sequences::{Call, Callee, FloatStack, Sequences, StackAddress, ThreadLocal};
pub use variadic::{SaveArea, VaList};
