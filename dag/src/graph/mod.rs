//! A function as one graph in SSA form, which passes edit.
//!
//! Each block lists its nodes in the order of their effects, so there are no chains. A value can be
//! read wherever its node dominates, so there are no copies between blocks. [Freezing](freeze) adds
//! both, once, when the last pass is done.
//!
//! Every edit takes constant time, but for splitting a block. Nodes are never deleted, only
//! unlinked, and a value that is replaced forwards to its heir: there are no use lists to keep.

mod branches;
mod effect;
mod freeze;
mod improve;
mod provenance;
mod salvage;
mod spare;
mod stable;
mod substitute;
mod sweep;
mod thaw;
mod unwind;
mod verify;

use std::cell::Cell;
use std::iter::successors;

use dagmir_core::Signature;
use dagmir_mir::machine::{OpcodeFlags, Subtarget};
use dagmir_mir::{self as mir, BlockId, Label, LabelKind, Metadata, Successor, Symbol, Type, VReg};

pub use effect::Effect;
pub use improve::{Addressing, Extension, Extensions, Index, Tuning};
pub use provenance::Counterparts;

use crate::function::{Origin, Pools};
use crate::{
    DebugLabel, DebugValue, Error, ErrorKind, Frame, Function, Item, Needs, Node, NodeId, Op,
    Operand, ValueId,
};

/// A function in SSA form, whose nodes can be added, removed and replaced.
///
/// [`Graph::build`] and [`Graph::thaw`] make one, and [`Graph::freeze`] turns it into DAGs. A
/// file's `mir` or `split` line is an [`Op::TokenFactor`] here, with the effect of a write.
#[derive(Clone, Debug)]
pub struct Graph {
    /// It has no DAGs and no `PHI`s: its pools hold every node that there has been.
    pub(crate) store: Function,
    /// By node.
    links: Vec<Link>,
    /// By value.
    values: Vec<ValueState>,
    /// By block.
    blocks: Vec<BlockState>,
    /// The order in which blocks are emitted.
    pub(crate) order: Vec<BlockId>,
    pub(crate) phis: Vec<PhiNode>,
    /// In the order of the file, which is that of their nodes' indices.
    barriers: Vec<Barrier>,
    /// By node, if they are [recorded](Graph::record_causes).
    causes: Option<Vec<Option<NodeId>>>,
}

#[derive(Clone, Copy, Debug)]
struct Link {
    block: BlockId,
    state: State,
    effect: Effect,
    previous: Option<NodeId>,
    next: Option<NodeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Linked,
    Removed,
    /// It only stands for a value that is in a register when its block starts.
    Register,
}

#[derive(Clone, Debug)]
struct ValueState {
    /// Itself, unless it has been replaced.
    heir: Cell<ValueId>,
    /// Where it is to be if another block reads it.
    register: Option<VReg>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct BlockState {
    first: Option<NodeId>,
    last: Option<NodeId>,
    pub(crate) debug_values: Vec<DebugValue>,
    debug_labels: Vec<DebugLabel>,
}

/// Where a file's `mir` or `split` line ends a DAG.
#[derive(Clone, Debug)]
struct Barrier {
    /// A `TokenFactor` that writes, so no effect moves past it.
    node: NodeId,
    /// The line. The block that a `split` fills has a barrier without one.
    item: Option<Item>,
    /// Those of the DAG that it ends.
    debug_values: Vec<DebugValue>,
    debug_labels: Vec<DebugLabel>,
}

/// Where in the user's source something was made.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub(crate) line: u32,
    pub(crate) caller: Option<&'static std::panic::Location<'static>>,
}

#[derive(Clone, Debug)]
pub(crate) struct PhiNode {
    pub(crate) result: ValueId,
    pub(crate) inputs: Vec<PhiInput>,
    debug_location: Option<Metadata>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct PhiInput {
    pub(crate) value: ValueId,
    pub(crate) from: BlockId,
    pub(crate) place: Place,
}

/// Reading.
impl Graph {
    /// What nodes, values and constants are: `graph.store()[node]`. Operands there may name values
    /// that have been replaced; see [`Graph::operands`].
    #[inline]
    pub fn store(&self) -> &Function {
        &self.store
    }

