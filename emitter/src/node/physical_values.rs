//! Values that stay in a physical register, as flags do, and whether they survive until they are read.

use dagmir_dag::{ErrorKind, NodeId, ValueId};
use dagmir_mir::machine::{PhysReg, RegClass};
use dagmir_mir::{InstrId, Operand, Reg, VReg};
use rustc_hash::FxHashMap;

use crate::Result;
use crate::emission::Emission;

#[derive(Default)]
pub(crate) struct PhysicalValues {
    /// The values that were left in their registers, and are still there.
    held: Vec<(PhysReg, ValueId)>,
    /// At least the footprints of those registers.
    held_footprint: u64,
    /// Those that no longer are, with the node that overwrote each.
    overwritten: Vec<(ValueId, NodeId)>,
    /// By its number, where each `Save` put which value.
    saved: FxHashMap<u32, (VReg, Option<ValueId>)>,
}

impl PhysicalValues {
    #[inline]
    pub(crate) fn start_dag(&mut self) {
        self.held.clear();
        self.held_footprint = 0;
        self.overwritten.clear();
        if !self.saved.is_empty() {
            self.saved = Default::default();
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
    /// Lets go of the held values that `instr` overwrites. It writes no more than `footprint`.
    #[inline(always)]
    pub(crate) fn note_overwritten(&mut self, instr: InstrId, footprint: u64) {
        if self.buffers.physical.held_footprint & footprint != 0 {
            self.release_overwritten(instr);
        }
    }

    fn release_overwritten(&mut self, instr: InstrId) {
        let PhysicalValues { held, held_footprint, overwritten, .. } = &mut self.buffers.physical;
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
        let PhysicalValues { held, overwritten, .. } = &self.buffers.physical;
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
    ) -> std::result::Result<(), ErrorKind> {
        if !self.machine.is_allocatable(class) {
            let class = self.machine.class_name(class);
            return Err(ErrorKind::BadStep(format!(
                "save {copy} asks for `{class}`, which no virtual register can have"
            )));
        }
        let to = self.fresh(class);
        let PhysicalValues { held, saved, .. } = &mut self.buffers.physical;
        let value = held.iter().rfind(|(holder, _)| *holder == reg).map(|(_, value)| *value);
        if saved.insert(copy, (to, value)).is_some() {
            return Err(ErrorKind::BadStep(format!("two saves have the number {copy}")));
        }
        let instr = self.append_copy(to, reg, None);
        self.explain_step(instr, reg, "is about to be overwritten, and is still needed");
        Ok(())
    }

    pub(crate) fn restore(
        &mut self,
        copy: u32,
        reg: PhysReg,
    ) -> std::result::Result<(), ErrorKind> {
        let Some(&(from, value)) = self.buffers.physical.saved.get(&copy) else {
            return Err(ErrorKind::BadStep(format!("restore {copy} has no save before it")));
        };
        let instr = self.append_copy(reg, from, None);
        let footprint = self.machine.footprint(reg);
        self.note_overwritten(instr, footprint);
        value.into_iter().for_each(|value| self.buffers.physical.hold(reg, value, footprint));
        self.explain_step(instr, reg, "was overwritten, and is needed again");
        Ok(())
    }
}
