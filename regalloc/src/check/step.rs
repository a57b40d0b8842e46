//! Runs one block of both functions.

use dagmir_mir::machine::{Opcode, OpcodeFlags, PhysReg};
use dagmir_mir::{
    BlockId, InstrId, MemFlags, Operand, Pointer, RegFlags, RegOperand, StackKind, StackSlot,
};
use smallvec::SmallVec;

use super::Checker;
use super::facts::{Facts, Name, Place};
use super::names::adapt;
use crate::{Error, ErrorKind};

type Places = SmallVec<[Place; 8]>;

/// Where the allocated function has an operand.
#[derive(Clone, Copy)]
enum Holder {
    Register(PhysReg),
    Slot(StackSlot),
}

impl Checker<'_> {
    /// Returns the facts just after the last instruction that may leave the block sideways.
    pub(super) fn block(
        &mut self,
        block: BlockId,
        facts: &mut Facts,
    ) -> Result<Option<Facts>, Error> {
        let (original, allocated) = (self.original, self.allocated);
        let mut expected =
            self.is_original(block).then(|| original.instrs(block)).into_iter().flatten();
        let has_side_exit =
            allocated[block].successors.iter().any(|edge| !allocated[edge.block].flags.is_empty());
        let mut at_side_exit = None;
        for id in allocated.instrs(block).filter(|&id| !allocated[id].is_debug()) {
            if !self.names.is_real(id) {
                self.inserted(id, block, facts)?;
                continue;
            }
            if self.rename_up_to_real(&mut expected, facts) != Some(id) {
                return Err(
                    self.wrong(id, "this instruction has moved, or one before it is lost".into())
                );
            }
            self.real(id, facts)?;
            let leaves = allocated[id].opcode == Opcode::INLINEASM_BR
                || allocated.descriptor(id).flags().contains(OpcodeFlags::CALL);
            if has_side_exit && leaves {
                at_side_exit = Some(facts.clone());
            }
        }
        match self.rename_up_to_real(&mut expected, facts) {
            Some(lost) => Err(Error::new(
                original,
                Some(lost),
                ErrorKind::Wrong("this instruction is lost".into()),
            )),
            None => Ok(at_side_exit),
        }
    }

    fn wrong(&self, id: InstrId, why: String) -> Error {
        Error::new(self.allocated, Some(id), ErrorKind::Wrong(why))
    }

    /// Carries out the original's copies to and from physical registers.
    fn rename_up_to_real(
        &mut self,
        instrs: &mut impl Iterator<Item = InstrId>,
        facts: &mut Facts,
    ) -> Option<InstrId> {
        let original = self.original;
        for id in instrs {
            let varies = |operand: &RegOperand| {
                operand.reg.phys().is_some_and(|reg| !original.machine().is_constant(reg))
            };
            match (original[id].opcode, original.operands(id)) {
                _ if self.names.is_real(id) => return Some(id),
                (Opcode::COPY, [Operand::Reg(def), Operand::Reg(source), ..])
                    if varies(def) || varies(source) =>
                {
                    facts.rename(&self.names.assignment(original, def, source));
                }
                (Opcode::IMPLICIT_DEF, [Operand::Reg(def), ..]) if varies(def) => {
                    let names = self.names.of(original, def).into_iter().flatten();
                    facts.rename(&names.map(|name| (name, None)).collect::<Vec<_>>());
                }
                _ => {}
            }
        }
        None
    }

    fn places(&mut self, holder: Holder, count: usize) -> Places {
        match holder {
            Holder::Register(reg) => self.names.cells(reg).into_iter().map(Place::Cell).collect(),
            Holder::Slot(slot) => (0..count as u16).map(|cell| Place::Slot(slot, cell)).collect(),
        }
    }

    /// The spill slot that an instruction accesses in this direction.
    fn spill_slot(&self, id: InstrId, direction: MemFlags) -> Option<StackSlot> {
        let function = self.allocated;
        let is_new = |slot: StackSlot| {
            slot.index() >= self.original.stack_objects().len()
                && function[slot].kind == StackKind::SpillSlot
        };
        let is_accessed = |slot| {
            let mut accesses = function.memory(function[id].memory).iter();
            accesses.any(|access| {
                access.pointer == Pointer::Stack(slot) && access.flags.contains(direction)
            })
        };
        function.operands(id).iter().find_map(|operand| match *operand {
            Operand::Stack(slot) if is_new(slot) && is_accessed(slot) => Some(slot),
            _ => None,
        })
    }

    /// An instruction that only the allocated function has.
    fn inserted(&mut self, id: InstrId, block: BlockId, facts: &mut Facts) -> Result<(), Error> {
        let (function, opcode) = (self.allocated, self.allocated[id].opcode);
        let registers = || {
            function
                .operands(id)
                .iter()
                .filter_map(Operand::as_reg)
                .filter_map(|o| Some((o.reg.phys()?, o)))
        };
        let Some((first, _)) = registers().next() else {
            let is_jump = !self.is_original(block)
                && function.descriptor(id).flags().contains(OpcodeFlags::BRANCH);
            return if is_jump {
                Ok(())
            } else {
                Err(self.wrong(id, "this instruction is new".into()))
            };
        };
        let own = self.places(Holder::Register(first), 0);
        if let (Opcode::COPY | Opcode::KILL, Some((source, _))) = (opcode, registers().nth(1)) {
            let source = self.places(Holder::Register(source), 0);
            facts.transfer(&own, &adapt(&source, own.len()));
        } else if opcode == Opcode::IMPLICIT_DEF {
            facts.write(&own, []);
        } else if let Some(slot) = self.spill_slot(id, MemFlags::STORE) {
            facts.transfer(&self.places(Holder::Slot(slot), own.len()), &own);
        } else if let Some(slot) = self.spill_slot(id, MemFlags::LOAD) {
            facts.transfer(&own, &self.places(Holder::Slot(slot), own.len()));
        } else if let Some(template) = self.hooks.rematerialize(function, id) {
            facts.make(&own, self.names.constant(template));
        } else {
            return Err(self.wrong(id, "this instruction is new".into()));
        }
        let is_other = |&(reg, operand): &(PhysReg, &RegOperand)| {
            operand.is_def() && !function.machine().overlaps(reg, first)
        };
        registers()
            .filter(is_other)
            .for_each(|(reg, _)| facts.write(&self.places(Holder::Register(reg), 0), []));
        Ok(())
    }

    /// The inputs or outputs of an allocated instruction, in order.
    fn holders(&self, id: InstrId, defs: bool) -> SmallVec<[(Holder, Option<RegOperand>); 8]> {
        let slot = self.spill_slot(id, if defs { MemFlags::STORE } else { MemFlags::LOAD });
        let holder = |operand: &Operand| match *operand {
            Operand::Reg(reg) if reg.is_def() == defs => {
                Some((Holder::Register(reg.reg.phys()?), Some(reg)))
            }
            Operand::Stack(own) if Some(own) == slot => Some((Holder::Slot(own), None)),
            _ => None,
        };
        self.allocated.operands(id).iter().filter_map(holder).collect()
    }

    fn real(&mut self, id: InstrId, facts: &mut Facts) -> Result<(), Error> {
        let (original, allocated, machine) =
            (self.original, self.allocated, self.original.machine());
        let wanted = |defs| {
            original
                .operands(id)
                .iter()
                .filter_map(Operand::as_reg)
                .filter(move |o| o.is_def() == defs)
        };
        // A tied `$noreg` gets the register of its def, and so has a place among the inputs.
        let mut inputs: SmallVec<[_; 8]> =
            wanted(false).filter(|o| !o.reg.is_none() || o.tied_def().is_some()).collect();
        let mut missing = self.first_missing(id, &inputs, facts);
        if missing.is_some()
            && inputs.len() >= 2
            && original.descriptor(id).flags().contains(OpcodeFlags::COMMUTABLE)
        {
            inputs.swap(0, 1);
            missing = self.first_missing(id, &inputs, facts).and(missing);
        }
        if let Some(input) = missing {
            let name = original.reg_text(input.reg);
            return Err(self.wrong(id, format!("the value of {name} is not where this reads it")));
        }
        for mask in allocated.operands(id).iter().filter(|operand| operand.is_reg_mask()) {
            let is_kept = |cell| {
                machine.is_constant(cell)
                    || allocated
                        .subtarget()
                        .reserved_registers()
                        .any(|reg| machine.overlaps(reg, cell))
            };
            facts.forget(|place| matches!(place, Place::Cell(cell) if allocated.mask_clobbers(mask, cell) && !is_kept(cell)));
        }
        wanted(true)
            .filter_map(|def| def.reg.phys())
            .filter(|&reg| !machine.is_constant(reg))
            .for_each(|reg| facts.outdate(&self.names.cells(reg)));
        let mut defs = wanted(true).filter(|def| !def.reg.is_none());
        for (holder, _) in self.holders(id, true) {
            let names = defs.next().map(|def| self.names.of(original, def)).unwrap_or_default();
            facts.write(&self.places(holder, names.len()), names.into_iter().flatten());
        }
        Ok(())
    }

    fn first_missing(
        &mut self,
        id: InstrId,
        inputs: &[&RegOperand],
        facts: &Facts,
    ) -> Option<RegOperand> {
        let machine = self.original.machine();
        let is_early = |(_, def): &(Holder, Option<RegOperand>)| {
            def.is_some_and(|def| def.flags.contains(RegFlags::EARLY_CLOBBER))
        };
        let early: SmallVec<[_; 2]> = self
            .holders(id, true)
            .into_iter()
            .filter(is_early)
            .filter_map(|(_, def)| def?.reg.phys())
            .collect();
        let mut holders = self.holders(id, false).into_iter();
        for &&input in inputs {
            let Some((holder, operand)) = holders.next() else { return Some(input) };
            let names = self.names.of(self.original, &input);
            let mut places = self.places(holder, names.len());
            if matches!(holder, Holder::Register(reg) if machine.is_constant(reg)) {
                places = adapt(&places, names.len());
            }
            // A physical register need only be defined in the parts that have no parts.
            let matters = |name| !matches!(name, Name::Physical(cell) if machine.sub_registers(cell).next().is_some());
            let is_there = |(name, place): (&Option<Name>, &Place)| {
                name.is_none_or(|name| !matters(name) || facts.holds(*place, name))
            };
            let read = operand
                .filter(|operand| operand.tied_def().is_none() && operand.reads())
                .and_then(|operand| operand.reg.phys());
            let is_overwritten = read.is_some_and(|read| {
                input.reg.virt().is_some() && early.iter().any(|&def| machine.overlaps(def, read))
            });
            if places.len() < names.len()
                || is_overwritten
                || !names.iter().zip(&places).all(is_there)
            {
                return Some(input);
            }
        }
        None
    }
}
