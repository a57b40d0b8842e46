//! The speed of the code that dagmir's schedules make.

use std::num::NonZeroUsize;

use anyhow::Result;

use super::measure::{lua_workload, rounds};
use crate::arch::Arch::X86_64;
use crate::corpus::Module;
use crate::job::Job;
use crate::process::Run;

/// Times the x86-64 Lua interpreter, built from LLVM's schedules and from dagmir's
///
/// They take turns, and each figure is the median of the rounds' ratios of processor time.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(long, default_value = "101")]
    rounds: NonZeroUsize,
}

pub(super) fn run(job: &Job, args: &Args) -> Result<()> {
    job.capture(&Module::lua(X86_64), "lua.dag")?;
    for (name, flags) in
        [("llvm", ""), ("source", "--reschedule"), ("pressure", "--reschedule --order pressure")]
    {
        job.dagmir(&format!("emit {flags} lua.dag -o lua.mir")).finish()?;
        job.dagmir("compile --via-llc lua.mir -o lua.o").finish()?;
        job.link(X86_64, "lua.o", name)?;
    }
    let time = |name| anyhow::Ok(job.program(X86_64, name).arg(lua_workload()).measure()?.cpu);
    let [llvm, source, pressure] =
        rounds(args.rounds, || Ok([time("llvm")?, time("source")?, time("pressure")?]))?;
    for (name, ours) in [("source", source), ("pressure", pressure)] {
        let share = ours.median_ratio(&llvm);
        println!("{name} order, as a share of the time with LLVM's: {share:.2}");
    }
    Ok(())
}
