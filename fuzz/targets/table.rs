#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| dagmir_fuzz::table(input));
