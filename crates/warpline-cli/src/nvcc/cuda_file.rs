//! One CUDA file: its device code for each GPU and its host code, all at once, and then together.

use anyhow::{Context, bail};
use camino::{Utf8Path, Utf8PathBuf};
use warpline::{Arch, Level, SourceOptions};
use warpline_cuda::host::{self, openmp};
use warpline_cuda::{Clang, Dependencies, Product, Side, tool};

use super::clang_flags::ClangFlags;
use super::gpus::{self, Target};
use super::messages;
use super::real::CannotHonour;
use super::session::{Session, unless_launcher};
use super::settings::{Phase, Warnings};
use crate::interrupt;
use crate::job::Job;
use crate::ptxas::PtxasFlags;
use crate::report::MessageFormat;

/// How the prelude ends its refusal of what only nvcc can compile.
const LEFT_TO_NVCC: &str = "compile this file with nvcc";

enum Task<'a> {
    Host,
    Device(&'a Target),
}

/// What a task made. It has its messages and its headers even if it failed.
#[derive(Default)]
struct Made {
    messages: String,
    headers: Vec<Utf8PathBuf>,
    /// The host object, or the preprocessed source.
    main: Vec<u8>,
    images: Vec<Image>,
}

struct Image {
    is_ptx: bool,
    arch: Arch,
    contents: Vec<u8>,
}

struct CudaFile<'a> {
    session: &'a Session,
    source: &'a Utf8Path,
    flags: ClangFlags,
}

impl Session {
    pub(super) fn compile_cuda(&self, source: &Utf8Path, output: &Utf8Path) -> anyhow::Result<()> {
        let flags = ClangFlags::new(&self.settings, &self.targets, self.gcc_installation())?;
        let file = CudaFile { session: self, source, flags };
        let mut made = file.run_tasks()?;
        let images: Vec<_> = made.iter_mut().flat_map(|it| it.images.drain(..)).collect();
        let main = std::mem::take(&mut made[0].main);
        let contents = match self.settings.phase {
            Phase::Dependencies | Phase::Preprocess => main,
            Phase::Ptx | Phase::Cubin => images.into_iter().flat_map(|it| it.contents).collect(),
            Phase::Fatbin => file.fatbin(&images)?,
            Phase::Object | Phase::Link => file.finish_object(main, &file.fatbin(&images)?)?,
        };
        self.deliver(source, made.into_iter().flat_map(|it| it.headers), output, &contents)
    }
}

