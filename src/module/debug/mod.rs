//! Collects what a module's functions say about their source.

mod body;
mod metadata;
mod types;

use dagmir_core::debug::{
    Block, DebugId, DebugInfo, DebugNode, Declaration, FunctionType, GlobalUse, GlobalValue,
    GlobalVariable, SourceFile, SourceLocation, Subprogram, Unit, Variable,
};
use dagmir_core::{Linkage, Signature};
use indexmap::IndexMap;

pub(super) use metadata::{metadata, reference};
pub use types::{SourceType, SourceTypes};

#[derive(Clone, Default)]
pub(super) struct DebugBuilder {
    info: DebugInfo,
    /// That of the functions to come.
    file: Option<DebugId>,
    function: Option<OpenFunction>,
    /// The type of each subprogram. They get their nodes last, so that the others keep low numbers.
    signatures: Vec<(DebugId, FunctionType)>,
    /// The subprograms of the functions that have been built, and may yet fail.
    closed: Vec<DebugId>,
}

#[derive(Clone)]
struct OpenFunction {
    /// Its subprogram and the scopes that are open in it, each with the call that it is inlined at.
    scopes: Vec<(DebugId, Option<DebugId>)>,
    /// The line and the column that were last named.
    position: Option<(u32, u16)>,
    /// By their scopes.
    variables: IndexMap<(DebugId, String, SourceType), DebugId>,
    /// The positions of the parameters that have their variables.
    parameters: Vec<usize>,
}

impl DebugBuilder {
    pub(super) fn is_on(&self) -> bool {
        self.file.is_some()
    }

    /// All that has been said, unless there is no source file.
    pub(super) fn finished(&self) -> Option<DebugInfo> {
        let mut info = self.is_on().then(|| self.info.clone())?;
        for (id, ty) in &self.signatures {
            let ty = info.share(DebugNode::Function(Box::new(ty.clone())));
            if let Some(DebugNode::Subprogram(subprogram)) = info.get_mut(*id) {
                subprogram.ty = Some(ty);
            }
        }
        Some(info)
    }

    pub(super) fn set_file(&mut self, path: &str) {
        let file = SourceFile { path: path.into(), directory: String::new() };
        let file = Some(self.info.share(DebugNode::File(Box::new(file))));
        if std::mem::replace(&mut self.file, file).is_none() {
            let unit = Unit { file, producer: "dagmir".into(), ..Unit::default() };
            self.info.units = vec![self.info.add(DebugNode::Unit(Box::new(unit)))];
        }
    }

    fn declaration(&self, name: &str, scope: Option<DebugId>, line: u32) -> Declaration {
        Declaration { scope, file: self.file, line, ..Declaration::named(name) }
    }

    /// Gives the use of a new global variable.
    pub(super) fn global(
        &mut self,
        name: &str,
        ty: SourceType,
        line: u32,
        linkage: Linkage,
    ) -> Option<DebugId> {
        let unit = *self.info.units.first()?;
        let variable = GlobalVariable {
            declared: self.declaration(name, Some(unit), line),
            ty: ty.node(&mut self.info),
            is_exported: linkage != Linkage::Internal,
            ..GlobalVariable::default()
        };
        let variable = self.info.add(DebugNode::Global(Box::new(variable)));
        let id =
            self.info.add(DebugNode::GlobalUse(GlobalUse { variable, value: GlobalValue::Stored }));
        if let DebugNode::Unit(unit) = self.info.get_mut(unit)? {
            unit.globals.push(id);
        }
        Some(id)
    }

    fn subprogram(&self, name: &str, line: u32, is_exported: bool) -> DebugNode {
        let declared = self.declaration(name, self.file, line);
        let subprogram =
            Subprogram { declared, is_exported, is_definition: true, ..Subprogram::default() };
        DebugNode::Subprogram(Box::new(subprogram))
    }

    pub(super) fn open_function(&mut self, name: &str, linkage: Linkage) {
        self.function = self.is_on().then(|| {
            let id = self.info.add(self.subprogram(name, 0, linkage != Linkage::Internal));
            let (position, variables, parameters) = Default::default();
            OpenFunction { scopes: vec![(id, None)], position, variables, parameters }
        });
    }

