//! Carries out the scan's choices.
//!
//! Each block is rewritten backwards with the homes that are still to be read, which gives the
//! `killed` and `dead` flags and the live-ins, and shows the copies and constants that nothing needs.

mod shuffle;

use dagmir_mir::machine::{Opcode, PhysReg, SubRegIndex};
use dagmir_mir::{
    Function, Instr, InstrId, MemFlags, Metadata, Operand, Position, Reg, RegFlags, StackSlot,
};
use smallvec::SmallVec;

use super::code::*;
use super::edges::useful_moves;
use super::homes::{Home, HomeSet, Homes, KindId, NO_HOME, bit};
use crate::Direction;
use crate::lower::{SplitEdges, last_of_preamble};
use crate::registers::Registers;
use crate::rewrite::{SlotPool, debug, operands, spill_code};

pub(super) struct Rewriter<'a> {
    pub(super) function: &'a mut Function,
    pub(super) registers: &'a Registers<'a>,
    pub(super) homes: &'a Homes,
    pub(super) code: &'a Code,
    pub(super) needless: &'a mut Vec<InstrId>,
    pub(super) pool: SlotPool,
    /// The homes that cost nothing more to use.
    pub(super) paid: HomeSet,
    /// Slots for the moves of edges, each with its kind and its purpose.
    pub(super) scratch: Vec<(KindId, bool, StackSlot)>,
}

