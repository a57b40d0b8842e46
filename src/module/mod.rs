//! A program: its functions and data, and the IR module that `llc` needs to go with them.

mod batch;
mod body;
mod call;
mod debug;
mod define;
mod ir;
mod link;
#[cfg(all(feature = "jit", target_os = "linux", target_env = "gnu"))]
mod load;
mod record;
#[cfg(feature = "snapshot")]
mod stages;
mod unwind;

use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt;
use std::ops::RangeInclusive;
use std::path::Path;

use dagmir_core::debug::DebugInfo;
use dagmir_core::{
    Address, Data, FunctionAttributes, Global, GlobalKind, Globals, Label, Linkage, Piece,
    Signature,
};
use dagmir_dag as dag;
use dagmir_mc::{Code, Elf, Encoder};
use dagmir_mir as mir;
use dagmir_mir::machine::{Machine, Subtarget};
use dagmir_mir::text::{UnknownName, spell, unquote};
use dagmir_select::{Rules, Selector};
use dagmir_targets::Target;
use rayon::prelude::*;

pub use body::Body;
pub use debug::{SourceType, SourceTypes};
pub use define::Definition;
pub use link::FlatBinary;

use crate::file::write_file;
use crate::pipeline::{Context, Form, Lent, Pass, processor};
use crate::{Error, Format, Llc};

/// Fewer do not make up for a thread's own tables.
const NODES_WORTH_A_THREAD: usize = 10_000;
/// No one reads the snapshot of more, and a large module should not pay for copies.
const MOST_KEPT_NODES: usize = 10_000;

/// A program: functions that follow C's calling convention, and data. It is for one target, or
/// [portable](Module::portable).
///
/// It displays as a `.dag` file.
pub struct Module {
    target: Target,
    subtarget: Subtarget,
    globals: Globals,
    functions: Vec<dag::Function>,
    /// The functions of which it has only the machine code.
    compiled: Vec<Code>,
    debug: RefCell<debug::DebugBuilder>,
    /// Takes each function as far as its schedule when it is defined.
    pipeline: Lent,
    /// Those that take the place of the target's.
    rules: Option<Rules>,
    #[cfg(feature = "snapshot")]
    built: stages::Built,
}

