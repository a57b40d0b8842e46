//! A machine together with its part in every stage.

use std::fmt;

use dagmir_dag::Tuning;
use dagmir_emitter::{Addresses, Emitter, Hooks, NoHooks};
use dagmir_mc::Encoder;
use dagmir_mir::machine::{Machine, OpcodeFlags, PhysReg};
use dagmir_mir::text::UnknownName;
use dagmir_passes::{Branches, Frames, LatePseudos, NoBranches, NoPseudos};
use dagmir_regalloc::Allocator;
use dagmir_select::{Native, RuleErrors, RuleSet, Rules};
use memchr::memmem::find;

use crate::convention::Convention;
use crate::operands;

/// A machine together with its part in every stage.
///
/// For a target of your own, start from [`Target::new`] and set the parts that it has.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Target {
    /// Its registers and instructions.
    pub machine: &'static Machine,
    /// Its part in emission.
    pub emission: &'static dyn Hooks,
    /// Its part in register allocation.
    pub allocation: &'static dyn dagmir_regalloc::Hooks,
    /// Its part in block layout.
    pub branches: &'static dyn Branches,
    /// Its part in building frames.
    pub frames: Option<&'static dyn Frames>,
    /// Its part in expanding pseudo instructions after allocation.
    pub late_pseudos: &'static dyn LatePseudos,
    /// How its functions call and are called.
    pub convention: Option<&'static dyn Convention>,
    /// How its instructions become bytes.
    pub encoder: Option<&'static dyn Encoder>,
    /// Its rules for selecting generic instructions.
    pub rules: Option<&'static RuleSet>,
    /// How what its rules select is improved.
    pub tuning: Tuning,
    /// Its back end in LLVM, which can finish its MIR.
    pub llvm: Option<LlvmBackEnd>,
    /// The processors that have a timing model, each with that model's text.
    pub timing: &'static [(&'static str, &'static str)],
}

/// What `llc` has to be told about a target.
#[derive(Clone, Copy, Debug)]
pub struct LlvmBackEnd {
    /// The triple of modules that name none.
    pub triple: &'static str,
    /// The pass that selects instructions, after which `llc` takes over.
    pub selection_pass: &'static str,
    /// Why it would crash on, or miscompile, a function that it reads as MIR, given whether it optimises.
    pub obstacle: fn(&dagmir_mir::Function, bool) -> Option<&'static str>,
    /// What it is about a function that can make it fail with this message.
    pub diagnosis: fn(&dagmir_mir::Function, &str) -> Option<&'static str>,
    /// Texts in an IR module, each with the registers that it may reserve because of that.
    pub reserved_by_ir: &'static [(&'static str, &'static [PhysReg])],
}

impl LlvmBackEnd {
    /// A back end that takes any function.
    pub fn new(triple: &'static str, selection_pass: &'static str) -> LlvmBackEnd {
        LlvmBackEnd {
            triple,
            selection_pass,
            obstacle: |_, _| None,
            diagnosis: |_, _| None,
            reserved_by_ir: &[],
        }
    }

    /// The registers to leave alone in functions that go back to `llc` with this IR module.
    pub fn reserved_for(&self, ir: &str) -> Vec<PhysReg> {
        let met = self
            .reserved_by_ir
            .iter()
            .filter(|(text, _)| find(ir.as_bytes(), text.as_bytes()).is_some());
        met.flat_map(|&(_, registers)| registers).copied().collect()
    }
}

