use std::collections::HashSet;
use std::io::Write;

use dagmir::pipeline::Pass;
use dagmir::select::Rule;

use crate::input::Input;
use crate::output::Output;
use crate::program::Program;
use crate::{Clock, Failure, Result};

/// Replace the generic instructions of a `.dag` or MIR file with the target's, by rules
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  dagmir select examples/generic.dag\n  dagmir select generic.mir --rules my.rules --unused -o selected.mir"
)]
pub(crate) struct Select {
    #[command(flatten)]
    output: Output,
    /// Print each rule that is tried, and why it fails, on standard error
    #[arg(long)]
    pub(super) trace: bool,
    /// Print the rules that matched nothing, on standard error
    #[arg(long)]
    unused: bool,
    /// Write the match table for the input's target, and select nothing
    #[arg(long, conflicts_with_all = ["trace", "unused"])]
    table: bool,
    #[command(flatten)]
    input: Input,
}

impl Select {
    pub(super) fn run(self, clock: &Clock) -> Result {
        let source = self.input.read(&self.output, clock)?;
        let mut program = Program::open(&source, &self.input.reading, clock)?;
        let rules = program.passes.rules(clock)?.clone();
        if self.table {
            return self.output.write([rules.table().to_string()]);
        }
        program.passes.is_traced = self.trace;
        let last =
            if program.passes.options.reschedule.is_some() { Pass::Schedule } else { Pass::Select };
        program.write_after(last, &self.output)?;
        if self.unused { report_unused(rules.all(), &program) } else { Ok(()) }
    }
}

fn report_unused(all: &[Rule], program: &Program<'_>) -> Result {
    let mut unused: Vec<&Rule> = all.iter().collect();
    for pipeline in program.passes.idle().iter_mut() {
        let own: HashSet<&Rule> =
            pipeline.selector().map_err(Failure::new)?.unused_rules().collect();
        unused.retain(|rule| own.contains(rule));
    }
    let mut lines: Vec<String> = unused.iter().map(|rule| format!("{rule}\n")).collect();
    lines.push(format!("{} of {} rules were never used\n", lines.len(), all.len()));
    std::io::stderr().write_all(lines.concat().as_bytes()).map_err(Failure::new)
}
