//! The AAPCS64 calling convention.

use dagmir_core::Record;
use dagmir_core::scalars::{F32, F64, I32, I64};
use dagmir_dag::{Builder, Draft, Input, Slot, Value};
use dagmir_lower::{Passing, Role};
use dagmir_mir::MemOperand;
use dagmir_mir::machine::{Opcode, PhysReg};
use dagmir_mir::{Region, Type};

use super::*;
use crate::convention::{
    CType, Call, Callee, Convention, Parameter, Place, Places, SaveArea, Sequences, StackAddress,
    Taken, ThreadLocal, VaList, carrier,
};

pub(super) struct Aapcs64;

/// The argument registers for a type that travels. They also hold results.
fn registers(ty: Type) -> &'static [PhysReg] {
    match ty {
        F32 => &[S0, S1, S2, S3, S4, S5, S6, S7],
        F64 => &[D0, D1, D2, D3, D4, D5, D6, D7],
        I32 => &[W0, W1, W2, W3, W4, W5, W6, W7],
        Type::V2I64 => &[Q0, Q1, Q2, Q3, Q4, Q5, Q6, Q7],
        _ => &[X0, X1, X2, X3, X4, X5, X6, X7],
    }
}

/// How values of such a type are loaded and stored, and their width.
fn accesses(ty: Type) -> (Opcode, Opcode, u32) {
    match ty {
        F32 => (LDRSui, STRSui, 32),
        F64 => (LDRDui, STRDui, 64),
        Type::V2I64 => (LDRQui, STRQui, 128),
        I32 => (LDRWui, STRWui, 32),
        _ => (LDRXui, STRXui, 64),
    }
}

/// An address as its page, and its offset in that.
fn halves(address: Input) -> (Input, Input) {
    (address.flags(flag::AARCH64_PAGE), address.flags(flag::AARCH64_PAGEOFF | flag::AARCH64_NC))
}

impl Convention for Aapcs64 {
    fn place_argument(&self, parameter: Parameter, _: bool, taken: &mut Taken) -> Places {
        let (ty, count) = carrier(parameter.ty());
        let (index, length) = match parameter {
            Parameter::ByValue { size, alignment } => return taken.stack_copy(size, alignment),
            Parameter::ResultAddress => return Place::Register(X8, I64).into(),
            Parameter::Element { index, length, .. } => (index.into(), length.into()),
            _ => (0, 1u32),
        };
        let used = if ty.is_integer() { &mut taken.integers } else { &mut taken.floats };
        if ty == I64 && count == 2 {
            *used = used.next_multiple_of(2);
        }
        // What does not fit wholly goes on the stack, and so does all of its kind after it.
        if *used + (count * length.saturating_sub(index)) as usize > 8 {
            *used = 8;
        }
        self.place_result(parameter, taken).unwrap_or_else(|| match ty {
            Type::V2I64 => taken.stack_words(2 * count, 16),
            _ if count > 1 => taken.stack_words(count, 16),
            // An array is packed.
            _ => {
                let place =
                    taken.stack(if length > 1 && ty.bits() == Some(32) { 4 } else { 8 }, ty);
                taken.align_stack(if index + 1 >= length { 8 } else { 1 });
                place.into()
            }
        })
    }

    fn place_result(&self, result: Parameter, taken: &mut Taken) -> Option<Places> {
        let (ty, count) = carrier(result.ty());
        let take = if ty.is_integer() { Taken::integer } else { Taken::float };
        (0..count).map(|_| take(taken, registers(ty), ty)).collect()
    }

    fn classify(&self, record: &Record, role: Role) -> Option<Passing> {
        records::classify(record, role)
    }

    fn va_list(&self) -> Option<VaList> {
        let area = |ty, address_field, origin, offset_field| SaveArea {
            registers: registers(ty),
            ty,
            address_field,
            origin,
            offset_field,
        };
        Some(VaList::Record {
            size: 32,
            stack_field: 0,
            areas: [area(I64, 8, 64, 24), area(Type::V2I64, 16, 192, 28)],
        })
    }

