//! A node that is being described, and how it becomes a sketch.

use dagmir_mir::machine::{Opcode, OpcodeFlags, PhysReg};
use dagmir_mir::{BlockId, InstrFlags, MemFlags, MemOperand, Run, Type};
use smallvec::SmallVec;

use super::input::Edge;
use super::{Builder, Effect, Inputs, NodeRef, Sketch, Source, Spelled, State, Value, ValueSketch};
use crate::{ErrorKind, Marks, Node, Op};

/// All that makes two pure nodes equal.
pub(super) type Key<'a> = (BlockId, Op, InstrFlags, bool, SmallVec<[Type; 4]>, &'a [Edge]);

/// An instruction that is being described. [`add`](Draft::add), [`result`](Draft::result) or
/// [`results`](Draft::results) adds it to the current block.
#[must_use = "a node is only added by `add`, `result` or `results`"]
#[derive(Debug)]
pub struct Draft<'b, 'a> {
    builder: &'b Builder<'a>,
    opcode: Opcode,
    node: Node,
    operands: SmallVec<[Edge; 8]>,
    reads: SmallVec<[(PhysReg, Edge); 2]>,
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
        let mut given = SmallVec::<[_; 8]>::new();
        inputs.for_each_input(&mut |input| given.push(input));
        let mut operands = SmallVec::new();
        for input in given {
            operands.push(builder.edge(input));
        }
        let (node, reads) = (Node::new(Op::Instr(opcode)), SmallVec::new());
        Draft { builder, opcode, node, operands, reads, accesses: Vec::new(), after: None }
    }

    /// Has the instruction find `value` in a physical register: a flag, an argument or a result.
    #[track_caller]
    pub fn reads(mut self, reg: PhysReg, value: Value) -> Self {
        let leaf = self.builder.edge(reg.into());
        let descriptor = self.builder.subtarget.machine().descriptor(self.opcode);
        if !descriptor.implicit_uses().contains(&reg) {
            self.operands.push(leaf);
        }
        self.reads.push((reg, self.builder.edge(value.into())));
        self
    }

    /// Describes one of its accesses to memory. Without one, LLVM assumes the worst.
    #[track_caller]
    pub fn memory(mut self, access: impl Into<Spelled<MemOperand>>) -> Self {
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
    pub fn add(self) -> NodeRef {
        NodeRef { tag: self.builder.tag, index: self.sketch(&[]) }
    }

    /// Adds it with one result.
    #[track_caller]
    pub fn result(self, ty: Type) -> Value {
        let [value] = self.results([ty]);
        value
    }

    /// Adds it with results of these types: its explicit defs, and then any of its implicit ones.
    #[track_caller]
    pub fn results<const N: usize>(self, types: [Type; N]) -> [Value; N] {
        let (builder, sketch) = (self.builder, self.sketch(&types));
        std::array::from_fn(|position| builder.result(sketch, position))
    }

    #[track_caller]
    fn sketch(mut self, types: &[Type]) -> usize {
        let builder = self.builder;
        let mut glue = None;
        if let Some(node) = self.after {
            glue = builder.end_of_run(node);
        }
        if !self.accesses.is_empty() {
            self.node.memory = builder.state.borrow_mut().shell.add_memory(self.accesses.drain(..));
        }
        if let Some(complaint) = self.complaint(types) {
            builder.fail(complaint);
        }
        for (reg, value) in self.reads {
            let operands = [builder.edge(reg.into()), value];
            glue = Some(builder.add(Node::new(Op::CopyToReg), &operands, &[], glue));
        }
        builder.add(self.node, &self.operands, types, glue)
    }

    fn complaint(&self, types: &[Type]) -> Option<String> {
        let state = self.builder.state.borrow();
        // After a mistake, the handles here need not exist.
        if state.error.is_some() {
            return None;
        }
        let has_effect = state.effect_of(&self.node, &self.operands, types) != Effect::None;
        let false_flags = |&(reg, edge): &(PhysReg, Edge)| match edge {
            Edge::Value(value) => state.false_flags(reg, value),
            Edge::Leaf(_) => None,
        };
        // What it is glued to may have filled its registers.
        let unfilled =
            || state.unfilled_register(self.opcode, &self.reads).filter(|_| self.after.is_none());
        (state.too_late(self.opcode, has_effect, &self.reads).map(String::from))
            .or_else(|| state.misplaced_type(self.opcode, &self.operands, types))
            .or_else(|| state.misplaced_object(self.opcode, &self.operands))
            .or_else(unfilled)
            .or_else(|| self.reads.iter().find_map(false_flags))
    }
}

