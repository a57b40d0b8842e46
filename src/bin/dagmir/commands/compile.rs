use std::ffi::OsString;
use std::io::{IsTerminal, stdout};
use std::path::PathBuf;

use dagmir::pipeline::Pass;
use dagmir::{Format, Llc, mir};

use crate::file::File;
use crate::input::{Input, Stop};
use crate::object::Work;
use crate::output::Output;
use crate::program::Program;
use crate::{Clock, Failure, Result, progress};

/// Make an object file of LLVM IR, a `.dag` file or MIR, or through LLVM 22's llc assembly
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  dagmir compile examples/sum.dag -o sum.o\n  dagmir compile -S examples/sum.dag -- -O3"
)]
#[command(mut_arg("functions", |names| names.hide(true)))]
pub(crate) struct Compile {
    #[command(flatten)]
    output: Output,
    /// Write assembly, as for an output whose name ends in .s
    #[arg(short = 'S', long)]
    assembly: bool,
    /// Have llc finish the MIR. Implied by --llc, LLC-FLAGS, assembly, and a target with no encoder
    #[arg(long)]
    via_llc: bool,
    /// Leave out debug information
    #[arg(long, conflicts_with_all = ["via_llc", "llc", "flags", "assembly"])]
    no_debug_info: bool,
    /// Encode final MIR as it is, with no other pass
    #[arg(long, conflicts_with_all = ["via_llc", "llc", "flags", "assembly", "stop_after"])]
    encode_only: bool,
    /// The llc to run [default: $DAGMIR_LLC, or llc-22 or llc on PATH]
    #[arg(long, value_name = "PROGRAM")]
    llc: Option<PathBuf>,
    #[command(flatten)]
    stop: Stop,
    #[command(flatten)]
    input: Input,
    /// Further flags for llc
    #[arg(last = true, value_name = "LLC-FLAGS", help_heading = None)]
    flags: Vec<OsString>,
}

impl Compile {
    pub(super) fn run(self, clock: &Clock) -> Result {
        if let Some(last) = self.stop.stop_after {
            let source = self.input.read(&self.output, clock)?;
            return Program::open(&source, &self.input.reading, clock)?
                .write_after(last, &self.output);
        }
        if !self.input.reading.functions.is_empty() {
            return Err(Failure::usage("an object file needs every function of its IR module"));
        }
        let format = match self.output.path() {
            _ if self.assembly => Format::Assembly,
            Some(path) => Format::of(path),
            None if stdout().is_terminal() => {
                return Err(Failure::usage(
                    "an object file is no use on a terminal: pass `-o FILE` or `-S`",
                ));
            }
            None => Format::Object,
        };
        let source = self.input.read(&self.output, clock)?;
        let mut program = Program::open(&source, &self.input.reading, clock)?;
        let wants_llc = self.via_llc
            || self.llc.is_some()
            || !self.flags.is_empty()
            || format != Format::Object;
        match &mut program.file {
            File::Ir(imported) if self.no_debug_info => imported.file.ignore_debug_info(),
            // For each expression in MIR, llc copies all of the module's metadata.
            File::Ir(imported) if wants_llc => imported.file.ignore_debug_variables(),
            _ => {}
        }
        let ir = clock.time("parse", || program.module_ir());
        let text = ir.as_deref().unwrap_or_default();
        let llc = match program.encoder(text).filter(|_| !wants_llc) {
            None => self.llc.map_or_else(Llc::find, Llc::at).map_err(Failure::new)?,
            Some(encoder) => {
                let work = match (self.encode_only, self.no_debug_info) {
                    (true, _) => Work::OnlyEncode,
                    (false, true) => Work::Compile,
                    (false, false) => Work::Describe,
                };
                let bytes = program.object(encoder, text, work)?;
                return clock.time("write", || self.output.write([bytes]));
            }
        };
        let functions = program.map_mir(|function| without_generics(&program, function))?;
        let (module, llc) =
            (mir::Module { functions, ir: ir.map(Into::into) }, llc.flags(self.flags));
        let progress = progress::waiting("llc");
        let bytes = clock.time("llc", || llc.compile_to_bytes(&module, program.target, format));
        drop(progress);
        self.output.write([bytes.map_err(Failure::new)?])
    }
}

/// Selects a function that has generic instructions, on which `llc` would crash.
fn without_generics(program: &Program<'_>, function: mir::Function) -> Result<mir::Function> {
    program.refuse_given_up(&function)?;
    if function.first_generic_instr().is_none() {
        return Ok(function);
    }
    program.mir_of(program.run(function, Pass::Select..=Pass::Select, None)?)
}
