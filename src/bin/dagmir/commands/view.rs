use std::ffi::OsStr;

use dagmir::mir;
use dagmir::pipeline::{Pass, Pipeline};
use dagmir::timing::Options;
use dagmir::view::{self, Section};

use crate::file::File;
use crate::input::Input;
use crate::model::{ModelChoice, TIMELINE};
use crate::output::Output;
use crate::program::Program;
use crate::{Clock, Failure, Result};

/// Draw each block's DAG, schedule and MIR side by side, on one HTML page
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  dagmir view examples/sum.dag -o sum.html\n  dagmir view examples/sum.dag --cpu skylake -o timed.html\n  dagmir view --dot examples/sum.dag | dot -Tsvg -o sum.svg"
)]
#[command(mut_arg("cpu", |cpu| cpu.help("Also draw each block's timing on this processor")))]
pub(crate) struct View {
    #[command(flatten)]
    output: Output,
    /// Write the DAGs in Graphviz's DOT, as for an output whose name ends in .dot
    #[arg(long, conflicts_with_all = ["cpu", "model_file"])]
    dot: bool,
    #[command(flatten)]
    model: ModelChoice,
    #[command(flatten)]
    input: Input,
}

impl View {
    pub(super) fn run(mut self, clock: &Clock) -> Result {
        let cpu = self.input.reading.cpu.take();
        let source = self.input.read(&self.output, clock)?;
        let program = Program::open(&source, &self.input.reading, clock)?;
        if self.dot
            || self.output.path().and_then(|path| path.extension()) == Some(OsStr::new("dot"))
        {
            return self
                .output
                .write(program.map_dags(Pass::Select, |function| Ok(view::dot(&function)))?);
        }
        let is_timed = cpu.is_some() || self.model.model_file.is_some();
        let model = is_timed
            .then(|| self.model.read(program.target, cpu.as_deref(), &self.output))
            .transpose()?;
        let time = |function: &mir::Function| {
            let options = Options { timeline: TIMELINE, ..Options::default() };
            let timing =
                model.as_ref().map(|it| clock.time("timing", || it.time(function, options)));
            timing.transpose().map_err(Failure::new)
        };
        let sections = match program.file {
            File::Mir(_) => program.map_mir(|function| {
                let timing = time(&function)?;
                Ok(clock.time("draw", || Section::new(&function, None, timing.as_ref())))
            })?,
            File::Dag(_) | File::Ir(_) => program.map_dags(Pass::Schedule, |function| {
                let explain =
                    |it: &mut Pipeline| clock.time("emit", || it.emitter().explain(&function));
                let explained = program.passes.with_pipeline(explain);
                let (mir, explanations) = explained.map_err(|error| program.fault(&error))?;
                let (emission, timing) = (Some((&function, &explanations)), time(&mir)?);
                Ok(clock.time("draw", || Section::new(&mir, emission, timing.as_ref())))
            })?,
        };
        let title = self.input.path.file_name().unwrap_or_default().to_string_lossy();
        self.output.write([view::page(&title, &sections)])
    }
}
