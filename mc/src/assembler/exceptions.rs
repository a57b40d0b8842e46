//! The table from which a personality learns what to do at each call, in the format of GCC.

use dagmir_core::Label;
use dagmir_mir::{Action, BlockId, Function, Handler, Symbol};
use gimli::leb128::write::Leb128;
use rustc_hash::FxHashMap;

/// What the unwinder needs to enter a function's landing pads.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExceptionTable {
    /// The function that reads it.
    pub personality: Label,
    /// The language-specific data area.
    pub bytes: Vec<u8>,
    /// The offsets in that of four zero bytes, which need their own distance to a pointer to this type.
    pub types: Vec<(u32, Label)>,
}

/// The offsets of a call that unwinds to a landing pad.
pub(super) struct CallSite {
    pub(super) start: u32,
    pub(super) end: u32,
    pub(super) pad: BlockId,
    pub(super) landing: u32,
}

/// How the personality and the types are named. Neither needs a relocation when the program is loaded.
pub(crate) const INDIRECT: gimli::DwEhPe =
    gimli::DwEhPe(gimli::DW_EH_PE_indirect.0 | gimli::DW_EH_PE_pcrel.0 | gimli::DW_EH_PE_sdata4.0);

#[derive(Default)]
struct Tables {
    call_sites: Vec<u8>,
    actions: Vec<u8>,
    /// By selector, from 1 on. The outer `None` is one that nothing has.
    types: Vec<Option<Option<Symbol>>>,
    /// Lists of selectors, each ended by a zero.
    filters: Vec<u8>,
}

/// The table for these calls, which are in order, in a function of `size` bytes. An error is the rest
/// of a sentence about the function.
pub(super) fn table(
    function: &Function,
    calls: &[CallSite],
    size: u32,
) -> Result<Option<ExceptionTable>, &'static str> {
    let handlers: Option<Vec<_>> = calls.iter().map(|call| function.handler(call.pad)).collect();
    let handlers = handlers.ok_or("has a landing pad that does not say what it catches")?;
    let Some(&&Handler { personality, .. }) = handlers.first() else { return Ok(None) };
    if handlers.iter().any(|handler| handler.personality != personality) {
        return Err("has landing pads with different personalities");
    }
    let mut tables = Tables::default();
    for action in handlers.iter().flat_map(|handler| &handler.actions) {
        if let Action::Catch(selector, ty) = *action {
            tables.add_type(selector, ty).ok_or("has a selector that is zero, or is two types'")?;
        }
    }
    let (mut chains, mut covered) = (FxHashMap::default(), 0);
    for (call, handler) in calls.iter().zip(handlers) {
        // An exception from a call that the table lacks would end the program.
        tables.add_range(covered, call.start, 0, 0);
        let chain = *chains.entry(handler).or_insert_with(|| tables.add_chain(&handler.actions));
        tables.add_range(call.start, call.end, call.landing, chain);
        covered = call.end;
    }
    tables.add_range(covered, size, 0, 0);
    Ok(Some(tables.finish(personality, |symbol| Label::Global(function[symbol].into()))))
}

impl Tables {
    fn add_type(&mut self, selector: u16, ty: Option<Symbol>) -> Option<()> {
        let index = usize::from(selector.checked_sub(1)?);
        self.types.resize(self.types.len().max(index + 1), None);
        (*self.types[index].get_or_insert(ty) == ty).then_some(())
    }

    fn add_range(&mut self, start: u32, end: u32, landing: u32, chain: usize) {
        if start < end {
            for number in [start as usize, (end - start) as usize, landing as usize, chain] {
                push_unsigned(&mut self.call_sites, number);
            }
        }
    }

    /// Gives one more than the offset of its first action, or zero if it only cleans up.
    fn add_chain(&mut self, actions: &[Action]) -> usize {
        if actions.iter().all(|action| *action == Action::Cleanup) {
            return 0;
        }
        let start = self.actions.len() + 1;
        for (position, action) in actions.iter().enumerate() {
            let selector = match action {
                Action::Catch(selector, _) => i64::from(*selector),
                Action::Filter(types) => self.add_filter(types),
                Action::Cleanup => 0,
            };
            self.actions.extend(Leb128::signed(selector).bytes());
            // The distance from this byte to the next action.
            self.actions.push((position + 1 < actions.len()).into());
        }
        start
    }

    fn add_filter(&mut self, types: &[Symbol]) -> i64 {
        let selector = -1 - self.filters.len() as i64;
        for &ty in types {
            self.types.push(Some(Some(ty)));
            push_unsigned(&mut self.filters, self.types.len());
        }
        self.filters.push(0);
        selector
    }

    fn finish(self, personality: Symbol, label: impl Fn(Symbol) -> Label) -> ExceptionTable {
        let mut body = vec![gimli::DW_EH_PE_uleb128.0];
        push_unsigned(&mut body, self.call_sites.len());
        body.extend(self.call_sites.iter().chain(&self.actions));
        // Pads are counted from the function's start. Types are counted backwards from their end.
        let mut bytes = vec![gimli::DW_EH_PE_omit.0, INDIRECT.0];
        push_unsigned(&mut bytes, body.len() + 4 * self.types.len());
        bytes.extend(body);
        let mut types = Vec::new();
        for ty in self.types.into_iter().rev() {
            types.extend(ty.flatten().map(|ty| (bytes.len() as u32, label(ty))));
            bytes.extend([0; 4]);
        }
        bytes.extend(self.filters);
        ExceptionTable { personality: label(personality), bytes, types }
    }
}

fn push_unsigned(bytes: &mut Vec<u8>, number: usize) {
    bytes.extend(Leb128::unsigned(number as u64).bytes());
}
