//! The pipeline simulation's speed beside llvm-mca's.

use std::num::NonZeroUsize;

use anyhow::Result;
use xshell::Cmd;

use super::measure::rounds;
use crate::job::Job;
use crate::mca;
use crate::process::Run;

/// Times `dagmir timing` beside llvm-mca, on all blocks. Each time is the best of the rounds
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    inputs: mca::Inputs,
    #[arg(long, default_value = "3")]
    rounds: NonZeroUsize,
}

pub(super) fn run(job: &Job, args: &Args) -> Result<()> {
    for mca::Suite { arch, cpus, blocks } in args.inputs.suites(job)? {
        for cpu in &cpus {
            let theirs = simulation_seconds(args.rounds, || mca::llvm(job, arch, cpu, &blocks))?;
            let mut ours = 0.0;
            for mir in mca::mir_files(&blocks) {
                ours += simulation_seconds(args.rounds, || Ok(mca::dagmir(job, cpu, mir)))?;
            }
            let times = format!("llvm-mca {theirs:.2} s, dagmir {ours:.3} s");
            println!("{cpu:12} {} blocks: {times}, {:.1}x", blocks.len(), theirs / ours);
        }
    }
    Ok(())
}

/// What 100 iterations cost beyond one, which leaves out start-up, reading and printing.
fn simulation_seconds<'a>(
    count: NonZeroUsize,
    command: impl Fn() -> Result<Cmd<'a>>,
) -> Result<f64> {
    let time = |iterations| anyhow::Ok(command()?.arg(iterations).measure()?.cpu);
    let [many, one] = rounds(count, || Ok([time("--iterations=100")?, time("--iterations=1")?]))?;
    Ok(many.best() - one.best())
}
