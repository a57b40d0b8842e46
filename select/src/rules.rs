//! Rules: their text, and what it compiles to.

use std::fmt;
use std::sync::{Arc, OnceLock};

use dagmir_mir::machine::Machine;
use dagmir_mir::text::ParseError;

use crate::{Native, Table, language};

/// Compiled rules, for a [`Selector`](crate::Selector). Clones share them.
#[derive(Clone)]
pub struct Rules(Arc<(Table, Vec<Rule>)>);

/// One rule. A `for` makes several of one line.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    /// The name of its file.
    pub file: Arc<str>,
    /// Its first line, counted from 1.
    pub line: usize,
    /// Its text, on one line and with the words of its `for`s filled in.
    pub text: String,
}

/// What is wrong with a file of rules, in the order of its lines.
#[derive(Clone, PartialEq, Eq)]
pub struct RuleErrors {
    /// The name of the file.
    pub file: String,
    /// At least one.
    pub errors: Vec<ParseError>,
}

/// A target's own rules: their text, and the Rust functions that it calls.
#[derive(Debug)]
pub struct RuleSet {
    machine: fn() -> &'static Machine,
    pub(crate) name: &'static str,
    pub(crate) text: &'static str,
    pub(crate) natives: &'static [Native],
    compiled: OnceLock<Result<Rules, RuleErrors>>,
}

impl RuleSet {
    /// Rules that are compiled when they are first needed. Messages call their file `name`.
    pub const fn new(
        machine: fn() -> &'static Machine,
        name: &'static str,
        text: &'static str,
        natives: &'static [Native],
    ) -> RuleSet {
        RuleSet { machine, name, text, natives, compiled: OnceLock::new() }
    }

    /// The compiled rules.
    pub fn rules(&self) -> Result<&Rules, RuleErrors> {
        let compile = || Rules::compile((self.machine)(), self.name, self.text, self.natives);
        self.compiled.get_or_init(compile).as_ref().map_err(RuleErrors::clone)
    }

    /// Compiles other rules for the same machine. They can call its functions as well as
    /// `natives`, and add to its rules if they say `extends built-in`.
    pub fn compile(&self, name: &str, text: &str, natives: &[Native]) -> Result<Rules, RuleErrors> {
        let natives = [natives, self.natives].concat();
        language::compile((self.machine)(), name, text, &natives, Some(self))
    }
}

impl Rules {
    /// Compiles the text of a file, which messages call `name`.
    pub fn compile(
        machine: &'static Machine,
        name: &str,
        text: &str,
        natives: &[Native],
    ) -> Result<Rules, RuleErrors> {
        language::compile(machine, name, text, natives, None)
    }

    pub(crate) fn new(table: Table, rules: Vec<Rule>) -> Rules {
        Rules(Arc::new((table, rules)))
    }

    /// Their match table.
    pub fn table(&self) -> &Table {
        &self.0.0
    }

    /// Each rule, at the position that is its number in the table.
    pub fn all(&self) -> &[Rule] {
        &self.0.1
    }
}

/// The rules of a bare table have only their numbers, which stand in for their lines.
impl From<Table> for Rules {
    fn from(table: Table) -> Rules {
        let file = Arc::<str>::from("table");
        let rule = |line| Rule { file: file.clone(), line, text: format!("rule {line}") };
        let rules = (0..table.header.rule_count as usize).map(rule).collect();
        Rules::new(table, rules)
    }
}

impl fmt::Debug for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rules for {}", self.all().len(), self.table().machine().name())
    }
}

impl Rule {
    pub(crate) fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place(), self.text)
    }
}

impl fmt::Display for RuleErrors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |error: &ParseError| format!("{}:{}: {}", self.file, error.line(), error.kind());
        f.write_str(&self.errors.iter().map(line).collect::<Vec<_>>().join("\n"))
    }
}

dagmir_mir::debug_as_display!(RuleErrors);

impl std::error::Error for RuleErrors {}
