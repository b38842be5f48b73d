//! clang as the parser of CUDA source. For device code, none of LLVM's passes run.

mod comments;
mod dependencies;
mod directives;
mod find;
mod invocation;
mod lexer;
mod preamble;
mod prelude;
mod standby;

use std::fs;

use anyhow::Context;
use camino::{Utf8Path, Utf8PathBuf};
use warpline_cache::Cache;

pub use self::dependencies::Dependencies;
pub use self::standby::Standby;
use crate::Toolkit;
use crate::tool::Stop;

/// The newest PTX version that the oldest clang which we take has a name for.
const MAX_CLANG_PTX: u32 = 88;

/// What C++ leaves undefined, but device code does and nvcc gives a meaning.
const NVCC_SEMANTICS: [&str; 7] = [
    // An array of floats is read as an `int4`.
    "-fno-strict-aliasing",
    // A function ends without the `return` whose value nobody uses.
    "-fno-strict-return",
    // A float is cast to an integer that cannot hold it. The reader knows the attribute.
    "-fno-strict-float-cast-overflow",
    "-Xclang",
    "-default-function-attr",
    "-Xclang",
    "warpline-cuda-casts",
];

/// How to read CUDA source.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceOptions {
    /// Where to look for headers.
    pub include_dirs: Vec<Utf8PathBuf>,
    /// Macros, each as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// The language standard; by default `c++17`.
    pub standard: Option<String>,
    /// Keeps source lines, and the names of variables.
    pub line_info: bool,
    /// Further arguments for clang.
    pub clang_args: Vec<String>,
    /// The clang to run; by default `WARPLINE_CLANG`, or else the newest on the `PATH`.
    pub clang: Option<Utf8PathBuf>,
    /// The toolkit's folder; by default `CUDA_HOME`, `CUDA_PATH`, or else the first that is found.
    pub toolkit: Option<Utf8PathBuf>,
}

/// A clang and a toolkit that have been found.
pub struct Clang {
    program: Utf8PathBuf,
    version: String,
    pub toolkit: Toolkit,
    options: SourceOptions,
    /// Without one, each run parses all the headers.
    cache: Option<Cache>,
}

#[derive(Clone, Copy)]
pub enum Side<'a> {
    /// For a GPU, such as `sm_90`.
    Device(&'a str),
    Host,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Product {
    /// For the device, unoptimised IR. For the host, an object that [lacks its device
    /// code](crate::host::embed_fatbin).
    Code,
    Preprocessed,
}

/// What clang made of one source file.
pub struct Translation {
    /// `None` if the source is at fault.
    pub output: Option<Vec<u8>>,
    pub messages: String,
    pub dependencies: Dependencies,
}

/// One side of one source file.
struct Request<'a> {
    source: &'a Utf8Path,
    text: Vec<u8>,
    /// The arguments that may change what a header means.
    parsing: Vec<String>,
    /// Those that only say what to write.
    writing: Vec<String>,
}

impl Clang {
    pub fn find(options: &SourceOptions, cache: Option<Cache>) -> anyhow::Result<Clang> {
        let (program, version) = find::clang(options.clang.as_deref(), cache.as_ref())?;
        let toolkit = Toolkit::find(options.toolkit.as_deref(), cache.as_ref())?;
        Ok(Clang { program, version, toolkit, options: options.clone(), cache })
    }

    pub fn program(&self) -> &Utf8Path {
        &self.program
    }

    /// The folders of the prelude and of the toolkit's headers.
    pub fn system_include_dirs(&self) -> Vec<Utf8PathBuf> {
        [prelude::FOLDER.into()].into_iter().chain(self.toolkit.include_dirs()).collect()
    }

