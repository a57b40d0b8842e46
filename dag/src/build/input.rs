//! The builder's handles, and everything that can be an operand.

use dagmir_mir::machine::{PhysReg, RegClass, RegMaskId, SubRegIndex, TargetFlags};
use dagmir_mir::{self as mir, BlockId, JumpTableId, LabelKind, Reg, StackSlot, Symbol};

use super::{Builder, State};
use crate::{ErrorKind, Operand};

/// A value that a [`Builder`] has made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub(super) tag: u32,
    pub(super) index: usize,
}

/// A node that a [`Builder`] has made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeRef {
    pub(super) tag: u32,
    pub(super) index: usize,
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
    /// The builder that it is for, if it holds a handle.
    tag: Option<u32>,
    /// Or else what is wrong with it.
    edge: Result<Edge, &'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Edge {
    Value(usize),
    Leaf(Operand),
}

/// Any number of operands: one, or a tuple, array, slice or option of them, nested to any depth.
///
/// An addressing mode can so be one Rust value: `(base, 1, Reg::NONE, offset, Reg::NONE)`.
pub trait Inputs {
    /// Gives each operand to `add`, in order.
    fn for_each_input(self, add: &mut dyn FnMut(Input));
}

impl Input {
    pub(super) fn leaf(tag: Option<u32>, leaf: Operand) -> Input {
        Input { tag, edge: Ok(Edge::Leaf(leaf)) }
    }

    /// The address this many bytes further on.
    #[must_use]
    pub fn plus(mut self, bytes: i32) -> Input {
        let done = match &mut self.edge {
            Ok(Edge::Leaf(Operand::Constant { offset, .. })) => {
                offset.checked_add(bytes).map(|sum| *offset = sum)
            }
            Ok(Edge::Leaf(Operand::Leaf(mir::Operand::Address { offset, .. }))) => {
                offset.checked_add(bytes.into()).map(|sum| *offset = sum)
            }
            _ => None,
        };
        let complaint =
            "only the address of a symbol or a constant takes an offset, of up to 2 GiB";
        Input { edge: self.edge.and_then(|edge| done.map(|()| edge).ok_or(complaint)), ..self }
    }

    /// The same address, with the target's flags that choose its relocation.
    #[must_use]
    pub fn flags(mut self, new: TargetFlags) -> Input {
        use mir::Operand::{Address, Block, JumpTable};
        match &mut self.edge {
            Ok(Edge::Leaf(
                Operand::Constant { flags, .. }
                | Operand::Leaf(Address { flags, .. } | Block(_, flags) | JumpTable(_, flags)),
            )) => *flags = new,
            edge => *edge = edge.and(Err("only an address takes target flags")),
        }
        self
    }
}

macro_rules! inputs {
    ($($ty:ty => |$name:ident| $input:expr;)*) => {$(
        impl From<$ty> for Input {
            fn from($name: $ty) -> Input {
                $input
            }
        }

        impl Inputs for $ty {
            fn for_each_input(self, add: &mut dyn FnMut(Input)) {
                add(self.into());
            }
        }
    )*};
}

inputs! {
    Value => |value| Input { tag: Some(value.tag), edge: Ok(Edge::Value(value.index)) };
    Block => |block| Input { tag: Some(block.tag), ..mir::Operand::Block(block.id, TargetFlags(0)).into() };
    Table => |table| Input { tag: Some(table.tag), ..mir::Operand::JumpTable(table.id, TargetFlags(0)).into() };
    Slot => |slot| Input { tag: Some(slot.tag), ..mir::Operand::Stack(slot.id).into() };
    mir::Operand => |leaf| Input::leaf(None, Operand::Leaf(leaf));
    RegClass => |class| Input::leaf(None, Operand::Class(class));
    Reg => |reg| mir::Operand::read(reg).into();
    PhysReg => |reg| mir::Operand::read(reg).into();
    SubRegIndex => |index| mir::Operand::SubRegIndex(index).into();
    RegMaskId => |mask| mir::Operand::RegMask(mask).into();
    i64 => |number| mir::Operand::Imm(number).into();
    i32 => |number| i64::from(number).into();
    u32 => |number| i64::from(number).into();
}

impl Inputs for Input {
    fn for_each_input(self, add: &mut dyn FnMut(Input)) {
        add(self);
    }
}

impl<T: Inputs> Inputs for Option<T> {
    fn for_each_input(self, add: &mut dyn FnMut(Input)) {
        self.into_iter().for_each(|inner| inner.for_each_input(add));
    }
}

