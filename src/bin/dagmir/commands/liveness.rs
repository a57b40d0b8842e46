use dagmir::regalloc::{Error, LiveIntervals};

use crate::input::Input;
use crate::output::Output;
use crate::program::Program;
use crate::{Clock, Failure, Result};

/// Show where each register is live, in LLVM's notation
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dagmir liveness examples/sum.dag")]
pub(crate) struct Liveness {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
}

impl Liveness {
    pub(super) fn run(self, clock: &Clock) -> Result {
        let source = self.input.read(&self.output, clock)?;
        let program = Program::open(&source, &self.input.reading, clock)?;
        let reports = program.map_mir(|mut function| {
            let lanes = program.target.allocation.lanes(function.subtarget());
            let intervals = clock.time("liveness", || {
                let mut intervals = LiveIntervals::try_new(&function, lanes)?;
                intervals.annotate(&mut function);
                Ok::<_, Error>(intervals)
            });
            let intervals = intervals.map_err(|error| Failure::of(&source, &error))?;
            Ok(clock.time("print", || {
                let (summary, listing) =
                    (intervals.summary(&function), intervals.listing(&function));
                format!(
                    "Live intervals for machine function: {}:\n{summary}\n{listing}\n",
                    function.name()
                )
            }))
        })?;
        self.output.write(reports)
    }
}
