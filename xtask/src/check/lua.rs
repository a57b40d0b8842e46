//! Runs the Lua interpreter as dagmir emits it.

use anyhow::Result;

use crate::arch::Arch;
use crate::corpus::Module;
use crate::job::Job;
use crate::process::Run;
use crate::programs;

/// Emits the Lua interpreter, has llc verify and finish it, and runs the scripts in tests/lua
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Use dagmir's schedules, and not LLVM's
    #[arg(long)]
    reschedule: bool,
    #[arg(default_values_t = Arch::HOSTS)]
    arches: Vec<Arch>,
}

pub(super) fn run(job: &Job, args: &Args) -> Result<()> {
    for &arch in &args.arches {
        job.capture(&Module::lua(arch), "lua.dag")?;
        let reschedule = args.reschedule.then_some("--reschedule");
        job.dagmir("emit lua.dag -o lua.mir").args(reschedule).finish()?;
        job.llc(arch, "-verify-machineinstrs -filetype=obj lua.mir -o lua.o")
            .arg(format!("-start-after={}", arch.selection_pass()))
            .finish()?;
        job.link(arch, "lua.o", "lua")?;
        programs::run_lua_scripts(job, arch, "lua")?;
    }
    Ok(())
}
