//! Puts a new node in an old one's place, in one step.

use dagmir_mir::{Label, LabelKind, Run};

use super::{Effect, Graph, Link, State, provenance};
use crate::{Node, NodeId, Operand};

impl Graph {
    /// Has a new node take over all that is `old`'s: its place in its block and in the source, its
    /// attachments, and its very results. Of `node`'s edges, only the glue counts.
    #[inline(always)]
    pub fn substitute(&mut self, old: NodeId, node: Node, effect: Effect, operands: &[Operand]) {
        let pools = &mut self.store.pools;
        let Node { order, debug_location, results, .. } = pools.nodes[old.index()];
        let (new, first) = (NodeId::from_index(pools.nodes.len()), pools.operands.len());
        pools.operands.extend_from_slice(operands);
        let operands = Run::new(first..first + operands.len());
        pools.nodes.push(Node { order, debug_location, results, operands, ..node });
        pools.values[results.range()].iter_mut().for_each(|value| value.node = new);
        let mut origin = pools.origins[old.index()];
        if let LabelKind::Number(_) = origin.label.kind() {
            origin.label = Label::number(new.index() as u32);
        }
        pools.origins.push(origin);

        let link = self.links[old.index()];
        self.links[old.index()].state = State::Removed;
        self.links.push(Link { effect, ..link });
        self.join(link.block, link.previous, Some(new));
        self.join(link.block, Some(new), link.next);
        self.move_attachments(old, new);
        if let Some(causes) = &mut self.causes {
            provenance::record(causes, new, old);
        }
    }
}
