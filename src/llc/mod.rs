//! Hands MIR to LLVM's `llc`, which makes an object file or assembly of it.

mod handover;
mod options;

use std::ffi::OsString;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use dagmir_mir as mir;
use dagmir_targets::Target;

use crate::Error;
use crate::file::write_file;
use handover::Handover;
use options::Options;

/// LLVM 22's `llc`, with any flags to give it.
#[derive(Clone, Debug)]
pub struct Llc {
    program: PathBuf,
    options: Options,
}

/// What `llc` makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// An object file, for the linker.
    Object,
    /// Assembly text.
    Assembly,
}

impl Format {
    /// Assembly for a name that ends in `.s` or `.S`, and otherwise an object file.
    pub fn of(path: &Path) -> Format {
        if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("s")) {
            Format::Assembly
        } else {
            Format::Object
        }
    }
}

impl Llc {
    /// The program that the variable `DAGMIR_LLC` names, or else `llc-22` or `llc` on `PATH`.
    pub fn find() -> Result<Llc, Error> {
        match std::env::var_os("DAGMIR_LLC") {
            Some(program) => Llc::at(program),
            None => Llc::at("llc-22").or_else(|_| Llc::at("llc")),
        }
    }

    /// This program, if it is of LLVM 22. Other versions read another MIR.
    pub fn at(program: impl Into<PathBuf>) -> Result<Llc, Error> {
        let llc = Llc { program: program.into(), options: Options::default() };
        let answer = llc.run(&["--version".into()], Stdio::null())?;
        if String::from_utf8_lossy(&answer.stdout).contains("LLVM version 22.") {
            return Ok(llc);
        }
        Err(Error::NoLlc(format!("`{}` is not of LLVM 22", llc.program.display())))
    }

    /// Adds flags, such as `-O3`. They come after dagmir's own, and so override those.
    #[must_use]
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl Into<OsString>>) -> Llc {
        self.options.0.extend(flags.into_iter().map(Into::into));
        self
    }

    /// Compiles to a file of the [`Format`] that its name suggests. If that fails, a file that was
    /// there stays as it was.
    pub fn compile(
        &self,
        module: &mir::Module,
        target: Target,
        output: impl AsRef<Path>,
    ) -> Result<(), Error> {
        let path = output.as_ref();
        write_file(path, &self.compile_to_bytes(module, target, Format::of(path))?)
    }

    /// Verifies a module, and compiles it to position-independent code. Its functions are all at
    /// [`Stage::Selected`](mir::Stage::Selected) or all at [`Stage::Allocated`](mir::Stage::Allocated),
    /// unless a flag says at which pass to start.
    pub fn compile_to_bytes(
        &self,
        module: &mir::Module,
        target: Target,
        format: Format,
    ) -> Result<Vec<u8>, Error> {
        let handover = Handover::new(module, target, &self.options)?;
        module.functions.iter().try_for_each(mir::verify)?;
        let kind = if format == Format::Object { "-filetype=obj" } else { "-filetype=asm" };
        let mut arguments = ["-x=mir", "-o=-", kind].map(OsString::from).to_vec();
        arguments.extend(handover.flags()?.into_iter().map(OsString::from));
        arguments.extend_from_slice(&self.options.0);
        let text = handover.text()?;
        let input = tempfile::tempfile().and_then(|mut file| {
            file.write_all(text.as_bytes())?;
            file.rewind().map(|()| file)
        });
        let input = input.map_err(|cause| Error::Write { path: std::env::temp_dir(), cause })?;
        let done = self.run(&arguments, input.into())?;
        let said = String::from_utf8_lossy(&done.stderr);
        if done.status.success() {
            // Its warnings are for the user, as those of any child process are.
            let _ = io::stderr().write_all(said.as_bytes());
            return Ok(done.stdout);
        }
        let before_stack_dump = said.split("PLEASE submit").next().unwrap_or_default();
        let failure = || Error::Llc(format!("{}\n{}", done.status, before_stack_dump.trim_end()));
        Err(handover.diagnose(&said).unwrap_or_else(failure))
    }

    fn run(&self, arguments: &[OsString], input: Stdio) -> Result<Output, Error> {
        let failure = |cause: io::Error| {
            Error::NoLlc(format!("cannot run `{}`: {cause}", self.program.display()))
        };
        Command::new(&self.program).args(arguments).stdin(input).output().map_err(failure)
    }
}
