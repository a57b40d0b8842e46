//! A node that is being described, and how it joins the graph.

use dagmir_mir::machine::{Opcode, OpcodeFlags, PhysReg};
use dagmir_mir::{BlockId, InstrFlags, MemFlags, MemOperand, Type};
use smallvec::SmallVec;

use super::{Builder, Inputs, Interned, NodeRef, State, Value};
use crate::{Effect, ErrorKind, Marks, Node, NodeId, Op, Operand};

/// All that makes two pure nodes equal.
pub(super) type Key<'a> = (BlockId, Op, InstrFlags, bool, SmallVec<[Type; 4]>, &'a [Operand]);

/// An instruction that is being described. [`add`](Draft::add), [`result`](Draft::result) or
/// [`results`](Draft::results) adds it to the current block.
#[must_use = "a node is only added by `add`, `result` or `results`"]
#[derive(Debug)]
pub struct Draft<'b, 'a> {
    builder: &'b Builder<'a>,
    opcode: Opcode,
    node: Node,
    operands: SmallVec<[Operand; 8]>,
    reads: SmallVec<[(PhysReg, Operand); 2]>,
    accesses: Vec<MemOperand>,
    after: Option<NodeRef>,
}

impl<'b, 'a> Draft<'b, 'a> {
    #[track_caller]
    pub(super) fn new(builder: &'b Builder<'a>, mut opcode: Opcode, inputs: impl Inputs) -> Self {
        let machine = builder.subtarget.machine();
        if !machine.has_opcode(opcode) {
            builder.fail_with(ErrorKind::OtherTarget("opcode", machine.name().into()));
            opcode = Opcode::KILL;
        }
        let operands = builder.operands(inputs);
        let (node, reads) = (Node::new(Op::Instr(opcode)), SmallVec::new());
        Draft { builder, opcode, node, operands, reads, accesses: Vec::new(), after: None }
    }

    /// Has the instruction find `value` in a physical register: a flag, an argument or a result.
    #[track_caller]
    pub fn reads(mut self, reg: PhysReg, value: Value) -> Self {
        let leaf = self.builder.operand(reg.into());
        let descriptor = self.builder.subtarget.machine().descriptor(self.opcode);
        if !descriptor.implicit_uses().contains(&reg) {
            self.operands.push(leaf);
        }
        self.reads.push((reg, self.builder.operand(value.into())));
        self
    }

    /// Describes one of its accesses to memory. Without one, LLVM assumes the worst.
    #[track_caller]
    pub fn memory(mut self, access: impl Into<Interned<MemOperand>>) -> Self {
        let access = access.into();
        match self.builder.can_have_access(&access) {
            true => self.accesses.push(access.inner),
            false => self.accesses.push(MemOperand::default()),
        }
        if self
            .accesses
            .last()
            .is_some_and(|last| !last.flags.intersects(MemFlags::LOAD | MemFlags::STORE))
        {
            self.builder.fail(
                "an access is a load or a store, and names only what this builder has spelled",
            );
        }
        self
    }

    /// Says what may be assumed about it.
    pub fn flags(mut self, flags: InstrFlags) -> Self {
        self.node.flags |= flags - InstrFlags::BUNDLED;
        self
    }

    /// Says that its results differ between the threads of a wave.
    pub fn divergent(mut self) -> Self {
        self.node.marks |= Marks::DIVERGENT;
        self
    }

    /// Has it come directly after `node`, and after all that is glued to that already.
    pub fn glued_to(mut self, node: NodeRef) -> Self {
        self.after = Some(node);
        self
    }

    /// Adds it with no result.
    #[track_caller]
    pub fn add(mut self) -> NodeRef {
        NodeRef { tag: self.builder.tag, id: self.finish(&[]) }
    }

    /// Adds it with one result.
    #[track_caller]
    pub fn result(mut self, ty: Type) -> Value {
        self.builder.result(self.finish(&[ty]), 0)
    }

    /// Adds it with results of these types: its explicit defs, and then any of its implicit ones.
    #[track_caller]
    pub fn results<const N: usize>(mut self, types: [Type; N]) -> [Value; N] {
        let (builder, id) = (self.builder, self.finish(&types));
        std::array::from_fn(|position| builder.result(id, position))
    }

