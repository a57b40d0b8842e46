//! Reads the lines of a DAG. Names of nodes are kept as written until the DAG is closed.

use dagmir_mir::machine::TargetFlags;
use dagmir_mir::text::{ParseError, Token, UnknownName};
use dagmir_mir::{self as mir, Attachments, CalledGlobal, Constant, Label, Run, Type};
use smallvec::SmallVec;

use super::read_dag::{Name, Written, WrittenDebugValue, WrittenNode};
use super::read_function::{FunctionReader, known};
use super::read_signature::read_signature;
use crate::function::Origin;
use crate::{DebugFlags, DebugLabel, DebugValue, Location, Marks, Node, Op, Operand};

#[rustfmt::skip]
const NODE_ATTRIBUTES: [&str; 16] = [
    "result",
    "order", "debug-location", "divergent", "dead", "users", "call-site", "callee-types",
    "called-global", "pre-instr-symbol", "post-instr-symbol", "heap-alloc-marker", "pcsections",
    "mmra", "cfi-type", "deactivation-symbol",
];

const DEBUG_ATTRIBUTES: [&str; 8] =
    ["order", "debug-location", "in-order", "indirect", "list", "undefined", "parameter", "after"];

impl<'s> FunctionReader<'s> {
    /// Reads `name: types = flags OPCODE operands {attributes} :: accesses`.
    pub(super) fn node(&mut self) -> Result<(), ParseError> {
        let line = self.line() as u32;
        let name = self.name()?;
        let (types, marks) = self.types()?;
        self.text.scan.expect_word("=")?;
        let flags = self.text.instr_flags();
        if self.text.scan.eat_word("EntryToken") {
            return self.define(name, None);
        }
        let mut node = Node { flags, marks, ..Node::new(self.op()?) };
        let operands = self.written_operands()?;
        let mut written = WrittenNode { operands, users: Run::default() };
        let attachments = self.node_attributes(&mut node, types.len(), &mut written)?;
        node.memory = self.text.memory()?;
        node.marks.set(Marks::ATTACHMENTS, attachments.is_some());

        let label = match name.number() {
            Some(number) => Label::number(number),
            None => Label::name(self.text.function.intern(name.text)),
        };
        let id = self.pools.add_node(node, Origin { label, line, caller: None }, &types);
        self.pools.attachments.extend(attachments.map(|attachments| (id, *attachments)));
        self.open.nodes.push(written);
        self.define(name, Some(id))
    }

