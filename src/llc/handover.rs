//! Works out what to give `llc` for a module, and refuses what it would get wrong.
//!
//! MIR leaves out some of what LLVM knows about a function. Where `llc` needs that, it crashes or
//! makes another program, and never says why.

use std::borrow::Cow;
use std::fmt::Write;

use dagmir_mir::machine::{Opcode, Subtarget};
use dagmir_mir::text::{
    ir_globals, ir_triple, ir_with_processors, ir_without_attribute, write_ir_module,
};
use dagmir_mir::{BlockFlags, BlockId, Function, Module, Operand, Properties, Stage};
use dagmir_passes::{expand_pseudos, refuse_pseudos};
use dagmir_targets::{LlvmBackEnd, Target};

use super::options::Options;
use crate::Error;

pub(super) struct Handover<'a> {
    module: &'a Module,
    target: Target,
    llvm: LlvmBackEnd,
    options: &'a Options,
}

fn refusal(function: &Function, why: impl ToString) -> Error {
    Error::Symbol { name: function.name().into(), why: why.to_string() }
}

impl<'a> Handover<'a> {
    pub(super) fn new(
        module: &'a Module,
        target: Target,
        options: &'a Options,
    ) -> Result<Self, Error> {
        let lack = || Error::unsupported(target, "back end in LLVM");
        let is_foreign = |function: &&Function| !std::ptr::eq(function.machine(), target.machine);
        match module.functions.iter().find(is_foreign) {
            Some(other) => Err(refusal(other, "is for another target")),
            None => Ok(Handover { module, target, llvm: target.llvm.ok_or_else(lack)?, options }),
        }
    }

    /// The MIR file. Its functions must verify.
    pub(super) fn text(&self) -> Result<String, Error> {
        let (own, functions) = (self.module.ir.as_deref(), &self.module.functions);
        let stated =
            ir_with_processors(own, functions.iter().map(|it| (it.name(), it.subtarget())));
        let mut text = String::new();
        match stated.as_deref().or(own) {
            // `llc` gives its `-mcpu` only to the functions that name no processor.
            Some(ir) if self.options.value("mcpu").is_some() => {
                write_ir_module(&mut text, &ir_without_attribute(ir, "target-cpu"));
            }
            Some(ir) => write_ir_module(&mut text, ir),
            None => {}
        }
        let globals = ir_globals(own.unwrap_or_default());
        for function in functions {
            let mut function = self.prepared(function)?;
            if function.names_returns_twice(&globals) {
                function.to_mut().properties |= Properties::RETURNS_TWICE;
            }
            let _ = write!(text, "{function}");
        }
        Ok(text)
    }

    fn prepared(&self, function: &'a Function) -> Result<Cow<'a, Function>, Error> {
        let (stage, pseudos) = (function.stage(), self.target.allocation.pseudos());
        let unexpanded = |pseudo| refusal(function, format_args!("cannot be compiled: {pseudo}"));
        let prepared = match stage {
            Stage::Selected if self.options.start_late(self.llvm.selection_pass) => {
                expand_pseudos(function, pseudos).map_err(unexpanded)?
            }
            // Our own expansion may take it out of the way.
            Stage::Selected if self.obstacle(function).is_some() => {
                expand_pseudos(function, pseudos).unwrap_or(Cow::Borrowed(function))
            }
            _ => Cow::Borrowed(function),
        };
        if let Some(why) = self.obstacle(&prepared) {
            return Err(refusal(function, why));
        }
        if stage > Stage::Selected {
            refuse_pseudos(function, pseudos).map_err(unexpanded)?;
        }
        if stage == Stage::Allocated
            && self.options.ask_for_frame_pointer()
            && takes_frame_pointer(function)
        {
            let why = "keeps values in the frame pointer that llc is asked to set up: \
                allocate it with `--keep-frame-pointer`";
            return Err(refusal(function, why));
        }
        Ok(prepared)
    }

    fn obstacle(&self, function: &Function) -> Option<&'static str> {
        let is_pad = |&block: &BlockId| function[block].flags.contains(BlockFlags::LANDING_PAD);
        if function.layout().iter().any(is_pad) {
            Some(
                "catches exceptions or cleans up after them, and MIR has no place for the tables that llc would need",
            )
        } else if function.all_instrs().any(|id| function[id].opcode == Opcode::INLINEASM_BR) {
            Some("has an `asm goto`, whose labels llc cannot take from MIR")
        } else {
            (self.llvm.obstacle)(function, self.options.optimise())
        }
    }

