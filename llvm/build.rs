//! Compiles the C++ sources and links them with LLVM's static libraries.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Mutex;
use std::{env, fs, thread};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const SOURCE_FOLDERS: [&str; 4] = ["common", "export", "analyses", "capture"];
const WRAPPED_SYMBOLS: &str = "capture/wrapped-symbols.txt";
const COMPONENTS: &str = "x86 aarch64 riscv arm amdgpu irreader mirparser mca";
/// `llvm-config` does not know these.
const BOLT_LIBRARIES: &str = "-lLLVMBOLTTargetX86 -lLLVMBOLTTargetAArch64 -lLLVMBOLTTargetRISCV \
    -lLLVMBOLTCore -lLLVMBOLTUtils";
/// Only these can say which features an opcode needs.
const EXEGESIS_LIBRARIES: &str = "-lLLVMExegesisX86 -lLLVMExegesisAArch64 -lLLVMExegesisRISCV \
    -lLLVMExegesis";
const SYSTEM_LIBRARIES: &str = "-lz -lzstd -lstdc++ -lm -lc -lgcc_s -lgcc";
const ADVICE: &str = "dagmir-llvm needs LLVM 22's static libraries. On Debian or Ubuntu:\n    \
    apt install llvm-22-dev g++ zlib1g-dev libzstd-dev\n\
    For an LLVM 22 elsewhere, set DAGMIR_LLVM_CONFIG to its llvm-config.\n\
    The rest of dagmir needs no LLVM: build it without --workspace.";

fn main() -> ExitCode {
    build().map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn build() -> Result<()> {
    println!("cargo::rerun-if-env-changed=DAGMIR_LLVM_CONFIG");
    let version = llvm_config("--version")?;
    if !version.starts_with("22.") {
        return Err(format!("found LLVM {version}\n{ADVICE}").into());
    }
    let libraries = llvm_config(&format!("--link-static --ldflags --libs {COMPONENTS}"))?;

    let compiler = compiler()?;
    let cache = object_cache(&format!("{version} {:?}", compiler.to_command()))?;
    let sources = sources()?;
    compile_stale(&compiler, &sources, &cache)?;

    let link = |argument: &str| println!("cargo::rustc-link-arg-bins={argument}");
    for source in &sources {
        link(&object_of(source, &cache).to_string_lossy());
    }
    if Path::new(WRAPPED_SYMBOLS).exists() {
        for line in fs::read_to_string(WRAPPED_SYMBOLS)?.lines() {
            let symbols = line.split('#').next().unwrap_or_default().split_whitespace();
            symbols.for_each(|symbol| link(&format!("-Wl,--wrap={symbol}")));
        }
    }
    BOLT_LIBRARIES.split(' ').chain(EXEGESIS_LIBRARIES.split(' ')).for_each(link);
    libraries.split_whitespace().chain(SYSTEM_LIBRARIES.split(' ')).for_each(link);
    Ok(())
}

fn llvm_config(arguments: &str) -> Result<String> {
    let program = env::var("DAGMIR_LLVM_CONFIG").unwrap_or_else(|_| "llvm-config-22".into());
    let failure = |cause: &str| format!("`{program} {arguments}` failed: {cause}\n{ADVICE}");
    let output = Command::new(&program).args(arguments.split(' ')).output();
    let output = output.map_err(|error| failure(&error.to_string()))?;
    if !output.status.success() {
        return Err(failure(&String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

/// The same in every Cargo profile, so that they can share objects.
fn compiler() -> Result<cc::Tool> {
    let mut build = cc::Build::new();
    build.cpp(true).opt_level(1).debug(false).force_frame_pointer(false).inherit_rustflags(false);
    // LLVM's own compiler gets through its headers faster.
    let clang = Path::new(&llvm_config("--bindir")?).join("clang++");
    if env::var_os("CXX").is_none() && clang.exists() {
        build.compiler(clang);
    }
    for flag in llvm_config("--cxxflags")?.split_whitespace() {
        match flag.strip_prefix("-I") {
            Some(folder) => build.flag("-isystem").flag(folder),
            None => build.flag(flag),
        };
    }
    // Some of LLVM's classes have more members with assertions, so headers and libraries must agree.
    if llvm_config("--assertion-mode")? == "OFF" {
        build.define("NDEBUG", None);
    }
    Ok(build.include(".").try_get_compiler()?)
}

/// A folder beside `debug` and `release`. Cargo gives each profile, and Clippy, an `OUT_DIR` of its
/// own, and compiling everything into each would take minutes.
fn object_cache(configuration: &str) -> Result<PathBuf> {
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    let is_target_dir = |folder: &&Path| folder.join("CACHEDIR.TAG").exists();
    let root = out_dir.ancestors().take(6).find(is_target_dir).unwrap_or(&out_dir);
    let key =
        BuildHasherDefault::<DefaultHasher>::new().hash_one((configuration, env::current_dir()?));
    Ok(root.join("llvm-objects").join(format!("{key:016x}")))
}

fn sources() -> Result<Vec<PathBuf>> {
    let mut sources = Vec::new();
    for folder in SOURCE_FOLDERS.into_iter().filter(|folder| Path::new(folder).exists()) {
        println!("cargo::rerun-if-changed={folder}");
        for entry in fs::read_dir(folder)? {
            sources.push(entry?.path());
        }
    }
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "cpp"));
    sources.sort();
    Ok(sources)
}

fn object_of(source: &Path, cache: &Path) -> PathBuf {
    cache.join(source).with_extension("o")
}

fn compile_stale(compiler: &cc::Tool, sources: &[PathBuf], cache: &Path) -> Result<()> {
    // Builds of different profiles may run at once.
    fs::create_dir_all(cache)?;
    let lock = fs::File::create(cache.join("lock"))?;
    lock.lock()?;

    let queue = Mutex::new(sources.iter().filter(|source| !is_fresh(&object_of(source, cache))));
    let next = || queue.lock().ok()?.next();
    let work = || {
        std::iter::from_fn(next)
            .try_for_each(|source| compile(compiler, source, &object_of(source, cache)))
    };
    let jobs: usize = env::var("NUM_JOBS")?.parse()?;
    thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
    })
}

/// Whether the object is newer than every file in the Make rule that the compiler wrote for it.
fn is_fresh(object: &Path) -> bool {
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    let (Some(built), Ok(rule)) =
        (modified(object), fs::read_to_string(object.with_extension("d")))
    else {
        return false;
    };
    let mut inputs = rule.split_whitespace().skip(1).filter(|&word| word != "\\");
    inputs.all(|input| modified(Path::new(input)).is_some_and(|changed| changed < built))
}

fn compile(compiler: &cc::Tool, source: &Path, object: &Path) -> Result<()> {
    fs::create_dir_all(object.parent().unwrap_or(object))?;
    let mut command = compiler.to_command();
    command.args(["-MMD", "-MT", "object", "-c"]).arg(source).arg("-o").arg(object);
    let output = command.output().map_err(|error| format!("no C++ compiler: {error}\n{ADVICE}"))?;
    let messages = String::from_utf8_lossy(&output.stderr);
    if !output.status.success() {
        return Err(format!("{} does not compile:\n{messages}", source.display()).into());
    }
    messages.lines().for_each(|line| println!("cargo::warning={line}"));
    Ok(())
}
