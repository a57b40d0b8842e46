//! Closes a DAG that has been read: resolves the names of its nodes, and reads its schedule.

use std::ops::Range;

use dagmir_mir::text::{ParseError, ParseErrorKind, Token, UnknownName};
use dagmir_mir::{self as mir, BlockId, Run};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::read_function::FunctionReader;
use crate::pools::DagStart;
use crate::{DebugValue, Item, Location, Marks, NodeId, Op, Operand, Step};

/// The name of a node, where it was written.
#[derive(Clone, Copy)]
pub(super) struct Name<'s> {
    pub(super) text: &'s str,
    pub(super) offset: usize,
}

impl Name<'_> {
    fn span(self) -> Range<usize> {
        self.offset..self.offset + self.text.len()
    }

    /// The `N` of a name that is `tN`.
    pub(super) fn number(self) -> Option<u32> {
        let digits = self.text.strip_prefix('t').filter(|digits| digits.len() < 10)?;
        digits.parse().ok().filter(|_| digits == "0" || !digits.starts_with('0'))
    }
}

/// An operand as written.
#[derive(Clone, Copy)]
pub(super) enum Written<'s> {
    /// A node, with the number of one of its results; or a class or a register mask.
    Name(Name<'s>, Option<u32>),
    /// A leaf, with its offset in the source.
    Leaf(Operand, usize),
}

pub(super) struct WrittenNode {
    pub(super) operands: Run,
    pub(super) users: Run,
}

pub(super) struct WrittenDebugValue {
    pub(super) value: DebugValue,
    pub(super) locations: Run,
    pub(super) after: Run,
}

/// The DAG that is being read.
#[derive(Default)]
pub(super) struct OpenDag<'s> {
    pub(super) nodes: Vec<WrittenNode>,
    pub(super) debug_values: Vec<WrittenDebugValue>,
    pub(super) operands: Vec<Written<'s>>,
    pub(super) names: Vec<Name<'s>>,
    start: DagStart,
    /// Counts DAGs, so that `defined` need not be emptied between them.
    serial: usize,
    /// Each name's DAG and node. `EntryToken` has no node: a chain from it is no chain.
    defined: FxHashMap<&'s str, (usize, Option<NodeId>)>,
}

/// What a written operand turns out to be.
enum Edge {
    Operand(Operand),
    Chain(NodeId),
    Glue(NodeId),
    Entry,
}

impl<'s> FunctionReader<'s> {
    pub(super) fn define(&mut self, name: Name<'s>, id: Option<NodeId>) -> Result<(), ParseError> {
        match self.open.defined.insert(name.text, (self.open.serial, id)) {
            Some((serial, _)) if serial == self.open.serial => {
                let twice = ParseErrorKind::Duplicate { what: "node", name: name.text.to_owned() };
                Err(self.text.scan.error(name.span(), twice))
            }
            _ => Ok(()),
        }
    }

    fn look_up(&self, name: Name<'s>) -> Result<Option<NodeId>, ParseError> {
        match self.open.defined.get(name.text) {
            Some(&(serial, id)) if serial == self.open.serial => Ok(id),
            Some(_) => {
                let message = format!(
                    "`{}` belongs to an earlier DAG: pass its value through a register, \
                     with `CopyToReg` there and `CopyFromReg` here",
                    name.text
                );
                Err(self.text.scan.error(name.span(), message))
            }
            None => {
                let machine = self.text.function.machine();
                let local = self.open.defined.iter().filter(|(_, at)| at.0 == self.open.serial);
                let mut names: Vec<&str> = local.map(|(name, _)| *name).collect();
                names.sort_unstable();
                names.extend(machine.classes().map(|class| machine.class_name(class)));
                names.extend(machine.reg_mask(name.text).err().iter().flat_map(|unknown| {
                    let mask =
                        unknown.nearest.as_ref().and_then(|name| machine.find_reg_mask(name));
                    mask.map(|mask| machine.reg_mask_name(mask))
                }));
                Err(self.text.scan.error(name.span(), UnknownName::new("name", name.text, names)))
            }
        }
    }