/// Code reaches private data with a 32-bit offset.
const LARGEST_DATA: u64 = 1 << 30;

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
        let mut pipeline = Lent::new(target);
        Ok(Module {
            target,
            subtarget: match (cpu, features) {
                ("", "") => pipeline.usual_subtarget()?.clone(),
                _ => processor(target, cpu, features)?,
            },
            globals: Globals::new(),
            functions: Vec::new(),
            compiled: Vec::new(),
            debug: RefCell::default(),
            pipeline,
            rules: None,
            #[cfg(feature = "snapshot")]
            built: Default::default(),
        })
    }

    /// An empty module that belongs to no target. Its functions can have only generic nodes, and
    /// [`Module::for_target`] compiles them.
    pub fn portable() -> Module {
        Module::new(Target::new(Machine::portable()))
    }

    /// A portable module's program, lowered and selected for a target's default processor.
    pub fn for_target(&self, target: Target) -> Result<Module, Error> {
        self.for_target_processor(target, "", "")
    }

    /// The same for a processor, which is named as for [`Module::for_processor`].
    pub fn for_target_processor(
        &self,
        target: Target,
        cpu: &str,
        features: &str,
    ) -> Result<Module, Error> {
        if !self.target.machine.is_portable() {
            return Err(Error::NotPortable(self.target.machine.name().into()));
        }
        let empty = Module::for_processor(target, cpu, features)?;
        let pipeline = || {
            let mut pipeline = Lent::new(target);
            pipeline.subtarget = Some(empty.subtarget.clone());
            pipeline
        };
        let functions =
            self.run_all(pipeline, Pass::Lower..=Pass::Schedule, &self.globals, Form::into_dags)?;
        Ok(Module {
            globals: self.globals.clone(),
            functions,
            debug: self.debug.clone(),
            #[cfg(feature = "snapshot")]
            built: stages::Built::of(&self.functions),
            ..empty
        })
    }

    /// Turns on debug information for the functions that are defined from here on, which come from
    /// this source file.
    pub fn set_source_file(&mut self, path: impl AsRef<Path>) {
        self.debug.get_mut().set_file(&path.as_ref().to_string_lossy());
    }

    /// Makes the types that its [variables](Body::variable) can have for a debugger.
    pub fn source_types(&mut self) -> SourceTypes<'_> {
        self.debug.get_mut().types()
    }

    /// Tells a debugger that data which has been [defined](Module::define_data) is a variable of this
    /// type, from this line of the source file. Without one, it says nothing.
    pub fn describe_data(
        &mut self,
        name: &str,
        ty: impl Into<SourceType>,
        line: u32,
    ) -> Result<(), Error> {
        let old = global(&self.globals, name)
            .ok()
            .filter(|it| matches!(it.kind, GlobalKind::Data(Some(_))));
        let Some(old) = old.filter(|old| old.debug.is_none()).and(self.globals.find(&spell(name)))
        else {
            let why = "cannot be described: only data that is defined can, and only once".into();
            return Err(Error::Symbol { name: name.into(), why });
        };
        let data = &mut self.globals[old];
        data.debug = self.debug.get_mut().global(name, ty.into(), line, data.linkage);
        Ok(())
    }

    /// Has these rules, and not the target's, select the functions that are defined from here on.
    pub fn set_rules(&mut self, rules: &Rules) {
        self.pipeline.set_rules(rules);
        self.rules = Some(rules.clone());
    }

    /// What selects its generic nodes, and can trace that or list the rules that it has not used.
    pub fn selector(&mut self) -> Result<&mut Selector, Error> {
        self.pipeline.selector()
    }

    /// Declares a function that is defined elsewhere, or later.
    pub fn declare(&mut self, name: &str, signature: Signature) -> Result<(), Error> {
        self.introduce(name, Global::declared(function(signature)))
    }

    /// Declares data that is defined elsewhere, or later.
    pub fn declare_data(&mut self, name: &str) -> Result<(), Error> {
        self.introduce(name, Global::declared(GlobalKind::Data(None)))
    }

    /// Defines data. Any symbol whose address it holds must be known already, or be this one.
    pub fn define_data(&mut self, name: &str, data: Data) -> Result<(), Error> {
        check_data(&self.globals, name, &data)?;
        let linkage = if data.is_exported() { Linkage::External } else { Linkage::Internal };
        self.introduce(name, Global::defined(GlobalKind::Data(Some(data)), linkage))
    }

    /// Its functions, in the order of their definitions, but for those that are
    /// [compiled](Module::compile_all) already.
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
        self.expect_dags()?;
        let target = self.target;
        let functions = self.run_all(
            || Lent::new(target),
            Pass::Lower..=Pass::Emit,
            &self.globals,
            Form::into_mir,
        )?;
        Ok(mir::Module { functions, ir: Some(self.ir()) })
    }

    /// The bytes of a position-independent ELF object file. It has debug information if there is
    /// a [source file](Module::set_source_file).
    pub fn object(&self) -> Result<Vec<u8>, Error> {
        let debug_info = self.debug.borrow().finished();
        let mut elf = Elf::new(self.encoder()?, &self.globals);
        elf.debug_info = debug_info.as_ref();
        Ok(elf.write(&self.code(elf.debug_info)?)?)
    }

    fn expect_dags(&self) -> Result<(), Error> {
        let Some(code) = self.compiled.first() else { return Ok(()) };
        let why = "is machine code already: define it with `define_all`, and not `compile_all`";
        Err(Error::Symbol { name: code.name.clone(), why: why.into() })
    }

    fn encoder(&self) -> Result<&'static dyn Encoder, Error> {
        self.target.encoder.ok_or_else(|| Error::unsupported(self.target, "encoder"))
    }

    fn code(&self, debug_info: Option<&DebugInfo>) -> Result<Vec<Code>, Error> {
        let (target, context) = (self.target, Described(&self.globals, debug_info));
        let mut code = self.run_all(
            || Lent::new(target),
            Pass::Emit..=Pass::Encode,
            &context,
            Form::into_code,
        )?;
        code.splice(..0, self.compiled.iter().cloned());
        Ok(code)
    }

    /// Writes its [object file](Module::object). If that fails, a file that was there stays as it was.
    ///
    /// An [`Llc`] does the work for a name that ends in `.s`, which gets assembly, and for a target
    /// that has no encoder.
    pub fn compile(&self, output: impl AsRef<Path>) -> Result<(), Error> {
        let path = output.as_ref();
        match Format::of(path) {
            _ if self.target.machine.is_portable() => Err(Error::NoTarget),
            Format::Object if self.target.encoder.is_some() => write_file(path, &self.object()?),
            _ => Llc::find()?.compile(&self.emit()?, self.target, path),
        }
    }

    /// Takes its functions through passes, in parallel. The earliest function's error wins.
    fn run_all<'m, T: Send>(
        &'m self,
        pipeline: impl Fn() -> Lent + Sync,
        passes: RangeInclusive<Pass>,
        context: &(dyn Context + Sync),
        result: fn(Form<'m>) -> Result<T, dag::Error>,
    ) -> Result<Vec<T>, Error> {
        let functions = &self.functions;
        let nodes: usize = functions.iter().map(dag::Function::node_count).sum();
        let share = |functions: &'m [dag::Function]| -> Result<Vec<T>, Error> {
            let done = pipeline().run_batch(functions, passes.clone(), context);
            done.map(|function| Ok(result(function?)?)).collect()
        };
        if nodes < 2 * NODES_WORTH_A_THREAD {
            return share(functions);
        }
        let count = (nodes / NODES_WORTH_A_THREAD).min(4 * rayon::current_num_threads());
        let shares: Vec<_> =
            functions.par_chunks(functions.len().div_ceil(count)).map(share).collect();
        Ok(shares.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }

    fn introduce(&mut self, name: &str, new: Global) -> Result<(), Error> {
        let spelled = spell(name);
        let old = self.globals.get(&spelled);
        let why = match (old.map(signature_of), signature_of(&new)) {
            _ if name.is_empty()
                || name.contains(['\0', '\u{1}', '\n'])
                || name.starts_with("llvm.") =>
            {
                "cannot be the name of a symbol".into()
            }
            (_, Some(signature)) if signature.parameters().len() > Signature::MOST_ARGUMENTS => {
                format!("has more than {} parameters", Signature::MOST_ARGUMENTS)
            }
            (_, Some(signature)) if let Err(why) = record::classify(signature, self.target) => {
                format!("cannot have this signature: {why}")
            }
            (Some(Some(old)), Some(new)) if old != new => {
                "was declared with another signature".into()
            }
            (Some(Some(_)), None) => "is a function already".into(),
            (Some(None), Some(_)) => "is data already".into(),
            _ if old.is_some_and(|old| old.is_defined) => match new.is_defined {
                true => "is defined twice".into(),
                false => return Ok(()),
            },
            _ => {
                self.globals.insert(&spelled, new);
                return Ok(());
            }
        };
        Err(Error::Symbol { name: name.into(), why })
    }
}

