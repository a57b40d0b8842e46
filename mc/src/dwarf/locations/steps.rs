//! What each instruction does to holders and to variables.

use std::ops::Range;

use dagmir_core::debug::DebugNode;
use dagmir_mir::machine::{Opcode, OpcodeFlags, PhysReg};
use dagmir_mir::{BlockId, InstrId, MemFlags, MemOperand, Metadata, Pointer, StackKind, StackSlot};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::formula::{Address, Formula, Fragment, Input, fragment_of};
use super::holders::{Holder, Registers};
use super::state::State;
use crate::dwarf::{Assembled, Debugging, Instance, Move};
use crate::{Encodings, Instruction};

/// Each has a holder that is written, and the one whose value it gets.
type Moves = Vec<(Holder, Holder)>;

/// A function's code, as far as variables are concerned.
pub(super) struct Program<'a> {
    pub(super) code: Assembled<'a>,
    pub(super) registers: Registers<'a>,
    pub(super) pieces: IndexSet<(Instance, Option<Fragment>), FxBuildHasher>,
    pub(super) formulas: IndexSet<Formula, FxBuildHasher>,
    /// The pieces that live on the stack throughout, with their formulas.
    pub(super) homes: Vec<(usize, usize)>,
    /// It is empty if no debug instruction says anything.
    pub(super) steps: Vec<Step>,
    /// By block.
    spans: Vec<Range<usize>>,
    /// Those of the holders that variables name. No other part of a register is followed.
    pub(super) widths: SmallVec<[u32; 4]>,
    /// What [`Function::substitutions`](dagmir_mir::Function::substitutions) make of references.
    pub(super) redirections: FxHashMap<(u32, u32), Option<(u32, u32)>>,
}

pub(super) struct Step {
    pub(super) offset: u32,
    pub(super) is_call: bool,
    action: Action,
}

pub(super) enum Action {
    /// Gives a piece a formula and the holders of its values, or none.
    Bind(usize, Option<(usize, SmallVec<[Holder; 2]>)>),
    /// Gives values their numbers.
    Number(Moves),
    Run(InstrId, Moves),
}

impl Step {
    pub(super) fn runs(&self) -> bool {
        matches!(self.action, Action::Run(..))
    }
}

impl<'a> Program<'a> {
    pub(super) fn read(code: Assembled<'a>, encodings: &'a Encodings, target: Debugging) -> Self {
        let (function, machine) = (code.function, code.function.machine());
        let redirections = function.substitutions.iter().map(|it| {
            let is_low = it.sub.is_none_or(|part| machine.sub_reg_offset(part) == Some(0));
            (it.from, is_low.then_some(it.to))
        });
        let (pieces, formulas, homes, steps, widths) = Default::default();
        let mut program = Program {
            code,
            registers: Registers::new(machine, encodings),
            pieces,
            formulas,
            homes,
            steps,
            spans: vec![0..0; function.block_count()],
            widths,
            redirections: redirections.collect(),
        };
        program.read_homes();
        let housed = FxHashSet::from_iter(program.pieces.iter().map(|piece| piece.0));
        let notes = code.instrs.iter().map(|&(id, _)| program.note(id, &housed));
        let notes = Vec::from_iter(notes);
        if notes.iter().any(Option::is_some) {
            program.read_steps(notes, target);
        }
        program
    }

    fn read_homes(&mut self) {
        let function = self.code.function;
        for home in function.stack_variables() {
            let ops = function.expression(home.expression);
            if let Some(variable) = self.instance(home.variable, Some(home.location))
                && let Some(address) = self.address(home.slot)
                && let Some(formula) = Formula::new(vec![Input::Address(address)], ops, true)
                && let (piece, true) = self.pieces.insert_full((variable, fragment_of(ops)))
            {
                self.homes.push((piece, self.formulas.insert_full(formula).0));
            }
        }
    }

    fn read_steps(&mut self, notes: Vec<Option<Action>>, target: Debugging) {
        let (function, cuts) = (self.code.function, self.cuts());
        for (&(id, offset), note) in self.code.instrs.iter().zip(notes) {
            let (instr, first) = (&function[id], self.steps.len());
            let has_no_code = instr.is_debug()
                || matches!(
                    instr.opcode,
                    Opcode::KILL | Opcode::IMPLICIT_DEF | Opcode::CFI_INSTRUCTION
                );
            let run = (!has_no_code).then(|| Action::Run(id, self.moves(id, target)));
            let is_call = function.descriptor(id).flags().contains(OpcodeFlags::CALL);
            self.steps.extend(run.map(|action| Step { offset, is_call, action }));
            let parts = note.as_ref().and_then(|note| self.in_parts(note, &cuts));
            let notes = parts.unwrap_or_else(|| Vec::from_iter(note)).into_iter();
            self.steps.extend(notes.map(|action| Step { offset, is_call: false, action }));
            if let Some(span) = instr.block().map(|block| &mut self.spans[block.index()]) {
                *span =
                    if instr.previous().is_none() { first } else { span.start }..self.steps.len();
            }
        }
    }

