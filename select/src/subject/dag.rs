//! Reads a function's DAGs, each in an order in which a node follows all that it depends on.

use dagmir_dag::{self as dag, Dag, ErrorKind, Function, Marks, NodeId, Op, Operand, ValueId};
use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::{self as mir, BlockId, Run};

pub(crate) use super::write_dag::write;
use super::{Item, NONE, Node, Original, Subject, Value, ValueInfo};
use crate::kind::is_float;
use crate::table::Header;
use crate::{Error, Symbols};

/// The nodes of a subject, as their DAGs know them.
pub(crate) struct Dags<'a> {
    pub(super) function: &'a Function,
    /// By node of the subject.
    pub(super) nodes: Vec<(NodeId, BlockId)>,
    /// The other way round.
    pub(super) positions: Vec<u32>,
}

impl Original for Dags<'_> {
    fn shell(&self) -> &mir::Function {
        self.function.shell()
    }

    fn node_text(&self, node: u32) -> String {
        self.function.node_text(self.nodes[node as usize].0)
    }

    fn value_name(&self, value: Value) -> String {
        match value.index() < self.function.value_count() {
            true => self.leaf_text(&Operand::Value(ValueId::from_index(value.index()))),
            false => "a temporary".into(),
        }
    }

    fn leaf_text(&self, leaf: &Operand) -> String {
        self.function.operand_text(leaf)
    }

    fn error(&self, node: u32, message: String) -> Error {
        let (id, block) = self.nodes[node as usize];
        dag::Error::at_nodes(self.function, block, [id], ErrorKind::Invalid(message)).into()
    }
}

pub(crate) fn read<'a>(
    function: &'a Function,
    symbols: &dyn Symbols,
    header: &Header,
    subject: &mut Subject,
) -> Result<Dags<'a>, Error> {
    let positions = vec![NONE; function.node_count()];
    let mut dags = Dags { function, nodes: Vec::new(), positions };
    function.dags().for_each(|dag| dags.sort(dag));
    subject.clear();
    subject.values.extend((0..function.value_count()).map(|index| {
        let info = &function[ValueId::from_index(index)];
        let bank = header.banks.iter().position(|bank| bank.1 == is_float(info.ty));
        let (bank, node) = (bank.map(|bank| bank as u8), dags.positions[info.node.index()]);
        ValueInfo { bank, node, ..ValueInfo::new(info.ty) }
    }));
    for (&(id, _), position) in dags.nodes.iter().zip(0..) {
        add(function, symbols, &function[id], subject).map_err(|why| dags.error(position, why))?;
        // A load can be put off until the first node that is chained to it.
        subject.nodes[position as usize].fold_limit = NONE;
        for earlier in chains(function, &function[id]) {
            let limit = &mut subject.nodes[dags.positions[earlier.index()] as usize].fold_limit;
            *limit = position.min(*limit);
        }
    }
    Ok(dags)
}

fn chains(function: &Function, node: &dag::Node) -> impl Iterator<Item = NodeId> {
    let joined = function.operands(node).iter().filter_map(|operand| match *operand {
        Operand::Chain(chain) => Some(chain),
        _ => None,
    });
    joined.chain(node.chain)
}

impl Dags<'_> {
    /// Keeps the order in which the nodes were written, as far as it can.
    fn sort(&mut self, dag: &Dag) {
        let mut pending: Vec<(NodeId, bool)> = dag.nodes().rev().map(|id| (id, false)).collect();
        while let Some((id, is_ready)) = pending.pop() {
            if self.positions[id.index()] != NONE {
                continue;
            }
            if is_ready {
                self.positions[id.index()] = self.nodes.len() as u32;
                self.nodes.push((id, dag.block));
            } else {
                pending.push((id, true));
                pending
                    .extend(self.function.predecessors(&self.function[id]).map(|id| (id, false)));
            }
        }
    }
}

fn add(
    function: &Function,
    symbols: &dyn Symbols,
    node: &dag::Node,
    subject: &mut Subject,
) -> Result<(), String> {
    let opcode = if let Op::Instr(opcode) = node.op { opcode } else { Opcode::COPY };
    let descriptor = function.machine().descriptor(opcode);
    if !descriptor.flags().contains(OpcodeFlags::GENERIC) {
        let values = function.operands(node).iter().filter_map(Operand::as_value);
        let items = values.map(|value| {
            subject.values[value.index()].uses += 1;
            Item::Value(Value(value.index() as u32))
        });
        let items = Run::append(&mut subject.items, items);
        subject.nodes.push(Node::kept(opcode, items, true));
        return Ok(());
    }
    if node.glue.is_some() || node.glued_user.is_some() || node.marks.contains(Marks::DEAD) {
        return Err("a generic node cannot be glued or `dead`".into());
    }
    let mut generic = Node::kept(opcode, Run::default(), false);
    generic.results = node.result_count().try_into().map_err(|_| "there are too many results")?;
    (generic.flags, generic.memory) = (node.flags, node.memory);
    let results = node.results().map(Operand::Value);
    let operands: smallvec::SmallVec<[Operand; 8]> =
        results.chain(function.operands(node).iter().copied()).collect();
    subject.add_generic((function.shell(), symbols), generic, descriptor, operands.into_iter())
}
