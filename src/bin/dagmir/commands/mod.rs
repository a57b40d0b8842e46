//! The subcommands, one in each file.

mod capture;
mod completions;
mod emit;

use crate::{Clock, Result};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Emit(emit::Emit),
    Capture(capture::Capture),
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(self, clock: &Clock) -> Result {
        match self {
            Command::Emit(command) => command.run(clock),
            Command::Capture(command) => command.run(clock),
            Command::Completions(command) => command.run(),
        }
    }
}
