//! The top-level keys of one function's document.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::tables::Tables;
use super::yaml::{Scalar, Yaml, indentation};
use crate::machine::Opcode;
use crate::text::lines;
use crate::text::{ParseError, Reader, Scanner, SourceLines};
use crate::{Function, Operand, Properties, Verbatim, VerbatimValue};

const BOOLEAN: &str = "`true` or `false`";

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
    mut function: Function,
    lines: Option<&mut SourceLines>,
) -> Result<Function, ParseError> {
    function.properties = Properties::empty();
    let mut body = span.end..span.end;
    let mut tables = Tables::new(source, Reader::new(Scanner::new(source, body.clone()), function));
    let mut stated = Properties::empty();
    let mut yaml = Yaml::new(source, span);
    each_key(&mut yaml, |yaml, key| {
        let function = &mut tables.reader.function;
        if let Some(flag) = property(&key.text, Properties::FRAME.complement()) {
            stated |= flag;
            function.properties.set(flag, yaml.parsed(BOOLEAN)?);
            return Ok(());
        }
        match &*key.text {
            "name" => drop(yaml.scalar()?),
            "body" => body = yaml.block_text()?,
            "frameInfo" => frame_info(source, yaml, function)?,
            _ if tables.read(yaml, &key.text)? => {}
            _ => {
                let value = verbatim_value(&source[yaml.raw()]);
                let key = source[key.span.clone()].to_owned();
                tables.reader.function.add_verbatim(Verbatim { key, value });
            }
        }
        Ok(())
    })?;
    if !yaml.is_finished() {
        let rest = yaml.raw();
        return Err(yaml.error(rest, "the function has already ended"));
    }
    tables.reader.scan = Scanner::new(source, body);
    tables.reader.body(lines)?;
    let mut function = tables.finish()?;
    infer_properties(&mut function, stated);
    Ok(function)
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
            into.properties.set(flag, yaml.parsed(BOOLEAN)?);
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

/// `text` starts right after a key's colon.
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
