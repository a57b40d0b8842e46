//! Code that is compiled into the tests' own process.
#![cfg(all(target_os = "linux", target_env = "gnu"))]
#![expect(unsafe_code, reason = "it calls compiled code")]

use std::sync::atomic::{AtomicI64, Ordering};

use dagmir::importer::IrFile;
use dagmir::jit::{Jit, Loaded};
use dagmir::mc::Elf;
use dagmir::pipeline::{Pass, Pipeline, processor};
use dagmir::prelude::*;
use dagmir::{Error, Target};

use crate::command::{failure, run};

/// A module whose function `name` adds a number to what `callee` makes of its argument.
fn adding(name: &str, callee: Option<&str>, number: i64) -> Module {
    let (mut module, signature) = (Module::portable(), Signature::new([Long], Long));
    callee.into_iter().for_each(|callee| module.declare(callee, signature.clone()).unwrap());
    let body = |f: &Body| {
        let [x] = f.arguments();
        f.ret(f.add(callee.map_or(x, |callee| f.call(callee, &[x])), number));
    };
    module.define(name, signature, body).unwrap();
    module
}

fn call(module: &Loaded, name: &str, argument: i64) -> i64 {
    unsafe { module.function::<fn(i64) -> i64>(name).unwrap()(argument) }
}

fn load_ir(jit: &mut Jit, text: &str) -> Result<Loaded, Error> {
    let (file, target) = (IrFile::split(text)?, Target::host()?);
    let (mut pipeline, subtarget) = (Pipeline::new(target), processor(target, "", "")?);
    let code = (0..file.names().len()).map(|index| {
        let graph = file.function(index, &subtarget)?;
        Ok(pipeline.run(graph, Pass::Lower..=Pass::Encode, file.globals())?.into_code()?)
    });
    let code = code.collect::<Result<Vec<_>, Error>>()?;
    Ok(jit.load(&Elf::new(target.encoder.unwrap(), file.globals()), &code)?)
}

/// The permissions of the page that has this address.
fn permissions(address: *mut ()) -> String {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let found = maps.lines().find_map(|line| {
        let (range, rest) = line.split_once(' ')?;
        let [start, end] =
            <[_; 2]>::from(range.split_once('-')?).map(|it| usize::from_str_radix(it, 16));
        (start.ok()?..end.ok()?).contains(&address.addr()).then(|| rest[..3].to_owned())
    });
    found.unwrap_or_default()
}

#[test]
fn code_reaches_the_users_symbols_and_the_c_library_far_apart() {
    extern "C" fn triple(x: i64) -> i64 {
        3 * x
    }
    static COUNT: AtomicI64 = AtomicI64::new(100);
    let mut module = adding("tripled", Some("triple"), 1);
    module.declare("labs", Signature::new([Long], Long)).unwrap();
    module.declare("cbrt", Signature::new([Double], Double)).unwrap();
    module.declare_data("count").unwrap();
    let body = |f: &Body| {
        let ([x, y], count) = (f.arguments(), f.address("count"));
        f.store(f.add(f.load(I64, count), f.call("labs", &[x])), count);
        f.ret(f.call("cbrt", &[y]));
    };
    module.define("mixed", Signature::new([Long, Double], Double), body).unwrap();
    let mut jit = Jit::new();
    jit.define("triple", triple as *const ()).define("count", COUNT.as_ptr().cast());
    let loaded = module.jit_with(&mut jit).unwrap();

    let distance = loaded.address("tripled").unwrap().addr().abs_diff((triple as *const ()).addr());
    assert!(distance > 1 << 32, "no stub is needed over {distance} bytes");
    assert_eq!(call(&loaded, "tripled", 5), 16);
    let mixed = loaded.function::<fn(i64, f64) -> f64>("mixed").unwrap();
    drop((loaded, jit));
    assert_eq!(unsafe { mixed(-7, 8.0) }, 2.0);
    assert_eq!(COUNT.load(Ordering::Relaxed), 107);
}

