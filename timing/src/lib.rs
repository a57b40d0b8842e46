//! What a block of machine instructions costs on a processor, as llvm-mca would simulate it.
//!
//! A [`Model`] describes one processor. It turns instructions into [`Operation`]s, and runs a block
//! of them through its pipeline many times over. The resulting [`Timing`] displays as a report that
//! suits a snapshot test.
//!
//! ```
//! use dagmir_mir::Module;
//! use dagmir_mir::machine::Machine;
//! use dagmir_timing::{Model, Options};
//!
//! let machine = Machine::parse(
//!     "dagmir-target 1
//!      machine mini
//!      registers r{0..7}
//!      opcode MUL (def reg, reg, reg)",
//! )?.leak();
//! let model = Model::parse(
//!     "dagmir-timing 1
//!      cpu simple
//!      unit multiplier
//!      cost product writes(3) uses(multiplier)
//!      time product: MUL",
//!     machine,
//! )?;
//! let module = Module::parse("name: f\nbody: |\n  bb.0:\n    $r0 = MUL $r0, $r1\n", machine)?;
//! let timing = model.time(&module.functions[0], Options::default())?;
//! assert_eq!(timing.blocks[0].total_cycles, 301);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bottleneck;
mod chain;
mod display;
mod form;
mod model;
mod operation;
mod program;
mod report;
mod simulation;

pub use bottleneck::Bottleneck;
pub use chain::{Chain, Link};
pub use form::{Argument, Form};
pub use model::{Advance, Model, ResourceUse};
pub use operation::{Operation, OperationFlags, Read, Write, WriteKind};
pub use report::{BlockTiming, Error, OperationTiming, Options, Timing};
pub use simulation::StageCycles;
