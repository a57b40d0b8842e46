//! Works out a built function's layout and successors.

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{self as mir, BlockId, Successor};
use indexmap::IndexMap;

use super::State;
use crate::{Error, ErrorKind, Operand};

/// What a block's nodes say about where it goes.
#[derive(Clone, Default)]
struct Exits {
    blocks: Vec<BlockId>,
    tables: Vec<usize>,
    flags: OpcodeFlags,
}

impl State<'_> {
    pub(super) fn link_blocks(&mut self) -> Result<(), Error> {
        for (position, exits) in self.exits().into_iter().enumerate() {
            let block = self.layout[position];
            let fault = |why: &str| {
                Error::in_function(self.graph.shell(), Some(block), ErrorKind::Invalid(why.into()))
            };
            let stated = &self.graph.shell()[block].successors;
            let mut edges: IndexMap<_, _> =
                stated.iter().map(|edge| (edge.block, edge.probability)).collect();
            let is_computed = exits.flags.contains(OpcodeFlags::INDIRECT_BRANCH);
            let tables = exits.tables.iter().filter(|_| is_computed);
            let through_tables =
                tables.flat_map(|&table| &self.graph.shell().jump_tables.tables[table]);
            for &to in exits.blocks.iter().chain(through_tables) {
                edges.entry(to).or_default();
            }
            if is_computed && edges.is_empty() && !exits.flags.contains(OpcodeFlags::RETURN) {
                return Err(fault(
                    "a computed branch needs a jump table in its block, or stated successors",
                ));
            }
            let stops = self.blocks[block.index()].is_closed;
            match self.layout.get(position + 1) {
                _ if stops => {}
                Some(&next) => _ = edges.entry(next).or_default(),
                None => {
                    return Err(fault(
                        "the last block must end in a return, a jump or `unreachable`",
                    ));
                }
            }
            if edges.contains_key(&self.layout[0]) {
                return Err(Error::in_function(
                    self.graph.shell(),
                    Some(block),
                    ErrorKind::BranchToEntry,
                ));
            }
            if let Some(to) = edges.keys().find(|to| !self.blocks[to.index()].is_placed) {
                let number = self.graph.shell()[*to].number;
                return Err(fault(&format!(
                    "this block goes to `bb.{number}`, which was never switched to"
                )));
            }
            let edges =
                edges.into_iter().map(|(block, probability)| Successor { block, probability });
            self.graph.shell_mut()[block].successors = edges.collect();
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

    /// In the order of the layout.
    fn exits(&self) -> Vec<Exits> {
        let mut all = vec![Exits::default(); self.blocks.len()];
        for id in self.layout.iter().flat_map(|&block| self.graph.nodes(block)) {
            let exits = &mut all[self.graph.block_of(id).index()];
            let flags = self.graph.store[id].op.flags(self.graph.store.machine());
            let is_terminator = flags.contains(OpcodeFlags::TERMINATOR);
            if is_terminator {
                exits.flags |= flags;
            }
            for operand in self.graph.operands(id) {
                match operand {
                    Operand::Leaf(mir::Operand::Block(to, _)) if is_terminator => {
                        exits.blocks.push(to)
                    }
                    Operand::Leaf(mir::Operand::JumpTable(table, _)) => {
                        exits.tables.push(table.index())
                    }
                    _ => {}
                }
            }
        }
        self.layout.iter().map(|block| std::mem::take(&mut all[block.index()])).collect()
    }
}
