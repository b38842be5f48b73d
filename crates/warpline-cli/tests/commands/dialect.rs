//! CUDA source means what it means under nvcc.
//!
//! Each file in `test_data/dialect` says in comments what its PTX `has:` and `lacks:`, and which
//! `flags:` it needs. If it has a kernel `check`, one thread runs that, and its assertions must hold.

use std::fs;
use std::path::{Path, PathBuf};

use warpline_cuda::Toolkit;

use crate::Folder;

fn from_root(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

#[test]
#[ignore = "needs clang and ptxas"]
fn each_sample_compiles_and_computes_as_it_says() {
    let folder = Folder::new();
    folder.write("check.json", r#"{"launches": [{"kernel": "check", "args": []}]}"#);
    for entry in fs::read_dir(from_root("test_data/dialect")).unwrap() {
        let entry = entry.unwrap();
        let name = entry.file_name().into_string().unwrap();
        let source = fs::read_to_string(entry.path()).unwrap();
        let directives = |word| source.lines().filter_map(move |line| line.strip_prefix(word));
        let flags: String = directives("// flags:").collect();
        folder.write(&name, &source);
        folder.succeed(&format!(
            "warpline build {name} --arch sm_90 {flags} --cache-dir cache -o k.ptx"
        ));

        let ptx = folder.read("k.ptx");
        directives("// has: ")
            .for_each(|it| assert!(ptx.contains(it), "{name} lacks {it}:\n{ptx}"));
        directives("// lacks: ")
            .for_each(|it| assert!(!ptx.contains(it), "{name} has {it}:\n{ptx}"));
        folder.succeed("ptxas -O0 -arch $(sed -n 's/^.target //p' k.ptx) k.ptx");
        if source.contains("void check()") {
            folder.succeed("warpline run k.ptx check.json");
        }
    }
}

/// clang on the prelude as it is in the repository, where it is no system header.
fn clang(arguments: &str) -> String {
    let prelude = from_root("crates/warpline-cuda/prelude");
    let prelude = prelude.display();
    let toolkit = Toolkit::find(None, None).unwrap();
    let headers: String =
        toolkit.include_dirs().iter().map(|it| format!(" -isystem '{it}'")).collect();
    format!(
        "clang-22 -x cuda -nocudainc -nocudalib --cuda-path='{}' -Wno-unknown-cuda-version {headers} \
         -I '{prelude}' -idirafter '{prelude}/missing' -include warpline.h -fsyntax-only \
         -D__CUDACC_VER_MAJOR__={} -D__CUDACC_VER_MINOR__={} {arguments}",
        toolkit.root, toolkit.release.major, toolkit.release.minor
    )
}

#[test]
#[ignore = "needs clang"]
fn the_prelude_has_no_warning_on_either_side() {
    let folder = Folder::new();
    folder.write(
        "k.cu",
        "#include <cuda_profiler_api.h>
         #include <cudaProfiler.h>
         float host(int n, float x) { return isfinite(x) ? max(x, 1.0) + min(n, 2u) + rsqrtf(x) : 0; }
         __host__ __device__ double both(float x, int n) { return pow(x, n) + max(n, 1); }
         __global__ void device(int *p) {
           __stcs(p, __ldcg(p) + __vadd4(1, 2) + __nv_atomic_load_n(p, __NV_ATOMIC_ACQUIRE));
         }",
    );
    // The oldest language and GPU, the newest, and the host.
    for side in [
        "--cuda-device-only --cuda-gpu-arch=sm_52 --cuda-feature=+ptx88 -std=c++11",
        "--cuda-device-only --cuda-gpu-arch=sm_120a --cuda-feature=+ptx88 -std=c++20",
        "--cuda-host-only --cuda-gpu-arch=sm_90 -std=c++17",
    ] {
        folder.succeed(&clang(&format!("{side} -Wall -Wextra -Werror k.cu")));
    }
}

#[test]
#[ignore = "needs clang"]
fn host_code_with_a_managed_variable_is_refused() {
    let folder = Folder::new();
    folder.write("k.cu", "__managed__ int counter;");
    let (status, printed) = folder.run(&clang("--cuda-host-only --cuda-gpu-arch=sm_90 k.cu"));
    assert!(status == 1 && printed.contains("k.cu:1:1: error: warpline cannot"), "{printed}");
}
