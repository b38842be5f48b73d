//! Runs every `.ll` file under `test_data/` through the `warpline` command.
//!
//! Each line of the form `; run: opt -passes=slsr -S` is one command, to which the file is added
//! as its input. If the file's functions hold [`directives`], they say what the command must make
//! of each. Otherwise all that the commands print is compared with the `.out` file beside it.

mod directives;

use std::fmt::Write;
use std::process::{Command, Output};

use camino::{Utf8Path, Utf8PathBuf};
use libtest_mimic::{Arguments, Failed, Trial};

fn main() {
    let root = Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join("../../test_data");
    let files = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter();
    let paths = files.map(|entry| Utf8PathBuf::try_from(entry.unwrap().into_path()).unwrap());
    let trials = paths.filter(|path| path.extension() == Some("ll")).map(|path| {
        Trial::test(path.strip_prefix(&root).unwrap().to_string(), move || check(&path))
    });
    let own = Trial::test("directives", || {
        directives::test();
        Ok(())
    });
    libtest_mimic::run(&Arguments::from_args(), trials.chain([own]).collect()).exit();
}

fn check(path: &Utf8Path) -> Result<(), Failed> {
    let source = std::fs::read(path)?;
    let source = String::from_utf8_lossy(&source);
    let commands: Vec<_> = source.lines().filter_map(|line| line.strip_prefix("; run: ")).collect();
    if commands.is_empty() {
        return Err("the file has no `; run:` line".into());
    }
    if directives::are_in(&source) {
        commands.iter().try_for_each(|command| check_directives(path, &source, command))
    } else {
        check_snapshot(path, &commands)
    }
}

fn check_directives(path: &Utf8Path, source: &str, command: &str) -> Result<(), Failed> {
    let module = |command| -> Result<_, Failed> {
        let done = run(path, command)?;
        if !done.status.success() {
            return Err(String::from_utf8_lossy(&done.stderr).into());
        }
        Ok(String::from_utf8(done.stdout)?)
    };
    let legalized = module("opt -passes=nvvm-reflect -S")?;
    let must_differ = command.contains("-passes=");
    Ok(directives::check(source, &legalized, &module(command)?, must_differ)?)
}

fn check_snapshot(path: &Utf8Path, commands: &[&str]) -> Result<(), Failed> {
    let mut transcript = String::new();
    for command in commands {
        let done = run(path, command)?;
        let [out, err] = [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        write!(transcript, "$ warpline {command}\n{out}{err}")?;
        if !done.status.success() {
            writeln!(transcript, "{}", done.status)?;
        }
    }
    expect_test::expect_file![path.with_extension("out")].assert_eq(&transcript);
    Ok(())
}

fn run(path: &Utf8Path, command: &str) -> std::io::Result<Output> {
    Command::new(env!("CARGO_BIN_EXE_warpline"))
        .args(command.split_whitespace())
        .arg(path.file_name().unwrap())
        .current_dir(path.parent().unwrap())
        .env_remove("WARPLINE_LOG")
        // A test that wants libdevice has a stand-in for it here.
        .env("CUDA_HOME", "toolkit")
        .env_remove("CUDA_PATH")
        .env("NO_COLOR", "1")
        .output()
}
