//! The whole compiler. With debug assertions it verifies each pass's result, and libFuzzer stops at
//! a panic before the compiler can turn it into an error.

#![no_main]

use std::num::NonZeroUsize;

use warpline::{OptLevel, Options};

const TARGETS: [(&str, OptLevel); 4] = [
    ("sm_90a", OptLevel::O3),
    ("sm_120a", OptLevel::O3),
    ("sm_52", OptLevel::O3),
    ("sm_80", OptLevel::O0),
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (arch, level) = TARGETS[input.len() % TARGETS.len()];
    let mut options = Options::default();
    (options.arch, options.opt_level) = (arch.parse().ok(), level);
    options.jobs = Some(NonZeroUsize::MIN);
    let build = warpline::compile("fuzz.ll", input, &options);
    let rendered: Vec<_> = build.diagnostics.iter().map(ToString::to_string).collect();
    assert!(build.succeeded() || !rendered.is_empty());
});

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    warpline_fuzz::mutate(buffer, size, max_size, seed)
});
