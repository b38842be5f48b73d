//! The reader of launch files.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Err(invalid) = warpline_exec::launch::LaunchFile::parse(input) {
        assert!(invalid.position <= input.len());
    }
});

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    warpline_fuzz::mutate(buffer, size, max_size, seed)
});
