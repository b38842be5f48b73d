//! Which GPUs to compile for: what `-arch`, `-code` and `-gencode` come to.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use anyhow::{Context, bail};
use warpline::Arch;
use warpline_cuda::Toolkit;

use super::real::CannotHonour;

/// The flags' values, as they were given.
#[derive(Default)]
pub(super) struct Request {
    pub(super) arch: Option<String>,
    pub(super) codes: Vec<String>,
    pub(super) gencodes: Vec<String>,
}

/// One compilation of the device code, and what is kept of it.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Target {
    /// It decides `__CUDA_ARCH__`.
    pub(super) arch: Arch,
    pub(super) keeps_ptx: bool,
    pub(super) cubins: Vec<Arch>,
}

/// The number and the suffix of `sm_90a` or `compute_90a`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Gpu(u32, Option<char>);

/// For each virtual architecture, the GPUs to assemble for; `None` stands for the PTX.
#[derive(Default)]
struct Codes(BTreeMap<Gpu, BTreeSet<Option<Gpu>>>);

impl Request {
    /// From the oldest GPU to the newest. `-arch=native` without a GPU is warned of.
    pub(super) fn targets(
        &self,
        toolkit: &Toolkit,
        warn: &dyn Fn(&str),
    ) -> anyhow::Result<Vec<Target>> {
        let default = Gpu(if toolkit.release.major >= 13 { 75 } else { 52 }, None);
        let mut codes = self.explicit()?;
        match self.arch.as_deref() {
            Some("native") => {
                let installed = installed(toolkit);
                if installed.is_empty() {
                    warn(&format!(
                        "there is no GPU for -arch=native, so sm_{} is taken",
                        default.0
                    ));
                    codes.add_shorthand(default);
                }
                installed.into_iter().for_each(|gpu| codes.add(gpu, Some(gpu)));
            }
            Some(which @ ("all" | "all-major")) => {
                codes.add_all(supported(toolkit)?, which == "all")
            }
            None if codes.0.is_empty() => codes.add_shorthand(default),
            _ => {}
        }
        codes.into_targets()
    }

    /// Whether `-arch=sm_NN` stands alone.
    pub(super) fn is_shorthand(&self) -> bool {
        self.arch.as_ref().is_some_and(|it| it.starts_with("sm_"))
            && self.codes.is_empty()
            && self.gencodes.is_empty()
    }

    /// What is asked for by number.
    fn explicit(&self) -> anyhow::Result<Codes> {
        let mut codes = Codes::default();
        match (self.arch.as_deref(), &self.codes[..]) {
            (None | Some("native" | "all" | "all-major"), []) => {}
            (None, _) => bail!("-code needs -arch"),
            (Some(arch), []) if arch.starts_with("sm_") => codes.add_shorthand(Gpu::parse(arch)?),
            (Some(arch), []) => codes.add(Gpu::parse(arch)?, None),
            (Some(arch), given) => codes.add_listed(arch, given.iter().map(|it| &**it))?,
        }
        for gencode in &self.gencodes {
            let plain = gencode.replace(['[', ']', '"', '\\', ' '], "");
            let parts = plain.strip_prefix("arch=").and_then(|it| it.split_once(",code="));
            let odd = || CannotHonour(format!("warpline cannot read `-gencode {gencode}`"));
            let (arch, given) = parts.ok_or_else(odd)?;
            codes.add_listed(arch, given.split(','))?;
        }
        Ok(codes)
    }
}

impl Codes {
    fn add(&mut self, arch: Gpu, code: Option<Gpu>) {
        self.0.entry(arch).or_default().insert(code);
    }

    /// `-arch=sm_90a` also keeps PTX that later GPUs can run.
    fn add_shorthand(&mut self, gpu: Gpu) {
        self.add(gpu, Some(gpu));
        self.add(gpu, None);
        self.add(Gpu(gpu.0, None), None);
    }

    fn add_listed<'a>(
        &mut self,
        arch: &str,
        codes: impl Iterator<Item = &'a str>,
    ) -> anyhow::Result<()> {
        let virtual_gpu = Gpu::parse(arch)?;
        for code in codes.map(|it| it.trim_matches(['[', ']', '"'])) {
            let gpu = Gpu::parse(code)?;
            match code.starts_with("sm_") {
                true if gpu.0 >= virtual_gpu.0 => self.add(virtual_gpu, Some(gpu)),
                false if gpu == virtual_gpu => self.add(gpu, None),
                false if gpu == Gpu(virtual_gpu.0, None) => self.add(gpu, None),
                _ => bail!("{code} cannot be made from {arch}"),
            }
        }
        Ok(())
    }

    fn add_all(&mut self, supported: BTreeSet<Gpu>, with_minor: bool) {
        let is_major = |gpu: &&Gpu| gpu.0.is_multiple_of(10) || Some(*gpu) == supported.first();
        for &gpu in supported.iter().filter(|gpu| with_minor || is_major(gpu)) {
            self.add(gpu, Some(gpu));
        }
        supported.iter().rfind(is_major).inspect(|&&newest| self.add(newest, None));
    }

    fn into_targets(self) -> anyhow::Result<Vec<Target>> {
        let target = |(gpu, codes): (Gpu, BTreeSet<Option<Gpu>>)| {
            let cubins = codes.iter().flatten().map(|it| it.arch()).collect::<Result<_, _>>()?;
            Ok(Target { arch: gpu.arch()?, keeps_ptx: codes.contains(&None), cubins })
        };
        self.0.into_iter().map(target).collect()
    }
}

