//! Turns the description into tables and typed constants.

fn main() -> Result<(), dagmir_mir::machine::CompileError> {
    dagmir_mir::machine::compile("tiny.target")
}
