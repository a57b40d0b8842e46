//! The usual `CopyToReg`, `CopyFromReg`, `SUBREG_TO_REG` and `TokenFactor`.

use dagmir_dag::{self as dag, Node, Op, ValueId};
use dagmir_mir::machine::{Opcode, PhysReg};
use dagmir_mir::{Instr, Operand, Reg};

use super::FastPath;
use super::kind::Kind;
use super::template::Template;
use crate::Result;
use crate::emission::{Def, Home};

/// Nearly all have a value that is in a virtual register, or that has just been left in this one.
pub(super) fn copy_to_reg(this: &mut FastPath<'_>, node: &Node, _: &Template) -> Result {
    if let &[dag::Operand::Leaf(Operand::Reg(to)), dag::Operand::Value(value)] =
        this.rules.dag.operands(node)
        && node.result_count() == 0
    {
        let source = this.rules.buffers.homes[value.index()].reg;
        if source.virt().is_some() && source == to.reg
            || this.rules.buffers.physical.has_just_held(to.reg, value)
        {
            return Ok(());
        } else if source.virt().is_some() && !to.reg.is_none() {
            return copy_into(this, node, value, source, to.reg);
        }
    }
    this.by_rules(node)
}

#[inline(never)]
fn copy_into(this: &mut FastPath<'_>, node: &Node, value: ValueId, source: Reg, to: Reg) -> Result {
    let rules = &mut this.rules;
    let is_plain =
        |&to: &PhysReg| this.templates.is_plain(to, rules.dag[value].ty, rules.subtarget);
    let Some(to) = to.phys().filter(is_plain) else {
        return copy_checked(this, node, value, source, to);
    };
    let operands = rules.out.add_operands(&[Operand::def(to), Operand::read(source)]);
    let instr = rules.out.append_drafted(rules.block, operands, || copy_at(node));
    let footprint = rules.machine.footprint(to);
    rules.note_overwritten(instr, footprint);
    this.verifier.define_physical(to, footprint);
    Ok(())
}

#[inline(never)]
fn copy_checked(
    this: &mut FastPath<'_>,
    node: &Node,
    value: ValueId,
    source: Reg,
    to: Reg,
) -> Result {
    this.rules.copy_into(node, &dag::Operand::Value(value), source, to)?;
    this.verify_def(to);
    Ok(())
}

/// Nearly all read a virtual register.
pub(super) fn copy_from_reg(this: &mut FastPath<'_>, node: &Node, _: &Template) -> Result {
    let ([dag::Operand::Leaf(Operand::Reg(from))], 1) =
        (this.rules.dag.operands(node), node.result_count())
    else {
        return this.by_rules(node);
    };
    // Most tell nothing new.
    if this.rules.buffers.is_unread.get(from.reg.virtual_index()) == Some(&false)
        && this.is_defined_above(from.reg)
        && let Some(home) = this.rules.buffers.homes.get_mut(node.result_indices().start)
    {
        *home = Home::new(from.reg, false);
        return Ok(());
    }
    read_register(this, node, from.reg)
}

#[inline(never)]
fn read_register(this: &mut FastPath<'_>, node: &Node, reg: Reg) -> Result {
    let Some(value) = node.result(0) else { return this.by_rules(node) };
    if let Some(reg) = reg.virt() {
        this.rules.note_read(reg, value);
    } else if reg.phys().and_then(|reg| copy_out(this, node, value, reg)).is_none() {
        return this.by_rules(node);
    }
    this.verify_read(reg);
    Ok(())
}

/// Copies a physical register to a new virtual one, unless that takes a decision.
#[inline(always)]
fn copy_out(this: &mut FastPath<'_>, node: &Node, value: ValueId, from: PhysReg) -> Option<()> {
    let (rules, templates) = (&mut this.rules, this.templates);
    let class = match this.destinations[value.index()] {
        _ if !templates.is_plain(from, rules.dag[value].ty, rules.subtarget) => None,
        None => rules.preferred_class(node, value, |user, at| {
            let id = templates.id(Kind::of(Op::Instr(user)));
            match id.and_then(|id| templates[id].uses.get(at)) {
                Some(one) => one.class,
                None => rules.use_class(user, at),
            }
        }),
        Some(destination) => *rules.out.vregs.class_mut(destination.into())?,
    };
    let to = rules.out.vregs.create_within_capacity(class?)?;
    let operands = rules.out.add_operands(&[Operand::def(to), Operand::read(from)]);
    let instr = rules.out.append_drafted(rules.block, operands, || copy_at(node));
    rules.buffers.defs[to.virtual_index()] = Def(Some(instr));
    rules.buffers.homes[value.index()] = Home::new(to, false);
    Some(())
}

#[inline(always)]
fn copy_at(node: &Node) -> Instr {
    Instr::at(Opcode::COPY, node.debug_location)
}

/// Nearly all widen a virtual register to a new one.
pub(super) fn subreg_to_reg(this: &mut FastPath<'_>, node: &Node, _: &Template) -> Result {
    use dag::Operand::{Leaf, Value};
    let rules = &mut this.rules;
    if let &[Leaf(rest @ Operand::Imm(_)), Value(part), Leaf(Operand::SubRegIndex(index))] =
        rules.dag.operands(node)
        && let (Some(value), 1) = (node.result(0), node.result_count())
        && this.destinations[value.index()].is_none()
        && let Some(home) =
            Some(rules.buffers.homes[part.index()]).filter(|it| it.reg.virt().is_some())
        && let Some(of_type) = rules.subtarget.type_class(rules.dag[value].ty, node.divergence())
        && let Some(class) = rules.machine.with_sub_register(of_type, index)
        && let Some(to) = rules.out.vregs.create_within_capacity(class)
    {
        let part = Operand::reg(home.reg, home.kill);
        let operands =
            rules.out.add_operands(&[Operand::def(to), rest, part, Operand::SubRegIndex(index)]);
        let instr = || Instr::at(Opcode::SUBREG_TO_REG, node.debug_location);
        rules.buffers.defs[to.virtual_index()] =
            Def(Some(rules.out.append_drafted(rules.block, operands, instr)));
        rules.buffers.homes[value.index()] = Home::new(to, rules.dag[value].use_count() == 1);
        return Ok(());
    }
    this.by_rules(node)
}

pub(super) fn token_factor(this: &mut FastPath<'_>, node: &Node, _: &Template) -> Result {
    let rules = &this.rules;
    if rules.is_as_written && node.result_count() == 0 {
        let mut are_earlier = true;
        for operand in rules.dag.operands(node) {
            are_earlier &= matches!(*operand, dag::Operand::Chain(id) if id < rules.node);
        }
        if are_earlier {
            return Ok(());
        }
    }
    rules.check_joined(node)
}
