use crate::{Folder, kernels};

const BUILD: &str = "warpline build k.ll --per-kernel out --emit cubin --ptxas ./ptxas";

fn built(list: &[(&str, u32)]) -> Folder {
    let folder = Folder::new();
    folder.install_ptxas(1);
    folder.write("k.ll", kernels(list));
    folder.succeed(BUILD);
    assert_eq!(folder.take_assembled().len(), list.len());
    folder
}

#[test]
fn ptxas_reruns_only_for_what_changed_or_was_damaged() {
    let folder = built(&[("a", 1), ("b", 2), ("c", 3)]);
    folder.write("k.ll", kernels(&[("c", 3), ("a", 1), ("b", 22)]));
    folder.write("out/c.cubin", "damaged");
    folder.succeed(BUILD);
    assert_eq!(folder.take_assembled(), ["b", "c"]);
    folder.install_ptxas(2);
    folder.succeed(BUILD);
    assert_eq!(folder.take_assembled(), ["a", "b", "c"]);
}

#[test]
fn only_our_own_files_go_with_their_kernels() {
    let folder = built(&[("a", 1), ("b", 2), ("c", 3)]);
    folder.write("out/mine.cubin", "mine");
    folder.write("out/c.cubin", "now mine");
    folder.write("k.ll", kernels(&[("a", 1)]));
    folder.succeed(BUILD);
    assert_eq!(folder.list("out"), ["a.cubin", "c.cubin", "mine.cubin", "warpline-cubin.json"]);
}

#[test]
fn one_failure_of_ptxas_leaves_all_files_as_they_were() {
    let folder = built(&[("a", 1), ("b", 2), ("c", 3)]);
    let contents =
        || folder.list("out").into_iter().map(|file| folder.read(&format!("out/{file}")));
    let before: Vec<_> = contents().collect();
    folder.write("k.ll", kernels(&[("a", 11), ("b", 666)]));
    let said = "error: ptxas failed on b (exit status: 255)\nptxas <PTX>, line 1; error: no\n";
    assert_eq!(folder.run(BUILD), (1, said.into()));
    assert_eq!(contents().collect::<Vec<_>>(), before);
}
