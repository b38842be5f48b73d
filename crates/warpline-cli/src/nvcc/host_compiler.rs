//! The steps that the user's own compiler does: C and C++ files, and the link.

use std::fs;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};

use super::gpus;
use super::real::CannotHonour;
use super::session::Session;
use super::settings::{Language, Phase, Runtime};

/// An object with relocatable device code calls this, and only nvcc's device link defines it.
const NEEDS_DEVICE_LINK: &str = "__cudaRegisterLinkedBinary";

impl Session {
    /// `-ccbin` names a program or its folder. The C driver would link no C++ library.
    pub(super) fn host_compiler(&self) -> Utf8PathBuf {
        const DRIVERS: [(&str, &str); 3] = [("gcc", "g++"), ("clang", "clang++"), ("cc", "c++")];
        let Some(named) = &self.settings.host_compiler else { return "g++".into() };
        let name = named.file_name().unwrap_or_default();
        match DRIVERS.into_iter().find(|(for_c, _)| name.contains(for_c) && !name.contains("++")) {
            _ if named.is_dir() => named.join("g++"),
            Some((for_c, for_cpp)) => named.with_file_name(name.replacen(for_c, for_cpp, 1)),
            None => named.clone(),
        }
    }

    /// The folder by which clang finds the same C++ library as the host compiler.
    pub(super) fn gcc_installation(&self) -> Option<Utf8PathBuf> {
        let answer =
            Command::new(self.host_compiler()).arg("-print-libgcc-file-name").output().ok()?;
        let library = Utf8Path::new(str::from_utf8(&answer.stdout).ok()?.trim());
        let folder = library.canonicalize_utf8().ok()?.parent()?.to_owned();
        folder.join("crtbegin.o").exists().then_some(folder)
    }

    pub(super) fn compile_for_host(
        &self,
        source: &Utf8Path,
        language: Language,
        output: &Utf8Path,
    ) -> anyhow::Result<()> {
        let settings = &self.settings;
        let release = self.toolkit.release;
        let [include, cccl] = self.toolkit.include_dirs();
        let mut arguments = vec![
            format!("-x{}", if language == Language::C { "c" } else { "c++" }),
            "-D__NVCC__".into(),
            format!("-D__CUDA_ARCH_LIST__={}", gpus::arch_list(&self.targets)),
            format!("-D__CUDACC_VER_MAJOR__={}", release.major),
            format!("-D__CUDACC_VER_MINOR__={}", release.minor),
            format!("-D__CUDACC_VER_BUILD__={}", release.build),
        ];
        let standard = settings.standard.as_ref().filter(|_| language == Language::Cpp);
        arguments.extend(standard.map(|it| format!("-std={it}")));
        arguments.extend(settings.host.iter().chain(&settings.preprocessor).cloned());
        arguments.extend([format!("-I{include}"), "-isystem".into(), cccl.into()]);
        arguments.push(
            if matches!(settings.phase, Phase::Object | Phase::Link) { "-c" } else { "-E" }.into(),
        );

        let [made, depfile] = ["host.out", "host.d"].map(|name| self.scratch.path.join(name));
        arguments.extend([source.as_str(), "-o", made.as_str()].map(String::from));
        if settings.dependencies.are_wanted {
            let which = if settings.dependencies.omit_system_headers { "-MMD" } else { "-MD" };
            arguments.extend([which, "-MF", depfile.as_str()].map(String::from));
        }
        let made = self.execute_for(&made, &self.host_compiler(), &arguments)?;
        let read = warpline_cuda::depfile::read(&fs::read_to_string(depfile).unwrap_or_default());
        self.deliver(source, read, output, &made)
    }

    pub(super) fn link(&self, objects: &[Utf8PathBuf]) -> anyhow::Result<()> {
        let link = &self.settings.link;
        let folders: Vec<_> =
            link.folders.iter().cloned().chain(self.toolkit.library_dirs()).collect();
        let runtime: &[_] = match link.runtime {
            Runtime::None => &[],
            Runtime::Shared => &["cudart"],
            Runtime::Static => &["cudart_static", "rt", "pthread", "dl"],
        };
        let is_installed =
            |name: &&str| folders.iter().any(|it| it.join(format!("lib{name}.a")).exists());
        let device_runtime =
            Some("cudadevrt").filter(is_installed).filter(|_| !link.omits_device_runtime);
        let libraries = link
            .libraries
            .iter()
            .map(|it| &**it)
            .chain(device_runtime)
            .chain(runtime.iter().copied());

        let mut arguments = self.settings.host.clone();
        arguments.push("-Wl,--start-group".into());
        arguments.extend(objects.iter().map(ToString::to_string).chain(link.arguments.clone()));
        arguments.extend(folders.iter().map(|it| format!("-L{it}")));
        arguments.extend(libraries.map(|name| self.library_flag(name, &folders)));
        let output = self.settings.output.clone();
        let output = output.unwrap_or_else(|| self.named_after("a".into(), "out"));
        arguments.extend(["-Wl,--end-group".into(), "-o".into(), output.into()]);
        self.execute(&self.host_compiler(), &arguments)
    }

    /// Fails if an object or a library that the user names has relocatable device code.
    pub(super) fn check_device_link(&self) -> Result<(), CannotHonour> {
        let link = &self.settings.link;
        let given = self.settings.inputs.iter().filter(|it| it.language.is_none());
        let given = given.map(|it| it.path.clone()).filter(|it| it.extension() != Some("so"));
        let archive = |name: &String| {
            let folders = link.folders.iter().cloned().chain(self.toolkit.library_dirs());
            folders.map(|it| it.join(format!("lib{name}.a"))).find(|it| it.exists())
        };
        let archives = link.libraries.iter().filter(|it| *it != "cudadevrt").filter_map(archive);
        let is_relocatable = |path: &Utf8PathBuf| {
            let has_call =
                |it: Vec<u8>| memchr::memmem::find(&it, NEEDS_DEVICE_LINK.as_bytes()).is_some();
            fs::read(path).is_ok_and(has_call)
        };
        match given.chain(archives).find(is_relocatable) {
            Some(path) => Err(CannotHonour(format!("{path} needs a device link"))),
            None => Ok(()),
        }
    }

    /// NVIDIA's wheels have each library only under its versioned name.
    fn library_flag(&self, name: &str, folders: &[Utf8PathBuf]) -> String {
        let has = |file: &str| folders.iter().any(|folder| folder.join(file).exists());
        let versioned = format!("lib{name}.so.{}", self.toolkit.release.major);
        if has(&versioned) && !has(&format!("lib{name}.so")) && !has(&format!("lib{name}.a")) {
            format!("-l:{versioned}")
        } else {
            format!("-l{name}")
        }
    }
}
