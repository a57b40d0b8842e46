//! Calls, and how IR's types and attributes become a signature.

use dagmir_core::{Parameter, Signature, Type};
use dagmir_dag::{Abi, Input};
use dagmir_mir::Properties;
use dagmir_mir::machine::Opcode;
use dagmir_mir::text::ParseError;
use smallvec::SmallVec;

use super::{NOTHING, Name, Outcome, Reader, Values, one};
use crate::Result;
use crate::attributes::{Passing, PassingKind};
use crate::types::{Shape, Ty};

type Parameters = SmallVec<[Parameter; 4]>;

impl<'s> Reader<'s, '_, '_> {
    /// One for each value that an argument or a result takes.
    #[inline]
    pub(super) fn parameters(
        &self,
        ty: Ty,
        passing: Passing,
        is_argument: bool,
    ) -> Result<Parameters> {
        match (ty, passing.kind) {
            (Ty::Void, _) if passing.alignment.is_none() => Ok(Parameters::new()),
            (Ty::Number(ty) | Ty::Pointer(ty), PassingKind::Plain) => Ok(one(Parameter::Value(ty))),
            _ => self.rare_parameters(ty, passing, is_argument),
        }
    }

    fn rare_parameters(&self, ty: Ty, passing: Passing, is_argument: bool) -> Result<Parameters> {
        let Some(value) = ty.value() else {
            let leaves = self.leaves(ty)?;
            let is_array =
                matches!(self.p.types.get(ty).map(|it| &it.shape), Some(Shape::Array(..)));
            let is_uniform =
                is_argument && is_array && leaves.iter().all(|leaf| leaf.1 == leaves[0].1);
            if passing.alignment > Some(self.p.types.layout(ty).map_or(8, |it| it.alignment.max(8)))
            {
                return Err(
                    self.unsupported("an aggregate argument with more than its usual alignment")
                );
            }
            let length = u8::try_from(leaves.len()).ok().filter(|_| is_uniform);
            let parameter = |(index, &(_, ty)): (usize, &(u64, Type))| {
                length.map_or(Parameter::Value(ty), |length| Parameter::Element {
                    ty,
                    index: index as u8,
                    length,
                })
            };
            return Ok(leaves.iter().enumerate().map(parameter).collect());
        };
        let parameter = match passing.kind {
            PassingKind::Plain => Parameter::Value(value),
            PassingKind::SignExtended if value.is_integer() => Parameter::Signed(value),
            PassingKind::ZeroExtended if value.is_integer() => Parameter::Unsigned(value),
            PassingKind::ResultAddress if ty == Ty::POINTER && is_argument => {
                Parameter::ResultAddress
            }
            PassingKind::ByValue(size, alignment) if ty == Ty::POINTER && is_argument => {
                let size = u32::try_from(size)
                    .map_err(|_| self.unsupported("an argument of 4 GiB or more"))?;
                Parameter::ByValue {
                    size,
                    alignment: passing.alignment.unwrap_or(alignment) as u32,
                }
            }
            _ => {
                return Err(self.invalid(format!(
                    "this attribute does not suit {}",
                    self.p.types.spelling(ty)
                )));
            }
        };
        Ok(one(parameter))
    }

