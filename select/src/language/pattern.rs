//! Turns a rule's patterns into checks, and names what they match.

use dagmir_mir::Type;
use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::text::UnknownName;

use super::shadow::Coverage;
use super::shape::Shape;
use super::syntax::{Rule, Term, Word};
use super::{Compiled, Context, Result, count, duplicate};
use crate::kind::TypeSet;
use crate::table::op::{FRAME, Line, Op, Place, Record};
use crate::{FloatPredicate, IntPredicate, Kind};

/// Bounds how deeply the tree of a routine nests.
const MOST_CHECKS: usize = 128;

/// The orderings that an ordinary load or store has: up to `monotonic`.
const PLAIN_ORDERINGS: u32 = 0b111;

pub(super) struct RuleCompiler<'c, 'a> {
    pub(super) context: &'c mut Context<'a>,
    pub(super) names: Vec<(String, Operand)>,
    pub(super) checks: Vec<Check>,
    pub(super) actions: Vec<Op>,
    /// Operands that must have one type share one of its sets, which patterns narrow.
    pub(super) coverage: Coverage,
    /// The root's results, unless this is a helper's rule.
    pub(super) root: Option<Vec<Operand>>,
    /// How many operands the root has, results included, if that is fixed.
    pub(super) root_operands: Option<usize>,
    pub(super) depth: usize,
    /// The loads that are folded, each as its result.
    folds: Vec<(Record, Operand)>,
    /// The constants that were written out, each with the set of its types.
    literals: Vec<(Word, i64, usize)>,
    records: u8,
    locals: u8,
}

pub(super) enum Check {
    Ready(Line),
    /// The type is in this one of the coverage's sets, once that is known.
    Type(Place, usize),
    /// What holds of an access unless a guard says otherwise.
    Usual(Op, String),
}

/// What a rule can name.
#[derive(Clone)]
pub(super) struct Operand {
    pub(super) place: Place,
    pub(super) shape: Shape,
    /// The set of its types, if it is a value of a pattern.
    pub(super) set: Option<usize>,
    /// The instruction that it is the result of, if the pattern shows that.
    pub(super) node: Option<Record>,
    /// The way to it from the root or the arguments, which is the same in all rules.
    pub(super) path: String,
}

/// The bits for a set of predicates such as `slt|sgt`, if that is what the text is.
pub(super) fn predicates(kind: Kind, text: &str) -> Option<u32> {
    let all = match kind {
        Kind::IntPredicate => IntPredicate::WORDS,
        Kind::FloatPredicate => FloatPredicate::WORDS,
        _ => return None,
    };
    text.split('|')
        .try_fold(0, |bits, one| Some(bits | 1 << all.iter().position(|&word| word == one)?))
}

impl<'c, 'a> RuleCompiler<'c, 'a> {
    pub(super) fn new(context: &'c mut Context<'a>) -> Self {
        RuleCompiler {
            context,
            names: Vec::new(),
            checks: Vec::new(),
            actions: Vec::new(),
            coverage: Coverage::default(),
            root: None,
            root_operands: None,
            depth: 0,
            folds: Vec::new(),
            literals: Vec::new(),
            records: 0,
            locals: 0,
        }
    }

    pub(super) fn compile(
        mut self,
        rule: &Rule,
        parameters: Option<&[Kind]>,
        number: u32,
        line: usize,
    ) -> Result<Compiled> {
        self.patterns(rule, parameters)?;
        self.check_literals()?;
        self.actions.push(Op::Accept { rule: number });
        for (node, result) in std::mem::take(&mut self.folds) {
            self.require(Op::OneUse { at: result.place }, format!("one_use({})", result.path));
            self.require(Op::SafeToFold { node }, format!("fold({})", result.path));
            self.actions.push(Op::Fold { node });
        }
        rule.guards.iter().try_for_each(|guard| self.guard(guard))?;
        let results = self.results(rule)?;

        let mut checks = Vec::new();
        for check in self.checks {
            match check {
                Check::Ready(line) => checks.push(line),
                Check::Type(_, set) if self.coverage.sets[set] == TypeSet::ANY => {}
                Check::Type(at, set) => {
                    checks.push(Op::Type { at, types: self.coverage.sets[set].into() }.into())
                }
                Check::Usual(op, fact) => {
                    checks.push(op.into());
                    self.coverage.facts.push(fact);
                }
            }
        }
        if checks.len() > MOST_CHECKS {
            return Err(rule.whole.fault(format!("a rule makes at most {MOST_CHECKS} checks")));
        }
        let actions = self.actions.into_iter().map(Line::from).collect();
        Ok(Compiled { checks, actions, coverage: self.coverage, line, results, depth: self.depth })
    }

