//! Arguments, calls and returns, as a convention places them.

use std::borrow::Cow;
use std::cell::Cell;

use dagmir_core::{CType, Parameter, Signature, Type};
use dagmir_dag::{Builder, Draft, NodeId, NodeRef, Op, Value};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{MemOperand, Properties};
use smallvec::SmallVec;

use crate::driver::{Lowering, Values};
use crate::passing::Placed;
use crate::variadic::Saved;
use crate::{Call, CallFrames, Callee, Convention, Place, Places, Taken};

/// Offsets in a frame have 32 bits.
const MOST_STACK: u32 = 1 << 30;

/// Where the arguments and results of one signature travel.
struct Layout {
    arguments: SmallVec<[Places; 6]>,
    taken: Taken,
    results: Results,
}

enum Results {
    Registers(SmallVec<[Places; 1]>),
    /// Their address is a further argument, which goes here.
    Memory(Places),
}

/// The function that is being lowered, as its callers see it.
pub(crate) struct Incoming {
    signature: Signature,
    layout: Layout,
    /// By parameter, what has been received.
    received: Vec<Cell<Option<Value>>>,
    /// The address of memory for its results, if it needs that when it returns.
    result_address: Option<Value>,
    pub(crate) saved: Option<Saved>,
}

impl Layout {
    /// `parameters` are the signature's, and any that its `...` stands for.
    fn new(convention: &dyn Convention, signature: &Signature, parameters: &[Parameter]) -> Layout {
        let (mut taken, mut of_results) = Default::default();
        let registers =
            signature.results().iter().map(|&it| convention.place_result(it, &mut of_results));
        let results = match registers.collect() {
            Some(registers) => Results::Registers(registers),
            None => Results::Memory(convention.place_argument(
                Parameter::ResultAddress,
                true,
                &mut taken,
            )),
        };
        let mut layout = Layout { arguments: SmallVec::new(), taken, results };
        for (at, &it) in parameters.iter().enumerate() {
            let places = convention.place_argument(it, at < signature.named(), &mut layout.taken);
            layout.arguments.push(places);
        }
        layout
    }
}

impl Incoming {
    pub(crate) fn new(convention: &dyn Convention, signature: Signature) -> Incoming {
        let layout = Layout::new(convention, &signature, signature.parameters());
        let received = vec![Cell::new(None); signature.parameters().len()];
        Incoming { signature, layout, received, result_address: None, saved: None }
    }
}

impl Lowering<'_, '_> {
    /// Does what has to come first in the function, whether or not a node asks for it there.
    pub(crate) fn enter(&mut self, work: &[NodeId]) {
        let (f, Some(mut own)) = (self.f, self.incoming.take()) else { return };
        let (first, starts_list) = {
            let graph = f.graph();
            let is_start = |&id: &NodeId| graph.store()[id].op == Op::Instr(Opcode::G_VASTART);
            (graph.all_nodes().next(), own.signature.is_variadic() && work.iter().any(is_start))
        };
        let explicit =
            own.signature.parameters().iter().position(|&it| it == Parameter::ResultAddress);
        let explicit = explicit.filter(|_| self.convention.returns_result_address());
        let hidden = match &own.layout.results {
            Results::Memory(places) => Some(places),
            Results::Registers(_) => None,
        };
        let places = hidden.or(explicit.map(|position| &own.layout.arguments[position]));
        if let Some(first) = first.filter(|_| places.is_some() || starts_list) {
            f.move_to(first);
            f.switch_to(f.entry_block());
            own.result_address =
                places.and_then(|places| self.receive(Parameter::ResultAddress, places, Type::I64));
            explicit
                .filter(|_| hidden.is_none())
                .into_iter()
                .for_each(|at| own.received[at].set(own.result_address));
            own.saved = starts_list.then(|| self.save_arguments(own.layout.taken)).flatten();
        }
        self.incoming = Some(own);
    }

