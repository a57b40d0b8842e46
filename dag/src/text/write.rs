//! Writes a function, or one line of it, as `.dag` text.

use std::fmt;

use dagmir_mir::text::{Writer, quote, spell};
use dagmir_mir::{
    self as mir, Attachments, BlockId, FieldValue, LabelKind, Metadata, Properties, VerbatimValue,
};

use crate::{
    Dag, DebugFlags, DebugValue, Function, Item, Location, Marks, NodeId, Op, Operand, Phi,
    SignatureId, Step,
};

struct DagWriter<'a> {
    out: Writer<'a>,
    function: &'a Function,
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written(|writer| writer.function()))
    }
}

impl Function {
    fn written(&self, write: impl FnOnce(&mut DagWriter<'_>)) -> String {
        let mut text = String::new();
        write(&mut DagWriter { out: Writer::new(&mut text, &self.shell), function: self });
        text
    }

    /// One node as `.dag` text, such as `t5: i32, i32 = ADD32rr t2, t4`.
    pub fn node_text(&self, node: NodeId) -> String {
        self.written(|writer| writer.node(node))
    }

    /// One operand as `.dag` text, such as `t2:1` or `$eax`.
    pub fn operand_text(&self, operand: &Operand) -> String {
        self.written(|writer| writer.operand(operand))
    }

    /// A node's name, such as `t5`.
    pub fn node_name(&self, node: NodeId) -> String {
        self.written(|writer| writer.edge(node, 0))
    }

    /// One step of a schedule as `.dag` text, such as `clone(t5)`.
    pub fn step_text(&self, step: &Step) -> String {
        self.written(|writer| writer.step(step))
    }

    pub(crate) fn phi_text(&self, phi: &Phi) -> String {
        self.written(|writer| writer.phi(phi))
    }

    /// What a node's opcode is called.
    pub fn op_name(&self, op: Op) -> &'static str {
        match op {
            Op::Instr(opcode) => self.machine().opcode_name(opcode),
            mut other => {
                other.signature_mut().into_iter().for_each(|id| *id = SignatureId::from_index(0));
                Op::WORDS.iter().find(|(known, _)| *known == other).map_or("", |(_, word)| word)
            }
        }
    }
}

