use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::{Folder, kernels};

/// Only so that a test that would hang fails instead.
const PATIENCE: Duration = Duration::from_secs(120);

pub(crate) struct Watch {
    process: Child,
    events: Receiver<Value>,
}

impl Watch {
    pub(crate) fn start(folder: &Folder, arguments: &str) -> Watch {
        let line = format!("exec warpline watch {arguments} -o k.ptx --message-format json");
        let mut process = folder.shell(&line).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stderr.take().unwrap()).lines();
        let (sender, events) = channel();
        std::thread::spawn(move || {
            lines
                .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
                .try_for_each(|e| sender.send(e))
        });
        Watch { process, events }
    }

    /// What the next build recompiled, or `null` if it failed.
    pub(crate) fn next(&self) -> Value {
        let mut events = std::iter::repeat_with(|| self.events.recv_timeout(PATIENCE).unwrap());
        let end = events.find(|event| event["event"] == "built" || event["event"] == "failed");
        end.unwrap()["recompiled"].take()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn module(b: u32) -> String {
    kernels(&[("a", 1), ("b", b)])
}

fn watching(path: &str) -> (Folder, Watch) {
    let folder = Folder::new();
    folder.write(path, module(0));
    let watch = Watch::start(&folder, path);
    assert_eq!(watch.next(), json!(["a", "b"]));
    (folder, watch)
}

pub(crate) fn save(folder: &Folder, path: &str, contents: &str) {
    folder.write("draft", contents);
    fs::rename(folder.path("draft"), folder.path(path)).unwrap();
}

#[test]
fn saves_by_rename_and_in_place_are_seen() {
    let (folder, watch) = watching("k.ll");
    save(&folder, "k.ll", &module(1));
    assert_eq!(watch.next(), json!(["b"]));
    if cfg!(target_os = "linux") {
        let mut file = fs::File::create(folder.path("k.ll")).unwrap();
        let text = module(2);
        text.as_bytes().chunks(7).for_each(|piece| file.write_all(piece).unwrap());
        drop(file);
        assert_eq!(watch.next(), json!(["b"]));
    }
    assert_eq!(folder.read("k.ptx"), folder.succeed("warpline build k.ll"));
}

#[test]
fn the_last_good_output_outlasts_errors_and_deletion() {
    let (folder, watch) = watching("k.ll");
    let good = folder.read("k.ptx");
    save(&folder, "k.ll", module(0).trim_end_matches(['}', '\n']));
    assert_eq!(watch.next(), Value::Null);
    fs::remove_file(folder.path("k.ll")).unwrap();
    assert_eq!(watch.next(), Value::Null);
    assert_eq!(folder.read("k.ptx"), good);
    save(&folder, "k.ll", &module(1));
    assert_eq!(watch.next(), json!(["b"]));
}

#[test]
fn a_folder_may_go_and_come_back() {
    let (folder, watch) = watching("build/ir/k.ll");
    for value in 1..20 {
        fs::remove_dir_all(folder.path("build")).unwrap();
        assert_eq!(watch.next(), Value::Null);
        fs::create_dir_all(folder.path("build/ir")).unwrap();
        save(&folder, "build/ir/k.ll", &module(value));
        assert_eq!(watch.next(), json!(["b"]));
    }
}

#[test]
fn a_link_and_its_target_are_both_followed() {
    let folder = Folder::new();
    folder.write("one/k.ll", module(1));
    folder.write("two/k.ll", module(2));
    folder.succeed("ln -s one/k.ll link.ll");
    let watch = Watch::start(&folder, "link.ll");
    assert_eq!(watch.next(), json!(["a", "b"]));
    folder.succeed("ln -s two/k.ll new && mv new link.ll");
    assert_eq!(watch.next(), json!(["b"]));
    save(&folder, "two/k.ll", &module(3));
    assert_eq!(watch.next(), json!(["b"]));
}

#[test]
fn every_step_of_the_path_is_followed() {
    let changes = [
        ("current/src/k.ll", "rm current && ln -s new current"),
        ("current/../current/src/k.ll", "rm current && ln -s new current"),
        ("old/src/k.ll", "mv old gone && mv new old"),
        ("current/src/k.ll", "mv old gone && mv new old"),
        ("hard.ll", "cat new/src/k.ll > old/src/k.ll"),
        ("old/src/k.ll", "ln old/src/k.ll later.ll && cat new/src/k.ll > later.ll"),
    ];
    for (input, change) in changes {
        let folder = Folder::new();
        folder.write("old/src/k.ll", module(1));
        folder.write("new/src/k.ll", module(2));
        folder.succeed("ln -s old current && ln old/src/k.ll hard.ll");
        let watch = Watch::start(&folder, input);
        assert_eq!(watch.next(), json!(["a", "b"]));
        let catches_up = || {
            let clean = folder.succeed(&format!("warpline build {input}"));
            while folder.read("k.ptx") != clean {
                watch.next();
            }
        };
        folder.succeed(change);
        catches_up();
        save(&folder, input, &module(3));
        catches_up();
    }
}

/// Its source is a list of files to put together. It never ends on a source that says so.
const FRONT_END: &str = r#"
    grep -q slow "$1" && echo > started && exec sleep 600
    echo "$3: $1" $(cat "$1") > "$6"
    cat $(cat "$1") > "$3""#;

fn with_front_end() -> Folder {
    let folder = Folder::new();
    folder.write("cc.sh", FRONT_END);
    folder.write("k.cu", "include/a.h");
    folder.write("include/a.h", kernels(&[("a", 1)]));
    folder.write("other/b.h", kernels(&[("b", 1)]));
    // A header written within a clock tick of the run that finds it would cost one run more.
    folder.succeed("touch -t 200001010000 include/a.h other/b.h");
    folder
}

#[test]
fn the_headers_of_a_front_end_are_followed() {
    let folder = with_front_end();
    let watch = Watch::start(&folder, "k.cu --front-end 'sh cc.sh' --depfile k.d");
    assert_eq!(watch.next(), json!(["a"]));
    save(&folder, "k.cu", "include/a.h other/b.h");
    assert_eq!(watch.next(), json!(["b"]));
    save(&folder, "other/b.h", &kernels(&[("b", 22)]));
    assert_eq!(watch.next(), json!(["b"]));
    let rules = "k.ptx: \\\n  k.cu \\\n  include/a.h \\\n  other/b.h\ninclude/a.h:\nother/b.h:\n";
    assert_eq!(folder.read("k.d"), rules);
}

#[test]
fn a_header_of_the_same_size_and_time_is_told_apart() {
    let folder = with_front_end();
    folder.write("other/a.h", kernels(&[("a", 2)]));
    folder.succeed("touch -r include/a.h other/a.h");
    let watch = Watch::start(&folder, "k.cu --front-end 'sh cc.sh'");
    assert_eq!(watch.next(), json!(["a"]));
    folder.succeed("mv other/a.h include/a.h");
    assert_eq!(watch.next(), json!(["a"]));
}

#[test]
fn a_newer_save_cancels_the_build_under_way() {
    let folder = with_front_end();
    folder.write("k.cu", "slow");
    folder.succeed("mkfifo started");
    let watch = Watch::start(&folder, "k.cu --front-end 'sh cc.sh'");
    folder.read("started");
    save(&folder, "k.cu", "other/b.h");
    assert_eq!(watch.next(), json!(["b"]));
}
