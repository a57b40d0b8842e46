//! A program of generic nodes, which knows nothing of the machine.

use dagmir::Error;
use dagmir::prelude::*;

/// `mix(n)` sums the Fibonacci numbers below the `n`th, each times one of four weights in turn.
pub(crate) fn program() -> Result<Module, Error> {
    let mut module = Module::portable();
    let weights = [3i32, -1, 4, 100].map(i32::to_le_bytes);
    module.define_data("weights", Data::new().bytes(weights.as_flattened()).aligned(4))?;
    module.define("fibonacci", Signature::values([I32], [I32]), |f| {
        let ([n], [small, large]) = (f.arguments(), [f.block(), f.block()]);
        f.branch(f.icmp(IntPredicate::Slt, n, 2), small, large);
        f.switch_to(small);
        f.ret(n);
        f.switch_to(large);
        let [a, b] = [1, 2].map(|back| f.call("fibonacci", &[f.sub(n, back)]));
        f.ret(f.add(a, b));
    })?;
    // It has more arguments than there are registers for.
    module.define("add_product", Signature::values([I32; 5], [I32]), |f| {
        let [_, _, sum, a, b] = f.arguments();
        f.ret(f.add(sum, f.mul(a, b)));
    })?;
    module.define("mix", Signature::values([I32], [I32]), |f| {
        let ([n], [test, step, done]) = (f.arguments(), [(); 3].map(|()| f.block()));
        let (index, sum) = (f.var(I32), f.slot_address(f.stack_slot(4, 4)));
        f.set(index, 0);
        f.store(f.number(I32, 0), sum);
        f.jump(test);
        f.switch_to(test);
        f.branch(f.icmp(IntPredicate::Ult, f.get(index), n), step, done);
        f.switch_to(step);
        let at = f.get(index);
        let offset = f.zext(I64, f.shl(f.and(at, 3), 2));
        let weight = f.load(I32, f.add(f.address("weights"), offset));
        let term = f.call("fibonacci", &[at]);
        f.store(f.call("add_product", &[n, at, f.load(I32, sum), term, weight]), sum);
        f.set(index, f.add(at, 1));
        f.jump(test);
        f.switch_to(done);
        f.ret(f.load(I32, sum));
    })?;
    Ok(module)
}
