use crate::output::Output;
use crate::program::{Input, Program};
use crate::source::Source;
use crate::{Clock, Result};

/// Turn a `.dag` file into MIR
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dagmir emit examples/sum.dag -o sum.mir")]
pub(crate) struct Emit {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    output: Output,
}

impl Emit {
    pub(super) fn run(self, clock: &Clock) -> Result {
        let source = Source::read(&self.input.path)?;
        let program = Program::open(&source, &self.input.target, clock)?;
        let documents = program
            .map_dags(|function, emitter| Ok(program.print(&program.emit(function, emitter)?)))?;
        self.output.write(program.mir_file(documents))
    }
}
