//! The nodes that a module's builder makes, as IR metadata.

use dagmir_core::debug::*;
use dagmir_core::spelling::quote;

pub(in crate::module) fn reference(node: impl Into<Option<DebugId>>) -> String {
    node.into().map_or("null".into(), |node| format!("!{}", node.index()))
}

fn list<T: Into<Option<DebugId>> + Copy>(nodes: &[T]) -> String {
    format!("!{{{}}}", Vec::from_iter(nodes.iter().map(|&node| reference(node))).join(", "))
}

/// What follows `!N =`.
pub(in crate::module) fn metadata(node: &DebugNode, info: &DebugInfo) -> String {
    match node {
        DebugNode::File(it) => {
            format!("!DIFile(filename: {}, directory: {})", quote(&it.path), quote(&it.directory))
        }
        DebugNode::Unit(it) => format!(
            "distinct !DICompileUnit(language: DW_LANG_C99, file: {}, producer: {}, \
             isOptimized: true, emissionKind: FullDebug{})",
            reference(it.file),
            quote(&it.producer),
            if it.globals.is_empty() {
                String::new()
            } else {
                format!(", globals: {}", list(&it.globals))
            }
        ),
        DebugNode::Subprogram(it) => format!(
            "distinct !DISubprogram({}, scopeLine: {}, type: {}, flags: DIFlagPrototyped, \
             spFlags: DISPFlagDefinition{}, unit: {}, retainedNodes: {})",
            declaration(&it.declared),
            it.declared.line,
            reference(it.ty),
            if it.is_exported { "" } else { " | DISPFlagLocalToUnit" },
            reference(info.units.first().copied()),
            list(&it.variables)
        ),
        DebugNode::Block(it) => {
            let [scope, file] = [it.scope, it.file].map(reference);
            format!("distinct !DILexicalBlock(scope: {scope}, file: {file})")
        }
        DebugNode::Location(SourceLocation { line, column, scope, inlined_at }) => format!(
            "distinct !DILocation(line: {line}, column: {column}, scope: {}, inlinedAt: {})",
            reference(*scope),
            reference(*inlined_at)
        ),
        DebugNode::Variable(it) => format!(
            "!DILocalVariable({}, arg: {}, type: {})",
            declaration(&it.declared),
            it.parameter.map_or(0, |position| position + 1),
            reference(it.ty)
        ),
        DebugNode::Global(it) => format!(
            "distinct !DIGlobalVariable({}, type: {}, isLocal: {}, isDefinition: true)",
            declaration(&it.declared),
            reference(it.ty),
            !it.is_exported
        ),
        DebugNode::GlobalUse(it) => {
            format!(
                "!DIGlobalVariableExpression(var: {}, expr: !DIExpression())",
                reference(it.variable)
            )
        }
        other => type_node(other),
    }
}

fn declaration(Declaration { name, scope, file, line, .. }: &Declaration) -> String {
    let [scope, file] = [*scope, *file].map(reference);
    format!("name: {}, scope: {scope}, file: {file}, line: {line}", quote(name))
}

fn type_node(node: &DebugNode) -> String {
    let start = |kind: &str, tag: &str, declared: &Declaration, base, bits: u64| {
        let (name, base) = (quote(&declared.name), reference(base));
        format!("!DI{kind}Type(tag: DW_TAG_{tag}, name: {name}, baseType: {base}, size: {bits}")
    };
    match node {
        DebugNode::Basic(it) => {
            let encoding = it.encoding.and_then(Encoding::name).unwrap_or("unsigned");
            format!(
                "!DIBasicType(name: {}, size: {}, encoding: DW_ATE_{encoding})",
                quote(&it.name),
                it.bits
            )
        }
        DebugNode::Derived(it) => {
            let tag = match it.kind {
                DerivedKind::Typedef => "typedef",
                DerivedKind::Const => "const_type",
                DerivedKind::Volatile => "volatile_type",
                _ => "pointer_type",
            };
            start("Derived", tag, &it.declared, it.base, it.bits) + ")"
        }
        DebugNode::Composite(it) => {
            let tag = match it.kind {
                CompositeKind::Union => "union_type",
                CompositeKind::Enumeration => "enumeration_type",
                CompositeKind::Array => "array_type",
                _ => "structure_type",
            };
            let start = start("Composite", tag, &it.declared, it.base, it.bits);
            format!("distinct {start}, elements: {})", list(&it.elements))
        }
        DebugNode::Member(it) => {
            let start = start("Derived", "member", &it.declared, it.ty, it.bits);
            let rest = match it.kind {
                MemberKind::BitField => ", flags: DIFlagBitField, extraData: i64 0",
                _ => "",
            };
            format!(
                "{start}, offset: {}, scope: {}{rest})",
                it.offset,
                reference(it.declared.scope)
            )
        }
        DebugNode::Function(it) => {
            format!(
                "!DISubroutineType(types: {})",
                list(&[&[it.result], &it.parameters[..]].concat())
            )
        }
        DebugNode::Enumerator(it) => {
            format!("!DIEnumerator(name: {}, value: {})", quote(&it.0), it.1)
        }
        DebugNode::Dimension(it) if let Bound::Fixed(count) = it.count => {
            format!("!DISubrange(count: {})", i64::try_from(count).unwrap_or(-1))
        }
        _ => "!{}".into(),
    }
}
