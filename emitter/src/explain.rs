//! Where each instruction came from, and what forced each copy and each narrowing.

use std::fmt;

use dagmir_dag::{NodeId, ValueId};
use dagmir_mir::machine::{PhysReg, RegClass};
use dagmir_mir::{InstrId, Reg, VReg, VRegs};
use slotmap::SecondaryMap;

use crate::emission::Emission;

/// Why a function was emitted as it was. [`Emitter::explain`](crate::Emitter::explain) gives one.
#[derive(Clone, Debug, Default)]
pub struct Explanations {
    origins: SecondaryMap<InstrId, NodeId>,
    copies: SecondaryMap<InstrId, Reason>,
    narrowings: Vec<Narrowing>,
    registers: Vec<Reg>,
}

/// A constraint that emission had to meet. It displays as its message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reason {
    /// The node that has the constraint, unless it is the schedule's or the whole function's.
    pub node: Option<NodeId>,
    /// The constraint, in words.
    pub message: String,
}

/// A change of a register's class to a smaller one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Narrowing {
    /// The register.
    pub reg: VReg,
    /// Its class before.
    pub from: RegClass,
    /// Its class after.
    pub to: RegClass,
    /// What forced it.
    pub reason: Reason,
}

impl Explanations {
    /// The node that made an instruction. `PHI`s, debug instructions, and the copies of live-ins
    /// and of the schedule have none.
    pub fn origin(&self, instr: InstrId) -> Option<NodeId> {
        self.origins.get(instr).copied()
    }

    /// What forced a `COPY` that no node asked for.
    pub fn copy_reason(&self, instr: InstrId) -> Option<&Reason> {
        self.copies.get(instr)
    }

    /// Every narrowing, in the order in which they happened.
    pub fn narrowings(&self) -> &[Narrowing] {
        &self.narrowings
    }

    /// The register that a value ended up in. An undefined or unread value may have none.
    pub fn register(&self, value: ValueId) -> Option<Reg> {
        self.registers.get(value.index()).copied().filter(|reg| !reg.is_none())
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Emission<'_> {
    /// Credits the node with every instruction from `first` on.
    #[inline]
    pub(crate) fn explain_origin(&mut self, first: Option<InstrId>) {
        let Some(explanations) = &mut self.explanations else { return };
        for instr in std::iter::successors(first, |&instr| self.out[instr].next()) {
            explanations.origins.insert(instr, self.node);
        }
    }

    #[inline]
    pub(crate) fn explain_copy(&mut self, instr: InstrId, message: impl FnOnce(&Self) -> String) {
        if let Some(mut explanations) = self.explanations.take() {
            let reason = Reason { node: Some(self.node), message: message(self) };
            explanations.copies.insert(instr, reason);
            self.explanations = Some(explanations);
        }
    }

    /// Explains a copy of a physical register that belongs to no node.
    #[inline]
    pub(crate) fn explain_step(&mut self, instr: InstrId, reg: PhysReg, predicate: &str) {
        if let Some(explanations) = &mut self.explanations {
            let message = format!("`${}` {predicate}", self.machine.register_name(reg));
            explanations.copies.insert(instr, Reason { node: None, message });
        }
    }

    #[inline]
    pub(crate) fn explain_narrowing(
        &mut self,
        reg: VReg,
        from: RegClass,
        message: impl FnOnce(&Self) -> String,
    ) {
        if self.explanations.is_some() {
            self.record_narrowing(
                reg,
                from,
                Reason { node: Some(self.node), message: message(self) },
            );
        }
    }

    pub(crate) fn explain_replacement(&mut self, reg: VReg, from: RegClass, stand_in: VReg) {
        if self.explanations.is_some() {
            let message = format!("it replaces the placeholder `{}`", self.out.reg_text(stand_in));
            self.record_narrowing(reg, from, Reason { node: None, message });
        }
    }

    fn record_narrowing(&mut self, reg: VReg, from: RegClass, reason: Reason) {
        let to = self.out.vregs.class(reg).filter(|&to| to != from);
        if let (Some(explanations), Some(to)) = (&mut self.explanations, to) {
            explanations.narrowings.push(Narrowing { reg, from, to, reason });
        }
    }

    pub(crate) fn explain_values(&mut self) {
        if let Some(explanations) = &mut self.explanations {
            explanations.registers = self.buffers.homes.iter().map(|home| home.reg).collect();
        }
    }

    pub(crate) fn why_not_narrowed(&self, found: RegClass, wanted: RegClass) -> String {
        let name = |class| self.machine.class_name(class);
        match self.machine.meet(found, wanted) {
            None => format!("`{}` has no subclass in common with it", name(found)),
            Some(meet) => format!(
                "narrowing `{}` to `{}` would leave fewer than {} registers",
                name(found),
                name(meet),
                VRegs::NARROWING_FLOOR
            ),
        }
    }
}
