//! What a header must not hold if it is to mean the same once it is precompiled.
//!
//! clang forgets which device variables the host code in a precompiled header uses. It would leave
//! out a `static` one that no kernel uses, and take a `static __constant__` for its initial value.

use memchr::memmem;

use crate::clang::lexer::has;

/// Their values follow from more than the contents of the files.
const VOLATILE_MACROS: [&str; 4] = ["__DATE__", "__TIME__", "__TIMESTAMP__", "__BASE_FILE__"];
/// In the names of the functions through which the host reaches a device variable.
const SYMBOL_FUNCTIONS: [&str; 3] = ["ToSymbol", "FromSymbol", "cudaGetSymbol"];

pub(super) fn has_any(header: &[u8]) -> bool {
    let may_define_settable_constant = |at: usize| {
        let start = memchr::memrchr(b'\n', &header[..at]).map_or(0, |it| it + 1);
        let length = memchr::memchr3(b'\n', b'=', b';', &header[at..]).unwrap_or(0);
        let line = &header[start..at + length];
        let is_constant = has(line, "constexpr") || has(line, "const ") && !has(line, "*");
        !is_constant && !has(line, "extern") && !line.trim_ascii_start().starts_with(b"//")
    };
    VOLATILE_MACROS.iter().chain(&SYMBOL_FUNCTIONS).any(|word| has(header, word))
        || memmem::find_iter(header, "__constant__").any(may_define_settable_constant)
}

#[cfg(test)]
mod tests {
    use super::has_any;

    #[test]
    fn only_a_constant_that_the_host_can_set_is_one() {
        assert!(has_any(b"static __constant__ float a[2];"));
        assert!(has_any(b"static __constant__ const float *p;"));
        assert!(has_any(b"#define TABLE __constant__"));
        assert!(!has_any(
            b"static const __constant__ int a[] = {2 * 3};\nextern __constant__ int b;"
        ));
    }
}
