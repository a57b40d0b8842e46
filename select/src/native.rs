//! The parts of rules that are written in Rust.

use dagmir_mir::Type;
use dagmir_mir::machine::{Opcode, Subtarget};

use crate::kind::width;
use crate::subject::Subject;
use crate::{FloatPredicate, IntPredicate, Item, Kind, Linkage};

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
    Renderer(fn(&Arguments<'_>) -> i64),
    Complex(fn(&Arguments<'_>, &mut [Item]) -> Option<()>),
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
        Native { name, parameters, results: &[Kind::Int], body: Body::Renderer(body) }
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

    /// The linkage of an item that is an address, and its offset from its symbol.
    pub fn symbol(&self, item: Item) -> Option<(Linkage, i64)> {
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

fn low_bits(value: i64, bits: i64) -> i64 {
    if (0..64).contains(&bits) { value & !(-1 << bits) } else { value }
}

fn sign_extended(value: i64, bits: i64) -> i64 {
    if (1..64).contains(&bits) { value << (64 - bits) >> (64 - bits) } else { value }
}

/// Those that all rules have.
pub(crate) const STANDARD: &[Native] = &[
    Native::predicate("signed", TWO, |a| sign_extended(a.int(0), a.int(1)) == a.int(0)),
    Native::predicate("unsigned", TWO, |a| low_bits(a.int(0), a.int(1)) == a.int(0)),
    Native::predicate("between", &[Kind::Int; 3], |a| (a.int(1)..=a.int(2)).contains(&a.int(0))),
    Native::predicate("multiple", TWO, |a| a.int(0).checked_rem(a.int(1)) == Some(0)),
    Native::predicate("power_of_two", ONE, |a| a.int(0).count_ones() == 1),
    Native::predicate("local", &[Kind::Symbol], |a| {
        matches!(a.symbol(a.item(0)), Some((Linkage::Local, _)))
    }),
    // The global offset table has no entries for the insides of objects.
    Native::predicate("in_got", &[Kind::Symbol], |a| {
        a.symbol(a.item(0)) == Some((Linkage::Preemptible, 0))
    }),
    Native::renderer("neg", ONE, |a| a.int(0).wrapping_neg()),
    Native::renderer("add", TWO, |a| a.int(0).wrapping_add(a.int(1))),
    Native::renderer("sub", TWO, |a| a.int(0).wrapping_sub(a.int(1))),
    Native::renderer("div", TWO, |a| a.int(0).checked_div(a.int(1)).unwrap_or(0)),
    Native::renderer("shl", TWO, |a| a.int(0).wrapping_shl(a.int(1) as u32)),
    Native::renderer("shr", TWO, |a| a.int(0).wrapping_shr(a.int(1) as u32)),
    Native::renderer("low_bits", TWO, |a| low_bits(a.int(0), a.int(1))),
    Native::renderer("sign_extend", TWO, |a| sign_extended(a.int(0), a.int(1))),
    Native::renderer("trailing_zeros", ONE, |a| a.int(0).trailing_zeros().into()),
    Native::renderer("width", &[Kind::Value], |a| {
        a.type_of(a.item(0)).and_then(width).unwrap_or(0).into()
    }),
];
