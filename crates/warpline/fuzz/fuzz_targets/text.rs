//! The reader of text, the verifier and the printer.

#![no_main]

use warpline_ir::text::read_module;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    warpline_fuzz::check_reading(input, read_module(input));
    check_repeats(input);
});

/// A line that ends in a space is never read from an earlier one's pattern.
fn check_repeats(input: &[u8]) {
    let lines: Vec<_> = input.split(|&byte| byte == b'\n').collect();
    let ends_in_string = |line: &&[u8]| line.iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
    if !lines.iter().any(ends_in_string) {
        let functions = |text: &[u8]| {
            let module = read_module(text).ok()?;
            Some(module.functions.into_iter().map(|(function, _)| function).collect::<Vec<_>>())
        };
        assert_eq!(functions(input), functions(&lines.join(&b" \n"[..])));
    }
}

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    warpline_fuzz::mutate(buffer, size, max_size, seed)
});
