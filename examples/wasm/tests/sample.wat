(module
  (import "host" "print" (func $print (param i32 i32)))
  (type $step (func (param i64) (result i64)))
  (memory 1 2)
  (data (i32.const 16) "started")
  (global $calls (mut i32) (i32.const 0))
  (table 4 funcref)
  (elem (i32.const 0) $halve $triple $main)
  (start $main)

  (func $main (call $print (i32.const 16) (i32.const 7)))
  (func $halve (type $step) (i64.shr_u (local.get 0) (i64.const 65)))
  (func $triple (type $step) (i64.add (i64.mul (local.get 0) (i64.const 3)) (i64.const 1)))

  (func $apply (export "apply") (param i32 i64) (result i64)
    (global.set $calls (i32.add (global.get $calls) (i32.const 1)))
    (call_indirect (type $step) (local.get 1) (local.get 0)))

  ;; The count of steps down to 1, and the highest number on the way.
  (func (export "collatz") (param $n i64) (result i32 f64) (local $highest f64)
    (global.set $calls (i32.const 0))
    (loop $again
      (local.set $highest (f64.max (local.get $highest) (f64.convert_i64_u (local.get $n))))
      (local.tee $n (call $apply (i32.and (i32.wrap_i64 (local.get $n)) (i32.const 1)) (local.get $n)))
      (br_if $again (i64.ne (i64.const 1))))
    (global.get $calls)
    (local.get $highest))

  (func (export "pick") (param i32) (result i32)
    (block $c (result i32)
      (block $b (result i32)
        (block $a (result i32) (br_table $a $b $a $c (i32.const 1) (local.get 0)))
        (i32.add (i32.const 10)))
      (i32.add (i32.const 100))))

  (func (export "poke") (param i32) (result i32)
    (i32.store offset=1 (local.get 0) (i32.const 0x12f45678))
    (i32.load8_s offset=3 (local.get 0)))

  (func (export "grow") (result i32) (memory.grow (i32.const 1)))
  (func (export "divide") (param i32 i32) (result i32) (i32.div_s (local.get 0) (local.get 1)))
  (func (export "whole") (param f64) (result i32) (i32.trunc_f64_s (local.get 0))))
