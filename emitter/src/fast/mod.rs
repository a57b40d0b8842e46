//! The fast path: a second way to emit the commonest nodes, and a cheap proof that the result verifies.
//!
//! The rules know nothing of this folder. It gives exactly what they give, and falls back
//! on them for any node that needs a decision. Debug builds emit every function both ways, and
//! compare. `docs/performance.md` has what it gains.

mod call;
mod copies;
mod destination;
mod dispatch;
mod kind;
mod operand_template;
mod operands;
mod plain;
mod survey;
mod template;
mod verify;

use std::mem::take;

use dagmir_dag::{Dag, ErrorKind, Item, Node, NodeId, Op, Step};
use dagmir_mir::Properties;
use dagmir_mir::machine::Opcode;

use self::destination::Destination;
pub(crate) use self::template::Templates;
use self::template::{ResultKey, Template, TemplateId};
use self::verify::{Dominance, Verifier};
use crate::Result;
use crate::emission::Emission;

/// An emission, with what the fast path keeps beside it.
struct FastPath<'a> {
    rules: Emission<'a>,
    templates: &'a Templates,
    dominance: Dominance<'a>,
    destinations: Vec<Destination>,
    verifier: Verifier,
}

/// Its memory, between functions.
#[derive(Default)]
pub(crate) struct Buffers {
    /// By node.
    chosen: Vec<TemplateId>,
    block_sets: Vec<u64>,
    destinations: Vec<Destination>,
    verifier: Verifier,
}

/// Emits a function, and says whether the result is sure to pass the verifier. A fault need not be
/// the first.
#[inline(always)]
pub(crate) fn emit_function<'a>(
    mut rules: Emission<'a>,
    templates: &'a mut Templates,
    buffers: &mut Buffers,
) -> Result<(Emission<'a>, bool)> {
    let Emission { dag, opcodes, entry, ref out, .. } = rules;
    survey::take(dag, opcodes, templates, &mut buffers.chosen, &mut buffers.destinations);
    let edges = &mut buffers.verifier.edges;
    edges.read(dag);
    // Templates do not see a branch to the entry or a convergence token, and leave some faults
    // to the verifier.
    let is_odd = survey::has_convergence_tokens(dag, templates)
        || out.properties.intersects(Properties::UNVERIFIED)
        || out.layout().len() != out.block_count();
    let Some(entry) = entry.filter(|&entry| !is_odd && !edges.has_predecessors(entry)) else {
        return rules.emit_function().map(|()| (rules, false));
    };
    let dominance = Dominance::of(dag, entry, edges, &mut buffers.block_sets);
    let (destinations, verifier) = (take(&mut buffers.destinations), take(&mut buffers.verifier));
    let mut this = FastPath { rules, templates, dominance, destinations, verifier };
    let is_proven = this.emit_items(&buffers.chosen)?;
    (buffers.destinations, buffers.verifier) = (this.destinations, this.verifier);
    if let Dominance::Sets { columns, .. } = this.dominance {
        buffers.block_sets = columns;
    }
    Ok((this.rules, is_proven))
}

impl<'a> FastPath<'a> {
    #[inline(never)]
    fn emit_items(&mut self, chosen: &[TemplateId]) -> Result<bool> {
        let dag = self.rules.dag;
        self.verifier.start(dag);
        self.rules.check_classes()?;
        if !self.verifier.edges.agree_with(&dag.frame().phis, dag.shell()) {
            self.rules.check_phis()?;
        }
        self.rules.add_phis();
        for item in dag.items() {
            self.enter(item.block());
            match item {
                Item::Dag(one) => self.emit_dag(one, item, chosen)?,
                _ => self.emit_by_rules(item)?,
            }
        }
        self.leave_all();
        self.rules.finish()?;
        Ok(self.is_proven())
    }

    #[inline(always)]
    fn emit_dag(&mut self, dag: &Dag, item: &Item, chosen: &[TemplateId]) -> Result {
        let function = self.rules.dag;
        // In an unreachable block, an instruction may read its own def.
        let is_reachable = matches!(self.dominance, Dominance::Sets { .. })
            || function.cfg().is_reachable(dag.block);
        let Some(order) = function.plain_schedule(dag).filter(|_| is_reachable) else {
            return self.emit_by_rules(item);
        };
        if !dag.is_as_written() || dag.has_debug_info() {
            return self.emit_other_dag(dag, order, chosen);
        }
        self.rules.start_dag(dag, true)?;
        let nodes = order.iter().zip(function.nodes_of(dag)).zip(&chosen[dag.node_indices()]);
        self.emit_nodes(nodes.map(|((&id, node), &own)| (id, node, own)), |_, _| ())
    }

