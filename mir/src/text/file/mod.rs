//! Whole MIR files: an optional IR module, and then one YAML document for each function.

mod document;
mod ir;
mod scalar;
mod tables;
mod yaml;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};

use memchr::{memchr_iter, memmem};
use rustc_hash::{FxHashMap, FxHashSet};

use super::ir::{Outline, ir_triple};
use super::{ParseError, ParseErrorKind, SourceLines, lines};
use crate::machine::{Machine, Subtarget};
use crate::{Function, Globals};
use yaml::{Scalar, Yaml, line_end};

/// A MIR file that has been cut into functions, which can then be read on any number of threads.
#[derive(Debug)]
pub struct MirFile<'s> {
    source: &'s str,
    ir: Option<&'s str>,
    triple: Option<&'s str>,
    pieces: Vec<Piece<'s>>,
    // These three wait for their first use, since splitting is work that threads cannot share.
    outline: OnceLock<Outline<'s>>,
    globals: OnceLock<Globals>,
    first_lines: OnceLock<Vec<usize>>,
    default_cpu: String,
    added_features: String,
    subtargets: Mutex<FxHashMap<Choice<'s>, Subtarget>>,
}

/// A machine by its address, with the CPU and the features that the IR names.
type Choice<'s> = (usize, Option<&'s str>, &'s str);

/// One function's document.
#[derive(Debug)]
struct Piece<'s> {
    name: Cow<'s, str>,
    name_span: Range<usize>,
    /// Functions without a name are told apart by their order.
    unnamed_before: usize,
    span: Range<usize>,
}

impl<'s> MirFile<'s> {
    /// Finds the IR module and the functions, without reading more of them than their names.
    pub fn split(source: &'s str) -> Result<MirFile<'s>, ParseError> {
        let (mut ir, mut pieces, mut names) = (None, Vec::new(), FxHashSet::default());
        let mut is_closed = true;
        let mut unnamed = 0;
        for mut span in documents(source) {
            let mut yaml = Yaml::new(source, span.clone());
            if yaml.is_finished() || are_directives(&source[span.clone()]) {
                continue;
            }
            is_closed = source[span.end..].starts_with("...");
            if yaml.is_at_block_text() {
                let text = yaml.raw();
                if ir.is_some() || !pieces.is_empty() {
                    let message = "only the first document may hold an IR module";
                    return Err(yaml.error(span.start..line_end(source, text.start), message));
                }
                span.start = text.start + ir::length(&source[text.clone()]);
                ir = Some(&source[text.start..span.start]);
                yaml = Yaml::new(source, span.clone());
                if yaml.is_finished() {
                    continue;
                }
            }
            let Scalar { text: name, span: name_span } = document::name(yaml)?;
            let unnamed_before = unnamed;
            if name.is_empty() {
                unnamed += 1;
            } else if !names.insert(name.clone()) {
                let kind = ParseErrorKind::Duplicate { what: "function", name: name.into() };
                return Err(ParseError::new(source, name_span, kind));
            }
            pieces.push(Piece { name, name_span, unnamed_before, span });
        }
        // People leave out the last `...`, but `llc` never does.
        if !is_closed && ir.is_some_and(ir::is_llvms) {
            let end = source.trim_end().len();
            let message = "the file is cut short; if it is whole, end it with the line `...`";
            return Err(ParseError::new(source, end..end, message));
        }
        Ok(MirFile {
            source,
            ir,
            triple: ir.and_then(ir_triple),
            pieces,
            outline: OnceLock::new(),
            globals: OnceLock::new(),
            first_lines: OnceLock::new(),
            default_cpu: String::new(),
            added_features: String::new(),
            subtargets: Mutex::default(),
        })
    }

    /// Does what `llc`'s `-mcpu` and `-mattr` do: `cpu` serves the functions that name none, and
    /// `features` are applied after each function's own.
    pub fn with_processor(self, cpu: &str, features: &str) -> MirFile<'s> {
        let (default_cpu, added_features) = (cpu.to_owned(), features.to_owned());
        MirFile { default_cpu, added_features, subtargets: Mutex::default(), ..self }
    }

    /// The IR module, without the indentation that YAML gives it.
    pub fn ir(&self) -> Option<String> {
        self.ir.map(|text| scalar::block(text, 0))
    }

