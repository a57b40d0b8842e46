//! What instructions leave in the high bits of a register.

#![allow(non_upper_case_globals)]

use dagmir_dag::Extension::{self, Sign, Zero};
use dagmir_dag::{Extensions, Graph, NodeId, ValueId};

use super::*;
use crate::selected::{Selected, copies};

pub(super) struct HighBits;

impl Extensions for HighBits {
    fn extension(&self, graph: &Graph, node: NodeId) -> Option<(ValueId, Extension)> {
        let it = Selected::new(graph, node)?;
        let kept = |kind: fn(u32) -> Extension| {
            let (left, count) = (it.source(0)?, it.number(1)?);
            let is_undone = left.opcode == SLLI && left.number(1)? == count;
            Some((left.value(0).filter(|_| is_undone)?, kind(64 - (count & 63) as u32)))
        };
        match it.opcode {
            ADDIW if it.number(1)? == 0 => Some((it.value(0)?, Sign(32))),
            ANDI => {
                let mask = it.number(1).filter(|&mask| mask > 0 && mask & (mask + 1) == 0)?;
                Some((it.value(0)?, Extension::of(mask)))
            }
            SRLI => kept(Zero),
            SRAI => kept(Sign),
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
            return copies(graph, node, X0);
        };
        let is_zero = |position| it.register(position) == Some(X0);
        let mut input = |position, wanted| match (it.value(position), it.number(position)) {
            (Some(value), _) => holds(value, wanted),
            (_, Some(number)) => Extension::of(number).implies(wanted),
            _ => is_zero(position),
        };
        let count = it.number(1).map_or(0, |count| (count & 63) as u32);
        let known = match it.opcode {
            LB => Sign(8),
            LH => Sign(16),
            LBU => Zero(8),
            LHU => Zero(16),
            LWU => Zero(32),
            SLT | SLTU | SLTI | SLTIU | FEQ_S | FEQ_D | FLT_S | FLT_D | FLE_S | FLE_D => Zero(1),
            SRLIW if (1..32).contains(&count) => Zero(32 - count),
            SRLI if count > 0 => Zero(64 - count),
            SRAI => Sign(64 - count),
            LUI if it.number(0).is_some_and(|upper| (0..1 << 19).contains(&upper)) => Zero(31),
            LW | LUI | ADDW | ADDIW | SUBW | MULW | DIVW | DIVUW | REMW | REMUW | SLLW | SLLIW
            | SRLW | SRLIW | SRAW | SRAIW | FCVT_W_S | FCVT_W_D | FCVT_WU_S | FCVT_WU_D => Sign(32),
            ADDI => return is_zero(0) && input(1, wanted),
            AND | ANDI => {
                let (Zero(bits) | Sign(bits)) = wanted;
                let masks = Zero(bits - u32::from(wanted == Sign(bits)));
                return matches!(wanted, Sign(_)) && input(1, wanted) && input(0, wanted)
                    || input(1, masks)
                    || input(0, masks);
            }
            OR | ORI | XOR | XORI => return input(1, wanted) && input(0, wanted),
            Select_GPR_Using_CC_GPR => return input(3, wanted) && input(4, wanted),
            _ => return false,
        };
        known.implies(wanted)
    }
}
