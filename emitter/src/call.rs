//! Short ways for the usual call and return. Like those of [`plain`](crate::plain), they may give up.
//!
//! Such a call has its argument registers and then a mask after its fixed operands. What is glued
//! after it reads registers that have nothing to do with each other, or with its implicit defs.

use dagmir_dag::{self as dag, Node, Op};
use dagmir_mir::machine::{OpcodeFlags, PhysReg};
use dagmir_mir::{Operand, Reg, RegFlags, Run};

use crate::Result;
use crate::emission::Emission;
use crate::instr::instr_of;
use crate::recipe::Recipe;

/// The most nodes after a call that are looked at, and the most registers that they read.
const MOST_READS: usize = 6;

pub(crate) fn call<const USES: usize>(
    this: &mut Emission<'_>,
    node: &Node,
    recipe: &Recipe,
) -> Result {
    let dag = this.dag;
    let mut reads = [None; MOST_READS];
    if let Some((fixed, [arguments @ .., dag::Operand::Leaf(mask @ Operand::RegMask(_))])) =
        dag.operands(node).split_at_checked(USES)
        && arguments.iter().all(|argument| physical(argument).is_some())
        && dag.results(node).iter().all(|result| result.use_count() == 0)
        && !dag.frame().strict_fp
        && this.list_reads(node, recipe, &mut reads).is_some()
        && let Some((fixed, _)) = this.fill::<0, USES, USES>(node, fixed, recipe, USES)
    {
        this.append_call(node, recipe, fixed, *mask, arguments, &reads);
        return Ok(());
    }
    this.give_up(node, recipe)
}

/// A return that writes no register, and names those of its result after its fixed operands.
pub(crate) fn ret<const USES: usize>(
    this: &mut Emission<'_>,
    node: &Node,
    recipe: &Recipe,
) -> Result {
    if let Some((fixed, results)) = this.dag.operands(node).split_at_checked(USES)
        && results.iter().all(|result| physical(result).is_some())
        && node.result_count() == 0
        && let Some((mut operands, _)) = this.fill::<0, USES, USES>(node, fixed, recipe, USES)
    {
        let is_variadic = recipe.flags.contains(OpcodeFlags::VARIADIC);
        let flags = if is_variadic { RegFlags::empty() } else { RegFlags::IMPLICIT };
        for reg in results.iter().filter_map(physical) {
            this.assure_read(reg.into());
            operands = operands.through(this.out.add_operands(&[Operand::reg(reg, flags)]));
        }
        return this.append_busy(node, recipe, operands, Reg::NONE);
    }
    this.give_up(node, recipe)
}

#[inline(always)]
fn physical(operand: &dag::Operand) -> Option<PhysReg> {
    let dag::Operand::Leaf(Operand::Reg(leaf)) = operand else { return None };
    leaf.reg.phys()
}

impl Emission<'_> {
    /// Lists the registers that are read after the call, which it gains defs for.
    #[inline(never)]
    fn list_reads(
        &self,
        call: &Node,
        recipe: &Recipe,
        reads: &mut [Option<PhysReg>],
    ) -> Option<()> {
        let (mut reads, mut taken) = (reads.iter_mut(), recipe.def_footprint);
        let mut add = |reg: PhysReg| {
            let footprint = self.machine.footprint(reg);
            *reads.next().filter(|_| taken & footprint == 0)? = Some(reg);
            taken |= footprint;
            Some(())
        };
        let mut next = call.glued_user;
        for _ in 0..MOST_READS {
            let Some(user) = next.map(|id| &self.dag[id]) else { return Some(()) };
            match user.op {
                Op::Instr(opcode) => {
                    self.recipes.get(opcode).implicit_uses.iter().try_for_each(|&reg| add(reg))?
                }
                Op::CopyFromReg => {}
                _ => return None,
            }
            self.dag.operands(user).iter().filter_map(physical).try_for_each(&mut add)?;
            next = user.glued_user;
        }
        None
    }

    #[inline(never)]
    fn append_call(
        &mut self,
        node: &Node,
        recipe: &Recipe,
        fixed: Run,
        mask: Operand,
        arguments: &[dag::Operand],
        reads: &[Option<PhysReg>],
    ) {
        let mut last = self.out.add_operands(&[mask]);
        for implicit in &recipe.template[recipe.uses.len()..] {
            last = self.out.add_operands(&[*implicit]);
        }
        for (reg, later) in arguments.iter().filter_map(physical).zip((0..arguments.len()).rev()) {
            if !self.buffers.assurance.has_defined(reg.into(), later) {
                self.assure_read(reg.into());
            }
            last = self.out.add_operands(&[Operand::reg(reg, RegFlags::IMPLICIT)]);
        }
        self.assure_implicit_uses(recipe);
        self.buffers.assurance.forget_physical();
        for reg in reads.iter().map_while(|&read| read) {
            last = self.out.add_operands(&[Operand::reg(reg, RegFlags::IMPLICIT_DEF)]);
            if !self.recipes.is_reserved(reg) {
                self.buffers.assurance.define_physical(reg, self.machine.footprint(reg));
            }
        }
        let operands = fixed.through(last);
        let instr = self.out.append_drafted(self.block, operands, || instr_of(node, recipe.opcode));
        self.note_call(recipe.flags);
        self.note_overwritten(instr, u64::MAX);
    }
}
