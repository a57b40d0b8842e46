//! The kinds of operands, and sets of types.

use std::fmt;

use dagmir_mir::Type;
use dagmir_mir::machine::{Opcode, Slot, SlotKind};

/// What an operand of a generic instruction, a helper or a [`Native`](crate::Native) is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The result of an instruction.
    Value,
    /// A number. That of a `G_FCONSTANT` is its bits.
    Int,
    /// An [`IntPredicate`](crate::IntPredicate), as its number.
    IntPredicate,
    /// A [`FloatPredicate`](crate::FloatPredicate), as its number.
    FloatPredicate,
    /// A block.
    Block,
    /// A stack object.
    Stack,
    /// The address of a symbol, a constant or a jump table.
    Symbol,
    /// Anything.
    Any,
}

impl Kind {
    /// Each with its word in rules, and what messages call it.
    pub(crate) const WORDS: [(Kind, &str, &str); 8] = [
        (Kind::Value, "value", "a value"),
        (Kind::Int, "int", "a number"),
        (Kind::IntPredicate, "intpred", "an integer predicate"),
        (Kind::FloatPredicate, "floatpred", "a floating-point predicate"),
        (Kind::Block, "block", "a block"),
        (Kind::Stack, "stack", "a stack object"),
        (Kind::Symbol, "symbol", "a symbol"),
        (Kind::Any, "any", "any operand"),
    ];

    /// What a generic opcode takes in one of its slots.
    #[inline]
    pub(crate) fn of_slot(opcode: Opcode, slot: Slot) -> Kind {
        match opcode {
            _ if slot.generic_type().is_some() => Kind::Value,
            Opcode::G_CONSTANT | Opcode::G_FCONSTANT | Opcode::G_IS_FPCLASS => Kind::Int,
            Opcode::G_ICMP => Kind::IntPredicate,
            Opcode::G_FCMP => Kind::FloatPredicate,
            Opcode::G_BR | Opcode::G_BRCOND => Kind::Block,
            Opcode::G_FRAME_INDEX => Kind::Stack,
            Opcode::G_GLOBAL_VALUE
            | Opcode::G_CONSTANT_POOL
            | Opcode::G_JUMP_TABLE
            | Opcode::G_BLOCK_ADDR
            | Opcode::G_BRJT => Kind::Symbol,
            _ if slot.kind() == SlotKind::Immediate => Kind::Int,
            _ => Kind::Any,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Kind::WORDS[*self as usize].2)
    }
}

const WORD_COUNT: usize = Type::TABLE_LENGTH.div_ceil(64);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct TypeSet([u64; WORD_COUNT]);

impl TypeSet {
    pub(crate) const ANY: TypeSet = TypeSet([u64::MAX; WORD_COUNT]);
    pub(crate) const NONE: TypeSet = TypeSet([0; WORD_COUNT]);

    pub(crate) fn of(ty: Type) -> TypeSet {
        [ty].into_iter().collect()
    }

    #[inline]
    pub(crate) fn contains(&self, ty: Type) -> bool {
        self.0[ty.index() / 64] >> (ty.index() % 64) & 1 != 0
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = Type> {
        Type::LISTED.iter().copied().filter(move |&ty| self.contains(ty))
    }

    pub(crate) fn is_empty(self) -> bool {
        self == TypeSet::NONE
    }

    pub(crate) fn and(self, other: TypeSet) -> TypeSet {
        TypeSet(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }

    pub(crate) fn or(self, other: TypeSet) -> TypeSet {
        TypeSet(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    pub(crate) fn is_within(self, other: TypeSet) -> bool {
        self.and(other) == self
    }
}

impl FromIterator<Type> for TypeSet {
    fn from_iter<I: IntoIterator<Item = Type>>(types: I) -> TypeSet {
        let mut set = TypeSet::default();
        types.into_iter().for_each(|ty| set.0[ty.index() / 64] |= 1 << (ty.index() % 64));
        set
    }
}

impl fmt::Display for TypeSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(Type::name).collect::<Vec<_>>().join("|"))
    }
}
