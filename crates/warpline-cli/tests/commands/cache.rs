use serde_json::json;

use crate::{Folder, kernels};

#[test]
fn functions_are_found_by_content_whatever_the_file() {
    let folder = Folder::new();
    folder.write("k.ll", kernels(&[("a", 1), ("b", 2)]));
    folder.write("elsewhere/copy.ll", kernels(&[("c", 3), ("b", 2)]));
    let build = |rest| folder.recompiled(&format!("warpline build -o k.ptx --cache-dir c {rest}"));
    assert_eq!(build("k.ll"), json!(["a", "b"]));
    assert_eq!(build("k.ll"), json!([]));
    assert_eq!(build("k.ll --arch sm_90"), json!(["a", "b"]));
    assert_eq!(build("k.ll --check-cache"), json!(["a", "b"]));
    assert_eq!(build("elsewhere/copy.ll"), json!(["c"]));
    assert_eq!(folder.read("k.ptx"), folder.succeed("warpline build elsewhere/copy.ll"));
}

#[test]
fn the_cache_is_bounded_shown_and_cleared() {
    let folder = Folder::new();
    folder.write("c/notes", "mine");
    folder.write("k.ll", kernels(&["a", "b", "c", "d", "e", "f"].map(|name| (name, 1))));
    folder.succeed("WARPLINE_CACHE_DIR=c warpline build k.ll --cache-size 16KiB");
    assert_eq!(folder.succeed("warpline cache --cache-dir c"), "c holds 3 entries, 12.0 KiB\n");
    folder.succeed("warpline cache clear --cache-dir c");
    assert_eq!(folder.list("c"), ["notes"]);
}

#[test]
fn a_cache_that_cannot_be_written_or_is_turned_off_changes_nothing() {
    let folder = Folder::new();
    folder.write("k.ll", kernels(&[("a", 1)]));
    let clean = folder.succeed("warpline build k.ll");
    assert_eq!(folder.succeed("warpline build k.ll --cache-dir k.ll"), clean);
    assert_eq!(folder.succeed("WARPLINE_CACHE_DIR= warpline build k.ll"), clean);
    assert_eq!(folder.list("."), ["k.ll"]);
    let on_a_full_disk = "trap '' XFSZ; ulimit -f 0; warpline build k.ll --cache-dir c";
    assert_eq!(folder.succeed(on_a_full_disk), clean);
}

#[test]
fn a_cubin_is_reused_only_for_the_same_ptxas() {
    let folder = Folder::new();
    folder.write("k.ll", kernels(&[("a", 1)]));
    for (version, expected) in [(1, &["a"][..]), (1, &[]), (2, &["a"])] {
        folder.install_ptxas(version);
        let said = folder
            .succeed("warpline build k.ll -o k.cubin --emit cubin --ptxas ./ptxas --cache-dir c");
        assert_eq!(said, "entry a\n");
        assert_eq!(folder.take_assembled(), expected);
    }
}

#[test]
fn a_cubin_is_reused_only_while_the_files_that_ptxas_reads_are_the_same() {
    for output in ["-o k.cubin --cache-dir c", "--per-kernel out"] {
        let folder = Folder::new();
        folder.write("k.ll", kernels(&[("a", 1)]));
        folder.install_ptxas(1);
        let edits = [
            ("outer.txt", "-optf \"in ner.txt\"", &["a"][..]),
            ("in ner.txt", "-O1", &["a"]),
            ("in ner.txt", "-O1", &[]),
            ("in ner.txt", "-O2", &["a"]),
        ];
        for (file, options, expected) in edits {
            folder.write(file, options);
            folder.succeed(&format!(
                "warpline build k.ll {output} --emit cubin --depfile k.d --ptxas ./ptxas \
                 --ptxas-arg=--options-file=other.txt,outer.txt"
            ));
            assert_eq!(folder.take_assembled(), expected);
        }
        assert!(folder.read("k.d").ends_with("in\\ ner.txt:\nouter.txt:\n"));
    }
}
