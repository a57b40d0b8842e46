//! The LP64D calling convention.

use dagmir_core::Record;
use dagmir_core::scalars::{F32, F64, I64};
use dagmir_dag::{Builder, Draft, Input, Slot, Value};
use dagmir_lower::{Passing, Role};
use dagmir_mir::MemOperand;
use dagmir_mir::machine::{Opcode, PhysReg, Subtarget};
use dagmir_mir::{Region, Type};

use super::*;
use crate::convention::{
    CType, Call, Callee, Convention, Parameter, Places, Sequences, StackAddress, Taken,
    ThreadLocal, VaList,
};

pub(super) struct Lp64d;

/// The argument registers for a type that travels. The first two also hold results.
fn registers(ty: Type) -> &'static [PhysReg] {
    match ty {
        F32 => &[F10_F, F11_F, F12_F, F13_F, F14_F, F15_F, F16_F, F17_F],
        F64 => &[F10_D, F11_D, F12_D, F13_D, F14_D, F15_D, F16_D, F17_D],
        _ => &[X10, X11, X12, X13, X14, X15, X16, X17],
    }
}

/// How values of such a type are loaded and stored, and their width.
fn accesses(ty: Type) -> (Opcode, Opcode, u32) {
    match ty {
        F32 => (FLW, FSW, 32),
        F64 => (FLD, FSD, 64),
        _ => (LD, SD, 64),
    }
}

/// The type in which a value travels, and how many of those it takes.
fn carrier(ty: Type) -> (Type, u32) {
    match ty {
        Type::F16 | Type::Bf16 | F32 => (F32, 1),
        F64 => (F64, 1),
        _ => (I64, ty.bits().unwrap_or(64).div_ceil(64)),
    }
}

impl Convention for Lp64d {
    fn features(&self) -> &'static str {
        "+m,+a,+f,+d,+c"
    }

    fn obstacle(&self, subtarget: &Subtarget) -> Option<&'static str> {
        (!subtarget.has(feature::D) || subtarget.has(feature::E))
            .then_some("calling convention but LP64D, which needs the feature `d`, and not `e`")
    }

    fn module_flags(&self) -> &'static [&'static str] {
        &[r#"i32 1, !"target-abi", !"lp64d""#]
    }

    fn value_type(&self, of: CType) -> Type {
        if of.is_float() { of.exact_type() } else { I64 }
    }

    /// A floating-point number that gets no register of its own kind travels as an integer would.
    fn place_argument(&self, parameter: Parameter, is_named: bool, taken: &mut Taken) -> Places {
        let (ty, count) = carrier(parameter.ty());
        if is_named
            && ty.is_float()
            && let Some(place) = taken.float(registers(ty), ty)
        {
            return place.into();
        }
        let is_pair = count == 2 && !parameter.ty().is_vector();
        if is_pair && !is_named {
            taken.integers = taken.integers.next_multiple_of(2);
        }
        if is_pair && taken.integers >= 8 {
            taken.align_stack(16);
        }
        (0..count)
            .map(|_| taken.integer(registers(I64), I64).unwrap_or_else(|| taken.stack(8, ty)))
            .collect()
    }

    fn place_result(&self, result: Parameter, taken: &mut Taken) -> Option<Places> {
        let (ty, count) = carrier(result.ty());
        let take = if ty.is_float() { Taken::float } else { Taken::integer };
        (0..count).map(|_| take(taken, &registers(ty)[..2], ty)).collect()
    }

    fn classify(&self, record: &Record, role: Role) -> Option<Passing> {
        records::classify(record, role)
    }

    fn va_list(&self) -> Option<VaList> {
        Some(VaList::Pointer(registers(I64)))
    }

    fn has_fast_misaligned_access(&self) -> bool {
        false
    }

    fn exception_registers(&self) -> Option<[PhysReg; 2]> {
        Some([X10, X11])
    }

    fn stack_pointer(&self) -> PhysReg {
        X2
    }

    fn sequences(&self) -> &dyn Sequences {
        self
    }
}

