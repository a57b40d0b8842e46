//! A value of each kind of register, which has to outlive a call that preserves none.

use crate::command::{failure, run};

fn across_a_call(target: &str, class: &str, from: &str, to: &str) -> String {
    let (call, back) = match target {
        "x86_64" => ("CALL64pcrel32 &g, csr_noregs, implicit $rsp, implicit $ssp", "RET 0,"),
        "aarch64" => {
            ("BL &g, csr_aarch64_noregs, implicit-def $lr, implicit $sp", "RET_ReallyLR implicit")
        }
        _ => (
            "PseudoCALL target-flags(riscv-call) &g, csr_noregs, implicit-def $x1",
            "PseudoRET implicit",
        ),
    };
    format!(
        "# target: {target}\n---\nname: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    \
         liveins: ${from}\n    %0:{class} = COPY ${from}\n    {call}\n    ${to} = COPY %0\n    \
         {back} ${to}\n...\n"
    )
}

#[test]
fn registers_of_a_fixed_size_are_spilled() {
    let cases = [
        ("x86_64", "+avx", "vr256", "ymm1", "ymm2"),
        ("x86_64", "+avx512f", "vr512", "zmm17", "zmm30"),
        ("x86_64", "+avx512f", "vr128x", "xmm17", "xmm30"),
        ("x86_64", "+avx512f", "vr256x", "ymm17", "ymm30"),
        ("x86_64", "+avx512vl", "vr256x", "ymm17", "ymm30"),
        ("x86_64", "+avx512bw", "vk64", "k1", "k2"),
        ("x86_64", "+avx512f,+egpr", "vk16", "k1", "r17d"),
        ("x86_64", "+avx512vp2intersect", "vk16pair", "k2_k3", "k4_k5"),
        ("x86_64", "+egpr", "gr64", "r16", "r31"),
        ("aarch64", "", "dd", "d0_d1", "d2_d3"),
        ("aarch64", "", "qqqq", "q0_q1_q2_q3", "q2_q3_q4_q5"),
        ("aarch64", "+lse", "xseqpairsclass", "x0_x1", "x2_x3"),
        ("aarch64", "+lse", "wseqpairsclass", "w0_w1", "w2_w3"),
        ("riscv64", "+d,+zfh", "fpr16", "f10_h", "f11_h"),
        ("riscv64", "+q", "fpr128", "f10_q", "f11_q"),
        ("riscv64", "+d,+zacas", "gprpair", "x10_x11", "x12_x13"),
    ];
    let listing = |(target, features, class, from, to)| {
        let features = format!("--features={features}");
        let arguments = ["compile", "-", &features, "--verify-each", "--stop-after", "encode"];
        let (status, text) = run(&arguments, &across_a_call(target, class, from, to));
        assert_eq!(status, Some(0), "{class}: {text}");
        // The rest saves the registers that the function itself has to preserve.
        let own = text.lines().filter(|line| !line.contains("frame-") && !line.contains("CFI"));
        format!("{class} {features}\n{}\n", own.collect::<Vec<_>>().join("\n"))
    };
    insta::assert_snapshot!(cases.map(listing).join("\n"));
}

#[test]
fn scalable_registers_are_left_to_llc() {
    for (target, features, class, reg) in [
        ("aarch64", "--features=+sve", "zpr", "z0"),
        ("aarch64", "--features=+sve", "ppr", "p0"),
        ("riscv64", "--features=+v", "vr", "v8"),
    ] {
        let input = across_a_call(target, class, reg, reg);
        let said = failure(&["compile", "-", features, "-o", "out.o"], &input);
        assert!(said.contains("--via-llc"), "{said}");
    }
}
