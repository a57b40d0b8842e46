use std::collections::HashSet;
use std::io::Write;

use dagmir::dag::write_header;
use dagmir::select::{Rule, Selector};

use crate::file::File;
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
        let source = self.input.read(&self.output)?;
        let mut program = Program::open(&source, &self.input.reading, clock)?;
        let rules = program.selection.rules(clock)?;
        if self.table {
            return self.output.write([rules.table().to_string()]);
        }
        program.selection.is_traced = self.trace;
        let File::Dag(file) = &program.file else {
            let documents = || {
                program.map_mir_with_lines(|mut function, lines| {
                    program.select_mir(&mut function, lines)?;
                    Ok(program.print(&function))
                })
            };
            program.write_mir(&self.output, documents)?;
            return self.report(&program);
        };
        let mut head = String::new();
        write_header(&mut head, program.target.machine, file.ir().as_deref());
        let functions = program.map_dags(|mut function, _| {
            match program.new_order {
                Some(_) => program.schedule(&mut function)?,
                None => program.select(&mut function)?,
            }
            Ok(clock.time("print", || format!("\n{function}")))
        })?;
        self.report(&program)?;
        self.output.write([head].into_iter().chain(functions))
    }

    fn report(&self, program: &Program<'_>) -> Result {
        if !self.unused {
            return Ok(());
        }
        report_unused(program.selection.rules(program.clock)?.all(), &program.selection.idle())
    }
}

fn report_unused(all: &[Rule], selectors: &[Selector]) -> Result {
    let sets: Vec<HashSet<&Rule>> =
        selectors.iter().map(|one| one.unused_rules().collect()).collect();
    let unused = all.iter().filter(|rule| sets.iter().all(|set| set.contains(rule)));
    let mut lines: Vec<String> = unused.map(|rule| format!("{rule}\n")).collect();
    lines.push(format!("{} of {} rules were never used\n", lines.len(), all.len()));
    std::io::stderr().write_all(lines.concat().as_bytes()).map_err(Failure::new)
}
