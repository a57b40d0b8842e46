//! A graph as the text of a snapshot.

use dagmir_mir::text::{Line, StableNames, Writer, spell};
use dagmir_mir::{BlockId, LabelKind};

use super::Graph;
use crate::{Function, NodeId, Op, Operand, ValueId};

struct Listing<'g> {
    graph: &'g Graph,
    /// The graph's store, whose blocks have names.
    store: Function,
    /// By value.
    names: Vec<Option<String>>,
    /// By block.
    phis: Vec<Vec<&'g super::PhiNode>>,
}

impl Graph {
    /// Its nodes in the order of their effects, with no chains and no copies between blocks. Values
    /// that have no name, and blocks, get [ones](StableNames) that other edits leave alone.
    ///
    /// This is for reading and comparing. It is not a `.dag` file.
    pub fn stable_text(&self) -> String {
        let mut graph = self.clone();
        graph.remove_dead_nodes();
        let (names, phis) = (vec![None; graph.values.len()], vec![Vec::new(); graph.blocks.len()]);
        let mut listing = Listing { graph: &graph, store: graph.store.clone(), names, phis };
        graph.phis.iter().for_each(|phi| listing.phis[graph.home_of(phi.result).index()].push(phi));
        listing.store.shell.remove_debug_info();
        listing.give_names();
        let mut text = String::new();
        listing.write(&mut Writer::new(&mut text, listing.store.shell()));
        text
    }
}

impl Listing<'_> {
    fn give_names(&mut self) {
        let (graph, shell) = (self.graph, self.graph.shell());
        let mut names = StableNames::new(shell);
        for value in (0..graph.values.len()).map(ValueId::from_index) {
            let of_register = graph.register_of(value).filter(|_| graph.is_register(value));
            let label = of_register.map(|reg| shell.vregs.label(reg).kind());
            let of_label = if let Some(LabelKind::Name(name)) = label { Some(name) } else { None };
            let live_in =
                shell.live_ins.iter().find(|it| of_register.is_some() && it.copy == of_register);
            self.names[value.index()] = match graph.name_of(value).or(of_label) {
                Some(name) => Some(shell[name].into()),
                None => live_in.map(|it| shell.machine().register_name(it.reg).into()),
            };
            self.names[value.index()].iter().for_each(|name| names.reserve(name));
        }
        for &block in graph.blocks() {
            let phis =
                self.phis[block.index()].iter().map(|phi| (Line::new("PHI"), vec![phi.result]));
            let nodes =
                graph.nodes(block).map(|id| (self.line(id), graph.store[id].results().collect()));
            let (lines, results): (Vec<_>, Vec<_>) = phis.chain(nodes).unzip();
            self.store.shell.name_block(block, &names.block(block, &lines));
            for (line, results) in lines.iter().zip(results) {
                for (value, name) in results.iter().zip(names.results(line, results.len())) {
                    self.names[value.index()].get_or_insert(name);
                }
            }
        }
    }

    fn line(&self, id: NodeId) -> Line {
        let store = &self.graph.store;
        let mut line = Line::new(store.op_name(store[id].op));
        for operand in self.graph.operands(id) {
            match operand {
                Operand::Value(_) | Operand::Chain(_) => line.value(),
                Operand::Leaf(leaf) => line.operand(store.shell(), &leaf),
                other => line.text(&store.operand_text(&other)),
            }
        }
        line
    }

    fn write(&self, out: &mut Writer<'_>) {
        let (graph, shell) = (self.graph, self.graph.shell());
        out.text("function @").text(&spell(shell.name()));
        graph
            .store
            .frame
            .signature
            .iter()
            .for_each(|signature| _ = out.text(" ").display(signature));
        out.text("\n").tables();
        for &block in graph.blocks() {
            out.text("bb.").block_name(block).text(":\n");
            self.write_arrivals(out, block);
            graph.nodes(block).for_each(|id| self.write_node(out, id));
        }
    }

    /// The values that are in registers when the block starts.
    fn write_arrivals(&self, out: &mut Writer<'_>, block: BlockId) {
        let (graph, shell) = (self.graph, self.graph.shell());
        if shell.layout().first() == Some(&block) {
            for value in
                (0..graph.values.len()).map(ValueId::from_index).filter(|&it| graph.is_register(it))
            {
                let register = graph.register_of(value);
                if let Some(live_in) =
                    shell.live_ins.iter().find(|it| register.is_some() && it.copy == register)
                {
                    self.write_results(out, [value]).text("live-in ").reg(live_in.reg).text("\n");
                }
            }
        }
        for phi in &self.phis[block.index()] {
            self.write_results(out, [phi.result]).text("PHI ");
            out.list(&phi.inputs, |out, it| {
                self.write_value(out, it.value).text(", ").block(it.from)
            })
            .text("\n");
        }
    }

    fn write_node(&self, out: &mut Writer<'_>, id: NodeId) {
        let (store, node) = (&self.store, &self.store[id]);
        if node.op == Op::TokenFactor && !self.graph.is_barrier(id) {
            return;
        }
        self.write_results(out, node.results())
            .words(node.flags.words())
            .text(store.op_name(node.op));
        if let Some(&mut signature) = { node.op }.signature_mut() {
            out.text(" ").display(&store[signature]);
        }
        let mut separator = " ";
        for operand in self.graph.operands(id) {
            out.separate(&mut separator);
            match operand {
                Operand::Value(value) => self.write_value(out, value),
                other => out.text(&store.operand_text(&other)),
            };
        }
        out.text(if node.glue.is_some() { " {glued}" } else { "" }).memory(node.memory).text("\n");
    }

    fn write_results<'o, 'a>(
        &self,
        out: &'o mut Writer<'a>,
        results: impl IntoIterator<Item = ValueId>,
    ) -> &'o mut Writer<'a> {
        let mut results = results.into_iter().peekable();
        let end = if results.peek().is_some() { " = " } else { "" };
        out.text("  ")
            .list(results, |out, it| self.write_value(out, it).text(":").display(self.store[it].ty))
            .text(end)
    }

    fn write_value<'o, 'a>(&self, out: &'o mut Writer<'a>, value: ValueId) -> &'o mut Writer<'a> {
        let value = self.graph.resolve(value);
        match (&self.names[value.index()], self.graph.register_of(value)) {
            (Some(name), _) => out.text("%").text(name),
            (None, Some(reg)) => out.reg(reg),
            (None, None) => out.text("undefined"),
        }
    }
}
