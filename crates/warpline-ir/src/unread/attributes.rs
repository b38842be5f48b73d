//! Which attributes matter to refinement. One that is not listed here is unknown, never harmless.

use super::{UnreadKind, name_of};
use crate::{Effects, Linkage};

/// Hints, and what means nothing in PTX, which cannot unwind and has no shared objects.
const HARMLESS: &str = r#"
    alwaysinline cold hot inlinehint minsize noinline noimplicitfloat nomerge nonlazybind noredzone
    notail nounwind optdebug optnone optsize ssp sspreq sspstrong uwtable immarg
    comdat default dso_local dso_preemptable gc hidden partition personality protected section
    "frame-pointer" "min-legal-vector-width" "stack-protector-buffer-size" "target-features"
    "tune-cpu" "probe-stack" "less-precise-fpmad" "disable-tail-calls" "use-soft-float"
    "alloc-family" "correctly-rounded-divide-sqrt-fp-math"
"#;

/// The IR keeps all that these say, wherever they have a meaning.
const KEPT: &str = r#"
    alignstack byval ccc convergent ptx_kernel signext zeroext
    "nvvm.blocksareclusters" "nvvm.cluster_dim" "nvvm.grid_constant" "nvvm.kernel"
    "nvvm.maxclusterrank" "nvvm.maxnreg" "nvvm.maxntid" "nvvm.minctasm" "nvvm.reqntid"
    "target-cpu" "unsafe-fp-math" "warpline-cuda-casts"
"#;

const PROMISES: &str = r#"
    align argmemonly captures dead_on_return dead_on_unwind dereferenceable dereferenceable_or_null
    inaccessiblemem_or_argmemonly inaccessiblememonly initializes local_unnamed_addr memory
    mustprogress noalias nocallback nocreateundeforpoison nofpclass nofree nonnull norecurse
    noreturn nosync noundef range readnone readonly returned speculatable tail unnamed_addr
    willreturn writable writeonly "no-trapping-math" "uniform-work-group-size"
"#;

const CONVENTIONS: &str = r#"
    addrspace allocalign allockind allocptr allocsize builtin byref cc coldcc elementtype fastcc
    inreg musttail nobuiltin ptx_device sret "no-builtins"
    denormal_fpenv "denormal-fp-math" "denormal-fp-math-f32"
"#;

/// `None` for one that needs no note.
pub(super) fn kind_of(text: &str) -> Option<UnreadKind> {
    let name = name_of(text);
    let is_in = |list: &str| list.split_ascii_whitespace().any(|listed| listed == name);
    let is_kept =
        is_in(KEPT) || text == "cc 71" || Linkage::from_keyword(name.as_bytes()).is_some();
    let is_turned_off = text.ends_with(r#"-math"="false""#);
    if is_in(HARMLESS) || is_kept || is_turned_off {
        None
    } else if is_in(PROMISES) {
        Some(UnreadKind::Promise)
    } else if is_in(CONVENTIONS) {
        Some(UnreadKind::Convention)
    } else {
        Some(UnreadKind::Unknown)
    }
}

/// Takes `memory(...)` apart, so that a weaker one has a subset of the promises.
pub(crate) fn memory_promises(arguments: Effects, hidden: Effects, other: Effects) -> Vec<String> {
    let mut promises = Vec::new();
    for (location, access) in [("argmem", arguments), ("inaccessiblemem", hidden), ("other", other)]
    {
        if !access.contains(Effects::WRITES) {
            promises.push(format!("memory({location}: read)"));
        }
        if !access.contains(Effects::READS) {
            promises.push(format!("memory({location}: write)"));
        }
    }
    promises
}
