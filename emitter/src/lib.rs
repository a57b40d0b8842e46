//! Turns scheduled DAGs into machine instructions, as LLVM 22 does.
//!
//! An [`Emitter`] takes a [`dagmir_dag::Function`] and gives a [`dagmir_mir::Function`] in SSA form.
//! It knows no target by name: what a description cannot say comes from the target's [`Hooks`].

mod assurance;
mod attachments;
mod call;
mod copy;
mod debug;
mod def;
mod demand;
mod emission;
mod explain;
mod fill;
mod finish;
mod hooks;
mod inline_asm;
mod instr;
mod names;
mod operand;
mod order;
mod pattern;
mod phi;
mod physical;
mod plain;
mod pool;
mod recipe;
mod refusal;
mod schedule;
mod split;
mod statepoint;
mod sub_register;
mod way;

use dagmir_dag::{self as dag, Error, ErrorKind, Item, Order, Scheduler};
use dagmir_mir::machine::Machine;
use dagmir_mir::{self as mir, Fault, Position, Properties, SavedFlags};

use emission::{Buffers, Emission};
pub use explain::{Explanations, Narrowing, Reason};
pub use hooks::{Accepted, Emitted, Extension, Hooks, NoHooks};
use recipe::Recipes;

type Result<T = ()> = std::result::Result<T, Error>;

/// Emits functions for one machine. Keep it between functions, and it keeps its buffers.
pub struct Emitter {
    machine: &'static Machine,
    hooks: &'static dyn Hooks,
    buffers: Option<Buffers>,
    recipes: Option<Recipes>,
}

impl Emitter {
    /// An emitter for `machine`. A machine that needs no hooks takes [`NoHooks`].
    pub fn new(machine: &'static Machine, hooks: &'static dyn Hooks) -> Emitter {
        Emitter { machine, hooks, buffers: None, recipes: None }
    }

    /// The machine function for `function`, or the first fault in it.
    ///
    /// A DAG that has no schedule is emitted in source order. The result passes [`mir::verify`].
    pub fn emit(&mut self, function: &dag::Function) -> Result<mir::Function> {
        // Only explaining finds the first fault for sure, and knows the node behind an instruction.
        let (emitted, _) =
            self.run(function, None).or_else(|_| self.run(function, Some(Box::default())))?;
        Ok(emitted)
    }

    /// Like [`Emitter::emit`], and also says where each instruction came from, and why.
    pub fn explain(&mut self, function: &dag::Function) -> Result<(mir::Function, Explanations)> {
        let (emitted, explanations) = self.run(function, Some(Box::default()))?;
        Ok((emitted, *explanations.unwrap_or_default()))
    }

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
        let recipes =
            Recipes::for_subtarget(function.shell().subtarget(), self.hooks, self.recipes.take());
        let recipes = self.recipes.insert(recipes);
        let buffers = self.buffers.take().unwrap_or_default();
        let mut emission = Emission::new(function, self.hooks, recipes, buffers, explanations);
        let is_assured = emission.function()?;
        let Emission { out, buffers, explanations, copies_flags, .. } = emission;
        self.buffers = Some(buffers);
        if !is_assured && let Err(faults) = mir::verify(&out) {
            let Fault { kind, block, instr, .. } = faults.faults[0].clone();
            let explanations = explanations.unwrap_or_default();
            return Err(refusal::of(
                function,
                &out,
                &explanations,
                (block, instr),
                ErrorKind::Unsound(kind),
            ));
        }
        let is_checked = copies_flags
            && !function.frame().lenient
            && !out.properties.intersects(Properties::UNVERIFIED);
        if is_checked && let Err((instr, misuse)) = SavedFlags::of(&out) {
            let (place, explanations) =
                ((out[instr].block(), Some(instr)), explanations.unwrap_or_default());
            return Err(refusal::of(
                function,
                &out,
                &explanations,
                place,
                ErrorKind::Flags(misuse),
            ));
        }
        Ok((out, explanations))
    }
}

impl std::fmt::Debug for Emitter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Emitter").field(&self.machine.name()).finish()
    }
}

impl Emission<'_> {
    /// Says whether the result is sure to pass the verifier.
    fn function(&mut self) -> Result<bool> {
        if let Some(position) = self.out.vregs.classes().iter().position(Option::is_none) {
            let reg = mir::VReg::from_index(position);
            let what = format!("what `{}` carries", self.out.reg_text(reg));
            return Err(Error::in_function(&self.out, None, ErrorKind::NoClass { what }));
        }
        self.phis()?;
        for item in self.dag.items() {
            self.enter(item.block());
            match *item {
                Item::Dag(ref dag) => self.scheduled_dag(dag)?,
                Item::Literal(block, instr) => {
                    self.out.place(instr, Position::End(block));
                    self.assure_literal(instr);
                    self.note_foreign(instr);
                    self.buffers.debug.has_lost_count |= self.out[instr].is_debug();
                }
                Item::Split { from, to } => self.split(from, to),
            }
        }
        self.leave_all();
        self.finish()?;
        Ok(self.is_assured())
    }
}
