//! OpenMP in an object from clang, in a program that links GCC's runtime.
//!
//! clang turns directives into calls of LLVM's runtime, which such a build does not link. So the
//! object gets an adapter that answers those calls with GCC's.

use object::LittleEndian as LE;
use object::elf::{FileHeader64, SHT_SYMTAB};
use object::read::elf::{FileHeader, SectionHeader, Sym};

/// In C. It is to be linked into each object for which [`redirect`] says so.
pub const ADAPTER: &str = include_str!("openmp.c");

const LLVM_PREFIX: &str = "__kmpc_";
/// Other objects in the program may use LLVM's runtime itself. As long as theirs, to fit in place.
const ADAPTER_PREFIX: &str = "__wlmp_";
/// The locks that clang makes. One with the user's name would not be the lock that GCC makes for it.
const LOCK_PREFIX: &str = ".gomp_critical_user_";
const UNNAMED_LOCKS: [&str; 3] = [".var", ".reduction.var", ".atomic_reduction.var"];

#[derive(Debug, PartialEq, Eq)]
pub enum Need {
    Nothing,
    Adapter,
    /// The adapter cannot stand for this symbol.
    Unmet(String),
}

/// Makes the object call the adapter.
pub fn redirect(object: &mut [u8]) -> anyhow::Result<Need> {
    let sections = FileHeader64::<LE>::parse(&*object)?.sections(LE, &*object)?;
    let symbols = sections.symbols(LE, &*object, SHT_SYMTAB)?;
    let names_at = sections.section(symbols.string_section())?.sh_offset(LE) as usize;
    let mut places = Vec::new();
    for symbol in symbols.iter() {
        let name = String::from_utf8_lossy(symbols.symbol_name(LE, symbol)?);
        let is_met = match (name.strip_prefix(LLVM_PREFIX), name.strip_prefix(LOCK_PREFIX)) {
            (Some(call), _) => {
                places.push(names_at + symbol.st_name(LE) as usize);
                ADAPTER.contains(&format!("{ADAPTER_PREFIX}{call}("))
                    || ADAPTER.contains(&format!("{ADAPTER_PREFIX}{call},"))
            }
            (_, Some(lock)) => UNNAMED_LOCKS.contains(&lock),
            _ => true,
        };
        if !is_met {
            return Ok(Need::Unmet(name.into()));
        }
    }
    for &place in &places {
        object[place..][..ADAPTER_PREFIX.len()].copy_from_slice(ADAPTER_PREFIX.as_bytes());
    }
    Ok(if places.is_empty() { Need::Nothing } else { Need::Adapter })
}
