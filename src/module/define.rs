//! Defines functions, one at a time or many at once.

use std::cell::RefCell;
use std::ops::RangeInclusive;

use dagmir_core::{Data, Global, GlobalKind, Globals, Linkage, Signature};
use dagmir_dag::{self as dag, Graph};
use dagmir_mc::Code;
use dagmir_mir::machine::Subtarget;
use dagmir_mir::text::spell;
use dagmir_targets::Target;
use rayon::prelude::*;

use super::batch::{Batch, Finish};
use super::debug::DebugBuilder;
use super::{Body, MOST_KEPT_NODES, Module, function};
use crate::Error;
use crate::pipeline::{Form, Lent, Pass, Pipeline};

/// The name and the signature of a function for [`Module::define_all`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    name: String,
    signature: Signature,
    linkage: Linkage,
}

impl Definition {
    /// One that other modules can call.
    pub fn new(name: impl Into<String>, signature: Signature) -> Definition {
        Definition { name: name.into(), signature, linkage: Linkage::External }
    }

    /// The same for one that only its module can name.
    pub fn private(name: impl Into<String>, signature: Signature) -> Definition {
        Definition { linkage: Linkage::Internal, ..Definition::new(name, signature) }
    }
}

/// What a body sees of its module, on any thread.
#[derive(Clone, Copy)]
pub(super) struct Scope<'m> {
    pub(super) target: Target,
    pub(super) globals: &'m Globals,
    subtarget: &'m Subtarget,
}

/// A function, and the data that its body has made.
type Built = (Graph, Vec<(String, Data)>);

/// How far one of several definitions has got.
enum Started<T> {
    Built(Box<Built>),
    Finished(Result<T, Error>),
}

/// Symbols as they were before a definition, or `None` if they are new.
type Undo = Vec<(String, Option<Global>)>;

impl Module {
    /// Defines a function that other modules can call. If that fails, the module stays as it was.
    pub fn define(
        &mut self,
        name: &str,
        signature: Signature,
        body: impl FnOnce(&Body<'_, '_>),
    ) -> Result<&dag::Function, Error> {
        self.try_define(name, signature, infallible(body))
    }

    /// Defines a function that only this module can name.
    pub fn define_private(
        &mut self,
        name: &str,
        signature: Signature,
        body: impl FnOnce(&Body<'_, '_>),
    ) -> Result<&dag::Function, Error> {
        self.try_define_private(name, signature, infallible(body))
    }

    /// Like [`Module::define`], for a body that can fail in its own way. Its error comes before any
    /// mistake in what it has built.
    pub fn try_define<E: From<Error>>(
        &mut self,
        name: &str,
        signature: Signature,
        body: impl FnOnce(&Body<'_, '_>) -> Result<(), E>,
    ) -> Result<&dag::Function, E> {
        self.define_one(&Definition::new(name, signature), body)
    }

    /// The same for a function that only this module can name.
    pub fn try_define_private<E: From<Error>>(
        &mut self,
        name: &str,
        signature: Signature,
        body: impl FnOnce(&Body<'_, '_>) -> Result<(), E>,
    ) -> Result<&dag::Function, E> {
        self.define_one(&Definition::private(name, signature), body)
    }

    /// Defines functions on all of [rayon](https://docs.rs/rayon)'s threads. `body` gets the position
    /// of each, and they can call one another. The result is the same for any number of threads.
    ///
    /// If any fails, the module stays as it was. A module with a
    /// [source file](Module::set_source_file) builds them on one thread.
    pub fn define_all<E: From<Error> + Send>(
        &mut self,
        definitions: &[Definition],
        body: impl Fn(usize, &Body<'_, '_>) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        let most_kept = cfg!(feature = "snapshot").then_some(MOST_KEPT_NODES);
        let functions = self.finish_each(definitions, &body, schedule, most_kept)?;
        self.functions.extend(functions);
        Ok(())
    }

    /// Like [`Module::define_all`], but takes each function straight to machine code and keeps only
    /// that, which saves time and most of the memory. The module can then give an
    /// [object file](Module::object) or be loaded, but has no MIR and no snapshot.
    ///
    /// With a source file, or for a target that has no encoder, it is `define_all`.
    pub fn compile_all<E: From<Error> + Send>(
        &mut self,
        definitions: &[Definition],
        body: impl Fn(usize, &Body<'_, '_>) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        if self.target.encoder.is_none() || self.debug.borrow().is_on() {
            return self.define_all(definitions, body);
        }
        let code = self.finish_each(definitions, &body, encode, None)?;
        self.compiled.extend(code);
        Ok(())
    }

