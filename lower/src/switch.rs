//! Turns a switch into comparisons, bit tests and jump tables.

use dagmir_core::IntPredicate::{Eq, Ne, Slt, Ugt, Ule};
use dagmir_core::Type;
use dagmir_dag::{Block, Input};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{JumpTableKind, Probability};
use indexmap::IndexMap;

use crate::driver::Lowering;
use crate::legalize::Num;

/// So many ranges are compared one by one.
const MOST_COMPARED: usize = 3;
/// A table has at most so many entries for each range, or is small anyway.
const ENTRIES_FOR_A_RANGE: u64 = 10;
/// A bit test goes to at most so many blocks.
const MOST_TESTED: usize = 3;

/// Numbers in a row that go to one block.
#[derive(Clone, Copy)]
struct Range {
    first: i64,
    last: i64,
    to: Block,
    weight: u64,
}

struct Switch<'l, 'f, 'a> {
    lowering: &'l Lowering<'f, 'a>,
    on: Num<'l>,
    default: Block,
    /// Whether the number is always that of a case.
    is_exhaustive: bool,
}

impl Lowering<'_, '_> {
    /// Gives nothing if the operands are not those of a switch.
    pub(crate) fn switch(&self, inputs: &[Input]) -> Option<()> {
        let [on, default, cases @ ..] = inputs else { return None };
        let (on, default) = (self.number(on.as_value()?), default.as_block()?);
        let (width, (cases, [])) = (on.ty.is_integer().then(|| on.width())?, cases.as_chunks())
        else {
            return None;
        };
        let case = |[number, to]: &[Input; 2]| {
            let (number, spare) = (number.as_operand()?.as_integer()?, 64u32.saturating_sub(width));
            let signed = number << spare >> spare;
            (signed == number || number >> width == 0).then_some((signed, to.as_block()?))
        };
        let mut cases: Vec<(i64, Block)> = cases.iter().map(case).collect::<Option<_>>()?;
        // Bytes are mostly characters, whose ranges run on past 127.
        let is_signed = width > 8 && (width >= 32 || cases.iter().any(|case| case.0 < 0));
        if !is_signed {
            cases.iter_mut().for_each(|case| case.0 &= (1 << width) - 1);
        }
        cases.sort_unstable_by_key(|case| case.0);
        if cases.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return None;
        }

        let ty = if width <= 32 { Type::I32 } else { Type::I64 };
        let narrow = if is_signed { on.sext(ty) } else { on.zext(ty) };
        let switch = Switch {
            lowering: self,
            on: narrow,
            default,
            is_exhaustive: self.f.is_dead_end(default),
        };
        let (ranges, rest) = ranges(&cases, default, &self.f.take_successors());
        if width > 64 {
            switch.test(narrow.sext(on.ty).is(Ne, on), default, 0, 1);
        }
        switch.tree(&ranges, rest);
        Some(())
    }
}

/// The ranges that do not go to the default, and that one's weight.
fn ranges(
    cases: &[(i64, Block)],
    default: Block,
    edges: &[(Block, Option<Probability>)],
) -> (Vec<Range>, u64) {
    let mut counts = IndexMap::<Block, u64>::from([(default, 1)]);
    cases
        .iter()
        .filter(|case| case.1 != default)
        .for_each(|case| *counts.entry(case.1).or_default() += 1);
    let stated: Option<IndexMap<_, _>> =
        edges.iter().map(|&(to, often)| Some((to, u64::from(often?.0)))).collect();
    let weight = |to: Block| {
        stated.as_ref().and_then(|all| all.get(&to)).map_or(1 << 10, |all| all / counts[&to] + 1)
    };
    let mut ranges = Vec::<Range>::new();
    for &(number, to) in cases.iter().filter(|case| case.1 != default) {
        match ranges.last_mut() {
            Some(range) if range.to == to && range.last + 1 == number => {
                (range.last, range.weight) = (number, range.weight + weight(to));
            }
            _ => ranges.push(Range { first: number, last: number, to, weight: weight(to) }),
        }
    }
    (ranges, weight(default))
}

fn weight(ranges: &[Range]) -> u64 {
    ranges.iter().map(|range| range.weight).sum()
}

impl<'l> Switch<'l, '_, '_> {
    /// Ends the current block. `rest` is the weight of the default. Each level leaves at most seven
    /// eighths of the ranges.
    fn tree(&self, ranges: &[Range], rest: u64) {
        let (Some(first), Some(last), true) =
            (ranges.first(), ranges.last(), ranges.len() > MOST_COMPARED)
        else {
            return self.chain(ranges, rest);
        };
        let span = last.last.abs_diff(first.first);
        let mut destinations = IndexMap::<Block, u64>::new();
        ranges.iter().for_each(|range| *destinations.entry(range.to).or_default() += range.weight);
        if span < 64 && destinations.len() <= MOST_TESTED {
            return self.bit_tests(ranges, destinations, rest);
        }
        if span < (ENTRIES_FOR_A_RANGE * ranges.len() as u64).max(64) {
            return self.table(ranges, destinations, rest);
        }
        // A wide gap is likely to part two dense runs.
        let gap = |&at: &usize| {
            (ranges[at].first.abs_diff(ranges[at - 1].last).ilog2() / 2, at.min(ranges.len() - at))
        };
        let middle = (ranges.len().div_ceil(8)..=ranges.len() - ranges.len().div_ceil(8))
            .max_by_key(gap)
            .unwrap_or(1);
        let ((low, high), f) = (ranges.split_at(middle), self.lowering.f);
        let below = f.new_block();
        self.test(
            self.on.is(Slt, i128::from(high[0].first)),
            below,
            weight(low) + rest / 2,
            weight(high) + rest / 2,
        );
        self.tree(high, rest / 2);
        f.switch_to(below);
        self.tree(low, rest / 2);
    }

