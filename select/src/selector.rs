//! Selects functions.

use std::cell::RefCell;

use dagmir_core::{Globals, Type};
use dagmir_dag::{self as dag, ErrorKind, Graph, NodeId};
use dagmir_mir::machine::{Opcode, Subtarget};
use dagmir_mir::{self as mir, InstrId, Properties};
use rustc_hash::FxHashMap;

use crate::choice::choices;
use crate::execute::{self, Buffers};
use crate::subject::graph::Nodes;
use crate::subject::mir::{Links, Mir};
use crate::{Choice, Error, Rule, Rules, subject};

/// After a larger graph, later passes have more use for the buffers' memory.
const MOST_KEPT_NODES: usize = 1 << 13;

/// Selects functions by some [`Rules`]. Keep it between functions, and it keeps its buffers.
pub struct Selector {
    rules: Rules,
    buffers: Buffers,
    links: Links,
    coverage: RefCell<Coverage>,
}

/// The answers of [`Selector::has_rule`] for the last processor.
#[derive(Default)]
struct Coverage {
    subtarget: Option<Subtarget>,
    known: FxHashMap<(Opcode, Type), bool>,
}

impl Selector {
    /// A selector that has used no rule yet.
    pub fn new(rules: &Rules) -> Selector {
        let buffers = Buffers::new(rules.table().header.rule_count as usize);
        Selector {
            rules: rules.clone(),
            buffers,
            links: Links::default(),
            coverage: RefCell::default(),
        }
    }

    /// Its rules.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// What [`Table::has_rule`](crate::Table::has_rule) says, without searching its rules each time.
    pub fn has_rule(&self, subtarget: &Subtarget, opcode: Opcode, ty: Type) -> bool {
        let coverage = &mut *self.coverage.borrow_mut();
        if coverage.subtarget.as_ref() != Some(subtarget) {
            *coverage = Coverage { subtarget: Some(subtarget.clone()), ..Coverage::default() };
        }
        let search = || self.rules.table().has_rule(subtarget, opcode, ty);
        *coverage.known.entry((opcode, ty)).or_insert_with(search)
    }

    /// Whether a function has generic nodes, or registers that only rules can give a class.
    pub fn is_needed(function: &dag::Function) -> bool {
        let registers = &function.shell().vregs;
        function.needs().selection || registers.iter().any(|reg| registers.class(reg).is_none())
    }

    /// Replaces a graph's generic nodes, and drops those that nothing needs. Other nodes stay, and
    /// every value gets the type that holds it. If no rule matches, nothing has changed.
    pub fn select(&mut self, graph: &mut Graph, globals: &Globals) -> Result<(), Error> {
        let nodes = self.select_nodes(graph, globals)?;
        if nodes.len() > MOST_KEPT_NODES {
            (self.buffers.subject, self.buffers.plan) = Default::default();
        }
        Ok(())
    }

    /// Like [`Selector::select`], and also says which rule has selected each node.
    pub fn explain(
        &mut self,
        graph: &mut Graph,
        globals: &Globals,
    ) -> Result<Vec<Choice<NodeId>>, Error> {
        self.buffers.accepted = Some(Vec::new());
        let nodes = self.select_nodes(graph, globals);
        let accepted = self.buffers.accepted.take().unwrap_or_default();
        Ok(choices(&accepted, (&self.rules, &self.buffers), &nodes?))
    }

    /// Like [`Selector::select_mir`], and also says which rule has selected each instruction.
    pub fn explain_mir(
        &mut self,
        function: &mut mir::Function,
        globals: &Globals,
    ) -> Result<Vec<Choice<InstrId>>, Error> {
        self.buffers.accepted = Some(Vec::new());
        let outcome = self.select_mir(function, globals);
        let accepted = self.buffers.accepted.take().unwrap_or_default();
        outcome.map(|()| choices(&accepted, (&self.rules, &self.buffers), &self.links.instrs))
    }

    /// Gives the graph's old node for each of the subject's.
    fn select_nodes(&mut self, graph: &mut Graph, globals: &Globals) -> Result<Vec<NodeId>, Error> {
        self.check_machine(graph.shell())?;
        let (header, buffers) = (&self.rules.table().header, &mut self.buffers);
        let nodes = subject::graph::read(graph, globals, header, &mut buffers.subject)?;
        execute::run(&self.rules, &Nodes { graph, ids: &nodes }, buffers)?;
        subject::graph::write(graph, &nodes, header, &buffers.subject, &buffers.plan)?;
        Ok(nodes)
    }

    /// Like [`Selector::select`] for DAGs, which lose their schedules. If this fails, nothing has changed.
    pub fn select_dag(
        &mut self,
        function: &mut dag::Function,
        globals: &Globals,
    ) -> Result<(), Error> {
        self.check_machine(function.shell())?;
        if Selector::is_needed(function) {
            let mut graph = Graph::thaw(function.clone())?;
            self.select(&mut graph, globals)?;
            *function = graph.freeze()?;
        }
        Ok(())
    }

    /// Replaces a function's generic instructions, drops those that nothing needs, and gives every
    /// register a class. One that LLVM has given up on is left alone. If this fails, nothing has
    /// changed.
    pub fn select_mir(
        &mut self,
        function: &mut mir::Function,
        globals: &Globals,
    ) -> Result<(), Error> {
        self.check_machine(function)?;
        let lacks_class = |reg| function.vregs.class(reg).is_none();
        let is_due = !function.properties.contains(Properties::SELECTED)
            && (function.properties.contains(Properties::LEGALIZED)
                || function.vregs.iter().any(lacks_class));
        let has_work = is_due || function.first_generic_instr().is_some();
        if !has_work || function.properties.contains(Properties::FAILED_ISEL) {
            return Ok(());
        }
        let Selector { rules, buffers, links, .. } = self;
        let header = &rules.table().header;
        subject::mir::read(function, globals, header, &mut buffers.subject, links)?;
        execute::run(rules, &Mir { function, links }, buffers)?;
        subject::mir::write(function, header, &buffers.subject, &buffers.plan, links)
    }

    /// Forgets which rules it has used, and stops any trace.
    pub fn reset(&mut self) {
        self.buffers.used.fill(false);
        self.buffers.trace = None;
    }

    /// From here on, writes down each rule that is tried, and why it fails.
    pub fn start_trace(&mut self) {
        self.buffers.trace.get_or_insert_default();
    }

    /// What has been written down since this was last called.
    pub fn take_trace(&mut self) -> String {
        self.buffers.trace.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// The rules that have matched nothing so far.
    pub fn unused_rules(&self) -> impl Iterator<Item = &Rule> {
        let all = self.rules.all().iter().zip(&self.buffers.used);
        all.filter(|(_, is_used)| !**is_used).map(|(rule, _)| rule)
    }

    fn check_machine(&self, function: &mir::Function) -> Result<(), Error> {
        let (own, other) = (self.rules.table().machine(), function.machine());
        if std::ptr::eq(own, other) {
            return Ok(());
        }
        let kind =
            ErrorKind::WrongTarget { expected: own.name().into(), found: other.name().into() };
        Err(dag::Error::in_function(function, None, kind).into())
    }
}

impl std::fmt::Debug for Selector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Selector").field(&self.rules).finish()
    }
}
