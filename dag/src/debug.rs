//! What a DAG says about the source program's variables and labels.

use dagmir_mir::{self as mir, Expression, ExpressionOp, Metadata, Run};

use crate::ValueId;

/// Says where a source variable's value is, from a point in the source program on.
#[derive(Clone, Copy, Debug)]
pub struct DebugValue {
    /// The `DILocalVariable`.
    pub variable: Metadata,
    /// How to get its value from the locations.
    pub expression: Expression,
    /// The source location.
    pub debug_location: Option<Metadata>,
    /// Its rank in the source program, on the scale of [`Node::order`](crate::Node::order).
    pub order: u32,
    /// How to read the rest.
    pub flags: DebugFlags,
    pub(crate) locations: Run,
    /// The nodes, beyond those among the locations, directly after which it may be placed.
    pub(crate) after: Run,
}

impl DebugValue {
    pub(crate) fn new(variable: Metadata, expression: Expression) -> DebugValue {
        DebugValue {
            variable,
            expression,
            debug_location: None,
            order: 0,
            flags: DebugFlags::empty(),
            locations: Run::default(),
            after: Run::default(),
        }
    }

    /// What is wrong with it, given its expression and the number of its locations.
    pub(crate) fn complaint(&self, ops: &[ExpressionOp], locations: usize) -> Option<&'static str> {
        let is_list = self.flags.contains(DebugFlags::LIST);
        let is_missing =
            |op: &ExpressionOp| op.code == ExpressionOp::ARG && op.arguments[0] >= locations as u64;
        if self.flags.contains(DebugFlags::UNDEFINED) {
            (locations > 0).then_some("an `undefined` value has no location")
        } else if !is_list && locations != 1 {
            Some("a debug value has one location, unless it is a `list` or `undefined`")
        } else if is_list && self.flags.contains(DebugFlags::INDIRECT) {
            Some("a `list` cannot be `indirect`: put `DW_OP_deref` in its expression")
        } else {
            ops.iter().any(is_missing).then_some("the expression names a location that is missing")
        }
    }
}

bitflags::bitflags! {
    /// How to read a [`DebugValue`].
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct DebugFlags: u8 {
        /// The location holds the variable's address.
        const INDIRECT = 1;
        /// The expression names any number of locations with `DW_OP_LLVM_arg`.
        const LIST = 1 << 1;
        /// The value is no longer known.
        const UNDEFINED = 1 << 2;
        /// A parameter passed in memory, described before all code of the entry block.
        const PARAMETER = 1 << 3;
        /// It goes where its order says, and never sooner because its node has come.
        const IN_ORDER = 1 << 4;
    }
}

impl DebugFlags {
    pub(crate) const WORDS: [(DebugFlags, &str); 5] = [
        (DebugFlags::INDIRECT, "indirect"),
        (DebugFlags::LIST, "list"),
        (DebugFlags::UNDEFINED, "undefined"),
        (DebugFlags::PARAMETER, "parameter"),
        (DebugFlags::IN_ORDER, "in-order"),
    ];
}

/// One of the places that a [`DebugValue`] reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// The result of a node.
    Value(ValueId),
    /// A register, a stack object or a constant.
    Leaf(mir::Operand),
    /// The result of a node that never gets a register.
    Lost,
}

/// Marks a point in the source program that has a label.
#[derive(Clone, Copy, Debug)]
pub struct DebugLabel {
    /// The `DILabel`.
    pub label: Metadata,
    /// The source location.
    pub debug_location: Option<Metadata>,
    /// Its rank in the source program.
    pub order: u32,
}
