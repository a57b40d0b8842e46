//! Gives the early exits of a function returns of their own, so that they can do without its frame.
//!
//! It follows the tests at the top of a function, each of which returns or goes on. What they copy
//! into callee-saved registers is copied after the last of them instead.

use dagmir_mir::machine::{Opcode, OpcodeFlags, PhysReg};
use dagmir_mir::{BlockId, Function, InstrId, Operand, Position, RegFlags, Successor};
use smallvec::SmallVec;

use super::Continuations;
use super::tails::is_copyable;
use super::threading::is_pinned;
use crate::StackAbi;
use crate::cursor::Operands;

const MOST_TESTS: usize = 4;
/// The most instructions of a test's block, and of an exit.
const LONGEST_TEST: usize = 40;
const LONGEST_EXIT: usize = 10;

/// Instructions, with the operands that they have once the copies are put off.
type Code = Vec<(InstrId, Operands)>;

/// A copy into a callee-saved register.
#[derive(Clone, Copy)]
struct Save {
    id: InstrId,
    to: PhysReg,
    from: PhysReg,
}

struct Test {
    block: BlockId,
    code: Code,
    /// How many copies have been put off by its end.
    saves: usize,
    /// Where it leaves for, and all that then runs.
    exit: (BlockId, Code),
    next: BlockId,
}

/// Gives the blocks that need no frame, and the one that control goes on to from them.
pub(super) fn separate(
    function: &mut Function,
    continuations: &mut Continuations,
    abi: &StackAbi,
) -> Option<(Vec<BlockId>, BlockId)> {
    let (mut tests, mut saves) = (Vec::<Test>::new(), Vec::new());
    let mut block = function.layout()[0];
    while tests.len() < MOST_TESTS
        && let Some(test) = (Tracer { function, continuations, abi }).test(block, &mut saves)
        && predecessors(function, block) == usize::from(!tests.is_empty())
    {
        block = test.next;
        tests.push(test);
    }
    let last = tests.last()?;
    let calls = |id| {
        let flags = function.descriptor(id).flags();
        flags & (OpcodeFlags::CALL | OpcodeFlags::RETURN) == OpcodeFlags::CALL
    };
    if !function.all_instrs().any(calls) {
        return None;
    }
    let mut frameless = Vec::new();
    for (test, before) in tests.iter().zip([0].into_iter().chain(tests.iter().map(|it| it.saves))) {
        test.code.iter().for_each(|(id, operands)| function.set_operands(*id, operands));
        take_sources(function, test.block, &saves[..before]);
        let exit = block_on_edge(function, continuations, test.block, test.exit.0);
        take_sources(function, exit, &saves[..test.saves]);
        for (id, operands) in &test.exit.1 {
            let mut instr = function[*id];
            instr.number = None;
            function.append(exit, instr, operands);
        }
        frameless.extend([test.block, exit]);
    }
    let body = block_on_edge(function, continuations, last.block, last.next);
    take_sources(function, body, &saves[..last.saves]);
    for save in &saves[..last.saves] {
        function.place(save.id, Position::End(body));
        function.set_operands(save.id, &[Operand::def(save.to), Operand::read(save.from)]);
    }
    function[body].successors.push(Successor { block: last.next, probability: None });
    continuations[body.index()] = Some(last.next);
    Some((frameless, body))
}

/// Puts the frameless blocks first, and then the others from `body` on, so that no chain of them breaks.
pub(super) fn put_first(function: &mut Function, frameless: &[BlockId], body: BlockId) {
    let (mut layout, mut rest): (Vec<_>, Vec<_>) =
        function.layout().iter().partition(|block| frameless.contains(block));
    layout.sort_by_key(|block| frameless.iter().position(|it| it == block).map(|at| (at % 2, at)));
    let start = rest.iter().position(|&block| block == body).unwrap_or(0);
    rest.rotate_left(start);
    layout.append(&mut rest);
    function.set_layout(layout);
}

fn predecessors(function: &Function, block: BlockId) -> usize {
    function.layout().iter().filter(|&&from| function[from].has_successor(block)).count()
}

/// An empty block that takes the place of `to` for `from`.
fn block_on_edge(
    function: &mut Function,
    continuations: &mut Continuations,
    from: BlockId,
    to: BlockId,
) -> BlockId {
    let block = function.add_block();
    let new = |old| if old == to { block } else { old };
    function[block].live_ins = function[to].live_ins.clone();
    function[from].successors.iter_mut().for_each(|edge| edge.block = new(edge.block));
    function.retarget_terminators(from, new);
    continuations.resize(function.block_count(), None);
    continuations[from.index()] = continuations[from.index()].map(new);
    block
}

/// Has a block expect the sources of these copies, and not their results.
fn take_sources(function: &mut Function, block: BlockId, saves: &[Save]) {
    let (machine, live_ins) = (function.machine(), &mut function[block].live_ins);
    for save in saves {
        live_ins.retain(|it| !machine.overlaps(it.reg, save.to) && it.reg != save.from);
        live_ins.push(save.from.into());
    }
}

struct Tracer<'t> {
    function: &'t Function,
    continuations: &'t Continuations,
    abi: &'t StackAbi,
}