    #[track_caller]
    fn finish(&mut self, types: &[Type]) -> NodeId {
        let builder = self.builder;
        let mut glue = None;
        if let Some(node) = self.after {
            glue = builder.end_of_run(node);
        }
        if !self.accesses.is_empty() {
            self.node.memory =
                builder.state.borrow_mut().graph.shell_mut().add_memory(self.accesses.drain(..));
        }
        let effect =
            builder.state.borrow().graph.effect_of(&self.node, &self.operands, !types.is_empty());
        if let Some(complaint) = self.complaint(types, effect) {
            builder.fail(complaint);
        }
        for &(reg, value) in &self.reads {
            let operands = [builder.operand(reg.into()), value];
            glue = Some(builder.add_node(Node::new(Op::CopyToReg), &operands, &[], glue));
        }
        self.node.glue = glue;
        builder.add_with_effect(self.node, effect, &self.operands, types)
    }

    fn complaint(&self, types: &[Type], effect: Effect) -> Option<String> {
        let state = self.builder.state.borrow();
        // After a mistake, the handles here need not exist.
        if state.error.is_some() {
            return None;
        }
        let has_effect = effect != Effect::None;
        // A generic node has no register classes, and no register to be filled.
        let is_generic =
            self.node.op.flags(state.graph.store.machine()).contains(OpcodeFlags::GENERIC);
        if is_generic && self.reads.is_empty() {
            return state.too_late(self.node.op, has_effect, false).map(String::from);
        }
        let false_flags =
            |(reg, operand): &(PhysReg, Operand)| state.false_flags(*reg, operand.as_value()?);
        let machine = self.builder.subtarget.machine();
        let fills_registers =
            self.reads.iter().any(|&(reg, _)| !machine.is_uncopyable_register(reg));
        // What it is glued to may have filled its registers.
        let unfilled =
            || state.unfilled_register(self.opcode, &self.reads).filter(|_| self.after.is_none());
        // What replaces a node does as that did, which may never be reached.
        let is_written = state.cursor.is_none();
        (state.too_late(self.node.op, has_effect, fills_registers).map(String::from))
            .or_else(|| state.missing_feature(self.opcode).filter(|_| is_written))
            .or_else(|| state.misplaced_type(self.opcode, &self.operands, types))
            .or_else(|| state.misplaced_object(self.opcode, &self.operands))
            .or_else(|| state.overrun(self.opcode, &self.operands).filter(|_| is_written))
            .or_else(unfilled)
            .or_else(|| self.reads.iter().find_map(false_flags))
    }
}

impl<'a> Builder<'a> {
    /// The last of the nodes that are glued to `node`.
    #[track_caller]
    pub(super) fn end_of_run(&self, node: NodeRef) -> Option<NodeId> {
        if !self.is_own(node.tag, "node") {
            return None;
        }
        let state = &mut *self.state.borrow_mut();
        if state.graph.block_of(node.id) != state.current {
            let kind = ErrorKind::Invalid("glue cannot join nodes of different blocks".into());
            state.fail(kind, self.place());
            return None;
        }
        let nodes = &mut state.graph.store.pools.nodes;
        let end = std::iter::successors(Some(node.id), |id| nodes[id.index()].glued_user).last()?;
        // The next search skips the run.
        nodes[node.id.index()].glued_user = Some(end).filter(|&end| end != node.id);
        Some(end)
    }

    pub(super) fn result(&self, node: NodeId, position: usize) -> Value {
        let result = self.state.borrow().graph.store[node].result(position);
        result.map_or(self.no_value(), |id| Value { tag: self.tag, id })
    }

    /// A new node, or one that is equal to it.
    #[track_caller]
    pub(super) fn add_node(
        &self,
        mut node: Node,
        operands: &[Operand],
        types: &[Type],
        glue: Option<NodeId>,
    ) -> NodeId {
        let effect = self.state.borrow().graph.effect_of(&node, operands, !types.is_empty());
        node.glue = glue;
        self.add_with_effect(node, effect, operands, types)
    }

