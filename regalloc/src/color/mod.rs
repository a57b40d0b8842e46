//! The fast path: graph colouring, for a function in which nothing has to be spilled.
//!
//! Most functions are small and have registers to spare. For those, a bit matrix of interference
//! costs a fraction of live intervals, and serves both coalescing and assignment. Where a register
//! would have to be split or spilled it gives up, and leaves the function computing what it did.
//!
//! A register interferes with all that is live where it is written. The source of a copy is left out
//! until coalescing is done, as it holds the same value. So two registers that are live at once are
//! either one group, or get different cells.

mod bits;
mod interference;
mod liveness;
mod rewrite;

use std::cmp::Reverse;

use dagmir_mir::machine::{PhysReg, RegClass, SubRegIndex};
use dagmir_mir::{Function, Operand, Properties};

use crate::registers::{CellSet, Registers};
use bits::BitMatrix;

/// The matrix grows with the square of this, and larger functions rarely do without a spill.
const MOST_NODES: usize = 2048;
const MOST_BLOCKS: usize = 512;

/// A virtual register that the code names, by its position in [`Coloring::nodes`].
type NodeId = u16;
const NO_NODE: NodeId = NodeId::MAX;
const NO_COPY: u32 = u32::MAX;

/// One virtual register, or the group that it stands for.
#[derive(Clone, Copy)]
struct Node {
    class: RegClass,
    /// The node that it has been merged into, or itself.
    group: NodeId,
    home: Option<PhysReg>,
    /// What physical registers and its neighbours take.
    taken: CellSet,
    /// Which of [`Coloring::masks`] clobber registers while it is live.
    masks: u32,
    /// The hottest copy between it and another group.
    first_copy: u32,
}

#[derive(Clone, Copy)]
struct Copy {
    /// How many loops are around it, as far as the layout tells.
    depth: u32,
    sides: [Side; 2],
    /// Whether it is between whole virtual registers, which may be merged.
    is_whole: bool,
    /// Whether its sides interfere unless they are.
    overlaps: bool,
    /// For each side, the next copy of that group.
    next: [u32; 2],
}

#[derive(Clone, Copy)]
enum Side {
    Physical(PhysReg),
    Node(NodeId, Option<SubRegIndex>),
}

/// The tables, which live on between functions.
#[derive(Default)]
pub(crate) struct Coloring {
    /// By virtual register.
    numbers: Vec<NodeId>,
    nodes: Vec<Node>,
    neighbours: BitMatrix,
    /// By block, the nodes that are live on entry, and those that it writes.
    live_in: BitMatrix,
    written: BitMatrix,
    /// One row, for the point that a walk has got to.
    live: BitMatrix,
    /// By block, its place in the layout and its depth in loops.
    places: Vec<(u32, u32)>,
    masks: Vec<Operand>,
    /// So many values across a call need no closer look.
    most_survivors: u32,
    copies: Vec<Copy>,
}

impl Coloring {
    /// Allocates a function that has left SSA form, or says that it takes the general allocator.
    pub(crate) fn allocate(
        &mut self,
        function: &mut Function,
        registers: &Registers<'_>,
    ) -> Option<()> {
        if function.properties.contains(Properties::RETURNS_TWICE)
            || function.layout().len() > MOST_BLOCKS
        {
            return None;
        }
        self.find_live_ins(function, registers)?;
        self.find_interference(function, registers)?;
        self.copies.sort_by_key(|copy| Reverse(copy.depth));
        self.coalesce(registers);
        self.assign(function, registers)?;
        self.rewrite(function, registers);
        Some(())
    }

