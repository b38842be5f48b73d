//! Where NVIDIA's library of mathematical functions is installed.

use std::env;
use std::path::PathBuf;

use camino::Utf8PathBuf;

/// The path of libdevice, for [`Compiler::set_library`](crate::Compiler::set_library).
///
/// If `CUDA_HOME` or `CUDA_PATH` is set, only the toolkits that they name are tried. Otherwise it
/// is the toolkit of a `ptxas` on the `PATH`, or one of the places where packages install it.
pub fn find_libdevice() -> Option<Utf8PathBuf> {
    const IN_TOOLKIT: &str = "nvvm/libdevice/libdevice.10.bc";
    const USUAL_PLACES: [&str; 4] = [
        "/usr/local/cuda/nvvm/libdevice/libdevice.10.bc",
        "/opt/cuda/nvvm/libdevice/libdevice.10.bc",
        "/usr/lib/cuda/nvvm/libdevice/libdevice.10.bc",
        "/usr/lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc",
    ];
    let named = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os);
    let mut candidates: Vec<_> =
        named.filter(|it| !it.is_empty()).map(|it| PathBuf::from(it).join(IN_TOOLKIT)).collect();
    if candidates.is_empty() {
        let path = env::var_os("PATH").unwrap_or_default();
        let ptxas = format!("ptxas{}", env::consts::EXE_SUFFIX);
        let tools = env::split_paths(&path).filter_map(|it| it.join(&ptxas).canonicalize().ok());
        candidates.extend(tools.filter_map(|it| Some(it.parent()?.parent()?.join(IN_TOOLKIT))));
        candidates.extend(USUAL_PLACES.map(PathBuf::from));
    }
    candidates.into_iter().filter(|path| path.is_file()).find_map(|path| path.try_into().ok())
}
