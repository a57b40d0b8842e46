//! Times a function of 20 operations from its builder to a pointer that is called, in dagmir and in
//! `cranelift-jit`. They take turns on one thread, and each keeps all that its interface lets it.

#[path = "../table.rs"]
mod table;

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use cranelift_codegen::ir::{AbiParam, InstBuilder, condcodes::IntCC, types};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Linkage, Module as _};
use dagmir::jit::{Jit, Loaded};
use dagmir::prelude::*;
use table::row;

const FUNCTIONS: i64 = 500;

/// What the function computes: four times five operations.
fn expected(seed: i64, mut a: i64, b: i64) -> i64 {
    for step in 0..4 {
        let mixed = a.wrapping_mul(b).wrapping_add(seed + step + 1);
        a = if mixed < b { mixed ^ a } else { mixed };
    }
    a
}

trait Compiler: Sized {
    fn new() -> Result<Self>;

    /// Compiles the function that has this number in it, and calls it.
    fn compute(&mut self, seed: i64, a: i64, b: i64) -> Result<i64>;

    /// Seconds for each of so many functions, with the compiler's own making. They are freed later.
    fn time(count: i64) -> Result<f64> {
        let start = Instant::now();
        let mut compiler = Self::new()?;
        for seed in 0..count {
            ensure!(compiler.compute(seed, seed - 9, 7)? == expected(seed, seed - 9, 7));
        }
        Ok(start.elapsed().as_secs_f64() / count as f64)
    }
}

struct Dagmir(Jit, Vec<Loaded>);

impl Compiler for Dagmir {
    fn new() -> Result<Self> {
        Ok(Dagmir(Jit::new(), Vec::new()))
    }

    fn compute(&mut self, seed: i64, a: i64, b: i64) -> Result<i64> {
        let (mut module, name) = (Module::new(dagmir::x86_64::target()), format!("f{seed}"));
        module.define(&name, Signature::new([Long, Long], Long), |f| {
            let [mut a, b] = f.arguments();
            for step in 0..4 {
                let mixed = f.add(f.mul(a, b), seed + step + 1);
                a = f.select(f.icmp(IntPredicate::Slt, mixed, b), f.xor(mixed, a), mixed);
            }
            f.ret(a);
        })?;
        let loaded = module.jit_with(&mut self.0)?;
        let function = loaded.function::<fn(i64, i64) -> i64>(&name)?;
        self.1.push(loaded);
        // SAFETY: it only computes.
        Ok(unsafe { function(a, b) })
    }
}

impl Drop for Dagmir {
    fn drop(&mut self) {
        while self.1.pop().is_some() {}
    }
}

/// A tuned one optimises, as dagmir does, and has no verifier. The other is as `JITBuilder::new` makes it.
struct Cranelift<const IS_TUNED: bool>(
    Option<JITModule>,
    cranelift_codegen::Context,
    FunctionBuilderContext,
);

impl<const IS_TUNED: bool> Compiler for Cranelift<IS_TUNED> {
    fn new() -> Result<Self> {
        let flags: &[_] =
            if IS_TUNED { &[("opt_level", "speed"), ("enable_verifier", "false")] } else { &[] };
        let module = JITModule::new(JITBuilder::with_flags(
            flags,
            cranelift_module::default_libcall_names(),
        )?);
        let context = module.make_context();
        Ok(Cranelift(Some(module), context, FunctionBuilderContext::new()))
    }

    fn compute(&mut self, seed: i64, a: i64, b: i64) -> Result<i64> {
        let Cranelift(Some(module), context, builder) = self else { unreachable!() };
        let signature = &mut context.func.signature;
        signature.params.extend([AbiParam::new(types::I64); 2]);
        signature.returns.push(AbiParam::new(types::I64));
        let id = module.declare_function(&format!("f{seed}"), Linkage::Export, signature)?;
        let mut f = FunctionBuilder::new(&mut context.func, builder);
        let entry = f.create_block();
        f.append_block_params_for_function_params(entry);
        f.switch_to_block(entry);
        f.seal_block(entry);
        let (mut x, y) = (f.block_params(entry)[0], f.block_params(entry)[1]);
        for step in 0..4 {
            let (product, number) =
                (f.ins().imul(x, y), f.ins().iconst(types::I64, seed + step + 1));
            let mixed = f.ins().iadd(product, number);
            let (is_less, other) =
                (f.ins().icmp(IntCC::SignedLessThan, mixed, y), f.ins().bxor(mixed, x));
            x = f.ins().select(is_less, other, mixed);
        }
        f.ins().return_(&[x]);
        f.finalize(module.target_config());
        module.define_function(id, context)?;
        module.clear_context(context);
        module.finalize_definitions()?;
        let code = module.get_finalized_function(id);
        // SAFETY: it has this type, and only computes.
        Ok(unsafe { std::mem::transmute::<*const u8, extern "C" fn(i64, i64) -> i64>(code) }(a, b))
    }
}

impl<const IS_TUNED: bool> Drop for Cranelift<IS_TUNED> {
    fn drop(&mut self) {
        // SAFETY: no pointer into it is kept.
        self.0.take().into_iter().for_each(|module| unsafe { module.free_memory() });
    }
}

/// Seconds for the first function of a new process.
fn first(compiler: &str) -> Result<f64> {
    let done = Command::new(std::env::current_exe()?).arg(compiler).output()?;
    Ok(String::from_utf8(done.stdout)?.parse()?)
}

fn main() -> Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some("cranelift") => print!("{}", Cranelift::<true>::time(1)?),
        Some("dagmir") => print!("{}", Dagmir::time(1)?),
        _ => {
            println!("| Function | `cranelift-jit` | dagmir | Ratio |\n|---|--:|--:|--:|");
            row("The first of a process", || Ok([first("cranelift")?, first("dagmir")?]))?;
            let each = |theirs: fn(i64) -> Result<f64>| {
                move || Ok([theirs(FUNCTIONS)?, Dagmir::time(FUNCTIONS)?])
            };
            row("Each of 500, beside its defaults", each(Cranelift::<false>::time))?;
            row(
                "Each of 500, beside `opt_level=speed` with no verifier",
                each(Cranelift::<true>::time),
            )?;
        }
    }
    Ok(())
}
