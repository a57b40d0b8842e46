//! Uses the viewer's page as a person would.

mod browser;
mod figures;
mod navigation;
mod stages;

use std::fs;

use browser::Browser;

/// A page of a `.dag` or MIR file with this text.
fn viewing_text(source: &str, options: &[&str]) -> Browser {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, source).unwrap();
    Browser::viewing(&[&[file.path().to_str().unwrap()], options].concat())
}

/// A page of zlib's `crc32.c`, from the corpus.
fn viewing_crc32() -> Browser {
    let root = env!("CARGO_MANIFEST_DIR").as_ref();
    let bitcode = crate::output_of(env!("CARGO"), &["xtask", "corpus", "crc32-g.x86_64"], root);
    let flags = ["-S", "-strip-debug", bitcode.trim_end()];
    let file = tempfile::Builder::new().suffix(".ll").tempfile().unwrap();
    fs::write(&file, crate::output_of("opt-22", &flags, root)).unwrap();
    Browser::viewing(&[file.path().to_str().unwrap()])
}
