//! Opcodes and what they demand of their operands.

use bytemuck::{Pod, Zeroable};

use super::image::stored;
use super::names::Names;
use super::table::{RegisterTable, Stretch, Table, as_registers};
use super::{Machine, Opcode, PhysReg};
use crate::text::UnknownName;

stored! {
    pub(super) struct Opcodes {
        pub(super) names: Names,
        /// For each opcode, its place in `entries`, which opcodes share.
        pub(super) entry_of: Table<u32>,
        pub(super) entries: Table<DescriptorEntry>,
        pub(super) slots: Table<Slot>,
        pub(super) implicit: RegisterTable,
        /// Tags and operand names. They are referred to by number plus one, with zero for none.
        pub(super) labels: Names,
        pub(super) tags: Table<u16>,
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub(super) struct DescriptorEntry {
    pub(super) flags: u64,
    pub(super) def_count: u64,
    pub(super) slots: Stretch,
    pub(super) implicit_defs: Stretch,
    pub(super) implicit_uses: Stretch,
    pub(super) tags: Stretch,
}

bitflags::bitflags! {
    /// The properties of an opcode.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct OpcodeFlags: u64 {
        /// Exists only before instruction selection: the `G_*` opcodes.
        const GENERIC = 1 << 0;
        /// Takes more operands than its descriptor lists.
        const VARIADIC = 1 << 1;
        /// Has an operand that is either a def or no register.
        const OPTIONAL_DEF = 1 << 2;
        /// Has no encoding of its own.
        const PSEUDO = 1 << 3;
        /// Produces no code at all.
        const META = 1 << 4;
        /// Returns from the function.
        const RETURN = 1 << 5;
        /// Leaves an exception-handling scope.
        const EH_SCOPE_RETURN = 1 << 6;
        /// Calls a function.
        const CALL = 1 << 7;
        /// Control never reaches the next instruction.
        const BARRIER = 1 << 8;
        /// Belongs at the end of a block.
        const TERMINATOR = 1 << 9;
        /// May jump.
        const BRANCH = 1 << 10;
        /// Jumps to a computed address.
        const INDIRECT_BRANCH = 1 << 11;
        /// Compares its operands.
        const COMPARE = 1 << 12;
        /// Puts a constant in a register.
        const MOVE_IMM = 1 << 13;
        /// Copies a register.
        const MOVE_REG = 1 << 14;
        /// Reinterprets bits.
        const BITCAST = 1 << 15;
        /// Chooses between two values.
        const SELECT = 1 << 16;
        /// Is followed by a delay slot.
        const DELAY_SLOT = 1 << 17;
        /// A load that may be folded into its user.
        const FOLDABLE_AS_LOAD = 1 << 18;
        /// May read memory.
        const MAY_LOAD = 1 << 19;
        /// May write memory.
        const MAY_STORE = 1 << 20;
        /// May raise a floating-point exception.
        const MAY_RAISE_FP_EXCEPTION = 1 << 21;
        /// Can be made conditional.
        const PREDICABLE = 1 << 22;
        /// Must not be duplicated.
        const NOT_DUPLICABLE = 1 << 23;
        /// Has effects that no other flag describes.
        const SIDE_EFFECTS = 1 << 24;
        /// Two of its operands may be swapped.
        const COMMUTABLE = 1 << 25;
        /// Has a form without the tie.
        const CONVERTIBLE_TO_THREE_ADDRESS = 1 << 26;
        /// The target expands it at the end of instruction selection.
        const CUSTOM_INSERTER = 1 << 27;
        /// The target adjusts it as soon as it is emitted.
        const POST_ISEL_HOOK = 1 << 28;
        /// May be repeated instead of spilling its result.
        const REMATERIALIZABLE = 1 << 29;
        /// Costs no more than a copy.
        const CHEAP_AS_MOVE = 1 << 30;
        /// Its sources have allocation constraints beyond their classes.
        const CONSTRAINED_SOURCES = 1 << 31;
        /// Its defs have allocation constraints beyond their classes.
        const CONSTRAINED_DEFS = 1 << 32;
        /// Acts as a `REG_SEQUENCE`.
        const LIKE_REG_SEQUENCE = 1 << 33;
        /// Acts as an `EXTRACT_SUBREG`.
        const LIKE_EXTRACT_SUBREG = 1 << 34;
        /// Acts as an `INSERT_SUBREG`.
        const LIKE_INSERT_SUBREG = 1 << 35;
        /// Must not come to depend on further conditions.
        const CONVERGENT = 1 << 36;
        /// Adds.
        const ADD = 1 << 37;
        /// Traps.
        const TRAP = 1 << 38;
        /// Its variadic operands are defs.
        const VARIADIC_DEFS = 1 << 39;
        /// Authenticates a pointer.
        const AUTHENTICATED = 1 << 40;
    }
}

/// What may stand in an operand's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SlotKind {
    /// A register or a frame index.
    Register,
    /// Anything but a register.
    Immediate,
    /// Anything.
    Any,
}

/// What a descriptor demands of one explicit operand.
///
/// Its class may depend on the processor: see [`Subtarget::slot_class`](super::Subtarget::slot_class).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Slot {
    /// Zero, a raw class, or beyond those an operand class.
    pub(super) class: u16,
    pub(super) name: u16,
    pub(super) tag: u16,
    pub(super) kind: u8,
    pub(super) flags: u8,
    /// One more than the operand's number, or zero.
    pub(super) tied_to: u8,
    /// One more than the type's number, or zero.
    pub(super) generic_type: u8,
}

