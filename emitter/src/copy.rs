//! Copies into and out of named registers.

use dagmir_dag::{self as dag, ErrorKind, Marks, Node, Op, ValueId};
use dagmir_mir::machine::{Opcode, PhysReg, RegClass};
use dagmir_mir::{Operand, Reg, VReg};

use crate::Result;
use crate::emission::{Emission, Home};

impl Emission<'_> {
    #[inline(always)]
    pub(crate) fn copy_to_reg(&mut self, node: &Node) -> Result {
        let [to, from] = self.exactly(node)?;
        let to = self.named_register(to, 0)?;
        if node.result_count() > 0 {
            return Err(self.result_count("no result but `ch` and `glue`".into()));
        }
        let source = match *from {
            dag::Operand::Value(value) => {
                let has_home = !self.buffers.homes[value.index()].reg.is_none();
                if !has_home && to.virt().is_some() && self.is_undefined(value) {
                    self.append_def(Opcode::IMPLICIT_DEF, node.debug_location, &[Operand::def(to)]);
                    return Ok(());
                }
                let source = self.home(value)?.reg;
                if let Some(held) = source.phys() {
                    self.check_still_held(held, value)?;
                }
                source
            }
            _ => from.as_reg().ok_or_else(|| self.operand_kind(1, "a value or a register"))?,
        };
        if source != to {
            if let (Some(value), Some(source)) = (from.as_value(), source.virt()) {
                self.check_fits(value, source, to)?;
            }
            let instr = self.append_copy(to, source, node.debug_location);
            if to.phys().is_some() {
                self.note_overwritten(instr);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn check_fits(&self, value: ValueId, from: VReg, to: Reg) -> Result {
        let ty = self.dag[value].ty;
        let class = match to.phys() {
            Some(to) if self.machine.minimal_class(to, Some(ty)).is_some() => None,
            Some(to) => self.machine.minimal_class(to, None),
            None => to.virt().and_then(|to| self.out.vregs.class(to)),
        };
        class.map_or(Ok(()), |class| self.check_widths(self.class_of(from)?, class, Some(ty)))
    }

    #[inline(always)]
    pub(crate) fn copy_from_reg(&mut self, node: &Node) -> Result {
        let [from] = self.exactly(node)?;
        let (from, value) = (self.named_register(from, 0)?, self.only_result(node)?);
        let reg = match from.phys() {
            Some(from) => self.read_out(node, value, from)?,
            None => self.note_read(from, value),
        };
        self.buffers.homes[value.index()] = Home { reg, dies_at_use: false };
        Ok(())
    }

    /// Spares [`Emission::finish`] its search for a reader of most live-ins.
    #[inline(always)]
    fn note_read(&mut self, reg: Reg, value: ValueId) -> Reg {
        let dag = self.dag;
        let is_reader = |at: &dag::Use| {
            let user = &dag[at.user];
            let is_copy = dag.copy_destination(user).is_some_and(|to| to != reg);
            (is_copy || matches!(user.op, Op::Instr(_))) && !user.marks.contains(Marks::DEAD)
        };
        let is_unread = reg.virt().and_then(|reg| self.buffers.is_unread.get_mut(reg.index()));
        if let Some(is_unread @ true) = is_unread {
            *is_unread = !dag.uses(value).iter().any(is_reader);
        }
        reg
    }

    #[inline(always)]
    fn named_register(&self, operand: &dag::Operand, position: usize) -> Result<Reg> {
        let reg = operand.as_reg().filter(|reg| !reg.is_none());
        reg.ok_or_else(|| self.operand_kind(position, "a register"))
    }

    /// Reads out those results of an instruction that are in its implicit defs.
    pub(crate) fn read_physical_results(
        &mut self,
        node: &Node,
        implicit_defs: &[PhysReg],
        def_count: usize,
    ) -> Result {
        for (value, &from) in node.results().skip(def_count).zip(implicit_defs) {
            let uses = self.dag[value].use_count();
            if uses > 0 {
                let reg = self.read_out(node, value, from)?;
                self.buffers.homes[value.index()] = Home { reg, dies_at_use: uses == 1 };
            }
        }
        Ok(())
    }

    /// Takes `value` out of a physical register, unless it is better left there.
    fn read_out(&mut self, node: &Node, value: ValueId, from: PhysReg) -> Result<Reg> {
        let (dag, ty) = (self.dag, self.dag[value].ty);
        let own = self.machine.minimal_class(from, Some(ty));
        let goes_back = |at: &dag::Use| dag.copy_destination(&dag[at.user]) == Some(from.into());
        // Asking its users again for every clone would be quadratic.
        let was_held = self.buffers.homes[value.index()].reg == from.into();
        if own.is_some_and(|own| self.machine.is_uncopyable(own))
            && (was_held || dag.uses(value).iter().all(goes_back))
        {
            self.buffers.physical.hold(from, value);
            return Ok(from.into());
        }

        let class = match self.virtual_destinations(value).next() {
            Some(destination) => self.out.vregs.class(destination),
            None => self.preferred_class(node, value).or(own),
        };
        let Some(class) = class else {
            let reg = self.machine.register_name(from);
            return Err(self.no_class(format!("`${reg}` as `{ty}`")));
        };
        if own.is_none() && self.machine.minimal_class(from, None).is_some() {
            let reg = self.machine.register_name(from);
            return Err(self.fault(ErrorKind::Invalid(format!("`${reg}` cannot hold `{ty}`"))));
        }
        let to = self.fresh(class);
        let instr = self.append_copy(to, from, node.debug_location);
        self.explain_copy(instr, |this| {
            let reg = this.machine.register_name(from);
            format!("the value arrives in `${reg}`, and is kept in a virtual register")
        });
        Ok(to.into())
    }

    /// The class that suits the value's type and as many of its users as possible.
    fn preferred_class(&self, node: &Node, value: ValueId) -> Option<RegClass> {
        let demands = self.dag.uses(value).iter().filter_map(|at| {
            let Op::Instr(opcode) = self.dag[at.user].op else { return None };
            let recipe = self.recipes.get(opcode);
            recipe.demands.get(recipe.def_count + at.position as usize)?.allocatable
        });
        let of_type = self.legal_class(self.dag[value].ty, node.divergence());
        let meet = |so_far, demand| self.machine.meet(so_far, demand).unwrap_or(so_far);
        of_type.into_iter().chain(demands).reduce(meet)
    }

    /// The virtual registers that `value` is copied to, in use order.
    #[inline(always)]
    pub(crate) fn virtual_destinations(&self, value: ValueId) -> impl Iterator<Item = VReg> {
        let dag = self.dag;
        let copies = dag.uses(value).iter().filter(|at| at.position == 1);
        copies.filter_map(move |at| dag.copy_destination(&dag[at.user])?.virt())
    }
}
