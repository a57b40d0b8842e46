//! Turns a signature with structures and unions into one without.

use dagmir_core::{Parameter, Record, Signature, Type};

use crate::{Convention, Taken};

/// What a record is to a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A named argument, after those that have taken so much.
    Argument(Taken),
    /// An argument that `...` stands for, likewise.
    Unnamed(Taken),
    /// The result.
    Result,
}

/// How a record travels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Passing {
    /// As these values, each from its offset in the record.
    Parts(Vec<(u64, Parameter)>),
    /// Among the arguments on the stack. For a result, it means the same as the next.
    OnStack,
    /// In memory of the caller's, whose address is passed.
    Indirect,
}

impl Passing {
    /// A record of at most 16 bytes as integers: one for each word, or one for both if it is aligned
    /// to 16.
    pub fn integers(record: &Record) -> Vec<(u64, Parameter)> {
        let step = record.alignment().max(8);
        let part = |offset: u64| {
            let bytes = (record.size() - offset).min(step);
            Some((offset, Parameter::Value(Type::integer(8 * bytes as u32)?)))
        };
        (0..record.size()).step_by(step as usize).filter_map(part).collect()
    }
}

/// A signature whose records have been classified.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Classified {
    /// What takes its place. A result in memory adds a first parameter.
    pub signature: Signature,
    /// For each of its own parameters that is a record, that and how it travels.
    pub parameters: Vec<Option<(Record, Passing)>>,
    /// The same for its result.
    pub result: Option<(Record, Passing)>,
}

/// Has a convention classify the records of a signature, or says why it cannot.
pub fn classify(signature: &Signature, convention: &dyn Convention) -> Result<Classified, String> {
    let passing = |record: &Record, role| match record.fault() {
        Some(fault) => Err(format!("a record with {fault} cannot be passed")),
        None => match convention.classify(record, role) {
            Some(passing) => Ok((record.clone(), passing)),
            None => Err("this target cannot pass such a record".to_string()),
        },
    };
    let values = |parts: &[(u64, Parameter)]| Vec::from_iter(parts.iter().map(|part| part.1));
    let result = signature.result_record().map(|it| passing(it, Role::Result)).transpose()?;
    let (mut flat, results) = match &result {
        None => (Vec::new(), signature.results().to_vec()),
        Some((_, Passing::Parts(parts))) => (Vec::new(), values(parts)),
        Some(_) => (vec![Parameter::ResultAddress], Vec::new()),
    };
    let (mut taken, mut of_results) = Default::default();
    if !flat.is_empty()
        || results.iter().any(|&it| convention.place_result(it, &mut of_results).is_none())
    {
        convention.place_argument(Parameter::ResultAddress, true, &mut taken);
    }
    let (mut parameters, mut named) = (Vec::new(), flat.len());
    for (position, &parameter) in signature.parameters().iter().enumerate() {
        let (is_named, start) = (position < signature.named(), flat.len());
        let role = if is_named { Role::Argument(taken) } else { Role::Unnamed(taken) };
        let record = signature.record(position).map(|it| passing(it, role)).transpose()?;
        match &record {
            None | Some((_, Passing::OnStack)) => flat.push(parameter),
            Some((_, Passing::Parts(parts))) => flat.extend(values(parts)),
            Some((_, Passing::Indirect)) => flat.push(Parameter::Value(Type::I64)),
        }
        flat[start..]
            .iter()
            .for_each(|&it| _ = convention.place_argument(it, is_named, &mut taken));
        named = if is_named { flat.len() } else { named };
        parameters.push(record);
    }
    let flat = Signature::of(flat, results);
    let signature = if signature.is_variadic() { flat.variadic_after(named) } else { flat };
    Ok(Classified { signature, parameters, result })
}
