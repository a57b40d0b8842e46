//! Removes the extensions of values that are extended already.
//!
//! It asks the instructions that were selected, so it is right whichever rules have chosen them.

use std::cell::OnceCell;

use dagmir_mir::machine::Opcode;
use rustc_hash::FxHashMap;

use crate::graph::Graph;
use crate::{NodeId, Op, Operand, ValueId};

/// How far one question is followed: through so many instructions in a row, and so many in all.
const MOST_DEPTH: u32 = 24;
const MOST_STEPS: u32 = 1024;

/// What the bits of a register are above so many low ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extension {
    /// Copies of the highest of those.
    Sign(u32),
    /// Zeros.
    Zero(u32),
}

impl Extension {
    /// Whether a register that is so extended is also extended as `other` says.
    pub fn implies(self, other: Extension) -> bool {
        use Extension::*;
        match (self, other) {
            (Sign(own), Sign(other)) | (Zero(own), Zero(other)) => own <= other,
            (Zero(own), Sign(other)) => own < other,
            (Sign(_), Zero(_)) => false,
        }
    }

    /// The most that can be said of a constant.
    pub fn of(number: i64) -> Extension {
        match number < 0 {
            true => Extension::Sign(65 - number.leading_ones()),
            false => Extension::Zero(64 - number.leading_zeros()),
        }
    }
}

/// What a target's instructions leave in the high bits of their first results.
pub trait Extensions: Sync {
    /// If a node only extends a value, that value and how.
    ///
    /// Zeros above the whole of the value's type are those of a wider register. Every instruction
    /// that computes the value is taken to leave them, and no copy or `PHI` is.
    fn extension(&self, graph: &Graph, node: NodeId) -> Option<(ValueId, Extension)>;

    /// Whether a node's result is surely as `wanted`. `holds` answers the same for other values.
    fn leaves(
        &self,
        _graph: &Graph,
        _node: NodeId,
        _wanted: Extension,
        _holds: &mut dyn FnMut(ValueId, Extension) -> bool,
    ) -> bool {
        false
    }
}

/// A `PHI` is assumed to be extended until one of its inputs is not, so that loops can be proved.
struct Prover<'t> {
    target: &'t dyn Extensions,
    /// By result, the position of each `PHI`.
    phis: FxHashMap<ValueId, usize>,
    answers: FxHashMap<(ValueId, Extension), bool>,
    /// What the convention has said of arguments and results.
    asserted: OnceCell<FxHashMap<ValueId, Extension>>,
    /// The answers that the current question rests on, and whether one has turned out wrong.
    assumed: Vec<(ValueId, Extension)>,
    is_refuted: bool,
    steps: u32,
}

impl Graph {
    pub(super) fn remove_extensions(&mut self, old_nodes: usize, target: &dyn Extensions) {
        let phis = self.phis.iter().map(|phi| phi.result).zip(0..).collect();
        let (answers, asserted, assumed, is_refuted, steps) = Default::default();
        let mut prover = Prover { target, phis, answers, asserted, assumed, is_refuted, steps };
        for id in (old_nodes..self.links.len()).map(NodeId::from_index) {
            let Some((value, wanted)) = target.extension(self, id) else { continue };
            let (source, ty) = (self.store[value].node, self.store[value].ty);
            let is_needless = match ty.bits().map(Extension::Zero) == Some(wanted) {
                // An extension that has not had its turn may yet go, and leave a copy or a `PHI`.
                true => {
                    source.index() >= old_nodes
                        && self.computes(source)
                        && self.is_explicit_def(value)
                        && (source.index() < id.index() || target.extension(self, source).is_none())
                }
                false => prover.proves(self, value, wanted),
            };
            if let Some(result) = self.store[id].result(0)
                && is_needless
                && self.store[result].ty == ty
                // The flags of an instruction may be read through a further result.
                && self.store[id].result_count() == 1
            {
                self.replace_uses(result, value);
                self.remove(id);
            }
        }
    }

    /// Selection has removed each `G_ASSERT_SEXT`, but it is still in the store.
    fn asserted_extensions(&self) -> FxHashMap<ValueId, Extension> {
        let nodes = self.store.nodes().iter().zip(&self.links);
        let assertions = nodes.filter(|(node, _)| node.op == Op::Instr(Opcode::G_ASSERT_SEXT));
        let fact = |node, block| {
            let &[Operand::Value(value), bits] = self.store.operands(node) else { return None };
            let (value, bits) = (self.resolve(value), bits.as_integer()?.try_into().ok()?);
            (self.home_of(value) == block).then_some((value, Extension::Sign(bits)))
        };
        assertions.filter_map(|(node, link)| fact(node, link.block)).collect()
    }

    /// A register that an instruction only implies may be left as it is, as by a compare-and-swap.
    fn is_explicit_def(&self, value: ValueId) -> bool {
        let node = &self.store[self.store[value].node];
        let has_def = |opcode| self.store.machine().descriptor(opcode).def_count() > 0;
        node.result(0) == Some(value) && matches!(node.op, Op::Instr(opcode) if has_def(opcode))
    }
}

impl Prover<'_> {
    fn proves(&mut self, graph: &Graph, value: ValueId, wanted: Extension) -> bool {
        (self.is_refuted, self.steps) = (false, 0);
        let holds = self.holds(graph, value, wanted, 0) && !self.is_refuted;
        for assumption in self.assumed.drain(..).filter(|_| !holds) {
            if self.answers[&assumption] {
                self.answers.remove(&assumption);
            }
        }
        holds
    }

    fn holds(&mut self, graph: &Graph, value: ValueId, wanted: Extension, depth: u32) -> bool {
        self.steps += 1;
        if depth > MOST_DEPTH || self.steps > MOST_STEPS {
            return false;
        }
        if let Extension::Sign(32..) = wanted
            && graph.store[graph.store[value].node].op == Op::CopyFromReg
            && let Some(known) =
                self.asserted.get_or_init(|| graph.asserted_extensions()).get(&value)
        {
            return known.implies(wanted);
        }
        if !graph.is_register(value) {
            let (node, target) = (graph.store[value].node, self.target);
            let mut further = |value, wanted| self.holds(graph, value, wanted, depth + 1);
            return graph.store[node].result(0) == Some(value)
                && target.leaves(graph, node, wanted, &mut further);
        }
        let Some(&position) = self.phis.get(&value) else { return false };
        if let Some(&known) = self.answers.get(&(value, wanted)) {
            return known;
        }
        self.answers.insert((value, wanted), true);
        self.assumed.push((value, wanted));
        let mut inputs = graph.phis[position].inputs.iter().map(|it| graph.resolve(it.value));
        let holds = inputs.all(|input| self.holds(graph, input, wanted, depth + 1));
        if !holds {
            self.answers.insert((value, wanted), false);
            self.is_refuted = true;
        }
        holds
    }
}
