//! Collects what a module's functions say about their source.

use dagmir_core::{
    CType, DebugId, DebugInfo, DebugNode, Linkage, Signature, SourceLocation, Subprogram, Variable,
};
use indexmap::IndexMap;

#[derive(Clone, Default)]
pub(super) struct DebugBuilder {
    pub(super) info: DebugInfo,
    pub(super) unit: Option<DebugId>,
    /// That of the functions to come.
    file: Option<DebugId>,
    function: Option<OpenFunction>,
    /// The subprograms of the functions that have been built, and may yet fail.
    closed: Vec<DebugId>,
}

#[derive(Clone)]
struct OpenFunction {
    id: DebugId,
    subprogram: Subprogram,
    line: Option<u32>,
    variables: IndexMap<(String, CType), DebugId>,
    /// The positions of the parameters that have their variables.
    parameters: Vec<usize>,
}

impl DebugBuilder {
    pub(super) fn set_file(&mut self, path: &str) {
        let file = self.info.share(DebugNode::File(path.into()));
        self.file = Some(file);
        self.unit.get_or_insert_with(|| self.info.add(DebugNode::Unit(file)));
    }

    pub(super) fn open_function(&mut self, name: &str, linkage: Linkage) {
        self.function = self.file.zip(self.unit).map(|(file, unit)| {
            let (types, variables, is_exported) =
                (Vec::new(), Vec::new(), linkage != Linkage::Internal);
            let subprogram = Subprogram {
                name: name.into(),
                file,
                line: 0,
                unit,
                types,
                is_exported,
                variables,
            };
            let id = self.info.add(DebugNode::Subprogram(subprogram.clone()));
            OpenFunction {
                id,
                subprogram,
                line: None,
                variables: IndexMap::new(),
                parameters: Vec::new(),
            }
        });
    }

    pub(super) fn close_function(&mut self, signature: &Signature) {
        let Some(OpenFunction { id, subprogram, variables, .. }) = self.function.take() else {
            return;
        };
        let (types, variables) = (self.info.types_of(signature), variables.into_values().collect());
        self.info[id] = DebugNode::Subprogram(Subprogram { types, variables, ..subprogram });
        self.closed.push(id);
    }

    pub(super) fn keep_functions(&mut self) -> Vec<DebugId> {
        std::mem::take(&mut self.closed)
    }

    pub(super) fn forget_functions(&mut self) {
        if let Some(&first) = self.keep_functions().first() {
            self.info.forget_from(first);
        }
    }

    pub(super) fn location(&mut self, line: u32, column: u16) -> Option<SourceLocation> {
        let function = self.function.as_mut()?;
        if function.line.replace(line).is_none() {
            function.subprogram.line = line;
        }
        Some(SourceLocation { line, column, scope: function.id })
    }

    /// A variable is declared on the current line when it is first named, and is a parameter if it
    /// then holds an argument that no other variable has.
    pub(super) fn variable(
        &mut self,
        name: &str,
        ty: CType,
        argument: Option<usize>,
    ) -> Option<DebugId> {
        let OpenFunction { id, subprogram, line, variables, parameters } =
            self.function.as_mut()?;
        Some(*variables.entry((name.to_owned(), ty)).or_insert_with(|| {
            let parameter = argument.filter(|position| !parameters.contains(position));
            parameters.extend(parameter);
            let (file, line, ty) =
                (subprogram.file, line.unwrap_or(0), self.info.share(DebugNode::Type(ty)));
            self.info.add(DebugNode::Variable(Variable {
                name: name.into(),
                parameter,
                scope: *id,
                file,
                line,
                ty,
            }))
        }))
    }
}