impl Tracer<'_> {
    fn test(&self, block: BlockId, saves: &mut Vec<Save>) -> Option<Test> {
        let function = self.function;
        let &[a, b] = &*function[block].successors else { return None };
        self.continuations[block.index()].filter(|_| !is_pinned(&function[block]))?;
        let mut ways = [(a.block, b.block), (b.block, a.block)].into_iter();
        let (path, next) = ways.find_map(|(out, next)| Some((self.path_out(out)?, next)))?;
        if is_pinned(&function[next])
            || function[next].live_ins.iter().any(|it| Some(it.reg) == self.abi.flags)
            || self.real(block).nth(LONGEST_TEST).is_some()
        {
            return None;
        }
        let mut code = Code::new();
        for id in function.instrs(block) {
            match self.as_save(id, saves) {
                Some(save) => saves.push(save),
                None => code.push((id, self.unsaved(id, saves)?)),
            }
        }
        // On the way out, a source may be overwritten once its copy is no longer read.
        let (mut left, mut exit) = (saves.clone(), Code::new());
        for id in path.iter().flat_map(|&block| function.instrs(block)) {
            exit.push((id, self.renamed(id, &left)?));
            left.retain(|save| !self.writes(id, save.from));
        }
        Some(Test { block, code, saves: saves.len(), exit: (path[0], exit), next })
    }

    fn real(&self, block: BlockId) -> impl Iterator<Item = InstrId> {
        self.function.instrs(block).filter(|&id| !self.function[id].is_debug())
    }

    /// The few short blocks that lead from this one straight to a return.
    fn path_out(&self, mut block: BlockId) -> Option<SmallVec<[BlockId; 3]>> {
        let (function, mut path) = (self.function, SmallVec::<[BlockId; 3]>::new());
        while path.len() < path.inline_size() && !is_pinned(&function[block]) {
            path.push(block);
            match (function[block].successors.len(), self.continuations[block.index()]) {
                (0, _) => {
                    let all = || path.iter().flat_map(|&block| self.real(block));
                    let has = |id, flag| function.descriptor(id).flags().contains(flag);
                    let ends = all().nth(LONGEST_EXIT).is_none()
                        && self.real(block).last().is_some_and(|id| has(id, OpcodeFlags::RETURN))
                        && all().all(|id| is_copyable(function, id))
                        && all().filter(|&id| has(id, OpcodeFlags::TERMINATOR)).count() == 1;
                    return ends.then_some(path);
                }
                (1, Some(next)) => block = next,
                _ => break,
            }
        }
        None
    }

    fn as_save(&self, id: InstrId, earlier: &[Save]) -> Option<Save> {
        let (function, abi) = (self.function, self.abi);
        let (Opcode::COPY, &[Operand::Reg(to), Operand::Reg(from)]) =
            (function[id].opcode, function.operands(id))
        else {
            return None;
        };
        let (to, from) = (to.reg.phys()?, from.reg.phys().filter(|_| from.reads())?);
        let is_new = earlier.iter().all(|it| !function.machine().overlaps(it.to, to));
        let is_saved =
            abi.guards(function, to) && !function.machine().overlaps(to, abi.stack_pointer);
        (is_new && is_saved && !abi.guards(function, from) && !function.machine().is_constant(from))
            .then_some(Save { id, to, from })
    }

    fn writes(&self, id: InstrId, reg: PhysReg) -> bool {
        self.function.effects(id).defs().any(|def| self.function.machine().overlaps(def, reg))
    }

    /// As `renamed`, for an instruction that the copies have to be moved past.
    fn unsaved(&self, id: InstrId, saves: &[Save]) -> Option<Operands> {
        self.renamed(id, saves).filter(|_| !saves.iter().any(|save| self.writes(id, save.from)))
    }

    /// Its operands with the sources of the copies for their results, if it then needs no frame.
    fn renamed(&self, id: InstrId, saves: &[Save]) -> Option<Operands> {
        let (function, machine) = (self.function, self.function.machine());
        let (mut operands, slots) =
            (Operands::from_slice(function.operands(id)), function.descriptor(id).operands());
        let is_debug = function[id].is_debug();
        for (position, operand) in operands.iter_mut().enumerate() {
            let Some(operand) = operand.as_reg_mut().filter(|it| !it.is_def()) else { continue };
            let Some(old) = operand.reg.phys() else { continue };
            operand.flags -= RegFlags::KILL;
            // Any class that has the one register has to have the other, as far as can be told.
            let fits =
                |new| match slots.get(position).and_then(|&it| function.subtarget().slot_class(it))
                {
                    Some(class) => machine.class_contains(class, new),
                    None => is_debug || function[id].opcode == Opcode::COPY && position == 1,
                };
            let source = |save: &Save| match save.to == old {
                true => Some(save.from),
                false => {
                    machine.sub_register(save.from, machine.sub_reg_index_between(save.to, old)?)
                }
            };
            match saves.iter().find_map(source).filter(|&new| fits(new)) {
                Some(new) => operand.reg = new.into(),
                None if is_debug && self.abi.guards(function, old) => {
                    operand.reg = dagmir_mir::Reg::NONE
                }
                None => {}
            }
        }
        self.abi.is_frameless(function, id, &operands).then_some(operands)
    }
}
