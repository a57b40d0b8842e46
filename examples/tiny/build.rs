//! Turns the description into tables and typed constants.

use dagmir_mir::machine::{Machine, compile};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    compile("tiny.target")?;
    Ok(dagmir_mc::compile(&Machine::parse(include_str!("tiny.target"))?, "tiny.target")?)
}
