//! Compiles in one pass, from words straight to generic nodes.
//!
//! The types are `int` and `real`, both of 64 bits, and a string is the `int` of its address.
//! Arrays live on the stack, and start as zero.

use std::collections::HashMap;

use dagmir::dag::Slot;
use dagmir::prelude::*;
use dagmir::{Target, Variable};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Each operator with how tightly it binds, and its opcodes for `int` and `real`.
const ARITHMETIC: [(&str, u8, Opcode, Opcode); 5] = [
    ("+", 2, Opcode::G_ADD, Opcode::G_FADD),
    ("-", 2, Opcode::G_SUB, Opcode::G_FSUB),
    ("*", 3, Opcode::G_MUL, Opcode::G_FMUL),
    ("/", 3, Opcode::G_SDIV, Opcode::G_FDIV),
    ("%", 3, Opcode::G_SREM, Opcode::G_FREM),
];

const COMPARISONS: [(&str, IntPredicate, FloatPredicate); 6] = [
    ("==", IntPredicate::Eq, FloatPredicate::Oeq),
    ("!=", IntPredicate::Ne, FloatPredicate::Une),
    ("<", IntPredicate::Slt, FloatPredicate::Olt),
    ("<=", IntPredicate::Sle, FloatPredicate::Ole),
    (">", IntPredicate::Sgt, FloatPredicate::Ogt),
    (">=", IntPredicate::Sge, FloatPredicate::Oge),
];

/// The words that are left, last first, each with its line.
struct Words<'s> {
    rest: Vec<(&'s str, usize)>,
    line: usize,
}

struct Function<'c, 's, 'm, 'a> {
    f: &'c Body<'m, 'a>,
    words: &'c mut Words<'s>,
    variables: HashMap<&'s str, (Variable, Type)>,
    arrays: HashMap<&'s str, (Slot, Type)>,
}

pub(crate) fn compile(source: &str, target: Target) -> Result<Module> {
    let (mut module, mut words) = (Module::new(target), Words::new(source));
    while !words.rest.is_empty() {
        declaration(&mut module, &mut words)
            .map_err(|why| format!("line {}: {why}", words.line))?;
    }
    Ok(module)
}

/// `extern NAME(TYPE, ...) TYPE`, or `fn NAME(NAME TYPE, …) TYPE { … }`
fn declaration(module: &mut Module, words: &mut Words<'_>) -> Result<()> {
    let is_extern = words.eat("extern");
    if !is_extern {
        words.expect("fn")?;
    }
    let (name, mut names, mut types, mut is_variadic) = (words.next(), vec![], vec![], false);
    words.expect("(")?;
    while !words.eat(")") {
        is_variadic = words.eat("...");
        if !is_variadic {
            names.extend((!is_extern).then(|| words.next()));
            types.push(words.ty()?);
        }
        words.eat(",");
    }
    let has_result = !is_extern || matches!(words.peek(), "int" | "real");
    let result = has_result.then(|| words.ty()).transpose()?;
    let signature = Signature::values(types, result);
    if is_extern {
        return Ok(
            module.declare(name, if is_variadic { signature.variadic() } else { signature })?
        );
    }
    module.try_define(name, signature, |f| -> Result<()> {
        let mut function = Function { f, words, variables: HashMap::new(), arrays: HashMap::new() };
        names.iter().zip(f.argument_list()).for_each(|(name, &value)| function.bind(name, value));
        function.block()?;
        f.trap();
        Ok(())
    })?;
    Ok(())
}

