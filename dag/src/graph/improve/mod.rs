//! Improves a graph before and after selection, where that takes a look beyond one pattern.
//!
//! Nodes that were selected by hand are never moved or removed.

mod constants;
mod edges;
mod extensions;
mod invariants;
mod pairs;
mod sharing;
mod strength;

use dagmir_mir::Type;
use dagmir_mir::machine::{Opcode, OpcodeFlags};

pub use extensions::{Extension, Extensions};
pub use strength::{Addressing, Index};

use super::{Effect, Graph};
use crate::{Node, NodeId, Op, Operand, ValueId};

/// A target's part in [`Graph::improve`]. The default leaves a function as it is.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct Tuning {
    /// How many integer registers a loop may spend on values that are computed before it.
    pub spare_integers: u32,
    /// The same for floating-point and vector registers.
    pub spare_floats: u32,
    /// What its instructions leave in the high bits of a register.
    pub extensions: Option<&'static dyn Extensions>,
    /// The addresses that its accesses take.
    pub addressing: Option<Addressing>,
    /// The loads and stores of which it can do two at once, if their words are adjacent. The last
    /// two operands of each are a base and an offset in words.
    pub pairs: &'static [Opcode],
    /// The instructions that make the address of a symbol, if that is worth keeping in a register.
    pub addresses: &'static [Opcode],
}

impl Tuning {
    /// Lets loops keep so many invariants in integer registers, and in others.
    pub fn new(spare_integers: u32, spare_floats: u32) -> Tuning {
        Tuning { spare_integers, spare_floats, ..Tuning::default() }
    }

    /// Has the extensions removed that change nothing.
    #[must_use]
    pub fn with_extensions(self, extensions: &'static dyn Extensions) -> Tuning {
        Tuning { extensions: Some(extensions), ..self }
    }

    /// Has these accesses put side by side where their words are.
    #[must_use]
    pub fn with_pairs(self, pairs: &'static [Opcode]) -> Tuning {
        Tuning { pairs, ..self }
    }

    /// Has each of these serve its equals, up to the next call.
    #[must_use]
    pub fn with_addresses(self, addresses: &'static [Opcode]) -> Tuning {
        Tuning { addresses, ..self }
    }

    /// Has the addresses in loops made to suit these modes.
    #[must_use]
    pub fn with_addressing(self, offsets: (i32, i32), index: Index) -> Tuning {
        Tuning { addressing: Some(Addressing { offsets, index }), ..self }
    }
}

impl std::fmt::Debug for Tuning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut tuple = f.debug_tuple("Tuning");
        tuple.field(&self.spare_integers).field(&self.spare_floats).finish_non_exhaustive()
    }
}

impl Graph {
    /// Removes needless extensions, hoists invariants out of loops, shares addresses, and
    /// clusters accesses. It changes only the nodes that were made after there were `old_nodes`.
    pub fn improve(&mut self, old_nodes: usize, tuning: &Tuning) {
        if let Some(target) = tuning.extensions {
            self.remove_extensions(old_nodes, target);
        }
        if tuning.spare_integers + tuning.spare_floats > 0 {
            self.hoist_invariants(old_nodes, [tuning.spare_integers, tuning.spare_floats]);
        }
        if !tuning.addresses.is_empty() && self.barriers.is_empty() {
            self.share_addresses(old_nodes, tuning.addresses);
        }
        if !tuning.pairs.is_empty() && self.barriers.is_empty() {
            self.cluster_pairs(old_nodes, tuning.pairs);
        }
    }

    /// Before selection, sinks constants to the edges that need them, shares quotients, and
    /// reduces the strength of the addresses in loops. It does nothing without [`Tuning::addressing`].
    pub fn improve_generic(&mut self, tuning: &Tuning) {
        if let Some(modes) = tuning.addressing.filter(|_| self.barriers.is_empty()) {
            self.sink_constants();
            self.share_quotients();
            self.reduce_loops(&modes, 2 * tuning.spare_integers);
        }
    }

    #[inline]
    fn inputs(&self, node: NodeId) -> impl Iterator<Item = ValueId> {
        self.operands(node).filter_map(|operand| operand.as_value())
    }

    fn is_call(&self, id: NodeId) -> bool {
        self.effect(id) == Effect::Writes
            && self.store[id].op.flags(self.store.machine()).contains(OpcodeFlags::CALL)
    }

    /// Whether a node gives one value, and only its operands tie it to its place.
    fn is_free(&self, id: NodeId) -> bool {
        let node = &self.store[id];
        self.effect(id) == Effect::None
            && node.glue.or(node.glued_user).is_none()
            && matches!(self.store.results(node), [only] if only.ty != Type::Untyped)
    }

    /// Adds an instruction that has no effect.
    fn compute_before(&mut self, at: NodeId, opcode: Opcode, ty: Type, of: &[Operand]) -> ValueId {
        self.insert_before(at, Node::new(Op::Instr(opcode)), Effect::None, &[ty], of);
        ValueId::from_index(self.store.value_count() - 1)
    }

    /// Whether a node has code of its own, which a copy or a part of a register has not.
    fn computes(&self, node: NodeId) -> bool {
        let Op::Instr(opcode) = self.store[node].op else { return false };
        !matches!(
            opcode,
            Opcode::COPY
                | Opcode::COPY_TO_REGCLASS
                | Opcode::EXTRACT_SUBREG
                | Opcode::INSERT_SUBREG
                | Opcode::SUBREG_TO_REG
                | Opcode::REG_SEQUENCE
                | Opcode::IMPLICIT_DEF
                | Opcode::ARITH_FENCE
        )
    }
}
