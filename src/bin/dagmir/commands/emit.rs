use dagmir::pipeline::Pass;

use crate::input::{Input, Stop};
use crate::output::Output;
use crate::program::Program;
use crate::{Clock, Result};

/// Turn a `.dag` file into MIR
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dagmir emit examples/sum.dag -o sum.mir")]
pub(crate) struct Emit {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    stop: Stop,
    #[command(flatten)]
    input: Input,
}

impl Emit {
    pub(super) fn run(self, clock: &Clock) -> Result {
        let source = self.input.read(&self.output, clock)?;
        let program = Program::open(&source, &self.input.reading, clock)?;
        program.expect_nodes()?;
        program.write_after(self.stop.stop_after.unwrap_or(Pass::Emit), &self.output)
    }
}
