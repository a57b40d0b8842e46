//! Follows one DAG's schedule.

use dagmir_dag::{self as dag, Dag, Error, ErrorKind, Marks, Node, NodeId, Op, Step};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{InstrFlags, InstrId};

use crate::Result;
use crate::emission::Emission;
use crate::recipe::Route;

impl Emission<'_> {
    /// `routes` has one for each step, unless the DAG needs care throughout.
    #[inline(always)]
    pub(crate) fn scheduled_dag(&mut self, dag: &Dag, routes: Option<&[Route]>) -> Result {
        self.buffers.physical.start_dag();
        self.is_in_order = dag.is_in_order();
        let routes = routes.filter(|_| !self.is_careful);
        if dag.has_debug_info() {
            return self.described_dag(dag, routes);
        }
        let Some(routes) = routes else { return self.careful_steps(dag) };
        let (nodes, places) = (self.dag.nodes(), dag.node_indices());
        if self.is_in_order {
            return self.take_ways(dag.nodes().zip(&nodes[places]), routes);
        }
        self.take_ways(self.dag.order()[places].iter().map(|&id| (id, &nodes[id.index()])), routes)
    }

    #[inline(always)]
    fn take_ways<'n>(
        &mut self,
        nodes: impl Iterator<Item = (NodeId, &'n Node)>,
        routes: &[Route],
    ) -> Result {
        let ways = self.recipes.ways();
        for ((id, node), &route) in nodes.zip(routes) {
            let (way, recipe) = ways(route);
            self.node = id;
            way(self, node, recipe)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn described_dag(&mut self, dag: &Dag, routes: Option<&[Route]>) -> Result {
        self.start_debug_info(dag);
        if let Some(routes) = routes {
            let (nodes, ways) = (self.dag.nodes(), self.recipes.ways());
            let mut last = self.out[self.block].last();
            for (&id, &route) in self.dag.order()[dag.node_indices()].iter().zip(routes) {
                let ((way, recipe), node) = (ways(route), &nodes[id.index()]);
                self.node = id;
                way(self, node, recipe)?;
                last = self.place_after_node(dag, node, last);
            }
        } else {
            self.careful_steps(dag)?;
        }
        self.place_remaining(dag);
        Ok(())
    }

    #[inline(never)]
    fn careful_steps(&mut self, dag: &Dag) -> Result {
        for step in self.dag.schedule(dag) {
            let (Step::Node(id) | Step::Clone(id)) = step else {
                self.other_step(step)?;
                continue;
            };
            let (node, last_before) = (&self.dag[id], self.out[self.block].last());
            self.node = id;
            self.node_with_care(node)?;
            if dag.has_debug_info() {
                self.place_after_node(dag, node, last_before);
            }
        }
        Ok(())
    }

    /// Emits a node the long way, and sees to what goes with the instructions that it becomes.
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
                let no_op = self.hooks.append_no_op(&mut self.out, self.block);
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

    #[inline]
    pub(crate) fn check_emitted(&self, earlier: NodeId) -> Result {
        if self.is_in_order
            || self.ranks[earlier.index()].wrapping_sub(1) < self.ranks[self.node.index()]
        {
            return Ok(());
        }
        Err(self.fault_with(earlier, ErrorKind::UseBeforeProducer))
    }

    pub(crate) fn check_joined(&self, node: &Node) -> Result {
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

#[inline(always)]
pub(crate) fn has_attachments(node: &Node) -> bool {
    u32::from((node.marks & Marks::ATTACHMENTS).bits()) | (node.flags & InstrFlags::NO_MERGE).bits()
        != 0
}
