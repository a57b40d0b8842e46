//! Physical registers, their parts, and the masks that calls preserve.

use bytemuck::{Pod, Zeroable};

use super::image::stored;
use super::names::Names;
use super::table::{BitRows, RegisterTable, Stretch, Table, as_registers};
use super::{Machine, PhysReg, RegMaskId, RegUnit, SubRegIndex};
use crate::text::UnknownName;

stored! {
    /// Registers and indices are numbered from 1, so their entries lie one place lower.
    pub(super) struct Registers {
        pub(super) names: Names,
        pub(super) entries: Table<RegisterEntry>,
        pub(super) units: Table<RegUnit>,
        pub(super) unit_count: usize,
        /// For each unit, the registers that occupy it, in `owner_lists`.
        pub(super) owners: Table<Stretch>,
        pub(super) owner_lists: RegisterTable,
        pub(super) index_names: Names,
        pub(super) indices: Table<IndexEntry>,
        pub(super) index_lists: Table<u16>,
        pub(super) runs: Table<Run>,
        pub(super) mask_names: Names,
        pub(super) masks: BitRows,
        pub(super) scratch: RegisterTable,
        pub(super) callee_saved: RegisterTable,
        pub(super) live_outs: RegisterTable,
    }
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct RegisterEntry {
    pub(super) units: Stretch,
    /// The indices that the register has, in `index_lists`.
    pub(super) indices: Stretch,
    /// A bit for each of its units, modulo 64. Most pairs of registers share none.
    pub(super) unit_bits: u64,
    pub(super) is_constant: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct IndexEntry {
    pub(super) lanes: u64,
    /// In rising order of their outer registers.
    pub(super) runs: Stretch,
    pub(super) bits: u32,
    pub(super) offset: u32,
}

impl IndexEntry {
    /// Stands for a size or an offset that the description does not give.
    pub(super) const UNKNOWN: u32 = u32::MAX;
}

/// Consecutive registers whose parts under one index are evenly spaced.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Run {
    pub(super) first_outer: u16,
    pub(super) last_outer: u16,
    pub(super) first_inner: u16,
    /// Wraps, so a run may also descend.
    pub(super) step: u16,
}

impl Run {
    #[inline]
    pub(super) fn inner(&self, outer: u16) -> u16 {
        self.first_inner.wrapping_add((outer - self.first_outer).wrapping_mul(self.step))
    }
}

impl Machine {
    /// One more than the highest register number, as in LLVM: the length of a side table.
    #[inline]
    pub fn register_count(&self) -> usize {
        self.registers.names.len() + 1
    }

    /// Every register.
    pub fn registers(&self) -> impl Iterator<Item = PhysReg> + use<> {
        let stamp = self.stamp;
        (1..self.register_count()).map(move |index| PhysReg::new(stamp, index))
    }

    /// The name as MIR spells it, without the `$`.
    #[inline]
    pub fn register_name(&self, register: PhysReg) -> &str {
        self.registers.names.get(register.index() - 1)
    }

    /// The register with this name.
    #[inline]
    pub fn register(&self, name: &str) -> Result<PhysReg, UnknownName> {
        Ok(PhysReg::new(self.stamp, self.registers.names.look_up("register", name)? + 1))
    }

    /// Whether the register always reads as the same value.
    #[inline]
    pub fn is_constant(&self, register: PhysReg) -> bool {
        self.register_entry(register).is_constant != 0
    }

    /// The registers that a stack map or a patch point may overwrite.
    #[inline]
    pub fn scratch_registers(&self) -> &[PhysReg] {
        as_registers(&self.registers.scratch)
    }

    /// The registers that no callee takes an argument in, if the description lists them.
    pub fn callee_saved(&self) -> &[PhysReg] {
        as_registers(&self.registers.callee_saved)
    }

    /// The registers that a function may return a value in, if the description lists them.
    pub(crate) fn live_outs(&self) -> &[PhysReg] {
        as_registers(&self.registers.live_outs)
    }

    /// The number of register units.
    #[inline]
    pub fn unit_count(&self) -> usize {
        self.registers.unit_count
    }

    /// The units that the register occupies, rising. Their numbers need not be LLVM's.
    #[inline]
    pub fn units(&self, register: PhysReg) -> &[RegUnit] {
        self.register_entry(register).units.of(&self.registers.units)
    }

    /// The registers that occupy the unit, rising.
    #[inline]
    pub(crate) fn unit_owners(&self, unit: RegUnit) -> &[PhysReg] {
        as_registers(self.registers.owners[unit.index()].of(&self.registers.owner_lists))
    }

    /// The registers that overlap this one, itself included: each once for every unit they share.
    pub fn aliases(&self, register: PhysReg) -> impl Iterator<Item = PhysReg> {
        self.units(register).iter().flat_map(|&unit| self.unit_owners(unit)).copied()
    }

    /// Whether the registers share any storage.
    #[inline]
    pub fn overlaps(&self, a: PhysReg, b: PhysReg) -> bool {
        a == b
            || self.register_entry(a).unit_bits & self.register_entry(b).unit_bits != 0
                && self.share_a_unit(a, b)
    }

    /// Some bits, of which overlapping registers have at least one in common.
    #[inline]
    pub fn footprint(&self, register: PhysReg) -> u64 {
        self.register_entry(register).unit_bits
    }

    fn share_a_unit(&self, a: PhysReg, b: PhysReg) -> bool {
        let (mut a, mut b) = (self.units(a), self.units(b));
        while let ([x, after_x @ ..], [y, after_y @ ..]) = (a, b) {
            match x.cmp(y) {
                std::cmp::Ordering::Less => a = after_x,
                std::cmp::Ordering::Greater => b = after_y,
                std::cmp::Ordering::Equal => return true,
            }
        }
        false
    }

    /// The part of `register` that `index` picks.
    #[inline]
    pub fn sub_register(&self, register: PhysReg, index: SubRegIndex) -> Option<PhysReg> {
        let outer = register.raw();
        let runs = self.index_entry(index).runs.of(&self.registers.runs);
        let run = runs.get(runs.partition_point(|run| run.last_outer < outer))?;
        if run.first_outer <= outer {
            PhysReg::from_raw(self.stamp, run.inner(outer))
        } else {
            None
        }
    }

    /// All parts of the register, at any depth, by rising index.
    pub fn sub_registers(&self, register: PhysReg) -> impl Iterator<Item = (SubRegIndex, PhysReg)> {
        let indices = self.register_entry(register).indices.of(&self.registers.index_lists);
        indices.iter().filter_map(move |&index| {
            let index = SubRegIndex::from_raw(self.stamp, index)?;
            Some((index, self.sub_register(register, index)?))
        })
    }

    /// Whether `inner` is `outer` or a part of it.
    #[inline]
    pub fn is_sub_register_eq(&self, outer: PhysReg, inner: PhysReg) -> bool {
        outer == inner
            || self.overlaps(outer, inner) && self.sub_reg_index_between(outer, inner).is_some()
    }

    /// The index that picks `inner` out of `outer`.
    pub fn sub_reg_index_between(&self, outer: PhysReg, inner: PhysReg) -> Option<SubRegIndex> {
        self.sub_registers(outer).find(|&(_, part)| part == inner).map(|(index, _)| index)
    }

    /// One more than the highest sub-register index, as in LLVM: the length of a side table.
    #[inline]
    pub fn sub_reg_index_count(&self) -> usize {
        self.registers.index_names.len() + 1
    }

    /// Every sub-register index.
    pub fn sub_reg_indices(&self) -> impl Iterator<Item = SubRegIndex> + use<> {
        let stamp = self.stamp;
        (1..self.sub_reg_index_count()).map(move |index| SubRegIndex::new(stamp, index))
    }

    /// The name as MIR spells it.
    #[inline]
    pub fn sub_reg_index_name(&self, index: SubRegIndex) -> &str {
        self.registers.index_names.get(index.index() - 1)
    }

    /// The sub-register index with this name.
    #[inline]
    pub fn sub_reg_index(&self, name: &str) -> Result<SubRegIndex, UnknownName> {
        let number = self.registers.index_names.look_up("sub-register index", name)?;
        Ok(SubRegIndex::new(self.stamp, number + 1))
    }

    /// How many bits the index picks, if that is fixed.
    pub fn sub_reg_bits(&self, index: SubRegIndex) -> Option<u32> {
        Some(self.index_entry(index).bits).filter(|&bits| bits != IndexEntry::UNKNOWN)
    }

    /// The lowest bit that the index picks, if its bits are contiguous.
    pub fn sub_reg_offset(&self, index: SubRegIndex) -> Option<u32> {
        Some(self.index_entry(index).offset).filter(|&offset| offset != IndexEntry::UNKNOWN)
    }

    /// The lanes that the index covers. Parts of a register overlap only if they share a lane.
    pub fn sub_reg_lanes(&self, index: SubRegIndex) -> u64 {
        self.index_entry(index).lanes
    }

    /// The index that picks part `second` of part `first`, if any register has such a part.
    ///
    /// This searches the registers, so keep it off hot paths.
    pub fn compose(&self, first: SubRegIndex, second: SubRegIndex) -> Option<SubRegIndex> {
        let runs = self.index_entry(first).runs.of(&self.registers.runs);
        runs.iter().flat_map(|run| run.first_outer..=run.last_outer).find_map(|outer| {
            let outer = PhysReg::from_raw(self.stamp, outer)?;
            let inner = self.sub_register(self.sub_register(outer, first)?, second)?;
            self.sub_reg_index_between(outer, inner)
        })
    }

    /// The number of register masks.
    #[inline]
    pub fn reg_mask_count(&self) -> usize {
        self.registers.mask_names.len()
    }

    /// The name as MIR spells it.
    #[inline]
    pub fn reg_mask_name(&self, mask: RegMaskId) -> &str {
        self.registers.mask_names.get(mask.index())
    }

    /// The register mask with this name.
    #[inline]
    pub fn reg_mask(&self, name: &str) -> Result<RegMaskId, UnknownName> {
        self.registers
            .mask_names
            .look_up("register mask", name)
            .map(|index| RegMaskId::new(self.stamp, index))
    }

    /// Like [`Machine::reg_mask`], without the search for a near spelling.
    #[inline]
    pub fn find_reg_mask(&self, name: &str) -> Option<RegMaskId> {
        self.registers.mask_names.find(name).map(|index| RegMaskId::new(self.stamp, index))
    }

    /// Whether a call with this mask leaves the whole register as it was.
    #[inline]
    pub fn reg_mask_preserves(&self, mask: RegMaskId, register: PhysReg) -> bool {
        self.registers.masks.get(mask.index(), register.index())
    }

    #[inline]
    fn register_entry(&self, register: PhysReg) -> &RegisterEntry {
        &self.registers.entries[register.index() - 1]
    }

    #[inline]
    fn index_entry(&self, index: SubRegIndex) -> &IndexEntry {
        &self.registers.indices[index.index() - 1]
    }
}
