//! Adds the nodes that lowering replaces, and replaces them.

use std::fmt::Display;

use dagmir_core::{CType, Signature};
use dagmir_mir::Type;
use smallvec::SmallVec;
use typed_arena::Arena;

use super::{Builder, Input, Inputs, State, Value};
use crate::{Abi, Effect, Error, Graph, Node, NodeId, Op, SignatureId};

/// A node that [`Graph::lower`] wants replaced.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Expansion<'a> {
    /// What it does.
    pub op: Abi,
    /// Its operands. A file can have given it any.
    pub operands: &'a [Input],
    /// The types of its results.
    pub results: &'a [Type],
}

/// Where a builder that replaces a node has got to.
pub(super) struct Cursor {
    pub(super) node: NodeId,
    /// By node, a number that grows along each block.
    pub(super) ranks: Vec<u32>,
}

impl Builder<'_> {
    /// Says what the function takes and gives, which its [`Abi`] nodes need.
    pub fn set_signature(&self, signature: &Signature) {
        self.state.borrow_mut().graph.store.frame.signature = Some(signature.clone());
    }

    /// The number by which an [`Abi::Call`] names a signature.
    pub fn signature_id(&self, signature: &Signature) -> SignatureId {
        self.state.borrow_mut().graph.store.pools.add_signature(signature)
    }

    /// The signature with this number.
    pub fn signature(&self, id: SignatureId) -> Option<Signature> {
        self.state.borrow().graph.store.pools.signatures.get_index(id.index()).cloned()
    }

    /// Fails unless `what`, a value of a C type, has the type `wanted`.
    #[track_caller]
    pub fn expect_type(&self, value: Value, of: CType, wanted: Type, what: impl Display) {
        let found = self.type_of(value);
        if wanted != found {
            self.fail(format!(
                "{what} is `{of:?}`, which takes a value of type `{wanted}`, not `{found}`"
            ));
        }
    }

    /// Adds a node that lowering replaces. With no type, it gives [no value](Builder::no_value).
    #[track_caller]
    pub fn abi(&self, op: Abi, ty: Option<Type>, inputs: impl Inputs) -> Value {
        let (node, operands) = (Node::new(Op::Abi(op)), self.operands(inputs));
        if { node.op }.signature_mut().is_some_and(|id| self.signature(*id).is_none()) {
            self.fail_with(crate::ErrorKind::Foreign("signature"));
            return self.no_value();
        }
        let state = self.state.borrow();
        let has_effect = state.graph.effect_of(&node, &operands, ty.is_some()) != Effect::None;
        let fills_registers = matches!(op, Abi::Return | Abi::TailCall(_))
            && operands.iter().any(|operand| operand.as_value().is_some());
        let complaint = state.too_late(node.op, has_effect, fills_registers);
        drop(state);
        complaint.into_iter().for_each(|complaint| self.fail(complaint));
        let id = self.add(node, &operands, ty.as_slice(), None);
        ty.map_or(self.no_value(), |_| self.result(id, 0))
    }
}

impl Graph {
    /// Replaces each [`Op::Abi`] node with what `expand` builds. That gives the value which takes
    /// the place of the node's result, if it has one.
    pub fn lower(
        self,
        mut expand: impl FnMut(&Builder<'_>, Expansion<'_>) -> Option<Value>,
    ) -> Result<Graph, Error> {
        let count = self.store.node_count();
        let mut ranks = vec![0; count];
        self.all_nodes().zip(0..).for_each(|(id, rank)| ranks[id.index()] = rank);
        let arena = Arena::new();
        let builder = Builder::new(self, &arena);
        builder.share_instructions();
        builder.state.borrow_mut().cursor = Some(Cursor { node: NodeId::from_index(0), ranks });

        // In the order of their making, so that stack objects get their numbers in that order.
        for id in (0..count).map(NodeId::from_index) {
            let mut state = builder.state.borrow_mut();
            let State { graph, cursor: Some(cursor), current, error: None, .. } = &mut *state
            else {
                break;
            };
            let node = graph.store[id];
            let (Op::Abi(op), true) = (node.op, graph.is_linked(id)) else { continue };
            if node.glue.or(node.glued_user).is_some() {
                let why = "this node becomes several instructions, so it cannot be glued";
                return Err(graph.error_at(id, crate::ErrorKind::Invalid(why.into())));
            }
            (cursor.node, *current) = (id, graph.block_of(id));
            let inputs = graph.store.operands(&node).iter().map(|&it| Input::own(builder.tag, it));
            let operands: SmallVec<[Input; 8]> = inputs.collect();
            let results: SmallVec<[Type; 2]> =
                graph.store.results(&node).iter().map(|it| it.ty).collect();
            drop(state);

            let new = expand(&builder, Expansion { op, operands: &operands, results: &results });
            let new = node.result(0).and_then(|_| builder.own(new.unwrap_or(builder.no_value())));
            let graph = &mut builder.state.borrow_mut().graph;
            node.result(0).zip(new).into_iter().for_each(|(old, new)| graph.replace_uses(old, new));
            graph.remove(id);
        }
        let State { graph, error, .. } = builder.state.into_inner();
        error.map_or(Ok(graph), Err)
    }
}
