//! Values of any type, with the operators that expansions are written in.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Shl, Shr, Sub};

use dagmir_core::{FloatPredicate, IntPredicate, Type};
use dagmir_dag::Value;
use dagmir_mir::machine::Opcode as G;
use smallvec::SmallVec;

pub(crate) type Nums<'l> = SmallVec<[Num<'l>; 4]>;

/// A value of any type. What is computed from it is legalised as it is built.
///
/// `>>` is a logical shift. A plain number on the right takes the type of the left.
#[derive(Clone, Copy)]
pub(crate) struct Num<'l> {
    pub(super) emit: &'l dyn Emit,
    pub(crate) value: Value,
    pub(crate) ty: Type,
}

/// An operation with one result, whose operands are all values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Plain(G),
    Icmp(IntPredicate),
    Fcmp(FloatPredicate),
}

/// A round of a loop: from the values so far, the next ones and whether to go round again.
pub(super) type Round<'r, 'l> = &'r dyn Fn(&[Num<'l>]) -> (Nums<'l>, Num<'l>);

/// What expansions ask of the function that they are built in.
pub(super) trait Emit {
    fn apply<'l>(&'l self, operation: Operation, ty: Type, operands: &[Num<'l>]) -> Num<'l>;

    /// The number, sign-extended, or the floating-point number with these bits, in each lane.
    fn constant(&self, ty: Type, bits: i128) -> Num<'_>;

    /// The number that an integer of at most 64 bits is, sign-extended, if it is a constant.
    fn known(&self, x: Num<'_>) -> Option<i64>;

    /// Whether a register holds the type, which then has no parts.
    fn is_held(&self, ty: Type) -> bool;

    fn parts<'l>(&'l self, x: Num<'l>) -> Nums<'l>;

    fn part<'l>(&'l self, x: Num<'l>, index: usize) -> Num<'l>;

    fn join<'l>(&'l self, ty: Type, parts: &[Num<'l>]) -> Num<'l>;

    fn has_rule(&self, opcode: G, ty: Type) -> bool;

    /// Calls a function of the runtime. It gets the address of a variable for each type of `outputs`
    /// after its arguments, and what it leaves there follows its result.
    fn call<'l>(
        &'l self,
        name: &str,
        result: Option<Type>,
        arguments: &[Num<'l>],
        outputs: &[Type],
    ) -> Nums<'l>;

    /// Pushes numbers on the target's [stack of them](crate::FloatStack), if it has one, combines them,
    /// and pops the result as a `ty`.
    fn on_float_stack<'l>(
        &'l self,
        opcode: Option<G>,
        ty: Type,
        operands: &[Num<'l>],
    ) -> Option<Num<'l>>;

    /// The type of C's `long double`.
    fn long_double(&self) -> Type;

    /// Runs `round` at least once, and gives the last values. It cannot have a loop of its own.
    fn repeat<'l>(&'l self, start: &[Num<'l>], round: Round<'_, 'l>) -> Nums<'l>;

    /// Fails, and gives some value of the type.
    fn unsupported(&self, operation: Operation, ty: Type, operands: &[Num<'_>]) -> Num<'_>;
}

/// A [`Num`], or a plain number that takes its neighbour's type.
pub(crate) trait Like<'l> {
    fn like(self, other: Num<'l>) -> Num<'l>;
}

impl<'l> Like<'l> for Num<'l> {
    fn like(self, _: Num<'l>) -> Num<'l> {
        self
    }
}

impl<'l> Like<'l> for i128 {
    fn like(self, other: Num<'l>) -> Num<'l> {
        Num::like(other, self)
    }
}

impl<'l> Num<'l> {
    /// The width of each lane.
    pub(crate) fn width(self) -> u32 {
        width(self.ty)
    }

    pub(crate) fn constant(self, ty: Type, bits: i128) -> Num<'l> {
        self.emit.constant(ty, bits)
    }

    /// A constant of its type.
    pub(crate) fn like(self, bits: i128) -> Num<'l> {
        self.constant(self.ty, bits)
    }

    /// The integer of its type whose lowest `count` bits are ones.
    pub(super) fn ones(self, count: u32) -> Num<'l> {
        if count == 0 { self.like(0) } else { self.like(-1) >> i128::from(self.width() - count) }
    }

    pub(crate) fn known(self) -> Option<i64> {
        self.emit.known(self)
    }

    pub(super) fn parts(self) -> Nums<'l> {
        self.emit.parts(self)
    }

    /// The value of its type with these parts.
    pub(super) fn with_parts(self, parts: impl IntoIterator<Item = Num<'l>>) -> Num<'l> {
        self.emit.join(self.ty, &Nums::from_iter(parts))
    }

    pub(super) fn unary(self, opcode: G) -> Num<'l> {
        self.convert(opcode, self.ty)
    }

    pub(super) fn convert(self, opcode: G, to: Type) -> Num<'l> {
        self.emit.apply(Operation::Plain(opcode), to, &[self])
    }

    pub(super) fn binary(self, opcode: G, other: impl Like<'l>) -> Num<'l> {
        self.emit.apply(Operation::Plain(opcode), self.ty, &[self, other.like(self)])
    }

    /// An arithmetic shift to the right.
    pub(super) fn sar(self, count: impl Like<'l>) -> Num<'l> {
        self.binary(G::G_ASHR, count)
    }

    /// All ones if it is negative, and otherwise zero.
    pub(super) fn sign(self) -> Num<'l> {
        self.sar(i128::from(self.width() - 1))
    }

    pub(crate) fn is(self, predicate: IntPredicate, other: impl Like<'l>) -> Num<'l> {
        self.emit.apply(
            Operation::Icmp(predicate),
            self.ty.with_element(Type::I1),
            &[self, other.like(self)],
        )
    }

    pub(super) fn compare(self, predicate: FloatPredicate, other: Num<'l>) -> Num<'l> {
        self.emit.apply(Operation::Fcmp(predicate), self.ty.with_element(Type::I1), &[self, other])
    }

    pub(crate) fn select(self, then: Num<'l>, otherwise: impl Like<'l>) -> Num<'l> {
        self.emit.apply(Operation::Plain(G::G_SELECT), then.ty, &[self, then, otherwise.like(then)])
    }

    /// Extends an integer as `opcode` says, or truncates it, or leaves it as it is.
    pub(super) fn resize(self, opcode: G, to: Type) -> Num<'l> {
        match width(to).cmp(&self.width()) {
            std::cmp::Ordering::Less => self.convert(G::G_TRUNC, to),
            std::cmp::Ordering::Equal => self,
            std::cmp::Ordering::Greater => self.convert(opcode, to),
        }
    }

    pub(crate) fn zext(self, to: Type) -> Num<'l> {
        self.resize(G::G_ZEXT, to)
    }

    pub(crate) fn sext(self, to: Type) -> Num<'l> {
        self.resize(G::G_SEXT, to)
    }

    pub(crate) fn anyext(self, to: Type) -> Num<'l> {
        self.resize(G::G_ANYEXT, to)
    }

