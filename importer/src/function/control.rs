//! Terminators and `phi`.

use dagmir_core::{IntPredicate, Type};
use dagmir_dag::{Abi, Block, Value};
use dagmir_mir::Probability;
use dagmir_mir::machine::Opcode as G;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Held, NOTHING, Outcome, Reader, Values};
use crate::Result;
use crate::constant::Const;
use crate::types::Ty;

/// A `phi` that is fed when all that it names has been read.
pub(super) struct Phi<'s> {
    ty: Ty,
    line: u32,
    block: Block,
    results: Values,
    inputs: SmallVec<[(Incoming<'s>, Block); 2]>,
}

enum Incoming<'s> {
    /// With where it stands.
    Local(&'s str, usize),
    Constant(Const),
}

impl Reader<'_, '_, '_> {
    pub(super) fn phi(&mut self) -> Outcome {
        self.flags();
        let (ty, mut inputs) = (self.p.sized_type()?.0, SmallVec::new());
        if self.has_begun {
            return Err(
                self.invalid("a `phi` has to come before the other instructions of its block")
            );
        }
        while self.p.lex.eat(b'[') {
            let value = match (self.p.lex.offset(), self.p.lex.peek()) {
                (start, b'%') => Incoming::Local(self.p.lex.name(b'%')?, start),
                _ => Incoming::Constant(self.p.constant(ty)?),
            };
            self.p.lex.expect(b',')?;
            inputs.push((value, self.block()?));
            self.p.lex.expect(b']')?;
            if !self.p.lex.eat_comma() {
                break;
            }
        }
        let phi = |ty| self.f.phi(self.f.current_block(), ty);
        let results: Values = match ty.value() {
            Some(value) => [phi(value)].into_iter().collect(),
            None => self.leaves(ty)?.into_iter().map(|leaf| phi(leaf.1)).collect(),
        };
        let held = self.hold(ty, &results);
        self.phis.push(Phi {
            ty,
            line: self.f.line(),
            block: self.f.current_block(),
            results,
            inputs,
        });
        Ok((ty, held))
    }

    pub(super) fn feed_phis(&mut self) -> Result<()> {
        // A switch that has several edges to a block is listed once for each.
        let mut last_fed = FxHashMap::default();
        for (position, phi) in std::mem::take(&mut self.phis).into_iter().enumerate() {
            self.f.set_line(phi.line);
            for (incoming, from) in phi
                .inputs
                .into_iter()
                .filter(|input| last_fed.insert(input.1, position) != Some(position))
            {
                let mut values = Values::new();
                let invoke = self.invokes.get(&from).filter(|it| it.normal == phi.block);
                let from = invoke.map_or(from, |it| it.returned);
                // One that is never defined is reported with the other names.
                if self.f.is_placed(from) {
                    self.f.switch_to(from);
                }
                match incoming {
                    Incoming::Local(name, start) => {
                        values =
                            self.local(name, phi.ty, start).map(|held| self.values_of(&held))?
                    }
                    Incoming::Constant(constant) => {
                        self.constants(phi.ty, &constant, &mut values)?
                    }
                }
                phi.results.iter().zip(values).for_each(|(&phi, value)| self.f.feed(phi, value));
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
            self.f.node(G::G_BR, to).add();
            return self.end_with([].into_iter());
        }
        let condition = self.value_of_type(Ty::Number(Type::I1))?;
        self.p.lex.expect(b',')?;
        let then = self.label()?;
        self.p.lex.expect(b',')?;
        let otherwise = self.label()?;
        match then == otherwise {
            true => _ = self.f.node(G::G_BR, then).add(),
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
