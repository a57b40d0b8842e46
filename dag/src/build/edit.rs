//! Replaces a graph's nodes with what a builder makes in their places.

use std::cell::{Ref, RefCell, RefMut};
use std::iter::successors;
use std::ops::Deref;

use dagmir_core::{Constant, Type};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{self as mir, BlockId, InstrFlags, MemOperand, Predecessors, Probability};
use smallvec::SmallVec;
use typed_arena::Arena;

use super::shared::Shared;
use super::{Block, Builder, Input, Interned, State, Value};
use crate::graph::PhiInput;
use crate::{Error, ErrorKind, Graph, NodeId, Op, Operand};

/// A [`Builder`] whose nodes go before the node that was last [opened](Editor::open), and share its
/// place in the source. See [`Graph::edit`].
#[derive(Debug)]
pub struct Editor<'b, 'a> {
    builder: &'b Builder<'a>,
    /// By block. It is empty until control flow changes.
    growth: RefCell<Vec<Growth>>,
}

/// How a block belongs to the run of blocks that one of the old ones has become.
#[derive(Clone, Copy, Debug)]
struct Growth {
    origin: BlockId,
    next: Option<BlockId>,
    /// Whether the origin has lost its successors.
    has_changed: bool,
}

/// A node that is being replaced.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Opened {
    /// What it does.
    pub op: Op,
    /// What may be assumed about it.
    pub flags: InstrFlags,
    /// Its operands. A file can have given it any.
    pub operands: SmallVec<[Input; 4]>,
    /// The types of its results.
    pub results: SmallVec<[Type; 2]>,
    /// Its accesses to memory.
    pub accesses: Vec<Interned<MemOperand>>,
}

/// A `PHI` that has been taken out of its graph.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OpenedPhi {
    /// Its value, which has to be replaced.
    pub result: Value,
    /// Its block.
    pub block: Block,
    /// What it takes from each predecessor.
    pub inputs: Vec<(Value, Block)>,
}

/// Where an editor has got to.
pub(super) struct Cursor {
    pub(super) node: NodeId,
    /// By node, a number that grows along each block.
    pub(super) ranks: Vec<u32>,
}

impl Graph {
    /// Lets `work` replace nodes, and gives the graph or the first mistake.
    pub fn edit(self, work: impl FnOnce(&Editor<'_, '_>)) -> Result<Graph, Error> {
        let arena = Arena::new();
        let mut builder = Builder::new(self, &arena);
        let State { graph, shared, .. } = builder.state.get_mut();
        *shared = Shared::instructions_of(graph);
        let editor = Editor { builder: &builder, growth: RefCell::default() };
        work(&editor);
        let growth = editor.growth.into_inner();
        let State { mut graph, error, .. } = builder.state.into_inner();
        error.map_or(Ok(()), Err)?;
        if !growth.is_empty() {
            graph.take_in(&growth);
        }
        Ok(graph)
    }

    /// Lays out the new blocks, and has them feed `PHI`s as the blocks that they grew from did.
    fn take_in(&mut self, growth: &[Growth]) {
        let with_new = |blocks: &[BlockId]| -> Vec<BlockId> {
            let old = blocks.iter().filter(|block| growth[block.index()].origin == **block);
            old.flat_map(|&block| successors(Some(block), |it| growth[it.index()].next)).collect()
        };
        self.order = with_new(&self.order);
        let layout = with_new(self.shell().layout());
        self.shell_mut().set_layout(layout);

        let (predecessors, mut phis) =
            (Predecessors::new(self.shell()), std::mem::take(&mut self.phis));
        let mut given = vec![None; growth.len()];
        let has_grown =
            |input: &PhiInput| growth[growth[input.from.index()].origin.index()].has_changed;
        for phi in phis.iter_mut().filter(|phi| phi.inputs.iter().any(has_grown)) {
            let (old, sources) =
                (std::mem::take(&mut phi.inputs), predecessors.of(self.home_of(phi.result)));
            old.iter().for_each(|&input| given[input.from.index()] = Some(input));
            phi.inputs.extend(sources.iter().filter_map(|&from| {
                let input = given[from.index()].or(given[growth[from.index()].origin.index()])?;
                Some(PhiInput { from, ..input })
            }));
            old.iter().for_each(|input| given[input.from.index()] = None);
        }
        self.phis = phis;
    }
}

