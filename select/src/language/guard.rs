//! Turns the conditions after a rule's `if` into checks.

use dagmir_mir::text::UnknownName;

use super::pattern::{Check, Operand, RuleCompiler};
use super::shape::Shape;
use super::syntax::{Clause, Term, Word};
use super::{Result, count};
use crate::native::Body;
use crate::table::op::{Argument, Line, NativeId, ORDERINGS, Op, Place, Record};
use crate::{Kind, Native};

/// The conditions that the table checks by itself, with what they take.
const BUILT_IN: [(&str, &str); 9] = [
    ("has", "a feature"),
    ("one_use", "a value"),
    ("bank", "a value and a bank"),
    ("class", "a value and a class"),
    ("can_replace", "two values"),
    ("bits", "a number, after the name of an access unless that is the root"),
    ("aligned", "a number, after the name of an access unless that is the root"),
    ("ordering", "orderings, after the name of an access unless that is the root"),
    ("address_space", "a number, after the name of an access unless that is the root"),
];

impl RuleCompiler<'_, '_> {
    pub(super) fn guard(&mut self, Clause { names, term }: &Clause) -> Result<()> {
        if !names.is_empty() {
            let results = self.binding(term)?;
            if results.len() != names.len() {
                let (given, named) = (count(results.len(), "result"), names.len());
                return Err(term.head.fault(format!("this has {given}, not {named}")));
            }
            return names
                .iter()
                .zip(results)
                .try_for_each(|(name, result)| self.bind(name, result));
        }
        let (is_negated, term) = match (&*term.head.text, term.arguments.as_deref()) {
            ("!", Some([inner])) => (true, inner),
            _ => (false, term),
        };
        let (op, fact) = match BUILT_IN.iter().find(|(name, _)| *name == term.head.text) {
            Some((name, takes)) => (self.built_in(term)?)
                .ok_or_else(|| term.head.fault(format!("`{name}` takes {takes}")))?,
            None => {
                let (id, native, arguments, fact) = self.call(term)?;
                if !matches!(native.body, Body::Predicate(_)) {
                    return Err(term
                        .head
                        .fault("this is no predicate: name its results with `let`"));
                }
                (Op::Test { native: id, arguments }, fact)
            }
        };
        let [fact, opposite] =
            [is_negated, !is_negated].map(|not| ["", "!"][usize::from(not)].to_owned() + &fact);
        if self.coverage.facts.contains(&opposite) {
            return Err(term.head.fault("this rule is unreachable: it also asks for the opposite"));
        }
        self.require(Line { op, is_negated }, fact);
        Ok(())
    }

    /// The check and what it means, unless the arguments are not the right ones.
    fn built_in(&mut self, term: &Term) -> Result<Option<(Op, String)>> {
        let (name, machine) = (&*term.head.text, self.context.machine);
        let words: Vec<&Word> =
            plain_arguments(term)?.iter().map(Term::word).collect::<Result<_>>()?;
        let op = match (name, &words[..]) {
            ("has", [word]) => {
                let feature = machine.feature(word.quoted().unwrap_or(&word.text));
                Op::Feature { feature: feature.map_err(|unknown| word.fault(unknown))? }
            }
            ("one_use", [value]) => Op::OneUse { at: self.value(value)? },
            ("can_replace", [old, new]) => {
                Op::CanReplace { at: self.value(old)?, with: self.value(new)? }
            }
            ("class", [value, word]) => {
                let class = machine.class(&word.text).map_err(|unknown| word.fault(unknown))?;
                Op::Class { at: self.value(value)?, class }
            }
            ("bank", [value, word]) => {
                let banks = self.context.header.banks.iter().map(|bank| &bank.0);
                let bank = banks.clone().position(|bank| **bank == word.text);
                let unknown = || word.fault(UnknownName::new("bank", &word.text, banks));
                Op::Bank { at: self.value(value)?, bank: bank.ok_or_else(unknown)? as u8 }
            }
            ("bits" | "aligned" | "ordering" | "address_space", [word]) if self.root.is_some() => {
                let op = self.access(name, Record::ROOT, word)?;
                return Ok(Some((op, format!("{name}(root, {})", word.text))));
            }
            ("bits" | "aligned" | "ordering" | "address_space", [access, word]) => {
                let Some(node) = self.named(access)?.node else { return Ok(None) };
                self.access(name, node, word)?
            }
            _ => return Ok(None),
        };
        let meaning =
            |word: &&Word| self.find(&word.text).map_or(word.text.clone(), |own| own.path);
        let meanings: Vec<String> = words.iter().map(meaning).collect();
        Ok(Some((op, format!("{name}({})", meanings.join(", ")))))
    }

