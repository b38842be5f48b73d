//! The reader of bitcode, the verifier and the printer.

#![no_main]

use warpline_ir::bitcode;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if bitcode::is_bitcode(input) {
        warpline_fuzz::check_reading(input, bitcode::read_module(input));
    }
});
