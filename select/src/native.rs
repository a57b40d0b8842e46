//! The parts of rules that are written in Rust.

use dagmir_mir::machine::{Opcode, Subtarget};
use dagmir_mir::{InstrFlags, Type};

use crate::subject::{LeafInfo, Subject};
use crate::{FloatPredicate, IntPredicate, Item, Kind, Locality};

/// A Rust function that rules can call by name.
///
/// ```
/// use dagmir_select::{Kind, Native};
///
/// const EVEN: Native = Native::predicate("even", &[Kind::Int], |a| a.int(0) % 2 == 0);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Native {
    pub(crate) name: &'static str,
    pub(crate) parameters: &'static [Kind],
    pub(crate) results: &'static [Kind],
    pub(crate) body: Body,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Body {
    Predicate(fn(&Arguments<'_>) -> bool),
    Renderer(Renderer),
    Complex(fn(&Arguments<'_>, &mut [Item]) -> Option<()>),
}

/// Computes a number.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Renderer {
    Total(fn(&Arguments<'_>) -> i64),
    /// For some arguments there is none, and then it says what the rule does wrong.
    Partial(fn(&Arguments<'_>) -> Result<i64, &'static str>),
}

impl Renderer {
    #[inline]
    pub(crate) fn call(self, arguments: &Arguments<'_>) -> Result<i64, &'static str> {
        match self {
            Renderer::Total(body) => Ok(body(arguments)),
            Renderer::Partial(body) => body(arguments),
        }
    }
}

impl Native {
    /// A condition, for a rule's `if`.
    pub const fn predicate(
        name: &'static str,
        parameters: &'static [Kind],
        body: fn(&Arguments<'_>) -> bool,
    ) -> Native {
        Native { name, parameters, results: &[], body: Body::Predicate(body) }
    }

    /// Computes a number, for an immediate or for a condition.
    pub const fn renderer(
        name: &'static str,
        parameters: &'static [Kind],
        body: fn(&Arguments<'_>) -> i64,
    ) -> Native {
        Native {
            name,
            parameters,
            results: &[Kind::Int],
            body: Body::Renderer(Renderer::Total(body)),
        }
    }

    const fn partial(
        name: &'static str,
        parameters: &'static [Kind],
        body: fn(&Arguments<'_>) -> Result<i64, &'static str>,
    ) -> Native {
        Native {
            name,
            parameters,
            results: &[Kind::Int],
            body: Body::Renderer(Renderer::Partial(body)),
        }
    }

    /// A complex operand, for `if let`: it fills in an item for each of `results`, or declines.
    pub const fn complex(
        name: &'static str,
        parameters: &'static [Kind],
        results: &'static [Kind],
        body: fn(&Arguments<'_>, &mut [Item]) -> Option<()>,
    ) -> Native {
        Native { name, parameters, results, body: Body::Complex(body) }
    }
}

/// What a [`Native`] is called with.
pub struct Arguments<'a> {
    pub(crate) items: &'a [Item],
    pub(crate) subject: &'a Subject,
    pub(crate) subtarget: &'a Subtarget,
}

impl Arguments<'_> {
    /// The argument at `position`.
    #[inline]
    pub fn item(&self, position: usize) -> Item {
        self.items[position]
    }

    /// The number or predicate at `position`, or else zero.
    #[inline]
    pub fn int(&self, position: usize) -> i64 {
        if let Item::Int(value) = self.items[position] { value } else { 0 }
    }

    /// The predicate at `position`, where the function takes a [`Kind::IntPredicate`].
    pub fn int_predicate(&self, position: usize) -> IntPredicate {
        IntPredicate::ALL[self.int(position) as usize % IntPredicate::ALL.len()]
    }

    /// The predicate at `position`, where the function takes a [`Kind::FloatPredicate`].
    pub fn float_predicate(&self, position: usize) -> FloatPredicate {
        FloatPredicate::ALL[self.int(position) as usize % FloatPredicate::ALL.len()]
    }

    /// The type of an item that is a value.
    pub fn type_of(&self, item: Item) -> Option<Type> {
        self.subject.info(item).map(|info| info.ty)
    }

    /// The opcode and the operands, without results, of the generic instruction that gives a value.
    /// One that reads memory or has an effect is not shown, as only a pattern can fold it.
    pub fn definition(&self, item: Item) -> Option<(Opcode, &[Item])> {
        let node = &self.subject.nodes[self.subject.definition(item)? as usize];
        let operands = &self.subject.items[node.items.range()][node.results.into()..];
        (!node.is_root && !node.loads).then_some((node.opcode, operands))
    }

    /// The locality of an item that is an address, and its offset from its symbol.
    pub fn symbol(&self, item: Item) -> Option<(Locality, i64)> {
        let Item::Leaf(leaf) = item else { return None };
        self.subject.leaves[leaf.index as usize].symbol
    }

    /// The processor that the function is for.
    pub fn subtarget(&self) -> &Subtarget {
        self.subtarget
    }
}

impl std::fmt::Debug for Arguments<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.items).finish()
    }
}

const ONE: &[Kind] = &[Kind::Int];
const TWO: &[Kind] = &[Kind::Int; 2];

fn low_bits(value: i64, bits: i64) -> Option<i64> {
    match bits {
        0..64 => Some(value & !(-1 << bits)),
        _ => (bits >= 64).then_some(value),
    }
}

fn sign_extended(value: i64, bits: i64) -> Option<i64> {
    match bits {
        1..64 => Some(value << (64 - bits) >> (64 - bits)),
        _ => (bits >= 64).then_some(value),
    }
}

fn shift_count(count: i64) -> Result<i64, &'static str> {
    (0..64).contains(&count).then_some(count).ok_or("shifts by less than 0 or more than 63 bits")
}

/// Those that all rules have.
pub(crate) const STANDARD: &[Native] = &[
    Native::predicate("signed", TWO, |a| sign_extended(a.int(0), a.int(1)) == Some(a.int(0))),
    Native::predicate("unsigned", TWO, |a| low_bits(a.int(0), a.int(1)) == Some(a.int(0))),
    Native::predicate("between", &[Kind::Int; 3], |a| (a.int(1)..=a.int(2)).contains(&a.int(0))),
    Native::predicate("multiple", TWO, |a| a.int(1) != 0 && a.int(0).wrapping_rem(a.int(1)) == 0),
    Native::predicate("power_of_two", ONE, |a| a.int(0).count_ones() == 1),
    Native::predicate("is_constant", &[Kind::Value], |a| {
        a.item(0).value().and_then(|value| a.subject.constant(value)).is_some()
    }),
    Native::predicate("non_negative", &[Kind::Value], |a| {
        let flags = |node: u32| a.subject.nodes[node as usize].flags;
        a.subject
            .definition(a.item(0))
            .is_some_and(|it| flags(it).contains(InstrFlags::NON_NEGATIVE))
    }),
    Native::predicate("local", &[Kind::Symbol], |a| {
        matches!(a.symbol(a.item(0)), Some((Locality::Local, _)))
    }),
    // The global offset table has no entries for the insides of objects.
    Native::predicate("in_got", &[Kind::Symbol], |a| {
        a.symbol(a.item(0)) == Some((Locality::Preemptible, 0))
    }),
    Native::predicate("lies_at_multiple", &[Kind::Symbol, Kind::Int], |a| {
        let Item::Leaf(leaf) = a.item(0) else { return false };
        let LeafInfo { symbol, alignment, .. } = a.subject.leaves[leaf.index as usize];
        symbol.is_some_and(|it| {
            (alignment | it.1.cast_unsigned()).trailing_zeros() >= a.int(1).trailing_zeros()
        })
    }),
    Native::renderer("neg", ONE, |a| a.int(0).wrapping_neg()),
    Native::renderer("add", TWO, |a| a.int(0).wrapping_add(a.int(1))),
    Native::renderer("sub", TWO, |a| a.int(0).wrapping_sub(a.int(1))),
    Native::partial("div", TWO, |a| match a.int(1) {
        0 => Err("divides by zero"),
        divisor => Ok(a.int(0).wrapping_div(divisor)),
    }),
    Native::partial("shl", TWO, |a| Ok(a.int(0) << shift_count(a.int(1))?)),
    Native::partial("shr", TWO, |a| Ok(a.int(0) >> shift_count(a.int(1))?)),
    Native::partial("low_bits", TWO, |a| {
        low_bits(a.int(0), a.int(1)).ok_or("takes fewer than 0 low bits")
    }),
    Native::partial("sign_extend", TWO, |a| {
        sign_extended(a.int(0), a.int(1)).ok_or("extends the sign of fewer than 1 bit")
    }),
    Native::renderer("trailing_zeros", ONE, |a| a.int(0).trailing_zeros().into()),
    Native::partial("width", &[Kind::Value], |a| {
        a.type_of(a.item(0))
            .and_then(Type::scalar_bits)
            .map(i64::from)
            .ok_or("takes the width of what has none")
    }),
];
