use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use crate::{Folder, kernels};

fn check_failure(line: &str, code: i32, message: &str) {
    let folder = Folder::new();
    folder.write("k.ll", kernels(&[("a", 1)]));
    folder.write("k.ptx", "old");
    let (actual, said) = folder.run(line);
    assert!(actual == code && said.starts_with(message), "exit {actual}: {said}");
    assert_eq!(folder.list("."), ["k.ll", "k.ptx"]);
    assert_eq!([folder.read("k.ll"), folder.read("k.ptx")], [kernels(&[("a", 1)]), "old".into()]);
}

#[test]
fn a_full_disk_keeps_the_old_output() {
    let line = "trap '' XFSZ; ulimit -f 0; warpline build k.ll -o k.ptx";
    check_failure(line, 1, "error: cannot write k.ptx: File too large");
}

#[test]
fn an_unwritable_output_is_named() {
    check_failure(
        "warpline build k.ll -o no/k.ptx",
        1,
        "error: cannot write no/k.ptx: No such file",
    );
    check_failure("warpline build k.ll -o .", 1, "error: cannot write .: Is a directory");
}

#[test]
fn an_input_is_never_overwritten() {
    check_failure("warpline build k.ll -o ./k.ll", 2, "error: ./k.ll is an input");
    check_failure("warpline run k.ll k.json -o k.ll", 2, "error: k.ll is an input");
}

#[test]
fn missing_tools_are_named() {
    let line = "warpline build k.ll -o k.ptx --emit cubin --ptxas ./none";
    check_failure(line, 1, "error: cannot run `./none --version`");
    check_failure(
        "warpline build k.cu -o k.ptx --front-end ./none",
        1,
        "error: cannot run `./none`",
    );
}

#[test]
fn a_closed_pipe_is_an_error_and_no_panic() {
    let folder = Folder::new();
    // Long enough to fill the pipe, in case a process that another test forks still holds it.
    folder
        .write("long.ll", (0..2000).map(|n| kernels(&[(&format!("k{n}"), 1)])).collect::<String>());
    let (_, said) = folder.run("(warpline build long.ll -O0; echo exit $? >&2) | true");
    assert_eq!(said, "error: cannot write to standard output: Broken pipe (os error 32)\nexit 1\n");
}

#[test]
fn ctrl_c_stops_the_tools_and_leaves_no_files() {
    let folder = Folder::new();
    folder.write("temporary/kept", "");
    folder.write("slow.sh", "echo started > started; exec sleep 600");
    folder.succeed("mkfifo started");
    let line = "TMPDIR=temporary exec warpline build k.cu -o k.ptx --front-end 'sh slow.sh'";
    let mut child = folder.shell(line).stdin(Stdio::null()).spawn().unwrap();
    BufReader::new(std::fs::File::open(folder.path("started")).unwrap()).lines().next();
    folder.succeed(&format!("kill -INT {}", child.id()));
    assert_eq!(child.wait().unwrap().signal(), Some(2));
    assert_eq!(folder.list("temporary"), ["kept"]);
    assert!(!folder.path("k.ptx").exists());
}

#[test]
fn a_stray_character_is_shown_whole() {
    let folder = Folder::new();
    folder.write("k.ll", "define void @f() {\n  ret\u{a0}void\n}");
    folder.write("k.ptx", ".version 7.0\n\u{201c}");
    folder.write("good.json", r#"{"launches": [{"kernel": "k"}]}"#);
    folder.write("bad.json", "{\u{201c}launches\u{201d}: []}");
    let cases = [
        ("build k.ll", "found `\u{a0}` (U+00A0)"),
        ("run k.ptx good.json", "`\u{201c}`"),
        ("run k.ptx bad.json", "{\u{201c}launches"),
    ];
    for (command, shown) in cases {
        let (_, printed) = folder.run(&format!("warpline {command}"));
        assert!(printed.contains(shown) && !printed.contains('\u{fffd}'), "{printed}");
    }
}
