//! Arguments, calls and returns, as a convention places them.

use std::fmt::Display;

use dagmir_core::{CType, Signature, Type};
use dagmir_dag::{Builder, Draft, NodeRef, Slot, Value};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{Properties, StackObject};

use crate::{Call, Callee, Convention, Place, Sequences, StackAddress, Taken};

/// The function that is being lowered, as a party to calls.
pub(crate) struct Caller<'c> {
    convention: &'c dyn Convention,
    sequences: &'c dyn Sequences,
    signature: Option<Signature>,
    /// Where its arguments are, until they have been received.
    incoming: Vec<Option<Place>>,
    /// The bytes of stack that hold its arguments.
    incoming_bytes: u32,
}

impl<'c> Caller<'c> {
    pub(crate) fn new(convention: &'c dyn Convention, signature: Option<Signature>) -> Self {
        let mut taken = Taken::default();
        let parameters = signature.iter().flat_map(Signature::parameters);
        let incoming =
            parameters.map(|&of| Some(convention.place_argument(of, true, &mut taken))).collect();
        Caller {
            convention,
            sequences: convention.sequences(),
            signature,
            incoming,
            incoming_bytes: taken.stack,
        }
    }

    pub(crate) fn receive(&mut self, f: &Builder<'_>, position: i64, ty: Type) -> Option<Value> {
        let parameters = self.own_signature(f)?.parameters();
        let index = usize::try_from(position).unwrap_or(usize::MAX);
        let Some(&of) = parameters.get(index) else {
            f.fail(format!("this function has no argument {position}"));
            return None;
        };
        let arrived = match self.incoming[index].take() {
            Some(Place::Register(reg, ty)) => f.live_in(reg, ty),
            Some(Place::Stack(offset, ty)) => self.sequences.load(f, incoming_slot(f, offset), ty),
            None => {
                f.fail(format!("argument {position} has been received already"));
                return None;
            }
        };
        Some(self.narrow(f, self.sequences.unpack(f, arrived, of), of, ty))
    }

    pub(crate) fn ret(&self, f: &Builder<'_>, result: Option<Value>) {
        let Some(signature) = self.own_signature(f) else { return };
        match (result, signature.result()) {
            (None, None) => _ = self.sequences.ret(f).add(),
            (Some(value), Some(of)) => {
                let (reg, ty) = self.convention.place_result(of);
                let value = self.widen(f, value, of, "the result");
                self.sequences.ret(f).reads(reg, self.sequences.pack(f, value, of, ty)).add();
            }
            (None, Some(of)) => f.fail(format!("this function has to return `{of:?}`")),
            (Some(_), None) => f.fail("this function returns nothing"),
        }
    }

    /// Gives the result, if a type is asked for it.
    pub(crate) fn call(
        &self,
        f: &Builder<'_>,
        callee: Callee,
        signature: &Signature,
        arguments: &[Value],
        result: Option<Type>,
    ) -> Option<Value> {
        let (call, placed) = self.place(f, callee, signature, arguments)?;
        let frame = f.subtarget().machine().call_frame_opcodes();
        if let Some((open, _)) = frame {
            frame_marker(f, open, call.taken.stack).add();
        }
        let node = self.pass(f, call, placed);
        if let Some((_, close)) = frame {
            frame_marker(f, close, call.taken.stack).glued_to(node).add();
        }
        let wanted = result?;
        let Some(of) = signature.result() else {
            f.fail("the callee returns nothing");
            return None;
        };
        let (reg, ty) = self.convention.place_result(of);
        Some(self.narrow(f, self.sequences.unpack(f, f.read_after(node, reg, ty), of), of, wanted))
    }

    pub(crate) fn tail_call(
        &self,
        f: &Builder<'_>,
        callee: Callee,
        signature: &Signature,
        arguments: &[Value],
    ) {
        let Some(own) = self.own_signature(f) else { return };
        let Some((call, placed)) = self.place(f, callee, signature, arguments) else { return };
        if own.result().is_some() && own.result() != signature.result() {
            f.fail("a tail call needs a callee with the same result as this function");
        }
        if call.taken.stack > self.incoming_bytes {
            f.fail(format!(
                "this tail call needs {} bytes of stack for its arguments, \
                 and this function was given only {}: use `call` and `ret`",
                call.taken.stack, self.incoming_bytes
            ));
        }
        self.pass(f, Call { is_tail: true, ..call }, placed);
        f.add_properties(Properties::HAS_TAIL_CALL);
    }

