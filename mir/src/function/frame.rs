//! Stack objects, and the sizes of the frame.

use std::borrow::Cow;

use crate::machine::{Machine, PhysReg};
use crate::text::{ParseErrorKind, UnknownName};

/// An object in a function's stack frame, or in its caller's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackObject {
    /// Whether the calling convention fixes its offset (`%fixed-stack.N`).
    pub fixed: bool,
    /// The `N` of `%stack.N` or `%fixed-stack.N`.
    pub id: u32,
    /// The name of its IR `alloca`, or empty.
    pub name: String,
    /// What it is for.
    pub kind: StackKind,
    /// Bytes from the stack pointer on entry.
    pub offset: i64,
    /// Its size in bytes.
    pub size: u64,
    /// Its alignment in bytes.
    pub alignment: u64,
    /// Whether a fixed object keeps its value throughout the function.
    pub immutable: bool,
    /// Whether an IR value may point into a fixed object.
    pub aliased: bool,
    /// The callee-saved register that it holds.
    pub saved_register: Option<PhysReg>,
    /// Whether the epilogue loads that register again.
    pub is_restored: bool,
    /// The stack that it lies on.
    pub stack: StackId,
    /// Where `llc` has put it in a block of locals that share a base register.
    pub local_offset: Option<i64>,
    /// The variable that lives in it, its expression and its location, each as MIR's text or empty.
    pub debug_info: [String; 3],
}

/// The sizes of a function's frame in bytes, as far as they are known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FrameInfo {
    /// How far the prologue moves the stack pointer.
    pub stack_size: Option<u64>,
    /// An alignment that the frame must have, whatever its objects are.
    pub max_alignment: Option<u64>,
    /// The most that a call puts on the stack.
    pub max_call_frame_size: Option<u64>,
    /// The [`StackObject::id`] of the stack protector's canary, which lies above all other locals.
    pub canary: Option<u32>,
}

/// The stack that an object lies on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackId {
    /// The ordinary one.
    Default,
    /// Lanes of AMDGPU's vector registers.
    SgprSpill,
    /// The part whose size grows with the length of vectors.
    ScalableVector,
    /// The same for predicates.
    ScalablePredicateVector,
    /// WebAssembly's locals.
    WasmLocal,
    /// None: it takes no room.
    NoAlloc,
}

impl StackId {
    /// Whether its sizes are multiples of the length of vectors.
    pub fn is_scalable(self) -> bool {
        matches!(self, StackId::ScalableVector | StackId::ScalablePredicateVector)
    }
}

/// What a stack object is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackKind {
    /// A variable or an argument.
    Default,
    /// A spilled register.
    SpillSlot,
    /// An allocation whose size is known only at run time.
    VariableSized,
}

const KINDS: [(StackKind, &str); 3] = [
    (StackKind::Default, "default"),
    (StackKind::SpillSlot, "spill-slot"),
    (StackKind::VariableSized, "variable-sized"),
];

const STACKS: [(StackId, &str); 6] = [
    (StackId::Default, "default"),
    (StackId::SgprSpill, "sgpr-spill"),
    (StackId::ScalableVector, "scalable-vector"),
    (StackId::ScalablePredicateVector, "scalable-predicate-vector"),
    (StackId::WasmLocal, "wasm-local"),
    (StackId::NoAlloc, "noalloc"),
];

const DEBUG_KEYS: [&str; 3] =
    ["debug-info-variable", "debug-info-expression", "debug-info-location"];

