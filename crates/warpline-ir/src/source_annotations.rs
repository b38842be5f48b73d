//! `llvm.global.annotations`, where clang lists each `__attribute__((annotate(...)))`.
//!
//! The CUDA prelude says through it what clang has no attribute for, under the name that LLVM has:
//! `annotate("nvvm.maxnreg", 32u)` on a kernel, or `annotate("nvvm.managed")` on a variable.

use crate::{Global, Module, Name, Relocation, Variable, VariableKind};

/// The pointers' worth of bytes in an entry: the global, the text, the file, the line, the arguments.
const FIELDS: u64 = 5;

struct Annotation {
    global: Name,
    key: String,
    values: Vec<u32>,
}

impl Module {
    pub(crate) fn apply_source_annotations(&mut self) {
        let Some(list) = self.defined_variable(b"llvm.global.annotations") else { return };
        let pointers = list.initializer.as_ref().map_or(&[][..], |list| &list.relocations);
        let entry_of = |pointer: &Relocation| pointer.position / (FIELDS * pointer.size.max(1));
        let entries = pointers.chunk_by(|a, b| entry_of(a) == entry_of(b));
        let annotations: Vec<_> = entries.filter_map(|entry| self.annotation(entry)).collect();
        for Annotation { global, key, values } in annotations {
            match self.globals.get_mut(&global) {
                Some(Global::Function(header)) => {
                    header.attributes.launch_bounds.set(&key, &values)
                }
                Some(Global::Variable(variable)) if key == "managed" => {
                    variable.kind = VariableKind::Managed;
                }
                _ => {}
            }
        }
    }

    fn annotation(&self, entry: &[Relocation]) -> Option<Annotation> {
        let [global, text, _file, arguments @ ..] = entry else { return None };
        let text = &self.defined_variable(text.symbol.as_bytes())?.initializer.as_ref()?.bytes;
        let key = str::from_utf8(text.strip_prefix(b"nvvm.")?).ok()?.to_owned();
        let values = match arguments {
            [arguments] => self.words(self.defined_variable(arguments.symbol.as_bytes())?)?,
            _ => Vec::new(),
        };
        Some(Annotation { global: global.symbol.clone(), key, values })
    }

    /// The contents of a variable of one to three 32-bit numbers.
    fn words(&self, variable: &Variable) -> Option<Vec<u32>> {
        let size = Some(self.types.store_size(variable.ty)).filter(|&size| size <= 12)?;
        let mut bytes = variable.initializer.as_ref()?.bytes.clone();
        bytes.resize(size as usize, 0);
        Some(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
    }

    fn defined_variable(&self, name: &[u8]) -> Option<&Variable> {
        match self.globals.get(name)? {
            Global::Variable(variable) if variable.initializer.is_some() => Some(variable),
            _ => None,
        }
    }
}