impl<'s> Function<'_, 's, '_, '_> {
    fn block(&mut self) -> Result<()> {
        self.words.expect("{")?;
        while !self.words.eat("}") {
            self.statement()?;
        }
        Ok(())
    }

    fn statement(&mut self) -> Result<()> {
        let f = self.f;
        match self.words.next() {
            "var" => self.variable()?,
            "return" => {
                f.ret(self.expression(0)?);
                f.switch_to(f.block());
            }
            keyword @ ("if" | "while") => {
                let [test, body, after] = [(); 3].map(|()| f.block());
                f.switch_to(test);
                f.branch(self.condition()?, body, after);
                f.switch_to(body);
                self.block()?;
                f.jump(if keyword == "while" { test } else { after });
                f.switch_to(after);
            }
            name if self.words.eat("(") => _ = self.call(name)?,
            name if self.words.eat("[") => {
                let (address, ty) = self.element(name)?;
                f.store(self.assigned(ty)?, address);
            }
            name => {
                let (variable, ty) = self.look_up(name)?;
                f.set(variable, self.assigned(ty)?);
            }
        }
        Ok(())
    }

    /// `NAME = VALUE`, or `NAME[LENGTH] TYPE`
    fn variable(&mut self) -> Result<()> {
        let (f, name) = (self.f, self.words.next());
        if self.words.eat("=") {
            let value = self.expression(0)?;
            self.bind(name, value);
            return Ok(());
        }
        self.words.expect("[")?;
        let bytes = 8 * u64::from(self.words.next().parse::<u16>()?);
        self.words.expect("]")?;
        let slot = f.stack_slot(bytes, 8);
        f.memset(slot, 0, bytes);
        self.arrays.insert(name, (slot, self.words.ty()?));
        Ok(())
    }

    fn bind(&mut self, name: &'s str, value: Value) {
        let ty = self.f.type_of(value);
        let variable = self.f.var(ty);
        self.f.set(variable, value);
        self.variables.insert(name, (variable, ty));
    }

    fn look_up(&self, name: &str) -> Result<(Variable, Type)> {
        Ok(*self.variables.get(name).ok_or(format!("there is no variable `{name}`"))?)
    }

    /// The address and the type of `NAME[INDEX]`, after its bracket.
    fn element(&mut self, name: &str) -> Result<(Value, Type)> {
        let &(slot, ty) = self.arrays.get(name).ok_or(format!("there is no array `{name}`"))?;
        let (f, index) = (self.f, self.expression(0)?);
        self.words.expect("]")?;
        Ok((f.add(f.slot_address(slot), f.shl(self.checked(index, I64)?, 3)), ty))
    }

    /// `= VALUE`
    fn assigned(&mut self, ty: Type) -> Result<Value> {
        self.words.expect("=")?;
        self.expression(0).and_then(|value| self.checked(value, ty))
    }

    fn condition(&mut self) -> Result<Value> {
        let (a, mark) = (self.expression(0)?, self.words.next());
        let found = COMPARISONS.iter().find(|entry| entry.0 == mark);
        let &(_, of_ints, of_reals) =
            found.ok_or(format!("expected a comparison, found `{mark}`"))?;
        let (ty, b) = (self.f.type_of(a), self.expression(0)?);
        let b = self.checked(b, ty)?;
        Ok(if ty == F64 { self.f.fcmp(of_reals, a, b) } else { self.f.icmp(of_ints, a, b) })
    }

    /// As much as is joined by operators that bind more tightly than `floor`.
    fn expression(&mut self, floor: u8) -> Result<Value> {
        let mut a = self.atom()?;
        while let Some(&(_, level, of_ints, of_reals)) =
            ARITHMETIC.iter().find(|entry| entry.1 > floor && self.words.eat(entry.0))
        {
            let (ty, b) = (self.f.type_of(a), self.expression(level)?);
            a = self.f.binary(if ty == F64 { of_reals } else { of_ints }, a, self.checked(b, ty)?);
        }
        Ok(a)
    }

    fn atom(&mut self) -> Result<Value> {
        let f = self.f;
        Ok(match self.words.next() {
            "(" => self.enclosed()?,
            "int" => f.fptosi(I64, self.converted(F64)?),
            "real" => f.sitofp(F64, self.converted(I64)?),
            word if word.starts_with('"') => f.string(word.trim_matches('"').replace("\\n", "\n")),
            word if let Ok(number) = word.parse::<i64>() => f.number(I64, number),
            word if word.contains('.') => f.number(F64, word.parse::<f64>()?),
            name if self.words.eat("(") => self.call(name)?,
            name if self.words.eat("[") => {
                let (address, ty) = self.element(name)?;
                f.load(ty, address)
            }
            name => f.get(self.look_up(name)?.0),
        })
    }

    fn enclosed(&mut self) -> Result<Value> {
        let value = self.expression(0)?;
        self.words.expect(")").map(|()| value)
    }

    fn converted(&mut self, from: Type) -> Result<Value> {
        self.words.expect("(")?;
        self.enclosed().and_then(|value| self.checked(value, from))
    }

    fn call(&mut self, name: &str) -> Result<Value> {
        let mut arguments = Vec::new();
        while !self.words.eat(")") {
            arguments.push(self.expression(0)?);
            self.words.eat(",");
        }
        Ok(self.f.call(name, &arguments))
    }

    fn checked(&self, value: Value, ty: Type) -> Result<Value> {
        let [wanted, found] =
            [ty, self.f.type_of(value)].map(|ty| if ty == F64 { "real" } else { "int" });
        if wanted == found {
            Ok(value)
        } else {
            Err(format!("expected `{wanted}`, found `{found}`").into())
        }
    }
}

impl<'s> Words<'s> {
    fn new(source: &'s str) -> Self {
        let mut rest = Vec::new();
        for (mut text, line) in source.lines().map(str::trim).zip(1..) {
            while let Some(first) = text.chars().next() {
                let is_wordy = |letter: char| letter.is_alphanumeric() || "_.".contains(letter);
                let length = match first {
                    '"' => text[1..].find('"').map_or(text.len(), |end| end + 2),
                    _ if is_wordy(first) => {
                        text.find(|letter| !is_wordy(letter)).unwrap_or(text.len())
                    }
                    '=' | '!' | '<' | '>' if text[1..].starts_with('=') => 2,
                    _ => first.len_utf8(),
                };
                rest.push((&text[..length], line));
                text = text[length..].trim_start();
            }
        }
        rest.reverse();
        Words { rest, line: 1 }
    }

    /// At the end, it is empty.
    fn peek(&self) -> &'s str {
        self.rest.last().map_or("", |word| word.0)
    }

    fn next(&mut self) -> &'s str {
        let (word, line) = self.rest.pop().unwrap_or(("", self.line));
        self.line = line;
        word
    }

    fn eat(&mut self, word: &str) -> bool {
        self.peek() == word && self.next() == word
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        let found = self.next();
        if found == word {
            Ok(())
        } else {
            Err(format!("expected `{word}`, found `{found}`").into())
        }
    }

    fn ty(&mut self) -> Result<Type> {
        match self.next() {
            "int" => Ok(I64),
            "real" => Ok(F64),
            other => Err(format!("expected `int` or `real`, found `{other}`").into()),
        }
    }
}
