//! Register classes and the lattice that they form.
//!
//! A class always comes before its strict subclasses, so the first class in a set is a largest one.

use bytemuck::{Pod, Zeroable};

use super::image::stored;
use super::names::Names;
use super::table::{BitRows, RegisterTable, Stretch, Table, as_registers, first_common};
use super::{Machine, PhysReg, RegClass, SubRegIndex};
use crate::Type;
use crate::text::UnknownName;

stored! {
    /// A `u16` that stands for a class is its raw form, with zero for none.
    pub(super) struct Classes {
        pub(super) names: Names,
        pub(super) entries: Table<ClassEntry>,
        pub(super) members: RegisterTable,
        pub(super) types: Table<u16>,
        /// For each class, its subclasses and itself.
        pub(super) subclasses: BitRows,
        /// For each register, its row in `memberships` and `minimal`.
        pub(super) membership_of: Table<u16>,
        /// The distinct sets of classes that a register belongs to.
        pub(super) memberships: BitRows,
        /// For each membership, the minimal class of each type and then that of any type.
        pub(super) minimal: Table<u16>,
        /// For each class and index, the answer of `with_sub_register`.
        pub(super) with_sub: Table<u16>,
        /// For each class and index, a row of `projections`.
        pub(super) projection_of: Table<u32>,
        /// Sets of classes whose parts under some index all lie in some class.
        pub(super) projections: BitRows,
    }
}

/// The width of a row of `Classes::minimal`.
pub(super) const MINIMAL_COLUMNS: usize = Type::TABLE_LENGTH + 1;

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ClassEntry {
    pub(super) members: Stretch,
    pub(super) types: Stretch,
    pub(super) bits: u32,
    pub(super) spill_bytes: u32,
    pub(super) spill_alignment: u32,
    pub(super) allocatable_subclass: u16,
    pub(super) flags: u16,
}

impl ClassEntry {
    pub(super) const UNALLOCATABLE: u16 = 1;
    pub(super) const UNCOPYABLE: u16 = 2;
    pub(super) const DIVERGENT: u16 = 4;
    pub(super) const ARTIFICIAL: u16 = 8;
}

impl Machine {
    /// The number of register classes.
    #[inline]
    pub fn class_count(&self) -> usize {
        self.classes.names.len()
    }

    /// Every register class.
    pub fn classes(&self) -> impl Iterator<Item = RegClass> + use<> {
        let stamp = self.stamp;
        (0..self.class_count()).map(move |index| RegClass::new(stamp, index))
    }

    /// The name as MIR spells it.
    #[inline]
    pub fn class_name(&self, class: RegClass) -> &str {
        self.classes.names.get(class.index())
    }

    /// The register class with this name.
    #[inline]
    pub fn class(&self, name: &str) -> Result<RegClass, UnknownName> {
        self.classes
            .names
            .look_up("register class", name)
            .map(|index| RegClass::new(self.stamp, index))
    }

    /// Like [`Machine::class`], without the search for a near spelling.
    #[inline]
    pub fn find_class(&self, name: &str) -> Option<RegClass> {
        self.classes.names.find(name).map(|index| RegClass::new(self.stamp, index))
    }

    /// The members, in the description's order. For their number, [`Machine::class_len`] is faster.
    pub fn class_members(&self, class: RegClass) -> &[PhysReg] {
        as_registers(self.class_entry(class).members.of(&self.classes.members))
    }

    /// The number of members.
    #[inline]
    pub fn class_len(&self, class: RegClass) -> usize {
        self.class_entry(class).members.len()
    }

    /// Whether the register is a member.
    #[inline]
    pub fn class_contains(&self, class: RegClass, register: PhysReg) -> bool {
        self.classes.memberships.get(self.membership(register), class.index())
    }

    /// The width of a member.
    #[inline]
    pub fn class_bits(&self, class: RegClass) -> u32 {
        self.class_entry(class).bits
    }

    /// The size in bytes of a stack slot for a member.
    pub fn spill_size(&self, class: RegClass) -> u32 {
        self.class_entry(class).spill_bytes
    }

    /// The alignment in bytes of a stack slot for a member.
    pub fn spill_alignment(&self, class: RegClass) -> u32 {
        self.class_entry(class).spill_alignment
    }

