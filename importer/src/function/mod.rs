//! Reads a function's body, and builds each instruction as it comes.

mod aggregate;
mod arithmetic;
mod call;
mod control;
mod debug;
mod intrinsic;
mod locals;
mod memory;
mod operand;
mod unwind;

use dagmir_core::{Parameter, Signature};
use dagmir_dag::{Abi, Block, Builder, Value};
use dagmir_mir::machine::Opcode;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::globals::Heading;
use crate::metadata::Attached;
use crate::parser::Parser;
use crate::types::Ty;
use crate::{IrFile, Result};
use control::Phis;
use locals::{Held, Locals, Name};

type Values = SmallVec<[Value; 4]>;

/// A list of just this.
#[inline]
fn one<T: Copy>(item: T) -> SmallVec<[T; 4]> {
    SmallVec::from_buf_and_len([item; 4], 1)
}

struct Reader<'s, 'r, 'a> {
    p: Parser<'s, 'r>,
    f: &'r Builder<'a>,
    file: &'r IrFile<'s>,
    heading: &'r Heading<'s>,
    result: Ty,
    locals: Locals<'s>,
    phis: Phis,
    invokes: FxHashMap<Block, unwind::Invoke>,
    /// Whether the current block has had its terminator.
    has_ended: bool,
    /// Whether it has had anything but a `phi`.
    has_begun: bool,
    /// Where the current instruction's keyword starts.
    start: usize,
    /// The name that it defines.
    name: Option<Name>,
    /// What it has had attached first, if that has been read.
    attached: Option<Attached>,
    /// Only a function that has a subprogram has these.
    records: Option<debug::Records>,
}

/// What an instruction gives.
type Outcome = Result<(Ty, Held)>;

const NOTHING: (Ty, Held) = (Ty::Void, Held::Values(0, 0));

pub(crate) fn read<'s>(file: &IrFile<'s>, heading: &Heading<'s>, f: &Builder<'_>) -> Result<()> {
    let (p, locals) =
        (Parser::new(heading.result, &file.scope), Locals::new(heading.body.rest().len()));
    let (phis, has_ended, has_begun, start, name) = Default::default();
    let mut reader = Reader {
        p,
        f,
        file,
        heading,
        result: Ty::Void,
        locals,
        phis,
        invokes: FxHashMap::default(),
        has_ended,
        has_begun,
        start,
        name,
        attached: None,
        records: heading
            .global
            .debug
            .filter(|_| !file.debug.is_empty())
            .map(|_| Default::default()),
    };
    // A line of 50 bytes is a node, and lowering adds to those.
    f.reserve(heading.body.rest().len() / 32 + 8);
    f.set_line(heading.result.line);
    reader.arguments()?;
    heading.attributes.protected_bytes.into_iter().for_each(|bytes| f.protect_stack(bytes));
    reader.p.lex = heading.body;
    reader.body()?;
    reader.finish_records();
    reader.feed_phis()?;
    reader.finish_locals()
}

impl<'s> Reader<'s, '_, '_> {
    fn arguments(&mut self) -> Result<()> {
        self.start = self.p.lex.offset();
        let (passing, result) = self.p.result()?;
        if self.p.lex.peek() != b'@' {
            return Err(self.p.lex.unexpected("the function's name"));
        }
        let (results, mut parameters, mut is_variadic) =
            (self.parameters(result, passing, false)?, Vec::<Parameter>::new(), false);
        (self.result, self.p.lex) = (result, self.heading.parameters);
        self.p.lex.expect(b'(')?;
        while !self.p.lex.eat(b')') {
            is_variadic = self.p.lex.eat_word("...");
            if !is_variadic {
                self.start = self.p.lex.offset();
                let (ty, passing) = (self.p.sized_type()?.0, self.p.parameter_attributes()?);
                let own = self.parameters(ty, passing, true)?;
                let argument = |(it, position): (&Parameter, i64)| {
                    self.f.abi(Abi::Argument, Some(it.ty()), position)
                };
                let values: Values =
                    own.iter().zip(parameters.len() as i64..).map(argument).collect();
                parameters.extend(own);
                let name = (self.p.lex.peek() == b'%').then(|| self.read_name()).transpose()?;
                let held = self.hold(ty, &values);
                self.define(name, ty, held)?;
            }
            if self.p.lex.peek() != b')' {
                self.p.lex.expect(if is_variadic { b')' } else { b',' })?;
            }
        }
        let signature = Signature::of(parameters, results);
        self.f.set_signature(&if is_variadic { signature.variadic() } else { signature });
        Ok(())
    }

