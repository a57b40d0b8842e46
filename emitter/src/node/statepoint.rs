//! What stack maps, patch points and statepoints have beyond other instructions.

use dagmir_dag::ErrorKind;
use dagmir_mir::machine::Opcode;
use dagmir_mir::{Operand, RegFlags, RegOperand};

use crate::Result;
use crate::emission::Emission;

/// The immediates that start an entry of a stack map which is not a single operand.
const DIRECT: i64 = 0;
const INDIRECT: i64 = 1;
const CONSTANT: i64 = 2;

impl Emission<'_> {
    pub(crate) fn complete_stack_map(
        &self,
        opcode: Opcode,
        def_count: usize,
        operands: &mut Vec<Operand>,
    ) -> Result {
        match opcode {
            Opcode::STACKMAP | Opcode::PATCHPOINT => {
                let flags = RegFlags::IMPLICIT_DEF | RegFlags::EARLY_CLOBBER;
                let scratch = self.machine.scratch_registers().iter();
                operands.extend(scratch.map(|&reg| Operand::reg(reg, flags)));
            }
            Opcode::STATEPOINT if def_count > 0 && tie_pointers(operands, def_count).is_none() => {
                let why = "a statepoint needs a pointer in a register for each of its results";
                return Err(self.fault(ErrorKind::Invalid(why.into())));
            }
            Opcode::STATEPOINT => return self.check_relocations(operands),
            _ => {}
        }
        Ok(())
    }

    /// A pointer and its relocation share a register, so they have one width.
    fn check_relocations(&self, operands: &[Operand]) -> Result {
        let class = |operand: &Operand| self.out.vregs.class(operand.as_reg()?.reg.virt()?);
        let tied =
            |pointer: &Operand| class(pointer).zip(class(&operands[pointer.as_reg()?.tied_def()?]));
        operands
            .iter()
            .filter_map(tied)
            .try_for_each(|(from, to)| self.check_widths(from, to, None))
    }
}

/// Ties each def to the collected pointer that it relocates.
///
/// After the defs come an id, a size, the number of arguments, the callee and the arguments. Then
/// come entries: the convention, the flags, the deoptimisation state and the pointers. Each of the
/// last two starts with its length.
fn tie_pointers(operands: &mut [Operand], def_count: usize) -> Option<()> {
    let number = |at: usize| usize::try_from(operands.get(at)?.as_imm()?).ok();
    let state = number(def_count + 2)?.checked_add(def_count + 4 + 2 * 2)?;
    let pointers = (0..number(state + 1)?).try_fold(state + 2, |at, _| next_entry(operands, at))?;
    let (mut at, mut def) = (pointers + 2, 0);
    for _ in 0..number(pointers + 1)? {
        if let Some(pointer) = operands.get_mut(at)?.as_reg_mut().filter(|_| def < def_count) {
            pointer.set_tied_def(Some(def));
            def += 1;
        }
        at = next_entry(operands, at)?;
    }
    (def == def_count && def <= RegOperand::LAST_TIED).then_some(())
}

fn next_entry(operands: &[Operand], at: usize) -> Option<usize> {
    match operands.get(at)?.as_imm() {
        None => Some(at + 1),
        Some(CONSTANT) => Some(at + 2),
        Some(DIRECT) => Some(at + 3),
        Some(INDIRECT) => Some(at + 4),
        Some(_) => None,
    }
}
