//! COMDAT groups.

use dagmir_core::spelling::spell;

use super::image::Symbol;
use super::{Place, SectionId, Writer};

impl Writer<'_> {
    pub(super) fn write_groups(&mut self) {
        let grouped = self.sections.iter().filter_map(|(&(group, _), &id)| Some((group?, id)));
        let mut members: Vec<(&str, SectionId)> = grouped.collect();
        members.sort_unstable();
        for group in members.chunk_by(|a, b| a.0 == b.0) {
            let (name, section) = group[0];
            // A group goes by the name of a symbol, which need not be among its members.
            let namesake = self.globals.find(&spell(name));
            let symbol =
                (namesake.and_then(|id| self.entries[id.index()].symbol)).unwrap_or_else(|| {
                    self.image.add_symbol(Symbol::label(name, Place { section, offset: 0 }))
                });
            let sections = group.iter().map(|member| member.1).collect();
            self.image.groups.push((symbol, sections));
        }
    }
}
