//! What instructions leave in the high bits of a 32-bit register.

#![allow(non_upper_case_globals)]

use dagmir_dag::Extension::{self, Sign, Zero};
use dagmir_dag::{Extensions, Graph, NodeId, ValueId};

use super::*;
use crate::selected::{Selected, copies};

pub(super) struct HighBits;

impl Extensions for HighBits {
    fn extension(&self, graph: &Graph, node: NodeId) -> Option<(ValueId, Extension)> {
        let it = Selected::new(graph, node)?;
        let low = |kind: fn(u32) -> Extension| match (it.number(1)?, it.number(2)?) {
            (0, top @ 0..31) => Some((it.value(0)?, kind(top as u32 + 1))),
            _ => None,
        };
        match it.opcode {
            UBFMWri => low(Zero),
            SBFMWri => low(Sign),
            ORRWrs if it.register(0)? == WZR && it.number(2)? == 0 => {
                Some((it.value(1)?, Zero(32)))
            }
            _ => None,
        }
    }

    fn leaves(
        &self,
        graph: &Graph,
        node: NodeId,
        wanted: Extension,
        holds: &mut dyn FnMut(ValueId, Extension) -> bool,
    ) -> bool {
        let Some(it) = Selected::new(graph, node) else {
            return copies(graph, node, WZR);
        };
        let is_zero = |position| it.register(position) == Some(WZR);
        let mut input =
            |position| it.value(position).map_or(is_zero(position), |value| holds(value, wanted));
        let field = |kind: fn(u32) -> Extension| {
            let width = it.number(2)? - it.number(1)? + 1;
            (1..32).contains(&width).then(|| kind(width as u32))
        };
        let known = match it.opcode {
            LDRBBui | LDURBBi | LDRBBroX | LDRBBroW => Some(Zero(8)),
            LDRHHui | LDURHHi | LDRHHroX | LDRHHroW => Some(Zero(16)),
            LDRSBWui | LDURSBWi | LDRSBWroX | LDRSBWroW => Some(Sign(8)),
            LDRSHWui | LDURSHWi | LDRSHWroX | LDRSHWroW => Some(Sign(16)),
            UBFMWri => field(Zero),
            SBFMWri => field(Sign),
            MOVi32imm => it.number(0).map(|number| Extension::of((number as i32).into())),
            CSINCWr if is_zero(0) && is_zero(1) => Some(Zero(1)),
            // A mask of 32 bits that is not rotated is a run of low ones.
            ANDWri => match it.number(1) {
                Some(top @ 0..31) if Zero(top as u32 + 1).implies(wanted) => return true,
                _ => return matches!(wanted, Zero(_)) && input(0),
            },
            ANDWrr if matches!(wanted, Zero(_)) => return input(0) || input(1),
            ANDWrr | ORRWrr | EORWrr | CSELWr => return input(0) && input(1),
            _ => None,
        };
        known.is_some_and(|known| known.implies(wanted))
    }
}
