//! Finds the IR module in a MIR file.

use memchr::memmem;

use super::yaml::indentation;
use crate::text::lines;

/// Whether LLVM wrote this block of text, which starts with its `|`.
pub(super) fn is_llvms(ir: &str) -> bool {
    ir.trim_start_matches('|').trim_start().starts_with("; ModuleID")
}

/// How much of a document is its block of IR. A function may follow that without a `---`.
pub(super) fn length(document: &str) -> usize {
    let is_text = |line: &&str| !matches!(line.trim_ascii().as_bytes(), [] | [b'#', ..]);
    let mut content = lines::of(document).skip(1).filter(is_text);
    let is_indented = |line: &str| indentation(line).0 > 0;
    // Going through a large module by lines would hold up all threads.
    let is_all_ir = is_llvms(document) && memmem::find(document.as_bytes(), b"\nname:").is_none();
    if is_all_ir || !content.next().is_some_and(is_indented) {
        return document.len();
    }
    let first_key = content.find(|line| !is_indented(line));
    first_key.map_or(document.len(), |line| line.as_ptr().addr() - document.as_ptr().addr())
}
