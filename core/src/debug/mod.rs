//! What a debugger is told about source files, functions, variables and their types.
//!
//! Nodes name each other by [`DebugId`]. One that a file leaves out or gets wrong is
//! [`DebugNode::Unknown`], so whoever follows a reference has to check what it finds.

mod scopes;
mod types;

use rustc_hash::FxHashMap;

pub use scopes::{
    Block, GlobalUse, GlobalValue, GlobalVariable, Language, SourceFile, SourceLocation,
    Subprogram, Unit, Variable,
};
pub use types::{
    BasicType, Bound, Composite, CompositeKind, Derived, DerivedKind, Dimension, Encoding,
    FunctionType, Member, MemberKind,
};

crate::dense_id! {
    /// A node of [`DebugInfo`]. Its index is its number as IR metadata.
    pub DebugId
}

/// What something is called, and where the source declares it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Declaration {
    /// Its name, or nothing.
    pub name: String,
    /// What it lies in.
    pub scope: Option<DebugId>,
    /// Its file.
    pub file: Option<DebugId>,
    /// Its line, or zero.
    pub line: u32,
    /// Whether the compiler has made it up, as it does `this`.
    pub is_artificial: bool,
}

impl Declaration {
    /// One that has only a name.
    pub fn named(name: &str) -> Declaration {
        Declaration { name: name.into(), ..Declaration::default() }
    }
}

/// One thing that a debugger is told about. Where a type is `None`, it is `void`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DebugNode {
    /// Nothing that a debugger is told about.
    #[default]
    Unknown,
    /// A source file.
    File(Box<SourceFile>),
    /// A compilation unit.
    Unit(Box<Unit>),
    /// A place in the source.
    Location(SourceLocation),
    /// A namespace or a module.
    Namespace(Box<Declaration>),
    /// A function.
    Subprogram(Box<Subprogram>),
    /// A scope inside a function.
    Block(Block),
    /// A local variable or a parameter.
    Variable(Box<Variable>),
    /// A variable that outlives every call.
    Global(Box<GlobalVariable>),
    /// Where the value of such a variable is.
    GlobalUse(GlobalUse),
    /// A number's type.
    Basic(Box<BasicType>),
    /// A type that is made from one other.
    Derived(Box<Derived>),
    /// A type that has elements.
    Composite(Box<Composite>),
    /// The type of a function.
    Function(Box<FunctionType>),
    /// A part of a structure or a union.
    Member(Box<Member>),
    /// An enumeration's name for a number.
    Enumerator(Box<(String, i128)>),
    /// An array's range of indices.
    Dimension(Box<Dimension>),
    /// A template's name for a type.
    TypeParameter(Box<(String, Option<DebugId>)>),
}

impl DebugNode {
    /// What it is called and where it is, if it can have a name and a scope.
    pub fn declaration(&self) -> Option<&Declaration> {
        Some(match self {
            DebugNode::Namespace(declared) => declared,
            DebugNode::Subprogram(it) => &it.declared,
            DebugNode::Variable(it) => &it.declared,
            DebugNode::Global(it) => &it.declared,
            DebugNode::Derived(it) => &it.declared,
            DebugNode::Composite(it) => &it.declared,
            DebugNode::Member(it) => &it.declared,
            _ => return None,
        })
    }

    /// Whether a variable can have it as its type.
    pub fn is_type(&self) -> bool {
        use DebugNode::{Basic, Composite, Derived, Function};
        matches!(self, Basic(_) | Derived(_) | Composite(_) | Function(_))
    }
}

/// The debug information of a module.
#[derive(Clone, Debug, Default)]
pub struct DebugInfo {
    /// Its compilation units.
    pub units: Vec<DebugId>,
    nodes: Vec<DebugNode>,
    shared: FxHashMap<DebugNode, DebugId>,
}

impl DebugInfo {
    /// Nothing is nested deeper than this, so a longer chain of scopes or of types is a cycle.
    pub const DEEPEST: usize = 256;

    /// One that has this many nodes, all unknown.
    pub fn with_nodes(count: usize) -> DebugInfo {
        DebugInfo { nodes: vec![DebugNode::Unknown; count], ..DebugInfo::default() }
    }

    /// Its nodes, indexed by [`DebugId`].
    pub fn nodes(&self) -> &[DebugNode] {
        &self.nodes
    }

    /// A node, which is unknown if there is none.
    pub fn get(&self, id: impl Into<Option<DebugId>>) -> &DebugNode {
        static UNKNOWN: DebugNode = DebugNode::Unknown;
        id.into().and_then(|id| self.nodes.get(id.index())).unwrap_or(&UNKNOWN)
    }

    /// A node, to be changed.
    pub fn get_mut(&mut self, id: DebugId) -> Option<&mut DebugNode> {
        self.nodes.get_mut(id.index())
    }

    /// Adds a node of its own.
    pub fn add(&mut self, node: DebugNode) -> DebugId {
        self.nodes.push(node);
        DebugId::from_index(self.nodes.len() - 1)
    }

    /// Adds a node that any number of others may name, unless it is there.
    pub fn share(&mut self, node: DebugNode) -> DebugId {
        let id = self.shared.get(&node).copied().unwrap_or_else(|| self.add(node.clone()));
        self.shared.insert(node, id);
        id
    }

    /// Forgets this node and all later ones.
    pub fn forget_from(&mut self, first: DebugId) {
        self.nodes.truncate(first.index());
        self.shared.retain(|_, id| *id < first);
    }

    /// The place in the source that a node is.
    pub fn location(&self, id: DebugId) -> Option<SourceLocation> {
        match self.get(id) {
            DebugNode::Location(location) => Some(*location),
            _ => None,
        }
    }

    /// The size of a type, or of a variable's, if that is known.
    pub fn bits(&self, mut id: DebugId) -> Option<u64> {
        for _ in 0..DebugInfo::DEEPEST {
            let (bits, base) = match self.get(id) {
                DebugNode::Variable(it) => (0, it.ty),
                DebugNode::Basic(it) => (it.bits, None),
                DebugNode::Derived(it) if it.kind.is_address() => (64, None),
                DebugNode::Derived(it) => (it.bits, it.base),
                DebugNode::Composite(it) => (it.bits, None),
                _ => return None,
            };
            if bits > 0 {
                return Some(bits);
            }
            id = base?;
        }
        None
    }
}
