//! Compiles encodings in a build script, to static tables.

use std::path::{Path, PathBuf};
use std::{env, fs};

use dagmir_mir::machine::{CompileError, Machine};

use super::Encodings;
use super::tables::Tables;

/// Compiles a machine's encodings for [`include_encodings!`](crate::include_encodings). Call it in
/// `build.rs`.
pub fn compile(machine: &Machine, encodings: impl AsRef<Path>) -> Result<(), CompileError> {
    let path = encodings.as_ref();
    println!("cargo::rerun-if-changed={}", path.display());
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or(CompileError::NotInBuildScript)?);
    let text = fs::read_to_string(path);
    let text = text.map_err(|error| CompileError::Io { path: path.into(), error })?;
    let parsed = Encodings::parse(machine, &text);
    let Tables { numbers, dwarf_numbers, entry_of, entries, fields, slices, ranges } =
        parsed.map_err(|error| CompileError::Parse { path: path.into(), error })?.0;
    let source = format!(
        "Tables {{
            numbers: Borrowed(&{numbers:?}),
            dwarf_numbers: Borrowed(&{dwarf_numbers:?}),
            entry_of: Borrowed(&{entry_of:?}),
            entries: Borrowed(&{entries:?}),
            fields: Borrowed(&{fields:?}),
            slices: Borrowed(&{slices:?}),
            ranges: Borrowed(&{ranges:?}),
        }}"
    );
    let path = out_dir.join(machine.name()).with_extension("encodings.rs");
    fs::write(&path, source).map_err(|error| CompileError::Io { path, error })
}

/// The [`Encodings`] that [`compile`](crate::compile) has made for the machine of this name, as the
/// value of a `static`.
#[macro_export]
macro_rules! include_encodings {
    ($name:literal) => {{
        use ::std::borrow::Cow::Borrowed;

        #[allow(unused_imports)]
        use $crate::encodings::tables::{Kind::*, List::*, *};
        $crate::Encodings(include!(concat!(env!("OUT_DIR"), "/", $name, ".encodings.rs")))
    }};
}
