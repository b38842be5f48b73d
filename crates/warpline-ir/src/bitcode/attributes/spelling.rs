//! How text spells the attributes that bitcode numbers.

use super::{ALIGN, CAPTURES, MEMORY, RawAttribute, accesses};
use crate::unread::memory_promises;

/// By key, from 1 on.
const WORDS: &str = "
    align alwaysinline byval inlinehint inreg minsize naked nest noalias nobuiltin nocapture
    noduplicate noimplicitfloat noinline nonlazybind noredzone noreturn nounwind optsize readnone
    readonly returned returns_twice signext alignstack ssp sspreq sspstrong sret sanitize_address
    sanitize_thread sanitize_memory uwtable zeroext builtin cold optnone inalloca nonnull jumptable
    dereferenceable dereferenceable_or_null convergent safestack argmemonly swiftself swifterror
    norecurse inaccessiblememonly inaccessiblemem_or_argmemonly allocsize writeonly speculatable
    strictfp sanitize_hwaddress nocf_check optforfuzzing shadowcallstack speculative_load_hardening
    immarg willreturn nofree nosync sanitize_memtag preallocated nomerge null_pointer_is_valid
    noundef byref mustprogress nocallback hot noprofile vscale_range swiftasync nosanitize_coverage
    elementtype disable_sanitizer_instrumentation nosanitize_bounds allocalign allocptr allockind
    presplitcoroutine fn_ret_thunk_extern skipprofile memory nofpclass optdebug writable
    coro_only_destroy_when_complete dead_on_unwind range sanitize_numerical_stability initializes
    hybrid_patchable sanitize_realtime sanitize_realtime_blocking coro_elide_safe noext
    nodivergencesource sanitize_type captures dead_on_return sanitize_alloc_token
    nocreateundeforpoison
";

pub(super) fn word(key: u64) -> Option<&'static str> {
    WORDS.split_ascii_whitespace().nth(usize::try_from(key).ok()?.checked_sub(1)?)
}

/// `type_name` spells the type that has a number.
pub(super) fn spell(attribute: &RawAttribute, type_name: &dyn Fn(u64) -> String) -> Vec<String> {
    let name = |key| word(key).map_or_else(|| format!("attribute#{key}"), String::from);
    vec![match *attribute {
        RawAttribute::Number(MEMORY, bits) => {
            let [arguments, hidden, other] = accesses(bits);
            return memory_promises(arguments, hidden, other);
        }
        RawAttribute::Number(ALIGN, bytes) => format!("align {bytes}"),
        RawAttribute::Number(CAPTURES, 0) => "captures(none)".into(),
        RawAttribute::Flag(key) => name(key),
        RawAttribute::Number(key, number) => format!("{}({number})", name(key)),
        RawAttribute::Type(key, id) => format!("{}({})", name(key), type_name(id)),
        RawAttribute::Range(key, Some(range)) => {
            let [start, end] = [range.start, range.end].map(|end| end.signed());
            format!("{}(i{} {start}, {end})", name(key), range.start.width())
        }
        RawAttribute::Ranges(key, ref ranges) => {
            let bounds = ranges.iter().flatten().map(|it| (it.start.signed(), it.end.signed()));
            let bounds: Vec<_> = bounds.map(|bounds| format!("{bounds:?}")).collect();
            format!("{}({})", name(key), bounds.join(","))
        }
        RawAttribute::Range(key, None) => format!("unreadable-{}", name(key)),
        RawAttribute::String(ref key, ref value) if value.is_empty() => format!("\"{key}\""),
        RawAttribute::String(ref key, ref value) => format!("\"{key}\"=\"{value}\""),
    }]
}

/// `None` for those of C and of kernels.
pub(crate) fn calling_convention(number: u64) -> Option<String> {
    Some(match number {
        0 | 71 => return None,
        8 => "fastcc".into(),
        9 => "coldcc".into(),
        72 => "ptx_device".into(),
        _ => format!("cc {number}"),
    })
}
