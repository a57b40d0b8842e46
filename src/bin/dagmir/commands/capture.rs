use std::env;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::output::Output;
use crate::{Clock, Failure, Result, progress};

/// Record the scheduled DAGs that LLVM 22 builds for an IR module
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dagmir capture program.bc -o program.dag -- -mcpu=skylake")]
pub(crate) struct Capture {
    /// The module, as bitcode or text, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    #[command(flatten)]
    output: Output,
    /// Code generation flags, as llc takes them
    #[arg(last = true, value_name = "LLC-FLAGS")]
    flags: Vec<OsString>,
}

const TOOL: &str = "dagmir-llvm";

const ADVICE: &str = "`capture` needs the program `dagmir-llvm`, beside `dagmir` or on PATH.\n\
    To get it, install LLVM 22's libraries (on Debian: apt install llvm-22-dev g++ zlib1g-dev \
    libzstd-dev),\nand run `cargo install --path llvm` in dagmir's source.";

impl Capture {
    pub(super) fn run(self, clock: &Clock) -> Result {
        self.output.spare(&self.input)?;
        let sibling = env::current_exe().ok().map(|own| own.with_file_name(TOOL));
        let mut tool = Command::new(sibling.filter(|path| path.exists()).unwrap_or(TOOL.into()));
        // A file's name must not pass for a flag.
        let is_flag_like =
            self.input != Path::new("-") && self.input.to_string_lossy().starts_with('-');
        let input = if is_flag_like { Path::new(".").join(&self.input) } else { self.input };
        tool.arg("capture").arg(input).args(&self.flags);
        tool.stdin(Stdio::inherit()).stderr(Stdio::inherit());
        let run = || {
            let _progress = progress::waiting("LLVM");
            tool.output()
        };
        let done = clock.time("capture", run).map_err(|error| match error.kind() {
            ErrorKind::NotFound => Failure::new(ADVICE),
            _ => Failure::new(format_args!("cannot run `{TOOL}`: {error}")),
        })?;
        match done.status.code() {
            Some(0) => self.output.write([done.stdout]),
            Some(_) => Err(Failure::silent()),
            None => {
                Err(Failure::new(format_args!("LLVM crashed on this module ({})", done.status)))
            }
        }
    }
}
