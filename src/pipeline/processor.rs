//! The processor and the IR module that a program gets along with its target.

use dagmir_lower::Convention;
use dagmir_mir::machine::Subtarget;
use dagmir_mir::text;
use dagmir_targets::Target;

use crate::Error;

/// A processor with the features that the target's convention counts on, and then changes to
/// them such as `+avx2,-sse4a`. On RISC-V they are changes to RV64GC. An empty name is the default.
pub fn processor(target: Target, cpu: &str, features: &str) -> Result<Subtarget, Error> {
    let changes = features.split(',').map(str::trim);
    // Turning a feature on and then off would leave on what it implies.
    let is_refused = |usual: &str| {
        changes
            .clone()
            .any(|change| change.strip_prefix('-') == Some(usual.trim_start_matches('+')))
    };
    let usual = target.convention.map_or("", Convention::features).split(',');
    let all = usual.filter(|usual| !is_refused(usual)).chain(changes.clone());
    let all: Vec<&str> = all.filter(|change| !change.is_empty()).collect();
    let subtarget = Subtarget::new(target.machine, cpu, &all.join(","))?;
    match target.convention.and_then(|it| it.obstacle(&subtarget)) {
        Some(what) => Err(Error::unsupported(target, what)),
        None => Ok(subtarget),
    }
}

/// The processor of each function that `file` defines. `cpu` is for those that name none which the
/// target knows, and `features` are further changes.
#[cfg(feature = "importer")]
pub fn ir_processors(
    target: Target,
    file: &dagmir_importer::IrFile<'_>,
    cpu: &str,
    features: &str,
) -> Result<Vec<Subtarget>, Error> {
    use std::collections::hash_map::{Entry, HashMap};
    let (machine, mut known, mut by_text) = (target.machine, HashMap::new(), HashMap::new());
    let subtarget = |index| {
        let (own_cpu, own) = file.processor(index);
        // Many functions share the very same text, which is long.
        let key = (own_cpu.map(str::as_ptr), own.as_ptr(), own.len());
        if let Some(subtarget) = known.get(&key) {
            return Ok(Subtarget::clone(subtarget));
        }
        if let Entry::Vacant(place) = by_text.entry((own_cpu, own)) {
            let changes = Vec::from_iter(machine.known_changes(own).chain([features])).join(",");
            let cpu = own_cpu.filter(|&it| machine.has_cpu(it)).unwrap_or(cpu);
            place.insert(processor(target, cpu, &changes)?);
        }
        Ok(known.entry(key).or_insert(by_text[&(own_cpu, own)].clone()).clone())
    };
    (0..file.names().len()).map(subtarget).collect()
}

/// The IR module of a portable program, with the triple and the flags of a target.
pub fn ir_for_target(ir: &str, target: Target) -> String {
    let flags = target.convention.map_or(&[][..], Convention::module_flags);
    text::ir_for_target(ir, target.llvm.map(|llvm| llvm.triple), flags)
}