    fn exception_registers(&self) -> Option<[PhysReg; 2]> {
        Some([X0, X1])
    }

    fn stack_pointer(&self) -> PhysReg {
        SP
    }

    fn sequences(&self) -> &dyn Sequences {
        self
    }
}

impl Sequences for Aapcs64 {
    /// It is for the receiver to extend a narrow integer.
    fn unpack(&self, f: &Builder<'_>, value: Value, of: CType) -> Value {
        let extension = if of.is_signed() { SBFMWri } else { UBFMWri };
        if of.bits() < 32 { f.op(extension, I32, (value, 0, of.bits() - 1)) } else { value }
    }

    fn load(&self, f: &Builder<'_>, slot: Slot, ty: Type) -> Value {
        let (load, _, bits) = accesses(ty);
        f.node(load, (slot, 0)).memory(MemOperand::load(bits)).result(ty)
    }

    fn store(&self, f: &Builder<'_>, value: Value, to: StackAddress) {
        let (_, store, bits) = accesses(f.type_of(value));
        let address: (Input, u32) = match to {
            StackAddress::Outgoing(offset) => (SP.into(), offset / (bits / 8)),
            StackAddress::Within(slot, offset) => (slot.into(), offset / (bits / 8)),
        };
        f.node(store, (value, address)).memory(MemOperand::store(bits)).add();
    }

    fn call<'b, 'a>(&self, f: &'b Builder<'a>, call: Call) -> Draft<'b, 'a> {
        let (opcodes, callee) = match call.callee {
            Callee::Named(name) => ([BL, TCRETURNdi], name),
            Callee::Computed(address) => ([BLR, TCRETURNri], address.into()),
        };
        let stack_change = call.is_tail.then_some(0);
        f.node(opcodes[usize::from(call.is_tail)], (callee, stack_change, mask::CSR_AARCH64_AAPCS))
    }

    fn ret<'b, 'a>(&self, f: &'b Builder<'a>) -> Draft<'b, 'a> {
        f.node(RET_ReallyLR, ())
    }

    fn jump(&self, f: &Builder<'_>, to: Input) {
        f.node(B, to).add();
    }

    fn jump_through(&self, f: &Builder<'_>, index: Value, table: Input) {
        let base = f.op(MOVaddrJT, I64, halves(table));
        let [destination, _] = f.node(JumpTableDest32, (base, index, table)).results([I64, I64]);
        f.node(BR, destination).add();
    }

    fn address(&self, f: &Builder<'_>, of: Input, is_local: bool) -> Value {
        match is_local {
            true => f.op(MOVaddr, I64, halves(of)),
            false => f.op(LOADgot, I64, of.flags(flag::AARCH64_GOT)),
        }
    }

    fn thread_local(&self, f: &Builder<'_>, symbol: Input) -> Option<ThreadLocal> {
        f.node(ADJCALLSTACKDOWN, (0, 0)).add();
        let call = f.node(TLSDESC_CALLSEQ, symbol.flags(flag::AARCH64_TLS)).add();
        f.node(ADJCALLSTACKUP, (0, 0)).glued_to(call).add();
        let offset = f.read_after(call, X0, I64);
        Some(ThreadLocal::Address(f.op(ADDXrr, I64, (f.op(MOVbaseTLS, I64, ()), offset))))
    }

    fn frame_pointer(&self) -> Option<PhysReg> {
        Some(FP)
    }

    fn link_register(&self) -> Option<PhysReg> {
        Some(LR)
    }

    fn slot_address(&self, f: &Builder<'_>, slot: Input) -> Value {
        f.op(ADDXri, I64, (slot, 0, 0))
    }

    fn is_cheap_float(&self, ty: Type, bits: u64) -> bool {
        ty == F32 || bits.trailing_zeros() >= 32
    }

    fn load_constant(&self, f: &Builder<'_>, constant: Input, ty: Type) -> Value {
        let ((load, _, bits), (page, offset)) = (accesses(ty), halves(constant));
        let load = f.node(load, (f.op(ADRP, I64, page), offset));
        load.memory(MemOperand::fixed_load(bits, Region::ConstantPool)).result(ty)
    }
}
