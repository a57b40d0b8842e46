//! Gives an allocated function its frame.
//!
//! From the top, a frame holds the return address or the variadic arguments, the saved registers,
//! the locals, and the arguments of calls. Locals are placed from the stack pointer up, so they are
//! aligned if it is.

mod addresses;
mod hooks;
mod locals;
mod needs;
mod plan;
mod prologue;
mod stack_cursor;
mod survey;
mod wrap;

use std::fmt;

use dagmir_mir::{Function, Properties};

pub use hooks::{Frames, SaveArea, StackAbi};
pub use needs::Frame;
pub use stack_cursor::StackCursor;

use crate::{Editor, FrameError};
use plan::Plan;
use survey::Survey;

/// When a function is to have a frame pointer though it needs none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FramePointer {
    /// Never.
    Omitted,
    /// If it makes a call.
    NonLeaf,
    /// Always.
    Kept,
}

/// Builds the frames of one machine's functions. It keeps its tables and buffers from one function
/// to the next.
pub struct FrameBuilder<'t> {
    target: &'t dyn Frames,
    survey: Survey,
}

impl<'t> FrameBuilder<'t> {
    /// A builder for the functions of `target`.
    pub fn new(target: &'t dyn Frames) -> FrameBuilder<'t> {
        FrameBuilder { target, survey: Survey::default() }
    }

    /// Adds the prologue and the epilogues with their unwind rules, and addresses each stack object
    /// from a register. The function must verify and be allocated, and its blocks keep their order
    /// from then on.
    pub fn build(
        &mut self,
        function: &mut Function,
        asked: FramePointer,
    ) -> Result<(), FrameError> {
        let Some(abi) = self.target.abi(function.subtarget()) else {
            let why = "the target has no calling convention for this processor";
            return Err(FrameError::new(function, None, why));
        };
        self.survey.take(function, abi)?;
        let plan = Plan::new(function, self.target, abi, &self.survey, asked)?;
        if !function.stack_objects().is_empty() {
            function.set_locals_base(plan.locals_base());
        }
        let mut frameless = 0;
        if plan.has_prologue() {
            frameless = wrap::frameless_blocks(function, abi, &self.survey.returns);
            if frameless == 0 {
                prologue::separate_entry(function);
            }
        }
        Editor::edit(function, |editor| {
            self.survey
                .sites
                .iter()
                .rev()
                .try_for_each(|&id| addresses::rewrite(editor, &plan, id))?;
            prologue::insert(editor, &plan, &self.survey.returns, frameless)?;
            editor.lacking.map_or(Ok(()), |why| Err(FrameError::new(editor.function, None, why)))
        })?;
        if !plan.has_prologue() {
            crate::layout::duplicate_returns(function);
        }
        function.properties |= Properties::CALLEE_SAVED_CHOSEN;
        if self.survey.has_calls {
            function.properties |= Properties::HAS_CALLS | Properties::ADJUSTS_STACK;
        }
        function.frame.stack_size = Some(plan.depth - abi.entry_depth);
        function.frame.max_call_frame_size = Some(self.survey.outgoing);
        Ok(())
    }
}

impl fmt::Debug for FrameBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FrameBuilder").finish_non_exhaustive()
    }
}
