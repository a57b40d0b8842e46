//! A program: its functions and data, and the IR module that `llc` needs to go with them.

mod body;
mod call;
mod data;
mod debug;
mod generic;
mod ir;

use std::cell::RefCell;
use std::fmt;
use std::path::Path;

use dagmir_dag as dag;
use dagmir_mir as mir;
use dagmir_mir::machine::Subtarget;
use dagmir_mir::text::{UnknownName, unquote};
use dagmir_select::{Linkage, Rules, Selector};
use dagmir_targets::Target;
use dagmir_targets::convention::{CType, Convention};
use indexmap::IndexMap;

pub use body::Body;
pub use data::Data;

use crate::{Error, Llc};

/// The most arguments of a function or a call. Every target can reach so many on the stack.
const MOST_ARGUMENTS: usize = 255;

/// What a function takes and gives, in C's terms.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    parameters: Vec<CType>,
    result: Option<CType>,
    is_variadic: bool,
}

impl Signature {
    /// A signature. The result is a [`CType`], or `None`.
    pub fn new(
        parameters: impl IntoIterator<Item = CType>,
        result: impl Into<Option<CType>>,
    ) -> Self {
        Signature {
            parameters: parameters.into_iter().collect(),
            result: result.into(),
            is_variadic: false,
        }
    }

    /// The same with `...` after its parameters.
    #[must_use]
    pub fn variadic(self) -> Signature {
        Signature { is_variadic: true, ..self }
    }
}

/// A program for one target: functions that follow its C calling convention, and data.
///
/// It displays as a `.dag` file.
pub struct Module {
    target: Target,
    subtarget: Subtarget,
    symbols: IndexMap<String, Symbol>,
    functions: Vec<dag::Function>,
    debug: RefCell<debug::DebugInfo>,
    selector: Option<Selector>,
}

#[derive(Clone)]
enum Symbol {
    Function(Signature, Option<Definition>),
    Data(Option<Data>),
}

#[derive(Clone, Copy)]
struct Definition {
    is_exported: bool,
    /// The number of its `DISubprogram`.
    subprogram: Option<u32>,
}

impl Symbol {
    fn is_defined(&self) -> bool {
        matches!(self, Symbol::Function(_, Some(_)) | Symbol::Data(Some(_)))
    }

    /// Whether nothing outside the module can take its place.
    fn is_local(&self) -> bool {
        match self {
            Symbol::Function(_, definition) => definition.is_some_and(|own| !own.is_exported),
            Symbol::Data(data) => data.as_ref().is_some_and(|data| !data.is_exported),
        }
    }
}

impl Module {
    /// An empty module for the target's default processor.
    ///
    /// # Panics
    /// If the target's convention asks for a feature that its machine does not have.
    pub fn new(target: Target) -> Module {
        Module::for_processor(target, "", "").expect("a convention names features of its machine")
    }

    /// An empty module for a processor, with changes to its features such as `+avx2,-sse4a`.
    /// On RISC-V they are changes to RV64GC.
    pub fn for_processor(target: Target, cpu: &str, features: &str) -> Result<Module, Error> {
        let changes = features.split(',').map(str::trim);
        // Turning a feature on and then off would leave on what it implies.
        let is_refused = |usual: &str| {
            changes
                .clone()
                .any(|change| change.strip_prefix('-') == Some(usual.trim_start_matches('+')))
        };
        let usual = target.convention.map_or("", Convention::features).split(',');
        let all = usual.filter(|usual| !is_refused(usual)).chain(changes.clone());
        let all: Vec<&str> = all.filter(|change| !change.is_empty()).collect();
        let subtarget = Subtarget::new(target.machine, cpu, &all.join(","))?;
        if let Some(what) = target.convention.and_then(|it| it.obstacle(&subtarget)) {
            return Err(Error::Unsupported { target: target.machine.name().into(), what });
        }
        Ok(Module {
            target,
            subtarget,
            symbols: IndexMap::new(),
            functions: Vec::new(),
            debug: RefCell::default(),
            selector: None,
        })
    }

    /// Turns on debug information for the functions that are defined from here on, which come from
    /// this source file.
    pub fn set_source_file(&mut self, path: impl AsRef<Path>) {
        self.debug.get_mut().set_file(&path.as_ref().to_string_lossy());
    }

    /// Has these rules, and not the target's, select the functions that are defined from here on.
    pub fn set_rules(&mut self, rules: &Rules) {
        self.selector = Some(Selector::new(rules));
    }

    /// What selects its generic nodes, and can trace that or list the rules that it has not used.
    pub fn selector(&mut self) -> Result<&mut Selector, Error> {
        selector_in(&mut self.selector, self.target)
    }

    /// Declares a function that is defined elsewhere, or later.
    pub fn declare(&mut self, name: &str, signature: Signature) -> Result<(), Error> {
        self.introduce(name, Symbol::Function(signature, None))
    }

    /// Declares data that is defined elsewhere, or later.
    pub fn declare_data(&mut self, name: &str) -> Result<(), Error> {
        self.introduce(name, Symbol::Data(None))
    }

    /// Defines data. Any symbol whose address it holds must be known already, or be this one.
    pub fn define_data(&mut self, name: &str, data: Data) -> Result<(), Error> {
        for other in data.symbols().filter(|&other| other != name) {
            self.symbol(other)?;
        }
        if let Some(why) = data.complaint() {
            return Err(Error::Symbol { name: name.into(), why });
        }
        self.introduce(name, Symbol::Data(Some(data)))
    }

    /// Defines a function that other modules can call. If that fails, the module stays as it was.
    pub fn define(
        &mut self,
        name: &str,
        signature: Signature,
        body: impl FnOnce(&Body<'_, '_>),
    ) -> Result<&dag::Function, Error> {
        self.define_function(name, signature, true, body)
    }

