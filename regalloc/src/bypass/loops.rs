//! The loops that are *contiguous*: their blocks stand together, the header first, and control
//! enters them by one ordinary edge from an earlier block.

use dagmir_mir::{BlockFlags, BlockId, Cfg, Dominators, Function, Loops};

#[derive(Clone, Copy, Debug)]
pub(super) struct Loop {
    /// The block from which it is entered.
    pub(super) entrance: u32,
    pub(super) first: u32,
    pub(super) end: u32,
    parent: Option<u32>,
    /// An ancestor, so chosen that any other is a logarithmic number of jumps and steps away.
    jump: u32,
    depth: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct LoopForest {
    loops: Vec<Loop>,
    /// For each block, the innermost contiguous loop that holds it.
    innermost: Vec<Option<u32>>,
}

impl LoopForest {
    pub(super) fn new(
        function: &Function,
        cfg: &Cfg,
        order: &[BlockId],
        places: &[Option<u32>],
    ) -> LoopForest {
        let (loops, mut forest) = (Loops::new(cfg, &Dominators::new(cfg)), LoopForest::default());
        // For each block and the loop that it may head: the first place, the end, and the size.
        let mut extents: Vec<_> = (0..order.len() as u32).map(|own| (own, own + 1, 1)).collect();
        for &block in cfg.reverse_postorder().iter().rev() {
            let place = |block: BlockId| Some(places[block.index()]? as usize);
            if let (Some(own), Some(header)) = (place(block), loops.parent(block).and_then(place)) {
                let (inner, outer) = (extents[own], extents[header]);
                extents[header] = (inner.0.min(outer.0), inner.1.max(outer.1), inner.2 + outer.2);
            }
        }
        let mut open: Option<u32> = None;
        for ((&block, own), (first, end, size)) in order.iter().zip(0..).zip(extents) {
            while let Some(done) = open.map(|at| forest.at(at)).filter(|open| open.end <= own) {
                open = done.parent;
            }
            let from = cfg.predecessors(block).iter().filter_map(|from| places[from.index()]);
            let mut entrances = from.filter(|from| !(first..end).contains(from));
            if loops.is_header(block)
                && (first, end) == (own, own + size)
                && !function[block].flags.intersects(BlockFlags::SIDE_ENTRY)
                && let (Some(entrance), None) = (entrances.next(), entrances.next())
                && entrance < first
            {
                open = Some(forest.add(entrance, first, end, open));
            }
            forest.innermost.push(open);
        }
        forest
    }

    fn at(&self, number: u32) -> Loop {
        self.loops[number as usize]
    }

    fn add(&mut self, entrance: u32, first: u32, end: u32, parent: Option<u32>) -> u32 {
        let own = self.loops.len() as u32;
        let (jump, depth) = parent.map_or((own, 0), |parent| {
            let near = self.at(parent);
            let (middle, far) = (self.at(near.jump), self.at(self.at(near.jump).jump));
            let is_even = near.depth - middle.depth == middle.depth - far.depth;
            (if is_even { middle.jump } else { parent }, near.depth + 1)
        });
        self.loops.push(Loop { entrance, first, end, parent, jump, depth });
        own
    }

    /// The outermost loop around a block that `suits`. If one does, so must those inside it.
    pub(super) fn widest(&self, place: u32, suits: impl Fn(&Loop) -> bool) -> Option<Loop> {
        let tried = |number| Some(self.at(number)).filter(&suits);
        let mut widest = tried(self.innermost[place as usize]?)?;
        while let Some(wider) =
            widest.parent.and_then(|parent| tried(widest.jump).or_else(|| tried(parent)))
        {
            widest = wider;
        }
        Some(widest)
    }
}
