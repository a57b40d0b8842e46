//! Cuts a module into its statements by how their lines start, without reading them.

use memchr::{memchr, memchr_iter, memchr2};

use crate::lexer::{Lexer, is_word};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Type,
    Variable,
    Function,
    Attributes,
    Metadata,
    /// Any other, or what is no statement.
    Other,
}

/// Each statement, with a lexer for it.
pub(crate) fn statements(source: &str) -> Vec<(Kind, Lexer<'_>)> {
    let (bytes, first) =
        (source.as_bytes(), source.len() - source.trim_start_matches('\u{feff}').len());
    let (mut all, mut open, mut is_in_body) = (Vec::new(), (Kind::Other, first, 1), false);
    let (mut start, mut number, mut searched) = (first, 1u32, 0);
    while start <= bytes.len() {
        // A body's lines need no look if the next brace is one that closes it.
        if is_in_body && searched <= start {
            searched = memchr2(b'{', b'}', &bytes[start..]).map_or(usize::MAX, |at| start + at);
            if bytes.get(searched - 1..).is_some_and(|rest| rest.starts_with(b"\n}")) {
                number += memchr_iter(b'\n', &bytes[start..searched]).count() as u32;
                start = searched;
            }
        }
        let end = memchr(b'\n', &bytes[start..]).map_or(bytes.len(), |at| start + at);
        let whole = &bytes[start..end];
        let line = whole.trim_ascii_start();
        // Most lines are instructions, and many of those start as a type's does.
        let is_instruction = is_in_body && line.len() < whole.len() && line.first() == Some(&b'%');
        if !is_instruction && let Some(kind) = kind_of(line) {
            all.push((open.0, Lexer::new(source, open.1..start, open.2)));
            (open, is_in_body) = (
                (kind, start, number),
                line.starts_with(b"define") && line.trim_ascii_end().ends_with(b"{"),
            );
        }
        is_in_body &= line.first() != Some(&b'}');
        (start, number) = (end + 1, number + 1);
    }
    all.push((open.0, Lexer::new(source, open.1..source.len(), open.2)));
    all
}

#[inline]
fn kind_of(line: &[u8]) -> Option<Kind> {
    let starts = |word: &str| {
        line.strip_prefix(word.as_bytes())
            .is_some_and(|rest| rest.first().is_none_or(u8::is_ascii_whitespace))
    };
    Some(match line.first()? {
        b'%' if defined_as(line)?
            .strip_prefix(b"type")?
            .first()
            .is_none_or(|&next| !is_word(next)) =>
        {
            Kind::Type
        }
        b'@' => defined_as(line).map(|_| Kind::Variable)?,
        b'!' => defined_as(line).map(|_| Kind::Metadata)?,
        b'$' | b'^' => defined_as(line).map(|_| Kind::Other)?,
        b'd' if starts("define") || starts("declare") => Kind::Function,
        b'a' if starts("attributes") => Kind::Attributes,
        b't' if starts("target") => Kind::Other,
        b'm' if starts("module") => Kind::Other,
        b's' if line.starts_with(b"source_filename") && defined_as(line).is_some() => Kind::Other,
        _ => return None,
    })
}

/// What follows a name and an `=`.
fn defined_as(line: &[u8]) -> Option<&[u8]> {
    let rest = match &line[1..] {
        [b'"', rest @ ..] => &rest[memchr(b'"', rest)? + 1..],
        rest => &rest[rest.iter().position(|&byte| !is_word(byte))?..],
    };
    Some(rest.trim_ascii_start().strip_prefix(b"=")?.trim_ascii_start())
}
