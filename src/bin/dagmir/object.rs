//! Takes a command's input to machine code.

use dagmir::Target;
use dagmir::importer::IrFile;
use dagmir::mc::{Code, Elf, Encoder};
use dagmir::mir::text::{SourceLines, ir_triple};
use dagmir::mir::{Function, Properties};
use dagmir::pipeline::{Form, Pass};

use crate::file::File;
use crate::program::Program;
use crate::{Failure, Result};

/// How much is done to a program's functions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Work {
    /// They are final MIR.
    OnlyEncode,
    Compile,
    /// They also get their debug information.
    Describe,
}

impl Program<'_> {
    /// The target's encoder, unless the IR module is for a system that it does not serve.
    pub(crate) fn encoder(&self, ir: &str) -> Option<&'static dyn Encoder> {
        let triple = ir_triple(ir).unwrap_or_default();
        self.target.encoder.filter(|_| Target::serves_system(triple))
    }

    /// An ELF file.
    pub(crate) fn object(&self, encoder: &dyn Encoder, ir: &str, work: Work) -> Result<Vec<u8>> {
        self.with_code(encoder, ir, work, |elf, functions| {
            let bytes = self.clock.time("object", || elf.write(functions));
            bytes.map_err(|error| Failure::of(self.source, &error))
        })
    }

    /// Gives `finish` the module and its code. Each function goes from its text to that on one thread.
    pub(crate) fn with_code<T>(
        &self,
        encoder: &dyn Encoder,
        ir: &str,
        work: Work,
        finish: impl for<'m> FnOnce(&Elf<'m>, &'m [Code]) -> Result<T>,
    ) -> Result<T> {
        // Only IR has been read so far that its data are known.
        let section = (!matches!(self.file, File::Ir(_)))
            .then(|| self.clock.time("parse", || IrFile::split(ir)));
        let section = section.transpose().map_err(|error| {
            let text = ir.lines().nth(error.line() - 1).unwrap_or_default().trim();
            let shown = &text[..text.floor_char_boundary(200)];
            Failure::new(format_args!(
                "{}: in its IR module, {error}\n    {shown}",
                self.source.name
            ))
        })?;
        let module = match &self.file {
            File::Ir(imported) => Some(&imported.file),
            _ => section.as_ref(),
        };
        let read = || module.filter(|_| work == Work::Describe)?.debug_info();
        let debug_info =
            self.clock.time("parse", read).map(|it| &**self.debug_info.get_or_init(|| it.clone()));
        let functions = match work == Work::OnlyEncode {
            true => self.map_mir_with_lines(|function, lines| {
                self.code_of(self.run(function, Pass::Encode..=Pass::Encode, lines)?)
            })?,
            false => self.map_finished(Pass::Encode, |function, _| self.code_of(function))?,
        };
        let mut elf = Elf::new(
            encoder,
            section.as_ref().map_or_else(|| self.file.globals(), IrFile::globals),
        );
        (elf.abi, elf.debug_info) = (abi_name(ir), debug_info);
        finish(&elf, &functions)
    }

    /// Each function's instructions beside their bytes.
    pub(crate) fn listings(&self) -> Result<Vec<String>> {
        self.map_finished(Pass::LatePseudos, |function, lines| {
            let function = self.mir_of(function)?;
            let listing = self.passes.with_pipeline(|it| Ok(it.assembler()?.listing(&function)?));
            listing.map_err(|error| self.explain(&error, lines))
        })
    }

    /// Takes each function through the passes that it still needs, up to `last`.
    fn map_finished<T: Send>(
        &self,
        last: Pass,
        work: impl Fn(Form<'static>, Option<&SourceLines>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let File::Mir(_) = self.file else {
            return self.map_forms(last, |function| work(function, None));
        };
        self.map_mir_with_lines(|function, lines| {
            self.refuse_given_up(&function)?;
            let passes = Pass::next_for(&function)..=last;
            work(self.run(function, passes, lines)?, lines)
        })
    }

    fn code_of(&self, function: Form<'_>) -> Result<Code> {
        function.into_code().map_err(|error| self.fault(&error))
    }

    pub(crate) fn refuse_given_up(&self, function: &Function) -> Result {
        if function.properties.contains(Properties::FAILED_ISEL) {
            let (file, name) = (&self.source.name, function.name());
            return Err(Failure::new(format_args!("{file}: GlobalISel has given up on @{name}")));
        }
        Ok(())
    }
}

/// The value of the module's flag `target-abi`.
fn abi_name(ir: &str) -> Option<&str> {
    const KEY: &str = r#"!"target-abi""#;
    let start = memchr::memmem::find_iter(ir.as_bytes(), KEY).last()?;
    ir[start + KEY.len()..].split('"').nth(1)
}
