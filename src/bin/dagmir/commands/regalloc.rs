use dagmir::pipeline::Pass;

use crate::file::File;
use crate::input::{Input, Stop};
use crate::output::Output;
use crate::program::Program;
use crate::{Clock, Result};

/// Replace virtual registers with physical ones
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dagmir regalloc ssa.mir -o allocated.mir\n  \
    llc-22 -start-before=stack-slot-coloring allocated.mir")]
pub(crate) struct Regalloc {
    /// Prove that each instruction still sees the right values
    #[arg(long)]
    check: bool,
    /// Leave the frame pointer alone, even where the IR's attributes would free it
    #[arg(long)]
    keep_frame_pointer: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    stop: Stop,
    #[command(flatten)]
    input: Input,
}

impl Regalloc {
    pub(super) fn run(self, clock: &Clock) -> Result {
        let source = self.input.read(&self.output, clock)?;
        let mut program = Program::open(&source, &self.input.reading, clock)?;
        program.passes.options.check_allocation = self.check;
        program.passes.frees_frame_pointer =
            !self.keep_frame_pointer && matches!(program.file, File::Mir(_));
        program.write_after(self.stop.stop_after.unwrap_or(Pass::Regalloc), &self.output)
    }
}
