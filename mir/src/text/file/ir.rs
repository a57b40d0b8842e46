//! The little that a MIR reader needs to know about the IR module.

use std::borrow::Cow;

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::yaml::indentation;
use crate::text::{lines, unquote};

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

/// The last target triple. LLVM allows none after a function, so the search ends early.
pub(super) fn triple(ir: &str) -> Option<&str> {
    let is_triple = |line: &&str| line.starts_with("target triple");
    let lines = lines::of(ir).map(str::trim_ascii_start).skip_while(|line| !is_triple(line));
    let head = lines.take_while(|line| !line.starts_with("define"));
    head.filter(is_triple).last()?.split('"').nth(1)
}

/// What each function says about its processor.
#[derive(Debug, Default)]
pub(super) struct IrSummary<'s> {
    /// For each function, the rest of its `define` line.
    definitions: FxHashMap<Cow<'s, str>, &'s str>,
    /// The same for those that have only a number.
    unnamed: Vec<&'s str>,
    /// For each attribute group, its attributes.
    groups: FxHashMap<u32, &'s str>,
}

impl<'s> IrSummary<'s> {
    pub(super) fn new(ir: &'s str) -> IrSummary<'s> {
        let mut summary = IrSummary::default();
        for line in lines::of(ir) {
            summary.note(line.trim_ascii_start());
        }
        summary
    }

    fn note(&mut self, line: &'s str) -> Option<()> {
        if line.starts_with("define") {
            let (_, rest) = line.split_once('@')?;
            let length = match rest.strip_prefix('"') {
                Some(quoted) => quoted.find('"')? + 2,
                None => rest.find(['(', ' '])?,
            };
            let (name, rest) = rest.split_at(length);
            if name.bytes().all(|byte| byte.is_ascii_digit()) {
                self.unnamed.push(rest);
            }
            self.definitions.insert(unquote(name).ok()?, rest);
        } else if let Some(rest) = line.strip_prefix("attributes #") {
            let (number, attributes) = rest.split_once('=')?;
            self.groups.insert(number.trim().parse().ok()?, attributes);
        }
        Some(())
    }

    /// The value of a string attribute. `key` includes its quotes. If the function has no name,
    /// `rank` says which of those it is.
    pub(super) fn attribute(&self, name: &str, rank: usize, key: &str) -> Option<&'s str> {
        let line =
            if name.is_empty() { self.unnamed.get(rank) } else { self.definitions.get(name) };
        let line = *line?;
        let groups = line.split(" #").skip(1).filter_map(|rest| {
            let number = rest.split(|c: char| !c.is_ascii_digit()).next()?;
            self.groups.get(&number.parse().ok()?).copied()
        });
        let mut texts = std::iter::once(line).chain(groups);
        let rest = texts.find_map(|text| text.split_once(key))?.1;
        rest.strip_prefix('=').map_or(Some(""), |value| value.split('"').nth(1))
    }
}
