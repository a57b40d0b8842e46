//! Carries out the scan's choices.
//!
//! Each block is rewritten backwards with the registers that are still to be read, which gives the
//! `killed` and `dead` flags and the live-ins, and shows the copies and constants that nothing needs.

mod shuffle;

use dagmir_mir::machine::{Opcode, PhysReg, SubRegIndex};
use dagmir_mir::{
    Function, Instr, InstrId, MemFlags, Metadata, Operand, Position, Reg, RegFlags, StackSlot,
};
use smallvec::SmallVec;

use super::code::*;
use super::edges::useful_moves;
use super::pregs::{KindId, NO_PREG, PReg, PRegSet, RegFile, bit};
use crate::Direction;
use crate::lower::{SplitEdges, last_of_preamble};
use crate::registers::Registers;
use crate::rewrite::{SlotPool, debug, operands, spill_code};

pub(super) struct Rewriter<'a> {
    pub(super) function: &'a mut Function,
    pub(super) registers: &'a Registers<'a>,
    pub(super) file: &'a RegFile,
    pub(super) code: &'a Code,
    pub(super) needless: &'a mut Vec<InstrId>,
    pub(super) pool: SlotPool,
    /// The registers that cost nothing more to use.
    pub(super) paid: PRegSet,
    /// Slots for the moves of edges, each with its kind and its purpose.
    pub(super) scratch: Vec<(KindId, bool, StackSlot)>,
}

