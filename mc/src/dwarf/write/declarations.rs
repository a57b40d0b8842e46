//! Where the entries lie that belong to no code.

use dagmir_core::debug::{CompositeKind, DebugId, DebugInfo, DebugNode, DerivedKind, MemberKind};
use gimli::DwTag;

use super::{Entry, Writer};

impl Writer<'_> {
    pub(super) fn type_entry(&mut self, id: Option<DebugId>) -> Option<Entry> {
        self.entry(id.filter(|&id| self.info.get(id).is_type())?)
    }

    /// The entry of a node, which lies in its namespace or its class.
    pub(super) fn entry(&mut self, id: DebugId) -> Option<Entry> {
        if let Some(&known) = self.entries.get(&id) {
            return Some(known);
        }
        let parent = self.container(self.scope_of(id));
        self.entry_in(parent, id)
    }

    /// The entry of a namespace or a class, or else the unit's.
    pub(super) fn container(&mut self, scope: Option<DebugId>) -> Entry {
        let holds = |&id: &DebugId| {
            matches!(self.info.get(id), DebugNode::Namespace(_) | DebugNode::Composite(_))
        };
        let outwards = std::iter::successors(scope, |&id| self.scope_of(id)).take_while(holds);
        let chain = Vec::from_iter(outwards.take(DebugInfo::DEEPEST + 1));
        let root = self.root();
        if chain.len() > DebugInfo::DEEPEST {
            return root;
        }
        chain.into_iter().rev().fold(root, |parent, id| self.entry_in(parent, id).unwrap_or(parent))
    }

    /// What a class declares is defined outside it.
    pub(super) fn scope_of(&self, id: DebugId) -> Option<DebugId> {
        match self.info.get(id) {
            DebugNode::Subprogram(it) if it.specification.is_some() => None,
            DebugNode::Global(it) if it.specification.is_some() => None,
            node => node.declaration()?.scope,
        }
    }

    /// The entry of a node, which goes into `parent` if it is new.
    pub(super) fn entry_in(&mut self, parent: Entry, id: DebugId) -> Option<Entry> {
        let tag = tag_of(self.info.get(id))?;
        Some(*self.entries.entry(id).or_insert_with(|| {
            let entry = self.dwarf.unit.add(parent, tag);
            self.pending.push((id, entry));
            entry
        }))
    }
}

fn tag_of(node: &DebugNode) -> Option<DwTag> {
    Some(match node {
        DebugNode::Namespace(_) => gimli::DW_TAG_namespace,
        DebugNode::Subprogram(_) => gimli::DW_TAG_subprogram,
        DebugNode::Function(_) => gimli::DW_TAG_subroutine_type,
        DebugNode::Basic(it) if it.encoding.is_none() => gimli::DW_TAG_unspecified_type,
        DebugNode::Basic(_) => gimli::DW_TAG_base_type,
        DebugNode::Derived(it) => match it.kind {
            DerivedKind::Pointer => gimli::DW_TAG_pointer_type,
            DerivedKind::Reference => gimli::DW_TAG_reference_type,
            DerivedKind::RvalueReference => gimli::DW_TAG_rvalue_reference_type,
            DerivedKind::PointerToMember(_) => gimli::DW_TAG_ptr_to_member_type,
            DerivedKind::Typedef => gimli::DW_TAG_typedef,
            DerivedKind::Const => gimli::DW_TAG_const_type,
            DerivedKind::Volatile => gimli::DW_TAG_volatile_type,
            DerivedKind::Restrict => gimli::DW_TAG_restrict_type,
            DerivedKind::Atomic => gimli::DW_TAG_atomic_type,
        },
        DebugNode::Composite(it) => match it.kind {
            CompositeKind::Structure => gimli::DW_TAG_structure_type,
            CompositeKind::Class => gimli::DW_TAG_class_type,
            CompositeKind::Union => gimli::DW_TAG_union_type,
            CompositeKind::Enumeration | CompositeKind::ScopedEnumeration => {
                gimli::DW_TAG_enumeration_type
            }
            CompositeKind::Array | CompositeKind::Vector => gimli::DW_TAG_array_type,
            CompositeKind::Variants(_) => gimli::DW_TAG_variant_part,
        },
        DebugNode::Member(it) => match it.kind {
            MemberKind::Base | MemberKind::VirtualBase(_) => gimli::DW_TAG_inheritance,
            MemberKind::Static => gimli::DW_TAG_variable,
            _ => gimli::DW_TAG_member,
        },
        _ => return None,
    })
}
