//! ELF object files.
//!
//! Everything gets its place first, so that a relocation can name whatever comes later.

mod data;
mod eh_frame;
mod exceptions;
mod groups;
mod sections;
mod symbols;
mod text;

use dagmir_core::{Globals, Label};
use dagmir_mir::machine::Subtarget;
use object::write::{Object, Relocation, SectionId, SymbolId};
use object::{BinaryFormat, Endianness, FileFlags, RelocationFlags, SectionKind, elf};
use rustc_hash::FxHashMap;

pub(crate) use eh_frame::dwarf_rule;

use crate::{Code, Encoder, Error, Pointer, PoolConstant, RelocationKind};
use symbols::Entry;

/// What an ELF file says of itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Header {
    architecture: object::Architecture,
    /// Its `e_flags`.
    pub flags: elf::FileFlags,
    /// The name, type and contents of a section that says what its code needs.
    pub attributes: Option<(&'static str, elf::SectionType, Vec<u8>)>,
    /// The name of a symbol that tells tools where a section's instructions start.
    pub mapping_symbol: Option<&'static str>,
}

impl Header {
    /// One with no flags and no attributes.
    pub fn new(architecture: object::Architecture) -> Header {
        Header { architecture, flags: elf::FileFlags(0), attributes: None, mapping_symbol: None }
    }
}

/// Writes a module as a relocatable ELF file.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Elf<'m> {
    encoder: &'m dyn Encoder,
    globals: &'m Globals,
    /// The name of the ABI that its code follows, if that is not the target's usual one.
    pub abi: Option<&'m str>,
}

impl<'m> Elf<'m> {
    /// A writer for a module that has these variables, and says this about its functions.
    pub fn new(encoder: &'m dyn Encoder, globals: &'m Globals) -> Elf<'m> {
        Elf { encoder, globals, abi: None }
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
        let mut writer = Writer::new(self, header);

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
        writer.write_groups();
        writer.object.write().map_err(|error| Error::Object(error.to_string()))
    }
}

/// An error is the rest of a sentence about the function or variable that is being worked on.
type Outcome<T> = Result<T, String>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    section: SectionId,
    offset: u64,
}

impl Place {
    fn plus(self, bytes: impl Into<u64>) -> Place {
        Place { offset: self.offset.wrapping_add(bytes.into()), ..self }
    }
}

/// A symbol, and what to add to its address.
type Reference = (SymbolId, i64);

struct Writer<'m> {
    encoder: &'m dyn Encoder,
    globals: &'m Globals,
    object: Object<'static>,
    mapping_symbol: Option<&'static str>,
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
    fn new(&Elf { encoder, globals, .. }: &Elf<'m>, header: Header) -> Writer<'m> {
        let mut object = Object::new(BinaryFormat::Elf, header.architecture, Endianness::Little);
        object.flags =
            FileFlags::Elf { os_abi: elf::ELFOSABI_NONE, abi_version: 0, e_flags: header.flags };
        // Without this section, linkers make the stack executable.
        object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
        if let Some((name, sh_type, contents)) = header.attributes {
            let section = object.add_section(Vec::new(), name.into(), SectionKind::Other);
            let sh_flags = elf::SectionFlags(0);
            object.section_mut(section).flags = object::SectionFlags::Elf { sh_type, sh_flags };
            object.set_section_data(section, contents, 1);
        }
        let entries = vec![Entry::default(); globals.iter().len()];
        let (sections, strangers, blocks, constants, pointers) = Default::default();
        let mapping_symbol = header.mapping_symbol;
        Writer {
            encoder,
            globals,
            object,
            mapping_symbol,
            sections,
            entries,
            strangers,
            blocks,
            constants,
            pointers,
        }
    }

    fn relocate(&mut self, at: Place, kind: RelocationKind, to: Reference) -> Outcome<()> {
        let (RelocationKind::Direct(r_type) | RelocationKind::Symbolic(r_type)) = kind;
        let ((symbol, addend), flags) = (to, RelocationFlags::Elf { r_type });
        let relocation = Relocation { offset: at.offset, symbol, addend, flags };
        self.object.add_relocation(at.section, relocation).map_err(|error| error.to_string())
    }

    fn relocate_data(&mut self, at: Place, pointer: Pointer, to: Reference) -> Outcome<()> {
        let kind = self.encoder.data_relocation(pointer).ok_or_else(|| {
            let what = if let Pointer::Absolute(_) = pointer { "an address" } else { "a distance" };
            format!("holds {what} in {} bytes, for which there is no relocation", pointer.size())
        })?;
        self.relocate(at, RelocationKind::Direct(kind), to)
    }
}