    /// Snapshots get the graphs of up to `most_kept` nodes.
    fn finish_each<T: Send, E: From<Error> + Send>(
        &mut self,
        definitions: &[Definition],
        body: &(impl Fn(usize, &Body<'_, '_>) -> Result<(), E> + Sync),
        finish: Finish<T>,
        most_kept: Option<usize>,
    ) -> Result<Vec<T>, E> {
        self.all_or_nothing(definitions, |module, undo| {
            let started: Vec<Result<Started<T>, E>> = if module.debug.borrow().is_on() {
                let build = |(at, it)| module.build_described(it, |f| body(at, f));
                definitions
                    .iter()
                    .enumerate()
                    .map(|it| Ok(Started::Built(Box::new(build(it)?))))
                    .collect()
            } else {
                module.start_all(definitions, body, finish, most_kept)
            };
            let mut stages = Vec::with_capacity(started.len());
            for started in started {
                stages.push(match started? {
                    Started::Built(built) => {
                        let graph = module.take_data(*built, undo)?;
                        #[cfg(feature = "snapshot")]
                        if most_kept.is_some() {
                            let position = module.functions.len() + stages.len();
                            module.built.keep(position, &graph, &module.rules);
                        }
                        Started::Built(Box::new((graph, Vec::new())))
                    }
                    finished => finished,
                });
            }
            Ok(module.finish_all(stages, finish)?)
        })
    }

    /// Builds functions in parallel. Each is finished with the next batch, and its graph freed,
    /// unless its data has to join the module first or a snapshot may want that graph.
    fn start_all<'m, T: Send, E: From<Error> + Send>(
        &'m self,
        definitions: &[Definition],
        body: &(impl Fn(usize, &Body<'_, '_>) -> Result<(), E> + Sync),
        finish: Finish<T>,
        most_kept: Option<usize>,
    ) -> Vec<Result<Started<T>, E>> {
        let (scope, pipeline) = (self.scope(), self.pipelines());
        let new =
            || (Batch::new(pipeline(), scope.globals, finish, |it| Ok(Started::Finished(it))), 0);
        let start = |(mut batch, earlier_nodes): (Batch<'m, _, _>, usize), (at, definition)| {
            let built = scope.build(definition, &RefCell::default(), |f| body(at, f));
            let nodes = built.as_ref().map_or(0, |(graph, _)| graph.store().node_count());
            match built {
                Ok((graph, data)) if data.is_empty() && Some(earlier_nodes) > most_kept => {
                    batch.add(graph)
                }
                other => batch.pass_on(other.map(|built| Started::Built(Box::new(built)))),
            }
            (batch, earlier_nodes + nodes)
        };
        let shares = definitions.par_iter().enumerate().fold(new, start);
        shares.flat_map_iter(|(batch, _)| batch.finish()).collect()
    }

    fn define_one<E: From<Error>>(
        &mut self,
        definition: &Definition,
        body: impl FnOnce(&Body<'_, '_>) -> Result<(), E>,
    ) -> Result<&dag::Function, E> {
        self.all_or_nothing(std::slice::from_ref(definition), |module, undo| {
            let built = module.build_described(definition, body)?;
            let graph = module.take_data(built, undo)?;
            #[cfg(feature = "snapshot")]
            module.built.keep(module.functions.len(), &graph, &module.rules);
            let (passes, globals) = (scheduling(module.target), &module.globals);
            let done = module.pipeline.run_toward(Pass::Emit, graph.into(), passes, globals)?;
            module.functions.push(done.into_dags().map_err(Error::from)?);
            Ok::<_, E>(())
        })?;
        Ok(&self.functions[self.functions.len() - 1])
    }

    /// Introduces the definitions, and takes them back if `work` fails.
    fn all_or_nothing<T, E: From<Error>>(
        &mut self,
        definitions: &[Definition],
        work: impl FnOnce(&mut Module, &mut Undo) -> Result<T, E>,
    ) -> Result<T, E> {
        if self.target.convention.is_none() && !self.target.machine.is_portable() {
            return Err(Error::unsupported(self.target, "calling convention").into());
        }
        let mut undo = Undo::new();
        let introduced = definitions.iter().try_for_each(|it| {
            self.introduce_for_now(
                &it.name,
                Global::defined(function(it.signature.clone()), it.linkage),
                &mut undo,
            )
        });
        match introduced.map_err(E::from).and_then(|()| work(self, &mut undo)) {
            Ok(functions) => {
                let subprograms = self.debug.get_mut().keep_functions();
                for (definition, subprogram) in definitions.iter().zip(subprograms) {
                    if let Some(id) = self.globals.find(&spell(&definition.name)) {
                        self.globals[id].debug = Some(subprogram);
                    }
                }
                Ok(functions)
            }
            Err(error) => {
                self.debug.get_mut().forget_functions();
                for (name, before) in undo.into_iter().rev() {
                    match before {
                        Some(declared) => _ = self.globals.insert(&spell(&name), declared),
                        None => self.globals.pop(),
                    }
                }
                Err(error)
            }
        }
    }

    fn introduce_for_now(&mut self, name: &str, new: Global, undo: &mut Undo) -> Result<(), Error> {
        let before = self.globals.get(&spell(name)).cloned();
        self.introduce(name, new).map(|()| undo.push((name.into(), before)))
    }

    fn scope(&self) -> Scope<'_> {
        Scope { target: self.target, globals: &self.globals, subtarget: &self.subtarget }
    }

    /// Builds a function with its debug information.
    fn build_described<E: From<Error>>(
        &self,
        definition: &Definition,
        body: impl FnOnce(&Body<'_, '_>) -> Result<(), E>,
    ) -> Result<Built, E> {
        self.debug.borrow_mut().open_function(&definition.name, definition.linkage);
        let built = self.scope().build(definition, &self.debug, body);
        self.debug.borrow_mut().close_function(&definition.signature);
        built
    }

    fn take_data(&mut self, (graph, data): Built, undo: &mut Undo) -> Result<Graph, Error> {
        for (name, data) in data {
            self.introduce_for_now(
                &name,
                Global::defined(GlobalKind::Data(Some(data)), Linkage::Internal),
                undo,
            )?;
        }
        Ok(graph)
    }

    /// What gives each thread its pipeline.
    fn pipelines(&self) -> impl Fn() -> Lent + Send + Sync {
        let (target, rules) = (self.target, &self.rules);
        move || {
            let mut pipeline = Lent::new(target);
            rules.iter().for_each(|rules| pipeline.set_rules(rules));
            pipeline
        }
    }

    /// The earliest function's error wins.
    fn finish_all<'m, T: Send>(
        &'m self,
        all: Vec<Started<T>>,
        finish: Finish<T>,
    ) -> Result<Vec<T>, Error> {
        let (globals, pipeline) = (&self.globals, self.pipelines());
        let new = || Batch::new(pipeline(), globals, finish, |outcome| outcome);
        let add = |mut batch: Batch<'m, _, _>, started| {
            match started {
                Started::Built(built) => batch.add(built.0),
                Started::Finished(outcome) => batch.pass_on(outcome),
            }
            batch
        };
        let done: Vec<_> =
            all.into_par_iter().fold(new, add).flat_map_iter(Batch::finish).collect();
        done.into_iter().collect()
    }
}

