//! How parameters and results are passed, and how a function is declared. Both are llc's, so that
//! launch code and separately compiled PTX work with either compiler.

use warpline_ir::{AddrSpace, Align, Float, Header, Linkage, Param, Signature, Type, Types};

use crate::Requirement;
use crate::expand::{Builder, space_suffix};
use crate::text::Text;

pub(crate) const RESULT: &str = "func_retval0";

/// Arguments are stored at fixed offsets, so copying one cannot be a loop.
pub(crate) const MAX_ARGUMENT_BYTES: u64 = 1 << 20;

/// The `.param` variable that carries a value.
#[derive(Clone, Copy)]
pub(crate) enum ParamVar {
    Scalar { bits: u16 },
    Bytes { size: u64, align: Align },
}

impl ParamVar {
    /// `None` if there is nothing to carry.
    pub(crate) fn of(param: &Param, types: &Types, is_kernel: bool) -> Option<ParamVar> {
        const MAX_ALIGN: u64 = 128;
        let ty = param.byval.unwrap_or(param.ty);
        match ty {
            Type::Void => None,
            Type::Int(..=64) | Type::Ptr(_) | Type::Float(Float::Single | Float::Double)
                if param.byval.is_none() =>
            {
                let bits = types.bits_of(ty).next_power_of_two() as u16;
                Some(ParamVar::Scalar { bits: bits.max(if is_kernel { 8 } else { 32 }) })
            }
            _ => {
                let natural = types.align_of(ty).min(Align::of(MAX_ALIGN));
                let stated = param.byval.and(param.align).unwrap_or(Align::ONE);
                let align = param.stack_align.unwrap_or(natural.max(stated));
                let size = types.size_of(ty);
                (size > 0).then_some(ParamVar::Bytes { size, align })
            }
        }
    }

    /// What stands before and after the variable's name in its declaration.
    pub(crate) fn declarator(self) -> (String, String) {
        match self {
            ParamVar::Scalar { bits } => (format!(".param .b{bits} "), String::new()),
            ParamVar::Bytes { size, align } => {
                (format!(".param .align {} .b8 ", align.bytes()), format!("[{size}]"))
            }
        }
    }
}

/// The size and alignment in bytes of a kernel's parameter, unless there is nothing to pass.
pub fn parameter_layout(param: &Param, types: &Types) -> Option<(u64, u64)> {
    Some(match ParamVar::of(param, types, true)? {
        ParamVar::Scalar { bits } => ((bits / 8).into(), (bits / 8).into()),
        ParamVar::Bytes { size, align } => (size, align.bytes()),
    })
}

/// The parameters as they are passed: a variadic function also gets a pointer to the rest.
pub(crate) fn passed_params(signature: &Signature) -> impl Iterator<Item = Param> {
    signature.params.iter().cloned().chain(signature.variadic.then(|| Param::new(Type::PTR)))
}

pub(crate) fn linkage_directive(linkage: Linkage, is_defined: bool) -> &'static str {
    match linkage {
        _ if !is_defined => ".extern ",
        Linkage::External => ".visible ",
        Linkage::Internal | Linkage::Private => "",
        _ => ".weak ",
    }
}

/// Everything up to the body or the semicolon.
pub(crate) fn write_signature(out: &mut Text, header: &Header, types: &Types) {
    out.push(linkage_directive(header.linkage, header.is_defined));
    out.push(if header.is_kernel { ".entry " } else { ".func " });
    if let Some(var) = ParamVar::of(&header.signature.result, types, false) {
        let (before, after) = var.declarator();
        write!(out, "({before}{RESULT}{after}) ");
    }
    out.push_name(&header.name);

    let mut is_first = true;
    for (index, param) in passed_params(&header.signature).enumerate() {
        let Some(var) = ParamVar::of(&param, types, header.is_kernel) else { continue };
        out.push(if is_first { "(\n\t" } else { ",\n\t" });
        is_first = false;
        write_param(out, header, index, &param, var);
    }
    out.push(if is_first { "()" } else { "\n)" });
}

fn write_param(out: &mut Text, header: &Header, index: usize, param: &Param, var: ParamVar) {
    let after = if let ParamVar::Scalar { bits } = var
        && header.is_kernel
    {
        write_kernel_scalar(out, param, bits);
        String::new()
    } else {
        let (before, after) = var.declarator();
        out.push(&before);
        after
    };
    out.push_name(&header.name);
    out.push("_param_");
    out.push_number(index);
    out.push(&after);
}

fn write_kernel_scalar(out: &mut Text, param: &Param, bits: u16) {
    out.push(if let Type::Float(_) = param.ty { ".param .f" } else { ".param .u" });
    out.push_number(bits);
    if let Type::Ptr(space) = param.ty {
        let can_be_named = !matches!(space, AddrSpace::PARAM | AddrSpace::SHARED_CLUSTER);
        let space = space_suffix(space).filter(|_| can_be_named).unwrap_or_default();
        out.push(if space.is_empty() { " .ptr" } else { " .ptr " });
        out.push(space);
        out.push(" .align ");
        out.push_number(param.align.unwrap_or(Align::ONE).bytes());
    }
    out.push(" ");
}

/// A kernel's launch bounds, each on a new line.
pub(crate) fn write_launch_bounds(out: &mut Text, header: &Header, builder: &mut Builder) {
    let bounds = &header.attributes.launch_bounds;
    let mut directive = |name: &str, values: &[u32]| {
        for (index, value) in values.iter().enumerate() {
            if index == 0 { write!(out, "\n.{name} {value}") } else { write!(out, ", {value}") }
        }
    };
    directive("reqntid", &bounds.required_threads);
    // ptxas rejects the two together, and the exact size says more.
    if bounds.required_threads.is_empty() {
        directive("maxntid", &bounds.max_threads);
    }
    directive("minnctapersm", bounds.min_blocks_per_sm.as_slice());
    directive("maxnreg", bounds.max_registers.as_slice());
    let names_clusters = !bounds.cluster_size.is_empty() || bounds.max_cluster_rank.is_some();
    // Like llc, leave out what only a GPU with clusters could honour.
    if !names_clusters || !builder.try_use(Requirement::new(90, 78)) {
        return;
    }
    let is_exact = bounds.cluster_size.first().is_some_and(|&size| size != 0);
    if is_exact {
        directive("reqnctapercluster", &bounds.cluster_size);
    } else {
        directive("maxclusterrank", bounds.max_cluster_rank.as_slice());
    }
    if bounds.blocks_are_clusters {
        builder.require(Requirement::new(90, 90), "`nvvm.blocksareclusters`");
        out.push("\n.blocksareclusters");
    } else if !bounds.cluster_size.is_empty() {
        out.push("\n.explicitcluster");
    }
}
