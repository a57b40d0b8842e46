//! Generic nodes whose meaning the random functions do not reach.

use dagmir::prelude::*;

use crate::{run, targets};

#[test]
fn pointer_casts_extend_and_truncate() {
    const WIDTHS: [Type; 5] = [I1, I8, I16, I32, I64];
    let c = "#include <stdio.h>\nvoid casts(long, long *);
        int main(void) { long out[10]; casts(0x1122334485668787, out); for (int i = 0; i < 10; i++) printf(\"%lx \", out[i]); }";
    for target in targets() {
        let mut module = Module::new(target);
        let defined = module.define("casts", Signature::new([Long, Pointer], None), |f| {
            let [wide, out] = f.arguments();
            let widened = |value| {
                if f.type_of(value) == I64 { value } else { f.op(Opcode::G_ZEXT, I64, value) }
            };
            let pointers =
                WIDTHS.map(|ty| f.op(Opcode::G_INTTOPTR, I64, f.op(Opcode::G_TRUNC, ty, wide)));
            let numbers = WIDTHS.map(|ty| widened(f.op(Opcode::G_PTRTOINT, ty, wide)));
            for (value, offset) in pointers.into_iter().chain(numbers).zip((0..).step_by(8)) {
                let place =
                    f.op(Opcode::G_PTR_ADD, I64, (out, f.op(Opcode::G_CONSTANT, I64, offset)));
                f.node(Opcode::G_STORE, (value, place)).add();
            }
            f.ret(None);
        });
        defined.unwrap();
        assert_eq!(
            run(&module, target, c),
            "1 87 8787 85668787 1122334485668787 ".repeat(2),
            "{target:?}"
        );
    }
}

#[test]
fn every_reader_of_a_frozen_value_sees_the_same() {
    let c = r#"#include <stdio.h>
        void show(long one, long other, long most) { printf("%d", one == other && (unsigned long)one <= most); }
        long same(long x) { return x; }
        void scramble(void) { char text[40]; sprintf(text, "%g %d", 1.5, 7); }
        void frozen(void); int main(void) { frozen(); }"#;
    for target in targets() {
        let mut module = Module::new(target);
        module.declare("show", Signature::new([Long; 3], None)).unwrap();
        module.declare("same", Signature::new([Long], Long)).unwrap();
        module.declare("scramble", Signature::new([], None)).unwrap();
        let defined = module.define("frozen", Signature::new([], None), |f| {
            let undefined = |ty| f.op(Opcode::G_IMPLICIT_DEF, ty, ());
            let frozen = |value| f.op(Opcode::G_FREEZE, f.type_of(value), value);
            let sum = f.op(Opcode::G_ADD, I64, (undefined(I64), f.op(Opcode::G_CONSTANT, I64, 1)));
            let widened = f.op(Opcode::G_ANYEXT, I64, f.op(Opcode::G_CONSTANT, I32, 5));
            let cases = [
                (frozen(undefined(I64)), -1),
                (frozen(sum), -1),
                (frozen(widened), -1),
                (f.op(Opcode::G_BITCAST, I64, frozen(undefined(F64))), -1),
                (f.op(Opcode::G_ZEXT, I64, frozen(undefined(I1))), 1),
            ];
            for (value, most) in cases {
                let first = f.call("same", &[value]);
                f.call("scramble", &[]);
                f.call("show", &[first, value, f.op(Opcode::G_CONSTANT, I64, most)]);
            }
            f.ret(None);
        });
        defined.unwrap();
        assert_eq!(run(&module, target, c), "11111", "{target:?}");
    }
}

#[test]
fn the_sign_of_a_narrower_nan_is_copied() {
    let c = "#include <stdio.h>\ndouble signed_as(double, float);
        int main(void) { printf(\"%g %g\", signed_as(2, -__builtin_nanf(\"\")), signed_as(-3, 0.5)); }";
    let target = dagmir::riscv64::target();
    let mut module = Module::new(target);
    let body = |f: &Body| f.ret(f.op(Opcode::G_FCOPYSIGN, F64, f.argument_list()));
    module.define("signed_as", Signature::new([Double, Float], Double), body).unwrap();
    assert_eq!(run(&module, target, c), "-2 3");
}

/// IR has no such operations, since its counts and offsets have the types of their results.
#[test]
fn a_count_or_an_offset_may_have_a_type_of_its_own() {
    let c = "#include <stdio.h>\nvoid mixed(long, long *);
        int main(void) { long out[6]; mixed(0x10000ff00000083, out); for (int i = 0; i < 6; i++) printf(\"%lx \", out[i]); }";
    for (target, features) in targets().into_iter().zip(["+popcnt,+lzcnt", "", "+zbb"]) {
        let mut module = Module::for_processor(target, "", features).unwrap();
        let defined = module.define("mixed", Signature::new([Long, Pointer], None), |f| {
            let [wide, out] = f.arguments();
            let [bit, byte] = [I1, I8].map(|ty| f.op(Opcode::G_TRUNC, ty, wide));
            let results = [
                f.op(Opcode::G_SHL, I64, (wide, bit)),
                f.op(Opcode::G_ROTR, I64, (wide, byte)),
                f.op(Opcode::G_CTPOP, I64, byte),
                f.op(Opcode::G_CTLZ, I64, byte),
                f.op(Opcode::G_ZEXT, I64, f.op(Opcode::G_CTLZ, I32, wide)),
                f.op(Opcode::G_PTR_ADD, I64, (wide, byte)),
            ];
            for (value, offset) in results.into_iter().zip((0..).step_by(8)) {
                let place =
                    f.op(Opcode::G_PTR_ADD, I64, (out, f.op(Opcode::G_CONSTANT, I64, offset)));
                f.node(Opcode::G_STORE, (value, place)).add();
            }
            f.ret(None);
        });
        defined.unwrap();
        let expected = "20001fe00000106 6020001fe0000010 3 0 7 10000ff00000006 ";
        assert_eq!(run(&module, target, c), expected, "{target:?}");
    }
}
