//! Keeps clang from loading the declarations of a precompiled header that a source does not use.
//!
//! It loads them lazily, but for two lists that it goes through at the end of each file. With CUDA's
//! headers those have thousands, and cost a small file five times its own work. No flag empties them.

use rustc_hash::FxHashSet;
use warpline_ir::bitcode::patch;

/// The format whose codes these are. A file in another stays as it is, and only costs more time.
const KNOWN_VERSION: u64 = 35;
const AST_BLOCK: u64 = 8;
const VERSION: u64 = 4;
/// What must be emitted whether it is used or not, such as a kernel.
const EAGER_DECLARATIONS: u64 = 6;
/// Static definitions that nothing has used so far. Only optional warnings are about them.
const UNUSED_DECLARATIONS: u64 = 17;
/// Every device function. clang looks for errors in what they call, but only if they are eager.
const DEFERRED_DIAGNOSTIC_ROOTS: u64 = 64;

/// Puts the null declaration in the place of those that do not matter under clang's `arguments`.
pub(super) fn prune(header: &mut [u8], arguments: &[String]) {
    let records = patch::records(header, AST_BLOCK).unwrap_or_default();
    let with_code = |code| records.iter().filter(move |it| it.code == code);
    if !with_code(VERSION).any(|it| it.operands == [KNOWN_VERSION]) {
        return;
    }
    // OpenMP follows calls from any function.
    if !arguments.iter().any(|it| it.starts_with("-fopenmp")) {
        let eager = with_code(EAGER_DECLARATIONS).flat_map(|it| &it.operands);
        let eager: FxHashSet<_> = eager.collect();
        for list in with_code(DEFERRED_DIAGNOSTIC_ROOTS) {
            list.zero_operands(header, |it| eager.contains(&it));
        }
    }
    if !arguments.iter().any(|it| it.starts_with("-W") && !it.starts_with("-Wno-")) {
        with_code(UNUSED_DECLARATIONS).for_each(|list| list.zero_operands(header, |_| false));
    }
}