impl<'a> Deref for Editor<'_, 'a> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        self.builder
    }
}

impl Editor<'_, '_> {
    /// The graph as it is. Nothing can be built while this is held.
    pub fn graph(&self) -> Ref<'_, Graph> {
        Ref::map(self.state.borrow(), |state| &state.graph)
    }

    /// Whether there has been a mistake.
    #[inline]
    pub fn has_failed(&self) -> bool {
        self.state.borrow().error.is_some()
    }

    /// Has new nodes go before this one.
    pub fn move_to(&self, id: NodeId) {
        let State { graph, cursor, current, .. } = &mut *self.state.borrow_mut();
        let cursor = cursor.get_or_insert_with(|| {
            let mut ranks = Vec::with_capacity(2 * graph.store.node_count());
            ranks.resize(graph.store.node_count(), 0);
            let mut rank = 0;
            graph.all_nodes().for_each(|id| (ranks[id.index()], rank) = (rank, rank + 1));
            Cursor { node: id, ranks }
        });
        (cursor.node, *current) = (id, graph.block_of(id));
    }

    /// Has new nodes go before the one that gives a value, unless that is a `PHI`.
    pub fn move_to_producer(&self, value: Value) {
        let producer = |id| {
            let graph = self.graph();
            Some(graph.store[graph.resolve(id)].node).filter(|&node| graph.is_linked(node))
        };
        self.own(value).and_then(producer).into_iter().for_each(|node| self.move_to(node));
    }

    /// Has new nodes go before this one, to [replace](Editor::replace) it.
    pub fn open(&self, id: NodeId) -> Opened {
        self.move_to(id);
        let (state, tag) = (&mut *self.state.borrow_mut(), self.tag);
        let node = state.graph.store[id];
        if node.glue.or(node.glued_user).is_some() {
            let why = "this node becomes several instructions, so it cannot be glued";
            state.fail(ErrorKind::Invalid(why.into()), self.place());
        }
        let (graph, accesses) = (&state.graph, state.graph.shell().memory(node.memory));
        let mut opened = Opened {
            op: node.op,
            flags: node.flags,
            operands: SmallVec::new(),
            results: SmallVec::new(),
            accesses: accesses.iter().map(|&inner| Interned { tag: Some(tag), inner }).collect(),
        };
        graph.operands(id).for_each(|operand| opened.operands.push(Input::own(tag, operand)));
        graph.store.results(&node).iter().for_each(|it| opened.results.push(it.ty));
        opened
    }

    /// Removes the node that was last opened, and has these values take the places of its results.
    pub fn replace(&self, results: &[Value]) {
        let Some(id) = self.state.borrow().cursor.as_ref().map(|cursor| cursor.node) else {
            return;
        };
        let old = self.graph().store[id].results();
        for (position, old) in old.enumerate() {
            self.replace_value(
                Value { tag: self.tag, id: old },
                results.get(position).copied().unwrap_or(self.no_value()),
            );
        }
        self.state.borrow_mut().graph.remove(id);
    }

    /// Has all that reads `old` read `new`.
    pub fn replace_value(&self, old: Value, new: Value) {
        if let (Some(old), Some(new)) = (self.own(old), self.own(new)) {
            self.state.borrow_mut().graph.replace_uses(old, new);
        }
    }

    /// The operands of the node that gives a value, if it has this opcode.
    pub fn operands_of(&self, value: Value, opcode: Opcode) -> Option<SmallVec<[Input; 4]>> {
        self.with_operands(value, opcode, |graph, operands| {
            operands.iter().map(|&it| Input::own(self.tag, graph.resolve_operand(it))).collect()
        })
    }

    /// One of those.
    pub fn operand_of(&self, value: Value, opcode: Opcode, position: usize) -> Option<Input> {
        self.with_operands(value, opcode, |graph, operands| {
            Some(Input::own(self.tag, graph.resolve_operand(*operands.get(position)?)))
        })?
    }

    /// The number that an operand is, if it has a type of its own.
    pub fn number_of(&self, input: Input) -> Option<Constant> {
        match input.as_operand()? {
            Operand::Leaf(mir::Operand::Float { ty, bits }) => Constant::scalar(ty, bits.into()),
            Operand::Leaf(mir::Operand::Wide(id)) => self.graph().shell().wide(id).cloned(),
            _ => None,
        }
    }

    /// Takes out the `PHI`s whose types are chosen.
    pub fn take_phis(&self, is_chosen: impl Fn(Type) -> bool) -> Vec<OpenedPhi> {
        let (State { graph, phis: positions, .. }, tag) = (&mut *self.state.borrow_mut(), self.tag);
        let (store, mut phis) = (&graph.store, std::mem::take(&mut graph.phis));
        let opened =
            phis.extract_if(.., |phi| is_chosen(store[phi.result].ty)).map(|phi| OpenedPhi {
                result: Value { tag, id: phi.result },
                block: Block { tag, id: graph.home_of(phi.result) },
                inputs: phi
                    .inputs
                    .iter()
                    .map(|it| (Value { tag, id: it.value }, Block { tag, id: it.from }))
                    .collect(),
            });
        let opened = opened.collect();
        *positions = phis.iter().map(|phi| phi.result).zip(0..).collect();
        graph.phis = phis;
        opened
    }

    /// A stack object for a canary, which lies above all other locals.
    pub fn canary_slot(&self) -> super::Slot {
        let slot = self.stack_slot(8, 8);
        let shell = &mut self.state.borrow_mut().graph.store.shell;
        shell.frame.canary = Some(shell[slot.id].id);
        slot
    }

    /// Takes the current block's successors away.
    pub fn take_successors(&self) -> Vec<(Block, Option<Probability>)> {
        let mut growth = self.growth();
        let State { graph, current, .. } = &mut *self.state.borrow_mut();
        let origin = growth[current.index()].origin;
        growth[origin.index()].has_changed = true;
        let edges = std::mem::take(&mut graph.shell_mut()[*current].successors);
        edges
            .iter()
            .map(|edge| (Block { tag: self.tag, id: edge.block }, edge.probability))
            .collect()
    }

    /// Whether a block has neither a node nor a successor, so that control never comes to it.
    pub fn is_dead_end(&self, block: Block) -> bool {
        let graph = self.graph();
        block.tag == self.tag
            && graph.nodes(block.id).next().is_none()
            && graph.shell()[block.id].successors.is_empty()
    }

    /// A block directly after the current one, whose successors have to be [stated](Builder::successor).
    /// To an old block's `PHI`s, it gives what the block that it has grown from gave.
    pub fn new_block(&self) -> Block {
        let mut growth = self.growth();
        let (before, new) = (self.current_block().id.index(), self.block());
        let like = growth[before];
        growth.push(like);
        growth[before].next = Some(new.id);
        new
    }

    fn growth(&self) -> RefMut<'_, Vec<Growth>> {
        let mut growth = self.growth.borrow_mut();
        let old = (growth.len()..self.graph().shell().block_count()).map(BlockId::from_index);
        growth.extend(old.map(|origin| Growth { origin, next: None, has_changed: false }));
        growth
    }

    /// Moves the open node and those after it to a [new block](Editor::new_block), which it gives.
    /// The current block is left with no successor.
    pub fn split(&self) -> Block {
        let tail = self.new_block();
        if let State { graph, cursor: Some(cursor), .. } = &mut *self.state.borrow_mut() {
            graph.move_tail(cursor.node, tail.id);
        }
        self.take_successors();
        tail
    }
}
