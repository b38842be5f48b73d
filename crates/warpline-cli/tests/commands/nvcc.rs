//! warpline in the place of nvcc. A stand-in for the runtime shows what a program would launch.

use crate::Folder;

const LAUNCHES: &str = r#"
#include "scale.h"
__constant__ int bias;
namespace { __global__ void hidden(int *p) { *p = SCALE + bias; } }
template <class Body> __global__ void apply(Body body) { body(); }
void other();
extern "C" int plain();
int main() {
  int *p = nullptr;
  hidden<<<1, 2>>>(p);
  apply<<<1, 3>>>([p] __device__ { *p = (__CUDA_ARCH_LIST__); });
  other();
  printf("%s %d\n", NAME, plain());
}
"#;

fn with_runtime() -> Folder {
    let folder = Folder::new();
    folder.write("runtime.c", include_str!("nvcc/runtime.c"));
    folder.succeed("gcc -w -c runtime.c");
    folder
}

/// A toolkit that is only good enough to be found, with an nvcc that prints its arguments.
fn with_mock_toolkit() -> Folder {
    let folder = Folder::new();
    folder.install("cuda/bin/ptxas", "echo release 13.0, V13.0.48");
    folder.install("cuda/bin/nvcc", "echo nvcc got \"$@\"; exit 7");
    folder.write("cuda/include/cuda_runtime.h", "");
    folder.succeed("mkdir links && ln -s \"$(command -v warpline)\" links/nvcc");
    folder
}

#[test]
fn what_cannot_be_honoured_goes_to_nvcc_with_one_line() {
    let folder = with_mock_toolkit();
    for (arguments, reason) in [
        ("-c -G k.cu", "warpline cannot honour `-G`"),
        ("-dlto k.cu", "warpline cannot honour `-dlto`"),
        ("-c -rdc=true k.cu", "warpline cannot honour `--relocatable-device-code=true`"),
        ("-c -fPIC k.cu", "warpline does not know the flag `-fPIC`"),
        ("-c k.ptx", "warpline does not know what k.ptx is"),
        ("-c -Xcompiler -fsanitize=address k.cu", "warpline cannot honour `-fsanitize=address`"),
    ] {
        let expected = format!("nvcc got {arguments}\nnote: {reason}; nvcc does this command\n");
        assert_eq!(folder.run(&format!("warpline cuda/bin/nvcc {arguments}")), (7, expected));
    }
    folder.write("device.o", "__cudaRegisterLinkedBinary_1");
    assert!(
        folder.run("warpline cuda/bin/nvcc device.o").1.contains("device.o needs a device link")
    );
    let without_clang = folder.run("WARPLINE_CLANG=gone warpline cuda/bin/nvcc -c k.cu");
    assert!(without_clang.0 == 7 && without_clang.1.contains("`gone --version` does not run"));
}

#[test]
fn a_link_named_nvcc_never_calls_itself() {
    let folder = with_mock_toolkit();
    folder.install("wrapper/nvcc", "exec links/nvcc \"$@\"");
    let run = |toolkit| folder.run(&format!("PATH=links:wrapper CUDA_HOME={toolkit} nvcc -G k.cu"));
    let (code, printed) = run("cuda");
    assert_eq!((code, printed.lines().next()), (7, Some("nvcc got -G k.cu")));
    assert_eq!(printed.lines().count(), 2);
    let (code, printed) = run("nowhere");
    assert!(code == 1 && printed.ends_with("and there is no nvcc to do it\n"), "{printed}");
}

