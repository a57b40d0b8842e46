//! Calls that can throw.

use dagmir_core::Signature;
use dagmir_dag::{Block, Value};

use super::Body;
use super::call::How;

impl Body<'_, '_> {
    /// Like [`Body::call`], but an exception goes to `pad`, which starts with
    /// [`landing_pad`](dagmir_dag::Builder::landing_pad). Otherwise control goes on in a new block,
    /// which becomes the current one. The pad's `PHI`s have to be fed before this.
    #[track_caller]
    pub fn invoke(&self, name: &str, arguments: &[Value], pad: Block) -> Value {
        self.first(&self.call_named(name, arguments, How::Unwinding(pad)))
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
        self.first(&self.add_call(address.into(), signature, arguments, How::Unwinding(pad)))
    }
}
