//! Numbers the registers, and finds those that are live into each block.

use dagmir_mir::{BlockFlags, BlockId, Function, Operand, VReg};
use smallvec::SmallVec;

use super::{Coloring, MOST_NODES, NO_COPY, NO_NODE, Node, NodeId};
use crate::lower::class_of;
use crate::registers::Registers;

/// Each round takes liveness once round a loop. A layout that needs more is too tangled to be quick.
const MOST_ROUNDS: usize = 16;

impl Coloring {
    pub(super) fn find_live_ins(
        &mut self,
        function: &Function,
        registers: &Registers<'_>,
    ) -> Option<()> {
        let (most, blocks) = (function.vregs.len().min(MOST_NODES), function.layout());
        self.numbers.clear();
        self.numbers.resize(function.vregs.len(), NO_NODE);
        self.nodes.clear();
        self.live_in.reset(function.block_count(), most);
        self.written.reset(function.block_count(), most);
        for &block in blocks {
            // The second is where `__builtin_setjmp` returns again.
            if function[block].flags.intersects(BlockFlags::SIDE_ENTRY | BlockFlags::ADDRESS_TAKEN)
            {
                return None;
            }
            for id in function.instrs(block).filter(|&id| !function[id].is_debug()) {
                let mut defs = SmallVec::<[usize; 4]>::new();
                for operand in function.operands(id).iter().filter_map(Operand::as_reg) {
                    let Some(reg) = operand.reg.virt() else { continue };
                    let node = self.number(function, registers, reg)?;
                    if operand.reads() && !self.written.get(block.index(), node) {
                        self.live_in.set(block.index(), node);
                    }
                    if operand.is_def() {
                        defs.push(node);
                    }
                }
                defs.iter().for_each(|&node| self.written.set(block.index(), node));
            }
        }
        self.live.reset(1, most);
        let has_loops = self.find_loops(function);
        for _ in 0..MOST_ROUNDS {
            let has_changed = blocks
                .iter()
                .rev()
                .fold(false, |any, &block| self.flow_through(function, block) | any);
            if !(has_changed && has_loops) {
                // A register that nothing has written may be in any.
                return self.live_in.row(blocks.first()?.index()).next().is_none().then_some(());
            }
        }
        None
    }

    /// Makes `live` what is live at the end of a block.
    #[inline]
    pub(super) fn start_at_end(&mut self, function: &Function, block: BlockId) {
        self.live.words_mut(0).fill(0);
        for edge in &function[block].successors {
            self.live.add(0, self.live_in.words(edge.block.index()));
        }
    }

    #[inline]
    fn number(
        &mut self,
        function: &Function,
        registers: &Registers<'_>,
        reg: VReg,
    ) -> Option<usize> {
        if self.numbers[reg.index()] == NO_NODE {
            let (class, group) = (class_of(function, reg), self.nodes.len() as NodeId);
            if self.nodes.len() == MOST_NODES || registers.is_stacked(class) {
                return None;
            }
            self.nodes.push(Node {
                class,
                group,
                home: None,
                taken: 0,
                masks: 0,
                first_copy: NO_COPY,
            });
            self.numbers[reg.index()] = group;
        }
        Some(self.numbers[reg.index()].into())
    }

    /// Says whether more has become live into the block.
    fn flow_through(&mut self, function: &Function, block: BlockId) -> bool {
        self.start_at_end(function, block);
        let passing = self.live.words(0).iter().zip(self.written.words(block.index()));
        let mut added = 0;
        for (own, (after, written)) in self.live_in.words_mut(block.index()).iter_mut().zip(passing)
        {
            added |= after & !written & !*own;
            *own |= after & !written;
        }
        added != 0
    }

    /// Takes each edge that goes back in the layout for a loop, and says whether there is any.
    fn find_loops(&mut self, function: &Function) -> bool {
        let blocks = function.layout();
        self.places.clear();
        self.places.resize(function.block_count(), (0, 0));
        blocks.iter().zip(0..).for_each(|(block, place)| self.places[block.index()].0 = place);
        // Until the end, each block has how the depth changes before it.
        let mut has_loops = false;
        for (place, &block) in blocks.iter().enumerate() {
            for edge in &function[block].successors {
                let (start, change) = &mut self.places[edge.block.index()];
                if *start as usize <= place {
                    (has_loops, *change) = (true, change.wrapping_add(1));
                    if let Some(after) = blocks.get(place + 1) {
                        let change = &mut self.places[after.index()].1;
                        *change = change.wrapping_sub(1);
                    }
                }
            }
        }
        blocks.iter().fold(0u32, |depth, block| {
            let own = &mut self.places[block.index()].1;
            *own = own.wrapping_add(depth);
            *own
        });
        has_loops
    }
}
