//! The simulator's reader of PTX.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    _ = warpline_exec::Simulator::load(input);
});

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    warpline_fuzz::mutate(buffer, size, max_size, seed)
});
