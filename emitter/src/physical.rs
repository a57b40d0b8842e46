//! Physical registers: which defs are dead, and whether a value left in one survives.

use dagmir_dag::{self as dag, ErrorKind, Node, NodeId, Op, ValueId};
use dagmir_mir::machine::{OpcodeFlags, PhysReg, RegClass};
use dagmir_mir::{InstrId, Operand, Reg, RegFlags, VReg};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Result;
use crate::emission::{Emission, count};
use crate::recipe::{Recipe, Recipes};

/// A long glue run is summed up at every so many nodes, or walking it would be quadratic.
const SUMMARY_SPACING: usize = 32;

#[derive(Default)]
pub(crate) struct Tracker {
    /// The registers that are read after the instruction that is being put together.
    needed: Vec<PhysReg>,
    /// For some nodes of long glue runs, the registers that the run reads from there on.
    summaries: FxHashMap<NodeId, Vec<PhysReg>>,
    /// The values that were left in their registers, and are still there.
    held: Vec<(PhysReg, ValueId)>,
    /// At least the footprints of those registers.
    held_footprint: u64,
    /// Those that no longer are, with the node that overwrote each.
    overwritten: Vec<(ValueId, NodeId)>,
    /// By its number, where each `Save` put which value.
    saved: FxHashMap<u32, (VReg, Option<ValueId>)>,
}

impl Tracker {
    #[inline]
    pub(crate) fn start_dag(&mut self) {
        self.held.clear();
        self.held_footprint = 0;
        self.overwritten.clear();
        if !self.summaries.is_empty() || !self.saved.is_empty() {
            (self.summaries, self.saved) = Default::default();
        }
    }

    pub(crate) fn hold(&mut self, reg: PhysReg, value: ValueId, footprint: u64) {
        self.held.push((reg, value));
        self.held_footprint |= footprint;
    }

    /// Whether the latest value to be left in a register is this one, and is still in `reg`.
    #[inline(always)]
    pub(crate) fn has_just_held(&self, reg: Reg, value: ValueId) -> bool {
        self.held.last().is_some_and(|&(own, held)| Reg::from(own) == reg && held == value)
    }
}

