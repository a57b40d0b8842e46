//! A module whose functions are yet to be read.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use dagmir_core::debug::DebugInfo;
use dagmir_core::spelling::unquote;
use dagmir_core::{Global, GlobalId, GlobalKind, Globals};
use dagmir_dag::{Error, Graph};
use dagmir_mir::machine::Subtarget;
use dagmir_mir::text::{ParseError, ParseErrorKind};
use memchr::memmem;
use rustc_hash::FxHashMap;

use crate::debug::Statements;
use crate::globals::Heading;
use crate::lexer::Lexer;
use crate::metadata::Metadata;
use crate::parser::{Parser, Scope};
use crate::statements::{Kind, statements};
use crate::types::{Shape, Types};
use crate::{Result, function};

/// An IR module of which all but the bodies of its functions has been read. Those can be read in any
/// order, or at once from several threads.
pub struct IrFile<'s> {
    pub(crate) source: &'s str,
    pub(crate) scope: Scope<'s>,
    pub(crate) metadata: Metadata,
    /// By function, the blocks whose addresses are taken, each with where that is first done.
    pub(crate) exported_blocks: FxHashMap<GlobalId, Vec<(&'s str, usize)>>,
    triple: Option<&'s str>,
    /// Each with its name, as it is not spelled.
    definitions: Vec<(Cow<'s, str>, Heading<'s>)>,
    /// By global. It is worked out only to spare a refusal.
    reachable: OnceLock<Vec<bool>>,
    pub(crate) debug: Statements<'s>,
    pub(crate) has_variables: bool,
    debug_info: OnceLock<Arc<DebugInfo>>,
}

/// Larger files would overflow the 32-bit handles.
const LARGEST_FILE: usize = 1 << 31;

impl<'s> IrFile<'s> {
    /// Whether `source` starts as IR does, rather than as MIR or a `.dag` file.
    pub fn is_ir(source: &str) -> bool {
        let text = source.trim_start_matches('\u{feff}');
        let lex = Lexer::new(text, 0..text.len(), 1);
        let has_keyword = matches!(
            lex.peek_word(),
            "define" | "declare" | "target" | "source_filename" | "attributes" | "module"
        );
        has_keyword
            || matches!(lex.rest(), [b'@' | b'$' | b'!', ..] | [b'%', ..] if !lex.rest().starts_with(b"%YAML"))
    }

    /// Reads the types, the variables and the headings of the functions.
    pub fn split(source: &'s str) -> Result<IrFile<'s>> {
        if source.len() >= LARGEST_FILE {
            return Err(ParseError::new(source, 0..0, "a module must be smaller than 2 GiB"));
        }
        let all = statements(source);
        let of_kind = |kind: Kind| all.iter().filter(move |it| it.0 == kind).map(|it| it.1);
        let (scope, metadata, exported_blocks, definitions, reachable) = Default::default();
        let mut file = IrFile {
            source,
            scope,
            metadata,
            exported_blocks,
            triple: None,
            definitions,
            reachable,
            debug: Statements::gather(of_kind(Kind::Metadata)),
            has_variables: true,
            debug_info: OnceLock::new(),
        };
        of_kind(Kind::Other).try_for_each(|lex| file.read_other(lex))?;
        of_kind(Kind::Metadata).for_each(|lex| _ = file.metadata.read(lex));
        file.read_types(of_kind(Kind::Type).collect())?;
        of_kind(Kind::Attributes).try_for_each(|lex| file.read_group(lex))?;
        let globals = all.iter().filter(|it| matches!(it.0, Kind::Variable | Kind::Function));
        globals.clone().try_for_each(|&(kind, lex)| file.declare(kind, lex))?;
        // The lists of constructors need the groups of the others.
        let (lists, others): (Vec<_>, Vec<_>) =
            globals.partition(|it| it.1.rest().starts_with(b"@llvm.global_"));
        others.into_iter().chain(lists).try_for_each(|&(kind, lex)| file.read_global(kind, lex))?;
        file.find_block_addresses();
        Ok(file)
    }

    /// The module's target triple.
    pub fn triple(&self) -> Option<&'s str> {
        self.triple
    }

    /// Its functions and variables, with the contents of those.
    pub fn globals(&self) -> &Globals {
        &self.scope.globals
    }

