//! The top-level keys of one function's document.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::tables::Tables;
use super::yaml::{Scalar, Yaml, indentation};
use crate::machine::Opcode;
use crate::text::lines;
use crate::text::{ParseError, Reader, Scanner, SourceLines};
use crate::{Function, Operand, Properties, Verbatim, VerbatimValue};

/// The keys of `frameInfo` that hold numbers.
const FRAME_NUMBERS: [&str; 6] = [
    "maxAlignment",
    "stackSize",
    "offsetAdjustment",
    "maxCallFrameSize",
    "cvBytesOfCalleeSavedRegisters",
    "localFrameSize",
];

/// The value of the key `name`.
pub(super) fn name(mut yaml: Yaml<'_>) -> Result<Scalar<'_>, ParseError> {
    let mut keys = yaml.mapping()?;
    let mut first = None;
    while let Some(key) = yaml.next_key(&mut keys)? {
        if key.text == "name" {
            return yaml.scalar();
        }
        first.get_or_insert(key.span);
        yaml.raw();
    }
    Err(yaml.error(first.unwrap_or_else(|| yaml.clone().raw()), "this function has no `name`"))
}

/// Fills in `function` from the document in the bytes `span` of `source`.
pub(super) fn read(
    source: &str,
    span: Range<usize>,
    function: Function,
    lines: Option<&mut SourceLines>,
) -> Result<Function, ParseError> {
    let (head, body) = Head::read(source, span.clone(), function)?;
    let spelled = match body {
        Body::InPlace(body) => return head.with_body(Scanner::new(source, body), lines),
        Body::Interned(spelled) => spelled,
    };
    // The scanner reads in place, so it gets a copy of the document with the plain body after it.
    let copy = format!("{}\n{}", &source[span.clone()], spelled.text);
    let begun = &head.tables.reader.function;
    let head = Head::read(&copy, 0..span.len(), Function::new(begun.name(), begun.subtarget()));
    let body = Scanner::new(&copy, span.len()..copy.len());
    head.and_then(|(head, _)| head.with_body(body, None)).map_err(|error| {
        let place = match error.span() {
            Range { start, end } if end <= span.len() => span.start + start..span.start + end,
            _ => spelled.span,
        };
        ParseError::new(source, place, error.kind().clone())
    })
}

/// All of a document but its body.
struct Head<'s> {
    tables: Tables<'s>,
    /// The properties that it has a key for.
    stated: Properties,
}

enum Body<'s> {
    /// The lines below a `|`.
    InPlace(Range<usize>),
    /// Any other string.
    Interned(Scalar<'s>),
}

impl<'s> Head<'s> {
    fn read(
        source: &'s str,
        span: Range<usize>,
        mut function: Function,
    ) -> Result<(Head<'s>, Body<'s>), ParseError> {
        function.properties = Properties::empty();
        let mut body = Body::InPlace(span.end..span.end);
        let reader = Reader::new(Scanner::new(source, span.end..span.end), function);
        let mut tables = Tables::new(source, reader);
        let mut stated = Properties::empty();
        let mut yaml = Yaml::new(source, span);
        each_key(&mut yaml, |yaml, key| {
            let function = &mut tables.reader.function;
            if let Some(flag) = property(&key.text, Properties::FRAME.complement()) {
                stated |= flag;
                function.properties.set(flag, yaml.parsed()?);
                return Ok(());
            }
            match &*key.text {
                "name" => drop(yaml.scalar()?),
                "body" => {
                    body = match yaml.literal_lines() {
                        Some(lines) => Body::InPlace(lines),
                        None => Body::Interned(yaml.scalar()?),
                    }
                }
                "frameInfo" => frame_info(source, yaml, function)?,
                "machineFunctionInfo" => function_info(source, yaml, function),
                _ if tables.read(yaml, &key.text)? => {}
                _ => carry(&mut tables.reader.function, &key.text, &source[yaml.raw()]),
            }
            Ok(())
        })?;
        if !yaml.is_finished() {
            let rest = yaml.raw();
            return Err(yaml.error(rest, "the function has already ended"));
        }
        Ok((Head { tables, stated }, body))
    }

    fn with_body(
        mut self,
        body: Scanner<'s>,
        lines: Option<&mut SourceLines>,
    ) -> Result<Function, ParseError> {
        self.tables.reader.scan = body;
        self.tables.reader.body(lines)?;
        let mut function = self.tables.finish()?;
        infer_properties(&mut function, self.stated);
        Ok(function)
    }
}

/// Reads a mapping whose keys may be anything, but only once each.
fn each_key<'s>(
    yaml: &mut Yaml<'s>,
    mut value: impl FnMut(&mut Yaml<'s>, &Scalar<'s>) -> Result<(), ParseError>,
) -> Result<(), ParseError> {
    let mut keys = yaml.mapping()?;
    let mut seen = FxHashSet::with_capacity_and_hasher(48, Default::default());
    while let Some(key) = yaml.next_key(&mut keys)? {
        if !seen.insert(key.text.clone()) {
            return Err(yaml.duplicate(key));
        }
        if !key.text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)) {
            return Err(yaml.error(key.span, "a key is a single word"));
        }
        value(yaml, &key)?;
    }
    Ok(())
}

