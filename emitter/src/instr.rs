//! An ordinary instruction: its defs, its operands in order, and its flags.

use dagmir_dag::{self as dag, ErrorKind, Marks, Node, Op, ValueId};
use dagmir_mir::machine::{Descriptor, Opcode, OpcodeFlags, RegClass, Slot};
use dagmir_mir::{Instr, InstrFlags, InstrId, Operand, Reg, RegFlags, RegOperand, VReg};

use crate::emission::{Emission, count};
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

impl Emission<'_> {
    #[inline(always)]
    pub(crate) fn instruction(&mut self, node: &Node, opcode: Opcode) -> Result {
        let descriptor = self.machine.descriptor(opcode);
        let flags = descriptor.flags();
        let (slots, def_count) = self.shape(node, opcode, descriptor);
        self.buffers.operands.clear();

        // The first operands stand for the optional defs, which have no result.
        let stand_ins = def_count.saturating_sub(node.result_count());
        self.add_defs(node, slots, def_count)?;
        let operands = self.dag.operands(node);
        let fixed_end = stand_ins + slots.len().saturating_sub(def_count);
        let Some(fixed) = operands.get(stand_ins..fixed_end) else {
            return Err(self.wrong_operand_count(flags, fixed_end));
        };
        let use_slots = slots.get(def_count..).unwrap_or_default();
        for ((operand, &slot), position) in fixed.iter().zip(use_slots).zip(stand_ins..) {
            let operand = self.slot_operand(node, operand, position, slot)?;
            self.buffers.operands.push(operand);
        }
        if flags.contains(OpcodeFlags::BRANCH) {
            self.check_destinations()?;
        }

        let has_surplus = operands.len() > fixed_end;
        let has_mask = has_surplus && self.add_surplus_explicit(node, flags, fixed_end)?;
        let implicit = |flags| move |&reg| Operand::reg(reg, flags);
        let list = &mut self.buffers.operands;
        list.extend(descriptor.implicit_defs().iter().map(implicit(RegFlags::IMPLICIT_DEF)));
        list.extend(descriptor.implicit_uses().iter().map(implicit(RegFlags::IMPLICIT)));
        if has_surplus && !flags.contains(OpcodeFlags::VARIADIC) {
            let leaves = operands[fixed_end..].iter().filter_map(dag::Operand::as_reg);
            list.extend(leaves.map(|reg| Operand::reg(reg, RegFlags::IMPLICIT)));
        }
        if opcode.is_standard() {
            self.complete_stack_map(opcode, def_count)?;
        }
        let has_physical_results = node.result_count() > def_count;
        if has_physical_results
            || node.glued_user.is_some()
            || !descriptor.implicit_defs().is_empty()
            || flags.intersects(OpcodeFlags::OPTIONAL_DEF | OpcodeFlags::CALL)
        {
            self.mark_dead_defs(node, descriptor, def_count, has_mask)?;
        }
        self.add_convergence_token(node)?;

        let instr = self.append_instruction(node, opcode, def_count);
        self.note_call(flags);
        self.note_overwritten(instr);
        if node.marks.contains(Marks::ATTACHMENTS) {
            self.attach_to_main(instr);
        }
        if has_physical_results {
            self.read_physical_results(node, descriptor, def_count)?;
        }
        if flags.contains(OpcodeFlags::POST_ISEL_HOOK) {
            self.adjust(node, instr)?;
        }
        Ok(())
    }

    /// The slots that this node fills, and how many defs it has. There may be more defs than slots.
    #[inline(always)]
    fn shape(
        &self,
        node: &Node,
        opcode: Opcode,
        descriptor: Descriptor<'static>,
    ) -> (&'static [Slot], usize) {
        let (slots, results) = (descriptor.operands(), node.result_count());
        let variadic_defs = OpcodeFlags::VARIADIC | OpcodeFlags::VARIADIC_DEFS;
        match opcode {
            Opcode::PATCHPOINT if results == 0 => (&slots[1..], 0),
            Opcode::STATEPOINT => (slots, results),
            _ if descriptor.flags().contains(variadic_defs)
                && !self.hooks.has_physical_values() =>
            {
                (&slots[..descriptor.def_count()], results.max(descriptor.def_count()))
            }
            _ => (slots, descriptor.def_count()),
        }
    }

    #[inline(always)]
    fn add_defs(&mut self, node: &Node, slots: &[Slot], def_count: usize) -> Result {
        for position in 0..def_count {
            let slot = slots.get(position).copied().unwrap_or_default();
            let reg = match node.result(position) {
                Some(value) if !slot.is_optional_def() => self.def_for(node, value, slot)?.into(),
                _ => self.optional_def(node, slots, def_count, position)?,
            };
            let mut def = RegOperand::new(reg, RegFlags::DEF);
            def.flags.set(RegFlags::EARLY_CLOBBER, slot.is_early_clobber());
            self.buffers.operands.push(Operand::Reg(def));
        }
        Ok(())
    }

    #[inline(always)]
    fn def_for(&mut self, node: &Node, value: ValueId, slot: Slot) -> Result<VReg> {
        let ty = self.dag[value].ty;
        let of_slot = self.allocatable_slot_class(slot);
        let of_type = self.legal_class(ty, self.divergence_for(node.divergence(), of_slot));
        let class = match (of_slot, of_type) {
            (Some(of_slot), Some(of_type)) => {
                self.machine.meet(of_slot, of_type).unwrap_or(of_slot)
            }
            _ => of_slot.or(of_type).ok_or_else(|| self.no_class(format!("`{ty}`")))?,
        };
        let reused = self.reusable_destination(node, value, class);
        let reg = reused.unwrap_or_else(|| self.fresh(class));
        self.settle(value, reg);
        if let Op::Instr(opcode) = node.op
            && (Opcode::CONVERGENCECTRL_ENTRY..=Opcode::CONVERGENCECTRL_GLUE).contains(&opcode)
        {
            self.buffers.homes[value.index()].dies_at_use = false;
        }
        Ok(reg)
    }

    /// A register of exactly this class that the value is going to be copied to anyway.
    #[inline(always)]
    fn reusable_destination(&self, node: &Node, value: ValueId, class: RegClass) -> Option<VReg> {
        // A node that is emitted twice would define it twice.
        if node.marks.contains(Marks::CLONED) {
            return None;
        }
        self.virtual_destinations(value).find(|&reg| self.out.vregs.class(reg) == Some(class))
    }

    #[cold]
    fn optional_def(
        &self,
        node: &Node,
        slots: &[Slot],
        def_count: usize,
        position: usize,
    ) -> Result<Reg> {
        let is_optional = slots.get(position).is_some_and(|slot| slot.is_optional_def());
        let Some(stand_in) = position.checked_sub(node.result_count()).filter(|_| is_optional)
        else {
            let required = slots.iter().take(def_count).filter(|slot| !slot.is_optional_def());
            return Err(self.result_count(count(required.count(), "result")));
        };
        let reg = self.dag.operands(node).get(stand_in).and_then(dag::Operand::as_reg);
        reg.filter(|reg| reg.virt().is_none()).ok_or_else(|| {
            self.operand_kind(stand_in, "a physical register or `$noreg`, for the optional def")
        })
    }

    /// Adds the explicit ones among the operands that have no slot. Says whether one is a mask.
    fn add_surplus_explicit(
        &mut self,
        node: &Node,
        flags: OpcodeFlags,
        from: usize,
    ) -> Result<bool> {
        let mut has_mask = false;
        for (position, operand) in self.dag.operands(node).iter().enumerate().skip(from) {
            let is_mask = matches!(operand, dag::Operand::Leaf(leaf) if leaf.is_reg_mask());
            has_mask |= is_mask;
            if is_mask || flags.contains(OpcodeFlags::VARIADIC) {
                let operand = self.free_operand(node, operand, position)?;
                self.buffers.operands.push(operand);
            } else if operand.as_reg().is_none() {
                return Err(self.wrong_operand_count(flags, from));
            }
        }
        Ok(has_mask)
    }

    #[cold]
    fn wrong_operand_count(&self, flags: OpcodeFlags, fixed: usize) -> dag::Error {
        let bound = if flags.contains(OpcodeFlags::VARIADIC) { "at least " } else { "" };
        self.operand_count(format!("{bound}{}", count(fixed, "operand")))
    }

    fn check_destinations(&self) -> Result {
        let mut blocks = self.buffers.operands.iter().filter_map(Operand::as_block);
        let stray = blocks.find(|&block| !self.out[self.block].has_successor(block));
        stray.map_or(Ok(()), |block| {
            Err(self.fault(ErrorKind::NotASuccessor { block: self.out[block].number }))
        })
    }

    #[inline(always)]
    fn add_convergence_token(&mut self, node: &Node) -> Result {
        let Some(glued) = node.glue.map(|glue| &self.dag[glue]) else { return Ok(()) };
        if glued.op == Op::Instr(Opcode::CONVERGENCECTRL_GLUE)
            && let Some(&dag::Operand::Value(token)) = self.dag.operands(glued).first()
        {
            let token = self.home(token)?.reg;
            self.buffers.operands.push(Operand::reg(token, RegFlags::IMPLICIT));
        }
        Ok(())
    }

    #[inline(always)]
    fn append_instruction(&mut self, node: &Node, opcode: Opcode, def_count: usize) -> InstrId {
        let mut instr = Instr::at(opcode, node.debug_location);
        let passed = if node.result_count() > 0 { RESULT_FLAGS } else { InstrFlags::empty() };
        instr.flags = node.flags & (passed | InstrFlags::UNPREDICTABLE);
        instr.memory = node.memory;
        let id = self.out.append(self.block, instr, &self.buffers.operands);
        for position in 0..def_count {
            if let Operand::Reg(def) = self.buffers.operands[position] {
                self.note_def(def.reg, id);
            }
        }
        id
    }

    fn adjust(&mut self, node: &Node, instr: InstrId) -> Result {
        let emitted = Emitted { function: &mut self.out, instr, dag: self.dag, node };
        self.hooks.adjust(emitted).map_err(|why| self.fault(ErrorKind::Invalid(why)))?;
        self.buffers.defs.resize(self.out.vregs.len(), Default::default());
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
