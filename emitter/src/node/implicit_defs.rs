//! Which of an instruction's implicit defs are dead, and which a call gains.

use dagmir_dag::{self as dag, Node, NodeId, Op};
use dagmir_mir::machine::{OpcodeFlags, PhysReg};
use dagmir_mir::{Operand, RegFlags};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Result;
use crate::emission::Emission;
use crate::opcodes::{OpcodeInfo, Opcodes};
use crate::small::count;

/// A long glue run is summed up at every so many nodes, or walking it would be quadratic.
const SUMMARY_SPACING: usize = 32;

#[derive(Default)]
pub(crate) struct GluedReads {
    /// The registers that are read after the instruction that is being put together.
    needed: Vec<PhysReg>,
    /// For some nodes of long glue runs, the registers that the run reads from there on.
    summaries: FxHashMap<NodeId, Vec<PhysReg>>,
}

impl GluedReads {
    #[inline]
    pub(crate) fn start_dag(&mut self) {
        if !self.summaries.is_empty() {
            self.summaries = Default::default();
        }
    }
}

impl Emission<'_> {
    /// Marks which physical defs from `first` on are needed. A call gains defs for what is read
    /// after it.
    pub(crate) fn mark_live_defs(
        &self,
        info: &OpcodeInfo,
        list: &mut Vec<Operand>,
        first: usize,
        has_mask: bool,
    ) {
        let (machine, needed) = (self.machine, &self.buffers.glued_reads.needed);
        let has_defs =
            !info.implicit_defs.is_empty() || info.flags.contains(OpcodeFlags::OPTIONAL_DEF);
        if needed.is_empty() && !has_defs {
            return;
        }
        for def in
            list[first..].iter_mut().filter_map(Operand::as_reg_mut).filter(|reg| reg.is_def())
        {
            let Some(reg) = def.reg.phys() else { continue };
            def.flags.set(RegFlags::DEAD, !needed.iter().any(|&read| machine.overlaps(read, reg)));
        }
        let mut defined = info.def_footprint | if info.is_regular { 0 } else { u64::MAX };
        for &reg in needed.iter().filter(|_| has_mask) {
            let defs = list[first..].iter().filter_map(Operand::as_reg).filter(|def| def.is_def());
            let mut defs = defs.filter_map(|def| def.reg.phys());
            if defined & machine.footprint(reg) == 0
                || !defs.any(|outer| machine.is_sub_register_eq(outer, reg))
            {
                defined |= machine.footprint(reg);
                list.push(Operand::reg(reg, RegFlags::IMPLICIT_DEF));
            }
        }
    }

    /// Lists the physical registers that are read after an instruction.
    pub(crate) fn find_needed(
        &mut self,
        node: &Node,
        info: &OpcodeInfo,
        def_count: usize,
    ) -> Result {
        let dag = self.dag;
        self.buffers.glued_reads.needed.clear();
        for (position, value) in node.results().skip(def_count).enumerate() {
            if dag[value].use_count() > 0 {
                let Some(&reg) = info.implicit_defs.get(position) else {
                    let most = count(def_count + info.implicit_defs.len(), "result");
                    return Err(self.result_count(format!("at most {most}")));
                };
                self.buffers.glued_reads.needed.push(reg);
            }
        }
        if let Some(user) = node.glued_user {
            self.add_glued_reads(user);
        }
        if dag.frame().strict_fp && info.flags.contains(OpcodeFlags::CALL) {
            self.buffers.glued_reads.needed.extend(self.subtarget.rounding_registers());
        }
        Ok(())
    }

    fn add_glued_reads(&mut self, first: NodeId) {
        let GluedReads { needed, summaries } = &mut self.buffers.glued_reads;
        for (id, walked) in glue_run(self.dag, first).zip(0..) {
            if walked == SUMMARY_SPACING && !summaries.contains_key(&id) {
                summarise(self.dag, self.opcodes, id, summaries);
            }
            if !summaries.is_empty()
                && let Some(rest) = summaries.get(&id)
            {
                return needed.extend(rest);
            }
            add_reads(self.dag, self.opcodes, &self.dag[id], needed);
        }
    }
}

#[inline]
pub(crate) fn glue_run(dag: &dag::Function, first: NodeId) -> impl Iterator<Item = NodeId> {
    std::iter::successors(Some(first), |&id| dag[id].glued_user)
}

#[inline(always)]
fn add_reads(dag: &dag::Function, opcodes: &Opcodes, node: &Node, reads: &mut Vec<PhysReg>) {
    match node.op {
        Op::Instr(opcode) => {
            opcodes.get(opcode).implicit_uses.iter().for_each(|&reg| reads.push(reg))
        }
        Op::CopyFromReg => {}
        _ => return,
    }
    let leaves = dag.operands(node).iter().filter_map(|operand| operand.as_reg()?.phys());
    leaves.for_each(|reg| reads.push(reg));
}

#[cold]
fn summarise(
    dag: &dag::Function,
    opcodes: &Opcodes,
    first: NodeId,
    summaries: &mut FxHashMap<NodeId, Vec<PhysReg>>,
) {
    let run: Vec<NodeId> = glue_run(dag, first).collect();
    let mut later = Vec::new();
    for stretch in run.chunks(SUMMARY_SPACING).rev() {
        let (mut reads, mut seen) = (Vec::new(), FxHashSet::default());
        stretch.iter().for_each(|&id| add_reads(dag, opcodes, &dag[id], &mut reads));
        reads.append(&mut later);
        reads.retain(|&reg| seen.insert(reg));
        later.clone_from(&reads);
        summaries.insert(stretch[0], reads);
    }
}
