//! Whole processes, from the file to standard output.

use std::num::NonZeroUsize;

use anyhow::Result;

use super::measure::rounds;
use super::table::{self, milliseconds, ratio};
use crate::arch::Arch::X86_64;
use crate::corpus::Module;
use crate::files::root;
use crate::job::Job;
use crate::process::Run;

/// Times whole processes on Lua for x86-64, beside `llc-22 -run-pass=none` on its MIR
///
/// Every command runs once in each round. A time is the median of the rounds, and a ratio is the
/// median of each round's own ratio.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(long, default_value = "21")]
    rounds: NonZeroUsize,
}

pub(super) fn run(job: &Job, args: &Args) -> Result<()> {
    let lua = Module::lua(X86_64);
    job.stop_before(X86_64, "finalize-isel", &lua.bitcode()?, "lua.mir")?;
    job.capture(&lua, "lua.dag")?;
    let time = |command| {
        let one = job.dagmir(command).arg("--jobs=1").measure()?;
        let two = job.dagmir(command).arg("--jobs=2").measure()?;
        anyhow::Ok([one.wall, one.megabytes, two.wall])
    };
    let [llc, llc_memory, small, ours @ ..] = rounds(args.rounds, || {
        let llc = job.llc(X86_64, "-run-pass=none lua.mir -o -").measure()?;
        let (print, emit) = (time("print lua.mir")?, time("emit lua.dag")?);
        let small = job.dagmir("emit").arg(root().join("examples/sum.dag")).measure()?.wall;
        Ok([
            llc.wall,
            llc.megabytes,
            small,
            print[0],
            print[1],
            print[2],
            emit[0],
            emit[1],
            emit[2],
        ])
    })?;

    let columns = ["One thread, ms", "Times as fast", "Peak memory, MB", "Two threads, ms", "Gain"];
    table::header("Process", &columns);
    let (time, memory) = (milliseconds(llc.median()), format!("{:.0}", llc_memory.median()));
    table::row("`llc-22 -run-pass=none`", &[&time, "", &memory, "", ""]);
    for (name, [one, memory, two]) in ["print", "emit"].iter().zip(ours.as_chunks().0) {
        let cells = [
            milliseconds(one.median()),
            ratio(llc.median_ratio(one), 1),
            format!("{:.0}", memory.median()),
            milliseconds(two.median()),
            ratio(one.median_ratio(two), 2),
        ];
        table::row(&format!("`dagmir {name}`"), &cells);
    }
    println!("\n`dagmir emit examples/sum.dag` takes {} ms.", milliseconds(small.median()));
    Ok(())
}