    /// With a `standby`, the next translation of the same source is sooner.
    pub fn translate(
        &self,
        source: &Utf8Path,
        side: Side<'_>,
        product: Product,
        standby: Option<&mut Standby>,
        stop: Stop<'_>,
    ) -> anyhow::Result<Translation> {
        let text = fs::read(source).with_context(|| format!("cannot read {source}"))?;
        let parsing = self.parsing_arguments(side);
        let request =
            Request { source, text, parsing, writing: self.writing_arguments(side, product) };
        match &self.cache {
            Some(cache) if product == Product::Code => {
                preamble::translate(self, &request, cache, standby, stop)
            }
            _ => invocation::parse_whole(self, &request, stop),
        }
    }

    /// For people: those of [`translate`](Self::translate), less the prelude and temporary files.
    pub fn arguments(&self, source: &Utf8Path, side: Side<'_>, product: Product) -> Vec<String> {
        [
            self.parsing_arguments(side),
            self.writing_arguments(side, product),
            vec![source.to_string()],
        ]
        .concat()
    }

    fn writing_arguments(&self, side: Side<'_>, product: Product) -> Vec<String> {
        const IR: [&str; 4] = ["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"];
        match (product, side) {
            (Product::Preprocessed, _) => words(["-E"]),
            // Without a fat binary, clang would register no kernel.
            (Product::Code, Side::Host) => {
                words(["-c", "-Xclang", "-fcuda-include-gpubinary", "-Xclang", "/dev/null"])
            }
            (Product::Code, Side::Device(_)) if self.options.line_info => {
                [words(IR), words(["-gline-tables-only", "-fno-discard-value-names"])].concat()
            }
            (Product::Code, Side::Device(_)) => words(IR),
        }
    }

    fn side_arguments(&self, side: Side<'_>) -> Vec<String> {
        let Side::Device(arch) = side else { return words(["--cuda-host-only"]) };
        let ptx = self.toolkit.release.ptx_version().min(MAX_CLANG_PTX);
        let mut arguments = vec![
            "--cuda-device-only".into(),
            format!("--cuda-gpu-arch={}", arch.trim_end_matches('f')),
            format!("--cuda-feature=+ptx{ptx}"),
            // Only then does clang write lifetimes and loop hints.
            "-O3".into(),
        ];
        // clang has no name for a family of GPUs, whose features come as inline assembly.
        if arch.ends_with('f') {
            arguments.push("-D__CUDA_ARCH_FAMILY_SPECIFIC__=__CUDA_ARCH__".into());
        }
        arguments.extend(words(NVCC_SEMANTICS));
        arguments
    }

    fn parsing_arguments(&self, side: Side<'_>) -> Vec<String> {
        let SourceOptions { include_dirs, defines, standard, clang_args, .. } = &self.options;
        let release = self.toolkit.release;
        // The prelude brings in the toolkit's headers, and the compiler links libdevice.
        let mut arguments = words(["-x", "cuda", "-nocudainc", "-nocudalib"]);
        arguments.extend([
            format!("--cuda-path={}", self.toolkit.root),
            "-Wno-unknown-cuda-version".into(),
            // nvcc takes both with a warning at most.
            "-Wno-error=c++11-narrowing".into(),
            "-Wno-register".into(),
            // It decides which functions of the runtime `<<<...>>>` calls. They are the same in all
            // later releases, but clang takes one that it does not know for the oldest.
            "-Xclang".into(),
            "-target-sdk-version=12.0".into(),
            // The identifier would make the output depend on the file's path.
            "-fuse-cuid=none".into(),
            format!("-std={}", standard.as_deref().unwrap_or("c++17")),
            format!("-D__CUDACC_VER_MAJOR__={}", release.major),
            format!("-D__CUDACC_VER_MINOR__={}", release.minor),
            format!("-D__CUDACC_VER_BUILD__={}", release.build),
        ]);
        arguments.extend(self.side_arguments(side));
        arguments.extend(prelude::arguments());
        arguments.extend(include_dirs.iter().flat_map(|it| words(["-I", it.as_str()])));
        arguments.extend(defines.iter().flat_map(|it| words(["-D", it])));
        arguments.extend(clang_args.iter().cloned());
        for folder in self.toolkit.include_dirs() {
            arguments.extend(words(["-isystem", folder.as_str()]));
        }
        arguments
    }
}

fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(String::from).into()
}
