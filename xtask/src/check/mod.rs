//! The checks. Each fails on the first fault or after its tally, and never skips for a missing tool.

mod allocated;
mod docs;
mod encoding;
mod fresh_parity;
mod imported;
mod install;
mod liveness;
mod lua;
mod mutations;
mod parity;
mod round_trip;
mod selected;
mod timing;
mod verifier;

use anyhow::Result;

use crate::job::Job;

#[derive(clap::Subcommand)]
pub(crate) enum Check {
    Parity(parity::CorpusArgs),
    RareParity(parity::RareArgs),
    FreshParity(fresh_parity::Args),
    Lua(lua::Args),
    RoundTrip(round_trip::Args),
    Verifier(verifier::Args),
    /// Has dagmir select the RISC-V generic MIR of C programs, has llc finish them, and runs them
    #[command(subcommand)]
    Selected(selected::Programs),
    Liveness(liveness::Args),
    /// Allocates programs' registers under the checker, has llc verify and finish them, and runs them
    #[command(subcommand)]
    Allocated(allocated::Programs),
    Encoding(encoding::Args),
    /// Compiles clang's IR for the three targets with no llc, and runs the programs
    #[command(subcommand)]
    Imported(imported::Programs),
    Timing(timing::Args),
    /// Runs the commands in the manual, holds their output against it, and follows its links
    Docs,
    /// Installs the committed dagmir as its users do, outside the checkout
    Install,
}

impl Check {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Parity(args) => parity::corpus(&Job::check()?, &args),
            Self::RareParity(args) => parity::rare(&Job::check()?, &args),
            Self::FreshParity(args) => fresh_parity::run(&Job::check()?, &args),
            Self::Lua(args) => lua::run(&Job::check()?, &args),
            Self::RoundTrip(args) => round_trip::run(&Job::check()?, &args),
            Self::Verifier(args) => verifier::run(&Job::check()?, &args),
            Self::Selected(programs) => selected::run(&Job::check()?, &programs),
            Self::Liveness(args) => liveness::run(&Job::check()?, &args),
            Self::Allocated(programs) => allocated::run(&Job::check()?, &programs),
            Self::Encoding(args) => encoding::run(&Job::check()?, &args),
            Self::Imported(programs) => imported::run(&Job::check()?, &programs),
            Self::Timing(args) => timing::run(&Job::check()?, &args),
            Self::Docs => docs::run(&Job::check()?),
            Self::Install => install::run(&Job::new()?),
        }
    }
}