    /// `word` is `invoke`, `call`, or what stands before that.
    pub(super) fn call(&mut self, word: &str) -> Outcome {
        if !matches!(word, "call" | "invoke") {
            self.p.lex.expect_word("call")?;
        }
        self.flags();
        self.p.convention().map_or(Ok(()), Err)?;
        let (passing, stated) = self.p.result()?;
        let (ty, named) = match stated {
            Ty::Function { named, is_variadic } => {
                (self.p.function_result, is_variadic.then_some(named))
            }
            _ => (stated, None),
        };
        let callee: Input = match self.p.lex.peek() {
            b'@' => {
                // An intrinsic needs no declaration.
                let (start, name) = (self.p.lex.offset(), self.p.lex.name(b'@')?);
                if let Some(name) = name.strip_prefix("llvm.") {
                    if word == "invoke" {
                        return Err(self.unsupported("an `invoke` of an intrinsic"));
                    }
                    return self.intrinsic(name, ty);
                }
                self.global_symbol(self.p.find_global(start, name)?)
            }
            _ if word == "invoke" && self.p.lex.eat_word("asm") => {
                return Err(self.unsupported("an `invoke` of inline assembly"));
            }
            _ if self.p.lex.eat_word("asm") => return self.inline_assembly(ty),
            _ => self.value(Ty::POINTER, Type::I64)?.into(),
        };

        let (mut parameters, mut arguments, mut named_values) =
            (Parameters::new(), Values::new(), usize::MAX);
        self.p.lex.expect(b'(')?;
        for position in 0.. {
            if named == Some(position) {
                named_values = parameters.len();
            }
            if self.p.lex.eat(b')') {
                break;
            } else if position > 0 {
                self.p.lex.expect(b',')?;
            }
            let (ty, passing) = (self.p.ty()?, self.p.parameter_attributes()?);
            self.parameters(ty, passing, true)?.iter().for_each(|&it| parameters.push(it));
            self.values(ty, &mut arguments)?;
        }
        self.call_attributes()?;

        let results = self.parameters(ty, passing, false)?;
        let types: SmallVec<[Type; 2]> = results.iter().map(|result| result.ty()).collect();
        let signature = Signature::of(parameters.iter().copied(), results.iter().copied());
        let id = self.f.signature_id(&if named.is_some() {
            signature.variadic_after(named_values)
        } else {
            signature
        });
        if word == "invoke" {
            let values = self.invoke(id, &types, (callee, &arguments))?;
            return Ok((ty, self.hold(ty, &values)));
        }
        let may_be_last =
            word == "musttail" || word == "tail" && !self.heading.attributes.forbids_tail_calls;
        if may_be_last && self.eat_return(ty)? {
            self.f.abi(
                if word == "tail" { Abi::SiblingCall(id) } else { Abi::TailCall(id) },
                None,
                (callee, &*arguments),
            );
            // The name can only be read where control never comes.
            let values: Values =
                types.iter().map(|&ty| self.f.op(Opcode::G_IMPLICIT_DEF, ty, ())).collect();
            self.has_ended = true;
            return Ok((ty, self.hold(ty, &values)));
        }
        if word == "musttail" {
            return Err(
                self.invalid("a `musttail` call has to be followed by a `ret` of its result")
            );
        }
        let (node, mut values) =
            (self.f.abi_node(Abi::Call(id), &types, (callee, &*arguments)), Values::new());
        self.f.results_of(node).for_each(|value| values.push(value));
        Ok((ty, self.hold(ty, &values)))
    }

    /// Reads what follows a call's arguments.
    fn call_attributes(&mut self) -> Result<()> {
        let attributes = self.p.function_attributes(false)?;
        attributes.refusal(self.file.source).map_or(Ok(()), Err)?;
        if attributes.returns_twice {
            self.f.add_properties(Properties::RETURNS_TWICE);
        }
        if self.p.lex.peek() == b'[' {
            Err(self.p.lex.error_here("operand bundles are not supported"))
        } else {
            Ok(())
        }
    }

    /// Passes the next instruction if it returns what the current one gives, or nothing.
    fn eat_return(&mut self, ty: Ty) -> Result<bool> {
        self.attachments()?;
        let before = self.p.lex;
        let returns = self.p.lex.eat_word("ret")
            && self.p.lex.peek() != b':'
            && match self.p.ty()? {
                Ty::Void => self.result == Ty::Void,
                own if self.p.lex.peek() == b'%'
                    && self.p.types.agree(own, ty)
                    && self.p.types.agree(own, self.result) =>
                {
                    Some(self.read_name()?) == self.name
                }
                _ => false,
            };
        if !returns {
            self.p.lex = before;
        }
        Ok(returns)
    }

