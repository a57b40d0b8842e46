//! Turns a node's operands into an instruction's.

use dagmir_dag::{self as dag, Error, ErrorKind, Marks, Node, Op, ValueId};
use dagmir_mir::machine::{Opcode, SlotKind};
use dagmir_mir::{Operand, Reg, RegFlags, RegOperand};

use crate::Result;
use crate::constraint::Constraint;
use crate::emission::{Emission, Home};

impl Emission<'_> {
    /// Fills in the operands that have slots. `first` is the position of the first in its node.
    pub(crate) fn fill_uses(
        &mut self,
        user: &Node,
        operands: &[dag::Operand],
        constraints: &[Constraint],
        first: usize,
        blanks: &mut [Operand],
    ) -> Result {
        for (offset, ((operand, constraint), blank)) in
            operands.iter().zip(constraints).zip(blanks).enumerate()
        {
            *blank = self.slot_operand(user, operand, first + offset, constraint)?;
            if let Some(accepted) = &constraint.accepted {
                let fits = match blank {
                    Operand::Reg(_) if constraint.is_number() => false,
                    _ => operand.as_value().is_some() || accepted.takes_leaf(&operands[offset..]),
                };
                if !fits && !self.dag.frame().lenient {
                    let expected = accepted.expected(operand, first + offset, self.machine);
                    return Err(self.operand_kind(first + offset, &expected));
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn slot_operand(
        &mut self,
        user: &Node,
        operand: &dag::Operand,
        position: usize,
        constraint: &Constraint,
    ) -> Result<Operand> {
        let mut flags = RegFlags::empty();
        let reg = match *operand {
            dag::Operand::Value(value) => {
                let home = self.home(value)?;
                flags.set(RegFlags::DEF, constraint.is_optional_def);
                flags.set(constraint.kill, kills(user, home));
                self.fit(user, value, home.reg, position, constraint)?
            }
            dag::Operand::Leaf(Operand::Reg(leaf)) => match leaf.reg.virt() {
                Some(reg) => self.fit_leaf(user, reg, position, constraint)?,
                None => self.check_member(leaf.reg, position, constraint)?,
            },
            dag::Operand::TypedReg(reg, ty) => self.fit_typed_leaf(reg, ty, position, constraint),
            _ => {
                let leaf = self.plain_leaf(operand, position)?;
                // These become a base register later.
                let is_base = matches!(leaf, Operand::Stack(_) | Operand::Pool { .. });
                if constraint.kind == SlotKind::Register && !is_base && self.must_verify() {
                    return Err(self.not_a_register(position, constraint));
                }
                return Ok(leaf);
            }
        };
        if constraint.kind == SlotKind::Immediate && self.must_verify() {
            return Err(self.operand_kind(position, "an immediate or an address, not a register"));
        }
        Ok(constraint.operand(reg, flags))
    }

    /// An operand with no constraint.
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
            (_, Some(reg)) => Ok(Operand::read(reg)),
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

    #[inline(always)]
    fn check_member(&self, reg: Reg, position: usize, constraint: &Constraint) -> Result<Reg> {
        if constraint.excludes(self.machine, reg) && self.must_verify() {
            return Err(self.not_a_register(position, constraint));
        }
        Ok(reg)
    }

    #[cold]
    fn not_a_register(&self, position: usize, constraint: &Constraint) -> Error {
        let expected = match constraint.class {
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
