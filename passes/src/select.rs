//! Turns selects into branches and `PHI`s.
//!
//! ```text
//! head:  ...; branch to join if the condition holds
//! skip:  (empty: allocation puts the other value's copy here)
//! join:  result = PHI taken, head, otherwise, skip; ...
//! ```
//!
//! Neighbouring selects on one condition share their branch.

use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::{
    BlockFlags, BlockId, BlockLiveIn, Function, InstrFlags, InstrId, Operand, Position,
    Probability, RegFlags, RegOperand, Successor, VReg,
};
use rustc_hash::FxHashMap;

use crate::{Cursor, Pseudos, Unexpanded, UnexpandedKind};

/// How a pseudo instruction chooses the value of its first operand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Select {
    /// The conditional branch.
    pub branch: Opcode,
    /// Its explicit operands, but for the destination.
    pub condition: Vec<Operand>,
    /// Where among those the destination stands.
    pub destination: usize,
    /// The position of the pseudo's operand that is chosen if the branch is taken.
    pub taken: usize,
    /// The position of the one that is chosen otherwise.
    pub otherwise: usize,
}

impl Select {
    fn has_branch_of(&self, other: &Select) -> bool {
        let unflagged = |operand: &Operand| match *operand {
            Operand::Reg(read) => (Operand::read(read.reg), read.sub),
            other => (other, None),
        };
        self.branch == other.branch
            && self.condition.iter().map(unflagged).eq(other.condition.iter().map(unflagged))
    }
}

/// The blocks that some neighbouring selects have become.
struct Triangle {
    select: Select,
    branch: InstrId,
    /// The predecessors of `join`: the one with the branch, and the one that it skips.
    sides: [BlockId; 2],
    join: BlockId,
    /// Where the next `PHI` goes.
    phis_end: Position,
    /// What each `PHI` takes from each side.
    inputs: FxHashMap<VReg, [RegOperand; 2]>,
}

/// Expands those of the blocks that have one among the `pending` instructions.
pub(crate) fn expand_selects(
    function: &mut Function,
    target: &dyn Pseudos,
    pending: &[InstrId],
) -> Result<(), Unexpanded> {
    let mut has_select = vec![false; function.block_count()];
    let selects = pending.iter().filter(|&&id| select_of(function, target, id).is_some());
    selects.filter_map(|&id| function[id].block()).for_each(|it| has_select[it.index()] = true);
    let (old_layout, mut layout) = (function.layout().to_vec(), Vec::new());
    let mut new_predecessors = FxHashMap::default();
    for &block in &old_layout {
        layout.push(block);
        if !has_select[block.index()] {
            continue;
        }
        let mut live = live_after_selects(function, target, block)?;
        let successors = std::mem::take(&mut function[block].successors);
        let (last, last_calling) = cut(function, target, block, &mut live, &mut layout);
        for edge in successors {
            let is_side_exit = function[edge.block].flags.intersects(BlockFlags::SIDE_ENTRY);
            let from = last_calling.filter(|_| is_side_exit).unwrap_or(last);
            function[from].successors.push(edge);
            new_predecessors.insert((block, edge.block), from);
        }
    }
    function.set_layout(layout);

    for block in old_layout.into_iter().filter(|_| !new_predecessors.is_empty()) {
        let phis: Vec<_> = function.instrs(block).take_while(|&id| function[id].is_phi()).collect();
        for phi in phis {
            for operand in function.operands_mut(phi) {
                if let Operand::Block(from, _) = operand {
                    *from = new_predecessors.get(&(*from, block)).copied().unwrap_or(*from);
                }
            }
        }
    }
    Ok(())
}

/// Only registers can meet in a `PHI`.
fn select_of(function: &Function, target: &dyn Pseudos, id: InstrId) -> Option<Select> {
    let (select, operands) = (target.select(function, id)?, function.operands(id));
    let reg = |position: usize| operands.get(position)?.as_reg().filter(|it| !it.reg.is_none());
    reg(0)?.reg.virt().and(reg(select.taken)).and(reg(select.otherwise)).and(Some(select))
}

/// Deals the instructions of `block` out to new blocks, which it adds to `layout`. Returns the last
/// of them, and the last that control can leave in the middle.
fn cut(
    function: &mut Function,
    target: &dyn Pseudos,
    block: BlockId,
    live: &mut Vec<Vec<BlockLiveIn>>,
    layout: &mut Vec<BlockId>,
) -> (BlockId, Option<BlockId>) {
    let frame_opcodes = function.machine().call_frame_opcodes();
    let (mut current, mut last_calling, mut call_frame) = (block, None, 0);
    let mut open: Option<Triangle> = None;
    for id in function.instrs(block).collect::<Vec<_>>() {
        if current != block {
            function.place(id, Position::End(current));
        }
        let Some(select) = select_of(function, target, id) else {
            let opcode = function[id].opcode;
            open = open.filter(|_| function[id].is_debug());
            let calls = function.descriptor(id).flags().contains(OpcodeFlags::CALL);
            if calls || opcode == Opcode::INLINEASM_BR {
                last_calling = Some(current);
            }
            call_frame = match (frame_opcodes, function.operands(id)) {
                (Some((opens, _)), &[Operand::Imm(bytes), ..]) if opcode == opens => bytes,
                (Some((_, closes)), _) if opcode == closes => 0,
                _ => call_frame,
            };
            continue;
        };
        open = open.filter(|triangle| triangle.select.has_branch_of(&select));
        let triangle = open.get_or_insert_with(|| {
            let triangle = Triangle::before(function, id, current, select.clone());
            layout.extend([triangle.sides[1], triangle.join]);
            triangle
        });
        triangle.add_phi(function, id, &select);
        current = triangle.join;
        let live_ins = live.pop().unwrap_or_default();
        let frame = u32::try_from(call_frame).unwrap_or(0);
        for new in [triangle.sides[1], triangle.join] {
            (function[new].live_ins, function[new].call_frame_size) = (live_ins.clone(), frame);
        }
    }
    (current, last_calling)
}

