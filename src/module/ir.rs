//! The IR module that goes with the MIR. It holds the data and the debug metadata, but no code.

use std::collections::HashSet;

use dagmir_core::{
    Address, CType, Data, Global, GlobalKind, Label, Linkage, Parameter, Piece, Signature,
};
use dagmir_lower::Convention;
use dagmir_mir::text::{quote, spell};

use super::debug::{metadata, reference};
use super::{Module, signature_of};

/// Position-independent code, and tables for unwinding through it.
const FLAGS: [&str; 2] = [r#"i32 8, !"PIC Level", i32 2"#, r#"i32 7, !"uwtable", i32 2"#];
const DEBUG_FLAGS: [&str; 2] =
    [r#"i32 7, !"Dwarf Version", i32 5"#, r#"i32 2, !"Debug Info Version", i32 3"#];

impl Module {
    pub(super) fn ir(&self) -> String {
        let mut lines = Vec::new();
        lines
            .extend(self.target.llvm.map(|llvm| format!("target triple = {}", quote(llvm.triple))));
        // A stand-in for the body of a compiled function would be taken for its code.
        let compiled = HashSet::<_>::from_iter(self.compiled.iter().map(|code| spell(&code.name)));
        lines.extend(self.globals.iter().map(|(name, global)| match compiled.contains(name) {
            true => declaration(name, &Global::declared(global.kind.clone())),
            false => declaration(name, global),
        }));
        let [cpu, features] = [self.subtarget.cpu(), self.subtarget.features()].map(quote);
        lines.push(format!(
            r#"attributes #0 = {{ uwtable "target-cpu"={cpu} "target-features"={features} }}"#
        ));

        let debug = self.debug.borrow().finished().unwrap_or_default();
        let mut nodes = Vec::from_iter(debug.nodes().iter().map(|node| metadata(node, &debug)));
        let own = self.target.convention.map_or(&[][..], Convention::module_flags);
        let for_debugging = DEBUG_FLAGS.iter().filter(|_| !debug.units.is_empty());
        let first_flag = nodes.len();
        nodes.extend(
            FLAGS.iter().chain(own).chain(for_debugging).map(|flag| format!("!{{{flag}}}")),
        );
        let flags: Vec<String> =
            (first_flag..nodes.len()).map(|number| format!("!{number}")).collect();
        lines.push(format!("!llvm.module.flags = !{{{}}}", flags.join(", ")));
        lines.extend(
            debug.units.iter().map(|&unit| format!("!llvm.dbg.cu = !{{{}}}", reference(unit))),
        );
        lines.extend(nodes.iter().enumerate().map(|(number, node)| format!("!{number} = {node}")));
        lines.join("\n") + "\n"
    }
}

fn declaration(name: &str, global: &Global) -> String {
    let linkage = if global.linkage == Linkage::Internal { "internal " } else { "" };
    let described = |mark| {
        global.debug.map_or(String::new(), |node| format!("{mark} !dbg {}", reference(node)))
    };
    match (&global.kind, signature_of(global)) {
        (GlobalKind::Function(_), Some(signature)) if global.is_defined => format!(
            "define {linkage}{} #0{} {{ unreachable }}",
            heading(name, signature),
            described("")
        ),
        (_, Some(signature)) => format!("declare {}", heading(name, signature)),
        (GlobalKind::Data(Some(data)), _) => {
            format!("@{name} = {linkage}{}{}", definition(data), described(","))
        }
        _ => format!("@{name} = external global i8"),
    }
}

fn definition(data: &Data) -> String {
    let typed = |piece: &Piece| match piece {
        Piece::Address(Address { label: Label::Global(name), offset }) => match offset {
            0 => ("ptr".into(), format!("@{name}")),
            _ => ("ptr".into(), format!("getelementptr (i8, ptr @{name}, i64 {offset})")),
        },
        Piece::Bytes(bytes) => (format!("[{} x i8]", bytes.len()), format!("c{}", quote(bytes))),
        zeros => (format!("[{} x i8]", zeros.size()), "zeroinitializer".into()),
    };
    let (types, values): (Vec<String>, Vec<String>) = data.pieces().iter().map(typed).unzip();
    let values: Vec<_> =
        types.iter().zip(values).map(|(ty, value)| format!("{ty} {value}")).collect();
    // Only the section of variables can be left out of the file.
    let kind = if data.is_mutable() || data.is_zeros() { "global" } else { "constant" };
    format!(
        "{kind} <{{ {} }}> <{{ {} }}>, align {}",
        types.join(", "),
        values.join(", "),
        data.alignment()
    )
}

fn heading(name: &str, signature: &Signature) -> String {
    let named = signature.parameters().iter().copied().map(type_name);
    let parameters: Vec<String> =
        named.chain(signature.is_variadic().then(|| "...".into())).collect();
    format!(
        "{} @{name}({})",
        signature.results().first().copied().map_or("void".into(), type_name),
        parameters.join(", ")
    )
}

/// `llc` takes nothing from these types, as the code has been lowered.
fn type_name(parameter: Parameter) -> String {
    match (parameter.as_c(), parameter.ty()) {
        (Some(CType::Float), _) => "float".into(),
        (Some(CType::Double), _) => "double".into(),
        (of, ty) if of != Some(CType::Pointer) && ty.is_integer() => ty.to_string(),
        _ => "ptr".into(),
    }
}
