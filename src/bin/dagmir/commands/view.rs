use std::ffi::OsStr;

use dagmir::view::{self, Section};

use super::emit::Scheduling;
use crate::output::Output;
use crate::program::{File, Input, Program};
use crate::source::Source;
use crate::{Clock, Result};

/// Draw each block's DAG, schedule and MIR side by side, on one HTML page
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  dagmir view examples/sum.dag -o sum.html\n  dagmir view --dot examples/sum.dag | dot -Tsvg -o sum.svg"
)]
pub(crate) struct View {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    output: Output,
    /// Show only this function; may be given more than once
    #[arg(long = "function", short, value_name = "NAME")]
    functions: Vec<String>,
    /// Write the DAGs in Graphviz's DOT, as for an output whose name ends in .dot
    #[arg(long)]
    dot: bool,
    #[command(flatten)]
    scheduling: Scheduling,
}

impl View {
    pub(super) fn run(self, clock: &Clock) -> Result {
        let source = Source::read(&self.input.path)?;
        let mut program = Program::open(&source, &self.input.target, clock)?;
        program.keep_only(&self.functions)?;
        if self.dot
            || self.output.path().and_then(|path| path.extension()) == Some(OsStr::new("dot"))
        {
            return self.output.write(program.map_dags(|function, _| Ok(view::dot(&function)))?);
        }
        let sections = match program.file {
            File::Mir(_) => {
                program.map_mir(|function| Ok(clock.time("draw", || Section::mir(&function))))?
            }
            File::Dag(_) => program.map_dags(|mut function, emitter| {
                program.schedule(&mut function, self.scheduling.anew())?;
                let explained = clock.time("emit", || emitter.explain(&function));
                let (mir, explanations) = explained.map_err(|error| program.fault(&error))?;
                Ok(clock.time("draw", || Section::emitted(&function, &mir, &explanations)))
            })?,
        };
        let title = self.input.path.file_name().unwrap_or_default().to_string_lossy();
        self.output.write([view::page(&title, &sections)])
    }
}
