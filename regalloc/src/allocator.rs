//! The passes in their order.

use std::borrow::Cow;
use std::fmt;

use dagmir_mir::machine::{Machine, PhysReg};
use dagmir_mir::{Function, Globals, InstrFlags, InstrId, Properties, Stage, verify};
use dagmir_passes::{Frames, expand_pseudos};

use crate::assign::{Matrix, Problem, assign};
use crate::color::Coloring;
use crate::liveness::Flow;
use crate::locals::separate_locals;
use crate::lower::{coalesce, leave_ssa, protect_returns_twice};
use crate::registers::RegisterInfo;
use crate::rewrite::rewrite;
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
    coloring: Coloring,
    matrix: Matrix,
    frames: Option<&'h dyn Frames>,
}

impl<'h> Allocator<'h> {
    /// An allocator for the functions of `machine`.
    pub fn new(machine: &'static Machine, hooks: &'h dyn Hooks) -> Allocator<'h> {
        Allocator {
            info: RegisterInfo::new(machine, hooks),
            coloring: Coloring::default(),
            matrix: Matrix::default(),
            frames: None,
        }
    }

    /// Leaves these registers alone, beside those that the machine and each function reserve.
    #[must_use]
    pub fn sparing(mut self, registers: impl IntoIterator<Item = PhysReg>) -> Allocator<'h> {
        self.info.spared = registers.into_iter().collect();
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
        self.allocate_prepared(original, &*prepared(original, self.info.hooks)?, options)
    }

    /// The same for a function that has just been emitted and given to [`expand_pseudos`], with its calls
    /// that return twice marked. It is not walked again to see that all that holds.
    pub fn allocate_emitted(
        &mut self,
        original: &Function,
        options: Options,
    ) -> Result<Function, Error> {
        self.refuse_unsupported(original)?;
        let mut input = Cow::Borrowed(original);
        separate_locals(&mut input, self.info.hooks);
        self.allocate_prepared(original, &input, options)
    }

    fn allocate_prepared(
        &mut self,
        original: &Function,
        input: &Function,
        options: Options,
    ) -> Result<Function, Error> {
        let frame = Frame::of(input, options.keep_frame_pointer);
        let pointers = match self.frames.and_then(|frames| frames.abi(input.subtarget())) {
            Some(abi) => frame.pointers(abi),
            None => self.info.hooks.frame_pointers(self.info.machine, frame),
        };
        let registers = self.info.registers(input, pointers);
        let mut function = input.clone();

        let edges =
            leave_ssa(&mut function, &registers).map_err(|error| error.seen_from(original))?;
        if self.coloring.allocate(&mut function, &registers).is_none() {
            let flow = Flow::new(&function);
            coalesce(&mut function, &registers, &flow)?;
            protect_returns_twice(&mut function, &registers, &flow)?;
            let problem = Problem::new(&function, &registers, flow)?;
            let assignment = assign(&function, &problem, &mut self.matrix)
                .map_err(|error| error.seen_from(original))?;
            rewrite(&mut function, &problem, &assignment);
        }
        edges.remove_unused(&mut function);
        registers.hooks.peephole(&mut function);
        Ok(function)
    }

    fn admit(&self, function: &Function, options: Options) -> Result<(), Error> {
        let refuse = |id, why| Err(Error::new(function, id, ErrorKind::Unsupported(why)));
        if !std::ptr::eq(function.machine(), self.info.machine) {
            return refuse(None, "the function is for another machine");
        }
        if options.verify {
            verify(function).map_err(|faults| Error::new(function, None, faults.into()))?;
        }
        if !function.properties.intersects(Properties::UNVERIFIED)
            && let Err(wrong) = function.expect_stage(&[Stage::Selected])
        {
            return Err(Error::new(function, function.first_generic_instr(), wrong.into()));
        }
        self.refuse_unsupported(function)
    }

    fn refuse_unsupported(&self, function: &Function) -> Result<(), Error> {
        let refuse = |id, why| Err(Error::new(function, id, ErrorKind::Unsupported(why)));
        if function.properties.intersects(Properties::UNVERIFIED) {
            return refuse(None, "the function is marked as one that does not verify");
        }
        let is_bundled = |&id: &InstrId| function[id].flags.contains(InstrFlags::BUNDLED);
        if let Some(id) = function.all_instrs().find(is_bundled) {
            return refuse(Some(id), "this instruction is in a bundle");
        }
        self.info.hooks.refusal(function).map_or(Ok(()), |why| refuse(None, why))
    }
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
    if function.names_returns_twice(&Globals::new()) {
        input.to_mut().properties |= Properties::RETURNS_TWICE;
    }
    separate_locals(&mut input, hooks);
    Ok(input)
}

impl fmt::Debug for Allocator<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Allocator").field(&self.info.machine.name()).finish()
    }
}
