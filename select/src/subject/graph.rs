//! Reads a graph. Values keep their numbers.

use dagmir_core::Globals;
use dagmir_dag::{Effect, Graph, NodeId, Op, Operand, ValueId};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{self as mir, Run, Type};

use super::generic::{Draft, Groups};
pub(crate) use super::write_graph::write;
use super::{Item, Node, Original, Subject, ValueData, ValueRef};
use crate::table::Header;
use crate::table::form::{Form, GROUPS};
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
    subject.reserve(store.node_count());
    let bank = |is_float| header.banks.iter().position(|it| it.1 == is_float).map(|it| it as u8);
    let banks = [bank(false), bank(true)];
    subject.values.extend(store.values().iter().map(|info| ValueData {
        bank: banks[usize::from(info.ty.is_float())],
        ..ValueData::new(info.ty)
    }));
    let (mut ids, mut loads) = (Vec::with_capacity(store.node_count()), Vec::new());
    let mut groups = [Type::Untyped; GROUPS];
    for &block in graph.blocks() {
        for id in graph.nodes(block) {
            let (node, position) = (&store[id], ids.len() as u32);
            ids.push(id);
            let opcode = if let Op::Instr(opcode) = node.op { opcode } else { Opcode::COPY };
            let is_load = match header.form(opcode) {
                Some(form) => add((graph, globals), node, form, (subject, &mut groups))
                    .map_err(|why| Error::at_node(graph, id, why))?,
                None => {
                    let values = store.operands(node).iter().filter_map(Operand::as_value);
                    keep(opcode, values.map(|value| graph.resolve(value)), subject);
                    node.result_indices().for_each(|value| subject.values[value].node = position);
                    false
                }
            };
            if graph.effect(id) == Effect::Writes {
                subject.limit_loads(&mut loads);
            } else if is_load {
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

/// Adds a generic node, and says whether it loads.
#[inline(always)]
fn add(
    (graph, globals): (&Graph, &Globals),
    node: &dagmir_dag::Node,
    form: &Form,
    to: (&mut Subject, &mut Groups),
) -> Result<bool, Malformed> {
    if node.glue.is_some() || node.glued_user.is_some() {
        return Err(Malformed::Glued);
    }
    let (operands, results) = (graph.store().operands(node), node.result_count());
    let mut draft = Draft::new(to, (graph.shell(), globals), form, results, operands.len())?;
    for result in node.result_indices() {
        draft.value(result, true)?;
    }
    for operand in operands {
        match *operand {
            Operand::Value(value) => draft.value(graph.resolve(value).index(), false)?,
            _ => draft.leaf(operand, false)?,
        }
    }
    draft.finish(node.flags, node.memory)
}