#[test]
#[ignore = "needs clang, GCC and the CUDA toolkit"]
fn a_program_registers_and_launches_its_kernels_beside_nvccs() {
    let folder = with_runtime();
    folder.write("my src/main.cu", LAUNCHES);
    folder.write("my include/scale.h", "#define SCALE 3\n");
    folder.write("other.cu", "__global__ void theirs() {}\nvoid other() { theirs<<<1, 4>>>(); }");
    folder.write(
        "plain.c",
        "#include <cuda_runtime_api.h>\nint plain(void) { return CUDART_VERSION > 0; }",
    );
    folder.write("flags", "-I\"my include\" '-DNAME=\"a,b\"'\r\n--extended-lambda\r\n");
    folder.succeed("nvcc -c other.cu");
    let compile = "warpline nvcc -c 'my src/main.cu' --options-file flags -O2 -g -MMD -MP \
        -gencode arch=compute_80,code=sm_86 -gencode 'arch=compute_90,code=[sm_90,compute_90]' \
        --default-stream per-thread -Xcompiler=-Wall,-march=native -Werror all-warnings -w";
    assert_eq!(folder.succeed(compile), "");
    assert_eq!(
        folder.read("main.d"),
        "main.o: \\\n  my\\ src/main.cu \\\n  my\\ include/scale.h\nmy\\ include/scale.h:\n"
    );
    folder.succeed("warpline nvcc main.o other.o plain.c runtime.o -cudart none -o app");
    let printed = folder.succeed("./app");
    let lines: Vec<_> = printed.lines().collect();
    let [_, _, _, hidden, apply, ..] = lines[..] else { panic!("{printed}") };
    assert_eq!(lines[..3], ["image ba55ed50", "variable bias", "image ba55ed50"]);
    assert_eq!(lines[5..], ["launch _Z6theirsv 4", "a,b 1"]);

    let images = folder.succeed("cuobjdump -lelf -lptx main.o | grep -o 'sm_.*' | xargs");
    assert_eq!(images, "sm_86.cubin sm_90.cubin sm_90.ptx\n");
    let code = folder.succeed("cuobjdump -sass -arch sm_86 app");
    for launch in [hidden, apply] {
        let name = launch.strip_prefix("launch per thread ").unwrap().split(' ').next().unwrap();
        assert!(code.contains(&format!("Function : {name}\n")), "{name}");
    }
    assert!(code.contains("0x384"), "each GPU's code sees the whole list, which ends in 900");

    folder.succeed("cp -p main.o before.o && touch -d yesterday main.o 'my include/scale.h'");
    folder.succeed(&format!("{compile} && cmp main.o before.o && test main.o -nt before.o"));
    folder.write("my include/scale.h", "#define SCALE oops\n");
    assert_eq!(folder.run(compile).1.matches("undeclared identifier 'oops'").count(), 1);
    folder.succeed("cmp main.o before.o");
}

#[test]
#[ignore = "needs clang, GCC and the CUDA toolkit"]
fn each_kind_of_output_and_float_mode_is_made() {
    let folder = Folder::new();
    folder.write(
        "k.cc",
        "__global__ void k(float *x) { x[0] = sqrtf(x[1] / x[2]) * x[3] + sinf(x[4]) + V; }",
    );
    let nvcc = |flags: &str| folder.succeed(&format!("warpline nvcc -x cu k.cc -DV=1 {flags}"));
    let floats = |flags: &str, present: &[&str], absent: &[&str]| {
        let ptx = nvcc(&format!("-ptx -o - {flags}"));
        present.iter().for_each(|it| assert!(ptx.contains(it), "{flags}: {it}"));
        absent.iter().for_each(|it| assert!(!ptx.contains(it), "{flags}: {it}"));
    };
    floats("", &["div.rn.f32", "sqrt.rn.f32"], &["sin.approx", "ftz"]);
    floats(
        "-prec-div=false --prec-sqrt false -ftz=true",
        &["div.full.ftz", "sqrt.approx.ftz"],
        &[],
    );
    floats("--use_fast_math", &["div.approx.ftz", "sqrt.approx.ftz", "sin.approx", "fma"], &[]);
    floats("-prec-div=true -fmad=false -use_fast_math", &["div.rn.ftz", "mul.rn.ftz"], &["fma"]);

    assert!(nvcc("-E").contains("sinf(x[4]) + 1;"));
    assert!(nvcc("-M -MT 'a b'").starts_with("a\\ b: \\\n  k.cc \\\n"));
    assert!(nvcc("-cubin -maxrregcount 24 -Xptxas -v").contains("registers"));
    nvcc("-fatbin -Xfatbin -compress-all -compress-mode size");
    assert!(
        folder
            .succeed("cuobjdump -sass k.cubin && cuobjdump -ptx k.fatbin")
            .contains(".entry _Z1kPf")
    );
    nvcc("-shared -Xcompiler -fPIC -cudart shared -Xlinker -soname=libk.so.1 -o libk.so");
    let dynamic = folder.succeed("llvm-readelf-22 -d libk.so");
    assert!(dynamic.contains("[libcudart.so.") && dynamic.contains("[libk.so.1]"));
    let listed = nvcc("--dryrun -arch=all-major -o never");
    assert!(listed.lines().all(|it| it.starts_with("#$ ")) && listed.contains("-lcudart_static"));
    assert!(
        listed.contains("-arch=sm_80")
            && !listed.contains("sm_86")
            && !folder.path("never").exists()
    );
}

