//! Changes text by whole words and lines, so that much of it can still be read.

use crate::random::Random;

const NUMBERS: [&str; 10] =
    ["0", "1", "2", "3", "-1", "255", "65536", "4294967295", "9223372036854775807", "2147483657"];

/// One change, which may borrow from `stranger`.
pub(crate) fn mutate(text: &str, stranger: &str, random: &mut Random) -> String {
    let split: fn(&str) -> Vec<&str> = match random.below(5) {
        0 | 1 => |text| text.split_inclusive('\n').collect(),
        2 => |text| text.split_inclusive([' ', '\n']).collect(),
        _ => words,
    };
    let (mut pieces, others) = (split(text), split(stranger));
    if pieces.is_empty() || others.is_empty() {
        return stranger.into();
    }
    let (at, other) = (random.below(pieces.len()), random.below(pieces.len()));
    let mut alike = |among: &[&'_ str]| {
        let kind = |piece: &str| piece.trim_start().chars().next().map(class);
        let same: Vec<usize> =
            (0..among.len()).filter(|&one| kind(among[one]) == kind(pieces[at])).collect();
        if same.is_empty() { 0 } else { random.pick(&same) }
    };
    let (own, foreign) = (pieces[alike(&pieces)], others[alike(&others)]);
    match random.below(8) {
        0 => pieces.swap(at, other),
        1 => _ = pieces.remove(at),
        2 => pieces.insert(other, pieces[at]),
        3 => pieces.insert(at, random.pick(&others)),
        4 if pieces[at].starts_with(char::is_numeric) => pieces[at] = random.pick(&NUMBERS),
        4..=6 => pieces[at] = own,
        _ => pieces[at] = foreign,
    }
    pieces.concat()
}

/// Names, numbers and single marks.
fn words(text: &str) -> Vec<&str> {
    let is_inside =
        |byte: u8| byte.is_ascii_alphanumeric() || b"_$%-".contains(&byte) || !byte.is_ascii();
    let chunks = text.as_bytes().chunk_by(|&one, &next| is_inside(one) && is_inside(next));
    chunks.flat_map(str::from_utf8).collect()
}

fn class(first: char) -> char {
    match first {
        '0'..='9' => '0',
        'a'..='z' => 'a',
        'A'..='Z' => 'A',
        _ => first,
    }
}
