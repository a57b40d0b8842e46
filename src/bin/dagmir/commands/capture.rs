use std::borrow::Cow;
use std::env;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use dagmir::Target;
use dagmir::dag::{DagFile, ErrorKind::Unsound};

use crate::output::Output;
use crate::source::Source;
use crate::{Clock, Failure, Result, parallel, progress};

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
            Some(0) => {
                let text = String::from_utf8(done.stdout).map_err(Failure::new)?;
                let source = Source { name: "what LLVM gave".into(), text };
                let faults = faults(&source)?;
                self.output.write(marked(&source.text, faults))
            }
            Some(_) => Err(Failure::silent()),
            None => {
                Err(Failure::new(format_args!("LLVM crashed on this module ({})", done.status)))
            }
        }
    }
}

/// For each function, why its MIR would not verify. LLVM's own need not at this stage: a later pass
/// defines x86-64's base register, for one.
fn faults(source: &Source) -> Result<Vec<Option<String>>> {
    let file = DagFile::split(&source.text, |name| Ok(Target::named(name)?.machine));
    let file = file.map_err(|error| Failure::in_text(source, &error))?;
    let (all, target): (Vec<usize>, _) = ((0..file.len()).collect(), Target::of(file.machine()));
    parallel::map(
        &all,
        || target.emitter(),
        |emitter, index| {
            let error = file.function(index).and_then(|function| emitter.emit(&function)).err();
            Ok(error
                .filter(|error| matches!(error.kind(), Unsound(_)))
                .map(|error| error.kind().to_string()))
        },
    )
}

/// The lines of a `.dag` file, in which each function that has a fault says so.
fn marked(text: &str, faults: Vec<Option<String>>) -> impl Iterator<Item = Cow<'_, [u8]>> {
    let mut faults = faults.into_iter();
    text.split_inclusive('\n').map(move |line| {
        match line.starts_with("function @").then(|| faults.next()?) {
            Some(Some(fault)) => {
                format!("{line}  properties failsVerification ; {fault}\n").into_bytes().into()
            }
            _ => line.as_bytes().into(),
        }
    })
}
