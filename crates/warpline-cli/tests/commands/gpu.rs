//! `run --device cuda` against a mock of the driver. That tests our side of the calls, not a GPU.

use expect_test::expect;

use crate::{Folder, kernels};

#[test]
fn launches_go_to_the_driver_and_its_refusals_come_back() {
    let folder = Folder::new();
    let mock = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/commands/gpu/mock_driver.rs");
    let mut rustc = std::process::Command::new("rustc");
    rustc
        .args(["--edition=2021", "--crate-type=cdylib", mock, "-o"])
        .arg(folder.path("libcuda.so"));
    assert!(rustc.status().unwrap().success());
    folder.write("k.ll", kernels(&[("add", 1)]));
    folder.write("empty.ptx", "");

    let launch = |kernel: &str, amount: &str, expected: &str| {
        let values =
            format!(r#"{{"buffer": "i32", "values": [1, 2, 3, -4], "expect": {expected}}}"#);
        format!(
            r#"{{"launches": [{{"kernel": "{kernel}", "grid": [2, 1, 1], "block": [2, 1, 1],
                "args": [{{"struct": [{amount} {values}]}}]}}]}}"#
        )
    };
    let right = launch("add", r#"{"i16": 10},"#, "[11, 12, 13, 6]");
    let cases = [
        ("", "k.ll --repeat 3", right.clone()),
        ("", "k.ll", launch("add", r#"{"i16": 10},"#, "[11, 12, 13, 7]")),
        ("", "k.ll", launch("add", "", "[0, 0, 0, 0]")),
        ("", "k.ll", launch("other", "", "[0, 0, 0, 0]")),
        ("", "empty.ptx", right.clone()),
        ("KERNEL_STATUS=721", "k.ll", right.clone()),
        ("KERNEL_STATUS=12345", "k.ll", right.clone()),
        ("CUDA_VISIBLE_DEVICES=", "k.ll", right),
    ];
    let transcript = cases.map(|(setting, module, launches)| {
        folder.write("k.json", launches);
        let line =
            format!("{setting} LD_LIBRARY_PATH=. warpline run --device cuda {module} k.json");
        let (code, printed) = folder.run(&line);
        format!("{printed}exit {code}\n")
    });
    expect![[r#"
        add: 250.0 µs
          arg0.1: i32[4] = 11 12 13 6
        exit 0
        add:
          arg0.1: i32[4] = 11 12 13 6
        error: launch 0 (`add`): arg0.1[3] is 6, but 7 is expected; 1 of 4 elements differ
        exit 1
        error: argument 0 of `add` has 16 bytes, but the launch gives 8
        exit 1
        error: the module has no kernel `other`; it has
               add
        exit 1
        error: the driver refuses the PTX: CUDA_ERROR_INVALID_PTX (218)
               line 1: no entry
        exit 1
        error: `add` failed on the GPU: CUDA_ERROR_TENSOR_MEMORY_LEAK (721)
        exit 1
        error: `add` failed on the GPU: CUDA error 12345
        exit 1
        error: not supported: the CUDA driver has no GPU to offer: CUDA_ERROR_NO_DEVICE (100)
        exit 3
    "#]]
    .assert_eq(&transcript.concat());
}
