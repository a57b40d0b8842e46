//! What is known about an operand before any rule runs.

use std::fmt;

use dagmir_mir::Type;
use dagmir_mir::machine::{Divergence, RegClass, SlotKind};

use super::syntax::Word;
use super::{Context, Result, count};
use crate::Kind;
use crate::kind::TypeSet;

#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// A bit for each [`Kind`] that it may have, and those below.
    kinds: u16,
    /// Those that it may have if it is a value.
    pub(super) types: TypeSet,
    /// Whether a pattern lets each of them through. What a helper gives depends on its arguments.
    pub(super) is_certain: bool,
}

const REGISTER: u16 = 1 << 8;
const HIDDEN: u16 = 1 << 9;
const PART_OR_CLASS: u16 = 1 << 10;

const fn bit(kind: Kind) -> u16 {
    1 << kind as u16
}

impl Shape {
    /// A physical register.
    pub(super) const REGISTER: Shape = Shape::plain(REGISTER);
    /// An operand that fills no slot.
    pub(super) const HIDDEN: Shape = Shape::plain(HIDDEN);
    pub(super) const PART_OR_CLASS: Shape = Shape::plain(PART_OR_CLASS);

    const fn plain(kinds: u16) -> Shape {
        Shape { kinds, types: TypeSet::NONE, is_certain: true }
    }

    pub(super) fn of(kind: Kind) -> Shape {
        match kind {
            Kind::Value | Kind::Any => {
                Shape { kinds: bit(kind), types: TypeSet::ANY, is_certain: false }
            }
            _ => Shape::plain(bit(kind)),
        }
    }

    pub(super) fn value(types: TypeSet) -> Shape {
        Shape { types, ..Shape::plain(bit(Kind::Value)) }
    }

    pub(super) fn or(self, other: Shape) -> Shape {
        let is_certain = self.is_certain && other.is_certain;
        Shape { kinds: self.kinds | other.kinds, types: self.types.or(other.types), is_certain }
    }

    pub(super) fn is_hidden(self) -> bool {
        self.kinds == HIDDEN
    }

    pub(super) fn is(self, kind: Kind) -> bool {
        let allowed = match kind {
            Kind::Any => !HIDDEN,
            Kind::Int => bit(Kind::Int) | bit(Kind::IntPredicate) | bit(Kind::FloatPredicate),
            _ => bit(kind),
        };
        self.kinds & !allowed & !bit(Kind::Any) == 0
    }

    /// Whether it can stand for a result.
    pub(super) fn is_in_register(self) -> bool {
        self.kinds & !(bit(Kind::Value) | bit(Kind::Any) | REGISTER) == 0
    }

    pub(super) fn fits(self, slot: SlotKind) -> bool {
        let in_register = bit(Kind::Value) | REGISTER;
        match slot {
            SlotKind::Register => {
                self.kinds & !(in_register | bit(Kind::Stack) | bit(Kind::Any)) == 0
            }
            SlotKind::Immediate => self.kinds & in_register == 0,
            SlotKind::Any => true,
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let others = ["a register", "an implicit operand", "a class or a sub-register index"];
        let all = Kind::WORDS.iter().map(|entry| entry.2).chain(others).zip(0..);
        let own: Vec<&str> =
            all.filter(|(_, at)| self.kinds >> at & 1 != 0).map(|one| one.0).collect();
        f.write_str(&own.join(" or "))
    }
}

/// Widens what a helper gives by what one more of its rules does.
pub(super) fn merge(all: &mut [Shape], own: &[Shape], rule: &Word) -> Result<()> {
    if all.len() != own.len() {
        let (own, others) = (count(own.len(), "operand"), all.len());
        return Err(
            rule.fault(format!("this rule gives {own}, and its helper's first gives {others}"))
        );
    }
    for (position, (all, own)) in all.iter_mut().zip(own).enumerate() {
        if all.is_hidden() != own.is_hidden() {
            let why = format!("result {position} is {own} here, and {all} in the rules before");
            return Err(rule.fault(why));
        }
        *all = Shape { is_certain: false, ..all.or(*own) };
    }
    Ok(())
}

impl Context<'_> {
    /// The types whose holders are among these.
    pub(super) fn held_in(&self, holds: impl Fn(Type) -> bool) -> TypeSet {
        Type::LISTED.iter().copied().filter(|&ty| holds(self.header.holder(ty))).collect()
    }

    /// The types that a class holds. One that it merely could, as some integer registers could
    /// hold a `double`, counts only if the type's own class overlaps it.
    pub(super) fn fitting(&mut self, class: RegClass) -> TypeSet {
        if let Some(&known) = self.fitting.get(&class) {
            return known;
        }
        let listed: TypeSet = self.machine.class_types(class).collect();
        let is_for_floats = self.machine.class_types(class).next().is_some_and(Type::is_float);
        let types = self.held_in(|ty| {
            let own = || self.subtarget.type_class(ty, Divergence::Uniform);
            let overlaps = || own().is_some_and(|own| self.machine.meet(own, class).is_some());
            listed.contains(ty) && (ty.is_float() == is_for_floats || overlaps())
        });
        self.fitting.insert(class, types);
        types
    }
}
