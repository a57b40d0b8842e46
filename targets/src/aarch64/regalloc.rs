//! AArch64's part in register allocation.

use dagmir_mir::machine::{Machine, Opcode, PhysReg, RegClass};
use dagmir_mir::{BlockId, Function, Operand, RegFlags};
use dagmir_regalloc::{Frame, Hooks, Template, Transfer};

use super::*;

pub(super) struct Allocation;

impl Hooks for Allocation {
    fn pseudos(&self) -> &dyn dagmir_passes::Pseudos {
        &pseudos::Expansion
    }

    fn transfer(&self, request: &Transfer<'_>) -> Option<Template> {
        let is = |class| machine().class_contains(class, request.reg);
        let pairs = [
            (class::XSEQPAIRSCLASS, [sub_reg::SUBE64, sub_reg::SUBO64], STPXi, LDPXi),
            (class::WSEQPAIRSCLASS, [sub_reg::SUBE32, sub_reg::SUBO32], STPWi, LDPWi),
        ];
        if let Some((_, indices, store, load)) = pairs.into_iter().find(|pair| is(pair.0)) {
            let flags = request.pick(RegFlags::empty(), RegFlags::DEF);
            let part =
                |index| Some(Operand::reg(machine().sub_register(request.reg, index)?, flags));
            let whole = Operand::reg(request.reg, flags | RegFlags::IMPLICIT);
            let (even, odd) = (part(indices[0])?, part(indices[1])?);
            let operands = [even, odd, Operand::Stack(request.slot), Operand::Imm(0), whole];
            return Some(Template::new(request.pick(store, load), operands));
        }
        let with_offset = [
            (class::GPR64, STRXui, LDRXui),
            (class::GPR32, STRWui, LDRWui),
            (class::FPR64, STRDui, LDRDui),
            (class::FPR32, STRSui, LDRSui),
            (class::FPR128, STRQui, LDRQui),
            (class::FPR16, STRHui, LDRHui),
            (class::FPR8, STRBui, LDRBui),
        ];
        let tuples = [
            (class::DD, ST1Twov1d, LD1Twov1d),
            (class::DDD, ST1Threev1d, LD1Threev1d),
            (class::DDDD, ST1Fourv1d, LD1Fourv1d),
            (class::QQ, ST1Twov2d, LD1Twov2d),
            (class::QQQ, ST1Threev2d, LD1Threev2d),
            (class::QQQQ, ST1Fourv2d, LD1Fourv2d),
        ];
        let forms = with_offset
            .map(|row| (row, Some(Operand::Imm(0))))
            .into_iter()
            .chain(tuples.map(|row| (row, None)));
        let ((_, store, load), offset) = { forms }.find(|((class, ..), _)| is(*class))?;
        let operands = [request.operand(), Operand::Stack(request.slot)].into_iter().chain(offset);
        Some(Template::new(request.pick(store, load), operands))
    }

    /// The integer argument registers come after the other temporaries, to be free for hints.
    fn allocation_order(&self, machine: &Machine, class: RegClass) -> Vec<PhysReg> {
        let saved = [
            D8, D9, D10, D11, D12, D13, D14, D15, X19, X20, X21, X22, X23, X24, X25, X26, X27, X28,
            FP, LR,
        ];
        let overlaps =
            |reg, others: &[PhysReg]| others.iter().any(|&other| machine.overlaps(reg, other));
        let mut order = machine.class_members(class).to_vec();
        order.sort_by_cached_key(|&reg| {
            (overlaps(reg, &saved), overlaps(reg, machine.class_members(class::GPR64ARG)))
        });
        order
    }

    /// Whether `llc` sets up a frame pointer depends on the final size of the frame, so it stays free.
    fn frame_pointers<'m>(&self, _machine: &'m Machine, frame: Frame) -> &'m [PhysReg] {
        if frame.is_dynamic { &[FP, X19] } else { &[FP] }
    }

    fn offset_scale(&self, opcode: Opcode) -> Option<i64> {
        if opcode == ADDXri { Some(1) } else { addressing::Offset::of(opcode).map(|it| it.scale) }
    }

    fn jump(&self, to: BlockId) -> Option<Template> {
        Some(Template::new(B, [Operand::Block(to, Default::default())]))
    }

    fn refusal(&self, function: &Function) -> Option<&'static str> {
        let has_barrier = function.subtarget().has(feature::SME)
            && function
                .all_instrs()
                .any(|id| [MSRpstatesvcrImm1, MSRpstatePseudo].contains(&function[id].opcode));
        has_barrier.then_some("the function changes its streaming mode: see `--via-llc`")
    }
}
