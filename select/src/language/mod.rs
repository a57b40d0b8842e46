//! Compiles the rule language.
//!
//! Each rule becomes a list of checks and a list of actions, and is then compared with the rules
//! before it. Those of one routine are last joined into a tree, in which they share their checks.

mod guard;
mod pattern;
mod result;
mod shadow;
mod shape;
mod syntax;
mod tree;

use std::ops::Range;
use std::sync::Arc;

use dagmir_mir::Type;
use dagmir_mir::machine::{Machine, RegClass, Subtarget};
use dagmir_mir::text::{ParseError, ParseErrorKind, UnknownName};
use rustc_hash::FxHashMap;

use crate::kind::TypeSet;
use crate::native::STANDARD;
use crate::table::op::{FRAME, Line, NativeId};
use crate::table::{DEEPEST_CALLS, Header, MOST_RULES, Signature};
use crate::{Kind, Native, Rule, RuleErrors, RuleSet, Rules, Table};
use pattern::RuleCompiler;
use shadow::Coverage;
use shape::Shape;
use syntax::{Statement, Word};

const MOST_ERRORS: usize = 20;
/// Finding a near spelling is slow, and a `for` could ask for one thousands of times.
const MOST_FAULTS: usize = 200;

struct Fault {
    span: Range<usize>,
    kind: ParseErrorKind,
}

type Result<T> = std::result::Result<T, Fault>;

/// What all rules share.
struct Context<'a> {
    machine: &'static Machine,
    /// The default processor, by whose classes rules are checked.
    subtarget: Subtarget,
    header: Header,
    natives: &'a [Native],
    type_names: FxHashMap<String, TypeSet>,
    /// By class, the types that its registers hold.
    fitting: FxHashMap<RegClass, TypeSet>,
    helpers: Vec<Helper>,
    rules: Vec<Rule>,
}

struct Helper {
    name: Word,
    parameters: Vec<Kind>,
    /// Unknown if all its rules have faults.
    results: Option<Vec<Shape>>,
    rules: Vec<Compiled>,
    depth: usize,
    is_called: bool,
}

struct Compiled {
    checks: Vec<Line>,
    actions: Vec<Line>,
    coverage: Coverage,
    line: usize,
    /// What it gives, if it belongs to a helper.
    results: Vec<Shape>,
    /// How deeply it calls.
    depth: usize,
}

/// One file, while it is compiled.
struct Unit {
    name: Arc<str>,
    line_starts: Vec<usize>,
    faults: Vec<Fault>,
}

pub(crate) fn compile(
    machine: &'static Machine,
    name: &str,
    text: &str,
    natives: &[Native],
    built_in: Option<&RuleSet>,
) -> std::result::Result<Rules, RuleErrors> {
    let only = |fault| errors(name, text, vec![fault]);
    let whole = |why: String| only(Fault { span: 0..0, kind: why.into() });
    let mut context = Context {
        machine,
        subtarget: Subtarget::new(machine, "", "").map_err(|error| whole(error.to_string()))?,
        header: Header::new(machine),
        natives,
        type_names: FxHashMap::default(),
        fitting: FxHashMap::default(),
        helpers: Vec::new(),
        rules: Vec::new(),
    };
    let file = syntax::parse(text).map_err(only)?;
    let mut inherited = Vec::new();
    if let Some(word) = &file.extends {
        let base = built_in.ok_or_else(|| only(word.fault("this target has no built-in rules")))?;
        let parsed =
            syntax::parse(base.text).map_err(|one| errors(base.name, base.text, vec![one]))?;
        inherited = context.file(base.name, base.text, parsed)?;
    }
    let mut main = context.file(name, text, file)?;
    main.extend(inherited);

    let routine = |helper: &Helper| {
        let name = helper.name.text.as_str().into();
        let results = helper.results.as_ref().map_or(0, Vec::len) as u8;
        (
            Signature { name, parameters: helper.parameters.len() as u8, results },
            tree::join(&helper.rules),
        )
    };
    let mut routines: Vec<_> = context.helpers.iter().map(routine).collect();
    routines.push((Signature { name: "main".into(), ..Signature::default() }, tree::join(&main)));
    context.header.rule_count = context.rules.len() as u32;
    let table = Table::load(machine, &context.header.encode(routines), natives);
    Ok(Rules::new(table.map_err(|error| whole(error.to_string()))?, context.rules))
}

