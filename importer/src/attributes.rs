//! The attributes of functions and of parameters, and calling conventions.
//!
//! Most only promise something, and can be passed over. Any that is not known to be so is refused.

use std::ops::Range;

use dagmir_mir::text::ParseError;

use crate::Result;
use crate::parser::Parser;

/// The attributes of a function or a call.
#[derive(Clone, Debug, Default)]
pub(crate) struct Attributes<'s> {
    pub(crate) returns_twice: bool,
    pub(crate) keeps_frame_pointer: bool,
    pub(crate) omits_leaf_frame_pointer: bool,
    pub(crate) forbids_tail_calls: bool,
    /// How large a local has to be for a stack protector.
    pub(crate) protected_bytes: Option<u32>,
    pub(crate) cpu: Option<&'s str>,
    pub(crate) features: Option<&'s str>,
    /// The first that asks for code which we do not make, and where it stands.
    unsupported: Option<(&'s str, Range<usize>)>,
}

/// The attributes of a parameter or a result.
#[derive(Clone, Copy, Default)]
pub(crate) struct Passing {
    pub(crate) kind: PassingKind,
    pub(crate) alignment: Option<u64>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum PassingKind {
    #[default]
    Plain,
    SignExtended,
    ZeroExtended,
    /// With the size and the alignment of its type.
    ByValue(u64, u64),
    ResultAddress,
}

fn is_hint_on_function(word: &str) -> bool {
    word.starts_with("sanitize_")
        || word.starts_with("nosanitize_")
        || matches!(
            word,
            "allockind"
                | "allocsize"
                | "alwaysinline"
                | "argmemonly"
                | "builtin"
                | "cold"
                | "convergent"
                | "disable_sanitizer_instrumentation"
                | "hot"
                | "inaccessiblemem_or_argmemonly"
                | "inaccessiblememonly"
                | "inlinehint"
                | "jumptable"
                | "memory"
                | "minsize"
                | "mustprogress"
                | "nobuiltin"
                | "nocallback"
                | "nocf_check"
                | "nocreateundeforpoison"
                | "nodivergencesource"
                | "noduplicate"
                | "nofree"
                | "noinline"
                | "nomerge"
                | "nonlazybind"
                | "noprofile"
                | "norecurse"
                | "noreturn"
                | "nosync"
                | "nounwind"
                | "null_pointer_is_valid"
                | "optdebug"
                | "optforfuzzing"
                | "optnone"
                | "optsize"
                | "readnone"
                | "readonly"
                | "skipprofile"
                | "speculatable"
                | "uwtable"
                | "vscale_range"
                | "willreturn"
                | "writeonly"
        )
}

const UNSUPPORTED_ON_FUNCTION: [&str; 13] = [
    "alignstack",
    "coro_elide_safe",
    "fn_ret_thunk_extern",
    "hybrid_patchable",
    "naked",
    "noimplicitfloat",
    "noredzone",
    "preallocated",
    "presplitcoroutine",
    "safestack",
    "shadowcallstack",
    "speculative_load_hardening",
    "strictfp",
];

/// The attributes in quotes that ask for other code, unless their value is `false` or `none`. LLVM
/// ignores any that it does not know.
const UNSUPPORTED_STRINGS: [&str; 19] = [
    "aarch64_new_za",
    "aarch64_pstate_sm_body",
    "aarch64_pstate_sm_enabled",
    "branch-target-enforcement",
    "fentry-call",
    "function-instrument",
    "instrument-function-entry",
    "instrument-function-entry-inlined",
    "instrument-function-exit",
    "instrument-function-exit-inlined",
    "interrupt",
    "no_callee_saved_registers",
    "no_caller_saved_registers",
    "patchable-function",
    "patchable-function-entry",
    "sign-return-address",
    "split-stack",
    "use-soft-float",
    "zero-call-used-regs",
];

impl<'s> Attributes<'s> {
    fn merge(&mut self, other: &Attributes<'s>) {
        self.returns_twice |= other.returns_twice;
        self.keeps_frame_pointer |= other.keeps_frame_pointer;
        self.omits_leaf_frame_pointer |= other.omits_leaf_frame_pointer;
        self.forbids_tail_calls |= other.forbids_tail_calls;
        self.protected_bytes = self.protected_bytes.or(other.protected_bytes);
        (self.cpu, self.features) = (other.cpu.or(self.cpu), other.features.or(self.features));
        self.unsupported = self.unsupported.take().or_else(|| other.unsupported.clone());
    }

