//! Match tables: their bytes, and the form in which they run.
//!
//! The bytes are a header and then routines: the helpers, and last the main one. Tries nest, so
//! loading can work out where each check goes when it fails, and running needs no stack of them.

mod code;
mod coverage;
pub(crate) mod form;
pub(crate) mod op;
mod validate;

use std::fmt;

use dagmir_mir::Type;
use dagmir_mir::machine::{Machine, Opcode};

use crate::Native;
use crate::native::STANDARD;
use code::{Corruption, Field, Reader};
use form::Form;
use op::{Line, Op, Record};

const MAGIC: &[u8] = b"dmt\x01";
const NEGATED: u8 = 0x80;

/// How deeply helpers can call each other.
pub(crate) const DEEPEST_CALLS: usize = 16;
pub(crate) const MOST_RULES: usize = 10_000;

/// Where a check goes when there is nothing left to try.
pub(crate) const REJECT: u32 = u32::MAX;

/// A byte-coded program that matches generic instructions and rewrites them. It has been
/// validated, and displays as its disassembly.
pub struct Table {
    bytes: Box<[u8]>,
    pub(crate) header: Header,
    pub(crate) routines: Vec<Routine>,
    /// By opcode, where the main routine goes on after its first switch.
    pub(crate) entries: Vec<u32>,
}

/// Why some bytes are no [`Table`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("byte {offset} of the match table: {kind}")]
pub struct TableError {
    /// Where the fault is.
    pub offset: usize,
    /// What it is.
    pub kind: TableErrorKind,
}

/// The kinds of [`TableError`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TableErrorKind {
    /// The bytes do not start as a table's do.
    #[error("this is no match table of version 1")]
    BadMagic,
    /// It was compiled for another machine.
    #[error("this table is for {found}, not {expected}")]
    WrongMachine {
        /// The name of the machine that was given.
        expected: String,
        /// The name in the table.
        found: String,
    },
    /// It calls a [`Native`] that was not given.
    #[error("there is no function `{0}`")]
    UnknownNative(String),
    /// It has more rules than any that is compiled.
    #[error("a table has at most {MOST_RULES} rules")]
    TooManyRules,
    /// It breaks a rule of the format.
    #[error("{0}")]
    Corrupt(&'static str),
}

impl From<Corruption> for TableErrorKind {
    fn from(why: Corruption) -> TableErrorKind {
        TableErrorKind::Corrupt(why)
    }
}

#[derive(Clone)]
pub(crate) struct Header {
    pub(crate) machine: &'static Machine,
    /// The type of MIR's pointers.
    pub(crate) pointer: Type,
    /// By type, the one whose registers hold it.
    pub(crate) holders: Vec<Type>,
    /// The names of the register banks, each with whether its numbers are floating-point.
    pub(crate) banks: Vec<(Box<str>, bool)>,
    pub(crate) natives: Vec<Native>,
    pub(crate) rule_count: u32,
    forms: Vec<Option<Form>>,
}

#[derive(Clone, Default)]
pub(crate) struct Signature {
    pub(crate) name: Box<str>,
    pub(crate) parameters: u8,
    pub(crate) results: u8,
}

pub(crate) struct Routine {
    pub(crate) signature: Signature,
    pub(crate) steps: Vec<Step>,
    /// By step.
    pub(crate) scopes: Vec<Scope>,
    /// The first step that does something.
    pub(crate) start: u32,
    /// How deeply it calls.
    depth: usize,
}

pub(crate) struct Step {
    pub(crate) op: Op,
    pub(crate) is_negated: bool,
    /// Where it goes on if it holds, and if not. Both lead past any `Try`.
    pub(crate) next: u32,
    pub(crate) fail: u32,
    /// The same for its operation alone, before any negation.
    pub(crate) if_true: u32,
    pub(crate) if_false: u32,
    /// For a `Record`, the opcode that the next step asks of it, and where that one goes on.
    pub(crate) wanted: Option<(Opcode, u32)>,
}

