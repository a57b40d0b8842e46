//! Turns DAGs back into a graph.
//!
//! A schedule is one order of effects that the chains allow, so it takes their place. A register
//! that only carries one value between blocks gives way to that value.

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{self as mir, BlockId, Type, VReg};
use rustc_hash::FxHashSet;

use super::{
    Barrier, BlockState, Effect, Graph, Link, PhiInput, PhiNode, Place, State, ValueState,
};
use crate::{
    Dag, Error, ErrorKind, Function, Item, Location, Marks, Node, NodeId, Op, Operand, Order, Phi,
    Scheduler, Step, ValueId,
};

/// What the nodes do with a virtual register.
#[derive(Clone, Copy, Default)]
struct Traffic {
    /// The `CopyToReg` that fills it.
    writer: Option<NodeId>,
    /// The block at whose start a `PHI` or the caller has filled it.
    filled_in: Option<BlockId>,
    /// What it is read as, if it is.
    ty: Option<Type>,
    /// Whether it has to stay, as there is more to it than a value.
    is_pinned: bool,
}

impl Graph {
    /// The graph of a function. Its schedules, and the nodes that nothing needs, are lost.
    pub fn thaw(mut function: Function) -> Result<Graph, Error> {
        // Where no chain orders two effects, the file does, and not their ranks in the source.
        let ranks: Vec<u32> =
            function.pools.nodes.iter_mut().map(|node| std::mem::take(&mut node.order)).collect();
        Scheduler::new(Order::Source).schedule(&mut function)?;
        function.pools.nodes.iter_mut().zip(ranks).for_each(|(node, rank)| node.order = rank);
        let (items, phis) =
            (std::mem::take(&mut function.items), std::mem::take(&mut function.frame.phis));
        let unlinked = Link::new(BlockId::from_index(0), State::Removed);
        let mut graph = Graph {
            links: vec![unlinked; function.node_count()],
            values: (0..function.value_count())
                .map(ValueId::from_index)
                .map(ValueState::new)
                .collect(),
            blocks: vec![BlockState::default(); function.shell.block_count()],
            order: Vec::new(),
            phis: Vec::new(),
            barriers: Vec::new(),
            causes: None,
            store: function,
        };
        graph.link_items(items)?;
        graph.promote_registers(&phis);
        graph.remove_dead_nodes();
        graph.verify()?;
        Ok(graph)
    }

    fn link_items(&mut self, items: Vec<Item>) -> Result<(), Error> {
        let (layout, has_abi_nodes) =
            (self.shell().layout().iter().copied(), self.store.needs().lowering);
        let mut is_listed = vec![false; self.blocks.len()];
        let is_new = |block: &BlockId| !std::mem::replace(&mut is_listed[block.index()], true);
        self.order = items.iter().map(Item::block).chain(layout).filter(is_new).collect();
        for item in items {
            let block = item.block();
            let Item::Dag(dag) = item else {
                if let Item::Split { to, .. } = item {
                    self.add_barrier(to, None);
                }
                self.add_barrier(block, Some(item));
                continue;
            };
            let state = &mut self.blocks[block.index()];
            state.debug_values.extend(self.store.debug_values(&dag));
            state.debug_labels.extend(self.store.debug_labels(&dag));
            dag.nodes().for_each(|id| self.links[id.index()].block = block);
            for step in self.store.schedule(&dag).collect::<Vec<_>>() {
                if let Step::Node(id) = step
                    && !self.is_linked(id)
                    && !matches!(self.store[id].op, Op::TokenFactor | Op::MergeValues)
                {
                    self.links[id.index()].effect = self.stated_effect(id);
                    self.link(id, None);
                }
            }
            let is_left_out = |&id: &NodeId| {
                let node = &self.store[id];
                let is_join = matches!(node.op, Op::TokenFactor | Op::MergeValues);
                !self.is_linked(id) && !is_join && !node.marks.contains(Marks::DEAD)
            };
            if let Some(id) = dag.nodes().find(is_left_out) {
                return Err(self.error_at(id, ErrorKind::NeverScheduled));
            }
            if has_abi_nodes && let Some(id) = self.effect_after_terminator(&dag) {
                let why = "only another branch can follow a branch or a return: move this above it, or to another block";
                return Err(self.error_at(id, ErrorKind::Invalid(why.into())));
            }
        }
        Ok(())
    }

