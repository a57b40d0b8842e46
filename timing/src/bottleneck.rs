//! Names what keeps a block from running faster.

use std::fmt;

use crate::Chain;
use crate::model::members;
use crate::program::Program;

/// Bounds that are this close to the tightest count as a tie.
const TIE: f64 = 0.99;
/// A block that takes this many times as long as every bound allows is held up by none of them.
const SLACK: f64 = 1.5;

/// A limit on how often a block can run. It displays as a phrase.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Bottleneck {
    /// Each iteration waits for the last one's critical chain.
    Chain {
        /// The cycles that it takes in each iteration.
        cycles: f64,
    },
    /// A unit is always busy, or all units of a group are.
    Ports {
        /// Their names.
        units: Vec<String>,
        /// The cycles for which each of their pipes is needed in an iteration.
        cycles: f64,
    },
    /// The processor takes in no more micro-ops in a cycle.
    Dispatch {
        /// How many the block has.
        micro_ops: u64,
        /// How many it takes in.
        width: u32,
    },
    /// None of those: instructions wait for results that no other work hides, such as a call's.
    Latency,
}

impl fmt::Display for Bottleneck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Bottleneck::Chain { cycles } => {
                write!(f, "the loop-carried chain ({cycles:.2} cycles)")
            }
            Bottleneck::Ports { units, cycles } => {
                let plural = if units.len() == 1 { "" } else { "s" };
                write!(f, "the port{plural} {} ({cycles:.2} cycles)", units.join(", "))
            }
            Bottleneck::Dispatch { micro_ops, width } => {
                let plural = if *micro_ops == 1 { "" } else { "s" };
                write!(f, "the dispatch width ({micro_ops} micro-op{plural}, {width} a cycle)")
            }
            Bottleneck::Latency => f.write_str("latency that no other work hides"),
        }
    }
}

/// The tightest limits on a block that has taken `measured` cycles an iteration.
pub(crate) fn bottlenecks(program: &Program, chain: &Chain, measured: f64) -> Vec<Bottleneck> {
    if program.steps.is_empty() {
        return Vec::new();
    }
    let (micro_ops, width) = (program.micro_ops(), program.model.issue_width);
    let carried = (chain.cycles, Bottleneck::Chain { cycles: chain.cycles });
    let dispatch = (micro_ops as f64 / f64::from(width), Bottleneck::Dispatch { micro_ops, width });
    let mut bounds = Vec::from_iter(chain.is_loop_carried.then_some(carried));
    bounds.extend(busiest_ports(program).into_iter().chain([dispatch]));
    let tightest = bounds.iter().map(|bound| bound.0).fold(0.0, f64::max);
    if measured > SLACK * tightest {
        return vec![Bottleneck::Latency];
    }
    bounds.into_iter().filter(|it| it.0 >= TIE * tightest).map(|it| it.1).collect()
}

/// The busiest units and groups that share no unit. A group also has to do the work that can only go
/// to some of its members.
fn busiest_ports(program: &Program) -> Vec<(f64, Bottleneck)> {
    let (resources, held) = (&program.model.resources, program.held_cycles());
    let units_of = |at: usize| match resources[at].members {
        0 => 1 << at,
        units => units,
    };
    let load = |at: usize| {
        let inside = (0..resources.len()).filter(|&other| units_of(other) & !units_of(at) == 0);
        let cycles: u64 = inside.map(|other| held[other]).sum();
        (cycles as f64 / f64::from(resources[at].count), units_of(at))
    };
    let mut loads = Vec::from_iter((0..resources.len()).filter(|&at| held[at] > 0).map(load));
    loads.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.count_ones().cmp(&b.1.count_ones())));
    let mut named = 0;
    loads.retain(|&(_, units)| {
        let is_new = named & units == 0;
        named |= if is_new { units } else { 0 };
        is_new
    });
    let bound = |(cycles, units)| {
        let names = members(units).filter_map(|unit| Some(resources.get_index(unit)?.0.clone()));
        (cycles, Bottleneck::Ports { units: names.collect(), cycles })
    };
    loads.into_iter().map(bound).collect()
}
