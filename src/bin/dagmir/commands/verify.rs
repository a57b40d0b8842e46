use dagmir::mir::text::SourceLines;
use dagmir::mir::{Faults, verify};

use crate::failure::Mark;
use crate::input::Input;
use crate::output::Output;
use crate::program::Program;
use crate::source::Source;
use crate::{Clock, Failure, Result};

/// Check MIR, and report every fault in it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dagmir verify sum.mir\n\nPrints nothing if all is well.")]
pub(crate) struct Verify {
    #[command(flatten)]
    input: Input,
}

/// Showing a line of the source costs a pass over it, so further faults are only listed.
const MOST_SHOWN_IN_SOURCE: usize = 100;

impl Verify {
    pub(super) fn run(self, clock: &Clock) -> Result {
        let source = self.input.read(&Output::default())?;
        let program = Program::open(&source, &self.input.reading, clock)?;
        let results = program.map_mir_with_lines(|function, lines| {
            let faults = clock.time("verify", || verify(&function)).err();
            Ok(faults.map(|faults| (faults, lines.cloned())))
        })?;
        let mut failures = Vec::new();
        for (faults, lines) in results.into_iter().flatten() {
            let lines = lines.filter(|_| failures.len() < MOST_SHOWN_IN_SOURCE);
            failures.extend(explain(&source, &faults, lines.as_ref()));
        }
        if failures.is_empty() { Ok(()) } else { Err(failures.into_iter().collect()) }
    }
}

/// Points at the faults in the source, if it is MIR.
pub(super) fn explain(source: &Source, all: &Faults, lines: Option<&SourceLines>) -> Vec<Failure> {
    let Some(lines) = lines.filter(|_| all.faults.len() <= MOST_SHOWN_IN_SOURCE) else {
        return vec![Failure::new(format_args!("{}: {all}", source.name))];
    };
    let failures = all.faults.iter().map(|fault| {
        let operand = fault.operand.map(|position| format!("operand {position}, "));
        let label = format!("{}in `{}`", operand.unwrap_or_default(), all.function);
        let span = lines.find(fault.block, fault.instr).span.clone();
        Failure::at(source, &fault.kind, vec![Mark { span, label }])
    });
    failures.collect()
}