/// The value of one of a stack object's fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FieldValue<'a> {
    /// A number or a keyword, which needs no quotes in any format.
    Plain(Cow<'a, str>),
    /// Arbitrary text.
    Text(Cow<'a, str>),
}

impl StackObject {
    /// Every key that MIR has for a stack object, `id` first.
    pub(crate) const KEYS: [&str; 15] = [
        "id",
        "name",
        "type",
        "offset",
        "size",
        "alignment",
        "stack-id",
        "isImmutable",
        "isAliased",
        "callee-saved-register",
        "callee-saved-restored",
        "local-offset",
        "debug-info-variable",
        "debug-info-expression",
        "debug-info-location",
    ];

    /// A local object. [`Function::add_stack_object`](super::Function::add_stack_object) places it.
    pub fn new(id: u32, size: u64, alignment: u64) -> StackObject {
        StackObject {
            fixed: false,
            id,
            name: String::new(),
            kind: StackKind::Default,
            offset: 0,
            size,
            alignment,
            immutable: false,
            aliased: false,
            saved_register: None,
            is_restored: true,
            stack: StackId::Default,
            local_offset: None,
            debug_info: Default::default(),
        }
    }

    /// Sets the field that MIR calls `key`.
    pub fn set_field(
        &mut self,
        machine: &Machine,
        key: &str,
        value: &str,
    ) -> Result<(), ParseErrorKind> {
        fn parsed<T: std::str::FromStr>(value: &str, expected: &str) -> Result<T, ParseErrorKind> {
            value.parse().map_err(|_| ParseErrorKind::Unexpected {
                expected: expected.to_owned(),
                found: format!("`{value}`"),
            })
        }
        fn named<T: Copy>(
            what: &'static str,
            value: &str,
            all: &[(T, &str)],
        ) -> Result<T, UnknownName> {
            let found = all.iter().find(|(_, word)| *word == value).map(|found| found.0);
            found.ok_or_else(|| UnknownName::new(what, value, all.iter().map(|(_, word)| word)))
        }
        match key {
            "name" if self.fixed => return Err("a fixed stack object has no name".into()),
            "isImmutable" | "isAliased" if !self.fixed => {
                return Err(format!("only a fixed stack object has `{key}`").into());
            }
            "name" => value.clone_into(&mut self.name),
            "type" => self.kind = named("type", value, &KINDS)?,
            "stack-id" => self.stack = named("stack", value, &STACKS)?,
            "callee-saved-restored" => self.is_restored = parsed(value, "`true` or `false`")?,
            "local-offset" if value.is_empty() => self.local_offset = None,
            "local-offset" => self.local_offset = Some(parsed(value, "an offset")?),
            "offset" => self.offset = parsed(value, "an offset")?,
            "size" => self.size = parsed(value, "a size")?,
            "alignment" => {
                self.alignment = parsed(value, "an alignment")?;
                if !self.alignment.is_power_of_two() {
                    return Err(format!("alignment {value} is not a power of two").into());
                }
            }
            "isImmutable" => self.immutable = parsed(value, "`true` or `false`")?,
            "isAliased" => self.aliased = parsed(value, "`true` or `false`")?,
            "callee-saved-register" if value.is_empty() => self.saved_register = None,
            "callee-saved-register" => {
                self.saved_register = Some(machine.register(value.trim_start_matches('$'))?);
            }
            _ => {
                let unknown = || UnknownName::new("field", key, &StackObject::KEYS[1..]);
                let position =
                    DEBUG_KEYS.iter().position(|&known| known == key).ok_or_else(unknown)?;
                value.clone_into(&mut self.debug_info[position]);
            }
        }
        Ok(())
    }

    /// The fields that differ from their defaults, in MIR's order.
    pub fn fields(&self, machine: &Machine) -> Vec<(&'static str, FieldValue<'_>)> {
        let plain = |value: &dyn ToString| FieldValue::Plain(value.to_string().into());
        let all = [
            (!self.name.is_empty()).then(|| ("name", FieldValue::Text(self.name.as_str().into()))),
            (self.kind != StackKind::Default)
                .then(|| ("type", plain(&KINDS[self.kind as usize].1))),
            (self.offset != 0).then(|| ("offset", plain(&self.offset))),
            (self.kind != StackKind::VariableSized).then(|| ("size", plain(&self.size))),
            Some(("alignment", plain(&self.alignment))),
            (self.stack != StackId::Default)
                .then(|| ("stack-id", plain(&STACKS[self.stack as usize].1))),
            self.immutable.then(|| ("isImmutable", plain(&true))),
            self.aliased.then(|| ("isAliased", plain(&true))),
            self.saved_register.map(|reg| {
                let name = format!("${}", machine.register_name(reg));
                ("callee-saved-register", FieldValue::Text(name.into()))
            }),
            (!self.is_restored).then(|| ("callee-saved-restored", plain(&false))),
            self.local_offset.map(|offset| ("local-offset", plain(&offset))),
        ];
        let debug =
            DEBUG_KEYS.into_iter().zip(&self.debug_info).filter(|(_, text)| !text.is_empty());
        let debug = debug.map(|(key, text)| (key, FieldValue::Text(text.into())));
        all.into_iter().flatten().chain(debug).collect()
    }
}
