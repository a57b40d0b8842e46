//! Checks that a function is well formed.
//!
//! Handles are checked first, since nothing else can be looked up without them. Every other check
//! then runs whatever the rest have found.

mod blocks;
mod fault;
mod generic;
mod handles;
mod instrs;
mod operands;
mod physical;
mod virtuals;

pub use fault::{Fault, FaultKind, Faults};

use crate::machine::{Machine, PhysReg};
use crate::{BlockId, Cfg, Function, InstrId, Properties, RegFlags, RegOperand};

/// Finds all that is wrong with a function.
///
/// What it knows of the target comes from the machine's description. `docs/mir.md` lists the
/// checks.
///
/// ```
/// use dagmir_mir::machine::Machine;
/// use dagmir_mir::{FaultKind, Module, verify};
///
/// let machine = Machine::parse(
///     "dagmir-target 1
///      machine tiny
///      registers r{0..7}
///      class gpr bits(32): r0..r7
///      opcode NEG (def gpr, gpr)",
/// )?.leak();
/// let module = Module::parse("name: f\nbody: |\n  bb.0:\n    %0:gpr = NEG %1:gpr\n", machine)?;
/// let faults = verify(&module.functions[0]).unwrap_err();
/// assert_eq!(faults.faults[0].kind, FaultKind::NoDef("%1".into()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn verify(function: &Function) -> Result<(), Faults> {
    let mut verifier = Verifier::new(function);
    verifier.handles();
    if verifier.faults.is_empty() && !function.properties.intersects(Properties::UNVERIFIED) {
        let cfg = Cfg::new(function);
        verifier.reserved = reserved_units(function);
        verifier.blocks(&cfg);
        function.all_instrs().for_each(|id| verifier.instr(id));
        verifier.virtual_registers(&cfg);
        if function.properties.contains(Properties::TRACKS_LIVENESS) {
            verifier.physical_liveness();
        }
        verifier.sort_faults();
    }
    match verifier.faults {
        faults if faults.is_empty() => Ok(()),
        faults => Err(Faults { function: function.name().to_owned(), faults }),
    }
}

/// Whether one instruction passes, for a pass that can vouch for the rest of what it has made.
pub fn fits_descriptor(function: &Function, id: InstrId) -> bool {
    let mut verifier = Verifier::new(function);
    verifier.instr(id);
    verifier.faults.is_empty()
}

struct Verifier<'f> {
    function: &'f Function,
    machine: &'static Machine,
    /// For each register unit.
    reserved: Vec<bool>,
    /// For each block, the last one that was found to list it as a successor, and whether that one
    /// has an instruction that goes there.
    listed_by: Vec<Option<(BlockId, bool)>>,
    faults: Vec<Fault>,
}

impl<'f> Verifier<'f> {
    fn new(function: &'f Function) -> Verifier<'f> {
        let (reserved, listed_by, faults) = Default::default();
        Verifier { function, machine: function.machine(), reserved, listed_by, faults }
    }

    #[cold]
    fn block_fault(&mut self, block: BlockId, kind: FaultKind) {
        let place = self.block_name(block);
        let fault =
            Fault { kind, block: Some(block), instr: None, operand: None, place, text: None };
        self.faults.push(fault);
    }

    #[cold]
    fn fault(&mut self, id: InstrId, operand: impl Into<Option<usize>>, kind: FaultKind) {
        let block = self.function[id].block();
        let place = block.map(|block| self.block_name(block)).unwrap_or_default();
        let (operand, text) = (operand.into(), Some(self.function.instr_text(id)));
        self.faults.push(Fault { kind, block, instr: Some(id), operand, place, text });
    }

    fn sort_faults(&mut self) {
        if self.faults.len() < 2 {
            return;
        }
        let function = self.function;
        let places = function.layout().iter().flat_map(|&block| {
            let instrs = function.instrs(block).map(Some);
            std::iter::once(None).chain(instrs).map(move |id| (Some(block), id))
        });
        let ranks: rustc_hash::FxHashMap<_, _> = places.zip(0..).collect();
        self.faults.sort_by_key(|fault| (ranks.get(&(fault.block, fault.instr)), fault.operand));
    }

    /// The register operands of an instruction, with their positions.
    fn registers(&self, id: InstrId) -> impl Iterator<Item = (usize, &'f RegOperand)> + use<'f> {
        let operands = self.function.operands(id).iter().enumerate();
        operands.filter_map(|(position, operand)| Some((position, operand.as_reg()?)))
    }

    fn is_reserved(&self, reg: PhysReg) -> bool {
        self.machine.is_constant(reg)
            || self.machine.units(reg).iter().any(|unit| self.reserved[unit.index()])
    }

    fn block_name(&self, block: BlockId) -> String {
        format!("bb.{}", self.function[block].number)
    }
}

/// A frame pointer counts as reserved unless the function shows that it was allocated.
fn reserved_units(function: &Function) -> Vec<bool> {
    let machine = function.machine();
    let mut reserved = vec![false; machine.unit_count()];
    let mut mark = |reg, value| machine.units(reg).iter().for_each(|u| reserved[u.index()] = value);
    machine.frame_pointers().iter().for_each(|&reg| mark(reg, true));
    let operands = function.all_instrs().flat_map(|id| function.operands(id));
    for operand in operands.filter_map(|operand| operand.as_reg()) {
        if let Some(reg) =
            operand.reg.phys().filter(|_| operand.flags.contains(RegFlags::RENAMABLE))
        {
            mark(reg, false);
        }
    }
    function.reserved_registers().for_each(|reg| mark(reg, true));
    reserved
}
