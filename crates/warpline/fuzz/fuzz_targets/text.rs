//! The reader of text, the verifier and the printer.

#![no_main]

use warpline_ir::text::read_module;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    warpline_fuzz::check_reading(input, read_module(input));
});

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    warpline_fuzz::mutate(buffer, size, max_size, seed)
});
