//! Exact liveness for the registers that a later pass turns into a stack.
//!
//! A split value may stay in its register past its last read there, when memory has it too. Such a
//! register would never be popped, so it must not be listed as live. A copy that nothing
//! reads goes too: `llc` would delete it, and so leave its source listed without a read.

use dagmir_mir::machine::{Opcode, PhysReg};
use dagmir_mir::{BlockId, Cfg, Function, InstrId, Operand, RegFlags, RegOperand};

/// A bit for each of the stacked registers.
type Set = u64;

pub(super) fn trim_liveness(function: &mut Function, cfg: &Cfg, stacked: &[PhysReg]) {
    if !names_any(function, stacked) {
        return;
    }
    let mut needed: Vec<Set> = vec![0; function.block_count()];
    let mut pending = cfg.reverse_postorder().to_vec();
    let mut is_pending = vec![true; function.block_count()];
    while let Some(block) = pending.pop() {
        is_pending[block.index()] = false;
        let live = flag_block(function, block, stacked, &needed);
        if std::mem::replace(&mut needed[block.index()], live) != live {
            let idle = |from: &&BlockId| !std::mem::replace(&mut is_pending[from.index()], true);
            pending.extend(cfg.predecessors(block).iter().filter(idle));
        }
    }
    for &block in cfg.reverse_postorder() {
        let idle: Vec<_> =
            function.instrs(block).filter(|&id| is_dead_copy(function, id, stacked)).collect();
        idle.into_iter().for_each(|id| function.remove(id));
        let dead = !needed[block.index()];
        function[block].live_ins.retain(|live_in| bit(stacked, Some(live_in.reg)) & dead == 0);
    }
}

fn names_any(function: &Function, stacked: &[PhysReg]) -> bool {
    let operands = function.all_instrs().flat_map(|id| function.operands(id));
    let live_ins = function.layout().iter().flat_map(|&block| &function[block].live_ins);
    let named = operands.filter_map(|operand| operand.as_reg()?.reg.phys());
    named.chain(live_ins.map(|live_in| live_in.reg)).any(|reg| stacked.contains(&reg))
}

fn bit(stacked: &[PhysReg], reg: Option<PhysReg>) -> Set {
    stacked.iter().position(|&own| Some(own) == reg).map_or(0, |place| 1 << place)
}

/// Sets the flags of a block from what its successors need, and returns what it needs itself.
fn flag_block(function: &mut Function, block: BlockId, stacked: &[PhysReg], needed: &[Set]) -> Set {
    let successors = function[block].successors.iter();
    let mut live = successors.fold(0, |live, edge| live | needed[edge.block.index()]);
    let mut next = function[block].last();
    while let Some(id) = next {
        next = function[id].previous();
        if !function[id].is_debug() {
            live = flag_instr(function, id, stacked, live);
        }
    }
    live
}

fn flag_instr(function: &mut Function, id: InstrId, stacked: &[PhysReg], after: Set) -> Set {
    let named = |role: fn(&RegOperand) -> bool| {
        let operands = function.operands(id).iter().filter_map(Operand::as_reg);
        operands.filter(|o| role(o)).fold(0, |set, o| set | bit(stacked, o.reg.phys()))
    };
    let (passing, read) = (after & !named(RegOperand::is_def), named(RegOperand::reads));
    for operand in function.operands_mut(id).iter_mut().filter_map(Operand::as_reg_mut) {
        match bit(stacked, operand.reg.phys()) {
            0 => {}
            own if operand.is_def() => operand.flags.set(RegFlags::DEAD, after & own == 0),
            own => operand.flags.set(RegFlags::KILL, operand.reads() && passing & own == 0),
        }
    }
    if is_dead_copy(function, id, stacked) { passing } else { passing | read }
}

fn is_dead_copy(function: &Function, id: InstrId, stacked: &[PhysReg]) -> bool {
    let is_dead =
        |def: &RegOperand| def.flags.contains(RegFlags::DEAD) && bit(stacked, def.reg.phys()) != 0;
    function[id].opcode == Opcode::COPY && function.operands(id)[0].as_reg().is_some_and(is_dead)
}
