//! A program in C, against this library and against NVIDIA's.

#![cfg(target_os = "linux")]

use std::path::{Path, PathBuf};
use std::process::Command;

use warpline_cuda::Toolkit;

const EXPECTED: &str = "\
versions: 2.0 2.0 3 0 4
null: 5 5 5 5 4 NVVM_ERROR_INVALID_INPUT
defaults: 0 0 sm_75 .extern .func div.rn fma
fast: 0 0 sm_75 .extern .func div.full ftz fma
exact: 0 0 sm_90 .extern .func div.rn
no effect: 0 0 sm_75 .extern .func div.rn fma
only lazy: 8 8
not IR: 6 9 log
future IR: 3 3 log
unknown: 7 7 log
twice: 7 7 log
";

/// The program asks for `libnvvm.so.4`, whichever `library` is.
fn transcript(source: &str, library: &Path) -> String {
    let folder = tempfile::tempdir().unwrap();
    let host = folder.path().join("host");
    let mut compile = Command::new("cc");
    compile.args(["-Wall", "-Wextra", "-Werror", "-pthread", "-Iinclude", source]);
    assert!(compile.arg(library).arg("-o").arg(&host).status().unwrap().success());
    let done = Command::new(host).env("LD_PRELOAD", library).output().unwrap();
    assert!(done.status.success() && done.stderr.is_empty(), "{done:?}");
    String::from_utf8(done.stdout).unwrap()
}

fn our_library() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("libwarpline_nvvm.so")
}

#[test]
fn each_call_has_its_result() {
    assert_eq!(transcript("tests/host.c", &our_library()), EXPECTED);
}

#[test]
fn a_lazy_module_counts_whenever_it_matters() {
    let expected =
        "unrelated: 0 .extern\ncalled: 0 inlined\nserves an intrinsic: 0 inlined\nnot IR: 9\n";
    assert_eq!(transcript("tests/lazy.c", &our_library()), expected);
}

#[test]
#[ignore = "needs NVIDIA's libNVVM"]
fn nvidias_library_gives_the_same() {
    let root = Toolkit::find(None, None).unwrap().root;
    let places = ["nvvm/lib64", "lib"].map(|it| root.join(it).join("libnvvm.so.4"));
    let library = places.iter().find(|it| it.exists()).unwrap();
    assert_eq!(transcript("tests/host.c", library.as_ref()), EXPECTED);
}