    fn add_barrier(&mut self, block: BlockId, item: Option<Item>) {
        let at = (block, Place { line: 0, caller: None });
        let node = self.append(at, Node::new(Op::TokenFactor), Effect::Writes, &[], &[]);
        let state = &mut self.blocks[block.index()];
        let (debug_values, debug_labels) =
            (std::mem::take(&mut state.debug_values), std::mem::take(&mut state.debug_labels));
        self.barriers.push(Barrier { node, item, debug_values, debug_labels });
    }

    /// The scheduler would move it above the terminator, where it happens on every path.
    fn effect_after_terminator(&self, dag: &Dag) -> Option<NodeId> {
        let ends = |id: &NodeId| {
            self.store[*id].op.flags(self.store.machine()).contains(OpcodeFlags::TERMINATOR)
        };
        let acts = |id: NodeId| {
            matches!(self.store[id].op, Op::Instr(_) | Op::Abi(_))
                && self.effect(id) == Effect::Writes
        };
        dag.nodes().skip_while(|id| !ends(id)).find(|id| !ends(id) && acts(*id))
    }

    /// A node's own effect, or more if its file has it in the chain.
    fn stated_effect(&self, id: NodeId) -> Effect {
        let node = &self.store[id];
        let own = self.effect_of(node, self.store.operands(node), node.result_count() > 0);
        let is_chained = node.chain.is_some() || node.marks.contains(Marks::CHAIN);
        let loads = node.op.flags(self.store.machine()).contains(OpcodeFlags::MAY_LOAD);
        own.max(match node.op {
            Op::CopyToReg if is_chained || node.glued_user.is_none() => Effect::Writes,
            Op::CopyFromReg if node.glue.is_none() => Effect::Reads,
            Op::Instr(_) if is_chained && own == Effect::None && !loads => Effect::Writes,
            _ if is_chained => Effect::Reads,
            _ => Effect::None,
        })
    }

    fn promote_registers(&mut self, phis: &[Phi]) {
        let mut traffic = self.traffic(phis);
        // The type of a `PHI` is known only from what reads it. One that nothing reads goes.
        let mut phi_of = vec![None; traffic.len()];
        phis.iter().for_each(|phi| phi_of[phi.result.index()] = Some(phi));
        let is_read = |traffic: &Traffic| traffic.ty.is_some() || traffic.is_pinned;
        let mut pending: Vec<&Phi> =
            phis.iter().filter(|phi| is_read(&traffic[phi.result.index()])).collect();
        while let Some(phi) = pending.pop() {
            // What pins a register reads no particular type.
            let fed = phi.inputs.iter().find_map(|(input, _)| traffic[input.index()].ty);
            let ty = *traffic[phi.result.index()].ty.get_or_insert(fed.unwrap_or(Type::Untyped));
            for &(input, _) in &phi.inputs {
                let input = (&mut traffic[input.index()], phi_of[input.index()]);
                pending.extend(input.1.filter(|_| !is_read(input.0)));
                input.0.ty.get_or_insert(ty);
            }
        }

        let values: Vec<Option<ValueId>> =
            self.shell().vregs.iter().map(|reg| self.value_in(reg, traffic[reg.index()])).collect();
        self.describe_by_values(&traffic, &values);
        for id in self.all_nodes().collect::<Vec<_>>() {
            let (node, Some(reg)) = (self.store[id], self.copied_register(id)) else { continue };
            let (Some(value), false) = (values[reg.index()], traffic[reg.index()].is_pinned) else {
                continue;
            };
            match node.result(0) {
                Some(read) if self.resolve(value) == read => continue,
                Some(read) => self.values[read.index()].heir.set(value),
                None => {}
            }
            self.remove(id);
        }
        for phi in phis {
            let Some(result) = values[phi.result.index()].filter(|&it| self.is_register(it)) else {
                continue;
            };
            let (line, caller) = (phi.line.unwrap_or(0) as u32, phi.caller);
            let origin =
                &mut self.store.pools.origins[self.store.pools.values[result.index()].node.index()];
            (origin.line, origin.caller) = (line, caller);
            let mut inputs: Vec<PhiInput> = Vec::new();
            // LLVM names a predecessor once for each of its edges.
            let mut distinct = phi.inputs.clone();
            distinct.sort_by_key(|&(_, from)| from);
            distinct.dedup();
            for &(reg, from) in
                if distinct.len() < phi.inputs.len() { &distinct } else { &phi.inputs }
            {
                inputs.extend(values[reg.index()].map(|value| PhiInput {
                    value,
                    from,
                    place: Place { line, caller },
                }));
            }
            self.phis.push(PhiNode { result, inputs, debug_location: phi.debug_location });
        }
    }

