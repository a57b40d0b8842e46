//! Carries a plan out on a graph.

use dagmir_dag::{Effect, Graph, Marks, Node, NodeId, Op, Operand, ValueId};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{self as mir, Type};

use super::{Item, Subject, ValueRef};
use crate::execute::{Output, Plan};
use crate::table::Header;
use crate::{Error, ErrorKind};

struct Writer<'a> {
    graph: &'a mut Graph,
    subject: &'a Subject,
    plan: &'a Plan,
    /// The subject's values from this one on are temporaries.
    first_temporary: usize,
    temporaries: Vec<Option<ValueId>>,
    /// Those of the node that is being added.
    operands: Vec<Operand>,
    types: Vec<Type>,
}

#[inline(never)]
pub(crate) fn write(
    graph: &mut Graph,
    ids: &[NodeId],
    header: &Header,
    subject: &Subject,
    plan: &Plan,
) -> Result<(), Error> {
    // Some need copies before them.
    graph.reserve(plan.output_count() * 9 / 8);
    let first_temporary = graph.store().value_count();
    let temporaries = vec![None; subject.values.len() - first_temporary];
    let (operands, types) = (Vec::with_capacity(16), Vec::with_capacity(4));
    let mut writer = Writer { graph, subject, plan, first_temporary, temporaries, operands, types };
    for (index, (&id, node)) in ids.iter().zip(&subject.nodes).enumerate() {
        if !plan.liveness.has(index) {
            writer.graph.remove(id);
        } else if node.is_generic {
            writer.replace(index, id).map_err(|kind| Error::at_node(writer.graph, id, kind))?;
        }
    }
    graph.map_types(|ty| header.holder(ty));
    Ok(())
}

impl Writer<'_> {
    /// A value of the graph can be named before its node is replaced, as it forwards to the new one.
    #[inline(always)]
    fn value(&self, value: ValueRef) -> Result<ValueId, ErrorKind> {
        let index = self.plan.resolve(value).index();
        match index.checked_sub(self.first_temporary) {
            None => Ok(ValueId::from_index(index)),
            Some(temporary) => match self.temporaries[temporary] {
                Some(value) => Ok(value),
                None => Err(ErrorKind::UndefinedTemporary),
            },
        }
    }

    #[inline(always)]
    fn replace(&mut self, index: usize, id: NodeId) -> Result<(), ErrorKind> {
        let plan = self.plan;
        // Instructions that only compute stay free to move, whatever their descriptors say.
        let least = match plan.has_folds(index) {
            false => self.graph.effect(id),
            true => self.graph.effect(id).max(Effect::Reads),
        };
        let (mut outputs, mut last) = (plan.outputs_of(index).iter(), None);
        while let Some(output) = outputs.next() {
            let (defs, uses) = plan.items[output.items.range()].split_at(output.defs.into());
            let node = self.node(output, uses, id)?;
            let effect = match () {
                () if defs.is_empty() && output.taken.is_none() => Effect::Writes,
                () if output.can_have_effect => least,
                () => Effect::None,
            };
            if outputs.len() == 0 && output.taken.is_none() && self.are_results_of(id, defs) {
                self.graph.substitute(id, node, effect, &self.operands);
                return Ok(());
            }
            last = Some(self.insert(output, defs, id, (node, effect)));
        }
        if let Some(last) = last {
            self.graph.move_attachments(id, last);
        }
        for old in self.graph.store()[id].results() {
            let new = self.value(ValueRef(old.index() as u32))?;
            self.graph.replace_uses(old, new);
        }
        self.graph.remove(id);
        Ok(())
    }

    #[inline(always)]
    fn are_results_of(&self, id: NodeId, defs: &[Item]) -> bool {
        let results = self.graph.store()[id].result_indices();
        results.len() == defs.len()
            && defs.iter().zip(results).all(|(def, result)| {
                def.value().is_some_and(|def| self.plan.resolve(def).index() == result)
            })
    }

    /// An output's node, with its operands in `self.operands`. It adds the copies that go before it.
    #[inline(always)]
    fn node(&mut self, output: &Output, uses: &[Item], origin: NodeId) -> Result<Node, ErrorKind> {
        let register = |reg| Operand::Leaf(mir::Operand::read(reg));
        let (mut has_hidden, mut glue) = (false, None);
        self.operands.clear();
        for item in uses {
            match *item {
                Item::Value(value) => self.operands.push(Operand::Value(self.value(value)?)),
                Item::Int(value) => self.operands.push(Operand::Leaf(mir::Operand::Imm(value))),
                Item::Register(reg) => self.operands.push(register(reg)),
                Item::In(reg, value) => {
                    let mut copy = Node::new(Op::CopyToReg);
                    let inputs = [register(reg.into()), Operand::Value(self.value(value)?)];
                    (copy.glue, has_hidden) = (glue, true);
                    glue = Some(self.graph.insert_before(origin, copy, Effect::None, &[], &inputs));
                }
                Item::ImplicitUse(_) => has_hidden = true,
                other => match self.subject.plain(other) {
                    Some(operand) => self.operands.push(operand),
                    None => return Err(ErrorKind::ClobberInGraph),
                },
            }
        }
        if has_hidden {
            let descriptor = self.graph.store().machine().descriptor(output.opcode);
            for item in uses {
                if let Item::In(reg, _) | Item::ImplicitUse(reg) = *item
                    && !descriptor.implicit_uses().contains(&reg)
                {
                    self.operands.push(register(reg.into()));
                }
            }
        }
        let mut node = Node::new(match (output.opcode, uses) {
            (Opcode::COPY, [Item::Register(_)]) => Op::CopyFromReg,
            (opcode, _) => Op::Instr(opcode),
        });
        node.memory = (self.plan.known_memory(output))
            .unwrap_or_else(|| self.plan.add_memory(output, self.subject, self.graph.shell_mut()));
        (node.flags, node.glue) = (output.flags, glue);
        node.marks = self.graph.store()[origin].marks & Marks::DIVERGENT;
        Ok(node)
    }

    /// Adds an output's node with new values for its results.
    #[inline(never)]
    fn insert(
        &mut self,
        output: &Output,
        defs: &[Item],
        origin: NodeId,
        (node, effect): (Node, Effect),
    ) -> NodeId {
        let descriptor = self.graph.store().machine().descriptor(output.opcode);
        // A register that is taken comes after the defs, and the implicit ones before it.
        let taken = output.taken.map(|(reg, value)| {
            (
                defs.len() + descriptor.implicit_defs().iter().take_while(|&&it| it != reg).count(),
                value,
            )
        });
        let result = |position: usize| match defs.get(position) {
            Some(def) => def.value(),
            None => taken.filter(|it| it.0 == position).map(|it| it.1),
        };
        self.types.clear();
        for position in 0..taken.map_or(defs.len(), |it| it.0 + 1) {
            self.types.push(
                result(position).map_or(Type::Untyped, |it| self.subject.values[it.index()].ty),
            );
        }

        let new = self.graph.insert_before(origin, node, effect, &self.types, &self.operands);
        for (position, new) in self.graph.store()[new].results().enumerate() {
            let Some(index) = result(position).map(|old| self.plan.resolve(old).index()) else {
                continue;
            };
            match index.checked_sub(self.first_temporary) {
                Some(temporary) => self.temporaries[temporary] = Some(new),
                None => self.graph.replace_uses(ValueId::from_index(index), new),
            }
        }
        new
    }
}
