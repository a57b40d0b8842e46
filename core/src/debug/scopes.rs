//! Files, functions, and the variables in them.

use super::{DebugId, Declaration};

/// A place in the source. Lines and columns count from 1, and zero stands for none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceLocation {
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u16,
    /// The subprogram or the block that it lies in.
    pub scope: DebugId,
    /// The location of the call, if that subprogram has been inlined.
    pub inlined_at: Option<DebugId>,
}

/// A source file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceFile {
    /// Its path.
    pub path: String,
    /// What that is relative to, or nothing.
    pub directory: String,
}

/// A compilation unit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Unit {
    /// Its main file.
    pub file: Option<DebugId>,
    /// What it is written in.
    pub language: Language,
    /// The name of its compiler.
    pub producer: String,
    /// Its [`GlobalUse`]s.
    pub globals: Vec<DebugId>,
    /// The types that are described though nothing may have them.
    pub types: Vec<DebugId>,
}

/// A language, by DWARF's number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Language(pub u16);

impl Default for Language {
    /// C99.
    fn default() -> Language {
        Language(0x0c)
    }
}

/// A function, as a debugger sees it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Subprogram {
    /// Its name and place.
    pub declared: Declaration,
    /// The name of its symbol, if that is another.
    pub linkage_name: String,
    /// The line where its body opens, or zero.
    pub body_line: u32,
    /// Its [`FunctionType`](super::FunctionType).
    pub ty: Option<DebugId>,
    /// The subprogram that declares it in its class.
    pub specification: Option<DebugId>,
    /// Whether other units can name it.
    pub is_exported: bool,
    /// Whether it has a body.
    pub is_definition: bool,
    /// Its place in the table of virtual functions, if it has one.
    pub virtual_index: Option<u32>,
    /// The variables that are listed even if they have a value nowhere.
    pub variables: Vec<DebugId>,
}

/// A scope inside a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    /// The subprogram or the block that it lies in.
    pub scope: Option<DebugId>,
    /// The file of its lines.
    pub file: Option<DebugId>,
    /// Whether it is no scope of its own, and only says that.
    pub only_names_file: bool,
}

/// A local variable or a parameter.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Variable {
    /// Its name and place.
    pub declared: Declaration,
    /// Its position among the parameters, if it is one.
    pub parameter: Option<usize>,
    /// Its type.
    pub ty: Option<DebugId>,
}

/// A variable that outlives every call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct GlobalVariable {
    /// Its name and place.
    pub declared: Declaration,
    /// The name of its symbol, if that is another.
    pub linkage_name: String,
    /// Its type.
    pub ty: Option<DebugId>,
    /// The member that declares it in its class.
    pub specification: Option<DebugId>,
    /// Whether other units can name it.
    pub is_exported: bool,
}

/// Says where the value of a [`GlobalVariable`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GlobalUse {
    /// The variable.
    pub variable: DebugId,
    /// Where its value is.
    pub value: GlobalValue,
}

/// Where the value of a [`GlobalVariable`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GlobalValue {
    /// In the [`Global`](crate::Global) that names this use, if there is one.
    Stored,
    /// Nowhere, as it is always this.
    Constant(u64),
    /// Nowhere that can be told.
    Lost,
}