impl Slot {
    pub(super) const EARLY_CLOBBER: u8 = 1;
    pub(super) const OPTIONAL_DEF: u8 = 2;
    pub(super) const PREDICATE: u8 = 4;

    /// What may stand here.
    #[inline]
    pub fn kind(self) -> SlotKind {
        match self.kind {
            0 => SlotKind::Register,
            1 => SlotKind::Immediate,
            _ => SlotKind::Any,
        }
    }

    /// For a use, the def that must get the same register.
    #[inline]
    pub fn tied_to(self) -> Option<usize> {
        usize::from(self.tied_to).checked_sub(1)
    }

    /// Whether this def is written before the uses are read.
    #[inline]
    pub fn is_early_clobber(self) -> bool {
        self.flags & Slot::EARLY_CLOBBER != 0
    }

    /// Whether this is either a def of a physical register or no register.
    #[inline]
    pub fn is_optional_def(self) -> bool {
        self.flags & Slot::OPTIONAL_DEF != 0
    }

    /// Whether this is part of the condition under which the instruction runs.
    #[inline]
    pub fn is_predicate(self) -> bool {
        self.flags & Slot::PREDICATE != 0
    }

    /// Whether a register here must be of some class.
    #[inline]
    pub fn has_class(self) -> bool {
        self.class != 0
    }

    /// In a generic opcode, operands with the same number here have the same type.
    #[inline]
    pub fn generic_type(self) -> Option<usize> {
        usize::from(self.generic_type).checked_sub(1)
    }
}

/// All that is fixed about an opcode.
#[derive(Clone, Copy)]
pub struct Descriptor<'m> {
    opcodes: &'m Opcodes,
    entry: &'m DescriptorEntry,
}

impl<'m> Descriptor<'m> {
    /// Its properties.
    #[inline]
    pub fn flags(self) -> OpcodeFlags {
        OpcodeFlags::from_bits_retain(self.entry.flags)
    }

    /// How many of the operands, from the first, are defs.
    #[inline]
    pub fn def_count(self) -> usize {
        self.entry.def_count as usize
    }

    /// The explicit operands, defs first.
    #[inline]
    pub fn operands(self) -> &'m [Slot] {
        self.entry.slots.of(&self.opcodes.slots)
    }

    /// The physical registers that it always writes.
    #[inline]
    pub fn implicit_defs(self) -> &'m [PhysReg] {
        as_registers(self.entry.implicit_defs.of(&self.opcodes.implicit))
    }

    /// The physical registers that it always reads.
    #[inline]
    pub fn implicit_uses(self) -> &'m [PhysReg] {
        as_registers(self.entry.implicit_uses.of(&self.opcodes.implicit))
    }

    /// Whether the description gives it this tag. [`Effects`](crate::Effects) goes by `prefix`
    /// and `links`, and all others are for a target's hooks.
    pub fn has_tag(self, tag: &str) -> bool {
        self.find_label(tag)
            .is_some_and(|tag| self.entry.tags.of(&self.opcodes.tags).contains(&tag))
    }

    /// The number of the operand with this name.
    pub fn operand_named(self, name: &str) -> Option<usize> {
        let name = self.find_label(name)?;
        self.operands().iter().position(|slot| slot.name == name)
    }

    /// The name of an operand, if it exists and has one.
    pub fn operand_name(self, operand: usize) -> Option<&'m str> {
        self.label(self.operands().get(operand)?.name)
    }

    /// The tag of an operand, if it exists and has one.
    pub fn operand_tag(self, operand: usize) -> Option<&'m str> {
        self.label(self.operands().get(operand)?.tag)
    }

    fn find_label(self, text: &str) -> Option<u16> {
        self.opcodes.labels.find(text).map(|number| number as u16 + 1)
    }

    fn label(self, label: u16) -> Option<&'m str> {
        Some(self.opcodes.labels.get(usize::from(label).checked_sub(1)?))
    }
}

impl std::fmt::Debug for Descriptor<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Descriptor")
            .field("flags", &self.flags())
            .field("def_count", &self.def_count())
            .field("operands", &self.operands())
            .field("implicit_defs", &self.implicit_defs())
            .field("implicit_uses", &self.implicit_uses())
            .finish()
    }
}

impl Machine {
    /// The number of opcodes, the standard ones included.
    #[inline]
    pub fn opcode_count(&self) -> usize {
        self.opcodes.names.len()
    }

    /// Every opcode.
    pub fn opcodes(&self) -> impl Iterator<Item = Opcode> + use<> {
        let stamp = self.stamp;
        (0..self.opcode_count()).map(move |index| Opcode::new(stamp, index))
    }

    /// The name as MIR spells it.
    #[inline]
    pub fn opcode_name(&self, opcode: Opcode) -> &str {
        self.opcodes.names.get(opcode.index())
    }

    /// The opcode with this name.
    #[inline]
    pub fn opcode(&self, name: &str) -> Result<Opcode, UnknownName> {
        self.opcodes.names.look_up("opcode", name).map(|index| Opcode::new(self.stamp, index))
    }

    /// Like [`Machine::opcode`], without the search for a near spelling.
    #[inline]
    pub fn find_opcode(&self, name: &str) -> Option<Opcode> {
        self.opcodes.names.find(name).map(|index| Opcode::new(self.stamp, index))
    }

    /// All that is fixed about the opcode.
    #[inline]
    pub fn descriptor(&self, opcode: Opcode) -> Descriptor<'_> {
        let opcodes = &self.opcodes;
        Descriptor { opcodes, entry: &opcodes.entries[opcodes.entry_of[opcode.index()] as usize] }
    }
}
