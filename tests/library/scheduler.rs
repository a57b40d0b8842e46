use dagmir::dag::{Function, Order};

fn scheduled(order: Order, body: &str) -> Function {
    let mut function = crate::parse("x86_64", body);
    dagmir::dag::Scheduler::new(order).reschedule(&mut function).unwrap();
    dagmir::mir::verify(&dagmir::emit(&function).unwrap()).unwrap();
    function
}

fn steps(order: Order, body: &str) -> String {
    let function = scheduled(order, body);
    let steps = function.dags().flat_map(|dag| function.schedule(dag));
    steps.map(|step| function.step_text(&step)).collect::<Vec<_>>().join(" ")
}

#[test]
fn source_order_comes_before_written_order_and_terminators_come_last() {
    let body = "bb.0:
        end: ch = RET64 {order 1}
        c: i32 = MOV32ri 3 {order 4}
        b: i32 = MOV32ri 2 {order 3}
        a: i32 = MOV32ri 1 {order 2}";
    assert_eq!(steps(Order::Source, body), "a b c end");
}

#[test]
fn pressure_order_finishes_the_needier_operand_first() {
    let body = "bb.0:
        a: i32 = MOV32ri 1
        b: i32 = MOV32ri 2
        c: i32 = MOV32ri 3
        d: i32 = MOV32ri 4
        minus: i32 = NEG32r a
        bc: i32 = ADD32rr b, c
        bcd: i32 = ADD32rr bc, d
        all: i32 = ADD32rr minus, bcd";
    assert_eq!(steps(Order::Source, body), "a b c d minus bc bcd all");
    assert_eq!(steps(Order::Pressure, body), "b c bc d bcd a minus all");
}

const READS_FLAGS: &str = "
    put: ch, glue = CopyToReg $eflags, set:1
    read: i32 = CMOV32rr x, other, 4, put:1";

#[test]
fn an_overwriter_is_moved_before_the_flags_are_set() {
    let body = "bb.0:\n x: i32 = MOV32ri 1\n set: i32, i32 = NEG32r x\n other: i32 = INC32r x";
    assert_eq!(steps(Order::Source, &format!("{body}{READS_FLAGS}")), "x other set put read");
}

#[test]
fn an_overwriter_is_moved_after_the_flags_are_read() {
    let body = "bb.0:
        x: i32 = MOV32ri 1
        other: i32 = MOV32ri 2
        set: i32, i32 = NEG32r x
        late: i32 = INC32r set";
    assert_eq!(steps(Order::Source, &format!("{body}{READS_FLAGS}")), "x other set put read late");
}

#[test]
fn flags_are_computed_again_where_no_order_keeps_them() {
    let body = "bb.0:\n x: i32 = MOV32ri 1\n set: i32, i32 = NEG32r x\n other: i32 = INC32r set";
    assert_eq!(
        steps(Order::Source, &format!("{body}{READS_FLAGS}")),
        "x set other clone(set) put read"
    );
}

#[test]
fn flags_are_saved_where_their_producer_has_an_effect() {
    let body = "bb.0:
        x: i32 = MOV32ri 1
        set: i32, i32, ch = ADD32rm x, $rsp, 1, $noreg, 0, $noreg
        other: i32 = INC32r set";
    assert_eq!(
        steps(Order::Source, &format!("{body}{READS_FLAGS}")),
        "x set save(2, $eflags, gr64) other restore(2, $eflags) put read"
    );
}

#[test]
fn unchained_call_sequences_do_not_interleave() {
    let body = "bb.0:
        open_a: ch = ADJCALLSTACKDOWN64 0, 0, 0
        open_b: ch = ADJCALLSTACKDOWN64 0, 0, 0
        a: ch, glue = CALL64pcrel32 &a, csr_64, open_a
        close_a: ch = ADJCALLSTACKUP64 0, 0, a, a:1
        b: ch, glue = CALL64pcrel32 &b, csr_64, open_b
        close_b: ch = ADJCALLSTACKUP64 0, 0, b, b:1";
    for order in [Order::Source, Order::Pressure] {
        assert_eq!(steps(order, body), "open_a a close_a open_b b close_b");
    }
}
