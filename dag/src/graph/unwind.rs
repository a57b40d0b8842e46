//! Keeps what a landing pad reads from coming after the call that unwinds to it.
//!
//! A block that has a landing pad among its successors leaves for it from its last call.

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{BlockFlags, BlockId};

use super::{Effect, Graph};
use crate::{NodeId, Op};

impl Graph {
    /// The call from which a block unwinds to a landing pad.
    pub(super) fn invoke_of(&self, block: BlockId) -> Option<NodeId> {
        self.shell().landing_pads(block).next()?;
        let flags = |id: NodeId| self.store[id].op.flags(self.store.machine());
        self.nodes(block).filter(|&id| flags(id).contains(OpcodeFlags::CALL)).last()
    }

    /// The first node of a landing pad after those that take the unwinder's registers.
    pub(super) fn after_landing(&self, block: BlockId) -> Option<NodeId> {
        let is_pad = self.shell()[block].flags.contains(BlockFlags::LANDING_PAD);
        is_pad.then(|| self.nodes(block).find(|&id| self.store[id].op != Op::CopyFromReg))?
    }

    /// Moves above each such call the nodes after it that have no effect and do not depend on it.
    /// What feeds a `PHI` is made at the end of its block, and lowering it may take a call.
    pub(crate) fn hoist_above_invokes(&mut self) {
        for position in 0..self.order.len() {
            let block = self.order[position];
            let Some(call) = self.invoke_of(block) else { continue };
            let run = std::iter::successors(Some(call), |&id| self.store[id].glue);
            let first = run.last().unwrap_or(call);
            let mut staying = rustc_hash::FxHashSet::default();
            for id in Vec::from_iter(self.nodes(block).skip_while(|&id| id != first)) {
                let node = &self.store[id];
                let stays = self.effect(id) != Effect::None
                    || node.glue.or(node.glued_user).is_some()
                    || (self.operands(id).filter_map(|operand| operand.as_value()))
                        .any(|value| staying.contains(&self.store[value].node));
                match stays || id == first {
                    true => _ = staying.insert(id),
                    false => self.move_beside(id, first),
                }
            }
        }
    }
}
