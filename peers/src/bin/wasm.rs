//! Times `examples/wasm` and Wasmtime's Cranelift at `opt_level=speed`, from the bytes of each module
//! on the command line to those of an object file. Both validate it, and they take turns on one thread.

#[path = "../table.rs"]
mod table;

use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use wasmtime::{Config, Engine, OptLevel};

fn seconds(compile: impl Fn() -> Result<Vec<u8>>) -> Result<f64> {
    let start = Instant::now();
    compile().map(|_| start.elapsed().as_secs_f64())
}

fn compare(engine: &Engine, path: &str) -> Result<()> {
    let bytes = std::fs::read(path)?;
    let theirs = || engine.precompile_module(&bytes).map_err(|error| anyhow!("{error:?}"));
    let ours = || {
        let module = dagmir_example_wasm::translate(&bytes, dagmir::x86_64::target());
        Ok(module.map_err(|error| anyhow!(error))?.object()?)
    };
    table::row(path, || Ok([seconds(theirs)?, seconds(ours)?]))
}

fn main() -> Result<()> {
    let paths = Vec::from_iter(std::env::args().skip(1));
    ensure!(!paths.is_empty(), "usage: wasm MODULE.wasm...");
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    // Without its feature `parallel-compilation`, Wasmtime stays on this thread too.
    let engine = Engine::new(Config::new().cranelift_opt_level(OptLevel::Speed));
    let engine = engine.map_err(|error| anyhow!("{error:?}"))?;
    println!("| Module | Wasmtime | `examples/wasm` | Ratio |\n|---|--:|--:|--:|");
    paths.iter().try_for_each(|path| compare(&engine, path).with_context(|| path.clone()))
}
