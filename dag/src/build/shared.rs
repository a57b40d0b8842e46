//! Finds the node of a block that is equal to a new one.

use std::hash::{Hash, Hasher};

use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::{self as mir, BlockId, InstrFlags, Type};
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxHasher;
use smallvec::SmallVec;

use crate::{Effect, Graph, Marks, Node, NodeId, Op, Operand};

/// The pure instructions, each after its hash. What makes them equal is read from the graph.
#[derive(Default)]
pub(super) struct Shared(HashTable<(u32, NodeId)>);

/// All that makes two pure instructions equal.
pub(super) struct Key<'k> {
    block: BlockId,
    opcode: Opcode,
    flags: InstrFlags,
    is_divergent: bool,
    types: &'k [Type],
    operands: &'k [Operand],
}

impl<'k> Key<'k> {
    /// What a node is known by, if it can be shared.
    #[inline]
    pub(super) fn of(
        node: &Node,
        effect: Effect,
        block: BlockId,
        types: &'k [Type],
        operands: &'k [Operand],
    ) -> Option<Key<'k>> {
        let Op::Instr(opcode) = node.op else { return None };
        let is_pure = effect == Effect::None && node.glue.is_none() && node.memory.is_empty();
        let (flags, is_divergent) = (node.flags, node.marks.contains(Marks::DIVERGENT));
        is_pure.then_some(Key { block, opcode, flags, is_divergent, types, operands })
    }

    #[inline(always)]
    fn hash(&self) -> u32 {
        let mut hasher = FxHasher::default();
        (self.block, self.opcode).hash(&mut hasher);
        self.types.iter().for_each(|ty| ty.hash(&mut hasher));
        for operand in self.operands {
            match operand {
                Operand::Value(value) => value.hash(&mut hasher),
                Operand::Leaf(mir::Operand::Imm(number)) => number.hash(&mut hasher),
                rare => hash_operand(rare, &mut hasher),
            }
        }
        hasher.finish() as u32
    }

    fn is_of(&self, graph: &Graph, id: NodeId) -> bool {
        let (store, node) = (&graph.store, &graph.store[id]);
        // Its block may have been split since it was hashed.
        graph.block_of(id) == self.block
            && (node.op, node.flags) == (Op::Instr(self.opcode), self.flags)
            && node.marks.contains(Marks::DIVERGENT) == self.is_divergent
            && store.results(node).iter().map(|it| &it.ty).eq(self.types)
            && store.operands(node) == self.operands
    }
}

#[inline(never)]
fn hash_operand(operand: &Operand, hasher: &mut FxHasher) {
    operand.hash(hasher);
}

/// The table goes by the bits at both ends of 64.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Shared {
    /// The target's instructions that a graph has already.
    pub(super) fn instructions_of(graph: &Graph) -> Shared {
        let (mut shared, store) = (Shared::default(), &graph.store);
        for (index, node) in store.nodes().iter().enumerate() {
            let (id, Op::Instr(opcode)) = (NodeId::from_index(index), node.op) else { continue };
            if store.machine().descriptor(opcode).flags().contains(OpcodeFlags::GENERIC)
                || node.glued_user.is_some()
                || !graph.is_linked(id)
            {
                continue;
            }
            let types: SmallVec<[Type; 4]> = store.results(node).iter().map(|it| it.ty).collect();
            let (effect, block) = (graph.effect(id), graph.block_of(id));
            if let Some(key) = Key::of(node, effect, block, &types, store.operands(node)) {
                shared.find_or_add(graph, &key, id);
            }
        }
        shared
    }

    pub(super) fn reserve(&mut self, nodes: usize) {
        self.0.reserve(nodes, |entry| widen(entry.0));
    }

    /// The node that has this key. If there is none, `new` has it from here on.
    #[inline(always)]
    pub(super) fn find_or_add(
        &mut self,
        graph: &Graph,
        key: &Key<'_>,
        new: NodeId,
    ) -> Option<NodeId> {
        let hash = key.hash();
        let is_equal = |entry: &(u32, NodeId)| entry.0 == hash && key.is_of(graph, entry.1);
        match self.0.entry(widen(hash), is_equal, |entry| widen(entry.0)) {
            Entry::Occupied(known) => Some(known.get().1),
            Entry::Vacant(place) => {
                place.insert((hash, new));
                None
            }
        }
    }
}
