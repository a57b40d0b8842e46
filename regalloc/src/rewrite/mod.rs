//! Carries out an assignment: puts physical registers in the operands, inserts the moves between
//! pieces, and sets the live-ins of blocks.

mod debug;
mod folding;
mod moves;
mod resolve;
mod slots;
mod stacked;

use dagmir_mir::machine::{Opcode, OpcodeFlags, PhysReg};
use dagmir_mir::{
    Function, InstrId, Operand, Position, Properties, RegFlags, RegOperand, VReg, VRegs,
};
use smallvec::SmallVec;

pub(crate) use folding::fold;
use resolve::{Move, transitions};
use slots::Slots;

use crate::assign::{Assignment, Block, Home, Problem};
use crate::lower::class_of;
use crate::point::{gap_after, gap_before, number_of};

struct Rewriter<'a> {
    function: &'a mut Function,
    problem: &'a Problem<'a>,
    assignment: &'a Assignment,
    slots: Slots,
    /// For each virtual register, its next access in the order of the code.
    cursors: Vec<u32>,
}

pub(crate) fn rewrite(function: &mut Function, problem: &Problem<'_>, assignment: &Assignment) {
    let (moves, spilled) = transitions(function, problem, assignment);
    let slots = Slots::new(function, problem, &spilled);
    let cursors = function
        .vregs
        .iter()
        .map(|reg| problem.extent(reg).accesses.range().start as u32)
        .collect();
    let mut rewriter = Rewriter { function, problem, assignment, slots, cursors };
    let mut moves = &moves[..];
    for block in &problem.blocks {
        rewriter.block(block, &mut moves);
    }
    rewriter.add_live_ins();
    let stacked = problem.registers.hooks.stacked_registers();
    if stacked.first().is_some_and(|&reg| problem.registers.was_offered(reg)) {
        stacked::trim_liveness(function, &problem.flow.cfg, stacked);
    }

    function.vregs = VRegs::default();
    function.live_ins.iter_mut().for_each(|live_in| live_in.copy = None);
    function.properties |=
        Properties::NO_VREGS | Properties::TRACKS_LIVENESS | Properties::TRACKS_DEBUG_VALUES;
}