    fn chain(&self, ranges: &[Range], rest: u64) {
        let mut ranges = ranges.to_vec();
        ranges.sort_by_key(|range| std::cmp::Reverse(range.weight));
        let last = ranges
            .pop_if(|_| self.is_exhaustive)
            .map_or((self.default, rest), |range| (range.to, range.weight));
        ranges.retain(|range| range.to != last.0);
        let tests = ranges.iter().map(|&Range { first, last, to, weight }| {
            let holds = move || match first == last {
                true => self.on.is(Eq, i128::from(first)),
                false => (self.on - i128::from(first)).is(Ule, i128::from(last.abs_diff(first))),
            };
            (holds, to, weight)
        });
        self.tests(&Vec::from_iter(tests), last);
    }

    fn bit_tests(&self, ranges: &[Range], mut destinations: IndexMap<Block, u64>, rest: u64) {
        let (index, start) = self.index(ranges, 64, rest);
        destinations.sort_by(|_, a, _, b| b.cmp(a));
        let last = self
            .is_exhaustive
            .then(|| destinations.pop())
            .flatten()
            .unwrap_or((self.default, rest / 2));
        let tests = destinations.into_iter().map(|(to, weight)| {
            let numbers = ranges
                .iter()
                .filter(|range| range.to == to)
                .flat_map(|range| range.first..=range.last);
            let mask = numbers.fold(0i64, |mask, number| mask | 1 << (number - start));
            (move || ((index.like(mask.into()) >> index) & 1).is(Ne, 0), to, weight)
        });
        self.tests(&Vec::from_iter(tests), last);
    }

    fn table(&self, ranges: &[Range], mut destinations: IndexMap<Block, u64>, rest: u64) {
        let (f, (index, start)) = (self.lowering.f, self.index(ranges, i64::MAX, rest));
        let mut entries = Vec::new();
        for range in ranges {
            if entries.len() < (range.first - start) as usize {
                entries.resize((range.first - start) as usize, self.default);
                destinations.insert(self.default, rest / 2);
            }
            entries.resize((range.last - start) as usize + 1, range.to);
        }
        let total = destinations.values().sum();
        destinations
            .into_iter()
            .for_each(|(to, weight)| f.successor(to, Some(Probability::of_weights(weight, total))));
        self.lowering.sequences.jump_through(
            f,
            index.value,
            f.jump_table(JumpTableKind::LabelDifference32, &entries).into(),
        );
    }

    /// Goes to the default unless the number lies within the ranges. Gives how far it is from a
    /// start, and that start, which is zero if that saves a subtraction and stays below `limit`.
    fn index(&self, ranges: &[Range], limit: i64, rest: u64) -> (Num<'l>, i64) {
        let (first, last) = (ranges[0].first, ranges[ranges.len() - 1].last);
        let start = if (0..8).contains(&first) && last < limit { 0 } else { first };
        let index = self.on - i128::from(start);
        if !self.is_exhaustive {
            self.test(
                index.is(Ugt, i128::from(last.abs_diff(start))),
                self.default,
                rest / 2,
                weight(ranges),
            );
        }
        (index.zext(Type::I64), start)
    }

    /// Goes to the block of the first condition that holds, or else to the last.
    fn tests(&self, tests: &[(impl Fn() -> Num<'l>, Block, u64)], (last, rest): (Block, u64)) {
        let (f, mut left) = (self.lowering.f, rest + tests.iter().map(|test| test.2).sum::<u64>());
        let Some(((holds, to, weight), earlier)) = tests.split_last() else {
            f.successor(last, None);
            f.node(Opcode::G_BR, last).add();
            return;
        };
        for (holds, to, weight) in earlier {
            left -= weight;
            self.test(holds(), *to, *weight, left);
        }
        self.branch(holds(), [(*to, *weight), (last, rest)]);
    }

    /// Goes to a block if a condition holds, and otherwise on in a new one.
    fn test(&self, condition: Num<'_>, to: Block, weight: u64, otherwise: u64) {
        let next = self.lowering.f.new_block();
        self.branch(condition, [(to, weight), (next, otherwise)]);
        self.lowering.f.switch_to(next);
    }

    fn branch(&self, condition: Num<'_>, edges: [(Block, u64); 2]) {
        let f = self.lowering.f;
        f.branch(condition.value, edges[0].0, edges[1].0);
        edges.into_iter().for_each(|(to, weight)| {
            f.successor(to, Some(Probability::of_weights(weight, edges[0].1 + edges[1].1)))
        });
    }
}
