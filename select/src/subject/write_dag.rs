//! Carries a plan out on DAGs. Every value gets the type that holds it.

use dagmir_dag::{Function, Location, Marks, NodeId, Op, Operand, Rewriter, ValueId};
use dagmir_mir::machine::{Divergence, Opcode, OpcodeFlags};
use dagmir_mir::{self as mir, Type, VReg};
use smallvec::SmallVec;

use super::dag::Dags;
use super::{EFFECTS, Item, Original, Subject, Value};
use crate::Error;
use crate::execute::{Output, Plan};
use crate::table::Header;

struct Writer<'a> {
    out: Rewriter<'a>,
    dags: &'a Dags<'a>,
    header: &'a Header,
    subject: &'a Subject,
    plan: &'a Plan,
    /// By value of the subject.
    values: Vec<Option<ValueId>>,
    /// By node of the subject, the last new node that stands for it.
    heirs: Vec<Option<NodeId>>,
    /// By node of the subject, what those that were chained to it are chained to now.
    chains: Vec<Option<NodeId>>,
}

pub(crate) fn write(
    dags: &Dags<'_>,
    header: &Header,
    subject: &Subject,
    plan: &Plan,
) -> Result<Function, Error> {
    let (values, heirs) = (vec![None; subject.values.len()], vec![None; subject.nodes.len()]);
    let (out, chains) = (Rewriter::new(dags.function), heirs.clone());
    let mut writer = Writer { out, dags, header, subject, plan, values, heirs, chains };
    let mut first = 0;
    for dag in dags.function.dags() {
        let nodes = first..first + dag.nodes().len();
        first = nodes.end;
        for index in nodes.clone() {
            let add = if subject.nodes[index].is_generic { Writer::generic } else { Writer::kept };
            add(&mut writer, index).map_err(|why| dags.error(index as u32, why.into()))?;
        }
        let location = |old: ValueId| {
            let old = Value(old.index() as u32);
            let constant = || Some(Location::Leaf(mir::Operand::Imm(subject.constant(old)?)));
            let new = writer.values[plan.resolve(old).index()];
            new.map(Location::Value).or_else(constant).unwrap_or(Location::Lost)
        };
        let heir = |old: NodeId| writer.heirs[dags.positions[old.index()] as usize];
        let is_unchanged = subject.nodes[nodes].iter().all(|node| !node.is_generic);
        writer.out.close(dag, is_unchanged, heir, location)?;
    }
    give_classes(dags.function, header, writer.out.shell());
    Ok(writer.out.finish())
}

type Trouble = &'static str;

