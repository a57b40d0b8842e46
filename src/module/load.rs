//! Compiles a module into the running process.

use dagmir_jit::{Jit, Loaded};
use dagmir_mc::Elf;
use dagmir_targets::Target;

use super::Module;
use crate::Error;

impl Module {
    /// Compiles it into memory, linked with the process's own symbols.
    ///
    /// ```
    /// # use dagmir::prelude::*;
    /// let mut module = Module::new(dagmir::Target::host()?);
    /// module.define("twice", Signature::new([Long], Long), |f| {
    ///     let [x] = f.arguments();
    ///     f.ret(f.add(x, x));
    /// })?;
    /// let twice = module.jit()?.function::<fn(i64) -> i64>("twice")?;
    /// assert_eq!(unsafe { twice(21) }, 42);
    /// # Ok::<(), dagmir::Error>(())
    /// ```
    pub fn jit(&self) -> Result<Loaded, Error> {
        self.jit_with(&mut Jit::new())
    }

    /// The same, linked also with the symbols and the earlier modules of `jit`. A portable module is
    /// compiled for [this machine](Target::host).
    pub fn jit_with(&self, jit: &mut Jit) -> Result<Loaded, Error> {
        if self.target.machine.is_portable() {
            return self.for_target(Target::host()?)?.jit_with(jit);
        }
        Ok(jit.load(&Elf::new(self.encoder()?, &self.globals), &self.code(None)?)?)
    }
}
