//! The places that can hold a value.

use dagmir_mir::StackSlot;
use dagmir_mir::machine::{Machine, PhysReg};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Encodings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Holder {
    /// All of a register. Its parts are holders of their own.
    Register(PhysReg),
    /// So many of the first bits of a spill slot.
    Slot(StackSlot, u32),
    /// What an instruction with this number last left in this operand.
    Numbered(u32, u32),
}

/// A holder that a function's code names.
#[derive(Clone, Copy)]
pub(super) struct Tracked {
    /// Its position among them.
    pub(super) id: u32,
    /// [`Holder::footprint`].
    pub(super) footprint: u64,
}

impl Holder {
    /// Some bits, of which holders that overlap have one in common. Only the machine's have any.
    #[inline]
    pub(super) fn footprint(self, machine: &Machine) -> u64 {
        match self {
            Holder::Register(reg) => machine.footprint(reg).max(1),
            Holder::Slot(..) => 1 << 63,
            Holder::Numbered(..) => 0,
        }
    }
}

impl Tracked {
    #[inline]
    pub(super) fn is_in_machine(self) -> bool {
        self.footprint != 0
    }
}

/// What a debugger can make of registers.
pub(super) struct Registers<'a> {
    machine: &'static Machine,
    encodings: &'a Encodings,
    low_parts: FxHashMap<PhysReg, SmallVec<[(u32, PhysReg); 6]>>,
}

impl<'a> Registers<'a> {
    pub(super) fn new(machine: &'static Machine, encodings: &'a Encodings) -> Registers<'a> {
        Registers { machine, encodings, low_parts: FxHashMap::default() }
    }

    /// DWARF's number for it, or for a register that it is the low part of.
    pub(super) fn number(&self, reg: PhysReg) -> Option<gimli::Register> {
        let machine = self.machine;
        let starts = |&whole: &PhysReg| {
            let index = machine.sub_reg_index_between(whole, reg);
            index.is_some_and(|index| machine.sub_reg_offset(index) == Some(0))
        };
        let mut candidates = [reg].into_iter().chain(machine.aliases(reg).filter(starts));
        candidates.find_map(|reg| self.encodings.dwarf_number(reg)).map(gimli::Register)
    }

    /// Itself and then the parts that start where it does, each with its width.
    pub(super) fn low_parts(&mut self, reg: PhysReg) -> SmallVec<[(u32, PhysReg); 6]> {
        let machine = self.machine;
        let find = || {
            let low =
                machine.sub_registers(reg).filter(|it| machine.sub_reg_offset(it.0) == Some(0));
            let measured =
                |part| Some((machine.class_bits(machine.minimal_class(part, None)?), part));
            [reg].into_iter().chain(low.map(|it| it.1)).filter_map(measured).collect()
        };
        SmallVec::from_slice(self.low_parts.entry(reg).or_insert_with(find))
    }
}
