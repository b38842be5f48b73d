//! One command: each input through the tools that it needs, and then the link.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use warpline_cuda::Toolkit;
use warpline_cuda::tool::{self, Scratch};

use super::gpus::Target;
use super::real::CannotHonour;
use super::settings::{Input, Language, Phase, Settings};
use crate::report::{MessageFormat, Reporter};
use crate::{files, interrupt};

pub(super) struct Session {
    pub(super) settings: Settings,
    pub(super) toolkit: Toolkit,
    pub(super) targets: Vec<Target>,
    pub(super) scratch: Scratch,
}

impl Session {
    pub(super) fn new(settings: Settings) -> anyhow::Result<Session> {
        let options = &settings.options;
        let toolkit = Toolkit::find(options.source.toolkit.as_deref(), options.cache().as_ref());
        let toolkit = toolkit.map_err(|error| unless_launcher(&settings, error))?;
        let warn = |message: &str| Reporter::new(MessageFormat::Human).warning(message);
        let targets = settings.gpus.targets(&toolkit, &warn)?;
        Ok(Session { settings, toolkit, targets, scratch: Scratch::new()? })
    }

    pub(super) fn run(&self) -> anyhow::Result<()> {
        self.check()?;
        self.announce();
        let mut objects = Vec::new();
        for (index, input) in self.settings.inputs.iter().enumerate() {
            let output = match self.settings.phase {
                Phase::Link => self.scratch.path.join(format!("{index}.o")),
                _ => self.output_for(input),
            };
            match input.language {
                Some(Language::Cuda) => self.compile_cuda(&input.path, &output)?,
                Some(language) => self.compile_for_host(&input.path, language, &output)?,
                None => {}
            }
            objects.push(if input.language.is_some() { output } else { input.path.clone() });
        }
        if self.settings.phase == Phase::Link { self.link(&objects) } else { Ok(()) }
    }

    fn check(&self) -> anyhow::Result<()> {
        let Settings { phase, inputs, output, dependencies, .. } = &self.settings;
        ensure!(!inputs.is_empty(), "no input file is named");
        let sources = inputs.iter().filter(|it| it.language.is_some());
        let shares_output =
            output.is_some() && *phase != Phase::Link || dependencies.file.is_some();
        ensure!(!shares_output || sources.count() < 2, "one output is named for several inputs");
        let is_for_device = matches!(phase, Phase::Ptx | Phase::Cubin | Phase::Fatbin);
        let is_cuda = |input: &Input| input.language == Some(Language::Cuda);
        ensure!(!is_for_device || inputs.iter().all(is_cuda), "only CUDA source has device code");
        if *phase == Phase::Link && dependencies.are_wanted {
            let reason = "warpline writes dependencies only in a command that does not link";
            return Err(CannotHonour(reason.into()).into());
        }
        if *phase == Phase::Link {
            self.check_device_link()?;
        }
        let outputs = output.iter().chain(&dependencies.file);
        files::spare(inputs.iter().map(|it| &it.path), outputs).map_err(|error| {
            anyhow::anyhow!("{}", error.to_string().trim_start_matches("error: ").trim_end())
        })
    }

    /// CMake reads the toolkit's folders from these lines.
    fn announce(&self) {
        let quoted = |flag: &str, folder: &Utf8Path| format!(" \"{flag}{folder}\"");
        let includes = self.toolkit.include_dirs().map(|it| quoted("-I", &it)).concat();
        let libraries: String = self.toolkit.library_dirs().map(|it| quoted("-L", &it)).collect();
        self.show_line(&format!("TOP={}", self.toolkit.root));
        self.show_line(&format!("INCLUDES={}", includes.trim_start()));
        self.show_line(&format!("LIBRARIES={libraries}"));
    }

    fn output_for(&self, input: &Input) -> Utf8PathBuf {
        let extension = match self.settings.phase {
            Phase::Dependencies | Phase::Preprocess => {
                return self.settings.output.clone().unwrap_or("-".into());
            }
            Phase::Ptx => "ptx",
            Phase::Cubin => "cubin",
            Phase::Fatbin => "fatbin",
            Phase::Object | Phase::Link => "o",
        };
        self.settings.output.clone().unwrap_or_else(|| self.named_after(&input.path, extension))
    }

