//! The usual `CopyToReg`, `CopyFromReg` and `TokenFactor`.

use dagmir_dag::{self as dag, Node};
use dagmir_mir::{Operand, Reg};

use super::FastPath;
use super::template::Template;
use crate::Result;
use crate::emission::Home;

/// Nearly all have a value that is in a virtual register, or that has just been left in this one.
pub(super) fn copy_to_reg(this: &mut FastPath<'_>, node: &Node, _: &Template) -> Result {
    if let [dag::Operand::Leaf(Operand::Reg(to)), from] = this.rules.dag.operands(node)
        && let &dag::Operand::Value(value) = from
        && node.result_count() == 0
    {
        let source = this.rules.buffers.homes[value.index()].reg;
        if source.virt().is_some() && source == to.reg
            || this.rules.buffers.physical.has_just_held(to.reg, value)
        {
            return Ok(());
        } else if source.virt().is_some() && !to.reg.is_none() {
            return copy_into(this, node, from, source, to.reg);
        }
    }
    this.by_rules(node)
}

#[inline(never)]
fn copy_into(
    this: &mut FastPath<'_>,
    node: &Node,
    from: &dag::Operand,
    source: Reg,
    to: Reg,
) -> Result {
    this.rules.copy_into(node, from, source, to)?;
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
    let (Some(reg), Some(value)) = (reg.virt(), node.result(0)) else { return this.by_rules(node) };
    this.rules.note_read(reg, value);
    this.verify_read(reg.into());
    Ok(())
}

pub(super) fn token_factor(this: &mut FastPath<'_>, node: &Node, _: &Template) -> Result {
    let rules = &this.rules;
    let is_earlier =
        |operand: &dag::Operand| matches!(*operand, dag::Operand::Chain(id) if id < rules.node);
    if rules.is_as_written
        && node.result_count() == 0
        && rules.dag.operands(node).iter().all(is_earlier)
    {
        return Ok(());
    }
    rules.check_joined(node)
}
