//! One pass over a function's nodes, for what would take a search or a branch at each of them.

use dagmir_dag::{self as dag, Marks, Node, NodeId, Op};
use dagmir_mir::machine::Opcode;

use super::destination::{Destination, note_copy};
use super::dispatch::add_template;
use super::kind::Kind;
use super::template::{TemplateId, Templates};
use crate::node::has_attachments;
use crate::opcodes::Opcodes;
use crate::small::reset;

/// So many nodes are taken at a time. Their copies are then still in the cache.
const BATCH: usize = 256;

/// Chooses each node's template, and makes those that are missing. `chosen` is by node, and may have
/// stale entries at its end. `destinations` is by value.
#[inline(never)]
pub(super) fn take(
    dag: &dag::Function,
    opcodes: &Opcodes,
    templates: &mut Templates,
    chosen: &mut Vec<TemplateId>,
    destinations: &mut Vec<Destination>,
) {
    let (nodes, mut first, mut copies) = (dag.nodes(), 0, [0; BATCH]);
    chosen.resize(chosen.len().max(nodes.len()), TemplateId::RULES);
    reset(destinations, dag.value_count());
    while let Some(node) = nodes.get(first) {
        if templates.id(Kind::of(node.op)).is_none() {
            add_template(templates, node.op, opcodes);
        }
        let batch = &nodes[first..nodes.len().min(first + BATCH)];
        let (taken, copy_count) =
            choose(batch, first, templates, &mut chosen[first..], &mut copies);
        for &copy in &copies[..copy_count] {
            note_copy(dag.operands(&nodes[copy as usize]), destinations);
        }
        first += taken;
    }
}

/// Gives how many nodes it has taken, and how many of those are `copies`. It stops at one that has
/// no template yet, as a call would take registers from the loop.
#[inline(never)]
fn choose(
    batch: &[Node],
    first: usize,
    templates: &Templates,
    chosen: &mut [TemplateId],
    copies: &mut [u32; BATCH],
) -> (usize, usize) {
    let (mut index, mut copy_count) = (first, 0);
    for (node, chosen) in batch.iter().zip(chosen) {
        let kind = Kind::of(node.op);
        let Some(id) = templates.id(kind) else { break };
        *chosen = id;
        if has_attachments(node) || !follows_its_edges(index, node) {
            std::hint::cold_path();
            *chosen = TemplateId::RULES;
        }
        copies[copy_count % BATCH] = index as u32;
        copy_count += usize::from(kind == Kind::COPY_TO_REG);
        index += 1;
    }
    (index - first, copy_count)
}

/// Whether a node may come at the place of its index. Its values are checked as they are read.
#[inline(always)]
pub(super) fn follows_its_edges(index: usize, node: &Node) -> bool {
    let after = |earlier: Option<NodeId>| earlier.map_or(0, |id| id.index() as u32 + 1);
    let (index, glue) = (index as u32, after(node.glue));
    !node.marks.contains(Marks::DEAD)
        & (after(node.chain) <= index)
        & ((glue == 0) | (glue == index))
}

/// For a function that has been surveyed.
pub(super) fn has_convergence_tokens(dag: &dag::Function, templates: &Templates) -> bool {
    let op = Op::Instr(Opcode::CONVERGENCECTRL_GLUE);
    templates.id(Kind::of(op)).is_some() && dag.nodes().iter().any(|node| node.op == op)
}
