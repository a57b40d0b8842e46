//! Checks the sub-register relation, and derives what follows from it.

use super::Parser;
use super::cursor::Result;
use super::registers::Part;
use crate::machine::registers::{IndexEntry, Run};
use crate::machine::table::{BitRows, Interner, Stretch};
use crate::machine::{PhysReg, RegUnit, SubRegIndex};
use crate::text::ParseError;

impl Parser<'_> {
    pub(super) fn derive_registers(&mut self) -> Result<()> {
        self.registers.parts.iter_mut().for_each(|parts| parts.sort_unstable());
        self.check_indices()?;
        self.check_parts()?;
        self.store_parts();
        self.derive_units();
        self.derive_unit_owners();
        self.derive_masks();
        if !self.registers.lanes_are_given {
            derive_lanes(self.machine.registers.indices.to_mut());
        }
        Ok(())
    }

    fn raw_registers(&self) -> impl Iterator<Item = u16> + use<> {
        self.machine.registers().map(PhysReg::raw)
    }

    fn check_indices(&self) -> Result<()> {
        for outer in self.raw_registers() {
            let mut neighbours = self.registers.parts_of(outer).array_windows();
            if let Some([_, again]) = neighbours.find(|[a, b]| a.index == b.index) {
                let index = SubRegIndex::new(self.machine.stamp, again.index.into());
                let (name, index) =
                    (self.register_name(outer), self.machine.sub_reg_index_name(index));
                let message = format!("`{name}` already has a part `{index}`");
                return Err(self.part_error(again, message));
            }
        }
        Ok(())
    }

    /// The relation must be transitive and irreflexive, which also rules out cycles.
    fn check_parts(&self) -> Result<()> {
        let mut last_seen_in = vec![0; self.machine.register_count()];
        for outer in self.raw_registers() {
            let name = self.register_name(outer);
            let parts = self.registers.parts_of(outer);
            for part in parts {
                last_seen_in[usize::from(part.register)] = outer;
            }
            for part in parts {
                let mut deeper = self.registers.parts_of(part.register).iter().map(|p| p.register);
                let missing = deeper.find(|&inner| last_seen_in[usize::from(inner)] != outer);
                if part.register == outer || missing == Some(outer) {
                    return Err(
                        self.part_error(part, format!("`{name}` would be a part of itself"))
                    );
                }
                if let Some(inner) = missing {
                    let (middle, inner) =
                        (self.register_name(part.register), self.register_name(inner));
                    let message = format!(
                        "`{name}` contains `{middle}`, so it needs an index for that register's \
                         part `{inner}` too"
                    );
                    return Err(self.part_error(part, message));
                }
            }
        }
        Ok(())
    }

    fn part_error(&self, part: &Part, message: String) -> ParseError {
        self.cursor.error(self.registers.clauses[part.clause as usize].clone(), message)
    }

    fn store_parts(&mut self) {
        let outers = self.raw_registers();
        let tables = &mut self.machine.registers;
        let mut runs: Vec<Vec<Run>> = vec![Vec::new(); tables.indices.len()];
        let mut index_lists = Interner::default();
        for (outer, entry) in outers.zip(tables.entries.to_mut()) {
            let parts = self.registers.parts_of(outer);
            let indices: Vec<u16> = parts.iter().map(|part| part.index).collect();
            entry.indices = index_lists.intern(&mut tables.index_lists, &indices);
            for part in parts {
                extend_runs(&mut runs[usize::from(part.index) - 1], outer, part.register);
            }
        }
        for (entry, runs) in tables.indices.to_mut().iter_mut().zip(runs) {
            entry.runs = Stretch::append(&mut tables.runs, &runs);
        }
    }

    /// Each register without parts has a unit, and so has each alias. A register also occupies the
    /// units of its parts.
    fn derive_units(&mut self) {
        let pending = &self.registers;
        let leaves: Vec<u16> = self
            .raw_registers()
            .filter(|&register| pending.parts_of(register).is_empty())
            .collect();
        let unit_count = leaves.len() + pending.aliases.len();
        let mut own = vec![Vec::new(); self.machine.register_count()];
        let owners = leaves.chunks(1).chain(pending.aliases.iter().map(Vec::as_slice));
        for (unit, owners) in owners.enumerate() {
            for &owner in owners {
                own[usize::from(owner)].push(RegUnit(unit as u16));
            }
        }

        let registers = self.raw_registers();
        let tables = &mut self.machine.registers;
        tables.unit_count = unit_count;
        for (register, entry) in registers.zip(tables.entries.to_mut()) {
            let within =
                pending.parts_of(register).iter().map(|part| part.register).chain([register]);
            let mut units: Vec<RegUnit> =
                within.flat_map(|inner| &own[usize::from(inner)]).copied().collect();
            units.sort_unstable();
            units.dedup();
            entry.units = Stretch::append(&mut tables.units, &units);
            entry.unit_bits = units.iter().fold(0, |bits, unit| bits | 1 << (unit.index() % 64));
        }
    }

    fn derive_unit_owners(&mut self) {
        let mut owners = vec![Vec::new(); self.machine.unit_count()];
        for register in self.machine.registers() {
            for unit in self.machine.units(register) {
                owners[unit.index()].push(register.bits());
            }
        }
        let tables = &mut self.machine.registers;
        let stored = owners.iter().map(|owners| Stretch::append(&mut tables.owner_lists, owners));
        tables.owners = stored.collect();
    }

    /// To preserve a register is to preserve its parts.
    fn derive_masks(&mut self) {
        let mut masks = BitRows::new(self.registers.masks.len(), self.machine.register_count());
        for (mask, listed) in self.registers.masks.iter().enumerate() {
            for &register in listed {
                masks.set(mask, register.into());
                for part in self.registers.parts_of(register) {
                    masks.set(mask, part.register.into());
                }
            }
        }
        self.machine.registers.masks = masks;
    }
}

fn extend_runs(runs: &mut Vec<Run>, outer: u16, inner: u16) {
    if let Some(run) = runs.last_mut().filter(|run| run.last_outer + 1 == outer) {
        if run.first_outer == run.last_outer {
            run.step = inner.wrapping_sub(run.first_inner);
        }
        if run.inner(outer) == inner {
            run.last_outer = outer;
            return;
        }
    }
    runs.push(Run { first_outer: outer, last_outer: outer, first_inner: inner, step: 0 });
}

/// A new lane starts wherever some index does. The 64th takes in all that would follow it.
fn derive_lanes(indices: &mut [IndexEntry]) {
    let extent = |index: &IndexEntry| {
        let is_known = index.bits != IndexEntry::UNKNOWN && index.offset != IndexEntry::UNKNOWN;
        is_known.then(|| index.offset..index.offset + index.bits)
    };
    let mut starts: Vec<u32> = indices.iter().filter_map(extent).map(|bits| bits.start).collect();
    starts.sort_unstable();
    starts.dedup();
    for index in indices {
        index.lanes = extent(index).map_or(u64::MAX, |bits| {
            let covered = starts.iter().enumerate().filter(|(_, start)| bits.contains(start));
            covered.fold(0, |lanes, (lane, _)| lanes | 1 << lane.min(63))
        });
    }
}
