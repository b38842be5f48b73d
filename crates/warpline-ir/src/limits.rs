//! How large an input may be in each direction, and what is said when it is larger. Each limit is
//! well above real use, and is tested before the memory or the time that it guards is spent.

/// Positions are 32 bits wide.
const LARGEST_FILE: usize = i32::MAX as usize;
/// Of types, constants and metadata. They are read and walked by recursion, which this bounds.
pub(crate) const DEEPEST_NESTING: u16 = 200;
/// Integers are lowered word by word and vectors lane by lane, so both are bounded.
pub(crate) const WIDEST_INTEGER: u16 = 8192;
pub(crate) const LONGEST_VECTOR: u16 = 8192;
/// In members and operands, with a shared one counted each time.
pub(crate) const LARGEST_CONSTANT: u32 = 1 << 20;

pub(crate) fn check_file_size(file: &[u8]) -> Result<(), String> {
    match file.len() < LARGEST_FILE {
        true => Ok(()),
        false => Err("this file is larger than the limit of 2 GiB".into()),
    }
}

#[cold]
pub(crate) fn too_deep() -> String {
    format!("this nests deeper than the limit of {DEEPEST_NESTING}")
}

#[cold]
pub(crate) fn constant_too_large() -> String {
    format!("this constant has more parts than the limit of {LARGEST_CONSTANT}")
}

/// The bytes that the declarations and initialisers in a file of bitcode may come to.
pub(crate) fn bitcode_allowance(file_size: usize) -> usize {
    file_size.saturating_mul(256).saturating_add(1 << 26)
}

#[cold]
pub(crate) fn bitcode_expands_too_far() -> String {
    "the module expands to more than the limit of 64 MiB plus 256 times its file's size".into()
}