impl DagWriter<'_> {
    fn function(&mut self) {
        let (function, shell) = (self.function, &self.function.shell);
        self.out.text("function @").text(&spell(shell.name()));
        for (key, value) in
            [(" cpu ", shell.subtarget().cpu()), (" features ", shell.subtarget().features())]
        {
            if !value.is_empty() && !shell.machine().is_portable() {
                self.out.text(key).text(&quote(value));
            }
        }
        self.out.text(" {\n");
        self.declarations();

        // Blocks are written when emission first reaches them, and those it never reaches where
        // the layout has them.
        let mut has_items = vec![false; shell.block_count()];
        for item in &function.items {
            has_items[item.block().index()] = true;
        }
        let mut order: Vec<BlockId> = Vec::new();
        let mut is_listed = vec![false; shell.block_count()];
        let mut layout = shell.layout().iter().copied().peekable();
        for next in function.items.iter().map(|item| Some(item.block())).chain([None]) {
            while let Some(block) =
                layout.next_if(|b| is_listed[b.index()] || !has_items[b.index()])
            {
                order.extend((!has_items[block.index()]).then_some(block));
            }
            order.extend(next.filter(|b| !std::mem::replace(&mut is_listed[b.index()], true)));
        }
        if order != shell.layout() {
            self.out
                .text("  layout ")
                .list(shell.layout(), |out, &block| out.block(block))
                .text("\n");
        }
        self.blocks(&order);
        self.out.text("}\n");
    }

    fn declarations(&mut self) {
        let (frame, shell) = (&self.function.frame, &self.function.shell);
        let (out, machine) = (&mut self.out, shell.machine());
        if let Some(signature) = &frame.signature {
            out.text("  signature ").display(signature).text("\n");
        }
        let properties = shell.properties - Properties::SSA - Properties::TRACKS_LIVENESS;
        let own = [frame.strict_fp.then_some("strictfp"), frame.lenient.then_some("lenient")];
        let words: Vec<_> = properties.words().chain(own.into_iter().flatten()).collect();
        if !words.is_empty() {
            out.text("  properties ").list(words, Writer::text).text("\n");
        }
        for kept in shell.verbatim() {
            out.text("  keep ").text(&kept.key);
            match &kept.value {
                VerbatimValue::Inline(text) => out.text(" | ").text(text),
                VerbatimValue::Lines(lines) => {
                    lines.iter().fold(&mut *out, |out, line| out.text("\n  | ").text(line))
                }
            }
            .text("\n");
        }
        for line in shell.vregs.iter().collect::<Vec<_>>().chunks(8) {
            out.text("  registers ").list(line, |out, &reg| {
                let ty = shell.vregs.details(reg).ty;
                out.reg(reg).text(":").class_of(reg);
                ty.into_iter().fold(out, |out, ty| out.text("(").display(ty).text(")"))
            });
            out.text("\n");
        }
        if let reserved @ [_, ..] = shell.own_reservations() {
            out.text("  reserved ").list(reserved, |out, &reg| out.reg(reg)).text("\n");
        }
        for live_in in &shell.live_ins {
            out.text("  live-in ").reg(live_in.reg);
            live_in.copy.iter().fold(&mut *out, |out, &copy| out.text(" as ").reg(copy)).text("\n");
        }
        for object in shell.stack_objects() {
            out.text(if object.fixed { "  stack %fixed-stack." } else { "  stack %stack." })
                .number(object.id);
            out.text(" {").list(object.fields(machine), |out, (key, value)| match value {
                FieldValue::Plain(text) => out.text(key).text(" ").text(&text),
                FieldValue::Text(text) => out.text(key).text(" ").text(&quote(&*text)),
            });
            out.text("}\n");
        }
        if let Some(kind) = shell.jump_tables.kind {
            out.text("  jump-table-kind ").display(kind).text("\n");
        }
        for (id, blocks) in shell.jump_tables.tables.iter().enumerate() {
            out.text("  jump-table %jump-table.").number(id).text(" = ");
            out.list(blocks, |out, &block| out.block(block)).text("\n");
        }
        for placeholder in &frame.placeholders {
            out.text("  placeholder ")
                .reg(placeholder.stand_in)
                .text(" = ")
                .reg(placeholder.actual)
                .text("\n");
        }
        for &(reg, class) in &frame.preserved {
            out.text("  preserve ")
                .reg(reg)
                .text(" in ")
                .text(machine.class_name(class))
                .text("\n");
        }
        for value in &frame.argument_values {
            self.debug_value("  argument-value ", value);
        }
    }

    fn blocks(&mut self, order: &[BlockId]) {
        let function = self.function;
        let mut phis: Vec<Vec<&Phi>> = vec![Vec::new(); function.shell.block_count()];
        for phi in &function.frame.phis {
            phis[phi.block.index()].push(phi);
        }
        let mut is_written = vec![false; function.shell.block_count()];
        let mut items = function.items.iter().peekable();
        for &block in order {
            self.out.block_header(block, "").block_live_ins(block, "");
            is_written[block.index()] = true;
            for phi in &phis[block.index()] {
                self.out.text("  ");
                self.phi(phi);
                self.out.text("\n");
            }
            // Only a schedule, or another kind of line, ends a DAG.
            let mut current = Some(block);
            while let Some(item) = items.next_if(|item| is_written[item.block().index()]) {
                if current.replace(item.block()) != Some(item.block()) {
                    self.out.text("continue ").block(item.block()).text("\n");
                }
                match item {
                    Item::Literal(_, instr) => {
                        self.out.text("  mir ").instr(*instr).text("\n");
                    }
                    Item::Split { to, .. } => {
                        self.out.text("  split ").block(*to).text("\n");
                    }
                    Item::Dag(dag) => {
                        self.dag(dag);
                        current = current.filter(|_| dag.schedule.is_some());
                    }
                }
            }
        }
    }

    fn phi(&mut self, phi: &Phi) {
        self.out.reg(phi.result).text(" = PHI");
        let mut separator = " ";
        for &(reg, from) in &phi.inputs {
            self.out.separate(&mut separator).reg(reg).text(", ").block(from);
        }
        let separator = self.place(0, phi.debug_location);
        self.close_attributes(separator);
    }

    fn dag(&mut self, dag: &Dag) {
        let function = self.function;
        for node in dag.nodes() {
            self.out.text("  ");
            self.node(node);
            self.out.text("\n");
        }
        for value in function.debug_values(dag) {
            self.debug_value("  debug-value ", value);
        }
        for label in function.debug_labels(dag) {
            self.out.text("  debug-label ").metadata(label.label);
            let separator = self.place(label.order, label.debug_location);
            self.close_attributes(separator);
            self.out.text("\n");
        }
        if !dag.is_scheduled() {
            return;
        }
        let steps = function.schedule(dag);
        let live = dag.nodes().filter(|&node| !function[node].marks.contains(Marks::DEAD));
        self.out.text("  schedule");
        if steps.clone().eq(live.map(Step::Node)) {
            self.out.text(" as-written");
        } else {
            let mut separator = " ";
            for step in steps {
                self.out.separate(&mut separator);
                self.step(&step);
            }
        }
        self.out.text("\n");
    }

    fn step(&mut self, step: &Step) {
        match *step {
            Step::Node(node) => return self.edge(node, 0),
            Step::NoOp => {
                self.out.text("no-op");
                return;
            }
            Step::Clone(node) => {
                self.out.text("clone(");
                self.edge(node, 0);
            }
            Step::Restore { copy, reg } => {
                self.out.text("restore(").number(copy).text(", ").reg(reg);
            }
            Step::Save { copy, reg, class } => {
                let class = self.function.machine().class_name(class);
                self.out.text("save(").number(copy).text(", ").reg(reg).text(", ").text(class);
            }
        }
        self.out.text(")");
    }

    fn node(&mut self, id: NodeId) {
        let (function, node) = (self.function, &self.function[id]);
        self.edge(id, 0);
        let edges = [(Marks::CHAIN, "ch"), (Marks::GLUE, "glue")];
        let edges =
            edges.into_iter().filter(|(mark, _)| node.marks.contains(*mark)).map(|(_, word)| word);
        let mut separator = ": ";
        for word in
            node.results().map(|value| function[value].ty.name()).chain(edges.map(Into::into))
        {
            self.out.separate(&mut separator).text(&word);
        }
        self.out.text(" = ").words(node.flags.words()).text(function.op_name(node.op));
        if let Some(&mut signature) = { node.op }.signature_mut() {
            self.out.text(" ").display(&function[signature]);
        }

        // As in LLVM's dumps, an instruction has its chain last and any other node has it first.
        let chain = node.chain.map(Operand::Chain);
        let (first, last) =
            if matches!(node.op, Op::Instr(_)) { (None, chain) } else { (chain, None) };
        let mut separator = " ";
        for operand in first.iter().chain(function.operands(node)).chain(&last) {
            self.out.separate(&mut separator);
            self.operand(operand);
        }
        if let Some(from) = node.glue {
            self.out.separate(&mut separator);
            let has_chain = function[from].marks.contains(Marks::CHAIN);
            self.edge(from, function[from].result_count() + usize::from(has_chain));
        }

        let mut separator = self.place(node.order, node.debug_location);
        for (mark, word) in [(Marks::DIVERGENT, "divergent"), (Marks::DEAD, "dead")] {
            if node.marks.contains(mark) {
                self.out.separate(&mut separator).text(word);
            }
        }
        for (position, value) in node.results().enumerate() {
            if let Some(&name) = function.pools.result_names.get(&value) {
                self.out
                    .separate(&mut separator)
                    .text("result ")
                    .number(position)
                    .text(" ")
                    .symbol(name);
            }
        }
        if let Some(users) = function.pools.stated_users.get(&id) {
            self.names("users(", &function.pools.users[users.range()], &mut separator);
        }
        if let Some(attachments) = function.attachments(id) {
            self.attachments(attachments, &mut separator);
        }
        self.close_attributes(separator);
        self.out.memory(node.memory);
    }

    fn names(&mut self, opening: &str, nodes: &[NodeId], separator: &mut &'static str) {
        for (position, &node) in nodes.iter().enumerate() {
            self.out.separate(separator).text(if position == 0 { opening } else { "" });
            self.edge(node, 0);
        }
        self.out.text(if nodes.is_empty() { "" } else { ")" });
    }

    fn attachments(&mut self, all: &Attachments, separator: &mut &'static str) {
        let out = self.out.attachments(all, separator);
        if let Some(site) = &all.call_site {
            out.separate(separator).text("call-site(");
            out.list(&site.arguments, |out, &(number, reg)| {
                out.number(number).text(" in ").reg(reg)
            })
            .text(")");
            if !site.callee_types.is_empty() {
                out.text(", callee-types(")
                    .list(&site.callee_types, |out, &id| out.number(id))
                    .text(")");
            }
        }
        if let Some(global) = all.called_global {
            out.separate(separator)
                .text("called-global @")
                .symbol(global.callee)
                .text(" ")
                .number(global.flags);
        }
    }

    /// Opens the attributes with an order and a location, and returns the next separator.
    fn place(&mut self, order: u32, location: Option<Metadata>) -> &'static str {
        let mut separator = " {";
        if order != 0 {
            self.out.separate(&mut separator).text("order ").number(order);
        }
        if let Some(location) = location {
            self.out.separate(&mut separator).text("debug-location ").metadata(location);
        }
        separator
    }

    fn close_attributes(&mut self, separator: &str) {
        self.out.text(if separator == ", " { "}" } else { "" });
    }

    fn edge(&mut self, node: NodeId, result: usize) {
        match self.function.label(node).kind() {
            LabelKind::Number(number) => self.out.text("t").number(number),
            LabelKind::Name(name) => self.out.symbol(name),
        };
        if result > 0 {
            self.out.text(":").number(result);
        }
    }

    fn operand(&mut self, operand: &Operand) {
        let function = self.function;
        match *operand {
            Operand::Chain(node) => self.edge(node, function[node].result_count()),
            Operand::Value(value) => {
                let node = function[value].node;
                self.edge(node, value.index() - function[node].results.range().start);
            }
            Operand::Leaf(leaf) => self.leaf(&leaf),
            Operand::TypedReg(reg, ty) => {
                self.out.text(&ty.name()).text(" ").reg(reg);
            }
            Operand::Class(class) => {
                self.out.text(function.machine().class_name(class));
            }
            Operand::Constant { id, alignment_log2, offset, flags } => {
                let word = if function[id].is_target_specific() {
                    "target-constant("
                } else {
                    "constant("
                };
                self.out.target_flags(flags).text(word).text(&quote(function[id].to_string()));
                self.out.text(", align ").number(1u64 << alignment_log2);
                if let variant @ 1.. = function.pools.constants[id.index()].1 {
                    self.out.text(", variant ").number(variant);
                }
                self.out.text(")").offset(offset.into());
            }
        }
    }

    fn leaf(&mut self, leaf: &mir::Operand) {
        self.out.operand(leaf);
    }

    fn debug_value(&mut self, keyword: &str, value: &DebugValue) {
        let function = self.function;
        self.out.text(keyword).metadata(value.variable).text(", ").expression(value.expression);
        for location in function.locations(value) {
            self.out.text(", ");
            match location {
                Location::Value(value) => self.operand(&Operand::Value(*value)),
                Location::Leaf(leaf) => self.leaf(leaf),
                Location::Lost => {
                    self.out.text("lost");
                }
            }
        }
        let mut separator = self.place(value.order, value.debug_location);
        for (_, word) in DebugFlags::WORDS.iter().filter(|(flag, _)| value.flags.contains(*flag)) {
            self.out.separate(&mut separator).text(word);
        }
        self.names("after(", &function.pools.debug_after[value.after.range()], &mut separator);
        self.close_attributes(separator);
        self.out.text("\n");
    }
}
