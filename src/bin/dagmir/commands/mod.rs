//! The subcommands, one in each file.

mod capture;
mod compile;
mod completions;
mod diff;
mod effects;
mod emit;
mod liveness;
mod print;
mod regalloc;
mod run;
mod select;
mod timing;
mod verify;
mod view;

use crate::{Clock, Result};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Emit(emit::Emit),
    Select(select::Select),
    Capture(capture::Capture),
    Print(print::Print),
    Verify(verify::Verify),
    Diff(diff::Diff),
    Compile(compile::Compile),
    Run(run::Run),
    View(view::View),
    Liveness(liveness::Liveness),
    Regalloc(regalloc::Regalloc),
    Effects(effects::Effects),
    Timing(timing::Timing),
    Completions(completions::Completions),
}

impl Command {
    /// Whether it reports on functions as it goes, which only one thread does in their order.
    pub(crate) fn is_serial(&self) -> bool {
        matches!(self, Command::Select(command) if command.trace)
    }

    pub(crate) fn run(self, threads: rayon::ThreadPoolBuilder, clock: &Clock) -> Result {
        if let Command::Run(command) = self {
            return command.run(threads, clock);
        }
        threads.use_current_thread().build_global().map_err(crate::Failure::new)?;
        match self {
            Command::Emit(command) => command.run(clock),
            Command::Select(command) => command.run(clock),
            Command::Capture(command) => command.run(clock),
            Command::Print(command) => command.run(clock),
            Command::Verify(command) => command.run(clock),
            Command::Diff(command) => command.run(clock),
            Command::Compile(command) => command.run(clock),
            Command::Run(_) => unreachable!("it has threads of its own"),
            Command::View(command) => command.run(clock),
            Command::Liveness(command) => command.run(clock),
            Command::Regalloc(command) => command.run(clock),
            Command::Effects(command) => command.run(clock),
            Command::Timing(command) => command.run(clock),
            Command::Completions(command) => command.run(),
        }
    }
}
