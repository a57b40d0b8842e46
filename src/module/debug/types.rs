//! The types of a frontend's language.

use dagmir_core::CType;
use dagmir_core::debug::*;

#[cfg(doc)]
use crate::Module;

/// A type as a debugger shows it: a [`CType`], or one that a module's [`SourceTypes`] has made for
/// that module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceType(Kind);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    C(CType),
    Node(DebugId),
}

impl From<CType> for SourceType {
    fn from(ty: CType) -> SourceType {
        SourceType(Kind::C(ty))
    }
}

impl SourceType {
    pub(super) fn as_c(self) -> Option<CType> {
        match self.0 {
            Kind::C(ty) => Some(ty),
            Kind::Node(_) => None,
        }
    }

    pub(super) fn node(self, info: &mut DebugInfo) -> Option<DebugId> {
        let ty = match self.0 {
            Kind::Node(id) => return info.get(id).is_type().then_some(id),
            Kind::C(ty) => ty,
        };
        let (name, encoding) = match ty {
            CType::Pointer => return Some(info.share(derived(DerivedKind::Pointer, "", None))),
            CType::SChar => ("signed char", "signed_char"),
            CType::UChar => ("unsigned char", "unsigned_char"),
            CType::Short => ("short", "signed"),
            CType::UShort => ("unsigned short", "unsigned"),
            CType::Int => ("int", "signed"),
            CType::UInt => ("unsigned int", "unsigned"),
            CType::Long => ("long", "signed"),
            CType::ULong => ("unsigned long", "unsigned"),
            CType::Float => ("float", "float"),
            CType::Double => ("double", "float"),
        };
        Some(info.share(basic(name, ty.bits().into(), encoding)))
    }
}

/// Makes types for a debugger; see [`Module::source_types`].
#[derive(Debug)]
pub struct SourceTypes<'m>(&'m mut DebugInfo);

impl super::DebugBuilder {
    pub(in crate::module) fn types(&mut self) -> SourceTypes<'_> {
        SourceTypes(&mut self.info)
    }
}

