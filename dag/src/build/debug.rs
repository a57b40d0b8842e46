//! Debug information, in terms of the IR module's metadata. None of it changes a node.

use dagmir_core::debug::SourceLocation;
use dagmir_mir::{ExpressionOp, Metadata, Run, StackVariable};

use super::{Builder, Input, Interned, Slot, Value};
use crate::{DebugFlags, DebugValue, Location, Operand};

/// Debug information, in terms of the IR module's metadata.
impl Builder<'_> {
    /// Sets the `DILocation` of the nodes that are added from here on.
    #[track_caller]
    pub fn set_debug_location(&self, location: impl Into<Interned<Option<Metadata>>>) {
        let Interned { tag, inner } = location.into();
        let location = match inner {
            Some(node) => self.own_metadata(tag, node),
            None => None,
        };
        self.state.borrow_mut().location = location;
    }

    /// The same for a place that has no metadata node yet.
    pub fn set_source_location(&self, location: SourceLocation) {
        let state = &mut *self.state.borrow_mut();
        state.location = Some(state.graph.shell_mut().add_location(location));
    }

    /// Gives the nodes that `work` adds the `DILocation` that it finds, for a reader of text that
    /// has this after what it is for.
    #[track_caller]
    pub fn locate_afterwards<T>(&self, work: impl FnOnce() -> (T, Option<Metadata>)) -> T {
        let first = self.state.borrow().graph.store.node_count();
        let (result, location) = work();
        let location = match location {
            Some(node) => self.own_metadata(None, node),
            None => None,
        };
        let nodes = &mut self.state.borrow_mut().graph.store.pools.nodes[first..];
        nodes.iter_mut().for_each(|node| node.debug_location = location);
        result
    }

    /// Says that a `DILocalVariable` has this value from here on. That keeps nothing alive: where
    /// the value is gone, a debugger shows the variable as optimised out.
    #[track_caller]
    pub fn debug_value(&self, variable: impl Into<Interned<Metadata>>, value: Value) {
        self.debug_expression(variable, &[value.into()], &[]);
    }

    /// The same for what a `DIExpression` makes of values, numbers and stack objects. With none of
    /// those, the variable or its fragment is no longer known.
    #[track_caller]
    pub fn debug_expression(
        &self,
        variable: impl Into<Interned<Metadata>>,
        inputs: &[Input],
        expression: &[ExpressionOp],
    ) {
        let Some((variable, location)) = self.located(variable.into(), "a debug value") else {
            return;
        };
        let mut locations = Vec::with_capacity(inputs.len());
        for &input in inputs {
            locations.push(match self.operand(input) {
                Operand::Value(value) => Location::Value(value),
                Operand::Leaf(leaf) if leaf.as_reg().is_none() => Location::Leaf(leaf),
                _ => Location::Lost,
            });
        }
        let is_list = expression.iter().any(|op| op.code == ExpressionOp::ARG);
        let mut state = self.state.borrow_mut();
        let ops = state.graph.shell_mut().add_expression(expression.iter().copied());
        let mut described = DebugValue {
            debug_location: Some(location),
            order: state.last_order,
            flags: match (inputs, is_list) {
                ([], _) => DebugFlags::UNDEFINED,
                (_, true) => DebugFlags::IN_ORDER | DebugFlags::LIST,
                (_, false) => DebugFlags::IN_ORDER,
            },
            ..DebugValue::new(variable, ops)
        };
        if let Some(complaint) = described.complaint(expression, inputs.len()) {
            drop(state);
            return self.fail(complaint);
        }
        described.locations = Run::append(&mut state.graph.store.pools.locations, locations);
        let block = state.current;
        state.graph.block_mut(block).debug_values.push(described);
    }

    /// Says that a `DILocalVariable` lives in `slot` throughout the function.
    #[track_caller]
    pub fn debug_slot(&self, variable: impl Into<Interned<Metadata>>, slot: Slot) {
        self.debug_slot_expression(variable, slot, &[]);
    }

    /// The same at the address that a `DIExpression` makes of the slot's.
    #[track_caller]
    pub fn debug_slot_expression(
        &self,
        variable: impl Into<Interned<Metadata>>,
        slot: Slot,
        expression: &[ExpressionOp],
    ) {
        let Some((variable, location)) = self.located(variable.into(), "a variable") else {
            return;
        };
        if self.is_own(slot.tag, "stack slot") && self.state.borrow().error.is_none() {
            let shell = &mut self.state.borrow_mut().graph.store.shell;
            let expression = shell.add_expression(expression.iter().copied());
            shell.add_stack_variable(StackVariable {
                slot: slot.id,
                variable,
                expression,
                location,
            });
        }
    }

    /// The variable if it is this function's, with the current location.
    #[track_caller]
    fn located(&self, variable: Interned<Metadata>, what: &str) -> Option<(Metadata, Metadata)> {
        let variable = self.own_metadata(variable.tag, variable.inner)?;
        let location = self.state.borrow().location;
        if location.is_none() {
            self.fail(format!("{what} needs a source location"));
        }
        Some((variable, location?))
    }
}
