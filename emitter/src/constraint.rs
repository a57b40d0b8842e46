//! What an opcode asks of one explicit operand.

use dagmir_mir::machine::{Machine, RegClass, Slot, SlotKind, Subtarget};
use dagmir_mir::{Operand, Reg, RegFlags, RegOperand};

use crate::{Accepted, Addresses};

#[derive(Clone)]
pub(crate) struct Constraint {
    pub(crate) kind: SlotKind,
    pub(crate) class: Option<RegClass>,
    /// The class for a register that is made for it.
    pub(crate) allocatable: Option<RegClass>,
    pub(crate) is_optional_def: bool,
    /// Whether an address or a number may stand here.
    pub(crate) takes_leaf: bool,
    pub(crate) accepted: Option<Accepted>,
    /// A register operand in this place, but for its register and its liveness.
    pub(crate) blank: RegOperand,
    /// What the last use of a value gets here: nothing where it is tied.
    pub(crate) kill: RegFlags,
}

impl Constraint {
    pub(crate) fn new(subtarget: &Subtarget, slot: Slot, is_def: bool) -> Constraint {
        let class = subtarget.slot_class(slot);
        let mut blank = RegOperand::new(Reg::NONE, RegFlags::empty());
        blank.flags.set(RegFlags::DEF, is_def);
        blank.flags.set(RegFlags::EARLY_CLOBBER, is_def && slot.is_early_clobber());
        blank.set_tied_def(slot.tied_to().filter(|_| !is_def));
        Constraint {
            kind: slot.kind(),
            class,
            allocatable: class.and_then(|class| subtarget.machine().allocatable_subclass(class)),
            is_optional_def: slot.is_optional_def(),
            takes_leaf: slot.kind() != SlotKind::Register && slot.tied_to().is_none(),
            accepted: None,
            blank,
            kill: if slot.tied_to().is_some() { RegFlags::empty() } else { RegFlags::KILL },
        }
    }

    /// Whether `reg` is a physical register outside the class.
    #[inline(always)]
    pub(crate) fn excludes(&self, machine: &Machine, reg: Reg) -> bool {
        reg.phys().zip(self.class).is_some_and(|(reg, class)| !machine.class_contains(class, reg))
    }

    /// Whether the instruction has only a number here, whatever its slot says.
    #[inline(always)]
    pub(crate) fn is_number(&self) -> bool {
        self.class.is_none()
            && matches!(self.accepted, Some(Accepted::Immediate(..) | Accepted::Block))
    }

    pub(crate) fn addresses(&self) -> Addresses {
        match self.takes_leaf {
            true => self.accepted.map_or(Addresses::All, |it| it.addresses()),
            false => Addresses::None,
        }
    }

    #[inline(always)]
    pub(crate) fn operand(&self, reg: Reg, flags: RegFlags) -> Operand {
        let mut operand = self.blank;
        (operand.reg, operand.flags) = (reg, operand.flags | flags);
        Operand::Reg(operand)
    }
}