    /// Defines a function that only this module can name.
    pub fn define_private(
        &mut self,
        name: &str,
        signature: Signature,
        body: impl FnOnce(&Body<'_, '_>),
    ) -> Result<&dag::Function, Error> {
        self.define_function(name, signature, false, body)
    }

    /// Its functions, in the order of their definitions.
    pub fn functions(&self) -> &[dag::Function] {
        &self.functions
    }

    /// Gives every DAG a new schedule.
    pub fn reschedule(&mut self, order: dag::Order) -> Result<(), Error> {
        let mut scheduler = dag::Scheduler::new(order);
        Ok(self.functions.iter_mut().try_for_each(|function| scheduler.reschedule(function))?)
    }

    /// The MIR of all its functions, with an IR module that declares what they name.
    pub fn emit(&self) -> Result<mir::Module, Error> {
        let mut emitter = self.target.emitter();
        let functions = self.functions.iter().map(|function| emitter.emit(function));
        Ok(mir::Module { functions: functions.collect::<Result<_, _>>()?, ir: Some(self.ir()) })
    }

    /// Writes an object file, or assembly if the name ends in `.s`, with the [`Llc`] that is found.
    pub fn compile(&self, output: impl AsRef<Path>) -> Result<(), Error> {
        Llc::find()?.compile(&self.emit()?, self.target, output)
    }

    fn define_function(
        &mut self,
        name: &str,
        signature: Signature,
        is_exported: bool,
        body: impl FnOnce(&Body<'_, '_>),
    ) -> Result<&dag::Function, Error> {
        let Some(convention) = self.target.convention else {
            let target = self.target.machine.name().into();
            return Err(Error::Unsupported { target, what: "calling convention" });
        };
        let before = self.symbols.get(name).cloned();
        let definition = Definition { is_exported, subprogram: None };
        self.introduce(name, Symbol::Function(signature.clone(), Some(definition)))?;
        let mark = self.debug.get_mut().open_function();
        let built = dag::Function::build(name, &self.subtarget, |builder| {
            body(&Body::new(builder, self, convention, &signature));
        });
        match built.map_err(Error::from).and_then(|function| self.select(function)) {
            Ok(function) => {
                let subprogram = self.debug.get_mut().close_function(name, &signature, is_exported);
                self.symbols[name] =
                    Symbol::Function(signature, Some(Definition { is_exported, subprogram }));
                self.functions.push(function);
                Ok(&self.functions[self.functions.len() - 1])
            }
            Err(error) => {
                self.debug.get_mut().forget_since(mark);
                match before {
                    Some(declared) => self.symbols[name] = declared,
                    None => _ = self.symbols.pop(),
                }
                Err(error)
            }
        }
    }

    fn select(&mut self, mut function: dag::Function) -> Result<dag::Function, Error> {
        let has_rules = self.selector.is_some() || self.target.rules.is_some();
        if has_rules && Selector::is_needed(&function) {
            let linkage = |spelled: &str| {
                let symbol = unquote(spelled).ok().and_then(|name| self.symbols.get(&*name));
                if symbol.is_some_and(Symbol::is_local) {
                    Linkage::Local
                } else {
                    Linkage::Preemptible
                }
            };
            selector_in(&mut self.selector, self.target)?.select_dag(&mut function, &linkage)?;
            dag::Scheduler::new(dag::Order::Source).schedule(&mut function)?;
        }
        Ok(function)
    }

    fn introduce(&mut self, name: &str, new: Symbol) -> Result<(), Error> {
        let why = match (self.symbols.get(name), &new) {
            _ if name.is_empty()
                || name.contains(['\0', '\u{1}', '\n'])
                || name.starts_with("llvm.") =>
            {
                "cannot be the name of a symbol".into()
            }
            (_, Symbol::Function(signature, _)) if signature.parameters.len() > MOST_ARGUMENTS => {
                format!("has more than {MOST_ARGUMENTS} parameters")
            }
            (Some(Symbol::Function(old, _)), Symbol::Function(new, _)) if old != new => {
                "was declared with another signature".into()
            }
            (Some(Symbol::Function(..)), Symbol::Data(_)) => "is a function already".into(),
            (Some(Symbol::Data(_)), Symbol::Function(..)) => "is data already".into(),
            (Some(old), _) if old.is_defined() && new.is_defined() => "is defined twice".into(),
            (Some(old), _) if old.is_defined() => return Ok(()),
            _ => {
                self.symbols.insert(name.into(), new);
                return Ok(());
            }
        };
        Err(Error::Symbol { name: name.into(), why })
    }

    fn symbol(&self, name: &str) -> Result<&Symbol, UnknownName> {
        self.symbols.get(name).ok_or_else(|| UnknownName::new("symbol", name, self.symbols.keys()))
    }
}

/// The target's rules are compiled only if something needs them.
fn selector_in(slot: &mut Option<Selector>, target: Target) -> Result<&mut Selector, Error> {
    match (slot, target.rules) {
        (Some(selector), _) => Ok(selector),
        (slot, Some(own)) => Ok(slot.insert(Selector::new(own.rules()?))),
        _ => Err(Error::Unsupported { target: target.machine.name().into(), what: "rules" }),
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut header = String::new();
        dag::write_header(&mut header, self.target.machine, Some(&self.ir()));
        f.write_str(&header)?;
        self.functions.iter().try_for_each(|function| write!(f, "\n{function}"))
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module")
            .field("target", &self.target)
            .field("symbols", &self.symbols.keys())
            .finish()
    }
}
