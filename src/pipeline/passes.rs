//! The passes, in the order in which they run. A new one needs only an entry here.

use std::borrow::Cow;

use dagmir_dag::{Order, Scheduler};
use dagmir_mir::{Properties, Stage};
use dagmir_passes::expand_pseudos;
use dagmir_regalloc as regalloc;
use dagmir_select::Selector;

use super::Form;
use super::pass::{Entry, Takes, passes};
use crate::Error;

passes![
    /// Needs a graph in SSA form, perhaps of no target. Leaves one that has a processor, and
    /// instructions for its calls, returns and arguments.
    Lower {
        name: "lower",
        takes: Takes::Nodes,
        is_trusted: false,
        has_work: |_, function| {
            function.shell().machine().is_portable() || function.needs().lowering
        },
        run: |run, function| {
            let target = run.pipeline.target;
            let convention = target
                .convention
                .ok_or_else(|| Error::unsupported(target, "calling convention"))?;
            let mut graph = run.graph(function)?;
            if graph.shell().machine().is_portable() {
                graph.set_subtarget(run.pipeline.subtarget()?)?;
            }
            Ok(dagmir_lower::lower(graph, convention, run.context.globals())?.into())
        },
    },
    /// Needs a lowered graph, or generic MIR. Leaves no `G_*` opcode, and only types that registers
    /// hold.
    Select {
        name: "select",
        takes: Takes::Either,
        is_trusted: false,
        has_work: |pipeline, function| match function {
            Form::Mir(_) => true,
            // The emitter then names any type that it has no class for.
            _ if !pipeline.has_rules() => function.needs().selection,
            Form::Graph(graph) => graph.needs_selection(),
            Form::Dags(dags) => Selector::is_needed(dags),
        },
        run: |run, function| {
            if run.pipeline.selector.is_none() {
                run.apart("rules", |pipeline| pipeline.selector().map(drop))?;
            }
            let globals = run.context.globals();
            if let Form::Mir(mut function) = function {
                run.pipeline.selector()?.select_mir(&mut function, globals)?;
                return Ok(function.into());
            }
            let mut graph = run.graph(function)?;
            run.pipeline.selector()?.select(&mut graph, globals)?;
            Ok(graph.into())
        },
    },
    /// Needs a graph, or DAGs. Leaves DAGs that have a schedule each.
    Schedule {
        name: "schedule",
        takes: Takes::Nodes,
        is_trusted: false,
        has_work: |pipeline, function| {
            pipeline.options.reschedule.is_some()
                || !matches!(function, Form::Dags(dags) if dags.is_scheduled())
        },
        run: |run, function| {
            let mut dags = run.dags(function)?.into_owned();
            match run.pipeline.options.reschedule {
                Some(order) => Scheduler::new(order).reschedule(&mut dags)?,
                None => Scheduler::new(Order::Source).schedule(&mut dags)?,
            }
            Ok(dags.into())
        },
    },
    /// Needs selected DAGs. Leaves machine instructions in SSA form.
    Emit {
        name: "emit",
        takes: Takes::Nodes,
        is_trusted: true,
        has_work: |_, _| true,
        run: |run, function| {
            let dags = run.dags(function)?;
            Ok(run.pipeline.emitter().emit(&dags)?.into())
        },
    },
    /// Needs selected MIR in SSA form, and passes any other on. Leaves no pseudo instruction that
    /// takes virtual registers or blocks of its own.
    Pseudos {
        name: "pseudos",
        takes: Takes::Mir,
        is_trusted: true,
        has_work: |_, _| true,
        run: |run, function| {
            let (function, target) = (function.into_mir()?, run.pipeline.target);
            if !function.properties.intersects(Properties::UNVERIFIED)
                && function.stage() == Stage::Selected
                && let Cow::Owned(new) = expand_pseudos(&function, target.allocation.pseudos())?
            {
                return Ok(new.into());
            }
            Ok(function.into())
        },
    },
    /// Needs selected MIR in SSA form. Leaves no virtual register and no `PHI`.
    Regalloc {
        name: "regalloc",
        takes: Takes::Mir,
        is_trusted: true,
        has_work: |_, _| true,
        run: |run, function| {
            let (function, context) = (function.into_mir()?, run.context);
            let (target, options) = (run.pipeline.target, run.pipeline.options);
            let keep_frame_pointer = context.may_need_frame_pointer(function.name());
            let new = || target.allocator().sparing(context.spared_registers());
            let allocator = run.pipeline.allocator.get_or_insert_with(new);
            let allocated = allocator
                .allocate(&function, regalloc::Options { keep_frame_pointer, verify: false })?;
            if options.check_allocation || options.verify_each {
                run.apart("check", |_| regalloc::check(&function, &allocated, target.allocation))?;
            }
            Ok(allocated.into())
        },
    },
];
