//! The builder's handles, and everything that can be an operand.

use std::convert::identity;

use dagmir_mir::machine::{
    Machine, PhysReg, RegClass, RegMaskId, SubRegIndex, TargetFlag, TargetFlags,
};
use dagmir_mir::{self as mir, BlockId, FloatPredicate, IntPredicate, JumpTableId, Reg, StackSlot};
use smallvec::SmallVec;

use super::{Builder, Interned};
use crate::{ErrorKind, NodeId, Operand, ValueId};

/// A value that a [`Builder`] has made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub(super) tag: u32,
    pub(super) id: ValueId,
}

/// A node that a [`Builder`] has made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeRef {
    pub(super) tag: u32,
    pub(super) id: NodeId,
}

/// A block that a [`Builder`] has made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    pub(super) tag: u32,
    pub(super) id: BlockId,
}

/// A stack object that a [`Builder`] has made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    pub(super) tag: u32,
    pub(super) id: StackSlot,
}

/// A jump table that a [`Builder`] has made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    pub(super) tag: u32,
    pub(super) id: JumpTableId,
}

/// One operand for a [`Builder`]. Values, integers, registers, blocks and the like convert to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    /// The builder that it is for, if it holds a handle or a symbol.
    tag: Option<u32>,
    /// Whether a block, slot or table in it came from that builder's handle.
    is_handle: bool,
    flag: Option<TargetFlag>,
    /// Or else what is wrong with it.
    operand: Result<Operand, &'static str>,
}

/// Any number of operands: one, or a tuple, array, slice or option of them, nested to any depth.
///
/// An addressing mode can so be one Rust value: `(base, 1, Reg::NONE, offset, Reg::NONE)`.
pub trait Inputs {
    /// Gives each operand to `add`, in order.
    fn for_each_input(self, add: &mut dyn FnMut(Input));
}

impl Input {
    #[inline]
    pub(super) fn leaf(tag: Option<u32>, leaf: Operand) -> Input {
        Input { tag, is_handle: false, flag: None, operand: Ok(leaf) }
    }

    /// An operand that is known to be of the builder with this tag.
    #[inline]
    pub(super) fn own(tag: u32, operand: Operand) -> Input {
        Input { tag: Some(tag), is_handle: true, flag: None, operand: Ok(operand) }
    }

    /// The value, if it is one.
    #[inline]
    pub fn as_value(self) -> Option<Value> {
        Some(Value { tag: self.tag?, id: self.operand.ok()?.as_value()? })
    }

    /// The block, if it is one.
    pub fn as_block(self) -> Option<Block> {
        Some(Block {
            tag: self.tag.filter(|_| self.is_handle)?,
            id: self.operand.ok()?.as_block()?,
        })
    }

    /// The operand that a node gets for it, unless it is a mistake.
    #[inline]
    pub fn as_operand(self) -> Option<Operand> {
        self.operand.ok()
    }

    /// The address this many bytes further on.
    #[must_use]
    pub fn plus(mut self, bytes: i32) -> Input {
        let done = match &mut self.operand {
            Ok(Operand::Constant { offset, .. }) => {
                offset.checked_add(bytes).map(|sum| *offset = sum)
            }
            Ok(Operand::Leaf(mir::Operand::Address { offset, .. })) => {
                offset.checked_add(bytes.into()).map(|sum| *offset = sum)
            }
            _ => None,
        };
        let complaint =
            "only the address of a symbol or a constant takes an offset, of up to 2 GiB";
        Input {
            operand: self.operand.and_then(|operand| done.map(|()| operand).ok_or(complaint)),
            ..self
        }
    }

    /// The same address, with the target's flags that choose its relocation.
    #[must_use]
    pub fn flags(mut self, new: TargetFlag) -> Input {
        use mir::Operand::{Address, Block, JumpTable};
        match &mut self.operand {
            Ok(
                Operand::Constant { flags, .. }
                | Operand::Leaf(Address { flags, .. } | Block(_, flags) | JumpTable(_, flags)),
            ) => *flags = new.value(),
            operand => *operand = operand.and(Err("only an address takes target flags")),
        }
        Input { flag: Some(new), ..self }
    }
}

