//! The arguments that say what to read, and for which target.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use dagmir::Target;
use dagmir::dag::Order;
use dagmir::mc::Encodings;
use dagmir::mir::machine::Machine;
use dagmir::pipeline::{Options, Pass};

use crate::output::Output;
use crate::source::Source;
use crate::{Clock, Failure, Result};

#[derive(clap::Args)]
pub(crate) struct Input {
    /// The file to read, or - for standard input
    #[arg(value_name = "IN")]
    pub(crate) path: PathBuf,
    #[command(flatten)]
    pub(crate) reading: Reading,
}

/// How a file becomes functions.
#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct Reading {
    /// Work only on this function; may be given more than once
    #[arg(long = "function", short, value_name = "NAME")]
    pub(crate) functions: Vec<String>,
    /// The target of a portable `.dag` file, or of MIR or IR that has no triple
    #[arg(long, value_name = "NAME")]
    pub(crate) target: Option<String>,
    /// The description of a target of your own
    #[arg(long, value_name = "FILE", conflicts_with = "target")]
    pub(crate) target_file: Option<PathBuf>,
    /// The processor of portable functions, and of the MIR and IR functions that name none
    #[arg(long, value_name = "NAME")]
    pub(crate) cpu: Option<String>,
    /// Changes to the features of portable, MIR and IR functions, such as +avx2,-sse4a
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    pub(crate) features: Option<String>,
    /// The rules that select generic instructions, in place of the target's own
    #[arg(long, value_name = "FILE")]
    pub(crate) rules: Option<PathBuf>,
    /// Schedule every DAG, and not only those that have no schedule
    #[arg(long)]
    reschedule: bool,
    /// What the new schedules go by
    #[arg(long, value_enum, requires = "reschedule", default_value = "source")]
    order: OrderName,
    /// Run every check after every pass
    #[arg(long)]
    verify_each: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum OrderName {
    /// The order of the source program
    Source,
    /// Keeping few values alive at once
    Pressure,
}

impl Input {
    pub(crate) fn read(&self, output: &Output, clock: &Clock) -> Result<Source> {
        self.reading.read(&self.path, output, clock)
    }
}

impl Reading {
    /// Reads a file, unless `output` would replace it or another that the command needs.
    pub(crate) fn read(&self, path: &Path, output: &Output, clock: &Clock) -> Result<Source> {
        let mut needed =
            [Some(path), self.target_file.as_deref(), self.rules.as_deref()].into_iter().flatten();
        needed.try_for_each(|path| output.spare(path))?;
        clock.time("read", || Source::read(path))
    }

    pub(crate) fn target(&self) -> Result<Option<Target>> {
        let Some(path) = &self.target_file else {
            return self.target.as_deref().map(Target::named).transpose().map_err(Failure::new);
        };
        let source = Source::read(path)?;
        let machine = Machine::parse(&source.text);
        let mut target = Target::new(machine.map_err(|error| Failure::of(&source, &error))?.leak());
        let encodings = Encodings::parse(target.machine, &source.text);
        let encodings = encodings.map_err(|error| Failure::of(&source, &error))?;
        if !encodings.is_empty() {
            target.encoder = Some(Box::leak(Box::new(encodings)));
        }
        Ok(Some(target))
    }

    /// The processor's name and the changes to its features, which are empty if not given.
    pub(crate) fn processor(&self) -> (&str, &str) {
        [&self.cpu, &self.features].map(|text| text.as_deref().unwrap_or("")).into()
    }

    pub(crate) fn options(&self) -> Options {
        let mut options = Options::default();
        options.verify_each = self.verify_each;
        options.reschedule = self.reschedule.then_some(match self.order {
            OrderName::Source => Order::Source,
            OrderName::Pressure => Order::Pressure,
        });
        options
    }
}

#[derive(clap::Args)]
pub(crate) struct Stop {
    /// Write the program as text after this pass
    #[arg(long, value_name = "PASS", value_parser = pass_names())]
    pub(crate) stop_after: Option<Pass>,
}

fn pass_names() -> impl TypedValueParser<Value = Pass> {
    PossibleValuesParser::new(Pass::ALL.iter().map(|pass| pass.name()))
        .try_map(|name| name.parse::<Pass>())
}
