//! How a target calls C and is called by it.

use dagmir_dag::{Block, Builder, Draft, Input, NodeRef, Slot, Value};
use dagmir_mir::Type;
use dagmir_mir::machine::{PhysReg, Subtarget};

/// The type of an argument or a result, as C has it on a 64-bit system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CType {
    /// 8 bits, signed.
    SChar,
    /// 8 bits, unsigned.
    UChar,
    /// 16 bits, signed.
    Short,
    /// 16 bits, unsigned.
    UShort,
    /// 32 bits, signed.
    Int,
    /// 32 bits, unsigned.
    UInt,
    /// 64 bits, signed.
    Long,
    /// 64 bits, unsigned.
    ULong,
    /// An address.
    Pointer,
    /// A 32-bit floating-point number.
    Float,
    /// A 64-bit floating-point number.
    Double,
}

impl CType {
    /// The DAG type of exactly its width.
    pub fn exact_type(self) -> Type {
        match self {
            CType::SChar | CType::UChar => Type::I8,
            CType::Short | CType::UShort => Type::I16,
            CType::Int | CType::UInt => Type::I32,
            CType::Long | CType::ULong | CType::Pointer => Type::I64,
            CType::Float => Type::F32,
            CType::Double => Type::F64,
        }
    }

    /// Its width.
    pub fn bits(self) -> u32 {
        match self.exact_type() {
            Type::I8 => 8,
            Type::I16 => 16,
            Type::I32 | Type::F32 => 32,
            _ => 64,
        }
    }

    /// Whether it is an integer that can be negative.
    pub fn is_signed(self) -> bool {
        matches!(self, CType::SChar | CType::Short | CType::Int | CType::Long)
    }

    /// Whether it is a floating-point number.
    pub fn is_float(self) -> bool {
        matches!(self, CType::Float | CType::Double)
    }
}

/// Where an argument or a result travels, and as what.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In a register.
    Register(PhysReg, Type),
    /// This many bytes above the stack pointer at the call.
    Stack(u32, Type),
}

impl Place {
    /// The type that it travels as.
    pub fn ty(self) -> Type {
        let (Place::Register(_, ty) | Place::Stack(_, ty)) = self;
        ty
    }
}

/// What the earlier arguments of a call have taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Taken {
    /// How many integer registers.
    pub integers: usize,
    /// How many floating-point registers.
    pub floats: usize,
    /// How many bytes of stack.
    pub stack: u32,
}

impl Taken {
    /// Takes the next of these integer registers, if one is left.
    pub fn integer(&mut self, registers: &[PhysReg], ty: Type) -> Option<Place> {
        let reg = *registers.get(self.integers)?;
        self.integers += 1;
        Some(Place::Register(reg, ty))
    }

    /// Takes the next of these floating-point registers, if one is left.
    pub fn float(&mut self, registers: &[PhysReg], ty: Type) -> Option<Place> {
        let reg = *registers.get(self.floats)?;
        self.floats += 1;
        Some(Place::Register(reg, ty))
    }

    /// Takes the next bytes of the stack.
    pub fn stack(&mut self, bytes: u32, ty: Type) -> Place {
        self.stack += bytes;
        Place::Stack(self.stack - bytes, ty)
    }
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

impl Call {
    /// A call that returns, with a fixed number of arguments.
    pub fn new(callee: Callee, taken: Taken) -> Call {
        Call { callee, is_tail: false, is_variadic: false, taken }
    }
}

/// Where on the stack a value is stored.
#[derive(Clone, Copy, Debug)]
pub enum StackAddress {
    /// This many bytes above the stack pointer.
    Outgoing(u32),
    /// At the start of a stack object.
    Slot(Slot),
}

/// A target's calling convention, and the few other sequences that depend on how programs are
/// linked. All code is position-independent.
pub trait Convention: Sync {
    /// The features that a module has unless it turns them off, such as `+m,+d`.
    fn features(&self) -> &'static str {
        ""
    }

    /// What the target lacks for a processor that cannot follow the convention.
    fn obstacle(&self, _subtarget: &Subtarget) -> Option<&'static str> {
        None
    }

    /// The IR module flags that select it, each as the inside of a metadata node.
    fn module_flags(&self) -> &'static [&'static str] {
        &[]
    }

    /// The type of the DAG values that stand for a C type.
    fn value_type(&self, of: CType) -> Type;

    /// Where the next argument goes. `is_named` is false for those that `...` stands for.
    fn place_argument(&self, of: CType, is_named: bool, taken: &mut Taken) -> Place;

    /// The register in which a result comes back, and its type there.
    fn place_result(&self, of: CType) -> (PhysReg, Type);

    /// Turns a value into what travels, which has type `to`.
    fn pack(&self, f: &Builder<'_>, value: Value, of: CType, to: Type) -> Value;

    /// The reverse of [`Convention::pack`].
    fn unpack(&self, f: &Builder<'_>, value: Value, of: CType) -> Value;

    /// Loads an argument from its stack object.
    fn load(&self, f: &Builder<'_>, slot: Slot, ty: Type) -> Value;

    /// Stores an argument.
    fn store(&self, f: &Builder<'_>, value: Value, to: StackAddress);

    /// Reserves this many bytes for the arguments of a call.
    fn open_frame(&self, f: &Builder<'_>, bytes: u32);

    /// Releases them directly after `call`.
    fn close_frame(&self, f: &Builder<'_>, bytes: u32, call: NodeRef);

    /// A call, still without its argument registers.
    fn call<'b, 'a>(&self, f: &'b Builder<'a>, call: Call) -> Draft<'b, 'a>;

    /// A return, still without its result register.
    fn ret<'b, 'a>(&self, f: &'b Builder<'a>) -> Draft<'b, 'a>;

    /// Goes to a block.
    fn jump(&self, f: &Builder<'_>, to: Block);

    /// Goes through a jump table. `index` is as wide as an address, and in range.
    fn jump_through(&self, f: &Builder<'_>, index: Value, destinations: &[Block]);

    /// The address of a constant, or of a symbol. Only a local one is sure to be near the code.
    fn address(&self, f: &Builder<'_>, of: Input, is_local: bool) -> Value;

    /// The address of a stack object.
    fn slot_address(&self, f: &Builder<'_>, slot: Slot) -> Value;

    /// Loads a floating-point number from the constant pool.
    fn load_constant(&self, f: &Builder<'_>, constant: Input, ty: Type) -> Value;
}

/// A load of something that never changes, from a region such as `got` or `constant-pool`.
#[cfg(any(feature = "x86_64", feature = "aarch64", feature = "riscv64"))]
pub fn fixed_load(
    f: &Builder<'_>,
    bits: u32,
    region: &str,
) -> dagmir_dag::Spelled<dagmir_mir::MemOperand> {
    use dagmir_mir::{MemFlags, MemOperand, Pointer};
    let flags = MemFlags::LOAD | MemFlags::DEREFERENCEABLE | MemFlags::INVARIANT;
    f.spelled([region], |[name]| MemOperand {
        flags,
        pointer: Pointer::Named(name),
        ..MemOperand::load(bits)
    })
}