    /// Has code reach all that the module does not define through the global offset table, whatever
    /// its declaration promises. In memory, those may lie at any distance.
    pub fn expect_distant_imports(&mut self) {
        let count = self.scope.globals.iter().len();
        for index in 0..count {
            let global = &mut self.scope.globals[GlobalId::from_index(index)];
            if !global.is_defined {
                (global.is_dso_local, global.visibility) = Default::default();
            }
        }
    }

    /// Its debug information, if it has a compilation unit. That is read when it is first asked for.
    pub fn debug_info(&self) -> Option<&Arc<DebugInfo>> {
        (!self.debug.is_empty()).then(|| self.debug_info.get_or_init(|| self.debug.read().into()))
    }

    /// Has it taken for a module without debug information.
    pub fn ignore_debug_info(&mut self) {
        self.debug = Statements::default();
    }

    /// Has its functions keep their lines, and say nothing of where their variables are.
    pub fn ignore_debug_variables(&mut self) {
        self.has_variables = false;
    }

    /// The name of each function that it defines, in order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.definitions.iter().map(|(name, _)| &**name)
    }

    /// The processor that a function's attributes name, and their features.
    ///
    /// # Panics
    /// If there is no function at `index`.
    pub fn processor(&self, index: usize) -> (Option<&'s str>, &'s str) {
        let attributes = &self.definitions[index].1.attributes;
        (attributes.cpu, attributes.features.unwrap_or_default())
    }

    /// The bytes of text in a function's body, which tell how long it takes to compile.
    ///
    /// # Panics
    /// If there is no function at `index`.
    pub fn body_len(&self, index: usize) -> usize {
        self.definitions[index].1.body.rest().len()
    }

    /// Builds a function, of generic nodes alone.
    ///
    /// # Panics
    /// If there is no function at `index`.
    pub fn function(
        &self,
        index: usize,
        subtarget: &Subtarget,
    ) -> std::result::Result<Graph, Error> {
        let (name, heading) = &self.definitions[index];
        let refusal = heading.refusal.clone().or_else(|| heading.attributes.refusal(self.source));
        let mut outcome = refusal.or_else(|| self.metadata.refusal.clone()).map_or(Ok(()), Err);
        let graph = Graph::build(name, subtarget, |f| {
            if outcome.is_ok() {
                outcome = function::read(self, heading, f);
            }
        });
        outcome.map_err(Error::from).and(graph)
    }

    /// Whether any program could get to the function of this spelled name.
    pub(crate) fn can_reach(&self, name: &str) -> bool {
        let all =
            self.reachable.get_or_init(|| crate::reach::reachable(self.source, self.globals()));
        self.globals().find(name).is_none_or(|id| all[id.index()])
    }

    fn read_other(&mut self, mut lex: Lexer<'s>) -> Result<()> {
        let start = lex.offset();
        if lex.eat_word("target") {
            let is_triple =
                lex.eat_word("triple") || lex.expect_word("datalayout").map(|()| false)?;
            lex.expect(b'=')?;
            let text = lex.string()?;
            let is_foreign = |part: &&str| {
                *part == "E"
                    || ["p:", "p0:"]
                        .iter()
                        .any(|it| part.strip_prefix(it).is_some_and(|bits| !bits.starts_with("64")))
            };
            if is_triple {
                self.triple = Some(text).filter(|text| !text.is_empty());
            } else if let Some(part) = text.split('-').find(is_foreign) {
                return Err(lex.unsupported(start, format_args!("a data layout with `{part}`")));
            }
        } else if lex.eat_word("source_filename") {
            lex.expect(b'=')?;
            lex.string()?;
        } else if lex.eat_word("module") {
            lex.expect_word("asm")?;
            if !lex.string()?.trim().is_empty() {
                return Err(lex.unsupported(start, "`module asm`"));
            }
        } else if lex.peek() == b'$' {
            let name = unquote(lex.name(b'$')?).map_err(|why| lex.error_from(start, why))?;
            lex.expect(b'=')?;
            lex.expect_word("comdat")?;
            match lex.word() {
                "any" => {}
                "nodeduplicate" => _ = self.scope.unmerged_groups.insert(name),
                kind => return Err(lex.unsupported(start, format_args!("`comdat {kind}`"))),
            }
        } else if lex.peek() == b'^' {
            return Ok(());
        } else if !lex.rest().is_empty() {
            return Err(lex.unexpected("`define`, `declare`, a global or a type"));
        }
        lex.expect_end()
    }

    fn read_types(&mut self, mut statements: Vec<Lexer<'s>>) -> Result<()> {
        // Structures can name each other in any order. The name of any other type is its body.
        let (mut types, mut named) = (Types::new(&[]), Vec::new());
        for lex in &mut statements {
            let (start, name) = (lex.offset(), lex.name(b'%')?);
            let ty = types.add(Shape::Opaque);
            if self.scope.type_names.insert(name, ty).is_some() {
                return Err(lex.error_from(
                    start,
                    ParseErrorKind::Duplicate { what: "type", name: name.into() },
                ));
            }
            lex.expect(b'=')?;
            lex.word();
            named.push((name, ty));
        }
        for is_alias in [true, false] {
            for (&lex, &(name, ty)) in statements.iter().zip(&named) {
                let is_aggregate = matches!(lex.rest(), [b'{' | b'[', ..] | [b'<', b'{', ..])
                    || lex.peek_word() == "opaque";
                if is_alias == is_aggregate {
                    continue;
                }
                let body = Parser::with_types(lex, &self.scope, &mut types, |parser| {
                    let body = if parser.lex.eat_word("opaque") { ty } else { parser.ty()? };
                    parser.lex.expect_end().map(|()| body)
                })?;
                match is_alias || body.value().is_some() {
                    true => _ = self.scope.type_names.insert(name, body),
                    false => types.define(ty, body),
                }
            }
        }
        self.scope.types = types.finish();
        Ok(())
    }

    fn read_group(&mut self, mut lex: Lexer<'s>) -> Result<()> {
        lex.word();
        lex.expect(b'#')?;
        let number = lex.number("the number of a group")?;
        b"={".iter().try_for_each(|&mark| lex.expect(mark))?;
        let mut parser = Parser::new(lex, &self.scope);
        let attributes = parser.function_attributes(true)?;
        parser.lex.expect(b'}')?;
        parser.lex.expect_end()?;
        self.scope.groups.insert(number, attributes);
        Ok(())
    }

    /// Makes a name known, so that those before it can hold its address.
    fn declare(&mut self, kind: Kind, lex: Lexer<'s>) -> Result<()> {
        let mut parser = Parser::new(lex, &self.scope);
        if kind == Kind::Function {
            parser.heading_start()?;
        }
        let mut lex = parser.lex;
        let (start, name) = (lex.offset(), lex.name(b'@')?);
        if self.scope.globals.find(name).is_some() {
            return Err(lex.error_from(
                start,
                ParseErrorKind::Duplicate { what: "global", name: name.into() },
            ));
        }
        self.scope.globals.insert(name, Global::declared(GlobalKind::Data(None)));
        Ok(())
    }

    fn read_global(&mut self, kind: Kind, lex: Lexer<'s>) -> Result<()> {
        let mut parser = Parser::new(lex, &self.scope);
        if kind == Kind::Variable {
            parser
                .variable()?
                .into_iter()
                .for_each(|(name, global)| _ = self.scope.globals.insert(&name, global));
            return Ok(());
        }
        let mut heading = parser.heading()?;
        self.scope.globals.insert(heading.name, heading.global.clone());
        if heading.global.is_defined {
            let start = heading.parameters.offset();
            let name = unquote(heading.name).map_err(|why| lex.error(start..start, why))?;
            if heading.name.bytes().all(|byte| byte.is_ascii_digit()) {
                heading.refusal = Some(lex.error(
                    start..start,
                    "a function that has only a number is not supported: give it a name",
                ));
            }
            self.definitions.push((name, heading));
        }
        Ok(())
    }

    /// A function has to know them before its own text, or another's, is read.
    fn find_block_addresses(&mut self) {
        const WORD: &str = "blockaddress";
        for at in memmem::find_iter(self.source.as_bytes(), WORD) {
            let mut parser = Parser::new(
                Lexer::new(self.source, at + WORD.len()..self.source.len(), 0),
                &self.scope,
            );
            if parser.lex.rest().starts_with(b"(@")
                && let Ok((function, block)) = parser.block_address()
            {
                self.exported_blocks.entry(function).or_default().push((block, at));
            }
        }
    }
}

impl fmt::Debug for IrFile<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}
