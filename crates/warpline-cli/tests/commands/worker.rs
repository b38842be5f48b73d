use expect_test::expect;

use crate::{Folder, kernels};

#[test]
fn every_request_is_answered_and_work_is_remembered() {
    let folder = Folder::new();
    folder.write("one/k.ll", kernels(&[("a", 1), ("b", 2)]));
    folder.write("two/k.ll", kernels(&[("a", 1), ("b", 3)]));
    let build = r#""arguments": ["build", "k.ll", "-o", "k.ptx", "--message-format=json"]"#;
    let requests = format!(
        r#"{{{build}, "requestId": 1, "sandboxDir": "one", "inputs": [{{"path": "k.ll"}}]}}
           {{"requestId": 1, "cancel": true}}
           {{"arguments": ["build", "missing.ll", "-o", "k.ptx"]}}
           {{"arguments": ["build", "one/k.ll"]}}
           {{"arguments": ["watch", "one/k.ll", "-o", "k.ptx"]}}
           {{
             {build}, "requestId": 2, "sandboxDir": "two"
           }}"#
    );
    folder.write("requests", requests);
    let responses = folder.succeed("warpline --persistent_worker < requests");
    let lines = responses.lines().map(|line| {
        let response: serde_json::Value = serde_json::from_str(line).unwrap();
        let output = response["output"].as_str().unwrap().split(r#","queries""#).next().unwrap();
        format!("{} {} {}\n", response["requestId"], response["exitCode"], output.trim_end())
    });
    expect![[r#"
        1 0 {"event":"built","functions":2,"recompiled":["a","b"]
        0 1 error: cannot read missing.ll: No such file or directory (os error 2)
        0 2 error: the worker needs files as inputs, and -o with a file
        0 2 error: the worker runs only `build`
        2 0 {"event":"built","functions":2,"recompiled":["b"]
    "#]]
    .assert_eq(&lines.collect::<String>());
    assert_eq!(folder.read("two/k.ptx"), folder.succeed("warpline build two/k.ll"));
}

#[test]
fn without_the_worker_bazel_passes_a_file_of_arguments() {
    let folder = Folder::new();
    folder.write("my kernel.ll", kernels(&[("a", 1)]));
    folder.write("arguments", "build\nmy kernel.ll\n");
    assert!(folder.succeed("warpline @arguments").contains(".entry a"));
}
