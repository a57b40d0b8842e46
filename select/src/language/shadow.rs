//! Finds the rules that can never match, since earlier ones take all that they would.
//!
//! It reports no rule that can match. It does not know what Rust functions compute, so it misses
//! one whose condition only implies an earlier rule's.

use std::fmt;

use dagmir_mir::Type;

use super::Compiled;
use crate::kind::TypeSet;

/// A rule with more combinations of types and predicates is only compared with single rules.
const MOST_COMBINATIONS: usize = 256;

/// What a rule matches, in terms that all rules of a routine share.
#[derive(Default)]
pub(super) struct Coverage {
    /// What must hold, such as `root.2 from G_CONSTANT`.
    pub(super) facts: Vec<String>,
    /// The choices that it leaves.
    pub(super) sets: Vec<TypeSet>,
    /// For each operand that has a choice, which.
    pub(super) paths: Vec<(String, usize)>,
}

impl Coverage {
    /// A choice among predicates, each of which is known by the type with its number.
    pub(super) fn add_choice(&mut self, path: String, bits: u32) {
        self.paths.push((path, self.sets.len()));
        self.sets.push(
            (0..32).filter(|bit| bits >> bit & 1 != 0).map(|bit| Type::LISTED[bit]).collect(),
        );
    }

    /// Whether this takes all that `later` does once its choices are narrowed to `sets`.
    fn covers(&self, later: &Coverage, sets: &[TypeSet]) -> bool {
        self.paths.iter().all(|(path, own)| {
            let theirs = later.paths.iter().find(|(other, _)| other == path);
            theirs.map_or(TypeSet::ANY, |&(_, set)| sets[set]).is_within(self.sets[*own])
        })
    }

    fn combinations(&self) -> Vec<Vec<TypeSet>> {
        let mut all = vec![self.sets.clone()];
        for (position, &set) in
            self.sets.iter().enumerate().filter(|(_, set)| **set != TypeSet::ANY)
        {
            if all.len() * set.iter().count() > MOST_COMBINATIONS {
                continue;
            }
            let split = |sets: Vec<TypeSet>| {
                set.iter().map(move |ty| {
                    let mut sets = sets.clone();
                    sets[position] = TypeSet::of(ty);
                    sets
                })
            };
            all = all.into_iter().flat_map(split).collect();
        }
        all
    }
}

pub(super) fn check(rule: &Compiled, earlier: &[Compiled]) -> Result<(), Shadowed> {
    let own = &rule.coverage;
    let asks_no_more =
        |other: &&Compiled| other.coverage.facts.iter().all(|fact| own.facts.contains(fact));
    let rivals: Vec<&Compiled> = earlier.iter().filter(asks_no_more).collect();
    if rivals.is_empty() {
        return Ok(());
    }
    let taker = |sets: Vec<TypeSet>| {
        Some(rivals.iter().find(|rival| rival.coverage.covers(own, &sets))?.line)
    };
    let Some(mut lines) = own.combinations().into_iter().map(taker).collect::<Option<Vec<_>>>()
    else {
        return Ok(());
    };
    lines.sort_unstable();
    lines.dedup();
    Err(Shadowed { lines })
}

/// The earlier rules on these lines take all that a rule would.
pub(super) struct Shadowed {
    lines: Vec<usize>,
}

impl fmt::Display for Shadowed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let by = if self.lines.len() == 1 { "the rule on line" } else { "the rules on lines" };
        let lines: Vec<String> = self.lines.iter().map(usize::to_string).collect();
        write!(f, "this rule can never match: it is shadowed by {by} {}", lines.join(", "))
    }
}