fn property(key: &str, among: Properties) -> Option<Properties> {
    Properties::from_word(key).filter(|&flag| among.contains(flag))
}

fn frame_info(source: &str, yaml: &mut Yaml<'_>, into: &mut Function) -> Result<(), ParseError> {
    let mut carried = Vec::new();
    each_key(yaml, |yaml, key| {
        if let Some(flag) = property(&key.text, Properties::FRAME) {
            into.properties.set(flag, yaml.parsed()?);
            return Ok(());
        }
        // Passes read these, so each has one spelling from here on.
        if FRAME_NUMBERS.contains(&&*key.text) {
            let number: i128 = yaml.parsed()?;
            carried.push(format!("{:16} {number}", format!("{}:", key.text)));
            return Ok(());
        }
        let margin = yaml.key_column();
        let mut value = lines::of(&source[yaml.raw()]);
        carried.push(format!("{}:{}", key.text, value.next().unwrap_or_default().trim_end()));
        carried.extend(content(value).map(|line| outdented(line, margin)));
        Ok(())
    })?;
    if !carried.is_empty() {
        let value = VerbatimValue::Lines(carried);
        into.add_verbatim(Verbatim { key: "frameInfo".to_owned(), value });
    }
    Ok(())
}

/// Carries a target's function info along, and reserves the registers that it sets aside.
fn function_info(source: &str, yaml: &mut Yaml<'_>, into: &mut Function) {
    let (machine, mut inner) = (into.machine(), yaml.clone());
    carry(into, "machineFunctionInfo", &source[yaml.raw()]);
    if machine.reserving_keys().next().is_none() {
        return;
    }
    let mut reserve = |yaml: &mut Yaml<'_>| {
        let name = yaml.scalar()?.text;
        machine
            .register(name.trim_start_matches('$'))
            .into_iter()
            .for_each(|reg| into.reserve(reg));
        Ok(())
    };
    // Whatever is wrong in there is for the target to find.
    let _ = each_key(&mut inner, |yaml, key| {
        if !machine.reserving_keys().any(|known| known == key.text) {
            yaml.raw();
            return Ok(());
        }
        if yaml.is_at_sequence() { yaml.sequence(&mut reserve) } else { reserve(yaml) }
    });
}

/// `text` starts right after the key's colon.
fn carry(into: &mut Function, key: &str, text: &str) {
    into.add_verbatim(Verbatim { key: key.to_owned(), value: verbatim_value(text) });
}

fn verbatim_value(text: &str) -> VerbatimValue {
    let first = lines::of(text).next().unwrap_or_default().trim_ascii();
    let below = || content(lines::of(text).skip(1));
    if first.is_empty() || first.starts_with('#') {
        let margin = below().map(|line| indentation(line).0).min().unwrap_or(0);
        return VerbatimValue::Lines(below().map(|line| outdented(line, margin)).collect());
    }
    let joined = |text: String, line| text + "\n" + &outdented(line, 0);
    VerbatimValue::Inline(below().fold(first.to_owned(), joined))
}

/// The lines that are neither blank nor comments.
fn content<'s>(lines: impl Iterator<Item = &'s str>) -> impl Iterator<Item = &'s str> {
    lines.filter(|line| !matches!(line.trim_ascii().as_bytes(), [] | [b'#', ..]))
}

fn outdented(line: &str, margin: usize) -> String {
    let (column, rest) = indentation(line);
    " ".repeat(column.saturating_sub(margin)) + rest.trim_ascii_end()
}

/// Works out the properties that a document may leave to its body.
fn infer_properties(function: &mut Function, stated: Properties) {
    let inferable =
        Properties::NO_PHIS | Properties::SSA | Properties::NO_VREGS | Properties::HAS_FAKE_USES;
    if stated.contains(inferable) {
        return;
    }
    let mut found = Properties::NO_PHIS | Properties::SSA;
    found.set(Properties::NO_VREGS, function.vregs.is_empty());
    let mut has_def = vec![false; function.vregs.len()];
    for id in function.all_instrs() {
        if function[id].is_phi() {
            found -= Properties::NO_PHIS;
        } else if function[id].opcode == Opcode::FAKE_USE {
            found |= Properties::HAS_FAKE_USES;
        }
        for def in function.operands(id).iter().filter_map(Operand::as_reg).filter(|r| r.is_def()) {
            if let Some(reg) = def.reg.virt()
                && (std::mem::replace(&mut has_def[reg.index()], true) || def.sub.is_some())
            {
                found -= Properties::SSA;
            }
        }
    }
    function.properties |= found - stated;
}
