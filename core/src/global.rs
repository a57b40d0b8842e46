//! The functions and variables of a module, and how the linker treats them.

use std::borrow::Cow;
use std::ops::{Index, IndexMut};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::debug::DebugId;
use crate::spelling::{spell, unquote};
use crate::{Address, Data, Signature};

crate::dense_id! {
    /// A function or variable of a module.
    pub GlobalId
}

/// A function or a variable: LLVM's `GlobalValue`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Global {
    /// What it is.
    pub kind: GlobalKind,
    /// Who can name it, and what other definitions of its name mean.
    pub linkage: Linkage,
    /// Whether other executables and libraries can name it.
    pub visibility: Visibility,
    /// The section that it lies in, unless that follows from its kind.
    pub section: Option<Box<str>>,
    /// The name of its COMDAT group. Of the groups that have one name, a linker keeps one, whole.
    pub comdat: Option<Box<str>>,
    /// Whether this module defines it.
    pub is_defined: bool,
    /// Whether it is sure to end up in the same executable or library as this module.
    pub is_dso_local: bool,
    /// Whether each thread has its own.
    pub is_thread_local: bool,
    /// The subprogram or the [`GlobalUse`](crate::debug::GlobalUse) that describes it to a debugger.
    pub debug: Option<DebugId>,
}

/// What a [`Global`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GlobalKind {
    /// Code.
    Function(FunctionAttributes),
    /// A variable or a constant, with its contents if they are known.
    Data(Option<Data>),
    /// Another name for a place in one of these, with that place if it is known.
    Alias(Option<Address>),
    /// A function that the loader chooses.
    IndirectFunction,
}

/// What is known about a function, apart from its code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FunctionAttributes {
    /// What it takes and gives, if that is known.
    pub signature: Option<Signature>,
    /// Whether it can return a second time, as `setjmp` does.
    pub returns_twice: bool,
    /// Whether it is to have a frame pointer, even if it needs none.
    pub keeps_frame_pointer: bool,
    /// Whether it then need not set that pointer up if it makes no call.
    pub omits_leaf_frame_pointer: bool,
    /// Its address is a multiple of two to this power, at the least.
    pub alignment_log2: u8,
}

/// Who can name a [`Global`], and what other definitions of its name mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Linkage {
    /// Any module can name it, and only one defines it.
    External,
    /// Only its own module can name it.
    Internal,
    /// The same, and it is not listed among the object's symbols.
    Private,
    /// Another definition may take its place. If there is none at all, its address is null.
    Weak,
    /// Zeros, which the linker merges with other definitions: C's tentative definition.
    Common,
}

/// Whether other executables and libraries can name a [`Global`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    /// They can, and can put their own in its place.
    #[default]
    Default,
    /// They cannot.
    Hidden,
    /// They can, but its own library always means its own.
    Protected,
}

/// How code can reach a [`Global`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Locality {
    /// It is sure to be near the code.
    Local,
    /// It may be anywhere, and its address is in the global offset table.
    #[default]
    Preemptible,
    /// Each thread has its own.
    ThreadLocal,
}

impl Global {
    /// One that is defined elsewhere.
    pub fn declared(kind: GlobalKind) -> Global {
        let (visibility, section, is_defined, is_dso_local, is_thread_local) = Default::default();
        Global {
            kind,
            linkage: Linkage::External,
            visibility,
            section,
            comdat: None,
            debug: None,
            is_defined,
            is_dso_local,
            is_thread_local,
        }
    }

    /// One that this module defines.
    pub fn defined(kind: GlobalKind, linkage: Linkage) -> Global {
        Global { linkage, is_defined: true, ..Global::declared(kind) }
    }

    /// What is known about it, if it is a function.
    pub fn as_function(&self) -> Option<&FunctionAttributes> {
        match &self.kind {
            GlobalKind::Function(attributes) => Some(attributes),
            _ => None,
        }
    }

    /// How code can reach it.
    pub fn locality(&self) -> Locality {
        let may_be_far = self.linkage == Linkage::Weak && !self.is_defined
            || self.kind == GlobalKind::IndirectFunction;
        let is_near = self.is_dso_local
            || self.visibility != Visibility::Default
            || matches!(self.linkage, Linkage::Internal | Linkage::Private);
        match (self.is_thread_local, is_near && !may_be_far) {
            (true, _) => Locality::ThreadLocal,
            (false, true) => Locality::Local,
            (false, false) => Locality::Preemptible,
        }
    }
}

/// The functions and variables of a module, in the order of their declarations.
///
/// Each goes by its name as IR and MIR [spell] it after the `@`, since only that tells the nameless
/// `@0` from `@"0"`.
#[derive(Clone, Debug, Default)]
pub struct Globals(IndexMap<Box<str>, Global, FxBuildHasher>);

impl Globals {
    /// A module that knows nothing, which is always safe.
    pub const fn new() -> Globals {
        Globals(IndexMap::with_hasher(FxBuildHasher))
    }

    /// Adds one, or replaces that of the same name.
    pub fn insert(&mut self, spelled: &str, global: Global) -> GlobalId {
        GlobalId::from_index(self.0.insert_full(usual_spelling(spelled).into(), global).0)
    }

    /// Forgets the newest.
    pub fn pop(&mut self) {
        self.0.pop();
    }

    /// The one of this name.
    #[inline]
    pub fn find(&self, spelled: &str) -> Option<GlobalId> {
        let index = self.0.get_index_of(spelled);
        index.or_else(|| self.0.get_index_of(&*usual_spelling(spelled))).map(GlobalId::from_index)
    }

    /// The name of one, as it is spelled.
    #[inline]
    pub fn name(&self, id: GlobalId) -> &str {
        self.0.get_index(id.index()).map_or("", |(name, _)| name)
    }

    /// The one of this name, itself.
    #[inline]
    pub fn get(&self, spelled: &str) -> Option<&Global> {
        self.find(spelled).map(|id| &self[id])
    }

    /// How code can reach the one of this name. One that is not known may be anywhere.
    pub fn locality(&self, spelled: &str) -> Locality {
        self.get(spelled).map(Global::locality).unwrap_or_default()
    }

    /// Whether the function of this name can return a second time.
    pub fn returns_twice(&self, spelled: &str) -> bool {
        let known = self.get(spelled).and_then(Global::as_function);
        known.is_some_and(|function| function.returns_twice) || RETURN_TWICE.contains(&spelled)
    }

    /// Each with its spelled name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Global)> {
        self.0.iter().map(|(name, global)| (&**name, global))
    }
}

/// The C libraries' own. A front end that does not know them would have no attribute for them.
const RETURN_TWICE: [&str; 13] = [
    "setjmp",
    "_setjmp",
    "__setjmp",
    "_setjmp3",
    "_setjmpex",
    "sigsetjmp",
    "_sigsetjmp",
    "__sigsetjmp",
    "savectx",
    "getcontext",
    "swapcontext",
    "vfork",
    "__vfork",
];

/// People may write quotes that a name does not need, and may leave them off one with a `$`.
fn usual_spelling(spelled: &str) -> Cow<'_, str> {
    match (spelled.starts_with('"') || spelled.contains('$')).then(|| unquote(spelled)) {
        Some(Ok(name)) => spell(&name).into_owned().into(),
        _ => spelled.into(),
    }
}

impl Index<GlobalId> for Globals {
    type Output = Global;

    #[inline]
    fn index(&self, id: GlobalId) -> &Global {
        &self.0[id.index()]
    }
}

impl IndexMut<GlobalId> for Globals {
    fn index_mut(&mut self, id: GlobalId) -> &mut Global {
        &mut self.0[id.index()]
    }
}
