//! What an object file says about its ABI and the extensions that it needs.

use dagmir_mc::abi::*;
use dagmir_mc::{Architecture, Header};
use dagmir_mir::machine::{Feature, Subtarget};

use crate::riscv64::feature;

/// Each with its name and version, in the order that the ABI asks for.
const EXTENSIONS: &[(Feature, &str)] = include!("extensions.in");

const TAG_FILE: u8 = 1;
const TAG_STACK_ALIGNMENT: u8 = 4;
const TAG_ARCHITECTURE: u8 = 5;

pub(super) fn header(subtargets: &[Subtarget], abi: Option<&str>) -> Result<Header, String> {
    let has = |feature| subtargets.iter().any(|subtarget| subtarget.has(feature));
    let usual = if subtargets.is_empty() || has(feature::D) { "lp64d" } else { "lp64" };
    let (floats, stack_alignment) = match abi.filter(|name| !name.is_empty()).unwrap_or(usual) {
        "lp64" => (EF_RISCV_FLOAT_ABI_SOFT, 16),
        "lp64f" => (EF_RISCV_FLOAT_ABI_SINGLE, 16),
        "lp64d" => (EF_RISCV_FLOAT_ABI_DOUBLE, 16),
        "lp64e" => (EF_RISCV_RVE, 8),
        other => return Err(format!("RISC-V has no ABI `{other}` for 64 bits")),
    };
    let mut header = Header::new(Architecture::Riscv64);
    let optional = [(feature::ZCA, EF_RISCV_RVC), (feature::ZTSO, EF_RISCV_TSO)];
    let present = optional.into_iter().filter(|&(feature, _)| has(feature));
    header.flags = FileFlags(present.fold(floats.0, |flags, (_, flag)| flags | flag.0));

    let is_used = |own| if own == feature::I { !has(feature::E) } else { has(own) };
    let names: Vec<&str> = EXTENSIONS.iter().filter(|it| is_used(it.0)).map(|it| it.1).collect();
    let mut tags = vec![TAG_STACK_ALIGNMENT, stack_alignment, TAG_ARCHITECTURE];
    tags.extend(format!("rv64{}\0", names.join("_")).bytes());
    let length = |rest: usize| (rest as u32 + 4).to_le_bytes();
    let of_file = [&[TAG_FILE][..], &length(1 + tags.len()), &tags].concat();
    let vendor = b"riscv\0";
    let contents = [&b"A"[..], &length(vendor.len() + of_file.len()), vendor, &of_file].concat();
    header.attributes = Some((".riscv.attributes", SHT_RISCV_ATTRIBUTES, contents));
    Ok(header)
}
