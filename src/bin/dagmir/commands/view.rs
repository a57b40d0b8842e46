use std::ffi::OsStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use dagmir::core::Globals;
use dagmir::mir;
use dagmir::mir::machine::PhysReg;
use dagmir::pipeline::{Context, Form, Pass, Pipeline};
use dagmir::timing::Options;
use dagmir::view::{self, Column, History, Section};

use crate::file::File;
use crate::input::Input;
use crate::model::{ModelChoice, TIMELINE};
use crate::output::Output;
use crate::program::Program;
use crate::{Clock, Failure, Result};

/// Draw each block at each stage, from generic nodes to bytes, on one HTML page
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  dagmir view examples/sum.dag -o sum.html\n  dagmir view examples/generic.dag --columns input,select,regalloc,encode -o generic.html\n  dagmir view examples/sum.dag --cpu skylake -o timed.html\n  dagmir view --dot examples/sum.dag | dot -Tsvg -o sum.svg"
)]
#[command(mut_arg("cpu", |cpu| cpu.help("Also draw each block's timing on this processor")))]
pub(crate) struct View {
    #[command(flatten)]
    output: Output,
    /// The columns to draw [default: all but pseudos, layout, frame and late-pseudos]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = column_names())]
    columns: Option<Vec<Column>>,
    /// Write the DAGs in Graphviz's DOT, as for an output whose name ends in .dot
    #[arg(long, conflicts_with_all = ["cpu", "model_file", "columns"])]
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
        let columns = self.columns.as_deref().unwrap_or(Column::USUAL);
        let draw = |function: Form<'static>| {
            let record =
                |it: &mut Pipeline| History::record(it, function, columns, &Untimed(&program));
            let history = clock.time("passes", || program.passes.with_pipeline(record));
            let history = history.map_err(|error| program.explain(&error, None))?;
            let timing = time(history.mir())?;
            Ok(clock.time("draw", || Section::of(&history, timing.as_ref())))
        };
        let sections = match program.file {
            File::Mir(_) => program.map_mir(|function| draw(function.into()))?,
            File::Dag(_) | File::Ir(_) => program.map_nodes(draw)?,
        };
        let title = self.input.path.file_name().unwrap_or_default().to_string_lossy();
        self.output.write([view::page(&title, &sections)])
    }
}

fn column_names() -> impl TypedValueParser<Value = Column> {
    PossibleValuesParser::new(Column::ALL.iter().map(|column| column.name()))
        .try_map(|name| name.parse::<Column>())
}

/// A history is timed as a whole, so its passes must not count again.
struct Untimed<'p>(&'p Program<'p>);

impl Context for Untimed<'_> {
    fn globals(&self) -> &Globals {
        self.0.globals()
    }

    fn spared_registers(&self) -> Vec<PhysReg> {
        self.0.spared_registers()
    }

    fn is_timed(&self) -> bool {
        false
    }
}
