//! The attributes and the children of the entries that belong to no code.

use dagmir_core::debug::{
    Bound, Composite, CompositeKind, DebugId, DebugNode, DerivedKind, Member, MemberKind,
};
use gimli::write::Expression;

use super::{Entry, Value, Writer};

impl Writer<'_> {
    pub(super) fn fill(&mut self, id: DebugId, entry: Entry) {
        match self.info.get(id) {
            DebugNode::Namespace(declared) => self.set_declaration(entry, declared),
            DebugNode::Basic(it) => {
                self.set_text(entry, gimli::DW_AT_name, &it.name);
                if let Some(encoding) = it.encoding {
                    self.set(
                        entry,
                        gimli::DW_AT_encoding,
                        Value::Encoding(gimli::DwAte(encoding.0)),
                    );
                    self.set(entry, gimli::DW_AT_byte_size, Value::Udata(it.bits.div_ceil(8)));
                }
            }
            DebugNode::Derived(it) => {
                self.set_declaration(entry, &it.declared);
                self.set_type(entry, it.base);
                if let DerivedKind::PointerToMember(class) = it.kind {
                    let class = self.type_entry(class).map(Value::UnitRef);
                    self.set(entry, gimli::DW_AT_containing_type, class);
                }
            }
            DebugNode::Composite(it) => self.composite(entry, it),
            DebugNode::Member(it) => self.member(entry, it),
            DebugNode::Function(it) => {
                self.set_type(entry, it.result);
                self.set_flag(entry, gimli::DW_AT_prototyped, true);
                self.parameter_types(entry, &it.parameters);
            }
            DebugNode::Subprogram(it) => {
                self.name_subprogram(entry, it);
                if it.is_definition {
                    self.set(entry, gimli::DW_AT_inline, Value::Inline(gimli::DW_INL_inlined));
                    return;
                }
                self.set_flag(entry, gimli::DW_AT_declaration, true);
                if let Some(index) = it.virtual_index {
                    let mut position = Expression::new();
                    position.op_constu(index.into());
                    self.set_virtual(entry);
                    self.set(entry, gimli::DW_AT_vtable_elem_location, Value::Exprloc(position));
                }
                if let DebugNode::Function(ty) = self.info.get(it.ty) {
                    self.parameter_types(entry, &ty.parameters);
                }
            }
            _ => {}
        }
    }

    fn parameter_types(&mut self, function: Entry, types: &[Option<DebugId>]) {
        for &ty in types {
            let tag =
                ty.map_or(gimli::DW_TAG_unspecified_parameters, |_| gimli::DW_TAG_formal_parameter);
            let entry = self.dwarf.unit.add(function, tag);
            self.set_type(entry, ty);
            let is_this = self.info.get(ty).declaration().is_some_and(|it| it.is_artificial);
            self.set_flag(entry, gimli::DW_AT_artificial, is_this);
        }
    }

    fn composite(&mut self, entry: Entry, it: &Composite) {
        self.set_declaration(entry, &it.declared);
        self.set_type(entry, it.base);
        self.set_flag(entry, gimli::DW_AT_declaration, it.is_incomplete);
        self.set_flag(entry, gimli::DW_AT_enum_class, it.kind == CompositeKind::ScopedEnumeration);
        self.set_flag(entry, gimli::DW_AT_GNU_vector, it.kind == CompositeKind::Vector);
        if it.is_passed_by_reference {
            let convention = Value::CallingConvention(gimli::DW_CC_pass_by_reference);
            self.set(entry, gimli::DW_AT_calling_convention, convention);
        }
        match it.kind {
            CompositeKind::Variants(tag) => {
                let tag = tag.and_then(|tag| self.entry_in(entry, tag));
                self.set(entry, gimli::DW_AT_discr, tag.map(Value::UnitRef));
            }
            CompositeKind::Array => {}
            _ if it.is_incomplete => {}
            _ => self.set(entry, gimli::DW_AT_byte_size, Value::Udata(it.bits.div_ceil(8))),
        }
        let has_variants = matches!(it.kind, CompositeKind::Variants(_));
        it.elements.iter().for_each(|&id| self.element(entry, id, has_variants));
    }

    fn element(&mut self, parent: Entry, id: DebugId, is_variant: bool) {
        match self.info.get(id) {
            DebugNode::Enumerator(it) => {
                let entry = self.dwarf.unit.add(parent, gimli::DW_TAG_enumerator);
                self.set_text(entry, gimli::DW_AT_name, &it.0);
                let signed = || i64::try_from(it.1).ok().map(Value::Sdata);
                let value = u64::try_from(it.1).ok().map(Value::Udata).or_else(signed);
                let value = value.unwrap_or(Value::Block(it.1.to_le_bytes().into()));
                self.set(entry, gimli::DW_AT_const_value, value);
            }
            DebugNode::Dimension(it) => {
                let entry = self.dwarf.unit.add(parent, gimli::DW_TAG_subrange_type);
                self.set(entry, gimli::DW_AT_lower_bound, it.lower.map(Value::Sdata));
                let count = match it.count {
                    Bound::Fixed(count) => Some(Value::Udata(count)),
                    Bound::Variable(id) => self.locals.get(&id).copied().map(Value::UnitRef),
                    Bound::Unknown => None,
                };
                self.set(entry, gimli::DW_AT_count, count);
            }
            DebugNode::TypeParameter(it) => {
                let entry = self.dwarf.unit.add(parent, gimli::DW_TAG_template_type_parameter);
                self.set_text(entry, gimli::DW_AT_name, &it.0);
                self.set_type(entry, it.1);
            }
            DebugNode::Member(it) if is_variant => {
                let variant = self.dwarf.unit.add(parent, gimli::DW_TAG_variant);
                if let MemberKind::Variant(number) = it.kind {
                    let wide = |_| Value::Block(number.to_le_bytes().into());
                    let number = u64::try_from(number).map_or_else(wide, Value::Udata);
                    self.set(variant, gimli::DW_AT_discr_value, number);
                }
                self.entry_in(variant, id);
            }
            // Classes may share a node, as they do for a base that has no scope.
            DebugNode::Member(it) if it.kind != MemberKind::Static => {
                self.entries.remove(&id);
                self.entry_in(parent, id);
            }
            _ => _ = self.entry(id),
        }
    }

    fn member(&mut self, entry: Entry, it: &Member) {
        self.set_declaration(entry, &it.declared);
        self.set_type(entry, it.ty);
        match it.kind {
            MemberKind::Static => {
                self.set_flag(entry, gimli::DW_AT_external, true);
                self.set_flag(entry, gimli::DW_AT_declaration, true);
            }
            MemberKind::BitField => {
                self.set(entry, gimli::DW_AT_bit_size, Value::Udata(it.bits));
                self.set(entry, gimli::DW_AT_data_bit_offset, Value::Udata(it.offset));
            }
            MemberKind::VirtualBase(bytes) => {
                let mut address = Expression::new();
                [gimli::DW_OP_dup, gimli::DW_OP_deref].into_iter().for_each(|op| address.op(op));
                address.op_constu(bytes);
                let rest = [gimli::DW_OP_minus, gimli::DW_OP_deref, gimli::DW_OP_plus];
                rest.into_iter().for_each(|op| address.op(op));
                self.set(entry, gimli::DW_AT_data_member_location, Value::Exprloc(address));
                self.set_virtual(entry);
            }
            _ => self.set(entry, gimli::DW_AT_data_member_location, Value::Udata(it.offset / 8)),
        }
    }

    fn set_virtual(&mut self, entry: Entry) {
        self.set(entry, gimli::DW_AT_virtuality, Value::Virtuality(gimli::DW_VIRTUALITY_virtual));
    }
}