    fn is_defined(&self, name: Name<'s>) -> bool {
        self.open.defined.get(name.text).is_some_and(|(serial, _)| *serial == self.open.serial)
    }

    fn resolve(&self, written: Written<'s>) -> Result<Edge, ParseError> {
        let (name, result) = match written {
            Written::Leaf(leaf, _) => return Ok(Edge::Operand(leaf)),
            Written::Name(name, result) => (name, result),
        };
        let found = match self.open.defined.get(name.text) {
            Some(&(serial, id)) if serial == self.open.serial => id,
            _ => {
                let machine = self.text.function.machine();
                let mask = machine.find_reg_mask(name.text).map(mir::Operand::RegMask);
                let leaf =
                    mask.map(Operand::Leaf).or(machine.find_class(name.text).map(Operand::Class));
                match leaf.filter(|_| result.is_none()) {
                    Some(leaf) => return Ok(Edge::Operand(leaf)),
                    None => self.look_up(name)?,
                }
            }
        };
        let Some(id) = found else { return Ok(Edge::Entry) };
        let (node, position) = (&self.pools.nodes[id.index()], result.unwrap_or(0) as usize);
        if let Some(value) = node.result(position) {
            return Ok(Edge::Operand(Operand::Value(value)));
        }
        let chain = node.marks.contains(Marks::CHAIN).then_some(Edge::Chain(id));
        let glue = node.marks.contains(Marks::GLUE).then_some(Edge::Glue(id));
        chain.into_iter().chain(glue).nth(position - node.result_count()).ok_or_else(|| {
            self.text.scan.error(name.span(), format!("`{}` has no result {position}", name.text))
        })
    }

    fn complain(&self, written: Written<'s>, message: &str) -> ParseError {
        let span = match written {
            Written::Name(name, _) => name.span(),
            Written::Leaf(_, offset) => offset..offset + 1,
        };
        self.text.scan.error(span, message)
    }

    fn resolve_node(&mut self, id: NodeId, written: Run) -> Result<(), ParseError> {
        let mut node = self.pools.nodes[id.index()];
        let joins_chains = matches!(node.op, Op::TokenFactor | Op::MergeValues);
        let start = self.pools.operands.len();
        for &operand in &self.open.operands[written.range()] {
            let repeated = match self.resolve(operand)? {
                Edge::Entry => None,
                Edge::Operand(operand) => {
                    self.pools.operands.push(operand);
                    None
                }
                Edge::Chain(from) if joins_chains => {
                    self.pools.operands.push(Operand::Chain(from));
                    None
                }
                Edge::Chain(from) => node
                    .chain
                    .replace(from)
                    .map(|_| "a node takes one chain: join them in a `TokenFactor`"),
                Edge::Glue(from) => node.glue.replace(from).map(|_| "a node takes glue only once"),
            };
            if let Some(message) = repeated {
                return Err(self.complain(operand, message));
            }
        }
        node.operands = Run::new(start..self.pools.operands.len());
        self.pools.nodes[id.index()] = node;
        Ok(())
    }

    fn resolve_location(&self, written: Written<'s>) -> Result<Location, ParseError> {
        use mir::Operand::{Float, Imm, Int, Reg, Stack, Wide};
        if matches!(written, Written::Name(name, None) if name.text == "lost" && !self.is_defined(name))
        {
            return Ok(Location::Lost);
        }
        match self.resolve(written)? {
            Edge::Operand(Operand::Value(value)) => Ok(Location::Value(value)),
            Edge::Operand(Operand::Leaf(
                leaf @ (Reg(_) | Imm(_) | Int { .. } | Wide(_) | Float { .. } | Stack(_)),
            )) => Ok(Location::Leaf(leaf)),
            _ => {
                Err(self.complain(written, "a location is a value, a register, a slot or a number"))
            }
        }
    }

    fn resolve_names(&self, names: Run) -> Result<Vec<NodeId>, ParseError> {
        let names = self.open.names[names.range()].iter();
        names.filter_map(|&name| self.look_up(name).transpose()).collect()
    }

