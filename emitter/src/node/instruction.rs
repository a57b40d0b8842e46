//! An ordinary instruction: its defs, its operands in order, and its flags.

use dagmir_dag::{self as dag, ErrorKind, Marks, Node, Op};
use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::{Instr, InstrFlags, InstrId, Operand, RegFlags};

use super::create_vregs::Shape;
use crate::emission::Emission;
use crate::small::count;
use crate::{Emitted, Result};

/// The flags that describe a result, and so pass to an instruction only if its node has one.
const RESULT_FLAGS: InstrFlags = InstrFlags::NO_NANS
    .union(InstrFlags::NO_INFS)
    .union(InstrFlags::NO_SIGNED_ZEROS)
    .union(InstrFlags::RECIPROCAL)
    .union(InstrFlags::CONTRACT)
    .union(InstrFlags::APPROXIMATE)
    .union(InstrFlags::REASSOCIATE)
    .union(InstrFlags::NO_UNSIGNED_WRAP)
    .union(InstrFlags::NO_SIGNED_WRAP)
    .union(InstrFlags::EXACT)
    .union(InstrFlags::NO_FP_EXCEPT)
    .union(InstrFlags::DISJOINT)
    .union(InstrFlags::SAME_SIGN);

#[inline(always)]
pub(crate) fn instr_of(node: &Node, opcode: Opcode) -> Instr {
    let mut instr = Instr::at(opcode, node.debug_location);
    let passed = if node.result_count() > 0 { RESULT_FLAGS } else { InstrFlags::empty() };
    instr.flags = node.flags & (passed | InstrFlags::UNPREDICTABLE);
    instr.memory = node.memory;
    instr
}

