//! A module's symbols, and the function that sets them up.

use dagmir::prelude::*;
use dagmir::{Definition, Record, Target};
use wasmparser::{DataKind, ElementItems, ElementKind, ExternalKind};

use crate::Result;
use crate::control::Translator;
use crate::program::{Program, all, signature, symbol, value_type};
use crate::space::Space;

pub(crate) fn compile(program: &Program, target: Target) -> Result<Module> {
    let (mut module, mut definitions) = (Module::new(target), Vec::new());
    let imported = program.functions.len() - program.bodies.len();
    for index in 0..program.functions.len() {
        let (name, ty) = program.function(index as u32);
        module.declare(name, signature(ty))?;
        let reference = Data::new().address(name).bytes(program.type_id(ty).to_le_bytes());
        module.define_data(&format!("reference.{index}"), reference)?;
        if index >= imported {
            definitions.push(Definition::private(name, signature(ty)));
        } else if ty.results().len() > 1 {
            return Err(format!("`{name}` cannot be imported, as it has several results").into());
        }
    }
    for index in 0..program.globals.len() {
        module.define_data(&format!("global.{index}"), Data::new().zeros(8).mutable())?;
    }
    Space::declare_runtime(&mut module)?;
    let mut spaces = |space: fn(u32) -> Space, count: usize| {
        (0..count as u32).try_for_each(|index| space(index).define(&mut module))
    };
    spaces(Space::Memory, program.memories.len())?;
    spaces(Space::Table, program.tables.len())?;
    spaces(Space::Bytes, program.data.len())?;
    spaces(Space::Elements, program.elements.len())?;

    module.compile_all(&definitions, |position, f| {
        let (_, ty) = program.function((imported + position) as u32);
        Translator::new(f, program).function(ty, &program.bodies[position])
    })?;
    module.try_define("instantiate", Signature::values([], []), |f| instantiate(f, program))?;
    for export in program.exports.iter().filter(|export| export.kind == ExternalKind::Func) {
        export_function(&mut module, program, &symbol("wasm", export.name), export.index)?;
    }
    Ok(module)
}

fn instantiate(f: &Body, program: &Program) -> Result<()> {
    let constant = |expression: &_| Translator::new(f, program).constant(expression);
    let [zero, null] = [I32, I64].map(|ty| f.number(ty, 0));
    let allocate = |space: Space, units: u64, value| {
        f.trap_if(f.icmp(IntPredicate::Ne, space.grow(f, f.number(I32, units), value, units), 0));
    };
    for (memory, index) in program.memories.iter().zip(0..) {
        Space::Memory(index).reserve(f);
        allocate(Space::Memory(index), memory.initial, zero);
    }
    for (table, index) in program.tables.iter().zip(0..) {
        allocate(Space::Table(index), table.ty.initial, null);
    }
    for (index, global) in program.globals.iter().enumerate() {
        f.store(constant(&global.init_expr)?, f.address(&format!("global.{index}")));
    }
    let apply = |segment: Space, to: Space, offset: Value| {
        to.copy_from(f, segment, [offset, zero, segment.length(f)]);
        segment.clear(f);
    };
    for (element, index) in program.elements.iter().zip(0..) {
        let items: Vec<Value> = match element.items.clone() {
            ElementItems::Functions(it) => {
                all(it)?.iter().map(|index| f.address(&format!("reference.{index}"))).collect()
            }
            ElementItems::Expressions(_, it) => {
                all(it)?.iter().map(constant).collect::<Result<_>>()?
            }
        };
        let (segment, array) =
            (Space::Elements(index), f.data(Data::new().zeros(8 * items.len() as u64).mutable()));
        items.iter().zip(0..).for_each(|(&item, position)| f.store(item, (array, 8 * position)));
        segment.assign(f, array, f.number(I64, items.len()));
        match &element.kind {
            ElementKind::Active { table_index, offset_expr } => {
                apply(segment, Space::Table(table_index.unwrap_or(0)), constant(offset_expr)?);
            }
            ElementKind::Declared => segment.clear(f),
            ElementKind::Passive => {}
        }
    }
    for (data, index) in program.data.iter().zip(0..) {
        let segment = Space::Bytes(index);
        segment.assign(f, f.data(Data::new().bytes(data.data)), f.number(I64, data.data.len()));
        if let DataKind::Active { memory_index, offset_expr } = &data.kind {
            apply(segment, Space::Memory(*memory_index), constant(offset_expr)?);
        }
    }
    if let Some(start) = program.start {
        f.call(program.function(start).0, &[]);
    }
    f.ret(None);
    Ok(())
}

/// Gives C a function that calls this one, and returns several results as a structure.
fn export_function(module: &mut Module, program: &Program, name: &str, index: u32) -> Result<()> {
    let (callee, ty) = program.function(index);
    if ty.results().len() < 2 {
        module.define(name, signature(ty), |f| f.tail_call(callee, f.argument_list()))?;
        return Ok(());
    }
    let record = ty.results().iter().map(value_type).fold(Record::structure(), Record::field);
    module.define(name, signature(ty).giving_record(&record), |f| {
        let slot = f.stack_slot(record.size(), record.alignment());
        for (result, &offset) in
            f.call_all(callee, f.argument_list()).into_iter().zip(record.offsets())
        {
            f.store(result, (slot, offset));
        }
        f.ret(f.slot_address(slot));
    })?;
    Ok(())
}
