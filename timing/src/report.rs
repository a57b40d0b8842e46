//! Times blocks, and holds the results.

use std::sync::Arc;

use dagmir_mir::machine::Opcode;
use dagmir_mir::{BlockId, Function, InstrId};

use crate::bottleneck::bottlenecks;
use crate::chain::critical_chain;
use crate::program::Program;
use crate::simulation::{Deadlock, Seq, simulate};
use crate::{Bottleneck, Chain, Model, OperationFlags, StageCycles};

/// The most executions of operations that one block's simulation may take.
const EXECUTION_LIMIT: u64 = 100_000_000;
/// The most executions that a timeline holds.
const TIMELINE_LIMIT: u64 = 1_000_000;
/// The most that all timelines of a function hold.
const FUNCTION_TIMELINE_LIMIT: usize = 5_000_000;

/// How to simulate a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// How many times the block runs, back to back. 100 by default.
    pub iterations: u32,
    /// For how many of those to keep a timeline, within a million executions. None by default.
    pub timeline: u32,
    /// The cycles that a call is taken to last. 100 by default.
    pub call_latency: u16,
}

impl Default for Options {
    fn default() -> Options {
        Options { iterations: 100, timeline: 0, call_latency: 100 }
    }
}

/// Why a block could not be timed.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The model and the function are for different machines.
    #[error("the model of {cpu} is for another machine than {machine}")]
    OtherMachine {
        /// The model's processor.
        cpu: String,
        /// The function's machine.
        machine: String,
    },
    /// The number of iterations is zero, or too large for the block.
    #[error("in {place}: the block can run from 1 to {most} iterations, not {iterations}")]
    Iterations {
        /// The function and the block.
        place: String,
        /// How many were asked for.
        iterations: u32,
        /// The most that it can run.
        most: u64,
    },
    /// The timelines of a function's blocks would fill the memory.
    #[error(
        "in {place}: the timelines come to more than the limit of {FUNCTION_TIMELINE_LIMIT} \
         executions: keep them for fewer iterations"
    )]
    Timeline {
        /// The function.
        place: String,
    },
    /// An instruction wants more pipes at once than the model has.
    #[error("in {place}: `{instruction}` can never issue: its cost uses more pipes than there are")]
    Deadlock {
        /// The function and the block.
        place: String,
        /// The instruction.
        instruction: String,
    },
}

dagmir_mir::debug_as_display!(Error);

impl dagmir_mir::diagnostic::Diagnose for Error {}

/// What each block of a function costs. It displays as a report, and `{:#}` adds the bottlenecks.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// The function's name.
    pub function: String,
    /// The processor's name.
    pub cpu: String,
    /// The blocks, in the order of their layout.
    pub blocks: Vec<BlockTiming>,
}

/// What a block costs when it runs again and again. It displays as a report.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BlockTiming {
    /// The block.
    pub block: BlockId,
    /// The `N` of `bb.N`.
    pub number: u32,
    /// How many times it ran.
    pub iterations: u32,
    /// The cycles until the last iteration had retired.
    pub total_cycles: u64,
    /// The cycles for each iteration that the busiest resource allows, if nothing had to wait.
    pub throughput: f64,
    /// What the processor runs. Most instructions give one operation, and some none or several.
    pub operations: Vec<OperationTiming>,
    /// The names of the processor's pipes.
    pub pipes: Arc<[String]>,
    /// The dependences that bound it.
    pub chain: Chain,
    /// What keeps it from running faster: one limit, several that tie, or none if it has no code.
    pub bottlenecks: Vec<Bottleneck>,
    /// For each recorded iteration, the stages of each operation.
    pub timeline: Vec<StageCycles>,
}

/// An operation's part in a [`BlockTiming`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct OperationTiming {
    /// The instruction that it comes from.
    pub instr: InstrId,
    /// Differs from the instruction's if that is a pseudo-instruction.
    pub opcode: Opcode,
    /// The instruction as MIR, without implicit operands, liveness flags or memory accesses.
    pub text: String,
    /// How many micro-ops it has.
    pub micro_ops: u32,
    /// The cycles from its issue until it has finished.
    pub latency: u32,
    /// If not, its figures are a guess: one micro-op that takes a cycle and no pipe.
    pub is_modelled: bool,
    /// For each pipe, the cycles for which it holds that in an average iteration.
    pub pressure: Vec<f64>,
}

impl BlockTiming {
    /// The average cycles for an iteration.
    pub fn cycles_per_iteration(&self) -> f64 {
        self.total_cycles as f64 / f64::from(self.iterations)
    }

    /// Instructions per cycle.
    pub fn ipc(&self) -> f64 {
        self.operations.len() as f64 * f64::from(self.iterations) / self.total_cycles.max(1) as f64
    }

    /// For each pipe, the cycles for which it is busy in an average iteration.
    pub fn pressure(&self) -> Vec<f64> {
        let on = |pipe: usize| self.operations.iter().fold(0.0, |sum, it| sum + it.pressure[pipe]);
        (0..self.pipes.len()).map(on).collect()
    }

