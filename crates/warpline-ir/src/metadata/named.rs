//! The named lists that say something of a module's globals, or of the module as a whole.

use super::{Metadata, Nodes};
use crate::{Global, Header, Linkage, Module, Name, Variable, VariableKind};

impl Nodes {
    /// Applies a list such as `!nvvm.annotations`, if it is one that means something to us.
    pub(crate) fn apply_named(&self, name: &[u8], entries: &[Metadata], module: &mut Module) {
        for entry in entries {
            match name {
                b"nvvm.annotations" => self.apply_annotation(entry, module),
                b"llvm.module.flags" => self.apply_module_flag(entry, module),
                b"nvvmir.version" => self.apply_version(entry, module),
                _ => return,
            }
        }
        if name == b"nvvmir.version" {
            keep_available_definitions(module);
        }
    }

    fn apply_version(&self, entry: &Metadata, module: &mut Module) {
        if let [major, minor, ..] = self.operands(entry)
            && let (Some(major), Some(minor)) = (major.small_int(), minor.small_int())
        {
            module.nvvm_ir_version = module.nvvm_ir_version.max(Some([major, minor]));
        }
    }

    /// Applies one entry of `!llvm.module.flags`.
    fn apply_module_flag(&self, entry: &Metadata, module: &mut Module) {
        if let [_, Metadata::String(name), value] = self.operands(entry)
            && name.as_bytes() == b"nvvm-reflect-ftz"
        {
            module.reflect_ftz = value.small_int() != Some(0u32);
        }
    }

    /// Applies one entry of `!nvvm.annotations`: a global, then pairs of a key and a value.
    fn apply_annotation(&self, entry: &Metadata, module: &mut Module) {
        let [Metadata::Global(name), pairs @ ..] = self.operands(entry) else { return };
        let Some(global) = module.globals.get_mut(name) else { return };
        for pair in pairs.chunks(2) {
            let [Metadata::String(key), value] = pair else { continue };
            match global {
                Global::Function(header) => self.annotate_function(header, key, value),
                Global::Variable(variable) if value.small_int() == Some(1u32) => {
                    let kind = VariableKind::from_keyword(key.as_bytes());
                    variable.kind = kind.unwrap_or(variable.kind);
                }
                _ => {}
            }
        }
    }

    fn annotate_function(&self, header: &mut Header, key: &Name, value: &Metadata) {
        let signature = &mut header.signature;
        match (key.as_bytes(), value.small_int::<u32>()) {
            (b"kernel", Some(flag)) => header.is_kernel |= flag != 0,
            (b"align", Some(packed)) => signature.set_packed_align(packed),
            (b"grid_constant", _) => {
                for number in self.operands(value).iter().filter_map(Metadata::small_int::<usize>) {
                    let index = number.wrapping_sub(1);
                    if let Some(param) = signature.params.get_mut(index) {
                        param.grid_constant = true;
                    }
                }
            }
            (_, Some(bound)) => header.attributes.launch_bounds.set(&key.to_string(), &[bound]),
            _ => {}
        }
    }
}

/// In NVVM IR an `available_externally` definition is emitted, as `.weak`.
fn keep_available_definitions(module: &mut Module) {
    for global in module.globals.values_mut() {
        if let Global::Function(Header { linkage, .. }) | Global::Variable(Variable { linkage, .. }) =
            global
            && *linkage == Linkage::AvailableExternally
        {
            *linkage = Linkage::LinkOnceOdr;
        }
    }
}
