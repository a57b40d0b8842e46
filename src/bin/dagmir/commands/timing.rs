use dagmir::mir::Function;
use dagmir::timing::{BlockTiming, OperationTiming, Options};
use serde_json::{Value, json};

use crate::input::Input;
use crate::model::{ModelChoice, TIMELINE};
use crate::output::Output;
use crate::program::Program;
use crate::{Clock, Failure, Result};

/// Simulate each block on a processor: cycles, pipe pressure, critical chain and timeline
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
        let source = self.input.read(&self.output)?;
        let program = Program::open(&source, &self.input.reading, clock)?;
        let model = clock
            .time("model", || self.model.read(program.target, cpu.as_deref(), &self.output))?;
        let Timing { iterations, timeline, call_latency, .. } = self;
        let options = Options { iterations, timeline, call_latency };
        let reports = program.map_mir(|function| {
            let timing = clock.time("timing", || model.time(&function, options));
            let timing = timing.map_err(Failure::new)?;
            Ok(clock.time("print", || {
                if !self.json {
                    return timing.to_string();
                }
                let blocks = timing.blocks.iter().map(|block| block_json(&function, block));
                json!({"name": timing.function, "cpu": timing.cpu, "blocks": Value::from_iter(blocks)})
                    .to_string()
            }))
        })?;
        self.output.write_list(reports, self.json)
    }
}

fn block_json(function: &Function, block: &BlockTiming) -> Value {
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
    let timeline = block.timeline.iter().map(|it| {
        json!({
            "dispatched": it.dispatched,
            "issued": it.issued,
            "executed": it.executed,
            "retired": it.retired,
        })
    });
    json!({
        "block": block.number,
        "iterations": block.iterations,
        "total_cycles": block.total_cycles,
        "ipc": block.ipc(),
        "throughput": block.throughput,
        "pressure": busy(&block.pressure()),
        "instructions": Value::from_iter(block.operations.iter().map(instruction)),
        "unmodelled": Value::from_iter(block.unmodelled().map(|it| it.text.as_str())),
        "critical_chain": {
            "cycles": block.chain.cycles,
            "loop_carried": block.chain.is_loop_carried,
            "links": Value::from_iter(links),
        },
        "timeline": Value::from_iter(timeline),
    })
}
