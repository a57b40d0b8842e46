//! A machine with few registers, and with every constraint that the allocator knows.

use std::sync::LazyLock;

use dagmir_mir::machine::Machine;
use dagmir_mir::{BlockId, Function, InstrId, Module, Operand, StackSlot};
use dagmir_regalloc::{Allocator, Error, Hooks, Options, Template, Transfer};

const DESCRIPTION: &str = "dagmir-target 1
machine toy
registers r{0..5} sp zero flags h{0..5} d{0..2}
constant zero
reserved sp
index half bits(16) offset(0)
index lo bits(32) offset(0)
index hi bits(32) offset(32)
index hi_half bits(16) offset(32)
parts r0..r5: half = h0..h5
parts d0..d2: lo = r0..r4/2, hi = r1..r5/2, half = h0..h4/2, hi_half = h1..h5/2
class source bits(32): r0..r5 sp zero
class word bits(32): r0..r5
class low bits(32): r0 r1
class short bits(16): h0..h5
class pair bits(64): d0..d2
mask kept: r4 r5 d2 sp
callee-saved r4 r5
opcode LI (def word, imm) rematerializable cheap-as-move
opcode ADD (def word, word tied(0), source) commutable defs(flags)
opcode ADDM (def word, word tied(0), any, imm) may-load defs(flags)
opcode SUB (def word, source, source)
opcode SHIFT (def low, low, word)
opcode WIDEN (def word, short)
opcode MULW (def pair early-clobber, word, word)
opcode MUL (def word early-clobber, word, word)
opcode USE (pair, short) side-effects
opcode LOAD (def reg, any, imm) may-load
opcode STORE (reg, any, imm) may-store
opcode CALL () call
opcode B (any) branch terminator barrier
opcode BNE (any, any, imm) branch terminator
opcode SWITCH (word) branch indirect-branch terminator barrier
opcode RET () return terminator barrier
";

static MACHINE: LazyLock<Machine> = LazyLock::new(|| Machine::parse(DESCRIPTION).unwrap());

pub(crate) struct Toy;

fn template(opcode: &str, operands: impl IntoIterator<Item = Operand>) -> Option<Template> {
    Some(Template::new(MACHINE.opcode(opcode).unwrap(), operands))
}

fn is_add(function: &Function, id: InstrId) -> bool {
    MACHINE.opcode_name(function[id].opcode) == "ADD"
}

impl Hooks for Toy {
    fn transfer(&self, request: &Transfer<'_>) -> Option<Template> {
        template(
            request.pick("STORE", "LOAD"),
            [request.operand(), Operand::Stack(request.slot), Operand::Imm(0)],
        )
    }

    fn jump(&self, to: BlockId) -> Option<Template> {
        template("B", [Operand::Block(to, Default::default())])
    }

    fn commute(&self, function: &mut Function, id: InstrId) -> bool {
        is_add(function, id)
    }

    fn fold(
        &self,
        function: &Function,
        id: InstrId,
        positions: &[usize],
        slot: StackSlot,
    ) -> Option<Template> {
        let &[def, tied, Operand::Reg(folded), flags] = function.operands(id) else { return None };
        let operands = [def, tied, Operand::Stack(slot), Operand::Imm(0), flags];
        template("ADDM", operands)
            .filter(|_| is_add(function, id) && positions == [2] && folded.sub.is_none())
    }
}

pub(crate) fn parse(body: &str) -> Function {
    let text =
        format!("name: f\ntracksRegLiveness: true\nbody: |\n  {}\n", body.replace('\n', "\n  "));
    Module::parse(&text, &MACHINE)
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
        .functions
        .remove(0)
}

pub(crate) fn allocate(function: &Function, hooks: &dyn Hooks) -> Result<Function, Error> {
    Allocator::new(&MACHINE, hooks).allocate(function, Options::default())
}

pub(crate) fn allocate_greedily(function: &Function) -> Function {
    Allocator::new(&MACHINE, &Toy).greedy().allocate(function, Options::default()).unwrap()
}