    /// The blocks, stack objects and other tables.
    #[inline]
    pub fn shell(&self) -> &mir::Function {
        &self.store.shell
    }

    /// Its blocks, in the order of emission.
    pub fn blocks(&self) -> &[BlockId] {
        &self.order
    }

    /// The nodes of a block, each after those that it reads.
    #[inline]
    pub fn nodes(&self, block: BlockId) -> impl Iterator<Item = NodeId> {
        self.nodes_from(self.blocks[block.index()].first)
    }

    /// A node, and those after it in its block.
    #[inline]
    pub(crate) fn nodes_from(&self, first: Option<NodeId>) -> impl Iterator<Item = NodeId> {
        successors(first, |id| self.links[id.index()].next)
    }

    /// The nodes of all blocks.
    pub fn all_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.order.iter().flat_map(|&block| self.nodes(block))
    }

    /// The block of a node.
    #[inline]
    pub fn block_of(&self, node: NodeId) -> BlockId {
        self.links[node.index()].block
    }

    /// How a node is ordered against others, beyond its operands.
    #[inline]
    pub fn effect(&self, node: NodeId) -> Effect {
        self.links[node.index()].effect
    }

    /// A node's operands, with each value as it is now.
    #[inline]
    pub fn operands(&self, node: NodeId) -> impl ExactSizeIterator<Item = Operand> {
        self.store.operands(&self.store[node]).iter().map(|&operand| self.resolve_operand(operand))
    }

    #[inline]
    pub(crate) fn resolve_operand(&self, operand: Operand) -> Operand {
        match operand {
            Operand::Value(value) => Operand::Value(self.resolve(value)),
            leaf => leaf,
        }
    }

    /// The result of each `PHI`, and what it takes from each predecessor.
    pub fn phis(&self) -> impl Iterator<Item = (ValueId, Vec<(ValueId, BlockId)>)> {
        let resolved = |input: &PhiInput| (self.resolve(input.value), input.from);
        self.phis.iter().map(move |phi| (phi.result, phi.inputs.iter().map(resolved).collect()))
    }

    /// The values that `PHI`s take, once for each time.
    pub fn phi_inputs(&self) -> impl Iterator<Item = ValueId> {
        self.phis.iter().flat_map(|phi| &phi.inputs).map(|input| self.resolve(input.value))
    }

    /// The value that stands for `value` now.
    #[inline]
    pub fn resolve(&self, mut value: ValueId) -> ValueId {
        loop {
            let link = &self.values[value.index()].heir;
            let heir = link.get();
            if heir == value {
                return value;
            }
            // Halving the path keeps long chains of replacements from being walked again.
            link.set(self.values[heir.index()].heir.get());
            value = link.get();
        }
    }

    /// What keeps its nodes from being emitted.
    pub fn needs(&self) -> Needs {
        Needs::of(&self.store, self.all_nodes().map(|id| &self.store[id]))
    }

    /// Whether it has generic nodes, or any value a type that no register holds.
    pub fn needs_selection(&self) -> bool {
        let subtarget = self.shell().subtarget();
        let is_homeless = |value: ValueId| {
            let ty = self.store[value].ty;
            ty != Type::Untyped && subtarget.type_class(ty, Default::default()).is_none()
        };
        let flags = |id: NodeId| self.store[id].op.flags(self.store.machine());
        self.all_nodes().any(|id| flags(id).contains(OpcodeFlags::GENERIC))
            || self.phis.iter().any(|phi| is_homeless(phi.result))
            || self.all_nodes().any(|id| self.store[id].results().any(is_homeless))
    }

    /// An error that shows a node.
    #[cold]
    pub fn error_at(&self, node: NodeId, kind: ErrorKind) -> Error {
        Error::at_nodes(&self.store, self.block_of(node), [node], kind)
    }

    /// Whether a node is in its block.
    #[inline]
    pub fn is_linked(&self, node: NodeId) -> bool {
        self.links[node.index()].state == State::Linked
    }

    fn is_barrier(&self, node: NodeId) -> bool {
        self.barriers.binary_search_by_key(&node.index(), |barrier| barrier.node.index()).is_ok()
    }

