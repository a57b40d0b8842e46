//! Compiles the forms of x86-64's opcodes, for `src/x86_64/encode/form.rs`.

use std::collections::HashMap;
use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use dagmir_mir::machine::Machine;

/// Writes six bytes for each opcode, and the source of the shapes that those name.
pub(crate) fn compile(machine: &Machine, path: &str) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={path}");
    let mut records = vec![[0; 6]; machine.opcode_count()];
    let (mut shapes, mut numbers) = (String::new(), HashMap::new());
    for line in fs::read_to_string(path)?.lines().filter(|line| !line.starts_with('#')) {
        let malformed = || format!("{path}: this is no form: {line}");
        let (facts, roles) = line.split_once(':').ok_or_else(malformed)?;
        let facts: Vec<&str> = facts.split_whitespace().collect();
        let [name, scheme, map, prefix, opcode, mod_rm, unit, flags @ ..] = &facts[..] else {
            return Err(malformed().into());
        };
        let flags: String = flags.iter().map(|flag| format!(" | {flag}")).collect();
        let roles = roles.trim().replace(' ', ", ");
        let shape = format!("Shape::new({scheme}, {unit}, 0{flags}, &[{roles}]),\n");
        let next = numbers.len() as u16 + 1;
        let number = *numbers.entry(shape).or_insert_with_key(|shape| {
            shapes += shape;
            next
        });
        let byte = |text: &str| u8::from_str_radix(text.trim_start_matches("0x"), 16);
        let [low, high] = number.to_le_bytes();
        records[machine.opcode(name)?.index()] =
            [low, high, map.parse()?, prefix.parse()?, byte(opcode)?, byte(mod_rm)?];
    }
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out_dir.join("x86_64.forms"), records.as_flattened())?;
    Ok(fs::write(out_dir.join("x86_64.shapes.rs"), format!("&[{shapes}]"))?)
}
