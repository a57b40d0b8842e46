//! Puts accesses to adjacent words next to each other, for a target that can do two at once.

use dagmir_mir::machine::Opcode;

use crate::graph::{Effect, Graph};
use crate::{NodeId, Op, Operand, ValueId};

/// How many earlier loads are candidates.
const MOST_OPEN: usize = 8;

#[derive(Clone, Copy)]
struct Access {
    id: NodeId,
    opcode: Opcode,
    base: ValueId,
    /// In units of its size.
    offset: i64,
}

impl Graph {
    pub(super) fn cluster_pairs(&mut self, old_nodes: usize, opcodes: &[Opcode]) {
        let mut loads = Vec::<Access>::new();
        for place in 0..self.order.len() {
            let (mut next, mut store) = (self.blocks[self.order[place].index()].first, None);
            loads.clear();
            while let Some(id) = next {
                next = self.links[id.index()].next;
                let effect = self.effect(id);
                if effect == Effect::None {
                    continue;
                }
                let own = self.access(id, opcodes).filter(|_| id.index() >= old_nodes);
                let adjoins = |other: &Access| {
                    own.is_some_and(|own| {
                        (own.opcode, own.base) == (other.opcode, other.base)
                            && own.offset.abs_diff(other.offset) == 1
                    })
                };
                // Neither a load that goes up nor a store that goes down passes a write.
                if effect == Effect::Writes {
                    loads.clear();
                    match store.take().filter(adjoins) {
                        Some(earlier) => self.move_beside(earlier.id, id),
                        None => store = own,
                    }
                    continue;
                }
                store = None;
                match loads.iter().position(adjoins) {
                    Some(at) => self.move_beside(id, loads.remove(at).id),
                    None => loads.extend(own),
                }
                if loads.len() > MOST_OPEN {
                    loads.remove(0);
                }
            }
        }
    }

    fn access(&self, id: NodeId, opcodes: &[Opcode]) -> Option<Access> {
        let node = &self.store[id];
        let (Op::Instr(opcode), &[.., Operand::Value(base), offset]) =
            (node.op, self.store.operands(node))
        else {
            return None;
        };
        let is_plain = opcodes.contains(&opcode)
            && !self.shell().memory(node.memory).iter().any(|it| it.is_ordered());
        is_plain.then_some(Access {
            id,
            opcode,
            base: self.resolve(base),
            offset: offset.as_integer()?,
        })
    }
}
