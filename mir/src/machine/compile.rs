//! Compiles a description in a build script, to an image and typed constants.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use rustc_hash::FxHashSet;

use super::names::Names;
use super::{Feature, Machine, RegClass, RegMaskId, SubRegIndex};
use crate::text::ParseError;

/// Why a description could not be compiled.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum CompileError {
    /// A file could not be read or written.
    #[error("{}: {error}", .path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        error: io::Error,
    },
    /// The description has a mistake.
    #[error("{}:{}: {}", .path.display(), .error.line(), .error.kind())]
    Parse {
        /// The description.
        path: PathBuf,
        /// The mistake.
        error: ParseError,
    },
    /// Cargo's `OUT_DIR` is not set.
    #[error("OUT_DIR is not set: descriptions are compiled in a build script")]
    NotInBuildScript,
    /// The image would be written in one byte order and read in the other.
    #[error(
        "cannot compile a description for another byte order: use `Machine::parse` at run time"
    )]
    ByteOrder,
}

crate::debug_as_display!(CompileError);

/// Compiles a description for [`include_machine!`](crate::include_machine). Call it in `build.rs`:
///
/// ```no_run
/// fn main() -> Result<(), dagmir_mir::machine::CompileError> {
///     dagmir_mir::machine::compile("src/tiny.target")
/// }
/// ```
pub fn compile(description: impl AsRef<Path>) -> Result<(), CompileError> {
    let path = description.as_ref();
    println!("cargo::rerun-if-changed={}", path.display());
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or(CompileError::NotInBuildScript)?);
    let own_order = if cfg!(target_endian = "little") { "little" } else { "big" };
    if env::var("CARGO_CFG_TARGET_ENDIAN").is_ok_and(|order| order != own_order) {
        return Err(CompileError::ByteOrder);
    }

    let text = fs::read_to_string(path);
    let text = text.map_err(|error| CompileError::Io { path: path.into(), error })?;
    let machine = Machine::parse(&text);
    let machine = machine.map_err(|error| CompileError::Parse { path: path.into(), error })?;
    for (extension, bytes) in [("image", machine.to_image()), ("rs", constants(&machine).into())] {
        let path = out_dir.join(machine.name()).with_extension(extension);
        fs::write(&path, bytes).map_err(|error| CompileError::Io { path, error })?;
    }
    Ok(())
}

/// Defines `machine()` and the typed constants of a description that
/// [`compile`](crate::machine::compile) has compiled. The argument is the machine's name.
///
/// | Constants | Where | Example |
/// |---|---|---|
/// | Opcodes, but for the standard ones | Beside `machine()` | `ADD32rr` |
/// | Registers | Beside `machine()` | `EAX` |
/// | Register classes | `class` | `class::GR32` |
/// | Sub-register indices | `sub_reg` | `sub_reg::SUB_8BIT` |
/// | Register masks | `mask` | `mask::CSR_64` |
/// | Features | `feature` | `feature::SSE4_1`, `feature::_64BIT` |
/// | Target flags | `flag` | `flag::X86_PLT` |
///
/// An opcode keeps its spelling. Other names are put in upper case, with `_` for `-` and `.` and
/// before a leading digit. A name that is taken, such as a register's by an opcode or any by Rust,
/// gets `_` appended. The constants are hidden from rustdoc, as there can be tens of thousands.
#[macro_export]
macro_rules! include_machine {
    ($name:literal) => {
        /// The machine. Its tables are part of the program, so this takes no time.
        pub fn machine() -> &'static $crate::machine::Machine {
            #[repr(C, align(8))]
            struct Aligned<Bytes: ?Sized>(Bytes);
            static IMAGE: &Aligned<[u8]> =
                &Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".image")));
            static MACHINE: ::std::sync::LazyLock<$crate::machine::Machine> =
                ::std::sync::LazyLock::new(|| {
                    $crate::machine::Machine::from_image(&IMAGE.0)
                        .expect("the build script and the program use the same dagmir")
                });
            &MACHINE
        }

        #[doc(hidden)]
        #[allow(unused_imports)]
        pub use self::constants::*;

        #[doc(hidden)]
        #[allow(missing_docs, non_upper_case_globals, unreachable_pub, unused)]
        mod constants {
            use $crate::machine as model;
            include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"));
        }
    };
}

/// The Rust source of the constants, for a module that knows this one as `model`.
fn constants(machine: &Machine) -> String {
    let mut top = Module::default();
    for opcode in machine.opcodes().filter(|opcode| !opcode.is_standard()) {
        top.define(machine.opcode_name(opcode).to_owned(), "Opcode", opcode.bits());
    }
    top.define_ids(&machine.registers.names, "PhysReg", |at| machine.stamp.on(at as u16 + 1));

    let mut source = top.source;
    let mut nest = |name: &str, names: &Names, ty: &str, bits: &dyn Fn(usize) -> u32| {
        let mut module = Module::default();
        module.define_ids(names, ty, bits);
        source += &format!("pub mod {name} {{\nuse super::model;\n{}}}\n", module.source);
    };
    let Machine { stamp, classes, registers, features, flags, .. } = machine;
    nest("class", &classes.names, "RegClass", &|at| RegClass::new(*stamp, at).bits());
    nest("sub_reg", &registers.index_names, "SubRegIndex", &|at| {
        SubRegIndex::new(*stamp, at + 1).bits()
    });
    nest("mask", &registers.mask_names, "RegMaskId", &|at| RegMaskId::new(*stamp, at).bits());
    nest("feature", &features.names, "Feature", &|at| Feature::new(*stamp, at).bits());
    nest("flag", &flags.names, "TargetFlag", &|at| stamp.on(flags.values[at]));
    source
}

struct Module {
    source: String,
    taken: FxHashSet<String>,
}

impl Default for Module {
    fn default() -> Self {
        // Any other keyword is fine as a raw identifier.
        let taken = ["_", "crate", "self", "Self", "super", "machine"].map(String::from);
        Module { source: String::new(), taken: taken.into_iter().collect() }
    }
}

impl Module {
    fn define(&mut self, mut name: String, ty: &str, bits: u32) {
        while !self.taken.insert(name.clone()) {
            name.push('_');
        }
        self.source +=
            &format!("pub const r#{name}: model::{ty} = model::{ty}::from_bits({bits});\n");
    }

    fn define_ids(&mut self, names: &Names, ty: &str, bits: impl Fn(usize) -> u32) {
        for (at, name) in names.iter().enumerate() {
            self.define(upper_case(name), ty, bits(at));
        }
    }
}

fn upper_case(name: &str) -> String {
    let prefix = if name.starts_with(|first: char| first.is_ascii_digit()) { "_" } else { "" };
    format!("{prefix}{}", name.to_ascii_uppercase().replace(['-', '.'], "_"))
}