/// What explanations need to know about a step.
#[derive(Clone, Copy)]
pub(crate) struct Scope {
    /// The steps from it up to here are reached only through it.
    pub(crate) end: u32,
    /// How many checks have held on the way to it.
    pub(crate) progress: u32,
}

impl Header {
    pub(crate) fn new(machine: &'static Machine) -> Header {
        Header {
            machine,
            pointer: Type::I64,
            holders: Type::LISTED.to_vec(),
            banks: Vec::new(),
            natives: Vec::new(),
            rule_count: 0,
            forms: form::forms(machine),
        }
    }

    /// That of a generic opcode.
    #[inline(always)]
    pub(crate) fn form(&self, opcode: Opcode) -> Option<&Form> {
        self.forms.get(opcode.index())?.as_ref()
    }

    #[inline]
    pub(crate) fn holder(&self, ty: Type) -> Type {
        self.holders.get(ty.index()).copied().unwrap_or(ty)
    }

    /// The bytes of a table with these routines, whose jumps are positions.
    pub(crate) fn encode(&self, routines: Vec<(Signature, Vec<Line>)>) -> Vec<u8> {
        let mut out = MAGIC.to_vec();
        let held = Type::LISTED.iter().map(|&ty| (ty, self.holder(ty))).filter(|(a, b)| a != b);
        let names: Box<[Box<str>]> = self.natives.iter().map(|native| native.name.into()).collect();
        (Box::<str>::from(self.machine.name()), self.pointer).write(&mut out);
        (held.collect::<Box<[_]>>(), Box::<[_]>::from(&self.banks[..])).write(&mut out);
        (names, (self.rule_count, routines.len() as u32)).write(&mut out);
        for (Signature { name, parameters, results }, mut lines) in routines {
            ((name, lines.len() as u32), (parameters, results)).write(&mut out);
            let start = out.len();
            let offsets = write_lines(&lines, &mut out);
            let jumps = lines.iter_mut().flat_map(|line| line.op.jumps());
            jumps.for_each(|jump| jump.0 = offsets[jump.0 as usize] as u32);
            out.truncate(start);
            write_lines(&lines, &mut out);
        }
        out
    }

    fn read(from: &mut Reader<'_>, natives: &[Native]) -> Result<Header, TableErrorKind> {
        if !from.bytes.starts_with(MAGIC) {
            return Err(TableErrorKind::BadMagic);
        }
        from.offset = MAGIC.len();
        let name = Box::<str>::read(from)?;
        if *name != *from.machine.name() {
            let expected = from.machine.name().into();
            return Err(TableErrorKind::WrongMachine { expected, found: name.into() });
        }
        let mut header = Header { pointer: Type::read(from)?, ..Header::new(from.machine) };
        for (ty, holder) in Box::<[(Type, Type)]>::read(from)? {
            header.holders[ty.index()] = holder;
        }
        header.banks = Box::<[_]>::read(from)?.into();
        for name in Box::<[Box<str>]>::read(from)? {
            let found = natives.iter().chain(STANDARD).find(|native| *native.name == *name);
            header.natives.push(*found.ok_or(TableErrorKind::UnknownNative(name.into()))?);
        }
        header.rule_count = u32::read(from)?;
        if header.rule_count as usize > MOST_RULES {
            return Err(TableErrorKind::TooManyRules);
        }
        Ok(header)
    }
}

/// Returns where each one starts.
fn write_lines(lines: &[Line], out: &mut Vec<u8>) -> Vec<usize> {
    let write = |line: &Line| {
        let offset = out.len();
        out.push(line.op.code() | if line.is_negated { NEGATED } else { 0 });
        line.op.write_fields(out);
        offset
    };
    lines.iter().map(write).collect()
}

