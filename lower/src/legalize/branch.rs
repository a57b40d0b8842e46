//! Turns a branch on several conditions at once into a branch on each.

use dagmir_core::Type;
use dagmir_dag::{Graph, NodeId, Op, Opened, Value, ValueId};
use dagmir_mir::Probability;
use dagmir_mir::machine::{Opcode as G, OpcodeFlags};

use crate::driver::{Lowering, Values};

/// So many branches take the place of one, at the most.
const MOST_CONDITIONS: usize = 4;

/// Whether a `G_BRCOND` is on a `G_AND` or a `G_OR` of a comparison, and with a `G_BR` ends its block.
pub(crate) fn is_compound(graph: &Graph, id: NodeId) -> bool {
    let (store, block) = (graph.store(), graph.block_of(id));
    let inputs = |id| graph.operands(id).filter_map(|it| it.as_value());
    let is = |value: ValueId, opcodes: [G; 2]| matches!(store[store[value].node].op, Op::Instr(opcode) if opcodes.contains(&opcode));
    let Some(condition) = inputs(id).next().filter(|&it| is(it, [G::G_AND, G::G_OR])) else {
        return false;
    };
    let join = store[condition].node;
    let ends = |id: &NodeId| matches!(store[*id].op, Op::Instr(it) if store.machine().descriptor(it).flags().contains(OpcodeFlags::TERMINATOR));
    let mut ending = graph.nodes(block).skip_while(|id| !ends(id));
    graph.block_of(join) == block
        && store[condition].ty == Type::I1
        && inputs(join).any(|it| is(it, [G::G_ICMP, G::G_FCMP]))
        && graph.shell()[block].successors.len() == 2
        && ending.next() == Some(id)
        && ending.map(|id| store[id].op).eq([Op::Instr(G::G_BR)])
}

impl Lowering<'_, '_> {
    /// Gives nothing if the branch is malformed, and then has not changed it.
    pub(crate) fn split_branch(&self, node: &Opened) -> Option<()> {
        let (f, &[condition, then]) = (self.f, &*node.operands) else { return None };
        let (condition, then) = (condition.as_value()?, then.as_block()?);
        let join =
            [G::G_AND, G::G_OR].into_iter().find(|&it| self.joined(condition, it).is_some())?;
        let (mut conditions, mut at) = (Values::from_slice(&[condition]), 0);
        while at < conditions.len() && conditions.len() < MOST_CONDITIONS {
            match self.joined(conditions[at], join) {
                Some([a, b]) => {
                    conditions[at] = b;
                    conditions.insert(at, a);
                }
                None => at += 1,
            }
        }
        let (&last, earlier) = conditions.split_last()?;
        let edges = f.take_successors();
        // Any one condition can decide for this edge.
        let (decided, often) = edges[usize::from((edges[0].0 == then) == (join == G::G_AND))];
        let share = often.map(|it| it.0.min(Probability::CERTAIN.0) / conditions.len() as u32);
        let tail = f.split();
        for (position, &condition) in earlier.iter().enumerate() {
            let next = if position + 1 == earlier.len() { tail } else { f.new_block() };
            let (yes, no) = if join == G::G_AND { (next, decided) } else { (decided, next) };
            f.branch(condition, yes, no);
            for to in [yes, no] {
                let rest = |share| if to == next { Probability::CERTAIN.0 - share } else { share };
                f.successor(to, share.map(|share| Probability(rest(share))));
            }
            f.switch_to(next);
        }
        edges.into_iter().for_each(|(to, often)| f.successor(to, often));
        f.node(G::G_BRCOND, (last, then)).add();
        Some(())
    }

    fn joined(&self, condition: Value, join: G) -> Option<[Value; 2]> {
        let &[a, b] = &*self.f.operands_of(condition, join)? else { return None };
        let both = [a.as_value()?, b.as_value()?];
        both.iter().all(|&it| self.f.type_of(it) == Type::I1).then_some(both)
    }
}
