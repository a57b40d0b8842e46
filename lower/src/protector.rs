//! Stack protectors.

use dagmir_core::{IntPredicate, Type};
use dagmir_dag::{Abi, NodeId, Op, Slot};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{MemFlags, MemOperand, StackKind, StackObject};

use crate::driver::Lowering;
use crate::legalize::Num;

fn volatile(access: MemOperand) -> MemOperand {
    MemOperand { flags: access.flags | MemFlags::VOLATILE, ..access }
}

impl Lowering<'_, '_> {
    /// Stores a canary on entry, if an [`Abi::ProtectStack`] asks for that.
    pub(crate) fn store_canary(&self, work: &[NodeId]) -> Option<Slot> {
        let (f, graph) = (self.f, self.f.graph());
        let op = |id: NodeId| graph.store()[id].op;
        let request = work.iter().copied().find(|&id| op(id) == Op::Abi(Abi::ProtectStack))?;
        let least = graph.operands(request).next()?.as_integer()?.cast_unsigned();
        let is_exposed = |it: &StackObject| {
            !it.fixed && (it.size >= least || it.kind == StackKind::VariableSized)
        };
        let allocates = |&id: &NodeId| op(id) == Op::Instr(Opcode::G_DYN_STACKALLOC);
        let is_needed = least == 0
            || graph.shell().stack_objects().iter().any(is_exposed)
            || work.iter().any(allocates);
        let first = graph.all_nodes().next().filter(|_| is_needed)?;
        drop(graph);
        f.move_to(first);
        f.switch_to(f.entry_block());
        let slot = f.canary_slot();
        self.store(self.guard(), self.slot_address(slot), volatile(MemOperand::store(64)).into());
        Some(slot)
    }

    /// Has the open node, which leaves the function, run only if the canary is unchanged.
    pub(crate) fn check_canary(&self, slot: Slot) {
        let f = self.f;
        let found =
            self.load(Type::I64, self.slot_address(slot), volatile(MemOperand::load(64)).into());
        let is_smashed = found.is(IntPredicate::Ne, self.guard());
        let (rest, failure) = (f.split(), f.new_block());
        f.branch(is_smashed.value, failure, rest);
        [failure, rest].into_iter().for_each(|to| f.successor(to, None));
        f.switch_to(failure);
        self.call_runtime("__stack_chk_fail", None, &[]);
        f.switch_to(rest);
    }

    /// It is loaded each time, so that no copy lies on the stack that it guards.
    fn guard(&self) -> Num<'_> {
        let (f, access) = (self.f, volatile(MemOperand::load(64)));
        if let Some(value) = self.sequences.stack_guard(f, access) {
            return self.number(value);
        }
        let address = self.sequences.address(f, f.external("__stack_chk_guard"), false);
        self.load(Type::I64, self.number(address), access.into())
    }
}
