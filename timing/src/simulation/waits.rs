//! Lists of the operations that wait for another to issue.

use super::Seq;

/// A list in [`Waits`].
#[derive(Clone, Copy, Default)]
pub(super) struct WaitList {
    /// One more than the position of the first node, or zero.
    head: u32,
}

#[derive(Clone, Copy)]
struct Node {
    waiter: Seq,
    delay: u32,
    rest: WaitList,
}

/// The nodes of all lists. Those that have been taken out are used again.
#[derive(Default)]
pub(super) struct Waits {
    nodes: Vec<Node>,
    spare: WaitList,
}

impl Waits {
    #[inline]
    pub(super) fn push(&mut self, list: &mut WaitList, waiter: Seq, delay: u32) {
        let node = Node { waiter, delay, rest: *list };
        if let Some(position) = (self.spare.head as usize).checked_sub(1) {
            *list = self.spare;
            self.spare = std::mem::replace(&mut self.nodes[position], node).rest;
        } else {
            self.nodes.push(node);
            list.head = self.nodes.len() as u32;
        }
    }

    /// Takes out a waiter, with its delay.
    #[inline]
    pub(super) fn pop(&mut self, list: &mut WaitList) -> Option<(Seq, u32)> {
        let node = &mut self.nodes[(list.head as usize).checked_sub(1)?];
        let rest = std::mem::replace(&mut node.rest, self.spare);
        self.spare = std::mem::replace(list, rest);
        Some((node.waiter, node.delay))
    }
}
