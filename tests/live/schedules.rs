use dagmir::dag::Order;
use dagmir::{aarch64, x86_64};

use crate::random::program;

#[test]
fn random_programs_compute_the_same_under_every_order() {
    for (target, seed) in [(x86_64::target(), 100), (aarch64::target(), 200)] {
        let (mut module, expected) = program(target, seed, 200, |_, _| {});
        for order in [Order::Source, Order::Pressure] {
            module.reschedule(order).unwrap();
            assert_eq!(crate::run(&module, target, ""), expected, "{target:?}, {order:?}");
        }
    }
}