    /// The integer with the bits of a number.
    pub(crate) fn to_bits(self) -> Num<'l> {
        self.bitcast(integer(self.width()))
    }

    pub(super) fn bitcast(self, to: Type) -> Num<'l> {
        if to == self.ty { self } else { self.convert(G::G_BITCAST, to) }
    }

    /// The address this many bytes further on.
    pub(crate) fn at(self, offset: i64) -> Num<'l> {
        self.binary(G::G_PTR_ADD, i128::from(offset))
    }

    /// Calls a function of the runtime that has one result.
    pub(super) fn call(self, name: &str, result: Type, others: &[Num<'l>]) -> Num<'l> {
        self.emit.call(name, Some(result), &[&[self], others].concat(), &[])[0]
    }
}

/// The width of each lane.
pub(super) fn width(ty: Type) -> u32 {
    ty.scalar_bits().or_else(|| ty.element().scalar_bits()).unwrap_or(1)
}

/// The integer of this width, or the widest.
pub(super) fn integer(bits: u32) -> Type {
    Type::integer(bits.clamp(1, Type::MOST_BITS)).unwrap_or(Type::I64)
}

macro_rules! operators {
    ($($name:ident $method:ident $opcode:ident,)*) => {$(
        impl<'l, T: Like<'l>> $name<T> for Num<'l> {
            type Output = Num<'l>;

            fn $method(self, other: T) -> Num<'l> {
                self.binary(G::$opcode, other)
            }
        }
    )*};
}

operators! {
    Add add G_ADD, Sub sub G_SUB, Mul mul G_MUL, BitAnd bitand G_AND, BitOr bitor G_OR,
    BitXor bitxor G_XOR, Shl shl G_SHL, Shr shr G_LSHR,
}

impl<'l> Not for Num<'l> {
    type Output = Num<'l>;

    fn not(self) -> Num<'l> {
        self ^ -1
    }
}

impl<'l> Neg for Num<'l> {
    type Output = Num<'l>;

    fn neg(self) -> Num<'l> {
        self.like(0) - self
    }
}