    pub(super) fn close_function(&mut self, signature: &Signature) {
        let Some(function) = self.function.take() else { return };
        let id = function.scopes[0].0;
        let mut node =
            |of: &dagmir_core::Parameter| SourceType::from(of.as_c()?).node(&mut self.info);
        let result = signature.results().first().and_then(&mut node);
        let parameters = signature.parameters().iter().map(node).collect();
        self.signatures.push((id, FunctionType { result, parameters }));
        let own = function.variables.iter().filter(|(key, _)| key.0 == id);
        if let Some(DebugNode::Subprogram(subprogram)) = self.info.get_mut(id) {
            subprogram.variables = own.map(|(_, &variable)| variable).collect();
        }
        self.closed.push(id);
    }

    pub(super) fn keep_functions(&mut self) -> Vec<DebugId> {
        std::mem::take(&mut self.closed)
    }

    pub(super) fn forget_functions(&mut self) {
        if let Some(&first) = self.keep_functions().first() {
            self.info.forget_from(first);
            self.signatures.retain(|signature| signature.0 < first);
        }
    }

    /// The first line that is named is the function's own.
    fn move_to(&mut self, line: u32, column: u16) {
        if let Some(function) = &mut self.function
            && function.position.replace((line, column)).is_none()
            && let Some(DebugNode::Subprogram(subprogram)) = self.info.get_mut(function.scopes[0].0)
        {
            subprogram.declared.line = line;
        }
    }

    fn location(&self) -> Option<SourceLocation> {
        let function = self.function.as_ref()?;
        let ((line, column), &(scope, inlined_at)) = (function.position?, function.scopes.last()?);
        Some(SourceLocation { line, column, scope, inlined_at })
    }

    fn open_block(&mut self) -> Option<()> {
        let scopes = &mut self.function.as_mut()?.scopes;
        let &(scope, inlined_at) = scopes.last()?;
        let block = Block { scope: Some(scope), file: self.file, only_names_file: false };
        scopes.push((self.info.add(DebugNode::Block(block)), inlined_at));
        Some(())
    }

    fn open_inlined(&mut self, name: &str, line: u32) -> Option<()> {
        let call = self.info.add(DebugNode::Location(self.location()?));
        let callee = self.info.share(self.subprogram(name, line, false));
        self.signatures.push((callee, FunctionType::default()));
        self.function.as_mut()?.scopes.push((callee, Some(call)));
        self.move_to(line, 0);
        Some(())
    }

    fn close_scope(&mut self) -> Option<()> {
        let function = self.function.as_mut()?;
        let (_, call) = function.scopes.pop()?;
        if call != function.scopes.last()?.1 {
            function.position = self.info.location(call?).map(|call| (call.line, call.column));
        }
        Some(())
    }

    /// The variable of this name and type in the nearest scope that has one, or else a new one. That
    /// is a parameter if it holds an argument that no other variable has.
    fn variable(&mut self, name: &str, ty: SourceType, argument: Option<usize>) -> Option<DebugId> {
        let OpenFunction { scopes, variables, parameters, .. } = self.function.as_mut()?;
        let frame = scopes.last()?.1;
        let mut visible = scopes.iter().rev().take_while(|scope| scope.1 == frame);
        if let Some(&known) = visible.find_map(|it| variables.get(&(it.0, name.to_owned(), ty))) {
            return Some(known);
        }
        let parameter = argument.filter(|it| scopes.len() == 1 && !parameters.contains(it));
        parameters.extend(parameter);
        self.declare(name, ty, parameter)
    }

    /// The variable of this name and type in the current scope, which is declared if it is new.
    fn declare(&mut self, name: &str, ty: SourceType, parameter: Option<usize>) -> Option<DebugId> {
        let function = self.function.as_ref()?;
        let (scope, line) = (function.scopes.last()?.0, function.position.map_or(0, |it| it.0));
        let declared = self.declaration(name, Some(scope), line);
        let entry = self.function.as_mut()?.variables.entry((scope, name.into(), ty));
        Some(*entry.or_insert_with(|| {
            let variable = Variable { declared, parameter, ty: ty.node(&mut self.info) };
            self.info.add(DebugNode::Variable(Box::new(variable)))
        }))
    }
}
