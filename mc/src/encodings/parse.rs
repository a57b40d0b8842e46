//! Reads the text of encodings.

use std::hash::Hash;
use std::str::FromStr;

use dagmir_mir::machine::Machine;
use dagmir_mir::text::{ParseError, ParseErrorKind};
use rustc_hash::FxHashMap;

use super::Encodings;
use super::tables::{Entry, Field, Kind, List, Slice, Stretch, Tables};

type Result<T> = std::result::Result<T, ParseError>;

/// What `_` stands for in a list.
const NO_VALUE: (i64, i64) = (1, 0);

impl Encodings {
    /// Reads the encodings of a machine, from a file of their own or from its description. The manual's page on objects has their format.
    pub fn parse(machine: &Machine, text: &str) -> Result<Encodings> {
        let registers = vec![0; machine.register_count() + 1];
        let (mut numbers, mut dwarf_numbers) = (registers.clone(), registers);
        let (mut entry_of, mut entries) = (vec![0; machine.opcode_count()], Vec::new());
        let (mut pools, mut has_begun) = (Pools::default(), false);
        let mut is_description = false;
        for rest in text
            .trim_start_matches('\u{feff}')
            .split(['\n', '\r'])
            .filter_map(|line| line.split('#').next())
        {
            let mut line = Line { text, rest: rest.trim(), last: rest };
            if line.rest.is_empty() {
                continue;
            } else if !std::mem::replace(&mut has_begun, true) {
                is_description = line.eat("dagmir-target");
                if !is_description {
                    line.expect("dagmir-encodings")?;
                }
                line.expect("1")?;
            } else if line.eat("register") {
                let word = line.next();
                let (first, last) = word.split_once("..").unwrap_or((word, word));
                let index = |name| {
                    machine.register(name).map(|reg| reg.index()).map_err(|it| line.error(it))
                };
                let run = index(first)?..=index(last)?;
                line.require(!run.is_empty(), "registers in the order of their declarations")?;
                line.expect("=")?;
                line.count_up(&mut numbers[run.clone()])?;
                if line.eat("dwarf") {
                    line.bracketed(|line| line.count_up(&mut dwarf_numbers[run]))?;
                }
            } else if is_description && { line }.next() != "encode" {
                continue;
            } else {
                line.expect("encode")?;
                let opcode = machine.opcode(line.next()).map_err(|it| line.error(it))?;
                line.require(entry_of[opcode.index()] == 0, "an opcode with no encoding yet")?;
                entries.push(pools.entry(&mut line, machine.descriptor(opcode).operands().len())?);
                entry_of[opcode.index()] = entries.len() as u16;
            }
            line.expect("")?;
        }
        Ok(Encodings(Tables {
            numbers: numbers.into(),
            dwarf_numbers: dwarf_numbers.into(),
            entry_of: entry_of.into(),
            entries: entries.into(),
            fields: pools.fields.items.into(),
            slices: pools.slices.items.into(),
            ranges: pools.ranges.items.into(),
        }))
    }
}

/// A table in which equal stretches are shared.
struct Pool<T> {
    items: Vec<T>,
    known: FxHashMap<Vec<T>, Stretch>,
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Pool { items: Vec::new(), known: FxHashMap::default() }
    }
}

impl<T: Copy + Eq + Hash> Pool<T> {
    fn add(&mut self, stretch: Vec<T>) -> Stretch {
        *self.known.entry(stretch).or_insert_with_key(|new| {
            self.items.extend(new);
            ((self.items.len() - new.len()) as u32, new.len() as u32)
        })
    }
}

#[derive(Default)]
struct Pools {
    fields: Pool<Field>,
    slices: Pool<Slice>,
    ranges: Pool<(i64, i64)>,
}

impl Pools {
    fn entry(&mut self, line: &mut Line<'_>, operand_count: usize) -> Result<Entry> {
        let mut operands = Vec::new();
        line.expect("(")?;
        while !line.eat(")") {
            if !operands.is_empty() {
                line.expect(",")?;
            }
            let name = line.next();
            operands.push((name, self.field(line, name)?, Vec::new()));
        }
        line.require(operands.len() == operand_count, "a field for each operand of the opcode")?;
        line.expect("=")?;

        // The word's size is not known yet, so it is filled from the top.
        let (mut bits, mut free) = (0u64, 64u8);
        while let word = line.next()
            && !word.is_empty()
        {
            let fixed = u64::from_str_radix(word, 2).ok();
            let operand = operands.iter_mut().find(|it| it.0 == word && word != "_");
            line.require(fixed.is_some() || operand.is_some(), "bits, or an operand's name")?;
            let (from, width) = if fixed.is_some() { (0, word.len()) } else { line.slice()? };
            line.require(width <= free.into(), "at most 64 bits in all")?;
            free -= width as u8;
            bits |= fixed.unwrap_or(0) << free;
            if let Some((.., slices)) = operand {
                slices.push(Slice { from, to: free, width: width as u8 });
            }
        }
        line.require(free < 64 && free.is_multiple_of(8), "bits that make whole bytes")?;

        let mut fields = Vec::new();
        for (_, field, mut slices) in operands {
            slices.iter_mut().for_each(|slice| slice.to -= free);
            let used = slices.iter().fold(0, |used, slice| used | slice.mask() << slice.from);
            let shift = match (&slices[..], field.list, field.counts_down) {
                ([only], List::Any, false) if only.from == 0 => Some(only.to),
                _ => None,
            };
            fields.push(Field { used, shift, slices: self.slices.add(slices), ..field });
        }
        Ok(Entry { bits: bits >> free, size: 8 - free / 8, fields: self.fields.add(fields) })
    }

