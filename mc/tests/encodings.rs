//! The text of encodings.

use dagmir_mc::{Encodings, Refusal};
use dagmir_mir::Operand::Imm;
use dagmir_mir::machine::Machine;

fn parse(line: &str) -> (Machine, Result<Encodings, String>) {
    let machine =
        Machine::parse("dagmir-target 1\nmachine toy\nregisters r0\nopcode OP (imm)").unwrap();
    let parsed = Encodings::parse(&machine, &format!("dagmir-encodings 1\n{line}"));
    (machine, parsed.map_err(|error| error.to_string()))
}

#[test]
fn a_field_takes_exactly_its_values() {
    let cases: [(&str, &[(i64, u64)]); 7] = [
        ("unsigned) = 111111 a[1:0]", &[(0, 0xfc), (1, 0xfd), (2, 0xfe), (3, 0xff)]),
        ("signed) = a[2] 000000 a[3]", &[(-8, 1), (-4, 0x81), (0, 0), (4, 0x80)]),
        ("unsigned from(8)) = 0000000 a[0]", &[(8, 0), (9, 1)]),
        ("unsigned down-from(8)) = 0000000 a[0]", &[(7, 1), (8, 0)]),
        ("unsigned except(0 2..6)) = 00000 a[2:0]", &[(1, 1), (7, 7)]),
        ("unsigned one-of(12 _ -5)) = 000000 a[1:0]", &[(-5, 2), (12, 0)]),
        ("unsigned from(3)) = 10000000 00000001", &[(3, 0x8001)]),
    ];
    for (rest, expected) in cases {
        let (machine, encodings) = parse(&format!("encode OP (a: {rest}"));
        let (opcode, encodings) = (machine.opcode("OP").unwrap(), encodings.unwrap());
        let encode = |value| Some((value, encodings.encode(opcode, &[Imm(value)]).ok()?.bits));
        let values = [i64::MIN].into_iter().chain(-300..300).chain([i64::MAX]);
        assert_eq!(values.filter_map(encode).collect::<Vec<_>>(), expected, "{rest}");
        assert_eq!(encodings.encode(opcode, &[]), Err(Refusal::Misfit(0)));
    }
}

#[test]
fn mistakes_name_their_place() {
    let lines = [
        "register r1 = 1",
        "register r0 = 65535",
        "encode OP () = 00000000",
        "encode OP (a: number) = a[7:0]",
        "encode OP (a: signed) = b[7:0]",
        "encode OP (a: signed) = a[0:7]",
        "encode OP (a: signed) = a[6:0]",
        "encode OP (a: signed) = a[63:0] 00000000",
        "encode OP (a: signed except(1",
        "encode OP (_) = 00000000\nencode OP (_) = 00000001",
    ];
    insta::assert_snapshot!(lines.map(|line| parse(line).1.err().unwrap()).join("\n"));
}