/// A `for` would repeat a fault, so each place is shown once.
fn errors(name: &str, text: &str, mut faults: Vec<Fault>) -> RuleErrors {
    faults.sort_by_key(|fault| fault.span.start);
    faults.dedup_by_key(|fault| fault.span.start);
    let shown = faults.into_iter().take(MOST_ERRORS);
    let errors = shown.map(|fault| ParseError::new(text, fault.span, fault.kind)).collect();
    RuleErrors { file: name.into(), errors }
}

impl Context<'_> {
    /// Takes in a file's declarations and helpers, and gives its other rules.
    fn file(
        &mut self,
        name: &str,
        text: &str,
        file: syntax::File,
    ) -> std::result::Result<Vec<Compiled>, RuleErrors> {
        if file.target.text != self.machine.name() {
            let why =
                format!("these rules are for {}, not {}", file.target.text, self.machine.name());
            return Err(errors(name, text, vec![file.target.fault(why)]));
        }
        let line_starts = text.match_indices('\n').map(|(at, _)| at + 1).collect();
        let mut unit = Unit { name: name.into(), line_starts, faults: Vec::new() };
        let (mut main, first_helper) = (Vec::new(), self.helpers.len());
        for statement in file.statements {
            if unit.faults.len() >= MOST_FAULTS {
                break;
            }
            let outcome = match statement {
                Statement::Rule(rule) => self.rule(&unit, &rule, None, &mut main),
                Statement::Helper { name, parameters, rules } => {
                    self.helper(&mut unit, name, &parameters, &rules)
                }
                declaration => self.declare(declaration),
            };
            unit.faults.extend(outcome.err());
        }
        // A rule with a fault may have been about to call it.
        if unit.faults.is_empty() {
            let unused = self.helpers[first_helper..].iter().filter(|helper| !helper.is_called);
            let why = "nothing calls this helper, so its rules are unreachable";
            unit.faults.extend(unused.map(|helper| helper.name.fault(why)));
        }
        if unit.faults.is_empty() { Ok(main) } else { Err(errors(name, text, unit.faults)) }
    }

    fn declare(&mut self, statement: Statement) -> Result<()> {
        let has_rules = !self.rules.is_empty();
        match statement {
            Statement::Hold { holder: word, .. } | Statement::Pointer { ty: word } if has_rules => {
                return Err(word.fault("this must be declared before all rules"));
            }
            Statement::Hold { types, holder } => {
                let holder = self.one_type(&holder)?;
                self.types(&types)?.iter().for_each(|ty| self.header.holders[ty.index()] = holder);
            }
            Statement::Pointer { ty } => self.header.pointer = self.one_type(&ty)?,
            Statement::Bank { kind, .. } if !matches!(&*kind.text, "integer" | "float") => {
                return Err(kind.fault("a bank is `integer` or `float`"));
            }
            Statement::Bank { name, kind } => {
                if self.header.banks.iter().any(|bank| *bank.0 == name.text) {
                    return Err(duplicate("bank", &name));
                }
                if self.header.banks.len() == u8::MAX.into() {
                    return Err(name.fault("there are at most 255 banks"));
                }
                self.header.banks.push((name.text.into(), kind.text == "float"));
            }
            Statement::Types { name, types } => {
                if self.types(&name).is_ok() {
                    return Err(duplicate("type", &name));
                }
                self.type_names.insert(name.text, self.types(&types)?);
            }
            Statement::Helper { .. } | Statement::Rule(_) => {}
        }
        Ok(())
    }

    fn helper(
        &mut self,
        unit: &mut Unit,
        name: Word,
        parameters: &[Word],
        rules: &[syntax::Rule],
    ) -> Result<()> {
        let is_taken = self.helpers.iter().any(|other| other.name.text == name.text)
            || self.all_natives().any(|native| native.name == name.text)
            || self.machine.find_opcode(&name.text).is_some();
        if is_taken {
            return Err(duplicate("name", &name));
        }
        if parameters.len() > FRAME || rules.is_empty() {
            return Err(name.fault(format!("a helper has a rule, and at most {FRAME} parameters")));
        }
        let kind = |word: &Word| {
            let known = Kind::WORDS.iter().map(|entry| entry.1);
            let found = Kind::WORDS.iter().find(|entry| entry.1 == word.text);
            found
                .map(|entry| entry.0)
                .ok_or_else(|| word.fault(UnknownName::new("kind", &word.text, known)))
        };
        let parameters: Vec<Kind> = parameters.iter().map(kind).collect::<Result<_>>()?;
        let (mut compiled, mut results) = (Vec::new(), None);
        for rule in rules {
            if unit.faults.len() >= MOST_FAULTS {
                break;
            }
            let outcome = self.rule(unit, rule, Some(&parameters), &mut compiled).and_then(|()| {
                let own = &compiled[compiled.len() - 1].results;
                shape::merge(results.get_or_insert_with(|| own.clone()), own, &rule.whole)
            });
            unit.faults.extend(outcome.err());
        }
        let depth = 1 + compiled.iter().map(|rule| rule.depth).max().unwrap_or(0);
        if depth == DEEPEST_CALLS + 1 {
            unit.faults.push(name.fault(format!("helpers call at most {DEEPEST_CALLS} deep")));
        }
        self.helpers.push(Helper {
            name,
            parameters,
            results,
            rules: compiled,
            depth,
            is_called: false,
        });
        Ok(())
    }

    /// Adds a rule to the `earlier` ones of its routine, which is a helper if it has parameters.
    fn rule(
        &mut self,
        unit: &Unit,
        rule: &syntax::Rule,
        parameters: Option<&[Kind]>,
        earlier: &mut Vec<Compiled>,
    ) -> Result<()> {
        let (number, whole) = (self.rules.len(), &rule.whole);
        if number == MOST_RULES {
            return Err(whole.fault(format!("there are at most {MOST_RULES} rules")));
        }
        let line = 1 + unit.line_starts.partition_point(|&start| start <= whole.span.start);
        self.rules.push(Rule { file: unit.name.clone(), line, text: whole.text.clone() });
        let compiled = RuleCompiler::new(self).compile(rule, parameters, number as u32, line)?;
        shadow::check(&compiled, earlier).map_err(|shadowed| whole.fault(shadowed.to_string()))?;
        earlier.push(compiled);
        Ok(())
    }

    /// A set such as `i8|i16`, whose members can be the names of sets.
    fn types(&self, word: &Word) -> Result<TypeSet> {
        word.text.split('|').try_fold(TypeSet::default(), |all, name| {
            let found = Type::listed(name).map(TypeSet::of).or(self.type_names.get(name).copied());
            found.map(|found| all.or(found)).ok_or_else(|| {
                let mut own: Vec<&str> = self.type_names.keys().map(String::as_str).collect();
                own.sort_unstable();
                let known =
                    own.into_iter().map(Into::into).chain(Type::LISTED.iter().map(|ty| ty.name()));
                word.fault(UnknownName::new("type", name, known))
            })
        })
    }

    fn one_type(&self, word: &Word) -> Result<Type> {
        match self.types(word)?.iter().collect::<Vec<_>>()[..] {
            [ty] => Ok(ty),
            _ => Err(word.fault("a single type belongs here")),
        }
    }

    fn all_natives(&self) -> impl Iterator<Item = &Native> {
        self.natives.iter().chain(STANDARD)
    }

    /// The Rust function of this name, which the table then lists.
    fn native(&mut self, name: &str) -> Option<(NativeId, Native)> {
        let native = *self.all_natives().find(|native| native.name == name)?;
        let listed = &mut self.header.natives;
        let position = listed.iter().position(|other| other.name == name).unwrap_or(listed.len());
        if position == listed.len() {
            listed.push(native);
        }
        Some((NativeId(position as u32), native))
    }
}

fn duplicate(what: &'static str, name: &Word) -> Fault {
    name.fault(ParseErrorKind::Duplicate { what, name: name.text.clone() })
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