    fn patterns(&mut self, rule: &Rule, parameters: Option<&[Kind]>) -> Result<()> {
        match (parameters, &rule.patterns[..]) {
            (Some(kinds), patterns) if kinds.len() == patterns.len() => {
                self.locals = kinds.len() as u8;
                for (position, (&kind, term)) in kinds.iter().zip(patterns).enumerate() {
                    let path = format!("argument{position}");
                    let operand = self.operand(Record::LOCALS.operand(position), kind, path, None);
                    self.pattern(term, operand, kind)?;
                }
                Ok(())
            }
            (Some(kinds), patterns) => {
                let (wanted, found) = (count(kinds.len(), "pattern"), patterns.len());
                Err(rule.whole.fault(format!("this helper's rules have {wanted}, not {found}")))
            }
            (None, [term]) if term.arguments.is_some() => {
                self.records = 1;
                self.instruction(term, Record::ROOT, None)
            }
            _ => Err(rule
                .whole
                .fault("a rule starts with one generic instruction, such as `G_ADD(a, b)`")),
        }
    }

    /// Adds a check, with what it means to other rules.
    pub(super) fn require(&mut self, line: impl Into<Line>, fact: String) {
        self.checks.push(Check::Ready(line.into()));
        self.coverage.facts.push(fact);
    }

    /// The first of so many new locals.
    pub(super) fn new_locals(&mut self, count: usize, blamed: &Word) -> Result<u8> {
        if usize::from(self.locals) + count > FRAME {
            return Err(blamed.fault(format!("a rule has at most {FRAME} arguments and `let`s")));
        }
        self.locals += count as u8;
        Ok(self.locals - count as u8)
    }

    pub(super) fn bind(&mut self, name: &Word, operand: Operand) -> Result<()> {
        let is_name = |text: &str| {
            text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
                && !text.contains(['|', '$', '-'])
        };
        match &*name.text {
            "_" => return Ok(()),
            text if self.find(text).is_some() => return Err(duplicate("name", name)),
            text if !is_name(text) => return Err(name.fault("this cannot be a name")),
            text => self.names.push((text.into(), operand)),
        }
        Ok(())
    }

    /// What a name stands for, with the types that it can have by now.
    pub(super) fn find(&self, name: &str) -> Option<Operand> {
        let mut operand = self.names.iter().find(|(known, _)| known == name)?.1.clone();
        operand.shape = self.shape_of(&operand);
        Some(operand)
    }

    pub(super) fn shape_of(&self, operand: &Operand) -> Shape {
        operand.set.map_or(operand.shape, |set| Shape::value(self.coverage.sets[set]))
    }

    pub(super) fn named(&self, name: &Word) -> Result<Operand> {
        let known = self.names.iter().map(|(known, _)| known);
        self.find(&name.text).ok_or_else(|| name.fault(UnknownName::new("name", &name.text, known)))
    }

    /// A value gets `set` for its types, or else a new one.
    fn operand(&mut self, place: Place, kind: Kind, path: String, set: Option<usize>) -> Operand {
        let set = (kind == Kind::Value).then(|| {
            let set = set.unwrap_or_else(|| {
                self.coverage.sets.push(TypeSet::ANY);
                self.checks.push(Check::Type(place, self.coverage.sets.len() - 1));
                self.coverage.sets.len() - 1
            });
            self.coverage.paths.push((path.clone(), set));
            set
        });
        Operand { place, shape: Shape::of(kind), set, node: None, path }
    }

