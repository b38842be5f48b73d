//! From the code of all functions to what a build hands out: modules, and their kernels.

use warpline_ir::{Header, Module, Name, Type, Types};
use warpline_ptx::{AssembleError, Code, Target, assemble, parameter_layout, partition};

use crate::{Arch, Build, Kernel, Parameter, ParameterKind, Part};

/// Fills in the PTX of `build`, and returns the warnings.
pub(super) fn fill(
    build: &mut Build,
    module: &Module,
    functions: &[(&Name, &Code)],
    roots: &[&Name],
    target: Target,
    is_per_kernel: bool,
) -> Result<Vec<AssembleError>, AssembleError> {
    // Even for parts, so that the same modules are refused, and each warning comes once.
    let whole = assemble(module, functions, roots, target)?;
    let describe = |(name, header)| kernel(name, header, &module.types);
    if is_per_kernel {
        let names: Vec<_> = whole.kernels.iter().map(|(_, header)| &header.name).collect();
        for part in partition(module, functions, &names) {
            let mut assembly = assemble(&part.module, &part.functions, &part.kernels, target)?;
            // A kernel that another launches from the device has a part of its own too.
            assembly.kernels.retain(|(_, header)| part.kernels.contains(&&header.name));
            let kernels = assembly.kernels.iter().map(|(name, _)| name.clone()).collect();
            build.parts.push(Part { kernels, ptx: assembly.ptx });
            let describe = |(name, header)| kernel(name, header, &module.types);
            build.kernels.extend(assembly.kernels.into_iter().map(describe));
        }
    } else {
        build.kernels = whole.kernels.into_iter().map(describe).collect();
        build.output = Some(whole.ptx);
    }
    build.arch = Some(Arch(target.arch));
    Ok(whole.warnings)
}

fn kernel(name: String, header: &Header, types: &Types) -> Kernel {
    let parameters = header.signature.params.iter().filter_map(|param| {
        let (size, align) = parameter_layout(param, types)?;
        let kind = match param.byval.unwrap_or(param.ty) {
            Type::Int(_) => ParameterKind::Integer,
            Type::Float(_) => ParameterKind::Float,
            Type::Ptr(_) => ParameterKind::Pointer,
            _ => ParameterKind::Aggregate,
        };
        Some(Parameter { kind, size, align })
    });
    Kernel { name, parameters: parameters.collect() }
}
