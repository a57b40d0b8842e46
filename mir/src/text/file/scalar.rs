//! What the spellings of a YAML scalar stand for.

use super::yaml::indentation;
use crate::text::lines;

/// A value that YAML can spell in several ways.
pub(super) trait Interned: Sized {
    /// What errors call it.
    const KIND: &str;

    fn read(text: &str) -> Option<Self>;
}

impl Interned for bool {
    const KIND: &str = "`true` or `false`";

    fn read(text: &str) -> Option<bool> {
        match text {
            "true" | "True" | "TRUE" | "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => {
                Some(true)
            }
            "false" | "False" | "FALSE" | "n" | "N" | "no" | "No" | "NO" | "off" | "Off"
            | "OFF" => Some(false),
            _ => None,
        }
    }
}

macro_rules! spelled_integers {
    ($($ty:ty),*) => {$(
        impl Interned for $ty {
            const KIND: &str = "a number";

            fn read(text: &str) -> Option<$ty> {
                integer(text)?.try_into().ok()
            }
        }
    )*};
}

spelled_integers!(u16, u32, u64, usize, i128);

fn integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', b'o', ..] => (8, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let size = i128::from(u64::from_str_radix(digits, radix).ok()?);
    Some(if text.starts_with('-') { -size } else { size })
}

/// A number of bytes. Unlike other numbers, LLVM reads it in decimal even after a zero.
pub(super) struct Alignment(pub(super) u64);

impl Interned for Alignment {
    const KIND: &str = "an alignment";

    fn read(text: &str) -> Option<Alignment> {
        text.parse().ok().or_else(|| u64::read(text)).map(Alignment)
    }
}

pub(super) fn is_null(text: &str) -> bool {
    matches!(text, "~" | "null" | "Null" | "NULL")
}

/// Joins the lines of a plain or quoted scalar. `is_escaped` says whether a `\` can end one.
pub(super) fn fold(text: &str, is_escaped: bool) -> String {
    let (mut folded, mut joint) = (String::new(), "");
    let last = text.matches('\n').count();
    for (number, mut line) in text.split('\n').enumerate() {
        line = if number > 0 { line.trim_ascii_start() } else { line };
        line = if number < last { line.trim_ascii_end() } else { line };
        if line.is_empty() && number > 0 && number < last {
            folded.push('\n');
            joint = "";
            continue;
        }
        let backslashes = line.len() - line.trim_end_matches('\\').len();
        let is_joined = is_escaped && number < last && backslashes % 2 == 1;
        folded.extend([joint, &line[..line.len() - usize::from(is_joined)]]);
        joint = if is_joined { "" } else { " " };
    }
    folded
}

/// The string of a block scalar, from its `|` or `>` on. Its key stands in the column `owner`.
pub(super) fn block(text: &str, owner: usize) -> String {
    let header = text.split_ascii_whitespace().next().unwrap_or_default();
    let content = || lines::of(text).skip(1).filter(|line| !line.starts_with('#'));
    let stated = header.chars().find_map(|c| c.to_digit(10)).map(|more| owner + more as usize);
    let first = || content().find(|line| !line.trim_ascii().is_empty());
    let margin = stated.or_else(|| Some(indentation(first()?).0)).unwrap_or(0);

    let mut string = String::with_capacity(text.len());
    // Where the last line that can be folded ends.
    let mut foldable = None;
    for (column, rest) in content().map(indentation) {
        if column < margin && rest.starts_with('#') {
            continue;
        }
        let can_fold = header.starts_with('>') && column <= margin && !rest.is_empty();
        if let Some(end) = foldable.filter(|_| can_fold) {
            string.pop();
            string.extend((string.len() == end).then_some(' '));
        }
        string.extend(std::iter::repeat_n(' ', column.saturating_sub(margin)));
        string.push_str(rest);
        if !rest.is_empty() {
            foldable = can_fold.then_some(string.len());
        }
        string.push('\n');
    }
    if header.contains('-') {
        string.truncate(string.trim_end_matches('\n').len());
    }
    string
}

/// Undoes the escapes of a string in double quotes, unless one is unknown.
pub(super) fn unescape(text: &str) -> Option<String> {
    const NAMED: [(&str, &str); 2] =
        [("0abtnvfre", "\0\x07\x08\t\n\x0b\x0c\r\x1b"), ("N_LP", "\u{85}\u{a0}\u{2028}\u{2029}")];
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        let (letter, after) = after.split_at_checked(1)?;
        let digits = ["x", "u", "U"].iter().position(|hex| *hex == letter).map_or(0, |at| 2 << at);
        let (code, after) = after.split_at_checked(digits)?;
        plain.push(match letter {
            "\\" | "\"" | "/" | " " | "\t" => letter.chars().next()?,
            _ if digits > 0 => char::from_u32(u32::from_str_radix(code, 16).ok()?)?,
            _ => NAMED.iter().find_map(|(names, meant)| meant.chars().nth(names.find(letter)?))?,
        });
        rest = after;
    }
    Some(plain + rest)
}