macro_rules! inputs {
    ($($ty:ty => |$name:ident| $input:expr;)*) => {$(
        impl From<$ty> for Input {
            #[inline]
            fn from($name: $ty) -> Input {
                $input
            }
        }

        impl Inputs for $ty {
            #[inline(always)]
            fn for_each_input(self, add: &mut dyn FnMut(Input)) {
                add(self.into());
            }
        }
    )*};
}

inputs! {
    Value => |value| Input::own(value.tag, Operand::Value(value.id));
    Block => |block| Input::own(block.tag, Operand::Leaf(mir::Operand::Block(block.id, TargetFlags(0))));
    Table => |table| Input::own(table.tag, Operand::Leaf(mir::Operand::JumpTable(table.id, TargetFlags(0))));
    Slot => |slot| Input::own(slot.tag, Operand::Leaf(mir::Operand::Stack(slot.id)));
    Interned<mir::Operand> => |leaf| Input::leaf(leaf.tag, Operand::Leaf(leaf.inner));
    mir::Operand => |leaf| Input::leaf(None, Operand::Leaf(leaf));
    RegClass => |class| Input::leaf(None, Operand::Class(class));
    Reg => |reg| mir::Operand::read(reg).into();
    PhysReg => |reg| mir::Operand::read(reg).into();
    SubRegIndex => |index| mir::Operand::SubRegIndex(index).into();
    RegMaskId => |mask| mir::Operand::RegMask(mask).into();
    IntPredicate => |predicate| mir::Operand::IntPredicate(predicate).into();
    FloatPredicate => |predicate| mir::Operand::FloatPredicate(predicate).into();
    i64 => |number| mir::Operand::Imm(number).into();
    i32 => |number| i64::from(number).into();
    u32 => |number| i64::from(number).into();
}

impl Inputs for Input {
    #[inline(always)]
    fn for_each_input(self, add: &mut dyn FnMut(Input)) {
        add(self);
    }
}

impl<T: Inputs> Inputs for Option<T> {
    #[inline(always)]
    fn for_each_input(self, add: &mut dyn FnMut(Input)) {
        self.into_iter().for_each(|inner| inner.for_each_input(add));
    }
}

impl<T: Inputs, const N: usize> Inputs for [T; N] {
    #[inline(always)]
    fn for_each_input(self, add: &mut dyn FnMut(Input)) {
        self.into_iter().for_each(|inner| inner.for_each_input(add));
    }
}

impl<T: Inputs> Inputs for Vec<T> {
    #[inline(always)]
    fn for_each_input(self, add: &mut dyn FnMut(Input)) {
        self.into_iter().for_each(|inner| inner.for_each_input(add));
    }
}

impl<T: Inputs + Copy> Inputs for &[T] {
    #[inline(always)]
    fn for_each_input(self, add: &mut dyn FnMut(Input)) {
        self.iter().for_each(|inner| inner.for_each_input(add));
    }
}

