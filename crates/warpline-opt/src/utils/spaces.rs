//! The intrinsics that ask which space a generic pointer points into.

use warpline_ir::{AddrSpace, Target};

/// What a call of `target` gives for a pointer into `space`, if it is such a question and the space
/// decides it. The window of constant memory lies within the global one.
pub(crate) fn answer_space_test(target: &Target, space: AddrSpace) -> Option<bool> {
    let Target::Intrinsic(name) = target else { return None };
    let asked = match name.as_bytes().strip_prefix(b"llvm.nvvm.isspacep.")? {
        b"global" => AddrSpace::GLOBAL,
        b"shared" => AddrSpace::SHARED,
        b"local" => AddrSpace::LOCAL,
        _ => return None,
    };
    matches!(space, AddrSpace::GLOBAL | AddrSpace::SHARED | AddrSpace::LOCAL)
        .then_some(space == asked)
}