impl CudaFile<'_> {
    fn run_tasks(&self) -> anyhow::Result<Vec<Made>> {
        let settings = &self.session.settings;
        let run = |task: &Task<'_>| {
            let mut made = Made::default();
            let result = match task {
                Task::Host => self.run_clang(&self.flags.host, Side::Host, &mut made),
                Task::Device(target) => self.compile_for_device(target, &mut made),
            };
            (made, result)
        };
        let has_failed = |(_, result): &(Made, anyhow::Result<()>)| result.is_err();
        let jobs = if settings.is_dry { 1 } else { tool::cores() };
        let outcomes = tool::in_parallel(&self.tasks()?, jobs, run, has_failed);
        let (made, results): (Vec<_>, Vec<_>) = outcomes.into_iter().unzip();
        let messages = messages::merge(made.iter().map(|it| &*it.messages));
        let result = results.into_iter().collect::<anyhow::Result<()>>();
        match (result, messages::first_error(&messages)) {
            (Err(_), Some(error)) if settings.is_launcher || error.contains(LEFT_TO_NVCC) => {
                bail!(CannotHonour(format!("warpline cannot compile this: {error}")))
            }
            (result, _) => {
                self.session.say(&messages);
                result.map_err(|error| unless_launcher(settings, error)).map(|()| made)
            }
        }
    }

    fn tasks(&self) -> anyhow::Result<Vec<Task<'_>>> {
        let targets = &self.session.targets;
        let all = targets.iter().map(Task::Device);
        // `-arch=sm_90a` brings PTX for `sm_90` with it, which only a fat binary has room for.
        let is_implied =
            |it: &&Target| it.cubins.is_empty() && self.session.settings.gpus.is_shorthand();
        let named: Vec<_> = targets.iter().filter(|it| !is_implied(it)).collect();
        Ok(match (self.session.settings.phase, &named[..]) {
            (Phase::Object | Phase::Link | Phase::Dependencies, _) => {
                [Task::Host].into_iter().chain(all).collect()
            }
            (Phase::Fatbin, _) => all.collect(),
            (Phase::Preprocess, [first, ..]) | (Phase::Ptx, [first]) => vec![Task::Device(first)],
            (Phase::Cubin, [only]) if only.cubins.len() == 1 => vec![Task::Device(only)],
            _ => bail!("-ptx needs one virtual architecture, and -cubin one real one"),
        })
    }

    fn run_clang(
        &self,
        options: &SourceOptions,
        side: Side<'_>,
        made: &mut Made,
    ) -> anyhow::Result<()> {
        let session = self.session;
        let product = if self.only_preprocesses() { Product::Preprocessed } else { Product::Code };
        let clang = Clang::find(options, session.settings.options.cache())?;
        session.show(clang.program(), &clang.arguments(self.source, side, product));
        if session.settings.is_dry {
            return Ok(());
        }
        let translation =
            clang.translate(self.source, side, product, None, &interrupt::is_pending)?;
        made.messages = translation.messages;
        made.headers = self.headers(&translation.dependencies);
        made.main =
            translation.output.with_context(|| format!("clang cannot compile {}", self.source))?;
        Ok(())
    }

    fn compile_for_device(&self, target: &Target, made: &mut Made) -> anyhow::Result<()> {
        let settings = &self.session.settings;
        let mut options = settings.options.clone();
        options.arch = Some(target.arch);
        options.source = self.flags.device.clone();
        let arch = target.arch.to_string();
        if self.only_preprocesses() {
            return self.run_clang(&options.source, Side::Device(&arch), made);
        }
        let cubins = if settings.phase == Phase::Ptx { &[] } else { &target.cubins[..] };
        if settings.is_dry || settings.is_verbose {
            let clang = Clang::find(&options.source, options.cache())?;
            let arguments = clang.arguments(self.source, Side::Device(&arch), Product::Code);
            self.session.show(clang.program(), &arguments);
            for arch in cubins {
                let arguments = [&[format!("-arch={arch}")], &settings.ptxas[..]].concat();
                self.session.show(&self.session.toolkit.program("ptxas"), &arguments);
            }
        }
        if settings.is_dry {
            return Ok(());
        }
        let mut job = Job::new(vec![self.source.into()], None, options, MessageFormat::Human);
        job.front_end.takes_all_for_cuda = true;
        job.ptxas =
            Some(PtxasFlags::new(self.session.toolkit.program("ptxas"), settings.ptxas.clone()));
        job.reporter.transcript = Some(String::new());
        job.reporter.hides_warnings = settings.warnings == Warnings::Hidden;
        let images = self.images(&mut job, target, cubins);
        made.messages = job.reporter.transcript.take().unwrap_or_default();
        made.headers = job.front_end.dependencies().flat_map(|it| self.headers(it)).collect();
        made.images = images?;
        Ok(())
    }

    fn images(
        &self,
        job: &mut Job,
        target: &Target,
        cubins: &[Arch],
    ) -> anyhow::Result<Vec<Image>> {
        let settings = &self.session.settings;
        let build = job.build_quietly()?;
        let is_fatal = |level| level == Level::Error || settings.warnings == Warnings::Fatal;
        let ptx = build.output.filter(|_| !build.diagnostics.iter().any(|it| is_fatal(it.level)));
        let ptx =
            ptx.with_context(|| format!("cannot compile {} for {}", self.source, target.arch))?;
        let mut images = Vec::new();
        for &arch in cubins {
            images.push(Image { is_ptx: false, arch, contents: job.assemble(&ptx, arch)? });
        }
        if settings.phase == Phase::Ptx || target.keeps_ptx && settings.phase != Phase::Cubin {
            images.push(Image { is_ptx: true, arch: target.arch, contents: ptx.into() });
        }
        Ok(images)
    }

    fn fatbin(&self, images: &[Image]) -> anyhow::Result<Vec<u8>> {
        let Session { settings, scratch, toolkit, .. } = self.session;
        let file = scratch.path.join("device.fatbin");
        let mut arguments = vec!["-64".into(), format!("--create={file}")];
        if settings.options.source.line_info {
            arguments.push("--cmdline=--generate-line-info".into());
        }
        for (index, Image { is_ptx, arch, contents }) in images.iter().enumerate() {
            let path = scratch.write(&format!("image{index}"), contents)?;
            let kind = if *is_ptx { "ptx" } else { "elf" };
            arguments.push(format!("--image3=kind={kind},sm={},file={path}", gpus::number(*arch)));
        }
        arguments.extend(settings.fatbinary.clone());
        self.session.execute_for(&file, &toolkit.program("fatbinary"), &arguments)
    }

    fn finish_object(&self, mut object: Vec<u8>, fatbin: &[u8]) -> anyhow::Result<Vec<u8>> {
        let session = self.session;
        if session.settings.is_dry {
            return Ok(object);
        }
        host::embed_fatbin(&mut object, fatbin)?;
        let compiler = session.host_compiler();
        if !self.flags.uses_openmp || compiler.file_name().is_some_and(|it| it.contains("clang")) {
            return Ok(object);
        }
        match openmp::redirect(&mut object)? {
            openmp::Need::Nothing => Ok(object),
            openmp::Need::Unmet(symbol) => {
                bail!(CannotHonour(format!("{} has OpenMP that needs {symbol}", self.source)))
            }
            openmp::Need::Adapter => {
                let object = session.scratch.write("host.o", object)?;
                let adapter = session.scratch.write("openmp.c", openmp::ADAPTER)?;
                let both = session.scratch.path.join("both.o");
                let flags =
                    ["-r", "-nostdlib", "-O2", "-fPIC", "-o", both.as_str(), object.as_str()];
                let arguments: Vec<_> =
                    flags.into_iter().chain(["-xc", adapter.as_str()]).map(String::from).collect();
                session.execute_for(&both, &compiler, &arguments)
            }
        }
    }

    fn headers(&self, dependencies: &Dependencies) -> Vec<Utf8PathBuf> {
        let omits_system = self.session.settings.dependencies.omit_system_headers;
        dependencies
            .files()
            .filter(|it| !omits_system || !dependencies.is_system(it))
            .cloned()
            .collect()
    }

    fn only_preprocesses(&self) -> bool {
        matches!(self.session.settings.phase, Phase::Dependencies | Phase::Preprocess)
    }
}