    /// Its bottlenecks in words.
    pub fn bottleneck_text(&self) -> String {
        Vec::from_iter(self.bottlenecks.iter().map(Bottleneck::to_string)).join(" and ")
    }

    /// The operations that the model does not know.
    pub fn unmodelled(&self) -> impl Iterator<Item = &OperationTiming> {
        self.operations.iter().filter(|operation| !operation.is_modelled)
    }
}

impl Model {
    /// Times each block by itself. With virtual registers, the result is an estimate: copies and
    /// PHIs cost nothing, and nothing is spilled.
    pub fn time(&self, function: &Function, options: Options) -> Result<Timing, Error> {
        let pipes: Arc<[String]> = self.pipes().collect();
        let (mut blocks, mut recorded) = (Vec::new(), 0);
        for &block in function.layout() {
            let timing = self.run(function, block, options, &pipes)?;
            recorded += timing.timeline.len();
            if recorded > FUNCTION_TIMELINE_LIMIT {
                let place = format!("@{}", dagmir_mir::text::spell(function.name()));
                return Err(Error::Timeline { place });
            }
            blocks.push(timing);
        }
        Ok(Timing { function: function.name().to_owned(), cpu: self.cpu().to_owned(), blocks })
    }

    fn run(
        &self,
        function: &Function,
        block: BlockId,
        options: Options,
        pipes: &Arc<[String]>,
    ) -> Result<BlockTiming, Error> {
        if !std::ptr::eq(self.machine, function.machine()) {
            let (cpu, machine) = (self.cpu().to_owned(), function.machine().name().to_owned());
            return Err(Error::OtherMachine { cpu, machine });
        }
        let Options { iterations, timeline, call_latency } = options;
        let number = function[block].number;
        let place = || format!("@{}, bb.{number}", dagmir_mir::text::spell(function.name()));
        let program = Program::new(self, function, block, call_latency.into());
        let count = program.steps.len() as u64;
        let most = EXECUTION_LIMIT / count.max(1);
        if !(1..=most).contains(&iterations.into()) {
            return Err(Error::Iterations { place: place(), iterations, most });
        }

        let total = count * u64::from(iterations);
        let recorded =
            u64::from(timeline.min(iterations)).min(TIMELINE_LIMIT / count.max(1)) * count;
        let outcome =
            simulate(&program, total as Seq, recorded as Seq).map_err(|Deadlock(step)| {
                Error::Deadlock {
                    place: place(),
                    instruction: brief(function, program.steps[step].instr),
                }
            })?;
        let operations = program.steps.iter().enumerate().map(|(position, step)| {
            let held = &outcome.pressure[position * pipes.len()..][..pipes.len()];
            OperationTiming {
                instr: step.instr,
                opcode: step.opcode,
                text: brief(function, step.instr),
                micro_ops: step.micro_ops,
                latency: step.latency,
                is_modelled: !step.flags.contains(OperationFlags::UNMODELLED),
                pressure: held
                    .iter()
                    .map(|&cycles| cycles as f64 / f64::from(iterations))
                    .collect(),
            }
        });
        let (chain, each) =
            (critical_chain(&program), outcome.total_cycles as f64 / f64::from(iterations));
        Ok(BlockTiming {
            block,
            number,
            iterations,
            total_cycles: outcome.total_cycles,
            throughput: throughput(&program),
            operations: operations.collect(),
            pipes: Arc::clone(pipes),
            bottlenecks: bottlenecks(&program, &chain, each),
            chain,
            timeline: outcome.timeline,
        })
    }
}

fn throughput(program: &Program) -> f64 {
    let (cycles, micro_ops) = (program.held_cycles(), program.micro_ops());
    let resources = program.model.resources.values().zip(cycles);
    let bounds = resources.map(|(resource, cycles)| cycles as f64 / f64::from(resource.count));
    bounds.fold(micro_ops as f64 / f64::from(program.model.issue_width), f64::max)
}

/// What an instruction's timing depends on, as MIR.
fn brief(function: &Function, id: InstrId) -> String {
    let mut text = String::new();
    let mut writer = dagmir_mir::text::Writer::new(&mut text, function);
    let shown = function.operands(id).iter().filter(|operand| {
        !operand.is_reg_mask() && operand.as_reg().is_none_or(|reg| !reg.is_implicit())
    });
    let defs = shown.clone().take_while(|it| it.as_reg().is_some_and(|reg| reg.is_def())).count();
    let name = function.machine().opcode_name(function[id].opcode);
    for (position, operand) in shown.clone().enumerate() {
        match position {
            0 if defs > 0 => &mut writer,
            0 => writer.text(name).text(" "),
            _ if position == defs => writer.text(" = ").text(name).text(" "),
            _ => writer.text(", "),
        };
        match operand.as_reg() {
            Some(operand) => writer.reg(operand.reg),
            None => writer.operand(operand),
        };
    }
    if shown.count() == defs {
        writer.text(if defs > 0 { " = " } else { "" }).text(name);
    }
    text
}
