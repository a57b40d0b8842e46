//! Follows one DAG's schedule, and checks it on the way.

use dagmir_dag::{self as dag, Dag, Error, ErrorKind, Marks, Node, NodeId, Op, Step};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{InstrFlags, InstrId, Operand};

use crate::Result;
use crate::emission::Emission;

impl Emission<'_> {
    pub(crate) fn scheduled_dag(&mut self, dag: &Dag) -> Result {
        let steps = dag.schedule().unwrap_or_default();
        let has_debug_info = dag.has_debug_info();
        let follows_instrs = has_debug_info || self.explanations.is_some();
        self.buffers.physical.start_dag();
        if has_debug_info {
            self.start_debug_info(dag);
        }

        let (mut previous, mut emitted) = (None, 0);
        let mut list = std::mem::take(&mut self.buffers.operands);
        for &step in steps {
            let (Step::Node(id) | Step::Clone(id)) = step else {
                self.other_step(step)?;
                previous = None;
                continue;
            };
            let node = &self.dag[id];
            let is_clone = matches!(step, Step::Clone(_));
            self.node = id;
            self.check_place(node, is_clone, previous.replace(id))?;
            emitted += usize::from(!is_clone);

            let has_attachments = node.marks.contains(Marks::ATTACHMENTS)
                || node.flags.contains(InstrFlags::NO_MERGE);
            let last_before =
                (follows_instrs || has_attachments).then(|| self.out[self.block].last());
            self.emit_node(node, &mut list)?;
            self.buffers.is_emitted[id.index()] = true;

            if let Some(last_before) = last_before {
                let first = self.instr_after(last_before);
                if let Some(first) = first.filter(|_| has_attachments) {
                    self.attach_to_first(node, first);
                }
                self.explain_origin(first);
                if has_debug_info {
                    self.place_after_node(dag, node, first);
                }
            }
        }

        self.buffers.operands = list;

        if emitted != dag.nodes().len() {
            self.check_all_scheduled(dag)?;
        }
        if has_debug_info {
            self.place_remaining(dag);
        }
        Ok(())
    }

    #[inline(always)]
    fn emit_node(&mut self, node: &Node, list: &mut Vec<Operand>) -> Result {
        match node.op {
            Op::Instr(opcode) if !opcode.is_standard() => self.instruction(node, opcode, list),
            Op::Instr(opcode) => self.standard_node(node, opcode, list),
            Op::CopyToReg => self.copy_to_reg(node),
            Op::CopyFromReg => self.copy_from_reg(node),
            Op::TokenFactor | Op::MergeValues => self.check_joined(node),
        }
    }

    #[inline(never)]
    fn standard_node(&mut self, node: &Node, opcode: Opcode, list: &mut Vec<Operand>) -> Result {
        match opcode {
            Opcode::EXTRACT_SUBREG => self.extract_subreg(node),
            Opcode::INSERT_SUBREG | Opcode::SUBREG_TO_REG => self.insert_subreg(node, opcode),
            Opcode::COPY_TO_REGCLASS => self.copy_to_class(node),
            Opcode::REG_SEQUENCE => self.reg_sequence(node, list),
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
            _ if opcode >= Opcode::G_ASSERT_SEXT => Err(self.fault(ErrorKind::NotSelected)),
            _ => self.instruction(node, opcode, list),
        }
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
        done.map_err(|why| Error::at_nodes(self.dag, self.block, [], ErrorKind::BadStep(why)))
    }

    #[inline]
    fn instr_after(&self, instr: Option<InstrId>) -> Option<InstrId> {
        instr.map_or(self.out[self.block].first(), |instr| self.out[instr].next())
    }

    /// Checks all that comes before a node but its values, which are checked as they are read.
    #[inline(always)]
    fn check_place(&self, node: &Node, is_clone: bool, previous: Option<NodeId>) -> Result {
        if self.buffers.is_emitted[self.node.index()] != is_clone
            || node.marks.contains(Marks::DEAD)
        {
            return Err(self.fault(match (node.marks.contains(Marks::DEAD), is_clone) {
                (true, _) => ErrorKind::BadStep("this node is `dead`, yet scheduled".into()),
                (_, true) => ErrorKind::BadStep("this node is cloned before it is emitted".into()),
                _ => ErrorKind::ScheduledTwice,
            }));
        }
        if let Some(glue) = node.glue.filter(|&glue| previous != Some(glue)) {
            return Err(self.fault_with(glue, ErrorKind::BrokenGlue));
        }
        node.chain.map_or(Ok(()), |chain| self.check_emitted(chain))
    }

    #[inline]
    pub(crate) fn check_emitted(&self, earlier: NodeId) -> Result {
        if self.buffers.is_emitted[earlier.index()] {
            return Ok(());
        }
        Err(self.fault_with(earlier, ErrorKind::UseBeforeProducer))
    }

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

    fn check_all_scheduled(&mut self, dag: &Dag) -> Result {
        let is_missing = |&id: &NodeId| {
            !self.buffers.is_emitted[id.index()] && !self.dag[id].marks.contains(Marks::DEAD)
        };
        let Some(missing) = dag.nodes().find(is_missing) else { return Ok(()) };
        self.node = missing;
        Err(self.fault(ErrorKind::NeverScheduled))
    }
}
