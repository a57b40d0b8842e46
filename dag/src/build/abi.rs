//! Adds the nodes that lowering replaces.

use std::fmt::Display;

use dagmir_core::{CType, Signature};
use dagmir_mir::Type;

use super::input::Operands;
use super::{Builder, Inputs, NodeRef, Value};
use crate::{Abi, ErrorKind, Node, Op, Operand, SignatureId};

impl Builder<'_> {
    /// Says what the function takes and gives, which its [`Abi`] nodes need.
    #[track_caller]
    pub fn set_signature(&self, signature: &Signature) {
        self.refuse_records(signature);
        self.state.borrow_mut().graph.store.frame.signature = Some(signature.clone());
    }

    /// The number by which an [`Abi::Call`] names a signature.
    #[track_caller]
    pub fn signature_id(&self, signature: &Signature) -> SignatureId {
        self.refuse_records(signature);
        self.state.borrow_mut().graph.store.pools.add_signature(signature)
    }

    #[track_caller]
    fn refuse_records(&self, signature: &Signature) {
        if signature.has_records() {
            self.fail("only a function of a `Module` can take, pass or give a record");
        }
    }

    /// The signature with this number.
    pub fn signature(&self, id: SignatureId) -> Option<Signature> {
        self.state.borrow().graph.store.pools.signatures.get_index(id.index()).cloned()
    }

    /// Has the function call `__stack_chk_fail`, in place of returning, if something has written
    /// past its locals. It does so only if it allocates dynamically or has a local of at least
    /// `bytes` bytes, or if that is zero.
    #[track_caller]
    pub fn protect_stack(&self, bytes: u32) {
        self.abi(Abi::ProtectStack, None, bytes);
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
        self.result(self.abi_node(op, ty.as_slice(), inputs).id, 0)
    }

    /// The same with any number of results, which [`Builder::results_of`] gives.
    #[track_caller]
    pub fn abi_node(&self, op: Abi, types: &[Type], inputs: impl Inputs) -> NodeRef {
        let mut operands = Operands::new();
        self.gather(inputs, &mut operands);
        self.add_abi(op, types, &operands)
    }

    #[track_caller]
    fn add_abi(&self, op: Abi, types: &[Type], operands: &[Operand]) -> NodeRef {
        let mut node = Node::new(Op::Abi(op));
        let state = self.state.borrow();
        let count = state.graph.store.pools.signatures.len();
        let is_foreign = node.op.signature_mut().is_some_and(|id| id.index() >= count);
        let effect = state.graph.effect_with(op.flags(), &node, operands, !types.is_empty());
        let fills_registers = matches!(op, Abi::Return | Abi::TailCall(_) | Abi::SiblingCall(_))
            && operands.iter().any(|operand| operand.as_value().is_some());
        let complaint = state.too_late(op.flags(), effect, fills_registers);
        drop(state);
        if is_foreign {
            self.fail_with(ErrorKind::Foreign("signature"));
            node.op = Op::MergeValues;
        } else if let Some(complaint) = complaint {
            self.fail(complaint);
        }
        NodeRef { tag: self.tag, id: self.add_with_effect(node, effect, operands, types) }
    }
}
