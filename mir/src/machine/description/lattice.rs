//! Derives the relations between classes from their members and sizes.
//!
//! All of it rests on one set for each register: the classes that hold it. Intersecting these sets
//! over a class's members gives the classes that contain it, and over its members' parts, the
//! classes that it projects into.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Parser;
use super::cursor::Result;
use crate::Type;
use crate::machine::classes::{ClassEntry, MINIMAL_COLUMNS};
use crate::machine::table::{BitRows, ones};
use crate::machine::{Machine, RegClass, SubRegIndex};

impl Parser<'_> {
    pub(super) fn derive_lattice(&mut self) -> Result<()> {
        derive_memberships(&mut self.machine);
        derive_subclasses(&mut self.machine);
        self.check_class_order()?;
        if self.classes.are_complete {
            separate_distant_twins(&mut self.machine);
        }
        derive_allocatable(&mut self.machine);
        derive_minimal(&mut self.machine);
        let shared_indices = self.derive_projections();
        derive_with_sub(&mut self.machine, &shared_indices);
        for &(class, index, answer) in &self.classes.with_sub_overrides {
            let cell = self.machine.class_index_cell(class, index);
            self.machine.classes.with_sub.to_mut()[cell] = answer;
        }
        Ok(())
    }

    fn check_class_order(&self) -> Result<()> {
        let machine = &self.machine;
        for class in machine.classes() {
            let mut earlier = subclasses(machine, class).take_while(|&sub| sub < class);
            if let Some(sub) = earlier.find(|&sub| !machine.is_subclass_eq(class, sub)) {
                let (name, sub) = (machine.class_name(class), machine.class_name(sub));
                let message = format!("class `{name}` must come before its subclass `{sub}`");
                return Err(self.cursor.error(self.classes.spans[class.index()].clone(), message));
            }
        }
        Ok(())
    }

    /// Returns, for each class, the indices that all its members have.
    fn derive_projections(&mut self) -> BitRows {
        let machine = &self.machine;
        let (class_count, index_count) = (machine.class_count(), machine.sub_reg_index_count());
        let mut shared_indices = BitRows::new(class_count, index_count);
        let mut projecting = BitRows::new(class_count * index_count, class_count);
        let is_real = |class: &RegClass| {
            machine.classes.entries[class.index()].flags & ClassEntry::ARTIFICIAL == 0
        };
        for class in machine.classes() {
            let members = machine.class_members(class);
            // For each index, the memberships of the members' parts.
            let mut parts = vec![Vec::new(); index_count];
            for part in members.iter().flat_map(|member| self.registers.parts_of(member.raw())) {
                let membership = machine.classes.membership_of[usize::from(part.register)];
                parts[usize::from(part.index)].push(membership);
            }
            for (index, parts) in parts.into_iter().enumerate() {
                if parts.is_empty() || parts.len() < members.len() {
                    continue;
                }
                shared_indices.set(class.index(), index);
                for inner in classes_holding_all(machine, parts).into_iter().filter(is_real) {
                    let cell =
                        machine.class_index_cell(inner, SubRegIndex::new(machine.stamp, index));
                    projecting.set(cell, class.index());
                }
            }
        }
        let (distinct, row_of) = distinct_rows(&projecting, class_count);
        self.machine.classes.projections = distinct;
        self.machine.classes.projection_of = row_of.into_iter().map(|row| row as u32).collect();
        shared_indices
    }
}

fn subclasses(machine: &Machine, class: RegClass) -> impl Iterator<Item = RegClass> {
    ones(machine.classes.subclasses.row(class.index()))
        .map(|index| RegClass::new(machine.stamp, index))
}

/// The order in which to look for a largest subclass. Of equal ones, the class itself is best.
fn self_then_subclasses(machine: &Machine, class: RegClass) -> impl Iterator<Item = RegClass> {
    std::iter::once(class).chain(subclasses(machine, class))
}

/// The distinct rows, and where each of the given rows is among them.
fn distinct_rows(rows: &BitRows, columns: usize) -> (BitRows, Vec<usize>) {
    let mut seen = IndexSet::<&[u64], FxBuildHasher>::default();
    let row_of = (0..rows.len()).map(|row| seen.insert_full(rows.row(row)).0).collect();
    let mut distinct = BitRows::new(0, columns);
    seen.iter().for_each(|row| distinct.push(row));
    (distinct, row_of)
}