    /// Whether a value is an argument register or a `PHI`, and not the result of a node.
    #[inline]
    pub fn is_register(&self, value: ValueId) -> bool {
        self.links[self.store[value].node.index()].state == State::Register
    }

    #[inline]
    pub(crate) fn home_of(&self, value: ValueId) -> BlockId {
        self.block_of(self.store[value].node)
    }

    /// The name that was given to this very value.
    pub(crate) fn name_of(&self, value: ValueId) -> Option<Symbol> {
        let node = self.store[value].node;
        match self.store.label(node).kind() {
            LabelKind::Name(name) if self.store[node].result(0) == Some(value) => Some(name),
            _ if self.store.pools.result_names.is_empty() => None,
            _ => self.store.pools.result_names.get(&value).copied(),
        }
    }
}

/// Editing.
impl Graph {
    pub(crate) fn new(shell: mir::Function) -> Graph {
        let (flow, count) = (Default::default(), shell.block_count());
        let store = Function {
            shell,
            frame: Frame::default(),
            items: Vec::new(),
            pools: Pools::default(),
            flow,
        };
        let (links, values, blocks, order, phis, barriers, causes) = Default::default();
        let mut graph = Graph { store, links, values, blocks, order, phis, barriers, causes };
        graph.reuse_memory();
        graph.blocks.resize(count, BlockState::default());
        graph
    }

    /// The blocks, stack objects and other tables, to be changed.
    pub fn shell_mut(&mut self) -> &mut mir::Function {
        self.store.flow.take();
        &mut self.store.shell
    }

    /// Gives a processor to a function that belongs to no target.
    pub fn set_subtarget(&mut self, subtarget: &Subtarget) -> Result<(), Error> {
        let (own, other) = (self.store.machine(), subtarget.machine());
        if !own.is_portable() {
            let kind =
                ErrorKind::WrongTarget { expected: other.name().into(), found: own.name().into() };
            return Err(Error::in_function(self.shell(), None, kind));
        }
        self.store.shell.set_subtarget(subtarget);
        Ok(())
    }

    /// Takes the function's signature away, for lowering.
    pub fn take_signature(&mut self) -> Option<Signature> {
        self.store.frame.signature.take()
    }

    /// Adds a node directly before `next`, whose place in the source it shares. Of `node`'s edges,
    /// only the glue counts.
    pub fn insert_before(
        &mut self,
        next: NodeId,
        node: Node,
        effect: Effect,
        types: &[Type],
        operands: &[Operand],
    ) -> NodeId {
        self.insert_for(next, self.block_of(next), node, effect, types, operands)
    }

    /// The same if `origin` is in `block`. To any other block, it adds the node at the end.
    pub(crate) fn insert_for(
        &mut self,
        origin: NodeId,
        block: BlockId,
        mut node: Node,
        effect: Effect,
        types: &[Type],
        operands: &[Operand],
    ) -> NodeId {
        (node.order, node.debug_location) =
            (self.store[origin].order, self.store[origin].debug_location);
        let next = Some(origin).filter(|&origin| self.block_of(origin) == block);
        let link = self.make_room(NodeId::from_index(self.links.len()), block, effect, next);
        let id = self.create(node, self.place_of(origin), link, types, operands);
        if let Some(causes) = &mut self.causes {
            provenance::record(causes, id, origin);
        }
        id
    }

    /// Takes a node out of its block. Its results have to be replaced, unless nothing reads them.
    #[inline]
    pub fn remove(&mut self, node: NodeId) {
        let Link { block, state: State::Linked, previous, next, .. } = self.links[node.index()]
        else {
            return;
        };
        self.links[node.index()].state = State::Removed;
        self.join(block, previous, next);
    }

    /// Has all that reads `old` read `new` instead, which inherits its name and its register.
    pub fn replace_uses(&mut self, old: ValueId, new: ValueId) {
        let (old, new) = (self.resolve(old), self.resolve(new));
        self.values[old.index()].heir.set(new);
        if self.store.pools.has_named_nodes
            && let (Some(name), None) = (self.name_of(old), self.name_of(new))
        {
            self.store.pools.set_name(new, name);
        }
        if self.store[old].ty == self.store[new].ty && !self.is_register(old) {
            self.values[new.index()].register = self.register_of(new).or(self.register_of(old));
        }
    }

