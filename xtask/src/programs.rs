//! The programs that checks compile and run.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use xshell::{Cmd, cmd};

use crate::arch::Arch;
use crate::files;
use crate::job::Job;
use crate::process::Run;

#[derive(clap::Args)]
pub(crate) struct Seeds {
    pub(crate) first_seed: u32,
    pub(crate) last_seed: u32,
}

impl Seeds {
    pub(crate) fn range(&self) -> RangeInclusive<u32> {
        self.first_seed..=self.last_seed
    }
}

/// The choice that a seed makes.
pub(crate) fn choose<T: Copy>(choices: &[T], seed: u32) -> T {
    choices[seed as usize % choices.len()]
}

/// Writes a random `program.c`.
pub(crate) fn csmith(job: &Job, seed: u32, flags: &[&str]) -> Result<()> {
    let seed = seed.to_string();
    cmd!(
        job.sh,
        "csmith --seed {seed} --max-funcs 4 --max-block-depth 4 {flags...} --output program.c"
    )
    .finish()
}

/// Makes the functions and variables of `program.c` external, which keeps the optimiser from
/// reducing it to its checksum.
pub(crate) fn make_external(job: &Job) -> Result<()> {
    Ok(job.sh.write_file("program.c", job.read("program.c")?.replace("\nstatic ", "\n"))?)
}

/// The program must pass, and print this.
pub(crate) fn expect(program: Cmd<'_>, name: &str, expected: &str) -> Result<()> {
    let output = program.text().map_err(|error| error.context(format!("{name} failed")))?;
    let [output, expected] = [&output, expected].map(|text| text.trim_end_matches('\n'));
    ensure!(output == expected, "{name} printed `{output}`, not `{expected}`");
    println!("{name} passed");
    Ok(())
}

/// Runs the scripts of `tests/lua` on a linked interpreter.
pub(crate) fn run_lua_scripts(job: &Job, arch: Arch, interpreter: &str) -> Result<()> {
    for script in files::list("tests/lua", "lua")? {
        let name = format!("{} on {arch}", files::name(&script));
        // A script's last act is to print this, so one that stops early does not pass.
        expect(job.program(arch, interpreter).arg(script), &name, "passed")?;
    }
    Ok(())
}
