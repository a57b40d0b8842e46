use dagmir::dag::Order;

use crate::output::Output;
use crate::program::{Input, Program};
use crate::source::Source;
use crate::{Clock, Failure, Result};

/// Turn a `.dag` file into MIR
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dagmir emit examples/sum.dag -o sum.mir")]
pub(crate) struct Emit {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    scheduling: Scheduling,
}

#[derive(clap::Args)]
pub(crate) struct Scheduling {
    /// Schedule every block, and not only those that have no schedule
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

impl Scheduling {
    pub(super) fn anew(&self) -> Option<Order> {
        self.reschedule.then_some(match self.order {
            OrderName::Source => Order::Source,
            OrderName::Pressure => Order::Pressure,
        })
    }
}

impl Emit {
    pub(super) fn run(self, clock: &Clock) -> Result {
        self.output.spare(&self.input.path)?;
        let source = Source::read(&self.input.path)?;
        let program = Program::open(&source, &self.input.target, clock)?;
        if self.input.target.cpu.is_some() || self.input.target.features.is_some() {
            return Err(Failure::new(
                "a `.dag` file names its own processor: set `cpu` and `features` there",
            ));
        }
        let documents = program.map_dags(|mut function, emitter| {
            program.schedule(&mut function, self.scheduling.anew())?;
            Ok(program.print(&program.emit(function, emitter)?))
        })?;
        program.write_mir(documents, &self.output)
    }
}
