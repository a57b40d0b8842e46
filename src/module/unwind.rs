//! Calls that can throw.

use dagmir_core::Signature;
use dagmir_dag::{Block, Input, Value};

use super::{Body, signature_of};

impl Body<'_, '_> {
    /// Like [`Body::call`], but an exception goes to `pad`, which starts with
    /// [`landing_pad`](dagmir_dag::Builder::landing_pad). Otherwise control goes on in a new block,
    /// which becomes the current one. The pad's `PHI`s have to be fed before this.
    #[track_caller]
    pub fn invoke(&self, name: &str, arguments: &[Value], pad: Block) -> Value {
        let Some(signature) = self.look_up(name).and_then(signature_of) else {
            self.fail(format!("`{name}` is data, and cannot be called"));
            return self.no_value();
        };
        self.add_invoke(self.global(name), signature, arguments, pad)
    }

    /// The same, for the function at an address.
    #[track_caller]
    pub fn invoke_indirect(
        &self,
        address: Value,
        signature: &Signature,
        arguments: &[Value],
        pad: Block,
    ) -> Value {
        self.add_invoke(address.into(), signature, arguments, pad)
    }

    #[track_caller]
    fn add_invoke(
        &self,
        callee: Input,
        signature: &Signature,
        arguments: &[Value],
        pad: Block,
    ) -> Value {
        let result = signature.results().first().map(|&of| self.parameter_type(of));
        let id = self.signature_id(signature);
        let results = self.invoke_node(id, result.as_slice(), (callee, arguments), pad);
        results.first().copied().unwrap_or(self.no_value())
    }
}
