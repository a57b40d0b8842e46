//! What each kind of debug node means.

use dagmir_core::debug::*;
use dagmir_mir::ExpressionOp;

use super::Reader;
use super::fields::{Fields, for_each_field};
use crate::lexer::Lexer;
use crate::metadata::expression;

/// Their names after `DW_LANG_`, and DWARF's numbers.
#[rustfmt::skip]
const LANGUAGES: [(&str, u16); 26] = [
    ("C89", 0x01), ("C", 0x02), ("C_plus_plus", 0x04), ("Fortran77", 0x07), ("Fortran90", 0x08),
    ("Pascal83", 0x09), ("C99", 0x0c), ("Ada95", 0x0d), ("Fortran95", 0x0e), ("ObjC", 0x10),
    ("D", 0x13), ("Go", 0x16), ("Haskell", 0x18), ("C_plus_plus_03", 0x19),
    ("C_plus_plus_11", 0x1a), ("OCaml", 0x1b), ("Rust", 0x1c), ("C11", 0x1d), ("Swift", 0x1e),
    ("Julia", 0x1f), ("C_plus_plus_14", 0x21), ("Fortran03", 0x22), ("Fortran08", 0x23),
    ("Zig", 0x27), ("C_plus_plus_17", 0x2a), ("C_plus_plus_20", 0x2b),
];

const CONSTANT: u16 = 0x10;

/// DWARF takes zero for a line or a column that is not known.
fn number_or_zero<T: TryFrom<i64> + Default>(value: &mut Lexer<'_>) -> T {
    value.small_integer().and_then(|it| it.try_into().ok()).unwrap_or_default()
}

