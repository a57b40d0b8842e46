//! The metadata that tells a debugger about source files, functions and variables.

use std::collections::HashMap;

use dagmir_mir::text::quote;
use dagmir_targets::convention::CType;
use indexmap::IndexMap;

use super::Signature;

#[derive(Clone, Default)]
pub(super) struct DebugInfo {
    /// The text of each node, by its number.
    nodes: Vec<String>,
    unit: Option<u32>,
    /// The `DIFile` of the functions to come.
    file: Option<u32>,
    /// The nodes that any number of others name, by their text.
    shared: HashMap<String, u32>,
    function: Option<OpenFunction>,
}

#[derive(Clone)]
struct OpenFunction {
    subprogram: u32,
    file: u32,
    first_line: Option<u32>,
    line: u32,
    variables: IndexMap<(String, CType), u32>,
    /// The positions of the parameters that have their variables.
    parameters: Vec<usize>,
}

impl DebugInfo {
    pub(super) fn nodes(&self) -> &[String] {
        &self.nodes
    }

    pub(super) fn unit(&self) -> Option<u32> {
        self.unit
    }

    pub(super) fn set_file(&mut self, path: &str) {
        let file = self.share(format!(r#"!DIFile(filename: {}, directory: "")"#, quote(path)));
        self.file = Some(file);
        if self.unit.is_none() {
            self.unit = Some(self.add(format!(
                "distinct !DICompileUnit(language: DW_LANG_C99, file: !{file}, \
                 producer: \"dagmir\", isOptimized: true, emissionKind: FullDebug)"
            )));
        }
    }

    /// Returns a mark for [`DebugInfo::forget_since`].
    pub(super) fn open_function(&mut self) -> usize {
        let mark = self.nodes.len();
        self.function = self.file.map(|file| OpenFunction {
            // Its text is known only at the end.
            subprogram: self.add(String::new()),
            file,
            first_line: None,
            line: 0,
            variables: IndexMap::new(),
            parameters: Vec::new(),
        });
        mark
    }

    pub(super) fn forget_since(&mut self, mark: usize) {
        self.nodes.truncate(mark);
        self.shared.retain(|_, number| (*number as usize) < mark);
    }

    /// The number of the function's `DISubprogram`, if it has one.
    pub(super) fn close_function(
        &mut self,
        name: &str,
        signature: &Signature,
        is_exported: bool,
    ) -> Option<u32> {
        let (function, unit) = (self.function.take()?, self.unit?);
        let OpenFunction { subprogram, file, .. } = function;
        let line = function.first_line.unwrap_or(0);
        let types = [signature.result()]
            .into_iter()
            .chain(signature.parameters().iter().copied().map(Some));
        let types: Vec<String> = types
            .map(|ty| ty.map_or("null".into(), |ty| format!("!{}", self.type_node(ty))))
            .collect();
        let variables: Vec<String> =
            function.variables.values().map(|number| format!("!{number}")).collect();
        self.nodes[subprogram as usize] = format!(
            "distinct !DISubprogram(name: {}, scope: !{file}, file: !{file}, line: {line}, \
             scopeLine: {line}, type: !DISubroutineType(types: !{{{}}}), flags: DIFlagPrototyped, \
             spFlags: DISPFlagDefinition{}, unit: !{unit}, retainedNodes: !{{{}}})",
            quote(name),
            types.join(", "),
            if is_exported { "" } else { " | DISPFlagLocalToUnit" },
            variables.join(", ")
        );
        Some(subprogram)
    }

    /// The text of an inline `DILocation`, after its `!`.
    pub(super) fn location(&mut self, line: u32, column: u16) -> Option<String> {
        let function = self.function.as_mut()?;
        function.first_line.get_or_insert(line);
        function.line = line;
        Some(format!("DILocation(line: {line}, column: {column}, scope: !{})", function.subprogram))
    }

    /// The number of a variable. It is declared on the current line when it is first named, and is
    /// a parameter if it then holds an argument that no other variable has.
    pub(super) fn variable(
        &mut self,
        name: &str,
        ty: CType,
        argument: Option<usize>,
    ) -> Option<u32> {
        let key = (name.to_owned(), ty);
        if let Some(&known) = self.function.as_ref()?.variables.get(&key) {
            return Some(known);
        }
        let (ty, number) = (self.type_node(ty), self.nodes.len() as u32);
        let function = self.function.as_mut()?;
        let argument = argument.filter(|position| !function.parameters.contains(position));
        function.parameters.extend(argument);
        function.variables.insert(key, number);
        let OpenFunction { subprogram, file, line, .. } = *function;
        Some(self.add(format!(
            "!DILocalVariable(name: {}, arg: {}, scope: !{subprogram}, file: !{file}, line: {line}, type: !{ty})",
            quote(name),
            argument.map_or(0, |position| position + 1)
        )))
    }

    fn type_node(&mut self, ty: CType) -> u32 {
        let (name, encoding) = match ty {
            CType::Pointer => {
                return self.share(
                    "!DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, size: 64)".into(),
                );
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
        self.share(format!(
            "!DIBasicType(name: \"{name}\", size: {}, encoding: DW_ATE_{encoding})",
            ty.bits()
        ))
    }

    fn add(&mut self, text: String) -> u32 {
        self.nodes.push(text);
        self.nodes.len() as u32 - 1
    }

    fn share(&mut self, text: String) -> u32 {
        let number = self.shared.get(&text).copied().unwrap_or_else(|| self.add(text.clone()));
        self.shared.insert(text, number);
        number
    }
}
