//! What each instruction does to holders and to variables.

use std::ops::Range;

use dagmir_core::debug::DebugNode;
use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::{
    BlockId, InstrId, MemFlags, Metadata, Operand, Pointer, Run, StackKind, StackSlot,
};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::formula::{Address, Formula, Fragment, Input, fragment_of};
use super::holders::{Holder, Registers, Tracked};
use super::state::State;
use crate::dwarf::{Assembled, Debugging, Instance, Move};
use crate::{Encodings, Instruction};

/// Each has a holder that is written, and the one whose value it gets.
type Moves = Vec<(Tracked, Tracked)>;

/// A function's code, as far as variables are concerned.
pub(super) struct Program<'a> {
    pub(super) code: Assembled<'a>,
    pub(super) registers: Registers<'a>,
    pub(super) pieces: IndexSet<(Instance, Option<Fragment>), FxBuildHasher>,
    pub(super) formulas: IndexSet<Formula, FxBuildHasher>,
    /// That of a piece which simply is in a register.
    pub(super) plain_formula: Option<u32>,
    pub(super) holders: IndexSet<Holder, FxBuildHasher>,
    /// By piece, the first piece of its variable.
    families: Vec<u32>,
    /// The registers and the slots that instructions overwrite.
    written: Vec<Holder>,
    /// The pieces that live on the stack throughout, with their formulas.
    pub(super) homes: Vec<(u32, u32)>,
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
    Bind(u32, Option<(u32, SmallVec<[Tracked; 2]>)>),
    /// Gives values their numbers.
    Number(Moves),
    Run(Writes, Moves),
}

