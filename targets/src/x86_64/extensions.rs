//! The extensions that a load, or a write to a 32-bit register, has done already.

#![allow(non_upper_case_globals)]

use dagmir_dag::{Extension, Extensions, Graph, NodeId, ValueId};
use dagmir_mir::machine::Opcode;

use super::*;
use crate::selected::Selected;

pub(super) struct HighBits;

impl Extensions for HighBits {
    fn extension(&self, graph: &Graph, node: NodeId) -> Option<(ValueId, Extension)> {
        let it = Selected::new(graph, node)?;
        let whole = |part, bits| {
            let it = it.source(0).filter(|it| it.opcode == Opcode::EXTRACT_SUBREG)?;
            Some((it.value(0).filter(|_| it.part(1) == Some(part))?, Extension::Zero(bits)))
        };
        match it.opcode {
            MOV32rr => Some((it.value(0)?, Extension::Zero(32))),
            MOVZX32rr8 => whole(sub_reg::SUB_8BIT, 8),
            MOVZX32rr16 => whole(sub_reg::SUB_16BIT, 16),
            _ => None,
        }
    }

    fn leaves(
        &self,
        graph: &Graph,
        node: NodeId,
        wanted: Extension,
        _: &mut dyn FnMut(ValueId, Extension) -> bool,
    ) -> bool {
        match Selected::new(graph, node).map(|it| it.opcode) {
            Some(MOVZX32rm8) => Extension::Zero(8).implies(wanted),
            Some(MOVZX32rm16) => Extension::Zero(16).implies(wanted),
            _ => false,
        }
    }
}
