use crate::input::Input;
use crate::output::Output;
use crate::program::Program;
use crate::{Clock, Result};

/// Turn a `.dag` file into MIR
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dagmir emit examples/sum.dag -o sum.mir")]
#[command(mut_arg("cpu", |cpu| cpu.hide(true)), mut_arg("features", |list| list.hide(true)))]
pub(crate) struct Emit {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
}

impl Emit {
    pub(super) fn run(self, clock: &Clock) -> Result {
        let source = self.input.read(&self.output)?;
        let program = Program::open(&source, &self.input.reading, clock)?;
        program.dags()?;
        program.write_mir(&self.output, || program.map_mir(|function| Ok(program.print(&function))))
    }
}
