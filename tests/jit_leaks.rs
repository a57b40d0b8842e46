//! Modules are made and freed in a process that does nothing else, so that its memory tells.
#![cfg(all(target_os = "linux", target_env = "gnu"))]
#![expect(unsafe_code, reason = "it calls compiled code")]

use dagmir::Target;
use dagmir::jit::Jit;
use dagmir::prelude::*;

/// The bytes that `malloc` has given out, and those of all mappings.
fn memory() -> [usize; 2] {
    #[repr(C)]
    struct Statistics([usize; 10]);
    unsafe extern "C" {
        safe fn mallinfo2() -> Statistics;
    }
    let pages = std::fs::read_to_string("/proc/self/statm").unwrap();
    [mallinfo2().0[7], 4096 * pages.split(' ').next().unwrap().parse::<usize>().unwrap()]
}

#[test]
fn freed_modules_leave_nothing_behind() {
    let rounds = std::env::var("DAGMIR_ROUNDS").map_or(4096, |text| text.parse().unwrap());
    let mut jit = Jit::new();
    let mut round = |number: i64| {
        let (mut module, name) = (Module::new(Target::host().unwrap()), format!("f{number}"));
        module.declare("labs", Signature::new([Long], Long)).unwrap();
        let body = |f: &Body| {
            let own = f.data(Data::new().bytes((-number).to_le_bytes()).aligned(8).mutable());
            f.ret(f.call("labs", &[f.load(I64, own)]));
        };
        module.define(&name, Signature::new([], Long), body).unwrap();
        let function = module.jit_with(&mut jit).unwrap().function::<fn() -> i64>(&name).unwrap();
        assert_eq!(unsafe { function() }, number);
    };
    (0..256).for_each(&mut round);
    let before = memory();
    (256..256 + rounds).for_each(&mut round);
    let [heap, mapped] = [0, 1].map(|at| memory()[at].saturating_sub(before[at]));
    // One block of `malloc`'s or one page for each module would be four times these.
    assert!(heap < 32 << 10 && mapped < 4 << 20, "{heap} bytes of heap and {mapped} of mappings");
}
