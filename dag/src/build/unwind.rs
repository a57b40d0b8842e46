//! Calls that can unwind, and the landing pads that they unwind to.

use dagmir_mir::machine::{Opcode, PhysReg};
use dagmir_mir::{self as mir, Action, BlockFlags, BlockId, Handler, Symbol, Type};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Block, Builder, Input, Inputs, State, Value};
use crate::{Abi, Error, ErrorKind, Operand, SignatureId};

/// A reason for the unwinder to enter a landing pad. A type is the [address](Builder::global) of what
/// describes it to the personality, such as C++'s `_ZTIi`.
#[derive(Clone, Copy, Debug)]
pub enum Clause<'c> {
    /// The exception has this type, or with `None` any. The selector is its [`Builder::type_id`].
    Catch(Option<Input>),
    /// It has none of these types. The selector is negative.
    Filter(&'c [Input]),
    /// It is on its way to a caller, and has to be [resumed](Builder::resume). The selector is zero.
    Cleanup,
}

#[derive(Default)]
pub(super) struct Unwinding {
    /// The types that have selectors, from 1 on.
    types: IndexSet<Option<Symbol>, FxBuildHasher>,
    /// For each block that ends in an invoke, its landing pad.
    pads: FxHashMap<BlockId, BlockId>,
    personality: Option<Symbol>,
}

impl Builder<'_> {
    /// An [`Abi::Call`] that goes on in `pad` if it throws, and otherwise in a new block, which
    /// becomes the current one. The pad's `PHI`s have to be [fed](Builder::feed) before this.
    #[track_caller]
    pub fn invoke_node(
        &self,
        signature: SignatureId,
        results: &[Type],
        callee_and_arguments: impl Inputs,
        pad: Block,
    ) -> Vec<Value> {
        let call = self.abi_node(Abi::Call(signature), results, callee_and_arguments);
        let (from, next, mut phis) = (self.current_block(), self.block(), Vec::new());
        // As `PHI`s of the next block, the results cannot be read on the way through the pad.
        for (result, &ty) in self.results_of(call).zip(results) {
            let phi = self.phi(next, ty);
            self.feed(phi, result);
            phis.push(phi);
        }
        self.abi(Abi::Jump, None, next);
        [next, pad].into_iter().for_each(|to| self.successor(to, None));
        self.state.borrow_mut().unwinding.pads.insert(from.id, pad.id);
        self.switch_to(next);
        phis
    }

    /// Makes the current block, which is still empty, a landing pad. Gives the address of the
    /// exception, and an `i32` that tells which clause was the first to apply: the *selector*.
    ///
    /// The personality is the function that reads the clauses for the unwinder, such as C++'s
    /// `__gxx_personality_v0`. All pads of a function have the same.
    #[track_caller]
    pub fn landing_pad(&self, personality: Input, clauses: &[Clause<'_>]) -> [Value; 2] {
        let mut actions = Vec::new();
        for clause in clauses {
            actions.push(match *clause {
                Clause::Catch(ty) => {
                    Action::Catch(self.type_id(ty), ty.and_then(|ty| self.symbol_of(ty)))
                }
                Clause::Filter(types) => {
                    Action::Filter(types.iter().filter_map(|&ty| self.symbol_of(ty)).collect())
                }
                Clause::Cleanup => Action::Cleanup,
            });
        }
        let outcome = self
            .symbol_of(personality)
            .map(|personality| self.state.borrow_mut().start_pad(Handler { personality, actions }));
        if let Some(Err(why)) = outcome {
            self.fail(why);
        }
        let node = self.abi_node(Abi::LandingPad, &[Type::I64; 2], ()).id;
        [self.result(node, 0), self.op(Opcode::G_TRUNC, Type::I32, self.result(node, 1))]
    }

    /// The selector that this function's landing pads get for a [`Clause::Catch`] of this type.
    #[track_caller]
    pub fn type_id(&self, ty: Option<Input>) -> u16 {
        let symbol = ty.and_then(|ty| self.symbol_of(ty));
        let id = u16::try_from(self.state.borrow_mut().unwinding.types.insert_full(symbol).0 + 1);
        if id.is_err() {
            self.fail("a function catches at most 65,535 types");
        }
        id.unwrap_or(0)
    }

    /// Ends the current block by sending on the exception that a landing pad gave.
    #[track_caller]
    pub fn resume(&self, exception: Value) {
        let signature = dagmir_core::Signature::new([dagmir_core::CType::Pointer], None);
        let call = Abi::Call(self.signature_id(&signature));
        self.abi(call, None, (self.external("_Unwind_Resume"), exception));
        self.unreachable();
    }

    #[track_caller]
    fn symbol_of(&self, input: Input) -> Option<Symbol> {
        use mir::AddressKind::{External, Global};
        match self.operand(input) {
            Operand::Leaf(mir::Operand::Address {
                kind: Global | External,
                name,
                offset: 0,
                ..
            }) => Some(name),
            _ => {
                self.fail("a personality or a type is a symbol, with no offset");
                None
            }
        }
    }

    /// What a physical register holds when the unwinder enters the current block. This has to come
    /// before the block's other nodes.
    #[track_caller]
    pub fn pad_live_in(&self, reg: PhysReg, ty: Type) -> Value {
        let (value, block) = (self.read_register(reg, ty), self.current_block().id);
        let is_pad = {
            let pad = &mut self.state.borrow_mut().graph.store.shell[block];
            pad.live_ins.push(reg.into());
            pad.flags.contains(BlockFlags::LANDING_PAD)
        };
        if !is_pad {
            self.fail("this block is no landing pad");
        }
        value
    }
}

impl State {
    fn start_pad(&mut self, handler: Handler) -> Result<(), &'static str> {
        if self.graph.nodes(self.current).next().is_some() {
            Err("a landing pad has to come first in its block")
        } else if self.current == self.layout[0] {
            Err("the entry block cannot be a landing pad")
        } else if *self.unwinding.personality.get_or_insert(handler.personality)
            != handler.personality
        {
            Err("all landing pads of a function have the same personality")
        } else {
            self.graph.shell_mut().set_handler(self.current, handler);
            Ok(())
        }
    }

    /// Checks that landing pads are entered by unwinding, and no other blocks are.
    pub(super) fn check_pads(&self) -> Result<(), Error> {
        let (shell, Unwinding { pads, personality, .. }) = (self.graph.shell(), &self.unwinding);
        for &block in
            self.graph.blocks().iter().filter(|_| personality.is_some() || !pads.is_empty())
        {
            let own = pads.get(&block).copied();
            let (to, why) = match shell.landing_pads(block).find(|&pad| Some(pad) != own) {
                Some(pad) => (pad, "is a landing pad, which only an invoke can go to"),
                None => {
                    match own.filter(|&to| !shell[to].flags.contains(BlockFlags::LANDING_PAD)) {
                        Some(to) => (to, "is no landing pad, so this invoke cannot unwind to it"),
                        None => continue,
                    }
                }
            };
            let kind = ErrorKind::Invalid(format!("`bb.{}` {why}", shell[to].number));
            return Err(Error::in_function(shell, Some(block), kind));
        }
        Ok(())
    }
}
