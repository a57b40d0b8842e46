//! A hand-written instruction selector for a toy language, with debug information.
//!
//! `cargo run --example selector` prints the MIR. With a file name, it writes an object file.

use std::collections::BTreeMap;

use dagmir::prelude::*;
use dagmir::x86_64::*;

pub(crate) enum Expression {
    Number(i32),
    Variable(&'static str),
    Add(Box<Expression>, Box<Expression>),
    Multiply(Box<Expression>, Box<Expression>),
}

/// A statement, after its line.
pub(crate) enum Statement {
    Set(u32, &'static str, Expression),
    Print(u32, Expression),
    WhileLess(u32, Expression, Expression, Vec<Statement>),
}

/// ```text
/// 1  n = 0
/// 2  total = 0
/// 3  while n < 4
/// 4    n = n + 1
/// 5    total = total + n * n
/// 6    print total
/// ```
pub(crate) fn squares() -> Vec<Statement> {
    use {Expression::*, Statement::*};
    let square = Multiply(Variable("n").into(), Variable("n").into());
    let body = vec![
        Set(4, "n", Add(Variable("n").into(), Number(1).into())),
        Set(5, "total", Add(Variable("total").into(), square.into())),
        Print(6, Variable("total")),
    ];
    vec![
        Set(1, "n", Number(0)),
        Set(2, "total", Number(0)),
        WhileLess(3, Variable("n"), Number(4), body),
    ]
}

struct Selector<'f, 'm, 'a> {
    f: &'f Body<'m, 'a>,
    variables: BTreeMap<&'static str, Value>,
}

impl Selector<'_, '_, '_> {
    fn expression(&self, expression: &Expression) -> Value {
        let f = self.f;
        match expression {
            Expression::Number(number) => f.op(MOV64ri32, I64, *number),
            Expression::Variable(name) => self.variables[name],
            // Matching a larger pattern first is what makes it a selector.
            Expression::Add(a, b) => match **b {
                Expression::Number(number) => f.op(ADD64ri32, I64, (self.expression(a), number)),
                _ => f.op(ADD64rr, I64, (self.expression(a), self.expression(b))),
            },
            Expression::Multiply(a, b) => {
                f.op(IMUL64rr, I64, (self.expression(a), self.expression(b)))
            }
        }
    }

    fn statement(&mut self, statement: &Statement) {
        let f = self.f;
        let (Statement::Set(line, ..) | Statement::Print(line, _) | Statement::WhileLess(line, ..)) =
            statement;
        f.at(*line, 1);
        match statement {
            Statement::Set(_, name, value) => self.set(name, self.expression(value)),
            Statement::Print(_, value) => {
                _ = f.call("printf", &[f.address("format"), self.expression(value)])
            }
            Statement::WhileLess(_, a, b, statements) => {
                let (test, body, done) = (f.block(), f.block(), f.block());
                let phis: BTreeMap<_, _> =
                    self.variables.keys().map(|&name| (name, f.phi(test, I64))).collect();
                self.go_to(test, &phis);

                f.switch_to(test);
                phis.iter().for_each(|(name, &phi)| self.set(name, phi));
                let flags = f.op(CMP64rr, I32, (self.expression(a), self.expression(b)));
                f.node(JCC_1, (done, cond::GE)).reads(EFLAGS, flags).add();

                f.switch_to(body);
                statements.iter().for_each(|statement| self.statement(statement));
                self.go_to(test, &phis);

                f.switch_to(done);
                self.variables = phis;
            }
        }
    }

    fn set(&mut self, name: &'static str, value: Value) {
        self.f.variable(name, Long, value);
        self.variables.insert(name, self.f.name(name, value));
    }

    fn go_to(&self, block: Block, phis: &BTreeMap<&str, Value>) {
        phis.iter().for_each(|(name, &phi)| self.f.feed(phi, self.variables[name]));
        self.f.jump(block);
    }
}

pub(crate) fn select(program: &[Statement]) -> Result<Module, dagmir::Error> {
    let mut module = Module::new(target());
    module.set_source_file("squares.toy");
    module.declare("printf", Signature::new([Pointer], Int).variadic())?;
    module.define_data("format", Data::c_string("%ld\n"))?;
    module.define("main", Signature::new([], Int), |f| {
        let mut selector = Selector { f, variables: BTreeMap::new() };
        program.iter().for_each(|statement| selector.statement(statement));
        f.at(7, 1);
        f.ret(f.op(MOV32r0, I32, ()));
    })?;
    Ok(module)
}

fn main() -> Result<(), dagmir::Error> {
    let module = select(&squares())?;
    match std::env::args().nth(1) {
        Some(object) => module.compile(object)?,
        None => print!("{}", module.emit()?),
    }
    Ok(())
}