    fn narrow(&mut self, operand: Option<&Operand>, types: &Word) -> Result<()> {
        let Some(set) = operand.and_then(|operand| operand.set) else {
            return Err(types.fault("only a value has a type"));
        };
        let (before, wanted) = (self.coverage.sets[set], self.context.types(types)?);
        self.coverage.sets[set] = before.and(wanted);
        match before.and(wanted).is_empty() {
            true => {
                Err(types.fault(format!("this rule is unreachable: the type here is `{before}`")))
            }
            false => Ok(()),
        }
    }

    fn pattern(&mut self, term: &Term, mut operand: Operand, kind: Kind) -> Result<()> {
        let (head, at) = (&term.head, operand.place);
        if let Some(suffix) = term.suffixes.first() {
            return Err(suffix.fault("a pattern has no suffix"));
        }
        if kind == Kind::Any && (term.types.is_some() || term.arguments.is_some()) {
            operand = self.operand(at, Kind::Value, operand.path, None);
        }
        let path = operand.path.clone();
        if term.arguments.is_some() {
            if operand.set.is_none() {
                return Err(head.fault(format!("{kind} stands here, not an instruction")));
            }
            let node = self.record(at, head)?;
            return self.instruction(term, node, Some(operand));
        }
        if let Some(types) = &term.types {
            self.narrow(Some(&operand), types)?;
        }
        if let Some(number) = head.number() {
            self.literal(head, number?, &operand, kind)?;
        } else if let (Some(text), Kind::Any | Kind::Symbol) = (head.quoted(), kind) {
            self.require(Op::Text { at, text: text.into() }, format!("{path} is {text}"));
        } else if let Some(bits) = predicates(kind, &head.text) {
            let mark = u32::from(kind == Kind::FloatPredicate) << 31;
            self.checks.push(Check::Ready(Op::Among { at, bits: bits | mark }.into()));
            self.coverage.add_choice(path, bits);
        } else if let Some(other) = self.find(&head.text) {
            self.require(Op::Same { at, other: other.place }, format!("{path} is {}", other.path));
        } else {
            self.bind(head, operand.clone())?;
        }
        term.alias.as_ref().map_or(Ok(()), |alias| self.bind(alias, operand))
    }

    fn record(&mut self, from: Place, blamed: &Word) -> Result<Record> {
        let node = Record(self.records);
        if node == Record::LOCALS {
            return Err(blamed.fault(format!("a pattern has at most {} instructions", node.0)));
        }
        self.records += 1;
        self.checks.push(Check::Ready(Op::Record { node, from }.into()));
        Ok(node)
    }

    /// Where a value stands, a number means a `G_CONSTANT` of it.
    fn literal(&mut self, word: &Word, value: i64, operand: &Operand, kind: Kind) -> Result<()> {
        let (mut at, mut path) = (operand.place, operand.path.clone());
        if let Some(set) = operand.set {
            let (node, opcode) = (self.record(at, word)?, Opcode::G_CONSTANT);
            self.require(Op::Opcode { node, opcode }, format!("{path} from G_CONSTANT"));
            (at, path) = (node.operand(1), path + ".1");
            self.literals.push((word.clone(), value, set));
        } else if !matches!(kind, Kind::Int | Kind::Any) {
            return Err(word.fault(format!("{kind} stands here, not a number")));
        }
        self.require(Op::Int { at, value }, format!("{path} is {value}"));
        Ok(())
    }

    fn check_literals(&self) -> Result<()> {
        for (word, value, set) in &self.literals {
            let can_be = |ty: Type| match ty.scalar_bits() {
                Some(1) => matches!(value, 0 | 1),
                Some(bits @ ..64) => matches!(value >> (bits - 1), 0 | -1),
                _ => true,
            };
            let types = self.coverage.sets[*set];
            if !types.iter().any(can_be) {
                return Err(word.fault(format!(
                    "this rule is unreachable: constants are sign-extended, so no `{types}` is {value}"
                )));
            }
        }
        Ok(())
    }

