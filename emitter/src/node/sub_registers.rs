//! `EXTRACT_SUBREG`, `INSERT_SUBREG`, `SUBREG_TO_REG` and `COPY_TO_REGCLASS`.

use dagmir_dag::{self as dag, Error, ErrorKind, Node, ValueId};
use dagmir_mir::machine::{Opcode, PhysReg, RegClass, SubRegIndex};
use dagmir_mir::{Operand, Reg, RegFlags, RegOperand, VReg, VRegs};

use crate::Result;
use crate::emission::Emission;

impl Emission<'_> {
    pub(crate) fn extract_subreg(&mut self, node: &Node) -> Result {
        let [whole, index] = self.exactly(node)?;
        let (value, index) = (self.only_result(node)?, self.index(index, 1)?);
        let class = self.type_class(self.dag[value].ty, node.divergence());
        let reg = self.register_operand(node, whole, 0)?.reg;

        if let Ok(class) = class
            && let Some(input) = self.input_of_extension(reg, index, class)
        {
            let to = self.fresh(class);
            let instr = self.append_copy(to, input, node.debug_location);
            self.explain_copy(instr, |_| "this part is what an extension was given".into());
            self.settle_first(value, to);
            return Ok(());
        }

        let mut source = RegOperand::new(reg, RegFlags::empty());
        if let Some(reg) = reg.virt() {
            source.reg = self.with_part(node, whole, reg, index)?.into();
            source.sub = Some(index);
        } else if let Some(reg) = reg.phys() {
            source.reg = self.physical_part(reg, index)?.into();
        }
        let destination = self.virtual_destinations(value).next();
        let to = match destination {
            Some(destination) => destination,
            None => self.fresh(class?),
        };
        let operands = [Operand::def(to), Operand::Reg(source)];
        self.append_def(Opcode::COPY, node.debug_location, &operands);
        self.settle_first(value, to);
        Ok(())
    }

    /// The register of `class` that was widened to `reg`, if `index` picks it out again.
    fn input_of_extension(
        &mut self,
        reg: Reg,
        index: SubRegIndex,
        class: RegClass,
    ) -> Option<VReg> {
        let def = self.sole_def(reg)?;
        let extension = self.hooks.extension(&self.out, def).filter(|found| found.part == index)?;
        let input = self.out.operands(def).get(extension.input)?.as_reg()?.reg.virt()?;
        if self.out.vregs.class(input) != Some(class) {
            return None;
        }
        // It now lives longer. Only its sole user can have killed it.
        self.out.operands_mut(def)[extension.input].as_reg_mut()?.flags -= RegFlags::KILL;
        Some(input)
    }

    /// `reg` in a class whose members all have the part `index`, or else a copy that is.
    fn with_part(
        &mut self,
        node: &Node,
        operand: &dag::Operand,
        reg: VReg,
        index: SubRegIndex,
    ) -> Result<VReg> {
        let found = self.class_of(reg)?;
        let reason = move |this: &Self| {
            format!("operand 0 must have a part `{}`", this.machine.sub_reg_index_name(index))
        };
        if let Some(wanted) = self.machine.with_sub_register(found, index)
            && self.out.vregs.narrow(self.machine, reg, wanted, VRegs::NARROWING_FLOOR)
        {
            self.explain_narrowing(reg, found, reason);
            return Ok(reg);
        }
        let general = match *operand {
            dag::Operand::Value(value) => self.type_class(self.dag[value].ty, node.divergence())?,
            dag::Operand::TypedReg(_, ty) => self.type_class(ty, node.divergence())?,
            _ => found,
        };
        let copy = self.fresh(self.class_with_part(general, index)?);
        let instr = self.append_copy(copy, reg, node.debug_location);
        self.explain_copy(instr, |this| {
            let class = this.machine.class_name(found);
            format!("{}, and too few registers of `{class}` have one", reason(this))
        });
        Ok(copy)
    }

    pub(crate) fn insert_subreg(&mut self, node: &Node, opcode: Opcode) -> Result {
        let [rest, part, index] = self.exactly(node)?;
        let (value, index) = (self.only_result(node)?, self.index(index, 2)?);
        let of_type = self.type_class(self.dag[value].ty, node.divergence())?;
        let class = self.class_with_part(of_type, index)?;
        let fits = |&reg: &VReg| {
            self.out.vregs.class(reg).is_some_and(|has| self.machine.is_subclass_eq(has, class))
        };
        let destination = self.virtual_destinations(value).next().filter(fits);
        let to = destination.unwrap_or_else(|| self.fresh(class));

        let rest = match (opcode, *rest) {
            (Opcode::INSERT_SUBREG, _) => {
                let mut base = self.register_operand(node, rest, 0)?;
                base.flags -= RegFlags::KILL;
                base.set_tied_def(Some(0));
                Operand::Reg(base)
            }
            (_, dag::Operand::Leaf(Operand::Int { bits: bits @ ..64, value })) => {
                Operand::Imm(value & !(-1 << bits))
            }
            _ => Operand::Imm(rest.as_integer().ok_or_else(|| self.operand_kind(0, "an integer"))?),
        };
        let part = Operand::Reg(self.register_operand(node, part, 1)?);
        let operands = [Operand::def(to), rest, part, Operand::SubRegIndex(index)];
        self.append_def(opcode, node.debug_location, &operands);
        self.settle_first(value, to);
        Ok(())
    }

    pub(crate) fn copy_to_class(&mut self, node: &Node) -> Result {
        let [from, class] = self.exactly(node)?;
        let value = self.only_result(node)?;
        let to = self.fresh(self.allocatable(self.stated_class(class, 1)?)?);
        let mut source = self.register_operand(node, from, 0)?;
        // Unlike any other, this use kills even in a node that is emitted twice.
        if from.as_value().is_some_and(|from| !self.buffers.homes[from.index()].kill.is_empty()) {
            source.flags |= RegFlags::KILL;
        }
        let operands = [Operand::def(to), Operand::Reg(source)];
        self.append_def(Opcode::COPY, node.debug_location, &operands);
        self.settle_first(value, to);
        Ok(())
    }

    /// Users go on reading the first result of these opcodes, even after a clone.
    #[inline]
    pub(super) fn settle_first(&mut self, value: ValueId, reg: VReg) {
        if self.buffers.homes[value.index()].reg.is_none() {
            self.settle(value, reg);
        }
    }

    #[inline]
    pub(super) fn index(&self, operand: &dag::Operand, position: usize) -> Result<SubRegIndex> {
        let numbered = || self.machine.sub_reg_index_at(operand.as_integer()?.try_into().ok()?);
        match *operand {
            dag::Operand::Leaf(Operand::SubRegIndex(index)) => Ok(index),
            _ => numbered().ok_or_else(|| self.operand_kind(position, "a sub-register index")),
        }
    }

    pub(super) fn stated_class(&self, operand: &dag::Operand, position: usize) -> Result<RegClass> {
        match *operand {
            dag::Operand::Class(class) => Ok(class),
            _ => Err(self.operand_kind(position, "a register class")),
        }
    }

    pub(super) fn allocatable(&self, class: RegClass) -> Result<RegClass> {
        self.machine.allocatable_subclass(class).ok_or_else(|| {
            let name = self.machine.class_name(class);
            self.fault(ErrorKind::Invalid(format!(
                "no virtual register can have the class `{name}`"
            )))
        })
    }

    #[inline]
    pub(super) fn class_with_part(&self, class: RegClass, index: SubRegIndex) -> Result<RegClass> {
        let found = self.machine.with_sub_register(class, index);
        found.ok_or_else(|| self.no_part(self.machine.class_name(class).into(), index))
    }

    fn physical_part(&self, reg: PhysReg, index: SubRegIndex) -> Result<PhysReg> {
        let found = self.machine.sub_register(reg, index);
        found.ok_or_else(|| self.no_part(self.out.reg_text(reg), index))
    }

    #[cold]
    fn no_part(&self, of: String, index: SubRegIndex) -> Error {
        let index = self.machine.sub_reg_index_name(index).into();
        self.fault(ErrorKind::NoSubRegister { of, index })
    }
}
