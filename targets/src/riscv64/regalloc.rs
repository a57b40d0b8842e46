//! RISC-V's part in register allocation.

use dagmir_mir::machine::{Machine, Opcode, PhysReg, Subtarget};
use dagmir_mir::{BlockId, Function, Operand};
use dagmir_regalloc::{Frame, Hooks, Lanes, Template, Transfer};

use super::*;

pub(super) struct Allocation;

pub(super) const STACK_ALIGNMENT: u64 = 16;

impl Hooks for Allocation {
    fn pseudos(&self) -> &dyn dagmir_passes::Pseudos {
        &pseudos::Expansion
    }

    fn transfer(&self, request: &Transfer<'_>) -> Option<Template> {
        let forms = [
            (class::GPR, SD, LD),
            (class::FPR64, FSD, FLD),
            (class::FPR32, FSW, FLW),
            (class::FPR16, FSH, FLH),
            (class::FPR128, FSQ, FLQ),
            (class::GPRF32, SW_INX, LW_INX),
            (class::GPRF16, SH_INX, LH_INX),
            // LLVM has pairs of pseudos only for RV32. Here they move twice 64 bits.
            (class::GPRPAIR, PseudoRV32ZdinxSD, PseudoRV32ZdinxLD),
        ];
        let (_, store, load) =
            forms.into_iter().find(|&(class, ..)| machine().class_contains(class, request.reg))?;
        let operands = [request.operand(), Operand::Stack(request.slot), Operand::Imm(0)];
        Some(Template::new(request.pick(store, load), operands))
    }

    fn frame_pointers<'m>(&self, _machine: &'m Machine, frame: Frame) -> &'m [PhysReg] {
        let may_realign = frame.keeps_pointer || frame.alignment > STACK_ALIGNMENT;
        match (may_realign, frame.is_dynamic) {
            (true, true) => &[X8, X9],
            (false, false) => &[],
            _ => &[X8],
        }
    }

    fn offset_scale(&self, opcode: Opcode) -> Option<i64> {
        frames::takes_offset(opcode).then_some(1)
    }

    fn jump(&self, to: BlockId) -> Option<Template> {
        Some(Template::new(PseudoBR, [Operand::Block(to, Default::default())]))
    }

    fn refusal(&self, function: &Function) -> Option<&'static str> {
        let is_vector = |reg| {
            let member =
                function.vregs.class(reg).and_then(|class| machine().class_members(class).first());
            member.is_some_and(|&member| {
                [V0M8, V8M8, V16M8, V24M8].iter().any(|&group| machine().overlaps(member, group))
            })
        };
        let has_vectors =
            function.subtarget().has(feature::ZVE32X) && function.vregs.iter().any(is_vector);
        has_vectors
            .then_some("vector code needs its `vsetvli`s inserted in the middle of allocation: see `--via-llc`")
    }

    fn lanes(&self, _subtarget: &Subtarget) -> Lanes {
        Lanes::Tracked
    }
}
