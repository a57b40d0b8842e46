//! Selection DAGs: their nodes, a builder, a scheduler and the `.dag` text.

mod build;
mod debug;
mod error;
mod function;
mod graph;
mod node;
mod rewrite;
mod schedule;
mod step;
mod text;

pub use build::{Block, Builder, Draft, Input, Inputs, NodeRef, Slot, Spelled, Table, Value};
pub use debug::{DebugFlags, DebugLabel, DebugValue, Location};
pub use error::{Error, ErrorKind, Site};
pub use function::{Dag, Frame, Function, Item, Phi, Placeholder};
pub use node::{ConstantId, Marks, Node, NodeId, Op, Operand, Use, ValueId, ValueInfo};
pub use schedule::{Order, Scheduler};
pub use step::Step;
pub use text::DagFile;
#[doc(hidden)]
pub use {rewrite::Rewriter, text::write_header};
