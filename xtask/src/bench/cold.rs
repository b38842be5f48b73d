use std::time::Duration;

use anyhow::ensure;
use camino::{Utf8Path, Utf8PathBuf};

use super::{Comparison, Rig, time};

const RUNS: usize = 3;
const ONE_THREAD: &[&str] = &["--jobs", "1"];

/// That module, and what LLVM's optimiser makes of it.
pub(super) fn of_raw_ir(rig: &Rig, raw: &Utf8Path) -> anyhow::Result<Vec<Comparison>> {
    let optimised = rig.scratch.join("optimised.ll");
    rig.llvm(&rig.opt, raw, &optimised).arg("-S").quiet().run()?;
    let compare = |task, peer, module, is_raw| {
        times(rig, module, is_raw, [ONE_THREAD]).map(|(theirs, [ours])| Comparison {
            task,
            peer,
            ours,
            theirs,
        })
    };
    Ok(vec![
        compare("A cold build of raw IR, on one thread", "opt and llc", raw, true)?,
        compare("A cold build of optimised IR, on one thread", "llc", &optimised, false)?,
    ])
}

pub(super) fn table(rig: &Rig, paths: &[Utf8PathBuf], is_raw: bool) -> anyhow::Result<()> {
    println!("cold builds, wall time with start-up, best of {RUNS}");
    println!("{:>10} {:>10} {:>10} {:>7}", "LLVM", "1 thread", "all cores", "ratio");
    let mut total = [Duration::ZERO; 3];
    let mut log_ratios = Vec::new();
    for module in modules(paths)? {
        match times(rig, &module, is_raw, [ONE_THREAD, &[]]) {
            Ok((theirs, [alone, parallel])) => {
                let times = [theirs, alone, parallel];
                print_row(times, module.as_str());
                total = [0, 1, 2].map(|column| total[column] + times[column]);
                log_ratios.push(times[0].div_duration_f64(times[1]).ln());
            }
            Err(error) => println!("left out: {error}"),
        }
    }
    ensure!(!log_ratios.is_empty(), "no module was built by both compilers");
    let mean = (log_ratios.iter().sum::<f64>() / log_ratios.len() as f64).exp();
    print_row(total, &format!("in all; the geometric mean of the ratios is {mean:.1}x"));
    Ok(())
}

fn modules(paths: &[Utf8PathBuf]) -> anyhow::Result<Vec<Utf8PathBuf>> {
    let mut modules = Vec::new();
    for entry in paths.iter().flat_map(|path| walkdir::WalkDir::new(path).sort_by_file_name()) {
        let path = Utf8PathBuf::try_from(std::path::absolute(entry?.path())?)?;
        modules.extend(matches!(path.extension(), Some("ll" | "bc")).then_some(path));
    }
    Ok(modules)
}

/// LLVM's, and ours with each set of flags. The runs take turns, so that a change in the machine's
/// load falls on all alike.
fn times<const N: usize>(
    rig: &Rig,
    module: &Utf8Path,
    is_raw: bool,
    flags: [&[&str]; N],
) -> anyhow::Result<(Duration, [Duration; N])> {
    let theirs = || {
        if !is_raw {
            return rig.time_llc(module);
        }
        let optimised = rig.scratch.join("optimised.bc");
        Ok(time(rig.llvm(&rig.opt, module, &optimised))? + rig.time_llc(&optimised)?)
    };
    let ours = |flags: &[&str]| {
        rig.shell.remove_path(rig.output())?;
        time(rig.warpline("build", module).args(flags))
    };
    let mut best = (Duration::MAX, [Duration::MAX; N]);
    for _ in 0..RUNS {
        best.0 = best.0.min(theirs()?);
        for (best, flags) in best.1.iter_mut().zip(flags) {
            *best = ours(flags)?.min(*best);
        }
    }
    Ok(best)
}

fn print_row([llc, alone, parallel]: [Duration; 3], label: &str) {
    let ratio = llc.div_duration_f64(alone);
    println!("{llc:>10.1?} {alone:>10.1?} {parallel:>10.1?} {ratio:>6.1}x  {label}");
}
