//! Copies into and out of named registers.

use dagmir_dag::{self as dag, ErrorKind, Marks, Node, Op, ValueId};
use dagmir_mir::machine::{Opcode, PhysReg, RegClass};
use dagmir_mir::{Operand, Reg, VReg};

use crate::Result;
use crate::emission::{Emission, Home};

impl Emission<'_> {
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
        if source == to { Ok(()) } else { self.copy_into(node, from, source, to) }
    }

    #[inline(always)]
    pub(crate) fn copy_into(
        &mut self,
        node: &Node,
        from: &dag::Operand,
        source: Reg,
        to: Reg,
    ) -> Result {
        if let (Some(value), Some(source)) = (from.as_value(), source.virt()) {
            self.check_fits(value, source, to)?;
        }
        let instr = self.append_copy(to, source, node.debug_location);
        self.note_copy_of(to);
        self.note_copy_of(source);
        if let Some(to) = to.phys() {
            self.note_overwritten(instr, self.machine.footprint(to));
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

    #[inline(never)]
    pub(crate) fn copy_from_reg(&mut self, node: &Node) -> Result {
        let from = match self.dag.operands(node) {
            // Of two conditions that inline assembly gives, LLVM makes the second use the first.
            [from, dag::Operand::Value(_)] if self.dag.frame().lenient => from,
            _ => &self.exactly::<1>(node)?[0],
        };
        let (from, value) = (self.named_register(from, 0)?, self.only_result(node)?);
        if let Some(from) = from.phys() {
            let reg = self.read_out(node, value, from)?;
            self.buffers.homes[value.index()] = Home::new(reg, false);
        } else if let Some(from) = from.virt() {
            self.note_read(from, value);
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn note_read(&mut self, reg: VReg, value: ValueId) {
        self.buffers.homes[value.index()] = Home::new(reg.into(), false);
        if self.buffers.is_unread.get(reg.index()).is_some_and(|&is| is) {
            self.note_live_in_read(reg, value);
        }
    }

    /// Spares [`Emission::finish`] its search for a reader of most live-ins.
    #[inline(never)]
    fn note_live_in_read(&mut self, reg: VReg, value: ValueId) {
        let dag = self.dag;
        let is_reader = |at: &dag::Use| {
            let user = &dag[at.user];
            let is_copy = dag.copy_destination(user).is_some_and(|to| to != reg.into());
            (is_copy || matches!(user.op, Op::Instr(_))) && !user.marks.contains(Marks::DEAD)
        };
        self.buffers.is_unread[reg.index()] = !dag.uses(value).iter().any(is_reader);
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
                self.buffers.homes[value.index()] = Home::new(reg, uses == 1);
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
            self.buffers.physical.hold(from, value, self.machine.footprint(from));
            return Ok(from.into());
        }

        let class = match self.virtual_destinations(value).next() {
            Some(destination) => self.out.vregs.class(destination),
            None => self.preferred_class(node, value, |user, at| self.use_class(user, at)).or(own),
        };
        let Some(class) = class else {
            let reg = self.machine.register_name(from);
            return Err(self.no_class(format!("`${reg}` as `{ty}`")));
        };
        if own.is_none() && self.machine.minimal_class(from, None).is_some() && !dag.frame().lenient
        {
            let reg = self.machine.register_name(from);
            return Err(self.fault(ErrorKind::Invalid(format!("`${reg}` cannot hold `{ty}`"))));
        }
        let to = self.fresh(class);
        let instr = self.append_copy(to, from, node.debug_location);
        self.note_copy_of(from.into());
        self.explain_copy(instr, |this| {
            let reg = this.machine.register_name(from);
            format!("the value arrives in `${reg}`, and is kept in a virtual register")
        });
        Ok(to.into())
    }

    /// Few functions copy flags, and only those are searched for a misuse of them.
    #[inline(always)]
    pub(crate) fn note_copy_of(&mut self, reg: Reg) {
        self.copies_flags |= reg.phys().is_some_and(|reg| self.subtarget.holds_flags(reg));
    }

    /// The class that an opcode gives a register that is made for its use at `position`.
    pub(crate) fn use_class(&self, opcode: Opcode, position: usize) -> Option<RegClass> {
        self.opcodes.get(opcode).uses.get(position)?.allocatable
    }

    /// The class that suits the value's type and as many of its users as possible. `use_class`
    /// answers as [`Emission::use_class`] does.
    #[inline]
    pub(crate) fn preferred_class(
        &self,
        node: &Node,
        value: ValueId,
        use_class: impl Fn(Opcode, usize) -> Option<RegClass>,
    ) -> Option<RegClass> {
        let constraints = self.dag.uses(value).iter().filter_map(|at| {
            let Op::Instr(opcode) = self.dag[at.user].op else { return None };
            use_class(opcode, at.position as usize)
        });
        let of_type = self.legal_class(self.dag[value].ty, node.divergence());
        let meet = |so_far, constraint| self.machine.meet(so_far, constraint).unwrap_or(so_far);
        of_type.into_iter().chain(constraints).reduce(meet)
    }
}
