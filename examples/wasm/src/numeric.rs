//! Arithmetic, loads and stores. The builder infers types, so one line serves both widths.

use FloatPredicate::{Oeq, Oge, Ogt, Ole, Olt, Une};
use IntPredicate::*;
use dagmir::Access;
use dagmir::prelude::{
    Body, F32, F64, FloatPredicate, I8, I16, I32, I64, IntPredicate, Opcode as G, Type, Value,
};
use wasmparser::{MemArg, Operator, Operator::*};

use crate::Result;
use crate::control::Translator;

impl Translator<'_, '_, '_> {
    pub(crate) fn numeric(&mut self, operator: &Operator) -> Result<()> {
        let f = self.f;
        let result = match *operator {
            I32Const { value } => f.number(I32, value),
            I64Const { value } => f.number(I64, value),
            F32Const { value } => f.fconstant(f32::from_bits(value.bits())),
            F64Const { value } => f.fconstant(f64::from_bits(value.bits())),

            I32Load { memarg } => f.load(I32, self.source(memarg)),
            I64Load { memarg } => f.load(I64, self.source(memarg)),
            F32Load { memarg } => f.load(F32, self.source(memarg)),
            F64Load { memarg } => f.load(F64, self.source(memarg)),
            I32Load8S { memarg } => f.sext_load(I32, I8, self.source(memarg)),
            I32Load8U { memarg } => f.zext_load(I32, I8, self.source(memarg)),
            I32Load16S { memarg } => f.sext_load(I32, I16, self.source(memarg)),
            I32Load16U { memarg } => f.zext_load(I32, I16, self.source(memarg)),
            I64Load8S { memarg } => f.sext_load(I64, I8, self.source(memarg)),
            I64Load8U { memarg } => f.zext_load(I64, I8, self.source(memarg)),
            I64Load16S { memarg } => f.sext_load(I64, I16, self.source(memarg)),
            I64Load16U { memarg } => f.zext_load(I64, I16, self.source(memarg)),
            I64Load32S { memarg } => f.sext_load(I64, I32, self.source(memarg)),
            I64Load32U { memarg } => f.zext_load(I64, I32, self.source(memarg)),
            I32Store { memarg }
            | I64Store { memarg }
            | F32Store { memarg }
            | F64Store { memarg } => {
                return self.store(None, memarg);
            }
            I32Store8 { memarg } | I64Store8 { memarg } => return self.store(Some(I8), memarg),
            I32Store16 { memarg } | I64Store16 { memarg } => return self.store(Some(I16), memarg),
            I64Store32 { memarg } => return self.store(Some(I32), memarg),

            _ => {
                let [b] = self.pop();
                let result =
                    unary(f, operator, b).or_else(|| binary(f, operator, self.stack.pop()?, b));
                result.ok_or_else(|| format!("`{operator:?}` is not supported"))?
            }
        };
        self.stack.push(result);
        Ok(())
    }

    /// A load has to trap even if nothing reads its result.
    fn source(&mut self, at: MemArg) -> Access {
        self.place(at).volatile()
    }

    fn store(&mut self, narrow: Option<Type>, at: MemArg) -> Result<()> {
        let (f, [value]) = (self.f, self.pop());
        let value = narrow.map_or(value, |ty| f.trunc(ty, value));
        f.store(value, self.place(at));
        Ok(())
    }

    /// What lies beyond the memory is not mapped, so there is no check. The alignment is only a hint.
    fn place(&mut self, at: MemArg) -> Access {
        let (f, [index]) = (self.f, self.pop());
        let (address, known) = match f.integer_of(index) {
            Some(known) => (self.memory, i64::from(known as u32)),
            None => (f.op(G::G_PTR_ADD, I64, (self.memory, f.zext(I64, index))), 0),
        };
        Access::at((address, known + at.offset.cast_signed())).aligned(1)
    }
}

fn unary(f: &Body, operator: &Operator, x: Value) -> Option<Value> {
    let ty = f.type_of(x);
    Some(match operator {
        I32Eqz | I64Eqz | RefIsNull => f.icmp(Eq, x, 0),
        I32Clz | I64Clz => f.unary(G::G_CTLZ, x),
        I32Ctz | I64Ctz => f.unary(G::G_CTTZ, x),
        I32Popcnt | I64Popcnt => f.unary(G::G_CTPOP, x),
        F32Abs | F64Abs => f.unary(G::G_FABS, x),
        F32Neg | F64Neg => f.neg(x),
        F32Sqrt | F64Sqrt => f.unary(G::G_FSQRT, x),
        F32Ceil | F64Ceil => f.unary(G::G_FCEIL, x),
        F32Floor | F64Floor => f.unary(G::G_FFLOOR, x),
        F32Trunc | F64Trunc => f.unary(G::G_INTRINSIC_TRUNC, x),
        F32Nearest | F64Nearest => f.unary(G::G_INTRINSIC_ROUNDEVEN, x),

        I32WrapI64 => f.trunc(I32, x),
        I64ExtendI32S => f.sext(I64, x),
        I64ExtendI32U => f.zext(I64, x),
        I32Extend8S | I64Extend8S => f.sext(ty, f.trunc(I8, x)),
        I32Extend16S | I64Extend16S => f.sext(ty, f.trunc(I16, x)),
        I64Extend32S => f.sext(ty, f.trunc(I32, x)),
        I32TruncF32S | I32TruncF64S => f.fptosi(I32, within(f, x, i32::MIN.into(), 1 << 31)),
        I32TruncF32U | I32TruncF64U => f.fptoui(I32, within(f, x, 0, 1 << 32)),
        I64TruncF32S | I64TruncF64S => f.fptosi(I64, within(f, x, i64::MIN, 1 << 63)),
        I64TruncF32U | I64TruncF64U => f.fptoui(I64, within(f, x, 0, 1 << 64)),
        I32TruncSatF32S | I32TruncSatF64S => f.op(G::G_FPTOSI_SAT, I32, x),
        I32TruncSatF32U | I32TruncSatF64U => f.op(G::G_FPTOUI_SAT, I32, x),
        I64TruncSatF32S | I64TruncSatF64S => f.op(G::G_FPTOSI_SAT, I64, x),
        I64TruncSatF32U | I64TruncSatF64U => f.op(G::G_FPTOUI_SAT, I64, x),
        F32ConvertI32S | F32ConvertI64S => f.sitofp(F32, x),
        F32ConvertI32U | F32ConvertI64U => f.uitofp(F32, x),
        F64ConvertI32S | F64ConvertI64S => f.sitofp(F64, x),
        F64ConvertI32U | F64ConvertI64U => f.uitofp(F64, x),
        F32DemoteF64 => f.fptrunc(F32, x),
        F64PromoteF32 => f.fpext(F64, x),
        I32ReinterpretF32 => f.bitcast(I32, x),
        I64ReinterpretF64 => f.bitcast(I64, x),
        F32ReinterpretI32 => f.bitcast(F32, x),
        F64ReinterpretI64 => f.bitcast(F64, x),
        _ => return None,
    })
}

