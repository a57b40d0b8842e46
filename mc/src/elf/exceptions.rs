//! Functions' exception tables.

use dagmir_core::Label;

use super::sections::Contents;
use super::symbols::Shortcut;
use super::{Outcome, Place, Writer};
use crate::{ExceptionTable, Pointer};

/// The places that a function's unwind entry names.
#[derive(Clone, Copy)]
pub(super) struct Handling {
    /// A pointer to its personality.
    pub(super) personality: Place,
    pub(super) table: Place,
}

impl<'m> Writer<'m> {
    pub(super) fn exception_table(
        &mut self,
        table: &'m ExceptionTable,
        group: Option<&'m str>,
    ) -> Outcome<Handling> {
        let section = self.section_in(group, Some(".gcc_except_table"), Contents::Constants)?;
        let start = self.reserve(section, table.bytes.len() as u64, 4)?;
        self.store(start, &table.bytes);
        for (offset, ty) in &table.types {
            let pointer = self.pointer_to(ty)?;
            let to = self.refer_to_place(pointer, Shortcut::IfLocal);
            self.relocate_data(start.plus(*offset), Pointer::Relative(4), to)?;
        }
        Ok(Handling { personality: self.pointer_to(&table.personality)?, table: start })
    }

    /// A word that the loader fills in, so that the tables themselves stay read-only.
    fn pointer_to(&mut self, label: &'m Label) -> Outcome<Place> {
        if let Some(&place) = self.pointers.get(label) {
            return Ok(place);
        }
        let section = self.section(None, Contents::Addresses)?;
        let (place, to) = (self.reserve(section, 8, 8)?, self.refer(label, Shortcut::IfPrivate)?);
        self.relocate_data(place, Pointer::Absolute(8), to)?;
        self.pointers.insert(label, place);
        Ok(place)
    }
}
