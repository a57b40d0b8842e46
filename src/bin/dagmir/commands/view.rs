use std::ffi::OsStr;

use dagmir::mir;
use dagmir::timing::Options;
use dagmir::view::{self, Section};

use super::emit::Scheduling;
use crate::model::ModelChoice;
use crate::output::Output;
use crate::program::{File, Input, Program};
use crate::source::Source;
use crate::{Clock, Failure, Result};

/// Draw each block's DAG, schedule and MIR side by side, on one HTML page
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  dagmir view examples/sum.dag -o sum.html\n  dagmir view examples/sum.dag --cpu skylake -o timed.html\n  dagmir view --dot examples/sum.dag | dot -Tsvg -o sum.svg"
)]
#[command(mut_arg("cpu", |cpu| cpu.help("Also draw each block's timing on this processor")))]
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
    #[command(flatten)]
    model: ModelChoice,
}

impl View {
    pub(super) fn run(mut self, clock: &Clock) -> Result {
        let cpu = self.input.target.cpu.take();
        self.output.spare(&self.input.path)?;
        let source = Source::read(&self.input.path)?;
        let mut program = Program::open(&source, &self.input.target, clock)?;
        program.keep_only(&self.functions)?;
        if self.dot
            || self.output.path().and_then(|path| path.extension()) == Some(OsStr::new("dot"))
        {
            return self.output.write(program.map_dags(|function, _| Ok(view::dot(&function)))?);
        }
        let is_timed = cpu.is_some() || self.model.model_file.is_some();
        let model =
            is_timed.then(|| self.model.read(program.target, cpu.as_deref())).transpose()?;
        let time = |function: &mir::Function| {
            let options = Options { timeline: 2, ..Options::default() };
            let timing =
                model.as_ref().map(|it| clock.time("timing", || it.time(function, &options)));
            timing.transpose().map_err(Failure::new)
        };
        let sections = match program.file {
            File::Mir(_) => program.map_mir(|function| {
                let timing = time(&function)?;
                Ok(clock.time("draw", || Section::timed(&function, None, timing.as_ref())))
            })?,
            File::Dag(_) => program.map_dags(|mut function, emitter| {
                program.schedule(&mut function, self.scheduling.anew())?;
                let explained = clock.time("emit", || emitter.explain(&function));
                let (mir, explanations) = explained.map_err(|error| program.fault(&error))?;
                let (emission, timing) = (Some((&function, &explanations)), time(&mir)?);
                Ok(clock.time("draw", || Section::timed(&mir, emission, timing.as_ref())))
            })?,
        };
        let title = self.input.path.file_name().unwrap_or_default().to_string_lossy();
        self.output.write([view::page(&title, &sections)])
    }
}
