//! The instructions that lowering asks a target for.

use dagmir_core::{CType, Type};
use dagmir_dag::{Builder, Draft, Input, Slot, Value};

use dagmir_mir::MemOperand;
use dagmir_mir::machine::{Opcode, PhysReg};

use crate::Taken;

/// A target's instructions for the steps of calls, returns, jumps and addresses. All code is
/// position-independent.
///
/// The defaults build generic nodes, for the target's rules. The built-in targets give instructions,
/// so that a frontend which selects for itself needs no rules.
pub trait Sequences {
    /// Turns a value into what travels, which has type `to`. By default the bits above a narrow integer
    /// are anything, and its receiver extends it.
    fn pack(&self, f: &Builder<'_>, value: Value, _of: CType, to: Type) -> Value {
        if f.type_of(value) == to { value } else { f.op(Opcode::G_ANYEXT, to, value) }
    }

    /// The reverse of [`Sequences::pack`].
    fn unpack(&self, f: &Builder<'_>, value: Value, of: CType) -> Value {
        match (f.type_of(value), of.exact_type()) {
            (ty, exact) if ty == exact => value,
            (_, Type::I32) => f.trunc(Type::I32, value),
            (_, exact) if of.is_signed() => f.sext(Type::I32, f.trunc(exact, value)),
            (_, exact) => f.zext(Type::I32, f.trunc(exact, value)),
        }
    }

    /// Loads an argument from its stack object.
    fn load(&self, f: &Builder<'_>, slot: Slot, ty: Type) -> Value {
        f.load(ty, self.slot_address(f, slot.into()))
    }

    /// Stores an argument. No generic node names the stack pointer, so the default refuses what is
    /// [outgoing](StackAddress::Outgoing).
    fn store(&self, f: &Builder<'_>, value: Value, to: StackAddress) {
        match to {
            StackAddress::Within(slot, offset) => {
                f.store(value, f.add(self.slot_address(f, slot.into()), offset));
            }
            StackAddress::Outgoing(_) => f.fail("this target passes no arguments on the stack"),
        }
    }

    /// A call, still without its argument registers.
    fn call<'b, 'a>(&self, f: &'b Builder<'a>, call: Call) -> Draft<'b, 'a>;

    /// A return, still without its result register.
    fn ret<'b, 'a>(&self, f: &'b Builder<'a>) -> Draft<'b, 'a>;

    /// Goes to a block.
    fn jump(&self, f: &Builder<'_>, block: Input) {
        f.node(Opcode::G_BR, block).add();
    }

    /// Goes through a jump table of 32-bit distances from itself. `index` is as wide as an
    /// address, and in range.
    fn jump_through(&self, f: &Builder<'_>, index: Value, table: Input) {
        let start = f.op(Opcode::G_JUMP_TABLE, Type::I64, table);
        let distance = f.load(Type::I32, f.add(start, f.shl(index, 2)));
        f.node(Opcode::G_BRINDIRECT, f.add(start, f.sext(Type::I64, distance))).add();
    }

    /// The address of a symbol. Only a local one is sure to be near the code.
    fn address(&self, f: &Builder<'_>, of: Input, _is_local: bool) -> Value {
        f.op(Opcode::G_GLOBAL_VALUE, Type::I64, of)
    }

    /// The address of a stack object.
    fn slot_address(&self, f: &Builder<'_>, slot: Input) -> Value {
        f.op(Opcode::G_FRAME_INDEX, Type::I64, slot)
    }

    /// Loads a floating-point number from the constant pool.
    fn load_constant(&self, f: &Builder<'_>, constant: Input, ty: Type) -> Value {
        f.load(ty, f.op(Opcode::G_CONSTANT_POOL, Type::I64, constant))
    }

    /// Whether rules make the `f32` or `f64` with these bits at no more cost than loading it.
    fn is_cheap_float(&self, _ty: Type, _bits: u64) -> bool {
        true
    }

    /// Whether a branch on each of two comparisons costs less than one on their `G_AND` or `G_OR`.
    fn splits_branches(&self) -> bool {
        false
    }

    /// Copies many bytes with no call, and says whether it has.
    fn copy_memory(&self, _f: &Builder<'_>, _to: Value, _from: Value, _bytes: u32) -> bool {
        false
    }

    /// Where the symbol's thread-local variable is.
    fn thread_local(&self, _f: &Builder<'_>, _symbol: Input) -> Option<ThreadLocal> {
        None
    }

    /// Loads the value for a stack protector's canary, unless that is in `__stack_chk_guard`.
    fn stack_guard(&self, _f: &Builder<'_>, _access: MemOperand) -> Option<Value> {
        None
    }

    /// What computes with numbers of 80 bits.
    fn float_stack(&self) -> Option<&dyn FloatStack> {
        None
    }

    /// The register that points at the function's frame record.
    fn frame_pointer(&self) -> Option<PhysReg> {
        None
    }

    /// Where the address that the function returns to is on entry. On the stack, it lies directly
    /// below the arguments.
    fn link_register(&self) -> Option<PhysReg> {
        None
    }
}

/// A stack of floating-point registers, which is empty between operations. It takes its operands from
/// memory, so allocation need not know of it. Results of 80 bits come back on it.
pub trait FloatStack {
    /// Pushes an `f32`, an `f64`, an `f80` or an `i64`.
    fn push(&self, f: &Builder<'_>, from: Slot, ty: Type);

    /// Replaces two numbers with the result of a `G_FADD`, `G_FSUB`, `G_FMUL` or `G_FDIV`.
    fn combine(&self, f: &Builder<'_>, opcode: Opcode);

    /// Pops a number as an `f32`, an `f64` or an `f80`.
    fn pop(&self, f: &Builder<'_>, to: Slot, ty: Type);
}

/// The address of a thread-local variable, found so that it also works in a shared library.
#[derive(Clone, Copy, Debug)]
pub enum ThreadLocal {
    /// The address itself.
    Address(Value),
    /// What `__tls_get_addr` gives it for.
    Index(Value),
}

/// What is called.
#[derive(Clone, Copy, Debug)]
pub enum Callee {
    /// A symbol, with no target flags yet.
    Named(Input),
    /// An address.
    Computed(Value),
}

/// A call whose arguments have their places.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Call {
    /// What is called.
    pub callee: Callee,
    /// Whether it ends the calling function.
    pub is_tail: bool,
    /// Whether the callee takes a varying number of arguments.
    pub is_variadic: bool,
    /// What its arguments have taken.
    pub taken: Taken,
}

/// Where on the stack a value is stored.
#[derive(Clone, Copy, Debug)]
pub enum StackAddress {
    /// This many bytes above the stack pointer.
    Outgoing(u32),
    /// This many bytes into a stack object.
    Within(Slot, u32),
}