    /// Why `llc` has failed with this message, if that is known. The largest suspect is named.
    pub(super) fn diagnose(&self, said: &str) -> Option<Error> {
        let functions = self.module.functions.iter();
        let suspects = functions.filter_map(|it| Some((it, (self.llvm.diagnosis)(it, said)?)));
        let (function, why) = suspects.max_by_key(|(function, _)| function.instr_count())?;
        Some(refusal(function, why))
    }

    /// The flags that come before the user's.
    pub(super) fn flags(&self) -> Result<Vec<String>, Error> {
        // Without the second, gdb finds no source for a caller.
        let mut flags = vec!["-relocation-model=pic".into(), "-generate-arange-section".into()];
        if self.module.ir.as_deref().and_then(ir_triple).is_none() {
            flags.push(format!("-mtriple={}", self.llvm.triple));
        }
        flags.extend(self.common_processor().into_iter().flatten());
        if self.module.functions.iter().any(marks_nameless_object) {
            flags.push("-no-stack-coloring".into());
        }
        if !self.options.choose_start() {
            flags.push(match self.stage()? {
                Some(Stage::Allocated) => "-start-before=stack-slot-coloring".into(),
                _ => format!("-start-after={}", self.llvm.selection_pass),
            });
        }
        Ok(flags)
    }

    fn stage(&self) -> Result<Option<Stage>, Error> {
        let mut common = None;
        for function in &self.module.functions {
            let stage =
                function.expect_stage(&[Stage::Selected, Stage::Allocated]).map_err(|wrong| {
                    let advice = "for any other, tell llc where to go on with `-start-after=PASS`";
                    refusal(function, format_args!("cannot be compiled: {wrong}; {advice}"))
                })?;
            if *common.get_or_insert(stage) != stage {
                return Err(refusal(
                    function,
                    "is at another stage than the module's first function",
                ));
            }
        }
        Ok(common)
    }

    /// What all functions have. An object file's header goes by this, and not by their attributes.
    fn common_processor(&self) -> Option<[String; 2]> {
        let (first, others) = self.module.functions.split_first()?;
        let (first, others) = (first.subtarget(), || others.iter().map(Function::subtarget));
        if others().all(|other| other == first) {
            return Some([
                format!("-mcpu={}", first.cpu()),
                format!("-mattr={}", first.features()),
            ]);
        }
        let usual = Subtarget::new(first.machine(), "", "").ok()?;
        let shared = first
            .enabled_features()
            .filter(|&it| !usual.has(it) && others().all(|other| other.has(it)));
        let names: Vec<_> =
            shared.map(|it| format!("+{}", first.machine().feature_name(it))).collect();
        Some([format!("-mcpu={}", usual.cpu()), format!("-mattr={}", names.join(","))])
    }
}

fn takes_frame_pointer(function: &Function) -> bool {
    let pointers = function.machine().frame_pointers().iter().take(1);
    let is_pointer = |def| pointers.clone().any(|&reg| function.machine().overlaps(reg, def));
    function.all_instrs().any(|id| function.effects(id).defs().any(is_pointer))
}

/// `llc` finds an object's `alloca` by name, and crashes when it shares out the room of one without.
fn marks_nameless_object(function: &Function) -> bool {
    let starts = function.all_instrs().filter(|&id| function[id].opcode == Opcode::LIFETIME_START);
    let mut operands = starts.flat_map(|id| function.operands(id));
    operands.any(|it| matches!(*it, Operand::Stack(slot) if function[slot].name.is_empty()))
}