    pub(super) fn name(&mut self) -> Result<Name<'s>, ParseError> {
        let offset = self.text.scan.offset();
        Ok(Name { text: self.text.scan.expect(Token::Word, "the name of a node")?, offset })
    }

    fn types(&mut self) -> Result<(SmallVec<[Type; 4]>, Marks), ParseError> {
        let (mut types, mut marks) = (SmallVec::new(), Marks::empty());
        let scan = &mut self.text.scan;
        let mut more = scan.eat(Token::Colon) && scan.peek() != Token::Equals;
        while more {
            let span = scan.span();
            match scan.expect(Token::Word, "a type")? {
                "ch" if marks.is_empty() => marks |= Marks::CHAIN,
                "glue" if !marks.contains(Marks::GLUE) => marks |= Marks::GLUE,
                word if marks.is_empty() => {
                    let names =
                        Type::LISTED.iter().map(|ty| ty.name()).chain(["ch".into(), "glue".into()]);
                    let unknown = || scan.error(span, UnknownName::new("type", word, names));
                    types.push(Type::from_name(word).ok_or_else(unknown)?);
                }
                _ => {
                    return Err(
                        scan.error(span, "values come first, then one `ch`, then one `glue`")
                    );
                }
            }
            more = scan.eat(Token::Comma);
        }
        Ok((types, marks))
    }

    fn op(&mut self) -> Result<Op, ParseError> {
        let machine = self.text.function.machine();
        let mut op = self.text.scan.name("an opcode", |name| {
            let own = || Op::WORDS.iter().find(|(_, word)| *word == name).map(|(op, _)| *op);
            machine.find_opcode(name).map(Op::Instr).or_else(own).ok_or_else(|| {
                let generic = Op::WORDS.iter().map(|(_, word)| *word).chain(["EntryToken"]);
                let opcodes = machine.opcodes().map(|opcode| machine.opcode_name(opcode));
                UnknownName::new("opcode", name, generic.chain(opcodes))
            })
        })?;
        if let Some(id) = op.signature_mut() {
            let signature = read_signature(&mut self.text.scan)?;
            *id = self.pools.add_signature(&signature);
        }
        Ok(op)
    }

    fn at_operands_end(&self) -> bool {
        use Token::{DoubleColon, End, Newline, OpenBrace};
        matches!(self.text.scan.peek(), Newline | End | OpenBrace | DoubleColon)
    }

    fn written_operands(&mut self) -> Result<Run, ParseError> {
        let start = self.open.operands.len();
        let mut more = !self.at_operands_end();
        while more {
            let operand = self.written_operand()?;
            self.open.operands.push(operand);
            more = self.text.scan.eat(Token::Comma);
        }
        Ok(Run::new(start..self.open.operands.len()))
    }

    fn written_operand(&mut self) -> Result<Written<'s>, ParseError> {
        if self.text.scan.peek() == Token::Word {
            let before = self.text.scan.clone();
            let name = self.name()?;
            if self.text.scan.eat(Token::Colon) {
                return Ok(Written::Name(name, Some(self.text.scan.integer("a result number")?)));
            }
            if self.text.scan.peek() == Token::Comma || self.at_operands_end() {
                return Ok(Written::Name(name, None));
            }
            if let (Token::Percent, Some(ty)) = (self.text.scan.peek(), Type::from_name(name.text))
            {
                return Ok(Written::Leaf(Operand::TypedReg(self.text.vreg()?, ty), name.offset));
            }
            self.text.scan = before.clone();
            if let Ok(flags) = self.text.target_flags()
                && matches!(self.text.scan.text(), "constant" | "target-constant")
            {
                return Ok(Written::Leaf(self.constant(flags)?, name.offset));
            }
            self.text.scan = before;
        }
        let start = self.text.scan.offset();
        Ok(Written::Leaf(Operand::Leaf(self.leaf()?), start))
    }

    fn leaf(&mut self) -> Result<mir::Operand, ParseError> {
        let start = self.text.scan.offset();
        let leaf = self.text.operand()?;
        let complaint = match leaf {
            mir::Operand::Reg(reg) if leaf != mir::Operand::read(reg.reg) => {
                "a register in a DAG is whole and has no flags: emission works those out"
            }
            mir::Operand::Expression(_) | mir::Operand::InstrRef { .. } => {
                "this kind of operand has no place in a DAG"
            }
            _ => return Ok(leaf),
        };
        Err(self.text.scan.error_from(start, complaint))
    }

    /// Reads `constant("double 1.5", align 8) + 4`.
    fn constant(&mut self, flags: TargetFlags) -> Result<Operand, ParseError> {
        let target_specific = self.text.scan.bump() == "target-constant";
        self.text.scan.expect_word("(")?;
        let text = self.text.scan.string("a constant in double quotes")?;
        self.text.scan.expect_word(",")?;
        self.text.scan.expect_word("align")?;
        let alignment_log2 = self.text.alignment()?.trailing_zeros() as u8;
        let mut variant = 0;
        if target_specific && self.text.scan.eat(Token::Comma) {
            self.text.scan.expect_word("variant")?;
            variant = self.text.scan.integer("a variant's number")?;
        }
        self.text.scan.expect_word(")")?;
        let start = self.text.scan.offset();
        let offset = i32::try_from(self.text.offset()?);
        let offset =
            offset.map_err(|_| self.text.scan.error_from(start, "this offset is too large"))?;
        let constant =
            if target_specific { Constant::target_specific(&text) } else { Constant::ir(&text) };
        let id = self.pools.add_variant(constant, variant);
        Ok(Operand::Constant { id, alignment_log2, offset, flags })
    }

    fn node_attributes(
        &mut self,
        node: &mut Node,
        results: usize,
        written: &mut WrittenNode,
    ) -> Result<Option<Box<Attachments>>, ParseError> {
        let mut attachments = None;
        let mut more = self.text.scan.eat(Token::OpenBrace);
        while more {
            if self.text.scan.eat_word("order") {
                node.order = self.text.scan.integer("an order")?;
            } else if self.text.scan.eat_word("debug-location") {
                node.debug_location = Some(self.text.metadata()?);
            } else if self.text.scan.eat_word("divergent") {
                node.marks |= Marks::DIVERGENT;
            } else if self.text.scan.eat_word("dead") {
                node.marks |= Marks::DEAD;
            } else if self.text.scan.eat_word("result") {
                self.result_name(results)?;
            } else if self.text.scan.eat_word("users") {
                written.users = self.names()?;
            } else {
                self.attachment(attachments.get_or_insert_with(Box::default))?;
            }
            more = self.text.scan.eat(Token::Comma);
            if !more {
                self.text.scan.expect_word("}")?;
            }
        }
        Ok(attachments)
    }

    /// Reads `1 name`, for the node that is about to be added.
    fn result_name(&mut self, results: usize) -> Result<(), ParseError> {
        let span = self.text.scan.span();
        let position: usize = self.text.scan.integer("a result number")?;
        if !(1..results).contains(&position) {
            return Err(self
                .text
                .scan
                .error(span, "this is none of the node's values after the first"));
        }
        let name = self.text.function.intern(self.text.scan.expect(Token::Word, "a name")?);
        let value = crate::ValueId::from_index(self.pools.values.len() + position);
        self.pools.result_names.insert(value, name);
        self.pools.has_named_nodes = true;
        Ok(())
    }

    fn attachment(&mut self, into: &mut Attachments) -> Result<(), ParseError> {
        let text = &mut self.text;
        if text.attachment(into)? {
            return Ok(());
        }
        match text.scan.name("an attribute", |word| known("attribute", word, &NODE_ATTRIBUTES))? {
            "call-site" => {
                let arguments = &mut into.call_site.get_or_insert_default().arguments;
                text.parenthesised_list(|text| {
                    let number = text.scan.integer("an argument number")?;
                    text.scan.expect_word("in")?;
                    text.phys_reg().map(|reg| arguments.push((number, reg)))
                })
            }
            "callee-types" => {
                let types = &mut into.call_site.get_or_insert_default().callee_types;
                text.parenthesised_list(|text| {
                    text.scan.integer("a type id").map(|id| types.push(id))
                })
            }
            _ => {
                let callee = text.function.intern(&text.scan.expect(Token::At, "a global")?[1..]);
                let flags = text.scan.integer("target flags as a number")?;
                into.called_global = Some(CalledGlobal { callee, flags });
                Ok(())
            }
        }
    }

    /// Reads `(name, name)`.
    fn names(&mut self) -> Result<Run, ParseError> {
        let start = self.open.names.len();
        self.text.scan.expect_word("(")?;
        while self.open.names.len() == start || self.text.scan.eat(Token::Comma) {
            let name = self.name()?;
            self.open.names.push(name);
        }
        self.text.scan.expect_word(")")?;
        Ok(Run::new(start..self.open.names.len()))
    }

    /// Reads `debug-value !variable, !DIExpression(), locations {attributes}`.
    pub(super) fn debug_value(&mut self) -> Result<(), ParseError> {
        self.text.scan.bump();
        let written = self.written_debug_value()?;
        self.open.debug_values.push(written);
        Ok(())
    }

    /// Reads the same after `argument-value`, where the one location is a register or a slot.
    pub(super) fn argument_value(&mut self) -> Result<(), ParseError> {
        let start = self.text.scan.offset();
        let WrittenDebugValue { mut value, locations, after } = self.written_debug_value()?;
        let is_plain =
            after.is_empty() && (DebugFlags::INDIRECT | DebugFlags::LIST).contains(value.flags);
        let location = match self.open.operands[locations.range()] {
            [
                Written::Leaf(
                    Operand::Leaf(leaf @ (mir::Operand::Reg(_) | mir::Operand::Stack(_))),
                    _,
                ),
            ] if is_plain => Location::Leaf(leaf),
            _ => {
                let message = "an argument is in one register or one stack object";
                return Err(self.text.scan.error_from(start, message));
            }
        };
        value.locations = Run::append(&mut self.pools.locations, [location]);
        self.frame.argument_values.push(value);
        Ok(())
    }

    fn written_debug_value(&mut self) -> Result<WrittenDebugValue, ParseError> {
        let start = self.text.scan.offset();
        let variable = self.text.metadata()?;
        self.text.scan.expect_word(",")?;
        let expression = self.text.expression()?;
        let has_locations = self.text.scan.eat(Token::Comma);
        let locations = if has_locations { self.written_operands()? } else { Run::default() };
        let (mut value, mut after) = (DebugValue::new(variable, expression), Run::default());
        self.attributes(&DEBUG_ATTRIBUTES, |reader, word| {
            match word {
                "order" => value.order = reader.text.scan.integer("an order")?,
                "debug-location" => value.debug_location = Some(reader.text.metadata()?),
                "after" => after = reader.names()?,
                _ => value
                    .flags
                    .extend(DebugFlags::WORDS.iter().filter(|w| w.1 == word).map(|w| w.0)),
            }
            Ok(())
        })?;
        match value.complaint(self.text.function.expression(expression), locations.len()) {
            Some(complaint) => Err(self.text.scan.error_from(start, complaint)),
            None => Ok(WrittenDebugValue { value, locations, after }),
        }
    }

    /// Reads `debug-label !label {attributes}`.
    pub(super) fn debug_label(&mut self) -> Result<(), ParseError> {
        self.text.scan.bump();
        let mut label = DebugLabel { label: self.text.metadata()?, debug_location: None, order: 0 };
        self.attributes(&DEBUG_ATTRIBUTES[..2], |reader, word| match word {
            "order" => reader.text.scan.integer("an order").map(|order| label.order = order),
            _ => reader.text.metadata().map(|location| label.debug_location = Some(location)),
        })?;
        self.pools.debug_labels.push(label);
        Ok(())
    }
}