    pub(crate) fn argument(&self, position: i64, ty: Type) -> Option<Value> {
        let (own, index) = (self.own()?, usize::try_from(position).unwrap_or(usize::MAX));
        match (own.signature.parameters().get(index), own.received.get(index).and_then(Cell::get)) {
            (None, _) => self.refuse(format!("this function has no argument {position}")),
            (Some(Parameter::ResultAddress), Some(address)) if ty == Type::I64 => Some(address),
            (_, Some(_)) => self.refuse(format!("argument {position} has been received already")),
            (Some(&parameter), None) => {
                own.received[index].set(self.receive(parameter, &own.layout.arguments[index], ty));
                own.received[index].get()
            }
        }
    }

    pub(crate) fn ret(&self, values: &[Value]) -> Option<()> {
        let own = self.own()?;
        let (results, mut placed) = (own.signature.results(), Placed::new());
        match (results, values) {
            _ if results.len() == values.len() => {}
            ([], _) => return self.refuse("this function returns nothing"),
            ([Parameter::C(of)], []) => {
                return self.refuse(format!("this function has to return `{of:?}`"));
            }
            _ => {
                return self.refuse(format!(
                    "this function returns {} values, not {}",
                    results.len(),
                    values.len()
                ));
            }
        }
        match &own.layout.results {
            Results::Registers(registers) => {
                for ((&result, &value), places) in results.iter().zip(values).zip(registers) {
                    self.send(result, value, places, &"the result", &mut placed)?;
                }
            }
            Results::Memory(_) => {
                let address = self.number(own.result_address?);
                for ((&result, &value), offset) in results.iter().zip(values).zip(offsets(results))
                {
                    let value = self.exact(result, value, &"the result")?;
                    self.store(value, address.at(offset), MemOperand::store(0).into());
                }
            }
        }
        if let Some(address) = own
            .result_address
            .filter(|_| self.convention.returns_result_address() && placed.is_empty())
        {
            let places =
                self.convention.place_result(CType::Pointer.into(), &mut Taken::default())?;
            self.send(Parameter::ResultAddress, address, &places, &"the result", &mut placed)?;
        }
        // The first of those on a stack of registers lies on top.
        for &(value, ..) in placed.iter().filter(|it| it.1.ty() == Type::F80).rev() {
            self.push_float(self.sequences.float_stack()?, self.number(value));
        }
        placed.retain(|it| it.1.ty() != Type::F80);
        self.pass(self.sequences.ret(self.f), &placed, false);
        Some(())
    }

    /// Gives as many of the results as there are types.
    pub(crate) fn call(
        &self,
        callee: Callee,
        signature: &Signature,
        arguments: &[Value],
        types: &[Type],
    ) -> Option<Values> {
        let (f, results) = (self.f, signature.results());
        if types.len() > results.len() {
            return self.refuse(if results.is_empty() {
                "the callee returns nothing"
            } else {
                "the callee has fewer results"
            });
        }
        let mut placed = Placed::new();
        let (call, layout) = self.place(callee, signature, arguments, &mut placed)?;
        let mut memory = None;
        if let Results::Memory(places) = &layout.results {
            let address =
                *memory.insert(self.temporary(offsets(results).last()?.cast_unsigned(), 16));
            self.send(Parameter::ResultAddress, address.value, places, &"the result", &mut placed)?;
        }
        let frame = f.subtarget().machine().call_frame_opcodes();
        if frame.is_none() && call.taken.stack > 0 {
            return self
                .refuse("arguments on the stack need a `call-frame` in the target's description");
        }
        let frame =
            frame.filter(|_| call.taken.stack > 0 || self.call_frames == CallFrames::Always);
        if let Some((open, _)) = frame {
            frame_marker(f, open, call.taken.stack).add();
        }
        let node = self.pass(self.sequences.call(f, call), &placed, false);
        if let Some((_, close)) = frame {
            frame_marker(f, close, call.taken.stack).glued_to(node).add();
        }
        let wanted = results.iter().copied().zip(types.iter().copied());
        let Results::Registers(registers) = &layout.results else {
            let load = |((result, ty), offset): ((Parameter, Type), i64)| {
                let value = self.load(result.ty(), memory?.at(offset), MemOperand::load(0).into());
                Some(if result.as_c().is_some() {
                    value.anyext(ty).value
                } else {
                    self.expect(value.value, ty, &"the result")?
                })
            };
            return wanted.zip(offsets(results)).map(load).collect();
        };
        // Nothing may come between the call and the copies of its registers.
        let read = |place: &Place| match *place {
            Place::Register(reg, ty) if ty != Type::F80 => f.read_after(node, reg, ty),
            _ => f.no_value(),
        };
        let mut arrived = Values::new();
        for places in &registers[..types.len()] {
            places.iter().for_each(|place| arrived.push(read(place)));
        }
        // What lies on a stack of registers has to leave it, wanted or not.
        let mut start = 0;
        for places in registers {
            if places.iter().any(|it| it.ty() == Type::F80) {
                let popped = self.pop_float(self.sequences.float_stack()?, Type::F80);
                arrived.get_mut(start).into_iter().for_each(|part| *part = popped.value);
            }
            start += places.len();
        }
        let (mut values, mut rest) = (Values::new(), &arrived[..]);
        for ((result, ty), places) in wanted.zip(registers) {
            values.push(self.assemble(result, rest.split_off(..places.len())?, ty)?);
        }
        Some(values)
    }

