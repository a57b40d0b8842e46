use dagmir::diagnostic::Diagnose;
use dagmir::mir::verify;

use crate::input::Input;
use crate::output::Output;
use crate::program::Program;
use crate::{Clock, Failure, Result};

/// Check MIR, and report every fault in it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dagmir verify sum.mir\n\nPrints nothing if all is well.")]
pub(crate) struct Verify {
    #[command(flatten)]
    input: Input,
}

impl Verify {
    pub(super) fn run(self, clock: &Clock) -> Result {
        let source = self.input.read(&Output::default(), clock)?;
        let program = Program::open(&source, &self.input.reading, clock)?;
        let results = program.map_mir_with_lines(|function, lines| {
            let faults = clock.time("verify", || verify(&function)).err();
            Ok(faults.map(|faults| faults.diagnose(lines)).unwrap_or_default())
        })?;
        let all: Vec<_> = results.into_iter().flatten().collect();
        if all.is_empty() { Ok(()) } else { Err(Failure::all(&source, all)) }
    }
}