    #[inline(never)]
    fn emit_other_dag(&mut self, dag: &Dag, order: &[NodeId], chosen: &[TemplateId]) -> Result {
        let function = self.rules.dag;
        let nodes = order.iter().map(|&id| (id, &function[id], chosen[id.index()]));
        self.rules.start_dag(dag, dag.is_as_written())?;
        if !dag.has_debug_info() {
            return self.emit_nodes(nodes, |_, _| ());
        }
        let mut before = self.rules.mark();
        self.emit_nodes(
            nodes,
            #[inline(always)]
            |rules, node| {
                rules.place_after_node(dag, node, before);
                before = rules.mark();
            },
        )?;
        self.rules.place_remaining(dag);
        self.verify_debug_values(dag);
        Ok(())
    }

    /// `follow` is given each node once it has been emitted. Looking up the next one's template
    /// beforehand shortens the wait after a jump that was not predicted.
    #[inline(always)]
    fn emit_nodes<'n>(
        &mut self,
        mut nodes: impl Iterator<Item = (NodeId, &'n Node, TemplateId)>,
        mut follow: impl FnMut(&mut Emission<'a>, &Node),
    ) -> Result {
        let templates = self.templates;
        let Some((mut id, mut node, own)) = nodes.next() else { return Ok(()) };
        let mut template = &templates[own];
        let mut emit = template.emit;
        for (next_id, next, own) in nodes {
            let upcoming = &templates[own];
            let emit_next = upcoming.emit;
            self.rules.node = id;
            emit(self, node, template)?;
            follow(&mut self.rules, node);
            (id, node, emit, template) = (next_id, next, emit_next, upcoming);
        }
        self.rules.node = id;
        emit(self, node, template)?;
        follow(&mut self.rules, node);
        Ok(())
    }

    #[inline(never)]
    fn emit_by_rules(&mut self, item: &Item) -> Result {
        let before = self.rules.out[item.block()].last();
        self.rules.emit_item(item)?;
        let function = self.rules.dag;
        // A second `COPY_TO_REGCLASS` kills its operand again.
        let is_followed = |step| match step {
            Step::Node(_) => true,
            Step::Clone(id) => function[id].op != Op::Instr(Opcode::COPY_TO_REGCLASS),
            _ => false,
        };
        match item {
            Item::Dag(dag) if function.schedule(dag).all(is_followed) => {
                self.verify_after(before, true);
                self.verify_debug_values(dag);
            }
            &Item::Literal(_, instr) => self.verify_literal(instr),
            _ => self.verifier.defer(),
        }
        Ok(())
    }

    /// For a node of no particular kind.
    fn emit_other(&mut self, node: &Node) -> Result {
        let id = self.rules.node;
        if self.rules.is_as_written && !survey::follows_its_edges(id.index(), node) {
            return Err(self.rules.fault(ErrorKind::UseBeforeProducer));
        }
        self.by_rules(node)
    }

    /// Leaves a node to the rules.
    #[inline(never)]
    fn by_rules(&mut self, node: &Node) -> Result {
        let before = self.rules.out[self.rules.block].last();
        self.rules.emit_node(node)?;
        self.verify_node(node, before);
        Ok(())
    }

    /// The same, unless the template has something to learn from the node, and so gets another try.
    #[cold]
    fn fall_back(&mut self, node: &Node, template: &Template) -> Result {
        match self.teach(node, template) {
            true => (template.emit)(self, node, template),
            false => self.by_rules(node),
        }
    }

    /// Has the template remember the node's classes, numbers and physical registers, where they are
    /// right. Says whether any was new to it.
    fn teach(&self, node: &Node, template: &Template) -> bool {
        let (rules, info) = (&self.rules, self.rules.opcodes.get(template.opcode));
        let mut is_new = false;
        for ((def, value), last) in info.defs.iter().zip(node.results()).zip(&template.last_classes)
        {
            let ty = rules.dag[value].ty;
            let Ok(class) = rules.def_class(def, ty, node) else { return false };
            let fits = def.class.is_none_or(|wanted| rules.machine.is_subclass_eq(class, wanted));
            // The next function must not inherit what only a lenient one lets pass.
            let is_strict = rules.result_class(def, ty, node).is_none_or(|own| {
                rules.machine.meet(own, class).is_some() || rules.widths_agree(own, class, Some(ty))
            });
            let found = (ResultKey::of(ty, node), Some(class));
            is_new |= fits && is_strict && last.replace(found) != found;
        }
        let operands = rules.dag.operands(node);
        for (at, (constraint, own)) in (0..operands.len()).zip(info.uses.iter().zip(&template.uses))
        {
            let is_reserved = |reg| self.templates.is_reserved(reg);
            is_new |= own.learn(&operands[at..], constraint, rules.machine, is_reserved);
        }
        is_new
    }
}
