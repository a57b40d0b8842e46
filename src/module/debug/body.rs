//! What a function's body tells a debugger.

use dagmir_dag::{Slot, Value};
use dagmir_mir::Metadata;

use super::{DebugBuilder, SourceType};
use crate::Body;
#[cfg(doc)]
use crate::Module;

/// Debug information. Without a [source file](Module::set_source_file), these say nothing. They
/// never change the code.
impl Body<'_, '_> {
    /// Says where in the source file the nodes from here on come from. Lines and columns count
    /// from 1.
    pub fn at(&self, line: u32, column: u16) {
        self.relocate(|debug| debug.move_to(line, column));
    }

    /// Tells a debugger that a source variable has this value from here on. Where the value is no
    /// longer needed, the variable shows as optimised out.
    ///
    /// It is declared here, unless this scope or one around it has one of this name and type.
    #[track_caller]
    pub fn variable(&self, name: &str, ty: impl Into<SourceType>, value: Value) {
        let ty = ty.into();
        self.check_variable(ty, value);
        let argument = self.argument_list().iter().position(|&argument| argument == value);
        if let Some(node) = self.debug.borrow_mut().variable(name, ty, argument) {
            self.debug_value(Metadata::from(node), value);
        }
    }

    /// Tells a debugger that a variable of this scope lives in `slot` throughout the function.
    #[track_caller]
    pub fn variable_in(&self, name: &str, ty: impl Into<SourceType>, slot: Slot) {
        if let Some(node) = self.debug.borrow_mut().declare(name, ty.into(), None) {
            self.debug_slot(Metadata::from(node), slot);
        }
    }

    /// Declares a variable in this scope, which hides any of its name around it.
    pub fn declare_variable(&self, name: &str, ty: impl Into<SourceType>) {
        self.debug.borrow_mut().declare(name, ty.into(), None);
    }

    /// Runs `body` in a lexical scope. A debugger sees the variables that it declares only in the
    /// nodes that it adds.
    pub fn scope<T>(&self, body: impl FnOnce() -> T) -> T {
        self.relocate(DebugBuilder::open_block);
        let result = body();
        self.relocate(DebugBuilder::close_scope);
        result
    }

    /// Runs `body` as a function that starts on `line`, and that is inlined at the current place.
    /// A backtrace shows it as a frame of its own, with these parameters.
    #[track_caller]
    pub fn inlined<T>(
        &self,
        name: &str,
        line: u32,
        parameters: &[(&str, SourceType, Value)],
        body: impl FnOnce() -> T,
    ) -> T {
        let is_open = self.relocate(|debug| debug.open_inlined(name, line)).is_some();
        if !is_open && self.debug.borrow().is_on() {
            self.fail("an inlined function needs the source location of its call");
        }
        for (position, &(name, ty, value)) in parameters.iter().enumerate() {
            self.check_variable(ty, value);
            if let Some(node) = self.debug.borrow_mut().declare(name, ty, Some(position)) {
                self.debug_value(Metadata::from(node), value);
            }
        }
        let result = body();
        if is_open {
            self.relocate(DebugBuilder::close_scope);
        }
        result
    }

    /// Has the nodes from here on come from where `change` leaves the source.
    fn relocate<T>(&self, change: impl FnOnce(&mut DebugBuilder) -> T) -> T {
        let debug = &mut *self.debug.borrow_mut();
        let result = change(debug);
        debug.location().into_iter().for_each(|location| self.set_source_location(location));
        result
    }

    #[track_caller]
    fn check_variable(&self, ty: SourceType, value: Value) {
        if let Some(ty) = ty.as_c() {
            self.expect_type(value, ty, self.value_type(ty), "the variable");
        }
    }
}
