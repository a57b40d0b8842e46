//! Debug information, as far as that can be checked without a debugger.

use dagmir::importer::IrFile;
use dagmir::mc::Elf;
use dagmir::pipeline::{Pass, Pipeline, processor};
use dagmir::prelude::*;

fn has(object: &[u8], text: &str) -> bool {
    object.windows(text.len()).any(|bytes| bytes == text.as_bytes())
}

/// Its variables outlive their values, and cross blocks for no other reason.
fn checked_sum(has_source: bool) -> Module {
    let mut module = Module::portable();
    if has_source {
        module.set_source_file("sum.toy");
    }
    let body = |f: &Body<'_, '_>| {
        let [a, b, unused] = f.arguments();
        let mut sum = a;
        for line in 1..4 {
            f.at(line, 1);
            f.variable("unused", Long, unused);
            f.variable("before", Long, sum);
            f.variable("product", Long, f.mul(sum, b));
            f.trap_if(f.icmp(IntPredicate::Eq, sum, b));
            sum = f.scope(|| f.sub(sum, b));
        }
        f.ret(sum);
    };
    module.define("sum", Signature::new([Long; 3], Long), body).unwrap();
    module
}

#[test]
fn the_builders_code_is_the_same_without_it() {
    for target in [dagmir::x86_64::target(), dagmir::aarch64::target(), dagmir::riscv64::target()] {
        let [with, without] = [true, false].map(|has_source| {
            let module = checked_sum(has_source).for_target(target).unwrap();
            assert_eq!(has(&module.object().unwrap(), "before\0"), has_source);
            let done =
                Pipeline::new(target).run(&module.functions()[0], Pass::Lower..=Pass::Encode, &());
            done.unwrap().into_code().unwrap().bytes
        });
        assert_eq!(with, without);
    }
}

#[test]
fn only_defined_data_can_be_described_and_only_once() {
    let mut module = checked_sum(true);
    module.define_data("text", Data::c_string("")).unwrap();
    module.describe_data("text", UChar, 1).unwrap();
    for name in ["text", "sum", "missing"] {
        let error = module.describe_data(name, UChar, 1).unwrap_err().to_string();
        assert!(error.contains("cannot be described"), "{error}");
    }
}

/// Each reference in turn names each node, and one that is missing.
#[test]
fn metadata_that_makes_no_sense_is_passed_over() {
    let sound = r#"@g = global i64 0, !dbg !12
define i64 @f(i64 %x) !dbg !2 {
    #dbg_value(i64 %x, !5, !DIExpression(DW_OP_LLVM_fragment, 0, 64), !9)
  %y = mul i64 %x, %x, !dbg !9
  ret i64 %y, !dbg !10
}
!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, globals: !{!12})
!1 = !DIFile(filename: "a\00.c", directory: "")
!2 = distinct !DISubprogram(name: "f", scope: !6, file: !1, line: 1, unit: !0, declaration: !3)
!3 = !DISubprogram(name: "f", scope: !6, type: !DISubroutineType(types: !{!8, !6}))
!4 = distinct !DILexicalBlock(scope: !2, file: !1)
!5 = !DILocalVariable(name: "local", scope: !4, type: !8)
!6 = !DICompositeType(tag: DW_TAG_structure_type, scope: !1, size: 64, elements: !{!7, !3})
!7 = !DIDerivedType(tag: DW_TAG_member, name: "member", scope: !6, baseType: !8)
!8 = !DIDerivedType(tag: DW_TAG_typedef, name: "alias", scope: !6, baseType: !6)
!9 = !DILocation(line: 2, scope: !4, inlinedAt: !10)
!10 = !DILocation(line: 3, scope: !2)
!11 = distinct !DIGlobalVariable(name: "global", scope: !2, type: !8)
!12 = !DIGlobalVariableExpression(var: !11, expr: !DIExpression())
"#;
    struct Described<'f>(&'f IrFile<'f>);
    impl dagmir::pipeline::Context for Described<'_> {
        fn debug_info(&self) -> Option<&dagmir::core::debug::DebugInfo> {
            self.0.debug_info().map(|info| &**info)
        }
    }
    let target = dagmir::x86_64::target();
    let (mut pipeline, subtarget) = (Pipeline::new(target), processor(target, "", "").unwrap());
    let mut compile = |text: &str| {
        let file = IrFile::split(text).unwrap();
        let graph = file.function(0, &subtarget).unwrap();
        let done = pipeline.run(graph, Pass::Lower..=Pass::Encode, &Described(&file)).unwrap();
        let mut elf = Elf::new(target.encoder.unwrap(), file.globals());
        elf.debug_info = file.debug_info().map(|info| &**info);
        let code = done.into_code().unwrap();
        (elf.write(std::slice::from_ref(&code)).unwrap(), code.bytes)
    };
    let (object, code) = compile(sound);
    assert!(["local\0", "member\0", "alias\0", "global\0"].iter().all(|name| has(&object, name)));
    let is_reference = |&(at, _): &(usize, &str)| !sound[..at].ends_with('\n');
    for (at, _) in sound.match_indices('!').filter(is_reference) {
        let rest = sound[at + 1..].trim_start_matches(|digit: char| digit.is_ascii_digit());
        for number in (0..14).filter(|_| rest.len() < sound.len() - at - 1) {
            assert_eq!(compile(&format!("{}!{number}{rest}", &sound[..at])).1, code);
        }
    }
}
