//! A function as DAGs: everything that emission starts from.

use std::ops::Index;
use std::sync::{Arc, OnceLock};

use dagmir_core::Signature;
use dagmir_mir::machine::{Machine, OpcodeFlags, PhysReg, RegClass};
use dagmir_mir::{
    self as mir, Attachments, BlockId, Cfg, Constant, Dominators, InstrId, Label, Metadata, Run,
    VReg,
};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::step::Schedule;
use crate::{
    ConstantId, DebugLabel, DebugValue, Location, Marks, Node, NodeId, Op, Operand, SignatureId,
    Use, ValueId, ValueInfo,
};

/// A function whose blocks are still DAGs. It displays as in a `.dag` file.
///
/// [`Function::build`] makes one, and [`DagFile`](crate::DagFile) reads them. Handles index it:
/// `function[node]`, `function[value]` and `function[constant]`.
#[derive(Clone, Debug)]
pub struct Function {
    pub(crate) shell: mir::Function,
    pub(crate) frame: Frame,
    pub(crate) items: Vec<Item>,
    pub(crate) pools: Pools,
    /// Worked out when it is first asked for.
    pub(crate) flow: OnceLock<Arc<Flow>>,
}

/// What follows from the blocks' successors.
#[derive(Debug)]
pub(crate) struct Flow {
    pub(crate) cfg: Cfg,
    pub(crate) dominators: Dominators,
}

impl Flow {
    fn of(shell: &mir::Function) -> Arc<Flow> {
        let cfg = Cfg::new(shell);
        Arc::new(Flow { dominators: Dominators::new(&cfg), cfg })
    }
}

/// What a function has beside its shell and its DAGs.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// What it takes and gives, until its arguments and returns are lowered.
    pub signature: Option<Signature>,
    /// Whether it observes the floating-point environment, which calls may then change.
    pub strict_fp: bool,
    /// Whether emission lets pass, as LLVM's does, what it would take for a mistake: a copy between
    /// two widths, a number that its operand cannot encode, or flags that are used as a number.
    pub lenient: bool,
    /// The `PHI`s of all blocks.
    pub phis: Vec<Phi>,
    /// Registers that stand in for others until the function is finished.
    pub placeholders: Vec<Placeholder>,
    /// Callee-saved registers that are kept in virtual registers of these classes.
    pub preserved: Vec<(PhysReg, RegClass)>,
    /// Where the parameters are on entry.
    pub argument_values: Vec<DebugValue>,
}

/// The passes that a function still has to go through before it can be emitted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// It has a signature or an [`Op::Abi`] node.
    pub lowering: bool,
    /// A node has a `G_*` opcode.
    pub selection: bool,
}

impl Needs {
    pub(crate) fn of<'n>(function: &Function, nodes: impl Iterator<Item = &'n Node>) -> Needs {
        let mut needs = Needs { lowering: function.frame.signature.is_some(), selection: false };
        for node in nodes {
            needs.lowering |= matches!(node.op, Op::Abi(_));
            needs.selection |= node.op.flags(function.machine()).contains(OpcodeFlags::GENERIC);
            if needs.lowering && needs.selection {
                break;
            }
        }
        needs
    }
}

/// A register that takes its value from whichever block ran before.
#[derive(Clone, Debug)]
pub struct Phi {
    /// The block at whose start it stands.
    pub block: BlockId,
    /// The register that it defines.
    pub result: VReg,
    /// Each predecessor, after the register that it supplies.
    pub inputs: SmallVec<[(VReg, BlockId); 2]>,
    /// The source location that it came from.
    pub debug_location: Option<Metadata>,
    /// Its line, if it was read from a file.
    pub line: Option<usize>,
    /// The call that built it, if a builder did.
    pub caller: Option<&'static std::panic::Location<'static>>,
}

/// A register that stands in for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placeholder {
    /// The register that nodes name.
    pub stand_in: VReg,
    /// The register that instructions get.
    pub actual: VReg,
}

/// One step in filling a function's blocks. They are taken in order.
#[derive(Clone, Debug)]
pub enum Item {
    /// A DAG, whose instructions go to the end of its block.
    Dag(Dag),
    /// A finished instruction of the [shell](Function::shell), for the end of a block.
    Literal(BlockId, InstrId),
    /// Moves a block's terminators, with the copies that set them up, to another block.
    /// A stack protector's check then goes where they were.
    Split {
        /// The block that loses them.
        from: BlockId,
        /// The block that gains them.
        to: BlockId,
    },
}

impl Item {
    /// The block that it works on.
    pub fn block(&self) -> BlockId {
        match *self {
            Item::Dag(Dag { block, .. })
            | Item::Literal(block, _)
            | Item::Split { from: block, .. } => block,
        }
    }
}

