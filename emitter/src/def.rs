//! The explicit defs of an ordinary instruction.

use dagmir_dag::{self as dag, Marks, Node, ValueId};
use dagmir_mir::machine::{Opcode, OpcodeFlags, RegClass, Slot};
use dagmir_mir::{Operand, Reg, RegFlags, Type, VReg, VRegs};

use crate::Result;
use crate::demand::{Demand, ResultKey};
use crate::emission::{Emission, count};
use crate::recipe::Recipe;

/// How a node's results and operands line up with its opcode's operands.
pub(crate) struct Shape<'a> {
    pub(crate) def_count: usize,
    /// How many of the node's first operands stand for optional defs, which have no result.
    pub(crate) stand_ins: usize,
    /// What is demanded of the operands after those.
    pub(crate) uses: &'a [Demand],
}

impl<'a> Emission<'a> {
    /// Starts `list` with the defs, blanks for the uses, and the implicit operands.
    pub(crate) fn add_defs(
        &mut self,
        node: &Node,
        opcode: Opcode,
        recipe: &'a Recipe,
        list: &mut Vec<Operand>,
    ) -> Result<Shape<'a>> {
        if !recipe.is_regular || node.result_count() < recipe.defs.len() {
            return self.add_irregular_defs(node, opcode, recipe, list);
        }
        let Recipe { defs, uses, .. } = recipe;
        list.extend_from_slice(&recipe.template);
        for ((demand, value), def) in defs.iter().zip(node.results()).zip(list) {
            *def = demand.operand(self.def_for(node, value, demand)?.into(), RegFlags::empty());
        }
        Ok(Shape { def_count: defs.len(), stand_ins: 0, uses })
    }

    fn add_irregular_defs(
        &mut self,
        node: &Node,
        opcode: Opcode,
        recipe: &'a Recipe,
        list: &mut Vec<Operand>,
    ) -> Result<Shape<'a>> {
        let (results, defs, uses) = (node.result_count(), &*recipe.defs, &*recipe.uses);
        let has_variadic_defs =
            recipe.flags.contains(OpcodeFlags::VARIADIC | OpcodeFlags::VARIADIC_DEFS)
                && !self.hooks.has_physical_values();
        let (def_count, uses) = match opcode {
            Opcode::PATCHPOINT | Opcode::STATEPOINT => (results, uses),
            _ if has_variadic_defs => (results.max(defs.len()), &[][..]),
            _ => (defs.len(), uses),
        };
        let any_def = Demand::new(self.subtarget, Slot::default(), true);
        for position in 0..def_count {
            let demand = defs.get(position).unwrap_or(&any_def);
            let reg = match (node.result(position), demand.is_optional_def) {
                (Some(value), false) => self.def_for(node, value, demand)?.into(),
                (None, true) => self.optional_def(node, position - results, demand)?,
                _ => {
                    let required = defs.iter().filter(|demand| !demand.is_optional_def).count();
                    return Err(self.result_count(count(required, "result")));
                }
            };
            list.push(demand.operand(reg, RegFlags::empty()));
        }
        list.extend(uses.iter().map(|demand| Operand::Reg(demand.blank)));
        list.extend_from_slice(&recipe.template[recipe.defs.len() + recipe.uses.len()..]);
        // A token is also read by what is glued to its user.
        if (Opcode::CONVERGENCECTRL_ENTRY..=Opcode::CONVERGENCECTRL_GLUE).contains(&opcode) {
            node.results()
                .for_each(|token| self.buffers.homes[token.index()].kill = RegFlags::empty());
        }
        Ok(Shape { def_count, stand_ins: def_count.saturating_sub(results), uses })
    }

    fn def_for(&mut self, node: &Node, value: ValueId, demand: &Demand) -> Result<VReg> {
        let info = &self.dag[value];
        let class = match demand.last_class.get() {
            (key, Some(class)) if key == ResultKey::of(info.ty, node) => class,
            _ => self.def_class(demand, info.ty, node)?,
        };
        // A node that is emitted twice would define a reused register twice.
        let may_reuse = !node.marks.contains(Marks::CLONED);
        let reused = may_reuse.then(|| destination_in(self.dag, &self.out.vregs, value, class));
        let reg = reused.flatten().unwrap_or_else(|| self.fresh(class));
        self.settle(value, reg);
        Ok(reg)
    }

    fn def_class(&mut self, demand: &Demand, ty: Type, node: &Node) -> Result<RegClass> {
        let of_type =
            self.legal_class(ty, self.divergence_for(node.divergence(), demand.allocatable));
        let class = match (demand.allocatable, of_type) {
            (Some(of_slot), Some(of_type)) => {
                let meet = self.machine.meet(of_slot, of_type);
                meet.map_or_else(
                    || self.check_widths(of_type, of_slot, Some(ty)).map(|()| of_slot),
                    Ok,
                )?
            }
            (of_slot, _) => of_slot.or(of_type).ok_or_else(|| self.no_class(format!("`{ty}`")))?,
        };
        match demand.class.is_none_or(|wanted| self.machine.is_subclass_eq(class, wanted)) {
            // The next function must not inherit what only a lenient one lets pass.
            true if of_type.is_some_and(|of_type| self.is_let_pass(of_type, class, Some(ty))) => {}
            true => demand.last_class.set((ResultKey::of(ty, node), Some(class))),
            false => self.buffers.assurance.doubt(),
        }
        Ok(class)
    }

    fn optional_def(&self, node: &Node, stand_in: usize, demand: &Demand) -> Result<Reg> {
        let reg = self.dag.operands(node).get(stand_in).and_then(dag::Operand::as_reg);
        let fits = |&reg: &Reg| reg.virt().is_none() && !demand.excludes(self.machine, reg);
        reg.filter(fits).ok_or_else(|| {
            let class = demand.class.map(|of| format!(" of `{}`", self.machine.class_name(of)));
            let class = class.unwrap_or_default();
            let expected = format!("a physical register{class} or `$noreg`, for the optional def");
            self.operand_kind(stand_in, &expected)
        })
    }
}

/// The first register of `class` that `value` is copied to.
#[inline(always)]
fn destination_in(
    dag: &dag::Function,
    vregs: &VRegs,
    value: ValueId,
    class: RegClass,
) -> Option<VReg> {
    let (info, has_class) = (&dag[value], |&reg: &VReg| vregs.class(reg) == Some(class));
    match info.destination().virt() {
        Some(first) if has_class(&first) => Some(first),
        Some(_) if info.has_other_destinations() => {
            virtual_destinations(dag, value).find(has_class)
        }
        _ => None,
    }
}

/// The virtual registers that `value` is copied to, in use order.
fn virtual_destinations(dag: &dag::Function, value: ValueId) -> impl Iterator<Item = VReg> {
    let copies = dag.uses(value).iter().filter(|at| at.position == 1);
    copies.filter_map(move |at| dag.copy_destination(&dag[at.user])?.virt())
}