    fn coalesce(&mut self, registers: &Registers<'_>) {
        for position in 0..self.copies.len() {
            let copy = self.copies[position];
            let Some([a, b]) = self.groups_of(&copy).filter(|_| copy.is_whole) else { continue };
            // The lower number stays, so that groups get their registers in the order of the code.
            let (kept, other) = (a.min(b), a.max(b));
            if kept != other
                && !self.neighbours.get(kept, other)
                && let Some(class) =
                    registers.shared_class(self.nodes[kept].class, self.nodes[other].class)
            {
                let Node { taken, masks, .. } = self.nodes[other];
                let node = &mut self.nodes[kept];
                (node.class, node.taken, node.masks) =
                    (class, node.taken | taken, node.masks | masks);
                self.nodes[other].group = kept as NodeId;
                let mut rest = self.neighbours.cursor(other);
                while let Some(neighbour) = rest.next(&self.neighbours) {
                    let group = self.group_of(neighbour);
                    self.neighbours.set(group, kept);
                    self.neighbours.set(kept, group);
                }
            }
        }
        for position in 0..self.nodes.len() {
            self.nodes[position].group = self.nodes[usize::from(self.nodes[position].group)].group;
        }
        // From the coldest, so that each list starts with the hottest.
        for position in (0..self.copies.len()).rev() {
            let Some([a, b]) = self.groups_of(&self.copies[position]).filter(|[a, b]| a != b)
            else {
                continue;
            };
            let copy = &mut self.copies[position];
            copy.next = [a, b]
                .map(|group| std::mem::replace(&mut self.nodes[group].first_copy, position as u32));
            if copy.overlaps {
                self.neighbours.set(a, b);
                self.neighbours.set(b, a);
            }
        }
    }

    /// Groups that are copied to or from a physical register choose first, then those that calls cross.
    fn assign(&mut self, function: &Function, registers: &Registers<'_>) -> Option<()> {
        for position in 0..self.copies.len() {
            if let [Side::Physical(reg), Side::Node(node, sub)]
            | [Side::Node(node, sub), Side::Physical(reg)] = self.copies[position].sides
                && let group = self.group_of(node.into())
                && self.nodes[group].home.is_none()
                && let Some(home) = registers.holder_of(self.nodes[group].class, sub, reg)
                && self.is_free(function, registers, group, home)
            {
                self.occupy(registers, group, home);
            }
        }
        for crosses_calls in [true, false] {
            for group in 0..self.nodes.len() {
                let node = &self.nodes[group];
                if usize::from(node.group) == group
                    && node.home.is_none()
                    && (node.masks != 0) == crosses_calls
                {
                    let is_free = |&reg: &PhysReg| self.is_free(function, registers, group, reg);
                    let order = || registers.order(node.class).iter().copied().find(is_free);
                    let home = self.hints(registers, group).find(is_free).or_else(order)?;
                    self.occupy(registers, group, home);
                }
            }
        }
        Some(())
    }

    /// The registers that would save a copy, the hottest first.
    fn hints(&self, registers: &Registers<'_>, group: usize) -> impl Iterator<Item = PhysReg> {
        let side_of = move |copy: &Copy| match copy.sides[0] {
            Side::Node(node, _) => usize::from(self.group_of(node.into()) != group),
            Side::Physical(_) => 1,
        };
        let at = |position: u32| self.copies.get(position as usize);
        let copies = std::iter::successors(at(self.nodes[group].first_copy), move |copy| {
            at(copy.next[side_of(copy)])
        });
        copies.filter_map(move |copy| {
            let own = side_of(copy);
            let (Side::Node(_, sub), Side::Node(other, part)) =
                (copy.sides[own], copy.sides[1 - own])
            else {
                return None;
            };
            let home = self.nodes[self.group_of(other.into())].home?;
            let wanted =
                part.map_or(Some(home), |index| registers.machine.sub_register(home, index))?;
            registers.holder_of(self.nodes[group].class, sub, wanted)
        })
    }

    #[inline]
    fn is_free(
        &self,
        function: &Function,
        registers: &Registers<'_>,
        group: usize,
        reg: PhysReg,
    ) -> bool {
        let Node { taken, masks, .. } = self.nodes[group];
        let clobbers = |(place, mask)| masks >> place & 1 != 0 && function.mask_clobbers(mask, reg);
        taken & registers.cells.set_of(reg) == 0
            && (masks == 0 || !self.masks.iter().enumerate().any(clobbers))
    }

    fn occupy(&mut self, registers: &Registers<'_>, group: usize, home: PhysReg) {
        self.nodes[group].home = Some(home);
        let cells = registers.cells.set_of(home);
        for neighbour in self.neighbours.row(group) {
            let other = usize::from(self.nodes[neighbour].group);
            self.nodes[other].taken |= cells;
        }
    }

    #[inline]
    fn group_of(&self, mut node: usize) -> usize {
        while usize::from(self.nodes[node].group) != node {
            node = self.nodes[node].group.into();
        }
        node
    }

    fn groups_of(&self, copy: &Copy) -> Option<[usize; 2]> {
        let [Side::Node(a, _), Side::Node(b, _)] = copy.sides else { return None };
        Some([a, b].map(|node| self.group_of(node.into())))
    }
}
