//! The instructions of a function: adding, finding, moving and removing them.

use std::iter::successors;

use super::{Attachments, BlockId, Function, Instr, InstrFlags, InstrId, Operand, Run};
use crate::machine::{Descriptor, OpcodeFlags};

/// A place between two instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// Before everything in a block.
    Start(BlockId),
    /// After everything in a block.
    End(BlockId),
    /// Directly before an instruction.
    Before(InstrId),
    /// Directly after an instruction.
    After(InstrId),
}

impl Function {
    /// Adds an instruction to the end of `block`.
    #[inline(always)]
    pub fn append(&mut self, block: BlockId, instr: Instr, operands: &[Operand]) -> InstrId {
        let operands = self.add_operands(operands);
        self.append_drafted(block, operands, move || instr)
    }

    /// The same, with operands that are in the pool already. With a closure of its own, each caller
    /// gets the slot map's insertion inlined.
    #[inline(always)]
    pub fn append_drafted(
        &mut self,
        block: BlockId,
        operands: Run,
        instr: impl FnOnce() -> Instr,
    ) -> InstrId {
        let owner = &mut self.blocks[block.index()];
        let previous = owner.last;
        let id = self.instrs.insert_with_key(move |_| Instr {
            operands,
            block: Some(block),
            previous,
            next: None,
            ..instr()
        });
        owner.last = Some(id);
        match previous {
            Some(previous) => self.instrs[previous].next = Some(id),
            None => owner.first = Some(id),
        }
        id
    }

    /// Adds an instruction at `position`.
    #[inline(always)]
    pub fn insert(&mut self, position: Position, instr: Instr, operands: &[Operand]) -> InstrId {
        let operands = self.add_operands(operands);
        self.insert_drafted(position, Instr { operands, ..instr })
    }

    #[inline]
    fn insert_drafted(&mut self, position: Position, instr: Instr) -> InstrId {
        let (block, previous, next) = self.neighbours(position);
        let id = self.instrs.insert_with_key(move |_| Instr { block, previous, next, ..instr });
        if let Some(block) = block {
            self.point_at(id, block, previous, next);
        }
        id
    }

    /// Adds an instruction that is in no block until it is [placed](Function::place).
    pub fn create(&mut self, instr: Instr, operands: &[Operand]) -> InstrId {
        let operands = self.add_operands(operands);
        self.instrs.insert(Instr { operands, block: None, previous: None, next: None, ..instr })
    }

    /// Moves an instruction to `position`. Beside a detached instruction, it is detached too.
    pub fn place(&mut self, id: InstrId, position: Position) {
        if position == Position::Before(id) || position == Position::After(id) {
            return;
        }
        self.detach(id);
        let (block, previous, next) = self.neighbours(position);
        self[id] = Instr { block, previous, next, ..self[id] };
        if let Some(block) = block {
            self.point_at(id, block, previous, next);
        }
    }

    /// The block of a position, and the instructions before and after it.
    #[inline(always)]
    fn neighbours(
        &self,
        position: Position,
    ) -> (Option<BlockId>, Option<InstrId>, Option<InstrId>) {
        match position {
            Position::Start(block) => (Some(block), None, self[block].first),
            Position::End(block) => (Some(block), self[block].last, None),
            Position::Before(other) | Position::After(other) if self[other].block.is_none() => {
                (None, None, None)
            }
            Position::Before(other) => (self[other].block, self[other].previous, Some(other)),
            Position::After(other) => (self[other].block, Some(other), self[other].next),
        }
    }

    /// Has the neighbours of an instruction lead to it.
    #[inline(always)]
    fn point_at(
        &mut self,
        id: InstrId,
        block: BlockId,
        previous: Option<InstrId>,
        next: Option<InstrId>,
    ) {
        self.set_next(block, previous, Some(id));
        self.set_previous(block, next, Some(id));
    }

    /// Deletes an instruction.
    pub fn remove(&mut self, id: InstrId) {
        self.detach(id);
        self.instrs.remove(id);
        if self.has_attachments() {
            self.attachments.remove(&id);
        }
    }

    #[inline(always)]
    fn detach(&mut self, id: InstrId) {
        let instr = &mut self[id];
        let (previous, next) = (instr.previous.take(), instr.next.take());
        if let Some(block) = instr.block.take() {
            self.set_next(block, previous, next);
            self.set_previous(block, next, previous);
        }
    }

    #[inline(always)]
    fn set_next(&mut self, block: BlockId, of: Option<InstrId>, next: Option<InstrId>) {
        match of {
            Some(instr) => self[instr].next = next,
            None => self[block].first = next,
        }
    }

    #[inline(always)]
    fn set_previous(&mut self, block: BlockId, of: Option<InstrId>, previous: Option<InstrId>) {
        match of {
            Some(instr) => self[instr].previous = previous,
            None => self[block].last = previous,
        }
    }

    /// Puts operands in the pool, for [`Function::append_drafted`].
    #[inline(always)]
    pub fn add_operands(&mut self, operands: &[Operand]) -> Run {
        let start = self.operands.len();
        self.operands.extend_from_slice(operands);
        Run::at(start, operands.len())
    }

    /// The number of instructions.
    #[inline]
    pub fn instr_count(&self) -> usize {
        self.instrs.len()
    }

    /// The instructions of `block`, in order.
    #[inline]
    pub fn instrs(&self, block: BlockId) -> impl Iterator<Item = InstrId> {
        successors(self[block].first, |&id| self[id].next)
    }

