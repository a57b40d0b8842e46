//! Variables and aliases.

use dagmir_core::{Address, Data, Global, GlobalKind, Label, Linkage, Piece};

use super::image::Home;
use super::sections::Contents;
use super::symbols::{Entry, Shortcut};
use super::{Outcome, Place, Writer};
use crate::{Error, Pointer, Refusal};

impl<'m> Writer<'m> {
    /// Gives each variable that has contents, with its name and its place.
    pub(super) fn place_variables(&mut self) -> Result<Vec<(&'m str, &'m Data, Place)>, Error> {
        let mut placed = Vec::new();
        for (index, (name, global)) in self.globals.iter().enumerate() {
            let outcome = match &global.kind {
                _ if !global.is_defined || self.entries[index].place.is_some() => Ok(()),
                GlobalKind::Data(Some(data)) if global.linkage == Linkage::Common => {
                    self.add_common(index, name, global, data)
                }
                GlobalKind::Data(Some(data)) => {
                    self.append_data(name, global, data).map(|at| placed.push((name, data, at)))
                }
                GlobalKind::Alias(Some(_)) => Ok(()),
                GlobalKind::Function(_) => Err("is defined, but has no code here".into()),
                GlobalKind::IndirectFunction => Err(Refusal::Unsupported("`ifunc`").to_string()),
                _ => Err("is defined, but its contents are not known".into()),
            };
            outcome.map_err(|why| Error::about(name, why))?;
        }
        Ok(placed)
    }

    pub(super) fn place_aliases(&mut self) -> Result<(), Error> {
        for (name, global) in self.globals.iter().filter(|(_, global)| global.is_defined) {
            if let GlobalKind::Alias(Some(address)) = &global.kind {
                let lost = || "is an alias of nothing that this module defines".into();
                let defined = self.aliased(address).ok_or_else(lost);
                let defined = defined.and_then(|entry| self.define(name, entry));
                defined.map_err(|why| Error::about(name, why))?;
            }
        }
        Ok(())
    }

    pub(super) fn link_variable(&mut self, data: &Data, mut at: Place) -> Outcome<()> {
        for piece in data.pieces() {
            match piece {
                Piece::Bytes(bytes) if !is_zero(piece) => self.store(at, bytes),
                Piece::Bytes(_) | Piece::Zeros(_) => {}
                Piece::Address(Address { label, offset }) => {
                    let (symbol, own) = self.refer(label, Shortcut::IfPrivate)?;
                    let to = (symbol, own.wrapping_add(*offset));
                    self.relocate_data(at, Pointer::Absolute(8), to)?;
                }
                Piece::Difference { of, from, bytes } => self.difference(at, of, from, *bytes)?,
            }
            at = at.plus(piece.size());
        }
        Ok(())
    }

    fn append_data(&mut self, name: &str, global: &'m Global, data: &Data) -> Outcome<Place> {
        let pieces = || data.pieces().iter();
        let is_empty = data.is_zeros() || data.is_mutable() && pieces().all(is_zero);
        let contents = match (global.is_thread_local, is_empty) {
            (true, true) => Contents::ThreadZeros,
            (true, false) => Contents::ThreadVariables,
            _ if is_empty && (data.is_mutable() || global.section.is_none()) => Contents::Zeros,
            _ if data.is_mutable() => Contents::Variables,
            _ if pieces().any(|piece| matches!(piece, Piece::Address(_))) => Contents::Addresses,
            _ => Contents::Constants,
        };
        let section =
            self.section_in(global.comdat.as_deref(), global.section.as_deref(), contents)?;
        let place = self.reserve(section, data.size(), data.alignment())?;
        self.define(name, Entry { place: Some(place), size: data.size(), ..Entry::default() })?;
        Ok(place)
    }

    fn add_common(
        &mut self,
        index: usize,
        name: &str,
        global: &'m Global,
        data: &Data,
    ) -> Outcome<()> {
        if !data.pieces().iter().all(is_zero) {
            return Err("is common, and so can hold only zeros".into());
        }
        let id = self.add_symbol(name, global, Entry { size: data.size(), ..Entry::default() })?;
        self.image.symbols[id.index()].home = Home::Common(data.alignment());
        self.entries[index].symbol = Some(id);
        Ok(())
    }

    /// Follows aliases of aliases, which may go round in a circle.
    fn aliased(&self, mut address: &'m Address) -> Option<Entry> {
        let mut offset = 0u64;
        for _ in 0..self.entries.len() {
            offset = offset.wrapping_add_signed(address.offset);
            let Label::Global(name) = &address.label else { break };
            let id = self.globals.find(name)?;
            let entry = self.entries[id.index()];
            match (entry.place, &self.globals[id].kind) {
                (None, GlobalKind::Alias(Some(next))) => address = next,
                (place, _) => {
                    let (place, size) = (place?.plus(offset), entry.size.saturating_sub(offset));
                    return Some(Entry { place: Some(place), size, symbol: None, ..entry });
                }
            }
        }
        None
    }

    fn difference(&mut self, at: Place, of: &Address, from: &Label, size: u8) -> Outcome<()> {
        const APART: &str = "holds the distance between two places, and the second must lie in the \
            section of the first or in its own";
        let from = self.place_of(from).ok_or(APART)?;
        let is_replaceable = matches!(&of.label, Label::Global(name)
            if self.globals.get(name).is_some_and(|global| global.linkage == Linkage::Weak || global.comdat.is_some()));
        let distance =
            |to: Place| to.offset.wrapping_sub(from.offset).wrapping_add_signed(of.offset);
        match self.place_of(&of.label) {
            Some(to) if to.section == from.section && !is_replaceable => {
                let (value, bits) = (i128::from(distance(to).cast_signed()), 8 * u32::from(size));
                if !(1..=8).contains(&size) || !(-1 << (bits - 1)..1 << bits).contains(&value) {
                    return Err(format!("holds a distance of {value}, too large for {size} bytes"));
                }
                self.store(at, &value.to_le_bytes()[..size.into()]);
                Ok(())
            }
            _ if from.section == at.section => {
                let (symbol, own) = self.refer(&of.label, Shortcut::IfLocal)?;
                let to = (symbol, own.wrapping_add_unsigned(distance(at)));
                self.relocate_data(at, Pointer::Relative(size), to)
            }
            _ => Err(APART.into()),
        }
    }
}

fn is_zero(piece: &Piece) -> bool {
    match piece {
        Piece::Bytes(bytes) => bytes.iter().all(|&byte| byte == 0),
        other => matches!(other, Piece::Zeros(_)),
    }
}
