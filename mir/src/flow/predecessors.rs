//! The blocks that go to each block.

use crate::{BlockId, Function};

/// The predecessors of every block. A [`Cfg`](super::Cfg) has them too, and costs more.
#[derive(Clone, Debug)]
pub struct Predecessors {
    /// For each block and one more, where its predecessors start.
    starts: Vec<u32>,
    predecessors: Vec<BlockId>,
}

impl Predecessors {
    /// Reads the successors of the blocks in the layout.
    pub fn new(function: &Function) -> Predecessors {
        let count = function.block_count();
        let mut starts = vec![0u32; count + 1];
        for &from in function.layout() {
            function[from].successors.iter().for_each(|to| starts[to.block.index()] += 1);
        }
        let mut end = 0;
        for start in &mut starts {
            end += *start;
            *start = end;
        }
        let mut predecessors = vec![BlockId::from_index(0); end as usize];
        for &from in function.layout().iter().rev() {
            for to in &function[from].successors {
                let start = &mut starts[to.block.index()];
                *start -= 1;
                predecessors[*start as usize] = from;
            }
        }
        Predecessors { starts, predecessors }
    }

    /// The blocks that list `block` as a successor, in layout order.
    #[inline]
    pub fn of(&self, block: BlockId) -> &[BlockId] {
        let (start, end) = (self.starts[block.index()], self.starts[block.index() + 1]);
        &self.predecessors[start as usize..end as usize]
    }
}
