//! The whole road, from IR text to an object file.

use std::num::NonZeroUsize;

use anyhow::Result;

use super::measure::rounds;
use super::table::{self, milliseconds, ratio};
use crate::arch::Arch;
use crate::corpus::Module;
use crate::job::Job;
use crate::process::Run;

/// Times `dagmir compile` beside `llc-22 -O2` on Lua's IR
///
/// They take turns. A time is the median of the rounds, and a ratio is the median of each round's own.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(long, default_value = "11")]
    rounds: NonZeroUsize,
}

pub(super) fn run(job: &Job, args: &Args) -> Result<()> {
    let columns =
        ["`llc -O2`, ms", "dagmir, ms", "Ratio", "Two threads, ms", "`llc`, MB", "dagmir, MB"];
    table::header("Module", &columns);
    for arch in Arch::HOSTS {
        let lua = Module::lua(arch);
        job.disassemble(&lua, "lua.ll")?;
        let compile = |jobs| job.dagmir(&format!("compile lua.ll -j{jobs} -o ours.{arch}.o"));
        let [llc, llc_memory, ours, memory, two] = rounds(args.rounds, || {
            let llc =
                job.llc(arch, &format!("-O2 -filetype=obj lua.ll -o llc.{arch}.o")).measure()?;
            let (one, two) = (compile(1).measure()?, compile(2).measure()?);
            Ok([llc.wall, llc.megabytes, one.wall, one.megabytes, two.wall])
        })?;
        let cells = [
            milliseconds(llc.median()),
            milliseconds(ours.median()),
            ratio(llc.median_ratio(&ours), 1),
            milliseconds(two.median()),
            format!("{:.0}", llc_memory.median()),
            format!("{:.0}", memory.median()),
        ];
        table::row(&lua.to_string(), &cells);
    }
    Ok(())
}
