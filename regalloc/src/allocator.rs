//! The passes in their order.

use std::borrow::Cow;
use std::fmt;

use dagmir_mir::machine::{Machine, Opcode, PhysReg};
use dagmir_mir::{Function, Globals, Operand, Properties, RegOperand, RegSet, Stage, verify};
use dagmir_passes::{Frames, expand_pseudos};

use crate::assign::{Problem, assign};
use crate::liveness::Flow;
use crate::locals::separate_locals;
use crate::lower::{coalesce, leave_ssa, protect_returns_twice};
use crate::refusals::{refuse_instructions, refuse_skipped_defs};
use crate::registers::{RegisterInfo, Registers};
use crate::rewrite::rewrite;
use crate::scan::Scan;
use crate::{Error, ErrorKind, Frame, Hooks};

/// Choices that the function itself does not record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Leaves the frame pointer alone even if the frame does not need it. This is the default, as
    /// it is right whatever the IR's `frame-pointer` attribute says.
    pub keep_frame_pointer: bool,
    /// Runs the verifier on the input first, which is the default. Without that, a function that
    /// it would refuse may cause a panic.
    pub verify: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { keep_frame_pointer: true, verify: true }
    }
}

/// Gives physical registers to functions of one machine. It keeps its tables and buffers from one
/// function to the next.
///
/// ```
/// use dagmir_mir::{Module, machine::Machine};
/// use dagmir_regalloc::{Allocator, NoHooks, Options, check};
///
/// let machine = Machine::parse(
///     "dagmir-target 1
///      machine tiny
///      registers r{0..7}
///      class gpr bits(32): r0..r7
///      opcode NEG (def gpr, gpr)
///      opcode RET (gpr) terminator return barrier",
/// )?.leak();
/// let text = "name: f
/// body: |
///   bb.0:
///     liveins: $r3
///     %0:gpr = COPY $r3
///     %1:gpr = NEG %0
///     RET %1";
/// let function = &Module::parse(text, machine)?.functions[0];
/// let allocated = Allocator::new(machine, &NoHooks).allocate(function, Options::default())?;
/// assert!(allocated.body_text().contains("renamable $r0 = NEG killed renamable $r3"));
/// check(function, &allocated, &NoHooks)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Allocator<'h> {
    info: RegisterInfo<'h>,
    scan: Scan,
    frames: Option<&'h dyn Frames>,
    is_greedy: bool,
}

impl<'h> Allocator<'h> {
    /// An allocator for the functions of `machine`.
    pub fn new(machine: &'static Machine, hooks: &'h dyn Hooks) -> Allocator<'h> {
        Allocator {
            info: RegisterInfo::new(machine, hooks),
            scan: Scan::default(),
            frames: None,
            is_greedy: false,
        }
    }

    /// Leaves these registers alone, beside those that the machine and each function reserve.
    #[must_use]
    pub fn sparing(mut self, registers: impl IntoIterator<Item = PhysReg>) -> Allocator<'h> {
        self.info.spared = registers.into_iter().collect();
        self
    }

    /// Gives all functions to the greedy allocator, and not only those that the scan does not take.
    /// It works on live intervals, and is slower.
    #[must_use]
    pub fn greedy(mut self) -> Allocator<'h> {
        self.is_greedy = true;
        self
    }

    /// Allocates for [`FrameBuilder`](dagmir_passes::FrameBuilder) and not for `llc`, and so sets
    /// aside only the pointers that it will use.
    #[must_use]
    pub fn for_frames(mut self, frames: &'h dyn Frames) -> Allocator<'h> {
        self.frames = Some(frames);
        self
    }

    /// The function with physical registers only, after [`expand_pseudos`]. Its blocks and
    /// instructions keep their handles.
    pub fn allocate(&mut self, original: &Function, options: Options) -> Result<Function, Error> {
        self.admit(original, options)?;
        let input = prepared(original, self.info.hooks)?.into_owned();
        self.allocate_prepared(input, options).map_err(|error| error.seen_from(original))
    }

    /// The same for a function that has just been emitted and given to [`expand_pseudos`], with its calls
    /// that return twice marked. It is not walked again to see that all that holds.
    pub fn allocate_emitted(
        &mut self,
        function: Function,
        options: Options,
    ) -> Result<Function, Error> {
        self.refuse_unsupported(&function)?;
        let mut input = Cow::Owned(function);
        separate_locals(&mut input, self.info.hooks);
        self.allocate_prepared(input.into_owned(), options)
    }

    fn allocate_prepared(
        &mut self,
        mut function: Function,
        options: Options,
    ) -> Result<Function, Error> {
        let frame = Frame::of(&function, options.keep_frame_pointer);
        let pointers = match self.frames.and_then(|frames| frames.abi(function.subtarget())) {
            Some(abi) => frame.pointers(abi),
            None => self.info.hooks.frame_pointers(self.info.machine, frame),
        };
        let registers = self.info.registers(&function, pointers);
        if self.is_greedy || self.scan.allocate(&mut function, &registers).is_none() {
            let kept = [pointers, &assumed_pointers(&function)].concat();
            let greedy =
                allocate_greedily(function.clone(), &self.info.registers(&function, &kept));
            function = greedy.map_err(|error| error.seen_from(&function))?;
        }
        self.info.hooks.peephole(&mut function);
        Ok(function)
    }

    fn admit(&self, function: &Function, options: Options) -> Result<(), Error> {
        if !std::ptr::eq(function.machine(), self.info.machine) {
            return refuse(function, "the function is for another machine");
        }
        if options.verify {
            verify(function).map_err(|faults| Error::new(function, None, faults.into()))?;
        }
        if !function.properties.intersects(Properties::UNVERIFIED)
            && let Err(wrong) = function.expect_stage(&[Stage::Selected])
        {
            return Err(Error::new(function, function.first_generic_instr(), wrong.into()));
        }
        self.refuse_unsupported(function)?;
        refuse_skipped_defs(function)
    }

    fn refuse_unsupported(&self, function: &Function) -> Result<(), Error> {
        if function.properties.intersects(Properties::UNVERIFIED) {
            return refuse(function, "the function is marked as one that does not verify");
        }
        self.info.hooks.refusal(function).map_or(Ok(()), |why| refuse(function, why))
    }
}