impl<T: Inputs, const N: usize> Inputs for [T; N] {
    fn for_each_input(self, add: &mut dyn FnMut(Input)) {
        self.into_iter().for_each(|inner| inner.for_each_input(add));
    }
}

impl<T: Inputs> Inputs for Vec<T> {
    fn for_each_input(self, add: &mut dyn FnMut(Input)) {
        self.into_iter().for_each(|inner| inner.for_each_input(add));
    }
}

impl<T: Inputs + Copy> Inputs for &[T] {
    fn for_each_input(self, add: &mut dyn FnMut(Input)) {
        self.iter().for_each(|inner| inner.for_each_input(add));
    }
}

impl Inputs for () {
    fn for_each_input(self, _: &mut dyn FnMut(Input)) {}
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[allow(non_snake_case)]
        impl<$first: Inputs, $($rest: Inputs),*> Inputs for ($first, $($rest),*) {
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
const HARMLESS: Edge = Edge::Leaf(Operand::Leaf(mir::Operand::Imm(0)));

impl Builder<'_> {
    #[track_caller]
    pub(super) fn edge(&self, input: Input) -> Edge {
        let fault = match input.edge {
            Err(complaint) => ErrorKind::Invalid(complaint.into()),
            Ok(Edge::Value(index)) => {
                let own = self.own(Value { tag: input.tag.unwrap_or(self.tag), index });
                return own.map_or(HARMLESS, Edge::Value);
            }
            Ok(_) if input.tag.is_some_and(|tag| tag != self.tag) => ErrorKind::Foreign("operand"),
            Ok(edge) if self.state.borrow().can_have(edge, input.tag.is_some()) => return edge,
            Ok(_) => ErrorKind::Foreign("operand"),
        };
        self.fail_with(fault);
        HARMLESS
    }
}

impl State<'_> {
    /// Whether everything that `edge` names exists here. Handles count only if they had a tag.
    fn can_have(&self, edge: Edge, is_tagged: bool) -> bool {
        use mir::Operand as Leaf;
        let machine = self.shell.machine();
        let leaf = match edge {
            Edge::Leaf(Operand::Class(class)) => return machine.has_class(class),
            Edge::Leaf(Operand::Leaf(leaf)) => leaf,
            Edge::Leaf(Operand::Constant { flags, .. }) => {
                return machine.target_flags_are_known(flags);
            }
            _ => return true,
        };
        match leaf {
            Leaf::Imm(_) => true,
            Leaf::Int { bits, .. } => bits > 0,
            Leaf::Reg(operand) => {
                let is_known = operand.reg.phys().is_some_and(|reg| machine.has_register(reg));
                leaf == Leaf::read(operand.reg) && (is_known || operand.reg.is_none())
            }
            Leaf::SubRegIndex(index) => machine.has_sub_reg_index(index),
            Leaf::RegMask(mask) => mask.index() < machine.reg_mask_count(),
            Leaf::Block(_, flags) | Leaf::JumpTable(_, flags) | Leaf::Address { flags, .. }
                if !machine.target_flags_are_known(flags) =>
            {
                false
            }
            Leaf::Block(..) | Leaf::Stack(_) | Leaf::JumpTable(..) => is_tagged,
            Leaf::WideInt(text) | Leaf::Float(text) | Leaf::Verbatim(text) => self.has_symbol(text),
            Leaf::Address { name, .. } => self.has_symbol(name),
            Leaf::Metadata(node) => self.has_metadata(node),
            Leaf::Pool { .. }
            | Leaf::CustomRegMask(_)
            | Leaf::Expression(_)
            | Leaf::InstrRef { .. } => false,
        }
    }

    fn has_symbol(&self, symbol: Symbol) -> bool {
        symbol.index() < self.shell.symbol_count()
    }

    fn has_metadata(&self, node: mir::Metadata) -> bool {
        match node.0.kind() {
            LabelKind::Name(text) => self.has_symbol(text),
            LabelKind::Number(_) => true,
        }
    }

    pub(super) fn can_have_access(&self, access: &mir::MemOperand) -> bool {
        let has_object = match access.pointer {
            mir::Pointer::Unknown => true,
            mir::Pointer::Stack(slot) => self.has_slot(slot),
            mir::Pointer::Named(name) => self.has_symbol(name),
        };
        has_object
            && [access.target_flags, access.sync_scope]
                .into_iter()
                .flatten()
                .all(|text| self.has_symbol(text))
            && access.metadata.into_iter().flatten().all(|node| self.has_metadata(node))
    }
}
