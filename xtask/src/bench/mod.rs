//! The benchmarks. Each prints what the manual shows, most as a Markdown table.

mod all;
mod build;
mod code;
mod compile;
mod emission;
mod growth;
mod measure;
mod process;
mod regalloc;
mod scale;
mod scheduled_lua;
mod selection;
mod table;
mod timing;

use anyhow::Result;

use crate::job::Job;

#[derive(clap::Subcommand)]
pub(crate) enum Bench {
    All(all::Args),
    Compile(compile::Args),
    Code(code::Args),
    Emission(emission::Args),
    ScheduledLua(scheduled_lua::Args),
    Process(process::Args),
    Scale(scale::Args),
    Growth(growth::Args),
    Selection(selection::Args),
    Regalloc(regalloc::Args),
    Timing(timing::Args),
    /// Times clean release builds: of all that users install, and of the library with one target
    Build,
}

impl Bench {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::All(args) => all::run(&args),
            Self::Compile(args) => compile::run(&Job::bench()?, &args),
            Self::Code(args) => code::run(&Job::bench()?, &args),
            Self::Emission(args) => emission::run(&Job::bench()?, &args),
            Self::ScheduledLua(args) => scheduled_lua::run(&Job::bench()?, &args),
            Self::Process(args) => process::run(&Job::bench()?, &args),
            Self::Scale(args) => scale::run(&Job::bench()?, &args),
            Self::Growth(args) => growth::run(&Job::bench()?, &args),
            Self::Selection(args) => selection::run(&Job::bench()?, &args),
            Self::Regalloc(args) => regalloc::run(&Job::bench()?, &args),
            Self::Timing(args) => timing::run(&Job::bench()?, &args),
            Self::Build => build::run(&Job::new()?),
        }
    }
}
