//! What is compared as it stands, because no formula shows it: how a function is called, and what
//! is promised of it as a whole.
//!
//! The structures are taken apart in full, so that a new field does not compile until it has been
//! given a place here.

use rustc_hash::FxHashSet;
use warpline_ir::{
    AddrSpace, Attributes, Function, Header, Param, Signature, Types, Unread, UnreadKind,
};

use super::Version;

/// A function without its body.
#[derive(Clone, Copy)]
pub struct Declaration<'a> {
    pub header: &'a Header,
    /// Of the signature.
    pub types: &'a Types,
    pub unread: &'a [Unread],
}

/// Why callers of the old declaration cannot be taken to be callers of the new.
pub fn declaration_change(old: Declaration, new: Declaration) -> Option<String> {
    calling_change(old, new).map(String::from).or_else(|| header_change(old, new))
}

/// A note on a global as a whole that has been added, or that has gone and must not.
pub fn unread_change(old: &[Unread], new: &[Unread]) -> Option<String> {
    let [old_set, new_set] = [old, new].map(FxHashSet::from_iter);
    let is_added = |note: &&Unread| note.kind == UnreadKind::Opaque || !old_set.contains(note);
    let is_lost = |note: &&Unread| !may_be_dropped(note) && !new_set.contains(note);
    let is_global = |note: &&Unread| note.origin.is_none();
    let added = new.iter().filter(is_global).find(is_added).map(|note| added(note.name()));
    added.or_else(|| old.iter().filter(is_global).find(is_lost).map(dropped))
}

/// A change after which the two cannot be given the same arguments.
pub(super) fn calling_change(old: Declaration, new: Declaration) -> Option<&'static str> {
    let signature = &old.header.signature;
    let imported = new.header.signature.import(new.types, &mut old.types.clone());
    let Some(imported) = imported.ok().filter(|it| it.has_types_of(signature)) else {
        return Some("its type has changed");
    };
    let has_same_width = |space| {
        let [old, new] = [old, new].map(|it| it.types.layout().pointer_bits(AddrSpace(space)));
        old == new
    };
    if !(0..=255).all(has_same_width) {
        return Some("the widths of pointers have changed");
    }
    let passing = |param: &Param| passing(param, old.types);
    let is_passed_alike = slots(signature).map(passing).eq(slots(&imported).map(passing));
    (old.header.is_kernel != new.header.is_kernel || !is_passed_alike)
        .then_some("how it is called has changed")
}

/// What stands between formulas that agree and a proof.
pub(super) fn unmodelled_change(before: Version, after: Version) -> Option<String> {
    header_change(before.declaration(), after.declaration()).or_else(|| body_change(before, after))
}