fn refuse(function: &Function, why: &'static str) -> Result<(), Error> {
    Err(Error::new(function, None, ErrorKind::Unsupported(why)))
}

/// The frame pointers that a block reads with no def and no live-in, as if they were reserved.
fn assumed_pointers(function: &Function) -> Vec<PhysReg> {
    let machine = function.machine();
    let is_assumed = |&pointer: &PhysReg| {
        let is_part = |reg| machine.overlaps(reg, pointer);
        let has = |id, role: fn(&RegOperand) -> bool| {
            let operands = function.operands(id).iter().filter_map(Operand::as_reg);
            operands.filter(|it| role(it)).filter_map(|it| it.reg.phys()).any(is_part)
        };
        function.layout().iter().any(|&block| {
            let mut instrs = function.instrs(block).filter(|&id| !function[id].is_debug());
            let first = instrs.find(|&id| has(id, |_| true));
            first.is_some_and(|id| has(id, RegOperand::reads))
                && !function[block].live_ins.iter().any(|live_in| is_part(live_in.reg))
        })
    };
    machine.frame_pointers().iter().copied().filter(is_assumed).collect()
}

/// For the functions that the scan does not take.
fn allocate_greedily(mut function: Function, registers: &Registers<'_>) -> Result<Function, Error> {
    refuse_instructions(&function)?;
    let edges = leave_ssa(&mut function, registers)?;
    let flow = Flow::new(&function);
    coalesce(&mut function, registers, &flow)?;
    protect_returns_twice(&mut function, registers, &flow)?;
    let problem = Problem::new(&function, registers, flow)?;
    let assignment = assign(&function, &problem)?;
    rewrite(&mut function, &problem, &assignment);
    edges.remove_unused(&mut function);
    Ok(function)
}

/// What allocation starts from, and so what the checker holds its result against.
pub(crate) fn prepared<'f>(
    function: &'f Function,
    hooks: &dyn Hooks,
) -> Result<Cow<'f, Function>, Error> {
    let mut input = expand_pseudos(function, hooks.pseudos()).map_err(|pseudo| {
        let instr = function.all_instrs().find(|&id| id == pseudo.instr);
        Error::new(function, instr, ErrorKind::Pseudo(Box::new(pseudo)))
    })?;
    if !input.properties.contains(Properties::TRACKS_LIVENESS) {
        track_liveness(input.to_mut());
        verify(&input).map_err(|faults| Error::new(function, None, faults.into()))?;
    }
    if function.names_returns_twice(&Globals::new()) {
        input.to_mut().properties |= Properties::RETURNS_TWICE;
    }
    separate_locals(&mut input, hooks);
    Ok(input)
}

/// Lists the arguments of a function that has left them out. Any other live-in has to be there.
fn track_liveness(function: &mut Function) {
    function.properties |= Properties::TRACKS_LIVENESS;
    let Some(&entry) = function.layout().first() else { return };
    let (mut known, mut arguments) = (RegSet::new(function.machine()), Vec::new());
    function[entry].live_ins.iter().for_each(|live_in| known.insert(live_in.reg));
    for id in function.instrs(entry).filter(|&id| !function[id].is_debug()) {
        if let (Opcode::COPY, [_, Operand::Reg(source)]) =
            (function[id].opcode, function.operands(id))
            && let Some(reg) = source.reg.phys().filter(|&reg| !known.contains(reg))
        {
            arguments.push(reg.into());
            known.insert(reg);
        }
        function.effects(id).add_written(&mut known);
    }
    function[entry].live_ins.append(&mut arguments);
}

impl fmt::Debug for Allocator<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Allocator").field(&self.info.machine.name()).finish()
    }
}
