//! All that a [plain](super::plain) instruction needs to know about one operand.

use std::cell::Cell;
use std::sync::Arc;

use dagmir_dag as dag;
use dagmir_mir::machine::{Machine, RegClass, SlotKind};
use dagmir_mir::{Operand, Reg, RegFlags, VRegs};

use crate::Accepted;
use crate::constraint::Constraint;

/// By class, after an entry for no class, what a register is narrowed to in order to fit.
pub(super) type Narrowings = Arc<[Option<RegClass>]>;

pub(super) fn narrowings(machine: &Machine, wanted: Option<RegClass>) -> Narrowings {
    let narrowed = |class| match wanted {
        Some(wanted) => machine.narrowed(class, wanted, VRegs::NARROWING_FLOOR),
        None => Some(class),
    };
    [None].into_iter().chain(machine.classes().map(narrowed)).collect()
}

pub(super) struct OperandTemplate {
    /// Empty where no value can stand without more ado.
    narrowings: Narrowings,
    /// The least and the greatest of some numbers that are fine here.
    fine: (i64, i64),
    /// A bit for each number from 0 to 15 that is fine beside those.
    small: u16,
    /// The last reserved register that has stood here, and the last other one.
    last_reserved: Cell<Reg>,
    last_unreserved: Cell<Reg>,
    /// The class for a register that is made for it.
    pub(super) class: Option<RegClass>,
    /// What the last use of a value gets here: nothing where it is tied.
    kill: RegFlags,
    takes_register: bool,
    takes_address: bool,
    takes_stack_object: bool,
}

const NO_NUMBERS: (i64, i64) = (1, 0);

impl OperandTemplate {
    /// For an operand that no node fills.
    pub(super) fn fixed() -> OperandTemplate {
        OperandTemplate {
            small: 0,
            class: None,
            narrowings: Narrowings::default(),
            fine: NO_NUMBERS,
            last_reserved: Cell::default(),
            last_unreserved: Cell::default(),
            kill: RegFlags::empty(),
            takes_register: false,
            takes_address: false,
            takes_stack_object: false,
        }
    }

    pub(super) fn of_use(
        constraint: &Constraint,
        narrowings: impl FnOnce() -> Narrowings,
    ) -> OperandTemplate {
        let takes_register = constraint.kind != SlotKind::Immediate;
        let takes_value = takes_register && !constraint.is_optional_def;
        OperandTemplate {
            narrowings: if takes_value { narrowings() } else { Narrowings::default() },
            fine: match constraint.accepted {
                _ if !constraint.takes_leaf => NO_NUMBERS,
                None => (i64::MIN, i64::MAX),
                Some(Accepted::Between(least, greatest)) => (least, greatest),
                Some(Accepted::OneOf(&[first, ..])) => (first, first),
                Some(_) => NO_NUMBERS,
            },
            small: match constraint.accepted {
                Some(Accepted::OneOf(numbers)) if constraint.takes_leaf => {
                    (0..16).filter(|bit| numbers.contains(bit)).map(|bit| 1 << bit).sum()
                }
                _ => 0,
            },
            class: constraint.allocatable,
            kill: constraint.kill,
            takes_register,
            takes_address: constraint.takes_leaf,
            takes_stack_object: constraint.blank.tied_def().is_none(),
            ..OperandTemplate::fixed()
        }
    }

    /// Remembers a physical register that has been found to be right here. Says whether it is new.
    pub(super) fn admit(&self, reg: Reg, is_reserved: bool) -> bool {
        if is_reserved { &self.last_reserved } else { &self.last_unreserved }.replace(reg) != reg
    }

    /// Completes `blank` with a value's register, if that is virtual and fits once it is narrowed.
    #[inline(always)]
    pub(super) fn fill_value(
        &self,
        blank: &mut Operand,
        reg: Reg,
        kill: RegFlags,
        vregs: &mut VRegs,
    ) -> Option<()> {
        let (blank, class) = (blank.as_reg_mut()?, vregs.class_mut(reg)?);
        let number = class.map_or(0, |class| class.index().wrapping_add(1));
        *class = Some((*self.narrowings.get(number)?)?);
        (blank.reg, blank.flags) = (reg, kill & self.kill);
        Some(())
    }

    /// Completes `blank` with a leaf, if that serves as it is. Of the registers that need a def,
    /// only one that `is_defined` does.
    #[inline(always)]
    pub(super) fn fill_leaf(
        &self,
        blank: &mut Operand,
        leaf: &dag::Operand,
        is_defined: impl FnOnce(Reg) -> bool,
    ) -> Option<()> {
        let serves = match *leaf {
            dag::Operand::Leaf(Operand::Imm(number)) => {
                *blank = Operand::Imm(number);
                (self.fine.0 <= number) & (number <= self.fine.1)
                    || (0..16).contains(&number) && self.small >> number & 1 != 0
            }
            dag::Operand::Leaf(Operand::Reg(leaf)) => {
                blank.as_reg_mut()?.reg = leaf.reg;
                self.takes_register
                    && (leaf.reg.is_none() | (leaf.reg == self.last_reserved.get())
                        || leaf.reg == self.last_unreserved.get() && is_defined(leaf.reg))
            }
            dag::Operand::Leaf(ref leaf) => {
                *blank = *leaf;
                use Operand::{Address, Block, JumpTable, Stack};
                matches!(leaf, Block(..) | JumpTable(..) | Address { .. }) & self.takes_address
                    | matches!(leaf, Stack(_)) & self.takes_stack_object
            }
            _ => false,
        };
        serves.then_some(())
    }
}