    #[track_caller]
    pub(super) fn add_with_effect(
        &self,
        mut node: Node,
        effect: Effect,
        operands: &[Operand],
        types: &[Type],
    ) -> NodeId {
        let state = &mut *self.state.borrow_mut();
        let next = NodeId::from_index(state.graph.store.node_count());
        if let Some(key) = self.key(&node, effect, state.current, types, operands) {
            let known = state.shared.entry(key).or_insert(next);
            // Its block may have been split since.
            if *known != next && state.graph.block_of(*known) == state.current {
                let equal = *known;
                state.make_available(equal);
                return equal;
            }
            *known = next;
        }
        if let Some(glue) = node.glue {
            state.graph.store.pools.nodes[glue.index()].glued_user = Some(next);
        }
        if let Some(cursor) = &mut state.cursor {
            cursor.ranks.resize(next.index() + 1, cursor.ranks[cursor.node.index()]);
            return state.graph.insert_for(
                cursor.node,
                state.current,
                node,
                effect,
                types,
                operands,
            );
        }

        let (flags, ending) =
            (node.op.flags(self.subtarget.machine()), &mut state.blocks[state.current.index()]);
        // What is made for a PHI after the branch goes before it, as it may be lowered to a call.
        let is_terminator = flags.contains(OpcodeFlags::TERMINATOR);
        let is_local = |operand: &Operand| {
            operand.as_value().is_none_or(|it| state.graph.home_of(it) == state.current)
        };
        let before =
            ending.open_end.filter(|_| effect == Effect::None && operands.iter().all(is_local));
        ending.open_end = match is_terminator {
            true if ending.has_terminator => ending.open_end.filter(|_| types.is_empty()),
            true => Some(next).filter(|_| types.is_empty()),
            false => before,
        };
        ending.has_terminator |= is_terminator;
        ending.is_closed |= flags.contains(OpcodeFlags::TERMINATOR | OpcodeFlags::BARRIER);
        state.last_order += 1;
        (node.order, node.debug_location) = (state.last_order, state.location);
        let id = state.graph.append((state.current, self.place()), node, effect, types, operands);
        before.into_iter().for_each(|branch| state.graph.move_before(id, branch));
        id
    }

    /// Lets new nodes be shared with the target's instructions that the graph has already.
    pub(super) fn share_instructions(&self) {
        let State { graph, shared, .. } = &mut *self.state.borrow_mut();
        for id in graph.all_nodes() {
            let node = &graph.store[id];
            if node.glued_user.is_none()
                && !node.op.flags(graph.store.machine()).contains(OpcodeFlags::GENERIC)
            {
                let types: SmallVec<[Type; 4]> =
                    graph.store.results(node).iter().map(|it| it.ty).collect();
                let key = self.key(
                    node,
                    graph.effect(id),
                    graph.block_of(id),
                    &types,
                    graph.store.operands(node),
                );
                shared.extend(key.map(|key| (key, id)));
            }
        }
    }

    /// What a node is known by, if it can be shared.
    fn key(
        &self,
        node: &Node,
        effect: Effect,
        block: BlockId,
        types: &[Type],
        operands: &[Operand],
    ) -> Option<Key<'a>> {
        let is_pure = effect == Effect::None && node.glue.is_none() && node.memory.is_empty();
        (is_pure && matches!(node.op, Op::Instr(_))).then(|| {
            let operands = &*self.arena.alloc_extend(operands.iter().copied());
            (
                block,
                node.op,
                node.flags,
                node.marks.contains(Marks::DIVERGENT),
                SmallVec::from_slice(types),
                operands,
            )
        })
    }
}

impl State<'_> {
    /// Moves a shared node up, if it stands below the place that is being built.
    fn make_available(&mut self, id: NodeId) {
        let Some(cursor) = &mut self.cursor else { return };
        let here = cursor.ranks[cursor.node.index()];
        if cursor.ranks[id.index()] > here && self.graph.block_of(cursor.node) == self.current {
            cursor.ranks[id.index()] = here;
            self.graph.hoist(id, cursor.node);
        }
    }
}
