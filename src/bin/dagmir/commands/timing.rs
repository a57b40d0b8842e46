use std::fmt::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use dagmir::mir::Function;
use dagmir::timing::{self, BlockTiming, Bottleneck, OperationTiming, Options, StageCycles};
use serde_json::{Value, json};

use crate::input::Input;
use crate::model::{ModelChoice, TIMELINE};
use crate::output::Output;
use crate::program::Program;
use crate::{Clock, Failure, Result};

/// The most executions in all timelines of a program, whose text is held until all have succeeded.
const MOST_LISTED: usize = 10_000_000;

/// Simulate each block on a processor: cycles, bottleneck, pipe pressure, critical chain and timeline
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dagmir timing examples/sum.dag --cpu skylake")]
#[command(mut_arg("cpu", |cpu| cpu.help("The processor").required_unless_present("model_file")))]
pub(crate) struct Timing {
    #[command(flatten)]
    model: ModelChoice,
    /// How many times each block runs
    #[arg(long, value_name = "N", default_value_t = Options::default().iterations)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    iterations: u32,
    /// For how many iterations to draw a timeline
    #[arg(long, value_name = "N", default_value_t = TIMELINE)]
    timeline: u32,
    /// The cycles that a call is taken to last
    #[arg(long, value_name = "N", default_value_t = Options::default().call_latency)]
    call_latency: u16,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
}

impl Timing {
    pub(super) fn run(mut self, clock: &Clock) -> Result {
        // The processor only chooses the model: the instructions are already selected.
        let cpu = self.input.reading.cpu.take();
        let source = self.input.read(&self.output, clock)?;
        let program = Program::open(&source, &self.input.reading, clock)?;
        let model = clock
            .time("model", || self.model.read(program.target, cpu.as_deref(), &self.output))?;
        let Timing { iterations, timeline, call_latency, .. } = self;
        let options = Options { iterations, timeline, call_latency };
        let listed = AtomicUsize::new(0);
        let reports = program.map_mir(|function| {
            let timing = clock.time("timing", || model.time(&function, options));
            let timing = timing.map_err(Failure::new)?;
            if !self.json {
                return Ok(clock.time("print", || format!("{timing:#}")));
            }
            let own: usize = timing.blocks.iter().map(|block| block.timeline.len()).sum();
            if listed.fetch_add(own, Ordering::Relaxed) + own > MOST_LISTED {
                return Err(Failure::new(format_args!(
                    "{}: the timelines come to more than the limit of {MOST_LISTED} executions: \
                     lower --timeline",
                    source.name
                )));
            }
            Ok(clock.time("print", || function_json(&function, &timing)))
        })?;
        self.output.write_list(reports, self.json)
    }
}

/// As trees, timelines would take ten times the room of their text, so they are written directly.
fn function_json(function: &Function, timing: &timing::Timing) -> String {
    const TIMELINE_KEY: &str = r#""timeline":["#;
    let mut out = String::from(r#"{"blocks":["#);
    let comma = |position| if position == 0 { "" } else { "," };
    // Writing to a string cannot fail.
    for (position, block) in timing.blocks.iter().enumerate() {
        let figures = figures_json(function, block).to_string();
        let (before, after) =
            figures.split_at(figures.rfind(TIMELINE_KEY).map_or(0, |at| at + TIMELINE_KEY.len()));
        out.extend([comma(position), before]);
        for (position, passage) in block.timeline.iter().enumerate() {
            let StageCycles { dispatched, issued, executed, retired } = passage;
            let _ = write!(
                out,
                r#"{}{{"dispatched":{dispatched},"executed":{executed},"issued":{issued},"retired":{retired}}}"#,
                comma(position)
            );
        }
        out += after;
    }
    let _ = write!(out, r#"],"cpu":{},"name":{}}}"#, json!(timing.cpu), json!(timing.function));
    out.shrink_to_fit();
    out
}

fn figures_json(function: &Function, block: &BlockTiming) -> Value {
    let busy = |pressure: &[f64]| -> Value {
        let pipes = block.pipes.iter().zip(pressure).filter(|(_, cycles)| **cycles > 0.0);
        pipes.map(|(pipe, cycles)| (pipe.as_str(), *cycles)).collect()
    };
    let instruction = |operation: &OperationTiming| {
        json!({
            "text": operation.text,
            "opcode": function.machine().opcode_name(operation.opcode),
            "micro_ops": operation.micro_ops,
            "latency": operation.latency,
            "pressure": busy(&operation.pressure),
        })
    };
    let links = block.chain.links.iter().map(|link| {
        let register = link.register.map(|reg| function.reg_text(reg));
        json!({"instruction": link.operation, "register": register, "cycles": link.cycles})
    });
    json!({
        "block": block.number,
        "iterations": block.iterations,
        "total_cycles": block.total_cycles,
        "ipc": block.ipc(),
        "throughput": block.throughput,
        "bottlenecks": Value::from_iter(block.bottlenecks.iter().map(bottleneck_json)),
        "pressure": busy(&block.pressure()),
        "instructions": Value::from_iter(block.operations.iter().map(instruction)),
        "unmodelled": Value::from_iter(block.unmodelled().map(|it| it.text.as_str())),
        "critical_chain": {
            "cycles": block.chain.cycles,
            "loop_carried": block.chain.is_loop_carried,
            "links": Value::from_iter(links),
        },
        "timeline": [],
    })
}

fn bottleneck_json(bottleneck: &Bottleneck) -> Value {
    match bottleneck {
        Bottleneck::Chain { cycles } => json!({"kind": "chain", "cycles": cycles}),
        Bottleneck::Ports { units, cycles } => {
            json!({"kind": "ports", "units": units, "cycles": cycles})
        }
        Bottleneck::Dispatch { micro_ops, width } => {
            json!({"kind": "dispatch", "micro_ops": micro_ops, "width": width})
        }
        _ => json!({"kind": "latency"}),
    }
}