    /// Reads the arguments of an intrinsic or of inline assembly, and what follows them.
    pub(super) fn plain_arguments(&mut self) -> Result<Vec<Argument<'s>>> {
        let mut arguments = Vec::new();
        self.p.lex.expect(b'(')?;
        while !self.p.lex.eat(b')') {
            if !arguments.is_empty() {
                self.p.lex.expect(b',')?;
            }
            let (ty, value) = self.value_type()?;
            let alignment = self.p.parameter_attributes()?.alignment;
            let (before, mut name, mut text) = (self.p.lex, None, "");
            if before.peek() == b'%' {
                name = Some(self.read_name()?);
                self.p.lex = before;
            } else {
                text = before.peek_word();
            }
            arguments.push(Argument { ty, value: self.value(ty, value)?, alignment, text, name });
        }
        self.call_attributes().map(|()| arguments)
    }

    /// Refuses the call whose arguments stand here, unless nothing can reach its function. Then it
    /// is a trap. Rust's library brings such functions into every program that is not optimised.
    pub(super) fn refuse_if_reachable(&mut self, refusal: ParseError, ty: Ty) -> Outcome {
        if self.file.can_reach(self.heading.name) {
            return Err(refusal);
        }
        self.plain_arguments()?;
        self.f.node(Opcode::G_TRAP, ()).add();
        let undefined = |leaf: &(u64, Type)| self.f.op(Opcode::G_IMPLICIT_DEF, leaf.1, ());
        let values: Values = self.leaves(ty)?.iter().map(undefined).collect();
        Ok((ty, self.hold(ty, &values)))
    }

    /// Assembly with no instruction, which keeps the compiler from moving accesses past it.
    fn inline_assembly(&mut self, ty: Ty) -> Outcome {
        while ["sideeffect", "alignstack", "inteldialect"]
            .iter()
            .any(|word| self.p.lex.eat_word(word))
        {}
        let text = self.p.lex.bytes()?;
        self.p.lex.expect(b',')?;
        let constraints = self.p.lex.string()?;
        // A processor may take the hint in a spin loop as no instruction.
        if !matches!(text.trim_ascii(), b"" | b"pause" | b"yield" | b"rep; nop" | b"rep nop") {
            let refusal = self.unsupported("inline assembly that is not empty");
            return self.refuse_if_reachable(refusal, ty);
        }
        if constraints.split(',').any(|it| it.starts_with('=') && it.contains('{')) {
            return Err(self.unsupported("inline assembly that reads a register by name"));
        }
        let (arguments, leaves) = (self.plain_arguments()?, self.leaves(ty)?);
        self.f.node(Opcode::MEMBARRIER, ()).add();
        // An output that shares its register with an input has that one's value.
        let given = constraints
            .split(',')
            .filter(|it| !it.starts_with('~') && (!it.starts_with('=') || it.contains('*')));
        let outputs = constraints
            .split(',')
            .filter(|it| it.starts_with('='))
            .enumerate()
            .filter(|(_, it)| !it.contains('*'));
        let output = |((number, _), leaf): ((usize, &str), &(u64, Type))| {
            let is_tied = |(constraint, _): &(&str, _)| {
                constraint.split('|').any(|it| it.parse() == Ok(number))
            };
            match given
                .clone()
                .zip(&arguments)
                .find(is_tied)
                .map(|(_, input)| (input.value, self.f.type_of(input.value)))
            {
                Some((value, from))
                    if from == leaf.1 || from.is_integer() && leaf.1.is_integer() =>
                {
                    self.resize(Opcode::G_ANYEXT, value, from, leaf.1)
                }
                Some((value, _)) => self.f.op(Opcode::G_BITCAST, leaf.1, value),
                None => self.f.op(Opcode::G_IMPLICIT_DEF, leaf.1, ()),
            }
        };
        let values: Values = outputs.zip(&leaves).map(output).collect();
        if values.len() != leaves.len() {
            return Err(self.invalid("this assembly has fewer outputs than its type"));
        }
        Ok(if ty == Ty::Void { NOTHING } else { (ty, self.hold(ty, &values)) })
    }
}

/// An argument of an intrinsic.
#[derive(Clone, Copy)]
pub(super) struct Argument<'s> {
    pub(super) ty: Ty,
    pub(super) value: dagmir_dag::Value,
    pub(super) alignment: Option<u64>,
    /// Its first word, unless it has a name.
    text: &'s str,
    pub(super) name: Option<Name>,
}

impl Argument<'_> {
    /// The number that it is written as.
    pub(super) fn number(self) -> Option<i64> {
        match self.text {
            "true" | "false" => Some((self.text == "true").into()),
            digits => digits.parse().ok(),
        }
    }
}
