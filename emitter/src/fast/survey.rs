//! One pass over a function's nodes, for what would take a search or a branch at each of them.

use std::hint::select_unpredictable;

use dagmir_dag::{self as dag, Marks, Node, NodeId, Op};
use dagmir_mir::VReg;
use dagmir_mir::machine::Opcode;

use crate::emission::reset;
use crate::node::has_attachments;

/// A dense number for what a node does.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Kind(u32);

impl Kind {
    /// Any node that has more to it than its operation, or that is out of its place.
    pub(super) const OTHER: Kind = Kind(0);
    const COPY_TO_REG: Kind = Kind(1);
    const FIRST_OPCODE: u32 = 4;

    #[inline(always)]
    pub(super) fn of(op: Op) -> Kind {
        // Apart, these are a table and a select. One `match` would be a jump that cannot be predicted.
        let other = match op {
            Op::CopyToReg => Kind::COPY_TO_REG.0,
            Op::CopyFromReg => 2,
            Op::TokenFactor => 3,
            Op::Instr(_) | Op::MergeValues | Op::Abi(_) => Kind::OTHER.0,
        };
        Kind(
            other
                + if let Op::Instr(opcode) = op {
                    Kind::FIRST_OPCODE + opcode.index() as u32
                } else {
                    0
                },
        )
    }

    #[inline(always)]
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The virtual register that a value is copied to.
#[derive(Clone, Copy, Default)]
pub(super) enum Destination {
    #[default]
    None,
    One(VReg),
    /// The order of its uses decides.
    Several,
}

#[derive(Default)]
pub(super) struct Survey {
    /// By node. Like `copies`, it may have stale entries at its end.
    pub(super) kinds: Vec<Kind>,
    /// The `CopyToReg` nodes.
    copies: Vec<u32>,
    pub(super) has_convergence_tokens: bool,
}

impl Survey {
    /// `destinations` is by value.
    #[inline(never)]
    pub(super) fn take(&mut self, dag: &dag::Function, destinations: &mut Vec<Destination>) {
        let nodes = dag.nodes();
        if self.kinds.len() < nodes.len() {
            self.kinds.resize(nodes.len(), Kind::OTHER);
            self.copies.resize(nodes.len(), 0);
        }
        let (copies, mut count, mut has_tokens) = (&mut *self.copies, 0, false);
        for (index, (node, noted)) in nodes.iter().zip(&mut self.kinds).enumerate() {
            let kind = Kind::of(node.op);
            let is_plain = !has_attachments(node) & follows_its_edges(index, node);
            *noted = select_unpredictable(is_plain, kind, Kind::OTHER);
            copies[count] = index as u32;
            count += usize::from(kind == Kind::COPY_TO_REG);
            has_tokens |= kind == Kind::of(Op::Instr(Opcode::CONVERGENCECTRL_GLUE));
        }
        self.has_convergence_tokens = has_tokens;

        reset(destinations, dag.value_count());
        for &index in &copies[..count] {
            if let [to, dag::Operand::Value(value), ..] = dag.operands(&nodes[index as usize])
                && let Some(to) = to.as_reg().and_then(|to| to.virt())
            {
                let known = &mut destinations[value.index()];
                *known = if let Destination::None = known {
                    Destination::One(to)
                } else {
                    Destination::Several
                };
            }
        }
    }
}

/// Whether a node may come at the place of its index. Its values are checked as they are read.
#[inline(always)]
pub(super) fn follows_its_edges(index: usize, node: &Node) -> bool {
    let after = |earlier: Option<NodeId>| earlier.map_or(0, |id| id.index() as u32 + 1);
    let (index, glue) = (index as u32, after(node.glue));
    (after(node.chain) <= index)
        & ((glue == 0) | (glue == index))
        & !node.marks.contains(Marks::DEAD)
}
