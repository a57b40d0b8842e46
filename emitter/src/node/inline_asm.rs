//! Inline assembly.
//!
//! Its node has the text, perhaps a source location, a word of options, and then the groups of
//! operands. Its instruction has the source location after the groups.

use dagmir_dag::{self as dag, Node};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{
    AddressKind, AsmGroup, AsmRole, Instr, Operand, Properties, Reg, RegFlags, RegOperand,
};

use crate::Result;
use crate::emission::Emission;
use crate::small::count;

/// A group that has been added, and the position of its first operand in the instruction.
type Added = (AsmGroup, usize);

impl Emission<'_> {
    pub(crate) fn inline_asm(&mut self, node: &Node, opcode: Opcode) -> Result {
        use dag::Operand::Leaf;
        let operands = self.dag.operands(node);
        let Some(&Leaf(text @ Operand::Address { kind: AddressKind::External, .. })) =
            operands.first()
        else {
            return Err(self.operand_kind(0, "the assembly text, such as `&\"nop\"`"));
        };
        let source = match operands.get(1) {
            Some(&Leaf(source @ Operand::Metadata(_))) => Some(source),
            _ => None,
        };
        let mut position = 1 + usize::from(source.is_some());
        let options = self.word(operands, position, "a word of options")?;
        self.buffers.operands.clear();
        self.buffers.operands.extend([text, Operand::Imm(options.into())]);

        let mut groups = Vec::new();
        position += 1;
        while position < operands.len() {
            let word = self.word(operands, position, "the word that starts a group")?;
            self.buffers.operands.push(Operand::Imm(word.into()));
            let added = (AsmGroup::from(word), self.buffers.operands.len());
            self.add_group(node, added, position, &groups)?;
            groups.push(added);
            position += 1 + added.0.len();
        }
        self.allow_reading_early_clobbers();
        self.buffers.operands.extend(source);
        if self.dag.frame().strict_fp {
            let rounding = self.subtarget.rounding_registers().iter();
            let defs = rounding.map(|&reg| Operand::reg(reg, RegFlags::IMPLICIT_DEF));
            self.buffers.operands.extend(defs);
        }

        let instr = Instr::at(opcode, node.debug_location);
        let instr = self.out.append(self.block, instr, &self.buffers.operands);
        self.note_foreign(instr);
        self.note_overwritten(instr, u64::MAX);
        if AsmGroup::aligns_stack(&self.buffers.operands) {
            self.out.properties |= Properties::HAS_CALLS;
        }
        Ok(())
    }

    fn word(&self, operands: &[dag::Operand], position: usize, expected: &str) -> Result<u32> {
        let word = operands.get(position).and_then(dag::Operand::as_integer);
        word.map(|word| word as u32).ok_or_else(|| self.operand_kind(position, expected))
    }

    fn add_group(&mut self, node: &Node, added: Added, word: usize, earlier: &[Added]) -> Result {
        let (group, start) = added;
        let role = group.role().ok_or_else(|| self.operand_kind(word, "a group's word"))?;
        let positions = word + 1..word + 1 + group.len();
        let Some(members) = self.dag.operands(node).get(positions.clone()) else {
            return Err(self.operand_count(format!("at least {}", count(positions.end, "operand"))));
        };
        for (member, position) in members.iter().zip(positions) {
            let operand = match role {
                AsmRole::Def | AsmRole::EarlyDef | AsmRole::Clobber => {
                    let reg = member.as_reg();
                    let reg = reg.ok_or_else(|| self.operand_kind(position, "a register"))?;
                    let mut flags = RegFlags::DEF;
                    flags.set(RegFlags::IMPLICIT, reg.phys().is_some());
                    flags.set(RegFlags::EARLY_CLOBBER, role != AsmRole::Def);
                    Operand::reg(reg, flags)
                }
                AsmRole::Use => Operand::Reg(self.register_operand(node, member, position)?),
                _ => self.free_operand(node, member, position)?,
            };
            self.buffers.operands.push(operand);
        }

        let Some(tied) = group.tied_group().filter(|_| role == AsmRole::Use) else { return Ok(()) };
        let is_match = |(output, _): &&Added| {
            matches!(output.role(), Some(AsmRole::Def | AsmRole::EarlyDef))
                && output.len() == group.len()
        };
        let Some(&(_, first_def)) = earlier.get(tied as usize).filter(is_match) else {
            return Err(self.operand_kind(word, "tied to an earlier output of the same length"));
        };
        if first_def + group.len() > RegOperand::LAST_TIED {
            let expected = format!("tied to one of the first {} operands", RegOperand::LAST_TIED);
            return Err(self.operand_kind(word, &expected));
        }
        let inputs = self.buffers.operands[start..].iter_mut().filter_map(Operand::as_reg_mut);
        inputs.zip(first_def..).for_each(|(input, def)| input.set_tied_def(Some(def)));
        Ok(())
    }

    /// GCC lets an input share an early-clobber register, which MIR does not.
    fn allow_reading_early_clobbers(&mut self) {
        let (machine, operands) = (self.machine, &mut self.buffers.operands);
        let regs = || operands.iter().filter_map(Operand::as_reg);
        let overlap = |a: Reg, b: Reg| {
            a == b || a.phys().zip(b.phys()).is_some_and(|(a, b)| machine.overlaps(a, b))
        };
        let early = regs().filter(|def| def.flags.contains(RegFlags::EARLY_CLOBBER));
        let is_read = |&early: &Reg| regs().any(|read| !read.is_def() && overlap(read.reg, early));
        for early in early.map(|def| def.reg).filter(is_read).collect::<Vec<_>>() {
            let covers = |def: &&mut RegOperand| {
                let both = def.reg.phys().zip(early.phys());
                let is_outer =
                    both.is_some_and(|(def, early)| machine.is_sub_register_eq(def, early));
                def.is_def() && (def.reg == early || is_outer)
            };
            if let Some(def) = operands.iter_mut().filter_map(Operand::as_reg_mut).find(covers) {
                def.flags -= RegFlags::EARLY_CLOBBER;
            }
        }
    }
}
