//! The modules that a host has handed over, and what came of them.

use std::sync::LazyLock;

use warpline::{Build, Compiler, Diagnostic, PtxVersion};
use warpline_cuda::Toolkit;

use crate::status::Status;
use crate::{options, pool};

/// The newest NVVM IR that is known. A module may be older, or name none.
pub(crate) const IR_VERSION: [u32; 2] = [2, 0];

#[derive(Default)]
pub(crate) struct Program {
    /// Each with its name.
    modules: Vec<(String, Vec<u8>)>,
    lazy_modules: Vec<(String, Vec<u8>)>,
    pub(crate) ptx: String,
    pub(crate) log: String,
}

impl Program {
    pub(crate) fn add(
        &mut self,
        ir: &[u8],
        name: Option<String>,
        is_lazy: bool,
    ) -> Result<(), Status> {
        // Callers in C often count the end of a string. Bitcode does not begin as text does.
        let ir = if ir.first().is_some_and(u8::is_ascii) && !ir.starts_with(b"BC") {
            ir.strip_suffix(b"\0").unwrap_or(ir)
        } else {
            ir
        };
        if ir.is_empty() {
            return Err(Status::InvalidInput);
        }
        let mut copy = Vec::new();
        copy.try_reserve_exact(ir.len()).map_err(|_| Status::OutOfMemory)?;
        copy.extend(ir);
        let name = name.filter(|it| !it.is_empty()).unwrap_or("<unnamed>".into());
        if is_lazy { &mut self.lazy_modules } else { &mut self.modules }.push((name, copy));
        Ok(())
    }

    pub(crate) fn verify(&mut self, options: &[String]) -> Result<(), Status> {
        let errors = self.with_compiler(options, |_, compiler| compiler.check())?;
        self.log = log(&errors);
        if errors.is_empty() { Ok(()) } else { Err(Status::InvalidIr) }
    }

    pub(crate) fn compile(&mut self, options: &[String]) -> Result<(), Status> {
        self.ptx.clear();
        let (build, has_version) = self.with_compiler(options, |program, compiler| {
            (program.build(compiler), compiler.options().ptx_version.is_some())
        })?;
        self.log = log(&build.diagnostics);
        self.ptx = build.output.ok_or(Status::Compilation)?;
        if !has_version {
            raise_version_for_assembly(&mut self.ptx);
        }
        Ok(())
    }

    /// A JIT adds libdevice to every kernel, and linking it would take a fifth of a small one's time.
    fn build(&self, compiler: &mut Compiler) -> Build {
        if !self.lazy_modules.is_empty() && compiler.has_only_unrelated_libraries() {
            compiler.set_program(&self.modules, &[]);
            let build = compiler.compile();
            if !build.needs_libdevice {
                return build;
            }
            compiler.set_program(&self.modules, &self.lazy_modules);
        }
        compiler.compile()
    }

    fn with_compiler<T>(
        &mut self,
        options: &[String],
        work: impl FnOnce(&Program, &mut Compiler) -> T,
    ) -> Result<T, Status> {
        self.log.clear();
        if self.modules.is_empty() {
            return Err(Status::NoModuleInProgram);
        }
        let options =
            options::parse(options).map_err(|it| self.fail(Status::InvalidOption, &it))?;
        let result = pool::with_compiler(options, |compiler| {
            compiler.set_program(&self.modules, &self.lazy_modules);
            match compiler.nvvm_ir_version() {
                Some(version) if version > IR_VERSION => Err(version),
                _ => Ok(work(self, compiler)),
            }
        });
        result.map_err(|[major, minor]| {
            let reason = format!("NVVM IR {major}.{minor} is newer than any that warpline knows");
            self.fail(Status::IrVersionMismatch, &reason)
        })
    }

    fn fail(&mut self, status: Status, reason: &str) -> Status {
        self.log = format!("error: {reason}\n");
        status
    }
}

fn log(diagnostics: &[Diagnostic]) -> String {
    diagnostics.iter().map(|it| format!("{it}\n").replace('\0', " ")).collect()
}

/// The lowest version that serves suits most drivers. But nobody knows what inline assembly needs,
/// and its author could count on the toolkit's.
fn raise_version_for_assembly(ptx: &mut String) {
    const CUDA_12: u32 = 80;
    static INSTALLED: LazyLock<Option<PtxVersion>> = LazyLock::new(|| {
        let number = Toolkit::find(None, None).map_or(CUDA_12, |it| it.release.ptx_version());
        PtxVersion::newest_up_to(number)
    });
    let declared =
        ptx.lines().find_map(|it| it.strip_prefix(".version ")?.parse::<PtxVersion>().ok());
    if ptx.contains("// begin inline asm")
        && let (Some(declared), Some(installed)) = (declared, *INSTALLED)
        && declared < installed
    {
        *ptx = ptx.replacen(&format!(".version {declared}"), &format!(".version {installed}"), 1);
    }
}
