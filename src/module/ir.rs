//! The IR module that goes with the MIR. It holds the data and the debug metadata, but no code.

use dagmir_core::{CType, Signature};
use dagmir_lower::Convention;
use dagmir_mir::text::{quote, spell};

use super::{Module, Symbol};

/// Position-independent code, and tables for unwinding through it.
const FLAGS: [&str; 2] = [r#"i32 8, !"PIC Level", i32 2"#, r#"i32 7, !"uwtable", i32 2"#];
const DEBUG_FLAGS: [&str; 2] =
    [r#"i32 7, !"Dwarf Version", i32 5"#, r#"i32 2, !"Debug Info Version", i32 3"#];

impl Module {
    pub(super) fn ir(&self) -> String {
        let mut lines = Vec::new();
        lines
            .extend(self.target.llvm.map(|llvm| format!("target triple = {}", quote(llvm.triple))));
        lines.extend(self.symbols.0.iter().map(|(name, symbol)| declaration(&spell(name), symbol)));
        let [cpu, features] = [self.subtarget.cpu(), self.subtarget.features()].map(quote);
        lines.push(format!(
            r#"attributes #0 = {{ uwtable "target-cpu"={cpu} "target-features"={features} }}"#
        ));

        let debug = self.debug.borrow();
        let mut nodes = debug.nodes().to_vec();
        let own = self.target.convention.map_or(&[][..], Convention::module_flags);
        let for_debugging = DEBUG_FLAGS.iter().filter(|_| debug.unit().is_some());
        let first_flag = nodes.len();
        nodes.extend(
            FLAGS.iter().chain(own).chain(for_debugging).map(|flag| format!("!{{{flag}}}")),
        );
        let flags: Vec<String> =
            (first_flag..nodes.len()).map(|number| format!("!{number}")).collect();
        lines.push(format!("!llvm.module.flags = !{{{}}}", flags.join(", ")));
        lines.extend(debug.unit().map(|unit| format!("!llvm.dbg.cu = !{{!{unit}}}")));
        lines.extend(nodes.iter().enumerate().map(|(number, node)| format!("!{number} = {node}")));
        lines.join("\n") + "\n"
    }
}

fn declaration(name: &str, symbol: &Symbol) -> String {
    match symbol {
        Symbol::Data(None) => format!("@{name} = external global i8"),
        Symbol::Data(Some(data)) => format!("@{name} = {}", data.definition()),
        Symbol::Function(signature, None) => format!("declare {}", heading(name, signature)),
        Symbol::Function(signature, Some(definition)) => format!(
            "define {}{} #0{} {{ unreachable }}",
            if definition.is_exported { "" } else { "internal " },
            heading(name, signature),
            definition.subprogram.map_or(String::new(), |number| format!(" !dbg !{number}"))
        ),
    }
}

fn heading(name: &str, signature: &Signature) -> String {
    let named = signature.parameters().iter().copied().map(type_name);
    let parameters: Vec<&str> = named.chain(signature.is_variadic().then_some("...")).collect();
    format!("{} @{name}({})", signature.result().map_or("void", type_name), parameters.join(", "))
}

fn type_name(ty: CType) -> &'static str {
    match ty {
        CType::Pointer => "ptr",
        CType::Float => "float",
        CType::Double => "double",
        _ => ty.exact_type().name(),
    }
}
