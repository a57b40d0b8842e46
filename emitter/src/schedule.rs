//! Follows one DAG's schedule, and checks it on the way.

use std::hint::cold_path;

use dagmir_dag::{self as dag, Dag, Error, ErrorKind, Marks, Node, NodeId, Op, Step};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{InstrFlags, InstrId};

use crate::Result;
use crate::emission::Emission;

impl Emission<'_> {
    #[inline(never)]
    pub(crate) fn scheduled_dag(&mut self, dag: &Dag) -> Result {
        let has_debug_info = dag.has_debug_info();
        let follows_instrs = has_debug_info || self.is_careful;
        self.buffers.physical.start_dag();
        if has_debug_info {
            self.start_debug_info(dag);
        }
        let (function, mut previous, mut emitted) = (self.dag, None, 0);
        for step in dag.schedule().unwrap_or_default() {
            let &Step::Node(id) = step else {
                previous = self.other_step(dag, *step, previous)?;
                continue;
            };
            let node = &function[id];
            self.take_turn(id, node, false, previous)?;
            (previous, emitted) = (Some(id), emitted + 1);
            if follows_instrs
                | node.marks.intersects(Marks::ATTACHMENTS | Marks::CLONED)
                | node.flags.contains(InstrFlags::NO_MERGE)
            {
                cold_path();
                self.followed_node(dag, node)?;
            } else {
                self.node_quickly(node)?;
            }
        }
        if emitted != dag.nodes().len() {
            self.check_all_scheduled(dag)?;
        }
        if has_debug_info {
            self.place_remaining(dag);
        }
        Ok(())
    }

    /// Emits a node, and then sees to what goes with the instructions that it has become.
    #[inline(never)]
    fn followed_node(&mut self, dag: &Dag, node: &Node) -> Result {
        let last_before = self.out[self.block].last();
        match self.is_careful || node.marks.intersects(Marks::ATTACHMENTS | Marks::CLONED) {
            true => self.any_node(node)?,
            false => self.node_quickly(node)?,
        }
        let first = self.instr_after(last_before);
        if let Some(first) = first.filter(|_| has_attachments(node)) {
            self.attach_to_first(node, first);
        }
        self.explain_origin(first);
        if dag.has_debug_info() {
            self.place_after_node(dag, node, first);
        }
        Ok(())
    }

    /// For a node that is emitted once and has no attachments.
    #[inline(always)]
    fn node_quickly(&mut self, node: &Node) -> Result {
        match node.op {
            Op::Instr(opcode) => self.instruction_quickly(node, opcode),
            Op::CopyToReg => self.copy_to_reg(node),
            Op::CopyFromReg => self.copy_from_reg(node),
            Op::TokenFactor | Op::MergeValues => self.check_joined(node),
        }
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

    /// Gives the node that it has emitted, if it has.
    #[cold]
    fn other_step(
        &mut self,
        dag: &Dag,
        step: Step,
        previous: Option<NodeId>,
    ) -> Result<Option<NodeId>> {
        let done = match step {
            Step::Clone(id) => {
                self.take_turn(id, &self.dag[id], true, previous)?;
                return self.followed_node(dag, &self.dag[id]).map(|()| Some(id));
            }
            Step::Save { copy, reg, class } => self.save(copy, reg, class),
            Step::Restore { copy, reg } => self.restore(copy, reg),
            _ => {
                let no_op = self.hooks.append_no_op(&mut self.out, self.block);
                no_op.map(drop).ok_or_else(|| "this target has no no-op".into())
            }
        };
        self.buffers.assurance.doubt();
        done.map(|()| None)
            .map_err(|why| Error::at_nodes(self.dag, self.block, [], ErrorKind::BadStep(why)))
    }

    #[inline]
    fn instr_after(&self, instr: Option<InstrId>) -> Option<InstrId> {
        instr.map_or(self.out[self.block].first(), |instr| self.out[instr].next())
    }

    /// Checks all that comes before a node but its values, which are checked as they are read.
    #[inline(always)]
    fn take_turn(
        &mut self,
        id: NodeId,
        node: &Node,
        is_clone: bool,
        previous: Option<NodeId>,
    ) -> Result {
        self.node = id;
        let is_emitted = &mut *self.buffers.is_emitted;
        let was_emitted = std::mem::replace(&mut is_emitted[id.index()], true);
        // One branch for all, as none of the parts can be predicted.
        let is_in_place = (was_emitted == is_clone)
            & !node.marks.contains(Marks::DEAD)
            & (node.glue.is_none() | (node.glue == previous))
            & is_emitted[node.chain.unwrap_or(id).index()];
        if is_in_place {
            Ok(())
        } else {
            Err(self.out_of_place(node, was_emitted, is_clone, previous))
        }
    }

    #[cold]
    fn out_of_place(
        &self,
        node: &Node,
        was_emitted: bool,
        is_clone: bool,
        previous: Option<NodeId>,
    ) -> Error {
        let bad_step = |why: &str| self.fault(ErrorKind::BadStep(why.into()));
        match node.glue {
            _ if node.marks.contains(Marks::DEAD) => bad_step("this node is `dead`, yet scheduled"),
            _ if is_clone && !was_emitted => bad_step("this node is cloned before it is emitted"),
            _ if was_emitted && !is_clone => self.fault(ErrorKind::ScheduledTwice),
            Some(glue) if previous != node.glue => self.fault_with(glue, ErrorKind::BrokenGlue),
            _ => self.fault_with(node.chain.unwrap_or(self.node), ErrorKind::UseBeforeProducer),
        }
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

#[inline(always)]
fn has_attachments(node: &Node) -> bool {
    node.marks.contains(Marks::ATTACHMENTS) | node.flags.contains(InstrFlags::NO_MERGE)
}
