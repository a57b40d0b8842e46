use crate::output::Output;
use crate::program::{Input, Program};
use crate::source::Source;
use crate::{Clock, Result};

/// Read MIR from any stage of llc, and print it again
#[derive(clap::Args)]
#[command(after_help = "Example:\n  llc-22 -stop-after=finalize-isel f.ll -o - | dagmir print -")]
pub(crate) struct Print {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    output: Output,
}

impl Print {
    pub(super) fn run(self, clock: &Clock) -> Result {
        let source = Source::read(&self.input.path)?;
        let program = Program::open(&source, &self.input.target, clock)?;
        let documents = program.map_mir(|function| Ok(program.print(&function)))?;
        program.write_mir(documents, &self.output)
    }
}