    fn value(&self, name: &Word) -> Result<Place> {
        let operand = self.named(name)?;
        expect(name, operand.shape, Kind::Value).map(|()| operand.place)
    }

    fn access(&mut self, name: &str, node: Record, word: &Word) -> Result<Op> {
        let number = || {
            let number = word.number().transpose()?.and_then(|number| u32::try_from(number).ok());
            number.ok_or_else(|| word.fault("a number of up to 32 bits belongs here"))
        };
        let ordering = |bits: u32, one: &str| match ORDERINGS.iter().position(|&known| known == one)
        {
            Some(position) => Ok(bits | 1 << position),
            // Every ordering but the first, which is that of an access that is not atomic.
            None if one == "atomic" => Ok(bits | ((1 << ORDERINGS.len()) - 2)),
            None => Err(word.fault(UnknownName::new("ordering", one, ORDERINGS))),
        };
        let op = match name {
            "bits" => Op::MemoryBits { node, bits: number()? },
            "aligned" => Op::Aligned { node, bytes: number()? },
            "ordering" => Op::Ordering { node, bits: word.text.split('|').try_fold(0, ordering)? },
            _ => Op::AddressSpace { node, space: number()? },
        };
        self.checks.retain(|check| match (check, &op) {
            (Check::Usual(Op::Ordering { node: own, .. }, _), Op::Ordering { .. })
            | (Check::Usual(Op::AddressSpace { node: own, .. }, _), Op::AddressSpace { .. }) => {
                *own != node
            }
            _ => true,
        });
        Ok(op)
    }

    /// A Rust function with its arguments, and how all rules would write that.
    fn call(&mut self, term: &Term) -> Result<(NativeId, Native, Box<[Argument]>, String)> {
        let (head, terms) = (&term.head, plain_arguments(term)?);
        let Some((id, native)) = self.context.native(&head.text) else {
            let natives = self.context.all_natives().map(|native| native.name);
            let known = natives.chain(BUILT_IN.map(|(name, _)| name));
            return Err(head.fault(UnknownName::new("condition", &head.text, known)));
        };
        if terms.len() != native.parameters.len() {
            let (wanted, found) = (count(native.parameters.len(), "argument"), terms.len());
            return Err(head.fault(format!("`{}` takes {wanted}, not {found}", head.text)));
        }
        let (mut arguments, mut paths) = (Vec::new(), Vec::new());
        for (term, &kind) in terms.iter().zip(native.parameters) {
            let of = |operand: Operand| (Argument::At(operand.place), operand.shape, operand.path);
            let (argument, shape, path) = match (&term.arguments, term.head.number()) {
                (Some(_), _) => match <[Operand; 1]>::try_from(self.binding(term)?) {
                    Ok([only]) => of(only),
                    Err(_) => return Err(term.head.fault("an argument has one result")),
                },
                (None, Some(number)) => {
                    let number = term.word().and(number)?;
                    (Argument::Int(number), Shape::of(Kind::Int), number.to_string())
                }
                (None, None) => of(self.named(term.word()?)?),
            };
            expect(&term.head, shape, kind)?;
            arguments.push(argument);
            paths.push(path);
        }
        Ok((id, native, arguments.into(), format!("{}({})", head.text, paths.join(", "))))
    }

    /// Calls a renderer or a complex operand, and gives the locals that hold its results.
    fn binding(&mut self, term: &Term) -> Result<Vec<Operand>> {
        let (id, native, arguments, fact) = self.call(term)?;
        let first = self.new_locals(native.results.len(), &term.head)?;
        self.checks.push(Check::Ready(Op::Bind { first, native: id, arguments }.into()));
        let result = |(position, &kind)| Operand {
            place: Record::LOCALS.operand(usize::from(first) + position),
            shape: Shape::of(kind),
            set: None,
            node: None,
            path: format!("{fact}.{position}"),
        };
        let results = native.results.iter().enumerate().map(result).collect();
        if !matches!(native.body, Body::Renderer(_)) {
            self.coverage.facts.push(fact);
        }
        Ok(results)
    }
}

/// The arguments of a term that has nothing else.
fn plain_arguments(term: &Term) -> Result<&[Term]> {
    match term.types.as_ref().or(term.alias.as_ref()).or(term.suffixes.first()) {
        Some(word) => Err(word.fault("this does not belong here")),
        None => term.arguments.as_deref().ok_or_else(|| term.head.fault("arguments must follow")),
    }
}

pub(super) fn expect(word: &Word, shape: Shape, kind: Kind) -> Result<()> {
    shape.is(kind).then_some(()).ok_or_else(|| word.fault(format!("this is {shape}, not {kind}")))
}
