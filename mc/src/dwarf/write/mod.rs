//! Writes a module's debug information as one compilation unit.
//!
//! Entries are made for the functions and the globals, and from there for what those name.

mod declarations;
mod functions;
mod globals;
mod scopes;
mod types;

use dagmir_core::Globals;
use dagmir_core::debug::{DebugId, DebugInfo, DebugNode, Declaration, SourceFile, Unit};
use gimli::write::{
    self, Address, AttributeValue as Value, DwarfUnit, FileId, LineProgram, LineString, Range,
    RangeList, UnitEntryId as Entry,
};
use gimli::{DwAt, Encoding, Format, LineEncoding};
use rustc_hash::FxHashMap;

use crate::Code;
use crate::elf::Relocatable;

/// What a relocation's symbol stands for.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    /// The start of the function at this position.
    Function(usize),
    Global(dagmir_core::GlobalId),
}

pub(crate) struct Sections {
    pub(crate) contents: write::Sections<Relocatable>,
    /// By the number of a relocation's symbol.
    pub(crate) targets: Vec<Target>,
}

const ENCODING: Encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: 5 };

struct Writer<'m> {
    info: &'m DebugInfo,
    dwarf: DwarfUnit,
    targets: Vec<Target>,
    /// The main file's.
    directory: &'m str,
    files: FxHashMap<DebugId, FileId>,
    /// Those of the nodes that belong to no code. A defined subprogram's is its abstract instance.
    entries: FxHashMap<DebugId, Entry>,
    /// Those of them that have no attributes yet.
    pending: Vec<(DebugId, Entry)>,
    /// Those of the scopes and the variables of functions, where they are not inlined.
    locals: FxHashMap<DebugId, Entry>,
}

/// `functions` come with their subprograms. With no unit, there are no sections.
pub(crate) fn write(
    info: &DebugInfo,
    globals: &Globals,
    functions: &[(&Code, Option<DebugId>)],
    has_thread_locals: bool,
) -> Result<Option<Sections>, write::Error> {
    let units = Vec::from_iter(info.units.iter().filter_map(|&id| match info.get(id) {
        DebugNode::Unit(unit) => Some(&**unit),
        _ => None,
    }));
    let Some(main) = units.first() else { return Ok(None) };
    let mut writer = Writer::new(info, main);
    let mut ranges = Vec::new();
    for (position, &(code, subprogram)) in functions.iter().enumerate() {
        if let DebugNode::Subprogram(_) = info.get(subprogram)
            && let Some(subprogram) = subprogram.filter(|_| !code.bytes.is_empty())
        {
            let begin = writer.address(Target::Function(position));
            writer.function(subprogram, code, begin);
            ranges.push(Range::StartLength { begin, length: code.bytes.len() as u64 });
        }
    }
    if !ranges.is_empty() {
        let (root, ranges) = (writer.root(), writer.dwarf.unit.ranges.add(RangeList(ranges)));
        writer.set(root, gimli::DW_AT_low_pc, Value::Address(Address::Constant(0)));
        writer.set(root, gimli::DW_AT_ranges, Value::RangeListRef(ranges));
    }
    writer.globals(&units, globals, has_thread_locals);
    units.iter().flat_map(|unit| &unit.types).for_each(|&id| _ = writer.type_entry(Some(id)));
    while let Some((id, entry)) = writer.pending.pop() {
        writer.fill(id, entry);
    }
    let mut contents = write::Sections::new(Relocatable::default());
    writer.dwarf.write(&mut contents)?;
    Ok(Some(Sections { contents, targets: writer.targets }))
}

impl<'m> Writer<'m> {
    fn new(info: &'m DebugInfo, unit: &Unit) -> Writer<'m> {
        let (path, directory) = match info.get(unit.file) {
            DebugNode::File(file) => (&*file.path, &*file.directory),
            _ => ("", ""),
        };
        let (targets, files, entries, pending, locals) = Default::default();
        let dwarf = DwarfUnit::new(ENCODING);
        let mut writer =
            Writer { info, dwarf, targets, directory, files, entries, pending, locals };
        let [folder, file] = [directory, path].map(|text| writer.line_string(text));
        writer.dwarf.unit.line_program =
            LineProgram::new(ENCODING, LineEncoding::default(), folder, None, file, None);
        let root = writer.root();
        writer.set_text(root, gimli::DW_AT_producer, &unit.producer);
        writer.set(root, gimli::DW_AT_language, Value::Language(gimli::DwLang(unit.language.0)));
        writer.set_text(root, gimli::DW_AT_name, path);
        writer.set_text(root, gimli::DW_AT_comp_dir, directory);
        writer
    }

    fn root(&self) -> Entry {
        self.dwarf.unit.root()
    }

    fn address(&mut self, target: Target) -> Address {
        self.targets.push(target);
        Address::Symbol { symbol: self.targets.len() - 1, addend: 0 }
    }

    fn line_string(&mut self, text: &str) -> LineString {
        LineString::new(terminable(text), ENCODING, &mut self.dwarf.line_strings)
    }

    fn file(&mut self, id: Option<DebugId>) -> Option<FileId> {
        let (id, DebugNode::File(file)) = (id?, self.info.get(id)) else { return None };
        if let Some(&known) = self.files.get(&id) {
            return Some(known);
        }
        let SourceFile { path, directory } = &**file;
        let directory = if directory.is_empty() { self.directory } else { directory };
        let [path, directory] = [path, directory].map(|text| self.line_string(text));
        let lines = &mut self.dwarf.unit.line_program;
        let directory = lines.add_directory(directory);
        Some(*self.files.entry(id).or_insert(lines.add_file(path, directory, None)))
    }

    fn set(&mut self, entry: Entry, name: DwAt, value: impl Into<Option<Value>>) {
        if let Some(value) = value.into() {
            self.dwarf.unit.get_mut(entry).set(name, value);
        }
    }

    fn set_flag(&mut self, entry: Entry, name: DwAt, holds: bool) {
        self.set(entry, name, holds.then_some(Value::FlagPresent));
    }

    fn set_text(&mut self, entry: Entry, name: DwAt, text: &str) {
        let text = match terminable(text) {
            "" => None,
            // Sharing it would save less than its relocation takes.
            short if short.len() < 8 => Some(Value::String(short.into())),
            long => Some(Value::StringRef(self.dwarf.strings.add(long))),
        };
        self.set(entry, name, text);
    }

    fn set_type(&mut self, entry: Entry, ty: Option<DebugId>) {
        let ty = self.type_entry(ty).map(Value::UnitRef);
        self.set(entry, gimli::DW_AT_type, ty);
    }

    fn set_declaration(&mut self, entry: Entry, declared: &Declaration) {
        self.set_text(entry, gimli::DW_AT_name, &declared.name);
        if let Some(file) = self.file(declared.file.filter(|_| declared.line > 0)) {
            self.set(entry, gimli::DW_AT_decl_file, Value::FileIndex(Some(file)));
            self.set(entry, gimli::DW_AT_decl_line, Value::Udata(declared.line.into()));
        }
        self.set_flag(entry, gimli::DW_AT_artificial, declared.is_artificial);
    }
}

/// As much of a text as a zero byte can end.
fn terminable(text: &str) -> &str {
    text.split('\0').next().unwrap_or_default()
}