impl Builder<'_> {
    /// The last of the nodes that are glued to `node`.
    #[track_caller]
    pub(super) fn end_of_run(&self, node: NodeRef) -> Option<usize> {
        if !self.is_own(node.tag, "node") {
            return None;
        }
        let state = &mut *self.state.borrow_mut();
        if state.sketches[node.index].block != state.current {
            let kind = ErrorKind::Invalid("glue cannot join nodes of different blocks".into());
            state.fail(kind, self.caller());
            return None;
        }
        let mut end = node.index;
        while let Some(user) = state.sketches[end].glued_user {
            end = user;
        }
        if end != node.index {
            state.sketches[node.index].glued_user = Some(end);
        }
        Some(end)
    }

    pub(super) fn result(&self, sketch: usize, position: usize) -> Value {
        let first = self.state.borrow().sketches[sketch].results.range().start;
        Value { tag: self.tag, index: first + position }
    }

    /// The sketch for this node: a new one, or one that is equal to it.
    #[track_caller]
    pub(super) fn add(
        &self,
        mut node: Node,
        operands: &[Edge],
        types: &[Type],
        glue: Option<usize>,
    ) -> usize {
        let state = &mut *self.state.borrow_mut();
        let (index, block, caller) = (state.sketches.len(), state.current, self.caller());
        let operands = &*self.edges.alloc_extend(operands.iter().copied());
        let effect = state.effect_of(&node, operands, types);
        if effect == Effect::None
            && glue.is_none()
            && node.memory.is_empty()
            && matches!(node.op, Op::Instr(_))
        {
            let is_divergent = node.marks.contains(Marks::DIVERGENT);
            let key = (block, node.op, node.flags, is_divergent, types.into(), operands);
            let equal = *state.shared.entry(key).or_insert(index);
            if equal != index {
                return equal;
            }
        }

        let (flags, ending) = (state.flags_of(&node), &mut state.blocks[block.index()]);
        ending.has_terminator |= flags.contains(OpcodeFlags::TERMINATOR);
        ending.is_closed |= flags.contains(OpcodeFlags::TERMINATOR | OpcodeFlags::BARRIER);
        (node.order, node.debug_location) = (index as u32 + 1, state.location);
        let values = types.iter().map(|&ty| ValueSketch {
            ty,
            block,
            source: Source::Sketch(index),
            name: None,
        });
        let results = Run::append(&mut state.values, values);
        if let Some(glue) = glue {
            state.sketches[glue].glued_user = Some(index);
        }
        let sketch =
            Sketch { node, block, operands, results, glue, glued_user: None, effect, caller };
        state.sketches.push(sketch);
        index
    }
}

impl State<'_> {
    pub(super) fn flags_of(&self, node: &Node) -> OpcodeFlags {
        match node.op {
            Op::Instr(opcode) => self.shell.machine().descriptor(opcode).flags(),
            _ => OpcodeFlags::empty(),
        }
    }

    fn effect_of(&self, node: &Node, operands: &[Edge], types: &[Type]) -> Effect {
        let Op::Instr(_) = node.op else { return Effect::None };
        let (flags, accesses) = (self.flags_of(node), self.shell.memory(node.memory));
        let mut writing = OpcodeFlags::MAY_STORE
            | OpcodeFlags::SIDE_EFFECTS
            | OpcodeFlags::CALL
            | OpcodeFlags::TERMINATOR
            | OpcodeFlags::CONVERGENT;
        writing.set(OpcodeFlags::MAY_RAISE_FP_EXCEPTION, self.strict_fp);
        let is_invariant = |access: &MemOperand| access.flags.contains(MemFlags::INVARIANT);
        let can_change = |edge: &Edge| {
            let Edge::Leaf(leaf) = edge else { return false };
            leaf.as_reg()
                .and_then(|reg| reg.phys())
                .is_some_and(|reg| !self.shell.machine().is_constant(reg))
        };
        let loads = flags.contains(OpcodeFlags::MAY_LOAD)
            && (accesses.is_empty() || !accesses.iter().all(is_invariant));
        if flags.intersects(writing)
            || types.is_empty()
            || accesses.iter().any(MemOperand::is_ordered)
        {
            Effect::Writes
        } else if loads || operands.iter().any(can_change) {
            Effect::Reads
        } else {
            Effect::None
        }
    }
}