impl Sequences for Lp64d {
    fn pack(&self, f: &Builder<'_>, value: Value, of: CType, to: Type) -> Value {
        match of {
            CType::Float if to == I64 => f.op(FMV_X_W, I64, value),
            CType::Double if to == I64 => f.op(FMV_X_D, I64, value),
            // Even an unsigned word travels sign-extended.
            CType::Int | CType::UInt => f.op(ADDIW, I64, (value, 0)),
            _ if of.bits() < 32 => {
                let (shift, back) = (64 - of.bits(), if of.is_signed() { SRAI } else { SRLI });
                f.op(back, I64, (f.op(SLLI, I64, (value, shift)), shift))
            }
            _ => value,
        }
    }

    fn unpack(&self, f: &Builder<'_>, value: Value, of: CType) -> Value {
        match (of, f.type_of(value)) {
            (CType::Float, I64) => f.op(FMV_W_X, F32, value),
            (CType::Double, I64) => f.op(FMV_D_X, F64, value),
            _ => value,
        }
    }

    fn load(&self, f: &Builder<'_>, slot: Slot, ty: Type) -> Value {
        let (load, _, bits) = accesses(ty);
        f.node(load, (slot, 0)).memory(MemOperand::load(bits)).result(ty)
    }

    fn store(&self, f: &Builder<'_>, value: Value, to: StackAddress) {
        let (_, store, bits) = accesses(f.type_of(value));
        let address: (Input, u32) = match to {
            StackAddress::Outgoing(offset) => (X2.into(), offset),
            StackAddress::Within(slot, offset) => (slot.into(), offset),
        };
        f.node(store, (value, address)).memory(MemOperand::store(bits)).add();
    }

    fn call<'b, 'a>(&self, f: &'b Builder<'a>, call: Call) -> Draft<'b, 'a> {
        let (opcodes, callee) = match call.callee {
            Callee::Named(name) => ([PseudoCALL, PseudoTAIL], name.flags(flag::RISCV_CALL)),
            Callee::Computed(address) => ([PseudoCALLIndirect, PseudoTAILIndirect], address.into()),
        };
        f.node(opcodes[usize::from(call.is_tail)], (callee, mask::CSR_ILP32D_LP64D))
    }

    fn ret<'b, 'a>(&self, f: &'b Builder<'a>) -> Draft<'b, 'a> {
        f.node(PseudoRET, ())
    }

    fn jump(&self, f: &Builder<'_>, to: Input) {
        f.node(PseudoBR, to).add();
    }

    fn jump_through(&self, f: &Builder<'_>, index: Value, table: Input) {
        let base = self.address(f, table, true);
        let entry = f.op(ADD, I64, (base, f.op(SLLI, I64, (index, 2))));
        let distance = f
            .node(LW, (entry, 0))
            .memory(MemOperand::fixed_load(32, Region::JumpTable))
            .result(I64);
        f.node(PseudoBRIND, (f.op(ADD, I64, (base, distance)), 0)).add();
    }

    fn address(&self, f: &Builder<'_>, of: Input, is_local: bool) -> Value {
        match is_local {
            true => f.op(PseudoLLA, I64, of),
            false => {
                f.node(PseudoLGA, of).memory(MemOperand::fixed_load(64, Region::Got)).result(I64)
            }
        }
    }

    fn thread_local(&self, f: &Builder<'_>, symbol: Input) -> Option<ThreadLocal> {
        Some(ThreadLocal::Index(f.op(PseudoLA_TLS_GD, I64, symbol)))
    }

    fn frame_pointer(&self) -> Option<PhysReg> {
        Some(X8)
    }

    fn link_register(&self) -> Option<PhysReg> {
        Some(X1)
    }

    fn slot_address(&self, f: &Builder<'_>, slot: Input) -> Value {
        f.op(ADDI, I64, (slot, 0))
    }

    fn is_cheap_float(&self, ty: Type, bits: u64) -> bool {
        ty == F32 || bits.trailing_zeros() >= 44
    }

    fn splits_branches(&self) -> bool {
        true
    }

    fn load_constant(&self, f: &Builder<'_>, constant: Input, ty: Type) -> Value {
        let (load, _, bits) = accesses(ty);
        let load = f.node(load, (self.address(f, constant, true), 0));
        load.memory(MemOperand::fixed_load(bits, Region::ConstantPool)).result(ty)
    }
}
