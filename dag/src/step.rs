//! The steps of a schedule, and how a function keeps them.

use dagmir_mir::machine::{PhysReg, RegClass};

use crate::function::Pools;
use crate::{Dag, Function, Marks, NodeId};

/// One entry of a schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Emits a node.
    Node(NodeId),
    /// Emits a node again. Later users read the new results.
    Clone(NodeId),
    /// Copies a physical register, which is about to be overwritten, to a new virtual register.
    Save {
        /// A number that no other `Save` of this schedule has.
        copy: u32,
        /// The register.
        reg: PhysReg,
        /// The class of the virtual register.
        class: RegClass,
    },
    /// Copies what a `Save` kept to a physical register.
    Restore {
        /// The number of that `Save`.
        copy: u32,
        /// The register.
        reg: PhysReg,
    },
    /// Emits the target's no-op.
    NoOp,
}

/// Where a DAG's steps are.
#[derive(Clone, Debug)]
pub(crate) enum Schedule {
    /// In [`Pools::order`], as nearly always: it has as many as it has nodes, and each is a node.
    Nodes,
    /// The same, where they are its nodes from the oldest on.
    AsWritten,
    Steps(Box<[Step]>),
}

impl Pools {
    /// Gives a first schedule to a DAG, in which each of its nodes comes once.
    #[inline]
    pub(crate) fn set_order(&mut self, dag: &mut Dag, order: &[NodeId]) {
        self.order[dag.nodes.range()].copy_from_slice(order);
        dag.schedule = Some(if order.is_sorted() { Schedule::AsWritten } else { Schedule::Nodes });
    }

    pub(crate) fn set_schedule(
        &mut self,
        dag: &mut Dag,
        steps: impl Iterator<Item = Step> + Clone,
    ) {
        let places = dag.nodes.range();
        self.nodes[places.clone()].iter_mut().for_each(|node| node.marks -= Marks::CLONED);
        let (mut order, mut is_usual) = (self.order[places].iter_mut(), true);
        for step in steps.clone() {
            match (step, order.next()) {
                (Step::Node(node), Some(place)) => *place = node,
                _ => is_usual = false,
            }
            if let Step::Clone(node) = step {
                self.nodes[node.index()].marks |= Marks::CLONED;
            }
        }
        is_usual &= order.next().is_none();
        dag.schedule = Some(match is_usual {
            true if dag.nodes().map(Step::Node).eq(steps.clone()) => Schedule::AsWritten,
            true => Schedule::Nodes,
            false => Schedule::Steps(steps.collect()),
        });
    }
}

impl Function {
    /// The order in which a DAG's nodes are emitted. It has no steps until one has been chosen.
    #[inline]
    pub fn schedule<'f>(&'f self, dag: &'f Dag) -> impl Iterator<Item = Step> + Clone {
        let (nodes, steps): (&[NodeId], &[Step]) = match &dag.schedule {
            None => (&[], &[]),
            Some(Schedule::Nodes | Schedule::AsWritten) => {
                (&self.pools.order[dag.nodes.range()], &[])
            }
            Some(Schedule::Steps(steps)) => (&[], steps),
        };
        nodes.iter().copied().map(Step::Node).chain(steps.iter().copied())
    }

    /// The same, if it has as many steps as nodes, and each step is a node.
    #[inline]
    pub fn plain_schedule(&self, dag: &Dag) -> Option<&[NodeId]> {
        let is_usual = matches!(dag.schedule, Some(Schedule::Nodes | Schedule::AsWritten));
        is_usual.then(|| &self.pools.order[dag.nodes.range()])
    }
}

impl Dag {
    /// Whether an order has been chosen for its nodes.
    #[inline]
    pub fn is_scheduled(&self) -> bool {
        self.schedule.is_some()
    }

    /// Whether its schedule is its nodes from the oldest on.
    #[inline]
    pub fn is_as_written(&self) -> bool {
        matches!(self.schedule, Some(Schedule::AsWritten))
    }
}
