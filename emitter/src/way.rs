//! Chooses the function that emits an opcode's nodes.
//!
//! Each shape of instruction has its own, without loops. After the one jump to it, a processor can
//! predict nearly every branch.

use dagmir_dag::{Node, Op};
use dagmir_mir::machine::OpcodeFlags;

use crate::Result;
use crate::call::{call, ret};
use crate::emission::Emission;
use crate::fill::ANY;
use crate::plain;
use crate::recipe::{LONG, Recipe, SHORT};

/// Emits a node that comes once.
pub(crate) type Way = fn(&mut Emission<'_>, &Node, &Recipe) -> Result;

pub(crate) const GENERAL: Way = |this, node, _| this.any_node(node);

/// For each number of uses, the ways without a def and with one.
macro_rules! by_shape {
    ($way:ident: $($uses:literal $room:tt $room_with_def:tt,)*) => {
        &[$([plain::$way::<0, $uses, $room>, plain::$way::<1, $uses, $room_with_def>]),*]
    };
}

const QUIET: &[[Way; 2]] = by_shape!(quiet: 0 0 1, 1 1 2, 2 2 3, 3 3 4, 4 4 5, 5 5 6, 6 6 7,);
const BUSY: &[[Way; 2]] = by_shape!(
    busy: 0 SHORT SHORT, 1 SHORT SHORT, 2 SHORT SHORT, 3 SHORT SHORT, 4 SHORT SHORT, 5 SHORT SHORT, 6 SHORT SHORT,
);
const LONGER: [Way; 2] = [plain::busy::<0, ANY, LONG>, plain::busy::<1, ANY, LONG>];
const BRANCHES: &[Way] =
    &[plain::branch::<0>, plain::branch::<1>, plain::branch::<2>, plain::branch::<3>];

const RETURNS: &[Way] = &[ret::<0>, ret::<1>, ret::<2>];
const CALLS: &[Way] = &[call::<0>, call::<1>, call::<2>, call::<3>, call::<4>, call::<5>];

/// There is no `op` for the nodes that have more to them than that.
pub(crate) fn way_for(op: Option<Op>, recipe: &Recipe) -> Way {
    match op {
        None => |this, node, _| this.node_with_care(node),
        Some(Op::CopyToReg) => |this, node, _| this.copy_to_reg(node),
        Some(Op::CopyFromReg) => |this, node, _| this.copy_from_reg(node),
        Some(Op::TokenFactor) => |this, node, _| this.token_factor(node),
        Some(Op::MergeValues | Op::Abi(_)) => GENERAL,
        Some(Op::Instr(_)) => way_for_instruction(recipe),
    }
}

fn way_for_instruction(recipe: &Recipe) -> Way {
    let (defs, uses, len) = (recipe.defs.len(), recipe.uses.len(), recipe.template.len());
    let has = |flags| recipe.flags.intersects(flags);
    if !recipe.is_regular || has(OpcodeFlags::GENERIC) || defs > 1 || len > LONG {
        return GENERAL;
    }
    if has(OpcodeFlags::BRANCH) && !has(OpcodeFlags::TERMINATOR) {
        return GENERAL;
    }
    if has(OpcodeFlags::CALL) {
        let odd = OpcodeFlags::VARIADIC
            | OpcodeFlags::OPTIONAL_DEF
            | OpcodeFlags::POST_ISEL_HOOK
            | OpcodeFlags::TERMINATOR;
        let is_usual = defs == 0 && recipe.frame_effect.is_none() && !has(odd);
        return *CALLS.get(uses).filter(|_| is_usual).unwrap_or(&GENERAL);
    }
    if has(OpcodeFlags::RETURN) && len == uses && !has(OpcodeFlags::OPTIONAL_DEF) {
        return *RETURNS.get(uses).unwrap_or(&GENERAL);
    }
    let only_reads = recipe.implicit_defs.is_empty()
        && recipe.frame_effect.is_none()
        && !has(OpcodeFlags::POST_ISEL_HOOK);
    let short = match has(OpcodeFlags::TERMINATOR) {
        true if only_reads && defs == 0 && len <= plain::BRANCH_ROOM => BRANCHES.get(uses),
        false if only_reads && len == defs + uses => QUIET.get(uses).map(|ways| &ways[defs]),
        _ => BUSY.get(uses).filter(|_| len <= SHORT).map(|ways| &ways[defs]),
    };
    *short.unwrap_or(&LONGER[defs])
}
