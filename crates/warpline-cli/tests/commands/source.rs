//! CUDA source as an input: finding the tools, and a preamble that is never stale.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::Folder;
use crate::watch::{Watch, save};

const BUILD: &str = "warpline build src/k.cu -I first -I second";

/// A kernel that stores `VALUE`, which the header `second/value.h` defines.
fn project() -> Folder {
    let folder = Folder::new();
    folder.write("second/value.h", "#define VALUE 101\n");
    folder.write("src/k.cu", kernel("VALUE"));
    folder
}

fn kernel(value: &str) -> String {
    format!("#include \"value.h\"\nextern \"C\" __global__ void k(int *p) {{ *p = {value}; }}\n")
}

/// The number of three digits that the kernel stores, and whether a preamble was made.
fn build(folder: &Folder, line: &str) -> (u32, bool) {
    let printed = folder.succeed(&format!("WARPLINE_LOG=warpline_cuda=debug {line}"));
    let stored =
        printed.lines().find_map(|it| it.strip_suffix(';')?.rsplit_once(", ")?.1.parse().ok());
    (stored.unwrap(), printed.contains("-emit-pch"))
}

#[test]
fn missing_and_old_tools_are_named_with_a_remedy() {
    let folder = Folder::new();
    folder.write("k.cu", "");
    folder.install("old/clang-14", "echo clang version 14.0.6");
    folder.install("new/clang", "echo clang version 23.1.0");
    folder.install("cuda/bin/ptxas", "echo release 11.8, V11.8.89");
    folder.write("cuda/include/cuda_runtime.h", "");
    let error = |variables: &str| {
        let line = format!("it=$(command -v warpline); {variables} $it build k.cu --no-cache");
        let (code, printed) = folder.run(&line);
        assert_eq!(code, 1);
        printed.replace(&folder.path("").display().to_string(), "")
    };
    assert!(
        error("PATH=none")
            .contains("cannot find clang, which parses CUDA source: install it with `apt")
    );
    assert!(error("PATH=$PWD/old").contains("old/clang-14 is clang 14, and 22 or later is needed"));
    assert!(error("WARPLINE_CLANG=gone").contains("`gone --version` does not run"));
    let both = "PATH=$PWD/old:$PWD/new";
    assert!(
        error(&format!("{both} CUDA_HOME=old")).contains("headers in old: install it with `pip")
    );
    assert!(error(&format!("{both} CUDA_PATH=cuda")).contains("is release 11.8, and 12 or later"));
}

#[test]
fn a_front_end_for_another_gpu_is_warned_of() {
    let folder = Folder::new();
    folder.write("k.cu", "define ptx_kernel void @k() \"target-cpu\"=\"sm_80\" { ret void }");
    let build = "warpline build k.cu --front-end 'cp {input} {output}' -o k.ptx";
    let warning = "warning: the front end made IR for sm_80, but --arch says sm_90\n";
    assert_eq!(folder.succeed(&format!("{build} --arch sm_90")), warning);
    assert_eq!(folder.succeed(&format!("{build} --arch sm_80 && {build}")), "");
}

#[test]
#[ignore = "needs clang and the CUDA toolkit"]
fn a_preamble_is_shared_until_anything_that_it_depends_on_changes() {
    let folder = project();
    assert_eq!(build(&folder, BUILD), (101, true));
    folder.write("src/other.cu", format!("\u{feff}// Another.\r\n{}", kernel("VALUE + 1")));
    assert_eq!(build(&folder, &BUILD.replace("k.cu", "other.cu")), (102, false));
    folder.succeed("touch second/value.h");
    assert_eq!(build(&folder, BUILD), (101, false));

    folder.succeed("cp -p second/value.h old && sed s/101/103/ old > second/value.h");
    folder.succeed("touch -r old second/value.h");
    assert_eq!(build(&folder, BUILD), (103, true), "the same size and time stamp");
    folder.write("second/value.h", "#define VALUE 100\n");
    assert_eq!(build(&folder, BUILD), (100, false), "the header has left the preamble");
    folder.write("second/value.h", "#include <vector>\n#define VALUE 102\n");
    assert_eq!(build(&folder, BUILD), (102, true), "it is back, with a library");

    let asking = "#if __has_include(<sub/more.h>)\n#define VALUE 105\n#elif defined MACRO\n\
                  #define VALUE MACRO\n#else\n#define VALUE 104\n#endif\n";
    folder.write("first/value.h", asking);
    assert_eq!(build(&folder, BUILD), (104, true), "a header in a folder that was missing");
    assert_eq!(build(&folder, &format!("{BUILD} -DMACRO=106")), (106, true));
    folder.write("second/sub/more.h", "");
    assert_eq!(build(&folder, BUILD), (105, true), "a header that is only asked for");
    folder.write("src/value.h", "#undef VALUE\n#define VALUE 107\n");
    assert_eq!(build(&folder, BUILD), (107, true), "a header beside the source");
    assert_eq!(build(&folder, &format!("{BUILD} -DVALUE=108")).0, 107, "a flag that is undone");
}