impl Triangle {
    fn before(function: &mut Function, id: InstrId, head: BlockId, select: Select) -> Triangle {
        let (skip, join) = (function.add_block(), function.add_block());
        let mut operands = select.condition.clone();
        operands.insert(select.destination, Operand::Block(join, Default::default()));
        let branch = Cursor::before(function, id).add(select.branch, &operands);
        let edge =
            |block, total| Successor { block, probability: Some(Probability::ratio(1, total)) };
        function[head].successors.extend([edge(skip, 2), edge(join, 2)]);
        function[skip].successors.push(edge(join, 1));
        let (phis_end, inputs) = (Position::Start(join), FxHashMap::default());
        Triangle { select, branch, sides: [head, skip], join, phis_end, inputs }
    }

    /// The pseudo itself becomes the `PHI`, and so keeps its number for debug values.
    fn add_phi(&mut self, function: &mut Function, id: InstrId, select: &Select) {
        let reg = |position: usize| function.operands(id)[position].as_reg().copied();
        let (Some(result), Some(taken), Some(otherwise)) =
            (reg(0), reg(select.taken), reg(select.otherwise))
        else {
            return;
        };
        let inputs = [(0, taken), (1, otherwise)].map(|(side, mut input)| {
            input.flags &= RegFlags::UNDEF;
            match input.reg.virt() {
                Some(reg) => match self.inputs.get(&reg) {
                    Some(earlier) => {
                        let mut part = earlier[side];
                        part.sub = match (part.sub, input.sub) {
                            (Some(outer), Some(inner)) => function.machine().compose(outer, inner),
                            (outer, inner) => outer.or(inner),
                        };
                        part
                    }
                    None => input,
                },
                None => {
                    let class = result.reg.virt().and_then(|reg| function.vregs.class(reg));
                    let copy = function.vregs.create(class);
                    let operands = [Operand::def(copy), Operand::Reg(input)];
                    Cursor::before(function, self.branch).add(Opcode::COPY, &operands);
                    RegOperand::new(copy, RegFlags::empty())
                }
            }
        });
        self.inputs.extend(result.reg.virt().map(|reg| (reg, inputs)));
        let [head, skip] = self.sides.map(|side| Operand::Block(side, Default::default()));
        let [result, taken, otherwise] = [result, inputs[0], inputs[1]].map(Operand::Reg);
        function.set_operands(id, &[result, taken, head, otherwise, skip]);
        (function[id].opcode, function[id].flags) = (Opcode::PHI, InstrFlags::empty());
        function.place(id, self.phis_end);
        self.phis_end = Position::After(id);
    }
}

/// For each select of `block`, last first, the physical registers that are read after it. In SSA form
/// only flags can go on to another block.
fn live_after_selects(
    function: &Function,
    target: &dyn Pseudos,
    block: BlockId,
) -> Result<Vec<Vec<BlockLiveIn>>, Unexpanded> {
    let machine = function.machine();
    let reserved: Vec<_> = function.subtarget().reserved_registers().collect();
    let successors = function[block].successors.iter().map(|edge| &function[edge.block]);
    let entered = successors.filter(|to| !to.flags.intersects(BlockFlags::SIDE_ENTRY));
    let mut live: Vec<_> = entered.flat_map(|to| &to.live_ins).map(|it| it.reg).collect();
    let mut found = Vec::new();
    for id in function.instrs_backwards(block).filter(|&id| !function[id].is_debug()) {
        live.sort_unstable();
        live.dedup();
        if select_of(function, target, id).is_some() {
            let tracked =
                live.iter().filter(|&&reg| reserved.iter().all(|&it| !machine.overlaps(it, reg)));
            if let Some(&reg) = tracked.clone().find(|&&reg| !machine.is_uncopyable_register(reg)) {
                let kind = UnexpandedKind::LiveAcrossBranch(machine.register_name(reg));
                return Err(Unexpanded::new(function, id, kind));
            }
            found.push(tracked.map(|&reg| reg.into()).collect());
        }
        let (operands, effects) = (function.operands(id), function.effects(id));
        live.retain(|&reg| {
            effects.defs().all(|def| !machine.is_sub_register_eq(def, reg))
                && operands.iter().all(|operand| !function.mask_clobbers(operand, reg))
        });
        let named = operands.iter().filter_map(Operand::as_reg);
        let reads = named.filter(|it| !it.flags.intersects(RegFlags::DEF | RegFlags::UNDEF));
        live.extend(reads.filter_map(|it| it.reg.phys()));
    }
    Ok(found)
}
