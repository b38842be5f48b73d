use anyhow::ensure;

use super::watch::Watch;
use super::{Comparison, Rig, generated_module};

pub(super) fn latency(rig: &Rig) -> anyhow::Result<Comparison> {
    const KERNELS: usize = 1000;
    let mut watch = Watch::start(rig, "latency.ll", &generated_module(KERNELS, 0), &[])?;
    let saves = (1..=51).map(|seed| Ok(watch.save(&generated_module(KERNELS, seed))?.1));
    let mut waits = saves.collect::<anyhow::Result<Vec<_>>>()?;
    waits.sort();
    watch.compare_with_clean_build()?;
    Ok(Comparison {
        task: "From an edit of one in 1,000 kernels of IR to the PTX",
        peer: "llc",
        ours: waits[waits.len() / 2],
        theirs: rig.time_llc(&watch.input)?,
    })
}

pub(super) fn memory(rig: &Rig) -> anyhow::Result<()> {
    const KERNELS: usize = 40;
    let mut watch = Watch::start(rig, "memory.ll", &generated_module(KERNELS, 0), &[])?;
    println!("resident memory while one function of {KERNELS} is edited");
    for edit in 1..=10_000 {
        // The edges change too, since analyses of old graphs are what could pile up.
        let hops: String =
            (0..edit % 97).map(|n| format!("  br label %hop{n}\nhop{n}:\n")).collect();
        let text =
            generated_module(KERNELS, edit).replacen("done:\n", &format!("done:\n{hops}"), 1);
        ensure!(watch.save(&text)?.0.recompiled == ["k0"], "edit {edit} recompiled others");
        if [200, 1000, 5000, 10_000].contains(&edit) {
            println!("{edit:>10} edits {:>6.1} MB", watch.resident_megabytes()?);
        }
    }
    watch.compare_with_clean_build()
}
