//! Where arguments and results travel.

use dagmir_core::{CType, Type};
use dagmir_mir::machine::{PhysReg, Subtarget};

use crate::Sequences;

/// A target's C calling convention. It only classifies: [`lower`](crate::lower) builds the calls.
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
    fn value_type(&self, of: CType) -> Type;

    /// Where the next argument goes. `is_named` is false for those that `...` stands for.
    fn place_argument(&self, of: CType, is_named: bool, taken: &mut Taken) -> Place;

    /// The register in which a result comes back, and its type there.
    fn place_result(&self, of: CType) -> (PhysReg, Type);

    /// The instructions that carry it out.
    fn sequences(&self) -> &dyn Sequences;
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
