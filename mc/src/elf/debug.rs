//! The sections of debug information.

use dagmir_core::debug::DebugInfo;
use gimli::write::{EndianVec, RelocateWriter, Relocation, RelocationTarget};
use gimli::{LittleEndian, SectionId};
use object::elf;

use super::image::Anchor;
use super::symbols::Shortcut;
use super::{Outcome, Place, Writer};
use crate::dwarf::{self, Sections, Target};
use crate::{Code, Debugging, Pointer, RelocationKind};

/// The bytes that `gimli` writes, and the relocations that they need.
#[derive(Clone)]
pub(crate) struct Relocatable(pub(super) EndianVec<LittleEndian>, pub(super) Vec<Relocation>);

impl Default for Relocatable {
    fn default() -> Relocatable {
        Relocatable(EndianVec::new(LittleEndian), Vec::new())
    }
}

impl RelocateWriter for Relocatable {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.0
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.0
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.1.push(relocation);
    }
}

impl<'m> Writer<'m> {
    pub(super) fn write_debug_info(
        &mut self,
        info: &DebugInfo,
        functions: &'m [Code],
        starts: &[Place],
    ) -> Outcome<()> {
        let Some(target) = self.encoder.debugging() else { return Ok(()) };
        let subprogram = |code| self.globals.get(&self.name_of(code))?.debug;
        let functions = Vec::from_iter(functions.iter().map(|code| (code, subprogram(code))));
        let has_thread_locals = target.thread_local_relocation.is_some();
        let written = dwarf::write(info, self.globals, &functions, has_thread_locals);
        let written = written.map_err(|why| format!("its debug information is unsound: {why}"))?;
        let Some(Sections { mut contents, targets }) = written else { return Ok(()) };

        let mut added = Vec::new();
        contents.for_each_mut(|id, Relocatable(bytes, relocations)| {
            if !bytes.slice().is_empty() {
                let section = self.image.add_section(id.name(), elf::SHT_PROGBITS, 0);
                let new = &mut self.image.sections[section.index()];
                (new.size, new.bytes) = (bytes.slice().len() as u64, bytes.take());
                if matches!(id, SectionId::DebugStr | SectionId::DebugLineStr) {
                    new.flags = elf::SHF_MERGE.0 | elf::SHF_STRINGS.0;
                }
                added.push((id, section, std::mem::take(relocations)));
            }
            Outcome::Ok(())
        })?;
        for (_, section, relocations) in &added {
            for &Relocation { offset, target: named, addend, .. } in relocations {
                let at = Place { section: *section, offset: offset as u64 };
                match named {
                    RelocationTarget::Section(id) => {
                        let other = added.iter().find(|it| it.0 == id).ok_or("lacks a section")?;
                        let kind = RelocationKind::Direct(target.offset_relocation);
                        self.relocate(at, kind, (Anchor::Section(other.1), addend));
                    }
                    RelocationTarget::Symbol(number) => match targets[number] {
                        Target::Function(position) => {
                            let place = starts[position].plus(addend.cast_unsigned());
                            let to = self.refer_to_place(place, Shortcut::IfLocal);
                            self.relocate_data(at, Pointer::Absolute(8), to)?;
                        }
                        Target::Global(id) => self.locate_variable(at, id, target)?,
                    },
                }
            }
        }
        Ok(())
    }

    /// `at` is the operand of a `DW_OP_addr`.
    fn locate_variable(
        &mut self,
        at: Place,
        id: dagmir_core::GlobalId,
        target: Debugging,
    ) -> Outcome<()> {
        let label = dagmir_core::Label::Global(self.globals.name(id).into());
        match target.thread_local_relocation.filter(|_| self.globals[id].is_thread_local) {
            Some(kind) => {
                // `gimli` has no other operation that takes a relocation.
                self.store(Place { offset: at.offset - 1, ..at }, &[gimli::DW_OP_const8u.0]);
                let to = self.refer(&label, Shortcut::None)?;
                self.relocate(at, RelocationKind::Symbolic(kind), to);
                Ok(())
            }
            None => {
                let to = self.refer(&label, Shortcut::IfPrivate)?;
                self.relocate_data(at, Pointer::Absolute(8), to)
            }
        }
    }
}
