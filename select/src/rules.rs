//! Rules: their text, and what it compiles to.

use std::fmt;
use std::sync::{Arc, OnceLock};

use dagmir_mir::machine::Machine;
use dagmir_mir::text::ParseError;

use crate::{Native, Table, language};

/// Compiled rules, for a [`Selector`](crate::Selector). Clones share them.
#[derive(Clone)]
pub struct Rules(Arc<Compiled>);

struct Compiled {
    table: Table,
    /// Only messages and traces need these, so a table from a build script comes without.
    rules: OnceLock<Vec<Rule>>,
    source: Option<RuleSet>,
}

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
    table: Option<&'static [u8]>,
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
        RuleSet { machine, name, text, natives, table: None, compiled: OnceLock::new() }
    }

    /// The same, with the [bytes](Table::bytes) that a build script has compiled them to. Those load
    /// several times as fast as the text compiles.
    pub const fn with_table(
        machine: fn() -> &'static Machine,
        name: &'static str,
        text: &'static str,
        natives: &'static [Native],
        table: &'static [u8],
    ) -> RuleSet {
        RuleSet { machine, name, text, natives, table: Some(table), compiled: OnceLock::new() }
    }

    /// The compiled rules.
    pub fn rules(&self) -> Result<&Rules, RuleErrors> {
        self.compiled.get_or_init(|| self.load()).as_ref().map_err(RuleErrors::clone)
    }

    fn load(&self) -> Result<Rules, RuleErrors> {
        let (machine, name, text, natives) = (self.machine, self.name, self.text, self.natives);
        let Some(bytes) = self.table else { return Rules::compile(machine(), name, text, natives) };
        let table = Table::load(machine(), bytes, natives).map_err(|error| RuleErrors {
            file: name.into(),
            errors: vec![ParseError::new(text, 0..0, error.to_string())],
        })?;
        let source = Some(RuleSet::new(machine, name, text, natives));
        Ok(Rules(Arc::new(Compiled { table, rules: OnceLock::new(), source })))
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
        Rules(Arc::new(Compiled { table, rules: rules.into(), source: None }))
    }

    /// Their match table.
    pub fn table(&self) -> &Table {
        &self.0.table
    }

    /// Each rule, at the position that is its number in the table.
    pub fn all(&self) -> &[Rule] {
        self.0.rules.get_or_init(|| {
            let compiled = self.0.source.as_ref().and_then(|source| source.rules().ok());
            match compiled.filter(|it| it.table().bytes() == self.table().bytes()) {
                Some(same) => same.all().to_vec(),
                None => numbered(self.table()),
            }
        })
    }
}

/// The rules of a bare table have only their numbers, which stand in for their lines.
impl From<Table> for Rules {
    fn from(table: Table) -> Rules {
        Rules(Arc::new(Compiled { table, rules: OnceLock::new(), source: None }))
    }
}

fn numbered(table: &Table) -> Vec<Rule> {
    let file = Arc::<str>::from("table");
    let rule = |line| Rule { file: file.clone(), line, text: format!("rule {line}") };
    (0..table.header.rule_count as usize).map(rule).collect()
}

impl fmt::Debug for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rules for {}", self.table().header.rule_count, self.table().machine().name())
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