impl Table {
    /// Validates a table's bytes, and links them with the Rust functions that they name.
    pub fn load(
        machine: &'static Machine,
        bytes: &[u8],
        natives: &[Native],
    ) -> Result<Table, TableError> {
        let from = &mut Reader { bytes, offset: 0, machine };
        Table::read(from, natives).map_err(|kind| TableError { offset: from.offset, kind })
    }

    /// Its bytes. They name the machine's parts by number, so they go with one description.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The machine that it selects for.
    pub fn machine(&self) -> &'static Machine {
        self.header.machine
    }

    pub(crate) fn main(&self) -> &Routine {
        &self.routines[self.routines.len() - 1]
    }

    /// If it fails, the reader is at the fault.
    fn read(from: &mut Reader<'_>, natives: &[Native]) -> Result<Table, TableErrorKind> {
        let header = Header::read(from, natives)?;
        let mut routines = Vec::new();
        for left in (0..u32::read(from)?).rev() {
            let ((name, count), (parameters, results)) = Field::read(from)?;
            let (steps, offsets) = read_steps(from, count)?;
            let signature = Signature { name, parameters, results };
            match validate::routine(&header, &routines, signature, left == 0, steps) {
                Ok(routine) => routines.push(routine),
                Err((position, why)) => {
                    from.offset = offsets.get(position).copied().unwrap_or(from.offset);
                    return Err(why.into());
                }
            }
        }
        let main = routines.last().ok_or("there is no main routine")?;
        if from.offset < from.bytes.len() {
            return Err("something follows the main routine".into());
        }
        let mut entries = vec![main.start; header.machine.opcode_count()];
        if let Some(Step { op: Op::SwitchOpcode { node: Record::ROOT, cases }, fail, .. }) =
            main.steps.get(main.start as usize)
        {
            entries.fill(*fail);
            for (opcode, jump) in cases.iter().rev() {
                entries[opcode.index()] = validate::past_tries(&main.steps, jump.0);
            }
        }
        Ok(Table { bytes: from.bytes.into(), header, routines, entries })
    }
}

/// The operations, with their jumps as positions, and their offsets.
fn read_steps(from: &mut Reader<'_>, count: u32) -> Result<(Vec<Step>, Vec<usize>), Corruption> {
    // Each page that loading touches counts against the first function of a process.
    let room = (count as usize).min(from.bytes.len() - from.offset);
    let (mut steps, mut offsets) = (Vec::with_capacity(room), Vec::with_capacity(room));
    for _ in 0..count {
        offsets.push(from.offset);
        let code = u8::read(from)?;
        let (op, is_negated) = (Op::read(code & !NEGATED, from)?, code & NEGATED != 0);
        steps.push(Step {
            op,
            is_negated,
            next: 0,
            fail: 0,
            if_true: 0,
            if_false: 0,
            wanted: None,
        });
    }
    for (step, &offset) in steps.iter_mut().zip(&offsets) {
        for jump in step.op.jumps() {
            let Ok(position) = offsets.binary_search(&(jump.0 as usize)) else {
                from.offset = offset;
                return Err("this jump leads to no operation of its routine");
            };
            jump.0 = position as u32;
        }
    }
    Ok((steps, offsets))
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "; {} rules in {} bytes", self.header.rule_count, self.bytes.len())?;
        for (number, routine) in self.routines.iter().enumerate() {
            let Signature { name, parameters, results } = &routine.signature;
            writeln!(f, "routine {number}, {name}: takes {parameters}, gives {results}")?;
            let mut open = Vec::new();
            for (position, (step, scope)) in routine.steps.iter().zip(&routine.scopes).enumerate() {
                open.retain(|&end| end > position as u32);
                if open.last() != Some(&scope.end) {
                    open.push(scope.end);
                }
                let (indent, not) = (2 * open.len(), if step.is_negated { "not " } else { "" });
                writeln!(f, "{position:5}{:indent$}{not}{}", "", step.op.show(&self.header))?;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