    fn resolve_debug_values(&mut self) -> Result<(), ParseError> {
        for written in &self.open.debug_values {
            let start = self.pools.locations.len();
            for &location in &self.open.operands[written.locations.range()] {
                self.pools.locations.push(self.resolve_location(location)?);
            }
            let locations = Run::new(start..self.pools.locations.len());
            let after = self.resolve_names(written.after)?;
            let after = Run::append(&mut self.pools.debug_after, after);
            self.pools.debug_values.push(DebugValue { locations, after, ..written.value });
        }
        Ok(())
    }

    /// Ends the DAG that is being read, if there is one, and leaves it without a schedule.
    pub(super) fn close_dag(&mut self, block: BlockId) -> Result<(), ParseError> {
        self.close_scheduled_dag(block, None)
    }

    fn close_scheduled_dag(
        &mut self,
        block: BlockId,
        steps: Option<&[Step]>,
    ) -> Result<(), ParseError> {
        let start = self.open.start;
        let id = |position: usize| NodeId::from_index(start.node + position);
        for position in 0..self.open.nodes.len() {
            self.resolve_node(id(position), self.open.nodes[position].operands)?;
        }
        self.resolve_debug_values()?;
        match self.pools.close_dag(start, block) {
            Ok(dag) if dag.nodes.is_empty() && !dag.has_debug_info() && steps.is_none() => {}
            Ok(mut dag) => {
                if let Some(steps) = steps {
                    self.pools.set_schedule(&mut dag, steps.iter().copied());
                }
                self.items.push(Item::Dag(dag));
            }
            Err(flaw) => self.flaw = self.flaw.take().or(Some((block, flaw))),
        }
        for position in 0..self.open.nodes.len() {
            let users = self.open.nodes[position].users;
            if !users.is_empty() {
                self.pools.order_uses(id(position), self.resolve_names(users)?);
            }
        }
        let open = &mut self.open;
        (open.start, open.serial) = (self.pools.next_dag(), open.serial + 1);
        open.nodes.clear();
        open.debug_values.clear();
        open.operands.clear();
        open.names.clear();
        Ok(())
    }

    /// Reads `schedule as-written` or `schedule step, step`, which ends the DAG.
    pub(super) fn schedule(&mut self, block: BlockId) -> Result<(), ParseError> {
        self.text.scan.bump();
        let mut steps = SmallVec::<[Step; 32]>::new();
        if self.text.scan.eat_word("as-written") {
            let nodes = self.pools.nodes.iter().enumerate().skip(self.open.start.node);
            let live = nodes.filter(|(_, node)| !node.marks.contains(Marks::DEAD));
            steps.extend(live.map(|(index, _)| Step::Node(NodeId::from_index(index))));
        } else {
            steps.extend(self.step()?);
            while self.text.scan.eat(Token::Comma) {
                steps.extend(self.step()?);
            }
        }
        self.close_scheduled_dag(block, Some(&steps))
    }

    fn step(&mut self) -> Result<Option<Step>, ParseError> {
        let name = self.name()?;
        if !self.text.scan.eat(Token::OpenParen) {
            if name.text == "no-op" && !self.is_defined(name) {
                return Ok(Some(Step::NoOp));
            }
            return Ok(self.look_up(name)?.map(Step::Node));
        }
        let step = match name.text {
            "clone" => {
                let name = self.name()?;
                self.look_up(name)?.map(Step::Clone)
            }
            "save" | "restore" => {
                let copy = self.text.scan.integer("the number of a copy")?;
                self.text.scan.expect_word(",")?;
                let reg = self.text.phys_reg()?;
                Some(if name.text == "restore" {
                    Step::Restore { copy, reg }
                } else {
                    self.text.scan.expect_word(",")?;
                    Step::Save { copy, reg, class: self.text.class()? }
                })
            }
            other => {
                let unknown = UnknownName::new("step", other, ["clone", "save", "restore"]);
                return Err(self.text.scan.error(name.span(), unknown));
            }
        };
        self.text.scan.expect_word(")")?;
        Ok(step)
    }
}
