//! Shared variables that start as zero. PTX has no initialiser for them, so each kernel that may
//! use one clears it first.

use warpline_ir::{AddrSpace, Module, Name, Variable};

use super::needs::Needs;
use super::variables::is_defined;
use super::{AssembleError, header_of};
use crate::Code;
use crate::text::Text;

const START: &str = "\t{
\t.reg .b32 %rank, %threads, %size, %at, %end;
\t.reg .pred %more;
\tmov.u32 %rank, %tid.z;
\tmov.u32 %threads, %ntid.z;
";

pub(super) struct Zeroed<'a> {
    module: &'a Module,
    variables: Vec<(&'a Name, &'a Variable)>,
}

impl<'a> Zeroed<'a> {
    pub(super) fn among(module: &'a Module, all: &[(&'a Name, &'a Variable)]) -> Zeroed<'a> {
        let is_zeroed = |(_, variable): &(_, &Variable)| {
            variable.space == AddrSpace::SHARED
                && is_defined(variable)
                && variable.initializer.as_ref().is_some_and(|it| !it.is_undefined)
        };
        Zeroed { module, variables: all.iter().copied().filter(is_zeroed).collect() }
    }

    /// The code of a kernel that has any to clear.
    pub(super) fn with_prologue(
        &self,
        name: &'a Name,
        code: &Code,
        needs: &Needs<'a>,
    ) -> Option<Code> {
        if self.variables.is_empty() || !self.is_kernel(name) {
            return None;
        }
        let needed = needs.of(&[name]);
        let may_call_any =
            needed.iter().filter_map(|name| needs.code_of(name)).any(Code::has_indirect_call);
        let used = self.variables.iter().filter(|(name, _)| may_call_any || needed.contains(name));
        let mut used = used.peekable();
        used.peek()?;

        let body = code.body_start();
        let mut text = Text::default();
        text.append_part(&code.text, 0..body);
        text.push(START);
        for axis in ["y", "x"] {
            writeln!(text, "\tmov.u32 %size, %ntid.{axis};\n\tmov.u32 %at, %tid.{axis};");
            text.push("\tmad.lo.u32 %rank, %rank, %size, %at;\n");
            text.push("\tmul.lo.u32 %threads, %threads, %size;\n");
        }
        for (label, (name, variable)) in used.enumerate() {
            self.clear(name, variable, label, &mut text);
        }
        text.push("\tbar.sync 0;\n\t}\n");
        text.append_part(&code.text, body..code.text.string.len());
        Some(Code { text, demands: code.demands.clone(), ..*code })
    }

    /// The block's threads take its words in turn.
    fn clear(&self, name: &Name, variable: &Variable, label: usize, text: &mut Text) {
        let size = self.module.types.size_of(variable.ty);
        let unit = if size.is_multiple_of(4) && variable.align.bytes() >= 4 { 4 } else { 1 };
        text.push("\tmov.u32 %at, ");
        text.push_name(name);
        write!(
            text,
            ";
\tadd.u32 %end, %at, {size};
\tmad.lo.u32 %at, %rank, {unit}, %at;
$L{label}:
\tsetp.lt.u32 %more, %at, %end;
\t@%more st.shared.b{bits} [%at], 0;
\tmad.lo.u32 %at, %threads, {unit}, %at;
\t@%more bra $L{label};
",
            bits = 8 * unit
        );
    }

    /// Of those that another module's kernel could reach through one of `roots`.
    pub(super) fn warnings(&self, roots: &[&'a Name], needs: &Needs<'a>) -> Vec<AssembleError> {
        if self.variables.is_empty() {
            return Vec::new();
        }
        let is_function =
            |name: &&Name| header_of(self.module, name).is_some_and(|it| !it.is_kernel);
        let exported = needs.of(&roots.iter().copied().filter(is_function).collect::<Vec<_>>());
        let warning = |&(name, _): &(&Name, _)| AssembleError {
            global: name.clone(),
            message: format!(
                "a visible function uses `@{name}`, which starts as zero only in this module's kernels"
            ),
        };
        self.variables.iter().filter(|(name, _)| exported.contains(name)).map(warning).collect()
    }

    fn is_kernel(&self, name: &Name) -> bool {
        header_of(self.module, name).is_some_and(|header| header.is_kernel)
    }
}
