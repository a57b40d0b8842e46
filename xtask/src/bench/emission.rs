//! Emission and scheduling beside LLVM's.

use std::num::NonZeroUsize;

use anyhow::Result;
use xshell::cmd;

use super::measure::{Passes, rounds};
use super::table::{self, milliseconds, ratio};
use crate::corpus::Module;
use crate::job::Job;
use crate::process::Run;

const MODULES: [&str; 6] =
    ["lua.x86_64", "lua.aarch64", "lua.riscv64", "lua.thumbv7", "lua-g.x86_64", "libclc.amdgcn"];

/// Times emission and scheduling on one thread, beside LLVM's
///
/// The two take turns. A time is the median of the rounds, and a ratio is the median of each
/// round's own ratio.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(default_values = MODULES)]
    modules: Vec<Module>,
    #[arg(long, default_value = "21")]
    rounds: NonZeroUsize,
}

pub(super) fn run(job: &Job, args: &Args) -> Result<()> {
    let emits = ["LLVM emits, ms", "dagmir, ms", "Ratio"];
    let schedules = ["LLVM schedules, ms", "dagmir, ms", "Ratio", "Emitting that, ms"];
    table::header("Module", &[&emits[..], &schedules].concat());
    let clock = job.dagmir.with_file_name("dagmir-llvm");
    let emit = |flags: &[&str]| {
        let emit = job.dagmir("emit in.dag --jobs=1 --time-passes -o /dev/null").args(flags);
        Passes::parse(&emit.measure()?.stderr)
    };
    for module in &args.modules {
        let (ir, flags) = (module.bitcode()?, module.arch.llc_flags());
        job.capture(module, "in.dag")?;
        let [their_emit, our_emit, their_schedule, our_schedule, emit_again] =
            rounds(args.rounds, || {
                let llvm = Passes::parse(&cmd!(job.sh, "{clock} clock {ir} {flags...}").text()?)?;
                let (kept, rescheduled) = (emit(&[])?, emit(&["--reschedule"])?);
                Ok([
                    llvm.seconds("emit")?,
                    kept.seconds("emit")?,
                    llvm.seconds("schedule")?,
                    rescheduled.seconds("schedule")?,
                    rescheduled.seconds("emit")?,
                ])
            })?;
        let mut cells = Vec::new();
        for (theirs, ours) in [(their_emit, our_emit), (their_schedule, our_schedule)] {
            cells.extend([theirs.median(), ours.median()].map(milliseconds));
            cells.push(ratio(theirs.median_ratio(&ours), 1));
        }
        cells.push(milliseconds(emit_again.median()));
        table::row(&module.to_string(), &cells);
    }
    Ok(())
}