    /// Matches a recorded instruction. Unless it is the root, it gives the value `result`.
    fn instruction(&mut self, term: &Term, node: Record, result: Option<Operand>) -> Result<()> {
        let (head, machine) = (&term.head, self.context.machine);
        let arguments = term.arguments.as_deref().unwrap_or_default();
        let opcode = machine.opcode(&head.text).map_err(|unknown| head.fault(unknown))?;
        let descriptor = machine.descriptor(opcode);
        let (flags, is_root) = (descriptor.flags(), result.is_none());
        let effects = OpcodeFlags::MAY_STORE | OpcodeFlags::SIDE_EFFECTS;
        if !flags.contains(OpcodeFlags::GENERIC) || opcode == Opcode::G_PHI {
            return Err(head.fault("only generic opcodes other than `G_PHI` can be matched"));
        }
        let path = result.as_ref().map_or("root".into(), |result| result.path.clone());
        self.require(Op::Opcode { node, opcode }, format!("{path} from {}", head.text));

        let (mut slots, mut defs) = (descriptor.operands(), descriptor.def_count());
        if flags.contains(OpcodeFlags::VARIADIC) {
            (slots, defs) = (&[], usize::from(!is_root || term.types.is_some()));
            let all = defs + arguments.len();
            let check = Op::Operands { node, results: defs as u8, all: all as u8 };
            self.require(check, format!("{path} has {defs} of {all}"));
        } else if defs + arguments.len() != slots.len() {
            let (wanted, found) = (count(slots.len() - defs, "operand"), arguments.len());
            return Err(head.fault(format!("`{}` has {wanted}, not {found}", head.text)));
        }
        if defs + arguments.len() > FRAME {
            return Err(head.fault(format!("a pattern has at most {FRAME} operands")));
        }
        // A pattern that names none of its operands only looks at an instruction.
        let is_ignored = |term: &Term| term.head.text == "_" && term.alias.is_none();
        let is_folded = !is_root && !arguments.iter().all(is_ignored);
        if !is_root && (defs == 0 || is_folded && flags.intersects(effects)) {
            return Err(head.fault("this has no result or has an effect, so it cannot be folded"));
        }
        if flags.intersects(OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_STORE)
            && (is_root || is_folded)
        {
            let ordering = Op::Ordering { node, bits: PLAIN_ORDERINGS };
            self.checks.push(Check::Usual(ordering, format!("{path} is plain")));
            let space = Op::AddressSpace { node, space: 0 };
            self.checks.push(Check::Usual(space, format!("address_space({path}, 0)")));
        }

        let (mut sets, mut results) = ([None; 8], Vec::new());
        for position in 0..defs + arguments.len() {
            let slot = slots.get(position).copied();
            let group = slot.and_then(|slot| slot.generic_type()).map(|group| group % 8);
            let kind = if position < defs { Kind::Value } else { Kind::Any };
            let kind = slot.map_or(kind, |slot| Kind::of_slot(opcode, slot));
            let (place, set) = (node.operand(position), group.and_then(|group| sets[group]));
            let operand = match &result {
                Some(result) if position == 0 => result.clone(),
                None if position == 0 && defs > 0 => self.operand(place, kind, path.clone(), set),
                _ => self.operand(place, kind, format!("{path}.{position}"), set),
            };
            group.into_iter().for_each(|group| sets[group] = operand.set);
            match position.checked_sub(defs) {
                Some(index) => self.pattern(&arguments[index], operand, kind)?,
                None => results.push(Operand { node: Some(node), ..operand }),
            }
            if let (Some(types), 0) = (&term.types, position) {
                self.narrow(results.first(), types)?;
            }
        }
        if let Some(word) = term.suffixes.first().or(term.types.as_ref().filter(|_| defs == 0)) {
            return Err(word.fault("this does not belong in a pattern here"));
        }
        if let Some(alias) = &term.alias {
            let first = results.first().ok_or_else(|| alias.fault("there is no result to name"))?;
            self.bind(alias, first.clone())?;
        }
        if is_root {
            self.root = Some(results);
            self.root_operands = Some(slots.len()).filter(|&count| count > 0);
        } else if is_folded && flags.contains(OpcodeFlags::MAY_LOAD) {
            self.folds.push((node, results.swap_remove(0)));
        }
        Ok(())
    }
}
