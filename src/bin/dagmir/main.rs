//! The `dagmir` command.

mod clock;
mod commands;
mod failure;
mod file;
mod import;
mod input;
mod model;
mod object;
mod output;
mod parallel;
mod passes;
mod program;
mod progress;
mod source;
mod spool;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::Parser;

use clock::Clock;
use commands::Command;
use failure::{Failure, Result};

/// Compiles selection DAGs or LLVM IR to LLVM 22's MIR and to machine code.
#[derive(Parser)]
#[command(name = "dagmir", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// How many functions to work on at once [default: one for each core]
    #[arg(long, short, global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Print the nanoseconds spent in each pass on standard error, as a line of JSON
    #[arg(long, global = true)]
    time_passes: bool,
}

const EXAMPLES: &str = "Examples:
  dagmir emit examples/sum.dag
  dagmir capture program.bc -o program.dag -- -relocation-model=pic

Exit status is 0 on success, 1 for bad input and 2 for bad usage.";

/// More threads than this only cost memory.
const MOST_JOBS: usize = 256;

/// With its huge pages, compiling takes about 15% less time than with glibc's, and 15 MB more.
#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    run(Arguments::parse()).map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn run(arguments: Arguments) -> Result {
    let jobs = arguments.jobs.map_or(0, |jobs| jobs.get().min(MOST_JOBS));
    let jobs = if arguments.command.is_serial() { 1 } else { jobs };
    let threads = rayon::ThreadPoolBuilder::new().num_threads(jobs);
    let clock = Clock::new(arguments.time_passes);
    let outcome = arguments.command.run(threads, &clock);
    clock.report();
    outcome
}