/// A module as the passes see it that make its object file.
struct Described<'m>(&'m Globals, Option<&'m DebugInfo>);

impl Context for Described<'_> {
    fn globals(&self) -> &Globals {
        self.0
    }

    fn debug_info(&self) -> Option<&DebugInfo> {
        self.1
    }

    fn is_timed(&self) -> bool {
        false
    }
}

fn global<'g>(globals: &'g Globals, name: &str) -> Result<&'g Global, UnknownName> {
    globals.get(&spell(name)).ok_or_else(|| UnknownName::new("symbol", name, names(globals)))
}

fn names(globals: &Globals) -> impl Iterator<Item = Cow<'_, str>> {
    globals.iter().filter_map(|(spelled, _)| unquote(spelled).ok())
}

fn check_data(globals: &Globals, name: &str, data: &Data) -> Result<(), Error> {
    for piece in data.pieces() {
        match piece {
            Piece::Address(Address { label: Label::Global(other), .. }) => {
                let other = unquote(other).unwrap_or_default();
                if other != name {
                    global(globals, &other)?;
                }
            }
            Piece::Bytes(_) | Piece::Zeros(_) => {}
            _ => {
                let why = "can hold only bytes, and the addresses of functions and data".into();
                return Err(Error::Symbol { name: name.into(), why });
            }
        }
    }
    let why = match (data.size(), data.alignment()) {
        (size, _) if size > LARGEST_DATA => "is larger than 1 GiB".into(),
        (_, bytes) if !bytes.is_power_of_two() || bytes > LARGEST_DATA => {
            format!("cannot be aligned to {bytes} bytes")
        }
        _ => return Ok(()),
    };
    Err(Error::Symbol { name: name.into(), why })
}

fn function(signature: Signature) -> GlobalKind {
    let mut attributes = FunctionAttributes::default();
    attributes.signature = Some(signature);
    GlobalKind::Function(attributes)
}

fn signature_of(global: &Global) -> Option<&Signature> {
    global.as_function()?.signature.as_ref()
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut header = String::new();
        dag::write_header(&mut header, self.target.machine, Some(&self.ir()));
        f.write_str(&header)?;
        self.compiled
            .iter()
            .try_for_each(|code| writeln!(f, "; @{} is machine code", spell(&code.name)))?;
        self.functions.iter().try_for_each(|function| write!(f, "\n{function}"))
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module")
            .field("target", &self.target)
            .field("symbols", &Vec::from_iter(names(&self.globals)))
            .finish()
    }
}
