//! Every stage's error says where it is in the same way.

use dagmir::diagnostic::{Diagnose, Diagnostic, Location};
use dagmir::mir::{self, MirFile};
use dagmir::prelude::*;
use dagmir::x86_64;

fn location(diagnostic: &Diagnostic) -> Option<Location> {
    diagnostic.marks[0].location.clone()
}

#[test]
fn a_mistake_in_text_has_its_line_and_column() {
    let text = "name: f\nbody: |\n  bb.0:\n    /* é */ NOPE";
    let error = mir::Module::parse(text, x86_64::target().machine).unwrap_err();
    let span = Location::Span { line: 4, column: 13, bytes: text.len() - 4..text.len() };
    assert_eq!(location(&error.diagnose(None)[0]), Some(span));
}

#[test]
fn each_fault_of_mir_has_its_line_if_those_are_known() {
    let text =
        "name: f\nbody: |\n  bb.0:\n    $eax = COPY %0:gr32\n    $ecx = COPY %1:gr32\n    RET 0";
    let file = MirFile::split(text).unwrap();
    let (function, lines) = file.function_with_lines(0, x86_64::target().machine).unwrap();
    let error = dagmir::Error::from(mir::verify(&function).unwrap_err());
    let found: Vec<_> = error.diagnose(Some(&lines)).iter().map(location).collect();
    assert_eq!(found, [Some(Location::Line(4)), Some(Location::Line(5))]);
    assert_eq!(
        error.diagnose(None)[0].to_string(),
        "in @f, bb.0: operand 1: %0 is read, but never defined\n  $eax = COPY %0"
    );
}

#[test]
fn a_mistake_in_building_has_the_line_of_the_call() {
    let mut module = Module::new(x86_64::target());
    let (body, line) = (|f: &Body| f.ret(f.call("undeclared", &[])), line!());
    let error = module.define("f", Signature::new([], Int), body).unwrap_err();
    let Some(Location::Caller(call)) = location(&error.diagnose(None)[0]) else {
        panic!("{error}")
    };
    assert_eq!((call.file(), call.line()), (file!(), line));
}
