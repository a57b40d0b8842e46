use crate::file::File;
use crate::input::Input;
use crate::output::Output;
use crate::program::Program;
use crate::{Clock, Result};

/// Read MIR from any stage of llc, and print it again
#[derive(clap::Args)]
#[command(after_help = "Example:\n  llc-22 -stop-after=finalize-isel f.ll -o - | dagmir print -")]
pub(crate) struct Print {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
}

impl Print {
    pub(super) fn run(self, clock: &Clock) -> Result {
        let source = self.input.read(&self.output, clock)?;
        let program = Program::open(&source, &self.input.reading, clock)?;
        let documents = || program.map_mir(|function| Ok(program.print(&function)));
        match &program.file {
            File::Dag(_) | File::Ir(_) => program.write_mir(&self.output, documents),
            // `--cpu` and `--features` only say how to read it.
            File::Mir(file) => program.write_mir_with(|| file.ir(), &self.output, documents),
        }
    }
}
