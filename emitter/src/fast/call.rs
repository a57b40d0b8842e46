//! The usual call and return. Like [plain](super::plain) instructions, they may fall back.
//!
//! Such a call has its argument registers after its fixed operands, with a mask at either end.
//! What is glued after it reads registers that have nothing to do with each other, or with its implicit defs.

use dagmir_dag::{self as dag, Node, Op};
use dagmir_mir::machine::{OpcodeFlags, PhysReg};
use dagmir_mir::{Operand, RegFlags, Run};

use super::FastPath;
use super::template::Template;
use crate::Result;
use crate::node::instr_of;

/// The most nodes after a call that are looked at, and the most registers that they read.
const MOST_READS: usize = 6;

pub(super) fn call<const USES: usize>(
    this: &mut FastPath<'_>,
    node: &Node,
    template: &Template,
) -> Result {
    let dag = this.rules.dag;
    let mut reads = [None; MOST_READS];
    if let Some((fixed, surplus)) = dag.operands(node).split_at_checked(USES)
        && let [arguments @ .., dag::Operand::Leaf(mask @ Operand::RegMask(_))]
        | [dag::Operand::Leaf(mask @ Operand::RegMask(_)), arguments @ ..] = surplus
        && arguments.iter().all(|argument| physical(argument).is_some())
        && dag.results(node).iter().all(|result| result.use_count() == 0)
        && !dag.frame().strict_fp
        && this.list_reads(node, template, &mut reads).is_some()
        && this.may_access(node, template)
        && let Some((fixed, _)) = this.fill::<0, USES, USES>(node, fixed, template, USES)
    {
        this.append_call(node, template, fixed, mask, arguments, &reads);
        return Ok(());
    }
    this.fall_back(node, template)
}

/// A return that writes no register, and names those of its result after its fixed operands.
pub(super) fn ret<const USES: usize>(
    this: &mut FastPath<'_>,
    node: &Node,
    template: &Template,
) -> Result {
    if let Some((fixed, results)) = this.rules.dag.operands(node).split_at_checked(USES)
        && results.iter().all(|result| physical(result).is_some())
        && node.result_count() == 0
        && this.may_access(node, template)
        && let Some((mut operands, _)) = this.fill::<0, USES, USES>(node, fixed, template, USES)
    {
        let is_variadic = template.flags.contains(OpcodeFlags::VARIADIC);
        let flags = if is_variadic { RegFlags::empty() } else { RegFlags::IMPLICIT };
        for reg in results.iter().filter_map(physical) {
            this.verify_read(reg.into());
            operands = operands.through(this.rules.out.add_operands(&[Operand::reg(reg, flags)]));
        }
        return this.append_busy::<0, USES>(node, template, operands, Default::default());
    }
    this.fall_back(node, template)
}

#[inline(always)]
fn physical(operand: &dag::Operand) -> Option<PhysReg> {
    let dag::Operand::Leaf(Operand::Reg(leaf)) = operand else { return None };
    leaf.reg.phys()
}

impl FastPath<'_> {
    /// Lists the registers that are read after the call, which it gains defs for.
    #[inline(never)]
    fn list_reads(
        &self,
        call: &Node,
        template: &Template,
        reads: &mut [Option<PhysReg>],
    ) -> Option<()> {
        let (mut reads, mut taken) = (reads.iter_mut(), template.def_footprint);
        let mut add = |reg: PhysReg| {
            let footprint = self.rules.machine.footprint(reg);
            *reads.next().filter(|_| taken & footprint == 0)? = Some(reg);
            taken |= footprint;
            Some(())
        };
        let mut next = call.glued_user;
        for _ in 0..MOST_READS {
            let Some(user) = next.map(|id| &self.rules.dag[id]) else { return Some(()) };
            match user.op {
                Op::Instr(opcode) => self
                    .rules
                    .opcodes
                    .get(opcode)
                    .implicit_uses
                    .iter()
                    .try_for_each(|&reg| add(reg))?,
                Op::CopyFromReg => {}
                _ => return None,
            }
            self.rules.dag.operands(user).iter().filter_map(physical).try_for_each(&mut add)?;
            next = user.glued_user;
        }
        None
    }

    #[inline(never)]
    fn append_call(
        &mut self,
        node: &Node,
        template: &Template,
        fixed: Run,
        mask: &Operand,
        arguments: &[dag::Operand],
        reads: &[Option<PhysReg>],
    ) {
        let mut last = self.rules.out.add_operands(std::slice::from_ref(mask));
        for implicit in &template.blanks[template.use_count.into()..template.len.into()] {
            last = self.rules.out.add_operands(std::slice::from_ref(implicit));
        }
        for (reg, later) in arguments.iter().filter_map(physical).zip((0..arguments.len()).rev()) {
            if !self.verifier.has_defined(reg.into(), later) {
                self.verify_read(reg.into());
            }
            last = self.rules.out.add_operands(&[Operand::reg(reg, RegFlags::IMPLICIT)]);
        }
        self.verify_implicit_uses(template);
        self.verifier.forget_physical();
        for reg in reads.iter().map_while(|&read| read) {
            last = self.rules.out.add_operands(&[Operand::reg(reg, RegFlags::IMPLICIT_DEF)]);
            if !self.templates.is_reserved(reg) {
                self.verifier.define_physical(reg, self.rules.machine.footprint(reg));
            }
        }
        let operands = fixed.through(last);
        let instr = self
            .rules
            .out
            .append_drafted(self.rules.block, operands, || instr_of(node, template.opcode));
        self.rules.note_call(template.flags);
        self.rules.note_overwritten(instr, u64::MAX);
    }
}