    /// Gives a new node what a call's or another instruction's old node carries.
    #[inline]
    pub fn move_attachments(&mut self, from: NodeId, to: NodeId) {
        let pools = &mut self.store.pools;
        if !pools.attachments.is_empty()
            && let Some(attachments) = pools.attachments.remove(&from)
        {
            pools.attachments.insert(to, attachments);
        }
    }

    /// Changes the type of every value.
    pub fn map_types(&mut self, new_type: impl Fn(Type) -> Type) {
        self.store.pools.values.iter_mut().for_each(|value| value.ty = new_type(value.ty));
    }

    /// Moves `first` and the nodes after it to a new block, which the old one falls through to and
    /// which takes over its successors. It takes time for those nodes, and for the `PHI`s.
    pub fn split_block(&mut self, first: NodeId) -> BlockId {
        let (old, new) = (self.block_of(first), self.add_block());
        self.move_tail(first, new);
        for input in self.phis.iter_mut().flat_map(|phi| &mut phi.inputs) {
            input.from = if input.from == old { new } else { input.from };
        }
        let shell = &mut self.store.shell;
        let with_new = |blocks: &[BlockId]| -> Vec<BlockId> {
            let others = blocks.iter().copied().filter(|&block| block != new);
            others
                .flat_map(|block| [Some(block), (block == old).then_some(new)])
                .flatten()
                .collect()
        };
        shell.set_layout(with_new(shell.layout()));
        self.order = with_new(&self.order);
        new
    }

    /// The part of a split that leaves the `PHI`s and the layout alone.
    pub(crate) fn move_tail(&mut self, first: NodeId, new: BlockId) {
        let old = self.block_of(first);
        let (previous, last) = (self.links[first.index()].previous, self.blocks[old.index()].last);
        self.join(old, previous, None);
        self.join(new, None, Some(first));
        self.blocks[new.index()].last = last;
        for id in self.nodes(new).collect::<Vec<_>>() {
            self.links[id.index()].block = new;
        }

        let [head, tail] =
            self.blocks.get_disjoint_mut([old.index(), new.index()]).expect("one is new");
        let start = self.store[first].order;
        tail.debug_values = head.debug_values.extract_if(.., |it| it.order >= start).collect();
        tail.debug_labels = head.debug_labels.extract_if(.., |it| it.order >= start).collect();
        let shell = &mut self.store.shell;
        let only = [Successor { block: new, probability: None }].into_iter().collect();
        shell[new].successors = std::mem::replace(&mut shell[old].successors, only);
    }

    /// Makes room for about so many more nodes.
    pub fn reserve(&mut self, nodes: usize) {
        /// Doubling would waste more than a large function can spare.
        fn grow<T>(list: &mut Vec<T>, more: usize) {
            if list.capacity() - list.len() < more {
                // Reallocating would copy the room that is not in use too.
                let mut larger = Vec::with_capacity(list.len() + more + list.len() / 8);
                larger.append(list);
                *list = larger;
            }
        }
        let pools = &mut self.store.pools;
        grow(&mut pools.nodes, nodes);
        grow(&mut pools.origins, nodes);
        grow(&mut pools.values, nodes / 2);
        grow(&mut pools.operands, 3 * nodes);
        grow(&mut self.links, nodes);
        grow(&mut self.values, nodes / 2);
    }

    pub(crate) fn reserve_blocks(&mut self, blocks: usize) {
        self.blocks.reserve(blocks);
    }

    pub(crate) fn add_block(&mut self) -> BlockId {
        self.store.flow.take();
        self.blocks.push(BlockState::default());
        self.store.shell.add_block()
    }

    pub(crate) fn block_mut(&mut self, block: BlockId) -> &mut BlockState {
        &mut self.blocks[block.index()]
    }

    /// Adds a node to the end of a block.
    #[inline(always)]
    pub(crate) fn append(
        &mut self,
        (block, place): (BlockId, Place),
        node: Node,
        effect: Effect,
        types: &[Type],
        operands: &[Operand],
    ) -> NodeId {
        let link = self.make_room(NodeId::from_index(self.links.len()), block, effect, None);
        self.create(node, place, link, types, operands)
    }

