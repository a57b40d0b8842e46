//! Constrains a register to the class that its slot asks for, or else copies it to one that is.

use dagmir_dag::{Error, ErrorKind, Node, ValueId};
use dagmir_mir::machine::{Divergence, RegClass};
use dagmir_mir::{Reg, Type, VReg, VRegs};

use crate::Result;
use crate::constraint::Constraint;
use crate::emission::Emission;

impl Emission<'_> {
    /// The register through which a slot reads `value`: its own, or else a copy.
    #[inline(always)]
    pub(super) fn fit(
        &mut self,
        user: &Node,
        value: ValueId,
        reg: Reg,
        position: usize,
        constraint: &Constraint,
    ) -> Result<Reg> {
        let (Some(wanted), Some(own)) = (constraint.class, reg.virt()) else {
            return Ok(reg);
        };
        // No other use shares an undefined value's register.
        let floor = if self.is_undefined(value) { 0 } else { VRegs::NARROWING_FLOOR };
        self.narrow_or_copy(user, own, Some(self.dag[value].ty), position, wanted, floor)
    }

    /// A register leaf that states no type is treated as the value that it holds.
    pub(super) fn fit_leaf(
        &mut self,
        user: &Node,
        reg: VReg,
        position: usize,
        constraint: &Constraint,
    ) -> Result<Reg> {
        constraint.class.map_or(Ok(reg.into()), |wanted| {
            self.narrow_or_copy(user, reg, None, position, wanted, VRegs::NARROWING_FLOOR)
        })
    }

    fn narrow_or_copy(
        &mut self,
        user: &Node,
        reg: VReg,
        ty: Option<Type>,
        position: usize,
        wanted: RegClass,
        floor: usize,
    ) -> Result<Reg> {
        let found = self.class_of(reg)?;
        let reason = move |this: &Self| {
            format!("operand {position} must be in `{}`", this.machine.class_name(wanted))
        };
        if self.out.vregs.narrow(self.machine, reg, wanted, floor) {
            self.explain_narrowing(reg, found, reason);
            return Ok(reg.into());
        }
        let copy = self.fresh(self.bridge(found, wanted, ty)?);
        let instr = self.append_copy(copy, reg, user.debug_location);
        self.explain_copy(instr, |this| {
            format!("{}, and {}", reason(this), this.why_not_narrowed(found, wanted))
        });
        Ok(copy.into())
    }

    /// The class to copy a `found` register to, so that it serves as `wanted`.
    fn bridge(&self, found: RegClass, wanted: RegClass, ty: Option<Type>) -> Result<RegClass> {
        self.check_widths(found, wanted, ty)?;
        let class = self.machine.allocatable_subclass(wanted);
        class.ok_or_else(|| {
            self.cannot_meet(found, wanted, "no virtual register can have that class")
        })
    }

    /// A copy may change the width of a register only for a type that fits both.
    #[inline]
    pub(crate) fn check_widths(&self, from: RegClass, to: RegClass, ty: Option<Type>) -> Result {
        if self.widths_agree(from, to, ty) || self.dag.frame().lenient {
            return Ok(());
        }
        Err(self.cannot_meet(
            from,
            to,
            "their widths differ, so extend the value or take a part of it",
        ))
    }

    #[inline]
    pub(crate) fn widths_agree(&self, from: RegClass, to: RegClass, ty: Option<Type>) -> bool {
        let machine = self.machine;
        let fits = |ty| ty == Type::Untyped || machine.class_types(to).any(|own| own == ty);
        machine.class_bits(from) == machine.class_bits(to) || ty.is_some_and(fits)
    }

    #[cold]
    fn cannot_meet(&self, found: RegClass, wanted: RegClass, reason: &'static str) -> Error {
        let [found, expected] = [found, wanted].map(|class| self.machine.class_name(class).into());
        self.fault(ErrorKind::ClassesCannotMeet { found, expected, reason })
    }

    /// The decision goes by the leaf's type, whatever the class of its register.
    pub(super) fn fit_typed_leaf(
        &mut self,
        reg: VReg,
        ty: Type,
        position: usize,
        constraint: &Constraint,
    ) -> Reg {
        let of_slot = constraint.allocatable;
        let of_type = self.legal_class(ty, self.divergence_for(Divergence::Uniform, of_slot));
        let Some((wanted, found)) = of_slot.zip(of_type).filter(|(wanted, found)| wanted != found)
        else {
            return reg.into();
        };
        let copy = self.fresh(wanted);
        let instr = self.append_copy(copy, reg, None);
        self.explain_copy(instr, |this| {
            let [wanted, found] = [wanted, found].map(|class| this.machine.class_name(class));
            format!("operand {position} must be in `{wanted}`, and `{ty}` belongs in `{found}`")
        });
        copy.into()
    }
}
