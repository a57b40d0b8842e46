//! Structures and unions by value. To a body, each is the address of its bytes.

use dagmir_core::{Parameter, Record, Signature};
use dagmir_dag::{Abi, Access, Input, Slot, Value};
use dagmir_lower::{Classified, Passing};
use dagmir_targets::Target;

use super::Body;
use super::call::How;

/// Where a function leaves a result that is a record.
pub(super) struct RecordResult {
    record: Record,
    passing: Passing,
    /// That of the caller's memory for it.
    address: Option<Value>,
}

/// Gives nothing for a signature with no record.
pub(super) fn classify(
    signature: &Signature,
    target: Target,
) -> Result<Option<Classified>, String> {
    match target.convention {
        _ if !signature.has_records() => Ok(None),
        Some(convention) => dagmir_lower::classify(signature, convention).map(Some),
        None => Err("a record can be passed only in a module that has a target".into()),
    }
}

impl Body<'_, '_> {
    #[track_caller]
    pub(super) fn classify(&self, signature: &Signature) -> Option<Classified> {
        let classified = classify(signature, self.module.target);
        if let Err(why) = &classified {
            self.fail(why);
        }
        classified.ok()?
    }

    /// The arguments as they were described, from those that have arrived, and what a return needs.
    #[track_caller]
    pub(super) fn receive_records(
        &self,
        classified: Classified,
    ) -> (Vec<Value>, Option<RecordResult>) {
        let mut arrived = self.argument_list().iter().copied();
        let result = classified.result.map(|(record, passing)| {
            let address = if matches!(passing, Passing::Parts(_)) { None } else { arrived.next() };
            RecordResult { record, passing, address }
        });
        let mut arguments = Vec::new();
        for parameter in &classified.parameters {
            match parameter {
                Some((record, Passing::Parts(parts))) => {
                    arguments.push(self.gather(record, parts, &mut arrived))
                }
                _ => arguments.extend(arrived.next()),
            }
        }
        (arguments, result)
    }

    #[track_caller]
    pub(super) fn call_with_records(
        &self,
        callee: Input,
        classified: &Classified,
        arguments: &[Value],
        how: How,
    ) -> Vec<Value> {
        let (least, given) = (classified.parameters.len(), arguments.len());
        if given < least || given > least && !classified.signature.is_variadic() {
            self.fail(format!("the callee takes {least} arguments, not {given}"));
        }
        let memory = match &classified.result {
            None | Some((_, Passing::Parts(_))) => None,
            Some((record, _)) => Some(self.slot_address(self.slot_for(record))),
        };
        let mut passed = Vec::from_iter(memory);
        for (position, &argument) in arguments.iter().enumerate() {
            match classified.parameters.get(position).and_then(Option::as_ref) {
                None | Some((_, Passing::OnStack)) => passed.push(argument),
                Some((record, Passing::Parts(parts))) => {
                    passed.extend(self.scatter(record, parts, argument))
                }
                Some((record, Passing::Indirect)) => {
                    let copy = self.slot_for(record);
                    self.memcpy(copy, within(record, argument, 0), record.size());
                    passed.push(self.slot_address(copy));
                }
            }
        }
        let results = self.add_call_node(callee, &classified.signature, &passed, how);
        match &classified.result {
            None => results,
            Some((record, Passing::Parts(parts))) => {
                vec![self.gather(record, parts, &mut results.into_iter())]
            }
            Some(_) => Vec::from_iter(memory),
        }
    }

    #[track_caller]
    pub(super) fn return_record(&self, result: &RecordResult, values: &[Value]) {
        let (RecordResult { record, passing, address }, &[from]) = (result, values) else {
            return self.fail("this function has to return the address of a record");
        };
        let parts = if let Passing::Parts(parts) = passing { &parts[..] } else { &[] };
        if let Some(to) = *address {
            self.memcpy(within(record, to, 0), within(record, from, 0), record.size());
        }
        self.abi(Abi::Return, None, self.scatter(record, parts, from));
    }

    #[track_caller]
    fn scatter(&self, record: &Record, parts: &[(u64, Parameter)], address: Value) -> Vec<Value> {
        let load = |&(offset, part): &(u64, Parameter)| {
            self.load(part.ty(), within(record, address, offset))
        };
        self.blame_caller(|| parts.iter().map(load).collect())
    }

    /// The address of a new slot that holds the parts.
    #[track_caller]
    fn gather(
        &self,
        record: &Record,
        parts: &[(u64, Parameter)],
        values: &mut dyn Iterator<Item = Value>,
    ) -> Value {
        let slot = self.slot_for(record);
        for (&(offset, _), value) in parts.iter().zip(values) {
            self.store(value, (slot, offset.cast_signed()));
        }
        self.slot_address(slot)
    }

    fn slot_for(&self, record: &Record) -> Slot {
        self.stack_slot(record.size(), record.alignment().max(8))
    }
}

fn within(record: &Record, address: Value, offset: u64) -> Access {
    Access::at((address, offset.cast_signed()))
        .aligned(1 << (record.alignment() | offset).trailing_zeros())
}