/// What an instruction overwrites.
pub(super) struct Writes {
    footprint: u64,
    /// In [`Program::written`].
    holders: Run,
    mask: Option<Operand>,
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
        let (pieces, formulas, homes, steps, widths, holders, families, written) =
            Default::default();
        let mut program = Program {
            code,
            registers: Registers::new(machine, encodings),
            pieces,
            formulas,
            plain_formula: None,
            holders,
            families,
            written,
            homes,
            steps,
            spans: vec![0..0; function.block_count()],
            widths,
            redirections: redirections.collect(),
        };
        program.read_homes();
        let housed = FxHashSet::from_iter(program.pieces.iter().map(|piece| piece.0));
        let mut notes = Vec::new();
        for &(id, _) in code.instrs {
            if function[id].is_debug() || function[id].number.is_some() {
                notes.extend(program.note(id, &housed).map(|note| (id, note)));
            }
        }
        if !notes.is_empty() {
            program.read_steps(notes, target);
            let mut firsts = FxHashMap::default();
            let family =
                |(piece, own): (&(Instance, _), u32)| *firsts.entry(piece.0).or_insert(own);
            program.families = program.pieces.iter().zip(0..).map(family).collect();
        }
        program
    }

    fn read_homes(&mut self) {
        let function = self.code.function;
        for home in function.stack_variables() {
            let ops = function.expression(home.expression);
            if let Some(variable) = self.instance(home.variable, Some(home.location))
                && let Some(address) = self.address(home.slot)
                && let Some(formula) = Formula::new(&[Input::Address(address)], ops, true)
                && let (piece, true) = self.pieces.insert_full((variable, fragment_of(ops)))
            {
                self.homes.push((piece as u32, self.formulas.insert_full(formula).0 as u32));
            }
        }
    }

    fn read_steps(&mut self, notes: Vec<(InstrId, Action)>, target: Debugging) {
        let (function, cuts) = (self.code.function, self.cuts());
        let mut notes = notes.into_iter().peekable();
        self.steps.reserve(self.code.instrs.len());
        for &(id, offset) in self.code.instrs {
            let (instr, first) = (&function[id], self.steps.len());
            let has_no_code = instr.is_debug()
                || matches!(
                    instr.opcode,
                    Opcode::KILL | Opcode::IMPLICIT_DEF | Opcode::CFI_INSTRUCTION
                );
            if !has_no_code {
                let is_call = function.descriptor(id).flags().contains(OpcodeFlags::CALL);
                let action = Action::Run(self.writes(id), self.moves(id, target));
                self.steps.push(Step { offset, is_call, action });
            }
            if notes.peek().is_some_and(|next| next.0 == id)
                && let Some((_, note)) = notes.next()
            {
                let step = |action| Step { offset, is_call: false, action };
                match self.in_parts(&note, &cuts) {
                    Some(parts) => self.steps.extend(parts.into_iter().map(step)),
                    None => self.steps.push(step(note)),
                }
            }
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
                let family = self.families[*piece as usize];
                state.unbind(|other| {
                    self.families[other as usize] == family && self.overlap(*piece, other)
                });
                if let Some((formula, holders)) = value {
                    state.bind(*piece, *formula, holders);
                }
                true
            }
            Action::Number(moves) => state.write(0, |_| false, moves),
            Action::Run(writes, moves) => {
                state.write(writes.footprint, |holder| self.overwrites(writes, holder), moves)
            }
        }
    }

    /// For two pieces of one variable.
    fn overlap(&self, a: u32, b: u32) -> bool {
        let (own, theirs) = (self.pieces[a as usize].1, self.pieces[b as usize].1);
        let meet = |(a, b): (Fragment, Fragment)| {
            a.0 < b.0.saturating_add(b.1) && b.0 < a.0.saturating_add(a.1)
        };
        own.zip(theirs).is_none_or(meet)
    }

    pub(super) fn track(&mut self, holder: Holder) -> Tracked {
        let id = self.holders.insert_full(holder).0 as u32;
        Tracked { id, footprint: holder.footprint(self.code.function.machine()) }
    }

    fn writes(&mut self, id: InstrId) -> Writes {
        let (function, first) = (self.code.function, self.written.len());
        function.effects(id).defs().for_each(|def| self.written.push(Holder::Register(def)));
        // Only the allocator writes to spill slots, and it says which.
        for access in function.memory(function[id].memory) {
            if let Pointer::Stack(slot) = access.pointer
                && access.flags.contains(MemFlags::STORE)
            {
                self.written.push(Holder::Slot(slot, 0));
            }
        }
        let mask = function.operands(id).iter().find(|operand| operand.is_reg_mask()).copied();
        let footprints = self.written[first..].iter().map(|it| it.footprint(function.machine()));
        let footprint = footprints.fold(mask.map_or(0, |_| u64::MAX), |all, one| all | one);
        Writes { footprint, holders: Run::new(first..self.written.len()), mask }
    }

    fn overwrites(&self, writes: &Writes, holder: Tracked) -> bool {
        let (function, holder) = (self.code.function, self.holders[holder.id as usize]);
        let hits = |&written: &Holder| match (written, holder) {
            (Holder::Register(def), Holder::Register(reg)) => function.machine().overlaps(def, reg),
            (Holder::Slot(stored, _), Holder::Slot(slot, _)) => stored == slot,
            _ => false,
        };
        let is_masked = |mask: &Operand| matches!(holder, Holder::Register(reg) if function.mask_clobbers(mask, reg));
        writes.mask.as_ref().is_some_and(is_masked)
            || self.written[writes.holders.range()].iter().any(hits)
    }

    fn moves(&mut self, id: InstrId, target: Debugging) -> Moves {
        let function = self.code.function;
        let mut moves = Moves::new();
        match (target.as_move)(Instruction::new(function, id)) {
            Some(Move::Copy { to, from }) => {
                let sources = self.registers.low_parts(from);
                for &(bits, to) in &self.registers.low_parts(to) {
                    if self.widths.contains(&bits)
                        && let Some(&(_, from)) = sources.iter().find(|it| it.0 == bits)
                    {
                        moves.push([to, from].map(|it| self.track(Holder::Register(it))).into());
                    }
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
                    for &(bits, part) in &self.registers.low_parts(reg) {
                        if self.widths.contains(&bits) {
                            let both = [Holder::Register(part), Holder::Slot(slot, bits)];
                            let [reg, slot] = both.map(|it| self.track(it));
                            let is_load = matches!(transfer, Move::Load(..));
                            moves.push(if is_load { (reg, slot) } else { (slot, reg) });
                        }
                    }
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
