//! How a variable follows from the machine's values, and that as a DWARF expression.

use dagmir_mir::{ExpressionOp, FrameBase};
use gimli::write::Expression;
use gimli::{DwOp, Register};
use smallvec::SmallVec;

/// The offset and the size of a part of a variable, in bits.
pub(super) type Fragment = (u64, u64);

/// A debug expression that DWARF can state.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Formula {
    inputs: SmallVec<[Input; 1]>,
    /// They name each input, and say nothing of what their result is.
    ops: SmallVec<[ExpressionOp; 2]>,
    /// Whether that is the variable's address, and not its value.
    is_address: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Input {
    /// The next of the values that are followed through the code.
    Followed,
    Number(i64),
    Wide(u128),
    Address(Address),
}

/// So many bytes from a register, or else from the frame's base.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Address(Option<Register>, i64);

/// Where a value is.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Register(Register),
    /// With its size in bytes.
    Memory(Address, u64),
}

const EXTRACT_SIGNED: u16 = 0x1006;
const EXTRACT_UNSIGNED: u16 = 0x1007;

pub(super) fn fragment_of(ops: &[ExpressionOp]) -> Option<Fragment> {
    ops.iter().find(|op| op.code == ExpressionOp::FRAGMENT).map(|op| op.arguments.into())
}

impl Address {
    pub(super) fn new(
        (base, offset): (FrameBase, i64),
        number: impl Fn(dagmir_mir::machine::PhysReg) -> Option<Register>,
    ) -> Option<Address> {
        Some(match base {
            FrameBase::Caller => Address(None, offset),
            FrameBase::Register(reg, up) => Address(Some(number(reg)?), offset.checked_add(up)?),
        })
    }

    fn push(self, out: &mut Expression) {
        match self {
            Address(Some(reg), offset) => out.op_breg(reg, offset),
            Address(None, offset) => out.op_fbreg(offset),
        }
    }
}

impl Formula {
    /// With `is_indirect`, the expression gives the variable's address.
    pub(super) fn new(
        inputs: &[Input],
        expression: &[ExpressionOp],
        is_indirect: bool,
    ) -> Option<Formula> {
        let pop = |ops: &mut SmallVec<[ExpressionOp; 2]>, code| {
            ops.last().is_some_and(|op| op.code == code) && ops.pop().is_some()
        };
        let mut ops = SmallVec::from_slice(expression);
        pop(&mut ops, ExpressionOp::FRAGMENT);
        let is_value = pop(&mut ops, ExpressionOp::STACK_VALUE);
        if ops.iter().all(|op| op.code != ExpressionOp::ARG) {
            ops.insert(0, ExpressionOp::new(ExpressionOp::ARG));
        }
        let is_address = !is_value && (is_indirect || pop(&mut ops, ExpressionOp::DEREF));
        // Producers disagree on what arithmetic means if nothing says what its result is.
        let is_clear = if is_value { !is_indirect } else { is_address || ops.len() == 1 };
        let is_plain = !is_address && ops.len() == 1;
        let can_state = |op: &ExpressionOp| match (op.code, op.arguments) {
            (ExpressionOp::ARG, [position, _]) => inputs
                .get(position as usize)
                .is_some_and(|input| is_plain || !matches!(input, Input::Wide(_))),
            (ExpressionOp::CONVERT, [bits, _]) => (1..=64).contains(&bits),
            (EXTRACT_SIGNED | EXTRACT_UNSIGNED, [start, bits]) => {
                bits > 0 && start.saturating_add(bits) <= 64
            }
            // `deref_size`, and the operations on the stack but for `xderef`.
            (0x94, [bytes, _]) => (1..=8).contains(&bytes),
            (code, _) => matches!(code, 0x06 | 0x10..=0x17 | 0x19..=0x27 | 0x29..=0x4f),
        };
        (is_clear && ops.iter().all(can_state)).then(|| Formula {
            inputs: inputs.into(),
            ops,
            is_address,
        })
    }

    /// The formula for what lies so many bytes further on, if the variable is in memory.
    pub(super) fn further(&self, bytes: u64) -> Option<Formula> {
        let mut moved = self.is_address.then(|| self.clone())?;
        let step = ExpressionOp { code: ExpressionOp::PLUS_UCONST, arguments: [bytes, 0] };
        moved.ops.extend((bytes > 0).then_some(step));
        Some(moved)
    }

    /// Appends a location description, given where each followed value is.
    pub(super) fn write(&self, places: &[Place], out: &mut Expression) {
        let input = |op: &ExpressionOp| {
            let (before, rest) = self.inputs.split_at(op.arguments[0] as usize);
            let followed = before.iter().filter(|&&input| input == Input::Followed).count();
            (rest[0], places.get(followed).filter(|_| rest[0] == Input::Followed))
        };
        if let ([only], false) = (&self.ops[..], self.is_address) {
            match input(only) {
                (_, Some(&Place::Register(reg))) => return out.op_reg(reg),
                (_, Some(Place::Memory(address, _))) => return address.push(out),
                (Input::Wide(bits), _) => return out.op_implicit_value(bits.to_le_bytes().into()),
                _ => {}
            }
        }
        for op in &self.ops {
            let [first, second] = op.arguments;
            match op.code {
                ExpressionOp::ARG => match input(op) {
                    (_, Some(&Place::Register(reg))) => out.op_breg(reg, 0),
                    (_, Some(&Place::Memory(address, bytes))) => {
                        address.push(out);
                        out.op_deref_size(bytes.clamp(1, 8) as u8);
                    }
                    (Input::Address(address), _) => address.push(out),
                    (Input::Number(number), _) => out.op_consts(number),
                    _ => {}
                },
                // The stack has 64 bits, so a narrower number is kept extended.
                ExpressionOp::CONVERT => extract(out, 0, first, second == ExpressionOp::SIGNED),
                EXTRACT_SIGNED => extract(out, first, second, true),
                EXTRACT_UNSIGNED => extract(out, first, second, false),
                code => match DwOp(code as u8) {
                    gimli::DW_OP_constu => out.op_constu(first),
                    gimli::DW_OP_consts => out.op_consts(first.cast_signed()),
                    gimli::DW_OP_plus_uconst => out.op_plus_uconst(first),
                    gimli::DW_OP_deref_size => out.op_deref_size(first as u8),
                    plain => out.op(plain),
                },
            }
        }
        if !self.is_address {
            out.op(gimli::DW_OP_stack_value);
        }
    }
}

fn extract(out: &mut Expression, start: u64, bits: u64, is_signed: bool) {
    let down = if is_signed { gimli::DW_OP_shra } else { gimli::DW_OP_shr };
    for (distance, shift) in [(64 - start - bits, gimli::DW_OP_shl), (64 - bits, down)] {
        if distance > 0 {
            out.op_constu(distance);
            out.op(shift);
        }
    }
}