    /// The same, each with itself, which saves looking it up again.
    #[inline(always)]
    pub fn walk(&self, block: BlockId) -> impl Iterator<Item = (InstrId, &Instr)> {
        let mut next = self[block].first;
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let (id, instr) = (next?, &self[next?]);
                next = instr.next;
                Some((id, instr))
            },
        )
    }

    /// The instructions of `block`, last first.
    #[inline]
    pub fn instrs_backwards(&self, block: BlockId) -> impl Iterator<Item = InstrId> {
        successors(self[block].last, |&id| self[id].previous)
    }

    /// All instructions, in layout order.
    pub fn all_instrs(&self) -> impl Iterator<Item = InstrId> {
        self.layout.iter().flat_map(|&block| self.instrs(block))
    }

    /// The place after a block's `PHI`s.
    #[inline]
    pub fn after_phis(&self, block: BlockId) -> Position {
        let first_other = self.instrs(block).find(|&id| !self[id].is_phi());
        first_other.map_or(Position::End(block), Position::Before)
    }

    /// The first of the terminators that end a block.
    #[inline]
    pub fn first_terminator(&self, block: BlockId) -> Option<InstrId> {
        let real = self.instrs_backwards(block).filter(|&id| !self[id].is_debug());
        real.take_while(|&id| self.descriptor(id).flags().contains(OpcodeFlags::TERMINATOR)).last()
    }

    /// The place before a block's terminators.
    pub fn before_terminators(&self, block: BlockId) -> Position {
        self.first_terminator(block).map_or(Position::End(block), Position::Before)
    }

    /// Replaces each block that a block's terminators name. Its list of successors is left alone.
    pub fn retarget_terminators(&mut self, block: BlockId, new: impl Fn(BlockId) -> BlockId) {
        let mut terminator = self.first_terminator(block);
        while let Some(id) = terminator {
            self.retarget(id, &new);
            terminator = self[id].next;
        }
    }

    /// The same for one instruction.
    pub fn retarget(&mut self, id: InstrId, new: impl Fn(BlockId) -> BlockId) {
        for operand in self.operands_mut(id) {
            if let Operand::Block(block, _) = operand {
                *block = new(*block);
            }
        }
    }

    /// An instruction, and those after it that are in one bundle with it.
    #[inline]
    pub fn bundle(&self, first: InstrId) -> impl Iterator<Item = InstrId> + Clone {
        let is_member = |id: &InstrId| self[*id].flags.contains(InstrFlags::BUNDLED);
        successors(Some(first), move |&id| self[id].next.filter(is_member))
    }

    /// The first instruction of each bundle in `block`. Most bundles have only that one.
    #[inline]
    pub fn bundles(&self, block: BlockId) -> impl Iterator<Item = InstrId> {
        let is_member = |instr: &Instr| instr.flags.contains(InstrFlags::BUNDLED);
        self.instrs(block).filter(move |&id| !is_member(&self[id]) || self[id].previous.is_none())
    }

    /// The opcode flags that any member of a bundle has.
    #[inline]
    pub(crate) fn bundle_flags(&self, first: InstrId) -> OpcodeFlags {
        self.bundle(first).map(|id| self.descriptor(id).flags()).collect()
    }

    /// The successors that text gives a block if it lists none, some perhaps more than once.
    pub(crate) fn implied_successors(
        &self,
        block: BlockId,
        next: Option<BlockId>,
    ) -> impl Iterator<Item = BlockId> {
        let last = self.bundles(block).filter(|&id| !self[id].is_debug()).last();
        let stops = last.is_some_and(|id| self.bundle_flags(id).contains(OpcodeFlags::BARRIER));
        let others = self.bundles(block).filter(|&id| !self[id].is_phi());
        let named = others.flat_map(|id| self.operands(id)).filter_map(Operand::as_block);
        named.chain(next.filter(|_| !stops))
    }

    /// What the machine says about an instruction's opcode.
    #[inline]
    pub fn descriptor(&self, id: InstrId) -> Descriptor<'static> {
        self.machine().descriptor(self[id].opcode)
    }

    /// An instruction's operands.
    #[inline]
    pub fn operands(&self, id: InstrId) -> &[Operand] {
        &self.operands[self.instrs[id].operands.range()]
    }

    /// The same for one of its instructions that is at hand.
    #[inline(always)]
    pub fn operands_of(&self, instr: &Instr) -> &[Operand] {
        &self.operands[instr.operands.range()]
    }

    /// An instruction's operands, to be changed in place.
    #[inline]
    pub fn operands_mut(&mut self, id: InstrId) -> &mut [Operand] {
        &mut self.operands[self.instrs[id].operands.range()]
    }

    /// Replaces an instruction's operands.
    pub fn set_operands(&mut self, id: InstrId, operands: &[Operand]) {
        let old = self.instrs[id].operands.range();
        self.instrs[id].operands = if operands.len() <= old.len() {
            let new = old.start..old.start + operands.len();
            self.operands[new.clone()].copy_from_slice(operands);
            Run::new(new)
        } else {
            self.add_operands(operands)
        };
    }

    /// What an instruction carries beyond its operands, flags and memory accesses.
    #[inline]
    pub fn attachments(&self, id: InstrId) -> Option<&Attachments> {
        if self.attachments.is_empty() { None } else { self.attachments.get(&id) }
    }

    #[inline]
    pub(crate) fn has_attachments(&self) -> bool {
        !self.attachments.is_empty()
    }

    /// An instruction's attachments, to be changed.
    pub fn attachments_mut(&mut self, id: InstrId) -> &mut Attachments {
        self.attachments.entry(id).or_default()
    }
}
