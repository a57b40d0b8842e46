//! What LLVM's tables do not say of x86-64's opcodes: the features that each needs, and the size
//! of its memory operand. `iced-x86` tells, from the bytes of a sample.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Context, Result};
use iced_x86::{CpuidFeature, Decoder, DecoderOptions, Instruction, Mnemonic, Register};

/// One bit of `cpuid` stands for all of APX, which LLVM splits into these.
const APX: [&str; 8] = ["ccmp", "cf", "egpr", "ndd", "nf", "ppx", "push2pop2", "zu"];

const LOCK: u8 = 0xf0;
const REX2: u8 = 0xd5;
const EVEX: u8 = 0x62;

/// The end of the description. A line of `samples` has a name, `address` or `-`, `vector` or
/// `-`, and bytes.
pub(crate) fn statements(samples: &str) -> Result<String> {
    let (mut by_condition, mut by_size) =
        (BTreeMap::<_, String>::new(), BTreeMap::<_, String>::new());
    for line in samples.lines().filter(|line| !line.starts_with('#')) {
        let [name, kind, registers, digits] =
            line.split(' ').collect::<Vec<_>>().try_into().ok().context("no sample")?;
        let byte = |at| u8::from_str_radix(&digits[at..at + 2], 16);
        let bytes = (0..digits.len()).step_by(2).map(byte).collect::<Result<Vec<_>, _>>()?;
        let decoded = Decoder::new(64, &bytes, DecoderOptions::NO_INVALID_CHECK).decode();
        let decoded = Some(decoded).filter(|it| !it.is_invalid() && it.len() == bytes.len());
        for condition in conditions(&bytes, decoded, registers == "vector") {
            write!(by_condition.entry(condition).or_default(), " {name}")?;
        }
        if kind == "address" {
            write!(by_size.entry(decoded.map_or(1, accessed_bytes)).or_default(), " {name}")?;
        }
    }
    let mut text = "\n# From iced-x86, by `cargo xtask export-targets`\n".to_owned();
    for (condition, names) in by_condition {
        writeln!(text, "available{names} if {condition}")?;
    }
    for (size, names) in by_size {
        writeln!(text, "offset after(3) unit(1) bytes({size}):{names}")?;
    }
    Ok(text)
}

/// Those of which one must hold, or none if every processor has the instruction.
fn conditions(bytes: &[u8], decoded: Option<Instruction>, has_vector: bool) -> Vec<String> {
    let is_prefix = |byte: &&u8| matches!(**byte, 0x66 | 0x67 | 0xf2 | 0xf3 | LOCK);
    let rest = &bytes[bytes.iter().take_while(is_prefix).count()..];
    // The decoder is older than APX and AVX10.2, but their prefixes give them away.
    match (rest, decoded) {
        ([REX2, ..], _) => APX.map(String::from).into(),
        ([EVEX, first, ..], _) if first & 7 == 4 => APX.map(String::from).into(),
        ([EVEX, ..], None) if has_vector => vec!["avx10.2".into()],
        ([EVEX, ..], None) => APX.iter().chain(&["avx10.2"]).map(|&it| it.into()).collect(),
        (_, None) => Vec::new(),
        (_, Some(decoded)) if decoded.mnemonic() == Mnemonic::Crc32 => {
            vec!["crc32".into(), "sse4.2".into()]
        }
        (_, Some(decoded)) => {
            let all: Vec<_> =
                decoded.cpuid_features().iter().filter_map(|&it| llvm_name(it)).collect();
            Vec::from_iter((!all.is_empty()).then(|| all.join(" ")))
        }
    }
}

/// How many it accesses for sure.
fn accessed_bytes(decoded: Instruction) -> usize {
    use Mnemonic::*;
    match decoded.mnemonic() {
        Lea => 0,
        Vmaskmovps | Vmaskmovpd | Vpmaskmovd | Vpmaskmovq => 1,
        _ if decoded.op_mask() != Register::None => 1,
        _ => decoded.memory_size().size().max(1),
    }
}

/// None for what every x86-64 has, or LLVM has no feature for.
#[rustfmt::skip]
fn llvm_name(feature: CpuidFeature) -> Option<String> {
    use CpuidFeature::*;
    let own = format!("{feature:?}").to_lowercase();
    Some(match feature {
        ADX | AES | AVX | AVX2 | AVX512BW | AVX512CD | AVX512DQ | AVX512F | AVX512VL | BMI2 | CLDEMOTE
        | CLFLUSHOPT | CLWB | CLZERO | CMPCCXADD | ENQCMD | F16C | FMA | FMA4 | FSGSBASE | GFNI | HRESET
        | INVPCID | KL | LWP | LZCNT | MOVBE | MOVDIR64B | MOVDIRI | PCONFIG | PKU | POPCNT | PTWRITE
        | RDPID | RDPRU | RDSEED | RTM | SERIALIZE | SHA | SHA512 | SM3 | SM4 | SSE3 | SSE4A | SSSE3
        | TBM | TSXLDTRK | UINTR | VAES | VPCLMULQDQ | WAITPKG | WBNOINVD | XOP | XSAVE | XSAVEC
        | XSAVEOPT | XSAVES => own,
        AVX512_BF16 | AVX512_BITALG | AVX512_FP16 | AVX512_IFMA | AVX512_VBMI | AVX512_VBMI2
        | AVX512_VNNI | AVX512_VP2INTERSECT | AVX512_VPOPCNTDQ | AVX_IFMA | AVX_NE_CONVERT | AVX_VNNI
        | AVX_VNNI_INT8 | AVX_VNNI_INT16 | RAO_INT | WIDE_KL => own.replace('_', ""),
        AMX_BF16 | AMX_COMPLEX | AMX_FP16 | AMX_INT8 | AMX_TILE => own.replace('_', "-"),
        SSE4_1 | SSE4_2 => own.replace('_', "."),
        AESKLE => "kl".into(),
        BMI1 => "bmi".into(),
        CET_SS => "shstk".into(),
        CMPXCHG16B => "cx16".into(),
        MONITORX => "mwaitx".into(),
        PCLMULQDQ => "pclmul".into(),
        PREFETCHITI => "prefetchi".into(),
        PREFETCHW => "prfchw".into(),
        RDRAND => "rdrnd".into(),
        _ => return None,
    })
}
