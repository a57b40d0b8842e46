//! Arguments, calls and returns, as the target's convention places them.

use dagmir_dag::{Slot, Value};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{Properties, StackObject};
use dagmir_targets::convention::{CType, Call, Callee, Place, StackAddress, Taken};

use super::{Body, MOST_ARGUMENTS, Signature, Symbol};

impl Body<'_, '_> {
    /// Calls one of the module's functions, and gives its result. If it has none, using that is an
    /// error.
    ///
    /// The arguments that `...` stands for go by the types of their values. As in C, they must have
    /// been widened to at least an `int` or a `double`. Where an `int` is held in a wider type, it
    /// is known by coming from `G_ANYEXT`.
    #[track_caller]
    pub fn call(&self, name: &str, arguments: &[Value]) -> Value {
        self.blame_caller(|| self.call_named(name, arguments, false))
    }

    /// Calls the function at an address.
    #[track_caller]
    pub fn call_indirect(
        &self,
        address: Value,
        signature: &Signature,
        arguments: &[Value],
    ) -> Value {
        self.blame_caller(|| self.call_computed(address, signature, arguments, false))
    }

    /// Ends the function by handing over to another, which has the same result. The stack does not
    /// grow, so the callee can have no more arguments on it than this function has.
    #[track_caller]
    pub fn tail_call(&self, name: &str, arguments: &[Value]) {
        self.blame_caller(|| self.call_named(name, arguments, true));
    }

    /// The same, for the function at an address.
    #[track_caller]
    pub fn tail_call_indirect(&self, address: Value, signature: &Signature, arguments: &[Value]) {
        self.blame_caller(|| self.call_computed(address, signature, arguments, true));
    }

    /// Returns from the function, with a value or with `None`.
    #[track_caller]
    pub fn ret(&self, result: impl Into<Option<Value>>) {
        let result = result.into();
        self.blame_caller(|| match (result, self.signature.result) {
            (None, None) => _ = self.convention.ret(self).add(),
            (Some(value), Some(of)) => {
                self.check_type(value, of, "the result");
                let (reg, ty) = self.convention.place_result(of);
                self.convention
                    .ret(self)
                    .reads(reg, self.convention.pack(self, value, of, ty))
                    .add();
            }
            (None, Some(of)) => self.fail(format!("this function has to return `{of:?}`")),
            (Some(_), None) => self.fail("this function returns nothing"),
        });
    }

    pub(super) fn receive_arguments(&mut self) {
        let mut taken = Taken::default();
        for &of in &self.signature.parameters {
            let arrived = match self.convention.place_argument(of, true, &mut taken) {
                Place::Register(reg, ty) => self.live_in(reg, ty),
                Place::Stack(offset, ty) => {
                    self.convention.load(self, self.incoming_slot(offset), ty)
                }
            };
            self.arguments.push(self.convention.unpack(self, arrived, of));
        }
        self.incoming_bytes = taken.stack;
    }

    /// It is not immutable, since a tail call may put its own arguments there.
    fn incoming_slot(&self, offset: u32) -> Slot {
        self.stack_object(StackObject {
            fixed: true,
            offset: offset.into(),
            aliased: true,
            ..StackObject::new(0, 8, 8)
        })
    }

    fn call_named(&self, name: &str, arguments: &[Value], is_tail: bool) -> Value {
        let Some(Symbol::Function(signature, _)) = self.look_up(name) else {
            self.fail(format!("`{name}` is data, and cannot be called"));
            return self.no_value();
        };
        self.lower_call(Callee::Named(self.global(name)), signature, arguments, is_tail)
    }

    fn call_computed(
        &self,
        address: Value,
        signature: &Signature,
        arguments: &[Value],
        is_tail: bool,
    ) -> Value {
        self.check_type(address, CType::Pointer, "the callee");
        self.lower_call(Callee::Computed(address), signature, arguments, is_tail)
    }

    fn lower_call(
        &self,
        callee: Callee,
        signature: &Signature,
        arguments: &[Value],
        is_tail: bool,
    ) -> Value {
        let convention = self.convention;
        let mut call = Call::new(callee, Taken::default());
        (call.is_tail, call.is_variadic) = (is_tail, signature.is_variadic);
        let Some(placed) = self.place_arguments(signature, arguments, &mut call.taken) else {
            return self.no_value();
        };
        if is_tail {
            self.check_tail_call(signature, call.taken.stack);
        } else {
            convention.open_frame(self, call.taken.stack);
        }

        let mut draft = convention.call(self, call);
        for (value, place) in placed {
            match place {
                Place::Register(reg, _) => draft = draft.reads(reg, value),
                Place::Stack(offset, _) if is_tail => {
                    convention.store(self, value, StackAddress::Slot(self.incoming_slot(offset)));
                }
                Place::Stack(offset, _) => {
                    convention.store(self, value, StackAddress::Outgoing(offset))
                }
            }
        }
        let node = draft.add();
        if is_tail {
            self.add_properties(Properties::HAS_TAIL_CALL);
            return self.no_value();
        }
        convention.close_frame(self, call.taken.stack, node);
        signature.result.map_or(self.no_value(), |of| {
            let (reg, ty) = convention.place_result(of);
            convention.unpack(self, self.read_after(node, reg, ty), of)
        })
    }

    /// Each argument as it travels, with its place.
    fn place_arguments(
        &self,
        signature: &Signature,
        arguments: &[Value],
        taken: &mut Taken,
    ) -> Option<Vec<(Value, Place)>> {
        let (named, given) = (signature.parameters.len(), arguments.len());
        let most = if signature.is_variadic { MOST_ARGUMENTS } else { named.min(MOST_ARGUMENTS) };
        if !(named..=most).contains(&given) {
            let bound =
                if named == most { named.to_string() } else { format!("{named} to {most}") };
            self.fail(format!("the callee takes {bound} arguments, not {given}"));
            return None;
        }
        let place = |(position, &value): (usize, &Value)| {
            let of = signature
                .parameters
                .get(position)
                .copied()
                .or_else(|| self.promoted_type(value))?;
            self.check_type(value, of, &format!("argument {position}"));
            let place = self.convention.place_argument(of, position < named, taken);
            Some((self.convention.pack(self, value, of, place.ty()), place))
        };
        arguments.iter().enumerate().map(place).collect()
    }

    fn promoted_type(&self, value: Value) -> Option<CType> {
        let ty = self.type_of(value);
        // Nothing may depend on the bits that such a value has gained, so an `int`'s will do.
        let is_int = self.opcode_of(value) == Some(Opcode::G_ANYEXT);
        let integers = if is_int { [CType::Int, CType::Long] } else { [CType::Long, CType::Int] };
        let found =
            integers.into_iter().chain([CType::Double]).find(|&of| self.value_type(of) == ty);
        if found.is_none() {
            self.fail(format!(
                "`...` takes no `{ty}`: widen it to an `int` or a `double`, as C does"
            ));
        }
        found
    }

    fn check_tail_call(&self, callee: &Signature, stack_bytes: u32) {
        if callee.result != self.signature.result && self.signature.result.is_some() {
            self.fail("a tail call needs a callee with the same result as this function");
        }
        if stack_bytes > self.incoming_bytes {
            self.fail(format!(
                "this tail call needs {stack_bytes} bytes of stack for its arguments, \
                 and this function was given only {}: use `call` and `ret`",
                self.incoming_bytes
            ));
        }
    }
}
