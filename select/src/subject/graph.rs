//! Reads a graph. Values keep their numbers.

use dagmir_core::Globals;
use dagmir_dag::{Effect, Graph, NodeId, Op, Operand, ValueId};
use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::{self as mir, Run};

use super::generic::Draft;
pub(crate) use super::write_graph::write;
use super::{Item, Node, Original, Subject, ValueData, ValueRef};
use crate::table::Header;
use crate::{Error, ErrorKind, Malformed};

/// The nodes of a subject, as their graph knows them.
pub(crate) struct Nodes<'a> {
    pub(crate) graph: &'a Graph,
    pub(crate) ids: &'a [NodeId],
}

impl Original for Nodes<'_> {
    fn shell(&self) -> &mir::Function {
        self.graph.shell()
    }

    fn node_text(&self, node: u32) -> String {
        self.graph.store().node_text(self.ids[node as usize])
    }

    fn value_name(&self, value: ValueRef) -> String {
        match value.index() < self.graph.store().value_count() {
            true => self.leaf_text(&Operand::Value(ValueId::from_index(value.index()))),
            false => "a temporary".into(),
        }
    }

    fn leaf_text(&self, leaf: &Operand) -> String {
        self.graph.store().operand_text(leaf)
    }

    fn error(&self, node: u32, kind: ErrorKind) -> Error {
        Error::at_node(self.graph, self.ids[node as usize], kind)
    }
}

/// Gives the graph's node for each of the subject's. One more of those stands for all the `PHI`s.
#[inline(never)]
pub(crate) fn read(
    graph: &Graph,
    globals: &Globals,
    header: &Header,
    subject: &mut Subject,
) -> Result<Vec<NodeId>, Error> {
    let store = graph.store();
    subject.clear();
    let bank = |is_float| header.banks.iter().position(|it| it.1 == is_float).map(|it| it as u8);
    let banks = [bank(false), bank(true)];
    subject.values.extend(store.values().iter().map(|info| ValueData {
        bank: banks[usize::from(info.ty.is_float())],
        ..ValueData::new(info.ty)
    }));
    let (mut ids, mut loads) = (Vec::with_capacity(store.node_count()), Vec::new());
    for &block in graph.blocks() {
        for id in graph.nodes(block) {
            let position = ids.len() as u32;
            ids.push(id);
            add(graph, globals, id, subject).map_err(|why| Error::at_node(graph, id, why))?;
            store[id].result_indices().for_each(|value| subject.values[value].node = position);
            if graph.effect(id) == Effect::Writes {
                subject.limit_loads(&mut loads);
            } else if subject.nodes[position as usize].loads {
                loads.push(position);
            }
        }
        subject.limit_loads(&mut loads);
    }
    keep(Opcode::PHI, graph.phi_inputs(), subject);
    Ok(ids)
}

/// Adds a node that stays as it is, and needs these values.
#[inline(always)]
fn keep(opcode: Opcode, values: impl Iterator<Item = ValueId>, subject: &mut Subject) {
    let first = subject.items.len();
    for value in values {
        subject.values[value.index()].uses += 1;
        subject.items.push(Item::Value(ValueRef(value.index() as u32)));
    }
    let items = Run::new(first..subject.items.len());
    subject.nodes.push(Node::kept(opcode, items, true));
}

#[inline(always)]
fn add(
    graph: &Graph,
    globals: &Globals,
    id: NodeId,
    subject: &mut Subject,
) -> Result<(), Malformed> {
    let node = &graph.store()[id];
    let operands = graph.store().operands(node);
    let opcode = if let Op::Instr(opcode) = node.op { opcode } else { Opcode::COPY };
    let descriptor = graph.store().machine().descriptor(opcode);
    if !descriptor.flags().contains(OpcodeFlags::GENERIC) {
        let values = operands.iter().filter_map(Operand::as_value);
        keep(opcode, values.map(|value| graph.resolve(value)), subject);
        return Ok(());
    }
    if node.glue.is_some() || node.glued_user.is_some() {
        return Err(Malformed::Glued);
    }
    let mut generic = Node::kept(opcode, Run::default(), false);
    generic.results = node.result_count().try_into().map_err(|_| Malformed::TooManyResults)?;
    (generic.flags, generic.memory) = (node.flags, node.memory);
    let count = node.result_count() + operands.len();
    let mut draft = Draft::new(subject, (graph.shell(), globals), generic, descriptor, count)?;
    for result in node.result_indices() {
        draft.value(result, true)?;
    }
    for operand in operands {
        match *operand {
            Operand::Value(value) => draft.value(graph.resolve(value).index(), false)?,
            _ => draft.leaf(operand, false)?,
        }
    }
    draft.finish()
}
