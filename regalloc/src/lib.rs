//! Live intervals, and register allocation for machine functions in SSA form.
//!
//! [`LiveIntervals`] says where each virtual register holds which value. An [`Allocator`] replaces
//! the virtual registers with physical ones, with the help of a target's [`Hooks`], and [`check()`]
//! proves that the result computes the same. `docs/regalloc.md` describes the passes.

mod allocator;
mod assign;
mod bypass;
mod check;
mod counts;
mod error;
mod hooks;
mod liveness;
mod locals;
mod lower;
mod point;
mod refusals;
mod registers;
mod remat;
mod rewrite;
mod scan;
mod union_find;
mod value_spans;

pub use allocator::{Allocator, Options};
pub use check::check;
pub use counts::SpillCounts;
#[doc(no_inline)]
pub use dagmir_passes::{Frame, Template};
pub use error::{Error, ErrorKind, Violation};
pub use hooks::{Direction, Hooks, NoHooks, Transfer};
pub use liveness::{
    InstrPosition, Lanes, LiveInterval, LiveIntervals, LiveRange, Pressure, Segment, ShrinkResult,
    SlotIndex, SlotIndexes, ValueDef, ValueNumber,
};
pub use remat::trivial_remat;
