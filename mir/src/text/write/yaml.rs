//! YAML scalars, quoted exactly when LLVM would quote them.

use super::Writer;

impl Writer<'_> {
    /// Writes a top-level key, padded as LLVM pads it.
    pub(super) fn key(&mut self, key: &str) -> &mut Self {
        const PADDING: &str = "                ";
        let padding = PADDING.get(key.trim_start().len()..).filter(|rest| !rest.is_empty());
        self.text(key).text(":").text(padding.unwrap_or(" "))
    }

    /// Writes `text` so that YAML reads it back as the same string. Inside braces or brackets,
    /// which is what `in_flow` means, a comma would end a bare scalar.
    pub(super) fn scalar(&mut self, text: &str, in_flow: bool) -> &mut Self {
        if text.chars().any(|c| !(c == '\t' || (' '..='~').contains(&c))) {
            return self.double_quoted(text);
        }
        let is_safe =
            |c: char| c.is_ascii_alphanumeric() || "_-^. \t".contains(c) || (c == ',' && !in_flow);
        let is_bare = text.chars().all(is_safe)
            && text.trim() == text
            && !text.starts_with(['-', ','])
            && !looks_typed(text);
        match is_bare {
            true => self.text(text),
            false => self.text("'").text(&text.replace('\'', "''")).text("'"),
        }
    }

    fn double_quoted(&mut self, text: &str) -> &mut Self {
        self.text("\"");
        for c in text.chars() {
            match c {
                '"' | '\\' => self.text("\\").display(c),
                '\0' => self.text("\\0"),
                '\t' => self.text("\\t"),
                '\n' => self.text("\\n"),
                '\r' => self.text("\\r"),
                '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                    self.display(format_args!("\\u{:04X}", u32::from(c)))
                }
                _ if c.is_control() => self.display(format_args!("\\x{:02X}", u32::from(c))),
                _ => self.display(c),
            };
        }
        self.text("\"")
    }
}

/// Whether YAML would take bare `text` for nothing, a boolean or a number.
fn looks_typed(text: &str) -> bool {
    const WORDS: [&str; 16] = [
        "", "null", "Null", "NULL", "true", "True", "TRUE", "false", "False", "FALSE", ".nan",
        ".NaN", ".NAN", ".inf", ".Inf", ".INF",
    ];
    let in_radix = |prefix, radix| {
        let digits = text.strip_prefix(prefix).filter(|digits| !digits.is_empty());
        digits.is_some_and(|digits: &str| digits.chars().all(|c| c.is_digit(radix)))
    };
    let starts_as_number = text.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    WORDS.contains(&text)
        || in_radix("0x", 16)
        || in_radix("0o", 8)
        || (starts_as_number && text.parse::<f64>().is_ok())
}
