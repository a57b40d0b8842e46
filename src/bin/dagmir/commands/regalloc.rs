use std::collections::HashSet;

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
        let source = self.input.read(&self.output)?;
        let mut program = Program::open(&source, &self.input.reading, clock)?;
        program.passes.options.check_allocation = self.check;
        if !self.keep_frame_pointer {
            program.passes.frameless = frameless(&program.file);
        }
        program.write_after(self.stop.stop_after.unwrap_or(Pass::Regalloc), &self.output)
    }
}

/// The functions whose IR asks for no frame pointer.
fn frameless(file: &File<'_>) -> HashSet<String> {
    let File::Mir(file) = file else { return HashSet::default() };
    let is_frameless = |&(index, _): &(usize, _)| {
        matches!(file.attribute(index, "frame-pointer"), None | Some("none"))
            && file.attribute(index, "stackrealign").is_none()
    };
    file.names().enumerate().filter(is_frameless).map(|(_, name)| name.into()).collect()
}
