//! Improves the instructions that rules have made, where that takes a look beyond one pattern.
//!
//! Nodes that were selected by hand are never moved or removed.

mod extensions;
mod invariants;

use dagmir_mir::machine::Opcode;

pub use extensions::{Extension, Extensions};

use super::Graph;
use crate::{NodeId, Op};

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
}

impl Tuning {
    /// Lets loops keep so many invariants in integer registers, and in others.
    pub fn sparing(spare_integers: u32, spare_floats: u32) -> Tuning {
        Tuning { spare_integers, spare_floats, extensions: None }
    }

    /// Has the extensions removed that change nothing.
    #[must_use]
    pub fn knowing(self, extensions: &'static dyn Extensions) -> Tuning {
        Tuning { extensions: Some(extensions), ..self }
    }
}

impl std::fmt::Debug for Tuning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut tuple = f.debug_tuple("Tuning");
        tuple.field(&self.spare_integers).field(&self.spare_floats).finish_non_exhaustive()
    }
}

impl Graph {
    /// Removes needless extensions, and hoists invariants out of loops. It changes only the nodes
    /// that were made after there were `old_nodes`.
    pub fn improve(&mut self, old_nodes: usize, tuning: &Tuning) {
        if let Some(target) = tuning.extensions {
            self.remove_extensions(old_nodes, target);
        }
        if tuning.spare_integers + tuning.spare_floats > 0 {
            self.hoist_invariants(old_nodes, [tuning.spare_integers, tuning.spare_floats]);
        }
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
