//! How large an input may be in each direction, and what is said when it is larger. Each limit is
//! well above real use, and is tested before the memory or the time that it guards is spent.

/// A file must be shorter, since positions are 32 bits wide.
pub const MAX_FILE_SIZE: u64 = 1 << 31;
/// Of types, constants and metadata. They are read and walked by recursion, which this bounds.
pub(crate) const MAX_NESTING: u16 = 200;
/// Integers are lowered word by word and vectors lane by lane, so both are bounded.
pub(crate) const MAX_INTEGER_WIDTH: u16 = 8192;
pub(crate) const MAX_LANES: u16 = 8192;
/// In members and operands, with a shared one counted each time.
pub(crate) const MAX_CONSTANT_PARTS: u32 = 1 << 20;
/// Small enough that sums and small multiples of sizes never overflow.
pub(crate) const MAX_TYPE_SIZE: u64 = 1 << 48;
/// In a type as it is written out without names, which is what printing and searching it costs.
pub(crate) const MAX_TYPE_PARTS: u32 = 1 << 20;
pub(crate) const MAX_ALIAS_CHAIN: usize = 100;
/// That mean something to us. Each call and declaration that names the group goes through them.
pub(crate) const MAX_ATTRIBUTES: usize = 256;
/// Each access holds its own list. A longer one is forgotten, which loses only optimisations.
pub(crate) const MAX_ALIAS_SCOPES: usize = 1024;
/// Of the calls that one debug location was inlined through. Those further out are forgotten.
pub(crate) const MAX_INLINED_AT_CHAIN: usize = 256;

/// The bytes that we are still prepared to build for a module's declarations and initialisers.
///
/// A few bytes can state a run of zeros of any length, and bitcode uses a type, a name or a
/// constant again by its number. So a short file can describe a module of any size.
pub(crate) struct SizeBudget(u64);

impl SizeBudget {
    pub(crate) fn for_input(input: &[u8]) -> SizeBudget {
        SizeBudget((1 << 26) + 256 * input.len() as u64)
    }

    pub(crate) fn spend(&mut self, bytes: impl TryInto<u64>) -> Result<(), String> {
        self.0 = bytes.try_into().ok().and_then(|bytes| self.0.checked_sub(bytes)).ok_or(
            "the module's initialisers and declarations come to more than the limit of 64 MiB \
             plus 256 times the size of their source",
        )?;
        Ok(())
    }
}

pub fn check_file_size(bytes: u64) -> Result<(), String> {
    if bytes < MAX_FILE_SIZE {
        Ok(())
    } else {
        Err("this file is larger than the limit of 2 GiB".into())
    }
}

#[cold]
pub(crate) fn too_deep() -> String {
    format!("this nests deeper than the limit of {MAX_NESTING}")
}

#[cold]
pub(crate) fn constant_too_large() -> String {
    format!("this constant has more parts than the limit of {MAX_CONSTANT_PARTS}")
}