/// What decides where a value is and in which form. Empty in the usual case.
pub(super) fn passing(param: &Param, types: &Types) -> String {
    let &Param {
        extension,
        byval,
        align,
        stack_align,
        grid_constant,
        ty: _,
        // These are promises: see `added_to`.
        range: _,
        noalias: _,
        readonly: _,
        writeonly: _,
        captures: _,
        dereferenceable: _,
        nonnull: _,
        noundef: _,
    } = param;
    let copy = byval.map(|ty| {
        let align = align.unwrap_or(types.align_of(ty)).bytes();
        format!("byval({}) align {align}", types.display(ty))
    });
    let words = [
        extension.map(|it| format!("{it:?}-extended").to_lowercase()),
        copy,
        stack_align.map(|it| format!("alignstack({})", it.bytes())),
        grid_constant.then(|| "grid_constant".into()),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// What is promised of a pointer that `semantics` does not know, each part by itself.
pub(super) fn pointer_promises(param: &Param) -> impl Iterator<Item = String> {
    let &Param { noalias, readonly, writeonly, captures, dereferenceable, .. } = param;
    let words = [("noalias", noalias), ("readonly", readonly), ("writeonly", writeonly)];
    let words = words.into_iter().filter(|&(_, holds)| holds).map(|(word, _)| word.to_owned());
    let uncaptured =
        captures.complement().iter_names().map(|(part, _)| format!("captures(no {part})"));
    let size = (dereferenceable > 0).then(|| format!("dereferenceable({dereferenceable})"));
    words.chain(uncaptured).chain(size)
}

pub(super) fn slots(signature: &Signature) -> impl Iterator<Item = &Param> {
    let Signature { result, params, variadic: _ } = signature;
    [result].into_iter().chain(params)
}

fn header_change(old: Declaration, new: Declaration) -> Option<String> {
    let Header { linkage, signature, attributes, is_defined, name: _, is_kernel: _ } = new.header;
    let stays_local = linkage.is_local() && old.header.linkage.is_local();
    if *linkage != old.header.linkage && !stays_local {
        return Some("its linkage has changed".into());
    }
    let mut pairs = slots(&old.header.signature).zip(slots(signature));
    let promise = pairs.find_map(|(old, new)| added_to(old, new, *is_defined));
    unread_change(old.unread, new.unread)
        .or_else(|| promise.map(added))
        .or_else(|| attribute_change(&old.header.attributes, attributes).map(String::from))
}

fn added_to(old: &Param, new: &Param, has_body: bool) -> Option<&'static str> {
    let &Param {
        noalias,
        readonly,
        writeonly,
        captures,
        dereferenceable,
        nonnull,
        align,
        range,
        noundef,
        // See `passing`.
        ty: _,
        extension: _,
        byval: _,
        stack_align: _,
        grid_constant: _,
    } = new;
    // The formulas hold a body to the last three.
    let additions = [
        ("noalias", noalias && !old.noalias),
        ("readonly", readonly && !old.readonly),
        ("writeonly", writeonly && !old.writeonly),
        ("captures", !captures.contains(old.captures)),
        ("dereferenceable", dereferenceable > old.dereferenceable),
        ("nonnull", nonnull && !old.nonnull),
        ("align", !has_body && align > old.align),
        ("range", !has_body && range.is_some() && range != old.range),
        ("noundef", !has_body && noundef && !old.noundef),
    ];
    first_that_holds(additions)
}

fn attribute_change(old: &Attributes, new: &Attributes) -> Option<&'static str> {
    let Attributes {
        excluded,
        argmem_only,
        convergent,
        no_return,
        flush_f32,
        unsafe_fp_math,
        target_cpu,
        launch_bounds,
        // The formulas show this.
        cuda_casts: _,
        // These change no result.
        inlining: _,
        keep_unoptimised: _,
        ptx_version: _,
    } = new;
    first_that_holds([
        ("it is promised to have fewer effects", !old.excluded.contains(*excluded)),
        (
            "it is promised to access only its arguments' memory",
            !(old.argmem_only | old.excluded).contains(*argmem_only),
        ),
        ("it is no longer `convergent`", old.convergent && !convergent),
        ("it is promised not to return", *no_return && !old.no_return),
        ("its treatment of subnormal numbers has changed", *flush_f32 != old.flush_f32),
        ("fast-math flags have been added", *unsafe_fp_math && !old.unsafe_fp_math),
        ("its target has changed", *target_cpu != old.target_cpu),
        ("its launch bounds have changed", *launch_bounds != old.launch_bounds),
    ])
}

/// The notes in a body that cannot be followed through a rewrite.
fn body_change(before: Version, after: Version) -> Option<String> {
    let is_unchanged =
        before.function == after.function && before.body_notes().eq(after.body_notes());
    let stands_in_the_way = |note: &&Unread| match note.kind {
        UnreadKind::Promise | UnreadKind::Progress | UnreadKind::Convention => false,
        UnreadKind::Marker | UnreadKind::Unknown => !is_unchanged,
        UnreadKind::Opaque => true,
    };
    let unmodelled = |note: &Unread| format!("it has `{}`, which is not modelled", note.name());
    // The note on a dropped call follows those on its arguments, and has the better name.
    if let Some(note) = after.unread.iter().rfind(stands_in_the_way) {
        return Some(unmodelled(note));
    }
    // Without its declaration, a scope reaches further.
    let widens_a_scope = |note: &Unread| {
        note.name() == "llvm.experimental.noalias.scope.decl" && has_alias_scopes(after.function)
    };
    let kept: FxHashSet<_> = after.body_notes().map(|note| (note.index, &note.text)).collect();
    let is_lost = |note: &&Unread| {
        (!may_be_dropped(note) || widens_a_scope(note)) && !kept.contains(&(note.index, &note.text))
    };
    before.body_notes().find(is_lost).map(dropped)
}

pub(super) fn has_alias_scopes(function: &Function) -> bool {
    function.insts().any(|(_, inst)| !function.facts(inst.op.facts()).disjoint_scopes.is_empty())
}

fn may_be_dropped(note: &Unread) -> bool {
    !matches!(note.kind, UnreadKind::Convention | UnreadKind::Unknown)
}

fn first_that_holds<const N: usize>(cases: [(&str, bool); N]) -> Option<&str> {
    cases.into_iter().find_map(|(name, holds)| holds.then_some(name))
}

fn added(name: &str) -> String {
    format!("it promises more than it did, with `{name}`")
}

fn dropped(note: &Unread) -> String {
    format!("`{}` has been dropped, which is not modelled", note.name())
}