    /// Moves a node before `next`, and gives it that one's place in the source. The caller answers
    /// for the order of effects.
    pub(crate) fn move_beside(&mut self, id: NodeId, next: NodeId) {
        let Node { order, debug_location, .. } = self.store[next];
        let node = &mut self.store.pools.nodes[id.index()];
        (node.order, node.debug_location) = (order, debug_location);
        self.move_before(id, next);
    }

    pub(crate) fn move_before(&mut self, id: NodeId, next: NodeId) {
        self.remove(id);
        self.link(id, Some(next));
    }

    /// A value that is in a register when `block` starts. Freezing makes one if it has none.
    pub(crate) fn add_register_value(
        &mut self,
        (block, place): (BlockId, Place),
        ty: Type,
        register: Option<VReg>,
    ) -> ValueId {
        let (value, leaf) = (ValueId::from_index(self.values.len()), register.map(read));
        let link = Link::new(block, State::Register);
        self.create(Node::new(Op::CopyFromReg), place, link, &[ty], leaf.as_slice());
        self.values[value.index()].register = register;
        value
    }

    pub(crate) fn add_phi(&mut self, at: (BlockId, Place), ty: Type) -> ValueId {
        let result = self.add_register_value(at, ty, None);
        self.phis.push(PhiNode { result, inputs: Vec::new(), debug_location: None });
        result
    }

    #[inline(always)]
    fn create(
        &mut self,
        node: Node,
        place: Place,
        link: Link,
        types: &[Type],
        operands: &[Operand],
    ) -> NodeId {
        let pools = &mut self.store.pools;
        let label = Label::number(pools.nodes.len() as u32);
        for _ in types {
            self.values.push(ValueState::new(ValueId::from_index(self.values.len())));
        }
        self.links.push(link);
        let origin = Origin { label, line: place.line, caller: place.caller };
        let id = pools.add_node(node, origin, types);
        pools.set_operands(id, operands.iter().copied());
        id
    }

    /// Puts a node into its block before `next`, or else at the end.
    fn link(&mut self, id: NodeId, next: Option<NodeId>) {
        let Link { block, effect, .. } = self.links[id.index()];
        self.links[id.index()] = self.make_room(id, block, effect, next);
    }

    /// Has the neighbours of such a node point at it, and gives its own link.
    #[inline(always)]
    fn make_room(
        &mut self,
        id: NodeId,
        block: BlockId,
        effect: Effect,
        next: Option<NodeId>,
    ) -> Link {
        let ends = &mut self.blocks[block.index()];
        let previous = match next {
            Some(next) => self.links[next.index()].previous.replace(id),
            None => ends.last.replace(id),
        };
        match previous {
            Some(previous) => self.links[previous.index()].next = Some(id),
            None => ends.first = Some(id),
        }
        Link { block, state: State::Linked, effect, previous, next }
    }

    /// Makes two nodes neighbours. `None` stands for the start or the end of the block.
    #[inline]
    fn join(&mut self, block: BlockId, previous: Option<NodeId>, next: Option<NodeId>) {
        match previous {
            Some(previous) => self.links[previous.index()].next = next,
            None => self.blocks[block.index()].first = next,
        }
        match next {
            Some(next) => self.links[next.index()].previous = previous,
            None => self.blocks[block.index()].last = previous,
        }
    }

    #[inline]
    pub(crate) fn place_of(&self, node: NodeId) -> Place {
        let Origin { line, caller, .. } = self.store.pools.origins[node.index()];
        Place { line, caller }
    }

    fn register_of(&self, value: ValueId) -> Option<VReg> {
        self.values[value.index()].register
    }
}

impl Link {
    fn new(block: BlockId, state: State) -> Link {
        Link { block, state, effect: Effect::None, previous: None, next: None }
    }
}

impl ValueState {
    fn new(value: ValueId) -> ValueState {
        ValueState { heir: Cell::new(value), register: None }
    }
}

fn read(reg: VReg) -> Operand {
    Operand::Leaf(mir::Operand::read(reg))
}
