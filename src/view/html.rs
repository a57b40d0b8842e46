//! Text in HTML.

use std::fmt;

use dagmir_mir::BlockId;

/// Displays text so that it stays text, in an element or in a quoted attribute.
pub(super) struct Escaped<'a>(pub(super) &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&html_escape::encode_quoted_attribute(self.0))
    }
}

/// Displays text in an element, with each `%bb.N` as a link to that block.
pub(super) struct Linked<'a>(pub(super) &'a str);

impl fmt::Display for Linked<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut pieces = self.0.split("%bb.");
        Escaped(pieces.next().unwrap_or_default()).fmt(f)?;
        for piece in pieces {
            let rest = piece.trim_start_matches(|letter: char| letter.is_ascii_digit());
            match &piece[..piece.len() - rest.len()] {
                number if number.is_empty() || rest.starts_with('…') => write!(f, "%bb.{number}"),
                number => write!(f, "<a data-go={number}>%bb.{number}</a>"),
            }?;
            Escaped(rest).fmt(f)?;
        }
        Ok(())
    }
}

/// One column's HTML for each block.
#[derive(Default)]
pub(super) struct Cells(Vec<String>);

impl Cells {
    pub(super) fn of(&mut self, block: BlockId) -> &mut String {
        self.0.resize(self.0.len().max(block.index() + 1), String::new());
        &mut self.0[block.index()]
    }
}
