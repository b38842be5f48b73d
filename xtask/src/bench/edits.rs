use anyhow::ensure;
use camino::Utf8PathBuf;
use clap::Args;

use super::watch::Watch;
use super::{Rig, generated_module};

#[derive(Args)]
pub(super) struct SourceEdit {
    /// The CUDA file to edit a copy of [default: a built-in one]
    #[arg(long, value_name = "FILE", requires = "replace")]
    source: Option<Utf8PathBuf>,

    /// The edit
    #[arg(long, num_args = 2, value_names = ["OLD", "NEW"], default_values = ["taps == 0", "taps == 3"])]
    replace: Vec<String>,

    /// Clang, with the flags that the file needs to find its headers
    #[arg(long, value_name = "COMMAND", default_value = "clang-22 -nocudainc -nocudalib")]
    clang: String,
}

const BLURS: &str = include_str!("blurs.cu");

pub(super) fn latency(rig: &Rig) -> anyhow::Result<()> {
    const KERNELS: usize = 1000;
    let mut watch = Watch::start(rig, "latency.ll", &generated_module(KERNELS, 0), &[])?;
    let saves = (1..=51).map(|seed| Ok(watch.save(&generated_module(KERNELS, seed))?.1));
    let mut waits = saves.collect::<anyhow::Result<Vec<_>>>()?;
    waits.sort();
    watch.compare_with_clean_build()?;
    let median = waits[waits.len() / 2];
    let llc = rig.time_llc(&watch.input)?;
    println!(
        "an edit among {KERNELS} kernels: {median:.1?} from save to PTX, the median of {}; llc takes {llc:.1?}, {:.0}x",
        waits.len(),
        llc.div_duration_f64(median)
    );
    Ok(())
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

impl SourceEdit {
    pub(super) fn measure(&self, rig: &Rig) -> anyhow::Result<()> {
        let text = self.source.as_ref().map_or(Ok(BLURS.into()), std::fs::read_to_string)?;
        let edited = text.replacen(&self.replace[0], &self.replace[1], 1);
        ensure!(edited != text, "the source does not hold `{}`", self.replace[0]);
        let front_end = format!(
            "{} --cuda-device-only --cuda-gpu-arch={} -O3 -Xclang -disable-llvm-passes -S -emit-llvm",
            self.clang, rig.arch
        );
        let flags = ["--front-end", &front_end];
        let mut watch = Watch::start(rig, "source.cu", &text, &flags)?;
        let (built, wait) = watch.save(&edited)?;
        watch.compare_with_clean_build()?;
        println!(
            "an edit through clang: {wait:.1?} from save to PTX, clang included; of {} functions, recompiled {:?}",
            built.functions, built.recompiled
        );
        Ok(())
    }
}
