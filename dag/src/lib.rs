//! A function as an editable [`Graph`] and as frozen DAGs, with a builder, a scheduler and the
//! `.dag` text.
//!
//! ```text
//! Builder --> Graph --freeze--> Function <--> .dag text
//!               ^------thaw-------'
//! ```

mod build;
mod debug;
mod error;
mod function;
mod graph;
mod node;
mod pools;
mod schedule;
mod step;
mod text;

pub use build::{
    Access, Block, Builder, Clause, Draft, Editor, Input, Inputs, Interned, NodeRef, Opened,
    OpenedPhi, Slot, Table, Term, Value, Variable,
};
pub use debug::{DebugFlags, DebugLabel, DebugValue, Location};
pub use error::{Error, ErrorKind, Site};
pub use function::{Dag, Frame, Function, Item, Needs, Phi, Placeholder};
pub use graph::{Addressing, Counterparts, Effect, Extension, Extensions, Graph, Index, Tuning};
pub use node::{
    Abi, ConstantId, Marks, Node, NodeId, Op, Operand, SignatureId, Use, ValueId, ValueInfo,
};
pub use schedule::{Order, Scheduler};
pub use step::Step;
pub use text::{DagFile, write_header};
