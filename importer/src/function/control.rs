//! Terminators and `phi`.

use dagmir_core::{IntPredicate, Type};
use dagmir_dag::{Abi, Block, Value};
use dagmir_mir::Probability;
use dagmir_mir::machine::Opcode as G;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Held, NOTHING, Name, Outcome, Reader, Values};
use crate::Result;
use crate::constant::Const;
use crate::types::Ty;

/// The `phi`s, which are fed when all that they name has been read.
#[derive(Default)]
pub(super) struct Phis {
    all: Vec<Phi>,
    /// Those of each in turn.
    inputs: Vec<(Incoming, Block)>,
}

struct Phi {
    ty: Ty,
    line: u32,
    block: Block,
    results: Held,
    input_count: usize,
}

enum Incoming {
    /// With where it stands.
    Local(Name, usize),
    Constant(Const),
}

impl Reader<'_, '_, '_> {
    pub(super) fn phi(&mut self) -> Outcome {
        self.flags();
        let (ty, first) = (self.p.sized_type()?.0, self.phis.inputs.len());
        if self.has_begun {
            return Err(
                self.invalid("a `phi` has to come before the other instructions of its block")
            );
        }
        while self.p.lex.eat(b'[') {
            let value = match (self.p.lex.offset(), self.p.lex.peek()) {
                (start, b'%') => Incoming::Local(self.read_name()?, start),
                _ => Incoming::Constant(self.p.constant(ty)?),
            };
            self.p.lex.expect(b',')?;
            let from = self.block()?;
            self.phis.inputs.push((value, from));
            self.p.lex.expect(b']')?;
            if !self.p.lex.eat_comma() {
                break;
            }
        }
        let (f, block) = (self.f, self.f.current_block());
        let results = match ty.value() {
            Some(value) => Held::Value(f.phi(block, value)),
            None => {
                let all: Values = self.leaves(ty)?.iter().map(|it| f.phi(block, it.1)).collect();
                self.hold(ty, &all)
            }
        };
        let input_count = self.phis.inputs.len() - first;
        self.phis.all.push(Phi { ty, line: f.line(), block, results, input_count });
        Ok((ty, results))
    }

    pub(super) fn feed_phis(&mut self) -> Result<()> {
        let Phis { all, inputs } = std::mem::take(&mut self.phis);
        let (mut inputs, mut last_fed) = (inputs.iter(), FxHashMap::default());
        for (position, phi) in all.iter().enumerate() {
            self.f.set_line(phi.line);
            let (results, own) =
                (self.values_of(phi.results), &inputs.as_slice()[..phi.input_count]);
            for (at, &(ref incoming, from)) in inputs.by_ref().take(own.len()).enumerate() {
                // A switch that has several edges to a block is listed once for each.
                let is_repeated = match own.len() {
                    ..=8 => own[..at].iter().any(|earlier| earlier.1 == from),
                    _ => last_fed.insert(from, position) == Some(position),
                };
                if is_repeated {
                    continue;
                }
                let invoke = self.invokes.get(&from).filter(|it| it.normal == phi.block);
                let (from, mut values) = (invoke.map_or(from, |it| it.returned), Values::new());
                // One that is never defined is reported with the other names.
                if self.f.is_placed(from) {
                    self.f.switch_to(from);
                }
                match *incoming {
                    Incoming::Local(name, start) => {
                        values = self.local(name, phi.ty, start).map(|held| self.values_of(held))?
                    }
                    Incoming::Constant(ref constant) => {
                        self.constants(phi.ty, constant, &mut values)?
                    }
                }
                results.iter().zip(&values).for_each(|(&phi, &value)| self.f.feed(phi, value));
            }
        }
        Ok(())
    }

    pub(super) fn label(&mut self) -> Result<Block> {
        self.p.lex.expect_word("label")?;
        self.block()
    }

    /// Ends the block, and reads how often each of its edges is taken.
    fn end_with(&mut self, edges: impl ExactSizeIterator<Item = Block>) -> Outcome {
        self.has_ended = true;
        let weights = self.attachments()?.and_then(|node| self.file.metadata.weights.get(&node));
        if let Some(weights) = weights.filter(|weights| weights.len() == edges.len()) {
            let (mut sums, mut order) = (FxHashMap::<Block, u64>::default(), Vec::new());
            for (to, &weight) in edges.zip(weights) {
                *sums.entry(to).or_insert_with(|| {
                    order.push(to);
                    0
                }) += u64::from(weight.max(1));
            }
            let total = sums.values().sum();
            order.into_iter().for_each(|to| {
                self.f.successor(to, Some(Probability::of_weights(sums[&to], total)))
            });
        }
        Ok(NOTHING)
    }

    pub(super) fn branch(&mut self) -> Outcome {
        if self.p.lex.eat_word("label") {
            let to = self.block()?;
            self.f.effect(G::G_BR, to);
            return self.end_with([].into_iter());
        }
        let condition = self.value_of_type(Ty::Number(Type::I1))?;
        self.p.lex.expect(b',')?;
        let then = self.label()?;
        self.p.lex.expect(b',')?;
        let otherwise = self.label()?;
        match then == otherwise {
            true => self.f.effect(G::G_BR, then),
            false => self.f.branch(condition, then, otherwise),
        }
        self.end_with([then, otherwise].into_iter())
    }

    pub(super) fn switch(&mut self) -> Outcome {
        let (ty, value, mut on) = self.typed_value()?;
        if ty != Ty::Number(value) || !value.is_integer() {
            return Err(self.unsuitable(ty));
        }
        self.p.lex.expect(b',')?;
        let (default, mut cases, mut wide_cases) = (self.label()?, Vec::new(), Vec::new());
        let mut seen = FxHashSet::default();
        self.p.lex.expect(b'[')?;
        while !self.p.lex.eat(b']') {
            let (start, (other, case)) = (self.p.lex.offset(), self.p.typed_constant()?);
            if other != ty {
                return Err(self.p.mistyped(start, other, ty));
            }
            let number = match case {
                Const::Int(number) => number,
                Const::Number(ref wide) if seen.insert(wide.clone()) => {
                    wide_cases.push((cases.len(), case));
                    0
                }
                _ => return Err(self.p.lex.error_from(start, "a case needs a number of its own")),
            };
            self.p.lex.expect(b',')?;
            cases.push((number, self.label()?));
        }
        if !wide_cases.is_empty() {
            on = self.with_stand_ins(on, &mut cases, wide_cases);
        }
        self.f.switch(on, &cases, default);
        self.end_with(
            Vec::from_iter([default].into_iter().chain(cases.iter().map(|case| case.1)))
                .into_iter(),
        )
    }

    /// Has each case that needs more than 64 bits change places with a small number that is no case.
    fn with_stand_ins(
        &self,
        on: Value,
        cases: &mut [(i64, Block)],
        wide: Vec<(usize, Const)>,
    ) -> Value {
        let (f, ty) = (self.f, self.f.type_of(on));
        let taken = FxHashSet::from_iter(cases.iter().map(|case| case.0));
        let free = (0..).filter(|number| !taken.contains(number));
        wide.into_iter().zip(free).fold(on, |key, ((position, wide), small)| {
            cases[position].0 = small;
            let (wide, small) = (self.constant(ty, &wide), self.int(ty, small));
            [(wide, small), (small, wide)].into_iter().fold(key, |key, (from, to)| {
                f.op(G::G_SELECT, ty, (f.icmp(IntPredicate::Eq, on, from), to, key))
            })
        })
    }

    pub(super) fn indirect_branch(&mut self) -> Outcome {
        let address = self.value_of_type(Ty::POINTER)?;
        b",[".iter().try_for_each(|&mark| self.p.lex.expect(mark))?;
        if self.p.lex.eat(b']') {
            return Ok(self.unreachable());
        }
        loop {
            self.f.successor(self.label()?, None);
            if !self.p.lex.eat(b',') {
                break;
            }
        }
        self.p.lex.expect(b']')?;
        self.f.node(G::G_BRINDIRECT, address).add();
        self.end_with([].into_iter())
    }

    pub(super) fn unreachable(&mut self) -> (Ty, Held) {
        self.f.unreachable();
        self.has_ended = true;
        NOTHING
    }

    pub(super) fn ret(&mut self) -> Outcome {
        let (start, ty, mut values) = (self.p.lex.offset(), self.p.ty()?, Values::new());
        if !self.p.types.agree(ty, self.result) {
            return Err(self.p.mistyped(start, ty, self.result));
        }
        if ty != Ty::Void {
            self.values(ty, &mut values)?;
        }
        self.f.abi(Abi::Return, None, &*values);
        self.end_with([].into_iter())
    }
}
