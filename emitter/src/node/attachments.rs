//! The side information that passes from a node to its instructions.

use dagmir_dag::Node;
use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::{Attachments, InstrFlags, InstrId};

use crate::emission::Emission;

impl Emission<'_> {
    /// Attaches what belongs to the instruction that the node stands for.
    pub(crate) fn attach_to_main(&mut self, instr: InstrId) {
        let Some(given) = self.dag.attachments(self.node) else { return };
        let Attachments { symbol_before, symbol_after, cfi_type, deactivation_symbol, .. } = *given;
        let own = Attachments {
            symbol_before,
            symbol_after,
            cfi_type,
            deactivation_symbol,
            ..Attachments::default()
        };
        if own != Attachments::default() {
            *self.out.attachments_mut(instr) = own;
        }
    }

    /// Attaches the rest to the node's first instruction, even where that is only a helper.
    pub(crate) fn attach_to_first(&mut self, node: &Node, first: InstrId) {
        self.out[first].flags |= node.flags & InstrFlags::NO_MERGE;
        let Some(given) = self.dag.attachments(self.node) else { return };
        let is_call = self.out.descriptor(first).flags().contains(OpcodeFlags::CALL);
        let is_pseudo_call = matches!(
            self.out[first].opcode,
            Opcode::PATCHPOINT | Opcode::STACKMAP | Opcode::STATEPOINT | Opcode::FENTRY_CALL
        );

        let attached = self.out.attachments_mut(first);
        attached.pc_sections = given.pc_sections;
        attached.heap_alloc_marker = given.heap_alloc_marker.filter(|_| is_call);
        if is_call && !is_pseudo_call {
            attached.call_site.clone_from(&given.call_site);
            attached.called_global = given.called_global;
        }

        let mut next = given.mmra.and(Some(first));
        while let Some(instr) = next {
            self.out.attachments_mut(instr).mmra = given.mmra;
            next = self.out[instr].next();
        }
    }
}
