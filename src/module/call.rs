//! Calls and returns, as nodes that belong to no target.

use dagmir_core::Signature;
use dagmir_dag::{Abi, Block, Builder, Input, Value};

use super::{Body, signature_of};

/// Where control goes after a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum How {
    Plain,
    Tail,
    /// To this landing pad, if the callee throws.
    Unwinding(Block),
}

impl Body<'_, '_> {
    /// Calls one of the module's functions, and gives its result. If it has none, using that is an
    /// error.
    ///
    /// The arguments that `...` stands for go by the types of their values. As in C, they must have
    /// been widened to at least an `int` or a `double`. Where an `int` is held in a wider type, it
    /// is known by coming from `G_ANYEXT`.
    #[track_caller]
    pub fn call(&self, name: &str, arguments: &[Value]) -> Value {
        self.first(&self.call_all(name, arguments))
    }

    /// Calls the function at an address.
    #[track_caller]
    pub fn call_indirect(
        &self,
        address: Value,
        signature: &Signature,
        arguments: &[Value],
    ) -> Value {
        self.first(&self.call_indirect_all(address, signature, arguments))
    }

    /// Ends the function by handing over to another, which has the same result. The stack does not
    /// grow, so the callee can have no more arguments on it than this function has.
    #[track_caller]
    pub fn tail_call(&self, name: &str, arguments: &[Value]) {
        self.call_named(name, arguments, How::Tail);
    }

    /// The same, for the function at an address.
    #[track_caller]
    pub fn tail_call_indirect(&self, address: Value, signature: &Signature, arguments: &[Value]) {
        self.add_call(address.into(), signature, arguments, How::Tail);
    }

    /// Returns from the function, with a value or with `None`.
    #[track_caller]
    pub fn ret(&self, result: impl Into<Option<Value>>) {
        self.ret_all(result.into().as_slice());
    }

    /// Like [`Body::call`], and gives all the results.
    #[track_caller]
    pub fn call_all(&self, name: &str, arguments: &[Value]) -> Vec<Value> {
        self.call_named(name, arguments, How::Plain)
    }

    /// Like [`Body::call_indirect`], and gives all the results.
    #[track_caller]
    pub fn call_indirect_all(
        &self,
        address: Value,
        signature: &Signature,
        arguments: &[Value],
    ) -> Vec<Value> {
        self.add_call(address.into(), signature, arguments, How::Plain)
    }

    /// Returns from the function, with a value for each of its results.
    #[track_caller]
    pub fn ret_all(&self, results: &[Value]) {
        match &self.record_result {
            Some(record) => self.return_record(record, results),
            None => _ = self.abi(Abi::Return, None, results),
        }
    }

    pub(super) fn first(&self, results: &[Value]) -> Value {
        results.first().copied().unwrap_or(self.no_value())
    }

    #[track_caller]
    pub(super) fn call_named(&self, name: &str, arguments: &[Value], how: How) -> Vec<Value> {
        let Some(signature) = self.look_up(name).and_then(signature_of) else {
            self.fail(format!("`{name}` is data, and cannot be called"));
            return Vec::new();
        };
        self.add_call(Builder::global(self, name), signature, arguments, how)
    }

    #[track_caller]
    pub(super) fn add_call(
        &self,
        callee: Input,
        signature: &Signature,
        arguments: &[Value],
        how: How,
    ) -> Vec<Value> {
        if how == How::Tail {
            if signature.has_records() || self.record_result.is_some() {
                self.fail("a tail call can neither pass nor give a record: use `call` and `ret`");
            }
            self.abi(Abi::TailCall(self.signature_id(signature)), None, (callee, arguments));
            return Vec::new();
        }
        match self.classify(signature) {
            Some(classified) => self.call_with_records(callee, &classified, arguments, how),
            None => self.add_call_node(callee, signature, arguments, how),
        }
    }

    #[track_caller]
    pub(super) fn add_call_node(
        &self,
        callee: Input,
        signature: &Signature,
        arguments: &[Value],
        how: How,
    ) -> Vec<Value> {
        let types = Vec::from_iter(signature.results().iter().map(|&of| self.parameter_type(of)));
        let (id, inputs) = (self.signature_id(signature), (callee, arguments));
        match how {
            How::Unwinding(pad) => self.invoke_node(id, &types, inputs, pad),
            _ => self.results_of(self.abi_node(Abi::Call(id), &types, inputs)).collect(),
        }
    }
}