fn classes_holding_all(machine: &Machine, mut memberships: Vec<u16>) -> Vec<RegClass> {
    memberships.sort_unstable();
    memberships.dedup();
    let mut common = vec![u64::MAX; machine.class_count().div_ceil(64)];
    for membership in memberships {
        let row = machine.classes.memberships.row(membership.into());
        common.iter_mut().zip(row).for_each(|(common, word)| *common &= word);
    }
    ones(&common)
        .take_while(|&bit| bit < machine.class_count())
        .map(|index| RegClass::new(machine.stamp, index))
        .collect()
}

fn derive_memberships(machine: &mut Machine) {
    let mut holders = BitRows::new(machine.register_count(), machine.class_count());
    for class in machine.classes() {
        for member in machine.class_members(class) {
            holders.set(member.index(), class.index());
        }
    }
    let (distinct, row_of) = distinct_rows(&holders, machine.class_count());
    machine.classes.memberships = distinct;
    machine.classes.membership_of = row_of.into_iter().map(|row| row as u16).collect();
}

/// A subclass has no further members, and its spill slot would do for the superclass.
fn derive_subclasses(machine: &mut Machine) {
    let mut subclasses = BitRows::new(machine.class_count(), machine.class_count());
    for sub in machine.classes() {
        let members = machine.class_members(sub).iter();
        let memberships = members.map(|member| machine.classes.membership_of[member.index()]);
        for sup in classes_holding_all(machine, memberships.collect()) {
            let measures = [Machine::class_bits, Machine::spill_size, Machine::spill_alignment];
            if measures.iter().all(|measure| measure(machine, sub) >= measure(machine, sup)) {
                subclasses.set(sup.index(), sub.index());
            }
        }
    }
    machine.classes.subclasses = subclasses;
}

/// Of two classes with the same members, LLVM counts the earlier as a subclass of the later only
/// if no other kind of class stands between them.
fn separate_distant_twins(machine: &mut Machine) {
    let subclasses = &mut machine.classes.subclasses;
    for class in 0..subclasses.len() {
        let gap = (0..class).rev().find(|&earlier| !subclasses.get(class, earlier));
        (0..gap.unwrap_or(0)).for_each(|earlier| subclasses.unset(class, earlier));
    }
}

fn derive_allocatable(machine: &mut Machine) {
    for class in machine.classes() {
        let found = self_then_subclasses(machine, class).find(|&sub| machine.is_allocatable(sub));
        machine.classes.entries.to_mut()[class.index()].allocatable_subclass =
            found.map_or(0, RegClass::raw);
    }
}

/// Among the classes of a register that accept a type, each subclass of the choice so far wins.
fn derive_minimal(machine: &mut Machine) {
    let memberships = &machine.classes.memberships;
    let mut minimal = vec![0; memberships.len() * MINIMAL_COLUMNS];
    for (membership, row) in minimal.chunks_mut(MINIMAL_COLUMNS).enumerate() {
        for class in
            ones(memberships.row(membership)).map(|index| RegClass::new(machine.stamp, index))
        {
            for column in machine.class_types(class).map(Type::index).chain([MINIMAL_COLUMNS - 1]) {
                let so_far = RegClass::from_raw(machine.stamp, row[column]);
                if so_far.is_none_or(|so_far| machine.is_subclass_eq(class, so_far)) {
                    row[column] = class.raw();
                }
            }
        }
    }
    machine.classes.minimal = minimal.into();
}

fn derive_with_sub(machine: &mut Machine, shared_indices: &BitRows) {
    let index_count = machine.sub_reg_index_count();
    let mut with_sub = vec![0; machine.class_count() * index_count];
    for (class, row) in machine.classes().zip(with_sub.chunks_mut(index_count)) {
        for sub in self_then_subclasses(machine, class) {
            for index in ones(shared_indices.row(sub.index())) {
                if row[index] == 0 {
                    row[index] = sub.raw();
                }
            }
        }
    }
    machine.classes.with_sub = with_sub.into();
}
