//! The commands as a user runs them, in a scratch folder. Shell scripts stand in for the front end
//! and for ptxas, so that most of these tests need only Rust.

#![cfg(unix)]

mod cache;
mod cubin;
mod dialect;
mod explain;
mod faults;
#[cfg(target_os = "linux")]
mod gpu;
mod limits;
mod nvcc;
mod per_kernel;
mod source;
mod source_lines;
mod verify;
mod watch;
mod worker;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

struct Folder(tempfile::TempDir);

/// A module with a kernel for each name, which stores the number beside it.
fn kernels(list: &[(&str, u32)]) -> String {
    let kernel = |(name, value): &(&str, u32)| {
        format!(
            "define ptx_kernel void @{name}(ptr %p) {{\n store i32 {value}, ptr %p\n ret void\n}}\n"
        )
    };
    list.iter().map(kernel).collect()
}

impl Folder {
    fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// A ptxas that copies its input, logs each kernel to `assembled`, and refuses the number 666.
    fn install_ptxas(&self, version: u32) {
        let script = format!(
            r#"[ "$1" = --version ] && exec echo release {version}
            while [ $# -gt 4 ]; do shift; done
            grep -q 666 "$2" && echo "ptxas $2, line 1; error: no" && exit 255
            grep -o 'entry [a-z]*' "$2" | tee -a assembled
            cp "$2" "$4""#
        );
        self.install("ptxas", &script);
    }

    /// Makes a shell script.
    fn install(&self, name: &str, script: &str) {
        // Written by another process: a file that we have open while a test forks cannot be run.
        let draft = format!("{name}.txt");
        self.write(&draft, format!("#!/bin/sh\n{script}\n"));
        assert!(
            Command::new("cp")
                .args([&draft, name])
                .current_dir(&self.0)
                .status()
                .unwrap()
                .success()
        );
        fs::set_permissions(self.path(name), PermissionsExt::from_mode(0o755)).unwrap();
    }

    /// The kernels that ptxas has been run on since this was last asked.
    fn take_assembled(&self) -> Vec<String> {
        let log = fs::read_to_string(self.path("assembled")).unwrap_or_default();
        self.write("assembled", "");
        let mut names: Vec<_> = log.lines().map(|line| line.replace("entry ", "")).collect();
        names.sort();
        names
    }

    /// `line` is run by a shell, with the program under test as `warpline`.
    fn shell(&self, line: &str) -> Command {
        let folder = std::path::Path::new(env!("CARGO_BIN_EXE_warpline")).parent().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", line]).current_dir(&self.0).env_clear();
        command.env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
        command.env("XDG_CACHE_HOME", self.path("cache"));
        command
    }

    /// The exit status, and standard output followed by standard error.
    fn run(&self, line: &str) -> (i32, String) {
        let done = self.shell(line).output().unwrap();
        let printed = String::from_utf8([done.stdout, done.stderr].concat()).unwrap();
        (done.status.code().unwrap(), printed)
    }

    fn succeed(&self, line: &str) -> String {
        let (code, printed) = self.run(line);
        assert_eq!(code, 0, "{printed}");
        printed
    }

    /// The `recompiled` of a build that writes to a file.
    fn recompiled(&self, line: &str) -> Value {
        let events = self.succeed(&format!("{line} --message-format json"));
        serde_json::from_str::<Value>(events.lines().last().unwrap()).unwrap()["recompiled"].take()
    }
}
