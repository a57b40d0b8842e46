//! Compares machine functions up to the numbering of virtual registers and metadata.

use std::fmt;

use rustc_hash::FxHashMap;

use crate::text::Writer;
use crate::{Function, LabelKind};

/// How two lists of functions differ. It displays each difference, and then the count.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diff {
    /// How many functions are the same on both sides.
    pub identical: usize,
    /// One entry for each of the others.
    pub differences: Vec<Difference>,
}

/// The first place at which two functions of one name differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The function's name.
    pub function: String,
    /// The block or the table that holds the difference, unless a side lacks the whole function.
    pub place: Option<String>,
    /// The line on the expected side, in its own numbering, unless that side has nothing here.
    pub expected: Option<String>,
    /// The same for the actual side.
    pub actual: Option<String>,
}

/// Pairs functions by name, and compares each pair with [`diff_functions`]. Those that have no
/// name are paired in order.
pub fn diff(expected: &[Function], actual: &[Function]) -> Diff {
    let mut unpaired: FxHashMap<_, _> = keyed(actual).collect();
    let paired: Vec<_> = keyed(expected).map(|(key, one)| (one, unpaired.remove(&key))).collect();
    let compared = paired.into_iter().map(|(expected, actual)| match actual {
        Some(actual) => diff_functions(expected, actual),
        None => Some(Difference::only_expected(expected.name())),
    });
    let extra = keyed(actual).filter(|(key, _)| unpaired.contains_key(key));
    compared.chain(extra.map(|(_, one)| Some(Difference::only_actual(one.name())))).collect()
}

/// Each function, after its name and how many with that name come before it.
fn keyed(functions: &[Function]) -> impl Iterator<Item = ((&str, usize), &Function)> {
    let mut counts = FxHashMap::default();
    functions.iter().map(move |function| {
        let earlier = counts.entry(function.name()).and_modify(|count| *count += 1).or_insert(0);
        ((function.name(), *earlier), function)
    })
}

/// The first difference in the blocks, register classes, live-ins, stack objects, constants, jump
/// tables, call sites or debug substitutions. Names and [`Properties`](crate::Properties) are not
/// compared, nor are the keys that are only carried along.
pub fn diff_functions(expected: &Function, actual: &Function) -> Option<Difference> {
    let functions = [expected, actual];
    let texts = functions.map(|function| {
        let mut text = String::new();
        Writer::new(&mut text, function).compared_parts();
        text
    });
    let difference = |place: &str, lines: [Option<&str>; 2]| {
        let [ours, theirs] = lines.map(|line| line.map(|line| line.trim().to_owned()));
        let (function, place) = (expected.name().to_owned(), Some(place.to_owned()));
        Some(Difference { function, place, expected: ours, actual: theirs })
    };
    let mut lines = texts.each_ref().map(|text| text.lines().filter(|line| !line.is_empty()));
    let mut numberings = [Numbering::default(), Numbering::default()];
    let mut place = "the body";
    while let pair @ ([Some(_), _] | [_, Some(_)]) = lines.each_mut().map(Iterator::next) {
        let [ours, theirs] = &mut numberings;
        if pair[0].map(|line| ours.apply(line)) != pair[1].map(|line| theirs.apply(line)) {
            return difference(place, pair);
        }
        if let Some(heading) = pair[0].filter(|line| !line.starts_with(' ')) {
            place = heading.split([':', ' ']).next().unwrap_or(heading);
        }
    }
    let [ours, theirs] = [0, 1].map(|side| numberings[side].classes(functions[side]));
    let (ours, theirs) = ours.iter().zip(&theirs).find(|(ours, theirs)| ours.1 != theirs.1)?;
    let lines = [ours, theirs].map(|(number, class)| format!("%{number}:{class}"));
    difference("registers", lines.each_ref().map(|line| Some(line.as_str())))
}

/// Numbers registers and metadata in the order of their first mention.
#[derive(Default)]
struct Numbering<'t> {
    registers: indexmap::IndexSet<&'t str, rustc_hash::FxBuildHasher>,
    metadata: indexmap::IndexSet<&'t str, rustc_hash::FxBuildHasher>,
    line: String,
}

impl<'t> Numbering<'t> {
    fn apply(&mut self, mut rest: &'t str) -> &str {
        self.line.clear();
        while let Some(at) = memchr::memchr3(b'%', b'!', b'"', rest.as_bytes()) {
            let (before, after) = rest.split_at(at + 1);
            self.line.push_str(before);
            let is_string = before.ends_with('"');
            let (taken, after) = after.split_at(match is_string {
                true => after.find('"').map_or(after.len(), |end| end + 1),
                false => after.bytes().take_while(u8::is_ascii_digit).count(),
            });
            if is_string || taken.is_empty() {
                self.line.push_str(taken);
            } else {
                let seen =
                    if before.ends_with('%') { &mut self.registers } else { &mut self.metadata };
                self.line.push_str(itoa::Buffer::new().format(seen.insert_full(taken).0));
            }
            rest = after;
        }
        self.line.push_str(rest);
        &self.line
    }

    /// Each register that was mentioned, with its class, which the body need not show.
    fn classes(&self, function: &Function) -> Vec<(&'t str, String)> {
        let mut classes: Vec<_> = self.registers.iter().map(|&n| (n, String::new())).collect();
        for reg in function.vregs.iter() {
            if let LabelKind::Number(number) = function.vregs.label(reg).kind()
                && let Some(at) = self.registers.get_index_of(itoa::Buffer::new().format(number))
            {
                Writer::new(&mut classes[at].1, function).class_of(reg);
            }
        }
        classes
    }
}

impl Difference {
    /// A function that the actual side lacks.
    fn only_expected(name: &str) -> Difference {
        Difference { function: name.into(), place: None, expected: Some(name.into()), actual: None }
    }

    /// A function that the expected side lacks.
    fn only_actual(name: &str) -> Difference {
        Difference { function: name.into(), place: None, expected: None, actual: Some(name.into()) }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(place) = &self.place else {
            let cause = if self.actual.is_none() { "missing" } else { "not expected" };
            return write!(f, "{}: this function is {cause}", self.function);
        };
        let [expected, actual] =
            [&self.expected, &self.actual].map(|line| line.as_deref().unwrap_or("(nothing more)"));
        write!(f, "{}, in {place}:\n  expected: {expected}\n  actual:   {actual}", self.function)
    }
}

/// Gathers the results of comparing functions one by one.
impl FromIterator<Option<Difference>> for Diff {
    fn from_iter<I: IntoIterator<Item = Option<Difference>>>(results: I) -> Diff {
        let mut diff = Diff::default();
        for result in results {
            diff.identical += usize::from(result.is_none());
            diff.differences.extend(result);
        }
        diff
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.differences.iter().try_for_each(|difference| writeln!(f, "{difference}"))?;
        let total = self.identical + self.differences.len();
        write!(f, "{} of {total} functions identical", self.identical)
    }
}