/// One DAG. Most blocks have exactly one.
#[derive(Clone, Debug)]
pub struct Dag {
    /// The block that it fills.
    pub block: BlockId,
    pub(crate) nodes: Run,
    pub(crate) debug_values: Run,
    pub(crate) debug_labels: Run,
    pub(crate) schedule: Option<Schedule>,
    /// Whether each node is newer than all that it needs.
    pub(crate) is_sorted: bool,
}

impl Dag {
    /// Its nodes, oldest first. Their indices are consecutive.
    #[inline]
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = NodeId> + ExactSizeIterator + use<> {
        self.nodes.range().map(NodeId::from_index)
    }

    /// The indices of its nodes.
    #[inline]
    pub fn node_indices(&self) -> std::ops::Range<usize> {
        self.nodes.range()
    }

    /// Whether it has debug values or labels.
    #[inline]
    pub fn has_debug_info(&self) -> bool {
        !self.debug_values.is_empty() || !self.debug_labels.is_empty()
    }
}

/// The flat pools that hold all of a function's DAGs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pools {
    pub(crate) nodes: Vec<Node>,
    /// One for each node of a DAG. It holds the usual kind of [`Schedule`].
    pub(crate) order: Vec<NodeId>,
    pub(crate) operands: Vec<Operand>,
    pub(crate) values: Vec<ValueInfo>,
    pub(crate) uses: Vec<Use>,
    /// The use order of each node whose file gave one, as a run of `users`.
    pub(crate) stated_users: FxHashMap<NodeId, Run>,
    pub(crate) users: Vec<NodeId>,
    pub(crate) origins: Vec<Origin>,
    pub(crate) has_named_nodes: bool,
    /// The names of results other than the first.
    pub(crate) result_names: FxHashMap<ValueId, mir::Symbol>,
    pub(crate) attachments: FxHashMap<NodeId, Attachments>,
    /// A target's own constants can differ although they print alike, so each has a variant.
    pub(crate) constants: IndexSet<(Constant, u32), FxBuildHasher>,
    pub(crate) signatures: IndexSet<Signature, FxBuildHasher>,
    pub(crate) debug_values: Vec<DebugValue>,
    pub(crate) debug_labels: Vec<DebugLabel>,
    pub(crate) locations: Vec<Location>,
    pub(crate) debug_after: Vec<NodeId>,
    /// For each node, its run of `waiting`. Only as long as the last DAG with debug values.
    pub(crate) waiting_runs: Vec<Run>,
    /// Positions of debug values within their DAG.
    pub(crate) waiting: Vec<u32>,
}

/// What only text and errors need to know about a node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    /// A number stands for `t<number>`.
    pub(crate) label: Label,
    /// Zero unless the node was read from a file.
    pub(crate) line: u32,
    /// The call that built it.
    pub(crate) caller: Option<&'static std::panic::Location<'static>>,
}

impl Function {
    /// Its name.
    pub fn name(&self) -> &str {
        self.shell.name()
    }