#[test]
fn a_module_uses_the_newest_definition_and_keeps_it() {
    let jit = &mut Jit::new();
    let old = adding("step", None, 1).jit_with(jit).unwrap();
    let first = adding("use", Some("step"), 10).jit_with(jit).unwrap();
    let new = adding("step", None, 2).jit_with(jit).unwrap();
    let second = adding("use", Some("step"), 20).jit_with(jit).unwrap();
    drop((old, new));
    assert_eq!([&first, &second].map(|module| call(module, "use", 0)), [11, 22]);
    drop(second);
    assert_eq!(call(&adding("use", Some("step"), 30).jit_with(jit).unwrap(), "use", 0), 31);
    drop(first);
    let lost = adding("use", Some("step"), 0).jit_with(jit).unwrap_err();
    assert_eq!(lost.to_string(), "nothing defines `@step`");
}

#[test]
fn only_code_is_executable_and_only_variables_are_writable() {
    let mut module = adding("code", None, 1);
    module.define_data("constant", Data::new().bytes([1; 100_000]).exported()).unwrap();
    module
        .define_data("variable", Data::new().zeros(8).aligned(1 << 20).mutable().exported())
        .unwrap();
    let loaded = module.jit().unwrap();
    let addresses = ["code", "constant", "variable"].map(|name| loaded.address(name).unwrap());
    assert_eq!(addresses.map(permissions), ["r-x", "r--", "rw-"]);
    assert_eq!(addresses[2].addr() % (1 << 20), 0);
}

#[test]
fn a_panic_unwinds_through_compiled_code() {
    extern "C-unwind" fn refuse(x: i64) -> i64 {
        std::panic::resume_unwind(Box::new(x))
    }
    let jit = &mut Jit::new();
    let _inner = adding("inner", Some("refuse"), 1)
        .jit_with(jit.define("refuse", refuse as *const ()))
        .unwrap();
    let outer = adding("outer", Some("inner"), 1).jit_with(jit).unwrap();
    let caught =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| call(&outer, "outer", 9)));
    assert_eq!(caught.unwrap_err().downcast_ref(), Some(&9i64));
}

#[test]
#[cfg(not(target_arch = "aarch64"))]
fn each_thread_has_its_own_variables_in_every_module() {
    const ADD: &str = "(i64 %x) {
          %at = call ptr @llvm.threadlocal.address.p0(ptr @own)
          %old = load i64, ptr %at
          %new = add i64 %old, %x
          store i64 %new, ptr %at
          ret i64 %new
        }
        declare ptr @llvm.threadlocal.address.p0(ptr)";
    let jit = &mut Jit::new();
    let head = "@zero = thread_local global i8 0\n@first = thread_local global i8 1\n@own = thread_local global i64 50";
    let home = load_ir(jit, &format!("{head}\ndefine i64 @add{ADD}")).unwrap();
    let guest =
        load_ir(jit, &format!("@own = external thread_local global i64\ndefine i64 @add{ADD}"))
            .unwrap();
    let both = |x| [call(&home, "add", x), call(&guest, "add", x)];
    assert_eq!(both(1), [51, 52]);
    assert_eq!(std::thread::scope(|scope| scope.spawn(|| both(10)).join().unwrap()), [60, 70]);
    assert_eq!(both(1), [53, 54]);
}

#[test]
fn constructors_run_by_priority_when_asked_and_destructors_when_it_is_freed() {
    static DIGITS: AtomicI64 = AtomicI64::new(0);
    extern "C" fn note(digit: i64) {
        DIGITS.store(10 * DIGITS.load(Ordering::Relaxed) + digit, Ordering::Relaxed);
    }
    let mut text = String::from("declare void @note(i64)\n");
    for digit in 1..=4 {
        text +=
            &format!("define void @f{digit}() {{\n call void @note(i64 {digit})\n ret void\n}}\n");
    }
    for (list, late, early) in [("ctors", 2, 1), ("dtors", 3, 4)] {
        let entry = |priority, digit| {
            format!("{{ i32, ptr, ptr }} {{ i32 {priority}, ptr @f{digit}, ptr null }}")
        };
        let entries = [entry(65535, late), entry(200, early)].join(", ");
        text += &format!(
            "@llvm.global_{list} = appending global [2 x {{ i32, ptr, ptr }}] [{entries}]\n"
        );
    }
    let loaded = load_ir(Jit::new().define("note", note as *const ()), &text).unwrap();
    assert!(loaded.address("f1").unwrap_err().to_string().ends_with("call `initialize`"));
    (0..2).for_each(|_| unsafe { loaded.initialize() });
    assert!(loaded.address("f1").is_ok());
    assert_eq!(DIGITS.load(Ordering::Relaxed), 12);
    drop(loaded);
    assert_eq!(DIGITS.load(Ordering::Relaxed), 1234);
}

