//! The passes, in the order in which they run. A new one needs only an entry here.

use dagmir_dag::{Order, Scheduler};
use dagmir_mir::{self as mir, Properties, Stage};
use dagmir_passes::{self as passes, FrameBuilder, FramePointer};
use dagmir_regalloc as regalloc;
use dagmir_select::Selector;

use super::pass::Work::{Convert, Edit};
use super::pass::{Entry, Takes, passes};
use super::{Context, Form};
use crate::Error;

passes![
    /// Needs a graph in SSA form, perhaps of no target. Leaves one that has a processor,
    /// instructions for its calls, returns and arguments, and only generic nodes that have rules.
    Lower {
        name: "lower",
        takes: Takes::Nodes,
        is_trusted: false,
        has_work: |pipeline, function| {
            let (needs, can_legalize) = (function.needs(), pipeline.target.convention.is_some() && pipeline.has_rules());
            function.is_portable() || needs.lowering || needs.selection && can_legalize
        },
        run: Convert(|run, function| {
            let target = run.pipeline.target;
            let convention = target
                .convention
                .ok_or_else(|| Error::unsupported(target, "calling convention"))?;
            let mut graph = run.graph(function)?;
            if graph.shell().machine().is_portable() {
                match &run.pipeline.subtarget {
                    Some(chosen) => graph.set_subtarget(chosen)?,
                    None => graph.set_subtarget(run.pipeline.usual_subtarget()?)?,
                }
            }
            // A function that is selected by hand does not have the rules compiled.
            if run.pipeline.selector.is_none() && run.pipeline.has_rules() && graph.needs().selection {
                run.apart("rules", |pipeline| pipeline.selector().map(drop))?;
            }
            let (subtarget, selector) = (graph.shell().subtarget().clone(), run.pipeline.selector.as_ref());
            let has_rule = |opcode, ty| selector.is_some_and(|it| it.has_rule(&subtarget, opcode, ty));
            Ok(dagmir_lower::lower(graph, convention, run.context.globals(), &has_rule, run.call_frames)?.into())
        }),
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
            Form::Code(_) => false,
        },
        run: Convert(|run, function| {
            if run.pipeline.selector.is_none() {
                run.apart("rules", |pipeline| pipeline.selector().map(drop))?;
            }
            let globals = run.context.globals();
            if let Form::Mir(mut function) = function {
                run.pipeline.selector()?.select_mir(&mut function, globals)?;
                return Ok(function.into());
            }
            let mut graph = run.graph(function)?;
            graph.improve_generic(&run.pipeline.target.tuning);
            let old_nodes = graph.store().node_count();
            run.pipeline.selector()?.select(&mut graph, globals)?;
            graph.improve(old_nodes, &run.pipeline.target.tuning);
            Ok(graph.into())
        }),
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
        run: Convert(|run, function| {
            let mut dags = run.dags(function)?.into_owned();
            match run.pipeline.options.reschedule {
                Some(order) => Scheduler::new(order).reschedule(&mut dags)?,
                None => {
                    let new = || Scheduler::new(Order::Source);
                    let scheduler = run.pipeline.scheduler.get_or_insert_with(new);
                    match run.emits {
                        true => scheduler.schedule_for_emission(&mut dags)?,
                        false => scheduler.schedule(&mut dags)?,
                    }
                }
            }
            Ok(dags.into())
        }),
    },
    /// Needs selected DAGs. Leaves machine instructions in SSA form.
    Emit {
        name: "emit",
        takes: Takes::Nodes,
        is_trusted: true,
        has_work: |_, _| true,
        run: Convert(|run, function| {
            let dags = run.dags(function)?;
            run.has_emitted = true;
            Ok(run.pipeline.emitter().emit(&dags)?.into())
        }),
    },
    /// Needs selected MIR in SSA form, and passes any other on. Leaves no pseudo instruction that
    /// takes virtual registers or blocks of its own. If frames are to be built, it first shares
    /// stack slots and estimates the probabilities that are missing.
    Pseudos {
        name: "pseudos",
        takes: Takes::Mir,
        is_trusted: true,
        has_work: |_, _| true,
        run: Edit(|run, function| {
            let target = run.pipeline.target;
            function.mark_returns_twice(run.context.globals());
            if function.properties.intersects(Properties::UNVERIFIED)
                || !run.has_emitted && function.stage() != Stage::Selected
            {
                return Ok(());
            }
            if run.builds_frames {
                passes::share_slots(function);
                passes::estimate_probabilities(function);
            }
            passes::expand_pseudos_in_place(function, target.allocation.pseudos())?;
            Ok(())
        }),
    },
    /// Needs selected MIR in SSA form. Leaves no virtual register and no `PHI`.
    Regalloc {
        name: "regalloc",
        takes: Takes::Mir,
        is_trusted: true,
        has_work: |_, _| true,
        run: Convert(|run, function| {
            let (function, context) = (function.into_mir()?, run.context);
            let (target, options) = (run.pipeline.target, run.pipeline.options);
            let frames = target.frames.filter(|_| run.builds_frames);
            let keep_frame_pointer = match frames {
                Some(_) => frame_pointer(context, &function) != FramePointer::Omitted,
                None => context.may_need_frame_pointer(function.name()),
            };
            let allocator = &mut run.pipeline.allocators[usize::from(frames.is_some())];
            let allocator = allocator.get_or_insert_with(|| match frames {
                Some(frames) => target.allocator().for_frames(frames),
                None => target.allocator().sparing(context.spared_registers()),
            });
            let choices = regalloc::Options { keep_frame_pointer, verify: false };
            let is_checked = options.check_allocation || options.verify_each;
            if run.has_emitted && !is_checked {
                return Ok(allocator.allocate_emitted(function, choices)?.into());
            }
            let allocated = allocator.allocate(&function, choices)?;
            if is_checked {
                run.apart("check", |_| regalloc::check(&function, &allocated, target.allocation))?;
            }
            Ok(allocated.into())
        }),
    },
    /// Needs allocated MIR. Leaves its blocks in their final order, with no needless jump.
    Layout {
        name: "layout",
        takes: Takes::Mir,
        is_trusted: true,
        has_work: |_, function| lacks_frame(function),
        run: Edit(|run, function| {
            expect_allocated(function)?;
            let target = run.pipeline.target;
            let jump = |to| target.allocation.jump(to);
            let abi = target.frames.and_then(|frames| frames.abi(function.subtarget()));
            passes::lay_out_blocks(function, target.branches, &jump, abi);
            Ok(())
        }),
    },
    /// Needs allocated MIR. Leaves a prologue and epilogues, and no operand that is a stack object.
    Frame {
        name: "frame",
        takes: Takes::Mir,
        is_trusted: true,
        has_work: |_, function| lacks_frame(function),
        run: Edit(|run, function| {
            expect_allocated(function)?;
            let target = run.pipeline.target;
            let frames = target.frames.ok_or_else(|| Error::unsupported(target, "frame layout"))?;
            let asked = frame_pointer(run.context, function);
            let builder = &mut run.pipeline.frame_builder;
            builder.get_or_insert_with(|| FrameBuilder::new(frames)).build(function, asked)?;
            Ok(())
        }),
    },
    /// Needs MIR with its frame. Leaves no `COPY`, and no pseudo that the encoder does not take.
    LatePseudos {
        name: "late-pseudos",
        takes: Takes::Mir,
        is_trusted: true,
        has_work: |_, _| true,
        run: Edit(|run, function| {
            expect_allocated(function)?;
            passes::expand_late_pseudos(function, run.pipeline.target.late_pseudos)?;
            Ok(())
        }),
    },
    /// Needs final MIR. Leaves machine code.
    Encode {
        name: "encode",
        takes: Takes::Mir,
        is_trusted: true,
        has_work: |_, _| true,
        run: Convert(|run, function| {
            let (function, assembler) = (function.into_mir()?, run.pipeline.assembler()?);
            Ok(Form::Code(match run.context.debug_info() {
                Some(info) => assembler.assemble_described(&function, info)?,
                None => assembler.assemble(&function)?,
            }))
        }),
    },
];

