//! A short way for the DAGs whose nodes were written in the order that the list scheduler would find.
//!
//! Most are, but for what lies between glued nodes, which goes before them. Only the nodes that emit
//! nothing may then come elsewhere than in the list scheduler's order.

use dagmir_mir::machine::OpcodeFlags;

use super::Pass;
use crate::{Dag, Marks, Node, NodeId, Op, Operand, Step};

/// What the units so far ask of the next.
#[derive(Default)]
struct Progress {
    rank: u32,
    is_in_call: bool,
    has_ended: bool,
    /// The node whose flags the next unit may read.
    previous: Option<NodeId>,
}

impl Pass<'_> {
    /// Lists the nodes in `state.written`, unless the list scheduler has something to decide.
    pub(super) fn follow_writing(&mut self, dag: &Dag) -> Option<()> {
        if !dag.is_sorted {
            return None;
        }
        let (pools, mut progress) = (self.pools, Progress::default());
        self.state.written.clear();
        self.state.glued.clear();
        for (id, node) in dag.nodes().zip(&pools.nodes[dag.nodes.range()]) {
            if node.marks.contains(Marks::DEAD) {
                return None;
            }
            let open = self.state.glued.last().copied();
            if node.glue != open {
                let first = *self.state.glued.first().filter(|_| node.glue.is_none())?;
                let is_member =
                    |id: NodeId| id >= first && pools.nodes[id.index()].glued_user.is_some();
                let can_pass = node.glued_user.is_none()
                    && (self.is_silent(node) && node.op == Op::CopyFromReg
                        || !pools.predecessors(node).any(is_member));
                can_pass.then_some(())?;
            }
            if node.glued_user.is_some() {
                self.state.glued.push(id);
            } else if node.glue.is_some() {
                self.state.glued.push(id);
                self.admit(&self.state.glued, &mut progress)?;
                self.state.written.append(&mut self.state.glued);
            } else {
                if !self.is_silent(node) {
                    self.admit(&[id], &mut progress)?;
                }
                self.state.written.push(id);
            }
        }
        (!progress.is_in_call && self.state.glued.is_empty()).then_some(())
    }

    /// Whether the list scheduler, which has just run, has the same instructions in the same order.
    pub(super) fn agrees_with_writing(&self) -> bool {
        let is_seen = |step: &Step| !matches!(step, Step::Node(id) if self.is_silent(&self.pools.nodes[id.index()]));
        let written = self.state.written.iter().copied().map(Step::Node).filter(is_seen);
        written.eq(self.state.steps.iter().rev().copied().filter(is_seen))
    }

    /// Whether it emits nothing, and goes wherever its users are.
    #[inline(always)]
    fn is_silent(&self, node: &Node) -> bool {
        let is_virtual = |operand: &Operand| operand.as_reg().and_then(|it| it.virt()).is_some();
        node.order == 0
            && !node.marks.contains(Marks::DEBUG_VALUES)
            && node.glue.or(node.glued_user).is_none()
            && match node.op {
                Op::CopyFromReg => {
                    node.chain.is_none()
                        && matches!(self.pools.operands_of(node), [from] if is_virtual(from))
                }
                op => op == Op::TokenFactor,
            }
    }

    /// Checks that a unit comes after those so far.
    #[inline(always)]
    fn admit(&self, members: &[NodeId], progress: &mut Progress) -> Option<()> {
        let pools = self.pools;
        let (mut rank, mut ends_block, mut keeps_flags) = (0, false, false);
        let (mut opens, mut closes) = (false, false);
        for node in members.iter().map(|id| &pools.nodes[id.index()]) {
            rank = rank.max(node.order);
            match (node.op, pools.operands_of(node)) {
                (Op::Instr(opcode), _) => {
                    let flags = self.machine.descriptor(opcode).flags();
                    ends_block |= flags.contains(OpcodeFlags::TERMINATOR);
                    if let Some((open, close)) = self.call_frame {
                        (opens, closes) = (opens | (opcode == open), closes | (opcode == close));
                    }
                }
                (Op::CopyToReg, &[_, Operand::Value(value)]) => {
                    if Some(pools.values[value.index()].node) == progress.previous {
                        keeps_flags = members.len() == 1 && self.filled_register(node).is_none();
                    } else if self.held_input(node).is_some() {
                        return None;
                    }
                }
                (Op::Abi(_), _) => return None,
                _ => {}
            }
        }
        if opens != closes {
            (std::mem::replace(&mut progress.is_in_call, opens) != opens).then_some(())?;
        } else if opens && progress.is_in_call {
            return None;
        }
        if !ends_block && (progress.has_ended || rank < progress.rank.max(1)) {
            return None;
        }
        (progress.rank, progress.has_ended) = (rank, ends_block);
        if !keeps_flags {
            progress.previous = members.last().copied();
        }
        Some(())
    }
}
