//! A snapshot shows what a pass makes of a case, not that it is right. So every case in
//! `test_data/` is also checked before and after each pass of its own commands. Trial inputs also
//! check each pass of `-O3`, for which z3 would take minutes.

use warpline::{Emit, Options, Proof, Prover, Verdict};

fn proofs(effort: u32) -> Vec<Proof> {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../../test_data");
    let files = walkdir::WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let mut proofs = Vec::new();
    let mut prover = Prover::default();
    prover.effort = effort;
    for path in files.filter(|path| path.extension().is_some_and(|it| it == "ll")) {
        let source = std::fs::read(&path).unwrap();
        let text = String::from_utf8_lossy(&source);
        let flags = text
            .lines()
            .filter_map(|line| line.strip_prefix("; run: "))
            .flat_map(str::split_whitespace);
        let lists = flags.filter_map(|flag| flag.trim_start_matches('-').strip_prefix("passes="));
        let lists = lists.map(|list| list.split(',').map(|name| name.parse().ok()).collect());
        for passes in lists.chain((effort == 0).then_some(None)) {
            let mut options = Options::default();
            (options.emit, options.relocatable, options.passes) = (Emit::Llvm, true, passes);
            options.verify = Some(prover.clone());
            let build = warpline::compile(path.to_str().unwrap(), &*source, &options);
            let is_refuted = build.proofs.iter().any(|proof| proof.verdict == Verdict::Refuted);
            let crashes =
                build.diagnostics.iter().any(|it| it.message.starts_with("internal error"));
            assert!(!is_refuted && !crashes, "{}", build.diagnostics[0]);
            proofs.extend(build.proofs);
        }
    }
    proofs
}

/// What algebra does not prove is run on awkward inputs.
#[test]
fn no_trial_input_tells_before_from_after() {
    assert!(proofs(0).iter().any(|proof| proof.verdict.is_proved()));
}

#[test]
#[ignore = "needs z3"]
fn z3_proves_nearly_all_changes_and_refutes_none() {
    let (proved, undecided): (Vec<_>, Vec<_>) =
        proofs(1).into_iter().partition(|proof| proof.verdict.is_proved());
    assert!(undecided.len() * 4 < proved.len(), "{undecided:#?}");
}