impl Scope<'_> {
    fn build<E: From<Error>>(
        self,
        Definition { name, signature, .. }: &Definition,
        debug: &RefCell<DebugBuilder>,
        body: impl FnOnce(&Body<'_, '_>) -> Result<(), E>,
    ) -> Result<Built, E> {
        let mut outcome = Ok(Vec::new());
        let graph = Graph::build(name, self.subtarget, |builder| {
            let f = Body::new(builder, self, debug, name, signature);
            outcome = body(&f).map(|()| f.into_data());
        });
        outcome.and_then(|data| Ok((graph.map_err(Error::from)?, data)))
    }
}

/// The passes that a module's functions have been through.
fn scheduling(target: Target) -> RangeInclusive<Pass> {
    let first = if target.machine.is_portable() { Pass::Schedule } else { Pass::Lower };
    first..=Pass::Schedule
}

fn schedule(
    pipeline: &mut Pipeline,
    graphs: Vec<Form<'static>>,
    globals: &Globals,
) -> Vec<Result<dag::Function, Error>> {
    let done =
        pipeline.run_batch_toward(Pass::Emit, graphs, scheduling(pipeline.target()), globals);
    done.map(|function| Ok(function?.into_dags()?)).collect()
}

fn encode(
    pipeline: &mut Pipeline,
    graphs: Vec<Form<'static>>,
    globals: &Globals,
) -> Vec<Result<Code, Error>> {
    let done = pipeline.run_batch(graphs, Pass::Lower..=Pass::Encode, globals);
    done.map(|function| Ok(function?.into_code()?)).collect()
}

fn infallible(body: impl FnOnce(&Body<'_, '_>)) -> impl FnOnce(&Body<'_, '_>) -> Result<(), Error> {
    |f| {
        body(f);
        Ok(())
    }
}
