//! How IR and MIR write names and strings.

use std::borrow::Cow;

/// Why a quoted name stands for no text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SpellingError {
    /// It has a stray `\`.
    #[error(r"`\` needs another `\` or two hexadecimal digits")]
    Escape,
    /// Its bytes are no text.
    #[error("this name is not UTF-8")]
    NotUtf8,
}

/// The text that a name stands for, whether or not it is in double quotes.
pub fn unquote(spelled: &str) -> Result<Cow<'_, str>, SpellingError> {
    if !spelled.starts_with('"') {
        return Ok(spelled.into());
    }
    let text = match unquote_bytes(spelled)? {
        Cow::Borrowed(bytes) => str::from_utf8(bytes).ok().map(Cow::Borrowed),
        Cow::Owned(bytes) => String::from_utf8(bytes).ok().map(Cow::Owned),
    };
    text.ok_or(SpellingError::NotUtf8)
}

/// The same for a string, which may have any bytes.
pub fn unquote_bytes(spelled: &str) -> Result<Cow<'_, [u8]>, SpellingError> {
    let inner = spelled.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let Some(mut rest) = inner.filter(|inner| inner.contains('\\')).map(str::as_bytes) else {
        return Ok(inner.unwrap_or(spelled).as_bytes().into());
    };
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let mut bytes = Vec::with_capacity(rest.len());
    while let [first, tail @ ..] = rest {
        let (byte, length) = match (first, tail) {
            (b'\\', [b'\\', ..]) => (b'\\', 2),
            (b'\\', _) => match (tail.first().and_then(digit), tail.get(1).and_then(digit)) {
                (Some(high), Some(low)) => ((high * 16 + low) as u8, 3),
                _ => return Err(SpellingError::Escape),
            },
            _ => (*first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    Ok(bytes.into())
}

/// `text` in double quotes, with `\XX` for every byte that is not printable ASCII.
pub fn quote(text: impl AsRef<[u8]>) -> String {
    let text = text.as_ref();
    let mut quoted = String::with_capacity(text.len() + 2);
    quoted.push('"');
    for &byte in text {
        match byte {
            b'\\' => quoted.push_str(r"\\"),
            b' '..=b'~' if byte != b'"' => quoted.push(byte.into()),
            _ => quoted.push_str(&format!(r"\{byte:02X}")),
        }
    }
    quoted.push('"');
    quoted
}

/// How IR and MIR spell the name `text`: bare where they can, and otherwise in quotes.
pub fn spell(text: &str) -> Cow<'_, str> {
    // With no branch, this becomes vector code for the long names of C++ and Rust.
    let is_bare = |byte: u8| {
        let is_letter = (byte | 0x20).wrapping_sub(b'a') < 26;
        is_letter | byte.is_ascii_digit() | (byte.wrapping_sub(b'-') < 2) | (byte == b'_')
    };
    let are_bare = text.bytes().fold(true, |all, byte| all & is_bare(byte));
    let starts_well = text.bytes().next().is_some_and(|first| !first.is_ascii_digit());
    if starts_well && are_bare { text.into() } else { quote(text).into() }
}
