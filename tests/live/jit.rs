//! Programs that are linked by dagmir alone.

use std::fs;

use dagmir::importer::IrFile;
use dagmir::mc::{Binding, Elf, Layout};
use dagmir::pipeline::{Pass, Pipeline, processor};

use crate::{output_of, shell, targets};

/// This is how the relocations of the processors that the tests do not run on are checked.
#[test]
fn an_image_runs_far_from_what_it_calls_on_every_target() {
    const BASE: u64 = 0x20_0000_0000;
    for target in targets() {
        let name = target.machine.name();
        let (folder, symbols) = shell(&format!(
            "clang-22 --target={name}-linux-gnu -w -O1 -S -emit-llvm inputs/placed.c
             clang-22 --target={name}-linux-gnu -w -DLOADER -fuse-ld=lld -static -Wl,-u,puts inputs/placed.c -o loader
             llvm-nm-22 --defined-only --format=posix loader"
        ));
        let text = fs::read_to_string(folder.path().join("placed.ll")).unwrap();
        let (file, subtarget) = (IrFile::split(&text).unwrap(), processor(target, "", "").unwrap());
        let code = Vec::from_iter((0..file.names().len()).map(|index| {
            let (graph, passes) =
                (file.function(index, &subtarget).unwrap(), Pass::Lower..=Pass::Encode);
            Pipeline::new(target).run(graph, passes, file.globals()).unwrap().into_code().unwrap()
        }));
        let image = Elf::new(target.encoder.unwrap(), file.globals()).image(&code).unwrap();
        let layout = Layout::new(&image, 4096).unwrap();
        let mut memory = vec![0; layout.size as usize];
        let find = |wanted: &str| {
            let line = symbols.lines().find(|line| line.split(' ').next() == Some(wanted))?;
            u64::from_str_radix(line.split(' ').nth(2)?, 16).ok().map(Binding::Address)
        };
        layout
            .write(&mut memory, BASE, |it| find(it.name).filter(|_| it.offset.is_none()))
            .unwrap();
        fs::write(folder.path().join("image"), memory).unwrap();

        let entry = layout.symbols().find(|it| it.name == "entry").unwrap().offset.unwrap();
        let arguments = ["./loader", &format!("{BASE:x}"), &format!("{entry:x}")];
        let printed = output_of(&format!("qemu-{name}"), &arguments, folder.path());
        assert_eq!(printed, "51 two 1.7 1 42\n", "{name}");
    }
}

#[test]
fn cpp_throws_and_rust_panics_in_memory() {
    let (_, printed) = shell(
        "for part in MAIN OTHER; do
           clang++-22 -w -O2 -std=c++14 -D$part -c -emit-llvm inputs/throw.cpp -o $part.bc
         done
         llvm-link-22 -S MAIN.bc OTHER.bc | dagmir run -
         rustc --edition=2024 -O -Clto=fat -Ccodegen-units=1 --emit=llvm-ir,link inputs/threads.rs
         diff <(dagmir run threads.ll) <(./threads)",
    );
    assert_eq!(printed, crate::unwinding::THROWN);
}
