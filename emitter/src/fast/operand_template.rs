//! All that a [plain](super::plain) instruction needs to know about one operand.

use std::cell::Cell;
use std::sync::Arc;

use dagmir_dag as dag;
use dagmir_mir::machine::{Machine, PhysReg, RegClass, SlotKind};
use dagmir_mir::{Operand, Reg, RegFlags, VRegs};

use crate::accepted::{is_no_register, needed_for};
use crate::constraint::Constraint;
use crate::{Accepted, Addresses, Registers};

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
    fine: Cell<(i64, i64)>,
    /// A bit for each number from 0 to 63 that is fine beside those.
    small: u64,
    /// The last reserved register that has stood here, and the last other one.
    last_reserved: Cell<Reg>,
    last_unreserved: Cell<Reg>,
    /// One that is reserved, and fine if the operand at `lone_distance` is `$noreg`.
    lone: Cell<Reg>,
    lone_distance: u8,
    /// The class for a register that is made for it.
    pub(super) class: Option<RegClass>,
    /// What the last use of a value gets here: nothing where it is tied.
    kill: RegFlags,
    takes_register: bool,
    takes_no_register: bool,
    addresses: Addresses,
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
            fine: Cell::new(NO_NUMBERS),
            lone: Cell::default(),
            lone_distance: 0,
            last_reserved: Cell::default(),
            last_unreserved: Cell::default(),
            kill: RegFlags::empty(),
            takes_register: false,
            takes_no_register: false,
            addresses: Addresses::None,
            takes_stack_object: false,
        }
    }

    pub(super) fn of_use(
        constraint: &Constraint,
        narrowings: impl FnOnce() -> Narrowings,
    ) -> OperandTemplate {
        let takes_register = constraint.kind != SlotKind::Immediate && !constraint.is_number();
        let registers = match constraint.accepted {
            Some(Accepted::Register(registers)) => Some(registers),
            _ => None,
        };
        let ((least, greatest), is_dense) = match constraint.accepted {
            _ if !constraint.takes_leaf => (NO_NUMBERS, true),
            Some(accepted) => accepted.bounds(),
            None => ((i64::MIN, i64::MAX), true),
        };
        let is_fine = |&number: &i64| constraint.accepted.is_some_and(|it| it.takes(number));
        let takes_value = takes_register && !constraint.is_optional_def;
        OperandTemplate {
            narrowings: if takes_value { narrowings() } else { Narrowings::default() },
            fine: Cell::new(match is_dense {
                true => (least, greatest),
                false if is_fine(&least) => (least, least),
                false => NO_NUMBERS,
            }),
            small: match is_dense {
                true => 0,
                false => (least.max(0)..=greatest.min(63)).filter(is_fine).map(|it| 1 << it).sum(),
            },
            lone_distance: registers.and_then(|it| it.lone).map_or(0, |(_, distance)| distance),
            class: constraint.allocatable,
            kill: constraint.kill,
            takes_register,
            takes_no_register: takes_register && registers.is_none_or(|it| it.is_optional),
            addresses: constraint.addresses(),
            takes_stack_object: constraint.blank.tied_def().is_none()
                && (constraint.accepted.is_none() || registers.is_some_and(|it| it.can_be_base)),
            ..OperandTemplate::fixed()
        }
    }

    /// Remembers the first of these operands, if it is a number or a physical register that is
    /// right here. Says whether it is new.
    pub(super) fn learn(
        &self,
        operands: &[dag::Operand],
        constraint: &Constraint,
        machine: &Machine,
        is_reserved: impl FnOnce(PhysReg) -> bool,
    ) -> bool {
        let is_accepted = || constraint.accepted.is_none_or(|it| it.takes_leaf(operands));
        if let dag::Operand::Leaf(Operand::Imm(number)) = operands[0] {
            let is_new = !self.is_fine(number) && constraint.takes_leaf && is_accepted();
            if is_new {
                self.fine.set((number, number));
            }
            return is_new;
        }
        let Some(reg) = operands[0].as_reg().and_then(Reg::phys) else { return false };
        let is_lone = matches!(constraint.accepted,
            Some(Accepted::Register(Registers { lone: Some((lone, _)), .. })) if lone == reg);
        let last = match (is_lone, is_reserved(reg)) {
            (true, false) => return false,
            (true, true) => &self.lone,
            (false, true) => &self.last_reserved,
            (false, false) => &self.last_unreserved,
        };
        let reg = reg.into();
        !constraint.excludes(machine, reg) && is_accepted() && last.replace(reg) != reg
    }

    #[inline(always)]
    fn is_fine(&self, number: i64) -> bool {
        let (least, greatest) = self.fine.get();
        (least <= number) & (number <= greatest)
            || (0..64).contains(&number) && self.small >> number & 1 != 0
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

    /// Completes `blank` with the first of `operands`, a leaf, if that serves as it is. Of the
    /// registers that need a def, only one that `is_defined` does.
    #[inline(always)]
    pub(super) fn fill_leaf(
        &self,
        blank: &mut Operand,
        operands: &[dag::Operand],
        is_defined: impl FnOnce(Reg) -> bool,
    ) -> Option<()> {
        let serves = match *operands.first()? {
            dag::Operand::Leaf(Operand::Imm(number)) => {
                *blank = Operand::Imm(number);
                self.is_fine(number)
            }
            dag::Operand::Leaf(Operand::Reg(leaf)) => {
                blank.as_reg_mut()?.reg = leaf.reg;
                if leaf.reg.is_none() {
                    self.takes_no_register
                } else {
                    self.takes_register
                        && (leaf.reg == self.last_reserved.get()
                            || leaf.reg == self.last_unreserved.get() && is_defined(leaf.reg)
                            || leaf.reg == self.lone.get()
                                && is_no_register(operands, self.lone_distance))
                }
            }
            dag::Operand::Leaf(leaf @ Operand::Stack(_)) => {
                *blank = leaf;
                self.takes_stack_object
            }
            dag::Operand::Leaf(Operand::Pool { .. }) => false,
            ref operand @ dag::Operand::Leaf(leaf) => {
                *blank = leaf;
                needed_for(operand).is_some_and(|needed| needed <= self.addresses)
            }
            _ => false,
        };
        serves.then_some(())
    }
}
