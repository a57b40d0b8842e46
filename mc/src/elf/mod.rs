//! ELF object files.
//!
//! Everything gets its place first, so that a relocation can name whatever comes later.

mod data;
mod debug;
mod eh_frame;
mod exceptions;
mod file;
mod groups;
pub(crate) mod image;
mod sections;
mod symbols;
mod text;

use dagmir_core::debug::DebugInfo;
use dagmir_core::{Globals, Label};
use dagmir_mir::machine::Subtarget;
use rustc_hash::FxHashMap;

pub(crate) use debug::Relocatable;
pub(crate) use eh_frame::dwarf_rule;
pub use file::Header;
pub use image::Image;

use crate::{Code, Encoder, Error, Pointer, PoolConstant, RelocationKind};
use image::{Anchor, Fixup, Place, SectionId, SymbolId};
use symbols::Entry;

/// Writes a module as a relocatable ELF file.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Elf<'m> {
    encoder: &'m dyn Encoder,
    globals: &'m Globals,
    /// The name of the ABI that its code follows, if that is not the target's usual one.
    pub abi: Option<&'m str>,
    /// Its debug information, with which its functions have been
    /// [assembled](crate::Assembler::assemble_described).
    pub debug_info: Option<&'m DebugInfo>,
}

impl<'m> Elf<'m> {
    /// A writer for a module that has these variables, and says this about its functions.
    pub fn new(encoder: &'m dyn Encoder, globals: &'m Globals) -> Elf<'m> {
        Elf { encoder, globals, abi: None, debug_info: None }
    }

    /// The file, with the code of every function that the module defines, in this order. A function
    /// that the module does not know is external.
    pub fn write(&self, functions: &[Code]) -> Result<Vec<u8>, Error> {
        let mut subtargets: Vec<Subtarget> = Vec::new();
        for code in functions {
            if !subtargets.contains(&code.subtarget) {
                subtargets.push(code.subtarget.clone());
            }
        }
        let header = self.encoder.header(&subtargets, self.abi).map_err(Error::Object)?;
        self.image(functions)?.into_file(header).map_err(|error| Error::Object(error.to_string()))
    }

    /// What the file would hold.
    pub fn image(&self, functions: &'m [Code]) -> Result<Image<'m>, Error> {
        let mut writer = Writer::new(self);
        let starts = functions.iter().map(|code| writer.place_function(code));
        let starts = starts.collect::<Result<Vec<_>, _>>()?;
        let variables = writer.place_variables()?;
        writer.place_aliases()?;
        let linked =
            functions.iter().zip(&starts).map(|(code, &at)| writer.link_function(code, at));
        let handlings = linked.collect::<Result<Vec<_>, _>>()?;
        for (name, data, start) in variables {
            writer.link_variable(data, start).map_err(|why| Error::about(name, why))?;
        }
        writer.write_eh_frame(functions, &starts, &handlings).map_err(Error::Object)?;
        if let Some(info) = self.debug_info {
            writer.write_debug_info(info, functions, &starts).map_err(Error::Object)?;
        }
        writer.write_groups();
        Ok(Image { relocator: self.encoder.relocator(), ..writer.image })
    }
}

/// An error is the rest of a sentence about the function or variable that is being worked on.
type Outcome<T> = Result<T, String>;

/// An address, and what to add to it.
type Reference = (Anchor, i64);

struct Writer<'m> {
    encoder: &'m dyn Encoder,
    globals: &'m Globals,
    image: Image<'m>,
    /// By their COMDAT groups and their names.
    sections: FxHashMap<(Option<&'m str>, &'m str), SectionId>,
    /// For each of the globals.
    entries: Vec<Entry>,
    /// The symbols that are not among them, by their spelled names.
    strangers: FxHashMap<Box<str>, SymbolId>,
    blocks: FxHashMap<&'m Label, Place>,
    constants: FxHashMap<&'m PoolConstant, Place>,
    /// The words that hold addresses for exception tables.
    pointers: FxHashMap<&'m Label, Place>,
}

impl<'m> Writer<'m> {
    fn new(&Elf { encoder, globals, .. }: &Elf<'m>) -> Writer<'m> {
        let entries = vec![Entry::default(); globals.iter().len()];
        let (image, sections, strangers, blocks, constants, pointers) = Default::default();
        Writer {
            encoder,
            globals,
            image,
            sections,
            entries,
            strangers,
            blocks,
            constants,
            pointers,
        }
    }

    fn relocate(&mut self, at: Place, kind: RelocationKind, (anchor, addend): Reference) {
        let (RelocationKind::Direct(kind) | RelocationKind::Symbolic(kind)) = kind;
        let fixup = Fixup { offset: at.offset, kind, anchor, addend };
        self.image.sections[at.section.index()].relocations.push(fixup);
    }

    fn relocate_data(&mut self, at: Place, pointer: Pointer, to: Reference) -> Outcome<()> {
        let kind = self.encoder.data_relocation(pointer).ok_or_else(|| {
            let what = if let Pointer::Absolute(_) = pointer { "an address" } else { "a distance" };
            format!("holds {what} in {} bytes, for which there is no relocation", pointer.size())
        })?;
        self.relocate(at, RelocationKind::Direct(kind), to);
        Ok(())
    }
}
