//! Things that hold text, which is kept by the function that they are for.

use dagmir_mir::{MemOperand, Metadata, MetadataKind, Pointer, Symbol};

use super::Builder;
use crate::ErrorKind;

/// A leaf, an access or a metadata node for a [`Builder`]. One that holds no [`Symbol`] converts
/// to it, and [`Builder::interned`] makes the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interned<T> {
    /// The builder that its symbols are from.
    pub(super) tag: Option<u32>,
    pub(super) inner: T,
}

impl<T: Copy> Interned<T> {
    /// What it holds.
    pub fn get(self) -> T {
        self.inner
    }

    /// The same function's, as `change` makes it.
    #[must_use]
    pub fn map(self, change: impl FnOnce(T) -> T) -> Interned<T> {
        Interned { inner: change(self.inner), ..self }
    }
}

impl<T> From<T> for Interned<T> {
    fn from(inner: T) -> Interned<T> {
        Interned { tag: None, inner }
    }
}

impl Builder<'_> {
    /// What `make` gives with a symbol for each piece of MIR text, such as
    /// `f.interned(["intrinsic(@llvm.trap)"], |[text]| Operand::Verbatim(text))`. It is for this function alone.
    pub fn interned<T, const N: usize>(
        &self,
        texts: [&str; N],
        make: impl FnOnce([Symbol; N]) -> T,
    ) -> Interned<T> {
        let symbols = texts.map(|text| self.state.borrow_mut().graph.store.shell.intern(text));
        Interned { tag: Some(self.tag), inner: make(symbols) }
    }

    /// What `read` gives for the text of a symbol in one of this function's operands. Another
    /// function's symbol may have any text.
    pub fn with_text<T>(&self, symbol: Symbol, read: impl FnOnce(&str) -> T) -> T {
        let state = self.state.borrow();
        let shell = state.graph.shell();
        read(if symbol.index() < shell.symbol_count() { &shell[symbol] } else { "" })
    }

    /// Whether a symbol that came with this tag is the function's own.
    pub(super) fn has_symbol(&self, tag: Option<u32>, symbol: Symbol) -> bool {
        tag == Some(self.tag) && symbol.index() < self.state.borrow().graph.shell().symbol_count()
    }

    pub(super) fn has_metadata(&self, tag: Option<u32>, node: Metadata) -> bool {
        match node.kind() {
            MetadataKind::Numbered(_) => true,
            MetadataKind::Verbatim(text) => self.has_symbol(tag, text),
            MetadataKind::Location(_) => false,
        }
    }

    /// The node, unless it is another function's.
    #[track_caller]
    pub(super) fn own_metadata(&self, tag: Option<u32>, node: Metadata) -> Option<Metadata> {
        if !self.has_metadata(tag, node) {
            self.fail_with(ErrorKind::Foreign("metadata"));
            return None;
        }
        Some(node)
    }

    pub(super) fn can_have_access(&self, access: &Interned<MemOperand>) -> bool {
        let MemOperand { pointer, target_flags, sync_scope, metadata, .. } = access.inner;
        let name = match pointer {
            Pointer::Unknown | Pointer::Region(_) => None,
            Pointer::Named(name) => Some(name),
            Pointer::Stack(slot) => {
                let count = self.state.borrow().graph.shell().stack_objects().len();
                if access.tag != Some(self.tag) || slot.index() >= count {
                    return false;
                }
                None
            }
        };
        let is_own = |text: Option<Symbol>| text.is_none_or(|it| self.has_symbol(access.tag, it));
        [name, target_flags, sync_scope].into_iter().all(is_own)
            && metadata.iter().all(|node| node.is_none_or(|it| self.has_metadata(access.tag, it)))
    }
}