    pub(super) fn named_after(&self, source: &Utf8Path, extension: &str) -> Utf8PathBuf {
        let name = format!("{}.{extension}", source.file_stem().unwrap_or_default());
        self.settings.output_dir.clone().unwrap_or_default().join(name)
    }

    /// Runs a tool and passes its messages on, unless this is a dry run.
    pub(super) fn execute(&self, program: &Utf8Path, arguments: &[String]) -> anyhow::Result<()> {
        self.show(program, arguments);
        if self.settings.is_dry {
            return Ok(());
        }
        let finished = tool::run(Command::new(program).args(arguments), &interrupt::is_pending)?;
        self.say(&finished.messages);
        ensure!(finished.status.success(), "{program} failed ({})", finished.status);
        Ok(())
    }

    /// As [`execute`](Self::execute), for a tool that writes `file`.
    pub(super) fn execute_for(
        &self,
        file: &Utf8Path,
        program: &Utf8Path,
        arguments: &[String],
    ) -> anyhow::Result<Vec<u8>> {
        self.execute(program, arguments)?;
        if self.settings.is_dry { Ok(Vec::new()) } else { files::read(file) }
    }

    pub(super) fn show(&self, program: &Utf8Path, arguments: &[String]) {
        let words = [program.as_str()].into_iter().chain(arguments.iter().map(|it| &**it));
        self.show_line(&shlex::try_join(words).unwrap_or_default());
    }

    fn show_line(&self, line: &str) {
        if self.settings.is_dry || self.settings.is_verbose {
            self.say(&format!("#$ {line}"));
        }
    }

    pub(super) fn say(&self, text: &str) {
        Reporter::new(MessageFormat::Human).tool("nvcc", text);
    }

    /// Writes what was made of `source`, and before that the list of the files that were `read`.
    pub(super) fn deliver(
        &self,
        source: &Utf8Path,
        read: impl IntoIterator<Item = Utf8PathBuf>,
        output: &Utf8Path,
        contents: &[u8],
    ) -> anyhow::Result<()> {
        let flags = &self.settings.dependencies;
        let is_only_a_list = self.settings.phase == Phase::Dependencies;
        if flags.are_wanted {
            let usual = (self.named_after(source, "o"), output.with_extension("d"));
            let (target, file) =
                if is_only_a_list { (&*usual.0, output) } else { (output, &*usual.1) };
            let headers: BTreeSet<_> = read.into_iter().filter(|it| it != source).collect();
            let all: Vec<_> = [source.to_owned()].into_iter().chain(headers).collect();
            let (given, found) = all.split_at(if flags.have_empty_rules { 1 } else { all.len() });
            let rule = warpline_cuda::depfile::write(
                flags.target.as_deref().unwrap_or(target),
                given,
                found,
            );
            let rule = rule.map_err(|error| unless_launcher(&self.settings, error))?;
            self.write(flags.file.as_deref().unwrap_or(file), rule.as_bytes())?;
        }
        if is_only_a_list { Ok(()) } else { self.write(output, contents) }
    }

    /// Make and Ninja expect a compiler's output to be new, even if it is as it was.
    fn write(&self, path: &Utf8Path, contents: &[u8]) -> anyhow::Result<()> {
        if self.settings.is_dry {
            return Ok(());
        }
        files::write(path, contents)?;
        if !files::is_stream(path) && path.is_file() && path != "/dev/stdout" {
            let touched = fs::File::open(path).and_then(|it| it.set_modified(SystemTime::now()));
            touched.with_context(|| format!("cannot set the time of {path}"))?;
        }
        Ok(())
    }
}

/// A launcher leaves to nvcc whatever it cannot do itself, since the build was written for nvcc.
pub(super) fn unless_launcher(settings: &Settings, error: anyhow::Error) -> anyhow::Error {
    if settings.is_launcher && !error.is::<CannotHonour>() && !interrupt::is_pending() {
        CannotHonour(format!("{error:#}").lines().next().unwrap_or_default().into()).into()
    } else {
        error
    }
}
