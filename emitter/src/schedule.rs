//! Follows one DAG's schedule.

use dagmir_dag::{self as dag, Dag, Error, ErrorKind, Marks, Node, NodeId, Op, Step};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{InstrFlags, InstrId};

use crate::Result;
use crate::emission::Emission;

impl Emission<'_> {
    #[inline(always)]
    pub(crate) fn scheduled_dag(&mut self, dag: &Dag) -> Result {
        self.buffers.physical.start_dag();
        self.is_in_order = dag.is_in_order();
        if !self.is_in_order || dag.has_debug_info() || self.needs_care() {
            return self.any_dag(dag);
        }
        let ids = self.dag.usual_schedule(dag).unwrap_or_default();
        self.take_ways(ids.iter().copied().zip(self.dag.nodes_of(dag)), |_, _| ())
    }

    /// In an unreachable block, an instruction may read its own def.
    #[inline(always)]
    fn needs_care(&self) -> bool {
        self.is_careful || !self.dag.cfg().is_reachable(self.block)
    }

    #[inline(never)]
    fn any_dag(&mut self, dag: &Dag) -> Result {
        if !self.is_in_order {
            self.check_order(dag)?;
        }
        if !dag.has_debug_info() {
            return self.steps(dag, |_, _| ());
        }
        self.start_debug_info(dag);
        let mut before = self.mark();
        self.steps(
            dag,
            #[inline(always)]
            |this, node| {
                this.place_after_node(dag, node, before);
                before = this.mark();
            },
        )?;
        self.place_remaining(dag);
        Ok(())
    }

    /// `follow` is given each node once it has been emitted.
    #[inline(always)]
    fn steps(&mut self, dag: &Dag, follow: impl FnMut(&mut Self, &Node)) -> Result {
        let Some(order) = self.dag.usual_schedule(dag).filter(|_| !self.needs_care()) else {
            return self.careful_steps(dag);
        };
        let function = self.dag;
        self.take_ways(order.iter().map(|&id| (id, &function[id])), follow)
    }

    /// Emits each node by its way. Looking up the next one's beforehand shortens the wait after a
    /// jump that was not predicted.
    #[inline(always)]
    fn take_ways<'n>(
        &mut self,
        mut nodes: impl Iterator<Item = (NodeId, &'n Node)>,
        mut follow: impl FnMut(&mut Self, &Node),
    ) -> Result {
        let recipes = self.recipes.by_node();
        let way_of = |node: &Node| {
            let recipe = recipes(node);
            (recipe.way, recipe)
        };
        let Some((mut id, mut node)) = nodes.next() else { return Ok(()) };
        let (mut way, mut recipe) = way_of(node);
        for (next_id, next) in nodes {
            let upcoming = way_of(next);
            self.node = id;
            way(self, node, recipe)?;
            follow(self, node);
            (id, node, (way, recipe)) = (next_id, next, upcoming);
        }
        self.node = id;
        way(self, node, recipe)?;
        follow(self, node);
        Ok(())
    }

    #[inline(never)]
    fn careful_steps(&mut self, dag: &Dag) -> Result {
        for step in self.dag.schedule(dag) {
            let (Step::Node(id) | Step::Clone(id)) = step else {
                self.other_step(step)?;
                continue;
            };
            let (node, before) = (&self.dag[id], self.mark());
            self.node = id;
            self.node_with_care(node)?;
            if dag.has_debug_info() {
                self.place_after_node(dag, node, before);
            }
        }
        Ok(())
    }

    /// Emits a node the long way, and sees to what goes with the instructions that it becomes.
    #[inline(never)]
    pub(crate) fn node_with_care(&mut self, node: &Node) -> Result {
        let last_before = self.out[self.block].last();
        self.any_node(node)?;
        let first = self.instr_after(last_before);
        if let Some(first) = first.filter(|_| has_attachments(node)) {
            self.attach_to_first(node, first);
        }
        self.explain_origin(first);
        Ok(())
    }

    #[inline(never)]
    pub(crate) fn any_node(&mut self, node: &Node) -> Result {
        match node.op {
            Op::Instr(opcode) => self.any_instruction(node, opcode),
            Op::CopyToReg => self.any_copy_to_reg(node),
            Op::CopyFromReg => self.any_copy_from_reg(node),
            Op::TokenFactor | Op::MergeValues => self.check_joined(node),
            Op::Abi(_) => Err(self.fault(ErrorKind::NotSelected)),
        }
    }

    fn any_instruction(&mut self, node: &Node, opcode: Opcode) -> Result {
        let mut list = std::mem::take(&mut self.buffers.operands);
        let done = match opcode {
            Opcode::EXTRACT_SUBREG => self.extract_subreg(node),
            Opcode::INSERT_SUBREG | Opcode::SUBREG_TO_REG => self.insert_subreg(node, opcode),
            Opcode::COPY_TO_REGCLASS => self.copy_to_class(node),
            Opcode::REG_SEQUENCE => self.reg_sequence(node, &mut list),
            Opcode::INLINEASM | Opcode::INLINEASM_BR => self.inline_asm(node, opcode),
            Opcode::PSEUDO_PROBE => self.pseudo_probe(node),
            // Each use makes its own.
            Opcode::IMPLICIT_DEF => self.only_result(node).and(self.exactly::<0>(node)).map(drop),
            Opcode::PHI
            | Opcode::BUNDLE
            | Opcode::DBG_VALUE
            | Opcode::DBG_VALUE_LIST
            | Opcode::DBG_INSTR_REF
            | Opcode::DBG_PHI
            | Opcode::DBG_LABEL => Err(self.fault(ErrorKind::NotSelected)),
            _ => self.instruction(node, opcode, &mut list),
        };
        self.buffers.operands = list;
        done
    }

    #[cold]
    fn other_step(&mut self, step: Step) -> Result {
        let done = match step {
            Step::Save { copy, reg, class } => self.save(copy, reg, class),
            Step::Restore { copy, reg } => self.restore(copy, reg),
            _ => {
                let known = self.out.vregs.len();
                let no_op = self.hooks.append_no_op(&mut self.out, self.block);
                self.forget_defs(known);
                no_op.map(drop).ok_or_else(|| "this target has no no-op".into())
            }
        };
        self.buffers.assurance.doubt();
        done.map_err(|why| Error::at_nodes(self.dag, self.block, [], ErrorKind::BadStep(why)))
    }

    /// The instruction after `instr` in the current block, or else its first.
    #[inline]
    pub(crate) fn instr_after(&self, instr: Option<InstrId>) -> Option<InstrId> {
        instr.map_or(self.out[self.block].first(), |instr| self.out[instr].next())
    }

    #[inline(always)]
    pub(crate) fn token_factor(&self, node: &Node) -> Result {
        let is_chain = |operand: &dag::Operand| matches!(operand, dag::Operand::Chain(_));
        if self.is_in_order
            && node.result_count() == 0
            && self.dag.operands(node).iter().all(is_chain)
        {
            return Ok(());
        }
        self.check_joined(node)
    }

    #[inline(never)]
    fn check_joined(&self, node: &Node) -> Result {
        if node.op == Op::TokenFactor && node.result_count() > 0 {
            return Err(self.result_count("no result but `ch`".into()));
        }
        for (position, operand) in self.dag.operands(node).iter().enumerate() {
            match *operand {
                dag::Operand::Chain(earlier) => self.check_emitted(earlier)?,
                _ if node.op == Op::TokenFactor => {
                    return Err(self.operand_kind(position, "a chain"));
                }
                dag::Operand::Value(value) => self.check_emitted(self.dag[value].node)?,
                _ => {}
            }
        }
        Ok(())
    }
}

fn has_attachments(node: &Node) -> bool {
    node.marks.contains(Marks::ATTACHMENTS) || node.flags.contains(InstrFlags::NO_MERGE)
}