impl Writer<'_> {
    fn value(&self, old: Value) -> Result<Operand, Trouble> {
        let new = self.values[self.plan.resolve(old).index()];
        new.map(Operand::Value).ok_or("this reads a value that no rule has defined")
    }

    fn chain(&self, old: NodeId) -> Option<NodeId> {
        self.chains[self.dags.positions[old.index()] as usize]
    }

    fn kept(&mut self, index: usize) -> Result<(), Trouble> {
        let (function, id) = (self.dags.function, self.dags.nodes[index].0);
        let old = &function[id];
        let mut operands = SmallVec::<[Operand; 8]>::new();
        for &operand in function.operands(old) {
            match operand {
                Operand::Value(value) => operands.push(self.value(Value(value.index() as u32))?),
                Operand::Chain(chain) => operands.extend(self.chain(chain).map(Operand::Chain)),
                leaf => operands.push(leaf),
            }
        }
        let types: SmallVec<[Type; 4]> =
            old.results().map(|value| self.header.holder(function[value].ty)).collect();
        let chain = old.chain.and_then(|chain| self.chain(chain));
        let glue = old.glue.and_then(|glue| self.heirs[self.dags.positions[glue.index()] as usize]);
        let new = self.out.add(id, old.op, &types, &operands, |node| {
            (node.flags, node.marks, node.memory) = (old.flags, old.marks, old.memory);
            (node.chain, node.glue) = (chain, glue);
        });
        self.out.inherit(new, id);
        for (old, new) in old.results().zip(self.out.results(new)) {
            self.values[old.index()] = Some(new);
        }
        (self.heirs[index], self.chains[index]) = (Some(new), Some(new));
        Ok(())
    }

    /// The new nodes that touch memory or have effects take the place of the old one in its chain,
    /// and come after each load that was folded, in that load's.
    fn generic(&mut self, index: usize) -> Result<(), Trouble> {
        let (id, plan) = (self.dags.nodes[index].0, self.plan);
        let (old, folds) = (&self.dags.function[id], plan.folds_of(index));
        let own = old.chain.and_then(|chain| self.chain(chain));
        let mut before: Vec<NodeId> =
            folds.iter().filter_map(|&load| self.chains[load as usize]).chain(own).collect();
        before.sort_unstable();
        before.dedup();
        let mut chain = before.first().copied();
        if before.len() > 1 {
            let all: Vec<Operand> = before.into_iter().map(Operand::Chain).collect();
            let mark = |node: &mut dagmir_dag::Node| node.marks = Marks::CHAIN;
            chain = Some(self.out.add(id, Op::TokenFactor, &[], &all, mark));
        }
        let is_chained = old.marks.contains(Marks::CHAIN)
            || old.chain.is_some()
            || self.subject.nodes[index].is_root
            || !folds.is_empty();
        for output in plan.outputs_of(index) {
            let flags = self.header.machine.descriptor(output.opcode).flags();
            let joins = is_chained && flags.intersects(EFFECTS | OpcodeFlags::MAY_LOAD);
            let new = self.output(output, id, joins.then_some(chain))?;
            self.heirs[index] = Some(new);
            chain = if joins { Some(new) } else { chain };
        }
        if let Some(heir) = self.heirs[index] {
            self.out.inherit(heir, id);
        }
        self.chains[index] = chain;
        folds.iter().for_each(|&load| self.chains[load as usize] = chain);
        Ok(())
    }

    /// `chain` is what it comes after, if it is in the chain at all.
    fn output(
        &mut self,
        output: &Output,
        origin: NodeId,
        chain: Option<Option<NodeId>>,
    ) -> Result<NodeId, Trouble> {
        let (machine, plan) = (self.header.machine, self.plan);
        let descriptor = machine.descriptor(output.opcode);
        let (defs, uses) = plan.items[output.items.range()].split_at(descriptor.def_count());
        let register = |reg| Operand::Leaf(mir::Operand::read(reg));
        let (mut operands, mut surplus) = (SmallVec::<[Operand; 8]>::new(), Vec::new());
        let mut glue = None;
        for &item in uses {
            match item {
                Item::Value(value) => operands.push(self.value(value)?),
                Item::In(reg, value) => {
                    let copy = [register(reg), self.value(value)?];
                    let before = glue;
                    let copy = self.out.add(origin, Op::CopyToReg, &[], &copy, |n| n.glue = before);
                    glue = Some(copy);
                    surplus.push(reg);
                }
                Item::ImplicitUse(reg) => surplus.push(reg),
                _ => operands.push(self.subject.plain(item).ok_or(NO_CLOBBERS)?),
            }
        }
        surplus.retain(|reg| !descriptor.implicit_uses().contains(reg));
        operands.extend(surplus.into_iter().map(register));

        let mut results: SmallVec<[Option<Value>; 4]> =
            defs.iter().map(|def| def.value()).collect();
        let type_of = |value: Value| self.header.holder(self.subject.values[value.index()].ty);
        let mut types: SmallVec<[Type; 4]> =
            results.iter().flatten().copied().map(type_of).collect();
        if let Some((reg, value)) = output.taken {
            for _ in descriptor.implicit_defs().iter().take_while(|&&other| other != reg) {
                results.push(None);
                types.push(Type::Untyped);
            }
            results.push(Some(value));
            types.push(type_of(value));
        }
        let op = match (output.opcode, uses) {
            (Opcode::COPY, [Item::Register(_)]) => Op::CopyFromReg,
            (opcode, _) => Op::Instr(opcode),
        };
        let memory = plan.memory_of(output, self.subject, self.out.shell());
        let divergence = self.dags.function[origin].marks & Marks::DIVERGENT;
        let new = self.out.add(origin, op, &types, &operands, |node| {
            (node.flags, node.memory, node.marks) = (output.flags, memory, divergence);
            (node.chain, node.glue) = (chain.flatten(), glue);
            node.marks.set(Marks::CHAIN, chain.is_some());
        });
        for (old, new) in results.into_iter().zip(self.out.results(new)) {
            if let Some(old) = old {
                self.values[plan.resolve(old).index()] = Some(new);
            }
        }
        Ok(new)
    }
}

const NO_CLOBBERS: Trouble = "its rule has a `clobber`, which a DAG has no way to say";

/// A register that carries a type such as `i1` between blocks has no class yet. It takes that of
/// what is copied to or from it, or of the registers that `PHI`s join it with.
fn give_classes(function: &Function, header: &Header, shell: &mut mir::Function) {
    let mut joined: Vec<Vec<VReg>> = vec![Vec::new(); shell.vregs.len()];
    for phi in &function.frame().phis {
        for &(input, _) in &phi.inputs {
            joined[input.index()].push(phi.result);
            joined[phi.result.index()].push(input);
        }
    }
    let copied = |id: NodeId| {
        let node = &function[id];
        let (reg, value) = match (node.op, function.operands(node)) {
            (Op::CopyToReg, [reg, value]) => (reg, value.as_value()?),
            (Op::CopyFromReg, [reg]) => (reg, node.result(0)?),
            _ => return None,
        };
        let ty = header.holder(function[value].ty);
        Some((reg.as_reg()?.virt()?, shell.subtarget().type_class(ty, node.divergence())?))
    };
    let mut pending: Vec<_> =
        function.dags().flat_map(|dag| dag.nodes()).filter_map(copied).collect();
    while let Some((reg, class)) = pending.pop() {
        if shell.vregs.class(reg).is_none() {
            shell.vregs.set_class(reg, class);
            pending.extend(joined[reg.index()].iter().map(|&other| (other, class)));
        }
    }
    // No value reaches the others, such as the `PHI`s of a block that is never entered.
    let mut is_copied = vec![false; shell.vregs.len()];
    let named =
        function.dags().flat_map(|dag| dag.nodes()).flat_map(|id| function.operands(&function[id]));
    named
        .filter_map(|operand| operand.as_reg()?.virt())
        .for_each(|reg| is_copied[reg.index()] = true);
    let any = shell.subtarget().type_class(header.holder(header.pointer), Divergence::Uniform);
    for reg in shell.vregs.iter().filter(|reg| !is_copied[reg.index()]) {
        if let (None, Some(class)) = (shell.vregs.class(reg), any) {
            shell.vregs.set_class(reg, class);
        }
    }
}
