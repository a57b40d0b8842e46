//! Hands MIR to LLVM's `llc`, which makes an object file or assembly of it.

use std::ffi::OsString;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use dagmir_mir::{self as mir, Properties};
use dagmir_targets::Target;

use crate::{Error, replace_file};

/// LLVM 22's `llc`, with any flags to give it.
#[derive(Clone, Debug)]
pub struct Llc {
    program: PathBuf,
    flags: Vec<OsString>,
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
        let llc = Llc { program: program.into(), flags: Vec::new() };
        let answer = llc.run(&["--version".into()], Stdio::null())?;
        if String::from_utf8_lossy(&answer.stdout).contains("LLVM version 22.") {
            return Ok(llc);
        }
        Err(Error::NoLlc(format!("`{}` is not of LLVM 22", llc.program.display())))
    }

    /// Adds flags, such as `-O3`. They come after dagmir's own, and so override those.
    #[must_use]
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl Into<OsString>>) -> Llc {
        self.flags.extend(flags.into_iter().map(Into::into));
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
        let bytes = self.compile_to_bytes(module, target, Format::of(path))?;
        replace_file(path, |file| file.write_all(&bytes))
            .map_err(|cause| Error::Write { path: path.into(), cause })
    }

    /// Verifies a module, and compiles it to position-independent code. Its functions are either
    /// all as emission leaves them, or all allocated.
    pub fn compile_to_bytes(
        &self,
        module: &mir::Module,
        target: Target,
        format: Format,
    ) -> Result<Vec<u8>, Error> {
        module.functions.iter().try_for_each(mir::verify)?;
        let input = tempfile::tempfile().and_then(|mut file| {
            file.write_all(module.to_string().as_bytes())?;
            file.rewind().map(|()| file)
        });
        let input = input.map_err(|cause| Error::Write { path: std::env::temp_dir(), cause })?;
        let done = self.run(&self.arguments(module, target, format)?, input.into())?;
        let said = String::from_utf8_lossy(&done.stderr);
        if done.status.success() {
            // Its warnings are for the user, as those of any child process are.
            let _ = io::stderr().write_all(said.as_bytes());
            return Ok(done.stdout);
        }
        let before_stack_dump = said.split("PLEASE submit").next().unwrap_or_default();
        Err(Error::Llc(format!("{}\n{}", done.status, before_stack_dump.trim_end())))
    }

    fn arguments(
        &self,
        module: &mir::Module,
        target: Target,
        format: Format,
    ) -> Result<Vec<OsString>, Error> {
        let Some(llvm) = target.llvm else {
            return Err(Error::Unsupported {
                target: target.machine.name().into(),
                what: "back end in LLVM",
            });
        };
        let functions = &module.functions;
        if let Some(other) =
            functions.iter().find(|function| !std::ptr::eq(function.machine(), target.machine))
        {
            return Err(Error::Symbol {
                name: other.name().into(),
                why: "is for another target".into(),
            });
        }
        let is_allocated =
            |function: &mir::Function| !function.properties.contains(Properties::SSA);
        let first = functions.first();
        if let Some(other) =
            functions.iter().find(|&other| Some(is_allocated(other)) != first.map(is_allocated))
        {
            let why = "is at another stage than the module's first function".into();
            return Err(Error::Symbol { name: other.name().into(), why });
        }

        let optimises = self.flags.iter().all(|flag| flag != "-O0" && flag != "-O=0");
        if let Some((name, why)) =
            functions.iter().find_map(|one| Some((one.name(), (llvm.obstacle)(one, optimises)?)))
        {
            return Err(Error::Symbol { name: name.into(), why: why.into() });
        }

        let kind = if format == Format::Object { "obj" } else { "asm" };
        let mut own = vec![
            "-x=mir".into(),
            "-o=-".into(),
            format!("-filetype={kind}"),
            "-relocation-model=pic".into(),
            // Without it, gdb finds no source for a caller.
            "-generate-arange-section".into(),
        ];
        if !module
            .ir
            .as_ref()
            .is_some_and(|ir| ir.lines().any(|line| line.trim_start().starts_with("target triple")))
        {
            own.push(format!("-mtriple={}", llvm.triple));
        }
        // The IR need not say which processor its functions are for.
        let processor = |function: &mir::Function| {
            (function.subtarget().cpu().to_owned(), function.subtarget().features().to_owned())
        };
        if let Some((cpu, features)) = first
            .map(processor)
            .filter(|common| functions.iter().all(|other| processor(other) == *common))
        {
            own.extend([format!("-mcpu={cpu}"), format!("-mattr={features}")]);
        }
        if !self
            .flags
            .iter()
            .any(|flag| flag.to_string_lossy().trim_start_matches('-').starts_with("start-"))
        {
            own.push(match first.is_some_and(is_allocated) {
                true => "-start-before=stack-slot-coloring".into(),
                false => format!("-start-after={}", llvm.selection_pass),
            });
        }
        Ok(own.into_iter().map(OsString::from).chain(self.flags.iter().cloned()).collect())
    }

    fn run(&self, arguments: &[OsString], input: Stdio) -> Result<Output, Error> {
        let failure = |cause: io::Error| {
            Error::NoLlc(format!("cannot run `{}`: {cause}", self.program.display()))
        };
        Command::new(&self.program).args(arguments).stdin(input).output().map_err(failure)
    }
}