#[test]
fn perf_gets_a_line_for_each_function() {
    let loaded = adding("a\tname", None, 1).jit_with(Jit::new().write_perf_map().unwrap()).unwrap();
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    let words = Vec::from_iter(map.lines().last().unwrap().split(' '));
    assert_eq!(
        [words[0], words[2]],
        [&format!("{:x}", loaded.address("a\tname").unwrap().addr()), "a\\tname"]
    );
}

#[test]
fn mistakes_are_named() {
    static FAR: u8 = 0;
    let mut module = adding("f", None, 1);
    module.define("narrow", Signature::new([SChar], None), |f| f.ret(None)).unwrap();
    module.define_data("data", Data::c_string("x")).unwrap();
    let loaded = module.jit().unwrap();
    let foreign = if cfg!(target_arch = "riscv64") { "aarch64" } else { "riscv64" };
    let near = "@far = external hidden global i8\ndefine ptr @f() {\n ret ptr @far\n}";
    let mixed = "@far = external thread_local global i8\ndefine ptr @f() {\n ret ptr @far\n}";
    let with_far =
        |text| load_ir(Jit::new().define("far", (&raw const FAR).cast()), text).unwrap_err();
    let messages = [
        loaded.function::<fn(i32) -> i64>("f").unwrap_err().to_string(),
        loaded.function::<fn(i64)>("f").unwrap_err().to_string(),
        loaded.function::<fn(u8)>("narrow").unwrap_err().to_string(),
        loaded.function::<fn()>("data").unwrap_err().to_string(),
        loaded.function::<fn()>("g").unwrap_err().to_string(),
        with_far(near).to_string(),
        with_far(mixed).to_string(),
    ];
    insta::assert_snapshot!(messages.join("\n"));
    let elsewhere = module.for_target(Target::named(foreign).unwrap()).unwrap().jit().unwrap_err();
    assert!(
        elsewhere.to_string().starts_with(&format!("code for {foreign} cannot run")),
        "{elsewhere}"
    );
}

#[test]
fn the_command_runs_main_with_its_arguments() {
    let program = "declare dso_local i32 @fputs(ptr, ptr)
        @stdout = external dso_local global ptr
        define i32 @main(i32 %count, ptr %all) {
          %at = getelementptr ptr, ptr %all, i32 1
          %first = load ptr, ptr %at
          %out = load ptr, ptr @stdout
          call i32 @fputs(ptr %first, ptr %out)
          ret i32 %count
        }";
    assert_eq!(run(&["run", "-j1", "-", "--help", "-j"], program), (Some(3), "--help".into()));
    let mut module = Module::portable();
    module.define("main", Signature::new([], Int), |f| f.ret(f.number(I32, 42))).unwrap();
    assert_eq!(run(&["run", "-"], &module.to_string()), (Some(42), String::new()));
    assert!(
        failure(&["run", "-"], &adding("f", None, 1).to_string()).contains("`main` is not defined")
    );
    assert!(failure(&["run", "-l", "libnone.so", "-"], program).contains("libnone.so"));
}

#[test]
fn the_command_gives_main_a_process_like_its_own() {
    let errno = "declare ptr @__errno_location()
        define i32 @main() {
          %at = call ptr @__errno_location()
          %errno = load i32, ptr %at
          ret i32 %errno
        }";
    // Any other thread would die of SIGUSR1, which is 10.
    let blocked_signal = "declare i32 @sigprocmask(i32, ptr, ptr)
        declare i32 @getpid()
        declare i32 @kill(i32, i32)
        declare i32 @usleep(i32)
        @set = constant { i64, [15 x i64] } { i64 512, [15 x i64] zeroinitializer }
        define i32 @main() {
          call i32 @sigprocmask(i32 0, ptr @set, ptr null)
          %own = call i32 @getpid()
          call i32 @kill(i32 %own, i32 10)
          %status = call i32 @usleep(i32 20000)
          ret i32 %status
        }";
    let thread_exit = "declare void @pthread_exit(ptr)
        define i32 @main() uwtable {
          call void @pthread_exit(ptr null)
          ret i32 1
        }";
    for program in [errno, blocked_signal, thread_exit] {
        assert_eq!(run(&["run", "-j4", "-"], program), (Some(0), String::new()), "{program}");
    }
}
