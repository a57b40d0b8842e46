//! Creates the virtual registers that an ordinary instruction defines, or reuses those that its
//! results are copied to.

use dagmir_dag::{self as dag, Marks, Node, ValueId};
use dagmir_mir::machine::{Opcode, OpcodeFlags, RegClass, Slot};
use dagmir_mir::{Operand, Reg, RegFlags, Type, VReg};

use crate::Result;
use crate::constraint::Constraint;
use crate::emission::Emission;
use crate::opcodes::OpcodeInfo;
use crate::small::count;

/// How a node's results and operands line up with its opcode's operands.
pub(crate) struct Shape<'a> {
    pub(crate) def_count: usize,
    /// How many of the node's first operands stand for optional defs, which have no result.
    pub(crate) stand_ins: usize,
    /// The constraints on the operands after those.
    pub(crate) uses: &'a [Constraint],
}

impl<'a> Emission<'a> {
    /// Starts `list` with the defs, blanks for the uses, and the implicit operands.
    pub(crate) fn add_defs(
        &mut self,
        node: &Node,
        opcode: Opcode,
        info: &'a OpcodeInfo,
        list: &mut Vec<Operand>,
    ) -> Result<Shape<'a>> {
        if !info.is_regular || node.result_count() < info.defs.len() {
            return self.add_irregular_defs(node, opcode, info, list);
        }
        let OpcodeInfo { defs, uses, .. } = info;
        list.extend_from_slice(&info.blanks);
        for ((constraint, value), def) in defs.iter().zip(node.results()).zip(list) {
            *def = constraint
                .operand(self.def_for(node, value, constraint)?.into(), RegFlags::empty());
        }
        Ok(Shape { def_count: defs.len(), stand_ins: 0, uses })
    }

    fn add_irregular_defs(
        &mut self,
        node: &Node,
        opcode: Opcode,
        info: &'a OpcodeInfo,
        list: &mut Vec<Operand>,
    ) -> Result<Shape<'a>> {
        let (results, defs, uses) = (node.result_count(), &*info.defs, &*info.uses);
        let has_variadic_defs =
            info.flags.contains(OpcodeFlags::VARIADIC | OpcodeFlags::VARIADIC_DEFS)
                && !self.hooks.has_physical_values();
        let (def_count, uses) = match opcode {
            Opcode::PATCHPOINT | Opcode::STATEPOINT => (results, uses),
            _ if has_variadic_defs => (results.max(defs.len()), &[][..]),
            _ => (defs.len(), uses),
        };
        let any_def = Constraint::new(self.subtarget, Slot::default(), true);
        for position in 0..def_count {
            let constraint = defs.get(position).unwrap_or(&any_def);
            let reg = match (node.result(position), constraint.is_optional_def) {
                (Some(value), false) => self.def_for(node, value, constraint)?.into(),
                (None, true) => self.optional_def(node, position - results, constraint)?,
                _ => {
                    let required =
                        defs.iter().filter(|constraint| !constraint.is_optional_def).count();
                    return Err(self.result_count(count(required, "result")));
                }
            };
            list.push(constraint.operand(reg, RegFlags::empty()));
        }
        list.extend(uses.iter().map(|constraint| Operand::Reg(constraint.blank)));
        list.extend_from_slice(&info.blanks[info.defs.len() + info.uses.len()..]);
        // A token is also read by what is glued to its user.
        if (Opcode::CONVERGENCECTRL_ENTRY..=Opcode::CONVERGENCECTRL_GLUE).contains(&opcode) {
            node.results()
                .for_each(|token| self.buffers.homes[token.index()].kill = RegFlags::empty());
        }
        Ok(Shape { def_count, stand_ins: def_count.saturating_sub(results), uses })
    }

    fn def_for(&mut self, node: &Node, value: ValueId, constraint: &Constraint) -> Result<VReg> {
        let class = self.def_class(constraint, self.dag[value].ty, node)?;
        // A node that is emitted twice would define a reused register twice.
        let may_reuse = !node.marks.contains(Marks::CLONED);
        let reused = may_reuse.then(|| {
            self.virtual_destinations(value).find(|&reg| self.out.vregs.class(reg) == Some(class))
        });
        let reg = reused.flatten().unwrap_or_else(|| self.fresh(class));
        self.settle(value, reg);
        Ok(reg)
    }

    /// The meet of the slot's class and the type's.
    pub(crate) fn def_class(
        &self,
        constraint: &Constraint,
        ty: Type,
        node: &Node,
    ) -> Result<RegClass> {
        match (constraint.allocatable, self.result_class(constraint, ty, node)) {
            (Some(of_slot), Some(of_type)) => match self.machine.meet(of_slot, of_type) {
                Some(meet) => Ok(meet),
                None => self.check_widths(of_type, of_slot, Some(ty)).map(|()| of_slot),
            },
            (of_slot, of_type) => {
                of_slot.or(of_type).ok_or_else(|| self.no_class(format!("`{ty}`")))
            }
        }
    }

    /// The class that a result's type alone asks for.
    pub(crate) fn result_class(
        &self,
        constraint: &Constraint,
        ty: Type,
        node: &Node,
    ) -> Option<RegClass> {
        self.legal_class(ty, self.divergence_for(node.divergence(), constraint.allocatable))
    }

    /// The virtual registers that `value` is copied to, in use order.
    #[inline]
    pub(crate) fn virtual_destinations(
        &self,
        value: ValueId,
    ) -> impl Iterator<Item = VReg> + use<'a> {
        let dag = self.dag;
        let copies = dag.uses(value).iter().filter(|at| at.position == 1);
        copies.filter_map(move |at| dag.copy_destination(&dag[at.user])?.virt())
    }

    fn optional_def(&self, node: &Node, stand_in: usize, constraint: &Constraint) -> Result<Reg> {
        let reg = self.dag.operands(node).get(stand_in).and_then(dag::Operand::as_reg);
        let fits = |&reg: &Reg| reg.virt().is_none() && !constraint.excludes(self.machine, reg);
        reg.filter(fits).ok_or_else(|| {
            let class = constraint.class.map(|of| format!(" of `{}`", self.machine.class_name(of)));
            let class = class.unwrap_or_default();
            let expected = format!("a physical register{class} or `$noreg`, for the optional def");
            self.operand_kind(stand_in, &expected)
        })
    }
}
