//! One cubin from several runs of ptxas, against what one run makes.

use std::collections::BTreeMap;

use crate::Folder;

const KERNELS: &str = r#"
__device__ int counter, table[3] = {1, 2, 3}, *cursor = &table[1], only_for_the_host;
__constant__ float weights[4] = {1, 2};
__device__ __noinline__ int square(int x) { return x * x + counter; }
extern "C" {
__global__ void divide(float *x, double *y) { x[0] /= x[1], y[0] /= y[1]; }
__global__ void rotate(float *x) {
  __shared__ float tile[64];
  tile[threadIdx.x] = x[threadIdx.x] / x[64];
  __syncthreads();
  x[threadIdx.x] = __shfl_xor_sync(~0u, tile[63 - threadIdx.x], 1);
}
__global__ void weigh(float *x, int i) { x[0] = weights[i] + square(i); }
__global__ void advance(int *x) { x[0] = square(*cursor++) + STEP; }
#if __CUDA_ARCH__ == 900
__global__ void fence() { asm volatile("wgmma.fence.sync.aligned;"); }
__global__ void retarget(long long map) {
  asm volatile("tensormap.replace.tile.global_address.global.b1024.b64 [%0], %0;" ::"l"(map));
}
#endif
#ifdef PRINTS
__global__ void prints(int x) { printf("%d", x), assert(x); }
#endif
}
"#;

/// cuobjdump's account of each section, less the numbers that depend on the order of the others.
fn sections(folder: &Folder, cubin: &str) -> BTreeMap<String, Vec<String>> {
    let steady = r"s/\(0x[0-9a-f]+\)|<0x[0-9a-f]+>|internal_[0-9]+|CIE_pointer.*//g
        s/<[0-9]+,[0-9]+>/call/; /PARAM_CBANK/{n;n;s/0x[0-9a-f]+//}
        /^.section .*rel.*debug_frame/,/^$/s/^ *0x[0-9a-f]+//; /^.section .symtab/,/^$/d";
    let dump = folder.succeed(&format!("cuobjdump -elf {cubin} | sed -E '{steady}'"));
    let section = |text: &str| {
        let mut lines = text.lines().map(String::from).filter(|it| !it.trim().is_empty());
        let name = lines.next().unwrap();
        let mut lines: Vec<_> = lines.collect();
        if !name.starts_with("text") {
            lines.sort();
        }
        (name, lines)
    };
    dump.split("\n.").skip(1).map(section).collect()
}

#[test]
#[ignore = "needs clang and the CUDA toolkit"]
fn merged_cubins_hold_what_one_run_gives() {
    let folder = Folder::new();
    folder.write("k.cu", KERNELS);
    for (arch, flags) in [("sm_75", ""), ("sm_90a", ""), ("sm_90a", "-DPRINTS")] {
        let build = format!("warpline build k.cu --no-cache -DSTEP=1 --arch {arch} {flags}");
        folder.succeed(&format!("{build} -o k.ptx && ptxas -arch={arch} k.ptx -o whole.cubin"));
        folder.succeed(&format!("{build} --emit cubin -o merged.cubin"));
        assert_eq!(folder.run("cmp -s whole.cubin merged.cubin").0, 1, "nothing was merged");
        let whole = sections(&folder, "whole.cubin");
        assert!(whole.contains_key("text.weigh") && whole.contains_key("nv.info.weigh"));
        assert_eq!(sections(&folder, "merged.cubin"), whole, "{arch} {flags}");
        let symbols = |cubin| {
            let list = "llvm-readelf-22 -s";
            folder.succeed(&format!(
                "{list} {cubin} | awk '{{ print $2, $3, $4, $5, $NF }}' | grep -v ' UND$' | sed 's/internal_[0-9]*//' | sort"
            ))
        };
        assert_eq!(symbols("merged.cubin"), symbols("whole.cubin"));
        assert_eq!(folder.succeed("nvdisasm merged.cubin > /dev/null"), "");
    }
}

#[test]
#[ignore = "needs clang and the CUDA toolkit"]
fn an_edit_assembles_one_kernel_and_gives_the_bytes_of_a_clean_build() {
    let folder = Folder::new();
    folder.install(
        "logging",
        r#"for it; do case $it in *.ptx) grep -o 'entry [a-z]*' "$it" >> assembled; esac; done
        exec ptxas "$@""#,
    );
    let build = |step: u32, flags: &str| {
        folder.write("k.cu", KERNELS.replace("STEP", &step.to_string()));
        folder.succeed(&format!("warpline build k.cu --emit cubin --ptxas ./logging {flags}"));
        folder.take_assembled()
    };
    assert_eq!(build(1, "-o k.cubin"), ["advance", "divide", "rotate", "weigh"]);
    assert_eq!(build(2, "-o k.cubin"), ["advance"]);
    build(2, "-o clean.cubin --cache-dir other --jobs 1");
    folder.succeed("cmp k.cubin clean.cubin");
}

#[test]
#[ignore = "needs clang and the CUDA toolkit"]
fn an_abstract_class_needs_no_library() {
    let folder = Folder::new();
    folder.write(
        "k.cu",
        "struct Base { virtual __device__ int get() = 0; virtual __device__ void no() = delete;
                       virtual __device__ ~Base() {} };
         struct Leaf : Base { __device__ int get() override { return 1; } };
         __global__ void make(Base **p) { *p = new Leaf; }
         __global__ void use(Base *p, int *x) { *x = p->get(); delete p; }",
    );
    assert_eq!(folder.succeed("warpline build k.cu -O1 --emit cubin -o k.cubin"), "");
}
