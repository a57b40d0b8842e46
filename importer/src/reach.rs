//! Finds the globals that no program can get to, from the names in the module's text.

use dagmir_core::{GlobalId, Globals, Linkage};
use memchr::memchr_iter;

use crate::lexer::Lexer;
use crate::statements::{Kind, statements};

/// By global, whether it is exported or has a section, or is named by one that is reachable. A name
/// in a string or a comment counts too, which is safe.
pub(crate) fn reachable(source: &str, globals: &Globals) -> Vec<bool> {
    let count = globals.iter().len();
    let (mut named, mut pending) = (vec![Vec::new(); count], Vec::<GlobalId>::new());
    for (_, lex) in
        statements(source).iter().filter(|it| matches!(it.0, Kind::Variable | Kind::Function))
    {
        let (start, text) = (lex.offset(), lex.rest());
        let name_at = |at| Lexer::new(source, start + at..start + text.len(), 0).name(b'@').ok();
        let names =
            Vec::from_iter(memchr_iter(b'@', text).filter_map(|at| globals.find(name_at(at)?)));
        let is_hidden = |id: &&GlobalId| {
            let global = &globals[**id];
            matches!(global.linkage, Linkage::Internal | Linkage::Private)
                && global.section.is_none()
        };
        // A statement names its own global first.
        match names.first().filter(is_hidden).copied() {
            Some(own) => named[own.index()].extend(names),
            None => pending.extend(names),
        }
    }
    let mut is_reachable = vec![false; count];
    while let Some(id) = pending.pop() {
        is_reachable[id.index()] = true;
        pending.append(&mut named[id.index()]);
    }
    is_reachable
}
