//! A short way for the five instructions in six that need no decision.
//!
//! It gives what [`Emission::instruction`] would, or else gives up, having done no more than the
//! narrowing that that would do too. Explaining never takes it, so tests hold one against the other.

use std::hint::cold_path;

use dagmir_dag::{self as dag, Node, Op, ValueId};
use dagmir_mir::machine::{Opcode, OpcodeFlags, PhysReg, SlotKind};
use dagmir_mir::{InstrId, Operand, Reg, RegFlags, VRegs};

use crate::Result;
use crate::def::destination_in;
use crate::emission::{Def, Emission, Home};
use crate::instr::instr_of;
use crate::recipe::{Demand, LONG, Plain, Recipe, SHORT};

impl Emission<'_> {
    /// For a node that is emitted once, and has no attachments.
    #[inline(always)]
    pub(crate) fn instruction_quickly(&mut self, node: &Node, opcode: Opcode) -> Result {
        let recipe = self.recipes.get(opcode);
        match recipe.plain {
            Plain::ShortEffect => self.plain::<0, SHORT>(node, opcode, recipe),
            Plain::ShortValue => self.plain::<1, SHORT>(node, opcode, recipe),
            Plain::LongEffect => self.plain::<0, LONG>(node, opcode, recipe),
            Plain::LongValue => self.plain::<1, LONG>(node, opcode, recipe),
            Plain::No => self.any_node(node),
        }
    }

    #[inline(never)]
    fn plain<const DEFS: usize, const ROOM: usize>(
        &mut self,
        node: &Node,
        opcode: Opcode,
        recipe: &Recipe,
    ) -> Result {
        let Some(instr) = self.append_plain::<DEFS, ROOM>(node, opcode, recipe) else {
            cold_path();
            return self.any_node(node);
        };
        if recipe.is_quiet { Ok(()) } else { self.follow_plain(node, recipe, instr) }
    }

    #[inline(always)]
    fn append_plain<const DEFS: usize, const ROOM: usize>(
        &mut self,
        node: &Node,
        opcode: Opcode,
        recipe: &Recipe,
    ) -> Option<InstrId> {
        let dag = self.dag;
        let operands = dag.operands(node);
        let is_bare =
            (node.result_count() == DEFS) & node.glue.is_none() & node.glued_user.is_none();
        if operands.len() != recipe.uses.len() || !is_bare && !self.is_still_plain(node, recipe) {
            return give_up();
        }
        let (mut def, mut reused) = (None, None);
        if DEFS > 0 {
            let (Some(value), [demand]) = (node.result(0), &*recipe.defs) else { return give_up() };
            let asked = (dag[value].ty, node.divergence());
            let Some((_, class)) = demand.last_class.get().filter(|last| last.0 == asked) else {
                return give_up();
            };
            reused = destination_in(dag, &self.out.vregs, value, class);
            def = Some((value, class, dag[value].use_count() == 1));
        }

        let homes = &mut *self.buffers.homes;
        let template = (recipe.padded.first_chunk::<ROOM>()?, recipe.template.len());
        let appended = self.out.append_filled(
            self.block,
            move || instr_of(node, opcode),
            template,
            #[inline(always)]
            |blanks, vregs| {
                for ((operand, demand), blank) in
                    operands.iter().zip(&recipe.uses).zip(&mut blanks[DEFS..])
                {
                    if !fill(blank, operand, demand, homes, vregs) {
                        return give_up();
                    }
                }
                if let (Some((value, class, dies_at_use)), Operand::Reg(blank)) =
                    (def, &mut blanks[0])
                {
                    blank.reg = reused.unwrap_or_else(|| vregs.create(class)).into();
                    homes[value.index()] = Home { reg: blank.reg, class: Some(class), dies_at_use };
                }
                Some(())
            },
        );
        let Some(instr) = appended else { return give_up() };
        match reused {
            Some(reg) => self.note_def(reg.into(), instr),
            None if DEFS > 0 => self.buffers.defs.push(Def::One(instr)),
            None => {}
        }
        self.assure_accesses(node, recipe);
        Some(instr)
    }

    /// For a node with glue or with further results: whether no implicit def is read but as the
    /// one such result, and there is no convergence token to read.
    #[inline(always)]
    fn is_still_plain(&self, node: &Node, recipe: &Recipe) -> bool {
        let dag = self.dag;
        let has_simple_results =
            match (dag.results(node).get(recipe.defs.len()..), recipe.implicit_defs) {
                (Some([] | [_]), [_]) | (Some([]), _) => true,
                (further, _) => {
                    further.is_some_and(|all| all.iter().all(|one| one.use_count() == 0))
                }
            };
        has_simple_results
            && node.glue.is_none_or(|glue| dag[glue].op != Op::Instr(Opcode::CONVERGENCECTRL_GLUE))
            && node.glued_user.is_none_or(|user| {
                recipe.implicit_defs.is_empty() || self.reads_apart(user, recipe.def_footprint)
            })
    }

    #[inline(always)]
    fn follow_plain(&mut self, node: &Node, recipe: &Recipe, instr: InstrId) -> Result {
        self.assure_opcode(instr, recipe);
        if let defs @ [first, ..] = recipe.implicit_defs {
            self.note_overwritten(instr);
            let is_read = |&value: &ValueId| self.dag[value].use_count() > 0;
            if let Some(value) = node.result(recipe.defs.len()).filter(is_read) {
                self.keep_physical(node, recipe, instr, value, *first)?;
            } else {
                self.buffers.assurance.end_physical(self.machine, defs, recipe.def_footprint);
            }
        }
        if recipe.flags.contains(OpcodeFlags::POST_ISEL_HOOK) {
            self.adjust(node, instr)?;
        }
        Ok(())
    }

    /// The one implicit def is read, as `value`.
    #[inline(never)]
    fn keep_physical(
        &mut self,
        node: &Node,
        recipe: &Recipe,
        instr: InstrId,
        value: ValueId,
        reg: PhysReg,
    ) -> Result {
        if let Operand::Reg(def) =
            &mut self.out.operands_mut(instr)[recipe.defs.len() + recipe.uses.len()]
        {
            def.flags -= RegFlags::DEAD;
        }
        self.buffers.assurance.define_physical(self.machine, reg);
        let info = &self.dag[value];
        if recipe.last_staying.get() == Some(info.ty)
            && info.use_count() == 1
            && info.destination() == reg.into()
        {
            self.buffers.physical.hold(reg, value);
            self.buffers.homes[value.index()] =
                Home { reg: reg.into(), class: None, dies_at_use: true };
            return Ok(());
        }
        self.read_physical_results(node, recipe.implicit_defs, recipe.defs.len())?;
        if self.buffers.physical.has_just_held(reg.into(), value) {
            recipe.last_staying.set(Some(info.ty));
        }
        Ok(())
    }
}

