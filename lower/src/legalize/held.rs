//! The types that a function's values can keep.

use dagmir_core::Type;
use dagmir_dag::{Graph, Op, ValueId};
use dagmir_mir::machine::{Opcode, OpcodeFlags};
use indexmap::IndexMap;

use super::packed::register_type;
use crate::HasRule;

/// The types that registers hold in one function.
pub(crate) struct HeldTypes {
    /// Those that not every target has.
    others: Vec<Type>,
    /// The vectors that are legalised, but that a node which was selected by hand has too.
    whole: Vec<Type>,
    are_all: bool,
    are_usual: bool,
}

impl HeldTypes {
    /// Another type than the usual ones is held if a node that was selected by hand has it, or if
    /// the rules select each node that gives it.
    pub(crate) fn of(graph: &Graph, has_rule: HasRule<'_>) -> HeldTypes {
        let store = graph.store();
        let types = (0..store.value_count()).map(|index| store[ValueId::from_index(index)].ty);
        let unusual = types.filter(|&ty| !HeldTypes::is_everywhere(ty));
        let mut uses: IndexMap<Type, Uses> = unusual.map(|ty| (ty, Uses::default())).collect();
        for id in graph.all_nodes().take(if uses.is_empty() { 0 } else { usize::MAX }) {
            let (op, results) = (store[id].op, store[id].results());
            let inputs = graph.operands(id).filter_map(|operand| operand.as_value());
            for (value, is_result) in
                results.map(|it| (it, true)).chain(inputs.map(|it| (it, false)))
            {
                let (ty, flags) =
                    (store[value].ty, |opcode| store.machine().descriptor(opcode).flags());
                let Some(uses) = uses.get_mut(&ty) else { continue };
                match op {
                    Op::Abi(_) => uses.lacks_rule = true,
                    Op::Instr(opcode) if flags(opcode).contains(OpcodeFlags::GENERIC) => {
                        if is_result && opcode != Opcode::G_IMPLICIT_DEF {
                            *if has_rule(opcode, ty) {
                                &mut uses.has_rule
                            } else {
                                &mut uses.lacks_rule
                            } = true;
                        }
                    }
                    _ => uses.is_selected = true,
                }
            }
        }
        let is_held = |(ty, uses): (&Type, &Uses)| {
            let has_class = graph.shell().subtarget().type_class(*ty, Default::default()).is_some();
            ty.bits().is_none()
                || uses.is_selected
                || has_class && uses.has_rule && !uses.lacks_rule
        };
        let held = uses.iter().filter(|&it| is_held(it)).map(|(&ty, _)| ty);
        let (mut whole, others): (Vec<_>, Vec<_>) =
            held.partition(|&ty| register_type(ty, has_rule) == Some(ty));
        whole.retain(|ty| uses[ty].is_selected);
        HeldTypes { are_all: others.len() == uses.len(), are_usual: uses.is_empty(), others, whole }
    }

    #[inline]
    pub(crate) fn is_everywhere(ty: Type) -> bool {
        matches!(
            ty,
            Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::F32 | Type::F64
        )
    }

    #[inline]
    pub(crate) fn contains(&self, ty: Type) -> bool {
        HeldTypes::is_everywhere(ty) || self.others.contains(&ty)
    }

    /// Whether a vector has to be left in a register, since any reader may be selected already.
    pub(crate) fn needs_register(&self, ty: Type) -> bool {
        self.whole.contains(&ty)
    }

    /// Whether every target has all of the function's types.
    pub(crate) fn are_usual(&self) -> bool {
        self.are_usual
    }

    /// Whether every value of the function, as it came, has one.
    pub(crate) fn are_all(&self) -> bool {
        self.are_all
    }
}

#[derive(Default)]
struct Uses {
    is_selected: bool,
    has_rule: bool,
    lacks_rule: bool,
}
