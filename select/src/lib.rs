//! Instruction selection: [`Rules`] compile to a [`Table`], which a [`Selector`] runs on a graph's
//! generic nodes or on generic MIR.
//!
//! Either is first read into one flat form that never changes. The table then plans a replacement
//! for each instruction that an effect needs, and only a whole plan is written back. So the order
//! of selection does not matter, and a failure leaves the function as it was.

mod choice;
mod error;
mod execute;
mod kind;
mod language;
mod native;
mod rules;
mod selector;
mod subject;
mod table;

pub use choice::Choice;
#[doc(no_inline)]
pub use dagmir_core::{FloatPredicate, IntPredicate, Locality};
pub use error::{Error, ErrorKind, Malformed, NearMiss, NoMatch};
pub use kind::Kind;
pub use native::{Arguments, Native};
pub use rules::{Rule, RuleErrors, RuleSet, Rules};
pub use selector::Selector;
pub use subject::{Item, Leaf, ValueRef};
pub use table::{Table, TableError, TableErrorKind};