fn binary(f: &Body, operator: &Operator, a: Value, b: Value) -> Option<Value> {
    let bits = width(f.type_of(a));
    let icmp = |predicate| f.icmp(predicate, a, b);
    let fcmp = |predicate| f.fcmp(predicate, a, b);
    let may_be = |number| f.integer_of(b).is_none_or(|known| known == number);
    let divisor = || {
        if may_be(0) {
            f.trap_if(f.icmp(Eq, b, 0));
        }
        b
    };
    let amount = || match f.integer_of(b) {
        Some(known) if (0..bits.into()).contains(&known) => b,
        _ => f.and(b, bits - 1),
    };
    Some(match operator {
        I32Add | I64Add | F32Add | F64Add => f.add(a, b),
        I32Sub | I64Sub | F32Sub | F64Sub => f.sub(a, b),
        I32Mul | I64Mul | F32Mul | F64Mul => f.mul(a, b),
        I32DivS | I64DivS if may_be(-1) => {
            f.trap_if(f.and(f.icmp(Eq, a, i64::MIN >> (64 - bits)), f.icmp(Eq, b, -1)));
            f.sdiv(a, divisor())
        }
        I32DivS | I64DivS => f.sdiv(a, divisor()),
        I32DivU | I64DivU => f.udiv(a, divisor()),
        // The remainder by 1 is the same, and cannot overflow.
        I32RemS | I64RemS if may_be(-1) => f.srem(a, f.select(f.icmp(Eq, divisor(), -1), 1, b)),
        I32RemS | I64RemS => f.srem(a, divisor()),
        I32RemU | I64RemU => f.urem(a, divisor()),
        I32And | I64And => f.and(a, b),
        I32Or | I64Or => f.or(a, b),
        I32Xor | I64Xor => f.xor(a, b),
        I32Shl | I64Shl => f.shl(a, amount()),
        I32ShrS | I64ShrS => f.ashr(a, amount()),
        I32ShrU | I64ShrU => f.lshr(a, amount()),
        I32Rotl | I64Rotl => f.binary(G::G_ROTL, a, b),
        I32Rotr | I64Rotr => f.binary(G::G_ROTR, a, b),
        F32Div | F64Div => f.fdiv(a, b),
        F32Min | F64Min => f.binary(G::G_FMINIMUM, a, b),
        F32Max | F64Max => f.binary(G::G_FMAXIMUM, a, b),
        F32Copysign | F64Copysign => f.binary(G::G_FCOPYSIGN, a, b),

        I32Eq | I64Eq => icmp(Eq),
        I32Ne | I64Ne => icmp(Ne),
        I32LtS | I64LtS => icmp(Slt),
        I32LtU | I64LtU => icmp(Ult),
        I32GtS | I64GtS => icmp(Sgt),
        I32GtU | I64GtU => icmp(Ugt),
        I32LeS | I64LeS => icmp(Sle),
        I32LeU | I64LeU => icmp(Ule),
        I32GeS | I64GeS => icmp(Sge),
        I32GeU | I64GeU => icmp(Uge),
        F32Eq | F64Eq => fcmp(Oeq),
        F32Ne | F64Ne => fcmp(Une),
        F32Lt | F64Lt => fcmp(Olt),
        F32Gt | F64Gt => fcmp(Ogt),
        F32Le | F64Le => fcmp(Ole),
        F32Ge | F64Ge => fcmp(Oge),
        _ => return None,
    })
}

/// Traps unless the whole part of `x` is at least `low` and less than `high`.
fn within(f: &Body, x: Value, low: i64, high: i128) -> Value {
    // The difference is exact wherever it is near -1, which `low - 1` need not be.
    f.trap_if(f.fcmp(FloatPredicate::Ule, f.sub(x, low), -1));
    f.trap_if(f.fcmp(Oge, x, high));
    x
}

fn width(ty: Type) -> u32 {
    ty.bits().unwrap_or(0)
}
