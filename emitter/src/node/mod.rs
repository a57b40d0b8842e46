//! The rules that turn one node into instructions. LLVM has them in `InstrEmitter`.

mod add_operands;
mod attachments;
mod constant_pool;
mod constrain_classes;
mod copies;
mod create_vregs;
mod implicit_defs;
mod inline_asm;
mod instruction;
mod physical_values;
mod reg_sequence;
mod statepoint;
mod sub_registers;

use dagmir_dag::{self as dag, ErrorKind, Marks, Node, Op};
use dagmir_mir::InstrFlags;
use dagmir_mir::machine::Opcode;

pub(crate) use constant_pool::ConstantPool;
pub(crate) use implicit_defs::{GluedReads, glue_run};
pub(crate) use instruction::instr_of;
pub(crate) use physical_values::PhysicalValues;

use crate::Result;
use crate::emission::Emission;

impl Emission<'_> {
    /// Emits a node, and sees to what goes with the instructions that it becomes.
    #[inline(never)]
    pub(crate) fn emit_node(&mut self, node: &Node) -> Result {
        let last_before = self.out[self.block].last();
        self.emit_bare_node(node)?;
        let first = self.instr_after(last_before);
        if let Some(first) = first.filter(|_| has_attachments(node)) {
            self.attach_to_first(node, first);
        }
        self.explain_origin(first);
        Ok(())
    }

    #[inline(never)]
    pub(crate) fn emit_bare_node(&mut self, node: &Node) -> Result {
        match node.op {
            Op::Instr(opcode) => self.emit_opcode(node, opcode),
            Op::CopyToReg => self.copy_to_reg(node),
            Op::CopyFromReg => self.copy_from_reg(node),
            Op::TokenFactor | Op::MergeValues => self.check_joined(node),
            Op::Abi(_) => Err(self.fault(ErrorKind::NotSelected)),
        }
    }

    fn emit_opcode(&mut self, node: &Node, opcode: Opcode) -> Result {
        let mut list = std::mem::take(&mut self.buffers.operands);
        let done = match opcode {
            Opcode::EXTRACT_SUBREG => self.extract_subreg(node),
            Opcode::INSERT_SUBREG | Opcode::SUBREG_TO_REG => self.insert_subreg(node, opcode),
            Opcode::COPY_TO_REGCLASS => self.copy_to_class(node),
            Opcode::REG_SEQUENCE => self.reg_sequence(node, &mut list),
            Opcode::INLINEASM | Opcode::INLINEASM_BR => self.inline_asm(node, opcode),
            Opcode::PSEUDO_PROBE => self.pseudo_probe(node),
            // Each use makes its own.
            Opcode::IMPLICIT_DEF => self.only_result(node).and(self.exactly::<0>(node)).map(drop),
            Opcode::PHI
            | Opcode::BUNDLE
            | Opcode::DBG_VALUE
            | Opcode::DBG_VALUE_LIST
            | Opcode::DBG_INSTR_REF
            | Opcode::DBG_PHI
            | Opcode::DBG_LABEL => Err(self.fault(ErrorKind::NotSelected)),
            _ => self.instruction(node, opcode, &mut list),
        };
        self.buffers.operands = list;
        done
    }

    #[inline(never)]
    pub(crate) fn check_joined(&self, node: &Node) -> Result {
        if node.op == Op::TokenFactor && node.result_count() > 0 {
            return Err(self.result_count("no result but `ch`".into()));
        }
        for (position, operand) in self.dag.operands(node).iter().enumerate() {
            match *operand {
                dag::Operand::Chain(earlier) => self.check_emitted(earlier)?,
                _ if node.op == Op::TokenFactor => {
                    return Err(self.operand_kind(position, "a chain"));
                }
                dag::Operand::Value(value) => self.check_emitted(self.dag[value].node)?,
                _ => {}
            }
        }
        Ok(())
    }
}

#[inline(always)]
pub(crate) fn has_attachments(node: &Node) -> bool {
    node.marks.contains(Marks::ATTACHMENTS) | node.flags.contains(InstrFlags::NO_MERGE)
}