impl Emission<'_> {
    /// Marks which physical defs from `first` on are needed. A call gains defs for what is read
    /// after it.
    pub(crate) fn mark_live_defs(
        &self,
        recipe: &Recipe,
        list: &mut Vec<Operand>,
        first: usize,
        has_mask: bool,
    ) {
        let (machine, needed) = (self.machine, &self.buffers.physical.needed);
        let has_defs =
            !recipe.implicit_defs.is_empty() || recipe.flags.contains(OpcodeFlags::OPTIONAL_DEF);
        if needed.is_empty() && !has_defs {
            return;
        }
        for def in
            list[first..].iter_mut().filter_map(Operand::as_reg_mut).filter(|reg| reg.is_def())
        {
            let Some(reg) = def.reg.phys() else { continue };
            def.flags.set(RegFlags::DEAD, !needed.iter().any(|&read| machine.overlaps(read, reg)));
        }
        let mut defined = recipe.def_footprint | if recipe.is_regular { 0 } else { u64::MAX };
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
    pub(crate) fn find_needed(&mut self, node: &Node, recipe: &Recipe, def_count: usize) -> Result {
        let dag = self.dag;
        self.buffers.physical.needed.clear();
        for (position, value) in node.results().skip(def_count).enumerate() {
            if dag[value].use_count() > 0 {
                let Some(&reg) = recipe.implicit_defs.get(position) else {
                    let most = count(def_count + recipe.implicit_defs.len(), "result");
                    return Err(self.result_count(format!("at most {most}")));
                };
                self.buffers.physical.needed.push(reg);
            }
        }
        if let Some(user) = node.glued_user {
            self.add_glued_reads(user);
        }
        if dag.frame().strict_fp && recipe.flags.contains(OpcodeFlags::CALL) {
            self.buffers.physical.needed.extend(self.subtarget.rounding_registers());
        }
        Ok(())
    }

    fn add_glued_reads(&mut self, first: NodeId) {
        let Tracker { needed, summaries, .. } = &mut self.buffers.physical;
        for (id, walked) in glue_run(self.dag, first).zip(0..) {
            if walked == SUMMARY_SPACING && !summaries.contains_key(&id) {
                summarise(self.dag, self.recipes, id, summaries);
            }
            if !summaries.is_empty()
                && let Some(rest) = summaries.get(&id)
            {
                return needed.extend(rest);
            }
            add_reads(self.dag, self.recipes, &self.dag[id], needed);
        }
    }

    /// Whether the glue run from `first` on is short, and reads nothing with this footprint.
    pub(crate) fn reads_apart(&self, first: NodeId, footprint: u64) -> bool {
        let is_apart = |reg: PhysReg| self.machine.footprint(reg) & footprint == 0;
        footprint == 0
            || glue_run(self.dag, first).enumerate().all(|(walked, id)| {
                let mut leaves =
                    self.dag.operands(&self.dag[id]).iter().filter_map(dag::Operand::as_reg);
                walked < 4
                    && self.dag[id].op == Op::CopyFromReg
                    && leaves.all(|reg| reg.phys().is_none_or(is_apart))
            })
    }

    /// Lets go of the held values that `instr` overwrites. It writes no more than `footprint`.
    #[inline(always)]
    pub(crate) fn note_overwritten(&mut self, instr: InstrId, footprint: u64) {
        if self.buffers.physical.held_footprint & footprint != 0 {
            self.release_overwritten(instr);
        }
    }

    fn release_overwritten(&mut self, instr: InstrId) {
        let Tracker { held, held_footprint, overwritten, .. } = &mut self.buffers.physical;
        let (machine, out) = (self.machine, &self.out);
        held.retain(|&(reg, value)| {
            let is_overwritten = out.operands(instr).iter().any(|operand| match *operand {
                Operand::Reg(def) if def.is_def() => {
                    def.reg.phys().is_some_and(|def| machine.overlaps(def, reg))
                }
                _ => out.mask_clobbers(operand, reg),
            });
            if is_overwritten {
                overwritten.push((value, self.node));
            }
            !is_overwritten
        });
        *held_footprint = if held.is_empty() { 0 } else { *held_footprint };
    }

    pub(crate) fn check_still_held(&self, reg: PhysReg, value: ValueId) -> Result {
        let Tracker { held, overwritten, .. } = &self.buffers.physical;
        if held.iter().rev().any(|&entry| entry == (reg, value)) {
            return Ok(());
        }
        let culprit = overwritten.iter().rfind(|(lost, _)| *lost == value).map(|(_, node)| *node);
        let kind = ErrorKind::Clobbered { reg: self.machine.register_name(reg).into() };
        Err(self.fault_with(culprit.unwrap_or(self.dag[value].node), kind))
    }

    pub(crate) fn save(
        &mut self,
        copy: u32,
        reg: PhysReg,
        class: RegClass,
    ) -> std::result::Result<(), String> {
        if !self.machine.is_allocatable(class) {
            let class = self.machine.class_name(class);
            return Err(format!(
                "save {copy} asks for `{class}`, which no virtual register can have"
            ));
        }
        let to = self.fresh(class);
        let Tracker { held, saved, .. } = &mut self.buffers.physical;
        let value = held.iter().rfind(|(holder, _)| *holder == reg).map(|(_, value)| *value);
        if saved.insert(copy, (to, value)).is_some() {
            return Err(format!("two saves have the number {copy}"));
        }
        let instr = self.append_copy(to, reg, None);
        self.explain_step(instr, reg, "is about to be overwritten, and is still needed");
        Ok(())
    }

    pub(crate) fn restore(&mut self, copy: u32, reg: PhysReg) -> std::result::Result<(), String> {
        let Some(&(from, value)) = self.buffers.physical.saved.get(&copy) else {
            return Err(format!("restore {copy} has no save before it"));
        };
        let instr = self.append_copy(reg, from, None);
        let footprint = self.machine.footprint(reg);
        self.note_overwritten(instr, footprint);
        value.into_iter().for_each(|value| self.buffers.physical.hold(reg, value, footprint));
        self.explain_step(instr, reg, "was overwritten, and is needed again");
        Ok(())
    }
}

fn glue_run(dag: &dag::Function, first: NodeId) -> impl Iterator<Item = NodeId> {
    std::iter::successors(Some(first), |&id| dag[id].glued_user)
}

#[inline(always)]
fn add_reads(dag: &dag::Function, recipes: &Recipes, node: &Node, reads: &mut Vec<PhysReg>) {
    match node.op {
        Op::Instr(opcode) => {
            recipes.get(opcode).implicit_uses.iter().for_each(|&reg| reads.push(reg))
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
    recipes: &Recipes,
    first: NodeId,
    summaries: &mut FxHashMap<NodeId, Vec<PhysReg>>,
) {
    let run: Vec<NodeId> = glue_run(dag, first).collect();
    let mut later = Vec::new();
    for stretch in run.chunks(SUMMARY_SPACING).rev() {
        let (mut reads, mut seen) = (Vec::new(), FxHashSet::default());
        stretch.iter().for_each(|&id| add_reads(dag, recipes, &dag[id], &mut reads));
        reads.append(&mut later);
        reads.retain(|&reg| seen.insert(reg));
        later.clone_from(&reads);
        summaries.insert(stretch[0], reads);
    }
}
