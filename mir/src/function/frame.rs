//! Stack objects.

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
    /// Further MIR fields, such as `debug-info-variable`, with their values.
    pub verbatim: Vec<(&'static str, String)>,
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

/// The fields that are carried as text, with the value that means the same as their absence.
const VERBATIM_FIELDS: [(&str, &str); 6] = [
    ("stack-id", "default"),
    ("callee-saved-restored", "true"),
    ("local-offset", ""),
    ("debug-info-variable", ""),
    ("debug-info-expression", ""),
    ("debug-info-location", ""),
];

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
            verbatim: Vec::new(),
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
        match key {
            "name" if self.fixed => return Err("a fixed stack object has no name".into()),
            "isImmutable" | "isAliased" if !self.fixed => {
                return Err(format!("only a fixed stack object has `{key}`").into());
            }
            "name" => value.clone_into(&mut self.name),
            "type" => {
                let kind = KINDS.iter().find(|(_, word)| *word == value);
                let unknown = || UnknownName::new("type", value, KINDS.map(|(_, word)| word));
                self.kind = kind.ok_or_else(unknown)?.0;
            }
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
                let rank = |key: &str| VERBATIM_FIELDS.iter().position(|(known, _)| *known == key);
                let known = &StackObject::KEYS[1..];
                let position = rank(key).ok_or_else(|| UnknownName::new("field", key, known))?;
                let (key, default) = VERBATIM_FIELDS[position];
                self.verbatim.retain(|(other, _)| *other != key);
                if value != default {
                    self.verbatim.push((key, value.to_owned()));
                    self.verbatim.sort_by_key(|(key, _)| rank(key));
                }
            }
        }
        Ok(())
    }

    /// The fields that differ from their defaults, in MIR's order.
    pub fn fields(&self, machine: &Machine) -> Vec<(&'static str, FieldValue<'_>)> {
        let plain = |value: &dyn ToString| FieldValue::Plain(value.to_string().into());
        let verbatim = self.verbatim.iter().map(|(key, value)| match key.starts_with("debug") {
            true => (*key, FieldValue::Text(value.into())),
            false => (*key, FieldValue::Plain(value.into())),
        });
        let (stack_id, later): (Vec<_>, Vec<_>) = verbatim.partition(|(key, _)| *key == "stack-id");
        let early = [
            (!self.name.is_empty()).then(|| ("name", FieldValue::Text(self.name.as_str().into()))),
            (self.kind != StackKind::Default)
                .then(|| ("type", plain(&KINDS[self.kind as usize].1))),
            (self.offset != 0).then(|| ("offset", plain(&self.offset))),
            (self.kind != StackKind::VariableSized).then(|| ("size", plain(&self.size))),
            Some(("alignment", plain(&self.alignment))),
        ];
        let middle = [
            self.immutable.then(|| ("isImmutable", plain(&true))),
            self.aliased.then(|| ("isAliased", plain(&true))),
            self.saved_register.map(|reg| {
                let name = format!("${}", machine.register_name(reg));
                ("callee-saved-register", FieldValue::Text(name.into()))
            }),
        ];
        let early = early.into_iter().flatten();
        early.chain(stack_id).chain(middle.into_iter().flatten()).chain(later).collect()
    }
}
