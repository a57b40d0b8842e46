//! Turns a node's operand into an instruction's, in the class that its slot demands.

use dagmir_dag::{self as dag, Error, ErrorKind, Marks, Node, Op, ValueId};
use dagmir_mir::machine::{Divergence, Opcode, RegClass, SlotKind};
use dagmir_mir::{Operand, Reg, RegFlags, RegOperand, Type, VReg, VRegs};

use crate::Result;
use crate::demand::Demand;
use crate::emission::{Emission, Home};

impl Emission<'_> {
    /// Fills in the operands that have slots. `first` is the position of the first in its node.
    pub(crate) fn fill_uses(
        &mut self,
        user: &Node,
        operands: &[dag::Operand],
        demands: &[Demand],
        first: usize,
        blanks: &mut [Operand],
    ) -> Result {
        for (offset, ((operand, demand), blank)) in
            operands.iter().zip(demands).zip(blanks).enumerate()
        {
            *blank = self.slot_operand(user, operand, first + offset, demand)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn slot_operand(
        &mut self,
        user: &Node,
        operand: &dag::Operand,
        position: usize,
        demand: &Demand,
    ) -> Result<Operand> {
        let mut flags = RegFlags::empty();
        if let Some(reg) = operand.as_reg() {
            self.assure_read(reg);
        }
        let reg = match *operand {
            dag::Operand::Value(value) => {
                let home = self.home(value)?;
                flags.set(RegFlags::DEF, demand.is_optional_def);
                self.buffers.assurance.doubt_if(demand.is_optional_def);
                flags.set(demand.kill, kills(user, home));
                self.fit(user, value, home.reg, position, demand)?
            }
            dag::Operand::Leaf(Operand::Reg(leaf)) => match leaf.reg.virt() {
                Some(reg) => self.fit_leaf(user, reg, position, demand)?,
                None => self.check_member(leaf.reg, position, demand)?,
            },
            dag::Operand::TypedReg(reg, ty) => self.fit_typed_leaf(reg, ty, position, demand),
            _ => {
                let leaf = self.plain_leaf(operand, position)?;
                // These become a base register later.
                let is_base = matches!(leaf, Operand::Stack(_) | Operand::Pool { .. });
                if demand.kind == SlotKind::Register && !is_base && self.must_verify() {
                    return Err(self.not_a_register(position, demand));
                }
                if let Some(expected) = leaf.as_imm().and_then(|number| demand.instead_of(number))
                    && !self.dag.frame().lenient
                {
                    return Err(self.operand_kind(position, &expected));
                }
                self.buffers.assurance.doubt_if(demand.blank.tied_def().is_some());
                return Ok(leaf);
            }
        };
        if demand.kind == SlotKind::Immediate && self.must_verify() {
            return Err(self.operand_kind(position, "an immediate or an address, not a register"));
        }
        Ok(demand.operand(reg, flags))
    }

    /// An operand of which nothing is demanded.
    pub(crate) fn free_operand(
        &mut self,
        user: &Node,
        operand: &dag::Operand,
        position: usize,
    ) -> Result<Operand> {
        match (*operand, operand.as_reg()) {
            (dag::Operand::Value(value), _) => {
                let home = self.home(value)?;
                let flags = if kills(user, home) { RegFlags::KILL } else { RegFlags::empty() };
                Ok(Operand::reg(home.reg, flags))
            }
            (_, Some(reg)) => {
                self.assure_read(reg);
                Ok(Operand::read(reg))
            }
            _ => self.plain_leaf(operand, position),
        }
    }

    /// The same, where it has to be a value or a register.
    pub(crate) fn register_operand(
        &mut self,
        user: &Node,
        operand: &dag::Operand,
        position: usize,
    ) -> Result<RegOperand> {
        match self.free_operand(user, operand, position)? {
            Operand::Reg(operand) if !operand.reg.is_none() => Ok(operand),
            _ => Err(self.operand_kind(position, "a value or a register")),
        }
    }

    #[inline(always)]
    fn plain_leaf(&mut self, operand: &dag::Operand, position: usize) -> Result<Operand> {
        match *operand {
            dag::Operand::Leaf(Operand::Int { value, .. }) => Ok(Operand::Imm(value)),
            dag::Operand::Leaf(leaf) => Ok(leaf),
            dag::Operand::Constant { id, alignment_log2, offset, flags } => {
                let index = self.pool_entry(id, 1 << alignment_log2);
                Ok(Operand::Pool { index, offset: offset.into(), flags })
            }
            _ => Err(self.operand_kind(position, "a value or a leaf, not a register class")),
        }
    }

    /// Where `value` is now. An undefined value gets a new register for every use.
    #[inline(always)]
    pub(crate) fn home(&mut self, value: ValueId) -> Result<Home> {
        let home = self.buffers.homes[value.index()];
        if home.reg.is_none() { self.homeless(value) } else { Ok(home) }
    }

    fn homeless(&mut self, value: ValueId) -> Result<Home> {
        let info = &self.dag[value];
        self.check_emitted(info.node)?;
        if !self.is_undefined(value) {
            let why = "this node uses a result that is in no register";
            return Err(self.fault_with(info.node, ErrorKind::Invalid(why.into())));
        }
        let producer = &self.dag[info.node];
        let reg = self.fresh(self.type_class(info.ty, producer.divergence())?);
        self.append_def(Opcode::IMPLICIT_DEF, producer.debug_location, &[Operand::def(reg)]);
        Ok(Home::new(reg.into(), info.use_count() == 1))
    }

    #[inline]
    pub(crate) fn is_undefined(&self, value: ValueId) -> bool {
        self.dag[self.dag[value].node].op == Op::Instr(Opcode::IMPLICIT_DEF)
    }

    /// The register through which a slot reads `value`: its own, or else a copy.
    #[inline(always)]
    fn fit(
        &mut self,
        user: &Node,
        value: ValueId,
        reg: Reg,
        position: usize,
        demand: &Demand,
    ) -> Result<Reg> {
        let (Some(wanted), Some(own)) = (demand.class, reg.virt()) else {
            return Ok(reg);
        };
        // No other use shares an undefined value's register.
        let floor = if self.is_undefined(value) { 0 } else { VRegs::NARROWING_FLOOR };
        self.narrow_or_copy(user, own, Some(self.dag[value].ty), position, wanted, floor)
    }

    #[inline(always)]
    fn check_member(&self, reg: Reg, position: usize, demand: &Demand) -> Result<Reg> {
        if demand.excludes(self.machine, reg) && self.must_verify() {
            return Err(self.not_a_register(position, demand));
        }
        Ok(reg)
    }

    /// A register leaf that states no type is treated as the value that it holds.
    fn fit_leaf(
        &mut self,
        user: &Node,
        reg: VReg,
        position: usize,
        demand: &Demand,
    ) -> Result<Reg> {
        demand.class.map_or(Ok(reg.into()), |wanted| {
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
        let constraint = move |this: &Self| {
            format!("operand {position} must be in `{}`", this.machine.class_name(wanted))
        };
        if self.out.vregs.narrow(self.machine, reg, wanted, floor) {
            self.explain_narrowing(reg, found, constraint);
            return Ok(reg.into());
        }
        let copy = self.fresh(self.bridge(found, wanted, ty)?);
        let instr = self.append_copy(copy, reg, user.debug_location);
        self.explain_copy(instr, |this| {
            format!("{}, and {}", constraint(this), this.why_not_narrowed(found, wanted))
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

    /// Whether [`Emission::check_widths`] passes only because the function is lenient.
    pub(crate) fn is_let_pass(&self, from: RegClass, to: RegClass, ty: Option<Type>) -> bool {
        self.dag.frame().lenient && !self.widths_agree(from, to, ty)
    }

    #[inline]
    fn widths_agree(&self, from: RegClass, to: RegClass, ty: Option<Type>) -> bool {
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
    fn fit_typed_leaf(&mut self, reg: VReg, ty: Type, position: usize, demand: &Demand) -> Reg {
        let of_slot = demand.allocatable;
        let of_type = self.legal_class(ty, self.divergence_for(Divergence::Uniform, of_slot));
        let Some((wanted, found)) = of_slot.zip(of_type).filter(|(wanted, found)| wanted != found)
        else {
            let classes = self.out.vregs.class(reg).zip(demand.class);
            let fits = classes.is_none_or(|(has, wanted)| self.machine.is_subclass_eq(has, wanted));
            self.buffers.assurance.doubt_if(!fits);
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

    #[cold]
    fn not_a_register(&self, position: usize, demand: &Demand) -> Error {
        let expected = match demand.class {
            Some(class) => format!("a value or a register of `{}`", self.machine.class_name(class)),
            None => "a value or a register".into(),
        };
        self.operand_kind(position, &expected)
    }
}

/// A node that is emitted twice reads its operands twice.
#[inline(always)]
fn kills(user: &Node, home: Home) -> bool {
    !home.kill.is_empty() && !user.marks.contains(Marks::CLONED)
}
