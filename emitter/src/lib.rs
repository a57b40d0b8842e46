//! Turns scheduled DAGs into machine instructions, as LLVM 22 does.
//!
//! An [`Emitter`] takes a [`dagmir_dag::Function`] and gives a [`dagmir_mir::Function`] in SSA form.
//! It knows no target by name: what a description cannot say comes from the target's [`Hooks`].
//!
//! To read the source, start at `function.rs`, and go on to `schedule.rs` and `node/`. Those hold
//! the rules, each a method of one context, `Emission`. `fast/` changes nothing but the speed.

mod accepted;
mod blame;
mod constraint;
mod debug;
mod emission;
mod explain;
mod fast;
mod finish;
mod function;
mod hooks;
mod names;
mod node;
mod opcodes;
mod order;
mod phi;
mod schedule;
mod small;
mod stack_protector;

use dagmir_dag::{self as dag, Error, ErrorKind, Order, Scheduler};
use dagmir_mir::machine::{Machine, Opcode};
use dagmir_mir::{self as mir, Fault, Properties, SavedFlags};

pub use accepted::{Accepted, Addresses, Registers};
use emission::{Buffers, Emission};
pub use explain::{Explanations, Narrowing, Reason};
use fast::Templates;
pub use hooks::{Emitted, Extension, Hooks, NoHooks};
use opcodes::{Limits, Opcodes};

type Result<T = ()> = std::result::Result<T, Error>;

/// Emits functions for one machine. Keep it between functions, and it keeps its buffers.
pub struct Emitter {
    machine: &'static Machine,
    hooks: &'static dyn Hooks,
    limits: Option<Limits>,
    buffers: Option<Buffers>,
    fast_buffers: fast::Buffers,
    /// For the subtarget of the last function.
    tables: Option<(Opcodes, Templates)>,
}

impl Emitter {
    /// An emitter for `machine`. A machine that needs no hooks takes [`NoHooks`].
    pub fn new(machine: &'static Machine, hooks: &'static dyn Hooks) -> Emitter {
        let fast_buffers = Default::default();
        Emitter { machine, hooks, limits: None, buffers: None, fast_buffers, tables: None }
    }

    /// The same, which asks `limits` about the operands of which [`Hooks::accepted`] says nothing.
    #[must_use]
    pub fn with_limits(
        self,
        limits: impl Fn(Opcode, usize) -> Option<Accepted> + Send + Sync + 'static,
    ) -> Emitter {
        Emitter { limits: Some(std::sync::Arc::new(limits)), tables: None, ..self }
    }

    /// The machine function for `function`, or the first fault in it.
    ///
    /// A DAG that has no schedule is emitted in source order. The result passes [`mir::verify`].
    pub fn emit(&mut self, function: &dag::Function) -> Result<mir::Function> {
        let fast = self.run(function, None);
        if !cfg!(debug_assertions)
            && let Ok((emitted, _)) = fast
        {
            return Ok(emitted);
        }
        // Only the rules find the first fault for sure, and know the node behind an instruction.
        let by_rules = self.explain(function).map(|(emitted, _)| emitted);
        debug_assert_eq!(
            fast.ok().map(|(emitted, _)| emitted.to_string()),
            by_rules.as_ref().ok().map(ToString::to_string),
            "the fast path differs from the rules for\n{function}"
        );
        by_rules
    }

    /// Like [`Emitter::emit`], and also says where each instruction came from, and why.
    pub fn explain(&mut self, function: &dag::Function) -> Result<(mir::Function, Explanations)> {
        let (emitted, explanations) = self.run(function, Some(Box::default()))?;
        Ok((emitted, *explanations.unwrap_or_default()))
    }

    /// It takes the fast path unless it is to explain.
    fn run(
        &mut self,
        function: &dag::Function,
        explanations: Option<Box<Explanations>>,
    ) -> Result<(mir::Function, Option<Box<Explanations>>)> {
        if !std::ptr::eq(function.machine(), self.machine) {
            let (expected, found) = (self.machine.name().into(), function.machine().name().into());
            let kind = ErrorKind::WrongTarget { expected, found };
            return Err(Error::in_function(function.shell(), None, kind));
        }
        if !function.is_scheduled() {
            let mut function = function.clone();
            Scheduler::new(Order::default()).schedule(&mut function)?;
            return self.run(&function, explanations);
        }
        let subtarget = function.shell().subtarget();
        self.tables.take_if(|(opcodes, _)| !opcodes.are_for(subtarget));
        let new = || {
            let opcodes = Opcodes::new(subtarget, self.hooks, self.limits.clone());
            let templates = Templates::new(&opcodes);
            (opcodes, templates)
        };
        let (opcodes, templates) = self.tables.get_or_insert_with(new);
        let buffers = self.buffers.take().unwrap_or_default();
        let mut emission = Emission::new(function, self.hooks, opcodes, buffers, explanations);
        let mut is_proven = false;
        if emission.explanations.is_some() {
            emission.emit_function()?;
        } else {
            (emission, is_proven) =
                fast::emit_function(emission, templates, &mut self.fast_buffers)?;
        }
        check(&emission, is_proven)?;
        self.buffers = Some(emission.buffers);
        Ok((emission.out, emission.explanations))
    }
}

/// Verifies a finished function, unless that `is_proven` needless, and checks its use of flags.
fn check(emission: &Emission<'_>, is_proven: bool) -> Result {
    let Emission { dag, out, explanations, copies_flags, .. } = emission;
    let blame = |place, kind| blame::node(dag, out, explanations.as_deref(), place, kind);
    if !is_proven && let Err(faults) = mir::verify(out) {
        let Fault { kind, block, instr, .. } = faults.faults[0].clone();
        return Err(blame((block, instr), ErrorKind::Unsound(kind)));
    }
    let is_checked =
        *copies_flags && !dag.frame().lenient && !out.properties.intersects(Properties::UNVERIFIED);
    if is_checked && let Err((instr, misuse)) = SavedFlags::of(out) {
        return Err(blame((out[instr].block(), Some(instr)), ErrorKind::Flags(misuse)));
    }
    Ok(())
}

impl std::fmt::Debug for Emitter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Emitter").field(&self.machine.name()).finish()
    }
}
