//! An instruction that is being described.

use dagmir_mir::machine::{Opcode, PhysReg};
use dagmir_mir::{InstrFlags, MemFlags, MemOperand, Run, Type};
use smallvec::SmallVec;

use super::input::Operands;
use super::{Builder, Interned, NodeRef, Value};
use crate::{ErrorKind, Marks, Node, NodeId, Op, Operand, ValueId};

/// An instruction that is being described. [`add`](Draft::add), [`result`](Draft::result) or
/// [`results`](Draft::results) adds it to the current block.
#[must_use = "a node is only added by `add`, `result` or `results`"]
#[derive(Debug)]
pub struct Draft<'b, 'a> {
    builder: &'b Builder<'a>,
    opcode: Opcode,
    flags: InstrFlags,
    marks: Marks,
    operands: &'a [Operand],
    reads: SmallVec<[(PhysReg, ValueId); 6]>,
    memory: Run,
    after: Option<NodeRef>,
}

impl<'b, 'a> Draft<'b, 'a> {
    #[inline]
    pub(super) fn new(builder: &'b Builder<'a>, opcode: Opcode, operands: &[Operand]) -> Self {
        Draft {
            builder,
            opcode,
            flags: InstrFlags::empty(),
            marks: Marks::empty(),
            operands: builder.arena.alloc_extend(operands.iter().copied()),
            reads: SmallVec::new(),
            memory: Run::default(),
            after: None,
        }
    }

    /// Has the instruction find `value` in a physical register: a flag, an argument or a result.
    #[inline]
    #[track_caller]
    pub fn reads(mut self, reg: PhysReg, value: Value) -> Self {
        if self.builder.is_own_register(reg)
            && let Some(value) = self.builder.own(value)
        {
            self.reads.push((reg, value));
        }
        self
    }

    /// Describes one of its accesses to memory. Without one, LLVM assumes the worst.
    #[inline]
    #[track_caller]
    pub fn memory(mut self, access: impl Into<Interned<MemOperand>>) -> Self {
        self.memory = self.builder.add_access(self.memory, &access.into());
        self
    }

    /// Says what may be assumed about it.
    #[inline]
    pub fn flags(mut self, flags: InstrFlags) -> Self {
        self.flags |= flags - InstrFlags::BUNDLED;
        self
    }

    /// Says that its results differ between the threads of a wave.
    pub fn divergent(mut self) -> Self {
        self.marks |= Marks::DIVERGENT;
        self
    }

    /// Has it come directly after `node`, and after all that is glued to that already.
    #[inline]
    pub fn glued_to(mut self, node: NodeRef) -> Self {
        self.after = Some(node);
        self
    }

    /// Adds it with no result.
    #[inline]
    #[track_caller]
    pub fn add(self) -> NodeRef {
        NodeRef { tag: self.builder.tag, id: self.finish(&[]) }
    }

    /// Adds it with one result.
    #[inline]
    #[track_caller]
    pub fn result(self, ty: Type) -> Value {
        self.builder.result(self.finish(&[ty]), 0)
    }

    /// Adds it with results of these types: its explicit defs, and then any of its implicit ones.
    #[track_caller]
    pub fn results<const N: usize>(self, types: [Type; N]) -> [Value; N] {
        let id = self.finish(&types);
        std::array::from_fn(|position| self.builder.result(id, position))
    }

    #[track_caller]
    fn finish(&self, types: &[Type]) -> NodeId {
        let (builder, mut node) = (self.builder, Node::new(Op::Instr(self.opcode)));
        (node.flags, node.marks, node.memory) = (self.flags, self.marks, self.memory);
        if let Some(after) = self.after {
            node.glue = builder.end_of_run(after);
        }
        let (mut operands, mut longer) = (self.operands, Operands::new());
        if !self.reads.is_empty() {
            let implicit = builder.subtarget.machine().descriptor(self.opcode).implicit_uses();
            operands.iter().for_each(|&operand| longer.push(operand));
            for &(reg, _) in self.reads.iter().filter(|read| !implicit.contains(&read.0)) {
                longer.push(super::add::register(reg));
            }
            operands = &longer;
        }
        builder.add_instruction(self.opcode, node, operands, types, &self.reads)
    }
}

impl Builder<'_> {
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

    /// The accesses of `earlier`, and then this one.
    #[track_caller]
    pub(super) fn add_access(&self, earlier: Run, access: &Interned<MemOperand>) -> Run {
        if !self.can_have_access(access)
            || !access.inner.flags.intersects(MemFlags::LOAD | MemFlags::STORE)
        {
            self.fail(
                "an access is a load or a store, and names only what this builder has spelled",
            );
            return earlier;
        }
        let shell = &mut self.state.borrow_mut().graph.store.shell;
        let new = shell.add_memory([access.inner]);
        if earlier.is_empty() {
            new
        } else if earlier.range().end == new.range().start {
            earlier.through(new)
        } else {
            shell.add_memory([shell.memory(earlier), &[access.inner]].concat())
        }
    }
}
