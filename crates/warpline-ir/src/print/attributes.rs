//! Prints headers and the attributes in them.

use std::fmt::{self, Display};

use super::syntax::{Identifier, Quoted, separated};
use crate::{
    Attributes, Captures, Effects, Extension, Header, Inlining, Linkage, Param, Range, Types,
};

/// What follows `define` or `declare`. Only a definition has names for its parameters.
pub(super) fn header(header: &Header, types: &Types, names: Option<&[String]>) -> impl Display {
    fmt::from_fn(move |f| {
        let signature = &header.signature;
        if header.linkage != Linkage::External && (names.is_some() || !header.is_defined) {
            write!(f, "{} ", header.linkage.keyword())?;
        }
        f.write_str(if header.is_kernel { "ptx_kernel " } else { "" })?;
        let params = separated(signature.params.iter().enumerate(), |f, (index, declared)| {
            write!(f, "{}{}", types.display(declared.ty), param(declared, types))?;
            names.map_or(Ok(()), |names| write!(f, " {}", names[index]))
        });
        let rest = ellipsis(signature.variadic, signature.params.len());
        write!(
            f,
            "{} {}({params}{rest})",
            result(&signature.result, types),
            Identifier('@', &header.name)
        )?;
        function(&header.attributes).fmt(f)
    })
}

pub(super) fn ellipsis(variadic: bool, fixed: usize) -> &'static str {
    match (variadic, fixed) {
        (false, _) => "",
        (true, 0) => "...",
        (true, _) => ", ...",
    }
}

/// Attributes, then the type.
pub(super) fn result(result: &Param, types: &Types) -> String {
    format!("{} {}", param(result, types), types.display(result.ty)).trim_start().to_owned()
}

/// Each attribute with a space before it.
pub(super) fn param(param: &Param, types: &Types) -> impl Display {
    fmt::from_fn(move |f| {
        let words = [
            (param.extension == Some(Extension::Zero), " zeroext"),
            (param.extension == Some(Extension::Sign), " signext"),
            (param.noalias, " noalias"),
            (param.noundef, " noundef"),
            (param.nonnull, " nonnull"),
            (param.readonly && !param.writeonly, " readonly"),
            (param.writeonly && !param.readonly, " writeonly"),
            (param.readonly && param.writeonly, " readnone"),
            (param.grid_constant, " \"nvvm.grid_constant\""),
        ];
        words.iter().filter(|(holds, _)| *holds).try_for_each(|(_, word)| f.write_str(word))?;
        if param.captures != Captures::all() {
            write!(f, " captures({})", captures(param.captures))?;
        }
        if param.dereferenceable > 0 {
            write!(f, " dereferenceable({})", param.dereferenceable)?;
        }
        if let Some(ty) = param.byval {
            write!(f, " byval({})", types.display(ty))?;
        }
        if let Some(align) = param.align {
            write!(f, " align {}", align.bytes())?;
        }
        if let Some(align) = param.stack_align {
            write!(f, " alignstack({})", align.bytes())?;
        }
        param.range.map_or(Ok(()), |Range { start, end }| {
            write!(f, " range(i{} {}, {})", start.width(), start.signed(), end.signed())
        })
    })
}

fn captures(captures: Captures) -> String {
    let [other, returned] = captures.sides().map(|side| {
        match (side.contains(Captures::ADDRESS), side.contains(Captures::PROVENANCE)) {
            (false, false) => "none",
            (true, false) => "address",
            (false, true) => "provenance",
            (true, true) => "address, provenance",
        }
    });
    match other {
        _ if other == returned => other.to_owned(),
        "none" => format!("ret: {returned}"),
        _ => format!("{other}, ret: {returned}"),
    }
}

/// `memory(...)` with a space before it, unless it would promise nothing.
fn memory(effects: Effects, argmem_only: Effects) -> String {
    let access = |effects: Effects| match (
        effects.contains(Effects::READS),
        effects.contains(Effects::WRITES),
    ) {
        (false, false) => "none",
        (true, false) => "read",
        (false, true) => "write",
        (true, true) => "readwrite",
    };
    let other = access(effects - argmem_only);
    let hidden = match other {
        _ if effects.contains(Effects::HIDDEN_STATE) => "readwrite",
        // Reading it counts as reading any memory.
        "read" => "read",
        _ => "none",
    };
    let mut list = other.to_owned();
    for (location, access) in [("argmem", access(effects)), ("inaccessiblemem", hidden)] {
        if access != other {
            list += &format!(", {location}: {access}");
        }
    }
    if list == "readwrite" { String::new() } else { format!(" memory({list})") }
}

/// The attributes that promise no more than these effects, each with a space before it.
pub(super) fn effects(effects: Effects, argmem_only: Effects) -> impl Display {
    fmt::from_fn(move |f| {
        f.write_str(&memory(effects, argmem_only))?;
        let words = [
            (effects.contains(Effects::CONVERGENT), " convergent"),
            (!effects.contains(Effects::MAY_NOT_RETURN), " nounwind willreturn"),
        ];
        words.iter().filter(|(holds, _)| *holds).try_for_each(|(_, word)| f.write_str(word))
    })
}

fn function(attributes: &Attributes) -> impl Display {
    fmt::from_fn(move |f| {
        effects(attributes.effects(), attributes.argmem_only).fmt(f)?;
        let bounds = &attributes.launch_bounds;
        let words = [
            (attributes.excluded.contains(Effects::MAY_FAULT), " speculatable"),
            (attributes.no_return, " noreturn"),
            (attributes.inlining == Inlining::Always, " alwaysinline"),
            (attributes.inlining == Inlining::Never, " noinline"),
            (attributes.keep_unoptimised, " optnone"),
            (attributes.flush_f32, " \"denormal-fp-math-f32\"=\"preserve-sign\""),
            (attributes.unsafe_fp_math, " \"unsafe-fp-math\"=\"true\""),
            (bounds.blocks_are_clusters, " \"nvvm.blocksareclusters\""),
        ];
        words.iter().filter(|(holds, _)| *holds).try_for_each(|(_, word)| f.write_str(word))?;
        if let Some(cpu) = &attributes.target_cpu {
            write!(f, " \"target-cpu\"={}", Quoted(cpu.as_bytes()))?;
        }
        if let Some(version) = attributes.ptx_version {
            write!(f, " \"target-features\"=\"+ptx{version}\"")?;
        }
        let numbers: [(&str, &[u32]); 6] = [
            ("maxntid", &bounds.max_threads),
            ("reqntid", &bounds.required_threads),
            ("cluster_dim", &bounds.cluster_size),
            ("minctasm", bounds.min_blocks_per_sm.as_slice()),
            ("maxnreg", bounds.max_registers.as_slice()),
            ("maxclusterrank", bounds.max_cluster_rank.as_slice()),
        ];
        numbers.iter().filter(|(_, values)| !values.is_empty()).try_for_each(|(name, values)| {
            let values: Vec<_> = values.iter().map(u32::to_string).collect();
            write!(f, " \"nvvm.{name}\"=\"{}\"", values.join(","))
        })
    })
}
