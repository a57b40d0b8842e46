//! What each operand of an instruction is for.

use crate::machine::{Descriptor, OpcodeFlags};
use crate::{RegFlags, RegOperand};

/// What a descriptor says of the explicit operand at some position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A register that is written.
    Def,
    /// Either a physical register that is written, or none.
    OptionalDef,
    /// An input.
    Use,
    /// An operand beyond the fixed ones of an opcode that writes them.
    VariadicDef,
    /// Any other operand beyond the fixed ones. Its own flags say whether it is written.
    Variadic,
}

impl Descriptor<'_> {
    /// The role of an explicit operand, or none if the opcode takes no operand there.
    #[inline]
    pub fn role(self, position: usize) -> Option<Role> {
        let flags = self.flags();
        match self.operands().get(position) {
            Some(slot) if slot.is_optional_def() => Some(Role::OptionalDef),
            Some(_) if position < self.def_count() => Some(Role::Def),
            Some(_) => Some(Role::Use),
            None if !flags.contains(OpcodeFlags::VARIADIC) => None,
            None if flags.contains(OpcodeFlags::VARIADIC_DEFS) => Some(Role::VariadicDef),
            None => Some(Role::Variadic),
        }
    }
}

impl RegOperand {
    /// Whether the value that the register held before matters. It does to a def of only a part.
    #[inline]
    pub fn reads(&self) -> bool {
        !self.flags.intersects(RegFlags::UNDEF | RegFlags::INTERNAL | RegFlags::DEBUG)
            && (!self.is_def() || self.sub.is_some())
    }
}