impl Gpu {
    fn parse(name: &str) -> Result<Gpu, CannotHonour> {
        let parse = || {
            let rest = name.strip_prefix("sm_").or(name.strip_prefix("compute_"))?;
            let number = rest.strip_suffix(['a', 'f']);
            Some(Gpu(number.unwrap_or(rest).parse().ok()?, number.and(rest.chars().last())))
        };
        parse().ok_or_else(|| CannotHonour(format!("warpline cannot make code for `{name}`")))
    }

    fn arch(self) -> Result<Arch, CannotHonour> {
        let name = format!("sm_{}{}", self.0, self.1.map(String::from).unwrap_or_default());
        name.parse().map_err(|_| CannotHonour(format!("warpline does not know {name}")))
    }
}

/// The number in the name of `arch`, with any suffix.
pub(super) fn number(arch: Arch) -> String {
    arch.to_string().replace("sm_", "")
}

/// The value of `__CUDA_ARCH_LIST__`, which libraries put into the names of their kernels.
pub(super) fn arch_list(targets: &[Target]) -> String {
    let value = |it: &Target| format!("{}0", number(it.arch).trim_end_matches(['a', 'f']));
    let mut values: Vec<_> = targets.iter().map(value).collect();
    values.dedup();
    values.join(",")
}

fn installed(toolkit: &Toolkit) -> Vec<Gpu> {
    let answer = Command::new(toolkit.program("__nvcc_device_query")).output().ok();
    let list = answer.filter(|it| it.status.success()).map(|it| it.stdout).unwrap_or_default();
    let list = String::from_utf8_lossy(&list);
    list.split(',').filter_map(|it| Some(Gpu(it.trim().parse().ok()?, None))).collect()
}

fn supported(toolkit: &Toolkit) -> anyhow::Result<BTreeSet<Gpu>> {
    let help = Command::new(toolkit.program("ptxas")).arg("--help").output();
    let help = String::from_utf8_lossy(&help.context("cannot run ptxas")?.stdout).into_owned();
    Ok(help
        .split('\'')
        .filter_map(|it| Some(Gpu(it.strip_prefix("sm_")?.parse().ok()?, None)))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each target as `ARCH[+ptx][:CUBIN]...`.
    fn describe(codes: Codes) -> String {
        let describe = |it: &Target| {
            let cubins: String = it.cubins.iter().map(|&it| format!(":{}", number(it))).collect();
            format!("{}{}{cubins}", number(it.arch), if it.keeps_ptx { "+ptx" } else { "" })
        };
        codes.into_targets().unwrap().iter().map(describe).collect::<Vec<_>>().join(" ")
    }

    fn asked(arch: &str, codes: &[&str], gencodes: &[&str]) -> anyhow::Result<String> {
        let owned = |words: &[&str]| words.iter().map(|it| it.to_string()).collect();
        let arch = Some(arch.to_owned()).filter(|it| !it.is_empty());
        Request { arch, codes: owned(codes), gencodes: owned(gencodes) }.explicit().map(describe)
    }

    #[test]
    fn each_form_gives_nvccs_images() {
        assert_eq!(asked("sm_86", &[], &[]).unwrap(), "86+ptx:86");
        assert_eq!(asked("sm_90a", &[], &[]).unwrap(), "90+ptx 90a+ptx:90a");
        assert_eq!(asked("compute_80", &[], &[]).unwrap(), "80+ptx");
        assert_eq!(asked("compute_80", &["sm_86", "sm_80"], &[]).unwrap(), "80:80:86");
        let gencodes = [
            "arch=compute_100,code=[sm_100,compute_100]",
            r#"arch=compute_80,code=\"sm_80,sm_89\""#,
        ];
        assert_eq!(asked("", &[], &gencodes).unwrap(), "80:80:89 100+ptx:100");
        assert!(asked("", &[], &["arch=compute_90,code=lto_90"]).unwrap_err().is::<CannotHonour>());
        assert!(asked("compute_90", &["sm_80"], &[]).is_err());
    }

    #[test]
    fn all_major_has_the_oldest_gpu_too_and_ptx_for_the_newest() {
        let mut codes = Codes::default();
        codes.add_all([75, 80, 86, 120, 121].map(|it| Gpu(it, None)).into(), false);
        assert_eq!(describe(codes), "75:75 80:80 120+ptx:120");
    }
}
