//! Loads, stores and atomic operations, between neighbours that must stay as they are.

use super::Generator;
use super::values::Domain::*;
use super::values::{Lane, Ty};

const ORDERINGS: [&str; 5] = ["monotonic", "acquire", "release", "acq_rel", "seq_cst"];
const UPDATES: &str =
    "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat";

/// Makes `%p` one of the multiples of `alignment` in the 16 bytes that follow the results.
fn place(alignment: u32) -> String {
    format!(
        "%step = and i64 %c.at, {}; %offset = add i64 %step, 144; \
         %p = getelementptr i8, ptr %out, i64 %offset",
        16 - alignment
    )
}

impl Generator {
    pub(super) fn accesses(&mut self, ty: Ty) {
        let bits = ty.lane.bits() * ty.lanes.unwrap_or(1);
        let body = "store $T $a, ptr %p, align 1; %r = load volatile $T, ptr %p, align 1";
        // What fills the rest of a last byte is not settled.
        match bits % 8 {
            0 if bits <= 256 => self.uniform(&format!("{}; {body}", place(1)), 1, ty),
            _ => self.uniform(&format!("%p = alloca $T; {body}"), 1, ty),
        }
        if bits <= 128 && bits.is_multiple_of(8) {
            self.global_accesses(ty);
        }
        if ty.lanes.is_none() && bits >= 8 && bits.is_power_of_two() {
            self.atomics(ty, bits / 8);
        }
    }

    fn atomics(&mut self, ty: Ty, bytes: u32) {
        let start = format!("{}; store $T $a, ptr %p, align {bytes}", place(bytes));
        let is_float = matches!(ty.lane, Lane::Float(_));
        let operands = [(ty, if is_float { Ordinary } else { Any }); 2];
        let mut add = |body: String, result| self.function(&body, &operands, result, 0);
        for order in ["unordered", "monotonic", "acquire", "seq_cst"] {
            add(format!("{start}; %r = load atomic $T, ptr %p {order}, align {bytes}"), ty);
        }
        for order in ["unordered", "monotonic", "release", "seq_cst"] {
            let store = format!("store atomic $T $b, ptr %p {order}, align {bytes}");
            add(format!("{start}; {store}; %r = load $T, ptr %p"), ty);
        }
        let updates = if is_float { "xchg fadd fsub fmax fmin fmaximum fminimum" } else { UPDATES };
        for (number, name) in updates.split(' ').enumerate() {
            let orders = if name == "add" { &ORDERINGS } else { &ORDERINGS[number % 5..][..1] };
            for order in orders {
                add(format!("{start}; %r = atomicrmw {name} ptr %p, $T $b {order}"), ty);
            }
        }
        let failures = ["monotonic", "acquire", "monotonic", "acquire", "seq_cst"];
        for (order, failure) in ORDERINGS.into_iter().zip(failures).filter(|_| !is_float) {
            let swap = format!(
                "{start}; %new = xor $T $b, 85; %x = cmpxchg ptr %p, $T $b, $T %new {order} {failure}"
            );
            for (field, result) in [ty, Lane::Int(1).scalar()].into_iter().enumerate() {
                add(format!("{swap}; %r = extractvalue {{$T, i1}} %x, {field}"), result);
            }
        }
    }

    pub(super) fn fences_and_copies(&mut self) {
        let byte = Lane::Int(8).scalar();
        let mut add = |body: String| {
            self.function(
                &format!("{}; {body}; %r = freeze i8 $a", place(1)),
                &[(byte, Any)],
                byte,
                0,
            )
        };
        for order in &ORDERINGS[1..] {
            add(format!("fence {order}; fence syncscope(\"singlethread\") {order}"));
        }
        for size in ["0", "1", "3", "7", "8", "13", "16", "17", "24", "31", "%b.at"] {
            let rest = format!("i64 {size}, i1 false)");
            add(format!("call void @llvm.memset(ptr %p, i8 $a, {rest}"));
            add(format!("call void @llvm.memcpy(ptr %p, ptr %a.0.p, {rest}"));
            add(format!(
                "%near = getelementptr i8, ptr %out, i64 150; \
                 call void @llvm.memmove(ptr %p, ptr %near, {rest}"
            ));
        }
    }
}
