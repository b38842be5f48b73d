//! A compilation from files to files, which every command that compiles comes down to.

mod locate;
mod output;

use std::collections::BTreeSet;
use std::io::Write;
use std::thread;
use std::time::Instant;

use camino::{Utf8Path, Utf8PathBuf};
use warpline::{Build, Compiler, Monitor, Options};
use warpline_cuda::ptxas::{NamedFiles, Ptxas, Recent};
use warpline_cuda::tool::Cancelled;

use crate::files;
use crate::front_end::FrontEnd;
use crate::ptxas::PtxasFlags;
use crate::report::{MessageFormat, Reporter, Times};

pub(crate) struct Job {
    inputs: Vec<Utf8PathBuf>,
    /// Those that were named, and libdevice once it has been needed.
    pub(crate) libraries: Vec<Utf8PathBuf>,
    /// A folder, if the options ask for a file per kernel.
    output: Option<Utf8PathBuf>,
    pub(crate) front_end: FrontEnd,
    /// Set if the PTX is to be assembled.
    pub(crate) ptxas: Option<PtxasFlags>,
    ptxas_files: NamedFiles,
    /// For the build under way.
    found_ptxas: Option<Ptxas>,
    recent_cubins: Recent,
    pub(crate) depfile: Option<Utf8PathBuf>,
    pub(crate) reporter: Reporter,
    pub(crate) compiler: Compiler,
    last: LastRun,
    times: Times,
}

/// What was last reported, as long as it is still true. One save can cause several events, and
/// should still get one report.
#[derive(PartialEq, Eq)]
enum LastRun {
    Outdated,
    Compiled {
        succeeded: bool,
    },
    /// With this error, before it got as far as compiling.
    Stopped(String),
}

impl Job {
    pub(crate) fn new(
        inputs: Vec<Utf8PathBuf>,
        output: Option<Utf8PathBuf>,
        options: Options,
        format: MessageFormat,
    ) -> Job {
        Job {
            inputs,
            libraries: Vec::new(),
            output,
            front_end: FrontEnd::default(),
            ptxas: None,
            ptxas_files: NamedFiles::default(),
            found_ptxas: None,
            recent_cubins: Recent::default(),
            depfile: None,
            reporter: Reporter::new(format),
            compiler: Compiler::new(options),
            last: LastRun::Outdated,
            times: Times::default(),
        }
    }

    /// Builds, and ends the process. Freeing the database piece by piece would take a tenth as long
    /// as filling it, and the allocator's own exit handler is slow too.
    pub(crate) fn run_and_exit(mut self) -> ! {
        let succeeded = self.run() && std::io::stdout().flush().is_ok();
        signal_hook::low_level::exit(if succeeded { 0 } else { 1 })
    }

    /// Builds, and says whether all went well.
    pub(crate) fn run(&mut self) -> bool {
        self.last = LastRun::Outdated;
        self.front_end.forget();
        self.run_if_changed(&Monitor::new());
        self.last == LastRun::Compiled { succeeded: true }
    }

    /// Builds, and leaves it to the caller to say how that ended.
    pub(crate) fn build_quietly(&mut self) -> anyhow::Result<Build> {
        let monitor = Monitor::new();
        self.load(&monitor)?;
        self.build(&monitor)
    }

    /// Builds unless the inputs are as they last were. A cancelled build reports nothing.
    pub(crate) fn run_if_changed(&mut self, monitor: &Monitor) {
        let start = Instant::now();
        self.times = Times::default();
        let built = match self.load_and_find_ptxas(monitor) {
            Ok(()) if self.is_current() => return,
            Ok(()) => self.build(monitor),
            Err(error) if self.last == LastRun::Stopped(format!("{error:#}")) => return,
            Err(error) => Err(error),
        };
        self.last = match built {
            Ok(build) => {
                self.reporter.end(&build, Times { all: start.elapsed(), ..self.times });
                LastRun::Compiled { succeeded: build.succeeded() }
            }
            Err(_) if monitor.is_cancelled() => LastRun::Outdated,
            Err(error) => {
                self.reporter.failure(&error);
                LastRun::Stopped(format!("{error:#}"))
            }
        };
    }

    /// The inputs, and all other files that the last run read or looked for.
    pub(crate) fn files_read(&self) -> Vec<Utf8PathBuf> {
        let looked_for = self.front_end.lookups().chain(self.ptxas_files.paths());
        [self.inputs.clone(), self.files_found(), looked_for.cloned().collect()].concat()
    }

