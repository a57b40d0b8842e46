//! Works out a built function's layout and successors.

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{self as mir, BlockId, Successor};
use smallvec::SmallVec;

use super::State;
use crate::{Error, ErrorKind, Operand};

impl State {
    pub(super) fn link_blocks(&mut self) -> Result<(), Error> {
        let mut edges = Edges { list: Vec::new(), positions: vec![usize::MAX; self.blocks.len()] };
        for position in 0..self.layout.len() {
            let block = self.layout[position];
            edges.list.clear();
            self.find_edges(position, &mut edges)
                .map_err(|kind| Error::in_function(self.graph.shell(), Some(block), kind))?;
            self.graph.shell_mut()[block].successors = SmallVec::from_slice(&edges.list);
        }
        let unused = self
            .graph
            .shell()
            .layout()
            .iter()
            .filter(|block| !self.blocks[block.index()].is_placed);
        self.layout.extend(unused);
        self.graph.shell_mut().set_layout(self.layout.clone());
        self.graph.order = std::mem::take(&mut self.layout);
        Ok(())
    }

    /// Those that were stated, then those that its nodes name, and then the one that it falls through.
    fn find_edges(&self, position: usize, edges: &mut Edges) -> Result<(), ErrorKind> {
        let (graph, block) = (&self.graph, self.layout[position]);
        for stated in &graph.shell()[block].successors {
            edges.add(stated.block).probability = stated.probability;
        }
        let mut flags = OpcodeFlags::empty();
        for id in graph.nodes_from(self.blocks[block.index()].first_terminator) {
            let own = graph.store[id].op.flags(graph.store.machine());
            if own.contains(OpcodeFlags::TERMINATOR) {
                flags |= own;
                graph
                    .store
                    .operands(&graph.store[id])
                    .iter()
                    .filter_map(|operand| operand.as_block())
                    .for_each(|to| _ = edges.add(to));
            }
        }
        let fault = |why: &str| Err(ErrorKind::Invalid(why.into()));
        if flags.contains(OpcodeFlags::INDIRECT_BRANCH) {
            for operand in graph.nodes(block).flat_map(|id| graph.operands(id)) {
                if let Operand::Leaf(mir::Operand::JumpTable(table, _)) = operand {
                    graph.shell().jump_tables.tables[table.index()]
                        .iter()
                        .for_each(|&to| _ = edges.add(to));
                }
            }
            if edges.list.is_empty() && !flags.contains(OpcodeFlags::RETURN) {
                return fault(
                    "a computed branch needs a jump table in its block, or stated successors",
                );
            }
        }
        match self.layout.get(position + 1) {
            _ if self.blocks[block.index()].is_closed => {}
            Some(&next) => _ = edges.add(next),
            None => return fault("the last block must end in a return, a jump or `unreachable`"),
        }
        if edges.list.iter().any(|edge| edge.block == self.layout[0]) {
            return Err(ErrorKind::BranchToEntry);
        }
        match edges.list.iter().find(|edge| !self.blocks[edge.block.index()].is_placed) {
            Some(edge) => {
                let number = graph.shell()[edge.block].number;
                fault(&format!("this block goes to `bb.{number}`, which was never switched to"))
            }
            None => Ok(()),
        }
    }
}

/// The edges of one block, each once.
struct Edges {
    list: Vec<Successor>,
    /// By block, where it is in the list if it is there at all.
    positions: Vec<usize>,
}

impl Edges {
    fn add(&mut self, block: BlockId) -> &mut Successor {
        let position = &mut self.positions[block.index()];
        if self.list.get(*position).is_none_or(|edge| edge.block != block) {
            *position = self.list.len();
            self.list.push(Successor { block, probability: None });
        }
        &mut self.list[*position]
    }
}
