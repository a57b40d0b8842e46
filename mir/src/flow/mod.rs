//! The shape of a function's control flow. Each analysis is a snapshot: compute it again after
//! changing blocks or edges.

mod cfg;
mod dominators;
mod loops;
mod predecessors;

pub use cfg::Cfg;
pub use dominators::Dominators;
pub use loops::Loops;
pub use predecessors::Predecessors;