    /// Whether clang is to be driven for one of the inputs.
    pub(crate) fn has_cuda_source(&self) -> bool {
        self.front_end.template.is_none()
            && self.inputs.iter().any(|it| self.front_end.is_needed_for(it))
    }

    fn files_found(&self) -> Vec<Utf8PathBuf> {
        let headers = self.front_end.files_read();
        let found = headers.chain(&self.libraries).chain(self.ptxas_files.existing());
        // There are thousands, and strings compare far faster than paths.
        let found: BTreeSet<_> = found.map(|path| path.as_str()).collect();
        found.into_iter().map(Utf8PathBuf::from).filter(|it| !self.inputs.contains(it)).collect()
    }

    fn is_current(&self) -> bool {
        let has_output = || self.output.iter().all(|output| output.exists());
        matches!(self.last, LastRun::Compiled { succeeded } if !succeeded || has_output())
    }

    /// Asking ptxas for its version takes a tenth of a short build, unless the front end runs meanwhile.
    fn load_and_find_ptxas(&mut self, monitor: &Monitor) -> anyhow::Result<()> {
        let has_source = self.inputs.iter().any(|input| self.front_end.is_needed_for(input));
        let Some(flags) = self.ptxas.clone().filter(|_| has_source) else {
            return self.load(monitor);
        };
        let options = self.compiler.options().clone();
        thread::scope(|scope| {
            let search = scope.spawn(|| flags.find(&options).ok());
            let loaded = self.load(monitor);
            self.found_ptxas = search.join().ok().flatten();
            loaded
        })
    }

    /// Gives the compiler the inputs as they now are.
    pub(crate) fn load(&mut self, monitor: &Monitor) -> anyhow::Result<()> {
        for input in &self.inputs {
            if !self.front_end.is_needed_for(input) {
                if self.compiler.set_source(files::display_name(input), files::read(input)?) {
                    self.last = LastRun::Outdated;
                }
            } else if let Some(verdict) = self.front_end.standing_verdict(input) {
                verdict?;
            } else if self.front_end.accept_new_comments(input) {
                self.last = LastRun::Outdated;
            } else {
                self.last = LastRun::Outdated;
                let start = Instant::now();
                self.front_end.translate(input, &mut self.compiler, monitor, &mut self.reporter)?;
                *self.times.front_end.get_or_insert_default() += start.elapsed();
            }
        }
        for library in &self.libraries {
            if self.compiler.set_library(library, files::read(library)?) {
                self.last = LastRun::Outdated;
            }
        }
        if let Some(files) = self.ptxas.as_ref().map(PtxasFlags::named_files)
            && files != self.ptxas_files
        {
            self.ptxas_files = files;
            self.last = LastRun::Outdated;
        }
        Ok(())
    }

    fn compile(&mut self, monitor: &Monitor) -> anyhow::Result<Build> {
        let read_libdevice = |path: &Utf8Path| {
            let contents = files::read(path)?;
            self.libraries.push(path.to_owned());
            anyhow::Ok(contents)
        };
        let compile = || self.compiler.compile_with_libdevice(monitor, read_libdevice);
        let build = self.reporter.with_progress("compiling", || monitor.progress(), compile)?;
        Ok(build.ok_or(Cancelled)?)
    }

    fn build(&mut self, monitor: &Monitor) -> anyhow::Result<Build> {
        let mut build = self.compile(monitor)?;
        let output = self.output.clone().filter(|_| build.succeeded());
        let written = output.map_or(Ok(()), |output| self.write(&output, &build, monitor));
        self.locate_diagnostics(&mut build, monitor);
        self.reporter.diagnostics(&build);
        self.warn_of_another_gpu(&build);
        written.map_err(|error| self.locate_error(error, monitor))?;
        Ok(build)
    }

    /// The source has taken its branches on `__CUDA_ARCH__` already.
    fn warn_of_another_gpu(&mut self, build: &Build) {
        if let (Some(_), Some(theirs), Some(ours)) =
            (&self.front_end.template, build.input_arch, build.arch)
            && theirs != ours
        {
            let message = format!("the front end made IR for {theirs}, but --arch says {ours}");
            self.reporter.warning(&message);
        }
    }
}
