//! Runs a program through a pipeline.
//!
//! The results are llvm-mca's to the cycle, but nothing here counts down: an operation's times are
//! worked out once, when the last thing that it waits for issues, and idle cycles are skipped.

mod in_order;
mod memory;
mod out_of_order;
mod pipes;
mod rename;
mod round_robin;
mod waits;

pub(crate) use rename::Renamer;

use crate::program::Program;

/// One execution of a step, numbered in program order from 0.
pub(crate) type Seq = u32;
pub(crate) type Cycle = u64;

/// The cycles in which one execution of an operation reached each stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StageCycles {
    /// It entered the pipeline.
    pub dispatched: u64,
    /// It got its inputs and its pipes.
    pub issued: u64,
    /// Its last result was written.
    pub executed: u64,
    /// It left the pipeline.
    pub retired: u64,
}

pub(crate) struct Outcome {
    pub(crate) total_cycles: Cycle,
    /// For each step and pipe, the cycles for which the one held the other.
    pub(crate) pressure: Vec<u64>,
    /// The first executions.
    pub(crate) timeline: Vec<StageCycles>,
}

/// The step that can never issue.
pub(crate) struct Deadlock(pub(crate) usize);

/// Runs `total` steps, and records the first `recorded`.
pub(crate) fn simulate(program: &Program, total: Seq, recorded: Seq) -> Result<Outcome, Deadlock> {
    let timeline = vec![StageCycles::default(); recorded as usize];
    match program.model.reorder_buffer {
        _ if total == 0 => Ok(Outcome { total_cycles: 0, pressure: Vec::new(), timeline }),
        0 => in_order::simulate(program, total, timeline),
        _ => out_of_order::simulate(program, total, timeline),
    }
}

/// The first cycle in which a read can have a value, judged in cycle `now`.
///
/// A write's distance from its result stops shrinking when its operation finishes. That shows only
/// through a negative advance, and lasts until the operation retires.
#[inline]
fn value_arrival(now: Cycle, issued: Cycle, latencies: [u32; 2], advance: i64) -> Cycle {
    let [write, operation] = latencies.map(i64::from);
    let left = write - ((now - issued) as i64).min(operation);
    now + (left - advance).max(0) as Cycle
}
