//! Reads `variadic int(pointer, long)` or `(i64, f64)(sret, signext i8)`.

use dagmir_core::{CType, Parameter, Signature, Type};
use dagmir_mir::text::{ParseError, Scanner, Token, UnknownName};

type Result<T> = std::result::Result<T, ParseError>;

pub(super) fn read_signature(scan: &mut Scanner<'_>) -> Result<Signature> {
    let is_variadic = scan.eat_word("variadic");
    let results = match scan.peek() {
        Token::OpenParen => list(scan)?.0,
        _ if scan.eat_word("void") => Vec::new(),
        _ => vec![parameter(scan)?],
    };
    let (parameters, named) = list(scan)?;
    let signature = Signature::of(parameters, results);
    Ok(if is_variadic { signature.variadic_after(named) } else { signature })
}

/// The parameters, and the position of the one that is marked `unnamed`.
fn list(scan: &mut Scanner<'_>) -> Result<(Vec<Parameter>, usize)> {
    let (mut parameters, mut named) = (Vec::new(), usize::MAX);
    scan.expect_word("(")?;
    while !scan.eat_word(")") {
        if !parameters.is_empty() {
            scan.expect(Token::Comma, "`,` or `)`")?;
        }
        if scan.eat_word("unnamed") {
            named = named.min(parameters.len());
        }
        parameters.push(parameter(scan)?);
    }
    Ok((parameters, named))
}

fn parameter(scan: &mut Scanner<'_>) -> Result<Parameter> {
    Ok(match scan.text() {
        _ if scan.eat_word("signext") => Parameter::Signed(value_type(scan)?),
        _ if scan.eat_word("zeroext") => Parameter::Unsigned(value_type(scan)?),
        _ if scan.eat_word("sret") => Parameter::ResultAddress,
        _ if scan.eat_word("byval") => {
            let (size, alignment) = pair(scan)?;
            Parameter::ByValue { size, alignment }
        }
        _ if scan.eat_word("element") => {
            let (index, length) = pair(scan)?;
            Parameter::Element { ty: value_type(scan)?, index, length }
        }
        word if Type::from_name(word).is_some() => Parameter::Value(value_type(scan)?),
        _ => scan.name("a C type", |name| {
            let found = CType::WORDS
                .iter()
                .find(|(_, word)| *word == name)
                .map(|(of, _)| Parameter::C(*of));
            found
                .ok_or_else(|| UnknownName::new("C type", name, CType::WORDS.map(|(_, word)| word)))
        })?,
    })
}

fn value_type(scan: &mut Scanner<'_>) -> Result<Type> {
    scan.name("a type", |name| {
        let unknown = || UnknownName::new("type", name, Type::LISTED.iter().map(|ty| ty.name()));
        Type::from_name(name).ok_or_else(unknown)
    })
}

fn pair<T: TryFrom<u32>>(scan: &mut Scanner<'_>) -> Result<(T, T)> {
    let number = |scan: &mut Scanner<'_>| {
        let (span, number) = (scan.span(), scan.integer::<u32>("a number")?);
        T::try_from(number).map_err(|_| scan.error(span, "this number is too large"))
    };
    scan.parenthesised(|scan| {
        let first = number(scan)?;
        scan.expect_word(",")?;
        Ok((first, number(scan)?))
    })
}