impl Rewriter<'_> {
    pub(super) fn run(&mut self) {
        let code = self.code;
        self.split_edges();
        for block in &code.blocks {
            let at_invoke = self.block(block);
            for edge in
                code.edges[block.edges.range()].iter().filter(|edge| edge.site == Site::Source)
            {
                if !edge.moves.range().is_empty() && useful_moves(code, edge).next().is_some() {
                    match block.invoke.filter(|_| code.block(edge.to).is_pad) {
                        Some(step) => {
                            let at = Position::Before(code.steps[step as usize].instr);
                            self.shuffle(&Edge { pinned: edge.pinned | at_invoke, ..*edge }, at);
                        }
                        None => self.shuffle(edge, self.function.before_terminators(block.id)),
                    }
                }
            }
        }
        // Until now, constants were copied from some of these.
        self.needless.iter().for_each(|&id| self.function.remove(id));
    }

    fn split_edges(&mut self) {
        let (code, hooks, mut splits) = (self.code, self.registers.hooks, SplitEdges::default());
        for edges in code.edges.chunk_by(|a, b| a.from == b.from) {
            let (from, mut table, first) = (code.block(edges[0].from).id, None, splits.len());
            for edge in edges.iter().filter(|edge| edge.site != Site::Source) {
                let to = code.block(edge.to).id;
                let block = match edge.site {
                    Site::IndirectSplit(own) => {
                        table = Some(own);
                        splits.add(self.function, hooks, from, to, true)
                    }
                    _ => splits.split(self.function, hooks, from, to),
                };
                let block = block.expect("the edge was found fit for a block");
                self.add_live_ins(block, edge.exit, edge.needed);
                self.shuffle(edge, self.function.before_terminators(block));
            }
            if let Some(table) = table {
                splits.redirect_indirect(self.function, first, table);
            }
        }
        splits.lay_out(self.function);
    }

    fn add_live_ins(&mut self, block: dagmir_mir::BlockId, residents: Slice, needed: PRegSet) {
        if needed == 0 {
            return;
        }
        let live_ins = &mut self.function[block].live_ins;
        live_ins.reserve_exact(needed.count_ones() as usize);
        for resident in
            self.code.residents[residents.range()].iter().filter(|it| needed & bit(it.preg) != 0)
        {
            live_ins.push(self.file[self.code[resident.value].kind].register(resident.preg).into());
        }
        live_ins.sort_unstable_by_key(|live_in| live_in.reg);
    }

    /// Returns the registers that are needed just before the call that may unwind.
    fn block(&mut self, block: &Block) -> PRegSet {
        let (code, mut needed, mut by_pads, mut at_invoke) = (self.code, 0, 0, 0);
        for edge in &code.edges[block.edges.range()] {
            let unwinds = block.invoke.is_some() && code.block(edge.to).is_pad;
            *(if unwinds { &mut by_pads } else { &mut needed }) |= edge.needed;
        }
        let mut edits = &code.edits[block.edits.range()];
        for index in block.steps.range().rev() {
            let step = &code.steps[index];
            if step.form == Form::Debug {
                self.debug(step, needed);
                continue;
            }
            let count = edits.iter().rev().take_while(|edit| edit.step == index as u32).count();
            let own;
            (edits, own) = edits.split_at(edits.len() - count);
            let is_invoke = block.invoke == Some(index as u32);
            needed = self.step(step, needed, if is_invoke { by_pads } else { 0 });
            at_invoke = if is_invoke { needed } else { at_invoke };
            let (mut next, location) = (step.instr, self.function[step.instr].debug_location);
            for edit in own.iter().rev() {
                let is_wanted = match edit.to {
                    NO_PREG => !code[edit.value].is_stored_at_def,
                    preg => needed & bit(preg) != 0,
                };
                if is_wanted {
                    needed &= !bit(edit.to);
                    next = self.edit(edit, needed, location, Position::Before(next));
                    needed |= bit(edit.from) & !bit(NO_PREG);
                }
            }
            if matches!(
                step.form,
                Form::CopyTo(_) | Form::CopyFrom(_) | Form::Insert(_) | Form::Plain
            ) {
                operands::simplify_copy(self.function, step.instr);
            }
        }
        if !block.phis.range().is_empty() {
            needed = self.phis(block, needed);
        }
        self.add_live_ins(block.id, block.entry, needed);
        at_invoke
    }

    /// Takes the registers that are needed after the step or by its landing pads, and gives those before.
    #[inline(always)]
    fn step(&mut self, step: &Step, mut after: PRegSet, by_pads: PRegSet) -> PRegSet {
        let (code, id) = (self.code, step.instr);
        let (ops, mut passing, mut is_special) = (&code.ops[step.ops.range()], after, false);
        for op in ops {
            if op.is_def() {
                passing &= !bit(op.preg);
                if code[op.value].is_stored_at_def {
                    self.transfer(Direction::Store, op.value, op.preg, Position::After(id));
                    after |= bit(op.preg);
                }
            }
            is_special |= op.preg == NO_PREG || op.role == Role::Undefined;
        }
        if step.form == Form::Constant && after & bit(ops[0].preg) == 0 {
            self.needless.push(id);
            return after;
        }
        passing |= by_pads;
        if is_special || matches!(step.form, Form::Insert(_)) {
            return passing | self.reshaped_step(step, after, passing);
        }
        passing | self.substitute(id, ops, after, passing)
    }

    /// Returns the registers that it reads.
    #[inline(always)]
    fn substitute(&mut self, id: InstrId, ops: &[Op], after: PRegSet, passing: PRegSet) -> PRegSet {
        let (machine, flags) = (self.registers.machine, self.function.descriptor(id).flags());
        let (all, mut read) = (self.function.operands_mut(id), 0);
        for op in ops {
            let Operand::Reg(operand) = &mut all[usize::from(op.position)] else { continue };
            // `llc` expects only the first of two reads to be marked `killed`.
            let is_last = bit(op.preg) & if op.is_def() { after } else { passing | read } == 0;
            operands::put(machine, flags, operand, self.file[op.kind].register(op.preg), is_last);
            read |= if matches!(op.role, Role::Read | Role::Tied) { bit(op.preg) } else { 0 };
        }
        read
    }

    /// The same for a step with an operand that is folded or undefined, or that writes a part.
    fn reshaped_step(&mut self, step: &Step, after: PRegSet, passing: PRegSet) -> PRegSet {
        let (id, mut ops) =
            (step.instr, SmallVec::<[Op; 8]>::from_slice(&self.code.ops[step.ops.range()]));
        for op in ops.iter().filter(|op| op.role == Role::Undefined) {
            if let Operand::Reg(operand) =
                &mut self.function.operands_mut(id)[usize::from(op.position)]
            {
                operand.flags = (operand.flags - RegFlags::KILL) | RegFlags::UNDEF;
            }
        }
        if let Some(folded) = ops.iter().position(|op| op.preg == NO_PREG).map(|at| ops.remove(at))
        {
            let slot = self.slot(folded.value);
            let template =
                self.registers.hooks.fold(self.function, id, &[folded.position.into()], slot);
            let template = template.expect("the hooks answer the same for every slot");
            spill_code::fold(self.function, id, &template, slot, MemFlags::LOAD);
            let is_virtual = |(operand, _): &(&Operand, u16)| {
                operand.as_reg().is_some_and(|it| it.reg.virt().is_some())
            };
            let positions = template.operands().iter().zip(0..).filter(is_virtual);
            ops.iter_mut().zip(positions).for_each(|(op, (_, position))| op.position = position);
        }
        let read = self.substitute(id, &ops, after, passing);
        if let Form::Insert(index) = step.form {
            self.insert_part(id, index);
        } else if let (Opcode::COPY, &[def, Operand::Reg(source)]) =
            (self.function[id].opcode, self.function.operands(id))
            && !source.reads()
        {
            self.function[id].opcode = Opcode::IMPLICIT_DEF;
            self.function.set_operands(id, &[def]);
        }
        read
    }

    /// Makes a copy of an `INSERT_SUBREG` or `SUBREG_TO_REG` that has its registers.
    fn insert_part(&mut self, id: InstrId, index: SubRegIndex) {
        let &[Operand::Reg(mut def), base, source, _] = self.function.operands(id) else { return };
        let Some(whole) = def.reg.phys() else { return };
        def.flags.set(RegFlags::UNDEF, !base.as_reg().is_some_and(|base| base.reads()));
        def.sub = Some(index);
        let rest = operands::whole_register(&def, whole);
        operands::put(self.registers.machine, Default::default(), &mut def, whole, false);
        let all: SmallVec<[Operand; 4]> =
            [Operand::Reg(def), source].into_iter().chain(rest).collect();
        self.function[id].opcode = Opcode::COPY;
        self.function.set_operands(id, &all);
    }

    fn edit(
        &mut self,
        edit: &Edit,
        needed: PRegSet,
        location: Option<Metadata>,
        at: Position,
    ) -> InstrId {
        match (edit.from, edit.to) {
            (NO_PREG, to) if self.code[edit.value].is_constant() => {
                self.rematerialize(edit.value, to, location, at)
            }
            (NO_PREG, to) => self.transfer(Direction::Load, edit.value, to, at),
            (from, NO_PREG) => self.transfer(Direction::Store, edit.value, from, at),
            (from, to) => {
                let [from_register, to] =
                    [from, to].map(|preg| self.file[edit.kind].register(preg));
                spill_code::copy(
                    self.function,
                    from_register,
                    to,
                    needed & bit(from) == 0,
                    location,
                    at,
                )
            }
        }
    }

    fn slot(&self, value: ValueId) -> StackSlot {
        self.code[value].slot.expect("a value that leaves its register has a slot")
    }

    fn transfer(
        &mut self,
        direction: Direction,
        value: ValueId,
        preg: PReg,
        at: Position,
    ) -> InstrId {
        self.transfer_with(direction, self.code[value].kind, preg, self.slot(value), at)
    }

    fn transfer_with(
        &mut self,
        direction: Direction,
        kind: KindId,
        preg: PReg,
        slot: StackSlot,
        at: Position,
    ) -> InstrId {
        let (class, reg) = (self.file[kind].class, self.file[kind].register(preg));
        spill_code::insert(self.function, self.registers, direction, (reg, class), slot, at)
    }

    fn rematerialize(
        &mut self,
        value: ValueId,
        preg: PReg,
        location: Option<Metadata>,
        at: Position,
    ) -> InstrId {
        let Value { def, kind, def_kind, .. } = self.code[value];
        let template = def.and_then(|def| self.registers.hooks.rematerialize(self.function, def));
        let (def, template) = def.zip(template).expect("a constant stays one in any register");
        let mut like = self.function[def];
        like.debug_location = location;
        let [whole, part]: [PhysReg; 2] =
            [kind, def_kind].map(|kind| self.file[kind].register(preg));
        spill_code::remat(self.function, template, like, (whole, part), at)
    }

    fn phis(&mut self, block: &Block, mut needed: PRegSet) -> PRegSet {
        let mut start = None;
        for phi in self.code.phis[block.phis.range()].iter().rev() {
            let value = &self.code[phi.value];
            let number = value.def.and_then(|def| self.function[def].number);
            if !value.is_stored_at_def && number.is_none() {
                continue;
            }
            let at = *start.get_or_insert_with(|| {
                last_of_preamble(self.function, block.id)
                    .map_or(Position::Start(block.id), Position::After)
            });
            if value.is_stored_at_def {
                self.transfer(Direction::Store, phi.value, phi.preg, at);
                needed |= bit(phi.preg);
            }
            let Some(number) = number else { continue };
            let operands =
                [Operand::reg(Reg::NONE, RegFlags::DEBUG), Operand::Imm(number.get().into())];
            let id = self.function.insert(at, Instr::new(Opcode::DBG_PHI), &operands);
            let slot = value.slot.filter(|_| phi.preg == NO_PREG && phi.distance != NEVER);
            let reg =
                (needed & bit(phi.preg) != 0).then(|| self.file[value.kind].register(phi.preg));
            debug::locate(self.function, id, 0, reg, slot);
            debug::remove_if_lost(self.function, id);
        }
        needed
    }

    /// A register that nothing reads any more may never have been filled.
    fn debug(&mut self, step: &Step, needed: PRegSet) {
        let machine = self.registers.machine;
        for op in &self.code.ops[step.ops.range()] {
            let (value, position) = (&self.code[op.value], usize::from(op.position));
            let sub = self.function.operands(step.instr)[position].as_reg().and_then(|it| it.sub);
            let whole = (needed & bit(op.preg) != 0)
                .then(|| self.file[self.file[op.kind].carrier].register(op.preg));
            let reg = whole
                .and_then(|whole| sub.map_or(Some(whole), |sub| machine.sub_register(whole, sub)));
            let is_stored = op.is_stored || value.is_stored_at_def && op.next_use != NEVER;
            let slot = value.slot.filter(|_| {
                is_stored && debug::is_at_start(machine, self.file[value.kind].class, sub)
            });
            debug::locate(self.function, step.instr, position, reg, slot);
        }
        debug::remove_if_lost(self.function, step.instr);
    }
}