impl Inputs for () {
    #[inline(always)]
    fn for_each_input(self, _: &mut dyn FnMut(Input)) {}
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[allow(non_snake_case)]
        impl<$first: Inputs, $($rest: Inputs),*> Inputs for ($first, $($rest),*) {
            #[inline(always)]
            fn for_each_input(self, add: &mut dyn FnMut(Input)) {
                let ($first, $($rest),*) = self;
                $first.for_each_input(add);
                $($rest.for_each_input(add);)*
            }
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J);

/// Takes the place of an operand that is a mistake.
const HARMLESS: Operand = Operand::Leaf(mir::Operand::Imm(0));

pub(super) type Operands = SmallVec<[Operand; 12]>;

impl Builder<'_> {
    #[inline(always)]
    #[track_caller]
    pub(super) fn gather(&self, inputs: impl Inputs, operands: &mut Operands) {
        // The closure would lose the caller.
        let outer = self.blamed.replace(Some(self.caller()));
        let mut add = identity(
            #[inline(always)]
            |input| operands.push(self.operand(input)),
        );
        inputs.for_each_input(&mut add);
        self.blamed.set(outer);
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn operand(&self, input: Input) -> Operand {
        use mir::Operand::{Block, Imm, IntPredicate, Stack};
        let Ok(operand) = input.operand else { return self.rare_operand(input) };
        let is_sound = match operand {
            Operand::Value(id) => input.tag == Some(self.tag) && id != self.no_value().id,
            Operand::Leaf(Imm(_) | IntPredicate(_)) => input.tag.is_none(),
            Operand::Leaf(Block(..) | Stack(_)) => {
                input.tag == Some(self.tag) && input.is_handle && input.flag.is_none()
            }
            _ => false,
        };
        if is_sound { operand } else { self.rare_operand(input) }
    }

    #[inline(never)]
    #[track_caller]
    fn rare_operand(&self, input: Input) -> Operand {
        let machine = self.subtarget.machine();
        let fault = match input.operand {
            Err(complaint) => ErrorKind::Invalid(complaint.into()),
            Ok(Operand::Value(id)) => {
                let own = self.own(Value { tag: input.tag.unwrap_or(self.tag), id });
                return own.map_or(HARMLESS, Operand::Value);
            }
            Ok(_) if input.tag.is_some_and(|tag| tag != self.tag) => ErrorKind::Foreign("operand"),
            Ok(_) if input.flag.is_some_and(|flag| !machine.has_target_flag(flag)) => {
                ErrorKind::OtherTarget("flag", machine.name().into())
            }
            Ok(leaf) => match stranger_in(leaf, machine) {
                Some(what) => ErrorKind::OtherTarget(what, machine.name().into()),
                None if self.can_have(leaf, input) => return leaf,
                None => ErrorKind::Foreign("operand"),
            },
        };
        self.fail_with(fault);
        HARMLESS
    }

    /// Whether everything of a function's that `leaf` names is this one's.
    fn can_have(&self, leaf: Operand, input: Input) -> bool {
        use mir::Operand as Leaf;
        let Operand::Leaf(leaf) = leaf else { return true };
        match leaf {
            Leaf::Imm(_) | Leaf::SubRegIndex(_) | Leaf::RegMask(_) => true,
            Leaf::IntPredicate(_) | Leaf::FloatPredicate(_) => true,
            Leaf::Float { ty, .. } => ty.is_float() && ty.bits() <= Some(64),
            Leaf::Int { bits, .. } => bits > 0,
            Leaf::Reg(operand) => leaf == Leaf::read(operand.reg) && operand.reg.virt().is_none(),
            Leaf::Block(..) | Leaf::Stack(_) | Leaf::JumpTable(..) | Leaf::Wide(_) => {
                input.is_handle
            }
            Leaf::Verbatim(text) | Leaf::Address { name: text, .. } => {
                self.has_symbol(input.tag, text)
            }
            Leaf::Metadata(node) => self.has_metadata(input.tag, node),
            Leaf::Pool { .. }
            | Leaf::Cfi(_)
            | Leaf::CustomRegMask(_)
            | Leaf::Expression(_)
            | Leaf::InstrRef { .. } => false,
        }
    }
}

/// The kind of id that `leaf` holds, if that is not one of `machine`'s.
fn stranger_in(leaf: Operand, machine: &Machine) -> Option<&'static str> {
    use mir::Operand as Leaf;
    let (is_known, what) = match leaf {
        Operand::Class(class) => (machine.has_class(class), "register class"),
        Operand::Leaf(Leaf::Reg(operand)) => {
            (machine.has_register(operand.reg.phys()?), "register")
        }
        Operand::Leaf(Leaf::SubRegIndex(index)) => {
            (machine.has_sub_reg_index(index), "sub-register index")
        }
        Operand::Leaf(Leaf::RegMask(mask)) => (machine.has_reg_mask(mask), "register mask"),
        Operand::Leaf(Leaf::Address { flags, .. }) => {
            (machine.target_flags_are_known(flags), "flag")
        }
        _ => return None,
    };
    (!is_known).then_some(what)
}
