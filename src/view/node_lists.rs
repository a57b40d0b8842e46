//! Nodes as lines, in which values can be clicked: those of a file, a graph or a schedule.

use std::fmt::Write;

use dagmir_dag::{self as dag, Abi, Graph, NodeId, Op, Operand, Step, ValueId};
use dagmir_mir::text::Writer;
use dagmir_mir::{self as mir, BlockId, LabelKind, Reg, VReg};

use super::Column;
use super::html::{Cells, Escaped, Linked};
use super::lineage::Key;

struct Lister<'a> {
    column: Column,
    store: &'a dag::Function,
    graph: Option<&'a Graph>,
}

/// The DAGs as their file has them.
pub(super) fn input(function: &dag::Function) -> Cells {
    let lister = Lister { column: Column::Input, store: function, graph: None };
    let mut cells = Cells::default();
    for phi in &function.frame().phis {
        let (html, result) = (cells.of(phi.block), Key::register(phi.result));
        let name = function.shell().reg_text(phi.result);
        let _ = write!(html, "<li data-key={result}>{} = <b>PHI</b>", Escaped(&name));
        let pair =
            |&(reg, from): &(VReg, BlockId)| [Operand::Leaf(mir::Operand::read(reg)), leaf(from)];
        lister.operands(html, phi.inputs.iter().flat_map(pair));
    }
    for dag in function.dags() {
        dag.nodes().for_each(|id| lister.node(cells.of(dag.block), id));
    }
    cells
}

/// A block starts with its arguments and its `PHI`s.
pub(super) fn graph(column: Column, graph: &Graph) -> Cells {
    let (store, mut cells) = (graph.store(), Cells::default());
    let lister = Lister { column, store, graph: Some(graph) };
    let mut is_phi = vec![false; store.value_count()];
    for (result, inputs) in graph.phis() {
        let id = store[result].node;
        let html = cells.of(graph.block_of(id));
        lister.head(html, id, "PHI");
        lister.operands(html, inputs.iter().flat_map(|it| [Operand::Value(it.0), leaf(it.1)]));
        is_phi[result.index()] = true;
    }
    for value in (0..store.value_count()).map(ValueId::from_index) {
        let id = store[value].node;
        let has_register = graph.is_register(value) && graph.operands(id).len() > 0;
        if has_register && !is_phi[value.index()] && graph.resolve(value) == value {
            lister.node(cells.of(graph.block_of(id)), id);
        }
    }
    graph.all_nodes().for_each(|id| lister.node(cells.of(graph.block_of(id)), id));
    cells
}

pub(super) fn schedule(function: &dag::Function) -> Cells {
    let lister = Lister { column: Column::Schedule, store: function, graph: None };
    let mut cells = Cells::default();
    for dag in function.dags() {
        let html = cells.of(dag.block);
        for step in function.schedule(dag) {
            let key = match step {
                Step::Node(id) => {
                    lister.node(html, id);
                    continue;
                }
                Step::Clone(id) => format!(" data-key={}", Key::node(Column::Schedule, id)),
                _ => String::new(),
            };
            let _ = write!(html, "<li class=forced{key}>{}", Escaped(&function.step_text(&step)));
        }
    }
    cells
}

fn leaf(block: BlockId) -> Operand {
    Operand::Leaf(mir::Operand::Block(block, Default::default()))
}

impl Lister<'_> {
    fn node(&self, html: &mut String, id: NodeId) {
        let (store, node) = (self.store, &self.store[id]);
        self.head(html, id, store.op_name(node.op));
        if let Op::Abi(Abi::Call(it) | Abi::TailCall(it) | Abi::SiblingCall(it)) = node.op {
            let _ = write!(html, " {}", Escaped(&store[it].to_string()));
        }
        match self.graph {
            Some(graph) => self.operands(html, graph.operands(id)),
            None => self.operands(html, store.operands(node).iter().copied()),
        }
        if self.column != Column::Schedule {
            let mut accesses = String::new();
            Writer::new(&mut accesses, store.shell()).memory(node.memory);
            let _ = write!(html, "{}", Escaped(&accesses));
        }
    }

    /// The schedule is short, and tells the rest on a click.
    fn head(&self, html: &mut String, id: NodeId, op: &str) {
        let (store, node) = (self.store, &self.store[id]);
        let _ = write!(html, "<li data-key={}", Key::node(self.column, id));
        *html += if node.glue.is_some() { " class=glued" } else { "" };
        let mut text = self.name(id);
        if self.column == Column::Schedule {
            let _ = write!(html, " data-note=\"{}\"", Escaped(&store.node_text(id)));
            text += " = ";
        } else {
            for (position, value) in node.results().enumerate() {
                text.extend([if position == 0 { ": " } else { ", " }, &store[value].ty.name()]);
            }
            text += " = ";
            node.flags.words().for_each(|word| text.extend([word, " "]));
        }
        let _ = write!(html, ">{}<b>{}</b>", Escaped(&text), Escaped(op));
    }

    fn operands(&self, html: &mut String, operands: impl Iterator<Item = Operand>) {
        for (position, operand) in operands.enumerate() {
            *html += if position == 0 { " " } else { ", " };
            let (key, text) = match operand {
                Operand::Value(value) => {
                    (Some(Key::node(self.column, self.store[value].node)), self.value_name(value))
                }
                _ => {
                    let reg = operand.as_reg().and_then(Reg::virt);
                    (reg.map(Key::register), self.store.operand_text(&operand))
                }
            };
            let _ = match key {
                Some(key) => write!(html, "<a data-key={key}>{}</a>", Escaped(&text)),
                None => write!(html, "{}", Linked(&text)),
            };
        }
    }

    /// A file's numbers start anew in each DAG, so a graph's nodes are `v` and their indices.
    fn name(&self, id: NodeId) -> String {
        match self.store.label(id).kind() {
            LabelKind::Number(_) if self.graph.is_some() => format!("v{}", id.index()),
            _ => self.store.node_name(id),
        }
    }

    fn value_name(&self, value: ValueId) -> String {
        let id = self.store[value].node;
        match self.store[id].results().position(|result| result == value) {
            Some(position @ 1..) => format!("{}:{position}", self.name(id)),
            _ => self.name(id),
        }
    }
}
