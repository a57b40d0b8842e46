//! The sections of a valid module.

use dagmir::prelude::{F32, F64, I32, I64, Signature, Type};
use wasmparser::*;

use crate::Result;

#[derive(Default)]
pub(crate) struct Program<'w> {
    pub(crate) types: Vec<FuncType>,
    /// The symbol of each function, with its position in `types`. The imported ones come first.
    pub(crate) functions: Vec<(String, u32)>,
    pub(crate) bodies: Vec<FunctionBody<'w>>,
    pub(crate) tables: Vec<Table<'w>>,
    pub(crate) memories: Vec<MemoryType>,
    pub(crate) globals: Vec<Global<'w>>,
    pub(crate) exports: Vec<Export<'w>>,
    pub(crate) elements: Vec<Element<'w>>,
    pub(crate) data: Vec<Data<'w>>,
    pub(crate) start: Option<u32>,
}

impl<'w> Program<'w> {
    pub(crate) fn read(bytes: &'w [u8]) -> Result<Program<'w>> {
        Validator::new_with_features(WasmFeatures::WASM2 - WasmFeatures::SIMD)
            .validate_all(bytes)?;
        let mut program = Program::default();
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::TypeSection(it) => program.types = all(it.into_iter_err_on_gc_types())?,
                Payload::ImportSection(it) => {
                    for Import { module, name, ty } in all(it.into_imports())? {
                        let TypeRef::Func(ty) = ty else {
                            return Err(format!(
                                "`{module}.{name}` cannot be imported, as it is no function"
                            )
                            .into());
                        };
                        program.functions.push((symbol(module, name), ty));
                    }
                }
                Payload::FunctionSection(it) => {
                    for ty in all(it)? {
                        program
                            .functions
                            .push((format!("function.{}", program.functions.len()), ty));
                    }
                }
                Payload::TableSection(it) => program.tables = all(it)?,
                Payload::MemorySection(it) => program.memories = all(it)?,
                Payload::GlobalSection(it) => program.globals = all(it)?,
                Payload::ExportSection(it) => program.exports = all(it)?,
                Payload::ElementSection(it) => program.elements = all(it)?,
                Payload::DataSection(it) => program.data = all(it)?,
                Payload::StartSection { func, .. } => program.start = Some(func),
                Payload::CodeSectionEntry(body) => program.bodies.push(body),
                _ => {}
            }
        }
        Ok(program)
    }

    pub(crate) fn function(&self, index: u32) -> (&str, &FuncType) {
        let (name, ty) = &self.functions[index as usize];
        (name, &self.types[*ty as usize])
    }

    /// A number that equal types share.
    pub(crate) fn type_id(&self, ty: &FuncType) -> u64 {
        self.types.iter().take_while(|&other| other != ty).count() as u64
    }
}

pub(crate) fn all<T>(items: impl IntoIterator<Item = wasmparser::Result<T>>) -> Result<Vec<T>> {
    items.into_iter().map(|item| Ok(item?)).collect()
}

/// `PREFIX_NAME`, with `$` and two digits for each byte that C cannot have in a name.
pub(crate) fn symbol(prefix: &str, name: &str) -> String {
    let spell = |byte: u8| match byte.is_ascii_alphanumeric() || byte == b'_' {
        true => char::from(byte).to_string(),
        false => format!("${byte:02x}"),
    };
    format!("{prefix}_{name}").bytes().map(spell).collect()
}

/// A reference is an address, or zero. That of a function leads to its code and its type's id.
pub(crate) fn value_type(ty: &ValType) -> Type {
    match ty {
        ValType::I32 => I32,
        ValType::F32 => F32,
        ValType::F64 => F64,
        _ => I64,
    }
}

pub(crate) fn signature(ty: &FuncType) -> Signature {
    Signature::values(ty.params().iter().map(value_type), ty.results().iter().map(value_type))
}
