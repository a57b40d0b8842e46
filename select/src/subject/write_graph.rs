//! Carries a plan out on a graph.

use dagmir_dag::{Effect, Graph, Marks, Node, NodeId, Op, Operand, ValueId};
use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::{self as mir, Type};
use smallvec::SmallVec;

use super::{EFFECTS, Item, Subject, ValueRef};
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

pub(crate) fn write(
    graph: &mut Graph,
    ids: &[NodeId],
    header: &Header,
    subject: &Subject,
    plan: &Plan,
) -> Result<(), Error> {
    let first_temporary = graph.store().value_count();
    let temporaries = vec![None; subject.values.len() - first_temporary];
    let (operands, types) = (Vec::with_capacity(16), Vec::with_capacity(4));
    let mut writer = Writer { graph, subject, plan, first_temporary, temporaries, operands, types };
    for (index, &id) in ids.iter().enumerate().filter(|&(index, _)| subject.nodes[index].is_generic)
    {
        let written = writer.replace(index, id);
        written.map_err(|kind| Error::at_node(writer.graph, id, kind))?;
    }
    graph.map_types(|ty| header.holder(ty));
    Ok(())
}

impl Writer<'_> {
    /// A value of the graph can be named before its node is replaced, as it forwards to the new one.
    fn value(&self, value: ValueRef) -> Result<ValueId, ErrorKind> {
        let index = self.plan.resolve(value).index();
        match index.checked_sub(self.first_temporary) {
            None => Ok(ValueId::from_index(index)),
            Some(temporary) => self.temporaries[temporary].ok_or(ErrorKind::UndefinedTemporary),
        }
    }

    fn replace(&mut self, index: usize, id: NodeId) -> Result<(), ErrorKind> {
        // Instructions that only compute stay free to move, whatever their descriptors say.
        let least = match self.plan.folds_of(index) {
            [] => self.graph.effect(id),
            _ => self.graph.effect(id).max(Effect::Reads),
        };
        let mut last = None;
        for output in self.plan.outputs_of(index) {
            last = Some(self.output(output, id, least)?);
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

    /// `effect` is that of the nodes which it replaces.
    fn output(
        &mut self,
        output: &Output,
        origin: NodeId,
        effect: Effect,
    ) -> Result<NodeId, ErrorKind> {
        let (descriptor, plan) =
            (self.graph.store().machine().descriptor(output.opcode), self.plan);
        let (defs, uses) = plan.items[output.items.range()].split_at(descriptor.def_count());
        let register = |reg| Operand::Leaf(mir::Operand::read(reg));
        let (mut surplus, mut glue) = (SmallVec::<[_; 2]>::new(), None);
        self.operands.clear();
        for &item in uses {
            match item {
                Item::Value(value) => self.operands.push(Operand::Value(self.value(value)?)),
                Item::In(reg, value) => {
                    let (mut copy, inputs) = (
                        Node::new(Op::CopyToReg),
                        [register(reg), Operand::Value(self.value(value)?)],
                    );
                    copy.glue = glue;
                    glue = Some(self.graph.insert_before(origin, copy, Effect::None, &[], &inputs));
                    surplus.push(reg);
                }
                Item::ImplicitUse(reg) => surplus.push(reg),
                _ => self.operands.push(self.subject.plain(item).ok_or(ErrorKind::ClobberInGraph)?),
            }
        }
        for &reg in surplus.iter().filter(|reg| !descriptor.implicit_uses().contains(reg)) {
            self.operands.push(register(reg));
        }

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

        let mut node = Node::new(match (output.opcode, uses) {
            (Opcode::COPY, [Item::Register(_)]) => Op::CopyFromReg,
            (opcode, _) => Op::Instr(opcode),
        });
        node.memory = plan.memory_of(output, self.subject, self.graph.shell_mut());
        (node.flags, node.glue) = (output.flags, glue);
        node.marks = self.graph.store()[origin].marks & Marks::DIVERGENT;
        let can_have_effect = EFFECTS | OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_RAISE_FP_EXCEPTION;
        let effect = match () {
            () if self.types.is_empty() => Effect::Writes,
            () if descriptor.flags().intersects(can_have_effect) => effect,
            () => Effect::None,
        };
        let new = self.graph.insert_before(origin, node, effect, &self.types, &self.operands);
        for (position, new) in self.graph.store()[new].results().enumerate() {
            let Some(index) = result(position).map(|old| plan.resolve(old).index()) else {
                continue;
            };
            match index.checked_sub(self.first_temporary) {
                Some(temporary) => self.temporaries[temporary] = Some(new),
                None => self.graph.replace_uses(ValueId::from_index(index), new),
            }
        }
        Ok(new)
    }
}