/// Without the hint, the compiler takes what follows so many ways out to be rare, and inlines none
/// of it.
#[inline(always)]
fn give_up<T>() -> Option<T> {
    cold_path();
    None
}

/// Completes a use, if its operand serves as it is.
#[inline(always)]
fn fill(
    blank: &mut Operand,
    operand: &dag::Operand,
    demand: &Demand,
    homes: &[Home],
    vregs: &mut VRegs,
) -> bool {
    let dag::Operand::Leaf(leaf) = operand else {
        let (&dag::Operand::Value(value), Operand::Reg(blank)) = (operand, blank) else {
            return false;
        };
        let home = homes[value.index()];
        blank.reg = home.reg;
        blank.flags |= RegFlags::from_bits_retain(demand.kill.bits() * u16::from(home.dies_at_use));
        return home.class.is_some() & (home.class == demand.last_fit.get())
            || fits(vregs, home.reg, demand);
    };
    match *leaf {
        Operand::Imm(value) | Operand::Int { value, .. } => {
            *blank = Operand::Imm(value);
            (demand.fine.0 <= value) & (value <= demand.fine.1)
        }
        Operand::Reg(leaf) => {
            blank.as_reg_mut().into_iter().for_each(|blank| blank.reg = leaf.reg);
            (leaf.reg.is_none() | (leaf.reg == demand.last_reserved.get()))
                & (demand.kind != SlotKind::Immediate)
        }
        Operand::Block(..) | Operand::Address { .. } => {
            *blank = *leaf;
            demand.takes_leaf
        }
        Operand::Stack(_) => {
            *blank = *leaf;
            demand.blank.tied_def().is_none()
        }
        _ => false,
    }
}

/// Whether `reg` is virtual, and is in the class that is demanded once it has been narrowed.
#[cold]
fn fits(vregs: &mut VRegs, reg: Reg, demand: &Demand) -> bool {
    let Some(reg) =
        reg.virt().filter(|_| demand.kind != SlotKind::Immediate && !demand.is_optional_def)
    else {
        return false;
    };
    let fits = demand
        .class
        .is_none_or(|wanted| vregs.narrow(demand.machine, reg, wanted, VRegs::NARROWING_FLOOR));
    if fits {
        demand.last_fit.set(vregs.class(reg));
    }
    fits
}