    /// A value of a C type, in the type that the target holds it in.
    pub(crate) fn widen(
        &self,
        f: &Builder<'_>,
        value: Value,
        of: CType,
        what: impl Display,
    ) -> Value {
        let (held, found) = (self.convention.value_type(of), f.type_of(value));
        if found != held && found == of.exact_type() {
            return f.op(Opcode::G_ANYEXT, held, value);
        }
        f.expect_type(value, of, held, what);
        value
    }

    /// The reverse of [`Caller::widen`], for a node that gives `wanted`.
    fn narrow(&self, f: &Builder<'_>, value: Value, of: CType, wanted: Type) -> Value {
        if wanted == self.convention.value_type(of) {
            return value;
        }
        if wanted != of.exact_type() {
            f.fail(format!("a value of type `{wanted}` cannot stand for `{of:?}`"));
        }
        f.op(Opcode::G_TRUNC, wanted, value)
    }

    fn own_signature(&self, f: &Builder<'_>) -> Option<&Signature> {
        if self.signature.is_none() {
            f.fail("this node needs the function to have a `signature`");
        }
        self.signature.as_ref()
    }

    /// The call, and each argument as it travels, with its place.
    fn place(
        &self,
        f: &Builder<'_>,
        callee: Callee,
        signature: &Signature,
        arguments: &[Value],
    ) -> Option<(Call, Vec<(Value, Place)>)> {
        if let Callee::Computed(address) = callee {
            self.widen(f, address, CType::Pointer, "the callee");
        }
        let (named, given) = (signature.parameters().len(), arguments.len());
        let most =
            if signature.is_variadic() { usize::MAX } else { named }.min(Signature::MOST_ARGUMENTS);
        if !(named..=most).contains(&given) {
            let bound =
                if named == most { named.to_string() } else { format!("{named} to {most}") };
            f.fail(format!("the callee takes {bound} arguments, not {given}"));
            return None;
        }
        let mut taken = Taken::default();
        let place = |(position, &value): (usize, &Value)| {
            let declared = signature.parameters().get(position).copied();
            let of = declared.or_else(|| self.promoted_type(f, value))?;
            let value = self.widen(f, value, of, format_args!("argument {position}"));
            let place = self.convention.place_argument(of, position < named, &mut taken);
            Some((self.sequences.pack(f, value, of, place.ty()), place))
        };
        let placed = arguments.iter().enumerate().map(place).collect::<Option<_>>()?;
        Some((Call { callee, is_tail: false, is_variadic: signature.is_variadic(), taken }, placed))
    }

    /// The C type of an argument that `...` stands for.
    fn promoted_type(&self, f: &Builder<'_>, value: Value) -> Option<CType> {
        let is_wide_int = self.convention.value_type(CType::Int) == Type::I64
            && f.opcode_of(value) == Some(Opcode::G_ANYEXT);
        match f.type_of(value) {
            Type::I32 => Some(CType::Int),
            // Nothing may depend on the bits that such a value has gained, so an `int`'s will do.
            Type::I64 if is_wide_int => Some(CType::Int),
            Type::I64 => Some(CType::Long),
            Type::F64 => Some(CType::Double),
            ty => {
                f.fail(format!(
                    "`...` takes no `{ty}`: widen it to an `int` or a `double`, as C does"
                ));
                None
            }
        }
    }

    /// Puts the arguments in their places, and calls.
    fn pass(&self, f: &Builder<'_>, call: Call, placed: Vec<(Value, Place)>) -> NodeRef {
        let mut draft = self.sequences.call(f, call);
        for (value, place) in placed {
            match place {
                Place::Register(reg, _) => draft = draft.reads(reg, value),
                Place::Stack(offset, _) if call.is_tail => {
                    self.sequences.store(f, value, StackAddress::Slot(incoming_slot(f, offset)));
                }
                Place::Stack(offset, _) => {
                    self.sequences.store(f, value, StackAddress::Outgoing(offset))
                }
            }
        }
        draft.add()
    }
}

/// The instruction that opens or closes a call's frame. Its operands after the size are zero.
fn frame_marker<'b, 'a>(f: &'b Builder<'a>, opcode: Opcode, bytes: u32) -> Draft<'b, 'a> {
    let count = f.subtarget().machine().descriptor(opcode).operands().len();
    f.node(opcode, (bytes, &[0; 4][..count.saturating_sub(1).min(4)]))
}

/// It is not immutable, since a tail call may put its own arguments there.
fn incoming_slot(f: &Builder<'_>, offset: u32) -> Slot {
    f.stack_object(StackObject {
        fixed: true,
        offset: offset.into(),
        aliased: true,
        ..StackObject::new(0, 8, 8)
    })
}