    /// All but its bits.
    fn field(&mut self, line: &mut Line<'_>, name: &str) -> Result<Field> {
        let (kind, list) = (Kind::Ignored, List::Any);
        let mut field = Field {
            kind,
            origin: 0,
            counts_down: false,
            is_relative: false,
            list,
            used: 0,
            slices: (0, 0),
            shift: None,
        };
        if name == "_" {
            return Ok(field);
        }
        line.require(name.starts_with(char::is_alphabetic), "an operand's name")?;
        line.expect(":")?;
        field.kind = match line.next() {
            "reg" => Kind::Register,
            "signed" => Kind::Signed,
            "unsigned" => Kind::Unsigned,
            _ => return Err(line.unexpected("`reg`, `signed` or `unsigned`")),
        };
        if field.kind != Kind::Signed && line.eat("one-of") {
            let choice = |line: &mut Line<'_>| match line.eat("_") {
                true => Ok(NO_VALUE),
                false => line.number().map(|value| (value, value)),
            };
            return Ok(Field { list: List::OneOf(self.ranges.add(line.list(choice)?)), ..field });
        }
        field.is_relative = field.kind == Kind::Signed && line.eat("relative");
        field.counts_down = line.eat("down-from");
        if field.counts_down || line.eat("from") {
            field.origin = line.bracketed(Line::number)?;
        }
        if line.eat("except") {
            field.list = List::Except(self.ranges.add(disjoint(line.list(Line::range)?)));
        }
        Ok(field)
    }
}

#[derive(Clone, Copy)]
struct Line<'t> {
    text: &'t str,
    rest: &'t str,
    /// The token that errors point at.
    last: &'t str,
}

impl<'t> Line<'t> {
    /// A word or a mark, which is empty at the end.
    fn next(&mut self) -> &'t str {
        let rest = self.rest.trim_start();
        let ends_word = |it: char| it.is_whitespace() || "()[]:,=".contains(it);
        let length = rest.find(ends_word).map_or(rest.len(), |length| length.max(1));
        (self.last, self.rest) = rest.split_at(length);
        self.last
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = { *self }.next() == token;
        if is_next {
            self.next();
        }
        is_next
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.next() == token { Ok(()) } else { Err(self.unexpected(&shown(token))) }
    }

    fn require(&self, holds: bool, expected: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    fn number<T: FromStr>(&mut self) -> Result<T> {
        self.next().parse().map_err(|_| self.unexpected("a number that is in range"))
    }

    /// Numbers registers from the number that stands here. Each is kept one too large.
    fn count_up(&mut self, numbers: &mut [u16]) -> Result<()> {
        let first = usize::from(self.number::<u16>()?);
        self.require(first + numbers.len() <= u16::MAX.into(), "a smaller number")?;
        numbers.iter_mut().zip(first + 1..).for_each(|(own, number)| *own = number as u16);
        Ok(())
    }

    fn range(&mut self) -> Result<(i64, i64)> {
        let word = self.next();
        let (first, last) = word.split_once("..").unwrap_or((word, word));
        first.parse().ok().zip(last.parse().ok()).ok_or_else(|| self.unexpected("`N` or `N..M`"))
    }

    /// The lowest bit and the width of `[11:5]` or `[3]`.
    fn slice(&mut self) -> Result<(u8, usize)> {
        self.expect("[")?;
        let high: u8 = self.number()?;
        let low = if self.eat(":") { self.number()? } else { high };
        self.require(low <= high && high < 64, "bits below 64, the highest first")?;
        self.expect("]").map(|()| (low, usize::from(high - low) + 1))
    }

    fn bracketed<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let found = inside(self)?;
        self.expect(")").map(|()| found)
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("(")?;
        std::iter::from_fn(|| (!self.eat(")")).then(|| item(self))).collect()
    }

    fn unexpected(&self, expected: &str) -> ParseError {
        self.error(ParseErrorKind::Unexpected {
            expected: expected.into(),
            found: shown(self.last),
        })
    }

    fn error(&self, kind: impl Into<ParseErrorKind>) -> ParseError {
        let start = self.last.as_ptr().addr() - self.text.as_ptr().addr();
        ParseError::new(self.text, start..start + self.last.len(), kind)
    }
}

/// The same numbers, in ranges that rise and do not overlap.
fn disjoint(mut ranges: Vec<(i64, i64)>) -> Vec<(i64, i64)> {
    ranges.retain(|(first, last)| first <= last);
    ranges.sort_unstable();
    let mut end = None;
    ranges.retain_mut(|(first, last)| {
        let is_new = end.is_none_or(|end| end < *last);
        if is_new {
            *first = end.map_or(*first, |end: i64| (end + 1).max(*first));
            end = Some(*last);
        }
        is_new
    });
    ranges
}

fn shown(token: &str) -> String {
    if token.is_empty() { "the end of the line".into() } else { format!("`{token}`") }
}
