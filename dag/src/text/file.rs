//! A whole `.dag` file: its header, and where each function lies.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use dagmir_core::Globals;
use dagmir_mir::machine::{Machine, Subtarget};
use dagmir_mir::text::{
    ParseError, ParseErrorKind, Scanner, Token, UnknownName, ir_globals, unquote,
};
use memchr::{memchr_iter, memmem};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{FORMAT_VERSION, read_function};
use crate::{Error, Function};

/// A `.dag` file whose header has been read. Its functions can be read in any order, or at once
/// from several threads.
#[derive(Debug)]
pub struct DagFile<'s> {
    source: &'s str,
    machine: &'static Machine,
    /// The runs of lines of the `ir` section, with their bars.
    ir: Option<Vec<&'s str>>,
    functions: Vec<Piece<'s>>,
    globals: OnceLock<Globals>,
    /// Most modules do not have the word, and need not be read to see that.
    mentions_returns_twice: bool,
}

/// A function whose first line has been read.
#[derive(Debug)]
pub(super) struct Piece<'s> {
    pub(super) name: Cow<'s, str>,
    pub(super) subtarget: Subtarget,
    /// What follows its `{`.
    pub(super) rest: Range<usize>,
    /// The line of that `{`.
    pub(super) line: usize,
}

/// A CPU and a feature string.
type Cpu<'s> = (Cow<'s, str>, Cow<'s, str>);

/// Larger files would overflow the 32-bit handles.
const LARGEST_FILE: usize = 1 << 31;

impl<'s> DagFile<'s> {
    /// Whether `source` starts as a `.dag` file does, rather than as MIR.
    pub fn is_dag(source: &str) -> bool {
        let mut scan = Scanner::new(source, 0..source.len());
        scan.skip_blank_lines();
        scan.text() == "dagmir"
    }

    /// Reads the header, and finds the functions. `find` gives the machine for a target's name.
    pub fn split(
        source: &'s str,
        find: impl FnOnce(&str) -> Result<&'static Machine, UnknownName>,
    ) -> Result<DagFile<'s>, ParseError> {
        if source.len() >= LARGEST_FILE {
            return Err(ParseError::new(source, 0..0, "a `.dag` file must be smaller than 2 GiB"));
        }
        let starts = function_starts(source);
        let end_of = |index: usize| starts.get(index).map_or(source.len(), |&(offset, _)| offset);

        let mut scan = Scanner::new(source, 0..end_of(0));
        read_version(&mut scan)?;
        let start = scan.offset();
        scan.expect_word("target")?;
        let machine = scan.name("the name of a target", find)?;
        let default = read_cpu(&mut scan, &Cpu::default())?;
        let mut subtargets = FxHashMap::default();
        let mut subtarget =
            |scan: &Scanner<'s>, start: usize, cpu: Cpu<'s>| match subtargets.get(&cpu) {
                Some(known) => Ok(Subtarget::clone(known)),
                None => Subtarget::new(machine, &cpu.0, &cpu.1)
                    .map(|new| subtargets.entry(cpu).or_insert(new).clone())
                    .map_err(|unknown| scan.error_from(start, unknown)),
            };
        subtarget(&scan, start, default.clone())?;
        scan.end_line()?;
        let ir = scan.eat_word("ir").then(|| read_ir(&mut scan)).transpose()?;
        scan.expect(Token::End, "`function @name {`")?;