    pub(super) fn steps_of(&self, block: BlockId) -> &[Step] {
        &self.steps[self.spans[block.index()].clone()]
    }

    /// Says whether any variable may have another location afterwards.
    pub(super) fn apply(&self, step: &Step, state: &mut State) -> bool {
        match &step.action {
            Action::Bind(piece, value) => {
                state.unbind(|other| self.overlap(*piece, other));
                value.iter().for_each(|(formula, holders)| state.bind(*piece, *formula, holders));
                true
            }
            Action::Number(moves) => state.write(|_| false, moves),
            Action::Run(id, moves) => state.write(self.overwrites(*id), moves),
        }
    }

    fn overlap(&self, a: usize, b: usize) -> bool {
        let ((one, own), (other, theirs)) = (self.pieces[a], self.pieces[b]);
        let meet = |(a, b): (Fragment, Fragment)| {
            a.0 < b.0.saturating_add(b.1) && b.0 < a.0.saturating_add(a.1)
        };
        one == other && own.zip(theirs).is_none_or(meet)
    }

    fn overwrites(&self, id: InstrId) -> impl Fn(Holder) -> bool {
        let function = self.code.function;
        let defs: SmallVec<[PhysReg; 8]> = function.effects(id).defs().collect();
        let mask = function.operands(id).iter().find(|operand| operand.is_reg_mask());
        // Only the allocator writes to spill slots, and it says which.
        let accesses = function.memory(function[id].memory);
        move |holder| match holder {
            Holder::Register(reg) => {
                defs.iter().any(|&def| function.machine().overlaps(def, reg))
                    || mask.is_some_and(|mask| function.mask_clobbers(mask, reg))
            }
            Holder::Slot(slot, _) => {
                let hits = |it: &MemOperand| {
                    it.pointer == Pointer::Stack(slot) && it.flags.contains(MemFlags::STORE)
                };
                accesses.iter().any(hits)
            }
            Holder::Numbered(..) => false,
        }
    }

    fn moves(&mut self, id: InstrId, target: Debugging) -> Moves {
        let function = self.code.function;
        let mut moves = Moves::new();
        match (target.as_move)(Instruction::new(function, id)) {
            Some(Move::Copy { to, from }) => {
                let sources = self.registers.low_parts(from);
                for (bits, to) in self.registers.low_parts(to) {
                    let from =
                        sources.iter().find(|it| it.0 == bits && self.widths.contains(&bits));
                    moves.extend(from.map(|from| (Holder::Register(to), Holder::Register(from.1))));
                }
            }
            Some(transfer @ (Move::Load(first, second) | Move::Store(first, second))) => {
                let (accesses, regs) =
                    (function.memory(function[id].memory), [Some(first), second]);
                let is_matched = accesses.len() == regs.iter().flatten().count();
                for (access, reg) in accesses.iter().zip(regs.into_iter().flatten()) {
                    let Pointer::Stack(slot) = access.pointer else { continue };
                    if !is_matched || access.offset != 0 || !self.is_spill_slot(slot) {
                        continue;
                    }
                    let parts = self.registers.low_parts(reg).into_iter();
                    moves.extend(parts.filter(|it| self.widths.contains(&it.0)).map(
                        |(bits, part)| {
                            let (reg, slot) = (Holder::Register(part), Holder::Slot(slot, bits));
                            if matches!(transfer, Move::Load(..)) {
                                (reg, slot)
                            } else {
                                (slot, reg)
                            }
                        },
                    ));
                }
            }
            None => {}
        }
        moves
    }

    pub(super) fn instance(
        &self,
        variable: Metadata,
        location: Option<Metadata>,
    ) -> Option<Instance> {
        let Assembled { function, info, .. } = self.code;
        let node =
            variable.debug_id().filter(|&id| matches!(info.get(id), DebugNode::Variable(_)))?;
        Some(Instance { node, inlined_at: function.source_location(location?, info)?.inlined_at })
    }

    pub(super) fn is_spill_slot(&self, slot: StackSlot) -> bool {
        self.code.function[slot].kind == StackKind::SpillSlot
    }

    pub(super) fn address(&self, slot: StackSlot) -> Option<Address> {
        Address::new(self.code.function.stack_address(slot)?, |reg| self.registers.number(reg))
    }
}