    /// The types that a member can hold.
    pub fn class_types(&self, class: RegClass) -> impl Iterator<Item = Type> {
        let types = self.class_entry(class).types.of(&self.classes.types);
        types.iter().map(|&index| Type::LISTED[usize::from(index)])
    }

    /// Whether a virtual register may have this class.
    #[inline]
    pub fn is_allocatable(&self, class: RegClass) -> bool {
        self.class_entry(class).flags & ClassEntry::UNALLOCATABLE == 0
    }

    /// Whether copying a member is impossible or very costly, as with condition flags.
    #[inline]
    pub fn is_uncopyable(&self, class: RegClass) -> bool {
        self.class_entry(class).flags & ClassEntry::UNCOPYABLE != 0
    }

    /// Whether a value in this register is left there, as in the flags, rather than copied out.
    #[inline]
    pub fn is_uncopyable_register(&self, register: PhysReg) -> bool {
        self.minimal_class(register, None).is_some_and(|class| self.is_uncopyable(class))
    }

    /// Whether a member holds a separate value for each thread of a wave.
    #[inline]
    pub fn is_divergent_class(&self, class: RegClass) -> bool {
        self.class_entry(class).flags & ClassEntry::DIVERGENT != 0
    }

    /// Whether a register of class `sub` may stand wherever `sup` is asked for.
    #[inline]
    pub fn is_subclass_eq(&self, sub: RegClass, sup: RegClass) -> bool {
        self.classes.subclasses.get(sup.index(), sub.index())
    }

    /// The largest class that is a subclass of both.
    #[inline]
    pub fn meet(&self, a: RegClass, b: RegClass) -> Option<RegClass> {
        if a == b {
            return Some(a);
        }
        self.first_subclass_among(a, self.classes.subclasses.row(b.index()))
    }

    /// What `class` becomes in order to fit `wanted`, unless that has fewer than `floor` registers.
    #[inline]
    pub fn narrowed(&self, class: RegClass, wanted: RegClass, floor: usize) -> Option<RegClass> {
        self.meet(class, wanted).filter(|&meet| meet == class || self.class_len(meet) >= floor)
    }

    /// The class itself if it is allocatable, or else its largest allocatable subclass.
    #[inline]
    pub fn allocatable_subclass(&self, class: RegClass) -> Option<RegClass> {
        RegClass::from_raw(self.stamp, self.class_entry(class).allocatable_subclass)
    }

    /// The largest subclass whose members all have the part `index`.
    #[inline]
    pub fn with_sub_register(&self, class: RegClass, index: SubRegIndex) -> Option<RegClass> {
        RegClass::from_raw(self.stamp, self.classes.with_sub[self.class_index_cell(class, index)])
    }

    /// The largest subclass of `outer` whose members' part `index` always lies in `inner`.
    #[inline]
    pub fn matching_super_class(
        &self,
        outer: RegClass,
        inner: RegClass,
        index: SubRegIndex,
    ) -> Option<RegClass> {
        let row = self.classes.projection_of[self.class_index_cell(inner, index)];
        self.first_subclass_among(outer, self.classes.projections.row(row as usize))
    }

    /// The smallest class that holds the register and, if one is given, accepts the type.
    #[inline]
    pub fn minimal_class(&self, register: PhysReg, ty: Option<Type>) -> Option<RegClass> {
        let column = ty.map_or(MINIMAL_COLUMNS - 1, Type::index);
        RegClass::from_raw(
            self.stamp,
            self.classes.minimal[self.membership(register) * MINIMAL_COLUMNS + column],
        )
    }

    #[inline]
    pub(super) fn class_index_cell(&self, class: RegClass, index: SubRegIndex) -> usize {
        class.index() * self.sub_reg_index_count() + index.index()
    }

    #[inline]
    fn first_subclass_among(&self, class: RegClass, among: &[u64]) -> Option<RegClass> {
        first_common(self.classes.subclasses.row(class.index()), among)
            .map(|index| RegClass::new(self.stamp, index))
    }

    #[inline]
    fn membership(&self, register: PhysReg) -> usize {
        self.classes.membership_of[register.index()].into()
    }

    #[inline]
    fn class_entry(&self, class: RegClass) -> &ClassEntry {
        &self.classes.entries[class.index()]
    }
}
