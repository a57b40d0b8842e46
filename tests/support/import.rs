//! Takes LLVM IR to an object file.

use dagmir::importer::IrFile;
use dagmir::pipeline::{Pass, Pipeline, processor};
use dagmir::{Error, Target, dag};

/// Every pass is checked, and a panic is a fault.
pub(crate) fn object(
    source: &str,
    pipeline: &mut Pipeline,
    target: Target,
) -> Result<Vec<u8>, Error> {
    let file = IrFile::split(source).map_err(dag::Error::from)?;
    let subtarget = processor(target, "", "")?;
    pipeline.options.verify_each = true;
    let code = |index| {
        let graph = file.function(index, &subtarget)?;
        Ok(pipeline.run(graph, Pass::Lower..=Pass::Encode, file.globals())?.into_code()?)
    };
    let functions = (0..file.names().len()).map(code).collect::<Result<Vec<_>, Error>>()?;
    Ok(dagmir::mc::Elf::new(target.encoder.unwrap(), file.globals()).write(&functions)?)
}