    /// Why a function with these cannot be compiled, if it cannot.
    pub(crate) fn refusal(&self, source: &str) -> Option<ParseError> {
        let (name, span) = self.unsupported.clone()?;
        Some(ParseError::new(source, span, format!("the attribute `{name}` is not supported")))
    }
}

impl<'s> Parser<'s, '_> {
    /// Reads those that stand here. In a group, any word is one.
    pub(crate) fn function_attributes(&mut self, is_group: bool) -> Result<Attributes<'s>> {
        let mut all = Attributes::default();
        while !matches!(self.lex.peek(), b'%' | b',' | b'{') {
            let (start, word) = (self.lex.offset(), self.lex.peek_word());
            let (before, is_hint) = (self.lex, is_hint_on_function(word));
            let mut unsupported = None;
            if let [b'#', b'0'..=b'9', ..] = self.lex.rest() {
                self.lex.eat(b'#');
                // LLVM takes a group that is never defined to be empty.
                self.scope
                    .groups
                    .get(&self.lex.number("the number of a group")?)
                    .into_iter()
                    .for_each(|it| all.merge(it));
            } else if self.lex.peek() == b'"' {
                let key = self.lex.string()?;
                match (key, if self.lex.eat(b'=') { self.lex.string()? } else { "" }) {
                    ("target-cpu", value) => all.cpu = Some(value),
                    ("target-features", value) => all.features = Some(value),
                    (_, "false" | "none" | "skip" | "0") => {}
                    ("frame-pointer", when) if when.starts_with("non-leaf") => {
                        (all.keeps_frame_pointer, all.omits_leaf_frame_pointer) = (true, true);
                    }
                    ("frame-pointer" | "stackrealign", _) => all.keeps_frame_pointer = true,
                    ("disable-tail-calls", _) => all.forbids_tail_calls = true,
                    _ => unsupported = Some(key).filter(|key| UNSUPPORTED_STRINGS.contains(key)),
                }
            } else if let "ssp" | "sspstrong" | "sspreq" = word {
                self.lex.pass(word);
                let bytes = if word == "ssp" { 8 } else { (word == "sspstrong").into() };
                all.protected_bytes = Some(bytes);
            } else if is_hint
                || word == "returns_twice"
                || !word.is_empty() && (is_group || UNSUPPORTED_ON_FUNCTION.contains(&word))
            {
                self.lex.pass(word);
                if self.lex.peek() == b'(' {
                    self.lex.skip_brackets()?;
                } else if self.lex.eat(b'=') {
                    self.lex.word();
                }
                all.returns_twice |= word == "returns_twice";
                unsupported = Some(word).filter(|_| !is_hint && word != "returns_twice");
            } else {
                return Ok(all);
            }
            if self.lex.peek() == b':' {
                // That was the label of the next block.
                self.lex = before;
                return Ok(all);
            }
            all.unsupported = all
                .unsupported
                .take()
                .or(unsupported.map(|name| (name, start..start + name.len())));
        }
        Ok(all)
    }

    #[inline]
    pub(crate) fn parameter_attributes(&mut self) -> Result<Passing> {
        // Clang gives nearly every argument this one.
        self.lex.eat_word("noundef");
        if self.lex.peek() == b'%' { Ok(Passing::default()) } else { self.other_attributes() }
    }

    fn other_attributes(&mut self) -> Result<Passing> {
        let mut passing = Passing::default();
        while self.lex.peek().is_ascii_lowercase() || self.lex.peek() == b'"' {
            let (start, word) = (self.lex.offset(), self.lex.peek_word());
            if word.is_empty() {
                self.lex.string()?;
                self.lex.eat(b'=').then(|| self.lex.string()).transpose()?;
                continue;
            }
            let before = self.lex;
            self.lex.pass(word);
            match word {
                "noundef"
                | "nonnull"
                | "noalias"
                | "nocapture"
                | "captures"
                | "nofree"
                | "nofpclass"
                | "readonly"
                | "readnone"
                | "writeonly"
                | "writable"
                | "dead_on_unwind"
                | "dead_on_return"
                | "returned"
                | "dereferenceable"
                | "dereferenceable_or_null"
                | "range"
                | "initializes"
                | "immarg"
                | "allocalign"
                | "allocptr"
                | "elementtype"
                | "noext" => {}
                "signext" => passing.kind = PassingKind::SignExtended,
                "zeroext" => passing.kind = PassingKind::ZeroExtended,
                "sret" => passing.kind = PassingKind::ResultAddress,
                "align" if self.lex.peek() != b'(' => passing.alignment = Some(self.alignment()?),
                "align" | "alignstack" => {
                    self.lex.expect(b'(')?;
                    passing.alignment = Some(self.alignment()?);
                    self.lex.expect(b')')?;
                }
                "byval" => {
                    self.lex.expect(b'(')?;
                    let (_, layout) = self.sized_type()?;
                    passing.kind = PassingKind::ByValue(layout.size, layout.alignment);
                    self.lex.expect(b')')?;
                }
                "inreg" | "inalloca" | "preallocated" | "byref" | "nest" | "swiftself"
                | "swiftasync" | "swifterror" => {
                    return Err(self
                        .lex
                        .unsupported(start, format_args!("the attribute `{word}`")));
                }
                _ => {
                    self.lex = before;
                    break;
                }
            }
            if self.lex.peek() == b'(' {
                self.lex.skip_brackets()?;
            }
        }
        Ok(passing)
    }

    /// Passes a calling convention, and gives the refusal of one that is not C's.
    ///
    /// `fastcc` is C's for all that another compiler's code could see of it.
    pub(crate) fn convention(&mut self) -> Option<ParseError> {
        let (start, word) = (self.lex.offset(), self.lex.peek_word());
        let prefixes = ["aarch64_", "amdgpu_", "arm_", "ptx_", "riscv_", "spir_"];
        if !word.ends_with("cc") && !prefixes.iter().any(|prefix| word.starts_with(prefix)) {
            return None;
        }
        self.lex.pass(word);
        let name = if word == "cc" { self.lex.word() } else { word };
        let is_known = matches!(name, "ccc" | "fastcc" | "x86_64_sysvcc" | "0" | "8");
        (!is_known)
            .then(|| self.lex.unsupported(start, format_args!("the calling convention `{name}`")))
    }
}