impl<'s> Reader<'_, 's> {
    /// Most nodes are these, so their fields are read as they come, and not looked up.
    pub(super) fn location(&mut self, fields: Lexer<'s>) -> Option<SourceLocation> {
        let (mut line, mut column, mut scope, mut inlined_at) = Default::default();
        for_each_field(fields, |key, value| match key {
            "line" => line = number_or_zero(value),
            "column" => column = number_or_zero(value),
            "scope" => scope = self.reference(value),
            "inlinedAt" => inlined_at = self.reference(value),
            _ => {}
        })?;
        Some(SourceLocation { line, column, scope: scope?, inlined_at })
    }

    pub(super) fn typed(&mut self, kind: &str, it: &Fields<'s>) -> Option<DebugNode> {
        Some(match kind {
            "DILocalVariable" => DebugNode::Variable(Box::new(Variable {
                declared: self.declaration(it),
                parameter: it.number("arg").and_then(|number: usize| number.checked_sub(1)),
                ty: self.field(it, "type"),
            })),
            "DILexicalBlock" | "DILexicalBlockFile" => DebugNode::Block(Block {
                scope: self.field(it, "scope"),
                file: self.field(it, "file"),
                only_names_file: kind == "DILexicalBlockFile",
            }),
            "DISubprogram" => DebugNode::Subprogram(Box::new(self.subprogram(it))),
            "DINamespace" | "DIModule" => DebugNode::Namespace(Box::new(self.declaration(it))),
            "DIFile" => DebugNode::File(Box::new(SourceFile {
                path: it.text("filename"),
                directory: it.text("directory"),
            })),
            "DICompileUnit" if it.word("emissionKind") != "NoDebug" => {
                DebugNode::Unit(Box::new(self.unit(it)))
            }
            "DIGlobalVariable" => DebugNode::Global(Box::new(GlobalVariable {
                declared: self.declaration(it),
                linkage_name: it.text("linkageName"),
                ty: self.field(it, "type"),
                specification: self.field(it, "declaration"),
                is_exported: it.word("isLocal") != "true",
            })),
            "DIGlobalVariableExpression" => DebugNode::GlobalUse(self.global_use(it)?),
            _ => return self.type_node(kind, it),
        })
    }

    fn type_node(&mut self, kind: &str, it: &Fields<'s>) -> Option<DebugNode> {
        Some(match (kind, it.word("tag").trim_start_matches("DW_TAG_")) {
            ("DIBasicType", _) => DebugNode::Basic(Box::new(BasicType {
                name: it.text("name"),
                bits: it.number("size").unwrap_or(0),
                encoding: Encoding::named(it.word("encoding").trim_start_matches("DW_ATE_")),
            })),
            ("DIDerivedType", tag @ ("member" | "variable" | "inheritance")) => {
                DebugNode::Member(Box::new(self.member(tag, it)))
            }
            ("DIDerivedType", tag) => DebugNode::Derived(Box::new(self.derived(tag, it)?)),
            ("DICompositeType", tag) => DebugNode::Composite(Box::new(self.composite(tag, it)?)),
            ("DISubroutineType", _) => {
                let mut types = self.list(it.get("types")).into_iter();
                let result = types.next().flatten();
                DebugNode::Function(Box::new(FunctionType { result, parameters: types.collect() }))
            }
            ("DIEnumerator", _) => {
                let unsigned = || it.number("value").map(u128::cast_signed);
                DebugNode::Enumerator(Box::new((
                    it.text("name"),
                    it.number("value").or_else(unsigned)?,
                )))
            }
            ("DISubrange", _) => {
                let variable = || self.field(it, "count").map(Bound::Variable);
                let count = it.number("count").map(Bound::Fixed).or_else(variable);
                let (lower, count) = (it.number("lowerBound"), count.unwrap_or(Bound::Unknown));
                DebugNode::Dimension(Box::new(Dimension { lower, count }))
            }
            ("DITemplateTypeParameter", _) => {
                DebugNode::TypeParameter(Box::new((it.text("name"), self.field(it, "type"))))
            }
            _ => return None,
        })
    }

    fn field(&mut self, it: &Fields<'s>, key: &str) -> Option<DebugId> {
        self.reference(&mut it.get(key)?)
    }

    /// The nodes of these lists, one after the other.
    fn lists<const N: usize>(&mut self, it: &Fields<'s>, keys: [&str; N]) -> Vec<DebugId> {
        keys.into_iter().flat_map(|key| self.list(it.get(key))).flatten().collect()
    }

    fn declaration(&mut self, it: &Fields<'s>) -> Declaration {
        Declaration {
            name: it.text("name"),
            scope: self.field(it, "scope"),
            file: self.field(it, "file"),
            line: it.number("line").unwrap_or(0),
            is_artificial: it.has("flags", "DIFlagArtificial"),
        }
    }

    fn unit(&mut self, it: &Fields<'s>) -> Unit {
        let name = it.word("language").trim_start_matches("DW_LANG_");
        let known = LANGUAGES.iter().find(|language| language.0 == name).map(|it| it.1);
        Unit {
            file: self.field(it, "file"),
            language: known.or(it.number("language")).map(Language).unwrap_or_default(),
            producer: it.text("producer"),
            globals: self.lists(it, ["globals"]),
            types: self.lists(it, ["enums", "retainedTypes"]),
        }
    }

    fn subprogram(&mut self, it: &Fields<'s>) -> Subprogram {
        let has = |flag, older_key| it.has("spFlags", flag) || it.word(older_key) == "true";
        let is_virtual =
            it.has("spFlags", "DISPFlagVirtual") || it.has("spFlags", "DISPFlagPureVirtual");
        Subprogram {
            declared: self.declaration(it),
            linkage_name: it.text("linkageName"),
            body_line: it.number("scopeLine").unwrap_or(0),
            ty: self.field(it, "type"),
            specification: self.field(it, "declaration"),
            is_exported: !has("DISPFlagLocalToUnit", "isLocal"),
            is_definition: has("DISPFlagDefinition", "isDefinition") || it.get("unit").is_some(),
            virtual_index: it.number("virtualIndex").filter(|_| is_virtual),
            variables: self.lists(it, ["retainedNodes"]),
        }
    }

    fn global_use(&mut self, it: &Fields<'s>) -> Option<GlobalUse> {
        let ops = self.definition(it.get("expr")).and_then(|mut lex| expression(&mut lex));
        let value = match ops.as_deref() {
            Some([]) => GlobalValue::Stored,
            Some([number, end])
                if [number.code, end.code] == [CONSTANT, ExpressionOp::STACK_VALUE] =>
            {
                GlobalValue::Constant(number.arguments[0])
            }
            _ => GlobalValue::Lost,
        };
        Some(GlobalUse { variable: self.field(it, "var")?, value })
    }

    fn member(&mut self, tag: &str, it: &Fields<'s>) -> Member {
        let offset = it.number("offset").unwrap_or(0);
        let kind = match tag {
            "inheritance" if it.has("flags", "DIFlagVirtual") => MemberKind::VirtualBase(offset),
            "inheritance" => MemberKind::Base,
            _ if it.has("flags", "DIFlagStaticMember") => MemberKind::Static,
            _ if it.has("flags", "DIFlagBitField") => MemberKind::BitField,
            _ => discriminant(it).map_or(MemberKind::Field, MemberKind::Variant),
        };
        let (declared, ty) = (self.declaration(it), self.field(it, "baseType"));
        Member { kind, declared, ty, offset, bits: it.number("size").unwrap_or(0) }
    }

    fn derived(&mut self, tag: &str, it: &Fields<'s>) -> Option<Derived> {
        let kind = match tag {
            "pointer_type" => DerivedKind::Pointer,
            "reference_type" => DerivedKind::Reference,
            "rvalue_reference_type" => DerivedKind::RvalueReference,
            "ptr_to_member_type" => DerivedKind::PointerToMember(self.field(it, "extraData")),
            "typedef" | "template_alias" => DerivedKind::Typedef,
            "const_type" | "immutable_type" => DerivedKind::Const,
            "volatile_type" => DerivedKind::Volatile,
            "restrict_type" => DerivedKind::Restrict,
            "atomic_type" => DerivedKind::Atomic,
            _ => return None,
        };
        let (declared, base) = (self.declaration(it), self.field(it, "baseType"));
        Some(Derived { kind, declared, base, bits: it.number("size").unwrap_or(0) })
    }

    fn composite(&mut self, tag: &str, it: &Fields<'s>) -> Option<Composite> {
        let has = |flag| it.has("flags", flag);
        let kind = match tag {
            "structure_type" => CompositeKind::Structure,
            "class_type" => CompositeKind::Class,
            "union_type" => CompositeKind::Union,
            "enumeration_type" if has("DIFlagEnumClass") => CompositeKind::ScopedEnumeration,
            "enumeration_type" => CompositeKind::Enumeration,
            "array_type" if has("DIFlagVector") => CompositeKind::Vector,
            "array_type" => CompositeKind::Array,
            "variant_part" => CompositeKind::Variants(self.field(it, "discriminator")),
            _ => return None,
        };
        Some(Composite {
            kind,
            declared: self.declaration(it),
            base: self.field(it, "baseType"),
            bits: it.number("size").unwrap_or(0),
            elements: self.lists(it, ["elements", "templateParams"]),
            is_incomplete: has("DIFlagFwdDecl"),
            is_passed_by_reference: has("DIFlagTypePassByReference"),
        })
    }
}

/// The bits of a member's `extraData: i8 -1`.
fn discriminant(it: &Fields<'_>) -> Option<u128> {
    let bits: u32 = it.word("extraData").strip_prefix('i')?.parse().ok()?;
    let mask = u128::MAX.checked_shr(128u32.checked_sub(bits)?)?;
    Some(it.number::<i128>("extraData")?.cast_unsigned() & mask)
}
