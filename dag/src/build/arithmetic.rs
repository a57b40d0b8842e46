//! Generic arithmetic whose types follow from its operands, which may be plain numbers.

use dagmir_core::{Constant, FloatPredicate, IntPredicate, Type};
use dagmir_mir::machine::Opcode;

use super::{Builder, Value};

/// A [`Value`], or a number that takes the type of what it is used with. Both convert to it.
///
/// An integer has to fit that type, as signed or as unsigned. For a floating-point type a number is
/// rounded, and for a vector it is in every lane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term(Kind);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Value(Value),
    Integer(i128),
    Float(f64),
}

macro_rules! terms {
    ($($kind:ident: $($ty:ty)*;)*) => {$($(
        impl From<$ty> for Term {
            #[inline]
            fn from(term: $ty) -> Term {
                Term(Kind::$kind(term.into()))
            }
        }
    )*)*};
}

terms! {
    Value: Value;
    Integer: bool i8 u8 i16 u16 i32 u32 i64 u64 i128;
    Float: f32 f64;
}

impl From<usize> for Term {
    fn from(number: usize) -> Term {
        (number as u64).into()
    }
}

impl Term {
    #[inline]
    fn as_value(self) -> Option<Value> {
        if let Kind::Value(value) = self.0 { Some(value) } else { None }
    }
}

/// An operation's opcodes for integers and for floating-point numbers.
type Opcodes = [Option<Opcode>; 2];

macro_rules! opcode {
    (_) => {
        None
    };
    ($opcode:ident) => {
        Some(Opcode::$opcode)
    };
}

macro_rules! binary {
    ($($(#[$doc:meta])* $name:ident $of_integers:tt $of_floats:tt;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self, a: impl Into<Term>, b: impl Into<Term>) -> Value {
            let (a, b) = (a.into(), b.into());
            let opcodes = [opcode!($of_integers), opcode!($of_floats)];
            self.binary(self.choose(stringify!($name), opcodes, self.common_type(a, b)), a, b)
        }
    )*};
}

macro_rules! conversions {
    ($($(#[$doc:meta])* $name:ident $opcode:ident |$from:ident, $to:ident| $is_valid:expr;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self, ty: Type, value: Value) -> Value {
            self.convert(stringify!($name), Opcode::$opcode, ty, value, |$from, $to| $is_valid)
        }
    )*};
}