impl Emission<'_> {
    /// `list` is scratch space for the operands.
    pub(crate) fn instruction(
        &mut self,
        node: &Node,
        opcode: Opcode,
        list: &mut Vec<Operand>,
    ) -> Result {
        let info = self.opcodes.get(opcode);
        let flags = info.flags;
        if flags.contains(OpcodeFlags::GENERIC) {
            return Err(self.fault(ErrorKind::NotSelected));
        }
        if !info.is_in_mode && !self.dag.frame().lenient {
            return Err(self.fault(ErrorKind::WrongMode(self.machine.opcode_name(opcode).into())));
        }
        list.clear();
        let Shape { def_count, stand_ins, uses } = self.add_defs(node, opcode, info, list)?;
        let (operands, fixed_end) = (self.dag.operands(node), stand_ins + uses.len());
        let Some(fixed) = operands.get(stand_ins..fixed_end) else {
            return Err(self.wrong_operand_count(flags, fixed_end));
        };
        let mut explicit_end = def_count + uses.len();
        self.fill_uses(node, fixed, uses, stand_ins, &mut list[def_count..explicit_end])?;
        if flags.contains(OpcodeFlags::BRANCH) {
            self.check_destinations(&list[..explicit_end])?;
        }

        let has_mask = operands.len() > fixed_end
            && self.add_surplus(node, flags, fixed_end, list, &mut explicit_end)?;
        let first_physical_def = if info.is_regular { explicit_end } else { 0 };
        if !info.is_regular {
            self.complete_stack_map(opcode, def_count, list)?;
        }
        let has_physical_results = (def_count..node.result_count())
            .any(|at| node.result(at).is_some_and(|value| self.dag[value].use_count() > 0));
        if has_physical_results
            || node.glued_user.is_some()
            || !info.is_regular
            || flags.contains(OpcodeFlags::CALL)
        {
            self.note_call(flags);
            self.find_needed(node, info, def_count)?;
            self.mark_live_defs(info, list, first_physical_def, has_mask);
        }
        if let Some(glue) = node.glue {
            self.add_convergence_token(&self.dag[glue], list)?;
        }

        let instr = self.append_instruction(node, opcode, def_count, list);
        self.note_overwritten(instr, u64::MAX);
        if node.marks.contains(Marks::ATTACHMENTS) {
            self.attach_to_main(instr);
        }
        if has_physical_results {
            self.read_physical_results(node, info.implicit_defs, def_count)?;
        }
        if flags.contains(OpcodeFlags::POST_ISEL_HOOK) {
            self.adjust(node, instr)?;
        }
        Ok(())
    }

    /// Adds the operands that have no slot. Says whether one is a register mask.
    fn add_surplus(
        &mut self,
        node: &Node,
        flags: OpcodeFlags,
        from: usize,
        list: &mut Vec<Operand>,
        explicit_end: &mut usize,
    ) -> Result<bool> {
        let mut has_mask = false;
        for (operand, position) in self.dag.operands(node)[from..].iter().zip(from..) {
            let explicit = match (*operand, operand.as_reg()) {
                (dag::Operand::Leaf(mask), _) if mask.is_reg_mask() => {
                    has_mask = true;
                    mask
                }
                _ if flags.contains(OpcodeFlags::VARIADIC) => {
                    self.free_operand(node, operand, position)?
                }
                (_, Some(reg)) => {
                    list.push(Operand::reg(reg, RegFlags::IMPLICIT));
                    continue;
                }
                _ => return Err(self.wrong_operand_count(flags, from)),
            };
            list.insert(*explicit_end, explicit);
            *explicit_end += 1;
        }
        Ok(has_mask)
    }

    #[cold]
    fn wrong_operand_count(&self, flags: OpcodeFlags, fixed: usize) -> dag::Error {
        let bound = if flags.contains(OpcodeFlags::VARIADIC) { "at least " } else { "" };
        self.operand_count(format!("{bound}{}", count(fixed, "operand")))
    }

    fn check_destinations(&self, list: &[Operand]) -> Result {
        let mut blocks = list.iter().filter_map(Operand::as_block);
        blocks.try_for_each(|block| {
            if !self.out[self.block].has_successor(block) && self.must_verify() {
                return Err(self.fault(ErrorKind::NotASuccessor { block: self.out[block].number }));
            }
            if self.entry == Some(block) {
                return Err(self.fault(ErrorKind::BranchToEntry));
            }
            Ok(())
        })
    }

    #[inline(always)]
    fn add_convergence_token(&mut self, glued: &Node, list: &mut Vec<Operand>) -> Result {
        if glued.op == Op::Instr(Opcode::CONVERGENCECTRL_GLUE)
            && let Some(&dag::Operand::Value(token)) = self.dag.operands(glued).first()
        {
            let token = self.home(token)?.reg;
            list.push(Operand::reg(token, RegFlags::IMPLICIT));
        }
        Ok(())
    }

    #[inline(always)]
    fn append_instruction(
        &mut self,
        node: &Node,
        opcode: Opcode,
        def_count: usize,
        list: &[Operand],
    ) -> InstrId {
        let id = self.out.append(self.block, instr_of(node, opcode), list);
        for def in list[..def_count].iter().filter_map(Operand::as_reg) {
            self.note_def(def.reg, id);
        }
        id
    }

    pub(crate) fn adjust(&mut self, node: &Node, instr: InstrId) -> Result {
        let known = self.out.vregs.len();
        let emitted = Emitted { function: &mut self.out, instr, dag: self.dag, node };
        self.hooks.adjust(emitted).map_err(|kind| self.fault(kind))?;
        self.forget_defs(known);
        Ok(())
    }

    /// A probe's node leaves out its kind, which is always that of a block.
    pub(crate) fn pseudo_probe(&mut self, node: &Node) -> Result {
        let mut numbers = [0; 3];
        for (position, operand) in self.exactly::<3>(node)?.iter().enumerate() {
            let number = operand.as_integer();
            numbers[position] = number.ok_or_else(|| self.operand_kind(position, "an integer"))?;
        }
        let [guid, index, attributes] = numbers;
        let instr = Instr::at(Opcode::PSEUDO_PROBE, node.debug_location);
        self.out.append(self.block, instr, &[guid, index, 0, attributes].map(Operand::Imm));
        Ok(())
    }
}
