use dagmir::pipeline::Pass;

use crate::input::{Input, Stop};
use crate::output::Output;
use crate::program::Program;
use crate::{Clock, Result};

/// Turn a `.dag` file into MIR
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  dagmir emit examples/sum.dag -o sum.mir\n  dagmir emit examples/sum.dag --snapshot"
)]
pub(crate) struct Emit {
    #[command(flatten)]
    output: Output,
    /// Write the short form of snapshot tests, whose names stay as they are when other lines change
    #[arg(long)]
    snapshot: bool,
    /// With --snapshot, write the input before any pass
    #[arg(long, requires = "snapshot", conflicts_with = "stop_after")]
    as_built: bool,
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
        let last = self.stop.stop_after.unwrap_or(Pass::Emit);
        match self.snapshot {
            true => {
                self.output.write_list(program.snapshots((!self.as_built).then_some(last))?, false)
            }
            false => program.write_after(last, &self.output),
        }
    }
}