/// A target's name, the starts of its triples, and the target.
type BuiltIn = (&'static str, &'static [&'static str], fn() -> Target);

const BUILT_IN: &[BuiltIn] = &[
    #[cfg(feature = "x86_64")]
    ("x86_64", &["x86_64", "amd64"], crate::x86_64::target),
    #[cfg(feature = "aarch64")]
    ("aarch64", &["aarch64", "arm64"], crate::aarch64::target),
    #[cfg(feature = "riscv64")]
    ("riscv64", &["riscv64"], crate::riscv64::target),
    #[cfg(feature = "arm")]
    ("arm", &["arm-", "armeb", "armv", "thumb", "xscale"], crate::arm::target),
    #[cfg(feature = "amdgcn")]
    ("amdgcn", &["amdgcn"], crate::amdgcn::target),
];

impl Target {
    /// A target that has only a description.
    pub fn new(machine: &'static Machine) -> Target {
        Target {
            machine,
            emission: &NoHooks,
            allocation: &dagmir_regalloc::NoHooks,
            branches: &NoBranches,
            frames: None,
            late_pseudos: &NoPseudos,
            convention: None,
            encoder: None,
            rules: None,
            tuning: Tuning::default(),
            llvm: None,
            timing: &[],
        }
    }

    /// The built-in target with this name, or the one for an LLVM triple. `portable` has
    /// only the [portable machine](Machine::portable).
    pub fn named(name: &str) -> Result<Target, UnknownName> {
        if name == "portable" {
            return Ok(Target::new(Machine::portable()));
        }
        // A triple may be only an architecture, perhaps with a version: `arm64e`, `thumbv7m`.
        let is_architecture = |start: &&str| {
            let version = name.strip_prefix(start).map(|rest| rest.trim_start_matches('v'));
            version.is_some_and(|version| {
                matches!(version.as_bytes(), [] | [b'0'..=b'9', ..] | b"h" | b"e" | b"ec")
            })
        };
        let answers = |(own, triples, _): &&BuiltIn| match name.contains('-') {
            true => triples.iter().any(|start| name.starts_with(start)),
            false => *own == name || triples.iter().any(is_architecture),
        };
        let found = BUILT_IN.iter().find(answers).map(|(.., target)| target());
        found.ok_or_else(|| UnknownName::new("target", name, BUILT_IN.iter().map(|(own, ..)| own)))
    }

    /// Whether a triple's system has ELF files, and addresses of 64 bits that are little-endian.
    pub fn serves_system(triple: &str) -> bool {
        const FOREIGN: [&str; 14] = [
            "-apple", "-darwin", "-macos", "-ios", "-macho", "-win", "-mingw", "-cygwin", "-uefi",
            "-coff", "x32", "ilp32", "_32", "_be",
        ];
        !FOREIGN.iter().any(|part| triple.contains(part))
    }

    /// The built-in target for the processor that this program runs on.
    pub fn host() -> Result<Target, UnknownName> {
        Target::named(std::env::consts::ARCH)
    }

    /// The built-in target whose machine this is, or else one that has only this description.
    pub fn of(machine: &'static Machine) -> Target {
        let built_in = Target::named(machine.name()).ok();
        built_in.filter(|own| std::ptr::eq(own.machine, machine)).unwrap_or(Target::new(machine))
    }

    /// Whether the other is surely the same target, with the same part in each stage.
    pub fn is(&self, other: &Target) -> bool {
        fn same<T: ?Sized>(a: Option<&T>, b: Option<&T>) -> bool {
            a.map(std::ptr::from_ref) == b.map(std::ptr::from_ref)
        }
        let Target {
            machine,
            emission,
            allocation,
            branches,
            frames,
            late_pseudos,
            convention,
            encoder,
            rules,
            tuning,
            llvm: _,
            timing: _,
        } = *self;
        std::ptr::eq(machine, other.machine)
            && std::ptr::eq(emission, other.emission)
            && std::ptr::eq(allocation, other.allocation)
            && std::ptr::eq(branches, other.branches)
            && std::ptr::eq(late_pseudos, other.late_pseudos)
            && same(frames, other.frames)
            && same(convention, other.convention)
            && same(encoder, other.encoder)
            && same(rules, other.rules)
            && same(tuning.extensions, other.tuning.extensions)
            && tuning.spare_integers == other.tuning.spare_integers
            && tuning.spare_floats == other.tuning.spare_floats
    }

    /// Compiles rules of your own, whose file messages call `name`. They can call `natives` and
    /// the functions of the target's rules, and can extend those rules.
    pub fn compile_rules(
        &self,
        name: &str,
        text: &str,
        natives: &[Native],
    ) -> Result<Rules, RuleErrors> {
        match self.rules {
            Some(own) => own.compile(name, text, natives),
            None => Rules::compile(self.machine, name, text, natives),
        }
    }

    /// An emitter for its functions, which checks operands against its encodings.
    pub fn emitter(&self) -> Emitter {
        let (machine, emitter) = (self.machine, Emitter::new(self.machine, self.emission));
        let Some(encoder) = self.encoder else { return emitter };
        emitter.with_limits(move |opcode, position| {
            // Only the encoder's code knows where it can put a symbol.
            let branches = machine.descriptor(opcode).flags().contains(OpcodeFlags::BRANCH);
            let addresses = || if branches { Addresses::All } else { Addresses::Symbols };
            operands::by_field(encoder.encodings(), opcode, position, addresses)
        })
    }

    /// A register allocator for its functions.
    pub fn allocator(&self) -> Allocator<'static> {
        Allocator::new(self.machine, self.allocation)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Target").field(&self.machine.name()).finish()
    }
}
