//! Finds the statements of an IR module that make up its outline.

use std::ops::Range;

use memchr::memchr;

pub(super) enum Statement<'s> {
    Function(Heading<'s>),
    /// A variable's or an alias's name, and what follows it.
    Variable(&'s str, &'s str),
    /// The name of a group of attributes, such as `#0`, and its list.
    Group(&'s str, &'s str),
}

/// What declares or defines a function, up to the end of the line on which its parameters end.
#[derive(Debug)]
pub(super) struct Heading<'s> {
    pub(super) is_definition: bool,
    /// What stands before its name.
    pub(super) qualifiers: &'s str,
    pub(super) name: &'s str,
    /// From where function attributes can stand to its end.
    pub(super) attributes: &'s str,
}

/// Each with its bytes, which are whole lines.
pub(super) fn statements(ir: &str) -> impl Iterator<Item = (Range<usize>, Statement<'_>)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        while end < ir.len() {
            let start = end;
            end = line_end(ir, start);
            let line = ir[start..end].trim_ascii_start();
            let found = match line.as_bytes() {
                [b'@', ..] => {
                    split_name(&line[1..]).map(|(name, rest)| Statement::Variable(name, rest))
                }
                [b'a', ..] => group(line),
                [b'd', ..] => heading(ir, start, &mut end).map(Statement::Function),
                _ => None,
            };
            if let Some(statement) = found {
                return Some((start..end, statement));
            }
        }
        None
    })
}

fn line_end(text: &str, from: usize) -> usize {
    memchr(b'\n', &text.as_bytes()[from..]).map_or(text.len(), |at| from + at + 1)
}

fn split_name(text: &str) -> Option<(&str, &str)> {
    Some(text.split_at(match text.strip_prefix('"') {
        Some(quoted) => quoted.find('"')? + 2,
        None => text.find([' ', '\t', '=', '('])?,
    }))
}

fn group(line: &str) -> Option<Statement<'_>> {
    let (name, list) = line.strip_prefix("attributes")?.split_once('=')?;
    Some(Statement::Group(name.trim(), list))
}

/// Moves `end` on if the parameters go on below the first line.
fn heading<'s>(ir: &'s str, start: usize, end: &mut usize) -> Option<Heading<'s>> {
    let line = &ir[start..*end];
    let keyword =
        line.split_whitespace().next().filter(|it| matches!(*it, "define" | "declare"))?;
    let (at, _) = unquoted(line).find(|&(_, byte)| byte == b'@')?;
    let (name, rest) = split_name(&line[at + 1..])?;
    let (parameters, mut depth) = (*end - rest.len(), 0);
    let close = unquoted(&ir[parameters..]).find(|&(_, byte)| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0 && byte == b')'
    });
    let after = close.map_or(ir.len(), |(close, _)| parameters + close + 1);
    *end = line_end(ir, after);
    let mut rest = &ir[after..*end];
    for word in ["local_unnamed_addr", "unnamed_addr"] {
        rest = rest.trim_start().strip_prefix(word).unwrap_or(rest);
    }
    let space = rest.trim_start().strip_prefix("addrspace").and_then(|it| it.split_once(')'));
    let attributes = space.map_or(rest, |(_, after)| after);
    Some(Heading { is_definition: keyword == "define", qualifiers: &line[..at], name, attributes })
}

/// The bytes outside double quotes, with their offsets.
fn unquoted(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut is_quoted = false;
    text.bytes().enumerate().filter(move |&(_, byte)| {
        is_quoted ^= byte == b'"';
        !is_quoted
    })
}