#[test]
#[ignore = "needs clang and the CUDA toolkit"]
fn another_clang_or_a_damaged_preamble_only_costs_time() {
    let folder = project();
    folder.write("src/k.cu", kernel("VALUE + EXTRA"));
    folder.write("second/value.h", "enum { VALUE = 100, EXTRA = OFFSET };\n");
    let line = format!("{BUILD} --clang ./clang");
    folder.install("clang", "exec clang-22 -DOFFSET=1 \"$@\"");
    let at_once =
        format!("{line} -o one.ptx & {line} -o two.ptx && wait $! && cmp one.ptx two.ptx");
    folder.succeed(&at_once);
    assert_eq!(build(&folder, &line), (101, false));
    folder.install("clang", "exec clang-22 -DOFFSET=2 \"$@\"");
    assert_eq!(build(&folder, &line), (102, true));

    let preambles = folder.succeed("find cache -size +1M");
    for path in preambles.lines().map(|it| folder.path(it)) {
        let mut contents = fs::read(&path).unwrap();
        let middle = contents.len() / 2;
        contents[middle] ^= 1;
        fs::write(path, contents).unwrap();
    }
    assert_eq!(build(&folder, &line), (102, true));
    assert_eq!(build(&folder, &format!("{line} --no-cache --arch sm_100f")), (102, false));
}

#[test]
#[ignore = "needs clang and the CUDA toolkit"]
fn headers_that_precompiling_would_change_are_parsed_with_the_rest() {
    let folder = project();
    folder.write("second/value.h", "namespace open {\n");
    folder.write("src/k.cu", kernel("108") + "}\n");
    assert_eq!(build(&folder, BUILD).0, 108);
    folder.write("second/value.h", "enum { VALUE = 100 + sizeof __BASE_FILE__ };\n");
    folder.write("src/k.cu", kernel("VALUE"));
    assert_eq!([build(&folder, BUILD), build(&folder, BUILD)], [(109, true), (109, false)]);

    let setter = "inline void set(int *p) { cudaMemcpyToSymbol(VALUE, p, 4); }";
    folder.write("second/value.h", format!("static __constant__ int VALUE;\n{setter}\n"));
    assert!(folder.succeed(BUILD).contains("ld.const"), "the host may have set it");
}

#[test]
#[ignore = "needs clang and the CUDA toolkit"]
fn a_preamble_loads_only_what_is_used_and_loses_no_message() {
    let folder = project();
    let listing = "--clang-arg=-Xclang --clang-arg=-dump-deserialized-decls";
    let loaded = folder.succeed(&format!("{BUILD} {listing}")).matches("PCH DECL").count();
    assert!((1..1000).contains(&loaded), "{loaded} declarations are loaded");

    let header = "template <class T> static __global__ void fill(T *p) { *p = 1; }\n\
                  inline void launch(int *p) { fill<<<1, 1>>>(p); }\n\
                  namespace { __global__ void hidden() {} }\n#include <new>\n";
    folder.write("second/value.h", header);
    folder.write("src/k.cu", kernel("1"));
    let ptx = folder.succeed(BUILD);
    assert_eq!(ptx.matches(".entry").count(), 3);
    assert_eq!(ptx, folder.succeed(&format!("{BUILD} --no-cache")));

    let header = "static void unused() {}\n__host__ __device__ inline void late();\n\
                  __global__ void early() { late(); }\n";
    folder.write("second/value.h", header);
    let source = kernel("1") + "__host__ __device__ inline void late() { unused(); }";
    folder.write("src/k.cu", source);
    assert!(folder.run(BUILD).1.contains("error: reference to __host__ function 'unused'"));
    folder.write("second/value.h", "static void unused() {}\n");
    folder.write("src/k.cu", kernel("1"));
    let warned = folder.succeed(&format!("{BUILD} --clang-arg=-Wall"));
    assert!(warned.contains("warning: unused function 'unused'"), "{warned}");
}