    /// The machine that it is for.
    #[inline]
    pub fn machine(&self) -> &'static Machine {
        self.shell.machine()
    }

    /// The machine function that emission fills in: empty blocks with their successors, the
    /// registers that exist beforehand, live-ins, stack objects and jump tables.
    #[inline]
    pub fn shell(&self) -> &mir::Function {
        &self.shell
    }

    /// What it has beside its shell and its DAGs.
    #[inline]
    pub fn frame(&self) -> &Frame {
        &self.frame
    }

    /// The predecessors of its blocks.
    #[inline]
    pub fn cfg(&self) -> &Cfg {
        &self.flow().cfg
    }

    /// Which of its blocks dominate which.
    #[inline]
    pub fn dominators(&self) -> &Dominators {
        &self.flow().dominators
    }

    /// Its DAGs, and the few other things that fill blocks, in the order of emission.
    #[inline]
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// Its DAGs, in the order of emission.
    pub fn dags(&self) -> impl Iterator<Item = &Dag> {
        self.items.iter().filter_map(|item| match item {
            Item::Dag(dag) => Some(dag),
            _ => None,
        })
    }

    /// Whether every DAG has a schedule.
    pub fn is_scheduled(&self) -> bool {
        self.dags().all(Dag::is_scheduled)
    }

    /// What keeps its nodes from being emitted.
    pub fn needs(&self) -> Needs {
        Needs::of(self, self.pools.nodes.iter())
    }

    #[inline]
    fn flow(&self) -> &Flow {
        self.flow.get_or_init(|| Flow::of(&self.shell))
    }

    /// The nodes of all its DAGs, by their indices.
    #[inline]
    pub fn nodes(&self) -> &[Node] {
        &self.pools.nodes
    }

    /// The number of nodes in all its DAGs.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.pools.nodes.len()
    }

    /// A DAG's nodes, oldest first.
    #[inline]
    pub fn nodes_of(&self, dag: &Dag) -> &[Node] {
        &self.pools.nodes[dag.nodes.range()]
    }

    /// The values of all its DAGs, by their indices.
    #[inline]
    pub fn values(&self) -> &[ValueInfo] {
        &self.pools.values
    }

    /// The number of values in all its DAGs.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.pools.values.len()
    }

    /// The number of operands in all its DAGs.
    #[inline]
    pub fn operand_count(&self) -> usize {
        self.pools.operands.len()
    }

    /// The number of debug values in all its DAGs.
    #[inline]
    pub fn debug_value_count(&self) -> usize {
        self.pools.debug_values.len()
    }

    /// The number of distinct constants that its nodes want in the pool.
    #[inline]
    pub fn constant_count(&self) -> usize {
        self.pools.constants.len()
    }

    /// A node's operands, apart from its chain and glue.
    #[inline]
    pub fn operands(&self, node: &Node) -> &[Operand] {
        &self.pools.operands[node.operands.range()]
    }

    /// What is known about each of a node's results.
    #[inline]
    pub fn results(&self, node: &Node) -> &[ValueInfo] {
        &self.pools.values[node.results.range()]
    }

    /// The operands that a value fills, in use order: the newest node first, unless a file said
    /// otherwise. Emission picks the first suitable user in this order.
    #[inline]
    pub fn uses(&self, value: ValueId) -> &[Use] {
        &self.pools.uses[self[value].uses.range()]
    }

    /// The register that `node` copies to, if it is a `CopyToReg`.
    #[inline]
    pub fn copy_destination(&self, node: &Node) -> Option<mir::Reg> {
        if node.op == Op::CopyToReg { self.operands(node).first()?.as_reg() } else { None }
    }

    /// Every node that must come before `node`: its producers, chains and glue.
    pub fn predecessors(&self, node: &Node) -> impl Iterator<Item = NodeId> {
        self.pools.predecessors(node)
    }

    /// What passes from a node to its instruction beside operands, flags and memory accesses.
    #[inline]
    pub fn attachments(&self, node: NodeId) -> Option<&Attachments> {
        self.pools.attachments.get(&node)
    }

    /// A node's name, which is a number for `t<number>`.
    pub fn label(&self, node: NodeId) -> Label {
        self.pools.origins[node.index()].label
    }

    /// The name for a value's register: its own, or else that of its node.
    pub fn value_name(&self, value: ValueId) -> Option<mir::Symbol> {
        self.pools.result_names.get(&value).copied().or(match self.label(self[value].node).kind() {
            mir::LabelKind::Name(name) => Some(name),
            mir::LabelKind::Number(_) => None,
        })
    }

    /// Whether any node or value has a name.
    #[inline]
    pub fn has_named_nodes(&self) -> bool {
        self.pools.has_named_nodes
    }

    /// A DAG's debug values, oldest first.
    #[inline]
    pub fn debug_values(&self, dag: &Dag) -> &[DebugValue] {
        &self.pools.debug_values[dag.debug_values.range()]
    }

    /// A DAG's debug labels, oldest first.
    #[inline]
    pub fn debug_labels(&self, dag: &Dag) -> &[DebugLabel] {
        &self.pools.debug_labels[dag.debug_labels.range()]
    }

    /// The places that a debug value reads.
    #[inline]
    pub fn locations(&self, value: &DebugValue) -> &[Location] {
        &self.pools.locations[value.locations.range()]
    }

    /// The positions, within their DAG, of the debug values that may directly follow `node`.
    #[inline]
    pub fn debug_values_after(&self, node: NodeId) -> &[u32] {
        if !self[node].marks.contains(Marks::DEBUG_VALUES) {
            return &[];
        }
        &self.pools.waiting[self.pools.waiting_runs[node.index()].range()]
    }
}

impl Index<NodeId> for Function {
    type Output = Node;

    #[inline]
    fn index(&self, id: NodeId) -> &Node {
        &self.pools.nodes[id.index()]
    }
}

impl Index<ValueId> for Function {
    type Output = ValueInfo;

    #[inline]
    fn index(&self, id: ValueId) -> &ValueInfo {
        &self.pools.values[id.index()]
    }
}

impl Index<ConstantId> for Function {
    type Output = Constant;

    fn index(&self, id: ConstantId) -> &Constant {
        &self.pools.constants[id.index()].0
    }
}

impl Index<SignatureId> for Function {
    type Output = Signature;

    fn index(&self, id: SignatureId) -> &Signature {
        &self.pools.signatures[id.index()]
    }
}
