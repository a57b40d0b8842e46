//! `cargo xtask`: the corpus, the checks against LLVM, and the benchmarks.

mod arch;
mod bench;
mod check;
mod corpus;
mod disassembly;
mod export;
mod files;
mod fuzz;
mod job;
mod mca;
mod mir;
mod process;
mod programs;
mod x86_usage;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

const ENVIRONMENT: &str = "\
Run scripts/setup.sh and `cargo build --workspace` first, with --release for a benchmark.

Environment:
  DAGMIR         The command under test [default: the debug build, or for a benchmark the release build]
  DAGMIR_CORPUS  Where modules are built and kept [default: target/corpus]";

/// dagmir's corpus, checks against LLVM, and benchmarks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask", after_help = ENVIRONMENT)]
struct Args {
    #[command(subcommand)]
    task: Task,
}

#[derive(Subcommand)]
enum Task {
    /// Holds dagmir against LLVM, or against its manual
    #[command(subcommand)]
    Check(check::Check),
    /// Measures dagmir beside LLVM
    #[command(subcommand)]
    Bench(bench::Bench),
    Corpus(corpus::Args),
    /// Exports the built-in target descriptions and timing models from LLVM 22 again
    ExportTargets,
    Fuzz(fuzz::Args),
}

fn main() -> ExitCode {
    let result = match Args::parse().task {
        Task::Check(check) => check.run(),
        Task::Bench(bench) => bench.run(),
        Task::Corpus(args) => corpus::run(&args),
        Task::ExportTargets => export::run(),
        Task::Fuzz(args) => fuzz::run(&args),
    };
    // Returning the error would bury a failed check under a backtrace, where those are switched on.
    if let Err(error) = result {
        eprintln!("error: {}", format!("{error:#}").trim_end());
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