impl SourceTypes<'_> {
    /// A byte that is true or false.
    pub fn boolean(&mut self) -> SourceType {
        self.shared(basic("bool", 8, "boolean"))
    }

    /// The address of one of these.
    pub fn pointer(&mut self, to: impl Into<SourceType>) -> SourceType {
        self.derived(DerivedKind::Pointer, "", to.into())
    }

    /// Another name for a type.
    pub fn typedef(&mut self, name: &str, of: impl Into<SourceType>) -> SourceType {
        self.derived(DerivedKind::Typedef, name, of.into())
    }

    /// The same type, `const`.
    pub fn constant(&mut self, of: impl Into<SourceType>) -> SourceType {
        self.derived(DerivedKind::Const, "", of.into())
    }

    /// The same type, `volatile`.
    pub fn volatile(&mut self, of: impl Into<SourceType>) -> SourceType {
        self.derived(DerivedKind::Volatile, "", of.into())
    }

    /// So many of these in a row.
    pub fn array(&mut self, of: impl Into<SourceType>, count: u64) -> SourceType {
        let (base, bits) = self.measured(of.into());
        let dimension = Dimension { lower: None, count: Bound::Fixed(count) };
        let elements = vec![self.0.share(DebugNode::Dimension(Box::new(dimension)))];
        self.shared(composite(CompositeKind::Array, "", base, bits.saturating_mul(count), elements))
    }

    /// An integer, with names for some of its values.
    pub fn enumeration(&mut self, name: &str, of: CType, values: &[(&str, i64)]) -> SourceType {
        let (base, bits) = self.measured(of.into());
        let node = |&(name, value): &(&str, i64)| {
            self.0.share(DebugNode::Enumerator(Box::new((name.into(), value.into()))))
        };
        let elements = values.iter().map(node).collect();
        self.shared(composite(CompositeKind::Enumeration, name, base, bits, elements))
    }

    /// A function, for a pointer to one.
    pub fn function(
        &mut self,
        parameters: &[SourceType],
        result: Option<SourceType>,
    ) -> SourceType {
        let result = result.and_then(|ty| ty.node(self.0));
        let parameters = parameters.iter().map(|ty| ty.node(self.0)).collect();
        self.shared(DebugNode::Function(Box::new(FunctionType { result, parameters })))
    }

    /// A new structure of so many bytes. It gets its [members](SourceTypes::member) afterwards, so
    /// they can point to it.
    pub fn structure(&mut self, name: &str, bytes: u64) -> SourceType {
        self.record(CompositeKind::Structure, name, bytes)
    }

    /// The same for a union.
    pub fn union(&mut self, name: &str, bytes: u64) -> SourceType {
        self.record(CompositeKind::Union, name, bytes)
    }

    /// Gives a structure or a union a member at this offset in bytes. Any other type stays as it is.
    pub fn member(&mut self, of: SourceType, name: &str, ty: impl Into<SourceType>, offset: u64) {
        let (ty, bits) = self.measured(ty.into());
        let (declared, offset) = (Declaration::named(name), offset.saturating_mul(8));
        self.add_member(of, Member { kind: MemberKind::Field, declared, ty, offset, bits });
    }

    /// The same for a member that takes only these bits, which count from the structure's first.
    pub fn bit_field(
        &mut self,
        of: SourceType,
        name: &str,
        ty: impl Into<SourceType>,
        bits: std::ops::Range<u64>,
    ) {
        let (declared, ty) = (Declaration::named(name), ty.into().node(self.0));
        let (offset, bits) = (bits.start, bits.end.saturating_sub(bits.start));
        self.add_member(of, Member { kind: MemberKind::BitField, declared, ty, offset, bits });
    }

    fn add_member(&mut self, of: SourceType, mut member: Member) {
        let is_record =
            |it: &Composite| matches!(it.kind, CompositeKind::Structure | CompositeKind::Union);
        if let Kind::Node(owner) = of.0
            && matches!(self.0.get(owner), DebugNode::Composite(it) if is_record(it))
        {
            member.declared.scope = Some(owner);
            let member = self.0.add(DebugNode::Member(Box::new(member)));
            if let Some(DebugNode::Composite(owner)) = self.0.get_mut(owner) {
                owner.elements.push(member);
            }
        }
    }

    fn record(&mut self, kind: CompositeKind, name: &str, bytes: u64) -> SourceType {
        let node = composite(kind, name, None, bytes.saturating_mul(8), Vec::new());
        SourceType(Kind::Node(self.0.add(node)))
    }

    fn derived(&mut self, kind: DerivedKind, name: &str, base: SourceType) -> SourceType {
        let base = base.node(self.0);
        self.shared(derived(kind, name, base))
    }

    fn shared(&mut self, node: DebugNode) -> SourceType {
        SourceType(Kind::Node(self.0.share(node)))
    }

    fn measured(&mut self, ty: SourceType) -> (Option<DebugId>, u64) {
        let node = ty.node(self.0);
        (node, node.and_then(|id| self.0.bits(id)).unwrap_or(0))
    }
}

fn basic(name: &str, bits: u64, encoding: &str) -> DebugNode {
    let encoding = Encoding::named(encoding);
    DebugNode::Basic(Box::new(BasicType { name: name.into(), bits, encoding }))
}

fn derived(kind: DerivedKind, name: &str, base: Option<DebugId>) -> DebugNode {
    let bits = if kind.is_address() { 64 } else { 0 };
    DebugNode::Derived(Box::new(Derived { kind, declared: Declaration::named(name), base, bits }))
}

fn composite(
    kind: CompositeKind,
    name: &str,
    base: Option<DebugId>,
    bits: u64,
    elements: Vec<DebugId>,
) -> DebugNode {
    let (declared, is_incomplete, is_passed_by_reference) =
        (Declaration::named(name), false, false);
    let all =
        Composite { kind, declared, base, bits, elements, is_incomplete, is_passed_by_reference };
    DebugNode::Composite(Box::new(all))
}
