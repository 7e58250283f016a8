#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| kubefan::properties::invariants::cursor(input));
