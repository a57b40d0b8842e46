use std::path::PathBuf;

use crate::input::Reading;
use crate::output::Output;
use crate::program::Program;
use crate::{Clock, Failure, Result};

/// Compare two files, whatever the numbers of their virtual registers and metadata
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dagmir diff llvm.mir ours.mir\n\n\
    Shows the first difference in each function. Exit status is 1 if there is any.")]
pub(crate) struct Diff {
    /// The reference, as MIR or as a `.dag` file, or - for standard input
    expected: PathBuf,
    /// What to compare with it
    actual: PathBuf,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    reading: Reading,
}

impl Diff {
    pub(super) fn run(self, clock: &Clock) -> Result {
        if self.expected == self.actual && self.actual.as_os_str() == "-" {
            return Err(Failure::usage("only one of the two files can be standard input"));
        }
        let read = |path: &PathBuf| {
            Program::open(&self.reading.read(path, &self.output, clock)?, &self.reading, clock)?
                .map_mir(Ok)
        };
        let (expected, actual) = (read(&self.expected)?, read(&self.actual)?);
        if expected.is_empty() && actual.is_empty() {
            return Err(Failure::new("neither file has a function to compare"));
        }
        let diff = clock.time("diff", || dagmir::mir::diff(&expected, &actual));
        self.output.write([format!("{diff}\n")])?;
        if diff.differences.is_empty() { Ok(()) } else { Err(Failure::silent()) }
    }
}