        let mut names = FxHashSet::default();
        let functions = starts.iter().enumerate().map(|(index, &(start, line))| {
            let mut scan = Scanner::new(source, start..end_of(index + 1));
            scan.bump();
            let span = scan.span();
            let name = unquote(&scan.expect(Token::At, "`@name`")?[1..]);
            let name = name.map_err(|kind| scan.error(span.clone(), kind))?;
            if !name.is_empty() && !names.insert(name.clone()) {
                let twice = ParseErrorKind::Duplicate { what: "function", name: name.into() };
                return Err(scan.error(span, twice));
            }
            let cpu = read_cpu(&mut scan, &default)?;
            let subtarget = subtarget(&scan, start, cpu)?;
            scan.expect_word("{")?;
            Ok(Piece { name, subtarget, rest: scan.offset()..end_of(index + 1), line })
        });
        let functions = functions.collect::<Result<_, _>>()?;
        let mentions = |run: &&str| memmem::find(run.as_bytes(), b"returns_twice").is_some();
        let mentions_returns_twice = ir.iter().flatten().any(mentions);
        Ok(DagFile {
            source,
            machine,
            ir,
            functions,
            globals: OnceLock::new(),
            mentions_returns_twice,
        })
    }

    /// The machine that the file is for.
    pub fn machine(&self) -> &'static Machine {
        self.machine
    }

    /// The IR module that declares the globals and metadata which its functions name.
    pub fn ir(&self) -> Option<String> {
        let runs = self.ir.as_ref()?;
        let mut ir = String::with_capacity(runs.iter().map(|run| run.len()).sum());
        for line in runs.iter().flat_map(|run| run.lines()) {
            ir.extend([without_bar(line), "\n"]);
        }
        Some(ir)
    }

    /// That module's functions and variables, without their types and contents.
    pub fn globals(&self) -> &Globals {
        self.globals.get_or_init(|| ir_globals(&self.ir().unwrap_or_default()))
    }

    /// The number of functions.
    pub fn len(&self) -> usize {
        self.functions.len()
    }

    /// Whether it has no functions.
    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    /// The name of each function, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.functions.iter().map(|piece| &*piece.name)
    }

    /// The processor of each function, in order.
    pub fn subtargets(&self) -> impl Iterator<Item = &Subtarget> {
        self.functions.iter().map(|piece| &piece.subtarget)
    }

    /// Reads the function at `index`, which must be below [`DagFile::len`].
    pub fn function(&self, index: usize) -> Result<Function, Error> {
        let mut function = read_function::read(self.source, &self.functions[index])?;
        let none = Globals::new();
        let globals = if self.mentions_returns_twice { self.globals() } else { &none };
        function.shell.mark_returns_twice(globals);
        Ok(function)
    }

    /// Reads each function in turn.
    pub fn functions(&self) -> impl Iterator<Item = Result<Function, Error>> {
        (0..self.len()).map(|index| self.function(index))
    }
}

/// Appends the start of a `.dag` file, after which its functions can be written.
pub fn write_header(out: &mut String, machine: &Machine, ir: Option<&str>) {
    *out += &format!("dagmir {FORMAT_VERSION}\ntarget {}\n", machine.name());
    if let Some(ir) = ir {
        *out += "\nir\n";
        for line in ir.lines() {
            out.extend([if line.is_empty() { "|" } else { "| " }, line, "\n"]);
        }
    }
}

/// The offset and the number of each line that starts a function.
fn function_starts(source: &str) -> Vec<(usize, usize)> {
    const WORD: &str = "function";
    let bytes = source.as_bytes();
    let (mut counted, mut line) = (0, 1);
    let starts = memmem::find_iter(bytes, WORD).filter_map(|at| {
        let start = source[..at].trim_end_matches([' ', '\t', '\r']).len();
        let rest = source[at + WORD.len()..].trim_start_matches([' ', '\t']);
        ((start == 0 || bytes[start - 1] == b'\n') && rest.starts_with('@')).then(|| {
            line += memchr_iter(b'\n', &bytes[counted..start]).count();
            counted = start;
            (start, line)
        })
    });
    starts.collect()
}

fn read_version(scan: &mut Scanner<'_>) -> Result<(), ParseError> {
    scan.skip_blank_lines();
    if !scan.eat_word("dagmir") {
        return Err(
            scan.unexpected(&format!("`dagmir {FORMAT_VERSION}`, which starts a `.dag` file"))
        );
    }
    let span = scan.span();
    match scan.integer("a format version")? {
        FORMAT_VERSION => scan.end_line(),
        other => {
            Err(scan
                .error(span, format!("this release reads format {FORMAT_VERSION}, not {other}")))
        }
    }
}

/// Reads `cpu "name"` and `features "+a,-b"`, either of which may be left to its default.
fn read_cpu<'s>(scan: &mut Scanner<'s>, default: &Cpu<'s>) -> Result<Cpu<'s>, ParseError> {
    let mut read = |word: &str, default: &Cow<'s, str>| match scan.eat_word(word) {
        true => scan.string("a string in double quotes"),
        false => Ok(default.clone()),
    };
    Ok((read("cpu", &default.0)?, read("features", &default.1)?))
}

fn read_ir<'s>(scan: &mut Scanner<'s>) -> Result<Vec<&'s str>, ParseError> {
    scan.end_line()?;
    let mut runs = Vec::new();
    while scan.peek() == Token::Bar {
        runs.push(scan.alike_lines());
        scan.skip_blank_lines();
    }
    Ok(runs)
}

/// Reads a line of foreign text, which follows a `|` and a space.
pub(super) fn read_barred_line<'s>(scan: &mut Scanner<'s>) -> Option<&'s str> {
    let line = (scan.peek() == Token::Bar).then(|| scan.raw_until(b'\n'))?;
    scan.skip_blank_lines();
    Some(without_bar(line))
}

fn without_bar(line: &str) -> &str {
    let text = line[1..].trim_end_matches('\r');
    text.strip_prefix([' ', '\t']).unwrap_or(text)
}
