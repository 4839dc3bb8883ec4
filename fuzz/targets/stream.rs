#![no_main]

libfuzzer_sys::fuzz_target!(init: drp2_fuzz::init(), |bytes: &[u8]| drp2_fuzz::stream(bytes));
