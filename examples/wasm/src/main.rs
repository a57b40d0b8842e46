//! Compiles WebAssembly 2.0, without its vectors, to an object file.
//!
//! ```sh
//! cargo run -p dagmir-example-wasm -- examples/wasm/tests/sample.wat x86_64 sample.o
//! cc sample.o examples/wasm/tests/host.c -lm && ./a.out
//! ```
//!
//! To C, the module is these symbols. A trap raises `SIGILL`, `SIGTRAP` or `SIGSEGV`.
//!
//! | Symbol | Is |
//! |---|---|
//! | `instantiate` | The function to call first |
//! | `wasm_NAME` | An exported function. Several results are a structure |
//! | `MODULE_NAME` | An imported function, which C defines. Nothing else can be imported |
//! | `memory0` | The memory's address, and then its length in bytes |

mod control;
mod instance;
mod numeric;
mod program;
mod space;

use dagmir::Target;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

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
    let bytes = wat::parse_file(source)?;
    let program = program::Program::read(&bytes)?;
    Ok(instance::compile(&program, Target::named(target)?)?.compile(output)?)
}
