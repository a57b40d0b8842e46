//! How a symbol can be reached, which machine functions do not say themselves.

use rustc_hash::FxHashMap;

/// How a symbol can be reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    /// It is sure to be near the code.
    Local,
    /// It may be anywhere, and its address is in the global offset table.
    #[default]
    Preemptible,
    /// Each thread has its own.
    ThreadLocal,
}

/// Knows the linkage of a module's symbols. Functions of a name do too.
pub trait Symbols {
    /// The linkage of the symbol that MIR spells like this after its `@`, with any quotes.
    fn linkage(&self, name: &str) -> Linkage;
}

impl<F: Fn(&str) -> Linkage> Symbols for F {
    fn linkage(&self, name: &str) -> Linkage {
        self(name)
    }
}

/// The linkages in an IR module. By default, all symbols are preemptible, which is always safe.
#[derive(Clone, Debug, Default)]
pub struct Linkages(FxHashMap<Box<str>, Linkage>);

impl Linkages {
    /// Reads the definitions and declarations of a module's text.
    pub fn from_ir(ir: &str) -> Linkages {
        Linkages(ir.lines().filter_map(|line| entry(line.trim_start())).collect())
    }
}

impl Symbols for Linkages {
    fn linkage(&self, name: &str) -> Linkage {
        self.0.get(name).copied().unwrap_or_default()
    }
}

fn entry(line: &str) -> Option<(Box<str>, Linkage)> {
    let is_function = line.starts_with("define ") || line.starts_with("declare ");
    if !is_function && !line.starts_with('@') {
        return None;
    }
    let (before, rest) = line.split_once('@')?;
    let end = match rest.strip_prefix('"') {
        Some(quoted) => quoted.find('"')? + 2,
        None => rest.find([' ', '\t', '=', '('])?,
    };
    let words = if is_function { before } else { &rest[end..] }.split_whitespace();
    let mut linkage = Linkage::Preemptible;
    let mut may_be_null = false;
    for word in words.take_while(|word| !matches!(*word, "global" | "constant" | "alias")) {
        match word {
            "private" | "internal" | "dso_local" | "hidden" => linkage = Linkage::Local,
            "extern_weak" | "ifunc" => may_be_null = true,
            _ if word.starts_with("thread_local") => {
                return Some((rest[..end].into(), Linkage::ThreadLocal));
            }
            _ => {}
        }
    }
    (!may_be_null).then(|| (rest[..end].into(), linkage))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn linkage_is_read_from_the_words_before_the_type() {
        let all = Linkages::from_ir(
            "@a = private constant [1 x i8] c\"x\"\n@b = global [9 x i8] c\" internal\"\n\
             @\"c d\" = internal thread_local(localexec) global i32 0\n\
             @e = extern_weak dso_local global i32\n  define internal void @f(ptr %x) {",
        );
        let found = ["a", "b", "\"c d\"", "e", "f", "g"].map(|name| all.linkage(name));
        use Linkage::*;
        assert_eq!(found, [Local, Preemptible, ThreadLocal, Preemptible, Local, Preemptible]);
    }
}
