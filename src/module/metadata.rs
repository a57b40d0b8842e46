//! Debug information as IR metadata.

use dagmir_core::spelling::quote;
use dagmir_core::{CType, DebugId, DebugNode, Subprogram, Variable};

pub(super) fn reference(node: DebugId) -> String {
    format!("!{}", node.index())
}

/// What follows `!N =`.
pub(super) fn metadata(node: &DebugNode) -> String {
    match node {
        DebugNode::File(path) => format!(r#"!DIFile(filename: {}, directory: "")"#, quote(path)),
        DebugNode::Unit(file) => format!(
            "distinct !DICompileUnit(language: DW_LANG_C99, file: {}, \
             producer: \"dagmir\", isOptimized: true, emissionKind: FullDebug)",
            reference(*file)
        ),
        DebugNode::Type(ty) => type_node(*ty),
        DebugNode::Subprogram(Subprogram {
            name,
            file,
            line,
            unit,
            types,
            is_exported,
            variables,
        }) => {
            let [file, unit] = [*file, *unit].map(reference);
            let types = Vec::from_iter(types.iter().map(|ty| ty.map_or("null".into(), reference)));
            format!(
                "distinct !DISubprogram(name: {}, scope: {file}, file: {file}, line: {line}, \
                 scopeLine: {line}, type: !DISubroutineType(types: !{{{}}}), flags: DIFlagPrototyped, \
                 spFlags: DISPFlagDefinition{}, unit: {unit}, retainedNodes: !{{{}}})",
                quote(name),
                types.join(", "),
                if *is_exported { "" } else { " | DISPFlagLocalToUnit" },
                Vec::from_iter(variables.iter().copied().map(reference)).join(", ")
            )
        }
        DebugNode::Variable(Variable { name, parameter, scope, file, line, ty }) => {
            let [scope, file, ty] = [*scope, *file, *ty].map(reference);
            format!(
                "!DILocalVariable(name: {}, arg: {}, scope: {scope}, file: {file}, line: {line}, type: {ty})",
                quote(name),
                parameter.map_or(0, |position| position + 1)
            )
        }
    }
}

fn type_node(ty: CType) -> String {
    let (name, encoding) = match ty {
        CType::Pointer => {
            return "!DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, size: 64)".into();
        }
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
    format!("!DIBasicType(name: \"{name}\", size: {}, encoding: DW_ATE_{encoding})", ty.bits())
}
