//! What the flags that were written for nvcc and GCC come to for clang, on each side of a file.

use camino::Utf8PathBuf;
use warpline::SourceOptions;

use super::gpus::{self, Target};
use super::real::CannotHonour;
use super::settings::Settings;

/// The beginnings of the host compiler's flags that change what source means, and so must hold for
/// device code too. `-m` is there for macros such as `__AVX__`, on which alignments depend.
const FOR_BOTH_SIDES: &str = "-D -U -I -i -m -std --sysroot -nostdinc -w -Wno- -Wp, -pthread \
    -fsigned-char -funsigned-char -fno-signed-char -fshort- -fpack-struct -ftemplate- -fms- \
    -ffile-prefix-map -fno-exceptions -fno-rtti";
/// Those of them whose value may be the next word.
const WITH_VALUE: &str =
    "-D -U -I -include -imacros -isystem -iquote -idirafter -isysroot --sysroot";
/// The beginnings of those that need GCC's own libraries or files, or that hide other flags.
const ONLY_FOR_GCC: &str =
    "-fsanitize -fprofile --coverage -ftest-coverage -fopenacc -fplugin -specs @";
const QUIET: [&str; 3] = [
    "-Wno-unknown-warning-option",
    "-Wno-unused-command-line-argument",
    "-Wno-ignored-optimization-argument",
];
/// The version of OpenMP that clang is asked for, and what `_OPENMP` then is.
const OPENMP: (&str, &str) = ("51", "202011");

pub(super) struct ClangFlags {
    pub(super) host: SourceOptions,
    pub(super) device: SourceOptions,
    pub(super) uses_openmp: bool,
}

impl ClangFlags {
    /// `gcc` is the host compiler's installation.
    pub(super) fn new(
        settings: &Settings,
        targets: &[Target],
        gcc: Option<Utf8PathBuf>,
    ) -> Result<ClangFlags, CannotHonour> {
        if let Some(flag) = settings.host.iter().find(|flag| begins_as(flag, ONLY_FOR_GCC)) {
            return Err(CannotHonour(format!("warpline cannot honour `{flag}`")));
        }
        let mut common = settings.options.source.clone();
        common.standard = settings.standard.clone().or(Some("gnu++17".into()));
        common.clang_args.extend(QUIET.map(String::from));
        if let Some(gcc) = gcc {
            common.clang_args.push(format!("--gcc-install-dir={gcc}"));
            // For `omp.h`.
            common.clang_args.extend(["-idirafter".into(), gcc.join("include").into()]);
        }
        // After the driver's own, which names only the GPU of one run.
        let list = format!("-D__CUDA_ARCH_LIST__={}", gpus::arch_list(targets));
        common
            .clang_args
            .extend(["-Xclang", "-U__CUDA_ARCH_LIST__", "-Xclang", &list].map(String::from));
        let with = |own: Vec<String>| {
            let mut options = common.clone();
            options
                .clang_args
                .extend([own, settings.preprocessor.clone(), settings.clang.clone()].concat());
            options
        };

        let mut host = for_host(&settings.host);
        let mut device = for_device(&settings.host);
        let uses_openmp = settings.host.iter().any(|it| it == "-fopenmp");
        if uses_openmp {
            host.push(format!("-fopenmp-version={}", OPENMP.0));
            device.push(format!("-D_OPENMP={}", OPENMP.1));
        }
        Ok(ClangFlags { host: with(host), device: with(device), uses_openmp })
    }
}

/// GCC's linker could not read clang's bitcode.
fn for_host(flags: &[String]) -> Vec<String> {
    let is_for_lto = |flag: &str| flag.starts_with("-flto") || flag.ends_with("-lto-objects");
    flags.iter().filter(|flag| !is_for_lto(flag)).cloned().collect()
}

fn for_device(flags: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut flags = flags.iter().cloned();
    while let Some(flag) = flags.next() {
        let value = WITH_VALUE.split(' ').any(|it| it == flag).then(|| flags.next()).flatten();
        if begins_as(&flag, FOR_BOTH_SIDES) || flag == "-Werror" {
            kept.extend([flag].into_iter().chain(value));
        }
    }
    kept
}

fn begins_as(flag: &str, beginnings: &str) -> bool {
    beginnings.split(' ').any(|it| flag.starts_with(it))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_device_gets_only_the_host_flags_that_change_what_source_means() {
        let flags = "-O2 -ffast-math -include first.h -fPIC -Wp,-DA -mavx2 -Werror=shadow";
        let flags: Vec<_> = flags.split(' ').map(String::from).collect();
        assert_eq!(super::for_device(&flags), ["-include", "first.h", "-Wp,-DA", "-mavx2"]);
    }
}