    /// The IR module's target triple.
    pub fn triple(&self) -> Option<&'s str> {
        self.triple
    }

    /// The IR module's functions and variables, without their types and contents.
    pub fn globals(&self) -> &Globals {
        self.globals.get_or_init(|| self.outline().globals())
    }

    /// The number of functions.
    pub fn len(&self) -> usize {
        self.pieces.len()
    }

    /// Whether there are no functions.
    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// The name of each function, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().map(|piece| &*piece.name)
    }

    /// Reads one function.
    ///
    /// # Panics
    /// If `index` is not below [`MirFile::len`].
    pub fn function(
        &self,
        index: usize,
        machine: &'static Machine,
    ) -> Result<Function, ParseError> {
        self.read(&self.pieces[index], machine, None)
    }

    /// The processor of each function, in order.
    pub fn subtargets(
        &self,
        machine: &'static Machine,
    ) -> impl Iterator<Item = Result<Subtarget, ParseError>> {
        self.pieces.iter().map(move |piece| self.subtarget(piece, machine))
    }

    /// Reads each function in turn.
    pub fn functions(
        &self,
        machine: &'static Machine,
    ) -> impl Iterator<Item = Result<Function, ParseError>> {
        (0..self.len()).map(move |index| self.function(index, machine))
    }

    /// Like [`MirFile::function`], and also says on which line each block and instruction stands.
    pub fn function_with_lines(
        &self,
        index: usize,
        machine: &'static Machine,
    ) -> Result<(Function, SourceLines), ParseError> {
        let piece = &self.pieces[index];
        let mut lines = SourceLines::new(piece.span.start, self.first_lines()[index]);
        lines.note_function(self.source, piece.name_span.clone());
        Ok((self.read(piece, machine, Some(&mut lines))?, lines))
    }

    /// Whether these functions would get their processors back from a file with this IR module.
    pub(super) fn states_processors(ir: Option<&str>, functions: &[(&str, &Subtarget)]) -> bool {
        let Ok(empty) = MirFile::split("") else { return false };
        let file = MirFile { ir, triple: ir.and_then(ir_triple), ..empty };
        let mut unnamed_before = 0;
        functions.iter().all(|&(name, subtarget)| {
            let piece =
                Piece { name: name.to_owned().into(), name_span: 0..0, unnamed_before, span: 0..0 };
            unnamed_before += usize::from(name.is_empty());
            file.subtarget(&piece, subtarget.machine()).is_ok_and(|found| found == *subtarget)
        })
    }

    fn outline(&self) -> &Outline<'s> {
        self.outline.get_or_init(|| Outline::new(self.ir.unwrap_or_default()))
    }

    /// `key` includes its quotes.
    fn attribute_of(&self, piece: &Piece<'s>, key: &str) -> Option<&'s str> {
        self.outline().attribute(&piece.name, piece.unnamed_before, key)
    }

    /// By function, the number of the line where its document starts.
    fn first_lines(&self) -> &[usize] {
        let (mut counted, mut line) = (0, 1);
        let line_of = |piece: &Piece<'s>| {
            line += memchr_iter(b'\n', &self.source.as_bytes()[counted..piece.span.start]).count();
            counted = piece.span.start;
            line
        };
        self.first_lines.get_or_init(|| self.pieces.iter().map(line_of).collect())
    }

    fn read(
        &self,
        piece: &Piece<'s>,
        machine: &'static Machine,
        lines: Option<&mut SourceLines>,
    ) -> Result<Function, ParseError> {
        let function = Function::new(&*piece.name, &self.subtarget(piece, machine)?);
        document::read(self.source, piece.span.clone(), function, lines)
    }

    fn subtarget(
        &self,
        of: &Piece<'s>,
        machine: &'static Machine,
    ) -> Result<Subtarget, ParseError> {
        let cpu = self.attribute_of(of, r#""target-cpu""#);
        let own = self.attribute_of(of, r#""target-features""#).unwrap_or_default();
        let choice = (std::ptr::from_ref(machine).addr(), cpu, own);
        let mut known = self.subtargets.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(subtarget) = known.get(&choice) {
            return Ok(subtarget.clone());
        }
        // LLVM ignores the processors and features in the IR that it does not know.
        let cpu = cpu.filter(|cpu| machine.has_cpu(cpu));
        let of_triple = machine.features_of_triple(self.triple().unwrap_or_default());
        let of_triple =
            of_triple.map(|feature| Cow::from(format!("+{}", machine.feature_name(feature))));
        let is_known = |change: &str| machine.known_changes(change).next().is_some();
        let from_ir = of_triple.chain(machine.known_changes(own).map(Cow::from));
        let added = self.added_features.split_terminator(',').map(|change| {
            // `llc` takes these in any case.
            let lower = change.to_ascii_lowercase();
            if !is_known(change) && is_known(&lower) { lower.into() } else { Cow::from(change) }
        });
        let features = from_ir.chain(added).collect::<Vec<_>>().join(",");
        let subtarget = Subtarget::new(machine, cpu.unwrap_or(&self.default_cpu), &features)
            .map_err(|unknown| ParseError::new(self.source, of.name_span.clone(), unknown))?;
        Ok(known.entry(choice).or_insert(subtarget).clone())
    }
}

/// Whether there are only comments and lines such as `%YAML 1.2`.
fn are_directives(document: &str) -> bool {
    lines::of(document).all(|line| line.trim_ascii().is_empty() || line.starts_with(['%', '#']))
}

/// What lies between the markers `---` and `...`.
fn documents(source: &str) -> Vec<Range<usize>> {
    let bytes = source.as_bytes();
    let first = source.len() - source.trim_start_matches('\u{feff}').len();
    let mut markers = Vec::from_iter(source[first..].starts_with("---").then_some(first));
    // Each stretch is searched for the second marker while it is still in the cache.
    let (closer, mut from) = (memmem::Finder::new("\n..."), 0);
    for opener in memmem::find_iter(bytes, "\n---").map(Some).chain([None]) {
        let to = opener.unwrap_or(bytes.len());
        let line_feeds = closer.find_iter(&bytes[from..to]).map(|at| from + at).chain(opener);
        markers.extend(line_feeds.map(|at| at + 1));
        from = to;
    }
    markers.retain(|at| bytes.get(at + 3).is_none_or(u8::is_ascii_whitespace));
    let starts = std::iter::once(first).chain(markers.iter().map(|at| at + 3));
    let ends = markers.iter().copied().chain([source.len()]);
    starts.zip(ends).map(|(start, end)| start..end).collect()
}
