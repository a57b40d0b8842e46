//! Slot indexes and live intervals, numbered as LLVM numbers them.

mod build;
mod bypassed;
mod edit;
mod index;
mod interval;
mod occurrences;
mod physical;
mod pressure;
mod print;
mod range;

use std::convert::Infallible;
use std::ops::Index;
use std::sync::Arc;

use dagmir_mir::{Cfg, Dominators, Function, VReg};

use crate::{Error, ErrorKind};
use build::{Builder, Context};
pub use edit::ShrinkResult;
pub use index::{InstrPosition, SlotIndex, SlotIndexes};
pub(crate) use occurrences::{Occurrence, Occurrences, position_of};
pub use pressure::Pressure;
pub use range::{LiveInterval, LiveRange, Segment, ValueDef, ValueNumber};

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
        let (flow, unlimited) = (Flow::new(function), |_| Ok::<_, Infallible>(()));
        let Ok((intervals, _)) = LiveIntervals::analyse(function, lanes, flow, |_| true, unlimited);
        intervals
    }

    /// The same, but refuses a function whose intervals grow with its square, before they fill the
    /// memory. `docs/regalloc.md` states the limit.
    pub fn try_new(function: &Function, lanes: Lanes) -> Result<LiveIntervals, Error> {
        Ok(LiveIntervals::analyse(function, lanes, Flow::new(function), |_| true, limit(function))?
            .0)
    }

    /// The registers that are not wanted get empty intervals.
    pub(crate) fn with_occurrences(
        function: &Function,
        flow: Arc<Flow>,
        is_wanted: impl Fn(VReg) -> bool,
    ) -> Result<(LiveIntervals, Occurrences), Error> {
        LiveIntervals::analyse(function, Lanes::Whole, flow, is_wanted, limit(function))
    }

    /// After each register, `go_on` is asked with the number of blocks visited so far.
    fn analyse<E>(
        function: &Function,
        lanes: Lanes,
        flow: Arc<Flow>,
        is_wanted: impl Fn(VReg) -> bool,
        go_on: impl Fn(usize) -> Result<(), E>,
    ) -> Result<(LiveIntervals, Occurrences), E> {
        let (indexes, occurrences) = Occurrences::gather(function);
        let (context, mut builder) =
            (Context { function, flow: &flow, indexes: &indexes }, Builder::default());
        let mut intervals = Vec::with_capacity(function.vregs.len());
        for reg in function.vregs.iter() {
            let own = if is_wanted(reg) { occurrences.of(reg) } else { &[] };
            intervals.push(builder.interval(context, own, lanes));
            go_on(builder.visits)?;
        }
        Ok((LiveIntervals { flow, indexes, intervals, lanes, builder }, occurrences))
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

fn limit(function: &Function) -> impl Fn(usize) -> Result<(), Error> {
    /// Each may become a segment, and these take under 2 GB to keep and print.
    const MOST_VISITS: usize = 25_000_000;
    let most = bypassed::ordinary_visits(function) + MOST_VISITS;
    let kind =
        || ErrorKind::TooLarge("pairs of a block and a register that is live into it", MOST_VISITS);
    move |visits| if visits <= most { Ok(()) } else { Err(Error::new(function, None, kind())) }
}

impl Index<VReg> for LiveIntervals {
    type Output = LiveInterval;

    #[inline]
    fn index(&self, reg: VReg) -> &LiveInterval {
        &self.intervals[reg.index()]
    }
}
