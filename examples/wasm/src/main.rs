//! Compiles a WebAssembly file to an object file.

use dagmir::Target;
use dagmir_example_wasm::{Result, translate};

fn main() -> std::process::ExitCode {
    let Err(error) = run() else { return std::process::ExitCode::SUCCESS };
    eprintln!("error: {error}");
    std::process::ExitCode::FAILURE
}

fn run() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [source, target, output] = &arguments[..] else {
        return Err("usage: wasm MODULE.wasm|MODULE.wat TARGET OUTPUT.o".into());
    };
    Ok(translate(&wat::parse_file(source)?, Target::named(target)?)?.compile(output)?)
}
