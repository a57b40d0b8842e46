use std::ffi::OsString;

use rayon::ThreadPoolBuilder;

use crate::input::Reading;
use crate::{Clock, Failure, Result};

/// Compile LLVM IR, a `.dag` file or MIR into memory, and call its `main`
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dagmir run lua.ll -e 'print(1)'\n\n\
    Options come before IN. The exit status is the program's.")]
#[command(mut_args(|arg| {
    let is_hidden = ["functions", "target", "target_file"].contains(&arg.get_id().as_str());
    arg.hide(is_hidden)
}))]
pub(crate) struct Run {
    /// A shared library that the program needs, beyond those of C and C++; may be given more than once
    #[arg(long = "library", short, value_name = "FILE")]
    libraries: Vec<OsString>,
    /// Name the program's functions for perf, in /tmp/perf-PID.map
    #[arg(long)]
    perf_map: bool,
    /// The file to read, or - for standard input, and the program's arguments
    #[arg(value_names = ["IN", "ARGUMENT"], num_args = 1.., required = true, trailing_var_arg = true)]
    arguments: Vec<OsString>,
    #[command(flatten)]
    reading: Reading,
}

impl Run {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "running the user's code is what the command is for")]
    pub(super) fn run(mut self, threads: ThreadPoolBuilder, clock: &Clock) -> Result {
        use std::ffi::CString;
        use std::os::unix::ffi::OsStringExt;

        if !self.reading.functions.is_empty() {
            return Err(Failure::usage("a program needs every function of its IR module"));
        }
        self.reading.target.get_or_insert_with(|| std::env::consts::ARCH.into());
        let mut jit = dagmir::jit::Jit::new();
        if self.perf_map {
            jit.write_perf_map().map_err(Failure::new)?;
        }
        for library in &self.libraries {
            // SAFETY: the user has asked for this code to be run.
            unsafe { jit.open_library(library) }.map_err(Failure::new)?;
        }
        // A thread that was left would take the signals that the program has blocked.
        let (name, loaded) =
            crate::parallel::on_brief_threads(threads, || self.load(&mut jit, clock))?;
        clock.report();
        let arguments = self.arguments.into_iter().map(|it| CString::new(it.into_vec()));
        let arguments = arguments.collect::<std::result::Result<_, _>>().map_err(Failure::new)?;
        // SAFETY: as above.
        let error = unsafe { loaded.run_main(arguments) };
        Err(Failure::new(format_args!("{name}: {error}")))
    }

    /// The input's name, and its code in memory.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    fn load(
        &self,
        jit: &mut dagmir::jit::Jit,
        clock: &Clock,
    ) -> Result<(String, dagmir::jit::Loaded)> {
        use crate::file::File;
        use crate::object::Work;
        use crate::program::Program;

        let source = self.reading.read(self.arguments[0].as_ref(), &Default::default(), clock)?;
        let name = &source.name;
        let failure = |why: &dyn std::fmt::Display| Failure::new(format_args!("{name}: {why}"));
        let mut program = Program::open(&source, &self.reading, clock)?;
        if let File::Ir(imported) = &mut program.file {
            imported.file.expect_distant_imports();
            imported.file.ignore_debug_info();
        }
        let ir = clock.time("parse", || program.module_ir()).unwrap_or_default();
        let encoder = program.encoder(&ir).ok_or_else(|| failure(&"this is for another system"))?;
        let loaded = program.with_code(encoder, &ir, Work::Compile, |elf, functions| {
            clock.time("load", || jit.load(elf, functions)).map_err(|error| failure(&error))
        })?;
        Ok((name.clone(), loaded))
    }

    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    pub(super) fn run(self, _: ThreadPoolBuilder, _: &Clock) -> Result {
        Err(Failure::new("`dagmir run` is offered only on Linux with glibc"))
    }
}
