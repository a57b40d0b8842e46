//! The System V calling convention.

use dagmir_core::Record;
use dagmir_core::scalars::{F32, F64, I8, I16, I32, I64};
use dagmir_dag::{Builder, Draft, Input, Slot, Value};
use dagmir_lower::{Passing, Role};
use dagmir_mir::machine::{Opcode, PhysReg};
use dagmir_mir::{MemOperand, Reg};
use dagmir_mir::{Region, Type};

use super::*;
use crate::convention::{
    CType, Call, Callee, Convention, FloatStack, Parameter, Place, Places, SaveArea, Sequences,
    StackAddress, Taken, ThreadLocal, VaList, carrier,
};

pub(super) struct SystemV;

const WIDE: [PhysReg; 6] = [RDI, RSI, RDX, RCX, R8, R9];
const NARROW: [PhysReg; 6] = [EDI, ESI, EDX, ECX, R8D, R9D];
const FLOATS: [PhysReg; 8] = [XMM0, XMM1, XMM2, XMM3, XMM4, XMM5, XMM6, XMM7];

/// The five operands of the address `base + displacement`.
pub fn at(base: impl Into<Input>, displacement: impl Into<Input>) -> [Input; 5] {
    [base.into(), 1.into(), Reg::NONE.into(), displacement.into(), Reg::NONE.into()]
}

/// The five operands of the address `base + scale * index + displacement`.
pub fn indexed(base: impl Into<Input>, scale: u32, index: Value, displacement: i32) -> [Input; 5] {
    [base.into(), scale.into(), index.into(), displacement.into(), Reg::NONE.into()]
}

/// How values of a type that travels are loaded and stored, and their width.
fn accesses(f: &Builder<'_>, ty: Type) -> (Opcode, Opcode, u32) {
    // Mixing the two encodings is slow.
    match (ty, f.subtarget().has(feature::AVX)) {
        (F32, false) => (MOVSSrm_alt, MOVSSmr, 32),
        (F32, true) => (VMOVSSrm_alt, VMOVSSmr, 32),
        (F64, false) => (MOVSDrm_alt, MOVSDmr, 64),
        (F64, true) => (VMOVSDrm_alt, VMOVSDmr, 64),
        (Type::V2I64, false) => (MOVUPSrm, MOVUPSmr, 128),
        (Type::V2I64, true) => (VMOVUPSrm, VMOVUPSmr, 128),
        (I32, _) => (MOV32rm, MOV32mr, 32),
        _ => (MOV64rm, MOV64mr, 64),
    }
}

impl Convention for SystemV {
    fn value_type(&self, of: CType) -> Type {
        of.exact_type()
    }

    fn place_argument(&self, parameter: Parameter, _: bool, taken: &mut Taken) -> Places {
        if let Parameter::ByValue { size, alignment } = parameter {
            return taken.stack_copy(size, alignment);
        }
        let (ty, count) = carrier(parameter.ty());
        let mut trial = *taken;
        let registers = (0..count).map(|_| match ty {
            I32 => trial.integer(&NARROW, ty),
            I64 => trial.integer(&WIDE, ty),
            _ => trial.float(&FLOATS, ty),
        });
        match registers.collect::<Option<Places>>().filter(|_| parameter.ty() != Type::F80) {
            Some(registers) => {
                *taken = trial;
                registers
            }
            None if ty == Type::V2I64 => taken.stack_words(2 * count, 16),
            None if count > 1 => taken.stack_words(count, 16),
            None => taken.stack(8, ty).into(),
        }
    }

    fn place_result(&self, result: Parameter, taken: &mut Taken) -> Option<Places> {
        if result.ty() == Type::F80 {
            // Only the order counts there, so any number of them share the top.
            return Some(Place::Register(ST0, Type::F80).into());
        }
        let (ty, count) = carrier(result.ty());
        let registers = (0..count).map(|_| match ty {
            I32 => taken.integer(&[EAX, EDX, ECX], ty),
            I64 => taken.integer(&[RAX, RDX, RCX], ty),
            F32 | F64 => taken.float(&FLOATS[..2], ty),
            _ => taken.float(&FLOATS[..4], ty),
        });
        registers.collect()
    }

    fn returns_result_address(&self) -> bool {
        true
    }

    fn classify(&self, record: &Record, role: Role) -> Option<Passing> {
        records::classify(record, role)
    }

    fn va_list(&self) -> Option<VaList> {
        let integers =
            SaveArea { registers: &WIDE, ty: I64, address_field: 16, origin: 0, offset_field: 0 };
        let floats = SaveArea { registers: &FLOATS, ty: Type::V2I64, offset_field: 4, ..integers };
        Some(VaList::Record { size: 24, stack_field: 8, areas: [integers, floats] })
    }

    fn long_double(&self) -> Type {
        Type::F80
    }

    fn exception_registers(&self) -> Option<[PhysReg; 2]> {
        Some([RAX, RDX])
    }

    fn stack_pointer(&self) -> PhysReg {
        RSP
    }

    fn sequences(&self) -> &dyn Sequences {
        self
    }
}

impl Sequences for SystemV {
    /// The ABI does not ask for this extension, but Clang's code relies on it.
    fn pack(&self, f: &Builder<'_>, value: Value, of: CType, _: Type) -> Value {
        match of {
            CType::SChar => f.op(MOVSX32rr8, I32, value),
            CType::UChar => f.op(MOVZX32rr8, I32, value),
            CType::Short => f.op(MOVSX32rr16, I32, value),
            CType::UShort => f.op(MOVZX32rr16, I32, value),
            _ => value,
        }
    }

