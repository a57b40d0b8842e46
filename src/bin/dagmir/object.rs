//! Takes a command's input to machine code.

use dagmir::mc::{Code, Elf, Encoder};
use dagmir::mir::text::{SourceLines, ir_triple};
use dagmir::mir::{Function, Properties};
use dagmir::pipeline::{Form, Pass};

use crate::file::File;
use crate::program::Program;
use crate::{Failure, Result};

/// Parts of the triples whose files are not ELF, or whose addresses are not of 64 bits and little-endian.
const FOREIGN: [&str; 14] = [
    "-apple", "-darwin", "-macos", "-ios", "-macho", "-win", "-mingw", "-cygwin", "-uefi", "-coff",
    "x32", "ilp32", "_32", "_be",
];

impl Program<'_> {
    /// The target's encoder, unless the IR module is for a system that it does not serve.
    pub(crate) fn encoder(&self, ir: &str) -> Option<&'static dyn Encoder> {
        let triple = ir_triple(ir).unwrap_or_default();
        self.target.encoder.filter(|_| !FOREIGN.iter().any(|part| triple.contains(part)))
    }

    /// An ELF file. Each function goes from its text to its code on one thread.
    pub(crate) fn object(&self, encoder: &dyn Encoder, ir: &str) -> Result<Vec<u8>> {
        let functions = self.map_finished(Pass::Encode, |function, _| self.code_of(function))?;
        let mut elf = Elf::new(encoder, self.file.globals());
        elf.abi = abi_name(ir);
        let bytes = self.clock.time("object", || elf.write(&functions));
        bytes.map_err(|error| Failure::of(self.source, &error))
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
    ir.contains(KEY).then(|| ir.rsplit_once(KEY)?.1.split('"').nth(1))?
}
