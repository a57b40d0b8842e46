//! Which registers an instruction reads, writes and clobbers.
//!
//! [`Role`] says what each operand is for. [`Effects`] expands the operands into sets of physical
//! registers, with the meanings that BOLT gives its queries. No query allocates.

mod roles;
mod set;

pub use roles::Role;
pub use set::RegSet;

use crate::machine::{Descriptor, Machine, OpcodeFlags, PhysReg};
use crate::{Function, InstrId, Operand};

/// The physical registers that one instruction affects. Virtual registers play no part.
///
/// The five sets are added to the caller's, so that one set can gather a whole block. A register's
/// *aliases* are all that overlap it, and its *parts* are itself and its sub-registers.
///
/// ```
/// use dagmir_mir::machine::Machine;
/// use dagmir_mir::{Module, RegSet};
///
/// let machine = Machine::parse(
///     "dagmir-target 1
///      machine tiny
///      registers low high pair
///      index lo
///      index hi
///      parts pair: lo = low, hi = high
///      opcode CLEAR (def reg)",
/// )?.leak();
/// let module = Module::parse("name: f\nbody: |\n  bb.0:\n    $low = CLEAR\n", machine)?;
/// let function = &module.functions[0];
/// let effects = function.effects(function.all_instrs().next().unwrap());
///
/// let mut set = RegSet::new(machine);
/// effects.add_written(&mut set);
/// assert_eq!(set.to_string(), "$low");
/// effects.add_clobbered(&mut set);
/// assert_eq!(set.to_string(), "$low $pair");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Effects<'f> {
    function: &'f Function,
    machine: &'static Machine,
    descriptor: Descriptor<'static>,
    operands: &'f [Operand],
    /// A debug instruction names registers without affecting them.
    is_debug: bool,
}

impl Function {
    /// The physical registers that an instruction affects.
    pub fn effects(&self, id: InstrId) -> Effects<'_> {
        let descriptor = self.descriptor(id);
        Effects {
            function: self,
            machine: self.machine(),
            descriptor,
            operands: self.operands(id),
            is_debug: self[id].is_debug(),
        }
    }

    /// Whether `operand` is a register mask that does not preserve all of `register`.
    #[inline]
    pub fn mask_clobbers(&self, operand: &Operand, register: PhysReg) -> bool {
        match *operand {
            Operand::RegMask(mask) => !self.machine().reg_mask_preserves(mask, register),
            Operand::CustomRegMask(kept) => !self.registers(kept).contains(&register),
            _ => false,
        }
    }
}

impl Effects<'_> {
    /// The registers that it defines, explicitly or not. One may come more than once.
    pub fn defs(&self) -> impl Iterator<Item = PhysReg> {
        // An optional def stands in for the descriptor's implicit one.
        let has_optional = self.descriptor.flags().contains(OpcodeFlags::OPTIONAL_DEF);
        self.named(true, if has_optional { &[] } else { self.descriptor.implicit_defs() })
    }

    /// The registers that it uses, explicitly or not. One may come more than once.
    pub fn uses(&self) -> impl Iterator<Item = PhysReg> {
        self.named(false, self.descriptor.implicit_uses())
    }

    /// Adds all that may hold another value afterwards: the aliases of its defs, and whatever its
    /// register mask does not preserve.
    pub fn add_clobbered(&self, set: &mut RegSet) {
        self.own(self.defs()).for_each(|def| set.insert_aliases(def));
        for mask in self.operands.iter().filter(|operand| operand.is_reg_mask()) {
            let all = self.machine.registers();
            set.extend(all.filter(|&register| self.function.mask_clobbers(mask, register)));
        }
    }

    /// Adds all that it overwrites whole: the parts of its defs.
    pub fn add_written(&self, set: &mut RegSet) {
        self.own(self.defs()).for_each(|def| set.insert_parts(def));
    }

    /// Adds all that it clobbers, and the aliases of its uses.
    pub fn add_touched(&self, set: &mut RegSet) {
        self.add_clobbered(set);
        self.own(self.uses()).for_each(|used| set.insert_aliases(used));
    }

    /// Adds the parts of its uses.
    pub fn add_used(&self, set: &mut RegSet) {
        self.own(self.uses()).for_each(|used| set.insert_parts(used));
    }

    /// Adds what it uses, and what the code that it transfers control to may read: for a call, all
    /// but the [callee-saved](Machine::callee_saved) registers, and for a return the
    /// ones that the description lists as `live-out`.
    pub fn add_sources(&self, set: &mut RegSet) {
        self.add_used(set);
        let machine = self.machine;
        if !self.is_call() {
            if self.descriptor.flags().contains(OpcodeFlags::RETURN) {
                let aliases = machine.live_outs().iter().flat_map(|&out| machine.aliases(out));
                set.extend(aliases);
            }
        } else if let saved @ [_, ..] = machine.callee_saved() {
            let is_saved = |register| saved.iter().any(|&kept| machine.overlaps(kept, register));
            set.extend(machine.registers().filter(|&register| !is_saved(register)));
        }
    }

    /// Whether it defines `register` or a part of it, or has a mask that does not preserve it.
    pub fn has_def_of(&self, register: PhysReg) -> bool {
        self.defs().any(|def| self.machine.is_sub_register_eq(register, def))
            || self.operands.iter().any(|operand| self.function.mask_clobbers(operand, register))
    }

    /// Whether it uses `register` or a part of it.
    pub fn has_use_of(&self, register: PhysReg) -> bool {
        self.uses().any(|used| self.machine.is_sub_register_eq(register, used))
    }

    /// The registers of a prefix count towards the sets of the instruction that follows it.
    fn own(&self, registers: impl Iterator<Item = PhysReg>) -> impl Iterator<Item = PhysReg> {
        (!self.descriptor.has_tag("prefix")).then_some(registers).into_iter().flatten()
    }

    fn is_call(&self) -> bool {
        self.descriptor.flags().contains(OpcodeFlags::CALL)
            || self.descriptor.has_tag("links")
                && self.defs().any(|link| !self.machine.is_constant(link))
    }

    fn named(&self, defs: bool, implied: &[PhysReg]) -> impl Iterator<Item = PhysReg> {
        let operands = self.operands.iter().filter_map(Operand::as_reg);
        let named = operands.filter(move |operand| operand.is_def() == defs);
        let all = named.filter_map(|operand| operand.reg.phys()).chain(implied.iter().copied());
        all.filter(|_| !self.is_debug)
    }
}
