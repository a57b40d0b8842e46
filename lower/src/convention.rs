//! Where arguments and results travel.

use dagmir_core::{CType, Parameter, Record, Type};
use dagmir_mir::machine::{PhysReg, Subtarget};

use smallvec::SmallVec;

use crate::{Passing, Role, Sequences, VaList};

/// A target's C calling convention. It only classifies: [`lower`](crate::lower) builds the calls.
///
/// By default, values travel in the [registers](Convention::registers) for their types, and then on the
/// stack. What is wider than a [word](Convention::word) is split into words.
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

    /// The type of the target's values that stand for a C type.
    fn value_type(&self, of: CType) -> Type {
        if of.bits() < 32 { Type::I32 } else { of.exact_type() }
    }

    /// The type of its integer registers.
    fn word(&self) -> Type {
        Type::I64
    }

    /// The registers for arguments and results that are words, `f32` or `f64`.
    fn registers(&self, _ty: Type) -> &'static [PhysReg] {
        &[]
    }

    /// Where the next argument goes, lowest bits first. `is_named` is false for those that `...`
    /// stands for.
    ///
    /// A [`Parameter::ByValue`] is copied to a place on the stack whose type is untyped. With any
    /// other place, the address of a copy goes there.
    fn place_argument(&self, parameter: Parameter, _is_named: bool, taken: &mut Taken) -> Places {
        if let Parameter::ByValue { size, alignment } = parameter {
            return taken.stack_copy(size, alignment);
        }
        let (ty, count) = in_words(parameter.ty(), self.word());
        (0..count)
            .map(|_| taken.any(self.registers(ty), ty).unwrap_or_else(|| taken.stack(8, ty)))
            .collect()
    }

    /// The registers in which the next result comes back. If one has none, all go through memory
    /// whose address the caller passes.
    fn place_result(&self, result: Parameter, taken: &mut Taken) -> Option<Places> {
        let (ty, count) = in_words(result.ty(), self.word());
        (0..count).map(|_| taken.any(self.registers(ty), ty)).collect()
    }

    /// How a structure or a union travels, if it can.
    fn classify(&self, _record: &Record, _role: Role) -> Option<Passing> {
        None
    }

    /// Whether a function gives the [`Parameter::ResultAddress`] back that it was passed.
    fn returns_result_address(&self) -> bool {
        false
    }

    /// What C's `va_list` is, if functions can take a varying number of arguments.
    fn va_list(&self) -> Option<VaList> {
        None
    }

    /// The type of C's `long double`, which names the functions of its library that end in `l`.
    fn long_double(&self) -> Type {
        Type::F128
    }

    /// Whether a load or a store is about as fast at any address.
    fn has_fast_misaligned_access(&self) -> bool {
        true
    }

    /// Where a landing pad finds the exception and the selector, each in 64 bits.
    fn exception_registers(&self) -> Option<[PhysReg; 2]> {
        None
    }

    /// The stack pointer, which is a multiple of 16 at every call.
    fn stack_pointer(&self) -> PhysReg;

    /// The instructions that carry it out.
    fn sequences(&self) -> &dyn Sequences;
}

/// The places of the parts of one argument or result.
pub type Places = SmallVec<[Place; 2]>;

/// Where an argument or a result travels, and as what. A whole vector register is a `v2i64`.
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

impl From<Place> for Places {
    fn from(place: Place) -> Places {
        Places::from_buf_and_len([place; 2], 1)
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

    fn any(&mut self, registers: &[PhysReg], ty: Type) -> Option<Place> {
        if ty.is_float() { self.float(registers, ty) } else { self.integer(registers, ty) }
    }

    /// Takes the next bytes of the stack.
    pub fn stack(&mut self, bytes: u32, ty: Type) -> Place {
        let start = self.stack;
        self.stack = start.saturating_add(bytes);
        Place::Stack(start, ty)
    }

    /// Skips the stack up to a multiple of this many bytes.
    pub fn align_stack(&mut self, bytes: u32) {
        self.stack = self.stack.checked_next_multiple_of(bytes.max(1)).unwrap_or(u32::MAX);
    }

    /// Takes this many words of the stack, of which the first is aligned to so many bytes.
    pub fn stack_words(&mut self, count: u32, alignment: u32) -> Places {
        self.align_stack(alignment);
        (0..count).map(|_| self.stack(8, Type::I64)).collect()
    }

    /// Takes the stack for a copy of memory.
    pub fn stack_copy(&mut self, size: u32, alignment: u32) -> Places {
        self.align_stack(alignment.max(8));
        self.stack(size.max(1).checked_next_multiple_of(8).unwrap_or(u32::MAX), Type::Untyped)
            .into()
    }
}

fn in_words(ty: Type, word: Type) -> (Type, u32) {
    match ty {
        Type::F32 | Type::F64 => (ty, 1),
        _ => (word, ty.bits().unwrap_or(64).div_ceil(word.bits().unwrap_or(64))),
    }
}

/// The type in which a value travels, and how many of those it takes, on a target with integer
/// registers of 32 and 64 bits, and vector registers of 128 that also hold floating-point numbers.
pub fn carrier(ty: Type) -> (Type, u32) {
    match (ty.bits().unwrap_or(64), ty.is_integer() || ty == Type::F80) {
        (..=32, true) => (Type::I32, 1),
        (bits, true) => (Type::I64, bits.div_ceil(64)),
        (..=32, false) => (Type::F32, 1),
        (..=64, false) => (Type::F64, 1),
        (bits, false) => (Type::V2I64, bits.div_ceil(128)),
    }
}
