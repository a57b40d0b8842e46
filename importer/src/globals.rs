//! Variables, aliases, and the headings of functions.

use dagmir_core::spelling::unquote;
use dagmir_core::{Data, FunctionAttributes, Global, GlobalKind, Linkage, Type, Visibility};
use dagmir_mir::text::ParseError;

use crate::Result;
use crate::attributes::{Attributes, Passing};
use crate::constant::Const;
use crate::lexer::Lexer;
use crate::metadata::Attached;
use crate::parser::Parser;
use crate::types::Ty;

/// What declares or defines a function, but for its parameters.
pub(crate) struct Heading<'s> {
    pub(crate) name: &'s str,
    pub(crate) global: Global,
    pub(crate) attributes: Attributes<'s>,
    pub(crate) personality: Option<Const>,
    /// At the attributes of its result, at its parameters, and after itself.
    pub(crate) result: Lexer<'s>,
    pub(crate) parameters: Lexer<'s>,
    pub(crate) body: Lexer<'s>,
    /// Why its body cannot be compiled.
    pub(crate) refusal: Option<ParseError>,
}

impl<'s> Parser<'s, '_> {
    /// Reads the words that say how a global is linked.
    fn qualifiers(&mut self) -> Result<Global> {
        let mut global = Global::defined(GlobalKind::Data(None), Linkage::External);
        loop {
            self.address_space()?;
            let word = self.lex.peek_word();
            match word {
                "private" => global.linkage = Linkage::Private,
                "internal" => global.linkage = Linkage::Internal,
                "weak" | "weak_odr" | "linkonce" | "linkonce_odr" => global.linkage = Linkage::Weak,
                "common" => global.linkage = Linkage::Common,
                "extern_weak" => (global.linkage, global.is_defined) = (Linkage::Weak, false),
                "external" | "available_externally" => global.is_defined = false,
                "dso_local" => global.is_dso_local = true,
                "hidden" => global.visibility = Visibility::Hidden,
                "protected" => global.visibility = Visibility::Protected,
                "thread_local" => global.is_thread_local = true,
                "appending"
                | "dso_preemptable"
                | "default"
                | "unnamed_addr"
                | "local_unnamed_addr"
                | "externally_initialized" => {}
                "dllimport" | "dllexport" => {
                    return Err(self.lex.error_here(format!("`{word}` is not supported")));
                }
                _ => return Ok(global),
            }
            self.lex.pass(word);
            if self.lex.peek() == b'(' {
                self.lex.skip_brackets()?;
            }
        }
    }

    /// Reads a statement that starts with a name, and gives the globals that it makes.
    pub(crate) fn variable(&mut self) -> Result<Vec<(String, Global)>> {
        let name = self.lex.name(b'@')?;
        self.lex.expect(b'=')?;
        let is_declaration = matches!(self.lex.peek_word(), "external" | "extern_weak");
        let is_explicit = self.lex.peek_word() == "external";
        let (mut global, start) = (self.qualifiers()?, self.lex.offset());
        let is_mutable = match self.lex.peek_word() {
            "global" | "constant" => self.lex.word() == "global",
            "alias" => {
                global.is_defined |= is_explicit;
                return self.alias(global).map(|alias| vec![(name.into(), alias)]);
            }
            "ifunc" => return Err(self.lex.error_here("`ifunc` is not supported")),
            _ => return Err(self.lex.unexpected("`global`, `constant` or `alias`")),
        };
        let ty = self.ty()?;
        let (value_start, value) =
            (self.lex.offset(), (!is_declaration).then(|| self.constant(ty)).transpose()?);
        let (value_end, mut alignment) = (self.lex, None);
        while self.lex.eat(b',') || self.lex.peek() == b'#' {
            if !self.placement(name, &mut global, &mut alignment)? {
                let before = self.lex;
                self.function_attributes(false)?;
                if self.lex.offset() == before.offset() && !self.lex.word().contains("sanitize") {
                    return Err(before.unexpected("`align`, `section` or the like"));
                }
            }
        }
        self.lex.expect_end()?;
        let Some(value) = value.filter(|_| global.is_defined) else {
            return Ok(vec![(name.into(), global)]);
        };
        let refusal = || value_end.error_from(value_start, "no relocation can give this value");
        match name {
            "llvm.global_ctors" => {
                return self.startup_list(name, ".init_array", &value).ok_or_else(refusal);
            }
            "llvm.global_dtors" => {
                return self.startup_list(name, ".fini_array", &value).ok_or_else(refusal);
            }
            _ if name.starts_with("llvm.")
                || global.section.as_deref() == Some("llvm.metadata") =>
            {
                return Ok(Vec::new());
            }
            _ => {}
        }
        // Two variables never have one address. LLVM's optimiser counts on the 16.
        let layout = self.layout(start, ty)?;
        let usual = if layout.size > 16 && global.section.is_none() {
            layout.alignment.max(16)
        } else {
            layout.alignment
        };
        let size = layout.size.max(global.section.is_none().into());
        let data =
            self.data(ty, &value, size).ok_or_else(refusal)?.aligned(alignment.unwrap_or(usual));
        global.kind = GlobalKind::Data(Some(if is_mutable { data.mutable() } else { data }));
        Ok(vec![(name.into(), global)])
    }

    fn alias(&mut self, mut global: Global) -> Result<Global> {
        self.lex.word();
        self.ty()?;
        self.lex.expect(b',')?;
        let start = self.lex.offset();
        // An expression stands here without its type.
        if !matches!(self.lex.peek_word(), "getelementptr" | "bitcast") {
            self.ty()?;
        }
        let target = self.constant(Ty::POINTER)?;
        let place = self
            .address(&target)
            .ok_or_else(|| self.lex.error_from(start, "an alias needs the address of a global"))?;
        global.kind = GlobalKind::Alias(Some(place));
        self.lex.expect_end().map(|()| global)
    }

    /// A variable for each function that runs before or after `main`, in the section of its priority.
    fn startup_list(
        &self,
        name: &str,
        section: &str,
        list: &Const,
    ) -> Option<Vec<(String, Global)>> {
        let Const::Members(entries) = list else { return Some(Vec::new()) };
        let variable = |(position, entry): (usize, &Const)| {
            let Const::Members(fields) = entry else { return None };
            let [Const::Int(priority), function, ..] = &fields[..] else { return None };
            let data: Data = self.data(Ty::Number(Type::I64), function, 8)?.aligned(8).mutable();
            let mut global = Global::defined(GlobalKind::Data(Some(data)), Linkage::Private);
            global.section = Some(if *priority == 65535 {
                section.into()
            } else {
                format!("{section}.{priority:05}").into()
            });
            // It runs only if the linker keeps this module's copy of what it initialises.
            if let Some(&Const::Global(key, _)) = fields.get(2) {
                global.comdat.clone_from(&self.scope.globals[key].comdat);
            }
            Some((format!("{name}.{position}"), global))
        };
        entries.iter().enumerate().map(variable).collect()
    }

    /// Reads one of the things that say where a global lies, if one stands here.
    fn placement(
        &mut self,
        name: &str,
        global: &mut Global,
        alignment: &mut Option<u64>,
    ) -> Result<bool> {
        if self.lex.peek() == b'!' {
            let mut attached = Attached::default();
            attached.read_one(&mut self.lex)?;
            global.debug = global.debug.or(attached.location.and_then(|node| node.debug_id()));
        } else if self.lex.eat_word("align") {
            *alignment = Some(self.alignment()?);
        } else if self.lex.eat_word("section") {
            global.section = Some(String::from_utf8_lossy(&self.lex.bytes()?).into());
        } else if self.lex.eat_word("comdat") {
            let (start, mut group) = (self.lex.offset(), name);
            if self.lex.eat(b'(') {
                group = self.lex.name(b'$')?;
                self.lex.expect(b')')?;
            }
            let group = unquote(group).map_err(|why| self.lex.error_from(start, why))?;
            global.comdat = (!self.scope.unmerged_groups.contains(&group)).then(|| group.into());
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Passes what comes before a function's name.
    pub(crate) fn heading_start(&mut self) -> Result<(Global, Lexer<'s>, Option<ParseError>)> {
        let is_definition = self.lex.word() == "define";
        while self.lex.peek() == b'!' {
            Attached::default().read_one(&mut self.lex)?;
        }
        let is_copy = self.lex.peek_word() == "available_externally";
        let mut global = self.qualifiers()?;
        global.is_defined = is_definition && !is_copy;
        let (refusal, result) = (self.convention(), self.lex);
        // The result is read with the body, so that one which we cannot take does no harm till then.
        while !matches!(self.lex.peek(), b'@' | 0) {
            if self.lex.word().is_empty() {
                self.lex.skip_brackets()?;
            }
        }
        Ok((global, result, refusal))
    }

    pub(crate) fn heading(&mut self) -> Result<Heading<'s>> {
        let is_definition = self.lex.peek_word() == "define";
        let (mut global, result, mut refusal) = self.heading_start()?;
        let (name, parameters) = (self.lex.name(b'@')?, self.lex);
        if self.lex.peek() != b'(' {
            return Err(self.lex.unexpected("`(`"));
        }
        self.lex.skip_brackets()?;
        self.qualifiers()?;
        let (attributes, mut alignment) = (self.function_attributes(false)?, None);
        let mut personality = None;
        loop {
            let (start, word) = (self.lex.offset(), self.lex.peek_word());
            if self.lex.eat_word("personality") {
                personality = Some(self.typed_constant()?.1);
            } else if matches!(word, "prefix" | "prologue" | "gc") {
                self.lex.pass(word);
                if word == "gc" {
                    self.lex.string().map(drop)
                } else {
                    self.typed_constant().map(drop)
                }?;
                refusal = refusal.or(Some(self.lex.unsupported(start, format_args!("`{word}`"))));
            } else if !self.placement(name, &mut global, &mut alignment)? {
                break;
            }
        }
        let body = self.lex;
        if is_definition { self.lex.expect(b'{') } else { self.lex.expect_end() }?;
        let mut known = FunctionAttributes::default();
        (known.returns_twice, known.keeps_frame_pointer) =
            (attributes.returns_twice, attributes.keeps_frame_pointer);
        known.omits_leaf_frame_pointer = attributes.omits_leaf_frame_pointer;
        known.alignment_log2 = alignment.map_or(0, |bytes| bytes.ilog2() as u8);
        global.kind = GlobalKind::Function(known);
        Ok(Heading { name, global, attributes, personality, result, parameters, body, refusal })
    }

    /// Reads the attributes of a result, and its type.
    pub(crate) fn result(&mut self) -> Result<(Passing, Ty)> {
        let passing = self.parameter_attributes()?;
        self.address_space()?;
        Ok((passing, self.ty()?))
    }
}