    /// A debug value follows what takes the place of its register, and keeps none.
    fn describe_by_values(&mut self, traffic: &[Traffic], values: &[Option<ValueId>]) {
        let of_arguments = &self.store.frame.argument_values;
        let of_arguments: FxHashSet<usize> =
            of_arguments.iter().flat_map(|value| value.locations.range()).collect();
        for (at, location) in self.store.pools.locations.iter_mut().enumerate() {
            if let Location::Leaf(leaf) = *location
                && let Some(reg) = leaf.as_reg().and_then(|read| read.reg.virt())
                && !traffic[reg.index()].is_pinned
                && !of_arguments.contains(&at)
            {
                *location = values[reg.index()].map_or(Location::Lost, Location::Value);
            }
        }
    }

    /// The value that stands for a register, unless nothing reads that.
    fn value_in(&mut self, reg: VReg, traffic: Traffic) -> Option<ValueId> {
        let copied = traffic.writer.and_then(|id| self.operands(id).find_map(|it| it.as_value()));
        if let Some(value) = copied.filter(|_| !traffic.is_pinned) {
            self.values[value.index()].register.get_or_insert(reg);
            return Some(value);
        }
        let home = traffic.filled_in.or(traffic.writer.map(|id| self.block_of(id)));
        let at =
            (home.or(self.shell().layout().first().copied())?, Place { line: 0, caller: None });
        Some(self.add_register_value(at, traffic.ty?, Some(reg)))
    }

    /// The virtual register that a node copies one value to or from, if that is all it does.
    fn copied_register(&self, id: NodeId) -> Option<VReg> {
        let node = &self.store[id];
        match (node.op, self.store.operands(node), node.result_count()) {
            _ if node.glue.or(node.glued_user).is_some() => None,
            (Op::CopyToReg, [reg, Operand::Value(_)], 0) | (Op::CopyFromReg, [reg], 1) => {
                reg.as_reg()?.virt()
            }
            _ => None,
        }
    }

    /// Whether a register has the class that freezing gives a value, so that any other would do.
    fn is_plain(&self, reg: VReg, value: ValueId) -> bool {
        let (shell, info) = (self.shell(), &self.store[value]);
        let usual = shell.subtarget().type_class(info.ty, self.store[info.node].divergence());
        shell.vregs.class(reg).is_none_or(|class| Some(class) == usual)
    }

    /// By virtual register.
    fn traffic(&self, phis: &[Phi]) -> Vec<Traffic> {
        let (shell, frame) = (self.shell(), &self.store.frame);
        let mut all = vec![Traffic::default(); shell.vregs.len()];
        let entry = shell.layout().first().copied();
        let arguments = shell.live_ins.iter().filter_map(|live_in| live_in.copy.zip(entry));
        for (reg, block) in arguments.chain(phis.iter().map(|phi| (phi.result, phi.block))) {
            all[reg.index()].is_pinned |= all[reg.index()].filled_in.replace(block).is_some();
        }
        let mut pinned: Vec<VReg> =
            frame.placeholders.iter().flat_map(|it| [it.stand_in, it.actual]).collect();
        let items = || self.barriers.iter().filter_map(|barrier| barrier.item.as_ref());
        // It moves instructions past others, so the order of nodes does not say what a value reaches.
        let has_split = items().any(|item| matches!(item, Item::Split { .. }));
        for id in self.all_nodes() {
            let Some(reg) = self.copied_register(id) else {
                pinned.extend(self.operands(id).filter_map(|operand| operand.as_reg()?.virt()));
                continue;
            };
            let (traffic, read) = (&mut all[reg.index()], self.store[id].result(0));
            let value = read.or(self.operands(id).find_map(|operand| operand.as_value()));
            let ty = value.map(|value| self.store[value].ty);
            traffic.is_pinned |= traffic.ty.is_some() && traffic.ty != ty
                || read.is_none()
                    && (traffic.writer.replace(id).is_some() || traffic.filled_in.is_some());
            traffic.is_pinned |= has_split || value.is_some_and(|it| !self.is_plain(reg, it));
            traffic.ty = ty;
        }
        let literals = items().filter_map(|item| match *item {
            Item::Literal(_, instr) => Some(shell.operands(instr)),
            _ => None,
        });
        let leaves = literals.flatten().filter_map(mir::Operand::as_reg);
        for reg in leaves.filter_map(|operand| operand.reg.virt()).chain(pinned) {
            all[reg.index()].is_pinned = true;
        }
        all
    }
}
