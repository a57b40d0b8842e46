//! Live intervals, and register allocation for machine functions in SSA form.
//!
//! [`LiveIntervals`] says where each virtual register holds which value. An [`Allocator`] replaces
//! the virtual registers with physical ones, with the help of a target's [`Hooks`], and [`check()`]
//! proves that the result computes the same. `docs/regalloc.md` describes the passes.

mod allocator;
mod assign;
mod check;
mod error;
mod hooks;
mod liveness;
mod lower;
mod point;
mod registers;
mod rewrite;
mod sets;

pub use allocator::{Allocator, Options, SpillCounts};
pub use check::check;
pub use error::{Error, ErrorKind};
pub use hooks::{Direction, Frame, Hooks, NoHooks, Template, Transfer, repeatable};
pub use liveness::{
    Lanes, LiveInterval, LiveIntervals, LiveRange, Pressure, Segment, Shrunk, Slot, SlotIndex,
    SlotIndexes, Value, ValueNumber,
};
