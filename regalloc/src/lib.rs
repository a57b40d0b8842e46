//! Live intervals, and register allocation for machine functions in SSA form.
//!
//! [`LiveIntervals`] says where each virtual register holds which value. An [`Allocator`] replaces
//! the virtual registers with physical ones, with the help of a target's [`Hooks`], and [`check()`]
//! proves that the result computes the same. `docs/regalloc.md` describes the passes.

mod allocator;
mod assign;
mod check;
mod corridors;
mod counts;
mod error;
mod frame;
mod hooks;
mod liveness;
mod locals;
mod lower;
mod partition;
mod point;
mod registers;
mod repeat;
mod rewrite;
mod tagged;

pub use allocator::{Allocator, Options};
pub use check::check;
pub use counts::SpillCounts;
pub use error::{Error, ErrorKind};
pub use frame::Frame;
pub use hooks::{Direction, Hooks, NoHooks, Template, Transfer};
pub use liveness::{
    Lanes, LiveInterval, LiveIntervals, LiveRange, Pressure, Segment, Shrunk, Slot, SlotIndex,
    SlotIndexes, Value, ValueNumber,
};
pub use repeat::repeatable;
