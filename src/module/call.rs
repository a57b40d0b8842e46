//! Calls and returns, as nodes that belong to no target.

use dagmir_core::Signature;
use dagmir_dag::{Abi, Input, Value};

use super::{Body, signature_of};

impl Body<'_, '_> {
    /// Calls one of the module's functions, and gives its result. If it has none, using that is an
    /// error.
    ///
    /// The arguments that `...` stands for go by the types of their values. As in C, they must have
    /// been widened to at least an `int` or a `double`. Where an `int` is held in a wider type, it
    /// is known by coming from `G_ANYEXT`.
    #[track_caller]
    pub fn call(&self, name: &str, arguments: &[Value]) -> Value {
        self.call_named(name, arguments, false)
    }

    /// Calls the function at an address.
    #[track_caller]
    pub fn call_indirect(
        &self,
        address: Value,
        signature: &Signature,
        arguments: &[Value],
    ) -> Value {
        self.add_call(address.into(), signature, arguments, false)
    }

    /// Ends the function by handing over to another, which has the same result. The stack does not
    /// grow, so the callee can have no more arguments on it than this function has.
    #[track_caller]
    pub fn tail_call(&self, name: &str, arguments: &[Value]) {
        self.call_named(name, arguments, true);
    }

    /// The same, for the function at an address.
    #[track_caller]
    pub fn tail_call_indirect(&self, address: Value, signature: &Signature, arguments: &[Value]) {
        self.add_call(address.into(), signature, arguments, true);
    }

    /// Returns from the function, with a value or with `None`.
    #[track_caller]
    pub fn ret(&self, result: impl Into<Option<Value>>) {
        self.abi(Abi::Return, None, result.into());
    }

    #[track_caller]
    fn call_named(&self, name: &str, arguments: &[Value], is_tail: bool) -> Value {
        let Some(signature) = self.look_up(name).and_then(signature_of) else {
            self.fail(format!("`{name}` is data, and cannot be called"));
            return self.no_value();
        };
        self.add_call(self.global(name), signature, arguments, is_tail)
    }

    #[track_caller]
    fn add_call(
        &self,
        callee: Input,
        signature: &Signature,
        arguments: &[Value],
        is_tail: bool,
    ) -> Value {
        let id = self.signature_id(signature);
        let result =
            signature.results().first().filter(|_| !is_tail).map(|&of| self.parameter_type(of));
        self.abi(
            if is_tail { Abi::TailCall(id) } else { Abi::Call(id) },
            result,
            (callee, arguments),
        )
    }
}
