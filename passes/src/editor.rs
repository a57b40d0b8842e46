//! Changes an allocated function, where new blocks need live-ins and a place in the layout.

use std::mem::take;
use std::ops::{Deref, DerefMut};

use dagmir_mir::machine::{OpcodeFlags, PhysReg};
use dagmir_mir::{
    BlockId, Function, Instr, InstrFlags, InstrId, Operand, Position, RegFlags, Successor,
};

use crate::Cursor;
use crate::liveness::{Liveness, instr_after};

/// A [`Cursor`] in an allocated function, which can also add blocks.
///
/// Passes take it backwards through each block, so that no instruction is moved or looked at twice.
#[derive(Debug)]
pub struct Editor<'f> {
    cursor: Cursor<'f>,
    pub(crate) liveness: Liveness,
    /// For each block, the one that comes after it. It is empty until that is needed.
    following: Vec<Option<BlockId>>,
}

impl<'f> Editor<'f> {
    /// Lends an editor to `work`, and then puts the new blocks in their places.
    pub(crate) fn edit<T>(function: &'f mut Function, work: impl FnOnce(&mut Self) -> T) -> T {
        let position = Position::End(BlockId::from_index(0));
        let cursor = Cursor {
            function,
            position,
            location: None,
            flags: InstrFlags::empty(),
            lacking: None,
        };
        let mut editor = Editor { cursor, liveness: Liveness::default(), following: Vec::new() };
        let (old_blocks, outcome) = (editor.function.block_count(), work(&mut editor));
        if editor.function.block_count() > old_blocks {
            let after = |block: &BlockId| editor.following[block.index()];
            let layout = std::iter::successors(Some(editor.function.layout()[0]), after).collect();
            editor.function.set_layout(layout);
        }
        outcome
    }

    /// Adds before `id` from now on, as part of the same prologue, epilogue or line of source.
    #[inline]
    pub(crate) fn go_before(&mut self, id: InstrId) {
        let Instr { debug_location, flags, .. } = self.function[id];
        (self.position, self.location) = (Position::Before(id), debug_location);
        self.flags = flags & (InstrFlags::FRAME_SETUP | InstrFlags::FRAME_DESTROY);
    }

    /// Adds to the end of `block` from now on.
    pub fn go_to(&mut self, block: BlockId) {
        self.position = Position::End(block);
    }

    fn block(&self) -> BlockId {
        match self.position {
            Position::Start(block) | Position::End(block) => block,
            Position::Before(id) | Position::After(id) => {
                self.function[id].block().expect("an editor stands in a block")
            }
        }
    }

    /// The block that comes after `block`.
    pub(crate) fn block_after(&mut self, block: BlockId) -> Option<BlockId> {
        if self.following.is_empty() {
            self.following.resize(self.cursor.function.block_count(), None);
            for pair in self.cursor.function.layout().windows(2) {
                self.following[pair[0].index()] = Some(pair[1]);
            }
        }
        self.following[block.index()]
    }

    /// Whether any part of `reg` may hold a value here.
    pub(crate) fn is_live(&mut self, reg: PhysReg) -> bool {
        let (block, machine) = (self.block(), self.function.machine());
        let live = self.liveness.at(self.cursor.function, block, self.cursor.position);
        live.iter().any(|&other| machine.overlaps(reg, other))
    }

    /// Puts blocks in the place of the pseudo `id`. Control enters the first, and the last holds
    /// the rest of the old block. `fill` adds the instructions of the others, which may use the
    /// pseudo's explicit registers, and their edges follow from their branches.
    pub fn replace_with_blocks<const N: usize>(
        &mut self,
        id: InstrId,
        fill: impl FnOnce(&mut Self, [BlockId; N]),
    ) {
        let registers = self.function.operands(id).iter().filter_map(Operand::as_reg);
        let explicit = registers.filter(|it| !it.flags.contains(RegFlags::IMPLICIT));
        let named: Vec<_> = explicit.filter_map(|it| it.reg.phys()).collect();
        self.insert_blocks(&named, fill);
        self.function.remove(id);
    }

    /// The same at its position, where it then stands again. `named` is live into the new blocks.
    pub(crate) fn insert_blocks<const N: usize>(
        &mut self,
        named: &[PhysReg],
        fill: impl FnOnce(&mut Self, [BlockId; N]),
    ) {
        let (head, first_moved) = (self.block(), instr_after(self.function, self.position));
        let live_ins = self.live_ins(head, named);
        let after = self.block_after(head);
        let blocks: [BlockId; N] = std::array::from_fn(|_| self.function.add_block());
        let (first, rest) = (blocks[0], blocks[N - 1]);
        self.following.resize(self.cursor.function.block_count(), None);
        self.following[head.index()] = Some(first);
        self.following[rest.index()] = after;

        let mut moved = first_moved;
        while let Some(id) = moved {
            moved = self.function[id].next();
            self.function.place(id, Position::End(rest));
        }
        self.function[rest].successors = take(&mut self.function[head].successors);
        self.function[head].successors.push(Successor { block: first, probability: None });
        for block in blocks {
            self.function[block].live_ins = live_ins.iter().map(|&reg| reg.into()).collect();
        }
        self.go_to(first);
        fill(self, blocks);
        for pair in blocks.windows(2) {
            self.following[pair[0].index()] = Some(pair[1]);
            connect(self.function, pair[0], pair[1]);
        }
        self.position = first_moved.map_or(Position::End(rest), Position::Before);
        self.liveness.forget();
    }

    fn live_ins(&mut self, block: BlockId, named: &[PhysReg]) -> Vec<PhysReg> {
        let (function, machine) = (&*self.cursor.function, self.cursor.function.machine());
        let mut live = [self.liveness.at(function, block, self.cursor.position), named].concat();
        live.retain(|&reg| !function.reserved_registers().any(|it| machine.overlaps(it, reg)));
        live.sort_unstable();
        live.dedup();
        live
    }
}

/// Gives a new block the edges of its branches, and one to `next` if it falls through.
fn connect(function: &mut Function, block: BlockId, next: BlockId) {
    let is_barrier = |id| function.descriptor(id).flags().contains(OpcodeFlags::BARRIER);
    let falls = !function[block].last().is_some_and(is_barrier);
    let operands = function.instrs(block).flat_map(|id| function.operands(id));
    let all: Vec<_> = operands.filter_map(Operand::as_block).chain(falls.then_some(next)).collect();
    for to in all {
        if !function[block].has_successor(to) {
            function[block].successors.push(Successor { block: to, probability: None });
        }
    }
}

impl<'f> Deref for Editor<'f> {
    type Target = Cursor<'f>;

    fn deref(&self) -> &Cursor<'f> {
        &self.cursor
    }
}

impl<'f> DerefMut for Editor<'f> {
    fn deref_mut(&mut self) -> &mut Cursor<'f> {
        &mut self.cursor
    }
}
