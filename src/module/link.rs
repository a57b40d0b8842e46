//! Links a module by itself, for a machine with no linker.

use dagmir_mc::{self as mc, Elf, Layout};
use indexmap::IndexMap;

use super::Module;
use crate::Error;

/// Nothing pages this memory, so its parts only start at multiples of this.
const PAGE: u64 = 16;

/// A program as it is to lie in memory; see [`Module::flat_binary`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FlatBinary {
    /// Its code, its constants and its variables.
    pub bytes: Vec<u8>,
    /// The address of each function and each piece of data, by name.
    pub symbols: IndexMap<String, u64>,
}

impl Module {
    /// Compiles and links it to start at this address. It has to define all that it uses.
    pub fn flat_binary(&self, address: u64) -> Result<FlatBinary, Error> {
        let code = self.code(None)?;
        let image = Elf::new(self.encoder()?, &self.globals).image(&code)?;
        let layout = Layout::new(&image, PAGE)?;
        if !address.is_multiple_of(layout.alignment) || address.checked_add(layout.size).is_none() {
            let (size, alignment) = (layout.size, layout.alignment);
            let why = format!(
                "it needs {size} bytes at a multiple of {alignment}, which {address:#x} does not offer"
            );
            return Err(mc::Error::Link(why).into());
        }
        let mut bytes = vec![0; layout.size as usize];
        layout.write(&mut bytes, address, |_| None)?;
        let symbols =
            layout.symbols().filter_map(|it| Some((it.name.into(), address + it.offset?)));
        Ok(FlatBinary { bytes, symbols: symbols.collect() })
    }
}