    fn unpack(&self, f: &Builder<'_>, value: Value, of: CType) -> Value {
        match of.exact_type() {
            I8 => f.op(Opcode::EXTRACT_SUBREG, I8, (value, sub_reg::SUB_8BIT)),
            I16 => f.op(Opcode::EXTRACT_SUBREG, I16, (value, sub_reg::SUB_16BIT)),
            _ => value,
        }
    }

    fn load(&self, f: &Builder<'_>, slot: Slot, ty: Type) -> Value {
        let (load, _, bits) = accesses(f, ty);
        f.node(load, at(slot, 0)).memory(MemOperand::load(bits)).result(ty)
    }

    fn store(&self, f: &Builder<'_>, value: Value, to: StackAddress) {
        let (_, store, bits) = accesses(f, f.type_of(value));
        let address = match to {
            StackAddress::Outgoing(offset) => at(RSP, offset),
            StackAddress::Within(slot, offset) => at(slot, offset),
        };
        f.node(store, (address, value)).memory(MemOperand::store(bits)).add();
    }

    fn call<'b, 'a>(&self, f: &'b Builder<'a>, call: Call) -> Draft<'b, 'a> {
        let (opcodes, callee) = match call.callee {
            Callee::Named(name) => ([CALL64pcrel32, TCRETURNdi64], name.flags(flag::X86_PLT)),
            Callee::Computed(address) => ([CALL64r, TCRETURNri64], address.into()),
        };
        let stack_change = call.is_tail.then_some(0);
        let draft =
            f.node(opcodes[usize::from(call.is_tail)], (callee, stack_change, mask::CSR_64));
        match call.is_variadic {
            true => draft.reads(AL, f.op(MOV8ri, I8, call.taken.floats as i64)),
            false => draft,
        }
    }

    fn ret<'b, 'a>(&self, f: &'b Builder<'a>) -> Draft<'b, 'a> {
        f.node(RET, 0)
    }

    fn jump(&self, f: &Builder<'_>, to: Input) {
        f.node(JMP_1, to).add();
    }

    fn jump_through(&self, f: &Builder<'_>, index: Value, table: Input) {
        let base = self.address(f, table, true);
        let entry = f.node(MOVSX64rm32, indexed(base, 4, index, 0));
        let distance = entry.memory(MemOperand::fixed_load(32, Region::JumpTable)).result(I64);
        f.node(JMP64r, f.op(ADD64rr, I64, (base, distance))).add();
    }

    fn address(&self, f: &Builder<'_>, of: Input, is_local: bool) -> Value {
        if is_local {
            return f.op(LEA64r, I64, at(RIP, of));
        }
        let entry = at(RIP, of.flags(flag::X86_GOTPCREL));
        f.node(MOV64rm, entry).memory(MemOperand::fixed_load(64, Region::Got)).result(I64)
    }

    fn copy_memory(&self, f: &Builder<'_>, to: Value, from: Value, bytes: u32) -> bool {
        f.node(REP_MOVSB_64, ())
            .reads(RCX, f.op(MOV64ri, I64, bytes))
            .reads(RDI, to)
            .reads(RSI, from)
            .add();
        true
    }

    /// It lies in the thread's control block.
    fn stack_guard(&self, f: &Builder<'_>, access: MemOperand) -> Option<Value> {
        Some(f.node(MOV64rm, (Reg::NONE, 1, Reg::NONE, 40, FS)).memory(access).result(I64))
    }

    fn thread_local(&self, f: &Builder<'_>, symbol: Input) -> Option<ThreadLocal> {
        f.node(ADJCALLSTACKDOWN64, (0, 0, 0)).add();
        // With no result it stays in order, as the call that it is.
        let call = f.node(TLS_addr64, at(Reg::NONE, symbol.flags(flag::X86_TLSGD))).add();
        f.node(ADJCALLSTACKUP64, (0, 0)).glued_to(call).add();
        Some(ThreadLocal::Address(f.read_after(call, RAX, I64)))
    }

    fn float_stack(&self) -> Option<&dyn FloatStack> {
        Some(&X87)
    }

    fn frame_pointer(&self) -> Option<PhysReg> {
        Some(RBP)
    }

    fn slot_address(&self, f: &Builder<'_>, slot: Input) -> Value {
        f.op(LEA64r, I64, at(slot, 0))
    }

    fn is_cheap_float(&self, _: Type, bits: u64) -> bool {
        bits == 0
    }

    fn splits_branches(&self) -> bool {
        true
    }

    fn load_constant(&self, f: &Builder<'_>, constant: Input, ty: Type) -> Value {
        let (load, _, bits) = accesses(f, ty);
        f.node(load, at(RIP, constant))
            .memory(MemOperand::fixed_load(bits, Region::ConstantPool))
            .result(ty)
    }
}

struct X87;

impl FloatStack for X87 {
    fn push(&self, f: &Builder<'_>, from: Slot, ty: Type) {
        let opcode = match ty {
            I64 => ILD_F64m,
            F32 => LD_F32m,
            F64 => LD_F64m,
            _ => LD_F80m,
        };
        f.node(opcode, at(from, 0)).add();
    }

    fn combine(&self, f: &Builder<'_>, opcode: Opcode) {
        let opcode = match opcode {
            Opcode::G_FADD => ADD_FPrST0,
            Opcode::G_FSUB => SUB_FPrST0,
            Opcode::G_FMUL => MUL_FPrST0,
            _ => DIV_FPrST0,
        };
        f.node(opcode, ST1).add();
    }

    fn pop(&self, f: &Builder<'_>, to: Slot, ty: Type) {
        let opcode = match ty {
            F32 => ST_FP32m,
            F64 => ST_FP64m,
            _ => ST_FP80m,
        };
        f.node(opcode, at(to, 0)).add();
    }
}