/// Generic arithmetic.
impl Builder<'_> {
    binary! {
        /// The sum. That of integers wraps.
        add G_ADD G_FADD;
        /// The difference.
        sub G_SUB G_FSUB;
        /// The product.
        mul G_MUL G_FMUL;
        /// The quotient of signed integers. Division by zero, and overflow, are undefined.
        sdiv G_SDIV _;
        /// The quotient of unsigned integers.
        udiv G_UDIV _;
        /// The quotient of floating-point numbers.
        fdiv _ G_FDIV;
        /// The remainder of signed integers, which has the sign of `a`.
        srem G_SREM _;
        /// The remainder of unsigned integers.
        urem G_UREM _;
        /// The bits that are in both.
        and G_AND _;
        /// The bits that are in either.
        or G_OR _;
        /// The bits that are in just one.
        xor G_XOR _;
        /// `a` shifted left. A shift by its width or more gives any value.
        shl G_SHL _;
        /// `a` shifted right, with zeros.
        lshr G_LSHR _;
        /// `a` shifted right, with copies of its sign.
        ashr G_ASHR _;
    }

    conversions! {
        /// An integer, widened with zeros.
        zext G_ZEXT |from, to| from.is_integer() && to.is_integer() && from.bits() <= to.bits();
        /// An integer, widened with copies of its sign.
        sext G_SEXT |from, to| from.is_integer() && to.is_integer() && from.bits() <= to.bits();
        /// The low bits of an integer.
        trunc G_TRUNC |from, to| from.is_integer() && to.is_integer() && from.bits() >= to.bits();
        /// A floating-point number in a wider format.
        fpext G_FPEXT |from, to| from.is_float() && to.is_float() && (from == to || from.bits() < to.bits());
        /// A floating-point number, rounded to a narrower format.
        fptrunc G_FPTRUNC |from, to| from.is_float() && to.is_float() && (from == to || from.bits() > to.bits());
        /// The floating-point number nearest to a signed integer.
        sitofp G_SITOFP |from, to| from.is_integer() && to.is_float();
        /// The floating-point number nearest to an unsigned integer.
        uitofp G_UITOFP |from, to| from.is_integer() && to.is_float();
        /// The whole part of a floating-point number, as signed. If it does not fit, any value.
        fptosi G_FPTOSI |from, to| from.is_float() && to.is_integer();
        /// The same as unsigned.
        fptoui G_FPTOUI |from, to| from.is_float() && to.is_integer();
    }

    /// The same bits as another type of the same width.
    #[track_caller]
    pub fn bitcast(&self, ty: Type, value: Value) -> Value {
        let from = self.type_of(value);
        if from.bits() != ty.bits() {
            self.fail(format!("`bitcast` cannot make `{ty}` of `{from}`"));
        }
        if from == ty { value } else { self.op(Opcode::G_BITCAST, ty, value) }
    }

    /// A number as a value of this type.
    #[track_caller]
    pub fn number(&self, ty: Type, number: impl Into<Term>) -> Value {
        self.typed(ty, number.into(), "this")
    }

    /// The negative.
    #[track_caller]
    pub fn neg(&self, value: Value) -> Value {
        match self.type_of(value).element().is_float() {
            true => self.unary(Opcode::G_FNEG, value),
            false => self.sub(0, value),
        }
    }

    /// An integer with every bit flipped.
    #[track_caller]
    pub fn not(&self, value: Value) -> Value {
        self.binary(self.choose("not", [Some(Opcode::G_XOR), None], self.type_of(value)), value, -1)
    }

    /// Any operation whose result has the type of its one operand, such as `G_CTPOP`.
    #[track_caller]
    pub fn unary(&self, opcode: Opcode, value: Value) -> Value {
        self.op(opcode, self.type_of(value), value)
    }

    /// Any operation whose result has the type of its two operands, such as `G_SMIN`. The amount of
    /// a shift or a rotation may have another width.
    #[track_caller]
    pub fn binary(&self, opcode: Opcode, a: impl Into<Term>, b: impl Into<Term>) -> Value {
        use Opcode as G;
        let (mut a, mut b) = (a.into(), b.into());
        // Rules look for a constant in second place.
        if a.as_value().is_none()
            && matches!(opcode, G::G_ADD | G::G_MUL | G::G_AND | G::G_OR | G::G_XOR)
        {
            (a, b) = (b, a);
        }
        let is_shift = matches!(opcode, G::G_SHL | G::G_LSHR | G::G_ASHR | G::G_ROTL | G::G_ROTR);
        let operands = match (a.as_value(), b.as_value()) {
            (Some(a), Some(b))
                if is_shift && self.type_of(b).is_integer() && self.type_of(a).is_integer() =>
            {
                [a, b]
            }
            _ => self.pair(a, b),
        };
        self.op(opcode, self.type_of(operands[0]), operands)
    }

    /// Compares integers. It gives an `i1`, or a vector of them for vectors.
    #[track_caller]
    pub fn icmp(&self, predicate: IntPredicate, a: impl Into<Term>, b: impl Into<Term>) -> Value {
        let operands = self.pair(a.into(), b.into());
        if let Some(condition) = self.as_condition(predicate, operands) {
            return condition;
        }
        let ty = self.type_of(operands[0]);
        let opcode = self.choose("icmp", [Some(Opcode::G_ICMP), None], ty);
        self.op(opcode, ty.with_element(Type::I1), (predicate, operands))
    }

    /// The same for floating-point numbers.
    #[track_caller]
    pub fn fcmp(&self, predicate: FloatPredicate, a: impl Into<Term>, b: impl Into<Term>) -> Value {
        let operands = self.pair(a.into(), b.into());
        let ty = self.type_of(operands[0]);
        let opcode = self.choose("fcmp", [None, Some(Opcode::G_FCMP)], ty);
        self.op(opcode, ty.with_element(Type::I1), (predicate, operands))
    }

    /// `a` where an `i1` is true, and otherwise `b`.
    #[track_caller]
    pub fn select(&self, condition: Value, a: impl Into<Term>, b: impl Into<Term>) -> Value {
        let operands = self.pair(a.into(), b.into());
        let (ty, is_lanewise) = (self.type_of(operands[0]), self.type_of(condition).is_vector());
        let wanted = if is_lanewise { ty.with_element(Type::I1) } else { Type::I1 };
        self.op(
            Opcode::G_SELECT,
            ty,
            (self.typed(wanted, condition.into(), "a condition"), operands),
        )
    }

    /// The value for a term, which `what` needs in this type.
    #[inline]
    #[track_caller]
    pub(super) fn typed(&self, ty: Type, term: Term, what: &str) -> Value {
        match term.0 {
            Kind::Value(value) if self.type_of(value) == ty => value,
            _ => self.constant_for(ty, term, what),
        }
    }

    /// The same for any term but a value of that type.
    #[track_caller]
    fn constant_for(&self, ty: Type, term: Term, what: &str) -> Value {
        let complaint = match term.0 {
            Kind::Value(value) => format!("{what} takes `{ty}`, not `{}`", self.type_of(value)),
            _ if ty.is_vector() => {
                return self.op(Opcode::G_SPLAT_VECTOR, ty, self.typed(ty.element(), term, what));
            }
            Kind::Integer(number) if ty.is_float() => {
                return self.float_constant(ty, number as f64);
            }
            Kind::Float(number) if ty.is_float() => return self.float_constant(ty, number),
            Kind::Integer(number) => match self.integer_constant(ty, number) {
                Some(value) => return value,
                None => format!("{number} does not fit `{ty}`"),
            },
            Kind::Float(number) => format!("{what} takes `{ty}`, not {number:?}"),
        };
        self.fail(complaint);
        self.no_value()
    }

    #[track_caller]
    fn integer_constant(&self, ty: Type, number: i128) -> Option<Value> {
        let width = ty.scalar_bits().filter(|_| ty.is_integer())?;
        let spare = i128::BITS.saturating_sub(width);
        let signed = number << spare >> spare;
        if signed != number && number >> width != 0 {
            return None;
        }
        Some(match i64::try_from(signed) {
            Ok(small) => {
                self.op(Opcode::G_CONSTANT, ty, if width == 1 { small & 1 } else { small })
            }
            Err(_) if spare == 0 && ty != Type::I128 => {
                self.sext(ty, self.number(Type::I128, number))
            }
            Err(_) => {
                let wide = Constant::scalar(ty, signed.cast_unsigned())?;
                self.op(Opcode::G_CONSTANT, ty, self.immediate(wide))
            }
        })
    }

    #[track_caller]
    fn float_constant(&self, ty: Type, number: f64) -> Value {
        match ty.bits() {
            Some(32) => self.fconstant(number as f32),
            Some(64..) => self.fpext(ty, self.fconstant(number)),
            _ => self.fptrunc(ty, self.fconstant(number)),
        }
    }

    #[inline]
    #[track_caller]
    fn common_type(&self, a: Term, b: Term) -> Type {
        match a.as_value().or(b.as_value()) {
            Some(value) => self.type_of(value),
            None => {
                self.fail("two plain numbers have no type: make one a value, with `number`");
                Type::Untyped
            }
        }
    }

    #[inline]
    #[track_caller]
    fn pair(&self, a: Term, b: Term) -> [Value; 2] {
        let (ty, what) = (self.common_type(a, b), "the other operand");
        [self.typed(ty, a, what), self.typed(ty, b, what)]
    }

    #[inline]
    #[track_caller]
    fn choose(&self, name: &str, opcodes: Opcodes, ty: Type) -> Opcode {
        let Some(opcode) = opcodes[usize::from(ty.element().is_float())] else {
            let kind = if opcodes[0].is_some() { "integers" } else { "floating-point numbers" };
            self.fail(format!("`{name}` takes {kind}, not `{ty}`"));
            return Opcode::KILL;
        };
        opcode
    }

    /// A value that has the type already stays as it is.
    #[track_caller]
    fn convert(
        &self,
        name: &str,
        opcode: Opcode,
        ty: Type,
        value: Value,
        is_valid: fn(Type, Type) -> bool,
    ) -> Value {
        let from = self.type_of(value);
        if !is_valid(from.element(), ty.element()) || from.with_element(ty.element()) != ty {
            self.fail(format!("`{name}` cannot make `{ty}` of `{from}`"));
        }
        if from == ty { value } else { self.op(opcode, ty, value) }
    }
}
