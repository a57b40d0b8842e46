//! Selects the generic functions of a command's input.

use std::io::Write;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use dagmir::mir::machine::OpcodeFlags;
use dagmir::mir::text::SourceLines;
use dagmir::select::{self, Linkages, RuleErrors, Rules, Selector};
use dagmir::{Target, dag, mir};

use crate::failure::Mark;
use crate::program::Program;
use crate::source::Source;
use crate::{Clock, Failure, Result};

pub(crate) struct Selection {
    target: Target,
    /// The user's rules, or else the target's once they are needed.
    rules: OnceLock<Rules>,
    linkages: OnceLock<Linkages>,
    idle: Mutex<Vec<Selector>>,
    pub(crate) is_traced: bool,
}

impl Selection {
    pub(crate) fn new(target: Target, file: Option<&Path>, clock: &Clock) -> Result<Selection> {
        let mut rules = OnceLock::new();
        if let Some(path) = file {
            let source = Source::read(path)?;
            let compiled =
                clock.time("rules", || target.compile_rules(&source.name, &source.text, &[]));
            let show = |all: RuleErrors| -> Failure {
                all.errors.iter().map(|error| Failure::in_text(&source, error)).collect()
            };
            rules = compiled.map_err(show)?.into();
        }
        let (linkages, idle) = Default::default();
        Ok(Selection { target, rules, linkages, idle, is_traced: false })
    }

    pub(crate) fn rules(&self, clock: &Clock) -> Result<&Rules> {
        if let Some(rules) = self.rules.get() {
            return Ok(rules);
        }
        let name = self.target.machine.name();
        let missing =
            || Failure::new(format_args!("{name} has no built-in rules: pass `--rules FILE`"));
        let built_in = self.target.rules.ok_or_else(missing)?;
        let rules = clock.time("rules", || built_in.rules()).map_err(Failure::new)?;
        Ok(self.rules.get_or_init(|| rules.clone()))
    }

    /// The selectors that are not at work.
    pub(crate) fn idle(&self) -> MutexGuard<'_, Vec<Selector>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Program<'_> {
    /// Selects a function's generic nodes, if it has any.
    pub(crate) fn select(&self, function: &mut dag::Function) -> Result {
        let has_rules = self.target.rules.is_some() || self.selection.rules.get().is_some();
        if !Selector::is_needed(function) || !has_rules && !function.has_generic_nodes() {
            return Ok(());
        }
        self.with_selector(None, |selector, linkages| selector.select_dag(function, linkages))
    }

    pub(crate) fn select_mir(
        &self,
        function: &mut mir::Function,
        lines: Option<&SourceLines>,
    ) -> Result {
        self.with_selector(lines, |selector, linkages| selector.select_mir(function, linkages))
    }

    /// Selects a function that has generic instructions, on which `llc` would crash.
    pub(crate) fn without_generics(&self, mut function: mir::Function) -> Result<mir::Function> {
        let is_generic = |id| function.descriptor(id).flags().contains(OpcodeFlags::GENERIC);
        if function.properties.contains(mir::Properties::FAILED_ISEL) {
            let (file, name) = (&self.source.name, function.name());
            return Err(Failure::new(format_args!("{file}: GlobalISel has given up on @{name}")));
        }
        if function.all_instrs().any(is_generic) {
            self.select_mir(&mut function, None)?;
        }
        Ok(function)
    }

    fn with_selector(
        &self,
        lines: Option<&SourceLines>,
        work: impl FnOnce(&mut Selector, &Linkages) -> std::result::Result<(), select::Error>,
    ) -> Result {
        let own = &self.selection;
        let (rules, idle) = (own.rules(self.clock)?, own.idle().pop());
        let mut selector = idle.unwrap_or_else(|| Selector::new(rules));
        let read = || Linkages::from_ir(&self.file.ir().unwrap_or_default());
        let linkages = own.linkages.get_or_init(|| self.clock.time("parse", read));
        if own.is_traced {
            selector.start_trace();
        }
        let outcome = self.clock.time("select", || work(&mut selector, linkages));
        let traced = std::io::stderr().write_all(selector.take_trace().as_bytes());
        own.idle().push(selector);
        outcome.map_err(|error| self.cannot_select(&error, lines))?;
        traced.map_err(Failure::new)
    }

    fn cannot_select(&self, error: &select::Error, lines: Option<&SourceLines>) -> Failure {
        let of_instr =
            lines.zip(error.instr()).map(|(lines, id)| lines.find(None, Some(id)).number);
        let Some(line) = of_instr.or(error.site().and_then(|site| site.line)) else {
            return Failure::new(format_args!("{}: {error}", self.source.name));
        };
        let mark = Mark { span: self.source.line(line), label: format!("in {}", error.place()) };
        let mut notes: Vec<String> =
            error.nearest().iter().map(|miss| format!("{miss}\n")).collect();
        if !notes.is_empty() {
            notes.insert(0, "the nearest rules are\n".into());
        }
        Failure::at(self.source, error.message(), vec![mark]).followed_by(&notes.concat())
    }
}
