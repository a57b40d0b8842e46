//! The arguments that say what to read, and for which target.

use std::path::{Path, PathBuf};

use dagmir::Target;
use dagmir::dag::Order;
use dagmir::mir::machine::Machine;

use crate::output::Output;
use crate::source::Source;
use crate::{Failure, Result};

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
    /// The target of a MIR file that has no triple
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// The description of a target of your own
    #[arg(long, value_name = "FILE", conflicts_with = "target")]
    pub(crate) target_file: Option<PathBuf>,
    /// The processor of the MIR functions that name none
    #[arg(long, value_name = "NAME")]
    pub(crate) cpu: Option<String>,
    /// Changes to the features of MIR functions, such as +avx2,-sse4a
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
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum OrderName {
    /// The order of the source program
    Source,
    /// Keeping few values alive at once
    Pressure,
}

impl Input {
    pub(crate) fn read(&self, output: &Output) -> Result<Source> {
        self.reading.read(&self.path, output)
    }
}

impl Reading {
    /// Reads a file, unless `output` would replace it or another that the command needs.
    pub(crate) fn read(&self, path: &Path, output: &Output) -> Result<Source> {
        let mut needed =
            [Some(path), self.target_file.as_deref(), self.rules.as_deref()].into_iter().flatten();
        needed.try_for_each(|path| output.spare(path))?;
        Source::read(path)
    }

    pub(crate) fn target(&self) -> Result<Option<Target>> {
        let Some(path) = &self.target_file else {
            return self.target.as_deref().map(Target::named).transpose().map_err(Failure::new);
        };
        let source = Source::read(path)?;
        let machine = Machine::parse(&source.text);
        let machine = machine.map_err(|error| Failure::in_text(&source, &error))?;
        Ok(Some(Target::new(machine.leak())))
    }

    /// The order in which to schedule every DAG again, if that is asked for.
    pub(crate) fn new_order(&self) -> Option<Order> {
        self.reschedule.then_some(match self.order {
            OrderName::Source => Order::Source,
            OrderName::Pressure => Order::Pressure,
        })
    }
}