impl Rewriter<'_> {
    fn block(&mut self, block: &Block, moves: &mut &[Move]) {
        let mut take = |gap| {
            moves
                .split_off(..moves.iter().take_while(|one| one.gap <= gap).count())
                .unwrap_or_default()
        };
        let (mut number, mut next) = (number_of(block.span.start), self.function[block.id].first());
        while let Some(id) = next {
            next = self.function[id].next();
            if self.problem.instrs().get(number as usize + 1) == Some(&Some(id)) {
                number += 1;
                self.insert_moves(take(gap_before(number)), Position::Before(id));
                self.instr(id, number);
            } else {
                self.debug_instr(id, number);
            }
        }
        self.insert_moves(take(gap_after(number)), Position::End(block.id));
    }

    /// The access of `reg` at instruction `number`. An `undef` use alone has none.
    #[inline]
    fn access(&mut self, reg: VReg, number: u32) -> Option<usize> {
        let (cursor, end) =
            (&mut self.cursors[reg.index()], self.problem.extent(reg).accesses.range().end);
        let accesses = &self.problem.accesses[..end];
        while accesses.get(*cursor as usize)?.number < number {
            *cursor += 1;
        }
        (accesses[*cursor as usize].number == number).then_some(*cursor as usize)
    }

    fn instr(&mut self, id: InstrId, number: u32) {
        let machine = self.problem.registers.machine;
        if machine.call_frame_opcodes().is_some_and(|(open, _)| self.function[id].opcode == open) {
            self.function.properties |= Properties::ADJUSTS_STACK;
        }
        let mut folded = None;
        let mut has_virtual = false;
        for position in 0..self.function.operands(id).len() {
            let Some(reg) =
                self.function.operands(id)[position].as_reg().and_then(|o| o.reg.virt())
            else {
                continue;
            };
            has_virtual = true;
            match self.access(reg, number).map(|access| self.assignment.homes[access]) {
                Some(Home::Dropped) => return self.function.remove(id),
                Some(Home::Folded) => folded = Some(reg),
                _ => {}
            }
        }
        if let Some(reg) = folded {
            self.fold_into(id, reg, number);
        }
        if has_virtual {
            self.substitute(id, number);
        }
        if self.function[id].opcode == Opcode::COPY {
            self.simplify_copy(id);
        }
    }

    fn substitute(&mut self, id: InstrId, number: u32) {
        let (machine, flags) =
            (self.problem.registers.machine, self.function.descriptor(id).flags());
        let mut wholes = SmallVec::<[Operand; 4]>::new();
        for position in 0..self.function.operands(id).len() {
            let Operand::Reg(mut operand) = self.function.operands(id)[position] else { continue };
            let Some(reg) = operand.reg.virt() else { continue };
            let access = self.access(reg, number);
            let home = match access.map(|access| self.assignment.homes[access]) {
                Some(Home::Register(home)) => home,
                _ => self.any_register(id, reg),
            };
            let access = access.map(|access| self.problem.accesses[access]);
            let is_last = access.is_some_and(|access| access.is_last);
            if operand.is_def() {
                operand.flags.set(RegFlags::DEAD, is_last);
            } else if operand.reads() && operand.sub.is_none() {
                operand.flags.set(RegFlags::KILL, is_last || operand.tied_def().is_some());
            }
            if operand.is_def() && operand.sub.is_some() {
                wholes.extend(whole_register(&operand, home));
                operand.flags -= RegFlags::UNDEF;
            }
            let part = operand.sub.take().and_then(|index| machine.sub_register(home, index));
            operand.reg = part.unwrap_or(home).into();
            let constraint = if operand.is_def() {
                OpcodeFlags::CONSTRAINED_DEFS
            } else {
                OpcodeFlags::CONSTRAINED_SOURCES
            };
            operand.flags.set(RegFlags::RENAMABLE, !flags.contains(constraint));
            self.function.operands_mut(id)[position] = Operand::Reg(operand);
        }
        if !wholes.is_empty() {
            let operands: SmallVec<[Operand; 12]> =
                self.function.operands(id).iter().copied().chain(wholes).collect();
            self.function.set_operands(id, &operands);
        }
    }

    /// A register for a use whose value does not matter. It avoids the early-clobber defs.
    fn any_register(&self, id: InstrId, reg: VReg) -> PhysReg {
        let (registers, class) = (self.problem.registers, class_of(self.function, reg));
        let operands = || self.function.operands(id).iter().filter_map(Operand::as_reg);
        let early = || {
            operands()
                .filter(|def| def.flags.contains(RegFlags::EARLY_CLOBBER))
                .filter_map(|def| def.reg.phys())
        };
        let mut all =
            registers.order(class).iter().chain(registers.machine.class_members(class)).copied();
        let first = all.clone().chain(registers.machine.registers()).next();
        let first = first.unwrap_or(PhysReg::from_bits(1));
        all.find(|&reg| !early().any(|def| registers.machine.overlaps(def, reg))).unwrap_or(first)
    }

    /// A copy of a register to itself goes, unless it says something about a wider register.
    fn simplify_copy(&mut self, id: InstrId) {
        let [Operand::Reg(def), Operand::Reg(source), rest @ ..] = self.function.operands(id)
        else {
            return;
        };
        if def.reg == source.reg && rest.is_empty() && source.reads() {
            self.function.remove(id);
        } else if def.reg == source.reg {
            self.function[id].opcode = Opcode::KILL;
        }
    }

    fn add_live_ins(&mut self) {
        for reg in self.function.vregs.iter() {
            for range in self.assignment.ranges(reg) {
                for (block, _) in self
                    .problem
                    .fragments(range.span)
                    .filter(|(block, part)| part.start == block.span.start)
                {
                    self.function[block.id].live_ins.push(range.home.into());
                }
            }
        }
        for block in &self.problem.blocks {
            self.function[block.id].live_ins.sort_unstable_by_key(|live_in| live_in.reg);
            self.function[block.id].live_ins.dedup();
        }
    }
}

/// The implicit operands that show what a def of a part does to the whole register.
fn whole_register(def: &RegOperand, whole: PhysReg) -> impl Iterator<Item = Operand> + use<> {
    let read = def.reads().then(|| Operand::reg(whole, RegFlags::IMPLICIT | RegFlags::KILL));
    read.into_iter()
        .chain([Operand::reg(whole, RegFlags::IMPLICIT_DEF | (def.flags & RegFlags::DEAD))])
}