    pub(crate) fn tail_call(
        &self,
        callee: Callee,
        signature: &Signature,
        arguments: &[Value],
    ) -> Option<()> {
        let own = self.own()?;
        let mut placed = Placed::new();
        let (call, layout) = self.place(callee, signature, arguments, &mut placed)?;
        if let Some(why) = own.obstacle_to_tail_call(signature, &layout) {
            return self.refuse(why);
        }
        if call.taken.stack > own.layout.taken.stack {
            return self.refuse(format!(
                "this tail call needs {} bytes of stack for its arguments, \
                 and this function was given only {}: use `call` and `ret`",
                call.taken.stack, own.layout.taken.stack
            ));
        }
        self.pass(self.sequences.call(self.f, Call { is_tail: true, ..call }), &placed, true);
        self.f.add_properties(Properties::HAS_TAIL_CALL);
        Some(())
    }

    pub(crate) fn sibling_call(
        &self,
        callee: Callee,
        signature: &Signature,
        arguments: &[Value],
    ) -> Option<()> {
        let own = self.own()?;
        let layout =
            Layout::new(self.convention, signature, &self.parameters(signature, arguments)?);
        let returns_twice = self.f.graph().shell().properties.contains(Properties::RETURNS_TWICE);
        let needs_frame = returns_twice || layout.taken.stack > 0 || own.result_address.is_some();
        if !needs_frame && own.obstacle_to_tail_call(signature, &layout).is_none() {
            return self.tail_call(callee, signature, arguments);
        }
        let types = own.signature.results().iter().map(|result| match *result {
            Parameter::C(of) => self.convention.value_type(of),
            other => other.ty(),
        });
        self.ret(&self.call(callee, signature, arguments, &Vec::from_iter(types))?)
    }

    pub(crate) fn own(&self) -> Option<&Incoming> {
        self.incoming
            .as_ref()
            .or_else(|| self.refuse("this node needs the function to have a `signature`"))
    }

    /// Adds the parts of a call's arguments to `placed`, as they travel.
    fn place(
        &self,
        callee: Callee,
        signature: &Signature,
        arguments: &[Value],
        placed: &mut Placed,
    ) -> Option<(Call, Layout)> {
        if let Callee::Computed(address) = callee {
            self.widen(address, CType::Pointer, "the callee");
        }
        let parameters = self.parameters(signature, arguments)?;
        let layout = Layout::new(self.convention, signature, &parameters);
        if layout.taken.stack > MOST_STACK {
            return self.refuse("the arguments of a call take at most 1 GiB");
        }
        for (position, places) in layout.arguments.iter().enumerate() {
            let what = format_args!("argument {position}");
            self.send(parameters[position], arguments[position], places, &what, placed)?;
        }
        let call = Call {
            callee,
            is_tail: false,
            is_variadic: signature.is_variadic(),
            taken: layout.taken,
        };
        Some((call, layout))
    }

