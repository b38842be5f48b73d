//! Each of the intrinsics that NVVM IR defines must become the instruction that NVIDIA's library
//! makes of it, with the same operands in the same places.
//!
//! A call's operands come from inline assembly that is only a comment, and its results go to more
//! of that. So the PTX shows which register is which.

#![cfg(target_os = "linux")]

mod catalogue;
mod library;

use std::fmt::Write;
use std::process::Command;

use indexmap::IndexSet;
use warpline_cuda::Toolkit;

use crate::catalogue::Call;

#[test]
#[ignore = "needs NVIDIA's libNVVM and ptxas"]
fn the_instructions_are_nvidias() {
    let toolkit = Toolkit::find(None, None).unwrap();
    let places = ["nvvm/lib64", "lib"].map(|it| toolkit.root.join(it).join("libnvvm.so.4"));
    let nvidias = places.iter().find(|it| it.exists()).unwrap();
    let warplines = std::env::current_exe().unwrap().with_file_name("libwarpline_nvvm.so");

    let calls = catalogue::all();
    let module = module(&calls);
    let theirs = library::compile(nvidias.as_ref(), &module);
    let ours = library::compile(&warplines, &module);
    let mut report = String::new();
    for (index, call) in calls.iter().enumerate() {
        let [theirs, ours] = [&theirs, &ours].map(|ptx| instructions(ptx, index));
        assert!(theirs.iter().any(|line| !line.starts_with("//")), "{} is no code", call.name);
        if theirs != ours {
            writeln!(report, "{}\n  NVIDIA:   {theirs:?}\n  warpline: {ours:?}", call.name)
                .unwrap();
        }
    }
    assert!(report.is_empty(), "{report}");

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("all.ptx"), ours).unwrap();
    let mut ptxas = Command::new(toolkit.program("ptxas"));
    let done = ptxas.args(["-arch=sm_90", "all.ptx"]).current_dir(&folder).output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
}

fn module(calls: &[Call]) -> String {
    const HEAD: &str = r#"target triple = "nvptx64-nvidia-cuda"
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
!nvvmir.version = !{!0}
!0 = !{i32 2, i32 0}
"#;
    let declarations: IndexSet<_> = calls.iter().map(declaration).collect();
    let functions = calls.iter().enumerate().map(|(index, call)| function(index, call));
    [HEAD.to_owned()].into_iter().chain(declarations).chain(functions).collect()
}

fn declaration(call: &Call) -> String {
    let types: Vec<_> = call.args.iter().map(|arg| arg.ty).collect();
    format!("declare {} @llvm.nvvm.{}({})\n", call.result_type(), call.name, types.join(", "))
}

fn function(index: usize, call: &Call) -> String {
    let mut text = format!("define void @f{index}() {{\n");
    let mut args = Vec::new();
    for (at, arg) in call.args.iter().enumerate() {
        let ty = arg.ty;
        if let Some(constant) = arg.constant {
            args.push(format!("{ty} {constant}"));
            continue;
        }
        let class = constraint(ty);
        text += &format!("%a{at} = call {ty} asm sideeffect \"// in $0\", \"={class}\"()\n");
        args.push(format!("{ty} %a{at}"));
    }
    let result_type = call.result_type();
    let binding = if call.results.is_empty() { "" } else { "%r = " };
    text += &format!("{binding}call {result_type} @llvm.nvvm.{}({})\n", call.name, args.join(", "));
    for (at, ty) in call.results.iter().enumerate().filter(|&(at, _)| call.undefined != Some(at)) {
        let mut value = "%r".to_owned();
        if call.results.len() > 1 {
            value = format!("%r{at}");
            text += &format!("{value} = extractvalue {result_type} %r, {at}\n");
        }
        let class = constraint(ty);
        text += &format!("call void asm sideeffect \"// out $0\", \"{class}\"({ty} {value})\n");
    }
    text + "ret void\n}\n"
}

fn constraint(ty: &str) -> char {
    match ty {
        "i1" => 'b',
        "i16" => 'h',
        "i32" => 'r',
        "float" => 'f',
        "double" => 'd',
        _ => 'l',
    }
}

/// A function's statements and marks, with the registers numbered as they first appear.
fn instructions(ptx: &str, index: usize) -> Vec<String> {
    let body = ptx.split_once(&format!(" f{index}(")).unwrap().1.split_once("ret;").unwrap().0;
    let mut registers = IndexSet::new();
    let mut renumber = |word: &str| {
        let is_numbered = word.starts_with('%') && word.ends_with(|c: char| c.is_ascii_digit());
        if is_numbered || word == "%q" {
            return format!("%{}", registers.insert_full(word.to_owned()).0);
        }
        // The same instructions, with their defaults spelt out or not.
        word.replace("atom.relaxed.gpu", "atom").replace("membar.gpu", "membar.gl")
    };
    let statements = body.lines().skip(1).flat_map(|line| line.split(';'));
    statements
        .map(|it| it.split([' ', '\t', ',', '|', '{', '}', '[', ']']).filter(|it| !it.is_empty()))
        .map(Vec::from_iter)
        .filter(|words| is_compared(words))
        .map(|words| words.into_iter().map(&mut renumber).collect::<Vec<_>>().join(" "))
        .collect()
}

fn is_compared(words: &[&str]) -> bool {
    match words {
        ["//", mark, ..] => matches!(*mark, "in" | "out"),
        // The second gives a vote's undefined result a value.
        [] | [".reg", ..] | ["mov.b32" | "mov.pred", _, "0"] => false,
        _ => true,
    }
}