    fn body(&mut self) -> Result<()> {
        self.p.lex.expect(b'{')?;
        let mut is_first = true;
        loop {
            let before = self.p.lex;
            self.start = before.offset();
            self.f.set_line(before.line);
            self.name = None;
            let word = match before.peek() {
                b'%' => {
                    self.name = Some(self.read_name()?);
                    self.p.lex.expect(b'=')?;
                    self.p.lex.word()
                }
                b'#' => {
                    let kind = self.p.lex.name(b'#')?;
                    self.debug_record(kind.trim_start_matches("dbg_"));
                    self.p.lex.skip_brackets()?;
                    continue;
                }
                _ => self.p.lex.bare_name()?,
            };
            let is_label = self.name.is_none() && !word.is_empty() && self.p.lex.eat(b':');
            let is_end = self.name.is_none() && word.is_empty();
            if (is_end || is_label && !is_first) && !self.has_ended
                || is_end && before.peek() != b'}'
            {
                return Err(before.unexpected(if self.has_ended {
                    "a label or `}`"
                } else {
                    "an instruction, as the block has no terminator yet"
                }));
            }
            if is_end {
                self.p.lex.expect(b'}')?;
                return self.p.lex.expect_end();
            }
            if is_label || is_first || self.has_ended {
                let name = is_label.then(|| self.locals.name(word.as_bytes()));
                self.start_block(name, std::mem::take(&mut is_first))?;
            }
            if !is_label {
                self.located_instruction(word)?;
            }
        }
    }

    #[inline]
    fn located_instruction(&mut self, word: &'s str) -> Result<()> {
        if self.records.is_none() {
            return self.instruction(word);
        }
        self.f.locate_afterwards(|| {
            let (outcome, attached) =
                (self.instruction(word), self.attached.take().unwrap_or_default());
            self.records.iter_mut().for_each(|records| records.last = attached);
            (outcome, attached.location)
        })
    }

    #[inline(never)]
    fn instruction(&mut self, word: &'s str) -> Result<()> {
        self.has_begun |= word != "phi";
        let (ty, held) = self.dispatch(word)?;
        match (self.name, ty) {
            (None, Ty::Void) => {}
            (Some(_), Ty::Void) => {
                return Err(self.invalid("this instruction gives no value to name"));
            }
            (name, _) => self.define(name, ty, held)?,
        }
        if self.p.lex.peek() == b',' { self.attachments().map(drop) } else { Ok(()) }
    }

    /// Passes the metadata after an instruction, and gives the number of its profile.
    #[inline]
    fn attachments(&mut self) -> Result<Option<u32>> {
        let attached = Attached::read(&mut self.p.lex)?;
        self.attached.get_or_insert(attached);
        Ok(attached.profile)
    }

    fn dispatch(&mut self, word: &'s str) -> Outcome {
        match word {
            "load" => self.load(),
            "store" => self.store(),
            "getelementptr" => self.element_address(),
            "br" => self.branch(),
            "icmp" => self.compare(Opcode::G_ICMP),
            "phi" => self.phi(),
            "call" | "tail" | "musttail" | "notail" | "invoke" => self.call(word),
            "landingpad" => self.landing_pad(),
            "resume" => self.resume(),
            "ret" => self.ret(),
            "select" => self.select(),
            "fcmp" => self.compare(Opcode::G_FCMP),
            "alloca" => self.alloca(),
            "switch" => self.switch(),
            "indirectbr" => self.indirect_branch(),
            "unreachable" => Ok(self.unreachable()),
            "fneg" => self.negate(),
            "freeze" => self.freeze(),
            "extractvalue" => self.extract_value(),
            "insertvalue" => self.insert_value(),
            "extractelement" => self.extract_element(),
            "insertelement" => self.insert_element(),
            "shufflevector" => self.shuffle(),
            "va_arg" => self.va_arg(),
            "atomicrmw" => self.read_modify_write(),
            "cmpxchg" => self.compare_exchange(),
            "fence" => self.fence(),
            _ if let Some((opcode, is_float)) = arithmetic::binary_opcode(word) => {
                self.binary(opcode, is_float)
            }
            _ if let Some(opcode) = arithmetic::cast_opcode(word) => self.cast(opcode),
            "callbr" | "addrspacecast" | "catchswitch" | "catchpad" | "cleanuppad" | "catchret"
            | "cleanupret" | "uselistorder" => {
                Err(self.unsupported(format_args!("the instruction `{word}`")))
            }
            "" => Err(self.p.lex.unexpected("an instruction")),
            _ => Err(self.invalid(format!("there is no instruction `{word}`"))),
        }
    }

    /// An error about the current instruction, as far as it has been read.
    #[cold]
    fn invalid(&self, why: impl Into<String>) -> dagmir_mir::text::ParseError {
        self.p.lex.error_from(self.start, why.into())
    }

    #[cold]
    fn unsupported(&self, what: impl std::fmt::Display) -> dagmir_mir::text::ParseError {
        self.p.lex.unsupported(self.start, what)
    }
}
