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
mod state;

use dagmir::{Module, Target};

/// What has gone well, or any error.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Validates a module in the binary format, and builds it for a target.
pub fn translate(bytes: &[u8], target: Target) -> Result<Module> {
    instance::compile(&program::Program::read(bytes)?, target)
}
