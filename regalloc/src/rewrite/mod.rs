//! Carries out an assignment: puts physical registers in the operands, inserts the moves between
//! pieces, and sets the live-ins of blocks.

pub(crate) mod debug;
mod folding;
mod moves;
pub(crate) mod operands;
mod resolve;
mod slots;
pub(crate) mod spill_code;
mod stacked;

use dagmir_mir::machine::PhysReg;
use dagmir_mir::{Function, InstrId, Operand, Position, RegFlags, VReg};

pub(crate) use folding::fold;
use resolve::{Move, transitions};
pub(crate) use slots::SlotPool;
use slots::Slots;

use crate::assign::{Assignment, Block, Home, Problem};
use crate::lower::class_of;
use crate::point::{gap_after, gap_before, number_of};
use crate::registers::Registers;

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
    stacked::trim_liveness(
        function,
        &problem.flow.cfg,
        problem.registers.hooks.stacked_registers(),
    );
    operands::forget_virtual_registers(function);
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
        next_access(self.problem, &mut self.cursors, reg, number)
    }

    fn instr(&mut self, id: InstrId, number: u32) {
        operands::note_call_frame(self.function, id);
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
            let Rewriter { function, problem, assignment, cursors, .. } = self;
            operands::substitute(function, id, |function, reg, _| {
                let access = next_access(problem, cursors, reg, number);
                let home = match access.map(|access| assignment.homes[access]) {
                    Some(Home::Register(home)) => home,
                    _ => any_register(function, problem.registers, id, reg),
                };
                (home, access.is_some_and(|access| problem.accesses[access].is_last))
            });
        }
        operands::simplify_copy(self.function, id);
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

#[inline]
fn next_access(
    problem: &Problem<'_>,
    cursors: &mut [u32],
    reg: VReg,
    number: u32,
) -> Option<usize> {
    let cursor = &mut cursors[reg.index()];
    let accesses = &problem.accesses[..problem.extent(reg).accesses.range().end];
    while accesses.get(*cursor as usize)?.number < number {
        *cursor += 1;
    }
    (accesses[*cursor as usize].number == number).then_some(*cursor as usize)
}

/// A register for a use whose value does not matter. It avoids the early-clobber defs.
fn any_register(function: &Function, registers: &Registers<'_>, id: InstrId, reg: VReg) -> PhysReg {
    let class = class_of(function, reg);
    let operands = || function.operands(id).iter().filter_map(Operand::as_reg);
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
