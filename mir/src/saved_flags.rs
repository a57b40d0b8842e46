//! Condition flags that have been copied to virtual registers.
//!
//! Such a copy has no bits that a program could rely on: x86-64 cannot make it at all, and keeps
//! only the conditions that are later asked for. So it can be copied on, and back, and nothing else.

use rustc_hash::FxHashMap;

use crate::machine::{Opcode, PhysReg, Subtarget};
use crate::{Function, InstrId, Operand, Reg, VReg};

/// For each virtual register that holds flags, the `COPY` that took them from their own register.
#[derive(Clone, Debug)]
pub struct SavedFlags(FxHashMap<VReg, InstrId>);

/// What an instruction does that cannot be done with flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FlagsMisuse {
    /// It reads them as a number.
    #[error("these are the flags in `${0}`, not a number: turn a condition into one first")]
    AsNumber(&'static str),
    /// It puts a number in their register.
    #[error("`${0}` takes the flags that an instruction has set, not a number: compare first")]
    FromNumber(&'static str),
    /// It is a `PHI` of them.
    #[error("the flags in `${0}` cannot go through a PHI: pass a condition, or what was compared")]
    ThroughPhi(&'static str),
}

impl Subtarget {
    /// Whether `reg` holds several condition flags, which are saved through another class.
    #[inline]
    pub fn holds_flags(&self, reg: PhysReg) -> bool {
        let machine = self.machine();
        machine.minimal_class(reg, None).is_some_and(|class| {
            machine.is_uncopyable(class)
                && !machine.is_allocatable(class)
                && machine.class_bits(class) > 1
                && self.cross_copy_class(class) != Some(class)
        })
    }
}

impl SavedFlags {
    /// Those of a function in SSA form, or else the first instruction that misuses flags.
    pub fn of(function: &Function) -> Result<SavedFlags, (InstrId, FlagsMisuse)> {
        let flags = |reg: Reg| reg.phys().filter(|&reg| function.subtarget().holds_flags(reg));
        let (mut pending, mut copies) = (Vec::new(), FxHashMap::<VReg, Vec<VReg>>::default());
        for id in function.all_instrs() {
            let Some((to, from)) = whole_copy(function, id) else { continue };
            match (to.virt(), from.virt()) {
                (Some(to), Some(from)) => copies.entry(from).or_default().push(to),
                (Some(to), None) if flags(from).is_some() => pending.push((to, id)),
                _ => {}
            }
        }
        let mut saved = SavedFlags(FxHashMap::default());
        while let Some((reg, save)) = pending.pop() {
            saved.0.insert(reg, save);
            pending.extend(copies.remove(&reg).into_iter().flatten().map(|to| (to, save)));
        }

        let held = |reg: Reg| flags(whole_copy(function, saved.save_of(reg)?)?.1);
        let name = |reg| function.machine().register_name(reg);
        let (mut misuses, mut from_number) = (None, None);
        for id in function.all_instrs().filter(|&id| !function[id].is_debug()) {
            if let Some((to, from)) = whole_copy(function, id) {
                match (flags(to), held(from).or(flags(from))) {
                    (Some(to), source) if source != Some(to) => {
                        from_number.get_or_insert((id, FlagsMisuse::FromNumber(name(to))));
                    }
                    (None, Some(from)) if to.phys().is_some() => {
                        misuses.get_or_insert((id, FlagsMisuse::AsNumber(name(from))));
                    }
                    _ => {}
                }
                continue;
            }
            let reads = function.operands(id).iter().filter_map(Operand::as_reg);
            if let Some(from) = reads.filter(|it| !it.is_def()).find_map(|it| held(it.reg)) {
                let misuse = match function[id].is_phi() {
                    true => FlagsMisuse::ThroughPhi,
                    false => FlagsMisuse::AsNumber,
                };
                misuses.get_or_insert((id, misuse(name(from))));
            }
        }
        // What went through a PHI looks like a number afterwards, which is not the cause.
        misuses.or(from_number).map_or(Ok(saved), Err)
    }

    /// The `COPY` that took the flags in `reg` from their own register, if it holds flags.
    pub fn save_of(&self, reg: Reg) -> Option<InstrId> {
        self.0.get(&reg.virt()?).copied()
    }
}

/// The destination and the source of a `COPY` that takes no part of a register.
fn whole_copy(function: &Function, id: InstrId) -> Option<(Reg, Reg)> {
    match (function[id].opcode, function.operands(id)) {
        (Opcode::COPY, [Operand::Reg(to), Operand::Reg(from), ..])
            if to.sub.or(from.sub).is_none() =>
        {
            Some((to.reg, from.reg))
        }
        _ => None,
    }
}