impl Rewriter<'_> {
    pub(super) fn run(&mut self) {
        let code = self.code;
        self.add_detours();
        for block in &code.blocks {
            self.block(block);
            for edge in
                code.edges[block.edges.range()].iter().filter(|edge| edge.site == Site::Source)
            {
                if !edge.moves.range().is_empty() && useful_moves(code, edge).next().is_some() {
                    let at = match block.invoke.filter(|_| code.block(edge.to).is_pad) {
                        Some(step) => Position::Before(code.steps[step as usize].instr),
                        None => self.function.before_terminators(block.id),
                    };
                    self.shuffle(edge, at);
                }
            }
        }
        // Until now, constants were copied from some of these.
        self.needless.iter().for_each(|&id| self.function.remove(id));
    }

    fn add_detours(&mut self) {
        let (code, hooks, mut detours) = (self.code, self.registers.hooks, SplitEdges::default());
        for edges in code.edges.chunk_by(|a, b| a.from == b.from) {
            let (from, mut table, first) = (code.block(edges[0].from).id, None, detours.len());
            for edge in edges.iter().filter(|edge| edge.site != Site::Source) {
                let to = code.block(edge.to).id;
                let block = match edge.site {
                    Site::IndirectDetour(own) => {
                        table = Some(own);
                        detours.add(self.function, hooks, from, to, true)
                    }
                    _ => detours.split(self.function, hooks, from, to),
                };
                let block = block.expect("the edge was found fit for a block");
                self.add_live_ins(block, edge.exit, edge.needed);
                self.shuffle(edge, self.function.before_terminators(block));
            }
            if let Some(table) = table {
                detours.redirect_indirect(self.function, first, table);
            }
        }
        detours.lay_out(self.function);
    }

    fn add_live_ins(&mut self, block: dagmir_mir::BlockId, residents: Slice, needed: HomeSet) {
        if needed == 0 {
            return;
        }
        let live_ins = &mut self.function[block].live_ins;
        live_ins.reserve_exact(needed.count_ones() as usize);
        for resident in
            self.code.residents[residents.range()].iter().filter(|it| needed & bit(it.home) != 0)
        {
            live_ins
                .push(self.homes[self.code[resident.value].kind].register(resident.home).into());
        }
        live_ins.sort_unstable_by_key(|live_in| live_in.reg);
    }

    fn block(&mut self, block: &Block) {
        let (code, mut needed, mut by_pads) = (self.code, 0, 0);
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
            let lasting = if block.invoke == Some(index as u32) { by_pads } else { 0 };
            needed = self.step(step, needed, lasting);
            let (mut next, location) = (step.instr, self.function[step.instr].debug_location);
            for edit in own.iter().rev() {
                let is_wanted = match edit.to {
                    NO_HOME => !code[edit.value].is_stored_at_def,
                    home => needed & bit(home) != 0,
                };
                if is_wanted {
                    needed &= !bit(edit.to);
                    next = self.edit(edit, needed, location, Position::Before(next));
                    needed |= bit(edit.from) & !bit(NO_HOME);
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
    }

    /// Takes the homes that are needed after the step or by its landing pads, and gives those before.
    #[inline(always)]
    fn step(&mut self, step: &Step, mut after: HomeSet, by_pads: HomeSet) -> HomeSet {
        let (code, id) = (self.code, step.instr);
        let (ops, mut passing, mut is_special) = (&code.ops[step.ops.range()], after, false);
        for op in ops {
            if op.is_def() {
                passing &= !bit(op.home);
                if code[op.value].is_stored_at_def {
                    self.transfer(Direction::Store, op.value, op.home, Position::After(id));
                    after |= bit(op.home);
                }
            }
            is_special |= op.home == NO_HOME || op.role == Role::Undefined;
        }
        if step.form == Form::Constant && after & bit(ops[0].home) == 0 {
            self.needless.push(id);
            return after;
        }
        passing |= by_pads;
        if is_special || matches!(step.form, Form::Insert(_)) {
            return passing | self.reshaped_step(step, after, passing);
        }
        passing | self.substitute(id, ops, after, passing)
    }

    /// Returns the homes that it reads.
    #[inline(always)]
    fn substitute(&mut self, id: InstrId, ops: &[Op], after: HomeSet, passing: HomeSet) -> HomeSet {
        let (machine, flags) = (self.registers.machine, self.function.descriptor(id).flags());
        let (all, mut read) = (self.function.operands_mut(id), 0);
        for op in ops {
            let Operand::Reg(operand) = &mut all[usize::from(op.position)] else { continue };
            let is_last = bit(op.home) & if op.is_def() { after } else { passing } == 0;
            operands::put(machine, flags, operand, self.homes[op.kind].register(op.home), is_last);
            read |= if matches!(op.role, Role::Read | Role::Tied) { bit(op.home) } else { 0 };
        }
        read
    }

    /// The same for a step with an operand that is folded or undefined, or that writes a part.
    fn reshaped_step(&mut self, step: &Step, after: HomeSet, passing: HomeSet) -> HomeSet {
        let (id, mut ops) =
            (step.instr, SmallVec::<[Op; 8]>::from_slice(&self.code.ops[step.ops.range()]));
        for op in ops.iter().filter(|op| op.role == Role::Undefined) {
            if let Operand::Reg(operand) =
                &mut self.function.operands_mut(id)[usize::from(op.position)]
            {
                operand.flags = (operand.flags - RegFlags::KILL) | RegFlags::UNDEF;
            }
        }
        if let Some(folded) = ops.iter().position(|op| op.home == NO_HOME).map(|at| ops.remove(at))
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
        needed: HomeSet,
        location: Option<Metadata>,
        at: Position,
    ) -> InstrId {
        match (edit.from, edit.to) {
            (NO_HOME, to) if self.code[edit.value].is_constant() => {
                self.remake(edit.value, to, location, at)
            }
            (NO_HOME, to) => self.transfer(Direction::Load, edit.value, to, at),
            (from, NO_HOME) => self.transfer(Direction::Store, edit.value, from, at),
            (from, to) => {
                let [from_register, to] =
                    [from, to].map(|home| self.homes[edit.kind].register(home));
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
        self.code[value].slot.expect("a value that leaves its home has a slot")
    }

    fn transfer(
        &mut self,
        direction: Direction,
        value: ValueId,
        home: Home,
        at: Position,
    ) -> InstrId {
        self.transfer_with(direction, self.code[value].kind, home, self.slot(value), at)
    }

    fn transfer_with(
        &mut self,
        direction: Direction,
        kind: KindId,
        home: Home,
        slot: StackSlot,
        at: Position,
    ) -> InstrId {
        let (class, reg) = (self.homes[kind].class, self.homes[kind].register(home));
        spill_code::insert(self.function, self.registers, direction, (reg, class), slot, at)
    }

    fn remake(
        &mut self,
        value: ValueId,
        home: Home,
        location: Option<Metadata>,
        at: Position,
    ) -> InstrId {
        let Value { def, kind, def_kind, .. } = self.code[value];
        let template = def.and_then(|def| self.registers.hooks.rematerialize(self.function, def));
        let (def, template) = def.zip(template).expect("a constant stays one in any register");
        let mut like = self.function[def];
        like.debug_location = location;
        let [whole, part]: [PhysReg; 2] =
            [kind, def_kind].map(|kind| self.homes[kind].register(home));
        spill_code::remat(self.function, template, like, (whole, part), at)
    }

    fn phis(&mut self, block: &Block, mut needed: HomeSet) -> HomeSet {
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
                self.transfer(Direction::Store, phi.value, phi.home, at);
                needed |= bit(phi.home);
            }
            let Some(number) = number else { continue };
            let operands =
                [Operand::reg(Reg::NONE, RegFlags::DEBUG), Operand::Imm(number.get().into())];
            let id = self.function.insert(at, Instr::new(Opcode::DBG_PHI), &operands);
            let slot = value.slot.filter(|_| phi.home == NO_HOME && phi.distance != NEVER);
            let reg =
                (needed & bit(phi.home) != 0).then(|| self.homes[value.kind].register(phi.home));
            debug::locate(self.function, id, 0, reg, slot);
            debug::remove_if_lost(self.function, id);
        }
        needed
    }

    /// A home that nothing reads any more may never have been filled.
    fn debug(&mut self, step: &Step, needed: HomeSet) {
        let machine = self.registers.machine;
        for op in &self.code.ops[step.ops.range()] {
            let (value, position) = (&self.code[op.value], usize::from(op.position));
            let sub = self.function.operands(step.instr)[position].as_reg().and_then(|it| it.sub);
            let whole = (needed & bit(op.home) != 0)
                .then(|| self.homes[self.homes[op.kind].carrier].register(op.home));
            let reg = whole
                .and_then(|whole| sub.map_or(Some(whole), |sub| machine.sub_register(whole, sub)));
            let is_stored = op.is_stored || value.is_stored_at_def && op.next_use != NEVER;
            let slot = value.slot.filter(|_| {
                is_stored && debug::is_at_start(machine, self.homes[value.kind].class, sub)
            });
            debug::locate(self.function, step.instr, position, reg, slot);
        }
        debug::remove_if_lost(self.function, step.instr);
    }
}