#[test]
#[ignore = "needs clang and the CUDA toolkit"]
fn watch_sees_a_header_that_is_missing_edited_or_shadowed() {
    let folder = project();
    fs::remove_file(folder.path("second/value.h")).unwrap();
    let watch = Watch::start(&folder, "src/k.cu -I first -I second");
    assert_eq!(watch.next(), Value::Null);
    for (header, value) in
        [("second/value.h", "111"), ("second/value.h", "112"), ("src/value.h", "113")]
    {
        save(&folder, header, &format!("#define VALUE {value}\n"));
        assert_eq!(watch.next(), json!(["k"]));
        assert!(folder.read("k.ptx").contains(value));
    }
    save(&folder, "src/k.cu", &kernel("VALUE + 1"));
    assert_eq!(watch.next(), json!(["k"]));
    assert!(folder.read("k.ptx").contains("114"));
}

#[test]
#[ignore = "needs clang and the CUDA toolkit"]
fn clang_does_not_run_for_a_comment_that_moves_no_token() {
    let folder = project();
    folder.install("clang", "exec clang-22 \"$@\"");
    let source = kernel("VALUE + __LINE__");
    folder.write("src/k.cu", &source);
    let watch = Watch::start(&folder, "src/k.cu -I second --clang ./clang");
    assert_eq!(watch.next(), json!(["k"]));
    folder.succeed("mv clang gone");
    save(&folder, "src/k.cu", &source.replace('}', "} // A comment."));
    assert_eq!(watch.next(), json!([]));

    folder.succeed("mv gone clang");
    save(&folder, "src/k.cu", &format!("// A comment.\n{source}"));
    assert_eq!(watch.next(), json!(["k"]));
    assert!(folder.read("k.ptx").contains("104"));
}

#[test]
#[ignore = "needs clang and the CUDA toolkit"]
fn the_clang_that_stands_by_reads_a_save_as_any_other_and_leaves_nothing() {
    let folder = project();
    folder.write("src/late.h", "#warning late\n");
    folder.succeed("mkdir tmp");
    let line = "TMPDIR=tmp exec warpline watch src/k.cu -I second -o k.ptx --line-info";
    let mut process = folder.shell(line).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(process.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut said = || -> String {
        lines.by_ref().take_while(|it| !it.starts_with("built in")).map(|it| it + "\n").collect()
    };
    assert_eq!(said(), "");
    let source = kernel("__LINE__ + sizeof __FILE__ + sizeof __BASE_FILE__; assert(p)");
    let padding = " ".repeat(1 << 17);
    save(&folder, "src/k.cu", &format!("\u{feff}{source}#include \"late.h\"\n{padding}"));
    assert_eq!(
        said(),
        folder.succeed("warpline build src/k.cu -I second -o clean.ptx --line-info")
    );
    assert_eq!(folder.read("k.ptx"), folder.read("clean.ptx"));
    assert_eq!(folder.list("tmp").len(), 1);
    folder.succeed(&format!("kill -INT {}", process.id()));
    assert_eq!(process.wait().unwrap().signal(), Some(2));
    assert!(folder.list("tmp").is_empty());
}

#[test]
#[ignore = "needs clang and the CUDA toolkit"]
fn each_tools_messages_are_at_the_source_line() {
    let folder = project();
    let errors = |header: &str, body: &str| {
        folder.write("second/value.h", header);
        folder.write("src/k.cu", format!("// A comment.\n\n{}", kernel(body)));
        folder.run(&format!("{BUILD} --emit cubin -o k.cubin --depfile k.d")).1
    };
    let warned = errors("#warning mind\n", "1");
    assert!(
        warned.starts_with("In file included from src/k.cu:3:\nsecond/value.h:1:2: warning: mind")
    );
    assert_eq!(errors("#warning mind\n", "1"), warned);
    let depfile = folder.read("k.d");
    assert!(depfile.contains("second/value.h") && !depfile.contains("warpline-preamble"));
    assert!(errors("", "missing").starts_with("src/k.cu:4:45: error: use of undeclared"));
    assert!(errors("", "1; asm volatile(\"nonsense;\")").contains("src/k.cu:4:48: error: "));
    let big = "__global__ void big(int *p) { __shared__ int a[99999]; a[*p] = 1; *p = a[p[1]]; }";
    assert!(errors(big, "1").contains("'_Z3bigPi' aka 'big(int*)' uses too much shared data"));
    assert!(errors("", "1; __nvvm_barrier_cluster_arrive()").contains("src/k.cu:4:"));
    assert!(errors("", "1;\n#pragma unroll\nwhile (*p) ++p; *p = 1").contains("src/k.cu:6:"));
}
