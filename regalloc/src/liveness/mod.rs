//! Slot indexes and live intervals, numbered as LLVM numbers them.

mod build;
mod edit;
mod index;
mod interval;
mod mentions;
mod physical;
mod pressure;
mod print;
mod range;

use std::ops::Index;
use std::sync::Arc;

use dagmir_mir::{Cfg, Dominators, Function, VReg};

use build::{Builder, Context};
pub use edit::Shrunk;
pub use index::{Slot, SlotIndex, SlotIndexes};
pub(crate) use mentions::{Mention, Mentions, slot_of};
pub use pressure::Pressure;
pub use range::{LiveInterval, LiveRange, Segment, Value, ValueNumber};

/// Whether the parts of a register get ranges of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lanes {
    /// A register is live wherever any part of it is.
    #[default]
    Whole,
    /// A register that is used in parts also has [`LiveInterval::parts`].
    Tracked,
}

/// The analyses of the control-flow graph that intervals rest on.
#[derive(Debug)]
pub(crate) struct Flow {
    pub(crate) cfg: Cfg,
    pub(crate) dominators: Dominators,
}

impl Flow {
    pub(crate) fn new(function: &Function) -> Arc<Flow> {
        let cfg = Cfg::new(function);
        Arc::new(Flow { dominators: Dominators::new(&cfg), cfg })
    }
}

/// The interval of every virtual register of a function, indexed by [`VReg`].
///
/// It stays true as instructions come and go, if it is told. It does not survive a change to the
/// blocks or their edges.
///
/// ```
/// use dagmir_mir::machine::Machine;
/// use dagmir_mir::{Module, VReg};
/// use dagmir_regalloc::{Lanes, LiveIntervals};
///
/// let machine = Machine::parse(
///     "dagmir-target 1
///      machine tiny
///      registers r{0..7}
///      class gpr bits(32): r0..r7",
/// )?.leak();
/// let text = "name: f\nbody: |\n  bb.0:\n    %0:gpr = COPY $r0\n    $r1 = COPY %0\n";
/// let function = &Module::parse(text, machine)?.functions[0];
/// let intervals = LiveIntervals::new(function, Lanes::Whole);
/// assert_eq!(intervals[VReg::from_index(0)].to_string(), "[16r,32r:0) 0@16r");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct LiveIntervals {
    flow: Arc<Flow>,
    indexes: SlotIndexes,
    pub(crate) intervals: Vec<LiveInterval>,
    lanes: Lanes,
    builder: Builder,
}

impl LiveIntervals {
    /// Analyses a function, in SSA form or not. Where no def reaches a read, the register is not
    /// live.
    ///
    /// # Panics
    /// If the function holds a handle that is not its own, which [`dagmir_mir::verify()`] reports.
    pub fn new(function: &Function, lanes: Lanes) -> LiveIntervals {
        LiveIntervals::with_mentions(function, lanes, Flow::new(function)).0
    }

    pub(crate) fn with_mentions(
        function: &Function,
        lanes: Lanes,
        flow: Arc<Flow>,
    ) -> (LiveIntervals, Mentions) {
        let (indexes, mentions) = Mentions::gather(function);
        let (context, mut builder) =
            (Context { function, flow: &flow, indexes: &indexes }, Builder::default());
        let of = |reg| builder.interval(context, mentions.of(reg), lanes);
        let intervals = function.vregs.iter().map(of).collect();
        (LiveIntervals { flow, indexes, intervals, lanes, builder }, mentions)
    }

    /// The indexes that the intervals are made of.
    pub fn indexes(&self) -> &SlotIndexes {
        &self.indexes
    }

    /// Each register that is live somewhere, with its interval.
    pub fn iter(&self) -> impl Iterator<Item = (VReg, &LiveInterval)> {
        let all = (0..).map(VReg::from_index).zip(&self.intervals);
        all.filter(|(_, interval)| !interval.range.segments.is_empty())
    }
}

impl Index<VReg> for LiveIntervals {
    type Output = LiveInterval;

    #[inline]
    fn index(&self, reg: VReg) -> &LiveInterval {
        &self.intervals[reg.index()]
    }
}
