//! CUDA source as a compiler's input. It is translated outside the [`Compiler`], which reads no file.

use camino::{Utf8Path, Utf8PathBuf};
use warpline_cuda::tool::Stop;
use warpline_cuda::{Clang, Product, Side, SourceOptions, Standby, Translation};

use crate::{Compiler, Options, PtxVersion, demangle};

/// The path of libdevice, for [`Compiler::set_library`].
///
/// If `CUDA_HOME` or `CUDA_PATH` is set, only the toolkits that they name are tried. Otherwise it
/// is the toolkit of a `ptxas` on the `PATH`, or one of the places where packages install it.
pub fn find_libdevice() -> Option<Utf8PathBuf> {
    warpline_cuda::find_libdevice(None)
}

/// Whether an input is CUDA source rather than IR.
pub fn is_source(path: &Utf8Path) -> bool {
    path.extension() == Some("cu")
}

/// Runs clang on `path`, and prepares `compiler` for the IR.
pub fn translate(
    compiler: &mut Compiler,
    path: &Utf8Path,
    standby: Option<&mut Standby>,
    stop: Stop<'_>,
) -> anyhow::Result<Translation> {
    let clang = Clang::find(&source_options(compiler.options()), compiler.options().cache())?;
    compiler.set_options(as_under_nvcc(compiler.options().clone(), &clang));
    let arch = compiler.options().arch.map_or(warpline_ptx::Arch::DEFAULT, |arch| arch.0);
    clang.translate(path, Side::Device(&arch.to_string()), Product::Code, standby, stop)
}

/// ptxas's messages, with the readable form after each mangled name in an error or a warning.
pub fn with_readable_names(messages: &str) -> String {
    let explain = |word: &str| match demangle::readable(word) {
        readable if readable != word => format!("{word}' aka '{readable}"),
        same => same,
    };
    // Tools read the lines that only inform.
    let rewrite = |line: &str| {
        if line.starts_with("ptxas info") {
            return line.to_owned();
        }
        line.split('\'').map(explain).collect::<Vec<_>>().join("'")
    };
    messages.split_inclusive('\n').map(rewrite).collect()
}

/// What messages call the IR that a front end made of `path`.
pub fn ir_name(path: &Utf8Path) -> String {
    format!("<IR of {path}>")
}

/// libdevice takes its float modes from the module that clang writes.
fn source_options(options: &Options) -> SourceOptions {
    let mut source = options.source.clone();
    source
        .clang_args
        .extend(options.floats.flush_to_zero.then(|| "-fgpu-flush-denormals-to-zero".into()));
    source
}

/// `options`, with nvcc's choices where they make none.
pub fn as_under_nvcc(mut options: Options, clang: &Clang) -> Options {
    for folder in clang.system_include_dirs() {
        if !options.system_include_dirs.contains(&folder) {
            options.system_include_dirs.push(folder);
        }
    }
    // Inline assembly may use whatever the toolkit's headers take for granted.
    let newest = || PtxVersion::newest_up_to(clang.toolkit.release.ptx_version());
    Options { ptx_version: options.ptx_version.or_else(newest), whole_program: true, ..options }
}