/// As `torch.utils.cpp_extension` has Ninja run it, with the quotes that it leaves for nvcc's shell.
#[test]
#[ignore = "needs clang, GCC and the CUDA toolkit"]
fn pytorchs_command_line_is_taken() {
    let folder = Folder::new();
    folder.write(
        "add.cu",
        "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\nconst char *abi = PYBIND11_BUILD_ABI;\n\
         __global__ void add(__half *x) { *x = __hadd(x[0], x[1]); }\n",
    );
    let printed = folder.succeed(
        r#"warpline nvcc --generate-dependencies-with-compile --dependency-output add.cuda.o.d \
        -ccbin gcc -DTORCH_EXTENSION_NAME=add -DTORCH_API_INCLUDE_EXTENSION_H \
        -DPYBIND11_BUILD_ABI=\"_cxxabi1011\" -isystem torch/include -D_GLIBCXX_USE_CXX11_ABI=1 \
        -D__CUDA_NO_HALF_OPERATORS__ -D__CUDA_NO_HALF_CONVERSIONS__ -D__CUDA_NO_BFLOAT16_CONVERSIONS__ \
        -D__CUDA_NO_HALF2_OPERATORS__ --expt-relaxed-constexpr -gencode=arch=compute_86,code=compute_86 \
        -gencode=arch=compute_86,code=sm_86 --compiler-options ''"'"'-fPIC'"'"'' -O3 -std=c++17 \
        -Xcudafe --diag_suppress=field_without_dll_interface -c add.cu -o add.cuda.o"#,
    );
    assert_eq!(printed, "");
    assert!(folder.read("add.cuda.o.d").contains("cuda_fp16.h"));
    folder.succeed("g++ -shared add.cuda.o -o add.so && grep -q _cxxabi1011 add.so");
    assert!(folder.succeed("cuobjdump -ptx add.so").contains("add.f16"));
}

#[test]
#[ignore = "needs clang, GCC and the CUDA toolkit"]
fn openmp_computes_what_gccs_does() {
    let folder = Folder::new();
    folder.write("openmp.cu", include_str!("nvcc/openmp.cu"));
    let expected = folder.succeed("g++ -fopenmp -xc++ openmp.cu -o theirs && ./theirs");
    assert!(expected.ends_with("0001112233 4 1 1 11 90 8\n"));
    assert_eq!(folder.succeed("warpline nvcc -c -O2 -Xcompiler -fopenmp openmp.cu"), "");
    assert_eq!(folder.succeed("g++ openmp.o -lgomp -o ours && ./ours"), expected);

    folder.write("adapter.c", warpline_cuda::host::openmp::ADAPTER);
    folder.succeed("gcc -fsyntax-only -Wall -Wextra -Wconversion -Werror adapter.c");
    folder.write("task.cu", "void f() {\n#pragma omp task\n;\n}");
    folder.install("nvcc", "exit 7");
    let (code, printed) = folder.run("PATH=.:$PATH warpline nvcc -c -Xcompiler -fopenmp task.cu");
    assert!(
        code == 7 && printed.starts_with("note: task.cu has OpenMP that needs __kmpc_omp_task")
    );
}

#[test]
#[ignore = "needs clang, GCC and the CUDA toolkit"]
fn a_launcher_leaves_to_nvcc_what_clang_cannot_parse() {
    let folder = Folder::new();
    folder
        .write("k.cu", "#ifndef __NVCC__\n#error only for nvcc\n#endif\n__global__ void k() {}\n");
    let (code, printed) = folder.run("warpline nvcc -ptx k.cu");
    assert!(code == 1 && printed.starts_with("k.cu:2:2: error: only for nvcc"), "{printed}");
    assert_eq!(
        folder.succeed("warpline \"$(command -v nvcc)\" -ptx k.cu"),
        "note: warpline cannot compile this: k.cu:2:2: error: only for nvcc; nvcc does this command\n"
    );
    assert!(folder.read("k.ptx").contains("Generated by NVIDIA"));
}