    /// One for each argument.
    fn parameters<'s>(
        &self,
        signature: &'s Signature,
        arguments: &[Value],
    ) -> Option<Cow<'s, [Parameter]>> {
        let (stated, given) = (signature.parameters(), arguments.len());
        let least = stated.len();
        let most =
            if signature.is_variadic() { Signature::MOST_ARGUMENTS.max(least) } else { least };
        if !(least..=most).contains(&given) {
            let bound =
                if least == most { least.to_string() } else { format!("{least} to {most}") };
            return self.refuse(format!("the callee takes {bound} arguments, not {given}"));
        }
        let mut all = Cow::Borrowed(stated);
        for &value in &arguments[least..] {
            all.to_mut().push(self.promoted_type(value)?.into());
        }
        Some(all)
    }

    /// The C type of an argument that `...` stands for.
    fn promoted_type(&self, value: Value) -> Option<CType> {
        let is_wide_int = self.convention.value_type(CType::Int) == Type::I64
            && self.f.opcode_of(value) == Some(Opcode::G_ANYEXT);
        match self.f.type_of(value) {
            Type::I32 => Some(CType::Int),
            // Nothing may depend on the bits that such a value has gained, so an `int`'s will do.
            Type::I64 if is_wide_int => Some(CType::Int),
            Type::I64 => Some(CType::Long),
            Type::F64 => Some(CType::Double),
            ty => self.refuse(format!(
                "`...` takes no `{ty}`: widen it to an `int` or a `double`, as C does"
            )),
        }
    }

    /// Puts values in their places, and adds the call or the return that reads them.
    fn pass(&self, mut draft: Draft<'_, '_>, placed: &Placed, is_tail: bool) -> NodeRef {
        for &(value, place, size) in placed {
            match place {
                Place::Register(reg, _) => draft = draft.reads(reg, value),
                Place::Stack(offset, _) => self.put_on_stack(value, offset, size, is_tail),
            }
        }
        draft.add()
    }
}

impl Incoming {
    fn obstacle_to_tail_call(&self, callee: &Signature, layout: &Layout) -> Option<&'static str> {
        let results = self.signature.results();
        let needs_popping = callee.results().iter().any(|result| result.ty() == Type::F80);
        if (!results.is_empty() || needs_popping) && results != callee.results() {
            Some("a tail call needs a callee with the same result as this function")
        } else if matches!(layout.results, Results::Memory(_))
            || callee.parameters().iter().any(|it| matches!(it, Parameter::ByValue { .. }))
        {
            Some(
                "a tail call can neither copy an argument in memory, nor have results that go through memory",
            )
        } else {
            None
        }
    }
}

/// Where results lie in memory, as the fields of a structure, and then where they end.
fn offsets(results: &[Parameter]) -> impl Iterator<Item = i64> {
    let sizes = results
        .iter()
        .map(|it| u64::from(it.ty().bits().unwrap_or(8).div_ceil(8).next_power_of_two()));
    sizes.chain([1]).scan(0u64, |end, size| {
        let start = end.next_multiple_of(size.min(16));
        *end = start + size;
        Some(start.cast_signed())
    })
}

/// The instruction that opens or closes a call's frame. Its operands after the size are zero.
fn frame_marker<'b, 'a>(f: &'b Builder<'a>, opcode: Opcode, bytes: u32) -> Draft<'b, 'a> {
    let count = f.subtarget().machine().descriptor(opcode).operands().len();
    f.node(opcode, (bytes, &[0; 4][..count.saturating_sub(1).min(4)]))
}
