//! Selection beside LLVM's `InstructionSelect`.

use std::num::NonZeroUsize;

use anyhow::Result;
use regex::Regex;
use xshell::cmd;

use super::measure::{Passes, llc_seconds, rounds};
use super::table::{self, milliseconds, ratio};
use crate::arch::Arch::Riscv64;
use crate::corpus::Module;
use crate::job::Job;
use crate::mir;
use crate::process::Run;

/// Times the selection of RISC-V generic MIR on one thread, and counts the instructions
///
/// Each time is the best of the rounds, in which LLVM and dagmir take turns. LLVM's is processor
/// time and dagmir's is by the clock, so a busy machine counts against dagmir.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(default_values = ["lua.riscv64", "deflate-g.riscv64", "inflate-g.riscv64"])]
    modules: Vec<Module>,
    #[arg(long, default_value = "5")]
    rounds: NonZeroUsize,
}

pub(super) fn run(job: &Job, args: &Args) -> Result<()> {
    let columns = [
        ["LLVM, ms", "dagmir", "Ratio"],
        ["LLVM's instructions", "dagmir's", "Ratio"],
        ["In LLVM's object", "In dagmir's", "Ratio"],
    ];
    table::header("Module", columns.as_flattened());
    for module in &args.modules {
        job.generic_mir(module.bitcode()?, "in.mir").finish()?;
        let [theirs, ours] = rounds(args.rounds, || {
            let flags = "-global-isel -run-pass=instruction-select -time-passes in.mir -o llvm.mir";
            let theirs = job.llc(Riscv64, flags).measure()?.stderr;
            let ours = job.dagmir("select in.mir --jobs=1 --time-passes -o ours.mir").measure()?;
            let ours = Passes::parse(&ours.stderr)?;
            Ok([llc_seconds(&theirs, &["InstructionSelect"])?, ours.seconds("select")?])
        })?
        .map(|times| times.best());
        let mut cells = vec![milliseconds(theirs), milliseconds(ours), ratio(ours / theirs, 2)];
        for (theirs, ours) in counts(job, "llvm.mir")?.into_iter().zip(counts(job, "ours.mir")?) {
            let share = ours as f64 / theirs as f64;
            cells.extend([theirs.to_string(), ours.to_string(), ratio(share, 2)]);
        }
        table::row(&module.to_string(), &cells);
    }
    Ok(())
}

/// The instructions after selection, and in the object file.
fn counts(job: &Job, file: &str) -> Result<[usize; 2]> {
    let selected = mir::instructions(&job.read(file)?).filter(|it| !mir::is_debug(it)).count();
    job.finish_selected(file, "module.o")?;
    let listing = cmd!(job.sh, "llvm-objdump-22 --disassemble module.o").text()?;
    Ok([selected, Regex::new("(?m)^ +[0-9a-f]+:")?.find_iter(&listing).count()])
}