impl Pass {
    /// The first pass that a machine function needs on its way to an object file.
    pub fn next_for(function: &mir::Function) -> Pass {
        match function.stage() {
            Stage::Generic => Pass::Select,
            Stage::Allocated => Pass::Layout,
            Stage::Framed => Pass::LatePseudos,
            _ => Pass::Pseudos,
        }
    }
}

fn lacks_frame(function: &Form<'_>) -> bool {
    !matches!(function, Form::Mir(it) if it.properties.contains(Properties::CALLEE_SAVED_CHOSEN))
}

/// Finding the stage takes a walk over the code, which what the allocator has made is spared.
fn expect_allocated(function: &mir::Function) -> Result<(), Error> {
    let refuse = |why: String| Err(Error::Symbol { name: function.name().into(), why });
    if function.properties.intersects(Properties::UNVERIFIED) {
        return refuse("is marked as a function that does not verify".into());
    }
    if !function.vregs.is_empty()
        && let Err(wrong) = function.expect_stage(&[Stage::Allocated, Stage::Framed])
    {
        return refuse(format!("cannot be compiled: {wrong}"));
    }
    Ok(())
}

/// What a function's attributes ask for.
fn frame_pointer(context: &dyn Context, function: &mir::Function) -> FramePointer {
    let global = context.globals().get(&mir::text::spell(function.name()));
    match global.and_then(|it| it.as_function()).filter(|it| it.keeps_frame_pointer) {
        Some(attributes) if attributes.omits_leaf_frame_pointer => FramePointer::NonLeaf,
        Some(_) => FramePointer::Kept,
        None => FramePointer::Omitted,
    }
}
