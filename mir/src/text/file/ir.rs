//! The little that a MIR reader needs to know about the IR module.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::text::{lines, unquote};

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
            self.definitions.insert(unquote(&rest[..length]).ok()?, &rest[length..]);
        } else if let Some(rest) = line.strip_prefix("attributes #") {
            let (number, attributes) = rest.split_once('=')?;
            self.groups.insert(number.trim().parse().ok()?, attributes);
        }
        Some(())
    }

    /// The value of a string attribute. `key` includes its quotes.
    pub(super) fn attribute(&self, function: &str, key: &str) -> Option<&'s str> {
        let line = *self.definitions.get(function)?;
        let groups = line.split(" #").skip(1).filter_map(|rest| {
            let number = rest.split(|c: char| !c.is_ascii_digit()).next()?;
            self.groups.get(&number.parse().ok()?).copied()
        });
        let mut texts = std::iter::once(line).chain(groups);
        let rest = texts.find_map(|text| text.split_once(key))?.1;
        rest.strip_prefix('=').map_or(Some(""), |value| value.split('"').nth(1))
    }
}
